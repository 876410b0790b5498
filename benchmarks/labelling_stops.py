"""How much it flatters a simulated judge to stop labelling when the page's figures look good.

    python -m benchmarks.labelling_stops [RUNS]

The judge's kappa is 0.65 and the gate's threshold 0.70, so every pass is a wrong one.
"""

import sys
from itertools import islice

import numpy as np

from judgecal.analysis.choice import choose
from judgecal.analysis.progress import progress
from judgecal.config.settings import Settings, pick
from judgecal.core.items import Item
from judgecal.core.judgments import Judgment
from judgecal.core.specs import AnalysisSpec, GateSpec
from judgecal.labelling.standing import STEP
from judgecal.scales.binary import BINARY

POOL, FEWEST, MOST = 3_000, 30, 200
ERRORS = 0.175
ITEMS = [Item(str(n), "", f"Question {n}", (f"Answer {n}",)) for n in range(POOL)]
ANALYSIS, GATE = pick(AnalysisSpec, Settings()), pick(GateSpec, Settings())


def looks(seed):
    """Kappa at each update of the page."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(2, size=POOL)
    said = truth ^ (rng.random(POOL) < ERRORS)
    judge = {item.id: Judgment(BINARY.classes[at]) for item, at in zip(ITEMS, said, strict=True)}
    queue = list(islice(choose(ITEMS, [{"": judge}], {"": BINARY}, seed, {}), MOST))
    for count in range(FEWEST, MOST + 1, STEP):
        items = [item for item, _ in queue[:count]]
        labels = {item.id: BINARY.classes[truth[int(item.id)]] for item in items}
        codes = {item.id: code for item, code in queue[:count]}
        yield progress(items, BINARY, labels, codes, [judge], ANALYSIS, GATE).kappa


def main(runs=300):
    every = [list(looks(seed)) for seed in range(runs)]
    print(
        f"| Looks good | At {MOST} labels | At any update from {FEWEST} to {MOST} |\n|---|---|---|"
    )
    for name, end in {"Kappa passes": "value", "Its whole interval passes": "low"}.items():
        passes = np.array([[getattr(each, end) for each in run] for run in every]) >= GATE.threshold
        print(f"| {name} | {passes[:, -1].mean():.1%} | {passes.any(axis=1).mean():.1%} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
