"""Weaknesses that a passing kappa can hide."""

from collections.abc import Iterator

import numpy as np

from judgecal.analysis.evidence import Evidence
from judgecal.analysis.metrics import both_orders
from judgecal.config.settings import Settings
from judgecal.core.numbers import figure
from judgecal.results.validation import Matrix, Orders
from judgecal.stats.arrays import value_of

POOR_RECALL = 0.5


def find_warnings(
    evidence: Evidence, matrix: Matrix, orders: Orders | None, settings: Settings
) -> Iterator[str]:
    if evidence.labels.scale.kind == "categories":
        yield from _missed_categories(matrix)
    tied = len(evidence.labels.tied)
    if tied / (tied + len(evidence.labels.items)) > settings.max_unscored:
        yield f"The annotators tie on {tied:,} items, and the rest may be the easier ones."
    lost = sum(evidence.scored[at] and each.verdict is None for at, each in evidence.padded.items())
    if lost > max(1, settings.max_unscored * len(evidence.padded)):
        yield f"{lost} of {len(evidence.padded)} items lost their verdict when they were padded."
    if orders:
        yield from _other_order(evidence, orders, settings)


def _missed_categories(matrix: Matrix) -> Iterator[str]:
    recalls = zip(matrix.classes, matrix.recall, strict=True)
    if missed := [f"`{name}`" for name, found in recalls if found and found.high < POOR_RECALL]:
        yield f"The judge misses most of the items labelled {', '.join(missed)}."


def _other_order(evidence: Evidence, orders: Orders, settings: Settings) -> Iterator[str]:
    scored = int(evidence.scored.sum())
    lost = scored - orders.scored
    if lost and lost / scored > settings.max_unscored:
        yield (
            f"{lost} of the {scored} scored pairs have no verdict in the other order, "
            "so consistency and position bias leave them out."
        )
    # A file that lists the better output first flatters a judge that likes the first slot.
    human, *in_each_order = both_orders(evidence)
    own, other = (
        value_of(evidence.ruler.kappa(human, verdicts), np.ones(len(human)))
        for verdicts in in_each_order
    )
    if own is not None and other is not None and other < settings.threshold <= own:
        kappa = figure(other, settings.threshold)
        yield f"With the two outputs in the other order, kappa is only {kappa}."
