"""A production pass rate, from a validation's report and a judge's recorded verdicts."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from judgecal.analysis.choice import pool_id
from judgecal.analysis.clusters import cluster_codes, find_clusters
from judgecal.analysis.cutoff import cut_scores
from judgecal.analysis.pass_rate import correct_pass_rate, is_same_pool
from judgecal.analysis.reading import reading_line
from judgecal.core.judgments import PLAIN
from judgecal.core.names import fold
from judgecal.core.reading import PassAt, ReadingSpec
from judgecal.core.specs import DataSpec, InputFile, JudgeSpec
from judgecal.data.load import load_verdicts
from judgecal.data.text import read_text
from judgecal.errors import InputError
from judgecal.judging.recorded import RecordedJudge
from judgecal.results.report import Report
from judgecal.results.validation import PassRate, Validation
from judgecal.scales.answers import answer_scale
from judgecal.scales.binary import BINARY


async def estimate_pass_rate(
    report: Path,
    verdicts: DataSpec,
    given: ReadingSpec,
    max_unscored: float,
    cluster_by: str | None = None,
    *,
    same_pool: bool = False,
) -> PassRate:
    """Verdicts are read as the validation read them. `given` may say where else they stand."""
    validation, criterion = _load_validation(report)
    # The words have the map in them, and "no" may have been the pass.
    labels = replace(BINARY, words=validation.verdict_words or validation.dataset.label_words)
    name = validation.only_field or criterion
    data = load_verdicts(verdicts, labels, name)
    field, only_field = validation.verdict_field, validation.only_field
    if name and fold(data.columns.verdict or "") == fold(name):
        field, only_field = None if only_field else field, ""  # The column is that field.
    elif not verdicts.columns.verdict_column:
        only_field = name  # Another criterion's verdict, or an overall one, must not stand in.
    cut_off = validation.cut_off
    pass_at = PassAt(validation.pass_at, cut_off.lower_passes) if cut_off else None
    reading = ReadingSpec(
        given.verdict_field or field,
        given.verdict_pattern or validation.verdict_pattern,
        validation.verdict_map,
        pass_at.setting if pass_at else None,
        cut_off.scale if cut_off else None,
    )
    spec = JudgeSpec("the judge", reading=reading, votes=validation.votes, only_field=only_field)
    label_column = validation.dataset.columns.get("label")
    data = replace(data, columns=replace(data.columns, label=label_column))
    judge = RecordedJudge(spec, data, answer_scale(spec, labels) if pass_at else labels)
    judgments = await judge.judge(PLAIN, data.items) or []

    found = [each.verdict for each in judgments]
    if pass_at:
        found = cut_scores(found, pass_at.score or 0.0, pass_at.lower_passes)
    fields = Counter(each.field for each in judgments if not each.problem)
    votes = max((each.votes for each in judgments), default=1)
    line = reading_line(reading, fields, votes, pass_at, "mean" if pass_at else "commonest")
    codes = cluster_codes([item.id for item in data.items], find_clusters(data, cluster_by))
    if validation.dataset.sampling:
        same_pool = same_pool or is_same_pool(validation, pool_id(data.items))
    return correct_pass_rate(validation, found, max_unscored, line, codes, same_pool=same_pool)


def _load_validation(path: Path) -> tuple[Validation, str]:
    """With its criterion, if it has one."""
    remedy = (
        "Give --report the output of `judgecal validate --format json`, or a run's report.json."
    )
    try:
        report = Report.model_validate_json(read_text(InputFile(path)).text)
    except ValidationError as error:
        raise InputError(f"{path} is not a report of judgecal. {remedy}") from error
    if not report.validation:
        remedy += " Of several checks or criteria, give the one's folder under checks/."
        raise InputError(f"{path} holds no validation. {remedy}")
    return report.validation, report.criterion
