"""The Action: runs the checks that the event calls for, and publishes what comes of them."""

import traceback
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from judgecal.action import outcomes
from judgecal.action.api import Api, GitHubError
from judgecal.action.branch import plan_branch
from judgecal.action.code import refuse_unsafe_code
from judgecal.action.history import DriftTracker
from judgecal.action.inputs import ActionSettings, read_inputs, refuse_unknown
from judgecal.action.job import Job, annotate
from judgecal.action.outcomes import Outcome
from judgecal.action.plan import Plan, Planned, confine_paths
from judgecal.action.publish import publish
from judgecal.action.pull_request import PullRequest
from judgecal.action.replay import INPUTS, Replay, copy_path, prepare_replay
from judgecal.action.repository import Repository
from judgecal.action.step import CheckRecord, Step
from judgecal.action.verdict import reported, review
from judgecal.action.workspace import confine, refuse_links
from judgecal.analysis.paired import Paired
from judgecal.config.project import for_manifest
from judgecal.config.settings import pick
from judgecal.core.concurrency import run_until_stopped, stopping_on_signals
from judgecal.core.items import item_keys
from judgecal.core.judgments import PLAIN, Label
from judgecal.core.specs import FolderSpec, Project, RunSpec
from judgecal.errors import InputError, JudgecalError, RunError
from judgecal.report.progress import progress_display
from judgecal.results.usage import Forecast
from judgecal.run.check import Run
from judgecal.run.contents import planned_files, run_contents
from judgecal.run.folder import RUN_RESULTS, Folder
from judgecal.run.project import ProjectRun, run_project


def run_action(env: Mapping[str, str]) -> int:
    """Returns the exit code."""
    job = Job.from_env(env)
    inputs, bad_input = ActionSettings.parse_valid(read_inputs(env))
    with (
        closing(Api(job, inputs.github_token.get_secret_value())) as api,
        TemporaryDirectory(prefix="judgecal-") as scratch,
    ):
        step, tracker = Step(job, api, inputs, Path(scratch)), None
        try:
            with stopping_on_signals():
                repository = Repository(step)
                step.identity = repository.identity()
                tracker = DriftTracker(step) if job.event == "schedule" else None
                _check_inputs(repository, bad_input)
                outcome = _evaluate(repository, tracker)
        except JudgecalError as error:
            outcome = outcomes.stopped(step, error)
        except GitHubError as error:
            outcome = outcomes.stopped(step, _outage(error))
        except Exception as error:  # even then, the last run's green comment must not stay
            traceback.print_tb(error.__traceback__)
            bug = RunError(f"judgecal met an unexpected {type(error).__name__}.", str(error))
            outcome = outcomes.stopped(step, bug)
        publish(step, outcome, tracker)
    return outcome.exit_code


def _outage(error: GitHubError) -> RunError:
    remedy = "Give the job `contents: read`." if error.is_refusal else "Run the job again."
    return RunError(
        f"The base or the pull request could not be read from GitHub ({error}), so a change for "
        f"the worse could go unseen. {remedy}"
    )


def _check_inputs(repository: Repository, bad_input: InputError | None) -> None:
    step, job = repository.step, repository.job
    step.settings = repository.shared_settings()
    if bad_input:
        raise bad_input
    refuse_unknown(job.env, repository.found.inputs if repository.found else None)
    if job.event == "pull_request_target":
        raise InputError(
            "pull_request_target checks out the base's files, so the pull request would go "
            "untested. Run this workflow on pull_request."
        )
    step.checks = [each.written for each in repository.own_checks]
    for check in step.checks:
        confine_paths(repository, check)
    for definition in repository.own_checks:
        refuse_unsafe_code(definition)
    for name in ("out", "cache"):
        if path := getattr(step.settings, name):
            confine(path, job.workspace, name, by_workflow=path == getattr(step.inputs, name))
    if step.settings.cache:
        refuse_links(step.settings.cache, "cache")


