"""Takes an outcome to the log, the workspace, the artifact, the summary, the comment and issue."""

import os
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from judgecal.action.api import or_warn
from judgecal.action.artifacts import upload
from judgecal.action.history import DriftTracker
from judgecal.action.job import SUMMARY_LIMIT, annotate, commands_stopped
from judgecal.action.outcomes import Outcome
from judgecal.action.posts import BODY_LIMIT, comments, issues
from judgecal.action.replay import UNZIPPED
from judgecal.action.step import Step, StepRecord
from judgecal.action.workspace import restore_owner
from judgecal.errors import JudgecalError
from judgecal.models.batches.saved import copy_batches
from judgecal.models.store import copy_store
from judgecal.report.comment import render_comment
from judgecal.report.escape import block, line, plain
from judgecal.report.terminal import print_report
from judgecal.results.report import Report
from judgecal.run.files import CHECKSUMS, content
from judgecal.run.folder import INPUT_COPIES, RUN_FOLDER, RUN_RESULTS, Files

NO_HISTORY = (
    "Drift cannot be tested: the history travels in the artifact, and this run uploaded none."
)


def publish(step: Step, outcome: Outcome, tracker: DriftTracker | None) -> None:
    _log(outcome)
    artifact_url = _keep_files(step, outcome) if outcome.is_news else ""
    if tracker and outcome.report and not artifact_url:
        annotate("warning", NO_HISTORY)
        outcome = replace(outcome, report=_without_new_trends(outcome.report))
    for folder in filter(None, (step.settings.out, step.settings.cache)):
        restore_owner(folder, step.job)
    step.job.write_outputs(_outputs(step, outcome))
    footer = _footer(step, outcome, artifact_url)
    step.job.write_summary(_markdown(outcome, footer, SUMMARY_LIMIT))

    if step.job.event == "pull_request" and step.inputs.comment:
        with or_warn(
            "The comment was not written",
            if_refused="It needs `pull-requests: write`, which pull requests from forks don't get.",
            remedy="The job's summary has the report.",
        ):
            text = _markdown(outcome, footer, BODY_LIMIT)
            posts = comments(step.api, step.identity)
            posts.write(text, create=outcome.is_news, failures=outcome.failures)
    if tracker and outcome.is_news:
        _update_issue(step, outcome, tracker, footer)


def _log(outcome: Outcome) -> None:
    if outcome.report:
        with commands_stopped():
            print_report(outcome.report, Console(width=120))
    if outcome.message:
        print(plain(outcome.message), flush=True)
    for each in outcome.annotations:
        annotate("error" if outcome.exit_code else "warning", each.message, each.file, each.line)


def _keep_files(step: Step, outcome: Outcome) -> str:
    """Returns the artifact's address, if there is one."""
    out = step.settings.out
    checks = outcome.report.checks if outcome.report else ()
    record = StepRecord(
        finished=any(
            each.validation or each.screening or each.probe or each.shortlist for each in checks
        )
        and not any(each.gate.unfinished for each in checks),
        passed=outcome.passed,
        commit=step.job.sha,
        checks=outcome.records,
    )
    try:
        record.save(step.run_folder)
        if outcome.report:
            step.out.write(_contents(step.run_folder), replacing=(*RUN_FOLDER, *INPUT_COPIES))
        else:
            copy_batches(step.store, step.run_folder)  # what it has paid for is not lost
            if not step.withholds_text:
                copy_store(step.store, step.run_folder)
            step.out.clear(RUN_RESULTS)
    except (JudgecalError, OSError) as error:
        if outcome.report:  # otherwise the step's own error says enough
            annotate("warning", f"The run folder was not written to {out}. {error}")
    if step.inputs.artifact:
        remedy = f"To keep the run, give {out} to actions/upload-artifact."
        with or_warn("The artifact was not uploaded", remedy=remedy):
            artifact_id = upload(step.api, step.run_folder, step.identity)
            return f"{step.job.run_url}/artifacts/{artifact_id}"
    return ""


