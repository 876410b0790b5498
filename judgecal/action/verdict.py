"""Turns a finished run into the step's outcome, with what GitHub knows and the gate does not."""

import re
from collections.abc import Sequence
from dataclasses import replace
from urllib.parse import quote

from judgecal.action.acceptance import Acceptance
from judgecal.action.api import GitHubError, calling_github
from judgecal.action.definitions import Definition
from judgecal.action.inputs import digest
from judgecal.action.outcomes import Annotation, Outcome
from judgecal.action.plan import Plan, Planned, Refused
from judgecal.action.posts import FAILURE_CHARACTERS, comments
from judgecal.action.pull_request import PullRequest
from judgecal.action.repository import Repository
from judgecal.action.step import Step
from judgecal.analysis.decisions import ACCEPT_LABEL, TO_ACCEPT, accept, exit_code, with_failure
from judgecal.analysis.gate import ON_BASE
from judgecal.report.headline import plain_heading
from judgecal.results.report import Report
from judgecal.run.project import ProjectRun

ADD_AGAIN = f"remove `{ACCEPT_LABEL}` and add it again: the check has changed since it was added"
_LIKELY_CAUSES = ("judge_b", "judge", "verdicts_b", "verdicts", "labels")
_WORST_FIRST = ("INCONCLUSIVE", "REVISE", "DEPLOY WITH CAVEATS", "DEPLOY")


def review(pull: PullRequest, plan: Plan, whole: ProjectRun) -> tuple[ProjectRun, list[str]]:
    """Keeps luck from clearing a failure, and applies the label. Also gives failures' digests."""
    acceptance, failures, runs = Acceptance(pull), [], []
    has_passed = any(run.report.gate.passed for run in whole.runs)
    failed_before = _earlier_failures(pull.step) if has_passed else set()
    for planned, run in zip(plan.checks, whole.runs, strict=True):
        report = run.report
        status = report.base.status if report.base else ""
        attempt = digest(planned.fingerprint, planned.base_key)[:FAILURE_CHARACTERS]
        if report.gate.passed and attempt in failed_before:
            message = "it failed on these same files before, and passed only on another try"
            report = with_failure(report, "earlier failure", message, "Make the judge steadier.")
        elif not (report.gate.passed or report.gate.unfinished or status == "unavailable"):
            failures.append(attempt)
        runs.append(replace(run, report=_decided(report, planned, acceptance)))
    refused = [_decided(each.report, each, acceptance) for each in plan.refused]
    return replace(whole, runs=runs, not_run=refused), failures


def _decided(report: Report, check: Planned | Refused, acceptance: Acceptance) -> Report:
    """Accepts a failure that the label covers, and otherwise says what it takes."""
    if report.gate.passed or report.gate.unfinished:
        return report
    if acceptance.covers(check.definition):
        return accept(report)
    step = report.gate.next_step.replace(
        TO_ACCEPT, ADD_AGAIN if acceptance.has_label else TO_ACCEPT
    )
    return report.model_copy(update={"gate": report.gate.model_copy(update={"next_step": step})})


def _earlier_failures(step: Step) -> set[str]:
    if step.job.event != "pull_request" or not step.inputs.comment:
        return set()
    try:
        with calling_github():
            posts = comments(step.api, step.identity).find()
    except GitHubError as error:
        if error.is_refusal or step.job.is_first_attempt:
            return set()
        raise
    return {failure for post in posts for failure in post.failures}


def reported(repository: Repository, plan: Plan, whole: ProjectRun) -> Outcome:
    report, job = whole.report, repository.job
    planned: list[Planned | Refused] = [*plan.checks, *plan.refused]
    results = list(zip(planned, report.checks, strict=True))
    failed = [(each, part) for each, part in results if not part.gate.passed]
    verdicts = {part.validation.verdict for part in report.checks if part.validation}
    verdicts |= {"REVISE" for each, _ in failed if isinstance(each, Refused)}
    if any(part.screening for part in report.checks):  # No DEPLOY may seem to cover that judge.
        verdicts &= {"INCONCLUSIVE", "REVISE"}
    return Outcome(
        passed=report.gate.passed,
        exit_code=exit_code((part.gate, each.must_pass) for each, part in failed),
        verdict=next((each for each in _WORST_FIRST if each in verdicts), ""),
        report=report,
        annotations=[_annotation(each.definition, part) for each, part in failed],
        label_files={
            part.name: f"{job.url}/blob/{job.sha}/{quote(path)}"
            for each, part in results
            if isinstance(each, Planned)
            and "labels" not in each.generated
            and (path := each.definition.paths.get("labels"))
        },
        # Each job of a matrix sees a dropped check, and one comment is enough.
        is_news=bool(plan.checks) or repository.is_first_step or _has_own(plan, repository),
    )


def _has_own(plan: Plan, repository: Repository) -> bool:
    return any(each.definition in repository.own_checks for each in plan.refused)


def _annotation(check: Definition, report: Report) -> Annotation:
    """On the label file where the labels are the cause, and otherwise on the prompt's change."""
    broken: Sequence[str] = [each.name for each in report.gate.checks if not each.passed]
    diff = report.base.prompt_diff if report.base else ""
    is_the_labels = "sample size" in broken or (
        report.label_changes and not diff and all(name.startswith(ON_BASE) for name in broken)
    )
    settings = ("labels", "judge") if is_the_labels else _LIKELY_CAUSES
    setting = next((name for name in settings if check.blobs.get(name)), "")
    hunk = re.match(r"@@ -\S+ \+(\d+).*\n( )?", diff) if setting.startswith("judge") else None
    file = (
        (check.paths[setting] or "") if setting and (report.validation or report.screening) else ""
    )
    message = f"{report.name}: " * bool(report.name) + plain_heading(report)
    return Annotation(message, file, max(int(hunk[1]) + bool(hunk[2]), 1) if hunk else 1)
