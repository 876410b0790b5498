"""A production pass rate, from a validation's report and a judge's recorded verdicts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from judgecal.analysis.choice import pool_id
from judgecal.analysis.clusters import cluster_codes, find_clusters
from judgecal.analysis.cutoff import cut_scores
from judgecal.analysis.pass_rate import correct_pass_rate, is_same_pool
from judgecal.analysis.reading import reading_line
from judgecal.core.items import Dataset
from judgecal.core.judgments import PLAIN, Judgment
from judgecal.core.names import fold
from judgecal.core.reading import PassAt, ReadingSpec
from judgecal.core.specs import FIRST, DataSpec, InputFile, JudgeSpec
from judgecal.data.load import load_verdicts
from judgecal.data.text import read_text
from judgecal.errors import InputError
from judgecal.judging.judge import Judge
from judgecal.judging.recorded import RecordedJudge
from judgecal.judging.run_verdicts import RunVerdicts, differing_setting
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
    data = load_verdicts(verdicts, labels, validation.only_field or criterion)
    data = replace(
        data, columns=replace(data.columns, label=validation.dataset.columns.get("label"))
    )
    spec = _as_validated(validation, criterion, data, given, bool(verdicts.columns.verdict_column))
    judge: Judge
    if run := data.recorded[FIRST].run:
        cutting = replace(given, pass_at=spec.reading.pass_at, scale=spec.reading.scale)
        judge = RunVerdicts(replace(spec, reading=cutting), data, labels)
    else:
        judge = RecordedJudge(spec, data, answer_scale(spec, labels) if spec.cut_off else labels)
    judgments = await judge.judge(PLAIN, data.items) or []

    found, pass_at = [each.verdict for each in judgments], judge.info.spec.cut_off
    if pass_at and pass_at.score is None:
        raise InputError(
            f"Neither {data.source} nor the report has a cut-off for the judge's scores. "
            "Validate the judge with `pass-at`."
        )
    if pass_at:
        found = cut_scores(found, pass_at.score or 0.0, pass_at.lower_passes)
    fields = Counter(each.field for each in judgments if not each.problem)
    votes = max((each.votes for each in judgments), default=1)
    pooled_by = "mean" if pass_at else "commonest"
    line = reading_line(judge.info.spec.reading, fields, votes, pass_at, pooled_by)
    codes = cluster_codes([item.id for item in data.items], find_clusters(data, cluster_by))
    if validation.dataset.sampling:
        same_pool = same_pool or is_same_pool(validation, pool_id(data.items))
    rate = correct_pass_rate(validation, found, max_unscored, line, codes, same_pool=same_pool)
    doubts = (
        [*_other_judge(validation, spec, judge.info.spec, judgments), *run.warnings] if run else []
    )
    return rate.model_copy(update={"warnings": (*doubts, *rate.warnings)})


def _as_validated(
    validation: Validation, criterion: str, data: Dataset, given: ReadingSpec, is_named: bool
) -> JudgeSpec:
    """`is_named` says whether the user chose the column of verdicts."""
    name = validation.only_field or criterion
    field, only_field = validation.verdict_field, validation.only_field
    is_its_own = fold(data.columns.verdict or "") == fold(name)
    if name and (is_its_own or (is_named and data.recorded[FIRST].run)):
        field, only_field = None if only_field else field, ""  # The column is that field.
    elif not is_named:
        only_field = name  # Another criterion's verdict, or an overall one, must not stand in.
    cut_off = validation.cut_off
    reading = ReadingSpec(
        given.verdict_field or field,
        given.verdict_pattern or validation.verdict_pattern,
        validation.verdict_map,
        PassAt(validation.pass_at, cut_off.lower_passes).setting if cut_off else None,
        cut_off.scale if cut_off else None,
    )
    return JudgeSpec("the judge", reading=reading, votes=validation.votes, only_field=only_field)


def _other_judge(
    validation: Validation, validated: JudgeSpec, run: JudgeSpec, judgments: Sequence[Judgment]
) -> Iterator[str]:
    """What a verdict file shows of being another judge's than the report is."""
    before = {each.model for each in validation.answered_by}
    models = before and {each.model for each in judgments if each.model} - before
    readings = validated.reading, run.reading
    setting = differing_setting(*readings) or ("votes" if validated.votes != run.votes else "")
    differences = [f"the model `{min(models)}`"] if models else []
    if len({validation.prompt_digest, run.prompt_digest} - {""}) > 1:
        differences.append("another prompt")
    if differences := differences + [f"another `{setting}`"] * bool(setting):
        yield (
            f"These verdicts were given with {' and '.join(differences)}, unlike the report's. "
            "The correction holds only for the judge that was validated."
        )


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
