"""Which model a shortlist recommends, and what it pays to find out."""

import json
import re
from collections import Counter

import pytest

import judgecal
from judgecal.data import load
from judgecal.errors import CapError, InputError, MissingKeyError
from judgecal.models.batches import tracker
from tests.fakes.batch_provider import FakeBatchProvider
from tests.fakes.judges import PROMPT, rows
from tests.shortlist.samples import BEST, CLOSE, GOOD, LADDER, WEAK, ladder, number, standings

ITEMS = rows(tp=50, tn=50)


def shortlist(models, items=ITEMS, prompt=PROMPT, **settings):
    return judgecal.validate(prompt, items, models=models, **{"quick": True} | settings)


def row(report, model):
    return next(each for each in report.shortlist.models if each.model == model)


def test_the_cheapest_model_that_surely_passes_is_recommended(server):
    report = shortlist(LADDER[::-1])
    assert list(standings(report).items()) == [
        (WEAK, "fails"),
        (CLOSE, "unproven"),
        (GOOD, "recommended"),
        (BEST, "passes"),
    ]
    assert (report.recommended, report.gate.passed, report.shortlist.level) == (GOOD, True, 0.975)
    assert [part.name for part in report.parts] == LADDER[::-1]
    assert [part.usage.calls for part in report.parts] == [100] * 4
    assert row(report, BEST).agreements[0].is_best
    assert row(report, CLOSE).agreements[0].kappa_delta.value == pytest.approx(-0.24)


def test_stored_replies_give_the_same_prices_and_latencies(server):
    first, again = shortlist([GOOD, BEST]), shortlist([GOOD, BEST])
    assert (again.usage.calls, again.shortlist) == (0, first.shortlist)
    paid = first.parts[1].usage.cost_usd
    assert row(again, BEST).cost_per_1000 == pytest.approx(10 * paid, rel=0.02)
    assert row(again, BEST).latency


def test_the_labels_that_it_asks_for_are_enough(server):
    report = shortlist([WEAK, CLOSE], threshold=0.6)
    more = row(report, CLOSE).more_labels
    assert (report.recommended, report.gate.passed) == (None, False)
    assert f"About {more} more labels would prove `{CLOSE}`" in report.gate.next_step
    assert f"`judgecal label --model {CLOSE}`" in report.gate.next_step
    assert 0 < more <= 100
    assert shortlist([WEAK, CLOSE], rows(tp=100, tn=100), threshold=0.6).recommended == CLOSE


def test_too_few_labels_leave_a_model_unproven(server):
    report = shortlist([BEST], rows(tp=40, tn=4), threshold=0.1)
    assert (row(report, BEST).standing, row(report, BEST).more_labels) == ("unproven", 70)


def test_no_labels_are_asked_for_where_all_fail(server):
    assert shortlist([WEAK]).gate.next_step.startswith("More labels are unlikely")


def test_the_floor_on_a_rate_needs_its_lower_bound_too(server):
    report = shortlist([GOOD, BEST], min_tnr=0.88)
    assert report.parts[0].gate.passed
    assert (report.recommended, row(report, GOOD).reason[:17]) == (BEST, "TNR's lower bound")


def test_unscored_items_count_as_wrong_in_the_bound(server):
    def skips_some(call):
        return "Hm." if call.body["model"] == "gpt-4.1-mini" and number(call) > 94 else ladder(call)

    server.answer = skips_some
    report = shortlist([GOOD, BEST])
    assert row(report, GOOD).agreements[0].kappa.low > 0.7
    assert report.recommended == BEST
    assert "left-out items counted as wrong" in row(report, GOOD).reason


