"""Which column holds what. Where two could, the user is asked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from judgecal.core import names
from judgecal.core.items import Columns
from judgecal.core.specs import ColumnSpec
from judgecal.data.judged import Judged
from judgecal.data.lookup import NONE, find, locate
from judgecal.data.rows import SAMPLED_ROWS, Export, RawTable
from judgecal.errors import InputError
from judgecal.scales.words import USUAL_WORDS, normalize

_OPENED_ROWS = 20


def named_columns(spec: ColumnSpec) -> list[str]:
    own = (spec.label_column, spec.input_column, spec.output_column)
    judged = (spec.verdict_column, spec.verdict_column_b, spec.swapped_column)
    given = (*own, *judged, spec.id_column, spec.annotator_id_column, spec.notes_column)
    return [*filter(None, given), *output_names(spec), *spec.annotator_columns]


def choose_columns(
    table: RawTable,
    spec: ColumnSpec,
    kind: str | None,
    judges: Sequence[Judged] = (),
    *,
    labelled: bool,
    needs_outputs: bool = False,
    has_text: bool = True,
    hidden: Sequence[str] = (),
) -> Columns:
    """`judges` are those whose verdicts the table holds."""
    export = table.export or Export("")
    verdict = judges[0].verdict if judges else None
    label = _named_label(table, spec) if labelled else None
    voters = spec.annotator_columns if labelled else ()
    annotators = tuple(locate(table, "annotator-columns", name) for name in voters)
    input_ = locate(table, "input-column", spec.input_column) if spec.input_column else export.input
    output = next((each.output for each in judges if each.output), export.output)
    outputs = _named_outputs(table, spec) or tuple(filter(None, [output]))
    voter = None if annotators else _find_voter(table, spec, label, labelled=labelled)
    people = [name for name in (label, *annotators) if name]
    said = [name for each in judges for name in (each.verdict, each.swapped) if name]
    noted = spec.notes_column and find(table, spec.notes_column)
    named = [*said, *people, *outputs, *filter(None, [input_, voter, noted])]
    _check_distinct([name for name in named if name != label or label not in annotators])

    judged = [*(name for each in judges for name in each.hidden), *people, *_judgments(export)]
    judged += [names.among(name, table.columns) or name for name in hidden]
    ours = {name: find(table, name) for name in (names.NOTE, names.SAMPLING, names.EARLIER)}
    judged += filter(None, [noted, *ours.values()])
    taken = [*named, *judged]
    free = [column for column in table.columns if not any(_overlap(column, n) for n in taken)]
    if labelled and not label and not annotators:
        label = _find_label(table, free, verdict)
        free.remove(label)
        judged.append(label)
    labels = _sample(table, label) if label else []
    is_named = labelled and bool(spec.label_column)
    unused = [name for name in free if _holds_labels(table, name, labels, is_named)]
    free = [column for column in free if column not in unused]
    roles = names.called((*names.INPUTS, *names.OUTPUTS), free)
    unused += _nested_labels(table, [name for name in free if name not in roles], labels)
    id_, keys = _find_ids(table, spec, free)
    return Columns(
        id=id_,
        input=input_ or next(iter(names.called(names.INPUTS, free)), None),
        outputs=outputs or _usual_outputs(table, free if has_text else [], kind, needs_outputs),
        label=label,
        annotators=annotators,
        verdict=verdict,
        swapped=judges[0].swapped if judges else None,
        hidden=tuple(dict.fromkeys([*judged, *unused])),
        keys=keys,
        annotator_id=voter,
        notes=tuple(dict.fromkeys(filter(None, [noted, ours[names.NOTE], *export.notes]))),
    )


def output_names(spec: ColumnSpec) -> list[str]:
    return [name.strip() for name in (spec.output_column or "").split(",") if name.strip()]


def _judgments(export: Export) -> list[str]:
    """An export's columns of labels, notes and verdicts, used or not."""
    judges = ((e.verdict, e.reasoning, e.error, e.score) for e in export.verdicts.values())
    return [
        *export.labels.values(),
        *export.notes,
        *export.hidden,
        *(name for each in judges for name in each if name),
    ]


