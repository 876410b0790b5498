"""Lays out a shortlist's kappas against its prices. Places run from 0 to 100."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from judgecal.core.numbers import estimated
from judgecal.report.shortlist import price
from judgecal.results.shortlist import Agreement, Shortlist, Shortlisted

_SIDE = 18.0
"""The width of the column for free models, and of the one for unknown prices."""
_GAP = 4.5
"""Between two models, so that neither hides the other."""


class Dot(NamedTuple):
    number: int
    model: str
    standing: str
    figures: str
    x: float
    y: float
    low: float
    high: float


class CostPlot(NamedTuple):
    criterion: str
    dots: Sequence[Dot]
    prices: Sequence[tuple[float, str]]
    kappas: Sequence[tuple[float, str]]
    borders: Sequence[float]
    """Where the scale of prices gives way to a side column."""
    threshold: float
    threshold_y: float
    level: float


def cost_plots(shortlist: Shortlist | None) -> list[CostPlot]:
    """One for each criterion."""
    if not shortlist:
        return []
    by_criterion = zip(*([(m, a) for a in m.agreements] for m in shortlist.models), strict=True)
    measured = ([(row, own) for row, own in pairs if own.kappa] for pairs in by_criterion)
    return [_plot(pairs, shortlist.level) for pairs in measured if pairs]


def _plot(pairs: Sequence[tuple[Shortlisted, Agreement]], level: float) -> CostPlot:
    first = pairs[0][1]
    lowest = min(first.threshold, *(own.kappa.low for _, own in pairs if own.kappa))
    step = 1 if lowest > 0.45 else 2 if lowest > -0.4 else 5
    tenths = range(10, math.floor(10 * lowest) - step, -step)
    bottom = min(tenths[-1], 9) / 10

    def y(kappa: float) -> float:
        return round(100 * (1 - kappa) / (1 - bottom), 2)

    places, prices, borders = _price_axis([row for row, _ in pairs])
    dots = [
        Dot(
            number,
            row.model,
            row.standing,
            f"{estimated(kappa, own.threshold)}, {price(row)}",
            round(x, 2),
            *map(y, (kappa.value, kappa.low, kappa.high)),
        )
        for number, ((row, own), x) in enumerate(zip(pairs, _apart(places), strict=True), 1)
        if (kappa := own.kappa)
    ]
    kappas = [(y(each / 10), f"{each / 10:.1f}") for each in tenths]
    return CostPlot(
        first.criterion, dots, prices, kappas, borders, first.threshold, y(first.threshold), level
    )


def _price_axis(
    rows: Sequence[Shortlisted],
) -> tuple[list[float], list[tuple[float, str]], list[float]]:
    """Each model's place, the ticks and the borders. The scale is logarithmic."""
    costs = [row.cost_per_1000 for row in rows]
    sides = {0: (_SIDE / 2, "free"), None: (100 - _SIDE / 2, "unknown")}
    start, end = _SIDE * (0 in costs), 100 - _SIDE * (None in costs)
    powers = [math.log10(each) for each in costs if each]
    least, most = min(powers, default=0) - 0.3, max(powers, default=0) + 0.3

    def x(cost: float) -> float:
        return round(start + (end - start) * (math.log10(cost) - least) / (most - least), 2)

    digits = (1, 2, 5) if most - least < 1.5 else (1, 3) if most - least < 2.5 else (1,)
    round_prices = (d * 10.0**p for p in range(math.floor(least), math.ceil(most)) for d in digits)
    ticks = [(x(e), f"{e:g}") for e in round_prices if powers and start + 4 < x(e) < end - 4]
    return (
        [x(cost) if cost else sides[0 if cost == 0 else None][0] for cost in costs],
        ticks + [tick for cost, tick in sides.items() if cost in costs],
        [edge for edge in (start, end) if 0 < edge < 100],
    )


def _apart(places: Sequence[float]) -> list[float]:
    """Moves each of these rising places clear of the one before, leaving room for the rest."""
    pushed = accumulate(places, lambda before, place: max(place, before + _GAP))
    return [min(place, 100 - _GAP * (len(places) - at - 0.5)) for at, place in enumerate(pushed)]
