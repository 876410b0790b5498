"""A model behind HTTP: paces its calls, drops parameters that it refuses, and retries."""

import asyncio
import random
from collections import Counter
from collections.abc import Set
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import TYPE_CHECKING

from judgecal.core.judgments import Problem
from judgecal.errors import JudgecalError
from judgecal.models.apis.base import DEFAULT_MAX_TOKENS, Endpoint
from judgecal.models.calls import Adaptation, Cause, Failure, Reply, Request, Response, Tokens
from judgecal.models.failures import refused_parameter, stopping_error
from judgecal.models.providers import PROVIDERS
from judgecal.models.scheduler import ModelLimiter, Scheduler, read_allowances
from judgecal.models.spending import Budget, Price

if TYPE_CHECKING:
    from judgecal.models.transport import Transport

ATTEMPTS = {Cause.TRANSIENT: 6, Cause.OVERLOAD: 2, Cause.UNREACHABLE: 6, Cause.TIMEOUT: 2}
FIRST_BACKOFF_SECONDS = 0.25
MAX_STALL_SECONDS = 150.0
"""A limit that refuses every call for this long is not one for each minute."""
DRAIN_SECONDS = 10.0
"""How long a run that stops waits for the calls in flight, which are paid for."""
PROBLEMS: dict[Cause, Problem] = {Cause.TOO_LONG: "prompt too long", Cause.FILTERED: "refused"}
CACHE_STATUS_HEADERS = (
    "x-openrouter-cache-status", "cf-aig-cache-status", "helicone-cache",
    "x-portkey-cache-status", "x-cache-status", "x-cache",
)  # fmt: skip


@dataclass
class _Call:
    """One request, through all its attempts."""

    request: Request
    adaptations: set[Adaptation] = field(default_factory=set)
    failures: Counter[Cause] = field(default_factory=Counter)
    first_failure: float = 0.0


