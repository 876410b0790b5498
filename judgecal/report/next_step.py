"""What to do about a result, for the top of the page."""

from judgecal.core.numbers import count
from judgecal.report import outline, overview
from judgecal.report.headline import name
from judgecal.report.shortlist import to_deploy
from judgecal.results.report import Report
from judgecal.results.validation import Validation

_MEND = "Mend what failed, and run this again."


def first_check(report: Report) -> Report:
    """The one to look at first."""
    return max(overview.in_order(report), key=_has_work)


def _has_work(check: Report) -> bool:
    return overview.needs_attention(check) or bool(check.gate.caveats)


def next_step(report: Report) -> str:
    if given := [*outline.suggestion(report), *filter(None, [report.gate.next_step])]:
        return " ".join(given)
    if report.shortlist:
        pick = report.shortlist.recommended
        return to_deploy(pick) if pick else _MEND
    if report.has_several_checks:
        check = first_check(report)
        return f"Start with {name(check)}. " * _has_work(check) + next_step(check)
    if not report.validation:
        return report.probe.advice if report.probe else _MEND
    return " ".join([_after_labels(report, report.validation), *outline.advice(report)[:1]]).strip()


def _after_labels(report: Report, found: Validation) -> str:
    gate, paired = report.gate, report.comparison
    if found.verdict == "INCONCLUSIVE":
        return "" if found.advice else "Add labels, or cure what left items unscored."
    if paired and paired.outcome == "WORSE":
        return (
            f"Keep the base, or mend the {count(len(paired.broken), 'item')} that the head broke."
        )
    if not gate.passed or gate.accepted:
        if not found.disagreements or all(e.passed for e in gate.checks if e.name == "kappa"):
            return _MEND
        wrong = count(len(found.disagreements), "disagreement")
        search = " `judgecal improve` searches for a better prompt." * bool(found.model)
        return f"Read the {wrong}, and mend the judge or the labels.{search}"
    if overview.has_drifted(report):
        return "Find out what changed since the earlier runs, starting with the model's version."
    if gate.caveats:
        return "Read the caveats before you rely on this judge."
    return "Use this judge on items like these. Check it again when its prompt or model changes."
