"""The short report for a pull request's comment, a job's summary or a drift issue."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from judgecal.report import digest, outline, overview
from judgecal.report.blocks import bullets
from judgecal.report.escape import prose
from judgecal.report.headline import heading, name, result, tone
from judgecal.report.markdown import Writer, fold
from judgecal.results.report import Report

_AMPLE = Writer(level=4, rows=25, cases=10, characters=300)
_TIGHT = Writer(level=4, rows=10, cases=3, characters=150)
_ATTEMPTS = ((_AMPLE, _AMPLE), (_AMPLE, _TIGHT), (_AMPLE, None), (_TIGHT, None))
"""The writer for checks that need attention, and the one for the other checks' details, if any."""
_MOST_CHECKS = 100
_ICONS = {"pass": "✅", "caveat": "⚠️", "fail": "❌"}
_SHORTENED = "Shortened to fit; `report.html` has the rest."


class _Rank(IntEnum):
    """The order in which parts are given room."""

    TABLE = 0
    FAILURE = 1
    EVIDENCE = 2
    REST = 3


class _Part(NamedTuple):
    """Each part closes its own tags, so any of them may be left out."""

    rank: _Rank
    text: str


def render_comment(
    report: Report, *, limit: int, footer: str = "", rows: Mapping[str, str] = {}
) -> str:
    """At most `limit` bytes: lists get shorter, and then the parts that don't fit go whole.

    `footer` is the caller's own Markdown, and is kept as it is. So are the addresses in `rows`:
    each check's label file, by the check's name, for its items to link to.
    """
    title = f"### {prose(_title(report))}"
    for writer, brief in _ATTEMPTS:
        parts = list(_parts(report, writer, brief, rows))
        lacks_details = not brief and any(_is_folded(check, report) for check in report.checks)
        texts = [part.text for part in parts]
        comment = _join([title, *texts, _SHORTENED if lacks_details else "", footer])
        if _size(comment) <= limit:
            return comment

    room = limit - _size(_join([title, _SHORTENED, footer]))
    if room < 0:
        raise ValueError(f"The heading and the footer alone take more than {limit} bytes.")
    return _join([title, *_fitting(parts, room), _SHORTENED, footer])


def _fitting(parts: Sequence[_Part], room: int) -> list[str]:
    kept = [""] * len(parts)
    for index, part in sorted(enumerate(parts), key=lambda pair: pair[1].rank):
        if part.text and (size := _size(f"{part.text}\n\n")) <= room:
            kept[index] = part.text
            room -= size
    return kept


def _size(text: str) -> int:
    return len(text.encode())


def _join(parts: Sequence[str]) -> str:
    return "\n\n".join(part for part in parts if part) + "\n"


def _title(report: Report) -> str:
    whose = f" · {name(report)}" if report.name else ""
    return f"{_ICONS[tone(report)]} {heading(report)}{whose}"


def _is_folded(check: Report, report: Report) -> bool:
    return report.has_several_checks and not overview.needs_attention(check)


def _parts(
    report: Report, writer: Writer, brief: Writer | None, rows: Mapping[str, str]
) -> Iterator[_Part]:
    table = overview.table(report, lambda check: f"{_ICONS[tone(check)]} {result(check)}")
    if not report.shortlist:
        yield _Part(_Rank.TABLE, replace(writer, rows=_MOST_CHECKS).write([table]))
    for check in overview.in_order(report):
        address = rows.get(check.name, "")
        if _is_folded(check, report):
            yield _Part(_Rank.REST, _folded(check, brief, address))
        else:
            title = f"#### {prose(_title(check))}" if report.has_several_checks else ""
            yield from _unfolded(check, title, replace(writer, address=address))
    if report.has_several_checks:
        yield _Part(_Rank.EVIDENCE, writer.write(bullets(*report.notes)))
    yield _Part(_Rank.EVIDENCE, f"<sub>{prose(outline.usage(report))}</sub>")


def _unfolded(check: Report, title: str, writer: Writer) -> Iterator[_Part]:
    yield _Part(_Rank.FAILURE, _join([title, writer.write(digest.result(check))]).strip())
    yield _Part(_Rank.EVIDENCE, writer.write(digest.evidence(check)))
    for block in digest.folds(check):
        yield _Part(_Rank.REST, writer.write([block]))


def _folded(check: Report, writer: Writer | None, address: str) -> str:
    blocks = [*digest.result(check), *digest.evidence(check)]
    if writer:
        blocks += digest.folds(check)
    inner = replace(writer or _TIGHT, address=address).write(blocks)
    return fold(_title(check), inner) if inner else prose(_title(check))
