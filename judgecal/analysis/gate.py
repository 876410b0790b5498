"""The decision: whether the measurements pass, and why."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from judgecal.analysis.advice import is_inverted
from judgecal.analysis.comparison import outcome_of
from judgecal.analysis.slices.rules import left_out_failure, slice_caveats, slice_checks
from judgecal.analysis.weights import sampling_failure
from judgecal.core.numbers import count, exact, figure, percent
from judgecal.core.specs import GateSpec
from judgecal.errors import InputError, RunError
from judgecal.results.probe import Probe
from judgecal.results.report import Base, Gate, GateCheck
from judgecal.results.screening import Screening
from judgecal.results.validation import Bias, Comparison, LabelChanges, Recommendation, Validation
from judgecal.scales.base import Scale
from judgecal.scales.kinds import SCALES
from judgecal.stats.arrays import FLOAT_DIGITS
from judgecal.stats.estimate import Estimate

UNUSABLE_REGIMES = ("PICKS_A_NUMBER", "JITTERY")
SKEWED_REGIMES = ("INFLATION_LIKELY", "DEFLATION_LIKELY")
FAILING_SEVERITIES = {"none": (), "minor": ("MINOR", "MAJOR"), "major": ("MAJOR",)}
METRIC_NAMES = {"kappa": "kappa", "tpr": "TPR", "tnr": "TNR"}
DROP = "kappa drop"
SAMPLE_SIZE, SAMPLING = "sample size", "sampling"
ON_BASE = "base: "
"""Starts the name of a rule that only the base's gate or labels break."""
NO_REGIME = "the probe gave no regime"
NO_LABELS = "there are no labels, so agreement with people was not measured"


@dataclass(frozen=True)
class Measurements:
    """Everything that a run measured."""

    validation: Validation | None = None
    comparison: Comparison | None = None
    label_changes: LabelChanges | None = None
    probe: Probe | None = None
    probe_error: str | None = None
    base: Base | None = None
    on_base_terms: Sequence[GateCheck] = ()
    """The rules that the judge breaks under the base's gate, or on the base's labels."""
    screening: Screening | None = None
    is_reweighted: bool = False
    """Whether a label of the base has another sampling code now, or none."""

    @property
    def judge(self) -> Validation | Screening | None:
        return self.validation or self.screening

    def with_probe(self, result: Probe | RunError) -> "Measurements":
        if isinstance(result, Probe):
            return replace(self, probe=result, probe_error=None)
        return replace(self, probe=None, probe_error=str(result))


def check_gates_apply(spec: GateSpec, scale: Scale, source: str) -> None:
    if not scale.has_rates and (spec.min_tpr or spec.min_tnr):
        raise InputError(
            f"`min-tpr` and `min-tnr` are for pass/fail labels, and {source} holds labels "
            f"of the kind {scale.kind}. Unset them; `threshold` gates every kind."
        )


def decide(measured: Measurements, spec: GateSpec) -> tuple[Gate, Recommendation | None]:
    """The gate, and the verdict on the judge if one was validated."""
    validation = measured.validation
    evidence = list(_evidence_checks(measured, spec))
    quality = list(_quality_checks(measured, spec))
    if validation and validation.left_out and _all_pass(evidence + quality):
        evidence.append(_left_out_check(validation, measured.comparison, spec))
    # A rule that is broken anyway needs no second message.
    broken = {check.name for check in evidence + quality if not check.passed}
    for check in measured.on_base_terms:
        if check.name not in broken:
            broken.add(check.name)
            quality.append(check.model_copy(update={"name": f"{ON_BASE}{check.name}"}))

    failures = tuple(check.message for check in evidence + quality if not check.passed)
    caveats = tuple(text for text in _caveats(measured, spec) if text not in failures)
    passes = [NO_LABELS] if measured.screening else [check.message for check in quality]
    gate = Gate(
        passed=not failures,
        reason=next(iter([*failures, *passes]), ""),
        failures=failures,
        caveats=caveats,
        checks=(*quality, *evidence),
        threshold=spec.threshold,
        unfinished=_is_the_providers_fault(measured, evidence + quality, spec),
    )
    if not validation:
        return gate, None
    if not _all_pass(evidence):
        return gate, "INCONCLUSIVE"
    if failures:
        return gate, "REVISE"
    return gate, "DEPLOY WITH CAVEATS" if caveats else "DEPLOY"


