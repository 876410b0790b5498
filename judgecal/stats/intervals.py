"""Estimates with 95% intervals."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from statistics import NormalDist

import numpy as np

from judgecal.stats.arrays import Floats, Ints, Statistic, levels, totals, value_of
from judgecal.stats.design import Design
from judgecal.stats.estimate import Estimate
from judgecal.stats.tables import WEIGHTS_AT_ONCE, Contingency

TAIL = 0.025
"""What a 95% interval leaves out on each side."""
Z = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""

_MOST_DRAWS, _FEWEST_DRAWS = 4000, 400
_TINY = 1e-300
_POISSON_FLOOR = {1.0: 0.0513, 2.0: 0.3554}
"""The lowest mean at which so many events have a chance of 5%."""


class ClosedForm(ABC):
    """A statistic with a formula for its interval, so that it needs no draws."""

    may_be_drawn = True
    """Whether draws take the formula's place for items with clusters or weights."""

    @abstractmethod
    def __call__(self, weights: Floats) -> Floats: ...

    @abstractmethod
    def estimate(self, counts: Floats, tail: float) -> Estimate | None: ...


def normal_quantile(tail: float) -> float:
    return Z if tail == TAIL else -NormalDist().inv_cdf(tail)


def around(value: float, low: float, high: float) -> Estimate:
    """An estimate whose interval is widened, where need be, to contain it."""
    return Estimate(value=value, low=min(low, value), high=max(high, value))


def wilson(hits: float, trials: float, tail: float = TAIL) -> Estimate | None:
    """A share with Wilson's (1927) score interval, as Brown, Cai and DasGupta (2001) modify it.

    One or two items away from 0 or 100%, the plain interval can cover as little as 84%.
    """
    if not trials:
        return None
    z = normal_quantile(tail)
    centre = (hits + z**2 / 2) / (trials + z**2)
    margin = z * math.sqrt(hits * (trials - hits) / trials + z**2 / 4) / (trials + z**2)
    low = min(centre - margin, _fewest(hits, tail) / trials)
    high = max(centre + margin, 1 - _fewest(trials - hits, tail) / trials)
    return around(hits / trials, max(low, 0), min(high, 1))


def _fewest(events: float, tail: float) -> float:
    floor = _POISSON_FLOOR.get(events)
    return floor * math.pow(tail / TAIL, 1 / events) if floor else events


def paired_difference(
    more: float, fewer: float, pairs: float, design_effect: float = 1
) -> Estimate:
    """(more - fewer) / pairs, with the interval of Bonett and Price (2012)."""
    items = pairs / design_effect + 2
    up, down = (more / design_effect + 1) / items, (fewer / design_effect + 1) / items
    margin = Z * math.sqrt((up + down - (up - down) ** 2) / items)
    return around((more - fewer) / pairs, max(up - down - margin, -1), min(up - down + margin, 1))


def estimate(
    table: Contingency,
    statistics: Mapping[str, Statistic],
    seed: int,
    design: Design | None = None,
    tail: float = TAIL,
    copies: float = 1,
    *,
    may_follow_labels: bool = False,
) -> dict[str, Estimate | None]:
    """Where there is no formula, the interval is from draws of Dirichlet(counts + prior).

    With a `design`, which has a row for each item, the table is first shrunk to the independent
    items of equal weight that would tell as much about each statistic. `tail` is left out on each
    side, and `copies` imagines a sample so many times as large. `may_follow_labels` is for
    `Contingency.cell_weights`.
    """
    design = None if design is None or design.is_plain else design
    whole, units, items = copies * table.counts, np.ones(len(table.counts)), len(table.cells) * 1.0
    effects = dict.fromkeys(statistics, 1.0)
    if design:
        weights, items = design.weights / design.weights.mean(), design.even_items
        whole, units = copies * table.total(weights), table.cell_weights(weights, may_follow_labels)
        strata = design.strata if table.has_exact_slopes else None
        for name, each in statistics.items() if strata or design.cluster_size > 1 else ():
            pulls = weights * table.slopes(each, whole + units * table.prior)[table.cells]
            gain = strata.gain(pulls, copies) if strata else 0
            effects[name] = design.effect(pulls, copies) - gain

    estimates: dict[str, Estimate | None] = dict.fromkeys(statistics)
    for effect in set(effects.values()):
        worth, to_draw = copies * items / max(effect, 1), {}
        for name, each in statistics.items():
            if effects[name] != effect:
                continue
            if isinstance(each, ClosedForm) and not design:
                estimates[name] = each.estimate(whole, tail)
            elif isinstance(each, ClosedForm) and not each.may_be_drawn:
                estimates[name] = each.estimate(whole * worth / whole.sum(), tail)
            else:
                to_draw[name] = each
        counts = whole / units / effect + table.prior
        # Strata make the items tell more, but must not drown the imagined ones.
        kept = np.minimum((whole / units + table.prior) / np.maximum(counts, _TINY), 1)
        drawn = _posterior(to_draw, counts, units * kept, seed, tail)
        for name, each in to_draw.items():
            value = value_of(each, whole)
            estimates[name] = _between_quantiles(value, drawn[name], expanded_tail(worth, tail))
    return estimates


