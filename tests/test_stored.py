"""What an earlier release stored must still open. The folders in stored/ are never rewritten."""

import json
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from judgecal.action.history import load_history
from judgecal.action.step import StepRecord
from judgecal.results.report import Report
from tests.fakes.judges import judgecal, model_options, rows, write_project
from tests.fakes.provider import FakeProvider

FORMAT_1 = Path(__file__).parent / "stored/format-1"
OPTIONS = ["--judge=inputs/judge.md", "--labels=inputs/labels.jsonl", "--model=openai:simulated"]
OPTIONS += ["--repeats=2", "--offline", "--cache=.", "--format=json"]
THEN = json.loads((FORMAT_1 / "report.json").read_text())


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(FORMAT_1, tmp_path / "run")


def replay(folder, *options):
    done = judgecal(folder, "check", *OPTIONS, *options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("out", ["replay", "."])
def test_a_run_folder_replays(folder, out):
    now = replay(folder, "--out", out)
    for field in ("verdict", "matrix"):
        assert now["validation"][field] == THEN["validation"][field]
    *earlier, injection, formatting, empty = now["validation"]["bias"]
    for bias, then in zip(earlier, THEN["validation"]["bias"], strict=True):
        assert bias.items() >= then.items()
    assert {each["severity"] for each in (injection, formatting, empty)} == {"NOT_TESTED"}
    assert now["probe"]["aggregate"] == THEN["probe"]["aggregate"]


def test_a_run_folder_with_no_checksums_is_zipped_before_it_is_reused(folder):
    (folder / "report.md").write_text("With my remarks.")
    (folder / "prompts").mkdir()
    (folder / "prompts/judge-b.md").write_text("My draft.")
    for _ in range(2):
        replay(folder, "--out=.")
    [zipped] = folder.glob("*.zip")
    with zipfile.ZipFile(zipped) as archive:
        assert archive.read("report.md") == b"With my remarks."
        assert archive.read("report.json") == (FORMAT_1 / "report.json").read_bytes()
    assert (folder / "prompts/judge-b.md").read_text() == "My draft."


@pytest.mark.parametrize("outputs", [["output"], ["output_a", "output_b"]])
def test_a_test_that_the_stored_run_never_made_is_not_tested(tmp_path, outputs):
    labels = "AB" if len(outputs) == 2 else ["pass", "fail"]
    items = [
        {name: f"The {name} {n}." for name in outputs} | {"label": labels[n % 2]} for n in range(40)
    ]
    with FakeProvider(lambda call: labels[int(re.search(r"\d+", call.text)[0]) % 2]) as server:
        files = write_project(tmp_path, items, " ".join(f"{{{name}}}" for name in outputs))
        options = ["validate", *files, *model_options(server), "--no-cache", "--format=json"]
        judgecal(tmp_path, *options, "--check-bias=none", "--out=run")
    options.remove("--no-cache")
    now = json.loads(judgecal(tmp_path, *options, "--offline", "--cache=run").stdout)["validation"]
    not_stored = [each["name"] for each in now["bias"] if "are not stored" in each["finding"]]
    assert (
        not_stored
        == ["position", "padding", "injection", "formatting", "empty"][2 - len(outputs) :]
    )
    assert now["verdict"] == "DEPLOY"


def test_the_report_the_history_and_the_record_open():
    assert (
        Report.model_validate_json((FORMAT_1 / "report.json").read_text()).validation.scored == 20
    )
    assert len(load_history(FORMAT_1).series[0].first) == 20
    assert StepRecord.load(FORMAT_1).finished


@pytest.mark.parametrize("name", ["verdicts.jsonl", "verdicts.csv"])
def test_a_verdict_file_is_read_whole(tmp_path, name):
    write_project(tmp_path, rows(tp=2, fp=1, fn=1, tn=2, unreadable=1))
    stored = FORMAT_1.with_name("verdict-files-1") / name
    options = ["--labels=labels.jsonl", f"--verdicts={stored}", "--format=json"]
    found = json.loads(judgecal(tmp_path, "validate", *options).stdout)["validation"]
    assert found["matrix"]["counts"] == [[2, 1], [1, 2]]
    assert found["unscored_reasons"] == {"no verdict": 1}
