"""One model in a run: answers from what is already known, and asks for the rest."""

import asyncio
from collections.abc import Callable, Iterable, Set
from dataclasses import replace
from typing import Protocol

from judgecal.errors import MissingReplyError, RunError
from judgecal.models.apis.base import generation
from judgecal.models.calls import Adaptation, Reply, Request
from judgecal.models.scheduler import Window
from judgecal.models.spending import DryRunCounter, Price
from judgecal.models.store import Store
from judgecal.models.transcript import Record, hash_request, short_hash
from judgecal.results.usage import ModelUse

OnReply = Callable[[int, Reply], None]
NOT_SENT = Reply("A dry run makes no call.", "call failed")
MIN_FAILED_CALLS, MAX_FAILED_CALLS = 10, 1000
"""Bounds on the failed calls in a row that end a run."""
NOTES: dict[Adaptation, str] = {
    "temperature": "The model refused the temperature, so none was sent and it used its own.",
    "cap name": "The model refused the token cap's name, so the cap went under its other name.",
    "schema": "The model refused a JSON schema, so only the prompt asked for JSON.",
    "reasoning effort": "The model refused `reasoning-effort`, so none was sent.",
    "prompt cache": "The model refused the marks for prompt caching, so none were sent.",
    "replayed": "A gateway answered from its response cache, so repeats were not independent.",
}


class Backend(Protocol):
    """Where fresh replies come from."""

    identity: str
    price: Price
    window: Window

    async def ask(self, request: Request) -> tuple[Reply, Set[Adaptation]]: ...

    async def close(self) -> None: ...


class Model:
    def __init__(
        self,
        spec: str,
        backend: Backend,
        store: Store | None,
        dry_run: DryRunCounter | None,
        advance: Callable[[int, int], None],
        *,
        offline: bool,
    ) -> None:
        """`advance` takes what to add to the run's counts of replies done and expected."""
        self.spec = spec
        self.backend = backend
        self.records: dict[str, Record] = {}
        self.from_store: set[str] = set()
        self._store = store
        self._dry_run = dry_run
        self._advance = advance
        self._offline = offline
        self._endpoint_hash = short_hash(backend.identity)
        self._in_flight: dict[str, asyncio.Event] = {}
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
            if "temperature" in record.adaptations:
                self._refused_temperatures.add(request.temperature)
            self._advance(1, 0)
            if on_reply:
                on_reply(index, record.reply)

        async def ask(index: int, request: Request, request_hash: str) -> None:
            deliver(index, request, await self._ask_once(request, request_hash))

        self._advance(0, count)
        dry_run, window = self._dry_run, self.backend.window
        try:
            async with asyncio.TaskGroup() as calls:
                for index, request in enumerate(dry_run.watch(requests) if dry_run else requests):
                    replies.append(NOT_SENT)
                    request_hash = hash_request(self.spec, request)
                    if record := self._known(request_hash, count - index):
                        deliver(index, request, record)
                    elif dry_run:
                        dry_run.add(request_hash, request, self.backend.price)
                    else:
                        await window.acquire()
                        call = calls.create_task(ask(index, request, request_hash))
                        call.add_done_callback(lambda _: window.release())
                    if index % 256 == 255:
                        await asyncio.sleep(0)  # stored replies must not hold up Ctrl-C
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        return replies

    @property
    def replayed(self) -> bool:
        return any("replayed" in record.adaptations for record in self.records.values())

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
        made = {name for record in self.records.values() for name in record.adaptations}
        return ModelUse(
            model=self.spec,
            versions=tuple(sorted(_versions(self.records.values()))),
            notes=tuple(note for name, note in NOTES.items() if name in made),
        )

    def drop_outdated(self) -> bool:
        self._current_versions = _versions(
            record for record in self.records.values() if record.request_hash not in self.from_store
        )
        outdated = {name for name in self.from_store if self._is_outdated(self.records[name])}
        self.from_store -= outdated
        for request_hash in outdated:
            del self.records[request_hash]
        return bool(outdated)

    def _is_outdated(self, record: Record) -> bool:
        version = record.reply.model_version
        return bool(version and self._current_versions) and version not in self._current_versions

    def _known(self, request_hash: str, left: int) -> Record | None:
        if request_hash in self.records:
            return self.records[request_hash]
        store = self._store
        record = store.find(request_hash, self._endpoint_hash) if store else None
        if record and not self._is_outdated(record):
            self.records[request_hash] = record
            self.from_store.add(request_hash)
            return record
        if self._offline and not self._dry_run:
            self._advance(0, -left)  # the rest of the batch will never come
            raise MissingReplyError(
                f"A reply from {self.spec} is not stored, and `offline` allows no call. "
                "Set `cache` to the folder of a run with the same files and settings, "
                "or leave out `offline`."
            )
        return None

    async def _ask_once(self, request: Request, request_hash: str) -> Record:
        """Waits for an identical request under way, and takes over if that one is cancelled."""
        while request_hash in self._in_flight:
            await self._in_flight[request_hash].wait()
        if request_hash in self.records:
            return self.records[request_hash]
        self._in_flight[request_hash] = asyncio.Event()
        try:
            reply, adaptations = await self.backend.ask(request)
        finally:
            self._in_flight.pop(request_hash).set()
        record = self.records[request_hash] = self._record(
            request_hash, request, reply, adaptations
        )
        if self._store:
            self._store.add([record])
        self._stop_if_failing(record.reply)
        return record

    def _stop_if_failing(self, reply: Reply) -> None:
        """Allows more failures in a row after many replies, as items that fail finish last."""
        self._failed_in_a_row = self._failed_in_a_row + 1 if reply.problem == "call failed" else 0
        others = len(self.records) - self._failed_in_a_row
        if self._failed_in_a_row >= max(MIN_FAILED_CALLS, min(others, MAX_FAILED_CALLS)):
            message = f"Call after call to {self.spec} failed. The last error follows."
            raise RunError(message, reply.text)

    def _record(
        self, request_hash: str, request: Request, reply: Reply, adaptations: Set[Adaptation]
    ) -> Record:
        # JSON can carry half a surrogate pair, which no file or terminal takes.
        text, version = (
            part.encode(errors="replace").decode() for part in (reply.text, reply.model_version)
        )
        reply = replace(reply, text=text, model_version=version, latency=round(reply.latency, 3))
        record = Record(request_hash, self._endpoint_hash, reply, tuple(sorted(adaptations)))
        # A cap that the request did not set is not in the key, so raising it would change nothing.
        hit_other_cap = reply.problem == "cut off" and request.max_tokens is None
        is_blank = not (reply.problem or reply.text.strip())
        cacheable = not (record.failed or is_blank or hit_other_cap or "replayed" in adaptations)
        return record if cacheable else replace(record, reusable=False)


def _versions(records: Iterable[Record]) -> set[str]:
    return {record.reply.model_version for record in records} - {""}
