"""Two judges on the same items."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from judgecal.analysis.metrics import spanning
from judgecal.analysis.paired import Paired
from judgecal.analysis.slices.changes import worse_slices
from judgecal.core.judgments import PLAIN
from judgecal.results.validation import ChangedItem, Comparison, Metrics, Outcome, Validation
from judgecal.scales.base import HALF_A_POINT
from judgecal.stats.agreement import change
from judgecal.stats.arrays import FLOAT_DIGITS, Floats, Mask
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import TAIL, estimate


def compare(
    baseline: Paired,
    candidate: Paired,
    baseline_validation: Validation,
    seed: int,
    tail: float = TAIL,
    slice_by: Sequence[str] = (),
) -> Comparison:
    """On the items that both judges scored and neither prompt shows."""
    both = baseline.scored & candidate.scored
    deltas = measure_deltas(baseline, candidate, seed, tail)
    changes = _changes(baseline, candidate)
    worst_case = deltas["kappa"]
    answered = baseline.scored & ~candidate.in_prompt
    if (answered & ~both).any():
        filled = candidate.scale.worst_verdicts(
            candidate.human[answered],
            candidate.verdicts[answered],
            ~both[answered],
            candidate.weights[answered],
        )
        worst_case = _deltas(baseline, answered, filled, seed, tail)["kappa"]
    return Comparison(
        outcome=outcome_of(deltas["kappa"]),
        paired=int(both.sum()),
        unpaired_share=candidate.share(candidate.scored & ~both),
        level=round(1 - 2 * tail, FLOAT_DIGITS),
        kappa_delta=deltas["kappa"],
        tpr_delta=deltas.get("tpr"),
        tnr_delta=deltas.get("tnr"),
        worst_case=worst_case,
        plain_delta=_plain_delta(baseline, candidate, seed, tail),
        fixed=tuple(each.id for each in changes if each.change == "fixed"),
        broken=tuple(each.id for each in changes if each.change == "broken"),
        changes=changes,
        worse_slices=worse_slices(baseline, candidate, slice_by, seed, tail),
        baseline=baseline_validation,
    )


def measure_deltas(baseline: Paired, candidate: Paired, seed: int, tail: float = TAIL) -> Metrics:
    """The change in each gated metric. `tail` is what its interval leaves out on each side."""
    both = baseline.scored & candidate.scored
    deltas = _deltas(baseline, both, candidate.verdicts[both], seed, tail)
    # Only where both are flattered: one alone would hide its loss to the other.
    if (before := baseline.flattered) and (after := candidate.flattered):
        return spanning(deltas, _deltas(before, both, after.verdicts[both], seed, tail))
    return deltas


def _plain_delta(baseline: Paired, candidate: Paired, seed: int, tail: float) -> Estimate | None:
    if baseline.design.cluster_size == 1 and tail == TAIL:
        return None
    apart = replace(baseline, clusters=baseline.design.independent().clusters)
    return measure_deltas(apart, candidate, seed)["kappa"]


def _deltas(baseline: Paired, rows: Mask, verdicts: Floats, seed: int, tail: float) -> Metrics:
    """Draws from the joint table of label, baseline and candidate, which keeps the pairing."""
    scale = baseline.scale
    table = scale.tabulate(baseline.human[rows], baseline.verdicts[rows], verdicts)
    human, *judges = table.columns
    before, after = (scale.gated_statistics(human, judge) for judge in judges)
    changes = {name: change(before[name], after[name]) for name in before}
    return estimate(table, changes, seed, baseline.design.take(rows), tail)


def outcome_of(delta: Estimate | None) -> Outcome:
    if delta and delta.high < 0:
        return "WORSE"
    return "BETTER" if delta and delta.low > 0 else "NO_CLEAR_CHANGE"


def _changes(baseline: Paired, candidate: Paired) -> tuple[ChangedItem, ...]:
    """The verdicts that came over half a point nearer to the label or left it, widest first."""
    gain = np.round(baseline.distances - candidate.distances, FLOAT_DIGITS)
    moved = np.flatnonzero(np.abs(gain) > HALF_A_POINT)
    changes = []
    for at in moved[np.argsort(-np.abs(gain[moved]), kind="stable")].tolist():
        changes.append(
            ChangedItem(
                **candidate.excerpt(at)._asdict(),
                change="fixed" if gain[at] > 0 else "broken",
                label=baseline.labels[at],
                baseline_verdict=baseline.by_variant[PLAIN][at],
                baseline_reasoning=baseline.excerpt(at).reasoning,
                verdict=candidate.by_variant[PLAIN][at],
            )
        )
    return tuple(changes)