def _is_the_providers_fault(
    measured: Measurements, checks: Sequence[GateCheck], spec: GateSpec
) -> bool:
    """Whether it failed on a mixture of models, or only for want of the calls that failed."""
    broken = {check.name.removeprefix(ON_BASE) for check in checks if not check.passed}
    judges = (measured.judge, measured.comparison and measured.comparison.baseline)
    lost = [each.unscored_share("call failed") for each in judges if each and each.model]
    is_for_want = any(lost) and broken <= {"unscored", "left-out items", SAMPLE_SIZE}
    return bool(broken) and (
        is_for_want or "models" in broken or max(lost, default=0) > spec.max_unscored
    )


def _describe_models(validation: Validation) -> str:
    return ", ".join(
        f"`{each.model}` ({count(each.items, 'item')}, {each.misses:,} missed)"
        if each.items
        else f"`{each.model}` (in the bias tests)"
        for each in validation.answered_by
    )


def _all_pass(checks: Sequence[GateCheck]) -> bool:
    return all(check.passed for check in checks)


def _evidence_checks(measured: Measurements, spec: GateSpec) -> Iterator[GateCheck]:
    """Whether there is enough to go on. A failure here makes the verdict INCONCLUSIVE."""
    baseline = measured.comparison and measured.comparison.baseline
    for whose, judge in (("", measured.validation), (" for the baseline", baseline)):
        if judge and judge.models_differ:
            message = f"models that judge differently answered{whose}: {_describe_models(judge)}"
            yield GateCheck(name="models", passed=False, message=message)
    if measured.base and measured.base.status == "unavailable":
        yield GateCheck(name="comparison", passed=False, message=measured.base.reason)
    if measured.judge:
        yield _unscored_check(measured.judge, spec)
    if measured.validation:
        yield from _sample_checks(measured.validation, spec)
    if comparison := measured.comparison:
        failed = comparison.baseline.unscored_reasons.get("call failed", 0)
        if comparison.baseline.unscored_share("call failed") > spec.max_unscored:
            message = f"{failed:,} calls to the baseline failed, which could hide a drop in kappa"
            yield GateCheck(name="baseline", passed=False, message=message)
        if measured.validation and _may_be_misread(comparison.baseline, measured.validation):
            message = (
                "the baseline says the opposite of the labels so surely that it may be the better "
                "judge; if its yes is a fail, set its `pass-label` or `verdict-map` first"
            )
            yield GateCheck(name="baseline", passed=False, message=message)
    if measured.probe_error and _regime_gates(measured.judge, spec):
        yield GateCheck(name="regime", passed=False, message=NO_REGIME)


def _may_be_misread(baseline: Validation, candidate: Validation) -> bool:
    before, after = baseline.metrics["kappa"], candidate.metrics["kappa"]
    return bool(before and after and is_inverted(before) and -before.value > after.high)


def _unscored_check(judge: Validation | Screening, spec: GateSpec) -> GateCheck:
    share, is_weighted = (
        judge.unscored_share(),
        isinstance(judge, Validation) and judge.unscored_shares,
    )
    passed = share <= spec.max_unscored
    weighted = f"which stand for {percent(share, spec.max_unscored)} of the pool, "
    return GateCheck(
        name="unscored",
        passed=passed,
        message=f"{judge.unscored:,} of {judge.items:,} items are unscored, "
        f"{weighted if is_weighted else ''}"
        f"{'within' if passed else 'more than'} the {spec.max_unscored * 100:g}% allowed",
    )