def _evaluate(repository: Repository, tracker: DriftTracker | None) -> Outcome:
    step = repository.step
    pull = PullRequest(repository) if step.job.proposes_a_change else None
    plan = pull.plan() if pull else plan_branch(repository)
    if not (plan.checks or plan.refused):
        return outcomes.skipped(step)
    checks = tuple(each.check for each in plan.checks)
    if not step.settings.dry_run:
        step.out.clear(RUN_RESULTS)
    step.out.check_writable(planned_files(checks))
    project = Project(checks, replace(pick(RunSpec, step.settings), cache=plan.store))
    with progress_display() as progress:
        whole = run_until_stopped(run_project(project, progress, step.job.env, step.out))
    if isinstance(whole, Forecast):
        is_a_change = pull and (pull.adds_dry_run or plan.refused)
        return outcomes.forecast(step, whole, may_pass=not is_a_change)

    failures: list[str] = []
    if pull:
        whole, failures = review(pull, plan, whole)
    if tracker:
        whole = _with_trends(whole, plan, tracker)
    whole = replace(_titled(whole, plan), notes=[*whole.notes, *step.notes])
    replay = _write_run_folder(step, plan, whole)
    records = [] if pull else [_record(*each) for each in zip(plan.checks, whole.runs, strict=True)]
    return replace(
        reported(repository, plan, whole),
        failures=failures,
        records=records,
        base_sha=pull.base.sha or "" if pull else "",
        replay=replay,
    )


def _with_trends(whole: ProjectRun, plan: Plan, tracker: DriftTracker) -> ProjectRun:
    runs = []
    for planned, run in zip(plan.checks, whole.runs, strict=True):
        trend = tracker.extend(run, planned)
        runs.append(replace(run, report=run.report.model_copy(update={"trend": trend})))
    tracker.save()
    return replace(whole, runs=runs)


def _titled(whole: ProjectRun, plan: Plan) -> ProjectRun:
    """Beside a dropped check, even a step's only check needs a name."""
    if not (plan.refused and plan.checks) or whole.runs[0].report.name:
        return whole
    [run] = whole.runs
    report = run.report.model_copy(update={"name": plan.checks[0].definition.title})
    return replace(whole, runs=[replace(run, report=report)])


def _write_run_folder(step: Step, plan: Plan, whole: ProjectRun) -> Replay | None:
    try:
        settings = for_manifest(step.settings, [each.written for each in plan.checks])
        # A committed label file may name images that are not in the repository.
        shows_images = not step.api.is_public or all(
            dict(each.written.settings)["publish_labels"] for each in plan.checks
        )
        contents = run_contents(
            whole, settings, step.out, commit=step.job.head_sha, shows_images=shows_images
        )
        Folder(FolderSpec(step.run_folder)).write(contents, replacing=())
        if plan.checks and whole.transcript:
            return prepare_replay(plan.checks, whole.runs, step.run_folder, step.job)
    except (RunError, OSError) as error:  # a full disk does not change the verdict
        annotate("warning", f"The run folder is not whole. {error}")
    return None


def _record(planned: Planned, run: Run) -> CheckRecord:
    definition, written = planned.definition, planned.written

    def verdicts(paired: Paired | None) -> dict[str, Label] | None:
        if not paired or run.report.gate.unfinished:
            return None
        if not (paired.judge.spec.source or planned.generated):
            return None  # A committed column of verdicts is its own record.
        rows = zip(item_keys(run.items), paired.by_variant[PLAIN], strict=False)
        return {key: verdict for key, verdict in rows if verdict is not None}

    return CheckRecord(
        name=definition.name,
        key=definition.key,
        judge_key=definition.judge_key,
        scripts=definition.step.scripts,
        fingerprint=planned.fingerprint,
        contents=planned.contents,
        settings=written.settings.for_manifest(),
        copies={n: copy_path(INPUTS, written.name, n, f.path) for n, f in written.files.items()},
        verdicts=verdicts(run.candidate),
        baseline_verdicts=verdicts(run.baseline),
    )
