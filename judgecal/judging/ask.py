"""Binds a judge to a data set, and fills the table with its judgments."""

from collections.abc import Mapping
from functools import partial

from judgecal.core.concurrency import gather_or_cancel
from judgecal.core.items import Dataset
from judgecal.core.judgments import Judgments, Questions
from judgecal.core.prompt import Prompt
from judgecal.core.specs import Code, JudgeSpec
from judgecal.judging.code.function import FunctionJudge
from judgecal.judging.criteria import Sharing
from judgecal.judging.judge import Guard, Judge, Reader, UnreadableGuard
from judgecal.judging.prompted import PromptedJudge
from judgecal.judging.reading import VerdictReader
from judgecal.judging.recorded import EarlierVerdicts, RecordedJudge
from judgecal.judging.run_verdicts import RunVerdicts
from judgecal.judging.votes import VotingJudge
from judgecal.models.pool import ModelPool
from judgecal.scales.answers import answer_scale
from judgecal.scales.base import Scale


def bind_judge(
    spec: JudgeSpec,
    data: Dataset,
    scale: Scale,
    pool: ModelPool,
    max_unscored: float,
    sharing: Sharing | None = None,
) -> Judge:
    """Checks that it can judge these items. Makes no call."""
    if isinstance(spec.source, Mapping):
        return EarlierVerdicts(spec, spec.source, data, scale)
    if spec.source is None and data.recorded[spec.recording].run:
        return RunVerdicts(spec, data, scale)
    own = answer_scale(spec, scale)
    if spec.source is None:
        return RecordedJudge(spec, data, own)
    # A replay pays for nothing, so it need not stop early.
    guard = UnreadableGuard(spec, own, 1 if pool.run.offline else max_unscored)
    judge: Judge
    if isinstance(spec.source, Prompt):  # Its criteria make the same requests, each sent once.
        asked = sharing.asked(spec) if sharing else {}
        judge = PromptedJudge(spec, spec.source, data, own, pool, guard, asked)
    elif sharing:
        judge = sharing.join(spec, data, own, guard, partial(_code_judge, spec, own, pool))
    else:
        judge = _code_judge(spec, own, pool, data, VerdictReader(spec, data, own), guard)
    return VotingJudge(judge, spec.votes, own) if spec.votes > 1 else judge


def _code_judge(
    spec: JudgeSpec, own: Scale, pool: ModelPool, data: Dataset, reader: Reader, guard: Guard
) -> Judge:
    if isinstance(spec.source, Code):
        from judgecal.judging.code.judge import CodeJudge

        return CodeJudge(spec, spec.source, data, own, pool, reader, guard)
    return FunctionJudge(spec, data, own, pool, reader, guard)


async def ask(judge: Judge, questions: Questions, table: Judgments) -> None:
    """Asks every variant side by side. A judge that raises leaves nothing in the table."""
    await judge.prepare()
    answers = await gather_or_cancel(*(judge.judge(*question) for question in questions.items()))
    table[judge.info] = {
        variant: dict(zip([item.id for item in items], judgments, strict=True))
        for (variant, items), judgments in zip(questions.items(), answers, strict=True)
        if judgments is not None
    }
