"""The metrics, and the counts behind them."""

from collections.abc import Mapping

import numpy as np

from judgecal.analysis.paired import Paired
from judgecal.core.judgments import REPEATED, SWAPPED
from judgecal.results.validation import Bootstrap, Confusion, LabelShare, Matrix, Metrics, Orders
from judgecal.scales.words import FAIL, PASS, A, B
from judgecal.stats.agreement import Share, accuracy, mean
from judgecal.stats.arrays import Floats, Mask, Statistic, value_of
from judgecal.stats.design import Design
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import bootstrap, estimate
from judgecal.stats.tables import Contingency, tabulate, two_by_two

UNSCORED = "unscored"


def measure_metrics(paired: Paired, seed: int) -> Metrics:
    metrics: Metrics = {}
    for table, statistics, design in _tables(paired):
        metrics |= estimate(table, statistics, seed, design)
    if paired.scale.outputs == 2 and SWAPPED not in paired.by_variant:
        metrics |= {"accuracy_both_orders": None, "consistency": None}
    if paired.flattered:
        # Alone, a cross-fitted interval misses the doubt about the cut-off, and covers too little.
        return spanning(metrics, measure_metrics(paired.flattered, seed))
    return metrics


def measure_kappa(paired: Paired, seed: int) -> Estimate | None:
    """Without the other metrics, for speed."""
    scale, rows = paired.scale, paired.scored
    table = scale.tabulate(paired.human[rows], paired.verdicts[rows])
    statistics = {"kappa": scale.kappa(*table.columns)}
    return estimate(table, statistics, seed, paired.design.take(rows))["kappa"]


def spanning(metrics: Metrics, others: Metrics) -> Metrics:
    """The first's values, with intervals that hold the second's intervals too."""
    return {
        name: own.spanning(other) if own and (other := others[name]) else own
        for name, own in metrics.items()
    }


def resample_metrics(paired: Paired, resamples: int, seed: int) -> Bootstrap:
    metrics: Metrics = {}
    undefined: dict[str, int] = {}
    for table, statistics, design in _tables(paired):
        intervals, gaps = bootstrap(table, statistics, resamples, seed, design)
        metrics |= intervals
        undefined |= gaps
    return Bootstrap(resamples=resamples, undefined=undefined["kappa"], metrics=metrics)


def _tables(paired: Paired) -> list[tuple[Contingency, Mapping[str, Statistic], Design]]:
    """Each table that the metrics come from, with its statistics and its items' design."""
    scale, scored = paired.scale, paired.scored
    design = paired.design.take(scored)
    own = scale.tables(paired.human[scored], paired.verdicts[scored])
    tables = [(table, statistics, design) for table, statistics in own]
    if SWAPPED in paired.by_variant:
        human, first, second = both_orders(paired)
        design = paired.design.take(in_both_orders(paired))
        right = tabulate(1.0 * (first == human), 1.0 * (second == human), points=(0, 1), prior=1)
        picks = scale.tabulate(first, second)
        accuracies = mean(np.mean(right.columns, axis=0))
        tables.append((right, {"accuracy_both_orders": accuracies}, design))
        tables.append((picks, {"consistency": accuracy(*picks.columns)}, design))
    return tables


def worst_case(paired: Paired) -> dict[str, float | None]:
    statistics = paired.scale.gated_statistics(paired.human, paired.counted_verdicts)
    return {name: value_of(each, paired.weights) for name, each in statistics.items()}


def _share(among: Mask, hits: Mask, design: Design, seed: int) -> Estimate | None:
    table = two_by_two(among, hits)
    share = Share(hits=table.columns[1] == 1, among=table.columns[0] == 1)
    return estimate(table, {"share": share}, seed, design)["share"]


