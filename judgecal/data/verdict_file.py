"""The file that `judgecal run` writes: a row for each item, with its text and its verdicts.

Its verdicts have been read already, and every row says how, so that sorting or filtering the file
loses nothing and no setting is applied to them twice.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Protocol, cast, get_args

from pydantic import TypeAdapter

from judgecal.core import names
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import PLAIN, SWAPPED, JudgeInfo, Judgment, Label, Problem, Variant
from judgecal.core.run_record import RunReading, RunRecord
from judgecal.core.values import JsonText
from judgecal.data.importers.export import Export, VerdictColumns
from judgecal.errors import InputError
from judgecal.scales.kinds import SCALES
from judgecal.scales.words import tidy, to_number

RECORD, VERDICT = "judgecal_run", "verdict"
"""The last column, and that of the verdicts of a judge with no criteria."""
_MODEL, _SECONDS, _IN_PROMPT = _ABOUT_THE_CALL = "judge_model", "judge_seconds", "judge_example"
_FORMAT = 1

Cells = Callable[[str], Sequence[str | None]]


class Answers(Protocol):
    """What a judge said on one criterion."""

    @property
    def judge(self) -> JudgeInfo: ...
    @property
    def by_variant(self) -> Mapping[Variant, Mapping[str, Judgment]]: ...
    def verdicts(self, variant: Variant) -> Mapping[str, Label | None]: ...


@cache
def _adapter() -> TypeAdapter[RunRecord]:
    return TypeAdapter(RunRecord)


def _columns_of(name: str, variant: str) -> VerdictColumns:
    stem = name if variant == PLAIN else f"{name}_{variant}"
    return VerdictColumns(stem, f"{stem}_reasoning", f"{stem}_problem", score=f"{stem}_score")


def _judge_columns(name: str) -> list[str]:
    return [each for variant in (PLAIN, SWAPPED) for each in _columns_of(name, variant) if each]


def check_names(criteria: Sequence[str]) -> None:
    own = ["id", "input", "output", "output_a", "output_b", RECORD, *_ABOUT_THE_CALL]
    own += [column for name in criteria for column in _judge_columns(name or VERDICT)]
    folded = list(map(names.fold, own))
    if twice := next((each for each in own if folded.count(names.fold(each)) > 1), None):
        raise InputError(
            f"The verdict file would have two columns called {twice}. In the project file, give "
            "the criterion another name, with its `label-column` and `verdict-field`."
        )


class VerdictRows:
    """`answers` are by the name of their column."""

    def __init__(self, data: Dataset, answers: Mapping[str, Answers], record: RunRecord) -> None:
        self._data, self._answers = data, answers
        self._outputs = names.OUTPUT_ROLES[len(data.items[0].outputs)] * bool(data.columns.outputs)
        self._verdicts = {
            (name, variant): each.verdicts(variant)
            for name, each in answers.items()
            for variant in each.by_variant
        }
        first = self._text(data.items[0])
        judged = [*self._judged(data.items[0]), RECORD]
        taken = {*map(names.fold, (*first, *judged, "input", *_ABOUT_THE_CALL))}
        taken.update(names.fold(each) for name in answers for each in _judge_columns(name))
        self._fields = [name for name in data.field_names() if names.fold(name) not in taken]
        self.columns = [*first, *self._fields, *judged]
        record = replace(record, format=_FORMAT, columns=len(self.columns))
        self._record = JsonText(_adapter().dump_json(record, exclude_defaults=True).decode())

    def __iter__(self) -> Iterator[dict[str, object]]:
        for item in self._data.items:
            fields = {name: item.fields[name] for name in self._fields if name in item.fields}
            yield {**self._text(item), **fields, **self._judged(item), RECORD: self._record}

    def _text(self, item: Item) -> dict[str, str]:
        own = {"id": item.id, "input": item.input} if self._data.columns.input else {"id": item.id}
        return own | dict(zip(self._outputs, item.outputs, strict=False))

    def _judged(self, item: Item) -> dict[str, object]:
        cells: dict[str | None, object] = {}
        for (name, variant), verdicts in self._verdicts.items():
            answers, columns = self._answers[name], _columns_of(name, variant)
            judgment, cut_off = answers.by_variant[variant][item.id], answers.judge.spec.cut_off
            cells[columns.verdict] = verdicts[item.id]
            if cut_off:
                cells[columns.score] = judgment.verdict
            cells[columns.reasoning], cells[columns.error] = judgment.reasoning, judgment.problem
        first = next(iter(self._answers.values()))
        call = first.by_variant[PLAIN][item.id]
        cells[_MODEL], cells[_SECONDS] = call.model or None, call.latency
        if first.judge.in_prompt:
            cells[_IN_PROMPT] = item.id in first.judge.in_prompt
        return cast(dict[str, object], cells)


def verdict_export(name: str, columns: Sequence[str], cells: Cells) -> Export | None:
    """None for any other file."""
    if not names.among(RECORD, columns):
        return None
    if RECORD not in columns:  # Read as any other file, its verdicts could be mapped or cut again.
        raise InputError(
            f"{name} is a verdict file whose columns were renamed. "
            "Write it again with `judgecal run`."
        )
    record = _read_record(name, dict.fromkeys(filter(None, cells(RECORD))))
    metrics = {each: _columns_of(each, PLAIN) for each in record.readings if each in columns}
    judged = [*_ABOUT_THE_CALL, RECORD, *(c for each in metrics for c in _judge_columns(each))]
    return Export(
        "judgecal",
        verdicts=metrics,
        labels={each: each for each in names.called(("label",), columns)},
        ids=tuple(names.called(names.KEYS, columns)),
        input=names.among("input", columns),
        hidden=tuple(each for each in judged if each in columns),
        run=record,
    )


def _read_record(name: str, texts: Mapping[str, object]) -> RunRecord:
    """The files of several runs may have been put end to end, if their judges are the same."""
    try:
        first, *others = [_adapter().validate_json(text) for text in texts or [""]]
        if any(each.scale.kind not in (None, *SCALES) for each in first.readings.values()):
            raise ValueError
    except ValueError as error:
        raise InputError(
            f"{name} has a damaged `{RECORD}`, which says how its verdicts were read. "
            "Write the file again with `judgecal run`."
        ) from error
    if any(each.format > _FORMAT for each in (first, *others)):
        raise InputError(f"{name} was written by a later release. Upgrade judgecal.")
    if any(each.behaviour != first.behaviour for each in others):
        raise InputError(
            f"{name} has the verdicts of different judges, or of one that was read in different "
            "ways. Keep each in a file of its own."
        )
    warnings = dict.fromkeys(text for each in (first, *others) for text in each.warnings)
    return replace(first, warnings=tuple(warnings))


def judgment_reader(
    name: str, reading: RunReading, variant: Variant, read: Callable[[str], Label | None]
) -> Callable[[Mapping[str, str]], Judgment]:
    """Gives a row's judgment in the column `name`. `read` takes its verdict or its score."""
    columns, field = _columns_of(name, variant), reading.reading.verdict_field or reading.only_field
    given = columns.score if reading.reading.cut_off else columns.verdict
    problems: dict[str | None, Problem] = {each: each for each in get_args(Problem)}

    def judgment(row: Mapping[Any, str]) -> Judgment:
        problem: Problem | None = None
        if (failure := row.get(columns.error)) or not row.get(given):
            verdict, problem = None, problems.get(failure, "not recorded")
        elif (verdict := read(row[given])) is None:
            problem = "off the scale"
        reasoning, model = row.get(columns.reasoning, ""), row.get(_MODEL, "")
        seconds = to_number(tidy(row.get(_SECONDS, "")))
        return Judgment(verdict, reasoning, problem, seconds, model, "", field, reading.votes)

    return judgment


def is_in_prompt(row: Mapping[str, str]) -> bool:
    return row.get(_IN_PROMPT, "").lower() == "true"
