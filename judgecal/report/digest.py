"""What a comment says about one check: a screenful in the open, and the rest in folds."""

from judgecal.core.numbers import count
from judgecal.report import (
    base,
    changes,
    cutoff,
    mistakes,
    outline,
    probe,
    screening,
    shortlist,
    slices,
    validation,
)
from judgecal.report.blocks import Block, Glimpse, bullets, fold, paragraphs
from judgecal.report.headline import first_lines
from judgecal.results.report import Report
from judgecal.results.screening import Screening
from judgecal.results.validation import Validation
from judgecal.scales.kinds import SCALES

_FEW = 3
_LONGEST_DIFF = 6000


def result(check: Report) -> list[Block]:
    """What failed or was accepted, what to do next, and any drift."""
    drift = check.trend.findings if check.trend else ()
    return [
        *shortlist.summary(check.shortlist),
        *bullets(*outline.suggestion(check), *outline.failures(check)),
        *paragraphs(changes.trend_summary(check)),
        *bullets(*drift),
    ]


def evidence(check: Report) -> list[Block]:
    """What changed and what that broke, then how the judge stands."""
    broken = changes.items(check, "broken")
    return [
        *paragraphs(base.summary(check)),
        *base.diff_start(check),
        *paragraphs(changes.outcome(check)),
        *(Glimpse(items.first(_FEW)) for items in broken),
        *paragraphs(changes.label_summary(check), *first_lines(check)[:1], changes.cost(check)),
        *_standing(check),
        *slices.brief(check, _FEW),
        *bullets(*outline.caveats(check), *outline.advice(check), *check.notes),
    ]


def _standing(check: Report) -> list[Block]:
    if not (found := check.validation or check.screening):
        return outline.probe_summary(check)
    probed = outline.probe_line(check)
    if check.probe and not SCALES[found.kind].picks_numbers:
        probed = probe.regime(check.probe)
    verdict = f"Verdict: {check.validation.verdict}." if check.validation else ""
    parts = (verdict, found.reading, probed and f"Probe: {probed}")
    line = " ".join(filter(None, parts))
    return [*paragraphs(line), *validation.bias([test for test in found.bias if test.is_found])]


def folds(check: Report) -> list[Block]:
    paired, found = check.comparison, check.validation
    broken, fixed = (len(paired.broken), len(paired.fixed)) if paired else (0, 0)
    whole_diff = base.diff(check, _LONGEST_DIFF)
    notes = [note for note in outline.notes(check) if note not in check.notes]
    details = [
        *paragraphs(*(e for e in first_lines(check)[1:] if found and e != found.reading)),
        *changes.comparison_table(check),
        *slices.changes(check),
        *fold("The prompt's diff", whole_diff if whole_diff != base.diff_start(check) else []),
        *fold(count(fixed, "fixed item"), changes.items(check, "fixed")),
        *fold("Removed or relabelled items", changes.labels(check)),
        *fold("Earlier runs", changes.trend_table(check)),
        *(_validation_folds(check, found) if found else []),
        *(_screening_folds(check.screening) if check.screening else []),
        *fold("The probe's scores", _scores(check)),
        *bullets(*notes),
    ]
    wrong = fold(mistakes.count_types(found), mistakes.disagreements(found)) if found else []
    if broke := fold(count(broken, "broken item"), changes.items(check, "broken")):
        return [*broke, *fold("Details", [*details, *wrong])]
    return [*wrong, *fold("Details", details)]


def _validation_folds(check: Report, found: Validation) -> list[Block]:
    clean = validation.bias([test for test in found.bias if not test.is_found])
    figures = [*validation.metrics(found, check), *validation.matrix(found)]
    return [
        *fold("Suggested changes to the prompt", mistakes.corrections(found)),
        *fold("Metrics and confusion matrix", figures),
        *fold("Slices", slices.slices(check)),
        *fold("Cut-off", cutoff.cut_off(found)),
        *fold("Bias tests that found nothing", clean),
        *fold("Annotators", validation.annotators(found)),
        *fold("Judge and labels", [*changes.judges(check), *validation.dataset(found)]),
    ]


def _screening_folds(found: Screening) -> list[Block]:
    clean = validation.bias([test for test in found.bias if not test.is_found])
    return [
        *fold("Suggested changes to the prompt", mistakes.corrections(found)),
        *fold("Verdicts", screening.verdicts(found)),
        *fold("Bias tests that found nothing", clean),
        *fold("Judge and data", screening.dataset(found)),
    ]


def _scores(check: Report) -> list[Block]:
    """The probe says little about a judge that picks no numbers, so one line is enough there."""
    scores, found = check.probe, check.validation or check.screening
    if not scores or (found and not SCALES[found.kind].picks_numbers):
        return []
    advice = paragraphs(scores.advice if found else "")
    return [*advice, *probe.measurements(scores), probe.histogram(scores)]
