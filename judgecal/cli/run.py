"""`judgecal run`."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from judgecal.cli.asking import run_or_forecast
from judgecal.cli.options import Given
from judgecal.cli.output import Output
from judgecal.config.resolve import resolve_folder
from judgecal.config.settings import Settings
from judgecal.config.unlabelled import choose_check, resolve_unlabelled
from judgecal.errors import InputError, RunError
from judgecal.report.verdicts import render_verdicts
from judgecal.run.verdict_writer import check_output
from judgecal.run.verdicts import run_judge

_ONLY_THE_JUDGE = {"judge_b": None, "model_b": None, "base_labels": None}
"""A check of the project file may also name what its judge is compared with, or a sample."""


def run(given: Given, name: str | None, path: Path | None, summary: Output) -> None:
    options = Settings.parse(given)
    written = choose_check(options, name)
    settings = written[0].settings
    if settings.is_recorded:
        raise InputError("This check has recorded verdicts, and no judge to run. Set `judge`.")
    if options.labels and not options.labels.exists():
        raise InputError(f"{options.labels} does not exist. Correct `labels`, or leave it out.")
    if path:
        inputs = resolve_folder(settings, written).inputs.values()
        check_output(path, inputs)
    elif not settings.dry_run:
        raise InputError("Give --output the .jsonl or .csv file that the verdicts go to.")
    alone = settings.model_copy(update=_ONLY_THE_JUDGE | {"sample": options.sample})
    project = resolve_unlabelled([replace(each, settings=alone) for each in written])
    try:
        result = run_or_forecast(partial(run_judge, project, path or Path("verdicts")), summary)
    except RunError as error:
        state = "still holds an earlier run" if path and path.exists() else "was not written"
        error.message = f"{path} {state}. {error.message}" if path else error.message
        raise
    summary.show(result, render_verdicts)