def _contents(folder: Path) -> Files:
    """The run's own files come before the Action's, which were not checked beforehand."""
    paths = (path for path in folder.rglob("*") if path.is_file() and path.name != CHECKSUMS)
    names = [path.relative_to(folder).as_posix() for path in paths]
    names.sort(key=lambda name: (name.startswith(("action", "history", "inputs")), name))
    return {name: content(folder / name) for name in names}


def _without_new_trends(report: Report) -> Report:
    """A trend of one run would promise that later ones are compared with it."""

    def strip(each: Report) -> Report:
        is_new = each.trend and len(each.trend.points) == 1
        return each.model_copy(update={"trend": None}) if is_new else each

    changes = {"parts": tuple(map(strip, report.parts)), "notes": (*report.notes, NO_HISTORY)}
    return strip(report).model_copy(update=changes)


def _outputs(step: Step, outcome: Outcome) -> dict[str, str]:
    report = outcome.report
    metrics = report.validation.metrics if report and report.validation else {}
    picks = (c.shortlist.recommended for c in (report.checks if report else ()) if c.shortlist)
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
        "recommended": next((pick.model for pick in picks if pick), ""),
        "report-path": report_path if report and outcome.is_news else "",
    }


def _footer(step: Step, outcome: Outcome, artifact_url: str) -> str:
    job = step.job
    against = f" against {outcome.base_sha[:7]}" if outcome.base_sha else ""
    links = [f"judgecal on {job.head_sha[:7]}{against}", f"[run]({job.run_url})"]
    if artifact_url:
        links.append(f"[artifact]({artifact_url})")
    footer = f"<sub>{' · '.join(links)}</sub>"
    if not outcome.replay:
        return footer
    folder = "the unzipped artifact" if artifact_url else "the run folder"
    how = f"Run this in {folder}. It needs no key."
    if outcome.replay.needs_checkout:
        how = (
            f"Fetch and check out `{job.sha}`, install judgecal and the judge's packages, "
            f"and put {folder} there as `{UNZIPPED}`. Calls that judgecal relayed need no key."
        )
    return (
        f"<details>\n<summary>Reproduce this report</summary>\n\n{how}\n\n"
        f"{block(outcome.replay.line)}\n\n</details>\n\n{footer}"
    )


def _markdown(outcome: Outcome, footer: str, limit: int) -> str:
    if outcome.report:
        return render_comment(outcome.report, limit=limit, footer=footer, rows=outcome.label_files)
    return f"{outcome.markdown}\n{footer}\n"


def _update_issue(step: Step, outcome: Outcome, tracker: DriftTracker, footer: str) -> None:
    """Opens or updates the issue on an alarm, and otherwise closes it with the good news."""
    checks = outcome.report.checks if outcome.report else ()
    drifts = [
        f"{each.name}: " * bool(each.name) + each.trend.findings[0]
        for each in checks
        if each.trend and each.trend.drifted
    ]
    failing = [c for c in checks if not (c.gate.passed or tracker.is_known_failure(c))]
    alarm = bool(drifts or failing or not outcome.report)
    for drift in drifts:
        annotate("warning", drift)
    if not alarm and not tracker.is_readable:
        return  # with drift untested, this is no proof of recovery
    settings = step.settings
    judge = settings.judge_name or settings.model or settings.labels
    named = settings.name or settings.project or judge
    lead = "> [!WARNING]\n> A judge has drifted. Closing this issue accepts it as it is.\n\n"
    lead *= bool(drifts)
    text = lead + _markdown(outcome, footer, BODY_LIMIT - len(lead))
    with or_warn("The issue was not updated", if_refused="It needs `issues: write`."):
        posts = issues(
            step.api, step.identity, f"judgecal: {line(str(named), 100)} needs attention"
        )
        if (issue := posts.write(text, create=alarm)) and not alarm:
            issue.edit(state="closed", state_reason="completed")
