"""`judgecal run`: judges every item, and writes the verdict file once all are done."""

import csv
import json
import os
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from judgecal.analysis.bias.position import POSITION
from judgecal.analysis.questions import sample_items
from judgecal.core.concurrency import OnProgress
from judgecal.core.judgments import PLAIN, SWAPPED, JudgeInfo, Questions
from judgecal.core.names import FORMATS
from judgecal.core.run_record import RunReading, RunRecord
from judgecal.core.specs import FolderSpec, InputFile, Project
from judgecal.core.values import JsonText
from judgecal.data.escapes import ABSENT, UNSAFE, escaped, is_formula, needs_apostrophe
from judgecal.data.rows import read_table
from judgecal.data.verdict_file import RECORD, VERDICT, VerdictRows, check_names
from judgecal.errors import InputError, RunError
from judgecal.results.usage import Forecast
from judgecal.results.verdicts import VerdictCounts, VerdictSummary
from judgecal.run.files import is_among
from judgecal.run.folder import Folder
from judgecal.run.tasks import LabelSet
from judgecal.run.unlabelled import Answers, Judged, Unlabelled, judge_unlabelled, load_unlabelled
from judgecal.scales.base import Scale
from judgecal.scales.binary import BINARY
from judgecal.scales.categories import Categories

_to_json = json.JSONEncoder(ensure_ascii=False).encode
_is_unsafe = re.compile(UNSAFE).search


