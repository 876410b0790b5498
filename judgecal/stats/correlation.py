"""Correlations. Each is undefined where either side is constant."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from judgecal.stats.arrays import Floats, Statistic, levels, ratio, totals, value_of


def spearman(x: ArrayLike, y: ArrayLike) -> float | None:
    """Spearman's rank correlation, with tied values sharing their mean rank."""
    first, second = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    return value_of(rank_correlation(first, second), np.ones(len(first)))


def linear_correlation(x: Floats, y: Floats) -> Statistic:
    return lambda weights: _pearson(x[:, None], y[:, None], weights)


def rank_correlation(x: Floats, y: Floats) -> Statistic:
    rank_x, rank_y = _ranker(x), _ranker(y)
    return lambda weights: _pearson(rank_x(weights), rank_y(weights), weights)


def ranks(values: Floats) -> Floats:
    """Mid-ranks, from 0 to 1."""
    return _ranker(values)(np.ones((len(values), 1)))[:, 0] / len(values)


def _ranker(values: Floats) -> Callable[[Floats], Floats]:
    level = levels(values)

    def rank(weights: Floats) -> Floats:
        mass = totals(level, weights)
        midpoints: Floats = mass.cumsum(axis=0) - mass / 2
        return midpoints[level]

    return rank


def _pearson(x: Floats, y: Floats, weights: Floats) -> Floats:
    def moment(a: Floats, b: Floats) -> Floats:
        sums: Floats = np.einsum("ij,ij,ij->j", a, b, weights)
        return sums

    def centred(values: Floats) -> Floats:
        # Measuring from a value that has weight makes a constant side exactly zero.
        anchor = np.take_along_axis(values, weights.argmax(axis=0)[None, :], axis=0)
        offsets = values - anchor
        centre: Floats = np.einsum("ij,ij->j", offsets, weights) / weights.sum(axis=0)
        return np.asarray(offsets - centre)

    x, y = centred(x), centred(y)
    return np.clip(ratio(moment(x, y), np.sqrt(moment(x, x) * moment(y, y))), -1, 1)
