"""Which columns hold a judge's recorded verdicts, and what they hold."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from judgecal.core import names
from judgecal.core.items import Columns, Recording
from judgecal.core.judgments import PLAIN, SWAPPED
from judgecal.data.lookup import find, locate
from judgecal.data.rows import SAMPLED_ROWS, RawTable, VerdictColumns
from judgecal.errors import InputError
from judgecal.scales.words import USUAL_WORDS, normalize

_REASONS = ("reasoning", "reason", "explanation", "rationale", "critique")
_ABOUT_A_CALL = re.compile(rf".*({'|'.join(_REASONS)}|error|errormessage|status)$")
_BY_PEOPLE = re.compile(r"human|gold|expert|expected|true|manual|reviewer|annotat|rater")


class Judged(NamedTuple):
    """One judge's columns in a table."""

    verdict: str
    swapped: str | None = None
    reasoning: str | None = None
    error: str | None = None
    output: str | None = None
    """What it judged, where the table has several outputs."""
    score: str | None = None
    """The number from which its verdict was made."""
    unset: str | None = None
    """The setting that would name it, where it was guessed in a team's own file."""

    @property
    def hidden(self) -> list[str]:
        return list(filter(None, (self.verdict, self.swapped, self.reasoning, self.error)))


def has_verdicts(table: RawTable, name: str) -> bool:
    return bool(_metric(table, name) or find(table, name))


def named_judge(table: RawTable, setting: str, name: str) -> Judged:
    if metric := _metric(table, name):
        return _of_metric(metric)
    export = table.export
    if export and any(names.is_within(name, e) for e in (*export.labels, *export.labels.values())):
        raise InputError(
            f"In {table.name}, {name!r} holds people's labels. Set `{setting}` to a judge's.",
            names.listing(export.verdicts),
        )
    return Judged(locate(table, setting, name))


def only_judge(table: RawTable, setting: str, taken: Sequence[str]) -> Judged:
    """The one column of verdicts, among those that are not `taken` for something else."""
    if table.export:
        metrics = table.export.verdicts.items()
        found = [name for name, each in metrics if not {name, each.verdict} & set(taken)]
    else:
        found = verdict_like(table, taken)
    if len(found) == 1:
        judged = named_judge(table, setting, found[0])
        return judged if table.export else judged._replace(unset=setting)
    problem = "several columns that could hold" if found else "no column of"
    raise InputError(
        f"{table.name} has {problem} a judge's verdicts. Set `{setting}`.",
        names.listing(found or table.columns),
    )


def check_not_a_copy(table: RawTable, judged: Judged, labels: Columns) -> None:
    """A script often copies the labels into its results. As verdicts, they would always pass."""
    people = filter(None, (labels.label, *labels.annotators))
    name = judged.verdict
    if judged.unset and (names.among(name, people) or names.SURELY_HUMAN.match(names.fold(name))):
        raise InputError(
            f"In {table.name}, {name!r} may be a copy of people's labels. Set `{judged.unset}` "
            "to the column of the judge's verdicts, even if it is that one.",
            names.listing(table.columns),
        )


def verdict_like(table: RawTable, taken: Sequence[str]) -> list[str]:
    """Those with a verdict's name or its words. Failing that, all that have no other role."""
    known = {*names.KEYS, *names.INPUTS, *map(names.fold, taken)}
    free = [
        column
        for column in table.columns
        if (name := names.fold(column)) not in known
        and not (_ABOUT_A_CALL.match(name) or _BY_PEOPLE.match(name) or names.context({name: ""}))
    ]
    sample = table.rows[:SAMPLED_ROWS]
    words = {c: {normalize(row.cells.get(c, "")[:50]) for row in sample} - {""} for c in free}
    named = [each for each in free if names.may_hold_labels(each)]
    kinds = [USUAL_WORDS["binary"].keys(), *(words[each] for each in named)]
    alike = [c for c in free if len(words[c]) > 1 and any(words[c] <= kind for kind in kinds)]
    outputs = {*names.OUTPUTS, *(name for pair in names.PAIRS for name in pair)}
    others = [each for each in free if names.fold(each) not in outputs]
    return [each for each in free if each in named or each in alike] or others


def may_hold_reasons(column: str) -> bool:
    return names.fold(column).endswith(_REASONS)


def with_reasoning(table: RawTable, judged: Judged, *, is_alone: bool) -> Judged:
    """In a file of verdicts. A bare `reason` is a judge's only if it `is_alone` there."""
    if table.export:
        return judged
    stems = (judged.verdict, f"{judged.verdict}.", *(("judge", "") if is_alone else ()))
    found = (names.among(stem + word, table.columns) for stem in stems for word in _REASONS)
    return judged._replace(reasoning=next((c for c in found if c and c != judged.verdict), None))


def read_recording(table: RawTable, judged: Judged, ids: Sequence[str]) -> Recording:
    """`ids` has the item of each row."""
    if table.run and judged.verdict in table.run.readings:
        rows = {id_: row.cells for id_, row in zip(ids, table.rows, strict=True)}
        return Recording(judged.verdict, {PLAIN: {}}, beside=rows, run=table.run)

    def by_id(column: str | None) -> Mapping[str, str]:
        cells = zip(ids, table.column(column), strict=True) if column else ()
        return {id_: text or "" for id_, text in cells}

    variants = {PLAIN: judged.verdict, SWAPPED: judged.swapped}
    replies = {variant: by_id(column) for variant, column in variants.items() if column}
    reasons, errors, scores = map(by_id, (judged.reasoning, judged.error, judged.score))
    return Recording(judged.verdict, replies, reasons, errors, scores=scores)


def _metric(table: RawTable, name: str) -> VerdictColumns | None:
    """An export's metric, by its own name or that of its column of verdicts or of scores."""
    metrics = table.export.verdicts if table.export else {}
    if found := names.among(name, metrics):
        return metrics[found]
    for metric in metrics.values():
        if column := names.among(name, filter(None, (metric.verdict, metric.score))):
            return metric._replace(verdict=column)
    # Brackets tell providers or epochs apart, or say what kind of metric it is.
    alike = [each for each in metrics if names.fold(each.partition(" [")[0]) == names.fold(name)]
    if len(alike) > 1:
        raise InputError(
            f"{table.name} has several sets of verdicts called {name!r}. "
            "Set `verdict-column` to the whole name of one.",
            names.listing(alike),
        )
    return metrics[alike[0]] if alike else None


def _of_metric(metric: VerdictColumns) -> Judged:
    return Judged(metric.verdict, None, metric.reasoning, metric.error, metric.output, metric.score)