def test_clusters_widen_the_bound(server):
    items = [each | {"topic": n % 50 // 5} for n, each in enumerate(ITEMS)]
    assert shortlist([GOOD], items).recommended == GOOD
    assert standings(shortlist([GOOD], items, cluster_by="topic")) == {GOOD: "unproven"}


def test_a_failing_slice_or_regime_rules_a_model_out(server):
    items = [e | {"topic": "ab"[n % 50 < 6]} for n, e in enumerate(ITEMS)]
    assert standings(shortlist([CLOSE], items, threshold=0.4)) == {CLOSE: "recommended"}
    assert standings(shortlist([CLOSE], items, threshold=0.4, slice_by="topic")) == {CLOSE: "fails"}
    probed = shortlist([BEST], probe=True, repeats=3)
    regime = row(probed, BEST).regime
    assert probed.recommended == BEST
    assert not shortlist([BEST], probe=True, repeats=3, fail_on_regime=regime).recommended


def test_a_model_must_pass_every_criterion(server):
    def rates_both(call):
        right = "pass" if "<up" in call.text else "fail"
        return json.dumps({"tone": right, "facts": ladder(call).removeprefix("Verdict: ")})

    server.answer = rates_both
    items = [
        {"input": e["input"], "output": e["output"], "tone": e["label"], "facts": e["label"]}
        for e in ITEMS
    ]
    report = shortlist([WEAK, GOOD], items, criteria="tone,facts")
    assert (report.recommended, len(server.calls)) == (GOOD, 200)
    assert row(report, WEAK).reason == "on `facts`, kappa 0.400 is under 0.70"
    assert [part.name for part in report.parts[1].parts] == [f"{GOOD}/tone", f"{GOOD}/facts"]
    assert (report.parts[1].usage.calls, report.parts[1].usage.cached) == (100, 0)


def test_only_the_pick_gets_the_bias_experiments(server):
    report = shortlist(LADDER, quick=False)
    calls = Counter(f"openai:{call.body['model']}" for call in server.calls)
    assert [model for model in LADDER if calls[model] > 100] == [GOOD]
    assert (report.parts[2].usage.calls, report.parts[2].usage.cached) == (calls[GOOD], 0)
    assert report.parts[2].validation.self_consistency


def test_a_pick_that_padding_fools_gives_way_to_the_next(server):
    def likes_length(call):
        is_padded = len(call.text) > len(PROMPT) + 40
        return "Verdict: pass" if is_padded and "mini" in call.body["model"] else ladder(call)

    server.answer = likes_length
    report = shortlist([GOOD, BEST], quick=False, fail_on_bias="major")
    assert standings(report) == {GOOD: "fails", BEST: "recommended"}
    assert "bias is MAJOR" in row(report, GOOD).reason


def test_an_unknown_price_is_not_free(server):
    report = shortlist(["openai:homemade", BEST])
    assert report.recommended == BEST
    assert "`openai:homemade` surely passes too, and may be cheaper" in report.gate.caveats[0]
    assert "at an unknown price" in shortlist(["openai:homemade", WEAK]).gate.reason


def test_a_local_model_is_said_to_be_one(server):
    report = shortlist([GOOD, "ollama:small"])
    assert report.recommended == "ollama:small"
    assert re.search(r"(?s)\| local \|.*counts as free", report.to_markdown())


@pytest.mark.parametrize("broken", ["openai:retired", "openai:mute", "openai:locked"])
def test_a_broken_model_leaves_the_others_their_result(server, broken):
    report = shortlist([broken, GOOD])
    assert standings(report) == {GOOD: "recommended", broken: "unfinished"}
    assert f"`{broken}` did not finish" in report.gate.caveats[0]
    assert server.origin not in report.model_dump_json()
    assert shortlist([broken, WEAK]).gate.unfinished


def test_a_missing_key_stops_it_before_any_call(server):
    with pytest.raises(MissingKeyError, match="GEMINI_API_KEY"):
        shortlist([GOOD, "gemini:flash"])
    assert not server.calls


def test_the_caps_cover_all_the_models(server):
    with pytest.raises(CapError):
        shortlist([GOOD, BEST], max_calls=150)
    assert len(server.calls) == 150


def test_the_labels_are_read_once(server, monkeypatch):
    reads = []

    def counted(*arguments, **options):
        reads.append(1)
        return load.load_data(*arguments, **options)

    monkeypatch.setattr("judgecal.run.criteria.load_data", counted)
    shortlist([GOOD, BEST], quick=False)
    assert len(reads) == 1


def test_it_takes_the_place_of_the_front_matters_model(server):
    shortlist([GOOD], prompt=f"---\nmodel: {WEAK}\n---\n{PROMPT}")
    assert {call.body["model"] for call in server.calls} == {"gpt-4.1-mini"}


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"model": BEST}, "takes the place of `model`"),
        ({"model_b": BEST}, "no `judge-b` or `model-b`"),
        ({"prompt": lambda output: True}, "a prompt file"),
        ({"prompt": None, "verdict_column": "label"}, "a prompt file"),
        ({"models": [GOOD, "OpenAI: gpt-4.1-mini"]}, "twice"),
        ({"models": "gpt-4o"}, "provider:name"),
        ({"models": [f"openai:{n}" for n in range(21)]}, "1 to 20"),
        ({"models": [{"model": GOOD, "temperature": 1}]}, "share every other setting"),
        ({"models": [GOOD, "anthropic:x"], "base_url": "http://127.0.0.1:9"}, "one provider's"),
    ],
)
def test_what_it_cannot_cover_is_refused(server, settings, says):
    with pytest.raises(InputError, match=says):
        shortlist(**{"models": [GOOD]} | settings)
    assert not server.calls


def test_batches_serve_both_rounds(monkeypatch):
    monkeypatch.setattr(tracker, "FIRST_PAUSE_SECONDS", 0.001)
    with FakeBatchProvider(ladder) as server:
        report = shortlist([WEAK, BEST], quick=False, batch=True, base_url=server.url)
    assert report.recommended == BEST
    assert report.parts[1].validation.self_consistency
    assert 200 < report.usage.calls == len(server.billed)
