"""Sees one request through to a reply over HTTP: waits its turn, adapts, retries or gives up."""

import asyncio
import random
from collections import Counter
from collections.abc import Mapping, Set
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import TYPE_CHECKING

from judgecal.core.judgments import Problem
from judgecal.models.answers import Answer, Tokens
from judgecal.models.bodies import DEFAULT_MAX_TOKENS, adaptable, body_for
from judgecal.models.calls import Reply, Request
from judgecal.models.failures import ENDS_THE_RUN, Cause, Failure, stopping_error
from judgecal.models.gateways import AnswerIds, is_litellm, says_cached
from judgecal.models.limits import read_allowances
from judgecal.models.providers import PROVIDERS, Endpoint
from judgecal.models.quirks import Quirk, refused_parameter
from judgecal.models.scheduler import Departure, Lane, Scheduler
from judgecal.models.spending import Budget, Price

if TYPE_CHECKING:
    from judgecal.models.transport import Transport

ATTEMPTS = {Cause.GLITCH: 6, Cause.OVERLOAD: 2, Cause.UNREACHABLE: 6, Cause.TIMEOUT: 2}
FIRST_BACKOFF = 0.25
LONGEST_STALL = 150.0
"""Seconds of nothing but refusals, after which a limit is not one for each minute."""
GRACE = 10.0
OLLAMA_QUEUE = 8

PROBLEMS: dict[Cause, Problem] = {Cause.TOO_LONG: "prompt too long", Cause.FILTERED: "refused"}


@dataclass
class _Call:
    """One request, through all its attempts."""

    request: Request
    quirks: set[Quirk] = field(default_factory=set)
    setbacks: Counter[Cause] = field(default_factory=Counter)
    first_failure: float = 0.0


