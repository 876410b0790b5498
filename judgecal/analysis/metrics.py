"""The metrics of each kind of judge."""

from collections.abc import Mapping

import numpy as np

from judgecal.analysis.evidence import Evidence
from judgecal.analysis.ruler import Ruler
from judgecal.results.validation import Bootstrap, Confusion, Matrix, Metrics, Orders
from judgecal.scales.scale import FAIL, PASS, A, B, Kind
from judgecal.stats.agreement import KsDistance, Share, accuracy, f1, mean
from judgecal.stats.arrays import Floats, Mask, Statistic, value_of
from judgecal.stats.correlation import linear_correlation, rank_correlation
from judgecal.stats.intervals import Contingency, bootstrap, estimate, tabulate, wilson


def gated_statistics(
    kind: Kind, ruler: Ruler, human: Floats, judge: Floats
) -> dict[str, Statistic]:
    """What a gate can ask for: kappa, and of a pass/fail judge also TPR and TNR."""
    statistics = {"kappa": ruler.kappa(human, judge)}
    if kind == "binary":
        passes, fails = ruler.encode([PASS, FAIL])
        statistics["tpr"] = Share(judge == passes, among=human == passes)
        statistics["tnr"] = Share(judge == fails, among=human == fails)
    return statistics


def measure_metrics(evidence: Evidence, seed: int) -> Metrics:
    metrics: Metrics = {}
    for table, statistics in _panels(evidence):
        metrics |= estimate(table, statistics, seed)
    if evidence.labels.scale.kind == "pairwise" and evidence.swapped is None:
        metrics |= {"accuracy_both_orders": None, "consistency": None}
    return metrics


def resample_metrics(evidence: Evidence, resamples: int, seed: int) -> Bootstrap:
    metrics: Metrics = {}
    undefined: dict[str, int] = {}
    for table, statistics in _panels(evidence):
        intervals, gaps = bootstrap(table, statistics, resamples, seed)
        metrics |= intervals
        undefined |= gaps
    return Bootstrap(resamples=resamples, undefined=undefined["kappa"], metrics=metrics)


def _panels(evidence: Evidence) -> list[tuple[Contingency, Mapping[str, Statistic]]]:
    """Each table that the metrics come from, with its statistics."""
    ruler, scored = evidence.ruler, evidence.scored
    table = ruler.tabulate(evidence.human[scored], evidence.verdicts[scored])
    panels: list[tuple[Contingency, Mapping[str, Statistic]]]
    panels = [(table, _statistics(evidence.labels.scale.kind, ruler, *table.columns))]
    if evidence.swapped is not None:
        human, first, second = both_orders(evidence)
        right = tabulate(1.0 * (first == human), 1.0 * (second == human), points=(0, 1), prior=1)
        picks = ruler.tabulate(first, second)
        panels.append((right, {"accuracy_both_orders": mean(np.mean(right.columns, axis=0))}))
        panels.append((picks, {"consistency": accuracy(*picks.columns)}))
    return panels


def _statistics(kind: Kind, ruler: Ruler, human: Floats, judge: Floats) -> dict[str, Statistic]:
    gated = gated_statistics(kind, ruler, human, judge)
    if kind == "score":
        return gated | {
            "spearman": rank_correlation(human, judge),
            "pearson": linear_correlation(human, judge),
            "mae": mean(np.abs(judge - human)),
            "mean_offset": mean(judge - human),
            "ks_distance": KsDistance(human, judge),
        }
    statistics: dict[str, Statistic] = {"kappa": gated["kappa"], "accuracy": accuracy(human, judge)}
    if kind == "binary":
        (passes,) = ruler.encode([PASS])
        statistics["precision"] = Share(human == passes, among=judge == passes)
        statistics["recall"] = gated["tpr"]
        statistics["f1"] = f1(human == passes, judge == passes)
    return statistics | gated


def worst_case(evidence: Evidence) -> dict[str, float | None]:
    ruler, human, judge = evidence.ruler, evidence.human, evidence.verdicts
    if not evidence.scored.all():
        judge = ruler.worst_verdicts(human, judge, ~evidence.scored)
    statistics = gated_statistics(evidence.labels.scale.kind, ruler, human, judge)
    return {name: value_of(each, np.ones(len(human))) for name, each in statistics.items()}


def count_matrix(evidence: Evidence) -> Matrix:
    """Scores go to their nearest point, and only the points that occur are listed."""
    ruler, names = evidence.ruler, evidence.labels.scale.classes
    both = ruler.nearest_point(np.stack([evidence.human, evidence.verdicts])[:, evidence.scored])
    points = ruler.encode(names) if names else np.unique(both)
    counts = np.zeros((len(points), len(points)), dtype=int)
    np.add.at(counts, tuple(np.searchsorted(points, both)), 1)
    return Matrix(
        classes=names or tuple(f"{point:.10g}" for point in points),
        counts=counts.tolist(),
        recall=tuple(map(wilson, counts.diagonal(), counts.sum(axis=1))),
    )


def confusion_of(matrix: Matrix) -> Confusion:
    (tp, fn), (fp, tn) = matrix.counts
    return Confusion(tp=tp, fp=fp, fn=fn, tn=tn)


def count_orders(evidence: Evidence) -> Orders | None:
    if evidence.swapped is None:
        return None
    a, b = evidence.ruler.encode([A, B])
    _, first, second = both_orders(evidence)
    right = np.stack([evidence.verdicts, evidence.swapped_verdicts]) == evidence.human

    def count(mask: Mask) -> int:
        return int(mask.sum())

    return Orders(
        asked=count(~evidence.shown),
        scored=len(first),
        right=count(right & ~evidence.shown),
        same=count(first == second),
        first_twice=count((first == a) & (second == b)),
        second_twice=count((first == b) & (second == a)),
        first_slot=count(first == a) + count(second == b),
        second_slot=count(first == b) + count(second == a),
    )


def both_orders(evidence: Evidence) -> tuple[Floats, Floats, Floats]:
    """The label and the two verdicts of each pair that was scored in both orders."""
    both = evidence.scored & ~np.isnan(evidence.swapped_verdicts)
    return evidence.human[both], evidence.verdicts[both], evidence.swapped_verdicts[both]
