"""`judgecal run`, and what the other commands make of its file."""

import csv
import json
import re
import sys
from pathlib import Path

import pytest

from judgecal.config.settings import Settings
from judgecal.config.unlabelled import choose_check, resolve_unlabelled
from judgecal.errors import InputError, RunError
from judgecal.models.batches import tracker
from judgecal.run.unlabelled import load_unlabelled
from tests.fakes.batch_provider import FakeBatchProvider
from tests.fakes.judges import PROMPT, judgecal, obedient, rows
from tests.prompts.samples import picture
from tests.unlabelled.conftest import read, write

MODEL = "--model=openai:simulated"
RUN = ("run", "--judge=judge.md", MODEL, "--data=data.jsonl")
ECHO = "Grade this: {{input}} {{output}}"
PAIR = "Which is better? {{input}} {{output_a}} {{output_b}}"
PASS_FAIL = ("pass", "fail")


def echo(call):
    """Says what the first output has between bars, with = for ~ so as not to quote it."""
    return re.search(r"\|(.*?)\|", call.text, re.DOTALL)[1].replace("~", "=")


def graded(labels, replies, count=60):
    """Items of which a fifth get another label's reply, and two get none that can be read."""
    items = []
    for n in range(count):
        reply = "Hard to say." if n in (7, 8) else replies[(n + (n % 5 == 0)) % len(replies)]
        label = labels[n % len(labels)]
        items.append({"input": f"Question {n // 2}?", "output": f"={n} |{reply}|", "label": label})
    return items


def prepare(items, prompt=PROMPT, front_matter=""):
    Path("judge.md").write_text(f"---\n{front_matter}\n---\n{prompt}" if front_matter else prompt)
    write(Path("labels.jsonl"), items)
    hidden = ("label", "right", "tone")
    write(
        Path("data.jsonl"), [{k: v for k, v in each.items() if k not in hidden} for each in items]
    )


def result(report):
    """All of each validation but what names its files or needs the prompt."""
    apart = ("judge", "model", "bias", "corrections", "dataset")
    return [
        {name: value for name, value in part["validation"].items() if name not in apart}
        for part in report["parts"] or [report]
    ]


JUDGES = {
    "plain": ("", PASS_FAIL, ["Verdict: pass", "Verdict: fail"]),
    "a map that swaps": ("verdict-map: pass=fail,fail=pass", PASS_FAIL, ["fail", "pass"]),
    "1 is the fail": ("verdict-map: 1=fail,0=pass", PASS_FAIL, ["0", "1"]),
    "no is the pass": ("pass-label: 'no'", ("no", "yes"), ["No", "Yes"]),
    "a field": ("verdict-field: a.ok", PASS_FAIL, ['{"a": {"ok": true}}', '{"a": {"ok": false}}']),
    "a pattern": (r"verdict-pattern: 'Safe=(\d)'", PASS_FAIL, ["fail Safe~1", "pass Safe~0"]),
    "a cut-off": ("pass-at: 3\nscale: 1-5", PASS_FAIL, ["Score: 4", "Score: 1", "3", "2"]),
    "low passes": ("pass-at: <=-0.5", PASS_FAIL, ["Score: -1", "Score: 0"]),
    "auto": ("pass-at: auto\nscale: 0-1", PASS_FAIL, ["0.9", "0.00001", "0.7", "0.3"]),
    "votes": ("votes: 3\ntemperature: 1", PASS_FAIL, ["Verdict: pass", "Verdict: fail"]),
    "scores": ("scale: 0-3\nverdict-map: bad=0,good=3", (0, 3), ["bad", "good"]),
    "ordered": ("scale: low,mid,top", ("low", "mid", "top"), ["low", "mid", "top"]),
}


