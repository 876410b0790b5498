"""A model that asks in batches: which requests go in one, and which as ordinary calls."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence, Set
from contextlib import contextmanager
from pathlib import Path

from judgecal.errors import InputError, RunError
from judgecal.models.batches.anthropic import AnthropicBatches
from judgecal.models.batches.openai import OpenAiBatches
from judgecal.models.batches.sender import Sender, Work
from judgecal.models.batches.spool import Spool, temporary_file
from judgecal.models.batches.tracker import Tracker
from judgecal.models.calls import Adaptation, Reply, Request
from judgecal.models.model import MAX_LOOKUP_REQUESTS, NOT_SENT, Model, OnReply
from judgecal.models.remote import HttpBackend
from judgecal.models.spending import Budget, account
from judgecal.models.store import Store
from judgecal.models.transcript import hash_requests

Ask = Callable[[Sequence[str]], Awaitable[int]]
"""Asks as usual, for requests by hash. Returns the readable replies less the unreadable."""

BATCH_APIS = {"openai": OpenAiBatches, "anthropic": AnthropicBatches}
MAX_TRIAL_CALLS, MAX_FAILED_TRIAL_CALLS = 30, 5
FEW_REQUESTS, FEW_SHARE = 5, 0.02
"""So few requests, or so small a rest of a list, are not worth another batch's hours."""


class BatchModel(Model):
    """Batches bring the replies into `records`, from where they are given out as usual."""

    def __init__(self, backend: HttpBackend, store: Store, folder: Path, budget: Budget) -> None:
        endpoint = backend.client.endpoint
        if endpoint.provider not in BATCH_APIS:
            raise InputError(
                f"`batch` works with {' and '.join(BATCH_APIS)} models, and not with "
                f"{endpoint.spec}. Leave out `batch`."
            )
        # The tracker shows the progress: a rate of replies says nothing of when a batch will end.
        super().__init__(endpoint.spec, backend, store, False, None, lambda *_: None)
        self._endpoint, self._replies = endpoint, store
        self._api = BATCH_APIS[endpoint.provider](backend.client)
        self.tracker = Tracker(self._api, endpoint, folder)
        self._sender = Sender(backend, self._api, self.tracker, budget, self._take)
        self._claims: dict[str, asyncio.Event] = {}
        """The requests that some list is seeing to, so that no other submits them too."""
        self._uncounted: set[str] = set()
        """Replies from batches that have not been given out, and must not count as stored ones."""

    async def ask_all(
        self, requests: Iterable[Request], count: int, on_reply: OnReply | None = None
    ) -> list[Reply]:
        with temporary_file() as file:
            spool = Spool(file, hash_requests(self.spec, requests))
            replies = [NOT_SENT] * count
            waiting: dict[str, list[int]] = {}
            for index, each in enumerate(spool.hashes):
                waiting.setdefault(each, []).append(index)

            async def ask(hashes: Sequence[str]) -> int:
                indices, lead = [index for each in hashes for index in waiting.pop(each)], 0

                def read(position: int, reply: Reply) -> bool | None:
                    nonlocal lead
                    is_readable = on_reply(indices[position], reply) if on_reply else None
                    lead += -1 if reply.problem or is_readable is False else 1
                    return is_readable

                account().cached -= len(self._uncounted.intersection(hashes))
                self._uncounted.difference_update(hashes)
                chosen = (spool[spool.hashes[index]] for index in indices)
                given = await Model.ask_all(self, chosen, len(indices), read)
                for index, reply in zip(indices, given, strict=True):
                    replies[index] = reply
                return lead

            while missing := await self._give_out(list(waiting), ask):
                if own := [each for each in missing if each not in self._claims]:
                    with self._claiming(own):
                        await self._buy(spool, own, ask)
                else:
                    await self._claims[missing[0]].wait()
            return replies

    async def delete_batches(self) -> None:
        await self.tracker.delete_ended(self._sender.keep_unbilled)

    async def _buy(self, spool: Spool, hashes: list[str], ask: Ask) -> None:
        work, few = Work(spool), max(FEW_REQUESTS, FEW_SHARE * len(hashes))
        await self._sender.pick_up(work, set(hashes))
        hashes = await self._give_out(hashes, ask)
        if len(hashes) > few:
            await self._check_address()
            hashes = await self._try_first(spool, hashes, ask)
        while len(hashes) > few:
            await self._sender.send(work, hashes)
            hashes = await self._give_out(hashes, ask)
        await ask(hashes)

    async def _check_address(self) -> None:
        if self._endpoint.custom and not await self._api.exists():
            address = self._endpoint.scrub(self._endpoint.address)
            raise InputError(
                f"The server at {address} has no batch API. Check the address, or leave out "
                "`batch`."
            )

    async def _try_first(self, spool: Spool, hashes: list[str], ask: Ask) -> list[str]:
        """Makes ordinary calls until most replies can be read, and returns the other requests.

        These show a bad key, a prompt that does not work, and the parameters that are refused.
        """
        lead = tried = failed = 0
        while lead <= 0 and tried < min(MAX_TRIAL_CALLS, len(hashes)):
            lead += await ask([hashes[tried]])
            reply, request = self.records[hashes[tried]].reply, spool[hashes[tried]]
            tried += 1
            failed += reply.problem == "call failed" and not request.may_be_blocked
            if failed > MAX_FAILED_TRIAL_CALLS:
                message = f"Call after call to {self.spec} failed. The last error follows."
                raise RunError(message, reply.text)
        return hashes[tried:]

    async def _give_out(self, hashes: list[str], ask: Ask) -> list[str]:
        """Asks for those that have a reply by now, and returns the others."""
        unknown = [each for each in hashes if each not in self.records]
        for start in range(0, len(unknown), MAX_LOOKUP_REQUESTS):
            chunk = unknown[start : start + MAX_LOOKUP_REQUESTS]
            self._keep(self._without_outdated(self._replies.find(chunk, self._endpoint_hash)))
        missing = [each for each in unknown if each not in self.records]
        await ask([each for each in hashes if each in self.records])
        return missing

    @contextmanager
    def _claiming(self, hashes: Sequence[str]) -> Iterator[None]:
        self._claims |= dict.fromkeys(hashes, done := asyncio.Event())
        try:
            yield
        finally:
            for each in hashes:
                del self._claims[each]
            done.set()

    def _take(
        self,
        request_hash: str,
        request: Request,
        reply: Reply,
        adaptations: Set[Adaptation],
        is_billed: bool,
    ) -> None:
        record = self.record(request_hash, request, reply, adaptations)
        if is_billed:
            self._uncounted.add(request_hash)
            self.add_fresh([record])
        else:
            self._replies.add([record], replace=False)
