"""How far the labels so far have come towards settling the gate."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from judgecal.analysis.advice import labels_to_settle, straddles
from judgecal.analysis.choice import Judged
from judgecal.analysis.comparison import measure_deltas
from judgecal.analysis.metrics import measure_kappa
from judgecal.analysis.paired import pair
from judgecal.analysis.questions import select_items
from judgecal.core.draws import read_code
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import PLAIN, JudgeInfo, Judgment, Label
from judgecal.core.specs import AnalysisSpec, GateSpec, JudgeSpec
from judgecal.scales.base import Scale
from judgecal.scales.labels import Labels
from judgecal.stats.estimate import Estimate


class Progress(NamedTuple):
    kappa: Estimate | None = None
    """The last judge's."""
    change: Estimate | None = None
    """With two judges: the second's kappa less the first's."""
    more_labels: int | None = None
    """About how many would settle the gate: 0 if it is, and None if no number can be given."""


def progress(
    items: Sequence[Item],
    scale: Scale,
    labels: Mapping[str, Label],
    codes: Mapping[str, str],
    judges: Sequence[Judged],
    analysis: AnalysisSpec,
    gate: GateSpec,
) -> Progress:
    """On one criterion. `labels` and `codes` are by id, and `items` need hold only the labelled."""
    draws = {
        id_: (read_code(code, "A row of the label file"),)
        for id_, code in codes.items()
        if code.strip()
    }
    given = Labels(scale, labels, draws=draws)
    data = select_items(Dataset("", items), given, replace(analysis, sample=None))
    if not (data.items and judges):
        return Progress()
    info, unscored = JudgeInfo(JudgeSpec("")), Judgment(None, problem="not recorded")
    *baseline, candidate = (
        pair(
            data, given, {info: {PLAIN: {i.id: each.get(i.id, unscored) for i in data.items}}}, info
        )
        for each in judges
    )
    kappa = measure_kappa(candidate, analysis.seed)
    change = measure_deltas(baseline[0], candidate, analysis.seed)["kappa"] if baseline else None
    more = labels_to_settle(candidate, kappa, gate.threshold, analysis.seed)
    if kappa and not straddles(kappa, gate.threshold):
        more = 0
    return Progress(kappa, change, more)