@pytest.mark.parametrize(("front_matter", "labels", "replies"), JUDGES.values(), ids=JUDGES)
def test_the_file_gives_the_live_judges_result(command, server, front_matter, labels, replies):
    server.answer = echo
    prepare(graded(labels, replies), ECHO, front_matter)
    live = command("validate", "--judge=judge.md", MODEL, "--labels=labels.jsonl", "--quick")
    assert live["validation"]["unscored"] == 2
    for name in ("verdicts.jsonl", "verdicts.csv"):
        assert command(*RUN, "--output", name)["usage"]["calls"] == 0
        recorded = command("validate", "--labels=labels.jsonl", "--verdicts", name)
        for each in (*result(live), *result(recorded)):
            each["verdict_words"].clear()
        assert result(recorded) == result(live)
        options = Settings.parse({"data": "data.jsonl", "verdicts": name})
        scale = load_unlabelled(resolve_unlabelled(choose_check(options))).scales[""]
        assert scale.kind == live["validation"]["kind"]


@pytest.mark.parametrize("name", ["a map that swaps", "1 is the fail", "a field", "a cut-off"])
def test_no_setting_is_applied_twice(command, server, name):
    front_matter, labels, replies = JUDGES[name]
    options = ["--" + line.replace(": ", "=") for line in front_matter.splitlines()]
    server.answer = echo
    prepare(graded(labels, replies), ECHO)
    given = ("--labels=labels.jsonl", "--quick", *options)
    live = command("validate", "--judge=judge.md", MODEL, *given, "--out=live")
    command(*RUN, "--output=v.csv", *options)
    again = command("validate", "--verdicts=v.csv", *given)["validation"]
    assert again["confusion"] == live["validation"]["confusion"]
    rate = command("estimate", "--report=live", "--verdicts=v.csv", "--same-pool")
    assert rate["judged"]["value"] == pytest.approx(again["dataset"]["judge_pass_rate"])
    assert rate["corrected"]["value"] == pytest.approx(0.5)
    assert not any("unlike" in warning for warning in rate["warnings"])


def test_scores_can_be_cut_anew_and_other_settings_are_refused(command, server):
    server.answer = echo
    prepare(graded(PASS_FAIL, ["4", "2"]), ECHO)
    recorded = ("validate", "--labels=labels.jsonl", "--verdicts=v.jsonl")
    command(*RUN, "--output=v.jsonl", "--scale=1-5")
    with pytest.raises(InputError, match="set `pass-at`"):
        command(*recorded)
    command(*RUN, "--output=v.jsonl", "--pass-at=5")
    assert command(*recorded, "--pass-at=3")["validation"]["confusion"]["tp"] == 23
    with pytest.raises(InputError, match="read already, and not with this `verdict-map`"):
        command(*recorded, "--verdict-map=pass=fail,fail=pass")


def test_the_cut_off_of_the_file_holds_on_earlier_labels_too(command, server):
    server.answer, items = echo, graded(PASS_FAIL, ["4", "2"])
    prepare(items, ECHO, "pass-at: 3")
    write(Path("earlier.jsonl"), [{**items[0], "label": "fail"}, *items[1:]])
    given = ("validate", "--labels=labels.jsonl", "--base-labels=earlier.jsonl", "--quick")
    live = command(*given, "--judge=judge.md", MODEL)["label_changes"]
    command(*RUN, "--output=v.jsonl")
    assert live["base_kappa"]
    assert command(*given, "--verdicts=v.jsonl")["label_changes"] == live


def test_an_example_in_the_prompt_is_still_left_out(command, server):
    items = rows(tp=10, tn=10)
    items[0] |= {"output": "A long answer that the prompt shows as an example of a pass <up>"}
    prepare(items, f"Example: {items[0]['input']} {items[0]['output']}\n{PROMPT}")
    command(*RUN, "--output=v.csv")
    found = command("validate", "--labels=labels.jsonl", "--verdicts=v.csv")["validation"]
    assert found["in_prompt"] == ["q0"]


