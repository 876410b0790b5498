"""Simulated ladders of models whose true kappas are known. benchmarks/shortlist.py runs them."""

from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np

from judgecal.analysis.metrics import worst_case
from judgecal.analysis.shortlist import doubt, tail_among
from judgecal.core.judgments import PLAIN
from judgecal.scales.base import Scale
from judgecal.scales.binary import BINARY
from judgecal.scales.score import Score
from judgecal.stats.design import Strata
from tests.analysis.helpers import paired, specs

_, GATE = specs(threshold=0.7)
LADDERS = {
    "5": (0.5, 0.6, 0.69, 0.8, 0.9),
    "10": (0.3, 0.4, 0.5, 0.6, 0.65, 0.69, 0.75, 0.8, 0.85, 0.9),
    "5 just under": (0.69,) * 5,
    "10 just under": (0.69,) * 10,
}
"""The true kappas, the cheapest model first."""


@dataclass(frozen=True)
class Labelling:
    scale: Scale = BINARY
    shares: tuple[float, ...] = (0.5, 0.5)
    chooser: float | None = None
    """The kappa of another judge, by whose verdicts the labels were chosen from 5,000 items."""
    cluster_size: int = 1
    """A model's errors have a latent correlation of 0.5 within a cluster."""


LABELLINGS = {
    "even": Labelling(),
    "skewed": Labelling(shares=(0.85, 0.15)),
    "chosen": Labelling(shares=(0.85, 0.15), chooser=0.8),
    "chosen-perfectly": Labelling(shares=(0.85, 0.15), chooser=1),
    "clustered": Labelling(cluster_size=5),
    "scores": Labelling(Score(bounds=(1, 5)), (0.1, 0.15, 0.25, 0.3, 0.2)),
}


def picks(kappas, how: Labelling, labels: int, runs: int) -> dict[str, float]:
    """The share of runs with a pick and with a wrong one, and a wrong one by kappa alone.

    A model knows the label with the chance of its kappa, and otherwise guesses as labels occur.
    """
    rng, shares = np.random.default_rng(labels), np.array(how.shares)
    names = np.array(how.scale.classes or np.arange(1.0, 1 + len(shares)))
    clusters, tail = np.arange(labels) // how.cluster_size, tail_among(len(kappas))
    blank = paired([names.item(0)] * labels, [names.item(0)] * labels, how.scale)
    if how.chooser:
        counts = np.round(labels * (shares + 1 / len(shares)) / 2).astype(int)
        codes = np.repeat(np.arange(len(shares)), counts)
        strata, weights = Strata(codes, 1.0 * counts, 5000 * shares), (shares / counts)[codes]
        blank = replace(blank, weights=weights, strata=strata)
    sure, naive = np.full((2, runs), np.nan)
    for run in range(runs):
        truth = rng.choice(len(shares), labels, p=shares)
        if how.chooser:
            truth = np.where(rng.random(labels) < how.chooser, codes, truth)
        for kappa in kappas:
            luck = (rng.normal(size=labels)[clusters] + rng.normal(size=labels)) / np.sqrt(2)
            guesses = rng.choice(len(shares), labels, p=shares)
            said = np.where(luck < NormalDist().inv_cdf(kappa), truth, guesses)
            model = replace(
                blank,
                labels=names[truth].tolist(),
                by_variant={PLAIN: names[said].tolist()},
                clusters=clusters,
            )
            if (worst_case(model)["kappa"] or 0) < GATE.threshold:
                continue
            naive[run] = kappa if np.isnan(naive[run]) else naive[run]
            if not doubt(model, GATE, run, tail):
                sure[run] = kappa
                break
    return {
        "wrong": np.mean(sure < GATE.threshold),
        "named": np.mean(~np.isnan(sure)),
        "wrong by kappa alone": np.mean(naive < GATE.threshold),
    }
