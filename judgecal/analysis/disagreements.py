"""The items on which the judge and the people differ, each with its type."""

import numpy as np

from judgecal.analysis.evidence import Evidence
from judgecal.analysis.experiments import flips
from judgecal.analysis.ruler import HALF_A_POINT
from judgecal.core.items import Item
from judgecal.results.validation import Disagreement, DisagreementType
from judgecal.scales.scale import PASS, Label

_LAST = {"ambiguous": 1, "judge_error": 2}


def list_disagreements(evidence: Evidence) -> tuple[Disagreement, ...]:
    """Clear misses first, the widest leading; then the ambiguous; then those with no verdict."""
    distance = evidence.ruler.distance(evidence.human, evidence.verdicts)
    wavered = flips(evidence, evidence.spread(evidence.again))
    listed = np.flatnonzero(~evidence.shown & ~(distance <= HALF_A_POINT))
    found = []
    for at in listed[np.argsort(-distance[listed], kind="stable")].tolist():
        item, judgment = evidence.labels.items[at], evidence.judgments[at]
        found.append(
            Disagreement(
                id=item.id,
                place=item.place,
                type=_type(evidence, item, judgment.verdict, wavered[at]),
                input=item.input,
                outputs=item.outputs,
                label=item.label,
                verdict=judgment.verdict,
                reasoning=judgment.reasoning,
                problem=judgment.problem,
            )
        )
    return tuple(sorted(found, key=lambda each: _LAST.get(each.type, 0)))


def _type(evidence: Evidence, item: Item, verdict: Label | None, wavered: bool) -> DisagreementType:
    if verdict is None:
        return "judge_error"
    votes = {vote for vote in item.votes if vote is not None}
    kind = evidence.labels.scale.kind
    if kind == "score":
        # Scores nearly always differ a little, so the judge's must lie among the annotators'.
        scores = [float(vote) for vote in votes]
        is_disputed = bool(scores) and min(scores) <= float(verdict) <= max(scores)
    else:
        is_disputed = len(votes) > 1
    if is_disputed or wavered:
        return "ambiguous"
    if kind in ("pairwise", "categories"):
        return "different"
    is_higher = float(verdict) > float(item.label) if kind == "score" else verdict == PASS
    return "too_lenient" if is_higher else "too_strict"
