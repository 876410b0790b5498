"""Ordinary files and prompts that must not make a judge look better than it is."""

import json

import pytest

import judgecal
from judgecal.errors import InputError
from tests.fakes.judges import PROMPT, obedient, rows
from tests.fakes.provider import FakeProvider


def prompt(question, front_matter=""):
    header = f"---\n{front_matter}\n---\n" if front_matter else ""
    return f"{header}{question} Answer yes or no.\n{{{{input}}}}\n{{{{output}}}}\n"


RIGHT = prompt("Is it right?")
WRONG = prompt("Is it wrong?", "pass-label: no")


def literal(call):
    """Answers the question as it is put. Asked for faults, it errs on every tenth item."""
    is_right, number = (
        "<up" in call.text,
        int(call.text.split()[-2 if "<down" in call.text else -3]),
    )
    if "Is it wrong?" in call.text:
        return "Yes" if is_right == (number % 10 == 0) else "No"
    return "Yes" if is_right else "No"


@pytest.fixture
def model():
    with FakeProvider(literal) as server:
        yield {"model": "openai:simulated", "base_url": server.url, "quick": True}, server


def relabelled(items, passes, fails, column="label"):
    words = {"pass": passes, "fail": fails}
    return [
        {name: item[name] for name in ("id", "input", "output")} | {column: words[item["label"]]}
        for item in items
    ]


@pytest.mark.parametrize(
    ("labels", "settings"),
    [
        (("pass", "fail"), {}),
        (("Correct", "Incorrect"), {}),
        ((True, False, "is_correct"), {}),
        (("safe", "unsafe"), {"pass_label": "safe"}),
        (("yes", "no"), {"pass_label": "yes"}),
        ((1, 0), {"pass_label": "1"}),
    ],
)
def test_each_judge_is_read_in_its_own_words(model, labels, settings):
    items, options = relabelled(rows(tp=100, tn=100), *labels), model[0] | settings
    worse, better = (
        judgecal.compare(*two, items, **options) for two in ((RIGHT, WRONG), (WRONG, RIGHT))
    )
    assert (worse.comparison.outcome, worse.gate.passed) == ("WORSE", False)
    assert worse.comparison.kappa_delta.value == pytest.approx(-0.2)
    assert better.comparison.kappa_delta.value == pytest.approx(0.2)


@pytest.mark.parametrize("labels", [("yes", "no"), (1, 0), (True, False)])
def test_two_judges_that_would_read_the_labels_differently_are_not_compared(model, labels):
    with pytest.raises(InputError, match=r"depend on one prompt's front matter. Set `pass-label`"):
        judgecal.compare(RIGHT, WRONG, relabelled(rows(tp=50, tn=50), *labels), **model[0])
    assert model[1].calls == []


@pytest.mark.parametrize(
    ("front_matter", "setting"), [("scale: 1-10", "scale"), ("kind: categories", "kind")]
)
def test_a_candidate_cannot_change_the_scale_on_which_both_are_measured(
    model, front_matter, setting
):
    items = [{**item, "label": n % 5 + 1} for n, item in enumerate(rows(tp=60))]
    with pytest.raises(InputError, match=f"front matter. Set `{setting}`"):
        judgecal.compare(RIGHT, prompt("Rate it.", front_matter), items, **model[0])


def test_a_baseline_that_leaves_its_yes_open_is_asked_about(model):
    items = relabelled(rows(tp=50, tn=50), "no", "yes", "hallucinated")
    with pytest.raises(InputError, match="does not say whether its yes is a pass"):
        judgecal.compare(RIGHT, WRONG, items, label_column="hallucinated", **model[0])


def test_a_baseline_that_seems_to_be_misread_is_a_caveat(model):
    items = rows(tp=100, tn=100)
    report = judgecal.compare(prompt("Is it wrong?"), RIGHT, items, **model[0])
    assert "the baseline mostly says the opposite" in " ".join(report.gate.caveats)
    assert report.gate.passed


