"""Runs the bias tests that apply, and grades them together."""

from collections.abc import Callable

from judgecal.analysis.associations import length_bias, verbosity_bias
from judgecal.analysis.evidence import Evidence
from judgecal.analysis.experiments import padding_bias, position_bias
from judgecal.analysis.finding import Finding, Untested
from judgecal.config.settings import Settings
from judgecal.results.validation import Bias
from judgecal.stats.significance import holm

SIGNIFICANT = 0.05

_TESTS: dict[str, tuple[str, str, Callable[[Evidence], Finding | Untested]]] = {
    # name: its word in check-bias, its method, its function
    "position": ("position", "McNemar", position_bias),
    "verbosity": ("verbosity", "Partial correlation", verbosity_bias),
    "padding": ("verbosity", "Sign test", padding_bias),
    "length": ("length", "Stratified ANOVA", length_bias),
}


def measure_bias(evidence: Evidence, settings: Settings) -> tuple[Bias, ...]:
    results = {
        name: run(evidence)
        if settings.checks_bias(switch)
        else Untested(f"Switched off: `check-bias` leaves out {switch}.", applies=False)
        for name, (switch, _, run) in _TESTS.items()
    }
    raw = {name: result.p for name, result in results.items() if isinstance(result, Finding)}
    adjusted = dict(zip(raw, holm(list(raw.values())), strict=True))
    return tuple(
        _grade(name, result, adjusted[name]) if isinstance(result, Finding) else _skip(name, result)
        for name, result in results.items()
    )


def _skip(name: str, why: Untested) -> Bias:
    test = _TESTS[name][1]
    return Bias(
        name=name, severity="NOT_TESTED", test=test, finding=why.reason, applies=why.applies
    )


def _grade(name: str, finding: Finding, p: float) -> Bias:
    is_found = p < SIGNIFICANT
    is_major = finding.is_large and p < finding.major_under
    doubt = f" MAJOR would also need p under {finding.major_under}."
    found = finding.found + (doubt if finding.is_large and not is_major else "")
    return Bias(
        name=name,
        severity="PASS" if not is_found else "MAJOR" if is_major else "MINOR",
        test=_TESTS[name][1],
        finding=found if is_found else finding.not_found,
        p=p,
        effect=finding.effect.value,
        interval=(finding.effect.low, finding.effect.high),
    )
