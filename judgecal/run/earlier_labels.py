"""An earlier version of a check's labels: what changed, and how the candidate does on it."""

from judgecal.analysis.metrics import measure_metrics
from judgecal.analysis.paired import excerpt_of
from judgecal.data.changes import changed_labels, join
from judgecal.results.validation import LabelChange, LabelChanges
from judgecal.run.tasks import CarriedTask, JudgeTask, LabelSet
from judgecal.stats.estimate import Estimate


class EarlierLabels:
    def __init__(self, candidate: JudgeTask, earlier: LabelSet, *, may_ask: bool = True) -> None:
        self._candidate = candidate
        now = candidate.on
        self.partners = join(earlier.whole, now.whole, by_id=not may_ask)
        self.task = CarriedTask(candidate, earlier, self.partners, may_ask=may_ask)
        self.is_reweighted = any(
            earlier.labels.draws.get(old) != now.labels.draws.get(new)
            for old, new in self.partners.items()
            if old in earlier.labels.consensus
        )
        """Whether a label's sampling code was changed, which can do as much as relabelling."""
        self.changes = []
        for item, old, new in changed_labels(
            earlier.whole, earlier.labels, now.labels, self.partners
        ):
            id_, place, *_ = excerpt_of(item, "", candidate.check.withholds_text)
            self.changes.append(LabelChange(id=id_, place=place, before=old, after=new))

    def summary(self, kappa_delta: Estimate | None = None) -> LabelChanges | None:
        if not self.changes:
            return None
        metrics = measure_metrics(self.task.paired(), self._candidate.check.analysis.seed)
        return LabelChanges(
            changes=self.changes, base_kappa=metrics["kappa"], base_kappa_delta=kappa_delta
        )
