"""A Python function, sync or async."""

import asyncio
import inspect
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_json

from judgecal.config.settings import Settings
from judgecal.core.concurrency import together
from judgecal.core.items import Item, LabelSet
from judgecal.core.judgments import Judgment
from judgecal.core.specs import JudgeFunction
from judgecal.errors import InputError, RunError
from judgecal.judging.early_stop import UnreadableGuard
from judgecal.judging.live import LiveJudge
from judgecal.prompts.variables import Reader, Scope
from judgecal.replies.verdicts import read_verdict

Argument = Callable[[Item], object]

ASYNC_CONCURRENCY = 16
FAILURES_BEFORE_GIVING_UP = 5


def function_name(function: JudgeFunction) -> str:
    return f"{getattr(function, '__name__', type(function).__name__)}()"


class FunctionJudge(LiveJudge):
    def __init__(self, function: JudgeFunction, labels: LabelSet, settings: Settings) -> None:
        self._function = function
        self._name = function_name(function)
        self._parameters = _bind_parameters(function, labels)
        self._scale = labels.scale
        self._pattern = settings.verdict_pattern
        self._early_stop = UnreadableGuard(self._name, labels.scale, settings.max_unscored)
        # A plain function may not be thread-safe, so it runs alone unless the user says otherwise.
        is_async = inspect.iscoroutinefunction(function)
        self._workers = settings.concurrency or (ASYNC_CONCURRENCY if is_async else 1)
        self._slots = asyncio.Semaphore(self._workers)
        self._returned = 0
        self._raised = 0

    async def judge(self, items: Sequence[Item], repeat: int = 0) -> list[Judgment]:
        judgments: dict[int, Judgment] = {}
        waiting = enumerate(items)

        async def work() -> None:
            for index, item in waiting:
                async with self._slots:
                    judgments[index] = await self._judge_one(item)
                self._early_stop.watch(judgments[index])

        await together(*(work() for _ in range(self._workers)))
        return [judgments[index] for index in range(len(items))]

    async def _judge_one(self, item: Item) -> Judgment:
        start = time.perf_counter()
        try:
            result = await self._call(item)
        except Exception as error:
            self._raised += 1
            if not self._returned and self._raised >= FAILURES_BEFORE_GIVING_UP:
                message = f"{self._name} raised {type(error).__name__} on every item so far."
                raise RunError(message, excerpt=str(error)) from error
            return Judgment(None, f"{type(error).__name__}: {error}", "call failed")
        self._returned += 1
        judgment = read_verdict(
            _as_reply(result),
            self._scale,
            "\n".join([item.input, *item.outputs, *item.fields.values()]),
            self._pattern,
        )
        return replace(judgment, latency=time.perf_counter() - start)

    async def _call(self, item: Item) -> object:
        arguments = {name: read(item) for name, read in self._parameters.items()}
        if inspect.iscoroutinefunction(self._function):
            return await self._function(**arguments)
        result = await asyncio.to_thread(self._function, **arguments)
        return await result if inspect.isawaitable(result) else result


def _bind_parameters(function: JudgeFunction, labels: LabelSet) -> dict[str, Argument]:
    """Parameters are filled by name, as a prompt's placeholders are."""
    scope = Scope(function_name(function), labels)
    parameters = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if reader := scope.reader(name):
            parameters[name] = _typed(reader, parameter.annotation)
        elif parameter.default is parameter.empty:
            raise InputError(
                f"Nothing fills the parameter `{name}` of {function_name(function)}. Name each "
                "after a column, or `input` and `output` (`output_a` and `output_b` for pairs)."
            )
    return parameters


def _typed(reader: Reader, annotation: Any) -> Argument:
    """Cells are text, in which even "false" is true, so an annotation asks for the value back."""
    if annotation in (inspect.Parameter.empty, str, str | None, object, Any):
        return reader
    parse = TypeAdapter(annotation).validate_json
    return lambda item: parse(reader(item) or "null")


def _as_reply(result: object) -> str:
    if isinstance(result, str):
        return result
    return to_json(result, fallback=str).decode().strip('"')
