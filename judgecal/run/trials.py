"""Asks a judge about its trials, once its plain verdicts are in."""

from collections.abc import Mapping
from contextlib import suppress

from judgecal.analysis.bias.trials import Ratings, Trial, outcomes_of
from judgecal.analysis.questions import plan_trials, trial_questions
from judgecal.core.concurrency import gather_or_cancel
from judgecal.core.items import Item
from judgecal.core.judgments import PLAIN, Judgment, Variant
from judgecal.errors import RenderError
from judgecal.judging.judge import Judge
from judgecal.run.tasks import JudgeTask


class SharedTrials:
    """The criteria of a check have the same trials, so that these cost no more than for one."""

    def __init__(self) -> None:
        self.tasks: list[JudgeTask] = []
        self._planned: dict[JudgeTask, tuple[Ratings, list[Trial]]] = {}

    async def ask(self, task: JudgeTask) -> None:
        """Call it when all the tasks have been asked, or have failed."""
        if task.analysis.quick or not task.spec.source:
            return
        if task not in self._planned:
            self._plan(task)
        (ratings, trials), judge = self._planned.pop(task), task.judge
        questions, judgments = (
            trial_questions(trials, ratings, task.analysis),
            task.table[judge.info],
        )
        answers = await gather_or_cancel(*(_answer(judge, *each) for each in questions.items()))
        given = {v: each for v, each in zip(questions, answers, strict=True) if each is not None}
        task.trials = outcomes_of(ratings, trials, given)
        task.table[judge.info] = judgments  # A new warning gives code a new `info`.

    def _plan(self, first: JudgeTask) -> None:
        ratings = {
            task: _ratings(task)
            for task in self.tasks
            if task.spec.source
            and task.check.whole_name == first.check.whole_name
            and task.judge.info in task.table
            and task.on.data.columns.outputs == first.on.data.columns.outputs
        }
        items = (first.on.of_any or first.on).data.items
        trials = plan_trials(items, list(ratings.values()), first.analysis)
        self._planned |= {task: (own, trials) for task, own in ratings.items()}


def _ratings(task: JudgeTask) -> Ratings:
    info, scale = task.judge.info, task.on.labels.scale
    plain = task.table[info][PLAIN]
    if task.pool.run.dry_run:  # Any verdict leads to as many calls.
        stand_in = Judgment(0.0 if task.spec.cut_off else (scale.bounds or scale.classes)[0])
        plain = {id_: stand_in if e.problem == "call failed" else e for id_, e in plain.items()}
    scored = {id_: e for id_, e in plain.items() if not (e.problem or id_ in info.in_prompt)}
    return Ratings(task.spec, scale, scored)


async def _answer(
    judge: Judge, variant: Variant, items: Mapping[int, Item]
) -> Mapping[int, Judgment] | None:
    """None where an offline run lacks the replies."""
    with suppress(RenderError):  # A template may fail on a changed output, which is then unscored.
        judgments = await judge.judge(variant, list(items.values()))
        return None if judgments is None else dict(zip(items, judgments, strict=True))
    return {}
