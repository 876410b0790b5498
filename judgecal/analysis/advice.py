"""What to do next, and the weaknesses that a passing kappa can hide."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Reversible
from dataclasses import replace
from operator import ne
from typing import cast

import numpy as np

from judgecal.analysis.cluster_wording import cluster_warnings, in_new_clusters
from judgecal.analysis.metrics import both_orders, in_both_orders, measure_kappa
from judgecal.analysis.paired import Paired
from judgecal.analysis.reading import reading_warnings
from judgecal.analysis.weights import sampling_failure, sampling_warnings
from judgecal.core.judgments import PLAIN, SWAPPED, UNCHANGED, UNREADABLE, Label, Problem
from judgecal.core.names import SAMPLING
from judgecal.core.numbers import figure
from judgecal.core.specs import GateSpec
from judgecal.results.validation import Matrix
from judgecal.scales.answers import CutScore
from judgecal.scales.ordered import Ordered
from judgecal.stats.arrays import value_of
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import estimate

POOR_RECALL = 0.5
BEYOND_REACH = 20_000
_CORRECTIONS = 3


def labels_to_settle(
    paired: Paired, kappa: Estimate | None, threshold: float, seed: int
) -> int | None:
    """How many more labels would take the interval off the threshold, if kappa stayed as it is.

    An interval narrows about with the square root of the items. That gives a first guess, which
    is corrected by the interval of a table of that size. None where it is off already, or where
    kappa is so near the threshold that no practical number would do.
    """
    if kappa is None or not straddles(kappa, threshold) or kappa.value == threshold:
        return None
    value, scale, rows = kappa.value, paired.scale, paired.scored
    table = scale.tabulate(paired.human[rows], paired.verdicts[rows])
    statistics, design = {"kappa": scale.kappa(*table.columns)}, paired.design.take(rows)

    def growth(found: Estimate | None) -> float:
        end = threshold if not found else found.low if value > threshold else found.high
        return ((value - end) / (value - threshold)) ** 2

    copies, scored = growth(kappa), int(rows.sum())
    # The doubt about a suggested cut-off is not in the table.
    for _ in range(0 if paired.flattered else _CORRECTIONS):
        larger = estimate(table, statistics, seed, design, copies=copies)["kappa"]
        copies = max(copies * growth(larger), 1)
    more = max(scored * (copies - 1), 1)
    return rounded_up(more) if more <= BEYOND_REACH else None


def rounded_up(labels: float) -> int:
    """To two figures, and at least to tens."""
    step: int = 10 ** max(int(math.log10(labels)) - 1, 1)
    return math.ceil(labels / step) * step


def advise(
    paired: Paired,
    kappa: Estimate | None,
    more: int | None,
    problems: Iterable[Problem],
    gate: GateSpec,
    is_worse: bool,
) -> Iterator[str]:
    """`more` is from `labels_to_settle`, and `problems` has the commonest first."""
    scale, spec = paired.scale, paired.judge.spec
    if paired.suggestion:
        yield str(paired.suggestion)
    if kappa and more:
        side = "above" if kappa.value > gate.threshold else "under"
        yield (
            f"About {more:,} more labels{in_new_clusters(paired, more)} would put kappa's whole "
            f"interval {side} the threshold, if the judge does as well on them as on these. "
            "`judgecal label` chooses them."
        )
    elif kappa and straddles(kappa, gate.threshold) and not is_worse:
        yield "Kappa is so near the threshold that more labels are unlikely to settle it."
    if is_inverted(kappa) and not paired.suggestion:
        yield (
            "The judge mostly says the opposite of the labels, so one may be reversed. "
            "If its words are, set `verdict-map`."
        )
    # A suggestion is the remedy for the replies that it would read.
    left = [each for each in problems if not (paired.suggestion and each in UNREADABLE)]
    yield from unscored_remedies(paired, left)
    if spec.votes > 1 and spec.model and not spec.model.temperature:
        yield "At temperature 0, votes mostly repeat each other. Set `temperature` as deployed."
    if spec.votes > paired.pooled == 1 and spec.source is None:
        yield "`votes` changes nothing here, since no recorded verdict is a list of replies."
    if (drawn := paired.dataset.sampling) and (drawn.empty_strata or sampling_failure(drawn, gate)):
        yield (
            "Raise `sample`, so that every stratum of the pool has labels."
            if paired.dataset.sampled_from
            else "Go on with `judgecal label`, skipping as few items as you can, until every "
            "stratum of the pool has labels."
        )
    yield from scale.rare_class_advice(Counter(paired.labels), gate.min_per_class)


def unscored_remedies(paired: Paired, problems: Reversible[Problem]) -> Iterator[str]:
    spec = paired.judge.spec
    own = CutScore.of(spec.reading) if spec.cut_off else paired.scale
    remedies = {own.remedy(each, spec.reading.verdict_field): each for each in reversed(problems)}
    yield from (f"For the items unscored as {why}: {how}" for how, why in remedies.items() if how)


def is_inverted(kappa: Estimate | None) -> bool:
    """Clearly worse than guessing: its words mean the opposite of what they were read as."""
    return kappa is not None and kappa.high < 0


def straddles(kappa: Estimate, threshold: float) -> bool:
    return kappa.low < threshold <= kappa.high


def find_warnings(paired: Paired, matrix: Matrix, gate: GateSpec) -> Iterator[str]:
    yield from paired.warnings
    yield from reading_warnings(paired)
    yield from cluster_warnings(paired)
    if paired.dataset.sampling:
        yield from sampling_warnings(paired.dataset.sampling)
    if paired.scale.likely_order:
        yield _look_ordered(paired)
    recalls = zip(matrix.classes, matrix.recall, strict=True)
    missed = [f"`{name}`" for name, found in recalls if found and found.high < POOR_RECALL]
    if missed and paired.scale.has_own_classes:
        yield f"The judge misses most of the items labelled {', '.join(missed)}."
    tied, weight = len(paired.ties.verdicts), paired.ties.design.weights.sum()
    if weight / (weight + paired.weights.sum()) > gate.max_unscored:
        yield f"The annotators tie on {tied:,} items, and the rest may be the easier ones."
    yield from lost_verdicts(paired, gate)
    if SWAPPED in paired.by_variant:
        yield from _other_order(paired, gate)


def label_warnings(paired: Paired, kappa: Estimate, gate: GateSpec, seed: int) -> Iterator[str]:
    """Where kappa depends on labels that were not given blind, or on items of unknown origin."""
    if changed := sum(map(ne, paired.labels, paired.first_labels)):
        first = replace(paired, labels=cast(list[Label], paired.first_labels))
        before = measure_kappa(first.take(~np.isnan(first.human)), seed)
        if before and (
            before.value < gate.threshold <= kappa.value or before.low < gate.threshold <= kappa.low
        ):
            yield (
                f"Kappa is {figure(before.value, gate.threshold)} on the labels as first given. "
                f"A review beside a judge's verdicts changed {changed:,} of them, which flatters "
                "it. Confirm the result on new labels."
            )
    if (sampling := paired.dataset.sampling) and sampling.uncoded and not sampling.empty_strata:
        alone = measure_kappa(paired.take(paired.chosen), seed)
        if alone and not alone.low <= kappa.value <= alone.high:
            yield (
                f"Kappa is {figure(alone.value, gate.threshold)} on the chosen labels alone, so "
                f"the {sampling.uncoded:,} with no `{SAMPLING}` are unlike their pool. "
                "The figures mix the two."
            )


def lost_verdicts(paired: Paired, gate: GateSpec) -> Iterator[str]:
    for variant, asked in paired.asked.items():
        if variant not in UNCHANGED:
            lost = (asked & paired.scored & np.isnan(paired.variant(variant))).sum()
            if lost > max(1, gate.max_unscored * asked.sum()):
                yield f"{lost} of {asked.sum()} items lost their verdict when they were {variant}."


def _look_ordered(paired: Paired) -> str:
    order, rows = paired.scale.likely_order, paired.scored
    scale = Ordered.of(order)
    human, judge = (scale.encode(each)[rows] for each in (paired.labels, paired.by_variant[PLAIN]))
    kappa = value_of(scale.kappa(human, judge), paired.weights[rows])
    return (
        "The labels look ordered, and this kappa counts a near miss as wholly wrong. With "
        f"`scale: {','.join(order)}`, weighted kappa is {figure(kappa)}. Set that, or "
        "`kind: categories`."
    )


def _other_order(paired: Paired, gate: GateSpec) -> Iterator[str]:
    human, *in_each_order = both_orders(paired)
    scored = int(paired.scored.sum())
    lost = scored - len(human)
    if paired.share(paired.scored & ~in_both_orders(paired), paired.scored) > gate.max_unscored:
        yield (
            f"{lost} of the {scored} scored pairs have no verdict in the other order, "
            "so consistency and position bias leave them out."
        )
    # A file that lists the better output first flatters a judge that likes the first slot.
    own, other = (
        value_of(paired.scale.kappa(human, verdicts), paired.weights[in_both_orders(paired)])
        for verdicts in in_each_order
    )
    if own is not None and other is not None and other < gate.threshold <= own:
        kappa = figure(other, gate.threshold)
        yield f"With the two outputs in the other order, kappa is only {kappa}."
