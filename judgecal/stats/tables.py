"""Tables of counts.

Items with the same values form one cell, so the work grows with the cells and not with the items.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from judgecal.stats.arrays import Floats, Ints, Mask, Statistic, levels

WEIGHTS_AT_ONCE = 100_000
_MOST_SLOPES = 64
_NUDGE = 1e-4


@dataclass(frozen=True)
class Contingency:
    columns: tuple[Floats, ...]
    """The values of each cell: its label, and then its verdicts."""
    counts: Floats
    prior: Floats
    """Imagined items, which keep an interval open where a kind of miss has not been seen yet."""
    cells: Ints
    """The cell of each item."""

    def total(self, values: Floats) -> Floats:
        """Sums the items' values in each cell."""
        return np.bincount(self.cells, values, len(self.counts)).astype(float, copy=False)

    def cell_weights(self, weights: Floats, may_follow_labels: bool = False) -> Floats:
        """What one item of each cell weighs, on a scale on which the items' mean is 1.

        Items are chosen by their verdicts, so an empty cell goes by others with its verdicts.
        Where another judge chose them, it weighs no less than others with its label either. That
        is so if equal verdicts have unequal weights, and `may_follow_labels` assumes it.
        """
        totals = self.total(weights)

        def of_alike(columns: Sequence[Floats]) -> Floats:
            alike = levels(_key(columns, len(self.counts)))
            return _mean_or(np.bincount(alike, totals), np.bincount(alike, self.counts), 1.0)[alike]

        empty = of_alike(self.columns[1:])
        if may_follow_labels or not np.allclose(weights, empty[self.cells]):
            empty = np.maximum(empty, of_alike(self.columns[:1]))
        return _mean_or(self.total(weights**2), totals, empty)

    def slopes(self, statistic: Statistic, at: Floats) -> Floats:
        """How a statistic changes with each cell's weight. Of many cells, near ones share one."""
        groups = self._neighbourhoods()
        sizes, batch = np.bincount(groups, at), max(WEIGHTS_AT_ONCE // len(at), 1)
        nudged = [
            statistic(at[:, None] * (1 + _NUDGE * (groups[:, None] == some)))
            for some in np.split(np.arange(len(sizes)), range(batch, len(sizes), batch))
        ]
        slopes: Floats = (np.concatenate(nudged) - statistic(at[:, None])) / (_NUDGE * sizes)
        return slopes[groups]

    @property
    def has_exact_slopes(self) -> bool:
        return len(self.counts) ** 2 <= 10 * WEIGHTS_AT_ONCE

    def _neighbourhoods(self) -> Ints:
        """Cells that are alike in their label, and in how each verdict departs from the last."""
        if self.has_exact_slopes:
            return np.arange(len(self.counts))
        steps = np.linspace(0, 1, round(_MOST_SLOPES ** (1 / len(self.columns))) + 1)[1:-1]
        traits = np.diff(self.columns, axis=0, prepend=0)
        bins = [np.searchsorted(np.quantile(each, steps), each).astype(float) for each in traits]
        return levels(_key(bins, len(self.counts)))


def tabulate(*columns: Floats, points: Sequence[float], prior: float) -> Contingency:
    """Counts the distinct rows, and spreads `prior` items over every combination of `points`."""
    grid = [axis.ravel() for axis in np.meshgrid(*[np.array(points, float)] * len(columns))]
    values = [np.concatenate(parts) for parts in zip(columns, grid, strict=True)]
    _, first, cell = np.unique(_key(values, len(values[0])), return_index=True, return_inverse=True)
    parts = np.split(cell, [len(columns[0])])
    real, imagined = (np.bincount(part, minlength=len(first)).astype(float) for part in parts)
    return Contingency(
        tuple(column[first] for column in values), real, prior * imagined / imagined.sum(), parts[0]
    )


def two_by_two(first: Mask, second: Mask) -> Contingency:
    """With Jeffreys' prior."""
    cells = 2 * first.astype(np.intp) + second
    columns = np.array([0.0, 0, 1, 1]), np.array([0.0, 1, 0, 1])
    return Contingency(
        columns, np.bincount(cells, minlength=4).astype(float), np.full(4, 0.5), cells
    )


def _key(columns: Sequence[Floats], rows: int) -> Ints:
    key = np.zeros(rows, dtype=np.intp)
    for column in columns:
        key = key * rows + levels(column)
    return key


def _mean_or(sums: Floats | Ints, sizes: Floats | Ints, otherwise: Floats | float) -> Floats:
    return np.where(sizes > 0, sums / np.where(sizes > 0, sizes, 1), otherwise)