def check_output(path: Path, inputs: Iterable[Path]) -> None:
    """Only a verdict file to which nothing was added may be replaced."""
    if path.suffix.lower() not in (".jsonl", ".csv"):
        raise InputError(f"{path} is not a .jsonl or a .csv file. Give --output one of those.")
    if any(is_among(path, [each]) or path.resolve() == each.resolve() for each in inputs):
        raise InputError(f"{path} is an input. Give --output a new file.")
    try:
        if path.exists() and not (path.is_file() and _may_replace(path)):
            raise InputError(
                f"{path} would be overwritten, and is not a verdict file as judgecal wrote it. "
                "Move it, or give --output another file."
            )
        folder = next(each for each in path.resolve().parents if each.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another.") from error


def _may_replace(path: Path) -> bool:
    try:
        table = read_table(InputFile(path))
    except InputError:
        return not path.stat().st_size
    return bool(table.run and len(table.columns) <= table.run.columns)


async def run_judge(
    project: Project, path: Path, on_progress: OnProgress | None = None
) -> VerdictSummary | Forecast:
    """For a project from `resolve_unlabelled`. A run that stops leaves `path` as it was."""
    check_names([check.criterion for check in project.checks])
    loaded, analysis = load_unlabelled(project), project.checks[0].analysis

    if analysis.sample:
        loaded = loaded.narrowed({item.id for item in sample_items(loaded.data.items, analysis)})

    def plan(on: LabelSet, judge: JudgeInfo) -> Questions:
        items = on.data.items
        if POSITION.applies_to(on.labels.scale) and analysis.checks_bias(POSITION.switch):
            return {
                PLAIN: items,
                SWAPPED: list(filter(None, map(POSITION.variants[SWAPPED], items))),
            }
        return {PLAIN: items}

    salvage = Folder(FolderSpec(path.with_name(f"{path.name}.replies")))
    judged = await judge_unlabelled(loaded, on_progress, plan=plan, folder=salvage)
    if isinstance(judged, Forecast):
        return judged
    answers = {name or VERDICT: each for name, each in judged.judges[0].items()}
    record = _record(loaded, answers)
    rows = VerdictRows(loaded.data, answers, record)
    with _replacing(path) as file:
        (_write_csv if path.suffix.lower() == ".csv" else _write_jsonl)(file, rows)
    return _summary(path, loaded, judged, record)


def _record(loaded: Unlabelled, answers: Mapping[str, Answers]) -> RunRecord:
    spec = next(iter(answers.values())).judge.spec
    warnings = dict.fromkeys(text for each in answers.values() for text in each.judge.warnings)
    return RunRecord(
        readings=dict(
            zip(answers, map(_reading, answers.values(), loaded.scales.values()), strict=True)
        ),
        judge=spec.name,
        model=str(spec.model) if spec.model else None,
        warnings=tuple(warnings),
    )


def _reading(answers: Answers, scale: Scale) -> RunReading:
    spec, words = answers.judge.spec, answers.judge.words
    return RunReading(
        spec.reading,
        replace(spec.scale, bounds=scale.bounds),
        scale.classes if isinstance(scale, Categories) else (),
        spec.votes,
        spec.only_field,
        {w: label for w, label in words.items() if scale.has_rates and BINARY.read(w) != label},
        has_both_orders=SWAPPED in answers.by_variant,
    )


@contextmanager
def _replacing(path: Path) -> Iterator[TextIO]:
    """The file changes in one step, and only when it is whole."""
    real = path.resolve()
    part = real.with_name(f".judgecal-{real.name}.{os.getpid()}.part")
    try:
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with part.open("w", encoding="utf-8", newline="") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            part.replace(real)
        finally:
            part.unlink(missing_ok=True)
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from error


def _write_jsonl(file: TextIO, rows: VerdictRows) -> None:
    """What was a list, an object or a number in the data is one again."""
    keys = {name: _to_json(name) for name in rows.columns}
    for row in rows:
        members = (
            f"{keys[name]}: {(each or 'null') if isinstance(each, JsonText) else _to_json(each)}"
            for name, each in row.items()
        )
        file.write(f"{{{', '.join(members)}}}\n")


def _write_csv(file: TextIO, rows: VerdictRows) -> None:
    file.write("\ufeff")  # Excel reads UTF-8 only after this mark.
    writer = csv.DictWriter(file, [*rows.columns, FORMATS])
    writer.writerow({name: "'" * is_formula(name) + name for name in writer.fieldnames})
    writer.writerows(_inert(row, rows.columns - row.keys()) for row in rows)


def _inert(row: dict[str, object], absent: Iterable[str]) -> dict[str, object]:
    """With no text that a spreadsheet would run or change. Reading the file restores it."""
    changed = {
        name: "'" * needs_apostrophe(text) + escaped(text)
        for name, text in row.items()
        if isinstance(text, str) and name != RECORD and (needs_apostrophe(text) or _is_unsafe(text))
    }
    formats = dict.fromkeys(changed, "text") | dict.fromkeys(sorted(absent), ABSENT)
    return {**row, **changed, FORMATS: _to_json(formats) if formats else ""}


def _summary(path: Path, loaded: Unlabelled, judged: Judged, record: RunRecord) -> VerdictSummary:
    counts = []
    for name, answers in judged.judges[0].items():
        verdicts = list(answers.verdicts().values())
        scores = [each for each in verdicts if isinstance(each, float)]
        problems = Counter(each.problem for each in answers.judgments.values() if each.problem)
        counts.append(
            VerdictCounts(
                criterion=name,
                verdicts=dict(Counter(e for e in verdicts if isinstance(e, str)).most_common()),
                mean_score=sum(scores) / len(scores) if scores else None,
                unscored_reasons=dict(problems.most_common()),
            )
        )
    data, check = loaded.data, loaded.project.checks[0]
    prompt = check.candidate and check.candidate.prompt
    notes = [
        *record.warnings,
        *([data.code_page.note(data.source)] if data.code_page else []),
        *data.notes,
        *(prompt.notes if prompt else ()),
        *(note for each in judged.judges[0].values() for note in each.judge.notes),
        *(note for each in judged.usage.models for note in each.notes),
        *judged.notes,
    ]
    return VerdictSummary(
        output=str(path),
        items=len(data.items),
        counts=tuple(counts),
        usage=judged.usage,
        notes=tuple(dict.fromkeys(notes)),
    )
