"""What follows from gates: the next step, accepting a failure, and the result of several checks."""

from collections.abc import Container, Iterable, Sequence

from judgecal.analysis.gate import DROP, ON_BASE, Measurements, decide
from judgecal.core.numbers import count
from judgecal.core.specs import GateSpec
from judgecal.errors import RunError
from judgecal.results.report import Gate, GateCheck, Report
from judgecal.results.usage import Usage

ACCEPT_LABEL = "judgecal-accept"
TO_ACCEPT = f"add the label `{ACCEPT_LABEL}` to the pull request"
BROKEN = "the base's judge is broken"
NO_SUCH_CRITERION = "the base's judge has no verdicts on this criterion"
RECORD_VERDICTS = (
    "Record the base by running this workflow on its branch (`push` or `workflow_dispatch`), and "
    "then run this job again."
)


def next_step(measured: Measurements, gate: Gate, spec: GateSpec, remedy: str) -> str:
    """`remedy` says how to get a comparison with the base that is missing."""
    if gate.unfinished:
        return (
            "This is no verdict on the judge. Run it again once one model answers every call; "
            "only what is missing or in doubt is asked again."
        )
    if gate.passed or not (base := measured.base):
        return ""
    if not spec.fail:
        return "This check only reports, as `fail` is false. It does not block the merge."
    broken = [check.name for check in gate.checks if not check.passed]
    comparison = measured.comparison
    if base.status == "unavailable":
        return f"{remedy or RECORD_VERDICTS} To merge without a comparison, {TO_ACCEPT}."
    if any(DROP in name for name in broken):
        return f"Undo the change, or mend what it broke. To take the loss, {TO_ACCEPT}."
    if all(name.startswith(ON_BASE) for name in broken):
        return (
            "It passes only thanks to this pull request's changes to the labels or the gate. "
            f"If those are right, {TO_ACCEPT}."
        )
    if measured.screening:
        return f"Mend the judge, starting from what was found. To merge it as it is, {TO_ACCEPT}."
    if base.status == "same" or (
        comparison
        and comparison.outcome != "WORSE"
        and not decide(Measurements(comparison.baseline), spec)[0].passed
    ):
        return (
            "On these labels the base's judge falls short too, and this one is no worse. "
            f"To merge, {TO_ACCEPT}."
        )
    return f"Mend the judge, starting from its disagreements. To merge it as it is, {TO_ACCEPT}."


def refusal(name: str, rule: str, message: str, remedy: str) -> Report:
    """The report of a check that fails without being run."""
    gate = Gate(passed=True, reason="", failures=(), caveats=(), checks=(), threshold=0)
    return with_failure(Report(name=name, gate=gate, usage=Usage()), rule, message, remedy)


def dropped(name: str, criterion: str = "") -> Report:
    noun = "criterion" if criterion else "check"
    report = refusal(
        name, "dropped", f"the pull request drops this {noun}", f"Put the {noun} back."
    )
    return report.model_copy(update={"criterion": criterion})


def with_failure(report: Report, rule: str, message: str, remedy: str) -> Report:
    """Fails a check that had passed."""
    failed = {
        "passed": False,
        "reason": message,
        "failures": (message,),
        "checks": (*report.gate.checks, GateCheck(name=rule, passed=False, message=message)),
        "next_step": f"{remedy} To merge it as it is, {TO_ACCEPT}.",
    }
    validation = report.validation and report.validation.model_copy(update={"verdict": "REVISE"})
    return report.model_copy(
        update={"gate": report.gate.model_copy(update=failed), "validation": validation}
    )


def stopped(name: str, message: str) -> Report:
    """The report of a check that could not finish, where others did."""
    report = refusal(name, "finished", message, "")
    gate = report.gate.model_copy(update={"unfinished": True, "next_step": ""})
    return report.model_copy(update={"gate": gate})


def exit_code(results: Iterable[tuple[Gate, bool]]) -> int:
    """Takes each check's gate and its `fail`, which does not cover a run that is unfinished."""
    failed = [(gate, must_pass) for gate, must_pass in results if not gate.passed]
    if any(must_pass and not gate.unfinished for gate, must_pass in failed):
        return 1
    return RunError.exit_code if any(gate.unfinished for gate, _ in failed) else 0


def accept(report: Report) -> Report:
    gate = report.gate
    changes = {"passed": True, "accepted": gate.failures, "failures": (), "next_step": ""}
    return report.model_copy(update={"gate": gate.model_copy(update=changes)})


def combine(
    parts: Sequence[Report], usage: Usage, notes: Sequence[str] = (), may_fail: Container[str] = ()
) -> Report:
    """The report of a whole run: that of its one check, or one that holds them all.

    `may_fail` names the parts that have `fail: false`.
    """
    if len(parts) == 1:
        return parts[0].model_copy(update={"usage": usage, "notes": (*parts[0].notes, *notes)})

    def gathered(field: str) -> tuple[str, ...]:
        return tuple(f"{p.name}: {text}" for p in parts for text in getattr(p.gate, field))

    nouns = ("criterion", "criteria") if all(part.criterion for part in parts) else ("check",)
    failed, total = sum(not part.gate.passed for part in parts), count(len(parts), *nouns)
    is_unfinished = bool(failed) and all(p.gate.passed or p.gate.unfinished for p in parts)
    how = "did not finish" if is_unfinished else "failed"
    gate = Gate(
        passed=not failed,
        reason=f"{failed} of {total} {how}" if failed else f"all {total} passed",
        unfinished=is_unfinished,
        only_reports=bool(failed)
        and not exit_code((p.gate, p.name not in may_fail) for p in parts),
        failures=gathered("failures"),
        caveats=gathered("caveats"),
        accepted=gathered("accepted"),
        checks=tuple(
            check.model_copy(update={"name": f"{part.name}: {check.name}"})
            for part in parts
            for check in part.gate.checks
        ),
        threshold=max(part.gate.threshold for part in parts),
    )
    return Report(gate=gate, usage=usage, notes=tuple(notes), parts=tuple(parts))