class HttpBackend:
    def __init__(self, endpoint: Endpoint, scheduler: Scheduler, budget: Budget) -> None:
        self._endpoint = endpoint
        self._scheduler = scheduler
        self._budget = budget
        self._limiter = ModelLimiter(scheduler, endpoint.api.max_concurrency)
        self._transport: Transport | None = None
        self._adaptations: set[Adaptation] = set()
        self._refuses_temperature: dict[float, bool] = {}
        self._temperature_test = asyncio.Lock()
        self._last_answered: Request | None = None
        self._exchanges_by_id: dict[str, int] = {}
        self._ids_are_unique = True
        self._fatal: JudgecalError | None = None
        self.identity = endpoint.identity
        self.price = Price(endpoint.name, PROVIDERS[endpoint.provider].price_list)
        self.window = self._limiter.window

    async def ask(self, request: Request) -> tuple[Reply, Set[Adaptation]]:
        if self._budget.max_cost and self.price.price_list and not request.max_tokens:
            request = replace(request, max_tokens=DEFAULT_MAX_TOKENS)  # or there is no worst case
        tried = self._refuses_temperature
        if any(tried.values()) and request.temperature not in tried:
            async with self._temperature_test:  # it may refuse every value, so one call goes first
                if request.temperature not in tried:
                    result = await self._send_with_retries(request)
                    tried.setdefault(request.temperature, False)
                    return result
        return await self._send_with_retries(request)

    async def close(self) -> None:
        if self._transport:
            await self._transport.close()

    async def _send_with_retries(self, request: Request) -> tuple[Reply, Set[Adaptation]]:
        call = _Call(request)
        while not self._fatal:
            outcome = await self._attempt(call)
            if isinstance(outcome, Reply):
                return outcome, call.adaptations & {*self._parameters(call), "replayed"}
            if outcome is None or await self._may_retry(call, outcome):
                continue
            if outcome.cause is Cause.FORBIDDEN and self._last_answered:
                outcome = await self._classify_403(outcome, self._last_answered)
            if not (error := stopping_error(outcome, self._endpoint)):
                return Reply(outcome.message, PROBLEMS.get(outcome.cause, "call failed")), set()
            self._fatal = self._fatal or error
        deadline = monotonic() + DRAIN_SECONDS
        while self._limiter.in_flight and monotonic() < deadline:
            await asyncio.sleep(0.02)
        raise self._fatal

    async def _classify_403(self, forbidden: Failure, answered: Request) -> Failure:
        """Sends an answered request again, to tell one blocked item from a revoked key."""
        outcome = await self._attempt(_Call(answered))
        if isinstance(outcome, Reply):
            return replace(forbidden, cause=Cause.FILTERED)
        if outcome and outcome.cause in (Cause.KEY, Cause.FORBIDDEN):
            return outcome
        return replace(forbidden, cause=Cause.REQUEST)

    async def _attempt(self, call: _Call) -> Reply | Failure | None:
        """Sends the call once. None if the run is stopping, or it should go again at once."""
        from judgecal.models.transport import Transport

        transport = self._transport = self._transport or Transport(self._endpoint)
        async with (
            self._scheduler.slots,
            self._budget.reserve(self.price, call.request) as reservation,
            self._limiter.slot(call.request.rough_tokens) as sent,
        ):
            if self._fatal:
                return None
            reservation.sent = True
            call.adaptations |= self._adaptations
            if self._refuses_temperature.get(call.request.temperature):
                call.adaptations.add("temperature")
            response = await self._send(transport, call)
            outcome, latency = response.outcome, monotonic() - sent.time
            if isinstance(outcome, Reply):
                self._limiter.on_answer(sent, read_allowances(response.headers, latency))
            if response.billed is None:
                reservation.dollars = 0.0
            elif isinstance(outcome, Reply) or response.billed != Tokens():
                self._budget.bill(reservation, self.price, response.billed)
            if isinstance(outcome, Reply):
                return self._accept(call, replace(outcome, latency=latency), response)
            if outcome.cause is Cause.OVERLOAD and call.failures[Cause.OVERLOAD]:
                outcome = replace(outcome, cause=Cause.RATE_LIMIT)  # once may be chance
            if outcome.cause is Cause.RATE_LIMIT:
                self._limiter.on_rate_limit(sent, outcome.retry_after)
            return outcome

    async def _send(self, transport: "Transport", call: _Call) -> Response:
        sent = self._parameters(call) - call.adaptations
        body = self._endpoint.api.body(self._endpoint, call.request, sent)
        if "litellm" in call.adaptations:
            body["cache"] = {"no-cache": True}
        seconds = self._limiter.timeout(call.failures[Cause.TIMEOUT])
        try:
            async with self._scheduler.stall_timeout(seconds):
                return await transport.send(call.request, body)
        except TimeoutError:
            message = f"No answer came in {seconds:.0f} seconds."
            return Response(Failure(Cause.TIMEOUT, message), {}, Tokens())

    def _parameters(self, call: _Call) -> set[Adaptation]:
        return self._endpoint.api.parameters(self._endpoint, call.request)

    def _accept(self, call: _Call, reply: Reply, response: Response) -> Reply | None:
        """Learns from an answered call. None if it should go again, past LiteLLM's cache."""
        # Other calls take up a change only now that it has worked: an error may quote an item
        # that merely mentions the temperature.
        self._adaptations |= call.adaptations - {"temperature"}
        temperature, headers = call.request.temperature, response.headers
        if not self._refuses_temperature.get(temperature):
            self._refuses_temperature[temperature] = "temperature" in call.adaptations
        self._last_answered = call.request
        statuses = (headers.get(name, "").lower() for name in CACHE_STATUS_HEADERS)
        is_cached = "x-litellm-cache-key" in headers or any("hit" in each for each in statuses)
        if "litellm" not in call.adaptations and any(n.startswith("x-litellm-") for n in headers):
            self._adaptations.add("litellm")  # other servers refuse the field that this sends
            if is_cached:
                return None
        if is_cached or self._is_replay(response.reply_id, call.request, reply):
            call.adaptations.add("replayed")
        return reply

    def _is_replay(self, reply_id: str, request: Request, reply: Reply) -> bool:
        """Whether a gateway gave this reply before, by its id: a model may repeat its text."""
        if not (reply_id and self._ids_are_unique):
            return False
        exchange = hash((request.messages, reply.text))
        is_known = reply_id in self._exchanges_by_id
        self._ids_are_unique = self._exchanges_by_id.setdefault(reply_id, exchange) == exchange
        return is_known and self._ids_are_unique

    async def _may_retry(self, call: _Call, failure: Failure) -> bool:
        call.first_failure = call.first_failure or monotonic()
        if failure.cause is Cause.RATE_LIMIT:
            stalled = monotonic() - max(call.first_failure, self._limiter.last_answer)
            return stalled + (failure.retry_after or 0) <= MAX_STALL_SECONDS
        if failure.cause in ATTEMPTS:
            return await self._back_off(call, failure)
        refused = refused_parameter(failure.message, self._parameters(call) - call.adaptations)
        if refused and failure.cause in (Cause.REQUEST, Cause.MODEL):
            call.adaptations.add(refused)
            return True
        return False

    async def _back_off(self, call: _Call, failure: Failure) -> bool:
        cause = failure.cause
        call.failures[cause] += 1
        never_reached = cause is Cause.UNREACHABLE and not self._limiter.answers
        if call.failures[cause] >= (3 if never_reached else ATTEMPTS[cause]):
            return False
        self._limiter.on_error(is_overloaded=cause in (Cause.OVERLOAD, Cause.TIMEOUT))
        backoff = FIRST_BACKOFF_SECONDS * 2 ** (call.failures[cause] - 1) * random.uniform(0.5, 1)
        await asyncio.sleep(max(backoff, min(failure.retry_after or 0, MAX_STALL_SECONDS)))
        return True