def _posterior(
    statistics: Mapping[str, Statistic], counts: Floats, units: Floats, seed: int, tail: float
) -> dict[str, Floats]:
    rng, cells = np.random.default_rng(seed), len(counts)
    count = min(max(WEIGHTS_AT_ONCE // cells, _FEWEST_DRAWS), _MOST_DRAWS)
    return _draw(
        statistics,
        # Gamma weights are Dirichlet ones but for their sum, which no statistic depends on.
        lambda size: units[:, None] * rng.standard_gamma(counts[:, None], (cells, size)),
        max(count, math.ceil(_FEWEST_DRAWS * TAIL / tail)),
        cells,
    )


def bootstrap(
    table: Contingency,
    statistics: Mapping[str, Statistic],
    resamples: int,
    seed: int,
    design: Design | None = None,
) -> tuple[dict[str, Estimate | None], dict[str, int]]:
    """Percentile intervals, and the number of resamples in which each statistic was undefined.

    Resampling the items with replacement is one multinomial draw over the cells. With a `design`,
    whole clusters are resampled.
    """
    if not table.counts.any():
        return dict.fromkeys(statistics), dict.fromkeys(statistics, resamples)
    rng, design = np.random.default_rng(seed), None if design is None or design.is_plain else design
    counts, cells, weights, kinds = _kinds_of_cluster(table, design)

    def resample(size: int) -> Floats:
        picks = rng.multinomial(int(counts.sum()), counts / counts.sum(), size).T
        return totals(cells, weights[:, None] * picks[kinds], len(table.counts))

    drawn = _draw(statistics, resample, resamples, max(len(cells), len(table.counts)))
    whole = table.total(design.weights) if design else table.counts
    estimates = {
        name: _between_quantiles(value_of(each, whole), drawn[name], TAIL)
        for name, each in statistics.items()
    }
    return estimates, {name: int(np.isnan(values).sum()) for name, values in drawn.items()}


def _kinds_of_cluster(
    table: Contingency, design: Design | None
) -> tuple[Floats, Ints, Floats, Ints]:
    """How many clusters are of each kind; then the cell, weight and kind of one example's items."""
    if not design:
        cells = np.arange(len(table.counts))
        return table.counts, cells, np.ones(len(cells)), cells
    clusters = levels(design.clusters)
    # Two clusters differ in a random sum over their items unless they hold the same.
    marks = np.random.default_rng(0).random(len(table.counts))[table.cells] * design.weights
    sums = np.bincount(clusters, marks / design.weights.mean()).round(12)
    _, examples, kinds, counts = np.unique(sums, True, True, True)
    rows = np.isin(clusters, examples)
    return counts.astype(float), table.cells[rows], design.weights[rows], kinds[clusters[rows]]


def _draw(
    statistics: Mapping[str, Statistic], weigh: Callable[[int], Floats], count: int, cells: int
) -> dict[str, Floats]:
    drawn = {name: np.empty(count) for name in statistics}
    batch = max(WEIGHTS_AT_ONCE // cells, 1)
    for start in range(0, count if statistics else 0, batch):
        weights = weigh(min(batch, count - start))
        for name, statistic in statistics.items():
            drawn[name][start : start + batch] = statistic(weights)
    return drawn


def expanded_tail(items: float, tail: float) -> float:
    """Smaller on few items, by about as much as Student's t is wider than the normal."""
    return NormalDist().cdf(-normal_quantile(tail) * (1 + 2.5 / max(items, 1)))


def _between_quantiles(value: float | None, draws: Floats, tail: float) -> Estimate | None:
    defined = draws[~np.isnan(draws)]
    if value is None or not len(defined):
        return None
    # Weibull's positions give the stated coverage however few the draws are.
    low, high = np.quantile(defined, [tail, 1 - tail], method="weibull")
    return around(value, low, high)
