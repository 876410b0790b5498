"""Reads a label file of any format, or a list of dicts, as rows of text."""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import NamedTuple

from judgecal.core.limits import MAX_COLUMNS, MAX_ITEM, check_size, too_long
from judgecal.core.names import FORMATS, cell, fold
from judgecal.core.run_record import RunRecord
from judgecal.core.specs import CodePage, InputFile, Rows
from judgecal.core.values import nesting_error, to_text
from judgecal.data.escapes import restored
from judgecal.data.importers.export import Export as Export
from judgecal.data.importers.export import VerdictColumns as VerdictColumns
from judgecal.data.importers.inspect_ai import log_records
from judgecal.data.importers.parquet import parquet_records
from judgecal.data.importers.ragas import ragas_export
from judgecal.data.importers.tools import HEADER_NAMES, find_importer, import_records
from judgecal.data.json_records import holds_json, json_records, numbered
from judgecal.data.sheets import delimited_records, workbook_records
from judgecal.data.text import open_text, reading
from judgecal.data.verdict_file import verdict_export
from judgecal.errors import InputError

TableSource = InputFile | Rows
SAMPLED_ROWS = 500
"""So many of the first rows tell what a column holds."""


class EmptyTableError(InputError):
    """A file has no rows."""


class Row(NamedTuple):
    place: str
    cells: dict[str, str]


@dataclass(frozen=True)
class RawTable:
    name: str
    columns: tuple[str, ...]
    rows: list[Row]
    code_page: CodePage | None = None  # None unless it was guessed.
    is_sheet: bool = False
    export: Export | None = None  # None for a team's own file.

    @property
    def run(self) -> RunRecord | None:
        return self.export.run if self.export else None

    def column(self, name: str) -> list[str | None]:
        """Each row's text in a column or at a dotted path; None where it has none."""
        return [cells[name] if name in cells else cell(cells, name) for _, cells in self.rows]


def read_table(
    source: TableSource, named: Sequence[str] = (), labels: Sequence[str] | None = None
) -> RawTable:
    """Reads every row. The columns that the user has `named` help to find a sheet's header.

    For a file that is read for people's labels, `labels` has those of their columns that are named.
    """
    if not isinstance(source, InputFile):
        return _recognised("the list", numbered("row", source), labels)
    name, suffix, header = str(source), source.path.suffix.lower(), (*named, *HEADER_NAMES)
    with reading(source):
        if suffix in (".xlsx", ".xlsm"):
            with closing(workbook_records(source, header)) as records:
                return replace(_recognised(name, records, labels), is_sheet=True)
        if suffix in (".eval", ".parquet"):
            with closing(
                (log_records if suffix == ".eval" else parquet_records)(source)
            ) as records:
                return _recognised(name, records, labels)
        if suffix in (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json"):
            with open_text(source) as (stream, code_page):
                is_sheet = suffix.endswith("sv") or (suffix == ".txt" and not holds_json(stream))
                records = (
                    delimited_records(stream, source, header)
                    if is_sheet
                    else json_records(stream, name)
                )
                table = _recognised(name, records, labels)
                return replace(table, code_page=code_page, is_sheet=is_sheet)
    raise InputError(
        f"{name} is not a .jsonl, .json, .csv, .tsv, .xlsx, .parquet or .eval file. Save it as one."
    )


def _recognised(
    name: str, records: Iterator[tuple[str, object]], labels: Sequence[str] | None
) -> RawTable:
    """Only the first record is looked at, so a team's own file is read no slower."""
    first = list(islice(records, 1))
    records = chain(first, records)
    if first and (importer := find_importer(first[0][1], labels)):
        export, records = import_records(importer, name, records)
        return replace(_table(name, records), export=export)
    table = _table(name, records)
    ours = verdict_export(name, table.columns, table.column)
    return replace(table, export=ours or ragas_export(table.columns, table.column, labels))


def _table(name: str, records: Iterable[tuple[str, object]]) -> RawTable:
    rows: list[Row] = []
    columns: list[str] = []
    seen: set[str] = set()
    last_keys, keys, size = list[object](), list[str](), 0
    for place, record in records:
        if not isinstance(record, (dict, Mapping)):  # The first is much quicker to check.
            raise InputError(
                f'{name}, {place} is not an object. Write each item like {{"input": "…", '
                '"output": "…", "label": "pass"}.'
            )
        try:
            if [*record] != last_keys:  # Most rows have the keys of the one before.
                last_keys = [*record]
                keys = _add_columns(name, last_keys, columns, seen)
            cells = dict(zip(keys, map(to_text, record.values()), strict=True))
        except RecursionError as error:
            raise nesting_error(f"{name}, {place}") from error
        except (TypeError, ValueError) as error:
            problem = f"cannot be written as JSON ({error})"
            raise InputError(f"{name}, {place} {problem}. Use text.") from error
        if sum(map(len, cells.values())) > MAX_ITEM:
            raise too_long(f"{name}, {place}")
        rows.append(Row(place, cells))
        size += len(cells)
        check_size(name, len(rows), size)
    if not rows:
        raise EmptyTableError(f"{name} has no items. Give it one row for each.")
    if FORMATS in columns:
        rows = [Row(place, restored(cells)) for place, cells in rows]
        if not any(FORMATS in cells for _, cells in rows):
            columns.remove(FORMATS)
    return RawTable(name, tuple(columns), rows)


def _add_columns(name: str, row: list[object], columns: list[str], seen: set[str]) -> list[str]:
    """Adds a row's new keys to `columns` and `seen`, and returns all its keys as text."""
    keys = [sys.intern(to_text(key).strip()) for key in row]
    if new := [key for key in dict.fromkeys(keys) if key not in seen]:
        # A key that an earlier row spelled in another letter case is the same column.
        earlier = {fold(column) for column in set(columns).difference(keys)}
        columns += [key for key in new if fold(key) not in earlier]
        seen.update(new)
    if len(seen) > MAX_COLUMNS:
        raise InputError(f"{name} is over the limit of {MAX_COLUMNS:,} columns. Remove some.")
    return keys
