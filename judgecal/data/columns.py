"""Which column holds what. Where two could, the user is asked."""

from collections import Counter
from collections.abc import Sequence

from judgecal.core import names
from judgecal.core.items import Columns
from judgecal.core.specs import ColumnSpec
from judgecal.data.rows import RawTable
from judgecal.errors import InputError
from judgecal.scales.words import USUAL_WORDS, normalize

SAMPLED_ROWS = 500


def named_columns(spec: ColumnSpec) -> list[str]:
    single = (spec.label_column, spec.input_column, spec.output_column)
    given = (*single, spec.verdict_column, spec.swapped_column)
    return [*filter(None, given), *_output_names(spec), *spec.annotator_columns]


def choose_columns(
    table: RawTable, spec: ColumnSpec, kind: str | None, *, labelled: bool
) -> Columns:
    def find(setting: str, name: str | None) -> str | None:
        return _locate(table, setting, name) if name else None

    verdict = find("verdict-column", spec.verdict_column)
    swapped = find("swapped-column", spec.swapped_column)
    label = find("label-column", spec.label_column) if labelled else None
    voters = spec.annotator_columns if labelled else ()
    annotators = tuple(_locate(table, "annotator-columns", name) for name in voters)
    input_ = find("input-column", spec.input_column)
    outputs = _named_outputs(table, spec)
    judged = [name for name in (verdict, swapped, label, *annotators) if name]
    named = [*judged, *outputs, *filter(None, [input_])]
    _check_distinct([name for name in named if name != label or label not in annotators])

    free = [column for column in table.columns if not any(_overlap(column, n) for n in named)]
    if labelled and not label and not annotators:
        label = _find_label(table, free, verdict)
        free.remove(label)
        judged.append(label)
    labels = _sample(table, label) if label else []
    unused = [name for name in free if _holds_labels(table, name, labels, bool(spec.label_column))]
    free = [column for column in free if column not in unused]
    return Columns(
        id=next(iter(_called(names.IDS, free)), None),
        input=input_ or next(iter(_called(names.INPUTS, free)), None),
        outputs=outputs or _usual_outputs(table, free, kind, verdict),
        label=label,
        annotators=annotators,
        verdict=verdict,
        swapped=swapped,
        hidden=tuple(dict.fromkeys([*judged, *unused])),
    )


def _output_names(spec: ColumnSpec) -> list[str]:
    return [name.strip() for name in (spec.output_column or "").split(",") if name.strip()]


def _locate(table: RawTable, setting: str, name: str) -> str:
    if column := names.among(name, table.columns):
        return column
    if "." in name and any(names.cell(row.cells, name) is not None for row in table.rows):
        return name
    raise InputError(
        f"{table.name} has no column called {name!r}. Correct `{setting}`.",
        names.listing(table.columns),
    )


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


def _called(usual: Sequence[str], columns: Sequence[str]) -> list[str]:
    """The columns with one of the usual names, the most usual first."""
    found = [column for column in columns if names.fold(column) in usual]
    return sorted(found, key=lambda column: usual.index(names.fold(column)))


def _sample(table: RawTable, column: str) -> list[str]:
    """The first values of a column, with any usual word for a pass or a fail as its class."""
    cells = (names.cell(row.cells, column) or "" for row in table.rows[:SAMPLED_ROWS])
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
    found = _called(names.LABELS, free)
    if len(found) == 1 and not names.SURELY_HUMAN.match(names.fold(found[0])):
        if verdict:
            raise InputError(
                f"{table.name} has no column that surely holds human labels: beside recorded "
                f"verdicts, {found[0]!r} may be the judge's own. Set `label-column` to the "
                "people's labels, and add them if the file has none.",
                names.listing(table.columns),
            )
        own, known = set(_sample(table, found[0])), _called(names.IDS + names.OUTPUTS, free)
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
    given = _output_names(spec)
    if len(given) > 2:
        raise InputError("`output-column` takes one column, or the two of a pair.")
    return tuple(_locate(table, "output-column", name) for name in given)


def _usual_outputs(
    table: RawTable, free: Sequence[str], kind: str | None, verdict: str | None
) -> tuple[str, ...]:
    spelled = {names.fold(column): column for column in free}
    pairs = [(spelled[a], spelled[b]) for a, b in names.PAIRS if a in spelled and b in spelled]
    singles = [(column,) for column in _called(names.OUTPUTS, free)]
    single_first = kind not in (None, "pairwise")
    candidates: Sequence[tuple[str, ...]] = (singles if single_first else pairs) or singles or pairs
    # Beside a column with the role's own name, an `answer` is a reference and no rival.
    if len(candidates) > 1 and names.fold(candidates[0][0]) not in ("output", "outputa"):
        raise InputError(
            f"{table.name} has several columns that could hold the output. Set `output-column`.",
            names.listing(",".join(candidate) for candidate in candidates),
        )
    if not candidates and not verdict:
        raise InputError(
            f"{table.name} has no column called output, nor output_a and output_b. "
            "Set `output-column`; for pairs, name both with a comma between.",
            names.listing(table.columns),
        )
    return candidates[0] if candidates else ()
