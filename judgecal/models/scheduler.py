"""Decides when a call may go, and finds each model's capacity from how it responds."""

import asyncio
import contextlib
import math
import os
import re
from collections import deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from email.utils import parsedate_to_datetime
from statistics import fmean
from time import monotonic, time

from judgecal.models.apis.base import Unit
from judgecal.models.providers import all_apis

FEW, MANY = 5, 48
OPENING = ((0.3, FEW), (2.0, MANY), (5.0, 128))
"""The window before any answer, by seconds of silence. A bad key is refused sooner than that."""
GROWTH = 3
"""Slots added for each quick answer."""
QUEUEING = 3
"""An answer this many times slower than those of an idle server has waited in a queue."""
PERIOD = 1.01
"""A second, and a margin for the clocks."""
SHORTEST_PATIENCE, LONGEST_PATIENCE = 60.0, 600.0
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


class Scheduler:
    """What all the calls of a run share: the user's ceilings."""

    def __init__(self, concurrency: int | None, rpm: float | None) -> None:
        open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 1536
        self.ceiling = concurrency or min(512, open_files // 3)
        self.seats = asyncio.Semaphore(concurrency) if concurrency else contextlib.nullcontext()
        self.spacing = 60 / rpm if rpm else 0.0
        self.next_call = 0.0
        self.last_answer = 0.0

    @contextlib.asynccontextmanager
    async def watch(self, patience: float) -> AsyncIterator[None]:
        """Times out only once the whole run has stalled, as a server may work down a queue."""
        loop = asyncio.get_running_loop()
        alarm: asyncio.TimerHandle

        def check() -> None:
            nonlocal alarm
            if (left := self.last_answer + patience - monotonic()) > 0:
                alarm = loop.call_later(left, check)
            else:
                timeout.reschedule(0)

        async with asyncio.timeout(None) as timeout:
            alarm = loop.call_later(patience, check)
            try:
                yield
            finally:
                alarm.cancel()


@dataclass(frozen=True, slots=True)
class Departure:
    time: float
    in_flight: int
    spent: dict[Unit, int]
    """The lane's totals with this call."""


@dataclass(frozen=True, slots=True)
class Allowance:
    """A rate limit's bucket, as headers gave it. It refills evenly in `full_in` seconds."""

    unit: Unit
    limit: float
    remaining: float
    full_in: float

    def seconds_until(self, needed: float) -> float:
        if needed <= self.remaining:
            return 0.0
        if needed >= self.limit:
            return self.full_in
        return self.full_in * (needed - self.remaining) / (self.limit - self.remaining)


class Window:
    """How many requests may be under way. Waiters go in turn, so batches share evenly."""

    def __init__(self, ceiling: int) -> None:
        self.size = 1
        self._ceiling = ceiling
        self._taken = 0
        self._turn = asyncio.Lock()
        self._changed = asyncio.Event()

    async def take(self) -> None:
        async with self._turn:
            while self._taken >= self.size:
                self._changed.clear()
                await self._changed.wait()
            self._taken += 1

    def give_back(self) -> None:
        self._taken -= 1
        self._changed.set()

    def resize(self, size: int) -> None:
        self.size = max(1, min(size, self._ceiling))
        self._changed.set()


class Quota:
    """Calls for each second, learnt from refusals where no header announces the limit.

    A second's calls go together at its start. Trying for one more then costs no time: the pause
    after a refusal is the wait for the next second.
    """

    def __init__(self) -> None:
        self._accepted: deque[float] = deque()
        self._seen: deque[int] = deque(maxlen=3)  # the best of a few, as a refusal may be chance
        self._calm_periods = 0
        self._period = PERIOD
        self._this_period: list[float] = []
        self._last_period: list[float] = []

    def next_call(self) -> float:
        if not (self._seen and self._this_period):
            return 0.0
        calls = math.floor(max(1, *self._seen) * (1 + 0.002 * 2**self._calm_periods))
        start, used = self._this_period[0], len(self._this_period)
        if used >= calls:
            return start + self._period
        # Slightly apart, so that a refusal can come back before all the others have left, and no
        # faster than the last time, since the server may count over a sliding second.
        echo = self._last_period[used] + self._period if used < len(self._last_period) else 0.0
        return max(start + used / calls / 20, echo)

    def spend(self, now: float) -> None:
        if self._this_period and now >= self._this_period[0] + self._period:
            self._last_period, self._this_period = self._this_period, []
            self._calm_periods = min(self._calm_periods + 1, 20)
        self._this_period.append(now)
        self._accepted.append(now)
        while self._accepted[0] < now - 1:
            self._accepted.popleft()

    def refuse(self, departed: float, *, is_news: bool) -> None:
        if is_news:
            if self._seen and departed in self._this_period[: len(self._last_period)]:
                self._period = min(self._period + 0.02, 1.1)  # the margin was too thin
            self._seen.append(len(self._accepted))
            self._this_period, self._last_period, self._calm_periods = [], [], 0
        if self._seen and departed in self._accepted:
            self._accepted.remove(departed)
            self._seen[-1] -= 1


class Lane:
    """One model's share of the scheduler, since providers limit each model apart."""

    def __init__(self, scheduler: Scheduler, ceiling: int | None = None) -> None:
        self.window = Window(min(scheduler.ceiling, ceiling or scheduler.ceiling))
        self.in_flight = 0
        self.answers = 0
        self._slowest = 0.0
        self.last_answer = 0.0
        self._scheduler = scheduler
        self._gate = asyncio.Lock()
        self._quota = Quota()
        self._allowances: dict[Unit, tuple[Allowance, Departure]] = {}
        self._spent: dict[Unit, int] = {"requests": 0, "tokens": 0}
        self._idle_latencies: deque[float] = deque(maxlen=16)
        self._paused_at = self._paused_until = 0.0
        self._pauses_in_a_row = 0

    @contextlib.asynccontextmanager
    async def flight(self, tokens: int) -> AsyncIterator[Departure]:
        """Waits until every known limit allows one more call."""
        cost: dict[Unit, int] = {"requests": 1, "tokens": tokens}
        async with self._gate:
            await asyncio.sleep(0)  # lets in a refusal that has already arrived
            while (wait := self._earliest(cost) - monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.1))  # newer headers may shorten the wait
            now = monotonic()
            self._scheduler.next_call = now + self._scheduler.spacing
            self._quota.spend(now)
            self._spent = {unit: self._spent[unit] + cost[unit] for unit in cost}
        self.in_flight += 1
        later = asyncio.get_running_loop().call_later
        timers = [later(wait, self._open, size) for wait, size in OPENING if not self.answers]
        try:
            yield Departure(now, self.in_flight, self._spent)
        finally:
            self.in_flight -= 1
            for timer in timers:
                timer.cancel()

    def answered(self, departure: Departure, allowances: Iterable[Allowance]) -> None:
        self.last_answer = self._scheduler.last_answer = monotonic()
        latency = self.last_answer - departure.time
        self._open(MANY)
        self.answers += 1
        self._slowest = max(self._slowest, latency)
        self._pauses_in_a_row = 0
        if departure.in_flight <= FEW:
            self._idle_latencies.append(latency)
        is_quick = self._idle_latencies and latency < QUEUEING * fmean(self._idle_latencies)
        is_used = departure.in_flight * 4 >= self.window.size
        if is_quick and is_used:
            self.window.resize(self.window.size + GROWTH)
        for allowance in allowances:
            known = self._allowances.get(allowance.unit)
            if not known or known[1].time < departure.time:
                self._allowances[allowance.unit] = allowance, departure

    def limited(self, departure: Departure, retry_after: float | None) -> None:
        """Pauses every call to the model."""
        is_news = departure.time > self._paused_at
        if is_news:
            self._paused_at = monotonic()
            self._pauses_in_a_row += 1
        if self.answers:
            self._quota.refuse(departure.time, is_news=is_news)
        backoff = min(2 ** (self._pauses_in_a_row - 1), 15)
        pause = backoff if retry_after is None else max(retry_after, backoff / 20)
        self._paused_until = max(self._paused_until, monotonic() + pause)

    def stumbled(self, *, is_overloaded: bool) -> None:
        """Leaves a few slots at least, so that one call's retries do not hold up the rest."""
        self.window.resize(max(self.window.size // (2 if is_overloaded else 1), FEW))

    def patience(self, timeouts: int) -> float:
        if not self.answers:
            return LONGEST_PATIENCE
        usual = max(SHORTEST_PATIENCE, 10 * self._slowest)
        return min(usual * (4 if timeouts else 1), LONGEST_PATIENCE)

    def _open(self, size: int) -> None:
        if not self.answers:
            self.window.resize(max(size, self.window.size))

    def _earliest(self, cost: dict[Unit, int]) -> float:
        announced = (
            seen.time + allowance.seconds_until(self._spent[unit] - seen.spent[unit] + cost[unit])
            for unit, (allowance, seen) in self._allowances.items()
        )
        return max(
            self._scheduler.next_call, self._paused_until, self._quota.next_call(), *announced
        )


def read_allowances(headers: Mapping[str, str], latency: float) -> Iterator[Allowance]:
    for unit, name in (each for api in all_apis() for each in api.limit_headers.items()):
        try:
            limit = float(headers[name.format("limit")])
            remaining = float(headers[name.format("remaining")])
            full_in = _seconds(headers[name.format("reset")], since=time() - latency)
        except (KeyError, ValueError):
            continue
        # A bucket that takes longer is a daily quota, which is no use to wait for.
        if 0 <= remaining <= limit and full_in <= 120:
            yield Allowance(unit, limit, remaining, full_in)


def read_retry_after(headers: Mapping[str, str]) -> float | None:
    try:
        if "retry-after-ms" in headers:
            return _seconds(headers["retry-after-ms"] + "ms", time())
        return _seconds(headers["retry-after"], time())
    except (KeyError, ValueError):
        return None


def _seconds(value: str, since: float) -> float:
    """Reads a number, a duration such as 6m0s, an RFC 3339 time or an HTTP date."""
    part = r"(\d+(?:\.\d+)?)(ms|s|m|h|$)"
    if re.fullmatch(f"(?:{part})+", value):
        return math.fsum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, value))
    moment = datetime.fromisoformat(value) if value[:1].isdigit() else parsedate_to_datetime(value)
    return max(0.0, moment.timestamp() - since)
