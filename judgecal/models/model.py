"""One model in a run: answers from what is already known, and asks for the rest."""

import asyncio
from collections.abc import Callable, Iterable, Set
from dataclasses import dataclass, field, replace
from typing import Protocol

from judgecal.core.concurrency import OnProgress
from judgecal.errors import RunError
from judgecal.models.apis.base import generation
from judgecal.models.calls import Adaptation, Reply, Request
from judgecal.models.forecast import Tally
from judgecal.models.scheduler import Window
from judgecal.models.spending import Price
from judgecal.models.store import Store
from judgecal.models.transcript import Record, question_of, short_digest
from judgecal.results.usage import ModelUse

OnReply = Callable[[int, Reply], None]
NOT_SENT = Reply("A dry run makes no call.", "call failed")
FEWEST_FAILURES, MOST_FAILURES = 10, 1000
"""Bounds on the failed calls in a row that end a run."""
NOTES: dict[Adaptation, str] = {
    "temperature": "The model refused the temperature, so none was sent and it used its own.",
    "cap name": "The model refused the token cap's name, so the cap went under its other name.",
    "schema": "The model refused a JSON schema, so only the prompt asked for JSON.",
    "reasoning effort": "The model refused `reasoning-effort`, so none was sent.",
    "prompt cache": "The model refused the marks for prompt caching, so none were sent.",
    "replayed": "A gateway answered from its response cache, so repeats were not independent.",
}


class Source(Protocol):
    """Where fresh replies come from."""

    identity: str
    price: Price
    window: Window

    async def ask(self, request: Request) -> tuple[Reply, Set[Adaptation]]: ...

    async def close(self) -> None: ...


@dataclass
class Shared:
    """What the models of a run have in common."""

    store: Store | None
    offline: bool
    tally: Tally | None
    """Set in a dry run."""
    on_progress: OnProgress | None
    done: int = field(default=0, init=False)
    total: int = field(default=0, init=False)

    def advance(self, done: int, total: int = 0) -> None:
        self.done += done
        self.total += total
        if self.on_progress and not self.tally:
            self.on_progress(self.done, self.total)


