"""Reads the files of a check, and gives each its columns."""

import filecmp
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain, repeat
from typing import NamedTuple

from judgecal.core import names
from judgecal.core.items import Columns
from judgecal.core.run_record import RunReading
from judgecal.core.specs import FIRST, SECOND, ColumnSpec, DataSpec, InputFile, ScaleSpec
from judgecal.data.columns import choose_columns, named_columns, output_names
from judgecal.data.judged import (
    Judged,
    check_not_a_copy,
    has_verdicts,
    named_judge,
    only_judge,
    verdict_like,
    with_reasoning,
)
from judgecal.data.lookup import NONE, find, locate
from judgecal.data.rows import RawTable, TableSource, read_table

ReadTable = Callable[[TableSource, Sequence[str], Sequence[str] | None], RawTable]


class Part(NamedTuple):
    """One file."""

    table: RawTable
    columns: Columns
    judges: Mapping[str, Judged]
    """Those whose verdicts it holds."""
    has_the_items: bool = False
    """Whether it is `data`."""


def read_parts(
    spec: DataSpec, kind: str | None, read: ReadTable = read_table, *, labelled: bool = True
) -> list[Part]:
    """The label file, then `data`, then the verdicts. A file given twice is one part."""
    sources = [spec.source]

    def place_of(source: TableSource | None, otherwise: int = 0) -> int:
        if source is None:
            return otherwise
        same = (at for at, known in enumerate(sources) if _is_same(known, source))
        if (at := next(same, len(sources))) == len(sources):
            sources.append(source)
        return at

    items, first = place_of(spec.items), place_of(spec.verdicts)
    second = place_of(spec.verdicts_b, first)
    named, labels = (
        [*named_columns(spec.columns), *spec.hidden],
        spec.all_labels or spec.columns.labels,
    )
    holds_both = spec.verdicts is not None and first == 0
    tables = [
        read(source, named, None if at or holds_both or not labelled else labels)
        for at, source in enumerate(sources)
    ]
    homes = {FIRST: first, SECOND: second}
    judges = _find_judges(spec, tables, homes)
    parts: list[Part] = []
    for at, (table, own) in enumerate(zip(tables, _own_specs(tables, spec.columns), strict=True)):
        held = {key: judged for key, judged in judges.items() if homes[key] == at}
        columns = choose_columns(
            table,
            own,
            kind,
            list(held.values()),
            labelled=labelled and at == 0,
            needs_outputs=at == items and not judges and not (at and parts[0].columns.outputs),
            hidden=spec.hidden,
        )
        if at and held and not table.export:
            for judged in held.values():
                check_not_a_copy(table, judged, parts[0].columns)
            unused = verdict_like(table, [*filter(None, [columns.input]), *columns.outputs])
            columns = replace(columns, hidden=(*columns.hidden, *unused))
        if len(tables) > 1 and columns.keys and not columns.id:
            columns = replace(columns, id=columns.keys[0])
        parts.append(Part(table, columns, held, has_the_items=at == items > 0))
    return parts


def run_readings(parts: Sequence[Part]) -> list[RunReading | None]:
    """For each recorded judge, the candidate first: how `judgecal run` read it, if it did."""
    return [
        part.table.run.readings.get(part.judges[key].verdict) if part.table.run else None
        for key in (SECOND, FIRST)
        for part in parts
        if key in part.judges
    ]


def with_run_scales(readings: Sequence[ScaleSpec], parts: Sequence[Part]) -> list[ScaleSpec]:
    """A verdict file stands in for its judge's front matter, where no setting tells the scale."""
    return [
        run.scale if run and given == ScaleSpec() else given
        for given, run in zip(readings, chain(run_readings(parts), repeat(None)), strict=False)
    ]


def read_verdicts(spec: DataSpec, kind: str | None, criterion: str = "") -> Part:
    """A file of verdicts that no labels go with."""
    table = read_table(spec.source, named_columns(spec.columns))
    usual = criterion if criterion and has_verdicts(table, criterion) else find(table, "verdict")
    name = spec.columns.verdict_column or usual
    taken = _taken(spec.columns)
    setting = "verdict-column"
    judged = named_judge(table, setting, name) if name else only_judge(table, setting, taken)
    columns = choose_columns(table, spec.columns, kind, [judged], labelled=False)
    return Part(table, columns, {FIRST: judged})


def _is_same(first: TableSource, second: TableSource) -> bool:
    """By content, since a run folder has a copy of the file for each setting."""
    if isinstance(first, InputFile) and isinstance(second, InputFile):
        with suppress(OSError):  # Reading it says what is wrong.
            return filecmp.cmp(first.path, second.path, shallow=False)
    return first is second


def _taken(spec: ColumnSpec) -> list[str]:
    return [name for name in named_columns(spec) if name != spec.label_column]


def _find_judges(
    spec: DataSpec, tables: Sequence[RawTable], homes: Mapping[str, int]
) -> dict[str, Judged]:
    given, are_apart = spec.columns, homes[FIRST] != homes[SECOND]
    wanted: dict[str, tuple[str, str | None]] = {}
    if spec.verdicts is not None or given.verdict_column:
        wanted[FIRST] = "verdict-column", given.verdict_column
    if spec.verdicts_b is not None or given.verdict_column_b:
        shared = given.verdict_column and has_verdicts(tables[homes[SECOND]], given.verdict_column)
        name = given.verdict_column_b or (given.verdict_column if shared else None)
        wanted[SECOND] = "verdict-column-b", name

    judges = {}
    for key, (setting, name) in wanted.items():
        table, has_labels = tables[homes[key]], homes[key] == 0
        taken = [
            each for each in _taken(given) if not (are_apart and each == given.verdict_column_b)
        ]
        if has_labels and not table.export:
            taken += [given.label_column or "label"]
        judged = named_judge(table, setting, name) if name else only_judge(table, setting, taken)
        if given.swapped_column and key == FIRST:
            judged = judged._replace(swapped=locate(table, "swapped-column", given.swapped_column))
        elif given.swapped_column and are_apart:
            judged = judged._replace(swapped=find(table, given.swapped_column))
        if not has_labels:  # Beside labels, reasons may be people's.
            judged = with_reasoning(table, judged, is_alone=are_apart or len(wanted) == 1)
        judges[key] = judged
    return judges


def _own_specs(tables: Sequence[RawTable], spec: ColumnSpec) -> list[ColumnSpec]:
    """A setting holds for each file that has its column. One of them must."""
    own = [spec] * len(tables)
    for setting in ("id_column", "input_column", "output_column"):
        if len(tables) == 1 or (name := getattr(spec, setting)) in (None, NONE):
            continue
        first = output_names(spec)[0] if setting == "output_column" else name
        has = [bool(names.among(name, table.columns) or find(table, first)) for table in tables]
        for at in (at for at, found in enumerate(has) if not found and any(has)):
            unset: dict[str, None] = {setting: None}
            own[at] = replace(own[at], **unset)  # type: ignore[arg-type]
    return own
