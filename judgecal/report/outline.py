"""The sections of the full report, which the Markdown and the page share."""

from collections.abc import Iterator, Sequence

from judgecal.core.numbers import count, money
from judgecal.report import (
    base,
    changes,
    cutoff,
    mistakes,
    overview,
    probe,
    screening,
    shortlist,
    slices,
    validation,
)
from judgecal.report.blocks import Block, Fold, Section, bullets, paragraphs, section
from judgecal.report.escape import code
from judgecal.report.headline import first_lines, heading, name
from judgecal.results.report import Report
from judgecal.results.usage import Forecast, Usage


def title(report: Report) -> str:
    if all(check.screening for check in report.checks):
        return "Report Without Labels"
    is_probe = (report.probe or report.probe_error) and not report.validation
    return "Calibration Probe Report" if is_probe else "Evaluator Validation Report"


def findings(report: Report) -> list[str]:
    return [*failures(report), *caveats(report)]


def failures(report: Report) -> list[str]:
    """What failed or was accepted, and the next step. A lone failure is already in the heading."""
    gate = report.gate
    failed = () if gate.failures == (gate.reason,) else gate.failures
    return [
        *(f"Failure: {failure}" for failure in failed),
        *(f"Accepted with the label `judgecal-accept`: {failure}" for failure in gate.accepted),
        *([f"Next step: {gate.next_step}"] if gate.next_step else []),
    ]


def caveats(report: Report) -> list[str]:
    return [
        f"Caveat: {caveat}"
        for caveat in report.gate.caveats
        if caveat != report.gate.reason or not report.screening
    ]


def opening(report: Report) -> list[Block]:
    """What comes before the sections."""
    return [*paragraphs(heading(report) + ".", *first_lines(report)), *standing(report)]


def standing(report: Report) -> list[Block]:
    """A row for each of several checks, and the findings."""
    table = [overview.table(report)] if report.has_several_checks else []
    return [
        *table,
        *shortlist.summary(report.shortlist),
        *bullets(*suggestion(report), *findings(report)),
    ]


def suggestion(report: Report) -> list[str]:
    """The settings that would read the replies. Nothing else matters until they are tried."""
    found = report.validation
    return [found.advice[0]] if found and found.suggested_settings else []


def advice(report: Report) -> list[str]:
    found = report.validation or report.screening
    return list(found.advice[len(suggestion(report)) :]) if found else []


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
    unseen = ""
    if isinstance(usage, Usage) and usage.unrelayed_items:
        unseen = (
            f" {count(usage.unrelayed_items, 'item')} made no call through judgecal. What they "
            "cost is unknown, and no cap held it."
        )
    if not usage.calls:
        return f"No calls{stored}.{unseen}" if stored or not unseen else unseen.lstrip()
    price = "price unknown" if usage.cost_usd is None else money(usage.cost_usd)
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{calls}{stored}; {tokens}; {price}.{unseen}"


def cost_range(forecast: Forecast) -> str:
    low, high = forecast.cost_low_usd, forecast.cost_high_usd
    if low is None or not high:
        return ""
    return (
        f"Range: {money(low)} to {money(high)}, by how long the replies and any reasoning are. "
        "Only `max-cost` is a limit."
    )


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


def sections(report: Report, *, folded: bool = False) -> list[Section]:
    """Several checks get a section each, in which their own sections may be `folded`."""
    noun = "Model" if report.shortlist else "Check"
    checks = (_check_section(each, noun, folded) for each in _parts(report))
    return [*checks, *_sections(report)]


def every_check(report: Report) -> Iterator[Report]:
    """It, its parts and theirs."""
    yield report
    for each in _parts(report):
        yield from every_check(each)


def _parts(report: Report) -> Sequence[Report]:
    return overview.in_order(report) if report.has_several_checks else report.parts


def _check_section(check: Report, noun: str, folded: bool) -> Section:
    own = sections(check)
    inner = [Fold(each.title, each.blocks, each.check) if folded else each for each in own]
    title = f"{'Criterion' if check.criterion else noun} {name(check)}"
    return Section(title, [*opening(check), *inner], check.name)


def _sections(report: Report) -> list[Section]:
    costs = paragraphs(changes.cost(report) if report.comparison else "")
    judged = [*changes.comparison(report), *slices.changes(report), *costs, *changes.judges(report)]
    measured = (
        [*probe.measurements(report.probe), *probe.details(report.probe)] if report.probe else []
    )
    return [
        *section("Base", base.details(report)),
        *section("Comparison", [*judged, *changes.items(report, "broken", "fixed")]),
        *section(
            "Label Changes", [*paragraphs(changes.label_summary(report)), *changes.labels(report)]
        ),
        *section("Trend", changes.trend(report)),
        *_validation_sections(report),
        *_screening_sections(report),
        *section("Calibration Probe", [*probe_summary(report), *measured]),
        *section("Notes", bullets(*notes(report))),
        *section("Usage", paragraphs(usage(report))),
    ]


def _screening_sections(report: Report) -> list[Section]:
    if not (found := report.screening):
        return []
    return [
        *section("Dataset Statistics", [*screening.dataset(found), *bullets(*advice(report))]),
        *section("Verdicts", screening.verdicts(found)),
        *section("Bias Detection Results", validation.bias(found.bias)),
        *section("Recommended Corrections", mistakes.corrections(found)),
    ]


def _validation_sections(report: Report) -> list[Section]:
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
        *section("Slices", slices.slices(report)),
        *section("Cut-off", cutoff.cut_off(found)),
        *section("Annotators", validation.annotators(found)),
        *section("Disagreement Analysis", disagreements),
        *section("Bias Detection Results", validation.bias(found.bias) or untested),
        *section(f"Verdict: {found.verdict}", verdict),
        *section("Recommended Corrections", mistakes.corrections(found) or unchanged),
    ]
