"""What a run has spent, and the caps on it."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field, replace

from judgecal.core.numbers import money
from judgecal.errors import CapError
from judgecal.models.apis.base import DEFAULT_MAX_TOKENS
from judgecal.models.calls import Reply, Request, Tokens
from judgecal.models.forecast import asks_for_reasoning
from judgecal.models.prices import Price, WorstCase, asked_tier

SHARES = 64
"""A call with no `max-tokens` may set aside one of this many shares of what is left."""
HEADROOM = 4
"""It always has room for this many times the model's longest reply so far."""
SHORTEST_CAP, FIRST_CAP = 256, 1024
SHORTEST_USEFUL_REPLY = 16


@dataclass
class Spending:
    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0.0
    unrelayed_items: int = 0
    relayed_models: set[str] = field(default_factory=set)
    """Those that a code judge has asked."""
    requests: set[str] | None = None
    """The hashes so far, where several criteria make the same requests."""

    def count_stored(self, found: Iterable[tuple[str, bool]]) -> None:
        """Takes each request's hash, and whether its reply was known."""
        for request_hash, is_known in found:
            self.cached += is_known and request_hash not in (self.requests or ())
            if self.requests is not None:
                self.requests.add(request_hash)

    def add(self, tokens: Tokens, dollars: float | None) -> None:
        self.input_tokens += tokens.input
        self.output_tokens += tokens.output
        self.cost = None if dollars is None or self.cost is None else self.cost + dollars


ACCOUNT: ContextVar[Spending] = ContextVar("account")
"""The spending of the check whose task is running. A shared call goes to the first that asks."""


def account() -> Spending:
    return ACCOUNT.get(None) or Spending()


@dataclass
class _History:
    """What one model's calls have shown in this run."""

    longest_reply: int = 0
    markup: float = 1.0
    """The most that a bill has been above the list price, as a factor."""
    cut_at: dict[int, int] = field(default_factory=dict)
    """The token cap that last cut off a reply, by `Reservation.prompt_hash`."""

    def least_cap(self, request: Request, prompt_hash: int) -> int:
        if asks_for_reasoning(request):  # some servers size the reasoning by the cap
            least = DEFAULT_MAX_TOKENS
        else:
            least = max(SHORTEST_CAP, HEADROOM * self.longest_reply or FIRST_CAP)
        return max(min(least, DEFAULT_MAX_TOKENS), 2 * self.cut_at.get(prompt_hash, 0))


@dataclass(slots=True)
class Reservation:
    """A call's worst case, which counts as spent unless the bill turns out smaller."""

    request: Request
    """As it must be sent for the worst case to hold."""
    worst: float = 0.0
    dollars: float = 0.0
    sent: bool = False
    rates: WorstCase | None = None
    history: _History | None = None
    """Set where the budget chose the token cap."""
    prompt_hash: int = 0

    def cut_short(self, reply: Reply) -> bool:
        """Whether a cap that the user did not set cut it off. Its next try gets a higher one."""
        cap = self.request.max_tokens
        if not (self.history and cap and reply.problem == "cut off"):
            return False
        if self.prompt_hash in self.history.cut_at and 0 < reply.output_tokens <= cap / 2:
            return False  # a higher cap made it no longer, so the limit is the model's own
        self.history.cut_at[self.prompt_hash] = cap
        return True


def _prompt_hash(request: Request) -> int:
    return hash((request.messages, request.repeat))


