"""Ways in which other tools have misread replies, each tried in every form."""

import json

import pytest

from judgecal.replies.verdicts import read_verdict
from judgecal.scales.words import FAIL, PASS
from tests.replies.forms import BINARY, SHAPES, TEN, fill


def verdicts(word, scale=BINARY):
    return {read_verdict(fill(shape, word), scale).verdict for shape in SHAPES}


@pytest.mark.parametrize("word", ["Incorrect", "unacceptable", "not correct", "NOT_ACCEPTABLE"])
def test_a_fail_that_contains_the_word_for_a_pass(word):
    assert verdicts(word) == {FAIL}


def test_label_words_in_the_explanation_do_not_decide():
    reply = "The total seemed incorrect before I counted the tip.\nVerdict: correct"
    assert read_verdict(reply, BINARY).verdict == PASS


@pytest.mark.parametrize("key", ["pass", "passed", "verdict", "correct", "result"])
@pytest.mark.parametrize("value", ["false", "False", "0", "no", 0, 0.0, False])
def test_false_is_false_in_any_type(key, value):
    reply = json.dumps({"reasoning": "The bus leaves later.", key: value})
    assert read_verdict(reply, BINARY).verdict == FAIL


@pytest.mark.parametrize("scale", [BINARY, TEN])
@pytest.mark.parametrize(
    "fields", [{}, {"reasoning": "No oven."}, *({"verdict": v} for v in (None, "", [], {}))]
)
def test_a_missing_verdict_is_neither_pass_nor_fail(fields, scale):
    judgment = read_verdict(json.dumps(fields), scale)
    assert (judgment.verdict, judgment.problem) == (None, "no verdict")


@pytest.mark.parametrize("word", ["passable", "bypass", "failsafe", "pass-through", "yesterday"])
def test_a_longer_word_is_not_the_label(word):
    assert verdicts(word) == {None}


@pytest.mark.parametrize("part", ["Grammar subscore: 3", "Underscore: 3", "Grammar sub-score: 3"])
def test_a_longer_key_is_not_the_marker(part):
    assert read_verdict(f"Score: 8\n{part}", TEN).verdict == 8
    assert read_verdict(f"{part}\nScore: 8", TEN).verdict == 8


@pytest.mark.parametrize("mark", "\u200b\u200d\u2060\ufeff\xad")
def test_invisible_characters_hide_nothing(mark):
    assert verdicts(f"{mark}PA{mark}SS") == {PASS}


@pytest.mark.parametrize("shape", [shape for shape in SHAPES if "think>" not in shape])
def test_a_draft_never_counts(shape):
    draft = fill(shape, PASS)
    assert read_verdict(f'<think>{draft}</think>{{"verdict":"fail"}}', BINARY).verdict == FAIL
    assert read_verdict(f"<think>{draft}", BINARY).verdict is None
    assert read_verdict(f"{draft}\nVerdict: undecided", BINARY).verdict is None


@pytest.mark.parametrize("score", ["70", "0", "3e40", "1e999", "-7", "NaN", "Infinity", "true"])
def test_a_score_is_never_clamped_or_coerced(score):
    assert verdicts(score, TEN) == {None}
    assert read_verdict(f'{{"score": {score}}}', TEN).verdict is None


def test_a_score_in_a_string_is_a_score():
    assert read_verdict('{"score": "7"}', TEN).verdict == 7


@pytest.mark.parametrize("control", "\n\r\t\x00\x1b")
def test_a_raw_control_character_in_a_json_string(control):
    judgment = read_verdict(f'{{"reasoning":"Kind.{control}Whole.","verdict":"pass"}}', BINARY)
    assert (judgment.verdict, judgment.reasoning) == (PASS, f"Kind.{control}Whole.")
