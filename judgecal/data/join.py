"""Gives the label file's items their text, other columns and verdicts from the other files."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import compress
from operator import or_

from judgecal.core import names
from judgecal.core.items import Columns, Dataset, Item, Recording
from judgecal.core.numbers import summarise_places
from judgecal.data.columns import giveaways
from judgecal.data.items import build_dataset, require, take_other_fields, with_columns_beside
from judgecal.data.judged import read_recording
from judgecal.data.keys import id_keys, text_columns, text_key, texts
from judgecal.data.matching import Content, Match, Side, match, match_run
from judgecal.data.tables import Part


def joined_columns(parts: Sequence[Part]) -> Columns:
    """The label file's, with the text of `data`, or else of the first file that has any."""
    own = parts[0].columns
    ranked = [part.columns for part in sorted(parts, key=lambda part: not part.has_the_items)]
    input_ = next((each.input for each in ranked if each.input), None)
    outputs = next((each.outputs for each in ranked if each.outputs), ())
    hidden = dict.fromkeys((*own.hidden, *ranked[0].hidden))
    return replace(
        own,
        input=input_,
        outputs=outputs,
        verdict=next((each.verdict for each in ranked if each.verdict), None),
        swapped=next((each.swapped for each in ranked if each.swapped), None),
        hidden=tuple(name for name in hidden if name not in (input_, *outputs)),
    )


def join_parts(parts: Sequence[Part], outputs: int, *, is_told: bool) -> tuple[Dataset, list[bool]]:
    """An item for each row of the label file, and whether each has its text.

    `is_told` says that the user has named the key.
    """
    own, *others = parts
    if others or own.judges:
        _excuse_rows_without_text(own)
    if not others:
        data = build_dataset(own.table, own.columns, own.judges, outputs)
        return data, [True] * len(data.items)
    known = _side(own)
    labels = texts(own.table, own.columns.label) if own.columns.label else []
    data = build_dataset(own.table, own.columns, own.judges, outputs)
    ids, fields = [item.id for item in data.items], [item.fields for item in data.items]
    has_text = [bool(known.outputs and (each.input or any(each.outputs))) for each in data.items]
    for part in others:
        side = _side(part)
        rows = part.table.rows
        found = part.table.run and match_run(known, side, fields, [row.cells for row in rows])
        found = found or match(known, side, _content(part), is_told=is_told)
        adds_columns = not (part.table.run and known.outputs) or part.has_the_items
        is_found = [row is not None for row in found.rows]
        if part.has_the_items and _adds_to_the_question(part, own):
            has_text = is_found
        elif side.outputs:
            has_text = [*map(or_, has_text, is_found)]
        notes = _notes(known, side, part, found)
        known = _extended(known, side, found.rows, prefers_other=part.has_the_items)
        matched = list(compress(labels, is_found))
        partners = _partners(part, found, matched, own.columns)
        doubts = _copies(partners, matched, own.columns)
        recorded, theirs = _take(partners, list(compress(ids, is_found)), adds_columns)
        for at, more in zip(compress(range(len(ids)), is_found), theirs, strict=False):
            fields[at] = {**fields[at], **more} if part.has_the_items else {**more, **fields[at]}
        data = replace(
            data,
            recorded={**data.recorded, **recorded},
            notes=(*data.notes, *notes),
            warnings=(*data.warnings, *doubts),
            is_sheet=part.table.is_sheet if part.has_the_items else data.is_sheet,
        )
    blank = [""] * len(ids)
    said = zip(*known.outputs or [blank] * outputs, strict=True)
    items = list(map(Item, ids, known.places, known.inputs or blank, said, fields))
    return replace(data, items=items, columns=joined_columns(parts)), has_text


def _excuse_rows_without_text(own: Part) -> None:
    """A file that had only ids and labels may have gained rows that hold their text."""
    roles = [*filter(None, [own.columns.input]), *own.columns.outputs]
    for _, cells in own.table.rows if roles and own.columns.keys else ():
        if roles[-1] not in cells and all(names.cell(cells, name) is None for name in roles):
            cells.update(dict.fromkeys(roles, ""))


def _adds_to_the_question(part: Part, own: Part) -> bool:
    """Whether it has an input or a context that the label file lacks."""
    columns = part.columns
    context = set(text_columns(part.table, columns)) - {columns.input, *columns.outputs}
    has_more = any(not names.among(name, own.table.columns) for name in context)
    return has_more or bool(columns.input and not own.columns.input)


