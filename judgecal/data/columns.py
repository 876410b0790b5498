"""Which column holds what. Where two could, the user is asked."""

from collections.abc import Iterable, Sequence

from judgecal.config.settings import Settings
from judgecal.core import names
from judgecal.core.items import Columns
from judgecal.data.rows import RawTable
from judgecal.errors import InputError
from judgecal.scales.scale import USUAL_WORDS, normalize


def named_columns(settings: Settings) -> list[str]:
    single = (settings.label_column, settings.input_column, settings.output_column)
    given = (*single, settings.verdict_column, settings.swapped_column)
    return [*filter(None, given), *_output_names(settings), *settings.annotator_columns]


def choose_columns(table: RawTable, settings: Settings, *, labelled: bool) -> Columns:
    def find(setting: str, name: str | None) -> str | None:
        return _locate(table, setting, name) if name else None

    verdict = find("verdict-column", settings.verdict_column)
    swapped = find("swapped-column", settings.swapped_column)
    label = find("label-column", settings.label_column) if labelled else None
    voters = settings.annotator_columns if labelled else ()
    annotators = tuple(_locate(table, "annotator-columns", name) for name in voters)
    input_ = find("input-column", settings.input_column)
    outputs = _named_outputs(table, settings)
    judged = [name for name in (verdict, swapped, label, *annotators) if name]
    named = [*judged, *outputs, *filter(None, [input_])]
    _check_distinct([name for name in named if name != label or label not in annotators])

    free = [column for column in table.columns if not any(_overlap(column, n) for n in named)]
    labels = _called(names.LABELS, free)
    if labelled and not label and not annotators:
        label = _only_label(table, [*labels, *_rivals(table, labels, free)], verdict)
    unused = [*labels, *_called(names.VERDICTS, free), *_annotators(free)]
    unused += [
        column
        for column in names.context(dict.fromkeys(free, ""))
        if label and _copies(table, column, label)
    ]
    free = [column for column in free if column not in unused]
    return Columns(
        id=next(iter(_called(names.IDS, free)), None),
        input=input_ or next(iter(_called(names.INPUTS, free)), None),
        outputs=outputs or _usual_outputs(table, free, settings),
        label=label,
        annotators=annotators,
        verdict=verdict,
        swapped=swapped,
        hidden=tuple(dict.fromkeys([*judged, *unused])),
    )


def _output_names(settings: Settings) -> list[str]:
    return [name.strip() for name in (settings.output_column or "").split(",") if name.strip()]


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


def _annotators(columns: Iterable[str]) -> list[str]:
    return [column for column in columns if names.ANNOTATOR.fullmatch(names.fold(column))]


def _copies(table: RawTable, column: str, label: str) -> bool:
    """A column such as `ground_truth` is a reference in one file and the label again in another."""
    pairs = [(names.cell(r.cells, column), names.cell(r.cells, label)) for r in table.rows[:500]]
    same = [(own or "").casefold() == text.casefold() for own, text in pairs if text]
    return sum(same) > 0.8 * len(same)


def _rivals(table: RawTable, labels: Sequence[str], free: Sequence[str]) -> list[str]:
    """A `verdict` may be some judge's. Any column with the same words could be the people's."""
    if len(labels) != 1 or names.SURELY_HUMAN.match(names.fold(labels[0])):
        return []

    def words(column: str) -> set[str]:
        cells = {normalize((row.cells.get(column) or "")[:50]) for row in table.rows[:500]}
        return {USUAL_WORDS["binary"].get(word, word) for word in cells - {""}}

    known = [
        *labels,
        *_called(names.VERDICTS + names.IDS + names.OUTPUTS, free),
        *_annotators(free),
    ]
    own = words(labels[0])
    others = {column: words(column) for column in free if column not in known}
    return [column for column, theirs in others.items() if len(theirs) > 1 and theirs <= own]


def _only_label(table: RawTable, candidates: Sequence[str], verdict: str | None) -> str:
    if len(candidates) == 1:
        return candidates[0]
    if candidates:
        raise InputError(
            f"{table.name} has more than one column that could hold the human labels. "
            "Set `label-column`.",
            names.listing(candidates),
        )
    several = ", or `annotator-columns` for a consensus" if _annotators(table.columns) else ""
    beside = " beside the one in `verdict-column`" if verdict else ""
    raise InputError(
        f"{table.name} has no label column{beside}. Set `label-column`{several}.",
        names.listing(table.columns),
    )


def _named_outputs(table: RawTable, settings: Settings) -> tuple[str, ...]:
    if settings.output_column in table.columns:
        return (str(settings.output_column),)
    given = _output_names(settings)
    if len(given) > 2:
        raise InputError("`output-column` takes one column, or the two of a pair.")
    return tuple(_locate(table, "output-column", name) for name in given)


def _usual_outputs(table: RawTable, free: Sequence[str], settings: Settings) -> tuple[str, ...]:
    spelled = {names.fold(column): column for column in free}
    pairs = [(spelled[a], spelled[b]) for a, b in names.PAIRS if a in spelled and b in spelled]
    singles = [(column,) for column in _called(names.OUTPUTS, free)]
    single_first = settings.kind not in (None, "pairwise")
    candidates: Sequence[tuple[str, ...]] = (singles if single_first else pairs) or singles or pairs
    # Beside a column with the role's own name, an `answer` is a reference and no rival.
    if len(candidates) > 1 and names.fold(candidates[0][0]) not in ("output", "outputa"):
        raise InputError(
            f"{table.name} has several columns that could hold the output. Set `output-column`.",
            names.listing(",".join(candidate) for candidate in candidates),
        )
    if not candidates and not settings.verdict_column:
        raise InputError(
            f"{table.name} has no column called output, nor output_a and output_b. "
            "Set `output-column`; for pairs, name both with a comma between.",
            names.listing(table.columns),
        )
    return candidates[0] if candidates else ()
