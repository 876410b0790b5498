"""How every number is written."""

from collections.abc import Sequence
from typing import Protocol

UNDEFINED = "undefined"


class Interval(Protocol):
    @property
    def value(self) -> float: ...
    @property
    def low(self) -> float: ...
    @property
    def high(self) -> float: ...


def figure(value: float | None, *marks: float, digits: int = 3, sign: str = "") -> str:
    """Rounds, but never onto or across a mark: beside a threshold of 0.7, 0.6996 stays 0.6996."""
    if value is None:
        return UNDEFINED
    while any(_side(round(value, digits), mark) != _side(value, mark) for mark in marks):
        digits += 1
    return f"{value:{sign}z.{digits}f}"


def _side(value: float, mark: float) -> int:
    """A difference as small as floating-point error is none."""
    difference = round(value - mark, 12)
    return (difference > 0) - (difference < 0)


def exact(value: float) -> str:
    """A threshold as it was set, with at least two decimals."""
    return figure(value, value, digits=2)


def brief(value: float) -> str:
    """A score or the end of an axis, with no trailing zeros."""
    return f"{round(value, 2):zg}"


def percent(share: float | None, *marks: float) -> str:
    """Never rounds to 0% or to 100%."""
    if share is None:
        return UNDEFINED
    return figure(100 * share, 0, 100, *(100 * mark for mark in marks), digits=1) + "%"


def point(estimate: Interval | None, *marks: float, sign: str = "") -> str:
    return figure(estimate.value if estimate else None, *marks, sign=sign)


def interval(estimate: Interval | None, *marks: float, sign: str = "") -> str:
    if estimate is None:
        return UNDEFINED
    return " to ".join(figure(end, *marks, sign=sign) for end in (estimate.low, estimate.high))


def estimated(estimate: Interval | None, *marks: float, sign: str = "") -> str:
    if estimate is None:
        return UNDEFINED
    return f"{point(estimate, *marks, sign=sign)} ({interval(estimate, *marks, sign=sign)})"


def estimated_share(estimate: Interval) -> str:
    return f"{percent(estimate.value)} ({percent(estimate.low)} to {percent(estimate.high)})"


def p_value(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {figure(p, 0.05)}"


def money(dollars: float) -> str:
    """No dollar sign: GitHub reads what lies between two of them as mathematics."""
    return f"{figure(dollars, 0, digits=2 if dollars >= 0.1 else 4)} USD"


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def summarise_places(places: Sequence[str]) -> str:
    """Such as "7 (line 2; line 5; line 9; …)"."""
    return f"{len(places):,} ({'; '.join(places[:3])}{'; …' if len(places) > 3 else ''})"
