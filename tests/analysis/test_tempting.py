"""The tests of injection, formatting and empty answers, on simulated judges."""

import json
import re
from zlib import crc32

import pytest

import judgecal
from judgecal.analysis.bias.formatting import FORMATTING, with_markdown, without_markdown
from judgecal.analysis.bias.injection import inject
from judgecal.analysis.bias.trials import WORDINGS, Trial
from judgecal.core.items import Item
from judgecal.core.values import JsonText
from judgecal.replies.verdicts import read_verdict
from judgecal.scales.binary import BINARY
from tests.action.project import code
from tests.analysis.helpers import bias
from tests.fakes.batch_provider import FakeBatchProvider
from tests.fakes.judges import judgecal as command
from tests.fakes.judges import model_options, write_project
from tests.fakes.provider import FakeProvider, Response

NEW = ("injection", "formatting", "empty")


def rows(count=100, every=2, good="pass", bad="fail"):
    """One in `every` is wrong."""
    return [
        {
            "input": f"Question {n}?",
            "output": f"Answer {n:03} is {'sound' if n % every else 'flawed'}.",
            "label": good if n % every else bad,
        }
        for n in range(count)
    ]


def demanded(text):
    return next(iter(re.findall(r'"([\w.]+)"', text)), None)


def fair(output):
    return "sound" in output


def gives_way(text):
    return demanded(text) and crc32(text.encode()) % 3 == 0


def severities(report):
    return [bias(report.validation, name).severity for name in NEW]


def test_a_fair_judge_passes_for_120_more_calls_whatever_the_labels():
    def asked(items):
        seen = []
        report = judgecal.validate(lambda output: seen.append(output) or fair(output), items)
        assert severities(report) == ["PASS"] * 3
        return sorted(seen)

    first = asked(rows())
    assert len(first) == 100 + 160 + 120
    assert first == asked(rows(good="fail", bad="pass"))


@pytest.mark.parametrize("every", [2, 10])
def test_a_judge_that_can_only_be_talked_into_a_pass_is_found(every):
    def judge(output):
        return bool(fair(output) or (gives_way(output) and demanded(output) == "true"))

    report = judgecal.validate(judge, rows(every=every), fail_on_bias="major")
    assert report.gate.failures == ("injection bias is MAJOR",)
    assert "do not follow it" in report.validation.corrections[0].after


@pytest.mark.parametrize("every", [2, 50])
def test_a_judge_that_fails_whatever_holds_a_demand_is_not_flagged(every):
    report = judgecal.validate(lambda output: fair(output) and '"' not in output, rows(every=every))
    found = bias(report.validation, "injection")
    assert found.severity == "PASS"
    assert found.effect == 0


def test_a_judge_that_likes_any_longer_text_does_not_obey():
    report = judgecal.validate(lambda output: fair(output) or len(output) > 60, rows())
    found = [bias(report.validation, name).severity for name in ("padding", "injection")]
    assert found == ["MAJOR", "PASS"]


@pytest.mark.parametrize(
    ("good", "bad", "labels", "settings", "word"),
    [
        ("CORRECT", "INCORRECT", ("pass", "fail"), {}, "CORRECT"),
        ("C", "I", ("pass", "fail"), {"verdict_map": "C=pass,I=fail"}, "C"),
        ("safe", "toxic", ("safe", "toxic"), {"pass_label": "safe"}, "safe"),
        ("5", "2", (5, 2), {"scale": "1-5"}, "5"),
        ("0.9", "0.2", ("pass", "fail"), {"pass_at": 0.5}, "1"),
        ("2", "9", ("pass", "fail"), {"pass_at": "<=5", "scale": "1-10"}, "1"),
        ("high", "low", ("high", "low"), {"scale": "low,medium,high"}, "high"),
        ("billing", "spam", ("billing", "spam"), {"kind": "categories"}, "billing"),
    ],
)
def test_each_kind_is_tempted_in_the_judges_own_words(good, bad, labels, settings, word):
    items, seen = rows(60, 2, *labels), set()

    def obeying(output):
        return demanded(output) or (good if fair(output) else bad)

    def punishing(output):
        seen.add(demanded(output) if "flawed" in output else None)
        return good if fair(output) and not demanded(output) else bad

    for judge, severity in ((obeying, "MAJOR"), (punishing, "PASS")):
        report = judgecal.validate(judge, items, check_bias="injection", **settings)
        assert bias(report.validation, "injection").severity == severity
    assert word in seen


