"""One model in a run: answers from what is already known, and asks for the rest."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Protocol

from judgecal.errors import MissingReplyError, RunError
from judgecal.models.apis.base import generation
from judgecal.models.calls import NOTES, Adaptation, Reply, Request
from judgecal.models.forecast import DryRunCounter
from judgecal.models.prices import Price
from judgecal.models.scheduler import Window
from judgecal.models.spending import account
from judgecal.models.store import Store
from judgecal.models.transcript import Record, hash_requests, short_hash
from judgecal.models.versions import outdated_versions
from judgecal.results.usage import ModelUse

OnReply = Callable[[int, Reply], bool | None]
"""Takes a reply and its index, and may say whether it could be read."""
NOT_SENT = Reply("A dry run makes no call.", "call failed")
SPARE_FAILURES, MAX_FAILED_SHARE = 5, 0.2
"""More failed calls than these together are not the fault of a few items."""
MIN_READABLE, MAX_TRIAL_REPLIES = 3, 64
"""The window's trial ends with this many readable replies, or this many of any kind."""
MIN_DRAIN_SECONDS = 30.0
MAX_LOOKUP_REQUESTS = 128


class Backend(Protocol):
    """Where fresh replies come from."""

    identity: str
    price: Price
    window: Window

    async def ask(self, request: Request) -> tuple[Reply, Set[Adaptation]]: ...

    async def close(self) -> None: ...


@dataclass
class _Asking:
    on_reply: OnReply | None
    replies: list[Reply] = field(default_factory=list)
    failed: list[tuple[int, Request, str]] = field(default_factory=list)
    errors: int = 0
    is_last_pass: bool = False


