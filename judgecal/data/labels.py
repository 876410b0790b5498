"""The label columns of a table, read once and in the same way for every judge."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache

from judgecal.core import names
from judgecal.core.items import Columns, Item
from judgecal.core.judgments import Label
from judgecal.core.limits import MAX_COLUMNS
from judgecal.core.specs import ScaleSpec
from judgecal.core.values import to_text
from judgecal.data.rows import RawTable
from judgecal.errors import InputError
from judgecal.scales.base import Scale
from judgecal.scales.kinds import infer_scale
from judgecal.scales.labels import Labels, numbered_annotators
from judgecal.scales.spellings import Spellings
from judgecal.scales.tags import refuse_listed_tags
from judgecal.scales.words import normalize, tidy

MISSING = {"nan", "null", "na", "<na>", "n/a", "?", "tbd", "todo"}

Marks = tuple[tuple[str, ...], tuple[str, ...]]
"""A row's labels as written: those that decide its label, and each annotator's. "" is none."""


def read_marks(
    table: RawTable, columns: Columns, kind: str | None
) -> tuple[list[Marks], Spellings]:
    # "N/A" can be a category, if the user says that these are categories.
    blank = () if kind == "categories" else MISSING

    @cache
    def split(text: str | None) -> tuple[str, ...]:
        listed = names.unpack(text) if text and text.lstrip().startswith("[") else None
        texts = map(to_text, listed or [""]) if isinstance(listed, list) else [text or ""]
        return tuple("" if mark.casefold() in blank else mark for mark in map(tidy, texts))

    @cache
    def marks_of(cells: tuple[str | None, ...]) -> Marks:
        own = split(cells[0]) if columns.label else ()
        votes = tuple(mark for cell in cells[bool(columns.label) :] for mark in split(cell))
        return own or votes, votes or own

    label_columns = [*filter(None, [columns.label]), *columns.annotators]
    rows = list(zip(*map(table.column, label_columns), strict=True))
    firsts = dict(zip(reversed(rows), reversed(table.rows), strict=True))
    spellings = Spellings(table.name)
    for cells, count in Counter(rows).items():
        place, written = firsts[cells].place, [mark for cell in cells for mark in split(cell)]
        if len(written) > MAX_COLUMNS:
            raise InputError(f"{table.name}, {place} has too many votes. Check `label-column`.")
        for mark in filter(None, written):
            spellings.add(mark, place, count)
    marks = list(map(marks_of, rows))
    for mark in spellings.counts:
        if mark.startswith(("{", "[")):
            spellings.refuse(
                normalize(mark),
                "is neither one value nor a JSON list of votes. "
                "For a value inside an object, set `label-column` to its dotted path",
            )
    if not columns.annotators:
        refuse_listed_tags(spellings, [deciding for deciding, _ in marks])
    return marks, spellings


def agreed_scale(spellings: Spellings, columns: Columns, readings: Sequence[ScaleSpec]) -> Scale:
    """Infers the scale from the first spec. Raises if another gives the labels other meanings."""

    def read_by(spec: ScaleSpec) -> tuple[Scale, dict[str, object]]:
        scale = infer_scale(spellings, columns, spec)
        meanings = _meanings(spellings, scale)
        return scale, {"kind": scale.kind, "scale": scale.extent, "pass-label": meanings}

    scale, settled = read_by(readings[0])
    for reading in set(readings) - {readings[0]}:
        other = settled
        with suppress(InputError):
            _, other = read_by(reading)
        if setting := next((name for name in settled if other[name] != settled[name]), None):
            spellings.refuse_all(
                "has labels whose meaning would depend on one prompt's front matter. Set "
                f"`{setting}` in the settings, for every judge and the gate"
                + (", or write the labels as pass and fail" if setting == "pass-label" else "")
            )
    return scale


def _meanings(spellings: Spellings, scale: Scale) -> Mapping[str, Label]:
    meanings = {}
    for spelling in spellings.counts:
        if (label := scale.read(spelling)) is None:
            spellings.refuse(normalize(spelling), scale.unreadable)
        meanings[spelling] = label
    return meanings


def build_labels(
    items: Sequence[Item],
    marks: Sequence[Marks],
    spellings: Spellings,
    annotators: tuple[str, ...],
    scale: Scale,
) -> Labels:
    """With no `annotators`, the votes are nobody's: they give the label, and no agreement."""
    meanings = _meanings(spellings, scale)
    has_votes = any(len(cast) > 1 for _, cast in set(marks))
    labels: dict[Marks, Label | None] = {}
    cast_votes: dict[Marks, tuple[Label | None, ...]] = {}
    for deciding, cast in set(marks):
        if given := [meanings[mark] for mark in deciding if mark]:
            labels[deciding, cast] = scale.consensus(given) if len(given) > 1 else given[0]
            padded = (*map(meanings.get, cast), *[None] * len(annotators))
            cast_votes[deciding, cast] = padded[: len(annotators) or None]

    ids = [item.id for item in items]
    found = zip(ids, map(labels.get, marks), strict=True)
    consensus = {id_: label for id_, label in found if label is not None}
    voted = zip(ids, map(cast_votes.get, marks), strict=True) if has_votes else ()
    votes = {id_: each for id_, each in voted if each}
    if not consensus:
        raise InputError(
            f"{spellings.source} has no item on which the annotators agree. Add a vote."
        )
    unlabelled = len(items) - len(votes or consensus)
    return Labels(scale, consensus, annotators, votes, unlabelled)


def earlier_word(text: str, column: str) -> str:
    """From a cell of `earlier_label`. With criteria, that is an object by label column."""
    listed = names.unpack(text) if text.startswith("{") else {column: text}
    key = isinstance(listed, dict) and names.among(column, listed)
    return to_text(listed[key]) if key and isinstance(listed, dict) else ""


def annotator_names(columns: Columns, marks: Sequence[Marks]) -> tuple[str, ...]:
    """Lists of unequal length are in order of arrival, so a place in them is not a person."""
    counts = {len(cast) for _, cast in set(marks) if any(cast)}
    if len(counts) != 1 or (count := counts.pop()) < 2:
        return ()
    return columns.annotators if len(columns.annotators) == count else numbered_annotators(count)
