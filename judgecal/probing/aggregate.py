"""Sums up the usable runs' scores, as `aggregate.json` holds them."""

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

from judgecal.probing.items import ProbeItems
from judgecal.results.probe import (
    CEILING,
    DIGITS,
    FLOOR,
    AcrossRuns,
    Aggregate,
    ItemSpread,
    Shape,
    classify,
    on_rules_scale,
    rescale,
)


def aggregate_scores(
    items: ProbeItems, table: Sequence[Sequence[int]], failed_runs: int
) -> tuple[Aggregate, Shape]:
    """`table` has a row for each usable run. The shape is what the regime was read from."""
    columns = zip(items.items, zip(*table, strict=True), strict=True)
    per_item = tuple(
        ItemSpread(index=index, item_text=text, scores=scores, n=len(scores), **_describe(scores))
        for index, (text, scores) in enumerate(columns, 1)
    )
    across = _across_runs([score for row in table for score in row], items.scale)
    mean_std = statistics.fmean(item.std for item in per_item)
    shape = Shape(
        mean_per_item_std=rescale(mean_std, items.scale),
        range=rescale(across.range, items.scale),
        ceiling_rate=across.ceiling_rate,
        floor_rate=across.floor_rate,
    )
    aggregate = Aggregate(
        successful_runs=len(table),
        failed_runs=failed_runs,
        n_items=len(per_item),
        per_item=per_item,
        across_runs=across,
        mean_per_item_std=round(mean_std, DIGITS),
        regime_guess=classify(shape),
    )
    return aggregate, shape


def _across_runs(scores: Sequence[int], scale: tuple[int, int]) -> AcrossRuns:
    counts = Counter(scores)
    ceiling = sum(n for score, n in counts.items() if on_rules_scale(score, scale) >= CEILING)
    floor = sum(n for score, n in counts.items() if on_rules_scale(score, scale) <= FLOOR)
    return AcrossRuns(
        n_total_scores=len(scores),
        median=statistics.median(scores),
        histogram={score: counts[score] for score in range(scale[0], scale[1] + 1)},
        ceiling_count=ceiling,
        ceiling_rate=ceiling / len(scores),
        floor_count=floor,
        floor_rate=floor / len(scores),
        **_describe(scores),
    )


def _describe(scores: Sequence[int]) -> dict[str, Any]:
    return {
        "mean": statistics.fmean(scores),
        "std": statistics.stdev(scores),
        "min": min(scores),
        "max": max(scores),
        "range": max(scores) - min(scores),
        "mode": statistics.mode(scores),
    }