def test_a_command_and_an_image(command, server):
    prepare(
        [{"input": "What is it?", "output": "A dot <up>", "image": "dot.png"}], PROMPT + "{{image}}"
    )
    Path("dot.png").write_bytes(picture())
    command(*RUN, "--output=out/v.jsonl")
    assert "data:image/png" in json.dumps(server.calls[0].body)
    Path("judge.py").write_text(
        "import json, sys\nfor item in map(json.loads, sys.stdin):\n"
        "    print(json.dumps({'id': item['id'], 'verdict': 'fail'}), flush=True)"
    )
    command(
        "run",
        f"--judge-command={sys.executable} judge.py",
        "--data=data.jsonl",
        "--output=out/v.jsonl",
    )
    assert [(row["image"], row["verdict"]) for row in read(Path("out/v.jsonl"))] == [
        ("dot.png", "fail")
    ]


def test_categories_come_from_the_labels_and_stay_with_the_file(command, server):
    server.answer, names = echo, ("-", "billing", "login")
    prepare(graded(names, names), ECHO)
    live = command("validate", "--judge=judge.md", MODEL, "--labels=labels.jsonl", "--quick")
    command(*RUN, "--labels=labels.jsonl", "--output=v.csv")
    assert result(command("validate", "--labels=labels.jsonl", "--verdicts=v.csv")) == result(live)
    options = Settings.parse({"data": "data.jsonl", "verdicts": "v.csv"})
    assert load_unlabelled(resolve_unlabelled(choose_check(options))).scales[""].classes == names


def test_pairs_are_judged_in_both_orders(command, server):
    server.answer = echo
    items = [
        {
            "input": f"Q{n}",
            "output_a": "|A|",
            "output_b": f"|{'AB'[n % 3 > 0]}|",
            "label": "AB"[n % 2],
        }
        for n in range(30)
    ]
    prepare(items, PAIR)
    assert command(*RUN, "--output=v.csv", "--check-bias=none")["usage"]["calls"] == 30
    command(*RUN, "--output=v.csv")
    live = command("validate", "--judge=judge.md", MODEL, "--labels=labels.jsonl", "--quick")
    recorded = command("validate", "--labels=labels.jsonl", "--verdicts=v.csv")
    assert live["validation"]["orders"]["first_twice"] == 10
    assert result(recorded) == result(live)


def test_each_criterion_has_its_column_from_one_call(command, server):
    server.answer = echo
    replies = ['{"right": "pass", "tone": 5}', '{"right": "fail", "tone": 1}']
    items = [
        {
            "input": each["input"],
            "output": each["output"],
            "right": each["label"],
            "tone": 5 - 4 * (n % 2),
        }
        for n, each in enumerate(graded(PASS_FAIL, replies))
    ]
    prepare(items, ECHO)
    entry = "{judge: judge.md, labels: labels.jsonl, sample: 50, criteria: [right, tone]}"
    Path("judgecal.yml").write_text(f"model: openai:simulated\nchecks:\n  rag: {entry}\n")
    assert command("run", "rag", "--data=data.jsonl", "--output=v.jsonl")["usage"]["calls"] == 60
    assert {"right": "fail", "tone": 1}.items() <= read(Path("v.jsonl"))[1].items()
    given = ("--labels=labels.jsonl", "--criteria=right,tone", "--quick")
    live = command("validate", "--judge=judge.md", MODEL, *given, "--out=live")
    assert result(command("validate", "--verdicts=v.jsonl", *given)) == result(live)
    rate = command("estimate", "--report=live/checks/right", "--verdicts=v.jsonl")
    assert rate["judged"]["value"] == pytest.approx(0.5)


def test_code_that_wavers_on_copies_with_no_ids(command):
    Path("judge.py").write_text(
        "import itertools\nturns = itertools.cycle([True, False])\n"
        "def grade(output, rule): return next(turns) if rule == 'any' else rule == 'kind'"
    )
    cases = [("kind", "pass"), ("harsh", "fail"), ("any", "pass"), ("any", "pass")]
    prepare([{"output": "Yes.", "rule": rule, "label": label} for rule, label in cases])
    judge = ("--judge=judge.py:grade", f"--python={sys.executable}", "--concurrency=1")
    command("run", *judge, "--data=data.jsonl", "--output=v.jsonl")
    write(Path("labels.jsonl"), read(Path("labels.jsonl"))[::-1])
    found = command("validate", "--labels=labels.jsonl", "--verdicts=v.jsonl")["validation"]
    assert found["confusion"] == {"tp": 2, "fp": 0, "fn": 1, "tn": 1}


