"""A judge that is a Python function in a file, or a command."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace

from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import BLOCKABLE, PLAIN, UNCHANGED, JudgeInfo, Judgment, Variant
from judgecal.core.specs import Code, JudgeSpec
from judgecal.errors import MissingReplyError, RunError
from judgecal.judging.code.arguments import Arguments
from judgecal.judging.code.environment import refuse_keys_in, secrets_in, worker_environment
from judgecal.judging.code.process import ForkServer
from judgecal.judging.code.worker import (
    Cells,
    CommandWorker,
    CrashError,
    Launch,
    NoAnswerError,
    PythonWorker,
    Worker,
)
from judgecal.judging.code.workers import Workers
from judgecal.judging.judge import CrashGuard, Guard, Judge, Reader, repeat_number, spread
from judgecal.models.calls import Reply
from judgecal.models.model import MAX_FAILED_SHARE, SPARE_FAILURES
from judgecal.models.pool import ModelPool
from judgecal.models.relay.calls import is_providers_fault
from judgecal.scales.base import Scale

LONGEST_BARE_VERDICT = 20


class CodeJudge(Judge):
    def __init__(
        self,
        spec: JudgeSpec,
        code: Code,
        data: Dataset,
        scale: Scale,
        pool: ModelPool,
        reader: Reader,
        guard: Guard,
    ) -> None:
        refuse_keys_in(code.command, pool.env)
        self._code, self._data, self._scale, self._pool = code, data, scale, pool
        self._guard, self._crashes = guard, CrashGuard(spec.name)
        self._reader = reader
        self._arguments: Arguments | None = None
        self._workers: dict[int, Workers] = {}
        self._forks = ForkServer()
        pool.exits.callback(self._forks.stop)
        self._asked = self._failed_calls = 0
        notes = [
            f"{spec.name} makes its own calls, which `batch` cannot hold back."
        ] * pool.run.batch
        self.info = JudgeInfo(spec, scale.words, notes=tuple(notes))

    async def prepare(self) -> None:
        if self._arguments:
            return
        async with (await self._workers_of(0)).first() as worker:
            try:
                parameters = await worker.start()
            except MissingReplyError:
                if not self._pool.run.dry_run:
                    raise
                parameters = {}  # It makes a call as it is imported.
            await worker.check_it_runs()
        name, outputs = self.info.spec.name, self._scale.outputs
        self._arguments = Arguments(name, parameters, self._data, outputs)
        notes = (*self.info.notes, *self._arguments.notes)
        self.info = replace(
            self.info,
            notes=notes,
            warnings=self._arguments.warnings,
            columns=self._arguments.columns,
        )

    async def judge(
        self, variant: Variant, items: Sequence[Item], sample: int = 0
    ) -> list[Judgment] | None:
        judgments = [Judgment(None, problem="call failed")] * len(items)
        if self._pool.run.dry_run:  # Running it might make calls that the relay never sees.
            self._pool.cannot_forecast(self.info.spec.name)
            return judgments
        left = len(items)

        async def job(worker: Worker, index: int) -> None:
            nonlocal left
            judgments[index] = await self._judge_one(worker, items[index], variant)
            left -= 1
            self._pool.advance(1, 0)
            if variant in UNCHANGED:  # Code may well refuse an emptied output without a call.
                if not worker.calls.made:
                    self._pool.count_unrelayed(self, items[index].id)
                self._guard.watch(judgments[index], items[index])

        self._pool.advance(0, left)
        workers = await self._workers_of(repeat_number(variant, sample))
        try:
            await workers.each(spread(len(items)).tolist(), job)
        except MissingReplyError:
            if variant == PLAIN:
                raise
            self._pool.advance(0, -left)
            return None  # The run that is being replayed never made this test.
        return judgments

    async def _workers_of(self, repeat: int) -> Workers:
        pool, relay = self._pool, await self._pool.relay()
        if repeat not in self._workers:
            # DSPy would answer from a cache of its own, even when asked again.
            empty = pool.exits.enter_context(tempfile.TemporaryDirectory())
            env = worker_environment(pool.env) | {"DSPY_CACHEDIR": empty}
            launch = Launch(
                self.info.spec.name, self._code, relay, env, secrets_in(pool.env), self._forks
            )
            kind = CommandWorker if self._code.command else PythonWorker
            workers = Workers(lambda: kind(launch, repeat), pool.run.concurrency, pool.is_backed_up)
            pool.exits.push_async_callback(workers.stop_all)
            self._workers[repeat] = workers
        return self._workers[repeat]

    async def _judge_one(self, worker: Worker, item: Item, variant: Variant) -> Judgment:
        assert self._arguments
        cells = Cells(self._arguments.texts(item), self._arguments.data(item))
        try:
            value = await _ask(worker, cells)
        except NoAnswerError as error:
            value = error
        self._asked += 1
        if failure := worker.calls.failure:
            return self._after_failed_call(failure, variant)
        if isinstance(value, NoAnswerError):
            return self._crashes.unscored(value.what, value.details)
        self._crashes.has_answered = True
        if worker.calls.was_cut_off:
            if isinstance(value, str) and len(value) > LONGEST_BARE_VERDICT:
                return Judgment(None, value, "cut off")  # it is the reply itself
            self._warn("gave verdicts after replies that were cut off at its token cap.")
        return self._reader.value(value, "\n".join(cells.texts.values()))

    def _warn(self, what: str) -> None:
        warning = f"{self.info.spec.name} {what}"
        if warning not in self.info.warnings:
            self.info = replace(self.info, warnings=(*self.info.warnings, warning))

    def _after_failed_call(self, failure: Reply, variant: Variant) -> Judgment:
        """Whatever the judge then said is no verdict."""
        if failure.problem != "call failed" or variant in BLOCKABLE:
            return Judgment(None, failure.text, failure.problem)
        self._failed_calls += is_providers_fault(failure)
        if self._failed_calls > SPARE_FAILURES + MAX_FAILED_SHARE * self._asked:
            message = f"Call after call of {self.info.spec.name} failed. The last error follows."
            raise RunError(message, failure.text)
        return self._crashes.unscored("made a call that failed", failure.text)


async def _ask(worker: Worker, cells: Cells) -> object:
    """A worker that has answered before may have ended for a reason that is not this item's."""
    has_answered = worker.answers
    try:
        return await worker.ask(cells)
    except CrashError:
        if not has_answered:
            raise
    return await worker.ask(cells)
