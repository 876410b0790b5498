"""The report on one screen."""

from collections import defaultdict
from collections.abc import Sequence

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table as RichTable
from rich.text import Text

from judgecal.core.numbers import exact
from judgecal.report import (
    base,
    changes,
    escape,
    mistakes,
    outline,
    overview,
    probe,
    screening,
    shortlist,
    slices,
    validation,
)
from judgecal.report.blocks import Block, Bullets, Grid, Paragraph, Plot, Table
from judgecal.report.headline import first_lines, heading, name, tone
from judgecal.results.probe import Probe
from judgecal.results.report import Report
from judgecal.results.shortlist import Shortlist

_COLOURS = {"pass": "green", "caveat": "yellow", "fail": "red"}
_MOST_FINDINGS = 3
_MOST_CLASSES = 5
_MOST_SLICES = 6
_GAUGE_WIDTH = 51
_WIDE = 110
_HEIGHTS = " ▁▂▃▄▅▆▇█"


def print_report(report: Report, console: Console) -> None:
    colour = _COLOURS[tone(report)]
    plot = validation.kappa_plot(report)
    opening = [*map(_text, first_lines(report)), *([_gauge(plot, colour)] if plot else [])]
    groups: list[Sequence[RenderableType]] = [
        [_text(heading(report), f"bold {colour}"), *opening],
        *_shortlist(report.shortlist, console.width),
        *(_checks(report, console.width) if report.has_several_checks else _one_check(report)),
        [_facts(report)],
    ]
    for group in filter(None, groups):
        console.print()
        for part in group:
            console.print(part, overflow="ellipsis")


def _one_check(report: Report) -> list[list[RenderableType]]:
    on_file = validation.file_notes(report.validation.dataset) if report.validation else []
    lines = [*outline.findings(report), *on_file, *outline.advice(report), *outline.notes(report)]
    settings: list[RenderableType] = [_text(each, "bold") for each in outline.suggestion(report)]
    figures = changes.comparison(report) or _centrepiece(report)
    return [settings, _findings(lines), _draw(figures), _draw(slices.brief(report, _MOST_SLICES))]


def _checks(report: Report, width: int) -> list[list[RenderableType]]:
    troubled = filter(overview.needs_attention, overview.in_order(report))
    table = _overview(overview.table(report), () if width >= _WIDE else ("Regime", "Cost"))
    lists: list[list[RenderableType]] = []
    for each in filter(lambda check: check.shortlist, report.checks):
        lists += [[_text(f"{name(each)}:", "bold")], *_shortlist(each.shortlist, width)]
    return [
        [table, *_readings(report)],
        *lists,
        *map(_trouble, troubled),
        _findings(outline.notes(report)),
    ]


def _shortlist(found: Shortlist | None, width: int) -> list[list[RenderableType]]:
    """A narrow screen gets the table in two halves."""
    if not found:
        return []
    table, second = shortlist.table(found), (shortlist.CHANGE, "Regime", "Latency")
    columns = zip(table.header, *(row.cells for row in table.rows), strict=True)
    needed = sum(2 + max(len(escape.unquoted(cell)) for cell in each) for each in columns) - 2
    halves = [()] if needed <= width else [second, ("Result", "Kappa", shortlist.PRICE)]
    reasons = _labelled([("•", _text(e)) for e in shortlist.reasons(found)])
    groups = [[_overview(table, left_out)] for left_out in halves]
    return [*groups, [_text(shortlist.explanation(found), "dim")], [reasons]]


def _trouble(check: Report) -> list[RenderableType]:
    lines = outline.failures(check)
    if check.trend and check.trend.drifted:
        lines += [changes.trend_summary(check), *check.trend.findings]
    title = _text(f"{name(check)} {heading(check)}", _COLOURS[tone(check)])
    return [title, *map(_text, outline.suggestion(check)), *_findings(lines)]


def _readings(report: Report) -> list[RenderableType]:
    """One line for each way in which verdicts were read, with its checks where they differ."""
    names = defaultdict(list)
    for check in report.checks:
        if check.validation and check.validation.reading:
            names[check.validation.reading].append(name(check))
    return [
        _text(f"{', '.join(own)}: {line}" if len(names) > 1 else line, "dim")
        for line, own in names.items()
    ]


def _overview(table: Table, left_out: Sequence[str]) -> RenderableType:
    """Names and results give way on a narrow screen, so that no figure is cut."""
    shown = {at: title for at, title in enumerate(table.header) if title not in left_out}
    drawn = RichTable(box=None, pad_edge=False, header_style="dim")
    for title in shown.values():
        drawn.add_column(_text(title), no_wrap=title not in ("Check", "Result"))
    for row in table.rows:
        drawn.add_row(*(_text(row.cells[at]) for at in shown))
    return drawn


