"""The Action: runs the check that the event calls for, and publishes what comes of it."""

import traceback
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from judgecal.action import outcomes
from judgecal.action.api import Api
from judgecal.action.history import Watch
from judgecal.action.inputs import parse_inputs, read_inputs, refuse_overrides
from judgecal.action.job import Job
from judgecal.action.outcomes import Outcome
from judgecal.action.publish import publish
from judgecal.action.replay import image_name, prepare_replay
from judgecal.action.review import Review
from judgecal.action.step import Step
from judgecal.action.workspace import confine, confine_model, refuse_links
from judgecal.config.settings import Settings, option_name
from judgecal.core.concurrency import run_until_stopped
from judgecal.errors import InputError, JudgecalError, RunError
from judgecal.prompts.prompt import load_prompt
from judgecal.report.progress import progress_display
from judgecal.results.report import Report
from judgecal.run.check import Run, run_check
from judgecal.run.folder import prepare_run_folder, write_run_folder
from judgecal.run.privacy import withhold_text


def run_action(env: Mapping[str, str]) -> int:
    """Returns the exit code."""
    job = Job.from_env(env)
    settings, bad_input = parse_inputs(read_inputs(env))
    with (
        closing(Api(job, settings.github_token.get_secret_value())) as api,
        TemporaryDirectory(prefix="judgecal-") as scratch,
    ):
        step = Step(job, api, settings, Path(scratch))
        watch = Watch(step) if job.event == "schedule" else None
        try:
            outcome = outcomes.stopped(step, bad_input) if bad_input else _evaluate(step, watch)
        except JudgecalError as error:
            outcome = outcomes.stopped(step, error)
        except Exception as error:  # even then, the last run's green comment must not stay
            traceback.print_tb(error.__traceback__)
            bug = RunError(f"judgecal met an unexpected {type(error).__name__}.", str(error))
            outcome = outcomes.stopped(step, bug)
        publish(step, outcome, watch)
    return outcome.exit_code


def _evaluate(step: Step, watch: Watch | None) -> Outcome:
    if step.job.event == "pull_request_target":
        raise InputError(
            "pull_request_target checks out the base's files, so the pull request would go "
            "untested. Run this workflow on pull_request."
        )
    _check_paths(step)
    _check_front_matter(step)
    settings, base_sha = step.settings.core(), ""
    if step.job.proposes_a_change:
        review = Review(step)
        if review.can_skip():
            return outcomes.skipped(step)
        settings, base_sha = review.with_comparison(review.with_replies(settings)), review.base.sha
    elif watch or not settings.cache:
        settings = settings.model_copy(update={"cache": step.store})
    return _measure(step, settings, watch, base_sha)


def _check_paths(step: Step) -> None:
    settings = step.settings
    for name, path in {**step.files, "out": settings.out, "cache": settings.cache}.items():
        if path:
            confine(path, step.job.workspace, option_name(name))
    if settings.cache:
        refuse_links(settings.cache, "cache")
    for model in (settings.model, settings.model_b):
        confine_model(model, step.job.workspace, by_workflow=True)
    step.digest_files()


def _check_front_matter(step: Step) -> None:
    """Also settles which model is under test."""
    settings = step.settings
    model = settings.model
    second_model = "model_b" if settings.model_b else "model"
    for judge, model_input in ((settings.judge, "model"), (settings.judge_b, second_model)):
        if judge:
            prompt = load_prompt(judge)
            refuse_overrides(settings, prompt, model_input)
            model = settings.over(prompt.front_matter).model
            confine_model(model, step.job.workspace, by_workflow=model == settings.model)
    step.model = settings.model_b or model


def _measure(step: Step, settings: Settings, watch: Watch | None, base_sha: str) -> Outcome:
    asked = step.settings
    prepare_run_folder(asked.out)
    only_the_base = bool(base_sha) and not (asked.judge_b or asked.model_b or asked.base_labels)
    with progress_display() as progress:
        run = run_until_stopped(
            run_check(
                settings, on_progress=progress, env=step.job.env, baseline_optional=only_the_base
            )
        )
    if not isinstance(run, Run):
        return outcomes.forecast(step, run)

    run, replay = replace(run, report=_completed(step, run, watch)), ""
    if step.labels_are_private:
        run = withhold_text(run)
    write_run_folder(run, step.run_folder)
    if not step.labels_are_private:
        replay = prepare_replay(run, step.run_folder, image_name(step.job))
    return outcomes.reported(step, run.report, base_sha, replay)


def _completed(step: Step, run: Run, watch: Watch | None) -> Report:
    report = run.report
    if step.base_files.exists():
        report = Report.model_validate_json(step.name_base_files(report.model_dump_json()))
    added = {"trend": watch and watch.extend(run), "notes": (*report.notes, *step.notes)}
    return report.model_copy(update=added)