def _named_label(table: RawTable, spec: ColumnSpec) -> str | None:
    """By its setting, or by the importer, which knows people's columns from a judge's."""
    name, export = spec.label_column, table.export
    if not export:
        return locate(table, "label-column", name) if name else None
    if not name:
        if len(export.labels) == 1 or spec.annotator_columns:
            return None if spec.annotator_columns else next(iter(export.labels.values()))
        problem = "has people's answers to several questions. Set `label-column`"
        if not export.labels:
            problem = "has no labels by people. Give it as `verdicts`, or set `label-column`"
        raise InputError(f"{table.name} {problem}.", names.listing(export.labels or table.columns))
    if question := names.among(name, export.labels):
        return export.labels[question]
    judges = {*export.verdicts, *_judgments(export)} - {*export.labels.values(), *export.notes}
    if not names.among(name, export.labels.values()) and any(_overlap(name, e) for e in judges):
        raise InputError(
            f"In {table.name}, {name!r} is a judge's, and not people's. Correct `label-column`.",
            names.listing(export.labels or table.columns),
        )
    return locate(table, "label-column", name)


def _find_voter(
    table: RawTable, spec: ColumnSpec, label: str | None, *, labelled: bool
) -> str | None:
    if (name := spec.annotator_id_column) and labelled:
        return None if name == NONE else locate(table, "annotator-id-column", name)
    if table.export:
        return table.export.annotator
    usual = (each for each in names.called(names.VOTERS, table.columns) if each != label)
    return next(usual, None) if labelled else None


def _find_ids(
    table: RawTable, spec: ColumnSpec, free: Sequence[str]
) -> tuple[str | None, tuple[str, ...]]:
    """The column that names the items, and all by which another file may know them."""
    if name := spec.id_column:
        column = None if name == NONE else locate(table, "id-column", name)
        return column, tuple(filter(None, [column]))
    if table.export:
        keys = table.export.ids
        return next((key for key in keys if all(table.column(key))), None), keys
    return next(iter(names.called(names.IDS, free)), None), tuple(names.called(names.KEYS, free))


def _check_distinct(named: Sequence[str]) -> None:
    for index, name in enumerate(named):
        for other in named[:index]:
            if _overlap(name, other):
                raise InputError(
                    f"Two settings name the same column ({other!r} and {name!r}). "
                    "Give each a column of its own."
                )


def _overlap(first: str, second: str) -> bool:
    if names.fold(first) == names.fold(second):
        return first == second
    return names.is_within(first, second) or names.is_within(second, first)


def giveaways(table: RawTable, labels: Sequence[str]) -> list[str]:
    """The columns and paths that hold labels, given each row's label from another file."""
    known = _classes(labels[:SAMPLED_ROWS])
    found = [name for name in table.columns if _holds_labels(table, name, known, is_named=False)]
    return [*found, *_nested_labels(table, table.columns, known)]


def copies_of(table: RawTable, labels: Sequence[str]) -> list[str]:
    """The columns, of any name, whose values nearly settle each row's label or verdict."""
    known = _classes(labels[:SAMPLED_ROWS])
    return [name for name in table.columns if _gives_away(table, name, known, has_label_name=True)]


