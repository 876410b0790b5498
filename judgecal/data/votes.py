"""Files with a row for each vote: their rows become one for each item, with each person's vote."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from judgecal.core.draws import Draw
from judgecal.core.items import Columns
from judgecal.core.judgments import Label
from judgecal.core.limits import MAX_CELLS, MAX_COLUMNS
from judgecal.core.names import EARLIER, called, is_within, listing
from judgecal.core.numbers import summarise_places
from judgecal.core.specs import ColumnSpec
from judgecal.data.keys import id_keys, text_columns, text_key, texts
from judgecal.data.labels import MISSING, Marks, annotator_names, earlier_word
from judgecal.data.lookup import NONE, find
from judgecal.data.rows import RawTable, Row
from judgecal.data.sampling import read_draws
from judgecal.data.tables import Part
from judgecal.errors import InputError
from judgecal.scales.base import Scale
from judgecal.scales.words import tidy

_A_MODEL = re.compile(r"(?i)(?<![a-z])(judge|llm|gpt|claude|gemini)(?![a-z])")
_ITEM_IDS = ("itemid", "exampleid", "sampleid", "caseid", "testid")
_FEWEST_ITEMS = 10
Groups = list[list[int]]
"""The rows of each item."""


class Votes(NamedTuple):
    marks: list[Marks]
    """By item."""
    people: tuple[str, ...]
    notes: list[str]
    warnings: list[str]
    reasons: Mapping[int, str] = {}
    """People's notes, by the item's place in `marks`."""
    draws: Mapping[int, tuple[Draw, ...]] = {}
    before_review: Mapping[int, Label | None] = {}


def group_votes(
    part: Part, spec: ColumnSpec, marks: list[Marks], scale: Scale
) -> tuple[Part, Votes]:
    """The label file with a row for each item. `marks` are those of its present rows."""
    table, columns = part.table, part.columns
    for key in _item_keys(part, spec) if columns.annotator_id else ():
        if len(groups := _groups(table, columns, key)) < len(table.rows):
            votes = _collect(table, groups, columns.annotator_id or "", marks, scale)
            return _merged(part, key, groups), _with_our_columns(votes, part, groups, marks, scale)
    if not spec.annotator_id_column and not table.export:
        _refuse_ungrouped(table, columns, marks, scale)
    people = () if spec.annotator_id_column == NONE else annotator_names(columns, marks)
    votes = Votes(marks, people, _list_notes(columns, marks, people), [])
    return part, _with_our_columns(votes, part, [], marks, scale)


def _with_our_columns(
    votes: Votes, part: Part, groups: Groups, marks: Sequence[Marks], scale: Scale
) -> Votes:
    """With no `groups`, each row is an item."""

    def rows() -> Iterable[list[int]]:
        return groups or ([row] for row in range(len(marks)))

    return votes._replace(
        reasons=_reasons(part, rows()),
        draws=read_draws(part.table, rows()),
        before_review=_before_review(part, rows(), marks, scale),
    )


def _before_review(
    part: Part, groups: Iterable[list[int]], marks: Sequence[Marks], scale: Scale
) -> dict[int, Label | None]:
    if not (column := find(part.table, EARLIER)):
        return {}
    words = [earlier_word(text, part.columns.label or "") for text in texts(part.table, column)]
    labels = {}
    for at, rows in enumerate(groups):
        if any(words[row] for row in rows):
            first = (scale.read(tidy(words[row]) or marks[row][0][0]) for row in rows)
            if known := [label for label in first if label is not None]:
                labels[at] = scale.consensus(known)
    return labels


def one_row_an_item(part: Part) -> Part:
    """For a table whose labels are not wanted."""
    if not part.columns.annotator_id:
        return part
    return _merged(part, part.columns.id, _groups(part.table, part.columns, part.columns.id))


def _item_keys(part: Part, spec: ColumnSpec) -> list[str | None]:
    """The ids that an item's votes may share, and None for its text alone."""
    table, columns = part.table, part.columns
    has_text = bool(columns.input and columns.outputs)
    if table.export or spec.id_column:
        keys = [columns.id]
    else:  # The first may number the votes. A later one may stand for a question or a trace.
        keys = [*columns.keys[:1], *called(_ITEM_IDS, columns.keys[1:])]
        keys += [None] * (has_text and (not keys or bool(spec.annotator_id_column)))
    if spec.annotator_id_column and not (any(keys) or has_text):
        raise InputError(
            f"{table.name} has no id, nor an input and an output, to tell which rows are votes on "
            "one item. Set `id-column`.",
            listing(table.columns),
        )
    return keys


def _reasons(part: Part, groups: Iterable[list[int]]) -> dict[int, str]:
    """Each item's notes, a line for each that differs."""
    columns = [texts(part.table, name) for name in part.columns.notes]
    reasons = {}
    for at, rows in enumerate(groups if columns else ()):
        written = dict.fromkeys(column[row].strip() for row in rows for column in columns)
        if text := "\n".join(filter(None, written)):
            reasons[at] = text
    return reasons


def _list_notes(columns: Columns, marks: Sequence[Marks], people: Sequence[str]) -> list[str]:
    if columns.annotators or not any(len(cast) > 1 for _, cast in set(marks)):
        return []
    if not people:
        return ["The lists of votes do not say who voted, so annotators are not compared."]
    return [
        "Each place in the lists of votes is read as one annotator. If the votes are in order of "
        "arrival, set `annotator-id-column` to none."
    ]


