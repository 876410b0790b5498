"""Loads items that need no labels, and settles the scale that their labels would have."""

from dataclasses import replace
from typing import NamedTuple

from judgecal.core import names
from judgecal.core.items import Columns, Dataset
from judgecal.core.specs import ColumnSpec, DataSpec, InputFile, ScaleSpec
from judgecal.data.columns import choose_columns, named_columns
from judgecal.data.join import join_parts, joined_columns
from judgecal.data.labels import agreed_scale, read_marks
from judgecal.data.lookup import NONE, find
from judgecal.data.rows import EmptyTableError, RawTable, read_table
from judgecal.data.tables import Part, ReadTable, read_parts, run_readings, with_run_scales
from judgecal.data.votes import one_row_an_item
from judgecal.errors import InputError
from judgecal.scales.base import Scale
from judgecal.scales.spellings import Spellings
from judgecal.scales.words import FAIL, PASS, TRUTH, A, B, normalize


class _Known(NamedTuple):
    """The labels that have been given so far."""

    spellings: Spellings
    label: str | None
    annotators: tuple[str, ...] = ()


def load_items(
    spec: DataSpec, readings: list[ScaleSpec], read: ReadTable = read_table
) -> tuple[Dataset, Scale]:
    """An item for each row of `spec.source`, with any recorded verdicts."""
    spec = replace(spec, hidden=(*spec.hidden, *spec.columns.labels))
    own, *others = read_parts(spec, readings[0].kind, read, labelled=False)
    readings = with_run_scales(readings, [own, *others])
    known = _known_labels(spec, own.table, readings[0].kind, read)
    columns = replace(joined_columns([own, *others]), label=known.label)
    for run in filter(None, run_readings([own, *others])):
        for category in run.categories:
            known.spellings.add(category, "the verdicts", 1)
    spellings = _with_both_ends(known.spellings, columns, readings[0])
    scale = agreed_scale(spellings, replace(columns, annotators=known.annotators), readings)
    parts = [_without_votes(own, spec.columns), *others]
    data, _ = join_parts(parts, scale.outputs, is_told=bool(spec.columns.id_column))
    # A reply's field is found by the label column's name.
    return replace(
        data, columns=replace(data.columns, label=known.label), folder=spec.folder
    ), scale


def _label_columns(table: RawTable, spec: ColumnSpec) -> list[str]:
    """Only a setting or the name `label` shows that a file of items holds labels too."""
    return list(filter(None, (find(table, name) for name in spec.labels or ["label"])))


def _without_votes(part: Part, spec: ColumnSpec) -> Part:
    """A label file may have a row for each vote."""
    table, named = part.table, spec.annotator_id_column
    voters = [find(table, named)] if named else names.called(names.VOTERS, table.columns)
    if voters and named != NONE and not table.export and _label_columns(table, spec):
        part = part._replace(columns=replace(part.columns, annotator_id=voters[0]))
    return one_row_an_item(part)


def _known_labels(spec: DataSpec, items: RawTable, kind: str | None, read: ReadTable) -> _Known:
    """Those of the label file, which may be absent or empty, or else those beside the items."""
    given, table = spec.columns, _label_table(spec, read)
    named = ColumnSpec(given.label_column, annotator_columns=given.annotator_columns)
    if not table and not items.export and (found := _label_columns(items, given)):
        table, named = items, named if given.labels else ColumnSpec(found[0])
    if not table or (given.labels and not (table.export or _label_columns(table, given))):
        return _Known(Spellings(items.name), given.label_column)
    # Its text is not wanted, so nothing has to say which column holds it.
    columns = choose_columns(table, named, kind, labelled=True, hidden=spec.hidden, has_text=False)
    return _Known(read_marks(table, columns, kind)[1], columns.label, columns.annotators)


def _label_table(spec: DataSpec, read: ReadTable) -> RawTable | None:
    source = spec.known_labels
    if isinstance(source, InputFile) and not (source.path.exists() and source.path.stat().st_size):
        return None
    try:
        labels = spec.all_labels or spec.columns.labels
        return read(source, named_columns(spec.columns), labels) if source else None
    except EmptyTableError:
        return None


def _with_both_ends(spellings: Spellings, columns: Columns, spec: ScaleSpec) -> Spellings:
    """Labels of under two classes cannot tell their scale, so the settings supply the rest."""
    words = spellings.words()
    if len(words) > 1:
        return spellings
    front_matter = normalize(spec.front_matter_pass or "")
    passing = normalize(spec.pass_label or ("" if front_matter in TRUTH else front_matter))
    ends: tuple[object, ...]
    if spec.order or spec.bounds:
        ends = spec.order or spec.bounds or ()
    elif spec.kind in ("score", "ordered", "categories"):
        raise InputError(
            f"Nothing says what the {spec.kind} labels can be. Set `scale`, as in 1-5 or "
            "low,medium,high, or set `labels` to a file that has each of them."
        )
    elif spec.kind == "pairwise" or len(columns.outputs) == 2 or columns.swapped:
        ends = A, B
    elif passing in TRUTH or (words and words.keys() <= TRUTH.keys()):
        ends = "yes", "no"
    else:
        chosen = passing or PASS
        others = [word for word in words if passing and word != chosen]
        ends = chosen, *(others or [PASS if chosen == FAIL else FAIL])
    for end in ends:
        spellings.add(str(end), "a setting", 1)
    return spellings
