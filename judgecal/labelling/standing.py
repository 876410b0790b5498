"""What the page says of the judge so far: the interval, and the labels that would settle it."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import TypedDict

from judgecal.analysis.progress import progress
from judgecal.core import numbers
from judgecal.core.judgments import Label
from judgecal.core.specs import Check
from judgecal.labelling.plans import Rows
from judgecal.labelling.pool import Pool
from judgecal.scales.base import Scale
from judgecal.stats.estimate import Estimate

STEP = 10
"""The labels between updates. An update after each would tell the verdict on that item."""
_MOST_GROWTH = 50
CAUTION = (
    f"Updated every {STEP} labels. Stopping as soon as it looks good flatters the judge, "
    "so choose a number of labels and finish it."
)


class Line(TypedDict):
    text: str
    gauge: dict[str, float] | None
    """The interval's ends and the mark that it has to clear, as shares of a bar."""


def standing(pool: Pool, rows: Rows) -> list[Line]:
    if not pool.judges:
        return []
    return [
        Line(text=f"{check.criterion}: {text}" if check.criterion else text, gauge=gauge)
        for check in pool.loaded.project.checks
        for text, gauge in _lines(pool, check, rows)
    ]


def _lines(pool: Pool, check: Check, rows: Rows) -> list[tuple[str, dict[str, float] | None]]:
    name, threshold = check.criterion, check.gate.threshold
    if suggests_cut_off(check):
        return [("No interval is shown while `pass-at` is auto.", None)]
    scale, examples = pool.loaded.scales[name], pool.judges[0][name].judge.in_prompt
    labels, codes = {}, {}
    for id_, votes in rows.labelled.items():
        given = [vote.labels[name] for vote in votes if name in vote.labels]
        if given and id_ not in examples and (label := scale.consensus(given)) is not None:
            labels[id_], codes[id_] = label, max(vote.code for vote in votes)
    if len(labels) < STEP:
        return [(f"Kappa is shown after {STEP} labels.", None)]
    analysis = check.analysis
    if analysis.cluster_by == pool.loaded.data.columns.input:
        analysis = replace(analysis, cluster_by=None)
    items = [item for id_ in labels if (item := rows.labelled[id_][0].item)]
    judges = [each[name] for each in pool.verdicts]
    found = progress(items, scale, labels, codes, judges, analysis, check.gate)
    if not (kappa := found.kappa):
        return [("Kappa is undefined so far, since the labels and verdicts are all alike.", None)]
    text = f"{scale.kappa_name} {_figures(kappa, threshold)} on {len(labels):,} labels. " + (
        _too_few(check, scale, labels) or _outlook(kappa, threshold, found.more_labels)
    )
    lines = [(text, _gauge(kappa, threshold, lowest=0))]
    if change := found.change:
        outlook = _comparison_outlook(change, len(labels))
        text = f"The candidate changes it by {_figures(change, 0, '+')}. {outlook}"
        lines.append((text, _gauge(change, 0, lowest=-1)))
    return [*lines]


def suggests_cut_off(check: Check) -> bool:
    """Whether a judge's scores are not verdicts yet."""
    return any(judge.cut_off and judge.cut_off.score is None for judge in check.judges)


def _too_few(check: Check, scale: Scale, labels: Mapping[str, Label]) -> str:
    fewest, counts = check.gate.min_per_class, Counter(labels.values())
    if not scale.has_rates:
        return f"The gate needs at least {3 * fewest}." if len(labels) < 3 * fewest else ""
    lacking = [
        f"{fewest - counts[each]} more {each}" for each in scale.classes if counts[each] < fewest
    ]
    return f"The gate needs at least {' and '.join(lacking)} labels." if lacking else ""


def _outlook(kappa: Estimate, threshold: float, more: int | None) -> str:
    mark = numbers.exact(threshold)
    if more is None:
        return f"It is too near {mark} to say how many more would settle the gate."
    if more:
        return f"About {more:,} more would settle the gate at {mark}."
    return f"The interval is {'under' if kappa.high < threshold else 'above'} the gate's {mark}."


def _comparison_outlook(change: Estimate, labels: int) -> str:
    """An interval narrows about with the square root of the labels."""
    if change.low > 0 or change.high < 0:
        return f"It looks {'better' if change.low > 0 else 'worse'}."
    reach = change.value - (change.low if change.value > 0 else change.high)
    growth = (reach / change.value) ** 2 if change.value else math.inf
    if growth > _MOST_GROWTH:
        return "The two are too alike so far to say how many more would part them."
    more = max(float(f"{labels * (growth - 1):.1g}"), STEP)
    return f"About {more:,.0f} more would tell the two apart."


def _figures(estimate: Estimate, mark: float, sign: str = "") -> str:
    value, low, high = (
        numbers.figure(each, mark, digits=2, sign=sign)
        for each in (estimate.value, estimate.low, estimate.high)
    )
    return f"{value} ({low} to {high})"


def _gauge(estimate: Estimate, mark: float, lowest: float) -> dict[str, float]:
    places = {"low": estimate.low, "high": estimate.high, "mark": mark}
    return {name: min(max((at - lowest) / (1 - lowest), 0), 1) for name, at in places.items()}
