"""How often a criterion is called WORSE. For the table in docs/methods.md:

python -m tests.criteria.simulations
"""

import numpy as np

from judgecal.analysis.comparison import measure_deltas, outcome_of
from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.core.judgments import PLAIN
from judgecal.run.criteria import tail_for
from tests.stats.simulations import COMPARED, observe, saying

KINDS = {"pass/fail": [COMPARED["pass/fail, half pass"]] * 5, "mixed": list(COMPARED.values())}


def tail_of(criteria):
    settings = Settings(criteria=[f"c{n}" for n in range(criteria)], verdict_column="reply")
    return tail_for(resolve(settings, labels=[]).checks[0])


def called_worse(scenarios, n, runs, tail, harm=0.0):
    """The share of runs in which any criterion is. The judge answers afresh on each, and then
    gives another item's answer for the share `harm`."""
    rng, alarms = np.random.default_rng(1), 0
    for run in range(runs):
        outcomes = []
        for scenario in scenarios:
            world = scenario(rng, n)
            baseline, after = observe(world), world.ask()
            after = np.where(rng.random(n) < harm, rng.permutation(after), after)
            deltas = measure_deltas(baseline, saying(baseline, PLAIN, after), run, tail)
            outcomes.append(outcome_of(deltas["kappa"]))
        alarms += "WORSE" in outcomes
    return alarms / runs


if __name__ == "__main__":
    rows = {
        "Five unchanged, pass/fail": (KINDS["pass/fail"], 100, 1000, 0),
        "Five unchanged, of four kinds": (KINDS["mixed"], 100, 300, 0),
        "One harmed": (KINDS["pass/fail"][:1], 100, 500, 0.3),
        "One harmed, more items": (KINDS["pass/fail"][:1], 300, 500, 0.3),
    }
    for name, (scenarios, n, runs, harm) in rows.items():
        rates = (called_worse(scenarios, n, runs, tail_of(count), harm) for count in (1, 5))
        print(name, n, runs, *(f"{rate:.1%}" for rate in rates), sep=" | ", flush=True)