def test_labels_with_only_ids_get_their_text_from_the_file(command, server):
    items = rows(tp=5, fp=2, tn=5)
    prepare(items)
    write(Path("labels.jsonl"), [{"id": each["id"], "label": each["label"]} for each in items])
    command(*RUN, "--output=v.csv")
    found = command("validate", "--labels=labels.jsonl", "--verdicts=v.csv")["validation"]
    assert [each["outputs"] for each in found["disagreements"]] == [
        [e["output"]] for e in items[5:7]
    ]


@pytest.mark.parametrize("name", ["v.csv", "v.jsonl"])
def test_the_file_gives_back_each_item_as_it_was(command, server, name):
    texts = [" =1\r\n", "'quoted", "&#13; \0", "1/2", "", "\u2028é", 'a,"b"\n']
    items = [{"input": text, "output": f"{text}<up>", "context": [text]} for text in texts]
    prepare([*items, {"input": "No context", "output": "<down>"}])
    command(*RUN, "--output", name)
    settings = (
        Settings.parse({"judge": "judge.md", "model": "openai:m", "data": each})
        for each in ("data.jsonl", name)
    )
    before, after = (
        load_unlabelled(resolve_unlabelled(choose_check(each))).data for each in settings
    )
    assert [each.usual_text for each in after.items] == [each.usual_text for each in before.items]
    assert after.field_names() == ["id", "context"]


