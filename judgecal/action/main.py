"""The Action: runs the check that the event calls for, and publishes what comes of it."""

import traceback
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from judgecal.action import outcomes
from judgecal.action.api import Api
from judgecal.action.history import DriftTracker
from judgecal.action.inputs import ActionSettings, read_inputs, refuse_overrides
from judgecal.action.job import Job, annotate
from judgecal.action.outcomes import Outcome
from judgecal.action.publish import publish
from judgecal.action.pull_request import PullRequest
from judgecal.action.replay import prepare_replay
from judgecal.action.step import Step
from judgecal.action.workspace import confine, confine_model, refuse_links
from judgecal.config.resolve import front_matter, load_prompt, resolve
from judgecal.core.concurrency import run_until_stopped
from judgecal.core.names import option_name
from judgecal.core.specs import FolderSpec, InputFile, Project
from judgecal.errors import InputError, JudgecalError, RunError
from judgecal.report.progress import progress_display
from judgecal.results.usage import Forecast
from judgecal.run.check import run_project
from judgecal.run.contents import planned_files, run_contents
from judgecal.run.folder import RUN_RESULTS, Folder


def run_action(env: Mapping[str, str]) -> int:
    """Returns the exit code."""
    job = Job.from_env(env)
    settings, bad_input = ActionSettings.parse_valid(read_inputs(env))
    with (
        closing(Api(job, settings.github_token.get_secret_value())) as api,
        TemporaryDirectory(prefix="judgecal-") as scratch,
    ):
        step = Step(job, api, settings, Path(scratch))
        tracker = DriftTracker(step) if job.event == "schedule" else None
        try:
            outcome = outcomes.stopped(step, bad_input) if bad_input else _evaluate(step, tracker)
        except JudgecalError as error:
            outcome = outcomes.stopped(step, error)
        except Exception as error:  # even then, the last run's green comment must not stay
            traceback.print_tb(error.__traceback__)
            bug = RunError(f"judgecal met an unexpected {type(error).__name__}.", str(error))
            outcome = outcomes.stopped(step, bug)
        publish(step, outcome, tracker)
    return outcome.exit_code


def _evaluate(step: Step, tracker: DriftTracker | None) -> Outcome:
    if step.job.event == "pull_request_target":
        raise InputError(
            "pull_request_target checks out the base's files, so the pull request would go "
            "untested. Run this workflow on pull_request."
        )
    _check_paths(step)
    _check_front_matter(step)
    pull_request = PullRequest(step) if step.job.proposes_a_change else None
    if pull_request and pull_request.can_skip():
        return outcomes.skipped(step)
    if not step.settings.dry_run:
        step.out.clear(RUN_RESULTS)
    project = resolve(step.settings)
    check, cache = project.checks[0], project.run.cache
    if pull_request:
        check, cache = pull_request.with_base(check), pull_request.fill_store()
    elif tracker or not cache:
        cache = step.store
    check = replace(check, withholds_text=step.labels_are_private)
    step.out.check_writable(planned_files(check))
    project = Project((check,), replace(project.run, cache=cache))
    return _measure(step, project, tracker, pull_request.base.sha if pull_request else "")


def _check_paths(step: Step) -> None:
    settings = step.settings
    for name, path in {
        **step.settings.input_files,
        "out": settings.out,
        "cache": settings.cache,
    }.items():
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
            prompt = load_prompt(InputFile(judge, settings.encoding))
            refuse_overrides(settings, prompt, model_input)
            model = settings.with_defaults(front_matter(prompt)).model
            confine_model(model, step.job.workspace, by_workflow=model == settings.model)
    step.model = settings.model_b or model


def _measure(step: Step, project: Project, tracker: DriftTracker | None, base_sha: str) -> Outcome:
    with progress_display() as progress:
        runs = run_until_stopped(run_project(project, progress, step.job.env))
    if isinstance(runs, Forecast):
        return outcomes.forecast(step, runs)

    run, replay = runs[0], ""
    added = {"trend": tracker and tracker.extend(run), "notes": (*run.report.notes, *step.notes)}
    run = replace(run, report=run.report.model_copy(update=added))
    try:
        contents = run_contents(run, step.settings.for_manifest(), step.out)
        Folder(FolderSpec(step.run_folder)).write(contents, replacing=())
        replay = "" if run.check.withholds_text else prepare_replay(run, step)
    except (RunError, OSError) as error:  # a full disk does not change the verdict
        annotate("warning", f"The run folder is not whole. {error}")
    return outcomes.reported(step, run.report, base_sha, replay)
