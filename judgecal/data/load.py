"""Loads a check's files as items and labels, and notes what a reader should know of them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

from judgecal.core import names
from judgecal.core.items import Columns, Dataset, Item
from judgecal.core.judgments import PLAIN
from judgecal.core.numbers import summarise_places
from judgecal.core.specs import FIRST, SECOND, DataSpec, ScaleSpec
from judgecal.data.items import build_dataset
from judgecal.data.join import join_parts, joined_columns
from judgecal.data.labels import agreed_scale, build_labels, read_marks
from judgecal.data.lookup import locate
from judgecal.data.rows import read_table
from judgecal.data.sampling import refuse_shared
from judgecal.data.tables import ReadTable, read_parts, read_verdicts, with_run_scales
from judgecal.data.votes import group_votes, one_row_an_item
from judgecal.errors import InputError
from judgecal.scales.base import Scale
from judgecal.scales.labels import Labels
from judgecal.scales.words import PASS, TIE

_MANY_COPIES = 0.1
"""The share of duplicate items past which they sway the figures."""


def load_data(
    spec: DataSpec,
    readings: Sequence[ScaleSpec] = (),
    *,
    like: Scale | None = None,
    read: ReadTable = read_table,
) -> tuple[Dataset, Labels]:
    """An earlier file is read `like` the present one, in its own words. It may have one class."""
    readings = readings or [spec.scale]
    own, *others = read_parts(spec, readings[0].kind, read)
    columns, readings = joined_columns([own, *others]), with_run_scales(readings, [own, *others])
    marks, spellings = read_marks(own.table, columns, readings[0].kind)
    if not any(any(deciding) for deciding, _ in marks):
        raise InputError(
            f"{own.table.name} has no labelled rows. Add labels, or set `label-column`."
        )
    try:
        scale = agreed_scale(spellings, columns, readings)
    except InputError:
        if not like:
            raise
        scale = like
    if like and (scale.classes, scale.bounds) != (like.classes, like.bounds):
        scale = like
    if spec.columns.notes_column and not like:
        locate(own.table, "notes-column", spec.columns.notes_column)
    own, votes = group_votes(own, spec.columns, marks, scale)
    data, has_text = join_parts([own, *others], scale.outputs, is_told=bool(spec.columns.id_column))
    marks, warnings = votes.marks, votes.warnings
    reasons = {data.items[at].id: text for at, text in votes.reasons.items()}
    draws = {data.items[at].id: each for at, each in votes.draws.items()}
    first = {data.items[at].id: label for at, label in votes.before_review.items()}
    refuse_shared(data.source, data.items, draws)
    exports = (part.table.export for part in (own, *others) if part.judges)
    warnings += [caveat for export in exports if export for caveat in export.caveats]
    if not (data.recorded or all(has_text)):
        rows = zip(data.items, marks, has_text, strict=True)
        if lost := [item.place for item, (label, _), has in rows if any(label) and not has]:
            warnings.append(f"Labelled items with no text are left out: {summarise_places(lost)}.")
        data = replace(data, items=list(compress(data.items, has_text)), without_text=tuple(lost))
        marks, has_text = list(compress(marks, has_text)), [True] * len(data.items)
    labels = build_labels(data.items, marks, spellings, votes.people, scale)
    labels = replace(labels, notes=reasons, draws=draws, before_review=first)
    if not like and len(set(labels.consensus.values())) == 1:
        spellings.refuse_one_class()

    labelled = labels.labelled(compress(data.items, has_text) if others else data.items)
    _check_filled(data, labelled)
    duplicates, doubts = _duplicates(labelled, labels)
    reading = _reading_notes(labelled, data.columns, scale)
    notes = (*votes.notes, *data.notes, *_found_verdicts(data, spec), *duplicates, *reading)
    return replace(
        data, notes=notes, warnings=(*data.warnings, *warnings, *doubts), folder=spec.folder
    ), labels


def check_enough_text(data: Dataset, labels: Labels, max_unscored: float) -> None:
    """Items with no text get no verdict, and may be the very ones that the judge would miss."""
    lost = len(data.without_text)
    total = lost + len(labels.votes or labels.consensus)
    if lost / total > max_unscored:
        raise InputError(
            f"Of the {total:,} labelled items of {data.source}, more than `max-unscored` allows "
            f"have no row in `data`: {summarise_places(data.without_text)}. "
            "Add their rows, or remove their labels."
        )


def load_verdicts(spec: DataSpec, scale: Scale, criterion: str = "") -> Dataset:
    """A file of recorded verdicts."""
    table, columns, judges, _ = one_row_an_item(read_verdicts(spec, scale.kind, criterion))
    return replace(build_dataset(table, columns, judges, scale.outputs), folder=spec.folder)


def _check_filled(data: Dataset, items: Sequence[Item]) -> None:
    columns, recorded = data.columns, [each.replies[PLAIN] for each in data.recorded.values()]
    for slot, column in enumerate(columns.outputs):
        if not columns.verdict and not any(item.outputs[slot].strip() for item in items):
            raise InputError(
                f"{data.source} has only empty outputs. Check `output-column`.", f"Column: {column}"
            )
    for item in items if columns.input and columns.outputs else ():
        if not (item.input or item.usual_text.strip("\n") or any(e.get(item.id) for e in recorded)):
            raise InputError(
                f"{data.source}, {item.place} has a label but no text, as a row of totals would. "
                "Remove it."
            )


def _duplicates(items: Sequence[Item], labels: Labels) -> tuple[list[str], list[str]]:
    """Notes and warnings. Copies are kept, so that the counts are those of the user's file."""
    firsts: dict[tuple[str, ...], Item] = {}
    copies, conflicts = [], []
    for item in items:
        if any(item.outputs):
            # With no input, any other column may be what tells two equal outputs apart.
            context = names.context(item.fields) if item.input else item.fields
            key = item.input.strip(), *map(str.strip, item.outputs), *context.values()
            if (first := firsts.setdefault(key, item)) is not item:
                copies.append(f"{item.place} repeats {first.place}")
                if labels.consensus[item.id] != labels.consensus[first.id]:
                    conflicts.append(f"{first.place} and {item.place}")

    notes, warnings = [], []
    if len(copies) > _MANY_COPIES * len(items):
        warnings.append(
            f"Duplicate items sway the figures, as each is counted: {summarise_places(copies)}."
        )
    elif copies:
        notes.append(f"Duplicate items, each counted: {summarise_places(copies)}.")
    if conflicts:
        warnings.append(f"Duplicate items with different labels: {summarise_places(conflicts)}.")
    return notes, warnings


