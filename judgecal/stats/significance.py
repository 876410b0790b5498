"""Significance tests, and corrections for running several."""

import math
from collections.abc import Sequence

import numpy as np

from judgecal.stats.arrays import Floats, Ints, totals
from judgecal.stats.design import Design

_FEW_DISCORDANT = 25
_MOST_SUMMED = 1000


def sign_test(more: float, fewer: float, design_effect: float = 1) -> float:
    """The exact chance of `more` or more heads in `more + fewer` fair tosses.

    With a design effect, so many tosses count as one.
    """
    tosses = more + fewer
    if not more:
        return 1.0
    if design_effect > 1 or tosses > _MOST_SUMMED or more % 1 or fewer % 1:
        from scipy.special import betainc

        return float(betainc(more / design_effect, fewer / design_effect + 1, 0.5))
    whole = int(tosses)
    return sum(math.comb(whole, heads) for heads in range(int(more), whole + 1)) / (1 << whole)


def mcnemar(one: float, other: float, design_effect: float = 1) -> float:
    """McNemar's two-sided test on the two discordant counts; exact where they are small."""
    if one + other < _FEW_DISCORDANT * design_effect:
        return min(2 * sign_test(max(one, other), min(one, other), design_effect), 1)
    return _chi_squared_tail((one - other) ** 2 / (one + other) / design_effect, 1)


def within(values: Floats, strata: Ints, weights: Floats | None = None) -> Floats:
    """Each column less its mean in each stratum."""
    weights = np.ones(len(strata)) if weights is None else weights
    means = totals(strata, values * weights[:, None]) / np.bincount(strata, weights)[:, None]
    # Without rounding, float error would pass for variation in a constant stratum.
    return np.round(values - means[strata], 12)


def stratified_test(x: Floats, y: Floats, strata: Ints, design_effect: float = 1) -> float:
    """Whether `y` goes with the one or two columns of `x`, both being centred `within` strata.

    The generalised Cochran-Mantel-Haenszel test (Landis, Heyman and Koch, 1978): a correlation
    for one column and an analysis of variance for indicators, each stratum with its own variance.
    With weights, `y` is centred by them and then multiplied by them.
    """
    variance = np.bincount(strata, y**2) / np.maximum(np.bincount(strata) - 1, 1)
    covariance = np.einsum("i,ij,ik->jk", variance[strata], x, x)
    score = np.einsum("ij,i->j", x, y)
    solution, _, rank, _ = np.linalg.lstsq(covariance, score, rcond=1e-9)
    return _chi_squared_tail(max(float(score @ solution), 0) / design_effect, int(rank))


def association_effect(x: Floats, y: Floats, design: Design) -> float:
    """The design effect of `stratified_test`: the largest that a column of `x` has."""
    return max(design.test_effect(column * y) for column in x.T)


def _chi_squared_tail(value: float, freedom: int) -> float:
    """Closed forms for up to two degrees of freedom, which spare most runs importing scipy."""
    return (1.0, math.erfc(math.sqrt(value / 2)), math.exp(-value / 2))[freedom]


def mean_is_under(values: Floats, limit: float, weights: Floats) -> float:
    """The p-value of a one-sided t-test."""
    from scipy.special import stdtr

    if not np.ptp(values):
        return float(values[0] >= limit)
    shares = weights / weights.sum()
    mean, items = (shares * values).sum(), 1 / (shares**2).sum()
    error = math.sqrt(((shares * (values - mean)) ** 2).sum() * items / (items - 1))
    return float(stdtr(items - 1, (mean - limit) / error))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's (1979) adjusted p-values, in the order given."""
    order = np.argsort(p_values)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [min(float(p), 1) for p in adjusted]


def benjamini_yekutieli(p_values: Sequence[float], rate: float) -> int:
    """How many hypotheses are rejected at that false discovery rate, under any dependence."""
    place = np.arange(1, len(p_values) + 1)
    limits = rate * place / (len(place) * (1 / place).sum())
    return int(place[np.sort(p_values) <= limits].max(initial=0))
