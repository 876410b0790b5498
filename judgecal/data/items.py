"""Rows as items, each with a unique id and without any label or verdict."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache

from judgecal.core import names
from judgecal.core.items import Columns, Dataset, Item
from judgecal.core.judgments import PLAIN, SWAPPED
from judgecal.core.numbers import summarise_places
from judgecal.core.values import to_text
from judgecal.data.rows import RawTable, Row
from judgecal.errors import InputError


def build_dataset(table: RawTable, columns: Columns, outputs: int) -> Dataset:
    """Every row is an item, labelled or not, so that labelling one changes no other's id."""
    used = [*filter(None, [columns.input]), *columns.outputs, *columns.hidden]

    def required(row: Row, column: str, role: str) -> str:
        if (text := names.cell(row.cells, column)) is None:
            raise InputError(
                f"{table.name}, {row.place} has no {role}. Add it, or remove the row.",
                f"Column: {column}",
            )
        return text

    @cache
    def use_of(path: str) -> str | None:
        if any(names.is_within(path, each) for each in used):
            return "whole"
        return "part" if any(names.is_within(each, path) for each in used) else None

    def other_fields(values: Mapping[str, object], prefix: str = "") -> dict[str, str]:
        """An object that holds a label or an output is opened, and only the rest of it kept."""
        fields = {}
        for key, value in values.items():
            use = use_of(prefix + key)
            if use is None:
                fields[prefix + key] = to_text(value)
            elif use == "part" and isinstance(inner := names.unpack(to_text(value)), dict):
                fields |= other_fields(inner, f"{prefix}{key}.")
        return fields

    ids, repeats = _assign_ids(table.rows, columns)
    items = []
    for row, id_ in zip(table.rows, ids, strict=True):
        texts = (
            tuple([required(row, name, "output") for name in columns.outputs]) or ("",) * outputs
        )
        input_ = required(row, columns.input, "input") if columns.input else ""
        items.append(Item(id_, row.place, input_, texts, other_fields(row.cells)))
    recorded = {
        variant: {
            id_: names.cell(row.cells, column) or ""
            for row, id_ in zip(table.rows, ids, strict=True)
        }
        for variant, column in ((PLAIN, columns.verdict), (SWAPPED, columns.swapped))
        if column
    }
    note = "Rows that repeat an earlier id have #2, #3 and so on added to it"
    notes = (f"{note}: {summarise_places(repeats)}.",) if repeats else ()
    return Dataset(table.name, items, columns, recorded, table.code_page, notes)


def _assign_ids(rows: Sequence[Row], columns: Columns) -> tuple[list[str], list[str]]:
    """An id for each row, and the places of those whose own id was already taken."""
    given = [
        (names.cell(row.cells, columns.id) or "").strip() if columns.id else "" for row in rows
    ]
    taken = set(given)
    uses: Counter[str] = Counter()
    ids, repeats = [], []
    for row, own in zip(rows, given, strict=True):
        stem = id_ = own or _made_up_id(row, columns)
        if own and stem in uses:
            repeats.append(row.place)
        uses[stem] = uses.get(stem, 0) + 1
        while id_ in taken and not (id_ == own and uses[stem] == 1):
            id_ = f"{stem}#{uses[stem]}"
            uses[stem] += id_ in taken
        taken.add(id_)
        ids.append(id_)
    return ids, repeats


def _made_up_id(row: Row, columns: Columns) -> str:
    """From the content, so that it outlives sorting and relabelling, yet quotes none of it."""
    if not columns.outputs:
        return row.place.replace(" ", "-")
    texts = [
        names.cell(row.cells, name) or "" for name in (columns.input, *columns.outputs) if name
    ]
    return "item-" + hashlib.sha256("\0".join(texts).encode()).hexdigest()[:8]
