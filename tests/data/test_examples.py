import json
import textwrap

import pytest

from judgecal.core.items import Item
from judgecal.prompts.examples import items_in_prompt
from judgecal.prompts.parse import parse_prompt

QUESTION = "Which city hosts the tournament?"
LONG = 'The café shuts at nine 😊, and its owner says "come early"\non market days.'


def found(prompt, *texts):
    items = [Item(str(n), "", q, tuple(outputs)) for n, (q, *outputs) in enumerate(texts)]
    return sorted(map(int, items_in_prompt(parse_prompt(prompt, "judge.md"), items)))


@pytest.mark.parametrize(
    "paste",
    [
        str,
        str.upper,
        json.dumps,
        lambda text: textwrap.indent(textwrap.fill(text, 30), "> "),
        lambda text: json.dumps([{"role": "user", "content": json.dumps({"answer": text})}]),
    ],
)
@pytest.mark.parametrize("output", [LONG, LONG * 3])
def test_a_long_output_is_found_however_it_was_pasted(paste, output):
    assert found(paste(output), ("When?", output), ("When?", output.replace("nine", "ten"))) == [0]


def test_an_object_is_found_when_indented():
    value = {"tool": "refund", "arguments": {"order": 1182, "reason": "arrived broken in two"}}
    assert found(json.dumps(value, indent=4), ("", json.dumps(value))) == [0]


def test_a_short_output_counts_only_beside_its_input():
    prompt = f"Say Yes or No.{' Be fair.' * 30}\nQ: {QUESTION}\nA: New York City"
    texts = [(QUESTION, answer) for answer in ("New York City", "New York", "Yes", "Oslo", "")]
    assert found(prompt, *texts, ("Where is Harlem?", "New York City"), ("", "Yes")) == [0]


def test_a_stock_reply_that_the_rubric_quotes_is_no_example():
    assert found(f"Fail replies like: {LONG}", ("First question", LONG), ("Second", LONG)) == []


def test_a_pair_needs_both_outputs():
    prompt = f"{QUESTION}\n(a) Lyon\n(b) Graz"
    assert found(prompt, (QUESTION, "Graz", "Lyon"), (QUESTION, "Lyon", "Oslo")) == [0]
