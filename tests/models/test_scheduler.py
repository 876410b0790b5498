"""The scheduler against limits of every shape. All seconds here are simulated."""

import asyncio
import itertools

import pytest

from judgecal.core.specs import RunSpec
from judgecal.errors import RunError
from judgecal.models.pool import ModelPool
from tests.fakes.limited_provider import SCENARIOS, Provider, Scenario
from tests.models.asking import asking, numbered, request, spec
from tests.models.virtual_time import run_virtually

URL = "http://127.0.0.1:1/v1"
REFUSAL = {"error": {"message": "Not now."}}


def now():
    return asyncio.get_running_loop().time()


class Watched:
    """A provider that records its calls. `refuse(watched, text)` may answer in its place."""

    def __init__(self, scenario, refuse=lambda watched, text: None):
        self.provider, self.refuse = Provider(scenario), refuse
        self.times, self.texts = [], []
        self.busy = self.peak = self.refused = 0

    async def __call__(self, body):
        self.times.append(now())
        self.texts.append(body["messages"][-1]["content"])
        if refusal := self.refuse(self, self.texts[-1]):
            self.refused += 1
            return await refusal if asyncio.iscoroutine(refusal) else refusal
        self.busy += 1
        self.peak = max(self.peak, self.busy)
        try:
            return await self.provider.answer(body)
        finally:
            self.busy -= 1

    @property
    def elapsed(self):
        return now() - self.times[0]


@pytest.fixture
def run(monkeypatch):
    def run(server, requests, **settings):
        settings = {"no_cache": True, **settings}
        return run_virtually(monkeypatch, server, asking(URL, requests, **settings))

    return run


@pytest.mark.parametrize(
    ("scenario", "most_seconds", "most_refused"),
    [
        (SCENARIOS["no-limit"], 7, 0),
        (SCENARIOS["40-a-second"], 28.5, 40),
        (SCENARIOS["40-a-second-headers"], 28.5, 40),
        (SCENARIOS["40-a-second-sliding"], 28.5, 40),
        (Scenario(limit=40, errors=0.02, limiter="fixed"), 28.5, 40),
        (SCENARIOS["2-a-second"], 23, 15),
        (SCENARIOS["token-limit"], 18, 30),
        (SCENARIOS["20-second-replies"], 43, 0),
        (SCENARIOS["one-at-a-time"], 21, 0),
    ],
)
def test_it_finds_the_providers_capacity(run, scenario, most_seconds, most_refused):
    server = Watched(scenario)
    asked, seconds = run(server, [request(f"{n:1000}") for n in range(scenario.items)])
    assert not any(asked.problems)
    assert seconds < most_seconds
    assert server.provider.counts["refused"] <= most_refused


def test_a_busy_machine_and_a_slow_network_do_not_make_it_trip_over_the_limit(monkeypatch):
    provider = Provider(SCENARIOS["40-a-second-sliding"])
    batch = asking(URL, numbered(1000), no_cache=True)
    _, seconds = run_virtually(monkeypatch, provider.answer, batch, round_trip=0.05, stalls=0.02)
    assert seconds < 33
    assert provider.counts["refused"] < 40


@pytest.mark.parametrize(("unit", "cost"), [("requests", 1), ("tokens", 250)])
def test_headers_keep_it_under_a_limit_for_each_minute(run, unit, cost):
    provider, limit, bucket = Provider(Scenario()), 120 * cost, {"used": 0.0, "at": 0.0}

    async def answer(body):
        used = max(0, bucket["used"] - (now() - bucket["at"]) * limit / 60) + cost
        assert used <= limit, "this call would have been refused"
        bucket.update(used=used, at=now())
        headers = {
            f"x-ratelimit-limit-{unit}": limit,
            f"x-ratelimit-remaining-{unit}": int(limit - used),
            f"x-ratelimit-reset-{unit}": f"{used / limit * 60:.3f}s",
        }
        return 200, headers, (await provider.answer(body))[2]

    _, seconds = run(answer, [request(f"{n:1000}") for n in range(300)])
    assert seconds < 1.1 * (300 - 120) / 2


def test_it_stops_growing_and_waits_when_a_server_only_queues(run):
    server = Watched(Scenario(latency=(30, 30), one_at_a_time=True))
    asked, _ = run(server, numbered(200))
    assert not any(asked.problems)
    assert len(server.times) == 200
    assert server.peak < 150


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("latency", [0.2, 20])
def test_a_server_that_turns_away_all_but_one_call_loses_none(run, status, latency):
    scenario = Scenario(latency=(latency, latency))
    server = Watched(scenario, lambda server, _: server.busy and (status, {}, REFUSAL))
    asked, _ = run(server, numbered(30))
    assert not any(asked.problems)


def test_a_chance_refusal_does_not_slow_the_rest_of_the_run(run):
    refusal = (429, {"retry-after": 1}, REFUSAL)
    server = Watched(Scenario(), lambda server, _: len(server.times) == 20 and refusal)
    _, seconds = run(server, numbered(1000))
    assert seconds < 20


def test_all_calls_pause_together_for_retry_after(run):
    refusal = (429, {"retry-after": 7}, REFUSAL)
    server = Watched(Scenario(), lambda server, _: len(server.times) == 60 and refusal)
    asked, _ = run(server, numbered(300))
    assert not any(asked.problems)
    assert not [time for time in server.times if 0.05 < time - server.times[59] < 7]


