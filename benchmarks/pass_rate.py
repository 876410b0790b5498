"""Prints the table on `estimate` in docs/methods.md: python -m benchmarks.pass_rate

It needs JUDGECAL_DATASETS. With arguments, only the rows whose names hold one of them.
"""

import sys
from functools import partial

from benchmarks.sampling import nq301
from tests.stats.chosen import binary
from tests.stats.pass_rates import (
    at_random,
    by_label,
    by_verdict,
    chosen_for,
    mute_on_fails,
    simulate,
)

RUNS = 500


def main() -> None:
    usual, high = nq301(0.55), nq301(0.9)
    good, worse = binary(0.7, (0.9, 0.85), (0.8, 0.9)), binary(0.7, (0.9, 0.6))
    cases = {
        "At random": (usual, at_random),
        "At random, 90% pass": (high, at_random),
        "At random, 90% pass, 50 labels": (high, partial(at_random, count=50)),
        "Half of each verdict": (usual, by_verdict),
        "Half of each verdict, 90% pass": (high, by_verdict),
        "By `judgecal label`, 90% pass": (high, chosen_for(0)),
        "Half of each label, 90% pass": (high, by_label),
        "At random, and the rate then moves to 62%": (usual, at_random, nq301(0.62)),
        "Simulated: by `judgecal label` for another judge": (good, chosen_for(1)),
        "Simulated: by `judgecal label` for two judges": (good, chosen_for(0, 1)),
        "Simulated: 20 clusters of 10": (None, at_random),
        "Simulated: a sixth of the fails are unscored": (mute_on_fails(good), at_random),
        "Simulated: TNR then falls from 0.85 to 0.6": (good, at_random, worse),
    }
    print("| Labels picked | Labels alone | Rogan-Gladen | Post-stratified | Span |")
    print("|---" * 5 + "|")
    for name, (world, pick, *later) in cases.items():
        if not sys.argv[1:] or any(word in name for word in sys.argv[1:]):
            outcomes = simulate(world, pick, RUNS, *later).values()
            cells = (f"{covered:.1%} ({100 * width:.1f})" for covered, width in outcomes)
            print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
