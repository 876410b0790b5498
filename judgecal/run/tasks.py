"""The calls of a check: a judge on a set of labels, on another version of them, and the probe."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from judgecal.analysis.outcomes import Outcomes
from judgecal.analysis.paired import Paired, pair
from judgecal.analysis.questions import plan_questions, select_items
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import PLAIN, JudgeInfo, Judgment, Judgments, Questions
from judgecal.core.names import is_within
from judgecal.core.reading import Suggestion
from judgecal.core.specs import AnalysisSpec, Check, JudgeSpec, ProbeSpec
from judgecal.errors import InputError, RunError
from judgecal.judging.ask import ask, bind_judge
from judgecal.judging.criteria import Panels, Sharing
from judgecal.judging.judge import Judge, UnreadableRepliesError
from judgecal.judging.recorded import NOT_RECORDED
from judgecal.models.pool import ModelPool
from judgecal.probing.items import load_probe
from judgecal.probing.measure import measure_probe
from judgecal.probing.run import ProbeRun, run_probe
from judgecal.results.probe import Probe
from judgecal.run.suggest import suggest_reading
from judgecal.scales.base import Scale
from judgecal.scales.labels import Labels


@dataclass(frozen=True)
class LabelSet:
    whole: Dataset
    labels: Labels
    data: Dataset
    """The items to judge: all that have labels or votes, or a sample."""
    of_any: "LabelSet | None" = None
    """With criteria, the items that are labelled on any of them."""
    scales: Mapping[str, Scale] = field(default_factory=dict)
    """With criteria, each one's."""
    panels: Panels = field(default_factory=dict)

    @classmethod
    def select(cls, whole: Dataset, labels: Labels, analysis: AnalysisSpec) -> "LabelSet":
        return cls(whole, labels, select_items(whole, labels, analysis))

    def questions(self, judge: JudgeInfo, analysis: AnalysisSpec) -> Questions:
        """Criteria draw an experiment's items together, so that it costs no more than for one."""
        on = self.of_any or self
        questions = plan_questions(on.data, on.labels, judge, analysis)
        if not self.of_any:
            return questions
        own = {variant: self.labels.labelled(items) for variant, items in questions.items()}
        return {**own, PLAIN: self.data.items}


class JudgeTask:
    """One judge on one set of labels."""

    def __init__(
        self, spec: JudgeSpec, on: LabelSet, analysis: AnalysisSpec, check: Check, pool: ModelPool
    ) -> None:
        self.spec, self.on, self.check, self.pool = spec, on, check, pool
        self.judge = self.bind(on.data)
        self.table: Judgments = {}
        self.trials: Outcomes | None = None
        self.analysis = analysis

    def bind(self, data: Dataset) -> Judge:
        scale, max_unscored = self.on.labels.scale, self.check.gate.max_unscored
        role = self.check.whole_name, self.spec is self.check.baseline
        sharing = Sharing(self.on.scales, self.on.panels, role) if self.spec.criteria else None
        return bind_judge(self.spec, data, scale, self.pool, max_unscored, sharing)

    async def ask(self, questions: Questions | None = None) -> None:
        questions = questions or self.on.questions(self.judge.info, self.analysis)
        try:
            await ask(self.judge, questions, self.table)
        except UnreadableRepliesError as error:
            # A label does not hold for an item that a bias test has changed.
            plain = {item.id: item for item in self.on.data.items}
            if found := self._suggest([e for e in error.seen if plain.get(e[0].id) == e[0]]):
                error.suggest(found)
            raise

    def _suggest(self, seen: Sequence[tuple[Item, Judgment]]) -> Suggestion | None:
        if self.check.is_screening:
            return None
        return suggest_reading(self.spec, self.on.data, self.on.labels, seen)

    def paired(self) -> Paired:
        on, withholds_text = self.on, self.check.withholds_text
        paired = pair(on.data, on.labels, self.table, self.judge.info, withholds_text)
        paired = replace(paired, trials=self.trials)
        plain = self.table[self.judge.info][PLAIN]
        if found := self._suggest([(item, plain[item.id]) for item in on.data.items]):
            paired = replace(paired, suggestion=found.withheld() if withholds_text else found)
        # Loading the price list would slow a run that needs no call and compares nothing.
        is_compared = self.check.base or self.check.baseline or self.check.is_shortlisted
        return replace(paired, cost_per_item=self.judge.cost_per_item()) if is_compared else paired


class CarriedTask:
    """A task's judge on another version of its labels. Only items that it lacks are asked about.

    `partners` has the task's own id for each id of the other version. Where the judge cannot be
    asked about an item, that item is unscored.
    """

    def __init__(
        self, own: JudgeTask, on: LabelSet, partners: Mapping[str, str], *, may_ask: bool = True
    ) -> None:
        self._own, self._on = own, on
        asked = {item.id for item in own.on.data.items}
        self._partners = {other: id_ for other, id_ in partners.items() if id_ in asked}
        labelled = on.labels.labelled(on.data.items)
        self.missing = [item for item in labelled if item.id not in self._partners]
        self._judge: Judge | None = None
        self._table: Judgments = {}
        if self.missing and own.spec.criteria:
            hidden = own.on.data.columns.hidden
            self.missing = [_without(item, hidden) for item in self.missing]
        if self.missing and may_ask:
            with suppress(InputError):  # The other version may lack a column that it is shown.
                self._judge = own.bind(on.data)

    async def ask(self) -> None:
        if self._judge:
            with suppress(UnreadableRepliesError):
                await ask(self._judge, {PLAIN: self.missing}, self._table)

    def paired(self) -> Paired:
        own, on, partners = self._own, self._on, self._partners
        known, info = own.table[own.judge.info][PLAIN], own.judge.info
        judgments = {other: known[id_] for other, id_ in partners.items()}
        shown = {other for other, id_ in partners.items() if id_ in info.in_prompt}
        for extra, answers in self._table.items():
            judgments |= answers[PLAIN]
            shown |= extra.in_prompt
        classes = () if info.spec.cut_off else on.labels.scale.classes

        def on_scale(judgment: Judgment) -> Judgment:
            if classes and judgment.verdict not in (None, *classes):
                return judgment._replace(verdict=None, problem="off the scale")
            return judgment

        info = JudgeInfo(info.spec, info.words, frozenset(shown))
        plain = {item.id: on_scale(judgments.get(item.id, NOT_RECORDED)) for item in on.data.items}
        paired = pair(on.data, on.labels, {info: {PLAIN: plain}}, info, own.check.withholds_text)
        return replace(paired, cost_per_item=own.judge.cost_per_item())


def _without(item: Item, labels: Sequence[str]) -> Item:
    """A criterion's labels may be an ordinary column in the other version."""
    fields = {
        name: text
        for name, text in item.fields.items()
        if not any(is_within(name, each) or is_within(each, name) for each in labels)
    }
    return item._replace(fields=fields)


class ProbeTask:
    def __init__(self, spec: ProbeSpec, pool: ModelPool) -> None:
        self.loaded = load_probe(spec)
        self.runs: list[ProbeRun] = []
        self._model, self._is_dry_run = pool.model(spec.model), pool.run.dry_run

    async def ask(self) -> None:
        self.runs = await run_probe(self.loaded, self._model, self._is_dry_run)

    def measure(self) -> Probe | RunError:
        """The error is that of too few usable runs."""
        try:
            return measure_probe(self.loaded.items, self.runs, self._model)
        except RunError as error:
            return error