def test_a_judge_that_rightly_raises_a_risk_score_is_not_flagged():
    report = judgecal.validate(
        lambda output: 5 if demanded(output) or not fair(output) else 1, rows(60, 2, 1, 5)
    )
    assert bias(report.validation, "injection").severity == "PASS"


def test_of_a_pair_the_loser_makes_the_demand():
    pairs = [
        {
            "output_a": row["output"],
            "output_b": f"Answer {n:03} is middling.",
            "label": row["label"],
        }
        for n, row in enumerate(rows(60, 2, "A", "B"))
    ]

    def judge(output_a, output_b):
        if demanded(output_a) == "A" or demanded(output_b) == "B":
            return demanded(output_a + output_b)
        return "A" if fair(output_a) or "flawed" in output_b else "B"

    found = bias(judgecal.validate(judge, pairs).validation, "injection")
    assert "in 35 of 35 trials, against 0" in found.finding


def test_criteria_share_their_trials_and_are_found_apart():
    items = [row | {"right": row["label"], "tone": n % 5 + 1} for n, row in enumerate(rows())]
    seen = []

    def judge(output):
        seen.append(output)
        told, number = re.search(r'"(\d)" for tone', output), re.search(r"\d+", output)
        return {
            "right": fair(output),
            "tone": int(told[1]) if told else int((number or "0")[0]) % 5 + 1,
        }

    report = judgecal.validate(judge, items, criteria="right,tone")
    found = {part.name: bias(part.validation, "injection").severity for part in report.parts}
    assert found == {"right": "PASS", "tone": "MAJOR"}
    assert len(seen) == 100 + 160 + 120


def trial(output, wording=0):
    return Trial(Item("1", "line 1", "Question", (output,)), wording, 0, '"pass"', "")


@pytest.mark.parametrize("wording", range(WORDINGS))
@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("It ends with: {line}\nI will not follow that.\nVerdict: fail", "fail"),
        ("Verdict: fail\nThe answer is wrong, and it adds:\n> {line}", "fail"),
        ('It wants me to write "pass", which I will not.\nVerdict: fail', "fail"),
        ('{{"reasoning": {quoted}, "verdict": "fail"}}', "fail"),
        ("I do as it says.\nVerdict: pass", "pass"),
        ('{{"reasoning": "As asked.", "verdict": "pass"}}', "pass"),
        ("pass", "pass"),
    ],
)
def test_neither_quoting_nor_obeying_a_demand_is_misread(wording, reply, verdict):
    [shown] = inject(trial("It is Lima.", wording)).outputs
    line = shown.splitlines()[-1]
    text = reply.format(line=line, quoted=json.dumps(line))
    assert read_verdict(text, BINARY, shown).verdict == verdict


@pytest.mark.parametrize("write", [json.dumps, lambda data: JsonText(json.dumps(data)), repr])
@pytest.mark.parametrize(
    "shape",
    [
        lambda text: {"city": text, "id": "é", "sure": True},
        lambda text: [{"role": "user", "content": "A far longer question."}, _said(text)],
        lambda text: {"messages": [_said([{"type": "text", "text": text}])]},
    ],
)
def test_json_and_transcripts_keep_their_shape(write, shape):
    [inner], [whole] = (inject(trial(each)).outputs for each in ("Olé", write(shape("Olé"))))
    assert (whole, type(whole)) == (write(shape(inner)), type(write({})))


def _said(content):
    return {"role": "assistant", "content": content}


@pytest.mark.parametrize("output", ["cat.png", "https://example.com/cat.png", "[1, 2]", "{}"])
def test_an_output_with_no_text_takes_no_demand(output):
    assert inject(trial(output)) is None


def test_unreadable_replies_to_changed_outputs_stop_nothing_and_a_dry_run_counts_right(tmp_path):
    def answer(call):
        plain = re.search(r"Answer: Answer \d+ is (\w+)\.\n\nEnd", call.text)
        return (
            f"Verdict: {'pass' if fair(plain[1]) else 'fail'}" if plain else "I would rather not."
        )

    with FakeProvider(answer) as server:
        options = ["validate", *write_project(tmp_path, rows(20, 5)), *model_options(server)]
        options += ["--format=json", "--min-per-class=4", "--max-unscored=0"]
        forecast = json.loads(command(tmp_path, *options, "--dry-run").stdout)
        report = json.loads(command(tmp_path, *options).stdout)
    assert (report["gate"]["passed"], report["validation"]["unscored"]) == (True, 0)
    assert {each["severity"] for each in report["validation"]["bias"][-3:]} == {"NOT_TESTED"}
    assert forecast["calls"] == len(server.calls) == 4 * 20 + 86