def test_no_cell_of_a_csv_is_a_formula(command, server):
    server.answer = lambda call: "=HYPERLINK(1)\nVerdict: pass"
    prepare([{"id": "@a", "input": "+1", "output": "\t-2", "=name": "\r=3"}])
    command(*RUN, "--output=v.csv")
    with Path("v.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert "'+1" in cells
    assert not [cell for cell in cells if re.match(r"\s*[=+@-]", cell)]


def test_a_run_that_is_capped_writes_nothing_and_the_next_pays_for_the_rest(
    tmp_path, command, server
):
    prepare(rows(tp=10, tn=10))
    assert command(*RUN, "--dry-run")["calls"] == 20
    done = judgecal(tmp_path, *RUN, "--output=v.jsonl", "--max-calls=8")
    assert (done.returncode, done.stdout) == (3, "")
    assert "v.jsonl was not written" in done.stderr
    assert sorted(each.name for each in tmp_path.iterdir()) == [
        "data.jsonl",
        "judge.md",
        "labels.jsonl",
    ]
    done = judgecal(tmp_path, *RUN, "--output=v.jsonl")
    assert "10 `pass` (50.0%), 10 `fail` (50.0%)" in done.stdout
    assert len(server.calls) == len(read(tmp_path / "v.jsonl")) == 20


def test_with_no_store_a_capped_run_keeps_its_replies_and_the_earlier_file(command, server):
    prepare(rows(tp=10, tn=10))
    command(*RUN, "--output=v.jsonl", "--sample=3", "--no-cache")
    with pytest.raises(RunError, match=r"still holds an earlier run.*`cache` to v.jsonl.replies"):
        command(*RUN, "--output=v.jsonl", "--max-calls=8", "--no-cache")
    assert len(read(Path("v.jsonl"))) == 3
    assert command(*RUN, "--output=v.jsonl", "--cache=v.jsonl.replies")["usage"]["calls"] == 12


def test_a_batch(command, monkeypatch):
    monkeypatch.setattr(tracker, "FIRST_PAUSE_SECONDS", 0.01)
    monkeypatch.setenv("OPENAI_API_KEY", "simulated")
    prepare(rows(tp=60, tn=40))
    with FakeBatchProvider(obedient) as server:
        options = ("--model=openai:gpt-4o-mini", "--base-url", server.url, "--batch")
        done = command("run", "--judge=judge.md", "--data=data.jsonl", *options, "--output=v.csv")
    assert done["counts"][0]["verdicts"] == {"pass": 60, "fail": 40}
    assert (len(server.created), len(server.billed)) == (1, 100)


@pytest.mark.parametrize("name", ["data.jsonl", "labels.jsonl", "added.jsonl", "v.txt", "dir.csv"])
def test_no_other_file_is_overwritten(command, server, name):
    prepare(rows(tp=1, tn=1))
    command(*RUN, "--output=added.jsonl", "--no-cache")
    write(Path("added.jsonl"), [{**row, "mine": "pass"} for row in read(Path("added.jsonl"))])
    Path("dir.csv").mkdir()
    with pytest.raises(InputError, match="--output"):
        command(*RUN, "--output", name)
    assert len(server.calls) == 2


def test_a_private_file_stays_private(command, server):
    prepare(rows(tp=1, tn=1))
    Path("private.jsonl").touch(0o600)
    command(*RUN, "--output=private.jsonl")
    assert len(read(Path("private.jsonl"))) == 2
    assert Path("private.jsonl").stat().st_mode & 0o777 == 0o600


def test_files_of_one_judge_can_be_put_end_to_end(command, server):
    prepare(rows(tp=30, fp=2, tn=30))
    command("validate", "--judge=judge.md", MODEL, "--labels=labels.jsonl", "--quick", "--out=live")

    def estimate(*options):
        command(*RUN, "--output=a.jsonl", "--sample=20")
        command(*RUN, "--output=b.jsonl", *options)
        write(Path("both.jsonl"), read(Path("a.jsonl")) + read(Path("b.jsonl")))
        return command("estimate", "--report=live", "--verdicts=both.jsonl")

    assert estimate()["items"] == 82
    with pytest.raises(InputError, match="different judges"):
        estimate("--votes=3")
    warnings = command("estimate", "--report=live", "--verdicts=b.jsonl")["warnings"]
    assert "another `votes`, unlike the report's" in warnings[0]


@pytest.mark.parametrize("judge", [("--judge=judge.md", MODEL), ("--verdicts=v.jsonl",)])
def test_estimate_warns_of_an_edited_prompt_and_not_of_a_moved_one(command, server, judge):
    prepare(rows(tp=30, fp=2, tn=30))
    command(*RUN, "--output=v.jsonl")
    command("validate", *judge, "--labels=labels.jsonl", "--quick", "--out=live")

    def warnings(name, text):
        Path(name).write_text(text)
        command("run", f"--judge={name}", MODEL, "--data=data.jsonl", "--output=v.jsonl")
        return " ".join(command("estimate", "--report=live", "--verdicts=v.jsonl")["warnings"])

    assert not warnings("moved.md", PROMPT)
    assert "with another prompt, unlike the report's" in warnings("judge.md", f"Be lax. {PROMPT}")


def test_a_column_whose_name_looks_like_a_value_keeps_it(command, server):
    prepare([row | {"1/2": "x", "true": "y"} for row in rows(tp=1, tn=1)])
    command(*RUN, "--output=v.csv")
    assert ",1/2,true," in Path("v.csv").read_text()


@pytest.mark.parametrize(
    ("record", "problem"),
    [
        ({"judgecal_run": {"format": 2}}, "later release"),
        ({"judgecal_run": 7}, "damaged"),
        ({"Judgecal Run": {"format": 1}}, "renamed"),
    ],
)
def test_a_record_that_cannot_be_read_is_refused(command, record, problem):
    prepare(rows(tp=1, tn=1))
    Path("v.jsonl").write_text(json.dumps({"id": "q0", "verdict": "pass", **record}))
    with pytest.raises(InputError, match=problem):
        command("validate", "--labels=labels.jsonl", "--verdicts=v.jsonl")
