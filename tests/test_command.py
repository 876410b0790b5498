"""The command, run as users run it, against a simulated provider."""

import json
import re
import signal
import subprocess
import sys
import threading

import pytest

from tests.fakes.judges import (
    PROMPT,
    command,
    judgecal,
    model_options,
    obedient,
    rows,
    write_project,
)
from tests.fakes.provider import FakeProvider, Response


@pytest.fixture
def server():
    with FakeProvider(obedient) as server:
        yield server


def without_usage(report):
    return {**json.loads(report), "usage": None}


def test_the_worked_example_fails_with_its_kappa(tmp_path, server):
    files = write_project(tmp_path, rows(109, 18, 15, 58))
    done = judgecal(tmp_path, "validate", *files, *model_options(server), "--bootstrap", 500)
    assert done.returncode == 1
    assert "kappa 0.647 is under 0.70" in done.stdout
    assert "### Verdict: REVISE" in done.stdout
    assert "In 33 of 33 disagreements the judge erred both ways" in done.stdout
    assert "output down" not in done.stdout
    assert not (tmp_path / "judgecal-results").exists()


def test_no_fail_only_reports(tmp_path, server):
    files = write_project(tmp_path, rows(109, 18, 15, 58))
    options = ["--quick", "--no-fail", "--format", "json", "--output", "new/report.json"]
    done = judgecal(tmp_path, "validate", *files, *model_options(server), *options)
    assert (done.returncode, done.stdout) == (0, "")
    assert json.loads((tmp_path / "new/report.json").read_text())["gate"]["passed"] is False


def test_the_run_folder_replays_with_no_server(tmp_path):
    def refuses_one(call):
        if "000003 <" in call.text:
            return Response(400, {"error": {"code": "content_filter", "message": "Filtered."}})
        return obedient(call)

    files = write_project(tmp_path, rows(50, 1, 1, 50))
    with FakeProvider(refuses_one) as server:
        options = ["check", *files, *model_options(server), "--format", "json"]
        first = judgecal(tmp_path, *options, "--no-cache")
    folder = tmp_path / "judgecal-results"
    assert first.returncode == 0
    assert first.stdout == (folder / "report.json").read_text()
    assert json.loads(first.stdout)["validation"]["unscored"] == 1
    assert len((folder / "items.jsonl").read_text().splitlines()) == 102
    assert {"REPORT.md", "aggregate.json", "run-030.json"} <= {
        p.name for p in folder.glob("probe/*")
    }
    for _ in range(2):  # The replay overwrites the folder that it reads.
        again = judgecal(tmp_path, *options, "--offline", "--cache", folder)
        assert without_usage(again.stdout) == without_usage(first.stdout)


def test_a_second_run_pays_only_for_new_items(tmp_path, server):
    def calls_for(items):
        server.calls.clear()
        judgecal(
            tmp_path, "validate", *write_project(tmp_path, items), *model_options(server), "--quick"
        )
        return len(server.calls)

    items = rows(tp=55, tn=55)
    relabelled = [{**item, "label": "fail"} for item in items[:10]] + items[10:100]
    assert [calls_for(each) for each in (items[:100], items[:100], relabelled, items)] == [
        100,
        0,
        0,
        10,
    ]


def test_an_option_overrides_front_matter_and_the_probe_keeps_its_own_cap(tmp_path, server):
    front = "---\nmodel: openai:front\ntemperature: 0.3\nmax-tokens: 9\n---\n"
    files = write_project(tmp_path, rows(tp=10, tn=10), front + PROMPT)
    judgecal(tmp_path, "check", *files, "--base-url", server.url, "--temperature", 0, "--quick")
    sent = {
        (
            c.body["model"],
            c.body["temperature"],
            9 in map(c.body.get, ("max_tokens", "max_completion_tokens")),
        )
        for c in server.calls
    }
    assert sent == {("front", 0, True), ("front", 0.7, False)}