def _nested_labels(table: RawTable, columns: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Paths such as `metadata.label`, whose values give the label away."""
    if not labels:
        return []
    paths = {
        path: None
        for row in table.rows[:_OPENED_ROWS]
        for column in columns
        if (text := row.cells.get(column, "")).startswith("{")
        for path in _label_paths(names.unpack(text), column)
    }
    return [path for path in paths if _gives_away(table, path, labels, has_label_name=True)]


def _label_paths(value: object, path: str) -> Iterator[str]:
    for key, inner in value.items() if isinstance(value, dict) else ():
        if names.may_hold_labels(key):
            yield f"{path}.{key}"
        yield from _label_paths(inner, f"{path}.{key}")


def _sample(table: RawTable, column: str) -> list[str]:
    return _classes(names.cell(row.cells, column) or "" for row in table.rows[:SAMPLED_ROWS])


def _classes(cells: Iterable[str]) -> list[str]:
    """With any usual word for a pass or a fail as its class."""
    words = (normalize(cell[:50]) for cell in cells)
    return [USUAL_WORDS["binary"].get(word, word) for word in words]


def _holds_labels(table: RawTable, column: str, labels: Sequence[str], is_named: bool) -> bool:
    """Whether a column that no setting names would give the label away.

    Once the user has named the label column, a name such as `grade` may be a fact about the item.
    """
    name, has_label_name = names.fold(column), names.may_hold_labels(column)
    if has_label_name and not (is_named and name in names.PLAIN_LABELS):
        return True
    if not (labels and (has_label_name or names.context({column: ""}))):
        return False
    return _gives_away(table, column, labels, has_label_name=has_label_name)


def _gives_away(
    table: RawTable, column: str, labels: Sequence[str], *, has_label_name: bool
) -> bool:
    pairs = [pair for pair in zip(_sample(table, column), labels, strict=True) if pair[1]]
    if sum(own == label for own, label in pairs) > 0.8 * len(pairs):
        return True
    # The same labels in other words: each of its few values nearly settles the label.
    commonest = {own: count for (own, _), count in reversed(Counter(pairs).most_common())}
    guessed = max(Counter(label for _, label in pairs).values(), default=0)
    misses = len(pairs) - sum(commonest.values())
    return has_label_name and 4 * len(commonest) <= len(pairs) and 5 * misses < len(pairs) - guessed


def _find_label(table: RawTable, free: Sequence[str], verdict: str | None) -> str:
    """A name such as `score` is taken only where no judge or other column has a claim to it."""
    found = names.called(names.LABELS, free)
    if len(found) == 1 and not names.SURELY_HUMAN.match(names.fold(found[0])):
        if verdict:
            raise InputError(
                f"{table.name} has no column that surely holds human labels: beside recorded "
                f"verdicts, {found[0]!r} may be the judge's own. Set `label-column` to the "
                "people's labels, and add them if the file has none.",
                names.listing(table.columns),
            )
        own, known = set(_sample(table, found[0])), names.called(names.IDS + names.OUTPUTS, free)
        others = (name for name in free if name not in known and not names.may_hold_labels(name))
        words = {name: set(_sample(table, name)) - {""} for name in others}
        found += [name for name, theirs in words.items() if len(theirs) > 1 and theirs <= own]
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{table.name} has more than one column that could hold the human labels. "
            "Set `label-column`.",
            names.listing(found),
        )
    has_votes = any(names.ANNOTATOR.fullmatch(names.fold(name)) for name in table.columns)
    several = ", or `annotator-columns` for a consensus" if has_votes else ""
    beside = " beside the one in `verdict-column`" if verdict else ""
    raise InputError(
        f"{table.name} has no label column{beside}. Set `label-column`{several}.",
        names.listing(table.columns),
    )


def _named_outputs(table: RawTable, spec: ColumnSpec) -> tuple[str, ...]:
    if spec.output_column in table.columns:
        return (str(spec.output_column),)
    given = output_names(spec)
    if len(given) > 2:
        raise InputError("`output-column` takes one column, or the two of a pair.")
    return tuple(locate(table, "output-column", name) for name in given)


def _usual_outputs(
    table: RawTable, free: Sequence[str], kind: str | None, are_needed: bool
) -> tuple[str, ...]:
    spelled = {names.fold(column): column for column in free}
    pairs = [(spelled[a], spelled[b]) for a, b in names.PAIRS if a in spelled and b in spelled]
    singles = [(column,) for column in names.called(names.OUTPUTS, free)]
    single_first = kind not in (None, "pairwise")
    candidates: Sequence[tuple[str, ...]] = (singles if single_first else pairs) or singles or pairs
    # Beside a column with the role's own name, an `answer` is a reference and no rival.
    if len(candidates) > 1 and names.fold(candidates[0][0]) not in ("output", "outputa"):
        raise InputError(
            f"{table.name} has several columns that could hold the output. Set `output-column`.",
            names.listing(",".join(candidate) for candidate in candidates),
        )
    if not candidates and are_needed:
        raise InputError(
            f"{table.name} has no column called output, nor output_a and output_b. "
            "Set `output-column`; for pairs, name both with a comma between. "
            "If the text is in another file, set `data`.",
            names.listing(table.columns),
        )
    return candidates[0] if candidates else ()
