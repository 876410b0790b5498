"""Reports as Markdown."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from judgecal.report import escape, outline
from judgecal.report import probe as probing
from judgecal.report.blocks import (
    Block,
    Bullets,
    Case,
    Cases,
    Curves,
    Fold,
    Glimpse,
    Grid,
    Histogram,
    Paragraph,
    Quotation,
    Row,
    Section,
    Table,
    paragraphs,
    section,
)
from judgecal.report.escape import code, prose
from judgecal.results.probe import Probe
from judgecal.results.report import Report
from judgecal.results.usage import Forecast

_FULL_REPORT = "`report.html`, or with `--format json`"
_BAR_WIDTH = 20
_GLIMPSE = 40
_SHORT_SCALE = 21


@dataclass(frozen=True)
class Writer:
    """Writes blocks, showing at most so many of a list's rows and cases."""

    level: int = 2
    rows: int = 1000
    cases: int = 20
    characters: int = 400
    address: str = ""
    """Of the label file, for cases to link to their rows."""

    def write(self, blocks: Iterable[Block]) -> str:
        return "\n\n".join(map(self._block, blocks))

    def _block(self, block: Block) -> str:
        match block:
            case Paragraph(text):
                return prose(text)
            case Bullets(items):
                return _listing([f"- {prose(item)}" for item in items[: self.rows]], len(items))
            case Quotation(caption, text, language):
                return f"{prose(caption)}:\n\n{escape.block(text, language)}"
            case Table() | Grid() | Histogram():
                return self._tabular(block)
            case Curves(table=table):
                return self._tabular(table)
            case Cases():
                return _listing([self._case(case) for case in block.first(self.cases)], block.total)
            case Glimpse(cases):
                return "\n".join(map(self._one_line, cases))
            case Fold(title, blocks):
                return fold(title, self.write(blocks))
            case Section(title, blocks):
                inner = replace(self, level=self.level + 1).write(blocks)
                return f"{'#' * self.level} {prose(title)}\n\n{inner}"

    def _tabular(self, block: Table | Grid | Histogram) -> str:
        if isinstance(block, Table):
            return _table(block, self.rows)
        return _table(block.as_table() if isinstance(block, Grid) else _bars(block))

    def _case(self, case: Case) -> str:
        texts = "".join(f"\n  - {name}: {code(text, self.characters)}" for name, text in case.texts)
        return self._label(case) + texts

    def _one_line(self, case: Case) -> str:
        start = f" · {code(case.texts[0][1], _GLIMPSE)}" if case.texts else ""
        return self._label(case) + start

    def _label(self, case: Case) -> str:
        name = code(case.id, 60)
        if self.address and case.line:
            name = f"[{name}]({self.address}?plain=1#L{case.line})"
        return f"- **{case.group.capitalize()}** {name}: {prose(case.summary)}"


def fold(title: str, markdown: str) -> str:
    return f"<details>\n<summary>{escape.tagged(title)}</summary>\n\n{markdown}\n\n</details>"


def _table(table: Table, most: int | None = None) -> str:
    head = f"{_row(table.header)}\n{'|---' * len(table.header)}|\n"
    return head + _listing([_row(row.cells) for row in table.rows[:most]], len(table.rows))


def _row(cells: Sequence[str]) -> str:
    return f"| {' | '.join(map(prose, cells))} |"


def _listing(lines: list[str], total: int) -> str:
    rest = f"\n\n{total - len(lines):,} more in {_FULL_REPORT}." if total > len(lines) else ""
    return "\n".join(lines) + rest


def _bars(histogram: Histogram) -> Table:
    """A long scale's unused scores are left out."""
    rows = [
        Row([str(bar.score), f"{bar.count:,}", bar.share, "█" * round(bar.height * _BAR_WIDTH)])
        for bar in histogram.bars
        if bar.count or len(histogram.bars) <= _SHORT_SCALE
    ]
    return Table(["Score", "Count", "Share", ""], rows)


def document(title: str, blocks: Sequence[Block]) -> str:
    return Writer().write(section(title, blocks)) + "\n"


def render_markdown(report: Report) -> str:
    return document(outline.title(report), [*outline.opening(report), *outline.sections(report)])


def render_probe(probe: Probe, gate_heading: str = "") -> str:
    measured = section("Measurements", probing.measurements(probe))
    return document(
        "Calibration Probe Report",
        [
            *paragraphs(gate_heading and f"{gate_heading}."),
            *probing.summary(probe),
            *measured,
            *probing.details(probe),
        ],
    )


def render_forecast(forecast: Forecast) -> str:
    opening = paragraphs(
        "Nothing was sent. Tokens and price are rough.",
        f"Expected: {outline.spending(forecast)}",
        outline.cost_range(forecast),
        *(
            f"That leaves out {name}, which is code. To learn its price, run it with `sample`."
            for name in forecast.left_out
        ),
    )
    messages = [Quotation(each.role.capitalize(), each.content) for each in forecast.first_prompt]
    return document("Dry Run", [*opening, *section("First prompt", messages)])
