"""`judgecal run`: judges every item, and writes the verdict file once all are done."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from judgecal.analysis.bias.position import POSITION
from judgecal.analysis.questions import sample_items
from judgecal.core.concurrency import OnProgress
from judgecal.core.judgments import PLAIN, SWAPPED, JudgeInfo, Questions
from judgecal.core.run_record import RunReading, RunRecord
from judgecal.core.specs import FolderSpec, Project
from judgecal.data.verdict_file import VERDICT, VerdictRows, check_names
from judgecal.results.usage import Forecast
from judgecal.results.verdicts import VerdictCounts, VerdictSummary
from judgecal.run.folder import Folder
from judgecal.run.tasks import LabelSet
from judgecal.run.unlabelled import Answers, Judged, Unlabelled, judge_unlabelled, load_unlabelled
from judgecal.run.verdict_writer import write_verdicts
from judgecal.scales.base import Scale
from judgecal.scales.binary import BINARY
from judgecal.scales.categories import Categories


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
    write_verdicts(path, VerdictRows(loaded.data, answers, record))
    return _summary(path, loaded, judged, record)


def _record(loaded: Unlabelled, answers: Mapping[str, Answers]) -> RunRecord:
    spec = next(iter(answers.values())).judge.spec
    warnings = dict.fromkeys(text for each in answers.values() for text in each.judge.warnings)
    return RunRecord(
        readings=dict(
            zip(answers, map(_reading, answers.values(), loaded.scales.values()), strict=True)
        ),
        judge=spec.name,
        prompt_digest=spec.prompt_digest,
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
