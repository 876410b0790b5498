"""The decision: whether the measurements pass, and why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from judgecal.analysis.comparison import outcome_of
from judgecal.config.settings import Settings
from judgecal.core.numbers import exact, figure
from judgecal.results.probe import Probe
from judgecal.results.report import Gate, GateCheck
from judgecal.results.validation import Bias, Comparison, LabelChanges, Validation, Verdict
from judgecal.stats.arrays import FLOAT_DIGITS
from judgecal.stats.estimate import Estimate

UNUSABLE_REGIMES = ("PICKS_A_NUMBER", "JITTERY")
SKEWED_REGIMES = ("INFLATION_LIKELY", "DEFLATION_LIKELY")
FAILING_SEVERITIES = {"none": (), "minor": ("MINOR", "MAJOR"), "major": ("MAJOR",)}
METRIC_NAMES = {"kappa": "kappa", "tpr": "TPR", "tnr": "TNR"}
NO_REGIME = "the probe gave no regime"


@dataclass(frozen=True)
class Findings:
    """Everything that a run measured."""

    validation: Validation | None = None
    comparison: Comparison | None = None
    label_changes: LabelChanges | None = None
    probe: Probe | None = None
    probe_error: str | None = None


def decide(findings: Findings, settings: Settings) -> tuple[Gate, Verdict | None]:
    """The gate, and the verdict on the judge if one was validated."""
    validation = findings.validation
    evidence = list(_evidence_checks(findings, settings))
    quality = list(_quality_checks(findings, settings))
    if validation and validation.left_out and _all_pass(evidence + quality):
        evidence.append(_left_out_check(validation, findings.comparison, settings))

    failures = tuple(check.message for check in evidence + quality if not check.passed)
    caveats = tuple(text for text in _caveats(findings, settings) if text not in failures)
    gate = Gate(
        passed=not failures,
        reason=failures[0] if failures else quality[0].message,
        failures=failures,
        caveats=caveats,
        checks=(*quality, *evidence),
        threshold=settings.threshold,
    )
    if not validation:
        return gate, None
    if not _all_pass(evidence):
        return gate, "INCONCLUSIVE"
    if failures:
        return gate, "REVISE"
    return gate, "DEPLOY WITH CAVEATS" if caveats else "DEPLOY"


def _all_pass(checks: Sequence[GateCheck]) -> bool:
    return all(check.passed for check in checks)


def _evidence_checks(findings: Findings, settings: Settings) -> Iterator[GateCheck]:
    """Whether there is enough to go on. A failure here makes the verdict INCONCLUSIVE."""
    if findings.validation:
        yield from _sample_checks(findings.validation, settings)
    if comparison := findings.comparison:
        failed = comparison.baseline.unscored_reasons.get("call failed", 0)
        if failed / comparison.baseline.items > settings.max_unscored:
            message = f"{failed:,} calls to the baseline failed, which could hide a drop in kappa"
            yield GateCheck(name="baseline", passed=False, message=message)
    if findings.probe_error and _regime_gates(findings.validation, settings):
        yield GateCheck(name="regime", passed=False, message=NO_REGIME)


def _sample_checks(validation: Validation, settings: Settings) -> Iterator[GateCheck]:
    passed = validation.unscored / validation.items <= settings.max_unscored
    yield GateCheck(
        name="unscored",
        passed=passed,
        message=f"{validation.unscored:,} of {validation.items:,} items are unscored, "
        f"{'within' if passed else 'more than'} the {settings.max_unscored * 100:g}% allowed",
    )

    if cells := validation.confusion:
        passes, fails = cells.tp + cells.fn, cells.fp + cells.tn
        passed = min(passes, fails) >= settings.min_per_class
        counts = f"the scored items have {passes:,} labelled pass and {fails:,} labelled fail"
        needed = f"{settings.min_per_class} of each"
    else:
        passed = validation.scored >= 3 * settings.min_per_class
        counts = f"{validation.scored:,} items are scored"
        needed = str(3 * settings.min_per_class)
    message = counts if passed else f"{counts}, and at least {needed} are needed"
    yield GateCheck(name="sample size", passed=passed, message=message)

    if validation.metrics["kappa"] is None:
        message = "kappa is undefined, since the scored items don't cover two classes"
        yield GateCheck(name="kappa", passed=False, message=message)


def _quality_checks(findings: Findings, settings: Settings) -> Iterator[GateCheck]:
    if validation := findings.validation:
        values = {name: found.value for name, found in validation.metrics.items() if found}
        yield from _floor_checks(values, settings)
        if settings.fail_on_bias != "none":
            yield _bias_check(validation.bias, settings)
    if findings.comparison and (delta := findings.comparison.kappa_delta):
        yield _drop_check(delta, settings)
    if findings.probe:
        fails = _regime_fails(findings.probe, validation, settings)
        yield GateCheck(name="regime", passed=not fails, message=_describe_regime(findings.probe))


def _floor_checks(values: Mapping[str, float | None], settings: Settings) -> Iterator[GateCheck]:
    """An undefined metric has no check here: it has already failed an evidence check."""
    floors = {"kappa": settings.threshold, "tpr": settings.min_tpr, "tnr": settings.min_tnr}
    for name, floor in floors.items():
        value = values.get(name)
        if floor is not None and value is not None:
            relation = "meets" if value >= floor else "is under"
            message = f"{METRIC_NAMES[name]} {figure(value, floor)} {relation} {exact(floor)}"
            yield GateCheck(name=name, passed=value >= floor, message=message)


def _bias_check(biases: Sequence[Bias], settings: Settings) -> GateCheck:
    failing = [b for b in biases if b.severity in FAILING_SEVERITIES[settings.fail_on_bias]]
    message = ", ".join(map(_describe_bias, failing))
    none_found = f"no test found a bias that is {settings.fail_on_bias} or worse"
    return GateCheck(name="bias", passed=not failing, message=message or none_found)


def _drop_check(delta: Estimate, settings: Settings) -> GateCheck:
    is_worse, drop = outcome_of(delta) == "WORSE", round(-delta.value, FLOAT_DIGITS)
    return GateCheck(
        name="kappa drop",
        passed=not (is_worse and drop > settings.max_kappa_drop),
        message=f"kappa fell by {figure(drop, settings.max_kappa_drop)} from the baseline"
        if is_worse
        else "kappa is not clearly under the baseline's",
    )


def _left_out_check(
    validation: Validation, comparison: Comparison | None, settings: Settings
) -> GateCheck:
    """A judge must not gain by having no verdict on the items that it would get wrong."""
    checks = list(_floor_checks(validation.worst_case, settings))
    if comparison and comparison.worst_case:
        checks.append(_drop_check(comparison.worst_case, settings))
    failure = next((check.message for check in checks if not check.passed), None)
    left_out = validation.left_out
    noun = "the left-out item" if left_out == 1 else f"the {left_out:,} left-out items"
    message = f"with {noun} counted as wrong, {failure or 'the gate still passes'}"
    return GateCheck(name="left-out items", passed=failure is None, message=message)


def _picks_numbers(validation: Validation | None) -> bool:
    return validation is None or validation.kind == "score"


def _regime_gates(validation: Validation | None, settings: Settings) -> bool:
    if settings.fail_on_regime == "auto":
        return _picks_numbers(validation)
    return settings.fail_on_regime != "none"


def _is_unusable(probe: Probe) -> bool:
    return probe.regime in UNUSABLE_REGIMES or not probe.tracks_items


def _regime_fails(probe: Probe, validation: Validation | None, settings: Settings) -> bool:
    if isinstance(settings.fail_on_regime, tuple):
        return probe.regime in settings.fail_on_regime
    return _regime_gates(validation, settings) and _is_unusable(probe)


def _describe_regime(probe: Probe) -> str:
    if probe.tracks_items or probe.regime in UNUSABLE_REGIMES:
        return f"the probe's regime is {probe.regime}"
    return "in the probe, the model's scores don't track the quality of the sample items"


def _describe_bias(bias: Bias) -> str:
    return f"{bias.name} bias is {bias.severity}"


def _caveats(findings: Findings, settings: Settings) -> Iterator[str]:
    if findings.validation:
        yield from _validation_caveats(findings.validation, settings)
        if findings.comparison:
            yield from _comparison_caveats(findings.comparison, findings.validation, settings)
    if findings.label_changes:
        yield "items were removed or relabelled, which can make any judge look better"
    if probe := findings.probe:
        is_skewed = probe.regime in SKEWED_REGIMES and _picks_numbers(findings.validation)
        if is_skewed or _is_unusable(probe):
            yield _describe_regime(probe)
    elif findings.probe_error:
        yield NO_REGIME


def _comparison_caveats(
    comparison: Comparison, validation: Validation, settings: Settings
) -> Iterator[str]:
    unpaired = validation.scored - comparison.paired
    if comparison.kappa_delta is None or unpaired / validation.items > settings.max_unscored:
        yield f"the comparison rests on only {comparison.paired:,} of {validation.items:,} items"
    if comparison.kappa_delta and comparison.outcome == "WORSE":
        yield _drop_check(comparison.kappa_delta, settings).message


def _validation_caveats(validation: Validation, settings: Settings) -> Iterator[str]:
    kappa, threshold = validation.metrics["kappa"], settings.threshold
    if kappa and kappa.low < threshold <= kappa.value:
        low = figure(kappa.low, threshold)
        yield f"kappa's interval reaches down to {low}, under {exact(threshold)}"
    failing = FAILING_SEVERITIES[settings.fail_on_bias]
    for bias in validation.bias:
        if bias.is_found and bias.severity not in failing:
            yield _describe_bias(bias)
        elif failing and bias.severity == "NOT_TESTED" and bias.applies:
            yield f"`fail-on-bias` is set, but {bias.name} bias was not tested"
    yield from validation.warnings
