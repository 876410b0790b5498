"""Asks a check's judges about items that need no labels. Loading and asking are separate steps."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

from judgecal.analysis.cutoff import cut_scores
from judgecal.core.concurrency import OnProgress, few_collections, gather_or_cancel
from judgecal.core.items import Dataset
from judgecal.core.judgments import PLAIN, JudgeInfo, Judgment, Label, Questions, Variant
from judgecal.core.specs import Project
from judgecal.data.unlabelled import load_items
from judgecal.errors import located
from judgecal.judging.criteria import Panels
from judgecal.models.pool import ModelPool
from judgecal.results.usage import Forecast, Usage
from judgecal.run.criteria import LabelSets, place_of
from judgecal.run.folder import Folder
from judgecal.run.project import Asker, ask_all
from judgecal.run.salvage import keeping_replies
from judgecal.run.tasks import JudgeTask, LabelSet
from judgecal.scales.base import Scale
from judgecal.scales.labels import Labels

Plan = Callable[[LabelSet, JudgeInfo], Questions]
"""What to ask of one judge."""


@dataclass(frozen=True)
class Unlabelled:
    """One check's items. Its only criterion is called "" if it names none."""

    project: Project
    sets: Mapping[str, LabelSet]
    """By criterion: the same items, with its scale and with no labels."""

    @property
    def data(self) -> Dataset:
        return next(iter(self.sets.values())).data

    @property
    def scales(self) -> dict[str, Scale]:
        return {criterion: each.labels.scale for criterion, each in self.sets.items()}

    def narrowed(self, ids: Collection[str]) -> "Unlabelled":
        """With only these of its items."""
        sets = {
            name: replace(
                on, data=replace(on.data, items=[i for i in on.data.items if i.id in ids])
            )
            for name, on in self.sets.items()
        }
        return replace(self, sets=sets)


@dataclass(frozen=True)
class Answers:
    """What one judge said on one criterion."""

    judge: JudgeInfo
    by_variant: Mapping[Variant, Mapping[str, Judgment]]
    """Then by item id. Under `pass-at`, a judgment holds the score."""

    @property
    def judgments(self) -> Mapping[str, Judgment]:
        return self.by_variant[PLAIN]

    def verdicts(self, variant: Variant = PLAIN) -> dict[str, Label | None]:
        """By item id, with scores cut at `pass-at`. Under auto they stay scores."""
        judgments, cut_off = self.by_variant[variant], self.judge.spec.cut_off
        given = [each.verdict for each in judgments.values()]
        if cut_off and cut_off.score is not None:
            given = cut_scores(given, cut_off.score, cut_off.lower_passes)
        return dict(zip(judgments, given, strict=True))


@dataclass(frozen=True)
class Judged:
    judges: Sequence[Mapping[str, Answers]]
    """The candidate and then any baseline, each by criterion."""
    usage: Usage
    notes: Sequence[str]


def load_unlabelled(project: Project) -> Unlabelled:
    """For the parts of one check, as `config.unlabelled` resolves them. Makes no call."""
    checks, sets = project.checks, LabelSets()
    loaded: dict[str, tuple[Dataset, Scale]] = {}
    with few_collections():
        for check in checks[0].criteria or checks:
            assert check.data
            with located(place_of(check)):
                read = sets.reader(check.data)
                data, scale = load_items(check.data, check.label_readings, read)
            first = next((each for each, _ in loaded.values()), data)
            is_same = data.items == first.items  # One copy then serves every criterion.
            loaded[check.criterion] = replace(data, items=first.items) if is_same else data, scale
    scales = {name: scale for name, (_, scale) in loaded.items() if name}
    wanted = {each.criterion: loaded[each.criterion] for each in checks}
    return Unlabelled(
        project,
        {
            name: LabelSet(data, Labels(scale, {}), data, scales=scales)
            for name, (data, scale) in wanted.items()
        },
    )


def each_item_once(on: LabelSet, judge: JudgeInfo) -> Questions:
    return {PLAIN: on.data.items}


class UnlabelledTasks(Asker):
    """The calls of every judge and criterion, for `ask_all`. Building it checks the input."""

    def __init__(self, loaded: Unlabelled, pool: ModelPool, plan: Plan) -> None:
        self._plan, self._panels = plan, Panels()
        self._judges: tuple[list[JudgeTask], ...] = [], []
        for check in loaded.project.checks:
            on = replace(loaded.sets[check.criterion], panels=self._panels)
            with located(place_of(check)):
                for tasks, spec in zip(self._judges, check.judges, strict=False):
                    tasks.append(JudgeTask(spec, on, check.analysis, check, pool))

    async def prepare(self) -> None:
        for task in (task for tasks in self._judges for task in tasks):
            with located(place_of(task.check)):
                await task.judge.prepare()

    async def ask(self) -> None:
        await gather_or_cancel(*(self._ask(task) for tasks in self._judges for task in tasks))

    async def _ask(self, task: JudgeTask) -> None:
        with located(place_of(task.check)):
            await task.ask(self._plan(task.on, task.judge.info))

    def forget(self) -> None:
        for panel in self._panels.values():
            panel.forget()

    def answers(self) -> list[dict[str, Answers]]:
        return [
            {t.check.criterion: Answers(t.judge.info, t.table[t.judge.info]) for t in tasks}
            for tasks in self._judges
            if tasks
        ]


async def judge_unlabelled(
    loaded: Unlabelled,
    on_progress: OnProgress | None = None,
    plan: Plan = each_item_once,
    folder: Folder | None = None,
) -> Judged | Forecast:
    """A dry run gives a forecast. With no store, a stopped run's replies go to `folder`."""
    pool = ModelPool(loaded.project.run, on_progress)
    with few_collections(), keeping_replies(loaded.project, pool, folder):
        async with pool:
            tasks = UnlabelledTasks(loaded, pool, plan)
            await ask_all([tasks], pool)
            if pool.run.dry_run:
                return pool.forecast()
            return Judged(tasks.answers(), pool.usage(), pool.take_notes())
