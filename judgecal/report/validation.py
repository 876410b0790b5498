"""What a report says about a validation's figures."""

from collections.abc import Iterable, Sequence

from judgecal.core import numbers
from judgecal.core.numbers import count, estimated, figure, interval, percent, point
from judgecal.report.blocks import Block, Cell, Grid, Plot, Row, Table, bullets, paragraphs
from judgecal.report.escape import code
from judgecal.report.headline import marks
from judgecal.results.report import Report
from judgecal.results.screening import Screening
from judgecal.results.validation import Bias, DatasetSummary, Validation
from judgecal.scales.kinds import SCALES
from judgecal.stats.estimate import Estimate

METRICS = {
    "kappa": "Cohen's kappa",
    "f1": "F1",
    "tpr": "TPR",
    "tnr": "TNR",
    "accuracy_both_orders": "Accuracy over both orders",
    "mae": "Mean absolute error",
    "ks_distance": "KS distance",
}
_IN_POINTS = ("mae", "mean_offset")
_CELL_NAMES = ((" (TP)", " (FP)"), (" (FN)", " (TN)"))
_MOST_CLASSES = 12
_MOST_IDS = 20


def metric_name(name: str) -> str:
    return METRICS.get(name) or name.replace("_", " ").capitalize()


def judge_name(validation: Validation | Screening) -> str:
    return " on ".join(code(name) for name in (validation.judge, validation.model) if name)


def axis(estimates: Iterable[Estimate | None], *also: float) -> tuple[float, float]:
    """From 0 to 1, or from -1 where anything is negative."""
    lowest = min([0, *also, *(estimate.low for estimate in estimates if estimate)])
    return (-1 if lowest < 0 else 0, 1)


def kappa_plot(report: Report) -> Plot | None:
    kappa = report.validation.metrics.get("kappa") if report.validation else None
    threshold = report.gate.threshold
    base = report.comparison.baseline.metrics.get("kappa") if report.comparison else None
    if not kappa:
        return None
    value = base.value if base else None
    return Plot(kappa, axis([kappa], threshold, value or 0), threshold, base=value)


def sample_facts(validation: Validation | Screening, file: str) -> dict[str, str]:
    """`file` is what to call the file of the items."""
    data, kind = validation.dataset, SCALES[validation.kind].noun
    scale = f" from {data.scale[0]:g} to {data.scale[1]:g}" if data.scale else ""
    if SCALES[validation.kind].has_steps and not data.scale:
        words = (
            validation.verdicts if isinstance(validation, Screening) else validation.matrix.classes
        )
        scale = f": {', '.join(code(word, 40) for word in words)}"
    sample = f", sampled from {data.sampled_from:,}" if data.sampled_from else ""
    reasons = ", ".join(f"{n:,} {problem}" for problem, n in validation.unscored_reasons.items())
    return {
        "Judge": judge_name(validation),
        file: f"{code(data.source)} ({kind}{scale})",
        "Columns": ", ".join(f"{role} {code(name, 60)}" for role, name in data.columns.items()),
        "Total items": f"{validation.items:,}{sample}",
        "Scored": f"{validation.scored:,}",
        "Unscored": f"{validation.unscored:,}" + (f" ({reasons})" if reasons else ""),
    }


def dataset(validation: Validation) -> list[Block]:
    data, latency, cost = validation.dataset, validation.latency, validation.cost_per_1000
    examples = ", ".join(code(item, 40) for item in validation.in_prompt[:_MOST_IDS])
    facts = {
        **sample_facts(validation, "Labels"),
        "Left out as examples in the prompt": examples
        and f"{len(validation.in_prompt):,} ({examples})",
        "Labelled pass rate": data.human_pass_rate is not None and percent(data.human_pass_rate),
        "Judge pass rate": data.judge_pass_rate is not None and percent(data.judge_pass_rate),
        "Latency": latency and f"median {latency.median:.2f} s, 95% within {latency.p95:.2f} s",
        "Cost per 1,000 items": cost is not None and numbers.money(cost),
    }
    return bullets(*(f"{name}: {fact}" for name, fact in facts.items() if fact), *file_notes(data))


def file_notes(data: DatasetSummary) -> list[str]:
    rows = {"not yet labelled": data.unlabelled, "on which the annotators tie": data.no_consensus}
    left_out = [f"Left out: {count(n, 'row')} {why}." for why, n in rows.items() if n]
    return [*left_out, *data.notes]


