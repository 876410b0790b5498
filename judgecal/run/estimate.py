"""A production pass rate, from a validation's report and a judge's recorded verdicts."""

from dataclasses import replace
from pathlib import Path

from pydantic import ValidationError

from judgecal.analysis.pass_rate import correct_pass_rate
from judgecal.config.settings import Settings
from judgecal.core.specs import InputFile
from judgecal.data.labels import load_unlabelled
from judgecal.data.text import read_text
from judgecal.errors import InputError
from judgecal.judging.recorded import RecordedJudge
from judgecal.results.report import Report
from judgecal.results.validation import PassRate, Validation
from judgecal.scales.scale import BINARY


async def estimate_pass_rate(report: Path, verdicts: Path, settings: Settings) -> PassRate:
    validation = _load_validation(report / "report.json" if report.is_dir() else report)
    # Verdicts are read as the validation read them: "no" may have been its pass.
    scale = replace(BINARY, words=validation.dataset.label_words)
    judge = RecordedJudge(scale, settings.over({"verdict_pattern": validation.verdict_pattern}))
    judgments = await judge.judge(load_unlabelled(verdicts, settings, scale))
    return correct_pass_rate(validation, judgments, settings.max_unscored)


def _load_validation(path: Path) -> Validation:
    remedy = (
        "Give --report the output of `judgecal validate --format json`, or a run's report.json."
    )
    try:
        validation = Report.model_validate_json(read_text(InputFile(path)).text).validation
    except ValidationError as error:
        raise InputError(f"{path} is not a report of judgecal. {remedy}") from error
    if not validation:
        raise InputError(f"{path} holds no validation. {remedy}")
    return validation