def _groups(table: RawTable, columns: Columns, id_column: str | None) -> Groups:
    """Rows are of one item if they have its id and its text. Only the first needs the text."""
    ids = id_keys(table, id_column) if id_column else [""] * len(table.rows)
    cells = (map(text_key, texts(table, name)) for name in text_columns(table, columns))
    groups: defaultdict[Hashable, list[int]] = defaultdict(list)
    last: dict[str, Sequence[str]] = {}
    for row, (id_, *text) in enumerate(zip(ids, *cells, strict=True)):
        if id_:
            last[id_] = shown = text if any(text) else last.get(id_, text)
            groups[id_, *shown].append(row)
        else:
            groups[("", *text) if any(text) else row].append(row)
    return list(groups.values())


def _refuse_ungrouped(
    table: RawTable, columns: Columns, marks: Sequence[Marks], scale: Scale
) -> None:
    """Raises if many rows repeat an item, and some of them with another label."""
    if columns.annotators:
        return
    # Equal text may be chance: it takes more of it, and under different ids a sign of voters.
    by_text = columns.input and columns.outputs and (columns.annotator_id or not columns.id)
    column = columns.outputs[0] if by_text else columns.id
    most = (0.9 if columns.id or columns.annotator_id else 0.6) * len(table.rows)
    if not column or len(set(table.column(column))) > most:
        return
    if (
        not _FEWEST_ITEMS
        <= len(groups := _groups(table, columns, None if by_text else column))
        <= most
    ):
        return
    for rows in groups:
        labels = {scale.read(marks[row][0][0]): row for row in rows if any(marks[row][0])}
        if len(labels) > 1:
            first, second, *_ = (table.rows[row].place for row in sorted(labels.values()))
            raise InputError(
                f"{table.name} has {len(table.rows):,} rows for {len(groups):,} items, and {first} "
                f"and {second} give one item different labels. If each row is a vote, set "
                "`annotator-id-column` to who voted. If each is an item, set it to none.",
                listing(table.columns),
            )


def _merged(part: Part, key: str | None, groups: Groups) -> Part:
    """A row for each item, less the columns that are about a vote. Verdicts must agree."""
    table, columns = part.table, part.columns
    needed = [*filter(None, [key]), *text_columns(table, columns)]
    needed += [name for judged in part.judges.values() for name in judged.hidden]
    of_a_vote: set[str] = set()
    merged = []
    for first, *others in ([table.rows[at] for at in rows] for rows in groups):
        cells = dict(first.cells)
        for row in others:
            for name, text in row.cells.items() - cells.items():
                of_a_vote.add(name)
                cells[name] = cells.get(name) or text
        merged.append(Row(first.place, cells))
    for judged in part.judges.values():
        _refuse_two_verdicts(table, groups, judged.verdict)
    dropped = {name for name in of_a_vote if not any(is_within(each, name) for each in needed)}
    dropped.add(columns.annotator_id or "")
    for row in merged:
        for name in dropped:
            row.cells.pop(name, None)
    kept = tuple(name for name in table.columns if name not in dropped)
    keys = tuple(name for name in columns.keys if name not in dropped)
    return part._replace(
        table=replace(table, rows=merged, columns=kept), columns=replace(columns, id=key, keys=keys)
    )


def _refuse_two_verdicts(table: RawTable, groups: Groups, column: str) -> None:
    cells = texts(table, column)
    for rows in groups:
        if len(found := {cells[row].strip(): row for row in rows if cells[row].strip()}) > 1:
            first, second, *_ = (table.rows[row].place for row in sorted(found.values()))
            raise InputError(
                f"{table.name}, {first} and {second} are votes on one item, but the judge's "
                "verdict differs between them. Keep one verdict for each item.",
                f"Column {column}: {' / '.join(each[:100] for each in list(found)[:2])}",
            )


def _collect(
    table: RawTable, groups: Groups, column: str, marks: Sequence[Marks], scale: Scale
) -> Votes:
    """A person has one vote on an item. A vote with no name counts only towards the label."""
    who = ["" if name.casefold() in MISSING else name for name in id_keys(table, column)]
    places = [row.place for row in table.rows]
    if several := [place for place, (own, _) in zip(places, marks, strict=True) if len(own) > 1]:
        raise InputError(f"{table.name}, {several[0]} has several votes. Give each its own row.")
    meaning = {mark: scale.read(mark) for (mark,), _ in set(marks) if mark}
    repeated, withdrawn = [], []
    ballots: list[dict[Hashable, str]] = [{} for _ in groups]
    for ballot, rows in zip(ballots, groups, strict=True):
        for row, mark in ((at, marks[at][0][0]) for at in rows if marks[at][0][0]):
            if (earlier := ballot.get(person := who[row] or row)) is None:
                ballot[person] = mark
            elif meaning.get(earlier) == meaning[mark]:
                repeated.append(places[row])
            else:  # Files are not all in the order of time, so neither vote is the later.
                ballot[person] = ""
                withdrawn.append(places[row])

    people = tuple(sorted({each for b in ballots for each in b if isinstance(each, str)}))
    notes = [f"The {len(places):,} rows are votes on {len(groups):,} items, by `{column}`."]
    warnings = []
    if repeated:
        notes.append(f"A person's repeated vote counts once: {summarise_places(repeated)}.")
    if withdrawn:
        warnings.append(
            "Where one person gave an item different labels, none of them counts: "
            f"{summarise_places(withdrawn)}. Keep the right one."
        )
    if any(map(_A_MODEL.search, people)):
        warnings.append(f"A name in `{column}` sounds like a model's. Its votes count as labels.")
    if len(people) > MAX_COLUMNS or len(people) * len(groups) > MAX_CELLS:
        notes.append("There are too many annotators to measure their agreement.")
        people = ()
    people = people if len(people) > 1 else ()
    pooled = [
        (votes := tuple(ballot.values()), tuple(ballot.get(each, "") for each in people) or votes)
        for ballot in ballots
    ]
    return Votes(pooled, people, notes, warnings)
