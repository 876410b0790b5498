"""Looks through the columns with few values for a slice on which the judge is clearly worse."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from judgecal.analysis.paired import Paired
from judgecal.analysis.slicer import Column
from judgecal.core.numbers import count, figure, percent
from judgecal.results.slices import quote
from judgecal.scales.base import HALF_A_POINT
from judgecal.scales.words import TRUTH, to_number
from judgecal.stats.arrays import Floats, Ints, Mask, levels, totals
from judgecal.stats.significance import stratified_test, within
from judgecal.stats.slices import ExactTests, Tally, tally, tarone

SMALLEST_GAP = 0.05
"""In the rate of misses. On enough items, any difference at all is significant."""
_MOST_CLASSES_APART = 5
_WIDE_MISSES = (0.5, 0.8)
"""Most scores miss a little, so a miss is one past such a quantile, for the same label."""
_WEIGHTED_LEVEL = 0.05
_SETTLED = 0.02
_LIKE_A_RATING = 0.4
_OF_AGREEMENT = re.compile(
    r"|[tf][pn]|(dis)?agree[sd]?|(mis|no )?match|(in)?correct|right|wrong|hit|miss|same|different"
    r"|(true|false)([ -](positive|negative|pass|fail))?|yes|no|[yn01x]"
)


class Weakness(NamedTuple):
    column: Column
    code: int
    finding: str


class _Test(NamedTuple):
    """One test for each slice of a column."""

    column: Column
    counts: Tally
    stratum: int | None = None


def columns_to_scan(named: Sequence[Column], *judges: Paired) -> list[Column]:
    columns = list(dict.fromkeys([*named, *judges[0].slicer.with_few_values]))
    for judge in judges if columns else ():
        both = (
            judge.scale.nearest_point(each[judge.scored]) for each in (judge.human, judge.verdicts)
        )
        points = list(map(levels, both))
        columns = [
            each for each in columns if len(each.values) > 1 and not _restates(each, judge, *points)
        ]
    return columns


def _restates(column: Column, paired: Paired, label_codes: Ints, verdict_codes: Ints) -> bool:
    """Whether it is the label, the verdict or their agreement in other words, or another rating."""
    scale, codes = paired.scale, column.codes[paired.scored]
    human, verdicts = paired.human[paired.scored], paired.verdicts[paired.scored]
    # One that is finer than the label, such as the kind of each failure, does make slices.
    is_label = _settles(codes, label_codes) and _settles(label_codes, codes)
    if is_label or _settles(codes, verdict_codes):
        return True
    if all(map(_OF_AGREEMENT.fullmatch, column.words)):
        missed = scale.distance(human, verdicts) > HALF_A_POINT
        if _settles(codes, missed.astype(np.intp)):
            return True
    labels = scale.encode(map(scale.read, column.words))
    numbers = np.array([TRUTH.get(word, to_number(word)) for word in column.words], float)
    for ratings in (labels[codes], numbers[codes]):
        rated = ~np.isnan(ratings)
        if 2 * rated.sum() > len(rated) and all(
            _goes_with(ratings[rated], each[rated]) for each in (human, verdicts)
        ):
            return True
    return False


def _settles(codes: Ints, outcome: Ints) -> bool:
    """Whether knowing the slice ends nearly all the errors of guessing the outcome."""
    shape = codes.max(initial=0) + 1, outcome.max(initial=0) + 1
    table = np.bincount(codes * shape[1] + outcome, minlength=np.prod(shape)).reshape(shape)
    knowing, guessing = len(codes) - table.max(axis=1).sum(), len(codes) - table.sum(axis=0).max()
    return bool(knowing < _SETTLED * guessing)


def _goes_with(first: Floats, second: Floats) -> bool:
    x, y = first - first.mean(), second - second.mean()
    return bool((x * y).sum() ** 2 > _LIKE_A_RATING**2 * (x * x).sum() * (y * y).sum())


def scan(paired: Paired, columns: Sequence[Column], seed: int, level: float) -> list[Weakness]:
    """Compares each slice with the rest among items with the same label. The clearest is first.

    A slice that only overlaps a clearer one is not reported: it has to show without those items.
    `level` is that of all the tests together.
    """
    if not columns:
        return []
    scanner = _Scanner(paired, seed)
    left = np.ones(len(paired.labels), bool)
    tests = [test for column in columns for test in scanner.tests(column, left)]
    level = scanner.level_of_each(tests, level)
    found: list[Weakness] = []
    while hits := scanner.significant(tests, level):
        column = hits[0][0].column
        clearest = {code: test for test, code in reversed(hits) if test.column is column}
        found += [
            Weakness(column, code, scanner.finding(clearest[code], code)) for code in clearest
        ]
        left &= ~np.isin(column.codes, list(clearest))
        suspects = dict.fromkeys(test.column for test, _ in hits)
        tests = [test for each in suspects for test in scanner.tests(each, left)]
    return found


class _Scanner:
    def __init__(self, paired: Paired, seed: int) -> None:
        self._paired, self._exact = paired, ExactTests(len(paired.labels))
        self._strata = levels(paired.scale.nearest_point(paired.human))
        self._size = int(self._strata.max()) + 1
        self._distance = paired.scale.distance(paired.human, paired.counted_verdicts)
        self._outcomes = self._misses()
        # The order decides which item stands for its cluster.
        order = np.random.default_rng(seed).permutation(len(paired.labels))
        is_answered = np.array([problem != "call failed" for problem in paired.problems])
        self._order = order[(is_answered & ~paired.in_prompt)[order]]

    def _misses(self) -> list[Mask]:
        distance, strata = self._distance, self._strata
        if self._paired.scale.classes:
            return [distance > HALF_A_POINT]
        quantiles = [
            np.quantile(distance[strata == at], [*_WIDE_MISSES, 1]) for at in range(self._size)
        ]
        *cuts, widest = np.transpose(quantiles)[:, strata]
        # Where the widest misses are many, a quantile is the widest, and nothing lies past it.
        return [
            (distance > HALF_A_POINT) & ((distance > cut) | (distance == widest)) for cut in cuts
        ]

    def _rows(self, column: Column) -> Ints:
        """Without any slice that has no verdict at all, which is how files tell of failed calls."""
        has_verdicts = np.bincount(column.codes, self._paired.scored) > 0
        return np.compress(has_verdicts[column.codes[self._order]], self._order)

    def tests(self, column: Column, among: Mask) -> Iterator[_Test]:
        rows, size = self._rows(column), self._size
        rows = rows[among[rows]]
        codes, strata, clusters = (
            each[rows] for each in (column.codes, self._strata, self._paired.clusters)
        )
        outcomes, shape = [each[rows] for each in self._outcomes], (len(column.values), size)
        yield from (_Test(column, tally(codes, strata, each, clusters, shape)) for each in outcomes)
        if self._paired.scale.classes and size <= _MOST_CLASSES_APART:
            apart = tally(codes, strata, outcomes[0], clusters * size + strata, shape)
            yield from (_Test(column, apart.stratum(at), at) for at in range(size))

    def level_of_each(self, tests: Sequence[_Test], level: float) -> float:
        least = [self._exact.least_p_values(test.counts) for test in tests]
        return tarone(np.concatenate(least), level)

    def significant(self, tests: Sequence[_Test], level: float) -> list[tuple[_Test, int]]:
        """Each with its slice's code. The clearest is first, and of equal ones the widest gap."""
        results = [
            (p, -gap, test, code)
            for test in tests
            for code, gap in enumerate(test.counts.gap().tolist())
            if gap >= SMALLEST_GAP and (p := self._exact.p_value(test.counts, code)) <= level
        ]
        ranked = (result[2:] for result in sorted(results, key=lambda result: result[:2]))
        return [each for each in ranked if self._holds_when_weighted(*each)]

    def _holds_when_weighted(self, test: _Test, code: int) -> bool:
        """The exact tests count items, and another judge's verdicts may have chosen those."""
        if not np.ptp(self._paired.weights):
            return True
        rows = self._tested_rows(test)
        weights, strata = self._paired.weights[rows], levels(self._strata[rows])
        both = np.column_stack([test.column.codes[rows] == code, self._distance[rows]])
        inside, misses = within(both, strata, weights).T
        p = stratified_test(inside[:, None], weights * misses, strata)
        return bool((weights * inside * misses).sum() > 0) and p <= _WEIGHTED_LEVEL

    def _tested_rows(self, test: _Test) -> Ints:
        rows = self._rows(test.column)
        return rows if test.stratum is None else rows[self._strata[rows] == test.stratum]

    def finding(self, test: _Test, code: int) -> str:
        paired, rows = self._paired, self._tested_rows(test)
        is_inside = test.column.codes[rows] == code
        inside = rows[is_inside]
        own, rest = self._mean_misses(inside, rows[~is_inside])
        items, elsewhere = count(len(inside), "item"), "with the same labels elsewhere"
        if test.stratum is not None:
            label = str(paired.labels[rows[0]])
            items += f" labelled {quote(label) if paired.scale.has_own_classes else label}"
            elsewhere = "elsewhere"
        if unscored := int((~paired.scored[inside]).sum()):
            elsewhere += f", counting {unscored:,} unscored as missed"
        if paired.scale.classes:
            return f"it misses {percent(own)} of {items}, and {percent(rest)} of those {elsewhere}"
        here, there = (figure(each * paired.scale.point, digits=2) for each in (own, rest))
        return f"it is off by {here} on average on {items}, and by {there} on those {elsewhere}"

    def _mean_misses(self, inside: Ints, outside: Ints) -> tuple[float, float]:
        """The items outside are weighted to have the labels of those inside."""
        sums = self._paired.weights[:, None] * np.column_stack(
            [np.ones(len(self._strata)), self._distance]
        )
        (items, misses), (others, other_misses) = (
            totals(self._strata[rows], sums[rows], self._size).T for rows in (inside, outside)
        )
        shared = others > 0
        rest = np.average(other_misses[shared] / others[shared], weights=items[shared])
        return float(misses.sum() / items.sum()), float(rest)
