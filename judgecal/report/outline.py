"""The sections of the full report, which the Markdown and the page share."""

from judgecal.core.numbers import count, money
from judgecal.report import changes, mistakes, probe, validation
from judgecal.report.blocks import Block, bullets, paragraphs, section
from judgecal.report.escape import code
from judgecal.report.headline import heading
from judgecal.results.report import Report
from judgecal.results.usage import Forecast, Usage


def title(report: Report) -> str:
    return "Evaluator Validation Report" if report.validation else "Calibration Probe Report"


def findings(report: Report) -> list[str]:
    """Why the gate failed, then what to beware of. A lone failure is already in the heading."""
    gate = report.gate
    failures = gate.failures if len(gate.failures) > 1 else ()
    return [
        *(f"Failure: {failure}" for failure in failures),
        *(f"Caveat: {caveat}" for caveat in gate.caveats),
    ]


def advice(report: Report) -> list[str]:
    return list(report.validation.advice) if report.validation else []


def probe_summary(report: Report) -> list[Block]:
    if report.probe:
        return probe.summary(report.probe)
    return paragraphs(probe_line(report))


def probe_line(report: Report) -> str:
    if report.probe:
        return " ".join([probe.regime(report.probe), *report.probe.warnings])
    return f"No regime. {report.probe_error}" if report.probe_error else ""


def spending(usage: Usage | Forecast) -> str:
    calls = count(usage.calls, "call")
    stored = f" and {count(usage.cached, 'stored reply', 'stored replies')}" if usage.cached else ""
    if not usage.calls:
        return f"No calls{stored}."
    price = "price unknown" if usage.cost_usd is None else money(usage.cost_usd)
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{calls}{stored}; {tokens}; {price}."


def usage(report: Report) -> str:
    """What was spent, and which versions answered."""
    answered = [
        f"{code(use.model)} answered as {', '.join(code(each, 80) for each in use.versions)}."
        if use.versions
        else f"{code(use.model)} gave no version."
        for use in report.usage.models
    ]
    return " ".join([spending(report.usage), *answered])


def notes(report: Report) -> list[str]:
    """Whatever else was noted on the way, once, unless a finding already says it."""
    noted = [
        *report.notes,
        *(note for use in report.usage.models for note in use.notes),
        *(report.validation.warnings if report.validation else ()),
    ]
    said = " ".join(findings(report))
    return [note for note in dict.fromkeys(noted) if note not in said]


def sections(report: Report) -> list[Block]:
    judged = [*changes.comparison(report), *changes.judges(report)]
    measured = (
        [*probe.measurements(report.probe), *probe.details(report.probe)] if report.probe else []
    )
    return [
        *section("Comparison", [*judged, *changes.items(report, "broken", "fixed")]),
        *section(
            "Label Changes", [*paragraphs(changes.label_summary(report)), *changes.labels(report)]
        ),
        *section("Trend", changes.trend(report)),
        *_validation_sections(report),
        *section("Calibration Probe", [*probe_summary(report), *measured]),
        *section("Notes", bullets(*notes(report))),
        *section("Usage", paragraphs(usage(report))),
    ]


def _validation_sections(report: Report) -> list[Block]:
    if not (found := report.validation):
        return []
    disagreements = [*paragraphs(mistakes.count_types(found) + "."), *mistakes.disagreements(found)]
    untested = paragraphs("No bias test was run.")
    unchanged = paragraphs("The results suggest no change to the prompt.")
    verdict = [*paragraphs(heading(report) + "."), *bullets(*advice(report))]
    return [
        *section("Dataset Statistics", validation.dataset(found)),
        *section("Classification Metrics", validation.metrics(found, report)),
        *section("Confusion Matrix", validation.matrix(found)),
        *section("Annotators", validation.annotators(found)),
        *section("Disagreement Analysis", disagreements),
        *section("Bias Detection Results", validation.bias(found) or untested),
        *section(f"Verdict: {found.verdict}", verdict),
        *section("Recommended Corrections", mistakes.corrections(found) or unchanged),
    ]
