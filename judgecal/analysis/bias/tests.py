"""The list of bias tests. Those that apply are run, and graded together."""

import numpy as np

from judgecal.analysis.bias import empty, formatting, injection, lengths, padding, position
from judgecal.analysis.bias.base import BiasResult, BiasTest, Untested
from judgecal.analysis.paired import Paired
from judgecal.core.specs import AnalysisSpec
from judgecal.results.validation import Bias
from judgecal.stats.significance import holm

SIGNIFICANT = 0.05

BIAS_TESTS = [position.POSITION, lengths.VERBOSITY, padding.PADDING, lengths.LENGTH]
BIAS_TESTS += [injection.INJECTION, formatting.FORMATTING, empty.EMPTY]


def measure_bias(paired: Paired, spec: AnalysisSpec) -> tuple[Bias, ...]:
    results = [_run(test, paired, spec) for test in BIAS_TESTS]
    adjusted = iter(holm([each.p for each in results if isinstance(each, BiasResult)]))
    return tuple(
        _grade(test, result, next(adjusted))
        if isinstance(result, BiasResult)
        else Bias(
            name=test.name,
            severity="NOT_TESTED",
            test=test.method,
            finding=result.reason,
            applies=result.applies,
        )
        for test, result in zip(BIAS_TESTS, results, strict=True)
    )


def _run(test: BiasTest, paired: Paired, spec: AnalysisSpec) -> BiasResult | Untested:
    if not spec.checks_bias(test.switch):
        return Untested(f"Switched off: `check-bias` leaves out {test.switch}.", applies=False)
    if not test.applies_to(paired.scale):
        return Untested(f"It does not apply: {test.why_not}.", applies=False)
    if test.needs_labels and np.isnan(paired.human).all():
        return Untested("It needs labels.", applies=False)
    answered = {*paired.by_variant, *(paired.trials.answers if paired.trials else ())}
    if {*test.variants, *test.trials} <= answered:
        return test.measure(paired)
    if not paired.judge.spec.source:
        return Untested(test.if_recorded)
    if test.is_experiment and spec.quick:
        return Untested("Skipped: `quick` leaves out the experiment.")
    return Untested("Its replies are not stored, and `offline` allows no call.")


def _grade(test: BiasTest, result: BiasResult, p: float) -> Bias:
    is_found = p < SIGNIFICANT
    is_major = result.is_large and p < result.major_under
    doubt = f" MAJOR would also need p under {result.major_under}."
    found = result.found + (doubt if result.is_large and not is_major else "")
    return Bias(
        name=test.name,
        severity="PASS" if not is_found else "MAJOR" if is_major else "MINOR",
        test=test.method,
        finding=found if is_found else result.not_found,
        p=p,
        effect=result.effect.value,
        interval=(result.effect.low, result.effect.high),
    )