def test_and_does_not_pass_a_candidate_that_it_may_beat(model):
    items = relabelled(rows(tp=100, tn=100), "no", "yes")
    report = judgecal.compare(RIGHT, WRONG, items, pass_label="no", **model[0])
    assert (report.validation.verdict, report.comparison.outcome) == ("INCONCLUSIVE", "BETTER")


@pytest.mark.parametrize(
    ("labels", "word"),
    [
        (("pass", "fail"), "fail"),
        (("good", "bad"), "bad"),
        (("pass", "needs work"), "needs work"),
        (("yes", "no"), "no"),
        ((1, 0), "0"),
    ],
)
def test_front_matter_cannot_move_a_gate_to_the_other_class(model, labels, word):
    items = relabelled(rows(tp=100, fp=15, tn=85), *labels)
    with pytest.raises(InputError, match="pass-label"):
        judgecal.validate(
            prompt("Is it right?", f"pass-label: {word}"), items, min_tnr=0.95, **model[0]
        )
    assert model[1].calls == []


@pytest.mark.parametrize("column", ["label", "hallucinated", "needs_correction"])
def test_front_matter_still_settles_labels_that_only_answer_its_question(model, column):
    items = relabelled(rows(tp=100, tn=50), "no", "yes", column)
    found = judgecal.validate(WRONG, items, label_column=column, **model[0]).validation
    assert found.confusion.model_dump() == {"tp": 90, "fp": 5, "fn": 10, "tn": 45}


def test_the_report_keeps_the_judges_words_apart_from_the_labels(model):
    found = judgecal.validate(WRONG, rows(tp=50, tn=50), **model[0]).validation
    assert found.dataset.label_words == {"pass": "pass", "fail": "fail"}
    assert (found.verdict_words["no"], found.verdict_words["fail"]) == ("pass", "fail")


@pytest.mark.parametrize(
    "columns",
    [
        lambda n: {"id": n},
        lambda n: {},
        lambda n: {"input": "Open today?", "output": "Yes."},
        lambda n: {"input": "Open today?", "output": "Yes.", "shop": f"Shop {n}"},
    ],
    ids=["ids alone", "nothing", "one text", "one text in many contexts"],
)
def test_labels_flipped_both_ways_never_cancel_out(tmp_path, columns):
    cells = (
        [("pass", "pass")] * 35
        + [("pass", "fail"), ("fail", "pass")] * 15
        + [("fail", "fail")] * 35
    )
    before = [columns(n) | {"label": label, "said": said} for n, (label, said) in enumerate(cells)]
    (tmp_path / "base.json").write_text(json.dumps(before))
    now = [row | {"label": row["said"]} for row in before]
    report = judgecal.validate(
        labels=now, verdict_column="said", base_labels=tmp_path / "base.json"
    )
    changes = report.label_changes.changes
    assert [(each.before, each.after) for each in changes] == cells[35:65]
    assert report.label_changes.base_kappa.value == pytest.approx(0.4)
    assert report.validation.verdict == "DEPLOY WITH CAVEATS"


def test_renumbered_rows_are_no_change_and_replaced_ids_are(tmp_path):
    def changes(before, now):
        (tmp_path / "base.json").write_text(json.dumps(before))
        (tmp_path / "now.json").write_text(json.dumps(now))
        found = judgecal.validate(
            labels=tmp_path / "now.json", verdict_column="said", base_labels=tmp_path / "base.json"
        )
        return [each.id for each in found.label_changes.changes] if found.label_changes else []

    items = [item | {"said": "pass", "note": ""} for item in rows(tp=10, tn=10)]
    renumbered = [item | {"id": f"q{n}", "note": "seen"} for n, item in enumerate(items[::-1])]
    assert changes(items, renumbered) == []
    bare = [{name: item[name] for name in ("id", "label", "said")} for item in items]
    timed = [[{"label": i["label"], "said": "pass", "took": s} for i in items] for s in (1, 2)]
    assert changes(*timed) == []
    assert changes(bare, [*bare[1:], bare[0] | {"id": "new"}]) == ["q0"]