def metrics(validation: Validation, report: Report) -> list[Block]:
    bootstrap = validation.bootstrap
    shown = dict(validation.metrics)
    if validation.self_consistency:
        shown["self_consistency"] = validation.self_consistency
    shared_axis = axis(found for name, found in shown.items() if name not in _IN_POINTS)
    rows = []
    for name, estimate in shown.items():
        held = marks(report, name)
        title = SCALES[validation.kind].kappa_title if name == "kappa" else metric_name(name)
        cells = [title, point(estimate, *held)]
        cells.append(interval(estimate, *held) if estimate else "")
        if bootstrap:
            resampled = bootstrap.metrics.get(name)
            cells.append(interval(resampled, *held) if resampled else "")
        mark = report.gate.threshold if name == "kappa" else None
        plot = Plot(estimate, shared_axis, mark) if estimate and name not in _IN_POINTS else None
        rows.append(Row(cells, plot))
    header = ["Metric", "Value", "95% CI", *(["Bootstrap CI"] if bootstrap else [])]
    remarks = paragraphs(
        _worst_case(validation, report), _orders(validation), _resampling(validation)
    )
    return [Table(header, rows), *remarks]


def _worst_case(validation: Validation, report: Report) -> str:
    left_out = validation.left_out
    figures = ", ".join(
        f"{metric_name(name)} {figure(value, *marks(report, name))}"
        for name, value in validation.worst_case.items()
    )
    if not left_out or not figures:
        return ""
    return f"With the {count(left_out, 'left-out item')} counted as wrong: {figures}."


def _orders(validation: Validation) -> str:
    if not (orders := validation.orders):
        return ""
    return (
        f"Of {count(orders.scored, 'pair')} scored in both orders, the judge made the same pick in "
        f"{orders.same:,}, picked the first slot twice in {orders.first_twice:,} and the second "
        f"twice in {orders.second_twice:,}. Of all {2 * orders.asked:,} replies, "
        f"{orders.right:,} match the label."
    )


def _resampling(validation: Validation) -> str:
    if not (bootstrap := validation.bootstrap):
        return ""
    undefined = f", {bootstrap.undefined:,} with kappa undefined" if bootstrap.undefined else ""
    return (
        f"The bootstrap drew {count(bootstrap.resamples, 'resample')}{undefined}. "
        "The gate ignores its intervals, which understate the doubt in a small sample."
    )


def matrix(validation: Validation) -> list[Block]:
    """Verdicts down the side and labels across the top."""
    table, are_own = validation.matrix, SCALES[validation.kind].has_own_classes
    names = [code(name, 40) if are_own else name for name in table.classes]
    totals = [sum(counts) for counts in table.counts]
    recall = [
        Row([name, f"{total:,}", estimated(found)], Plot(found, (0, 1)))
        for name, total, found in zip(names, totals, table.recall, strict=False)
        if found and are_own
    ]
    by_class: list[Block] = [Table(["Label", "Items", "Recall (95% CI)"], recall)] if recall else []
    if len(names) > _MOST_CLASSES:
        return [*paragraphs(f"The matrix of {len(names)} classes is in `report.json`."), *by_class]

    def cell(verdict: int, label: int) -> Cell:
        items = table.counts[label][verdict]
        name = _CELL_NAMES[verdict][label] if validation.confusion else ""
        filters = {"label": table.classes[label], "verdict": table.classes[verdict]}
        share = items / (totals[label] or 1)
        return Cell(f"{items:,}{name}", share, verdict == label, filters if items else {})

    rows = [
        (f"Judge: {name}", [cell(verdict, label) for label in range(len(names))])
        for verdict, name in enumerate(names)
    ]
    return [Grid(["", *(f"Label: {name}" for name in names)], rows), *by_class]


def severity(test: Bias) -> str:
    return test.severity.replace("_", " ")


def bias(tests: Sequence[Bias]) -> list[Block]:
    ends = [abs(end) for test in tests for end in test.interval or ()]
    reach = max([0.5, *ends])
    rows = []
    for test in tests:
        method = test.test if test.p is None else f"{test.test}, {numbers.p_value(test.p)}"
        plot = None
        if test.effect is not None:
            low, high = test.interval or (test.effect, test.effect)
            plot = Plot(Estimate(value=test.effect, low=low, high=high), (-reach, reach), 0)
        tested = test.severity != "NOT_TESTED"
        result = f"{test.finding} ({method})" if tested else test.finding
        rows.append(Row([test.name.capitalize(), severity(test), result], plot))
    return [Table(["Bias", "Severity", "Result"], rows)] if rows else []


def annotators(validation: Validation) -> list[Block]:
    if not (people := validation.annotators):
        return []
    shared_axis = axis(pair.kappa for pair in people.pairs)
    rows = [
        Row(
            [
                f"{code(pair.first)} and {code(pair.second)}",
                f"{pair.items:,}",
                estimated(pair.kappa),
            ],
            Plot(pair.kappa, shared_axis) if pair.kappa else None,
        )
        for pair in people.pairs
    ]
    facts = {
        "Kappa between annotators, a rough ceiling (a consensus is easier to match)": people.kappa,
        "Alt-test winning rate": people.winning_rate,
        "Alt-test advantage probability": people.advantage_probability,
    }
    return [
        *paragraphs(people.finding),
        *bullets(*(f"{name}: {figure(fact)}" for name, fact in facts.items() if fact is not None)),
        *([Table(["Annotators", "Items", "Kappa (95% CI)"], rows)] if rows else []),
    ]
