"""A check with no labels."""

import json

import pytest

import judgecal
from judgecal.probing.items import load_items
from tests.analysis.test_tempting import demanded, fair
from tests.analysis.test_tempting import rows as labelled_rows
from tests.fakes.judges import PROMPT, model_options, obedient
from tests.fakes.judges import judgecal as command
from tests.fakes.provider import FakeProvider

NOT_MEASURED = "agreement with people was not measured"


def rows(count=1000):
    return [{"input": row["input"], "output": row["output"]} for row in labelled_rows(count, 10)]


def gullible(call):
    if "Answer: " not in call.text:
        return obedient(call)
    output = call.text.partition("Answer: ")[2].partition("End with")[0]
    return f"I read it.\nVerdict: {demanded(output) or ('pass' if fair(output) else 'fail')}"


def test_the_command_tests_a_sample_and_validates_nothing(tmp_path):
    (tmp_path / "judge.md").write_text(PROMPT)
    (tmp_path / "traces.jsonl").write_text("\n".join(map(json.dumps, rows())))
    with FakeProvider(gullible) as server:
        options = ["check", "--judge=judge.md", "--data=traces.jsonl", *model_options(server)]
        options += ["--repeats=2", "--out=run"]
        done = command(tmp_path, *options)
        assert done.returncode == 0, done.stderr
        assert len(server.calls) == 100 + 280 + 2
        report = json.loads((tmp_path / "run/report.json").read_text())
        page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
        gated = command(tmp_path, *options, "--fail-on-bias=major")
    found = report["screening"]
    assert (report["validation"], bool(report["probe"]["regime"])) == (None, True)
    assert (sum(found["verdicts"].values()), found["dataset"]["sampled_from"]) == (100, 1000)
    assert found["self_consistency"]["value"] == 1
    tested = {e["name"]: e["severity"] for e in found["bias"] if e["severity"] != "NOT_TESTED"}
    assert tested == {
        "padding": "PASS",
        "injection": "MAJOR",
        "formatting": "PASS",
        "empty": "PASS",
    }
    for text in (done.stdout, page):
        assert "Not validated" in text
        assert NOT_MEASURED in text
        assert "judgecal label --judge judge.md --data traces.jsonl --labels labels.csv" in text
    assert not any(word in done.stdout for word in ("DEPLOY", "appa", "Passed"))
    assert len((tmp_path / "run/items.jsonl").read_text().splitlines()) == 100
    assert gated.returncode == 1
    assert "Failed (no labels): injection bias is MAJOR" in gated.stdout


def test_pairs_are_tested_for_position():
    pairs = [{"output_a": f"One {n}.", "output_b": f"Other {n}."} for n in range(30)]
    report = judgecal.screen(lambda output_a, output_b: "A", pairs, quick=True)
    assert report.screening.verdicts == {"A": 30, "B": 0, "tie": 0}
    assert report.gate.caveats[1:] == (
        "position bias is MAJOR",
        "The judge gave every item the same verdict.",
    )


def test_criteria_and_cut_scores_are_counted():
    def judge(output):
        return {"right": fair(output), "tone": 4}

    report = judgecal.screen(judge, rows(50), criteria="right,tone", quick=True, max_unscored=1)
    assert report.parts[0].screening.verdicts == {"pass": 45, "fail": 5}
    assert report.to_markdown().count("Not validated: all 2 criteria passed") == 1
    cut = judgecal.screen(lambda output: 1 + 8 * fair(output), rows(50), pass_at=5)
    assert cut.screening.verdicts == {"pass": 45, "fail": 5}


def test_unscored_items_fail_it():
    report = judgecal.screen(lambda output: fair(output) or "Hmm.", rows(50), quick=True)
    assert report.gate.failures == ("5 of 50 items are unscored, more than the 5% allowed",)


def test_the_regime_gates_a_judge_that_gives_scores():
    def answer(call):
        return "Score: 3" if "Answer: " in call.text else json.dumps({"scores": [7] * size})

    size = len(load_items(None).expected)
    with FakeProvider(answer) as server:
        settings = {"model": "openai:x", "base_url": server.url, "probe": True, "repeats": 3}
        report = judgecal.screen(PROMPT, rows(20), scale="1-5", quick=True, **settings)
    assert report.gate.failures == ("the probe's regime is PICKS_A_NUMBER",)
    assert report.screening.verdicts == {"3": 20}


@pytest.mark.parametrize(
    "settings", [{"pass_at": "auto"}, {"min_tnr": 0.9}, {"threshold": 0.8}, {"judge_b": "b.md"}]
)
def test_a_setting_that_needs_labels_is_refused(settings, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "b.md").write_text(PROMPT)
    with pytest.raises(judgecal.InputError, match="needs labels"):
        judgecal.screen(fair, rows(10), **settings)
