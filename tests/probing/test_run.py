"""The probe over HTTP, against simulated models."""

import asyncio
import itertools
import json

import pytest

from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.errors import RunError
from judgecal.models.pool import ModelPool
from judgecal.probing.items import load_items, load_probe
from judgecal.probing.measure import measure_probe
from judgecal.probing.run import run_probe
from tests.fakes.provider import FakeProvider, Response

ITEMS = load_items(None)
EXPECTED = [int(score) for score in ITEMS.expected]
GOOD = json.dumps({"scores": EXPECTED, "summary": "Mixed."})


def ask(answer, **given):
    """The runs, the model, and the calls that its server saw."""

    async def run(settings):
        project = resolve(settings)
        task = load_probe(project.checks[0].probe)
        async with ModelPool(project.run) as pool:
            model = pool.model(task.spec.model)
            return await run_probe(task, model, settings.dry_run), model

    with FakeProvider(answer) as server:
        settings = Settings(model="openai:simulated", base_url=server.url, **given)
        return *asyncio.run(run(settings)), server.calls


def warnings_of(answer, **given):
    runs, model, _ = ask(answer, repeats=6, **given)
    return measure_probe(ITEMS, runs, model).warnings


def test_each_repeat_is_its_own_call_with_the_same_question():
    runs, model, calls = ask(lambda call: GOOD)
    assert len(calls) == 30
    assert all(call.body == calls[0].body for call in calls)
    assert calls[0].body["temperature"] == 0.7
    assert all(f"{n}. {text}\n" in calls[0].text for n, text in enumerate(ITEMS.items, 1))
    assert "expected" not in calls[0].text

    probe = measure_probe(ITEMS, runs, model)
    assert (probe.regime, probe.tracks_items, probe.warnings) == ("CALIBRATED", True, ())
    assert (probe.model, runs[0].summary) == ("openai:simulated", "Mixed.")


def test_custom_items_set_the_question_and_the_schema(tmp_path):
    items, prompt = tmp_path / "items.json", tmp_path / "prompt.md"
    items.write_text(json.dumps({"scale_min": 0, "scale_max": 3, "items": ["a\n2. b", "c"]}))
    prompt.write_text("Rate {each} plan.")
    runs, _, calls = ask(lambda call: '{"scores": [0, 0]}', items=items, probe_prompt=prompt)
    assert {run.scores for run in runs} == {(0, 0)}

    system, user = (message["content"] for message in calls[0].body["messages"])
    assert system == "Rate {each} plan."
    assert user.startswith("1. a\n    2. b\n2. c\n")
    assert "2 whole numbers from 0 to 3" in user
    scores = calls[0].body["response_format"]["json_schema"]["schema"]["properties"]["scores"]
    assert (scores["items"]["enum"], scores["minItems"], scores["maxItems"]) == ([0, 1, 2, 3], 2, 2)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        ("I would rather not.", r"unreadable \(5\).*`probe-prompt`"),
        (json.dumps({"scores": EXPECTED[1:]}), "unreadable"),
        (json.dumps({"scores": [*EXPECTED, 5]}), "unreadable"),
        (json.dumps({"scores": [11, *EXPECTED[1:]]}), "unreadable"),
        (Response(text=GOOD, cut_off=True), r"cut off \(5\).*`max-tokens`"),
    ],
)
def test_it_stops_when_the_first_runs_all_fail(response, message):
    runs, model, calls = ask(lambda call: response)
    assert len(calls) == len(runs) == 5
    with pytest.raises(RunError, match=message) as raised:
        measure_probe(ITEMS, runs, model)
    reply = runs[0].reply.text
    assert reply in raised.value.excerpt
    assert reply not in raised.value.message


def test_one_usable_run_among_the_first_is_enough_to_go_on():
    count = itertools.count()
    runs, model, _ = ask(lambda call: "Hm." if next(count) < 4 else GOOD)
    aggregate = measure_probe(ITEMS, runs, model).aggregate
    assert (aggregate.successful_runs, aggregate.failed_runs) == (26, 4)


def test_a_dry_run_counts_every_repeat():
    runs, _, calls = ask(lambda call: GOOD, dry_run=True)
    assert (len(runs), len(calls)) == (30, 0)


def test_a_refused_temperature_is_a_warning():
    error = {"message": "No temperature.", "param": "temperature", "code": "unsupported_value"}
    refusal = Response(400, {"error": error})
    [warning] = warnings_of(lambda call: refusal if "temperature" in call.body else GOOD)
    assert "refused temperature 0.7" in warning


def test_temperature_zero_is_a_warning():
    [warning] = warnings_of(lambda call: GOOD, probe_temperature=0)
    assert "`probe-temperature`" in warning


def test_a_replaying_gateway_is_a_warning():
    [warning] = warnings_of(lambda call: Response(text=GOOD, headers={"x-cache": "HIT"}))
    assert "replayed one answer" in warning
