"""Measures one judge against the labels. The verdict on it is the gate's."""

from typing import Any

import numpy as np

from judgecal.analysis import metrics
from judgecal.analysis.advice import advise, find_warnings, label_warnings, labels_to_settle
from judgecal.analysis.annotators import measure_annotators
from judgecal.analysis.cluster_wording import count_clusters, describe_clusters
from judgecal.analysis.corrections import suggest_corrections
from judgecal.analysis.mixture import answerers, models_differ
from judgecal.analysis.paired import Paired
from judgecal.analysis.reading import describe_reading, summarise_cut
from judgecal.analysis.slices.bias import measure_bias_apart
from judgecal.analysis.slices.measure import measure_slices
from judgecal.core.judgments import PLAIN, REPEATED, SWAPPED
from judgecal.core.specs import AnalysisSpec, GateSpec
from judgecal.results.validation import (
    DatasetSummary,
    Disagreement,
    DisagreementType,
    Latency,
    Validation,
)
from judgecal.scales.words import PASS
from judgecal.stats.intervals import TAIL

_LISTED_LAST = {"ambiguous": 1, "judge_error": 2}


def measure(
    paired: Paired,
    spec: AnalysisSpec,
    gate: GateSpec,
    *,
    is_worse: bool = False,
    tail: float = TAIL,
) -> Validation:
    """More labels cannot help a judge that `is_worse` than its baseline, so none are advised.

    A smaller `tail` makes the tests on slices stricter, where several criteria share them.
    """
    judge, scored = paired.judge.spec, int(paired.scored.sum())
    unscored = ~paired.scored & ~paired.in_prompt
    problems = paired.unscored_reasons
    matrix = metrics.count_matrix(paired, spec.seed)
    confusion = metrics.confusion_of(matrix) if paired.scale.has_rates else None
    estimates = metrics.measure_metrics(paired, spec.seed)
    kappa, resamples = estimates["kappa"], 0 if spec.quick else spec.bootstrap
    more_labels = None if is_worse else labels_to_settle(paired, kappa, gate.threshold, spec.seed)
    sliced = measure_slices(paired, gate, spec.seed, tail)
    validation = Validation(
        judge=judge.name,
        prompt_digest=judge.prompt_digest,
        model=str(judge.model) if judge.model else None,
        answered_by=answerers(paired),
        models_differ=models_differ(paired),
        reading=describe_reading(paired),
        verdict_field=judge.reading.verdict_field,
        only_field=judge.only_field,
        verdict_pattern=judge.reading.verdict_pattern,
        verdict_map=judge.reading.verdict_map,
        votes=paired.pooled,
        pass_at=paired.cut.pass_at.score if paired.cut else None,
        cut_off=summarise_cut(paired),
        suggested_settings=dict(paired.suggestion.settings) if paired.suggestion else {},
        verdict_words=dict(paired.judge.words),
        kind=paired.scale.kind,
        items=len(paired.labels),
        scored=scored,
        unscored=int(unscored.sum()),
        unscored_reasons=problems,
        unscored_shares={
            each: paired.share(unscored & (np.array(paired.problems) == each))
            for each in (problems if paired.dataset.sampling else ())
        },
        in_prompt=paired.ids(paired.in_prompt),
        clusters=count_clusters(paired),
        clustering=describe_clusters(paired),
        effective_items=metrics.worth_of_rates(paired),
        by_verdict=metrics.labels_by_verdict(paired),
        dataset=_with_pass_rates(paired),
        confusion=confusion,
        matrix=matrix,
        orders=metrics.count_orders(paired) if SWAPPED in paired.by_variant else None,
        metrics=estimates,
        worst_case=metrics.worst_case(paired),
        bootstrap=metrics.resample_metrics(paired, resamples, spec.seed) if resamples else None,
        self_consistency=metrics.self_consistency(paired, spec.seed),
        bias=measure_bias_apart(paired, spec, sliced.weak),
        slices=sliced.slices,
        scanned_columns=sliced.scanned,
        disagreements=_disagreements(paired),
        annotators=measure_annotators(paired, spec),
        latency=_latency(paired),
        cost_per_1000=paired.cost_per_item and round(1000 * paired.cost_per_item, 8),
        more_labels=more_labels,
        advice=tuple(advise(paired, kappa, more_labels, problems, gate, is_worse)),
        warnings=(
            *find_warnings(paired, matrix, gate),
            *(label_warnings(paired, kappa, gate, spec.seed) if kappa else ()),
        ),
    )
    corrections = suggest_corrections(validation, judge.prompt)
    return validation.model_copy(update={"corrections": corrections})


def _with_pass_rates(paired: Paired) -> DatasetSummary:
    """Both are over the scored items, so that they can be compared."""
    data, rows = paired.dataset, paired.scored
    if not (paired.scale.has_rates and rows.any()):
        return data
    passes = np.stack([paired.human, paired.verdicts])[:, rows] == paired.scale.encode([PASS])
    human, judge = np.average(passes, axis=1, weights=paired.weights[rows]).tolist()
    return data.model_copy(update={"human_pass_rate": human, "judge_pass_rate": judge})


def _latency(paired: Paired) -> Latency | None:
    seconds = [each for each in paired.latencies if each is not None]
    if not seconds:
        return None
    median, p95 = np.quantile(seconds, [0.5, 0.95])
    return Latency(median=median, p95=p95)


def _disagreements(paired: Paired) -> tuple[Disagreement, ...]:
    """Clear misses first, the widest leading; then the ambiguous; then those with no verdict."""
    wavered, listed = paired.flips(REPEATED), np.flatnonzero(paired.missed)
    # One set of field names for all: pydantic's own copies take more memory than the values.
    names = set(Disagreement.model_fields)
    found = (
        Disagreement.model_construct(
            names,
            **paired.excerpt(at)._asdict(),
            **_type(paired, at, wavered[at]),
            label=paired.labels[at],
            verdict=paired.by_variant[PLAIN][at],
            problem=paired.problems[at],
        )
        for at in listed[np.argsort(-paired.distances[listed], kind="stable")].tolist()
    )
    return tuple(sorted(found, key=lambda each: _LISTED_LAST.get(each.type, 0)))


def _type(paired: Paired, at: int, wavered: bool) -> dict[str, Any]:
    """A disagreement's `type` and `direction`."""
    scale, verdict = paired.scale, paired.by_variant[PLAIN][at]
    if verdict is None:
        return {"type": "judge_error", "direction": None}
    miss: DisagreementType = "different"
    if scale.is_graded:
        miss = "too_lenient" if scale.error(paired.labels[at], verdict) > 0 else "too_strict"
    if wavered or scale.is_disputed([v for v in paired.votes[at] if v is not None], verdict):
        return {"type": "ambiguous", "direction": miss}
    return {"type": miss, "direction": None}
