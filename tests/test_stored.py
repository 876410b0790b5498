"""What an earlier release stored must still open. The folders in stored/ are never rewritten."""

import json
import shutil
from pathlib import Path

from judgecal.action.history import History
from judgecal.action.step import StepRecord
from judgecal.results.report import Report
from tests.fakes.judges import judgecal

FORMAT_1 = Path(__file__).parent / "stored/format-1"


def test_a_run_folder_replays(tmp_path):
    folder = shutil.copytree(FORMAT_1, tmp_path / "run")
    files = ["--judge=inputs/judge.md", "--labels=inputs/labels.jsonl"]
    options = ["--model=openai:simulated", "--repeats=2", "--offline", "--cache=.", "--out=replay"]
    done = judgecal(folder, "check", *files, *options, "--format=json")
    assert done.returncode == 0, done.stderr
    then, now = json.loads((FORMAT_1 / "report.json").read_text()), json.loads(done.stdout)
    assert now["validation"]["confusion"] == then["validation"]["confusion"]
    assert now["probe"]["aggregate"] == then["probe"]["aggregate"]


def test_the_report_the_history_and_the_record_open():
    assert (
        Report.model_validate_json((FORMAT_1 / "report.json").read_text()).validation.scored == 20
    )
    assert len(History.load(FORMAT_1).first) == 20
    assert StepRecord.load(FORMAT_1).model == "openai:simulated"
