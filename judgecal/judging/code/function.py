"""A Python function that the library was given, sync or async."""

import asyncio
import inspect
import time
from collections.abc import Mapping, Sequence
from functools import partial

from judgecal.core.concurrency import gather_or_cancel
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import UNCHANGED, JudgeInfo, Judgment, Variant
from judgecal.core.specs import JudgeSpec
from judgecal.errors import InputError
from judgecal.judging.code.arguments import Arguments
from judgecal.judging.code.python_worker import Function, NoFunctionError
from judgecal.judging.judge import CrashGuard, Guard, Judge, Reader
from judgecal.models.pool import ModelPool
from judgecal.scales.base import Scale

ASYNC_CONCURRENCY = 16


class FunctionJudge(Judge):
    def __init__(
        self,
        spec: JudgeSpec,
        data: Dataset,
        scale: Scale,
        pool: ModelPool,
        reader: Reader,
        guard: Guard,
    ) -> None:
        try:
            self._function = Function(spec.source, "metric")
        except NoFunctionError as error:
            raise InputError(f"The judge cannot be called: {error}") from None
        self._pool, self._guard, self._crashes = pool, guard, CrashGuard(spec.name)
        self._reader = reader
        self._arguments = Arguments(spec.name, self._function.parameters, data, scale.outputs)
        self.info = JudgeInfo(
            spec,
            scale.words,
            notes=self._arguments.notes,
            warnings=self._arguments.warnings,
            columns=self._arguments.columns,
        )
        # A plain function may not be thread-safe, so it runs alone unless the user says otherwise.
        self._is_async = inspect.iscoroutinefunction(spec.source)
        self._workers = pool.run.concurrency or (ASYNC_CONCURRENCY if self._is_async else 1)
        self._slots = asyncio.Semaphore(self._workers)

    async def judge(
        self, variant: Variant, items: Sequence[Item], sample: int = 0
    ) -> list[Judgment]:
        judgments: dict[int, Judgment] = {}
        waiting = enumerate(items)

        async def work() -> None:
            for index, item in waiting:
                self._pool.count_unrelayed(self, item.id)
                async with self._slots:
                    judgments[index] = await self._judge_one(self._arguments.texts(item))
                if variant in UNCHANGED:
                    self._guard.watch(judgments[index], item)

        await gather_or_cancel(*(work() for _ in range(self._workers)))
        return [judgments[index] for index in range(len(items))]

    async def _judge_one(self, cells: Mapping[str, str]) -> Judgment:
        start, function = time.perf_counter(), partial(self._function, cells, {})
        try:
            result = function() if self._is_async else await asyncio.to_thread(function)
            result = await result if inspect.isawaitable(result) else result
        except Exception as error:
            return self._crashes.unscored(f"raised {type(error).__name__}", str(error), error)
        self._crashes.has_answered = True
        judgment = self._reader.value(result, "\n".join(cells.values()))
        return judgment._replace(latency=time.perf_counter() - start)