def _sample_checks(validation: Validation, spec: GateSpec) -> Iterator[GateCheck]:
    if cells := validation.confusion:
        passes, fails = cells.tp + cells.fn, cells.fp + cells.tn
        passed = min(passes, fails) >= spec.min_per_class
        counts = f"the scored items have {passes:,} labelled pass and {fails:,} labelled fail"
        needed = f"{spec.min_per_class} of each"
    else:
        passed = validation.scored >= 3 * spec.min_per_class
        counts = f"{validation.scored:,} items are scored"
        needed = str(3 * spec.min_per_class)
    message = counts if passed else f"{counts}, and at least {needed} are needed"
    yield GateCheck(name=SAMPLE_SIZE, passed=passed, message=message)
    if sampling := validation.dataset.sampling:
        failure = sampling_failure(sampling, spec)
        message = failure or "the chosen labels stand for their pool"
        yield GateCheck(name=SAMPLING, passed=not failure, message=message)

    if validation.metrics["kappa"] is None:
        message = "kappa is undefined, since the scored items don't cover two classes"
        yield GateCheck(name="kappa", passed=False, message=message)


def _quality_checks(measured: Measurements, spec: GateSpec) -> Iterator[GateCheck]:
    if validation := measured.validation:
        values = {name: found.value for name, found in validation.metrics.items() if found}
        yield from _floor_checks(values, spec)
    if measured.judge and spec.fail_on_bias != "none":
        yield _bias_check(measured.judge, spec)
    if measured.comparison and (delta := measured.comparison.kappa_delta):
        yield _drop_check(delta, spec)
    yield from slice_checks(measured.validation, measured.comparison, spec)
    if measured.probe:
        fails = _regime_fails(measured.probe, measured.judge, spec)
        yield GateCheck(name="regime", passed=not fails, message=_describe_regime(measured.probe))


def floors_of(spec: GateSpec) -> dict[str, float]:
    floors = {"kappa": spec.threshold, "tpr": spec.min_tpr, "tnr": spec.min_tnr}
    return {name: floor for name, floor in floors.items() if floor is not None}


def _floor_checks(values: Mapping[str, float | None], spec: GateSpec) -> Iterator[GateCheck]:
    """An undefined metric has no check here: it has already failed an evidence check."""
    for name, floor in floors_of(spec).items():
        if (value := values.get(name)) is not None:
            relation = "meets" if value >= floor else "is under"
            message = f"{METRIC_NAMES[name]} {figure(value, floor)} {relation} {exact(floor)}"
            yield GateCheck(name=name, passed=value >= floor, message=message)


def _bias_check(judge: Validation | Screening, spec: GateSpec) -> GateCheck:
    biases = judge.bias
    # With no labels, no other rule asks for enough items.
    if isinstance(judge, Screening) and all(b.severity == "NOT_TESTED" for b in biases):
        message = "`fail-on-bias` is set, but no bias could be tested"
        return GateCheck(name="bias", passed=False, message=message)
    # No column that is added to the labels may get a judge past this rule.
    severities = FAILING_SEVERITIES[spec.fail_on_bias]
    failing = [b for b in biases if (b.with_slices or b.severity) in severities]
    message = ", ".join(map(_describe_bias, failing))
    none_found = f"no test found a bias that is {spec.fail_on_bias} or worse"
    return GateCheck(name="bias", passed=not failing, message=message or none_found)


def _drop_check(delta: Estimate, spec: GateSpec) -> GateCheck:
    is_worse, drop = outcome_of(delta) == "WORSE", round(-delta.value, FLOAT_DIGITS)
    return GateCheck(
        name=DROP,
        passed=not (is_worse and drop > spec.max_kappa_drop),
        message=f"kappa fell by {figure(drop, spec.max_kappa_drop)} from the baseline"
        if is_worse
        else "kappa is not clearly under the baseline's",
    )


def _left_out_check(
    validation: Validation, comparison: Comparison | None, spec: GateSpec
) -> GateCheck:
    """A judge must not gain by having no verdict on the items that it would get wrong."""
    checks = list(_floor_checks(validation.worst_case, spec))
    if comparison and comparison.worst_case:
        checks.append(_drop_check(comparison.worst_case, spec))
    failure = next((check.message for check in checks if not check.passed), None)
    failure = failure or left_out_failure(validation, spec)
    left_out = validation.left_out
    noun = "the left-out item" if left_out == 1 else f"the {left_out:,} left-out items"
    message = f"with {noun} counted as wrong, {failure or 'the gate still passes'}"
    return GateCheck(name="left-out items", passed=failure is None, message=message)