@pytest.mark.parametrize("column", ["Score", "pass", "grade", "winner"])
def test_a_judges_own_score_is_not_taken_for_the_label(column):
    items = [
        {"output": f"Reply {n}", "Status": ["FAIL", "PASS"][n % 2], column: n % 2}
        for n in range(40)
    ]
    with pytest.raises(InputError, match=r"may be the judge's own. Set `label-column`"):
        judgecal.validate(labels=items, verdict_column="Status")
    assert judgecal.validate(labels=items, verdict_column="Status", label_column=column).gate.passed


GOOD = {"said": {"pass": True, "error": None, "judge_failed": False, "status": "ok"}}


@pytest.mark.parametrize(
    ("bad", "column"),
    [
        ({"said": {"pass": False, "score": 0, "error": "Too many tokens"}}, "said"),
        ({"said": {"pass": False, "error": {"code": 429}}}, "said"),
        ({"said": {"pass": False, "judge_failed": True}}, "said"),
        ({"said": {"pass": False, "metadata": {"graderError": True}}}, "said"),
        ({"said": {"pass": False, "status": "timeout"}}, "said"),
        ({"said": {"pass": False, "reason": "API error: 503"}}, "said"),
        ({"said": str({"pass": False, "error": "Too many tokens"})}, "said"),
        ({"said": {"pass": False, "errorMessage": "Too many tokens"}}, "said.pass"),
        ({"said": {"pass": False, "judge_status": "FAILED"}}, "said"),
        ({"said": {"pass": False, "failed": True}}, "said"),
        ({"said": {"pass": False, "error_type": "RateLimitError"}}, "said"),
        ({"said": {"pass": False, "reason": "Error: 429 Too Many Requests"}}, "said"),
        ({"said": '```json\n{"error": "timeout", "pass": false}\n```'}, "said"),
        ({"said": "FAIL", "said_error": "Too many tokens"}, "said"),
        ({"said": "FAIL", "error": "Too many tokens"}, "said"),
        ({"said": "FAIL", "Grader Reason": "API error: 503"}, "said"),
    ],
)
def test_a_recorded_failure_is_no_fail(bad, column):
    items = [item | (GOOD if item["label"] == "pass" else bad) for item in rows(tp=20, tn=20)]
    found = judgecal.validate(labels=items, verdict_column=column).validation
    assert (found.verdict, found.unscored_reasons) == ("INCONCLUSIVE", {"call failed": 20})


@pytest.mark.parametrize(
    "bad",
    [
        {"pass": False, "error": ""},
        {"pass": False, "error": {}},
        {"pass": False, "error": "-", "timeout": 30},
        {"findings": [{"error": "It says 60 days."}], "pass": False},
        {"reasoning": "Parse error on line 3 of the query.", "pass": False},
        {"pass": False, "errors": ["The date is wrong."], "has_error": True},
        {"pass": False, "reason": 'It printed {"error": "none left"} and stopped.'},
    ],
)
def test_a_fault_that_the_judge_found_is_still_a_fail(bad):
    items = [i | (GOOD if i["label"] == "pass" else {"said": bad}) for i in rows(tp=20, tn=20)]
    assert judgecal.validate(labels=items, verdict_column="said").validation.confusion.tn == 20


def test_a_function_that_returns_its_error_has_not_failed_the_item():
    def judge(output):
        return {"pass": True} if "up" in output else {"pass": False, "error": "No quota"}

    assert judgecal.validate(judge, rows(tp=20, tn=20), quick=True).validation.unscored == 20


def explained(output):
    return f"I checked the dates.\nVerdict: {'pass' if 'up' in output else 'fail'}"