def worth_of_rates(paired: Paired) -> dict[str, float]:
    """For TPR and TNR, how many independent items of equal weight would tell as much."""
    if paired.design.is_plain or not paired.scale.has_rates:
        return {}
    worth = {}
    for name, label in zip(("tpr", "tnr"), paired.scale.encode([PASS, FAIL]), strict=True):
        if (rows := paired.scored & (paired.human == label)).any():
            worth[name] = paired.design.take(rows).worth(paired.verdicts[rows] == label)
    return worth


def labels_by_verdict(paired: Paired) -> dict[str, LabelShare]:
    """One design effect serves every verdict, since a cluster may have items of each."""
    if not paired.scale.has_rates:
        return {}
    passed, failed = paired.scale.encode([PASS, FAIL])
    passes, design, pulls = paired.human == passed, paired.design, np.zeros(len(paired.human))
    strata = {
        PASS: paired.verdicts == passed,
        FAIL: paired.verdicts == failed,
        UNSCORED: ~paired.scored & ~paired.in_prompt,
    }
    strata = {name: rows for name, rows in strata.items() if rows.any()}
    for rows in strata.values():
        pulls[rows] = design.take(rows).pulls(passes[rows])
    effect = design.effect(pulls)
    return {
        name: LabelShare(
            pass_rate=np.average(passes[rows], weights=design.weights[rows]),
            effective_items=design.take(rows).even_items / effect,
        )
        for name, rows in strata.items()
    }


def count_matrix(paired: Paired, seed: int = 0) -> Matrix:
    """Scores go to their nearest point, and only the points that occur are listed."""
    scale, names = paired.scale, paired.scale.classes
    both = scale.nearest_point(np.stack([paired.human, paired.verdicts])[:, paired.scored])
    points = scale.encode(names) if names else np.unique(both)
    counts = np.zeros((len(points), len(points)), dtype=int)
    np.add.at(counts, tuple(np.searchsorted(points, both)), 1)
    design = paired.design.take(paired.scored)
    return Matrix(
        classes=names or tuple(f"{point:.10g}" for point in points),
        counts=counts.tolist(),
        recall=tuple(_share(both[0] == at, both[1] == at, design, seed) for at in points),
    )


def confusion_of(matrix: Matrix) -> Confusion:
    (tp, fn), (fp, tn) = matrix.counts
    return Confusion(tp=tp, fp=fp, fn=fn, tn=tn)


def count_orders(paired: Paired) -> Orders:
    a, b = paired.scale.encode([A, B])
    _, first, second = both_orders(paired)
    right = np.stack([paired.verdicts, _other_order(paired)]) == paired.human

    def count(mask: Mask) -> int:
        return int(mask.sum())

    return Orders(
        asked=count(~paired.in_prompt),
        scored=len(first),
        right=count(right & ~paired.in_prompt),
        same=count(first == second),
        first_twice=count((first == a) & (second == b)),
        second_twice=count((first == b) & (second == a)),
        first_slot=count(first == a) + count(second == b),
        second_slot=count(first == b) + count(second == a),
    )


def both_orders(paired: Paired) -> tuple[Floats, Floats, Floats]:
    """The label and the two verdicts of each pair that was scored in both orders."""
    both = in_both_orders(paired)
    return paired.human[both], paired.verdicts[both], _other_order(paired)[both]


def in_both_orders(paired: Paired) -> Mask:
    return paired.scored & ~np.isnan(paired.variant(SWAPPED))


def _other_order(paired: Paired) -> Floats:
    """In the file's terms, so that a consistent judge has the same verdict in both orders."""
    (a, b), given = paired.scale.encode([A, B]), paired.variant(SWAPPED)
    return np.where(given == a, b, np.where(given == b, a, given))


def self_consistency(paired: Paired, seed: int) -> Estimate | None:
    """The share of verdicts that stay the same on asking again."""
    asked = paired.scored & ~np.isnan(paired.variant(REPEATED))
    return _share(asked[asked], ~paired.flips(REPEATED)[asked], paired.design.take(asked), seed)
