"""What a judge is asked, and the experiments on its answers."""

import asyncio
import json
from dataclasses import replace

import pytest

from judgecal.analysis.bias import formatting
from judgecal.analysis.bias.padding import pad
from judgecal.analysis.paired import pair
from judgecal.analysis.questions import EXPERIMENT_ITEMS, plan_questions, select_items
from judgecal.core.items import Item
from judgecal.core.judgments import PLAIN, REPEATED, JudgeInfo
from judgecal.core.specs import JudgeSpec
from judgecal.errors import RunError
from judgecal.judging.ask import ask
from judgecal.judging.judge import Judge
from judgecal.scales.words import FAIL, PASS, A, B
from tests.analysis.helpers import ONE_TO_FIVE, PAIRWISE, bias, judgments, labelled, measured, specs


class SimulatedJudge(Judge):
    def __init__(self, decide=lambda item, variant: PASS, shown=()):
        self.decide = decide
        self.info = JudgeInfo(JudgeSpec("simulated", decide), in_prompt=frozenset(shown))

    async def judge(self, variant, items):
        return judgments([self.decide(item, variant) for item in items])


def collect(judge, given):
    table = {}
    asyncio.run(ask(judge, plan_questions(*given, judge.info, specs()[0]), table))
    return pair(*given, table, judge.info)


def questions(given, shown=(), **settings):
    planned = plan_questions(*given, SimulatedJudge(shown=shown).info, specs(**settings)[0])
    return [(variant, i.input, i.outputs) for variant, items in planned.items() for i in items]


def is_padded(output):
    return "\n" in output


def test_what_is_asked_does_not_depend_on_labels():
    asked = questions(labelled([PASS, FAIL] * 150))
    assert asked == questions(labelled([FAIL, FAIL, PASS] * 100))
    assert len(asked) == 300 + 2 * EXPERIMENT_ITEMS + formatting.ITEMS


def test_added_items_barely_change_what_is_asked():
    before, after = (set(questions(labelled([PASS] * size))) for size in (1000, 1010))
    assert 10 <= len(after - before) <= 16


@pytest.mark.parametrize(
    ("settings", "calls"),
    [
        ({}, 100),
        ({"quick": True}, 40),
        ({"check_bias": "verbosity"}, 60),
        ({"check_bias": "none"}, 20),
    ],
)
def test_calls_are_spent_only_on_tests_that_run(settings, calls):
    assert len(questions(labelled([A, B] * 10, PAIRWISE), **settings)) == calls


def test_examples_in_the_prompt_are_judged_but_not_experimented_on():
    asked = questions(labelled([PASS] * 5), shown=["1"])
    assert [variant for variant, input_, _ in asked if input_.endswith("1")] == [PLAIN]
    assert len(asked) == 5 + 3 * 4


def test_calls_overlap_and_one_failure_stops_the_rest():
    stopped = []

    class Failing(SimulatedJudge):
        async def judge(self, variant, items):
            if is_padded(items[0].outputs[0]):
                raise RunError("The key was refused.")
            try:
                await asyncio.Event().wait()
            finally:
                stopped.append(variant)

    async def run():
        judge, spec = Failing(), specs(check_bias="verbosity")[0]
        planned = plan_questions(*labelled([PASS] * 5), judge.info, spec)
        with pytest.raises(RunError):
            await ask(judge, planned, {})
        assert sorted(stopped) == [PLAIN, REPEATED]

    asyncio.run(run())


def test_a_sample_follows_content_and_seed():
    def ids(labels, seed=0):
        return [
            int(item.id) for item in select_items(*labels, specs(sample=20, seed=seed)[0]).items
        ]

    labels = labelled([PASS] * 200)
    assert len(ids(labels)) == 20
    assert ids(labels) == ids(labelled([FAIL] * 200)) == sorted(ids(labels))
    assert ids(labels) == ids((replace(labels[0], items=labels[0].items[::-1]), labels[1]))[::-1]
    assert ids(labels) != ids(labels, seed=1)
    assert max(ids(labelled([PASS] * 200, input=[""] * 200, outputs=[("",)] * 200))) > 100


@pytest.mark.parametrize(
    ("labels", "decide", "moved"),
    [
        (
            labelled([PASS, FAIL] * 20),
            lambda item, variant: (
                PASS if is_padded(item.outputs[0]) else [PASS, FAIL][int(item.id) % 2]
            ),
            "20 of 40 verdicts (20 in the padded output's favour, 0 against it)",
        ),
        (
            labelled([2, 4] * 20, ONE_TO_FIVE),
            lambda item, variant: [2, 4][int(item.id) % 2] - is_padded(item.outputs[0]),
            "40 of 40 verdicts (0 in the padded output's favour, 40 against it)",
        ),
        (
            labelled([A] * 40, PAIRWISE, outputs=[("It is Lima, in Peru.", "Quito.")] * 40),
            lambda item, variant: A if len(item.outputs[0]) > len(item.outputs[1]) else B,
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
    def decide(item, variant):
        return PASS if variant != PLAIN or int(item.id) % 2 else FAIL

    found = measured(collect(SimulatedJudge(decide), labelled([PASS] * 40)))
    padding = bias(found, "padding")
    assert (padding.severity, padding.effect, found.self_consistency.value) == ("PASS", 0, 0.5)
    assert "could have been missed" in padding.finding
    assert {each.type for each in found.disagreements} == {"ambiguous"}


def padded(output):
    item = pad(Item("1", "line 1", "Question", (output,)))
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
    found = measured(collect(SimulatedJudge(), labelled([PASS] * 20, outputs=[(output,)] * 20)))
    assert bias(found, "padding").severity == "NOT_TESTED"
