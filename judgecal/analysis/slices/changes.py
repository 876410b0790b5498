"""The slices on which a candidate is clearly worse than its baseline."""

from collections.abc import Iterator, Sequence

import numpy as np

from judgecal.analysis.paired import Paired
from judgecal.analysis.slicer import Column
from judgecal.analysis.slices.kappa import AdjustedKappa
from judgecal.analysis.slices.scan import columns_to_scan
from judgecal.results.slices import WorseSlice
from judgecal.scales.base import HALF_A_POINT
from judgecal.stats.agreement import mean
from judgecal.stats.arrays import FLOAT_DIGITS, Floats, Mask, ratio
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import TAIL, estimate
from judgecal.stats.slices import coin_test, tarone

_WIDEST_DROP = 2


def worse_slices(
    baseline: Paired, candidate: Paired, slice_by: Sequence[str], seed: int, tail: float = TAIL
) -> tuple[WorseSlice, ...]:
    """The widest drop is first. An item that only the baseline scored counts as missed."""
    named = candidate.slicer.named(slice_by)
    others = [each for each in columns_to_scan((), candidate, baseline) if each not in named]
    if not (named or others):
        return ()
    change = _Change(baseline, candidate, seed)
    # The gated columns have a level of their own, which no other column can dilute.
    found = [*change.gated(named, tail), *change.standing_out(others, tail)]
    return tuple(sorted(found, key=lambda each: each.kappa_delta.value))


class _Change:
    """A sign test and an interval must agree, since only the first is exact on a few items."""

    def __init__(self, baseline: Paired, candidate: Paired, seed: int) -> None:
        self._baseline, self._after, self._seed = baseline, candidate.counted_verdicts, seed
        self._rows = baseline.scored & ~candidate.in_prompt
        self._unexplained = self._rows.copy()
        self._kappa = AdjustedKappa(baseline, baseline.verdicts, self._rows)
        before, after = (
            baseline.scale.distance(baseline.human, each)
            for each in (baseline.verdicts, self._after)
        )
        gain = np.round(before - after, FLOAT_DIGITS)
        self._moves: Floats = np.where(np.abs(gain) > HALF_A_POINT, np.sign(gain), 0)

    def gated(self, columns: Sequence[Column], level: float) -> Iterator[WorseSlice]:
        suspects, tail = self._suspects(columns, level)
        for column, code in suspects:
            yield from self._if_under(0, column, code, tail, gated=True)

    def standing_out(self, columns: Sequence[Column], level: float) -> Iterator[WorseSlice]:
        """Those that fell further than the rest, and not by overlapping a clearer one."""
        suspects, tail = self._suspects(columns, level)
        for column, code in suspects:
            if coin_test(*self._clusters_moved(column, self._unexplained)[code]) <= tail:
                rest = self._delta(self._unexplained & (column.codes != code), tail)
                mark = min(rest.value, 0) if rest else 0
                yield from self._if_under(mark, column, code, tail, gated=False)

    def _suspects(
        self, columns: Sequence[Column], level: float
    ) -> tuple[list[tuple[Column, int]], float]:
        """The slices that the sign test picks, the clearest first, and the level for each."""
        moved = {
            (column, code): counts
            for column in columns
            for code, counts in enumerate(self._clusters_moved(column, self._rows))
        }
        tail = tarone([0.5 ** sum(counts) for counts in moved.values()], level)
        p = {name: coin_test(*counts) for name, counts in moved.items()}
        return sorted((name for name in p if p[name] <= tail), key=p.__getitem__), tail

    def _clusters_moved(self, column: Column, rows: Mask) -> list[list[int]]:
        """For each slice, how many clusters got worse in it and how many better.

        With weights, they are the counts of equal clusters that would tell as much.
        """
        moved, size = np.flatnonzero(rows & (self._moves != 0)), len(column.values)
        keys = self._baseline.clusters[moved] * size + column.codes[moved]
        keys, group = np.unique(keys, return_inverse=True)
        weights, slices = self._baseline.weights[moved], keys % size
        net = np.bincount(group, weights * self._moves[moved]).round(FLOAT_DIGITS)
        mass = (net != 0) * np.bincount(group, weights) / np.bincount(group)
        worse, better, squares = (
            np.bincount(slices, mass * each, size).astype(float)
            for each in (net < 0, net > 0, mass)
        )
        sides = (
            np.column_stack([worse, better])
            * np.nan_to_num(ratio(worse + better, squares))[:, None]
        )
        counts: list[list[int]] = sides.round().astype(int).tolist()
        return counts

    def _if_under(
        self, mark: float, column: Column, code: int, tail: float, *, gated: bool
    ) -> Iterator[WorseSlice]:
        rows = self._rows & (column.codes == code)
        if (delta := self._delta(rows, tail)) and delta.high < mark:
            self._unexplained &= ~rows
            yield WorseSlice(
                column=column.name,
                value=column.values[code],
                items=int(rows.sum()),
                broken=int((self._moves[rows] < 0).sum()),
                fixed=int((self._moves[rows] > 0).sum()),
                kappa_delta=delta,
                gated=gated,
            )

    def _delta(self, rows: Mask, tail: float) -> Estimate | None:
        baseline, scale = self._baseline, self._baseline.scale
        table = scale.tabulate(baseline.human[rows], baseline.verdicts[rows], self._after[rows])
        human, before, after = table.columns
        gain = mean((scale.loss(human, before) - scale.loss(human, after)) / self._kappa.chance)
        statistic = {"kappa": lambda weights: np.maximum(gain(weights), -_WIDEST_DROP)}
        return estimate(table, statistic, self._seed, baseline.design.take(rows), tail)["kappa"]
