"""A label file, or a list of rows, as labelled items."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

from judgecal.config.settings import Settings
from judgecal.core import names
from judgecal.core.items import Columns, Item, LabelSet
from judgecal.core.limits import MAX_COLUMNS
from judgecal.core.specs import InputFile, Rows
from judgecal.core.values import to_text
from judgecal.data.builder import ItemBuilder
from judgecal.data.columns import choose_columns, named_columns
from judgecal.data.ids import assign_ids, report_duplicates, tally
from judgecal.data.kinds import Spellings, explain_unreadable, infer_scale
from judgecal.data.rows import RawTable, Row, read_table
from judgecal.errors import InputError
from judgecal.scales.scale import PASS, TIE, Label, Scale, normalize

_NOT_LABELLED = {"nan", "null", "na", "<na>", "n/a", "?", "tbd", "todo"}
_SCIENTIFIC = re.compile(r"[+-]?[0-9](\.[0-9]+)?[eE][+-][0-9]+")

Marks = tuple[tuple[str, ...], tuple[str, ...]]
"""A row's labels as written: those that decide its label, and each annotator's. "" is none."""


def load_labels(source: Path | Rows, settings: Settings, *, scale: Scale | None = None) -> LabelSet:
    """With `scale`, the labels are read by it, and may all be of one class."""
    table = read_table(
        InputFile(source) if isinstance(source, Path) else source, named_columns(settings)
    )
    columns = choose_columns(table, settings, labelled=True)
    marks, spellings = _read_marks(table, columns, settings)
    inferred = scale is None
    scale = scale or infer_scale(spellings, columns, settings)
    meanings = _meanings(spellings, scale)
    annotators = _annotator_names(columns, max(len(votes) for _, votes in marks))
    ids, notes = assign_ids(table.rows, columns)

    build = ItemBuilder(table, columns, scale)
    items, tied = [], []
    for row, id_, (deciding, cast) in zip(table.rows, ids, marks, strict=True):
        label = _consensus([meanings[mark] for mark in deciding if mark], scale)
        votes = (*map(meanings.get, cast), *[None] * len(annotators))[: len(annotators)]
        item = build(row, id_, "" if label is None else label, votes)
        if label is not None:
            items.append(item)
        elif any(deciding):
            tied.append(item)
    if not items:
        raise InputError(f"{table.name} has no item on which the annotators agree. Add a vote.")
    if inferred and len({item.label for item in items}) == 1:
        spellings.refuse_one_class()
    _check_filled(table, columns, items)

    duplicates, warnings = report_duplicates(items)
    return LabelSet(
        source=table.name,
        scale=scale,
        items=items,
        annotators=annotators,
        unlabelled=len(table.rows) - len(items) - len(tied),
        tied=tied,
        notes=(*notes, *duplicates, *_reading_notes(items, columns, scale)),
        warnings=tuple(warnings),
        columns=columns,
    )


def load_unlabelled(source: Path | Rows, settings: Settings, scale: Scale) -> list[Item]:
    """Every row, with "" as its label."""
    table = read_table(
        InputFile(source) if isinstance(source, Path) else source, named_columns(settings)
    )
    columns = choose_columns(table, settings.over({"kind": scale.kind}), labelled=False)
    ids, _ = assign_ids(table.rows, columns)
    build = ItemBuilder(table, columns, scale)
    return [build(row, id_, "", ()) for row, id_ in zip(table.rows, ids, strict=True)]


def _read_marks(
    table: RawTable, columns: Columns, settings: Settings
) -> tuple[list[Marks], Spellings]:
    @cache
    def split(text: str) -> tuple[str, ...]:
        listed = names.unpack(text) if text.lstrip().startswith("[") else None
        texts = map(to_text, listed) if isinstance(listed, list) else [text]
        # "N/A" can be a category, if the user says that these are categories.
        blank = () if settings.kind == "categories" else _NOT_LABELLED
        return tuple("" if mark.casefold() in blank else mark for mark in map(_tidy, texts))

    def read(row: Row, columns: Sequence[str]) -> tuple[str, ...]:
        cells = (names.cell(row.cells, name) or "" for name in columns)
        return tuple(mark for cell in cells for mark in split(cell) or [""])

    marks = []
    spellings = Spellings(table.name)
    for row in table.rows:
        own = read(row, [columns.label] if columns.label else [])
        votes = read(row, columns.annotators)
        marks.append((own or votes, votes or own))
        for mark in filter(None, own + votes):
            spellings.add(mark, row.place)
        if len(own + votes) > MAX_COLUMNS:
            raise InputError(f"{table.name}, {row.place} has too many votes. Check `label-column`.")
    if not any(any(deciding) for deciding, _ in marks):
        raise InputError(f"{table.name} has no labelled rows. Add labels, or set `label-column`.")
    for mark in spellings.counts:
        if mark.startswith(("{", "[")):
            spellings.refuse(
                normalize(mark),
                "is neither one value nor a JSON list of votes. "
                "For a value inside an object, set `label-column` to its dotted path",
            )
    return marks, spellings


def _tidy(mark: str) -> str:
    mark = unicodedata.normalize("NFKC", mark).strip().removesuffix(".")
    return f"{float(mark):.12f}" if _SCIENTIFIC.fullmatch(mark) else mark


def _meanings(spellings: Spellings, scale: Scale) -> dict[str, Label]:
    meanings = {}
    for spelling in spellings.counts:
        if (label := scale.read(spelling)) is None:
            spellings.refuse(normalize(spelling), explain_unreadable(scale))
        meanings[spelling] = label
    return meanings


def _annotator_names(columns: Columns, count: int) -> tuple[str, ...]:
    if count < 2:
        return ()
    numbered = tuple(f"annotator {number}" for number in range(1, count + 1))
    return columns.annotators if len(columns.annotators) == count else numbered


def _consensus(votes: Sequence[Label], scale: Scale) -> Label | None:
    if len(votes) < 2:
        return votes[0] if votes else None
    if scale.bounds:
        # Rounding must not carry a mean past the scale, or part two equal ones.
        return round(fmean(map(float, votes)), 12)
    (leader, most), *runner_up = Counter(votes).most_common(2)
    return None if runner_up and runner_up[0][1] == most else leader


def _check_filled(table: RawTable, columns: Columns, items: Sequence[Item]) -> None:
    for slot, column in enumerate(columns.outputs):
        if not columns.verdict and not any(item.outputs[slot].strip() for item in items):
            raise InputError(
                f"{table.name} has only empty outputs. Check `output-column`.", f"Column: {column}"
            )
    for item in items if columns.input and columns.outputs else ():
        has_text = item.input or any(item.outputs) or item.recorded
        if not (has_text or any(names.context(item.fields).values())):
            raise InputError(
                f"{table.name}, {item.place} has a label but no text, as a row of totals would. "
                "Remove it."
            )


def _reading_notes(items: Sequence[Item], columns: Columns, scale: Scale) -> list[str]:
    notes = []
    if answer := next((w for w in ("yes", "no") if scale.words.get(w) == PASS), None):
        notes.append(f"The label {answer} is read as the pass; `pass-label` sets that.")
    if scale.words.get("0") == TIE and scale.kind == "pairwise":
        notes.append("The label 1 is read as the first output, 2 as the second, and 0 as a tie.")
    if not columns.input and not columns.verdict and set(items[0].fields) - {columns.id}:
        notes.append("No column is read as the input. If one holds it, set `input-column`.")
    if not columns.label and any(names.fold(name) == "label" for name in columns.hidden):
        notes.append("The annotators' consensus is the label. To use a column, set `label-column`.")
    if len(items) > 2 and columns.outputs and all(i.outputs == items[0].outputs for i in items):
        notes.append("Every item has the same output. Check `output-column`.")
    if columns.input and (empty := [item.place for item in items if not item.input]):
        notes.append(f"Items with an empty input: {tally(empty)}.")
    if columns.outputs and (empty := [item.place for item in items if not all(item.outputs)]):
        notes.append(f"Items with an empty output: {tally(empty)}.")
    return notes
