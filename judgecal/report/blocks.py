"""The pieces that a report is made of, whatever it is shown in.

Their strings are sentences (see `escape`), but for the texts of a `Quotation` and a `Case`.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from judgecal.stats.estimate import Estimate

Item = TypeVar("Item")


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]


@dataclass(frozen=True)
class Quotation:
    """Text to copy, with its lines kept."""

    caption: str
    text: str
    language: str = "text"


@dataclass(frozen=True)
class Plot:
    """An interval on an axis, with a mark to hold it against."""

    estimate: Estimate
    axis: tuple[float, float]
    mark: float | None = None
    tone: str = ""
    """Either "fail" or "caveat", for one that should stand out."""
    base: float | None = None
    """The same figure for the judge that it is compared with."""

    def place(self, value: float) -> float:
        """How far along the axis a value is, from 0 to 100."""
        start, end = self.axis
        return round(100 * min(max((value - start) / (end - start), 0), 1), 2)


@dataclass(frozen=True)
class Row:
    cells: Sequence[str]
    plot: Plot | None = None
    filters: Mapping[str, str] = field(default_factory=dict)
    """Those that give its items in the page's list."""


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]

    @property
    def axis(self) -> tuple[float, float] | None:
        """The rows' plots share one."""
        return next((row.plot.axis for row in self.rows if row.plot), None)


@dataclass(frozen=True)
class Cell:
    text: str
    share: float
    """Of its column."""
    agrees: bool
    filters: Mapping[str, str]


@dataclass(frozen=True)
class Grid:
    """A confusion matrix."""

    header: Sequence[str]
    rows: Sequence[tuple[str, Sequence[Cell]]]

    def as_table(self) -> Table:
        rows = [Row([name, *(cell.text for cell in cells)]) for name, cells in self.rows]
        return Table(self.header, rows)


@dataclass(frozen=True)
class Bar:
    score: int
    count: int
    share: str
    height: float
    """Beside the tallest bar, which is 1."""


@dataclass(frozen=True)
class Histogram:
    bars: Sequence[Bar]


@dataclass(frozen=True)
class Curves:
    """Rates against a cut-off. Where nothing can be drawn, `table` stands in."""

    lines: Mapping[str, Sequence[tuple[float, float]]]
    """By name, the points of each line."""
    axis: tuple[float, float]
    mark: float
    caption: str
    table: Table

    def place(self, value: float) -> float:
        """How far along the axis a value is, from 0 to 100."""
        return round(100 * (value - self.axis[0]) / (self.axis[1] - self.axis[0]), 2)

    @property
    def ticks(self) -> list[float]:
        """Round numbers, three to six of them."""
        start, end = self.axis
        unit = 10.0 ** math.floor(math.log10(end - start) - 1)
        step = next(unit * n for n in (2, 5, 10, 20, 50) if end - start <= 5.5 * unit * n)
        first, last = math.ceil(round(start / step, 6)), math.floor(round(end / step, 6))
        return [count * step for count in range(first, last + 1)]


@dataclass(frozen=True)
class Case:
    """One item, with what was said about it."""

    id: str
    group: str
    summary: str
    texts: Sequence[tuple[str, str]] = ()
    line: int | None = None
    """Where its row starts in the label file."""


@dataclass(frozen=True)
class Cases:
    """Items are written out on demand: a comment shows five of what may be 100,000."""

    total: int
    case_at: Callable[[int], Case]
    tags: Mapping[str, int] = field(default_factory=dict)
    """Those by which the page's list finds them, each with its count."""

    def first(self, most: int) -> list[Case]:
        return [self.case_at(index) for index in range(min(most, self.total))]


@dataclass(frozen=True)
class Glimpse:
    """A few items, a line each. Only a comment has one."""

    cases: Sequence[Case]


@dataclass(frozen=True)
class Fold:
    """Hidden until its title is clicked."""

    title: str
    blocks: Sequence["Block"]
    check: str | None = None


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence["Block"]
    check: str | None = None
    """The name of the check that it is about, where a report has several."""


Block = (
    Paragraph
    | Bullets
    | Quotation
    | Table
    | Grid
    | Histogram
    | Curves
    | Cases
    | Glimpse
    | Fold
    | Section
)


def paragraphs(*texts: str | None) -> list[Block]:
    return [Paragraph(text) for text in texts if text]


def bullets(*items: str | None) -> list[Block]:
    present = [item for item in items if item]
    return [Bullets(present)] if present else []


def cases(
    items: Sequence[Item], describe: Callable[[Item], Case], tags: Mapping[str, int] = {}
) -> list[Cases]:
    return [Cases(len(items), lambda index: describe(items[index]), tags)] if items else []


def fold(title: str, blocks: Sequence[Block]) -> list[Block]:
    return [Fold(title, blocks)] if blocks else []


def section(title: str, blocks: Sequence[Block]) -> list[Section]:
    return [Section(title, blocks)] if blocks else []
