"""The lines that every report opens with."""

from judgecal.core.numbers import count, exact, interval, percent, point
from judgecal.report import escape
from judgecal.results.report import Report
from judgecal.results.screening import Screening
from judgecal.results.validation import Validation
from judgecal.scales.kinds import SCALES

OUTCOMES = {"BETTER": "better", "WORSE": "worse", "NO_CLEAR_CHANGE": "no clear change"}
_RESULTS = {"pass": "Passed", "caveat": "Passed with caveats", "fail": "Failed"}


def plain_heading(report: Report) -> str:
    """One plain line: pass or fail, and why."""
    return escape.unquoted(heading(report))


def name(report: Report) -> str:
    return escape.code(report.name, 60)


def tone(report: Report) -> str:
    if not report.gate.passed:
        return "caveat" if report.gate.only_reports else "fail"
    return "caveat" if report.gate.caveats or report.gate.accepted else "pass"


def heading(report: Report) -> str:
    reason, base = report.gate.reason, report.base
    if base and not base.is_compared and base.reason not in reason:
        reason += f"; {base.reason}"
    labelled = [part for part in report.parts if not part.screening]
    if uncompared := sum(not part.base.is_compared for part in labelled if part.base):
        reason += f" ({uncompared:,} not compared)"
    if unlabelled := len(report.parts) - len(labelled):
        reason += f" ({unlabelled:,} with no labels)"
    return f"{result(report)}: {reason}"


def result(report: Report) -> str:
    """Such as "Failed (worse)"."""
    remark = " (not compared)" if report.base and not report.base.is_compared else ""
    if report.gate.unfinished:
        return "Unfinished"
    if report.gate.only_reports:
        return "Not blocking"
    if all(check.screening for check in report.checks):
        accepted = " (accepted)" * bool(report.gate.accepted)
        return f"Not validated{accepted}" if report.gate.passed else "Failed (no labels)"
    if report.gate.passed and report.gate.accepted:
        return f"Passed (accepted){remark}"
    if report.comparison and report.validation and report.validation.verdict != "INCONCLUSIVE":
        remark = remark or f" ({OUTCOMES[report.comparison.outcome]})"
    return f"{_RESULTS[tone(report)]}{remark}"


def first_lines(report: Report) -> list[str]:
    if found := report.screening:
        return [_screened(found), found.reading]
    if not (validation := report.validation):
        return []
    lines = [
        _kappa(validation, report.gate.threshold),
        _weighting(validation),
        validation.clustering,
        _meaning(validation, report),
        validation.reading,
    ]
    return [line for line in lines if line]


def marks(report: Report, metric: str) -> tuple[float, ...]:
    """The values that a metric must not be rounded onto."""
    if metric == "kappa":
        return (report.gate.threshold,)
    estimate = report.validation.metrics.get(metric) if report.validation else None
    missed = any(check.name == metric and not check.passed for check in report.gate.checks)
    # A rate that is under its minimum is never rounded up to a whole per cent.
    return (round(estimate.value, 2),) if estimate and missed else ()


def _screened(found: Screening) -> str:
    tested = [each for each in found.bias if each.severity != "NOT_TESTED"]
    flagged = ", ".join(f"{each.name} bias" for each in tested if each.is_found)
    outcome = f", and found {flagged or 'none'}" * bool(tested)
    whole = f" of the {total:,}" if (total := found.dataset.sampled_from) else ""
    return (
        f"The judge was tried on {found.items:,}{whole} items, with {found.unscored:,} unscored. "
        f"The run tested for {count(len(tested), 'bias', 'biases')}{outcome}. "
        "Without labels, nothing here shows that its verdicts are right."
    )


def _kappa(validation: Validation, threshold: float) -> str:
    left_out = f"{validation.unscored:,} of {count(validation.items, 'item')} unscored"
    if validation.in_prompt:
        left_out += f" and {len(validation.in_prompt):,} left out for being in the prompt"
    if tied := validation.dataset.no_consensus:
        left_out += f", and {tied:,} more left out because their annotators tie"
    kappa = validation.metrics.get("kappa")
    opening = f"{SCALES[validation.kind].kappa_name} is {point(kappa, threshold)}, with {left_out}."
    if kappa is None:
        return opening
    side = "straddles"
    if kappa.low >= threshold:
        side = "clears"
    elif kappa.high < threshold:
        side = "lies under"
    return (
        f"{opening} Its 95% interval, {interval(kappa, threshold)}, "
        f"{side} the threshold of {exact(threshold)}."
    )


def _weighting(validation: Validation) -> str:
    if not (sampling := validation.dataset.sampling):
        return ""
    chosen, pools = sum(sampling.pools.values()), len(sampling.pools)
    line = (
        f"`judgecal label` chose {count(chosen, 'item')} from "
        f"{'a pool' if pools == 1 else f'{pools} pools'}, so rates, intervals and tests are "
        "weighted, and counts are not."
    )
    others = f" The other {sampling.uncoded:,} are taken for a uniform sample."
    return line + others * bool(sampling.uncoded)


def _meaning(validation: Validation, report: Report) -> str:
    values = {key: estimate.value for key, estimate in validation.metrics.items() if estimate}
    return SCALES[validation.kind].describe(
        values, lambda metric: percent(values[metric], *marks(report, metric))
    )