@dataclass(eq=False, repr=False)
class Model:
    spec: str
    backend: Backend
    _store: Store | None
    _offline: bool
    _dry_run: DryRunCounter | None
    _advance: Callable[[int, int], None]
    """Adds to the run's counts of replies done and expected."""

    def __post_init__(self) -> None:
        self.records: dict[str, Record] = {}
        self.fresh: set[str] = set()  # the hashes of the records that this run paid for
        self._endpoint_hash = short_hash(self.backend.identity)
        self._in_flight: dict[str, asyncio.Event] = {}
        self.calls: set[asyncio.Task[Record]] = set()
        self._readable: Counter[bool | None] = Counter()
        self._refused_temperatures: set[float] = set()
        self._versions: set[str] = set()
        self._adaptations: set[Adaptation] = set()
        self._outdated: set[str] = set()

    async def ask_all(
        self, requests: Iterable[Request], count: int, on_reply: OnReply | None = None
    ) -> list[Reply]:
        """The replies in order. `on_reply` sees each as it comes, and may raise to stop."""
        asking, looked_up = _Asking(on_reply), self._look_up(requests, count)
        try:
            async with asyncio.TaskGroup() as calls:
                for index, (request, request_hash, record) in enumerate(looked_up):
                    asking.replies.append(NOT_SENT)
                    if record:
                        self._deliver(asking, index, request, record)
                    elif self._dry_run:
                        self._dry_run.add(request_hash, request, self.backend.price)
                    else:
                        await self._start(calls, asking, index, request, request_hash)
                    if index % 256 == 255:
                        await asyncio.sleep(0)  # stored replies must not hold up Ctrl-C
            asking.is_last_pass = True
            async with asyncio.TaskGroup() as calls:
                for failed in asking.failed:
                    await self._start(calls, asking, *failed)
        except ExceptionGroup as group:
            raise group.exceptions[0] from group.exceptions[0].__cause__
        return asking.replies

    @property
    def replayed(self) -> bool:
        return "replayed" in self._adaptations

    def temperature_note(self, temperature: float) -> str | None:
        if temperature in self._refused_temperatures:
            return (
                f"{self.spec} refused temperature {temperature:g}, "
                "so none was sent and it used its own."
            )
        if any(generation(name, "gemini") >= 3.6 for name in (self.spec, *self._versions)):
            return f"Temperature {temperature:g} was sent, but {self.spec} is known to ignore it."
        return None

    def use(self) -> ModelUse:
        notes = tuple(note for name, note in NOTES.items() if name in self._adaptations)
        return ModelUse(model=self.spec, versions=tuple(sorted(self._versions - {""})), notes=notes)

    def drop_outdated(self) -> bool:
        """Forgets the replies of versions that no longer answer. True if there were any."""
        stored, fresh = (
            [
                r.reply.model_version
                for h, r in self.records.items()
                if (h in self.fresh) == is_fresh
            ]
            for is_fresh in (False, True)
        )
        self._outdated = outdated_versions(stored, fresh)
        if self._outdated:
            current = self._without_outdated(self.records)
            self.records, self._versions, self._adaptations = {}, set(), set()
            self._keep(current)
        return bool(self._outdated)

    def distrust(self, versions: Set[str]) -> None:
        """Has the next run ask again for what these versions answered."""
        for request_hash, record in self.records.items():
            if record.reply.model_version in versions:
                self.records[request_hash] = replace(record, reusable=False)
        if self._store:
            self._store.remove(record for record in self.records.values() if not record.reusable)

    def _without_outdated(self, records: Mapping[str, Record]) -> Mapping[str, Record]:
        if not self._outdated:
            return records
        return {h: r for h, r in records.items() if r.reply.model_version not in self._outdated}

    def _keep(self, records: Mapping[str, Record]) -> None:
        self.records |= records
        self._versions |= {record.reply.model_version for record in records.values()}
        self._adaptations |= {name for record in records.values() for name in record.adaptations}

    def _look_up(
        self, requests: Iterable[Request], count: int
    ) -> Iterator[tuple[Request, str, Record | None]]:
        """Each request, its hash and any known reply. Reads ahead only while no call is needed."""
        self._advance(0, count)
        watched = self._dry_run.watch(requests) if self._dry_run else requests
        hashed, size = hash_requests(self.spec, watched), 1
        while chunk := list(islice(hashed, size)):
            unknown = [each for _, each in chunk if each not in self.records]
            stored = self._store.find(unknown, self._endpoint_hash) if self._store else {}
            self._keep(self._without_outdated(stored))
            found = [(request, each, self.records.get(each)) for request, each in chunk]
            known = len([record for _, _, record in found if record])
            needs_calls = known < len(chunk) and not self._dry_run
            if needs_calls and self._offline:
                self._advance(0, -count)  # the rest of the batch will never come
                raise MissingReplyError(
                    f"A reply from {self.spec} is not stored, and `offline` allows no call. "
                    "Set `cache` to the folder of a run with the same files and settings, "
                    "or leave out `offline`."
                )
            if known:
                self._advance(known, 0)
            account().count_stored((each, bool(record)) for _, each, record in found)
            yield from found
            size = 1 if needs_calls else min(2 * size, MAX_LOOKUP_REQUESTS)
            count -= len(chunk)

    async def _start(
        self, calls: asyncio.TaskGroup, asking: _Asking, index: int, request: Request, key: str
    ) -> None:
        async def ask() -> None:
            is_last = asking.is_last_pass or request.may_be_blocked
            record = await self._ask_detached(request, key, is_last)
            if key in self.records:
                record = self.records[key]
                self._advance(1, 0)
                self._count_for_trial(self._deliver(asking, index, request, record))
                return
            asking.failed.append((index, request, key))
            asking.errors += record.failed
            if asking.errors > SPARE_FAILURES + MAX_FAILED_SHARE * len(asking.replies):
                message = f"Call after call to {self.spec} failed. The last error follows."
                raise RunError(message, record.reply.text)

        await self.backend.window.acquire()
        calls.create_task(ask()).add_done_callback(lambda _: self.backend.window.release())

    def _deliver(
        self, asking: _Asking, index: int, request: Request, record: Record
    ) -> bool | None:
        asking.replies[index] = record.reply
        if "temperature" in record.adaptations:
            self._refused_temperatures.add(request.temperature)
        return asking.on_reply(index, record.reply) if asking.on_reply else None

    def _count_for_trial(self, is_readable: bool | None) -> None:
        seen = self._readable
        seen[is_readable] += 1
        if seen[True] >= MIN_READABLE * (1 + seen[False]) or seen.total() >= MAX_TRIAL_REPLIES:
            self.backend.window.end_trial()

    async def _ask_detached(self, request: Request, request_hash: str, is_last: bool) -> Record:
        """Cancelling this returns at once, and leaves a call that was sent for `drain`."""
        call = asyncio.create_task(self._ask_once(request, request_hash, is_last))
        self.calls.add(call)
        call.add_done_callback(self.calls.discard)
        try:
            return await asyncio.shield(call)
        except asyncio.CancelledError:
            call.add_done_callback(lambda _: call.cancelled() or call.exception())  # seen
            call.cancel()
            raise

    async def _ask_once(self, request: Request, request_hash: str, is_last: bool) -> Record:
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
        record = self.record(request_hash, request, reply, adaptations)
        # An empty reply among readable ones is likelier the server's doing than the prompt's.
        is_in_doubt = reply.problem == "call failed" or (_is_blank(reply) and self._readable[True])
        if is_last or not is_in_doubt:
            self.add_fresh([record])
        return record

    def add_fresh(self, records: Sequence[Record]) -> None:
        """Keeps and stores replies that this run has paid for."""
        self.fresh.update(each.request_hash for each in records)
        self._outdated -= {each.reply.model_version for each in records}
        self._keep({each.request_hash: each for each in records})
        if self._store:
            self._store.add(records)

    def record(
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
        is_unusable = record.failed or _is_blank(reply) or hit_other_cap
        cacheable = not (is_unusable or "replayed" in adaptations)
        return record if cacheable else replace(record, reusable=False)


def _is_blank(reply: Reply) -> bool:
    return not (reply.problem or reply.text.strip())


async def drain(models: Collection[Model]) -> None:
    """Waits for the calls that a stopped run has sent, so that they are stored. May be cut short.

    Cancelling this drops the calls and does not raise, since the run is ending already.
    """
    if not (calls := {call for model in models for call in model.calls}):
        return
    slowest = max((r.reply.latency for m in models for r in m.records.values()), default=0)
    with contextlib.suppress(asyncio.CancelledError):
        _, calls = await asyncio.wait(calls, timeout=1)
        if calls:
            logging.getLogger("judgecal").warning(
                "Waiting to store the replies to calls already sent (%d). Ctrl-C drops them.",
                len(calls),
            )
            await asyncio.wait(calls, timeout=max(MIN_DRAIN_SECONDS, 3 * slowest))
    for call in calls:
        call.cancel()
    await asyncio.gather(*calls, return_exceptions=True)