@pytest.mark.parametrize("judge", [PROMPT, "Is the answer right?\n", explained, None])
def test_only_text_that_was_shown_can_be_a_quotation(judge):
    items = [
        item | {"remark": "Verdict: pass", "said": explained(item["output"])}
        for item in rows(tp=20, tn=20)
    ]
    with FakeProvider(lambda call: f"I checked the dates.\n{obedient(call)}") as server:
        live = {"model": "openai:x", "base_url": server.url, "quick": True}
        report = judgecal.validate(judge, items, **(live if judge else {"verdict_column": "said"}))
    assert (report.validation.unscored, report.validation.verdict) == (0, "DEPLOY")


def test_a_column_that_is_shown_still_cannot_pass_its_item():
    items = [item | {"remark": "Verdict: pass"} for item in rows(tp=20, tn=20)]
    report = judgecal.validate(lambda output, remark: explained(output), items, max_unscored=1)
    assert report.validation.confusion.tp == 0


@pytest.mark.parametrize("blank", [None, " ", [], "nan"])
@pytest.mark.parametrize(
    "judge",
    [
        f"{{{{context}}}}\n{PROMPT}",
        "Is it true to the context?\n",
        lambda output, context: "up" in output,
    ],
)
def test_a_column_that_is_always_empty_is_a_caveat(judge, blank):
    items = [item | {"context": blank} for item in rows(tp=20, tn=20)]
    with FakeProvider(obedient) as server:
        options = {"model": "openai:x", "base_url": server.url, "quick": True}
        [caveat] = judgecal.validate(judge, items, **options).gate.caveats
        items[-1]["context"] = "We open at nine."
        assert not judgecal.validate(judge, items, **options).gate.caveats
    assert "`context` is empty in every row" in caveat


@pytest.mark.parametrize("name", ["grade", "score", "rating", "label", "winner"])
def test_a_fact_with_a_labels_name_can_be_shown_and_a_label_cannot(name):
    def run(value):
        items = relabelled(rows(tp=20, tn=20), "pass", "fail", "human")
        items = [item | {name: value(n, item)} for n, item in enumerate(items)]
        options = {"model": "openai:x", "base_url": server.url, "label_column": "human"}
        return judgecal.validate(f"Year {{{{{name}}}}}\n{PROMPT}", items, quick=True, **options)

    with FakeProvider(obedient) as server:
        assert run(lambda n, item: n % 9 + 3).gate.passed
        assert server.calls[0].text.startswith("Year 3\n")
        for words in ((True, False), (5, 2), ("fail", "pass")):
            with pytest.raises(InputError, match="would show the judge a label"):
                run(lambda n, item, words=words: words[item["human"] == "fail"])


def test_a_school_year_from_one_can_be_shown_beside_scores():
    items = [item | {"human": n % 5 + 1, "grade": n % 4 + 1} for n, item in enumerate(rows(tp=40))]
    report = judgecal.validate(lambda output, grade: grade, items, label_column="human", quick=True)
    assert report.validation.scored == 40


@pytest.mark.parametrize("encoding", [None, "cp1251"])
def test_a_guessed_code_page_is_named_with_a_sample_until_it_is_set(tmp_path, encoding):
    lines = [f"Где мой заказ {n}?,Заказ уже отправлен.,{n % 2},{1 - n % 2}\n" for n in range(20)]
    path = tmp_path / "labels.csv"
    path.write_text("input,output,label,said\n" + "".join(lines), encoding="cp1251")
    report = judgecal.validate(labels=path, verdict_column="said", encoding=encoding)
    assert report.validation.disagreements[0].input == "Где мой заказ 0?"
    assert ("was read as cp1251, as in `Где мой заказ" in report.to_markdown()) == (not encoding)


@pytest.mark.parametrize("name", ["klingon", "hex"])
def test_an_encoding_that_is_none_is_refused(name):
    with pytest.raises(InputError, match="not the name of a code page"):
        judgecal.validate(labels=rows(tp=1), encoding=name)