class Remote:
    def __init__(self, endpoint: Endpoint, scheduler: Scheduler, budget: Budget) -> None:
        self._endpoint = endpoint
        self._scheduler = scheduler
        self._budget = budget
        self._lane = Lane(scheduler, OLLAMA_QUEUE if endpoint.api == "ollama" else None)
        self._transport: Transport | None = None
        self._quirks: set[Quirk] = set()
        self._refuses_temperature: dict[float, bool] = {}
        self._trial = asyncio.Lock()
        self._last_answered: Request | None = None
        self._ids = AnswerIds()
        self._fatal: Failure | None = None
        self.identity = endpoint.identity
        self.price = Price(endpoint.name, PROVIDERS[endpoint.provider].price_list)
        self.window = self._lane.window

    async def ask(self, request: Request) -> tuple[Reply, Set[Quirk]]:
        if self._budget.max_cost and self.price.price_list and not request.max_tokens:
            request = replace(request, max_tokens=DEFAULT_MAX_TOKENS)  # or there is no worst case
        tried = self._refuses_temperature
        if any(tried.values()) and request.temperature not in tried:
            async with self._trial:  # it may refuse every value, so one call finds out for the rest
                if request.temperature not in tried:
                    result = await self._see_through(request)
                    tried.setdefault(request.temperature, False)
                    return result
        return await self._see_through(request)

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def _see_through(self, request: Request) -> tuple[Reply, Set[Quirk]]:
        call = _Call(request)
        while not self._fatal:
            outcome = await self._attempt(call)
            if isinstance(outcome, Reply):
                return outcome, call.quirks & {*adaptable(self._endpoint, request), "replayed"}
            if outcome is None or await self._may_retry(call, outcome):
                continue
            if outcome.cause is Cause.FORBIDDEN and self._last_answered:
                outcome = await self._blame(outcome, self._last_answered)
            if outcome.cause not in ENDS_THE_RUN:
                return Reply(outcome.message, PROBLEMS.get(outcome.cause, "call failed")), set()
            self._fatal = self._fatal or outcome
        # The calls in flight are paid for, so they get a moment to arrive.
        deadline = monotonic() + GRACE
        while self._lane.in_flight and monotonic() < deadline:
            await asyncio.sleep(0.02)
        raise stopping_error(self._fatal, self._endpoint)

    async def _blame(self, forbidden: Failure, control: Request) -> Failure:
        """A firewall blocks one item, a revoked key all. A request that once worked tells which."""
        outcome = await self._attempt(_Call(control))
        if isinstance(outcome, Reply):
            return replace(forbidden, cause=Cause.FILTERED)
        if outcome and outcome.cause in (Cause.KEY, Cause.FORBIDDEN):
            return outcome
        return replace(forbidden, cause=Cause.REQUEST)

    async def _attempt(self, call: _Call) -> Reply | Failure | None:
        """None where there is nothing to show for it, and nothing to wait for."""
        from judgecal.models.transport import Transport

        transport = self._transport = self._transport or Transport(self._endpoint)
        async with (
            self._scheduler.seats,
            self._budget.hold(self.price, call.request) as hold,
            self._lane.flight(call.request.rough_tokens) as departure,
        ):
            if self._fatal:
                return None
            hold.sent = True
            call.quirks |= self._quirks
            if self._refuses_temperature.get(call.request.temperature):
                call.quirks.add("temperature")
            outcome, headers = await self._send(transport, call)
            if isinstance(outcome, Answer):
                reply = self._accept(call, departure, outcome, headers)
                self._budget.bill(hold, self.price, outcome.tokens)
                return reply
            if outcome.billed is None:
                hold.dollars = 0.0
            elif outcome.billed != Tokens():
                self._budget.bill(hold, self.price, outcome.billed)
            if outcome.cause is Cause.OVERLOAD and call.setbacks[Cause.OVERLOAD]:
                outcome = replace(outcome, cause=Cause.RATE_LIMIT)  # once may be chance
            if outcome.cause is Cause.RATE_LIMIT:
                self._lane.limited(departure, outcome.retry_after)
            return outcome

    async def _send(
        self, transport: "Transport", call: _Call
    ) -> tuple[Answer | Failure, Mapping[str, str]]:
        body = body_for(self._endpoint, call.request, call.quirks)
        patience = self._lane.patience(call.setbacks[Cause.TIMEOUT])
        try:
            async with self._scheduler.watch(patience):
                return await transport.send(call.request, body)
        except TimeoutError:
            message = f"No answer came in {patience:.0f} seconds."
            return Failure(Cause.TIMEOUT, message, billed=Tokens()), {}

    def _accept(
        self, call: _Call, departure: Departure, answer: Answer, headers: Mapping[str, str]
    ) -> Reply | None:
        latency = monotonic() - departure.time
        self._lane.answered(departure, read_allowances(headers, latency))
        # Other calls take up a change only now that it has worked: an error may quote an item
        # that merely mentions the temperature.
        self._quirks |= call.quirks - {"temperature"}
        temperature = call.request.temperature
        if not self._refuses_temperature.get(temperature):
            self._refuses_temperature[temperature] = "temperature" in call.quirks
        self._last_answered = call.request
        is_cached = says_cached(headers)
        if is_litellm(headers) and "litellm" not in call.quirks:
            self._quirks.add("litellm")  # other servers refuse the field that bypasses its cache
            if is_cached:
                return None
        if is_cached or self._ids.is_replay(call.request, answer):
            call.quirks.add("replayed")
        read, written = answer.tokens.input, answer.tokens.output
        return Reply(answer.text, answer.problem, latency, answer.version, read, written)

    async def _may_retry(self, call: _Call, failure: Failure) -> bool:
        call.first_failure = call.first_failure or monotonic()
        if failure.cause is Cause.RATE_LIMIT:
            stalled = monotonic() - max(call.first_failure, self._lane.last_answer)
            return stalled + (failure.retry_after or 0) <= LONGEST_STALL
        if failure.cause in ATTEMPTS:
            return await self._back_off(call, failure)
        sent = adaptable(self._endpoint, call.request) - call.quirks
        refused = refused_parameter(failure.message, sent)
        if refused and failure.cause in (Cause.REQUEST, Cause.MODEL):
            call.quirks.add(refused)
            return True
        return False

    async def _back_off(self, call: _Call, failure: Failure) -> bool:
        cause = failure.cause
        call.setbacks[cause] += 1
        never_reached = cause is Cause.UNREACHABLE and not self._lane.answers
        if call.setbacks[cause] >= (3 if never_reached else ATTEMPTS[cause]):
            return False
        self._lane.stumbled(is_overloaded=cause in (Cause.OVERLOAD, Cause.TIMEOUT))
        backoff = FIRST_BACKOFF * 2 ** (call.setbacks[cause] - 1) * random.uniform(0.5, 1)
        await asyncio.sleep(max(backoff, min(failure.retry_after or 0, LONGEST_STALL)))
        return True
