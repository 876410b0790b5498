"""One call for an item serves every criterion, and shows none of their labels."""

import json
import sys
from collections import Counter

import pytest

import judgecal
from judgecal.data import rows as tables
from judgecal.errors import InputError
from judgecal.models.batches import tracker
from tests.action.project import KEY, jsonl
from tests.criteria.samples import ITEMS, PROMPT, answer, kappas, partly_labelled, ratings, rows
from tests.fakes.batch_provider import FakeBatchProvider

BOTH = {"criteria": "faithful,tone"}
ASKED = BOTH | {"model": "openai:gpt-4o-mini"}
RIGHT = {"faithful": 1, "tone": 1}
EXPERIMENTS = 160 + 120
CODE = """\
import json, re, sys


def grade(**item):
    with open(LOG, "a") as log:
        print(json.dumps(item), file=log)
    n = int(re.search(r"\\d+", item["output"])[0])
    return {"faithful": n % 2 == 0, "tone": n % 5 + 1}


if __name__ == "__main__":
    for item in map(json.loads, sys.stdin):
        print(json.dumps({"id": item["id"], "verdict": grade(**item)}), flush=True)
"""


@pytest.mark.parametrize("no_cache", [False, True])
def test_a_prompt_is_sent_once_an_item_and_paid_for_once(server, no_cache):
    report = judgecal.validate(PROMPT, rows(), quick=True, no_cache=no_cache, **ASKED)
    assert kappas(report) == RIGHT
    assert [part.validation.kind for part in report.parts] == ["binary", "score"]
    assert len(server.calls) == report.usage.calls == ITEMS
    assert sum(part.usage.cost_usd or 0 for part in report.parts) == report.usage.cost_usd > 0
    assert [part.usage.cached for part in (report, *report.parts)] == [0, 0, 0]


def test_stored_replies_are_counted_once(server):
    for _ in range(2):
        report = judgecal.validate(PROMPT, rows(), quick=True, **ASKED)
    assert [part.usage.cached for part in (report, *report.parts)] == [ITEMS, ITEMS, 0]


def test_the_experiments_and_the_probe_cost_what_they_do_for_one(server):
    report = judgecal.validate(PROMPT, partly_labelled(150), probe=True, repeats=5, **ASKED)
    assert [part.validation.items for part in report.parts] == [100, 100]
    assert len(server.calls) == 150 + EXPERIMENTS + 5
    for part in report.parts:
        assert next(b for b in part.validation.bias if b.name == "padding").severity == "PASS"


def test_a_sample_is_of_the_items_and_not_of_each_criterions(server):
    judgecal.validate(PROMPT, partly_labelled(150), sample=45, quick=True, **ASKED)
    assert len(server.calls) == 45


def test_a_batch_holds_each_item_once(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(tracker, "FIRST_PAUSE_SECONDS", 0.01)
    with FakeBatchProvider(answer) as server:
        settings = ASKED | {"batch": True, "quick": True, "base_url": server.url}
        report = judgecal.validate(PROMPT, partly_labelled(90), **settings)
    batched = [call for batch in server.batches.values() for call in batch.calls.values()]
    assert kappas(report) == RIGHT
    assert batched
    assert report.usage.calls == 90


@pytest.mark.parametrize(("votes", "calls"), [(1, 150 + EXPERIMENTS), (2, 300 + 2 * EXPERIMENTS)])
def test_a_function_is_called_once_an_item(votes, calls):
    seen = []

    async def grade(**item):
        seen.append(item)
        return ratings(item["output"])

    report = judgecal.validate(grade, partly_labelled(150), votes=votes, **BOTH)
    assert kappas(report) == RIGHT
    assert (len(seen), report.usage.unrelayed_items) == (calls, 150)
    assert {name for item in seen for name in item} == {"id", "input", "output"}


@pytest.mark.parametrize("judge", ["function", "command"])
def test_code_is_run_once_an_item(tmp_path, judge):
    log, code = tmp_path / "log.jsonl", tmp_path / "judge.py"
    code.write_text(f"LOG = {str(log)!r}\n{CODE}")
    command = {"judge_command": f"{sys.executable} {code}"}
    named = {"judge": f"{code}:grade"} if judge == "function" else command
    report = judgecal.validate(labels=partly_labelled(90), quick=True, **named, **BOTH)
    seen = [json.loads(line) for line in log.read_text().splitlines()]
    assert kappas(report) == RIGHT
    assert Counter(item["id"] for item in seen) == {f"q{n}": 1 for n in range(90)}
    assert not any(item.keys() & RIGHT for item in seen)


def test_two_judges_with_the_same_code_are_each_asked():
    seen = []

    def grade(output):
        seen.append(output)
        return ratings(output)

    report = judgecal.compare(grade, grade, rows(), quick=True, **BOTH)
    assert [part.comparison.outcome for part in report.parts] == ["NO_CLEAR_CHANGE"] * 2
    assert len(seen) == 2 * ITEMS


def test_code_that_gives_no_criterion_is_stopped_early():
    seen = []
    report = judgecal.validate(lambda output: seen.append(output) or "pass", rows(), **BOTH)
    assert report.gate.unfinished
    assert "in the field `tone`" in report.parts[1].gate.reason
    assert len(seen) < ITEMS / 2


def test_a_column_that_gives_one_criterion_away_is_hidden_for_all():
    seen = []
    labelled = [row | {"tone_score": row["tone"], "rating": row["tone"]} for row in rows()]

    def grade(**item):
        seen.append(item)
        return ratings(item["output"])

    judgecal.validate(grade, labelled, quick=True, **BOTH)
    assert len(seen) == ITEMS
    assert not any("rating" in item for item in seen)


@pytest.mark.parametrize("front_matter", ["", "---\ntemplate: jinja\n---\n"])
def test_no_prompt_may_show_a_criterions_labels(server, front_matter):
    with pytest.raises(InputError, match="would show the judge a label"):
        judgecal.validate(f"{front_matter}{PROMPT}{{{{ tone }}}}", rows(), **ASKED)
    assert not server.calls


def test_a_rubric_asks_for_all_of_them_in_one_reply(server):
    def by_the_schema(call):
        asked = call.body["response_format"]["json_schema"]["schema"]["properties"]
        said = ratings(call.text)
        said["faithful"] = "pass" if said["faithful"] else "fail"
        return json.dumps({n: {"reasoning": f"On {n}.", "verdict": said[n]} for n in asked})

    server.answer = by_the_schema
    labelled = rows()
    labelled[0]["tone"] = 5
    rubric = "Is the answer faithful, and how warm is it?\n"
    report = judgecal.validate(rubric, labelled, quick=True, **ASKED)
    assert len(server.calls) == ITEMS
    assert '"tone" is the output\'s score by the rubric, as a whole number' in server.calls[0].text
    assert [each.reasoning for each in report.parts[1].validation.disagreements] == ["On tone."]
    judgecal.validate(rubric, labelled, quick=True, **ASKED | {"criteria": "tone,faithful"})
    assert len(server.calls) == ITEMS


def test_the_file_is_read_once(tmp_path, monkeypatch):
    opened, open_text = [], tables.open_text
    monkeypatch.setattr(tables, "open_text", lambda file: opened.append(file) or open_text(file))
    labels = tmp_path / "labels.jsonl"
    labels.write_text(jsonl(row | {"reply": ratings(row["output"])} for row in rows()))
    assert kappas(judgecal.validate(labels=labels, verdict_column="reply", **BOTH)) == RIGHT
    assert len(opened) == 1
