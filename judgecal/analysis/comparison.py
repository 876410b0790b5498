"""Two judges on the same items."""

import numpy as np

from judgecal.analysis.evidence import Evidence
from judgecal.analysis.metrics import gated_statistics
from judgecal.analysis.ruler import HALF_A_POINT
from judgecal.results.validation import ChangedItem, Comparison, Metrics, Outcome, Validation
from judgecal.stats.agreement import change
from judgecal.stats.arrays import FLOAT_DIGITS, Floats, Mask
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import estimate


def compare(
    baseline: Evidence, candidate: Evidence, baseline_validation: Validation, seed: int
) -> Comparison:
    """On the items that both judges scored and neither prompt shows."""
    paired = baseline.scored & candidate.scored
    deltas = _deltas(baseline, paired, candidate.verdicts[paired], seed)
    changes = _changes(baseline, candidate)
    worst_case = deltas["kappa"]
    answered = baseline.scored & ~candidate.shown
    if (answered & ~paired).any():
        filled = candidate.ruler.worst_verdicts(
            candidate.human[answered], candidate.verdicts[answered], ~paired[answered]
        )
        worst_case = _deltas(baseline, answered, filled, seed)["kappa"]
    return Comparison(
        outcome=outcome_of(deltas["kappa"]),
        paired=int(paired.sum()),
        kappa_delta=deltas["kappa"],
        tpr_delta=deltas.get("tpr"),
        tnr_delta=deltas.get("tnr"),
        worst_case=worst_case,
        fixed=tuple(each.id for each in changes if each.change == "fixed"),
        broken=tuple(each.id for each in changes if each.change == "broken"),
        changes=changes,
        baseline=baseline_validation,
    )


def _deltas(baseline: Evidence, rows: Mask, verdicts: Floats, seed: int) -> Metrics:
    """Draws from the joint table of label, baseline and candidate, which keeps the pairing."""
    kind, ruler = baseline.labels.scale.kind, baseline.ruler
    table = ruler.tabulate(baseline.human[rows], baseline.verdicts[rows], verdicts)
    human, *judges = table.columns
    before, after = (gated_statistics(kind, ruler, human, judge) for judge in judges)
    return estimate(table, {name: change(before[name], after[name]) for name in before}, seed)


def outcome_of(delta: Estimate | None) -> Outcome:
    if delta and delta.high < 0:
        return "WORSE"
    return "BETTER" if delta and delta.low > 0 else "NO_CLEAR_CHANGE"


def _changes(baseline: Evidence, candidate: Evidence) -> tuple[ChangedItem, ...]:
    """The verdicts that came over half a point nearer to the label or left it, widest first."""
    before, after = (
        each.ruler.distance(each.human, each.verdicts) for each in (baseline, candidate)
    )
    gain = np.round(before - after, FLOAT_DIGITS)
    moved = np.flatnonzero(np.abs(gain) > HALF_A_POINT)
    changes = []
    for at in moved[np.argsort(-np.abs(gain[moved]), kind="stable")].tolist():
        item, old, new = baseline.labels.items[at], baseline.judgments[at], candidate.judgments[at]
        changes.append(
            ChangedItem(
                id=item.id,
                place=item.place,
                change="fixed" if gain[at] > 0 else "broken",
                input=item.input,
                outputs=item.outputs,
                label=item.label,
                baseline_verdict=old.verdict,
                baseline_reasoning=old.reasoning,
                verdict=new.verdict,
                reasoning=new.reasoning,
            )
        )
    return tuple(changes)