def _side(part: Part) -> Side:
    table, columns = part.table, part.columns
    return Side(
        table.name,
        [row.place for row in table.rows],
        {name: id_keys(table, name) for name in columns.keys},
        texts(table, columns.input) if columns.input else None,
        [texts(table, name) for name in columns.outputs],
    )


def _content(part: Part) -> Content:
    table, columns = part.table, part.columns
    verdicts = [judged.verdict for judged in part.judges.values()]
    compared = [*verdicts, *text_columns(table, columns)]
    if not (verdicts or columns.annotator_id):
        compared += [name for name in table.columns if name not in (*columns.keys, *columns.hidden)]

    def content(row: int) -> Hashable:
        cells = [text_key(names.cell(table.rows[row].cells, name) or "") for name in compared]
        return tuple(cells) if any(cells[: len(verdicts) or None]) else None

    return content


def _extended(known: Side, other: Side, rows: Sequence[int | None], *, prefers_other: bool) -> Side:
    """With the ids and the text of the partners, by which the next file may be joined."""

    def taken(column: Sequence[str]) -> list[str]:
        return ["" if row is None else column[row] for row in rows]

    def merged(ours: list[str] | None, theirs: list[str]) -> list[str]:
        if ours is None:
            return taken(theirs)
        first, second = (taken(theirs), ours) if prefers_other else (ours, taken(theirs))
        return [a or b for a, b in zip(first, second, strict=True)]

    outputs = known.outputs
    if len(outputs) == len(other.outputs):
        outputs = list(map(merged, outputs, other.outputs))
    elif other.outputs and (prefers_other or not outputs):
        outputs = list(map(taken, other.outputs))
    return replace(
        known,
        ids=known.ids
        | {name: taken(ids) for name, ids in other.ids.items() if name not in known.ids},
        inputs=merged(known.inputs, other.inputs) if other.inputs else known.inputs,
        outputs=outputs,
    )


def _partners(part: Part, found: Match, labels: Sequence[str], own: Columns) -> Part:
    """The rows that were matched. What the label file hides or has already is hidden here too."""
    table = replace(part.table, rows=[part.table.rows[at] for at in found.rows if at is not None])
    part.table.rows.clear()  # to keep memory low
    hidden = (*part.columns.hidden, *own.hidden, *filter(None, [own.id]), *giveaways(table, labels))
    return part._replace(table=table, columns=replace(part.columns, hidden=hidden))


def _copies(part: Part, labels: Sequence[str], own: Columns) -> list[str]:
    """Criteria find their verdicts by the labels' names, so a copy of the labels may be read."""
    return [
        f"In {part.table.name}, `{name}` has the labels' name and all their values. "
        "If it is a copy of them, set `verdict-column` to the judge's own."
        for name in dict.fromkeys(each.verdict for each in part.judges.values())
        if names.fold(name) == names.fold(own.label or "")
        and not part.table.export
        and texts(part.table, name) == labels
    ]


def _take(
    part: Part, ids: Sequence[str], adds_columns: bool
) -> tuple[dict[str, Recording], list[dict[str, str]]]:
    """Its verdicts, and its other columns if it has any."""
    table, columns = part.table, part.columns
    for name in columns.outputs if part.has_the_items else ():
        require(table, name, "output")
    recorded = {key: read_recording(table, each, ids) for key, each in part.judges.items()}
    if not adds_columns or set(table.columns) <= {*columns.hidden, columns.input, *columns.outputs}:
        return recorded, []
    fields = take_other_fields(table, columns)
    return with_columns_beside(table, recorded, ids, fields), fields


def _notes(own: Side, other: Side, part: Part, found: Match) -> list[str]:
    """How it was joined, and which rows have no partner."""
    lacking = [place for place, row in zip(own.places, found.rows, strict=True) if row is None]
    note = f"{other.name} is joined by {found.key}."
    if lacking:
        note += f" Items of {own.name} that it lacks: {summarise_places(lacking)}."
    if len(set(found.rows) - {None}) < len(other.places):
        wanted, rows = set(found.own) - {""}, zip(other.places, found.other, strict=True)
        if spare := [place for place, key in rows if key not in wanted]:
            note += f" Its rows with no label, which are left out: {summarise_places(spare)}."
    code_page = part.table.code_page
    return [note, code_page.note(other.name, quotes=False)] if code_page else [note]