def _picks_numbers(judge: Validation | Screening | None) -> bool:
    return judge is None or SCALES[judge.kind].picks_numbers


def _regime_gates(judge: Validation | Screening | None, spec: GateSpec) -> bool:
    return spec.gates_regime(_picks_numbers(judge))


def _is_unusable(probe: Probe) -> bool:
    return probe.regime in UNUSABLE_REGIMES or not probe.tracks_items


def _regime_fails(probe: Probe, judge: Validation | Screening | None, spec: GateSpec) -> bool:
    if isinstance(spec.fail_on_regime, tuple):
        return probe.regime in spec.fail_on_regime
    return _regime_gates(judge, spec) and _is_unusable(probe)


def _describe_regime(probe: Probe) -> str:
    if probe.tracks_items or probe.regime in UNUSABLE_REGIMES:
        return f"the probe's regime is {probe.regime}"
    return "in the probe, the model's scores don't track the quality of the sample items"


def _describe_bias(bias: Bias) -> str:
    if bias.with_slices:
        return f"{bias.name} bias is {bias.with_slices}, though a weak slice may be the cause"
    return f"{bias.name} bias is {bias.severity}"


def _caveats(measured: Measurements, spec: GateSpec) -> Iterator[str]:
    if measured.validation:
        yield from slice_caveats(measured.validation, measured.comparison, spec)
        yield from _validation_caveats(measured.validation, spec)
        if measured.comparison:
            yield from _comparison_caveats(measured.comparison, measured.validation, spec)
    if measured.screening:
        yield NO_LABELS
        yield from _finding_caveats(measured.screening, spec)
    if measured.label_changes:
        yield "items were removed or relabelled, which can make any judge look better"
    if measured.is_reweighted:
        yield "labels have lost or changed their `sampling_code`, which alters every figure"
    if not _picks_numbers(measured.judge):
        return
    if (probe := measured.probe) and (probe.regime in SKEWED_REGIMES or _is_unusable(probe)):
        yield _describe_regime(probe)
    elif measured.probe_error:
        yield NO_REGIME


def _comparison_caveats(
    comparison: Comparison, validation: Validation, spec: GateSpec
) -> Iterator[str]:
    if comparison.kappa_delta is None or comparison.unpaired_share > spec.max_unscored:
        yield f"the comparison rests on only {comparison.paired:,} of {validation.items:,} items"
    if is_inverted(comparison.baseline.metrics["kappa"]):
        yield "the baseline mostly says the opposite of the labels, so its replies may be misread"
    if comparison.kappa_delta and comparison.outcome == "WORSE":
        yield _drop_check(comparison.kappa_delta, spec).message
    elif (plain := comparison.plain_delta) and outcome_of(plain) == "WORSE":
        allowances = {"clusters": validation.clusters, "several criteria": comparison.level > 0.95}
        allowed_for = " and ".join(name for name, applies in allowances.items() if applies)
        yield (
            f"kappa fell by {figure(-plain.value)}, with {count(len(comparison.broken), 'item')} "
            f"broken, which would count as worse but for the allowance for {allowed_for}"
        )


def _validation_caveats(validation: Validation, spec: GateSpec) -> Iterator[str]:
    kappa, threshold = validation.metrics["kappa"], spec.threshold
    if len(validation.answered_by) > 1 and not validation.models_differ:
        yield f"several models answered: {_describe_models(validation)}"
    if kappa and kappa.low < threshold <= kappa.value:
        low = figure(kappa.low, threshold)
        yield f"kappa's interval reaches down to {low}, under {exact(threshold)}"
    yield from _finding_caveats(validation, spec)


def _finding_caveats(judge: Validation | Screening, spec: GateSpec) -> Iterator[str]:
    failing = FAILING_SEVERITIES[spec.fail_on_bias]
    for bias in judge.bias:
        if bias.is_found and bias.severity not in failing:
            yield _describe_bias(bias)
        elif failing and bias.severity == "NOT_TESTED" and bias.applies:
            yield f"`fail-on-bias` is set, but {bias.name} bias was not tested"
    yield from judge.warnings