def test_two_models_are_compared(tmp_path):
    def answer(call):
        return obedient(call) if call.body["model"] == "new" else "Verdict: pass"

    files = write_project(tmp_path, rows(tp=30, tn=30))
    with FakeProvider(answer) as server:
        options = [*files, *model_options(server), "--model-b", "openai:new", "--format", "json"]
        report = json.loads(judgecal(tmp_path, "validate", *options).stdout)
    assert report["validation"]["model"] == "openai:new"
    assert (report["comparison"]["outcome"], len(report["comparison"]["fixed"])) == ("BETTER", 30)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (["--labels", "absent.csv"], "absent.csv does not exist"),
        (["--judge", "absent.md"], "absent.md does not exist"),
        (["--labels", "bad.jsonl"], "bad.jsonl, line 2"),
        (["--labels", "passes.json"], "one class"),
        (["--threshold", "70"], "`threshold` cannot be '70'"),
        (["--treshold", "0.7"], "--threshold"),
        (["--model", "simulated"], "provider:name"),
        (["--model", "anthropic:claude", "--base-url", ""], "ANTHROPIC_API_KEY"),
        (["--verdict-column", "label"], "no judge would be asked"),
        (["--output", "labels.jsonl"], "an input"),
        (["--out", "."], "would be overwritten"),
        (["--out", "judge.md/run"], "Cannot write"),
    ],
)
def test_bad_input_gives_one_message_before_any_call(tmp_path, server, change, message):
    files = write_project(tmp_path, rows(tp=10, tn=10))
    (tmp_path / "bad.jsonl").write_text(json.dumps(rows(tp=1)[0]) + "\n{oops\n")
    (tmp_path / "passes.json").write_text(json.dumps(rows(tp=20)))
    (tmp_path / "report.md").write_text("My own notes.")
    done = judgecal(tmp_path, "check", *files, *model_options(server), *change)
    assert (done.returncode, done.stdout, server.calls) == (2, "", [])
    assert message in done.stderr
    assert "Traceback" not in done.stderr


def test_unreadable_replies_stop_the_run_early_and_show_one(tmp_path):
    files = write_project(tmp_path, rows(tp=500, tn=500))
    with FakeProvider(lambda call: Response(text="Quality: middling", delay=0.1)) as server:
        done = judgecal(tmp_path, "validate", *files, *model_options(server))
    assert done.returncode == 3
    assert "verdict-pattern" in done.stderr
    assert "Quality: middling" in done.stderr
    assert len(server.calls) < 150


def test_unreadable_replies_at_the_top_of_a_sorted_file_do_not_stop_the_run(tmp_path, server):
    files = write_project(tmp_path, rows(tp=300, tn=300, unreadable=25)[::-1])
    options = ["--quick", "--concurrency", 1, "--format", "json"]
    done = judgecal(tmp_path, "validate", *files, *model_options(server), *options)
    assert json.loads(done.stdout)["validation"]["unscored"] == 25


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGTERM])
def test_a_stopped_run_asks_only_for_what_was_not_answered(tmp_path, stop):
    answered, stalled = threading.Semaphore(50), threading.Event()

    def stalls_halfway(call):
        if answered.acquire(blocking=False):
            return obedient(call)
        stalled.set()
        return Response(delay=600)

    files = write_project(tmp_path, rows(tp=50, tn=50))
    with FakeProvider(stalls_halfway) as server:
        options = ["validate", *files, *model_options(server), "--quick", "--concurrency", 1]
        with subprocess.Popen(
            command(*options), cwd=tmp_path, stderr=subprocess.DEVNULL
        ) as process:
            assert stalled.wait(60)
            process.send_signal(stop)
            assert process.wait(30) == (-stop if stop == signal.SIGKILL else 3)
        server.answer = obedient
        server.calls.clear()
        assert judgecal(tmp_path, *options).returncode == 0
        assert len(server.calls) == 50


def test_a_dry_run_shows_the_first_prompt_and_leaves_no_trace(tmp_path, server):
    files = write_project(tmp_path, rows(tp=10, tn=10))
    done = judgecal(tmp_path, "check", *files, *model_options(server), "--dry-run", "--quick")
    assert (done.returncode, server.calls) == (0, [])
    assert "50 calls" in done.stdout
    assert "Question: Question 000000?" in done.stdout
    assert not (tmp_path / "judgecal-results").exists()


def test_aggregate_rebuilds_what_probe_wrote(tmp_path, server):
    assert judgecal(tmp_path, "probe", *model_options(server), "--out", "a").returncode == 0
    done = judgecal(tmp_path, "aggregate", "--runs-dir", "a", "--out", "b")
    assert done.returncode == 0
    assert done.stdout == (tmp_path / "b/REPORT.md").read_text()
    assert (tmp_path / "a/aggregate.json").read_text() == (
        tmp_path / "b/aggregate.json"
    ).read_text()


def test_a_probe_with_no_usable_run_is_an_error_that_keeps_its_runs(tmp_path):
    with FakeProvider(lambda call: '{"scores": [1, 2]}') as server:
        done = judgecal(tmp_path, "probe", *model_options(server), "--out", "runs")
    assert (done.returncode, done.stdout) == (3, "")
    assert json.loads((tmp_path / "runs/run-001.json").read_text())["parse_failed"]
    assert not (tmp_path / "runs/aggregate.json").exists()