def _found_verdicts(data: Dataset, spec: DataSpec) -> Iterator[str]:
    """Names the columns that no setting does."""
    named = {FIRST: spec.columns.verdict_column, SECOND: spec.columns.verdict_column_b}
    for key, recording in data.recorded.items():
        if not named[key]:
            yield f"In `{key}`, the column `{recording.column}` is read."


def _reading_notes(items: Sequence[Item], columns: Columns, scale: Scale) -> Iterator[str]:
    if answer := next((word for word in ("yes", "no") if scale.words.get(word) == PASS), None):
        yield f"The label {answer} is read as the pass; `pass-label` sets that."
    if scale.words.get("0") == TIE:
        yield "The label 1 is read as the first output, 2 as the second, and 0 as a tie."
    if not columns.input and not columns.verdict and items and set(items[0].fields) - {columns.id}:
        yield "No column is read as the input. If one holds it, set `input-column`."
    if not columns.label and "label" in map(names.fold, columns.hidden):
        yield "The annotators' consensus is the label. To use a column, set `label-column`."
    if len(items) > 2 and columns.outputs and all(i.outputs == items[0].outputs for i in items):
        yield "Every item has the same output. Check `output-column`."
    if columns.input and (empty := [item.place for item in items if not item.input]):
        yield f"Items with an empty input: {summarise_places(empty)}."
    if columns.outputs and (empty := [item.place for item in items if not all(item.outputs)]):
        yield f"Items with an empty output: {summarise_places(empty)}."
