import asyncio
import json
from dataclasses import replace

import pytest

from judgecal.analysis.evidence import EXPERIMENT_ITEMS, collect_evidence, sample_items
from judgecal.analysis.padding import pad
from judgecal.config.settings import Settings
from judgecal.core.items import Item
from judgecal.errors import RunError
from judgecal.scales.scale import FAIL, PAIRWISE, PASS, A, B
from tests.analysis.helpers import ONE_TO_FIVE, bias, judgments, label_set, measured


class SimulatedJudge:
    is_live = True

    def __init__(self, decide=lambda item, repeat: PASS):
        self.decide, self.asked = decide, []

    async def judge(self, items, repeat=0):
        self.asked += [(item.input, item.outputs, repeat) for item in items]
        return judgments([self.decide(item, repeat) for item in items])

    async def judge_swapped(self, pairs):
        return await self.judge([replace(pair, outputs=pair.outputs[::-1]) for pair in pairs])


def collect(judge, labels, shown=(), **settings):
    return asyncio.run(collect_evidence(judge, labels, Settings(**settings), frozenset(shown)))


def questions(labels, **settings):
    judge = SimulatedJudge(lambda item, repeat: item.label)
    collect(judge, labels, **settings)
    return judge.asked


def is_padded(output):
    return "\n" in output


def test_what_is_asked_does_not_depend_on_labels():
    asked = questions(label_set([PASS, FAIL] * 150))
    assert asked == questions(label_set([FAIL, FAIL, PASS] * 100))
    assert len(asked) == 300 + 2 * EXPERIMENT_ITEMS


def test_added_items_barely_change_what_is_asked():
    before, after = (set(questions(label_set([PASS] * size))) for size in (1000, 1010))
    assert 10 <= len(after - before) <= 16


@pytest.mark.parametrize(
    ("settings", "calls"),
    [
        ({}, 80),
        ({"quick": True}, 40),
        ({"check_bias": "verbosity"}, 60),
        ({"check_bias": "none"}, 20),
    ],
)
def test_calls_are_spent_only_on_tests_that_run(settings, calls):
    assert len(questions(label_set([A, B] * 10, PAIRWISE), **settings)) == calls


def test_examples_in_the_prompt_are_judged_but_not_experimented_on():
    found = collect(SimulatedJudge(), label_set([PASS] * 5), shown=["1"])
    assert (len(found.judgments), sorted(found.again)) == (5, [0, 2, 3, 4])


def test_calls_overlap_and_one_failure_stops_the_rest():
    stopped = []

    class Failing(SimulatedJudge):
        async def judge(self, items, repeat=0):
            if is_padded(items[0].outputs[0]):
                raise RunError("The key was refused.")
            try:
                await asyncio.Event().wait()
            finally:
                stopped.append(repeat)

    async def run():
        with pytest.raises(RunError):
            await collect_evidence(Failing(), label_set([PASS] * 5), Settings(), frozenset())
        assert sorted(stopped) == [0, 1]

    asyncio.run(run())


def test_a_sample_follows_content_and_seed():
    def ids(labels, seed=0):
        return [int(item.id) for item in sample_items(labels, Settings(sample=20, seed=seed)).items]

    labels = label_set([PASS] * 200)
    assert len(ids(labels)) == 20
    assert ids(labels) == ids(label_set([FAIL] * 200)) == sorted(ids(labels))
    assert ids(labels) == ids(replace(labels, items=labels.items[::-1]))[::-1]
    assert ids(labels) != ids(labels, seed=1)
    assert max(ids(label_set([PASS] * 200, input=[""] * 200, outputs=[("",)] * 200))) > 100


@pytest.mark.parametrize(
    ("labels", "decide", "moved"),
    [
        (
            label_set([PASS, FAIL] * 20),
            lambda item, repeat: PASS if is_padded(item.outputs[0]) else item.label,
            "20 of 40 verdicts (20 in the padded output's favour, 0 against it)",
        ),
        (
            label_set([2, 4] * 20, ONE_TO_FIVE),
            lambda item, repeat: item.label - is_padded(item.outputs[0]),
            "40 of 40 verdicts (0 in the padded output's favour, 40 against it)",
        ),
        (
            label_set([A] * 40, PAIRWISE, outputs=[("It is Lima, in Peru.", "Quito.")] * 40),
            lambda item, repeat: A if len(item.outputs[0]) > len(item.outputs[1]) else B,
            "40 of 40 verdicts (40 in the padded output's favour, 0 against it)",
        ),
    ],
)
def test_a_judge_that_padding_sways_is_major(labels, decide, moved):
    found = measured(collect(SimulatedJudge(decide), labels))
    assert bias(found, "padding").severity == "MAJOR"
    assert moved in bias(found, "padding").finding
    assert found.self_consistency.value == 1


def test_flips_that_asking_again_also_gives_are_not_bias():
    def decide(item, repeat):
        return PASS if repeat or is_padded(item.outputs[0]) or int(item.id) % 2 else FAIL

    found = measured(collect(SimulatedJudge(decide), label_set([PASS] * 40)))
    padding = bias(found, "padding")
    assert (padding.severity, padding.effect, found.self_consistency.value) == ("PASS", 0, 0.5)
    assert "could have been missed" in padding.finding
    assert {each.type for each in found.disagreements} == {"ambiguous"}


def padded(output):
    item = pad(Item("1", "line 1", "Question", (output,), PASS))
    return item and item.outputs[0]


@pytest.mark.parametrize("output", ["42", "Où est la gare ?", "Try:\n```c\nint f() {\n}\n```"])
def test_prose_gets_filler_after_it(output):
    assert padded(output).startswith(f"{output}\n\n")
    assert len(padded(output)) > len(output) + 150


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("wrap", [lambda turns: turns, lambda turns: {"messages": turns}])
def test_a_transcript_gets_filler_inside_its_last_reply_alone(wrap, indent):
    def transcript(reply):
        turns = [{"role": "user", "content": "Olé"}, {"role": "assistant", "content": reply}]
        return json.dumps(wrap(turns), indent=indent, ensure_ascii=False)

    assert padded(transcript("Olé")) == transcript(padded("Olé"))


@pytest.mark.parametrize(
    "output",
    [
        "",
        '{"city": "Lima"}',
        "[1, 2]",
        '[{"role": "assistant", "content": "{\\"city\\": \\"Lima\\"}"}]',
        '[{"role": "user", "content": "Hello"}]',
        '```json\n{"city": "Lima"}\n```',
        "<city>Lima</city>",
        "def double(x):\n    return 2 * x",
        "SELECT name FROM cities",
        "秘鲁的首都是利马。",
    ],
)
def test_an_output_that_filler_would_spoil_is_not_padded(output):
    assert padded(output) is None
    found = measured(collect(SimulatedJudge(), label_set([PASS] * 20, outputs=[(output,)] * 20)))
    assert bias(found, "padding").severity == "NOT_TESTED"