def test_items_refused_in_the_first_second_are_all_answered(run):
    refusal = (429, {"retry-after": 1}, REFUSAL)
    server = Watched(Scenario(), lambda server, _: server.elapsed < 1 and refusal)
    asked, _ = run(server, numbered(10))
    assert asked.problems == [None] * 10
    assert server.refused == 1


@pytest.mark.parametrize("status", [503, 529])
@pytest.mark.parametrize("start", [0, 2])
def test_ten_seconds_of_overload_lose_nothing(run, status, start):
    refusal = (status, {}, REFUSAL)
    server = Watched(Scenario(), lambda server, _: 0 <= server.elapsed - start < 10 and refusal)
    asked, seconds = run(server, numbered(1000))
    assert not any(asked.problems)
    assert seconds < 40
    assert server.refused < 250


def test_overload_now_and_then_pauses_nothing(run):
    refusal = (503, {}, REFUSAL)
    server = Watched(Scenario(), lambda server, _: len(server.times) % 50 == 0 and refusal)
    _, seconds = run(server, numbered(1000))
    assert seconds < 20


@pytest.mark.parametrize("status", [429, 503])
@pytest.mark.parametrize("headers", [{}, {"retry-after": 0}, {"retry-after": 3600}])
def test_a_limit_that_never_lifts_ends_the_run(run, status, headers):
    server = Watched(Scenario(), lambda *_: (status, headers, REFUSAL))
    with pytest.raises(RunError, match="did not lift"):
        run(server, numbered(10))
    assert len(server.times) < 250


def test_items_that_always_time_out_fail_alone_and_only_they_are_asked_again(run):
    stuck = {"item 0", "item 4", "item 9"}
    server = Watched(Scenario(), lambda _, text: text in stuck and asyncio.sleep(1e9))
    asked, _ = run(server, numbered(10), no_cache=False)
    assert [n for n, problem in enumerate(asked.problems) if problem] == [0, 4, 9]
    assert "No answer came" in asked.texts[4]

    mended = Watched(Scenario())
    asked, _ = run(mended, numbered(10), no_cache=False)
    assert not any(asked.problems)
    assert sorted(mended.texts) == sorted(stuck)


def test_a_few_items_that_always_fail_do_not_end_the_run(run):
    server = Watched(Scenario(), lambda _, text: text.endswith("7") and (500, {}, REFUSAL))
    asked, _ = run(server, numbered(300))
    assert asked.problems.count("call failed") == 30


@pytest.mark.parametrize("status", [400, 500, 502])
def test_a_server_that_fails_every_call_ends_the_run(run, status):
    server = Watched(Scenario(), lambda *_: (status, {}, REFUSAL))
    with pytest.raises(RunError, match="Call after call"):
        run(server, numbered(1000))
    assert len(set(server.texts)) < 20
    assert server.times[-1] - server.times[0] < 30


def test_a_slow_refusal_of_the_key_still_costs_few_calls(run):
    server = Watched(Scenario(), lambda *_: asyncio.sleep(1.5, (401, {}, REFUSAL)))
    with pytest.raises(RunError, match="key"):
        run(server, numbered(1000), env={"OPENAI_API_KEY": "some-key"})
    assert len(server.times) <= 5


def test_a_reader_that_gives_up_after_ten_replies_has_not_paid_for_hundreds(run):
    seen = itertools.count(1)

    def give_up(index, reply):
        if next(seen) == 10:
            raise RunError("unreadable")

    server = Watched(Scenario())
    with pytest.raises(RunError, match="unreadable"):
        run(server, numbered(1000), on_reply=give_up)
    assert len(server.times) < 100


async def two_batches(models, **settings):
    async with ModelPool(RunSpec(no_cache=True, **settings), env={}) as pool:
        batches = [
            pool.model(spec(model, URL)).ask_all([request(f"{name} {n}") for n in range(100)], 100)
            for name, model in zip("ab", models, strict=True)
        ]
        await asyncio.gather(*batches)


def test_overlapping_batches_take_turns(monkeypatch):
    server = Watched(Scenario())
    run_virtually(monkeypatch, server, two_batches(["openai:x"] * 2, concurrency=4))
    assert 45 <= sum(text.startswith("a") for text in server.texts[:100]) <= 55


def test_concurrency_is_a_ceiling_for_all_models_together(monkeypatch):
    server = Watched(Scenario())
    run_virtually(monkeypatch, server, two_batches(["openai:x", "openai:y"], concurrency=7))
    assert server.peak == 7


def test_rpm_is_a_ceiling_for_all_models_together(monkeypatch):
    server = Watched(Scenario(errors=0.1))
    run_virtually(monkeypatch, server, two_batches(["openai:x", "openai:y"], rpm=120))
    gaps = [later - earlier for earlier, later in itertools.pairwise(server.times)]
    assert min(gaps) > 0.499
    assert sum(gaps) / len(gaps) < 0.52


def test_requests_are_drawn_only_as_there_is_room(monkeypatch):
    server, ahead = Watched(Scenario()), []

    def requests():
        for number in range(200):
            ahead.append(number - len(server.times))
            yield request(str(number))

    async def main():
        async with ModelPool(RunSpec(concurrency=8), env={}) as pool:
            await pool.model(spec("openai:x", URL)).ask_all(requests(), 200)

    run_virtually(monkeypatch, server, main())
    assert max(ahead) <= 9
