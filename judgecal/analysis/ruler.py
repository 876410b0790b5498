"""Labels as numbers, and what it means for two of them to differ."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from judgecal.scales.scale import Label, Scale
from judgecal.stats.agreement import cohens_kappa, quadratic_kappa
from judgecal.stats.arrays import FLOAT_DIGITS, Floats, Mask, Statistic, value_of
from judgecal.stats.intervals import Contingency, tabulate

_PRIOR_POINTS = 5
_SCORE_PRIOR = 0.4
"""Less than one item, since a single wide miss weighs heavily on a squared measure."""


def ruler_for(scale: Scale) -> "Ruler":
    return ScoreRuler(*scale.bounds) if scale.bounds else ClassRuler(scale.classes)


@dataclass(frozen=True)
class ClassRuler:
    """A class is its place in `classes`, and any two classes are one point apart."""

    classes: tuple[str, ...]

    def encode(self, labels: Iterable[Label | None]) -> Floats:
        places: dict[Label | None, float] = {name: at for at, name in enumerate(self.classes)}
        places[None] = np.nan
        return np.array([places[label] for label in labels], dtype=float)

    def distance(self, first: Floats, second: Floats) -> Floats:
        return np.minimum(np.abs(first - second), 1.0)

    def nearest_point(self, values: Floats) -> Floats:
        return values

    def kappa(self, first: Floats, second: Floats) -> Statistic:
        return cohens_kappa(first, second)

    def tabulate(self, *columns: Floats) -> Contingency:
        counts = np.bincount(np.concatenate(columns).astype(int), minlength=2)
        used = min(max(int(np.count_nonzero(counts)), 2), _PRIOR_POINTS)
        points = np.argsort(-counts, kind="stable")[:used].tolist()
        if len(columns) == 3:
            # Enough that a handful of items, all one way, cannot tell two judges apart.
            return tabulate(*columns, points=points, prior=4)
        # Jeffreys' half an item a cell suits two classes; with more it would swamp a small sample.
        return tabulate(*columns, points=points, prior=2 if used == 2 else 1)

    def worst_verdicts(self, human: Floats, judge: Floats, open_: Mask) -> Floats:
        """`judge` with the wrong verdicts in the open places that give the lowest kappa.

        Every wrong class leaves accuracy the same; the commonest raises chance agreement most.
        """
        counts = np.bincount(human.astype(int), minlength=2)
        commonest, runner_up = np.argsort(-counts, kind="stable")[:2]
        return np.where(open_, np.where(human == commonest, runner_up, commonest), judge)


@dataclass(frozen=True)
class ScoreRuler:
    low: float
    high: float

    @property
    def point(self) -> float:
        """1 on a scale such as 1-5 or 0-10, and a tenth of one such as 0-1 or 0-100."""
        tenth = (self.high - self.low) / 10
        is_fractional = tenth < 0.2 or (self.low, self.high) == (-1, 1)
        return tenth if is_fractional else math.ceil(tenth)

    def encode(self, labels: Iterable[Label | None]) -> Floats:
        # A mean of three votes must equal the same third in a verdict.
        return np.array(list(labels), dtype=float).round(FLOAT_DIGITS + 3)

    def distance(self, first: Floats, second: Floats) -> Floats:
        return np.round(np.abs(first - second) / self.point, FLOAT_DIGITS)

    def nearest_point(self, values: Floats) -> Floats:
        return _round(values / self.point) * self.point

    def kappa(self, first: Floats, second: Floats) -> Statistic:
        return quadratic_kappa(self._steps(first), self._steps(second))

    def tabulate(self, *columns: Floats) -> Contingency:
        # A prior over all of 0-100 would swamp scores that keep between 70 and 90.
        seen = np.unique(np.concatenate(columns))
        low, high = (seen[0], seen[-1]) if len(seen) > 1 else (self.low, self.high)
        return tabulate(
            *columns, points=np.linspace(low, high, _PRIOR_POINTS).tolist(), prior=_SCORE_PRIOR
        )

    def worst_verdicts(self, human: Floats, judge: Floats, open_: Mask) -> Floats:
        """`judge` with the ends of the scale in the open places that give the lowest kappa.

        The farther end is not always the worse, as it can also raise the disagreement expected
        by chance. Kappa is a ratio of two sums, so Dinkelbach's iteration finds its minimum.
        """
        labels, ends = self._steps(human), self._steps(np.array([self.low, self.high]))
        worst, lowest, kappa = judge, math.inf, 1.0
        while True:
            pivot = kappa * ends.mean() + (1 - kappa) * labels.mean()
            filled = np.where(open_, np.where(labels < pivot, self.high, self.low), judge)
            kappa = value_of(self.kappa(human, filled), np.ones(len(human))) or 0
            if kappa >= lowest:
                return worst
            worst, lowest = filled, kappa

    def _steps(self, values: Floats) -> Floats:
        """Kappa's scores: whole numbers, or whole points where a point is a fraction."""
        return _round(values / min(self.point, 1))


Ruler = ClassRuler | ScoreRuler

HALF_A_POINT = 0.5
"""Labels that are further apart than this differ."""


def _round(values: Floats) -> Floats:
    # Halves go up. NumPy would send 2.5 down and 3.5 up, and so put them two points apart.
    return np.floor(np.round(values, FLOAT_DIGITS) + 0.5)
