"""Any label file as rows of text."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from judgecal.core.limits import MAX_COLUMNS, MAX_ITEM, check_size, too_long
from judgecal.core.names import fold
from judgecal.core.specs import CodePage, InputFile, Rows
from judgecal.core.values import nesting_error, to_text
from judgecal.data.json_rows import json_rows
from judgecal.data.sheets import Records, delimited_rows, workbook_rows
from judgecal.data.text import reading
from judgecal.errors import InputError

TableSource = InputFile | Rows


@dataclass(frozen=True, slots=True)
class Row:
    place: str
    cells: dict[str, str]


@dataclass(frozen=True)
class RawTable:
    name: str
    columns: tuple[str, ...]
    rows: list[Row]
    code_page: CodePage | None = None
    """None unless it was guessed."""


def read_table(source: TableSource, named: Sequence[str] = ()) -> RawTable:
    """`named` holds the columns that the user has named, which help to find a sheet's header."""
    if not isinstance(source, InputFile):
        return _collect("the list", ((f"row {n}", row) for n, row in enumerate(source, 1)))
    with reading(source.path), closing(_records(source.path, named)) as records:
        return _collect(str(source), records)


def _records(path: Path, named: Sequence[str]) -> Records:
    match path.suffix.lower():
        case ".jsonl" | ".ndjson" | ".json":
            return json_rows(path)
        case ".csv" | ".tsv" | ".txt":
            return delimited_rows(path, named)
        case ".xlsx" | ".xlsm":
            return workbook_rows(path, named)
    raise InputError(f"{path} is not a .jsonl, .json, .csv, .tsv or .xlsx file. Save it as one.")


def _collect(name: str, records: Iterable[tuple[str, object]]) -> RawTable:
    rows = []
    columns: list[str] = []
    seen: set[str] = set()
    size = 0
    for place, record in records:
        cells = _cells(record, f"{name}, {place}")
        rows.append(Row(place, cells))
        size += len(cells)
        check_size(name, len(rows), size)
        if seen.issuperset(cells):
            continue
        # A key that an earlier row spelled in another letter case is the same column.
        earlier = {fold(column) for column in columns if column not in cells}
        columns += [key for key in cells if key not in seen and fold(key) not in earlier]
        seen.update(cells)
        if len(seen) > MAX_COLUMNS:
            raise InputError(f"{name} is over the limit of {MAX_COLUMNS:,} columns. Remove some.")
    if not rows:
        raise InputError(f"{name} has no items. Give it one row for each, with a label.")
    return RawTable(name, tuple(columns), rows)


def _cells(record: object, where: str) -> dict[str, str]:
    if not isinstance(record, Mapping):
        raise InputError(
            f'{where} is not an object. Write each item like {{"input": "…", "output": "…", '
            '"label": "pass"}.'
        )
    try:
        cells = {sys.intern(to_text(key).strip()): to_text(value) for key, value in record.items()}
    except RecursionError as error:
        raise nesting_error(where) from error
    except (TypeError, ValueError) as error:
        raise InputError(f"{where} cannot be written as JSON ({error}). Use text.") from error
    if sum(map(len, cells.values())) > MAX_ITEM:
        raise too_long(where)
    return cells
