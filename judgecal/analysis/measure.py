"""Turns the evidence into a validation. The verdict on it is the gate's."""

from collections import Counter
from itertools import compress

import numpy as np

from judgecal.analysis.advice import (
    advise_on_inversion,
    advise_on_rare_classes,
    advise_on_threshold,
    advise_on_unscored,
    labels_to_settle,
)
from judgecal.analysis.annotators import measure_annotators
from judgecal.analysis.bias import measure_bias
from judgecal.analysis.disagreements import list_disagreements
from judgecal.analysis.evidence import Evidence
from judgecal.analysis.experiments import self_consistency
from judgecal.analysis.metrics import (
    confusion_of,
    count_matrix,
    count_orders,
    measure_metrics,
    resample_metrics,
    worst_case,
)
from judgecal.analysis.warnings import find_warnings
from judgecal.config.settings import Settings
from judgecal.results.validation import Confusion, Dataset, Latency, Validation


def measure(evidence: Evidence, settings: Settings) -> Validation:
    labels, seed = evidence.labels, settings.seed
    kind, scored = labels.scale.kind, int(evidence.scored.sum())
    unscored = list(compress(evidence.judgments, ~evidence.scored & ~evidence.shown))
    reasons = dict(Counter(each.problem for each in unscored if each.problem).most_common())
    matrix, orders = count_matrix(evidence), count_orders(evidence)
    confusion = confusion_of(matrix) if kind == "binary" else None
    metrics = measure_metrics(evidence, seed)
    resamples = 0 if settings.quick else settings.bootstrap
    more_labels = labels_to_settle(metrics["kappa"], settings.threshold, scored)
    return Validation(
        verdict_pattern=settings.verdict_pattern,
        kind=kind,
        items=len(labels.items),
        scored=scored,
        unscored=len(unscored),
        unscored_reasons=reasons,
        in_prompt=tuple(item.id for item in compress(labels.items, evidence.shown)),
        dataset=_dataset(evidence, confusion, scored),
        confusion=confusion,
        matrix=matrix,
        orders=orders,
        metrics=metrics,
        worst_case=worst_case(evidence),
        bootstrap=resample_metrics(evidence, resamples, seed) if resamples else None,
        self_consistency=self_consistency(evidence),
        bias=measure_bias(evidence, settings),
        disagreements=list_disagreements(evidence),
        annotators=measure_annotators(evidence, seed),
        latency=_latency(evidence),
        more_labels=more_labels,
        advice=(
            *advise_on_threshold(metrics["kappa"], settings.threshold, more_labels),
            *advise_on_inversion(metrics["kappa"], kind),
            *advise_on_unscored(reasons, labels.scale),
            *advise_on_rare_classes(labels, settings.min_per_class),
        ),
        warnings=(*labels.warnings, *find_warnings(evidence, matrix, orders, settings)),
    )


def _dataset(evidence: Evidence, confusion: Confusion | None, scored: int) -> Dataset:
    """Both pass rates are over the scored items, so that they can be compared."""
    labels = evidence.labels
    return Dataset(
        source=labels.source,
        columns=labels.columns.by_role(),
        scale=labels.scale.bounds,
        label_words=dict(labels.scale.words),
        sampled_from=labels.sampled_from,
        unlabelled=labels.unlabelled,
        no_consensus=len(labels.tied),
        human_pass_rate=(confusion.tp + confusion.fn) / scored if confusion and scored else None,
        judge_pass_rate=(confusion.tp + confusion.fp) / scored if confusion and scored else None,
        notes=labels.notes,
    )


def _latency(evidence: Evidence) -> Latency | None:
    seconds = [each.latency for each in evidence.judgments if each.latency is not None]
    if not seconds:
        return None
    median, p95 = np.quantile(seconds, [0.5, 0.95])
    return Latency(median=median, p95=p95)
