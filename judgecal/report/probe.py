"""What a report says about the probe."""

from judgecal.core.numbers import count, figure, percent
from judgecal.report.blocks import (
    Bar,
    Block,
    Histogram,
    Paragraph,
    Plot,
    Row,
    Table,
    bullets,
    paragraphs,
    section,
)
from judgecal.report.escape import code
from judgecal.results.probe import (
    CEILING,
    FLOOR,
    MIN_CORRELATION,
    RULES,
    RULES_SCALE,
    AcrossRuns,
    ItemSpread,
    Probe,
    Shape,
)
from judgecal.stats.estimate import Estimate

_MOST_VARIABLE = 5

DOMAIN_CAVEAT = (
    "The probe shows how a model picks numbers for these items alone. One that spreads its scores "
    "well here may still flatter your code reviews or summaries, so take a good regime as a reason "
    "to go on and validate against labels from your own work. A bad one rarely gets better there."
)


def regime(probe: Probe) -> str:
    if probe.tracks_items:
        return f"{probe.regime}, and the scores track the items."
    return f"The scores do not track the items; by their shape alone, {probe.regime}."


def summary(probe: Probe) -> list[Block]:
    """Where the scores don't track the items, the advice says so, and comes before the regime."""
    text = f"The probe's regime is {regime(probe)} {probe.advice}"
    if not probe.tracks_items:
        text = f"The probe found a fault. {probe.advice} By their shape alone: {probe.regime}."
    return [Paragraph(text), *bullets(*probe.warnings)]


def histogram(probe: Probe) -> Histogram:
    scores = probe.aggregate.across_runs
    tallest = max(scores.histogram.values())
    return Histogram(
        [
            Bar(score, n, percent(n / scores.n_total_scores), n / tallest)
            for score, n in sorted(scores.histogram.items())
        ]
    )


def measurements(probe: Probe) -> list[Block]:
    runs, scores = probe.aggregate, probe.aggregate.across_runs
    spread = figure(runs.mean_per_item_std, *_limits("mean_per_item_std"), digits=2)
    correlations = {
        "Intraclass correlation over the runs": probe.intraclass_correlation,
        "Spearman with the expected scores": probe.spearman,
    }
    return bullets(
        f"{count(runs.n_items, 'item')} of {code(probe.items_name)}, scored from {probe.scale_min} "
        f"to {probe.scale_max}" + (f" by {code(probe.model)}" if probe.model else ""),
        f"Runs: {runs.successful_runs:,} usable, {runs.failed_runs:,} failed",
        f"Scores: {scores.min} to {scores.max}, mean {figure(scores.mean, digits=2)}, "
        + _ends(scores),
        f"Mean per-item standard deviation: {spread}",
        _mapped(probe.shape) if probe.shape else None,
        *(
            f"{name}: {figure(value, MIN_CORRELATION)}"
            for name, value in correlations.items()
            if value is not None
        ),
    )


def _limits(name: str) -> list[float]:
    """Where the rules change their answer about a figure."""
    return [limit for rule in RULES for each, _, limit in rule.limits if each == name]


def _ends(scores: AcrossRuns | Shape) -> str:
    return (
        f"floor rate {figure(scores.floor_rate, *_limits('floor_rate'))}, "
        f"ceiling rate {figure(scores.ceiling_rate, *_limits('ceiling_rate'))}"
    )


def _mapped(shape: Shape) -> str:
    spread = figure(shape.mean_per_item_std, *_limits("mean_per_item_std"), digits=2)
    reach = figure(shape.range, *_limits("range"), digits=2)
    return f"On the rules' scale: range {reach}, {_ends(shape)}, standard deviation {spread}"


def details(probe: Probe) -> list[Block]:
    items = probe.aggregate.per_item
    variable = sorted((item for item in items if item.std), key=lambda item: -item.std)
    steady = paragraphs("Every item got the same score in every run.")
    return [
        *section("Histogram", [histogram(probe)]),
        *section("Per-item spread", _spread(probe, list(items))),
        *section("Most variable items", _spread(probe, variable[:_MOST_VARIABLE]) or steady),
        *section("Items with two modes", _two_modes(probe)),
        *section("Thresholds", _thresholds(probe)),
        *section("Other domains", paragraphs(DOMAIN_CAVEAT)),
    ]


def _spread(probe: Probe, items: list[ItemSpread]) -> list[Block]:
    rows = [
        Row(
            [
                str(item.index),
                code(item.item_text, 80),
                figure(item.mean, digits=2),
                figure(item.std, digits=2),
                f"{item.min} to {item.max}",
            ],
            Plot(
                Estimate(value=item.mean, low=item.min, high=item.max),
                (probe.scale_min, probe.scale_max),
            ),
        )
        for item in items
    ]
    return [Table(["Item", "Text", "Mean", "Std", "Range"], rows)] if rows else []


def _two_modes(probe: Probe) -> list[Block]:
    if probe.two_modes is None:
        runs = count(probe.aggregate.successful_runs, "run")
        return paragraphs(f"Not tested: {runs} are too few. Set `repeats` to 100 to look for them.")
    split = [item for item in probe.aggregate.per_item if item.index in probe.two_modes]
    if not split:
        return paragraphs("No item's scores fall into two separate groups.")
    meaning = "These items' scores fall into two groups, as if the model read them in two ways."
    return [*paragraphs(meaning), *_spread(probe, split)]


def _thresholds(probe: Probe) -> list[Block]:
    rows = [
        Row([rule.regime, rule.condition, "this run" if rule.regime == probe.regime else ""])
        for rule in RULES
    ]
    reading = (
        f"The first rule that holds names the regime. Scores are mapped onto {RULES_SCALE[0]} to "
        f"{RULES_SCALE[1]} first; the floor rate is the share at {FLOOR} or under, and the ceiling "
        f"rate the share at {CEILING} or over. Noise can satisfy the rules, so the scores must "
        f"also track the items, with each correlation at {MIN_CORRELATION} or more."
    )
    return [*paragraphs(reading), Table(["Regime", "Condition", "Met by"], rows)]
