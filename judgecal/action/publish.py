"""Takes an outcome to the log, the workspace, the artifact, the summary, the comment and issue."""

import os
import shutil
from pathlib import Path

from rich.console import Console

from judgecal.action.api import or_warn
from judgecal.action.artifacts import upload
from judgecal.action.history import DriftTracker
from judgecal.action.job import SUMMARY_LIMIT, annotate, commands_stopped
from judgecal.action.outcomes import Outcome
from judgecal.action.posts import BODY_LIMIT, write_comment, write_issue
from judgecal.action.step import CALL_SETTINGS, Step, StepRecord
from judgecal.action.workspace import restore_owner
from judgecal.errors import JudgecalError
from judgecal.models.store import DATABASE_FILE
from judgecal.report.comment import render_comment
from judgecal.report.escape import block, line, plain
from judgecal.report.terminal import print_report
from judgecal.results.report import Report
from judgecal.run.files import CHECKSUMS, content
from judgecal.run.folder import INPUT_COPIES, RUN_FOLDER, RUN_RESULTS, Files

REPLAY_LIMIT = 8_000


def publish(step: Step, outcome: Outcome, tracker: DriftTracker | None) -> None:
    _log(outcome)
    artifact_url = _keep_files(step, outcome) if outcome.was_evaluated else ""
    for folder in filter(None, (step.settings.out, step.settings.cache)):
        restore_owner(folder, step.job)
    step.job.write_outputs(_outputs(step, outcome))
    footer = _footer(step, outcome, artifact_url)
    step.job.write_summary(_markdown(step, outcome, footer, SUMMARY_LIMIT))

    if step.job.event == "pull_request" and step.settings.comment:
        with or_warn(
            "The comment was not written",
            "It needs `pull-requests: write`, which pull requests from forks and from Dependabot "
            "don't get. The job's summary has the report.",
        ):
            text = _markdown(step, outcome, footer, BODY_LIMIT)
            write_comment(step.api, step.identity, text, create=outcome.was_evaluated)
    if tracker and outcome.was_evaluated:
        _update_issue(step, outcome, tracker, footer)


def _log(outcome: Outcome) -> None:
    if outcome.report:
        with commands_stopped():
            print_report(outcome.report, Console(width=100))
    if outcome.was_evaluated and not outcome.passed:
        annotate("error" if outcome.exit_code else "warning", outcome.message)
    elif not outcome.report:
        print(plain(outcome.message), flush=True)


def _keep_files(step: Step, outcome: Outcome) -> str:
    """Returns the artifact's address, if there is one."""
    settings = step.settings
    finished = outcome.report is not None
    record = StepRecord(
        model=step.model,
        files=step.files_digest,
        paths=step.settings.input_files,
        call_settings={name: getattr(settings, name) for name in CALL_SETTINGS},
        finished=finished,
        passed=outcome.passed,
    )
    store = step.store / DATABASE_FILE
    try:
        record.save(step.run_folder)
        if finished:
            step.out.write(_contents(step.run_folder), replacing=(*RUN_FOLDER, *INPUT_COPIES))
        else:
            if store.is_file() and not step.labels_are_private:
                shutil.copy(store, step.run_folder)  # what it has paid for is not lost
            step.out.clear(RUN_RESULTS)
    except (JudgecalError, OSError) as error:
        if finished:  # otherwise the step's own error says enough
            annotate("warning", f"The run folder was not written to {settings.out}. {error}")
    if settings.artifact:
        with or_warn(
            "The artifact was not uploaded",
            f"To keep the run, give {settings.out} to actions/upload-artifact.",
        ):
            artifact_id = upload(step.api, step.run_folder, step.identity)
            return f"{step.job.run_url}/artifacts/{artifact_id}"
    return ""


def _contents(folder: Path) -> Files:
    """The run's own files come before the Action's, which were not checked beforehand."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != CHECKSUMS)
    names = [path.relative_to(folder).as_posix() for path in paths]
    names.sort(key=lambda name: (name.startswith(("action", "history", "inputs")), name))
    return {name: content(folder / name) for name in names}


def _outputs(step: Step, outcome: Outcome) -> dict[str, str]:
    report = outcome.report
    metrics = report.validation.metrics if report and report.validation else {}
    # Later steps run outside the container, where only a path from the workspace is the same.
    report_path = os.path.relpath(step.settings.out / "report.json", step.job.workspace)
    return {
        "passed": str(outcome.passed).lower(),
        "verdict": outcome.verdict,
        "regime": report.probe.regime if report and report.probe else "",
        **{
            name: str(estimate.value) if (estimate := metrics.get(name)) else ""
            for name in ("kappa", "tpr", "tnr")
        },
        "report-path": report_path if report else "",
    }


def _footer(step: Step, outcome: Outcome, artifact_url: str) -> str:
    job = step.job
    commit = job.payload.get("pull_request", {}).get("head", {}).get("sha", job.sha)
    against = f" against {outcome.base_sha[:7]}" if outcome.base_sha else ""
    links = [f"judgecal on {commit[:7]}{against}", f"[run]({job.run_url})"]
    if artifact_url:
        links.append(f"[artifact]({artifact_url})")
    footer = f"<sub>{' · '.join(links)}</sub>"
    if not outcome.replay or len(outcome.replay) > REPLAY_LIMIT:
        return footer
    where = "the unzipped artifact" if artifact_url else "the run folder"
    return (
        f"<details>\n<summary>Reproduce this report</summary>\n\nRun this in {where}. "
        f"It needs no key.\n\n{block(outcome.replay)}\n\n</details>\n\n{footer}"
    )


def _markdown(step: Step, outcome: Outcome, footer: str, limit: int) -> str:
    if outcome.report:
        return render_comment(outcome.report, limit=limit, name=step.settings.name, footer=footer)
    return f"{outcome.markdown}\n{footer}\n"


def _update_issue(step: Step, outcome: Outcome, tracker: DriftTracker, footer: str) -> None:
    drift = _drift(outcome.report)
    alarm = bool(drift) or not outcome.passed
    if drift:
        annotate("warning", drift)
    if not alarm and not tracker.is_readable:
        return  # with drift untested, this is no proof of recovery
    settings = step.settings
    subject = line(settings.name or str(settings.judge or settings.model or settings.labels), 100)
    lead = "> [!WARNING]\n> The judge has drifted: see the trend below.\n\n" if drift else ""
    text = lead + _markdown(step, outcome, footer, BODY_LIMIT - len(lead))
    with or_warn("The issue was not updated", "It needs `issues: write`, and issues turned on."):
        title = f"judgecal: {subject} needs attention"
        write_issue(step.api, step.identity, title, text, alarm=alarm, inherits=tracker.inherits)


def _drift(report: Report | None) -> str:
    return report.trend.findings[0] if report and report.trend and report.trend.drifted else ""
