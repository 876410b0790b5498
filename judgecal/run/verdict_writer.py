"""Writes a verdict file, as JSONL or as CSV, and never over a file of the user's."""

import csv
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from judgecal.core.names import FORMATS
from judgecal.core.specs import InputFile
from judgecal.core.values import JsonText
from judgecal.data.escapes import ABSENT, UNSAFE, escaped, is_formula, needs_apostrophe
from judgecal.data.rows import read_table
from judgecal.data.verdict_file import RECORD, VerdictRows
from judgecal.errors import InputError, RunError
from judgecal.run.files import is_among

_to_json = json.JSONEncoder(ensure_ascii=False).encode
_is_unsafe = re.compile(UNSAFE).search


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Only a verdict file to which nothing was added may be replaced."""
    if path.suffix.lower() not in (".jsonl", ".csv"):
        raise InputError(f"{path} is not a .jsonl or a .csv file. Give --output one of those.")
    if any(is_among(path, [each]) or path.resolve() == each.resolve() for each in inputs):
        raise InputError(f"{path} is an input. Give --output a new file.")
    try:
        if path.exists() and not (path.is_file() and _may_replace(path)):
            raise InputError(
                f"{path} would be overwritten, and is not a verdict file as judgecal wrote it. "
                "Move it, or give --output another file."
            )
        folder = next(each for each in path.resolve().parents if each.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another.") from error


def _may_replace(path: Path) -> bool:
    try:
        table = read_table(InputFile(path))
    except InputError:
        return not path.stat().st_size
    return bool(table.run and len(table.columns) <= table.run.columns)


def write_verdicts(path: Path, rows: VerdictRows) -> None:
    with _replacing(path) as file:
        (_write_csv if path.suffix.lower() == ".csv" else _write_jsonl)(file, rows)


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    """The file changes in one step, and only when it is whole."""
    real = path.resolve()
    part = real.with_name(f".judgecal-{real.name}.{os.getpid()}.part")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with part.open("w", encoding="utf-8", newline="") as file:
                if real.exists():
                    shutil.copymode(real, part)
                yield file
                file.flush()
                os.fsync(file.fileno())
            part.replace(real)
        finally:
            part.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error


def _write_jsonl(file: TextIO, rows: VerdictRows) -> None:
    """What was a list, an object or a number in the data is one again."""
    keys = {name: _to_json(name) for name in rows.columns}
    for row in rows:
        members = (
            f"{keys[name]}: {(each or 'null') if isinstance(each, JsonText) else _to_json(each)}"
            for name, each in row.items()
        )
        file.write(f"{{{', '.join(members)}}}\n")


def _write_csv(file: TextIO, rows: VerdictRows) -> None:
    file.write("\ufeff")  # Excel reads UTF-8 only after this mark.
    writer = csv.DictWriter(file, [*rows.columns, FORMATS])
    writer.writerow({name: "'" * is_formula(name) + name for name in writer.fieldnames})
    writer.writerows(_inert(row, rows.columns - row.keys()) for row in rows)


def _inert(row: dict[str, object], absent: Iterable[str]) -> dict[str, object]:
    """With no text that a spreadsheet would run or change. Reading the file restores it."""
    changed = {
        name: "'" * needs_apostrophe(text) + escaped(text)
        for name, text in row.items()
        if isinstance(text, str) and name != RECORD and (needs_apostrophe(text) or _is_unsafe(text))
    }
    formats = dict.fromkeys(changed, "text") | dict.fromkeys(sorted(absent), ABSENT)
    return {**row, **changed, FORMATS: _to_json(formats) if formats else ""}
