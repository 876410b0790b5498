"""Whether a judge has got worse, from its errors on the same items in two runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from judgecal.stats.design import Design
from judgecal.stats.significance import sign_test

Direction = Literal["less accurate", "more lenient", "stricter"]
Errors = Sequence[float | None]
"""Each item's verdict less its label, so that too lenient is positive; None where unscored."""

LEVELS: dict[Direction, float] = {"less accurate": 0.003, "more lenient": 0.001, "stricter": 0.001}
"""They add up to 0.5%, so that tests against two earlier runs stay within 1% together."""


@dataclass(frozen=True)
class Drift:
    direction: Direction
    worse: int
    better: int
    p: float


def find_drift(
    before: Errors,
    after: Errors,
    clusters: Sequence[int] | None = None,
    weights: Sequence[float] | None = None,
) -> Drift | None:
    """One-sided exact sign tests (McNemar's, for pass and fail) on the items scored both times.

    A steady judge is as likely to get an item worse as better, however noisy it is, so the
    levels hold at any sample size. Lenient and strict errors are also tested apart, since a judge
    can trade one kind for the other and keep its accuracy. Getting better is never drift.
    Items with the same code in `clusters` count for less as far as they move together.
    Items that were chosen by a noisy judge's verdicts need their `weights`, or its return to its
    usual verdicts would pass for drift.
    """
    design = Design(
        np.array(range(len(before)) if clusters is None else clusters, np.intp),
        np.ones(len(before)) if weights is None else np.array(weights),
    )
    errors = np.array([before, after], dtype=float)
    sizes: dict[Direction, np.ndarray] = {
        "less accurate": np.abs(errors),
        "more lenient": np.maximum(errors, 0),
        "stricter": np.maximum(-errors, 0),
    }
    for direction, (then, now) in sizes.items():
        worse, better = int(np.sum(now > then)), int(np.sum(now < then))
        tosses = design.tosses(1.0 * (now > then) - (now < then))
        p = sign_test(tosses.more, tosses.fewer, tosses.design_effect)
        if p <= LEVELS[direction]:
            return Drift(direction, worse, better, p)
    return None
