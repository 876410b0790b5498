"""Prices, what a run has spent, and the caps on it."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from judgecal.core.numbers import money
from judgecal.errors import RunError
from judgecal.models.calls import Request, Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelPrice


@dataclass
class Price:
    name: str
    price_list: str | None
    """None where calls are free."""

    def of(self, tokens: Tokens) -> float | None:
        """In dollars, or None where the model has no listed price."""
        if self.price_list is None:
            return 0.0
        if self._listed is None:
            return None
        from genai_prices import Usage

        usage = Usage(
            input_tokens=max(tokens.input, tokens.cache_read + tokens.cache_write),
            output_tokens=tokens.output,
            cache_read_tokens=tokens.cache_read,
            cache_write_tokens=tokens.cache_write,
        )
        return float(self._listed.calc_price(usage)["total_price"])

    def at_worst(self, request: Request) -> float:
        """No token is shorter than a byte, and writing to the prompt cache is the dearest input."""
        texts = [str(request.schema or ""), *(message.content for message in request.messages)]
        read = sum(len(text.encode(errors="replace")) + 32 for text in texts)
        return self.of(Tokens(read, request.max_tokens or 0, cache_write=read)) or 0.0

    @cached_property
    def _listed(self) -> "ModelPrice | None":
        from genai_prices import Usage, calc_price

        try:
            return calc_price(Usage(), self.name, provider_id=self.price_list).model_price
        except LookupError:
            return None


@dataclass
class Hold:
    """A call's worst case, set aside. It all counts as spent unless the bill turns out smaller."""

    dollars: float
    sent: bool = False


class Budget:
    def __init__(self, max_calls: int | None, max_cost: float | None) -> None:
        self.calls = self.input_tokens = self.output_tokens = 0
        self.cost: float | None = 0.0
        self.max_cost = max_cost
        self._max_calls = max_calls
        self._holds = 0
        self._held_calls = 0
        self._held_dollars = 0.0
        self._turn = asyncio.Lock()
        self._settled = asyncio.Event()

    @contextlib.asynccontextmanager
    async def hold(self, price: Price, request: Request) -> AsyncIterator[Hold]:
        """At a cap, first waits for the calls under way: they are paid for, and may leave room."""
        worst = price.at_worst(request) if self.max_cost else 0.0
        async with self._turn:
            while cap := self._cap_in_the_way(worst):
                if not self._holds:
                    raise RunError(cap)
                self._settled.clear()
                await self._settled.wait()
        hold = Hold(worst)
        self._holds += 1
        self._held_calls += 1
        self._held_dollars += worst
        try:
            yield hold
        finally:
            self.calls += hold.sent
            self._holds -= 1
            self._held_calls -= not hold.sent
            self._held_dollars -= worst - hold.dollars * hold.sent
            self._settled.set()

    def bill(self, hold: Hold, price: Price, tokens: Tokens) -> None:
        self.input_tokens += tokens.input
        self.output_tokens += tokens.output
        is_counted = tokens.input or tokens.output or price.price_list is None
        dollars = price.of(tokens) if is_counted else None
        if dollars is not None:
            hold.dollars = dollars
        self.cost = None if dollars is None or self.cost is None else self.cost + dollars

    def _cap_in_the_way(self, worst: float) -> str | None:
        if self._max_calls is not None and self._held_calls >= self._max_calls:
            return f"The run needs more calls than `max-calls` ({self._max_calls}). Raise it."
        if self.max_cost and self._held_dollars + worst > self.max_cost:
            return (
                f"The next call could cost up to {money(worst)} and take the run past `max-cost` "
                f"({money(self.max_cost)}). Raise it, or lower `max-tokens`."
            )
        return None