def _text(sentence: str, style: str = "") -> Text:
    """A long word is cut and not folded, which could start a line with a workflow command."""
    parts = [(part, "cyan" if quoted else "") for part, quoted in escape.spans(sentence)]
    text = Text.assemble(*parts, style=style, overflow="ellipsis")
    safe = escape.plain(text.plain)
    return text if safe == text.plain else Text(safe, style, overflow="ellipsis")


def _gauge(plot: Plot, colour: str) -> Text:
    def column(value: float) -> int:
        return round(plot.place(value) / 100 * (_GAUGE_WIDTH - 1))

    kappa, threshold = plot.estimate, plot.mark or 0
    cells = [("─", "dim")] * _GAUGE_WIDTH
    for index in range(column(kappa.low), column(kappa.high) + 1):
        cells[index] = ("━", colour)
    mark, dot = column(threshold), column(kappa.value)
    if dot == mark:
        dot += 1 if kappa.value >= threshold else -1
    cells[mark] = ("┃", "bold")
    cells[min(max(dot, 0), _GAUGE_WIDTH - 1)] = ("●", colour)
    start, end = (f"  {plot.axis[0]:g} ", "dim"), (f" 1   ┃ threshold {exact(threshold)}", "dim")
    return Text.assemble(start, *cells, end, no_wrap=True)


def _centrepiece(report: Report) -> list[Block]:
    if report.validation and len(report.validation.matrix.classes) <= _MOST_CLASSES:
        return validation.matrix(report.validation)[:1]
    if report.screening:
        return screening.verdicts(report.screening)
    if report.probe and not report.validation:
        return [*probe.summary(report.probe), *probe.measurements(report.probe)]
    return []


def _draw(blocks: Sequence[Block]) -> list[RenderableType]:
    drawn: list[RenderableType] = []
    for block in blocks:
        match block:
            case Paragraph(text):
                drawn.append(_text(text))
            case Bullets(items):
                drawn.append(_labelled([(" ", _text(item)) for item in items]))
            case Grid():
                drawn.append(_table(block.as_table()))
            case Table():
                drawn.append(_table(block))
    return drawn


def _table(table: Table) -> RenderableType:
    drawn = RichTable(box=None, pad_edge=False, header_style="dim")
    for index, title in enumerate(table.header):
        drawn.add_column(_text(title), justify="right" if index else "left", no_wrap=True)
    for row in table.rows:
        drawn.add_row(_text(row.cells[0], "dim"), *map(_text, row.cells[1:]))
    return Padding(drawn, (0, 0, 0, 2), expand=False)


def _labelled(rows: Sequence[tuple[str, Text]]) -> RichTable:
    grid = RichTable.grid(padding=(0, 1))
    grid.add_column(style="dim", no_wrap=True)
    for label, text in rows:
        grid.add_row(label, text)
    return grid


def _findings(lines: Sequence[str]) -> list[RenderableType]:
    rows = [("•", _text(escape.clip(line, 230))) for line in lines[:_MOST_FINDINGS]]
    if more := lines[_MOST_FINDINGS:]:
        rows.append(("", _text(f"{len(more)} more in the full report.", "dim")))
    return [_labelled(rows)] if rows else []


def _facts(report: Report) -> RichTable:
    facts = {
        "Base": base.summary(report),
        "Labels": changes.label_summary(report),
        "Trend": changes.trend_summary(report),
    }
    if found := report.validation:
        facts["Verdict"] = f"{found.verdict}. {mistakes.count_types(found)}."
    if judge := report.validation or report.screening:
        facts["Bias"] = ", ".join(f"{test.name} {validation.severity(test)}" for test in judge.bias)
        facts["Probe"] = outline.probe_line(report)
    rows = [(label, _text(escape.clip(fact, 210))) for label, fact in facts.items() if fact]
    if report.probe:
        rows.append(("Scores", _sparkline(report.probe)))
    return _labelled([*rows, ("Usage", _text(outline.usage(report)))])


def _sparkline(scores: Probe) -> Text:
    bars = probe.histogram(scores).bars
    width = 3 if len(bars) <= 20 else 1
    heights = (max(round(bar.height * 8), bar.count > 0) for bar in bars)
    line = "".join(_HEIGHTS[height] * width for height in heights)
    return Text.assemble(f"{scores.scale_min} ", (line, "cyan"), f" {scores.scale_max}")
