"""Ids that are unique, and a report on items that stand in a file more than once."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence

from judgecal.core import names
from judgecal.core.items import Columns, Item
from judgecal.data.rows import Row

_MANY_COPIES = 0.1


def assign_ids(rows: Sequence[Row], columns: Columns) -> tuple[list[str], list[str]]:
    """An id for each row, and notes. Unlabelled rows get one, so that labelling moves no other."""
    given = [
        (names.cell(row.cells, columns.id) or "").strip() if columns.id else "" for row in rows
    ]
    taken = set(given)
    uses: Counter[str] = Counter()
    ids, repeats = [], []
    for row, own in zip(rows, given, strict=True):
        stem = own or _made_up_id(row, columns)
        if own and uses[stem]:
            repeats.append(row.place)
        uses[stem] += 1
        id_ = stem
        while id_ in taken and not (id_ == own and uses[stem] == 1):
            id_ = f"{stem}#{uses[stem]}"
            uses[stem] += id_ in taken
        taken.add(id_)
        ids.append(id_)
    note = f"Rows that repeat an earlier id have #2, #3 and so on added to it: {tally(repeats)}."
    return ids, [note] if repeats else []


def _made_up_id(row: Row, columns: Columns) -> str:
    """From the content, so that it outlives sorting and relabelling, yet quotes none of it."""
    if not columns.outputs:
        return row.place.replace(" ", "-")
    texts = (
        names.cell(row.cells, name) or "" for name in (columns.input, *columns.outputs) if name
    )
    return "item-" + hashlib.sha256("\0".join(texts).encode()).hexdigest()[:8]


def report_duplicates(items: Sequence[Item]) -> tuple[list[str], list[str]]:
    """Notes and warnings. Copies are kept, so that the counts are those of the user's file."""
    groups = defaultdict(list)
    for item in items:
        # With no input, any other column may be what tells two equal outputs apart.
        context = names.context(item.fields) if item.input else item.fields
        if any(item.outputs):
            groups[item.input.strip(), *map(str.strip, item.outputs), *context.values()].append(
                item
            )
    copies, conflicts = [], []
    for first, *rest in groups.values():
        copies += [f"{item.place} repeats {first.place}" for item in rest]
        conflicts += [f"{first.place} and {i.place}" for i in rest if i.label != first.label]

    notes, warnings = [], []
    if len(copies) > _MANY_COPIES * len(items):
        warnings.append(f"Duplicate items make the intervals too narrow: {tally(copies)}.")
    elif copies:
        notes.append(f"Duplicate items, each counted: {tally(copies)}.")
    if conflicts:
        warnings.append(f"Duplicate items with different labels: {tally(conflicts)}.")
    return notes, warnings


def tally(places: Sequence[str]) -> str:
    """Such as "7 (line 2; line 5; line 9; …)"."""
    return f"{len(places):,} ({'; '.join(places[:3])}{'; …' if len(places) > 3 else ''})"