class Model:
    def __init__(self, spec: str, source: Source, shared: Shared) -> None:
        self.spec = spec
        self.source = source
        self.records: dict[str, Record] = {}
        self.from_store: set[str] = set()
        self._shared = shared
        self._server = short_digest(source.identity)
        self._under_way: dict[str, asyncio.Event] = {}
        self._failed_in_a_row = 0
        self._refused_temperatures: set[float] = set()
        self._current_versions: set[str] = set()

    async def ask_all(
        self, requests: Iterable[Request], count: int, on_reply: OnReply | None = None
    ) -> list[Reply]:
        """The replies in order. `on_reply` sees each as it comes, and may raise to stop."""
        replies: list[Reply] = []

        def deliver(index: int, request: Request, record: Record) -> None:
            replies[index] = record.reply
            if "temperature" in record.quirks:
                self._refused_temperatures.add(request.temperature)
            self._shared.advance(1)
            if on_reply:
                on_reply(index, record.reply)

        async def ask(index: int, request: Request, question: str) -> None:
            deliver(index, request, await self._ask_once(request, question))

        self._shared.advance(0, count)
        tally, window = self._shared.tally, self.source.window
        try:
            async with asyncio.TaskGroup() as calls:
                for index, request in enumerate(tally.watch(requests) if tally else requests):
                    replies.append(NOT_SENT)
                    question = question_of(self.spec, request)
                    if record := self._known(question):
                        deliver(index, request, record)
                    elif tally:
                        tally.add(question, request, self.source.price)
                    else:
                        await window.take()
                        call = calls.create_task(ask(index, request, question))
                        call.add_done_callback(lambda _: window.give_back())
                    if index % 256 == 255:
                        await asyncio.sleep(0)  # stored replies must not hold up Ctrl-C
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        return replies

    @property
    def replayed(self) -> bool:
        return any("replayed" in record.quirks for record in self.records.values())

    def temperature_note(self, temperature: float) -> str | None:
        if temperature in self._refused_temperatures:
            return (
                f"{self.spec} refused temperature {temperature:g}, "
                "so none was sent and it used its own."
            )
        if any(
            generation(name, "gemini") >= 3.6
            for name in (self.spec, *_versions(self.records.values()))
        ):
            return f"Temperature {temperature:g} was sent, but {self.spec} is known to ignore it."
        return None

    def use(self) -> ModelUse:
        quirks = {quirk for record in self.records.values() for quirk in record.quirks}
        return ModelUse(
            model=self.spec,
            versions=tuple(sorted(_versions(self.records.values()))),
            notes=tuple(note for quirk, note in NOTES.items() if quirk in quirks),
        )

    def drop_outdated(self) -> bool:
        self._current_versions = _versions(
            record for record in self.records.values() if record.question not in self.from_store
        )
        outdated = {name for name in self.from_store if self._is_outdated(self.records[name])}
        self.from_store -= outdated
        for question in outdated:
            del self.records[question]
        return bool(outdated)

    def _is_outdated(self, record: Record) -> bool:
        version = record.reply.model_version
        return bool(version and self._current_versions) and version not in self._current_versions

    def _known(self, question: str) -> Record | None:
        if question in self.records:
            return self.records[question]
        store = self._shared.store
        record = store.find(question, self._server) if store else None
        if record and not self._is_outdated(record):
            self.records[question] = record
            self.from_store.add(question)
            return record
        if self._shared.offline and not self._shared.tally:
            raise RunError(
                f"A reply from {self.spec} is not stored, and `offline` allows no call. "
                "Set `cache` to the folder of a run with the same files and settings, "
                "or leave out `offline`."
            )
        return None

    async def _ask_once(self, request: Request, question: str) -> Record:
        """Waits for an identical request under way, and takes over if that one is cancelled."""
        while question in self._under_way:
            await self._under_way[question].wait()
        if question in self.records:
            return self.records[question]
        self._under_way[question] = asyncio.Event()
        try:
            reply, quirks = await self.source.ask(request)
        finally:
            self._under_way.pop(question).set()
        record = self.records[question] = self._record(question, request, reply, quirks)
        if self._shared.store:
            self._shared.store.add([record])
        self._check_health(record.reply)
        return record

    def _check_health(self, reply: Reply) -> None:
        """Items that always fail finish last and together, so a good run earns more leeway."""
        self._failed_in_a_row = self._failed_in_a_row + 1 if reply.problem == "call failed" else 0
        others = len(self.records) - self._failed_in_a_row
        if self._failed_in_a_row >= max(FEWEST_FAILURES, min(others, MOST_FAILURES)):
            message = f"Call after call to {self.spec} failed. The last error follows."
            raise RunError(message, reply.text)

    def _record(
        self, question: str, request: Request, reply: Reply, quirks: Set[Adaptation]
    ) -> Record:
        # JSON can carry half a surrogate pair, which no file or terminal takes.
        text, version = (
            part.encode(errors="replace").decode() for part in (reply.text, reply.model_version)
        )
        reply = replace(reply, text=text, model_version=version, latency=round(reply.latency, 3))
        record = Record(question, self._server, reply, tuple(sorted(quirks)))
        # A cap that the request did not set is not in the key, so raising it would change nothing.
        hit_other_cap = reply.problem == "cut off" and request.max_tokens is None
        is_blank = not (reply.problem or reply.text.strip())
        is_spoilt = record.failed or is_blank or hit_other_cap or "replayed" in quirks
        return replace(record, reusable=False) if is_spoilt else record


def _versions(records: Iterable[Record]) -> set[str]:
    return {record.reply.model_version for record in records} - {""}
