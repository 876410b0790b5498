"""What a report says has changed: against a baseline, in the labels, and over time."""

from collections import Counter

from judgecal.core.numbers import count, estimated, figure, money, point
from judgecal.report import mistakes
from judgecal.report.blocks import Block, Case, Cases, Plot, Row, Table, bullets, cases, paragraphs
from judgecal.report.escape import code
from judgecal.report.headline import OUTCOMES, marks
from judgecal.report.validation import axis, judge_name, metric_name
from judgecal.results.report import Report
from judgecal.results.validation import LabelChange, Validation


def comparison(report: Report) -> list[Block]:
    return [*comparison_table(report), *paragraphs(outcome(report))]


def comparison_table(report: Report) -> list[Block]:
    if not (paired := report.comparison) or not (head := report.validation):
        return []
    base = paired.baseline
    deltas = {"kappa": paired.kappa_delta, "tpr": paired.tpr_delta, "tnr": paired.tnr_delta}
    reach = max([0.25, *(max(-each.low, each.high) for each in deltas.values() if each)])
    rows = [
        Row(
            [
                "Kappa" if name == "kappa" else metric_name(name),
                *(point(judge.metrics.get(name), *marks(report, name)) for judge in (base, head)),
                estimated(delta, 0, sign="+"),
            ],
            Plot(delta, (-reach, reach), 0) if delta else None,
        )
        for name, delta in deltas.items()
        if name in head.metrics
    ]
    if base.unscored or head.unscored:
        more = head.unscored - base.unscored
        rows.append(Row(["Unscored", f"{base.unscored:,}", f"{head.unscored:,}", f"{more:+,}"]))
    return [Table(["", "Base", "Head", f"Change ({100 * paired.level:.3g}% CI)"], rows)]


def outcome(report: Report) -> str:
    if not (paired := report.comparison) or not (head := report.validation):
        return ""
    sentence = (
        f"{OUTCOMES[paired.outcome].capitalize()}: {len(paired.fixed):,} fixed and "
        f"{len(paired.broken):,} broken, of {count(paired.paired, 'item')} that both judges scored."
    )
    delta, worst = paired.kappa_delta, paired.worst_case
    if delta is None:
        return f"{sentence} The change in kappa is undefined, so no drop is ruled out."
    if paired.outcome == "NO_CLEAR_CHANGE" and delta.low < 0:
        sentence += f" A drop in kappa of up to {figure(-delta.low, 0)} cannot be ruled out."
    if paired.paired < max(paired.baseline.scored, head.scored):
        sentence += " The change is over those; base and head are over all that each scored."
    if worst and worst.value < delta.value:
        sentence += (
            " With the items that only the head left unscored counted as wrong, "
            f"the change is {estimated(worst, 0, sign='+')}."
        )
    return sentence


def cost(report: Report) -> str:
    """The price of 1,000 items and the median latency, each beside the base's where known."""
    head = _running_costs(report.validation)
    base = _running_costs(report.comparison.baseline if report.comparison else None)
    return " ".join(
        f"{name}: {value}" + (f" (base {base[name]})." if name in base else ".")
        for name, value in head.items()
    )


def _running_costs(judge: Validation | None) -> dict[str, str]:
    costs = {}
    if judge and judge.cost_per_1000 is not None:
        costs["Cost per 1,000 items"] = money(judge.cost_per_1000)
    if judge and judge.latency:
        costs["Median latency"] = f"{judge.latency.median:.2f} s"
    return costs


def judges(report: Report) -> list[Block]:
    if not report.comparison or not report.validation:
        return []
    base, head = judge_name(report.comparison.baseline), judge_name(report.validation)
    return paragraphs(base and head and f"The base is {base}, and the head is {head}.")


def items(report: Report, *changes: str) -> list[Cases]:
    changed = report.comparison.changes if report.comparison else ()
    chosen = [item for change in changes for item in changed if item.change == change]
    return cases(chosen, mistakes.changed_item, Counter(item.change for item in chosen))


def label_summary(report: Report) -> str:
    if not (edits := report.label_changes) or not edits.changes:
        return ""
    removed = sum(change.after is None for change in edits.changes)
    kappa = report.validation.metrics.get("kappa") if report.validation else None
    threshold, delta = report.gate.threshold, edits.base_kappa_delta
    change = (
        f" On the base's labels it changed by {estimated(delta, 0, sign='+')}." if delta else ""
    )
    return (
        f"The labels changed: {count(removed, 'item')} removed and "
        f"{len(edits.changes) - removed:,} relabelled. Kappa is "
        f"{estimated(edits.base_kappa, threshold)} on the base's labels, "
        f"and {point(kappa, threshold)} on these.{change}"
    )


def labels(report: Report) -> list[Cases]:
    return cases(report.label_changes.changes if report.label_changes else (), _label_change)


def _label_change(change: LabelChange) -> Case:
    was, place = f"was {mistakes.label(change.before)}", f"({change.place} of the base's file)"
    if change.after is None:
        return Case(change.id, "removed", f"{was} {place}")
    return Case(change.id, "relabelled", f"{was}, now {mistakes.label(change.after)} {place}")


def trend(report: Report) -> list[Block]:
    findings = report.trend.findings if report.trend else ()
    return [*paragraphs(trend_summary(report)), *bullets(*findings), *trend_table(report)]


def trend_table(report: Report) -> list[Block]:
    """Newest first, so that a table that is cut short keeps the recent runs."""
    if not (history := report.trend):
        return []
    threshold = report.gate.threshold
    shared_axis = axis((run.kappa for run in history.points), threshold)
    rows = [
        Row(
            [
                run.date,
                "passed" if run.passed else "failed",
                estimated(run.kappa, threshold) if run.kappa else "",
                run.regime or "",
                ", ".join(code(version, 60) for version in run.model_versions),
            ],
            Plot(run.kappa, shared_axis, threshold) if run.kappa else None,
        )
        for run in reversed(history.points)
    ]
    header = ["Run", "Gate", "Kappa (95% CI)", "Regime", "Model version"]
    return [Table(header, rows)]


def trend_summary(report: Report) -> str:
    if not (history := report.trend):
        return ""
    if len(history.points) < 2:
        return "This is the first recorded run; later ones will be compared with it."
    runs = count(len(history.points), "run")
    if not report.validation:
        return f"The regime over {runs}; testing for drift needs labels."
    return f"{'The judge has drifted' if history.drifted else 'No clear drift'} over {runs}."
