import json
import re
from collections import Counter
from itertools import count

import pytest

import judgecal
from tests.fakes.judges import PROMPT, model_options, rows, write_project
from tests.fakes.judges import judgecal as command
from tests.fakes.provider import FakeProvider
from tests.reading.helpers import is_perfect, validated


def wrong_at_first():
    """A simulated judge that errs the first time that it sees each prompt."""
    seen = Counter()

    def answer(call):
        seen[call.text] += 1
        is_pass = ("<up" in call.text) == (seen[call.text] > 1)
        return f"Verdict: {'pass' if is_pass else 'fail'}"

    return answer


def test_votes_outvote_a_slip_and_each_is_paid_for_once():
    items = rows(tp=12, tn=12)
    with FakeProvider(wrong_at_first()) as server:
        model = {"model": "openai:simulated", "base_url": server.url}
        once = judgecal.validate(PROMPT, items, quick=True, **model)
        voted = judgecal.validate(PROMPT, items, quick=True, votes=3, **model)
        tested = judgecal.validate(PROMPT, items, votes=3, **model)
        replayed = judgecal.validate(PROMPT, items, votes=3, offline=True, **model)
    assert once.validation.metrics["kappa"].value == -1
    assert is_perfect(voted.validation)
    assert "the commonest of 3 votes" in voted.validation.reading
    # Each question of the bias tests gets three samples of their own.
    assert [each.usage.calls for each in (once, voted, tested)] == [24, 48, 3 * (3 * 24 + 86)]
    assert replayed.validation == tested.validation


def test_a_dry_run_and_the_cost_per_item_count_the_votes(tmp_path):
    files = write_project(tmp_path, rows(tp=12, tn=12))
    with FakeProvider(wrong_at_first()) as server:
        options = [*files, *model_options(server), "--quick", "--format", "json"]
        done = command(tmp_path, "validate", *options, "--votes", 5, "--dry-run")
        assert (json.loads(done.stdout)["calls"], server.calls) == (120, [])
        model = {"model": "openai:gpt-4o-mini", "base_url": server.url, "quick": True}
        report = judgecal.compare(PROMPT, f"---\nvotes: 3\n---\n{PROMPT}", rows(12, tn=12), **model)
    alone = report.comparison.baseline.cost_per_1000
    assert alone
    assert report.validation.cost_per_1000 == pytest.approx(3 * alone)


def test_the_mean_score_is_what_is_cut():
    calls = {}

    def judge(output):
        turn = next(calls.setdefault(output, count())) % 3
        return (1.0, 0.4, 0.4)[turn] if "up" in output else (0.0, 0.6, 0.6)[turn]

    found = judgecal.validate(judge, rows(tp=12, tn=12), votes=3, pass_at=0.5, quick=True)
    assert is_perfect(found.validation)


@pytest.mark.parametrize(
    ("said", "settings", "outcome"),
    [
        (["Verdict: pass", "FAIL", "Yes, it is right."], {}, "pass"),
        ("['pass', 'fail', 'pass']", {}, "pass"),
        (["pass", "Hmm.", "pass"], {}, "pass"),
        (["pass", "fail"], {}, "contradictory"),
        (["pass", "Hmm."], {}, "no verdict"),
        (["pass", None, None], {}, "no verdict"),
        ([{"pass": True}, {"pass": False}, {"pass": True}], {"votes": 3}, "pass"),
    ],
)
def test_a_recorded_list_is_pooled(said, settings, outcome):
    [miss] = validated([("fail", said), ("pass", "pass")], **settings).disagreements
    assert (miss.problem or miss.verdict) == outcome
    assert re.match(r"Votes: pass, \w+", miss.reasoning)


def test_a_list_of_findings_is_not_outvoted():
    findings = [{"claim": n, "verdict": verdict} for n, verdict in enumerate(["yes", "yes", "no"])]
    assert validated([("fail", findings), ("pass", "pass")]).confusion.fp == 0


def test_recorded_scores_give_their_mean():
    samples = ["Clear.\nRating: 5", "Fair.\nRating: 4", "Fair.\nRating: 4"]
    [miss] = validated([(1, samples), (5, 5)]).disagreements
    assert miss.verdict == pytest.approx(13 / 3)