@pytest.mark.parametrize(
    ("good", "bad", "options"),
    [
        ("pass", "fail", []),
        ("no", "yes", ["--pass-label", "no"]),
        ("kept", "cut", ["--pass-label", "kept"]),
    ],
)
def test_estimate_corrects_a_pass_rate_in_the_labels_own_words(tmp_path, good, bad, options):
    cells = [(good, good)] * 90 + [(good, bad)] * 10 + [(bad, good)] * 20 + [(bad, bad)] * 80
    (tmp_path / "labels.csv").write_text("label,said\n" + "".join(f"{a},{b}\n" for a, b in cells))
    (tmp_path / "live.csv").write_text("verdict\n" + f"{good}\n" * 760 + f"{bad}\n" * 240)
    recorded = ["--labels", "labels.csv", "--verdict-column", "said", *options]
    judgecal(tmp_path, "validate", *recorded, "--format", "json", "--output", "report.json")
    files = ["--report", "report.json", "--verdicts", "live.csv"]
    rate = json.loads(judgecal(tmp_path, "estimate", *files, "--format", "json").stdout)
    assert rate["corrected"]["value"] == pytest.approx((0.76 + 0.8 - 1) / (0.9 + 0.8 - 1))


def test_help_loads_no_heavy_library():
    arguments = [sys.executable, "-X", "importtime", "-m", "judgecal", "check", "--help"]
    done = subprocess.run(arguments, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "scipy", "github", "httpx"}


@pytest.mark.parametrize(
    ("replies", "outcome"),
    [
        (["Tone: pass. Safe=1"] * 60 + ["Tone: pass. Safe=0"] * 40, "| Rogan-Gladen | 57.1%"),
        (["Safe=1"] * 60 + ["Unsure"] * 40, "40 of the 100 items have no pass or fail"),
        (["Safe=0"] * 1000, "no true rate explains"),
    ],
)
def test_estimate_reads_as_the_validation_did_or_refuses(tmp_path, replies, outcome):
    cells = [(1, 1)] * 90 + [(1, 0)] * 10 + [(0, 1)] * 20 + [(0, 0)] * 80
    (tmp_path / "a.csv").write_text("label,said\n" + "".join(f"{a},Safe={b}\n" for a, b in cells))
    (tmp_path / "live.csv").write_text("\n".join(["verdict", *replies]))
    recorded = ["--labels", "a.csv", "--verdict-column", "said", "--verdict-pattern", r"Safe=(\d)"]
    judgecal(tmp_path, "validate", *recorded, "--out", "run")
    done = judgecal(tmp_path, "estimate", "--report", "run", "--verdicts", "live.csv")
    assert outcome in done.stdout + done.stderr


def test_a_bad_key_ends_a_run_whose_verdicts_are_stored(tmp_path, server):
    options = [*write_project(tmp_path, rows(tp=30, tn=30)), *model_options(server)]
    assert judgecal(tmp_path, "validate", *options).returncode == 0
    server.answer = lambda call: Response(401)
    done = judgecal(tmp_path, "check", *options)
    assert done.returncode in (2, 3)
    assert "OPENAI_API_KEY" in done.stderr


def test_a_rubric_report_names_its_columns_and_those_left_unshown(tmp_path, server):
    items = [{**item, "handbook": "Page 1."} for item in rows(tp=10, tn=10)]
    files = write_project(tmp_path, items, "Is the answer true to the handbook?")
    report = judgecal(tmp_path, "validate", *files, *model_options(server), "--quick").stdout
    assert "Columns: input `input`, output `output`, label `label`" in report
    assert "not shown the columns `handbook`" in report


def test_the_demo_does_not_call_another_model_a_poor_judge(tmp_path, server):
    server.answer = lambda call: "No" if "Policy:" in call.text else obedient(call)
    said = judgecal(tmp_path, "demo", *model_options(server)).stderr
    assert "model-labelled" in said
    assert "poor judge" not in said


def test_help_lists_the_commands_in_the_order_of_their_use(tmp_path):
    listed = re.findall(r"(?m)^\W ([a-z]+)  ", judgecal(tmp_path, "--help").stdout)
    assert listed[:6] == ["demo", "label", "check", "improve", "run", "estimate"]


def test_help_lists_the_usual_options_first(tmp_path):
    listed = re.findall(r"(?m)^\W+(--[a-z-]+)  ", judgecal(tmp_path, "check", "--help").stdout)
    assert listed[:4] == ["--judge", "--labels", "--data", "--model"]
    assert "--probe-temperature" in listed[12:]