class Budget:
    def __init__(self, max_calls: int | None, max_cost: float | None) -> None:
        self.spent = Spending()
        self.max_cost = max_cost
        self._max_calls = max_calls
        self._reservations = 0
        self._committed_calls = 0
        self._committed_dollars = 0.0
        self._histories: defaultdict[Price, _History] = defaultdict(_History)
        self._lock = asyncio.Lock()
        self._settled = asyncio.Event()

    @contextlib.asynccontextmanager
    async def reserve(self, price: Price, request: Request) -> AsyncIterator[Reservation]:
        """Sets aside a call's worst case. At a cap, waits for calls that may leave room."""
        async with self._lock:
            while error := self._cap_error(reservation := self._worst_case(price, request)):
                if not self._reservations:
                    raise CapError(error)
                self._settled.clear()
                await self._settled.wait()
        self._commit(reservation)
        try:
            yield reservation
        finally:
            self.settle(reservation)

    def reserve_batch(
        self, price: Price, requests: Iterable[Request], among: int = 0
    ) -> list[Reservation]:
        """For as many of the first requests as the caps allow. Each must be settled.

        `among` is how many requests must share what is left, where that is more than these.
        """
        waiting = list(requests)
        reservations: list[Reservation] = []
        for request in waiting:
            left = max(among, len(waiting)) - len(reservations)
            reservation = self._worst_case(price, request, left)
            if error := self._cap_error(reservation):
                if not reservations:
                    raise CapError(error)
                break
            self._commit(reservation)
            reservations.append(reservation)
        return reservations

    def reserve_submitted(self, price: Price, request: Request, cap: int | None) -> Reservation:
        """For a request in an earlier run's batch, which is past refusing. It must be settled.

        `cap` is the token cap that `max-cost` chose for it, if it did.
        """
        reservation = Reservation(request)
        if cap:
            reservation.request = replace(request, max_tokens=cap)
            reservation.history = self._histories[price]
            reservation.prompt_hash = _prompt_hash(request)
        if self.max_cost:
            reservation.rates = price.at_worst(request, in_batch=True)
            worst = reservation.rates.dollars(cap or request.max_tokens or DEFAULT_MAX_TOKENS)
            reservation.worst = reservation.dollars = worst
        self._commit(reservation)
        return reservation

    def bill(self, reservation: Reservation, price: Price, tokens: Tokens) -> None:
        is_counted = tokens.input or tokens.output or tokens.dollars or price.price_list is None
        dollars = price.of(price.with_tier(tokens, reservation.request)) if is_counted else None
        self.spent.add(tokens, dollars)
        account().add(tokens, dollars)
        if dollars is None:
            return
        reservation.dollars = dollars
        if reservation.rates:
            # A gateway may leave out the tier that answered, so the cap counts the one asked for.
            asked = replace(tokens, tier=tokens.tier or asked_tier(reservation.request.extra_body))
            reservation.dollars = max(dollars, price.of(asked) or 0.0)
            history = self._histories[price]
            history.longest_reply = max(history.longest_reply, tokens.output)
            if tokens.dollars and (listed := price.of(replace(asked, dollars=None))):
                history.markup = max(history.markup, tokens.dollars / listed)

    def settle(self, reservation: Reservation) -> None:
        self.spent.calls += reservation.sent
        account().calls += reservation.sent
        self._reservations -= 1
        self._committed_calls -= not reservation.sent
        self._committed_dollars -= reservation.worst - reservation.dollars * reservation.sent
        self._settled.set()

    def _worst_case(self, price: Price, request: Request, batch_size: int = 0) -> Reservation:
        if not (self.max_cost and price.price_list):
            return Reservation(request)
        history = self._histories[price]
        rates = price.at_worst(request, in_batch=batch_size > 0).times(history.markup)
        if cap := request.max_tokens:
            return Reservation(request, rates.dollars(cap), rates.dollars(cap), rates=rates)
        share = (self.max_cost - self._committed_dollars) / max(SHARES, batch_size)
        prompt_hash = _prompt_hash(request)
        least = history.least_cap(request, prompt_hash)
        cap = max(least, rates.tokens_within(share, DEFAULT_MAX_TOKENS))
        capped, worst = replace(request, max_tokens=cap), rates.dollars(cap)
        return Reservation(
            capped, worst, worst, rates=rates, history=history, prompt_hash=prompt_hash
        )

    def _commit(self, reservation: Reservation) -> None:
        self._reservations += 1
        self._committed_calls += 1
        self._committed_dollars += reservation.worst

    def _cap_error(self, reservation: Reservation) -> str | None:
        if self._max_calls is not None and self._committed_calls >= self._max_calls:
            return f"The run needs more calls than `max-calls` ({self._max_calls}). Raise it."
        rates, worst = reservation.rates, reservation.worst
        if not (rates and self.max_cost and self._committed_dollars + worst > self.max_cost):
            return None
        cost, cap = f"could cost up to {money(worst)}", f"`max-cost` ({money(self.max_cost)})"
        if worst <= self.max_cost:
            return f"The next call {cost} and take the run past {cap}. Raise it."
        # Half of the cap stays free for the other calls.
        fits = rates.tokens_within(self.max_cost / 2, reservation.request.max_tokens or 0)
        if fits < max(SHORTEST_USEFUL_REPLY, 1 + (reservation.history or _History()).longest_reply):
            return f"One call alone {cost}, more than {cap}. Raise it."
        return (
            f"One call alone {cost}, more than {cap}. Raise it, or set `max-tokens` to {fits} "
            "if replies and their reasoning fit in that."
        )
