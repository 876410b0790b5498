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

LIGHT_LOAD_CALLS, STARTING_CALLS = 5, 48
RAMP_UP = ((0.3, LIGHT_LOAD_CALLS), (2.0, STARTING_CALLS), (5.0, 128))
"""The window's size before any answer, by seconds waited. A bad key is refused sooner."""
CALLS_ADDED_PER_ANSWER = 3
QUEUEING_RATIO = 3
"""An answer this many times slower than those of an idle server has waited in a queue."""
PERIOD_SECONDS = 1.01
"""A second, and a margin for the clocks."""
MIN_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS = 60.0, 600.0
_SECONDS = {"ms": 0.001, "s": 1, "": 1, "m": 60, "h": 3600}


class Scheduler:
    """What all the calls of a run share: the user's ceilings."""

    def __init__(self, concurrency: int | None, rpm: float | None) -> None:
        open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 1536
        self.ceiling = concurrency or min(512, open_files // 3)
        self.slots = asyncio.Semaphore(concurrency) if concurrency else contextlib.nullcontext()
        self.spacing = 60 / rpm if rpm else 0.0
        self.next_call = 0.0
        self.last_answer = 0.0

    @contextlib.asynccontextmanager
    async def stall_timeout(self, seconds: float) -> AsyncIterator[None]:
        """Times out only once the whole run has stalled, as a server may work down a queue."""
        loop = asyncio.get_running_loop()
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            if (left := self.last_answer + seconds - monotonic()) > 0:
                timer = loop.call_later(left, check)
            else:
                timeout.reschedule(0)

        async with asyncio.timeout(None) as timeout:
            timer = loop.call_later(seconds, check)
            try:
                yield
            finally:
                timer.cancel()


@dataclass(frozen=True, slots=True)
class SentCall:
    time: float
    in_flight: int
    spent: dict[Unit, int]
    """The model's totals, with this call."""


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
        self._lock = asyncio.Lock()
        self._changed = asyncio.Event()

    async def acquire(self) -> None:
        async with self._lock:
            while self._taken >= self.size:
                self._changed.clear()
                await self._changed.wait()
            self._taken += 1

    def release(self) -> None:
        self._taken -= 1
        self._changed.set()

    def resize(self, size: int) -> None:
        self.size = max(1, min(size, self._ceiling))
        self._changed.set()


class LearntRate:
    """Calls for each second, learnt from refusals where no header announces the limit.

    A second's calls go together at its start. Trying for one more then costs no time: the pause
    after a refusal is the wait for the next second.
    """

    def __init__(self) -> None:
        self._accepted: deque[float] = deque()
        self._rates: deque[int] = deque(maxlen=3)  # the best of three: a 429 may be chance
        self._good_periods = 0
        self._period = PERIOD_SECONDS
        self._this_period: list[float] = []
        self._last_period: list[float] = []

    def next_call(self) -> float:
        if not (self._rates and self._this_period):
            return 0.0
        calls = math.floor(max(1, *self._rates) * (1 + 0.002 * 2**self._good_periods))
        start, used = self._this_period[0], len(self._this_period)
        if used >= calls:
            return start + self._period
        # Slightly apart, so that a refusal can come back before all the others have left, and no
        # faster than the last time, since the server may count over a sliding second.
        before = self._last_period[used] + self._period if used < len(self._last_period) else 0.0
        return max(start + used / calls / 20, before)

    def on_send(self, now: float) -> None:
        if self._this_period and now >= self._this_period[0] + self._period:
            self._last_period, self._this_period = self._this_period, []
            self._good_periods = min(self._good_periods + 1, 20)
        self._this_period.append(now)
        self._accepted.append(now)
        while self._accepted[0] < now - 1:
            self._accepted.popleft()

    def on_refusal(self, sent_at: float, *, is_new: bool) -> None:
        if is_new:
            if self._rates and sent_at in self._this_period[: len(self._last_period)]:
                self._period = min(self._period + 0.02, 1.1)  # the margin was too thin
            self._rates.append(len(self._accepted))
            self._this_period, self._last_period, self._good_periods = [], [], 0
        if self._rates and sent_at in self._accepted:
            self._accepted.remove(sent_at)
            self._rates[-1] -= 1


class ModelLimiter:
    """Paces one model's calls and sizes its window, since providers limit each model apart."""

    def __init__(self, scheduler: Scheduler, ceiling: int | None = None) -> None:
        self.window = Window(min(scheduler.ceiling, ceiling or scheduler.ceiling))
        self.in_flight = 0
        self.answers = 0
        self._slowest = 0.0
        self.last_answer = 0.0
        self._scheduler = scheduler
        self._lock = asyncio.Lock()
        self._rate = LearntRate()
        self._allowances: dict[Unit, tuple[Allowance, SentCall]] = {}
        self._spent: dict[Unit, int] = {"requests": 0, "tokens": 0}
        self._idle_latencies: deque[float] = deque(maxlen=16)
        self._paused_at = self._paused_until = 0.0
        self._pauses_in_a_row = 0

    @contextlib.asynccontextmanager
    async def slot(self, tokens: int) -> AsyncIterator[SentCall]:
        """Waits until every known limit allows one more call."""
        cost: dict[Unit, int] = {"requests": 1, "tokens": tokens}
        async with self._lock:
            await asyncio.sleep(0)  # lets in a refusal that has already arrived
            while (wait := self._earliest(cost) - monotonic()) > 0:
                await asyncio.sleep(min(wait, 0.1))  # newer headers may shorten the wait
            now = monotonic()
            self._scheduler.next_call = now + self._scheduler.spacing
            self._rate.on_send(now)
            self._spent = {unit: self._spent[unit] + cost[unit] for unit in cost}
        self.in_flight += 1
        later = asyncio.get_running_loop().call_later
        timers = [later(wait, self._ramp_up, size) for wait, size in RAMP_UP if not self.answers]
        try:
            yield SentCall(now, self.in_flight, self._spent)
        finally:
            self.in_flight -= 1
            for timer in timers:
                timer.cancel()

    def on_answer(self, call: SentCall, allowances: Iterable[Allowance]) -> None:
        self.last_answer = self._scheduler.last_answer = monotonic()
        latency = self.last_answer - call.time
        self._ramp_up(STARTING_CALLS)
        self.answers += 1
        self._slowest = max(self._slowest, latency)
        self._pauses_in_a_row = 0
        if call.in_flight <= LIGHT_LOAD_CALLS:
            self._idle_latencies.append(latency)
        is_quick = self._idle_latencies and latency < QUEUEING_RATIO * fmean(self._idle_latencies)
        is_used = call.in_flight * 4 >= self.window.size
        if is_quick and is_used:
            self.window.resize(self.window.size + CALLS_ADDED_PER_ANSWER)
        for allowance in allowances:
            known = self._allowances.get(allowance.unit)
            if not known or known[1].time < call.time:
                self._allowances[allowance.unit] = allowance, call

    def on_rate_limit(self, call: SentCall, retry_after: float | None) -> None:
        """Pauses every call to the model. Only a call sent since the last pause lengthens it."""
        is_new = call.time > self._paused_at
        if is_new:
            self._paused_at = monotonic()
            self._pauses_in_a_row += 1
        if self.answers:
            self._rate.on_refusal(call.time, is_new=is_new)
        backoff = min(2 ** (self._pauses_in_a_row - 1), 15)
        pause = backoff if retry_after is None else max(retry_after, backoff / 20)
        self._paused_until = max(self._paused_until, monotonic() + pause)

    def on_error(self, *, is_overloaded: bool) -> None:
        """Halves the window on overload, but leaves room for others while one call retries."""
        size = self.window.size // 2 if is_overloaded else self.window.size
        self.window.resize(max(size, LIGHT_LOAD_CALLS))

    def timeout(self, timeouts: int) -> float:
        if not self.answers:
            return MAX_TIMEOUT_SECONDS
        usual = max(MIN_TIMEOUT_SECONDS, 10 * self._slowest)
        return min(usual * (4 if timeouts else 1), MAX_TIMEOUT_SECONDS)

    def _ramp_up(self, size: int) -> None:
        if not self.answers:
            self.window.resize(max(size, self.window.size))

    def _earliest(self, cost: dict[Unit, int]) -> float:
        refills = (
            seen.time + allowance.seconds_until(self._spent[unit] - seen.spent[unit] + cost[unit])
            for unit, (allowance, seen) in self._allowances.items()
        )
        return max(self._scheduler.next_call, self._paused_until, self._rate.next_call(), *refills)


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