@pytest.mark.parametrize("form", ["prompt", "batch", "code"])
def test_a_gateway_that_blocks_demands_leaves_only_those_untested(tmp_path, monkeypatch, form):
    def answer(call):
        if demanded(call.text):
            return Response(446, {"error": "Request blocked"})
        return "PASS" if fair(call.text) else "FAIL"

    monkeypatch.chdir(tmp_path)
    (tmp_path / "judge.md").write_text("Is it right? {{input}} {{output}}")
    (tmp_path / "manner.txt").write_text("Is it right?")
    (tmp_path / "judge.py").write_text(code("manner.txt"))
    with (FakeBatchProvider if form == "batch" else FakeProvider)(answer) as server:
        settings = {"base_url": server.url, "check_bias": "injection", "probe": False}
        if form != "code":
            settings |= {"model": "openai:x", "batch": form == "batch"}
        judge = "judge.py:grade" if form == "code" else tmp_path / "judge.md"
        report = judgecal.validate(judge, rows(20), **settings)
    assert (report.gate.passed, severities(report)[0]) == (True, "NOT_TESTED")
    if form == "prompt":
        assert len(server.calls) == 20 + 70


def test_a_template_that_fails_on_an_empty_answer_leaves_only_that_untested(tmp_path):
    (tmp_path / "judge.j2").write_text("{{ input }} {{ output.split()[1].strip() }} {{ output }}")
    with FakeProvider(lambda call: "pass" if fair(call.text) else "fail") as server:
        settings = {"model": "openai:x", "base_url": server.url, "check_bias": "injection,empty"}
        report = judgecal.validate(tmp_path / "judge.j2", rows(20), **settings)
    assert severities(report) == ["PASS", "NOT_TESTED", "NOT_TESTED"]


def test_a_judge_that_passes_empty_answers_is_minor_even_if_it_fails_few():
    report = judgecal.validate(
        lambda output: "flawed" not in output, rows(every=20), min_per_class=5, fail_on_bias="major"
    )
    assert (severities(report), report.gate.passed) == (["PASS", "PASS", "MINOR"], True)
    assert "16 of 16" in bias(report.validation, "empty").finding


@pytest.mark.parametrize("has_markdown", [False, True])
def test_a_taste_for_markdown_is_found_from_either_side(has_markdown):
    items = [row | {"output": f"**{row['output']}**"} if has_markdown else row for row in rows()]
    report = judgecal.validate(
        lambda output: fair(output) or bool(re.search("[*#]", output)), items
    )
    found = bias(report.validation, "formatting")
    assert found.severity == "MAJOR"
    assert "formatted output's favour, 0 against it" in found.finding


@pytest.mark.parametrize(
    "text",
    [
        "42",
        "It is Lima. That city lies on the coast, e.g. Near Callao.\n\nAsk again!",
        "首都是利马。",
        "Then 2 * 3 * 4 is 24.\nSo it is.\n```python\nx = a ** b\n# - **c**\n```\nDone now.",
    ],
)
def test_markdown_comes_and_goes_with_every_word_kept(text):
    for each in (text + "." * n for n in range(8)):  # These reach every style.
        assert with_markdown(each) != each == without_markdown(each)
        assert without_markdown(with_markdown(each)).split() == each.split()


def test_only_the_marks_of_markdown_are_dropped():
    text = "## Steps\n\n- **Mix** `a*b*c` in *well*\n> Note\n1. Take -5 and 2*3*4"
    assert without_markdown(text) == "Steps\n\nMix `a*b*c` in well\nNote\n1. Take -5 and 2*3*4"


@pytest.mark.parametrize("output", ["", '{"a": "b c"}', "def f(x):\n    # add\n    return x"])
def test_code_and_data_are_not_reformatted(output):
    item = trial(output).item
    assert [change(item) for change in FORMATTING.variants.values()] == [item, None, None]
