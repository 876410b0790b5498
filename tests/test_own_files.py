"""judgecal changes only files that it wrote, and leaves no result of a run that is over."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import judgecal as library
from judgecal.errors import InputError, RunError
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

RESULTS = [
    "report.json",
    "report.md",
    "report.html",
    "junit.xml",
    "probe/REPORT.md",
    "probe/aggregate.json",
]


@pytest.fixture
def server():
    with FakeProvider(obedient) as server:
        yield server


@pytest.fixture
def check(tmp_path, server):
    files = write_project(tmp_path, rows(tp=20, tn=20))

    def check(*options):
        server.calls.clear()
        return judgecal(
            tmp_path, "check", *files, *model_options(server), "--quick", "--repeats=2", *options
        )

    return check


def put(path, text="My own."):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    return path


@pytest.mark.parametrize(
    "name",
    [
        "replies.jsonl",
        "manifest.json",
        "items.jsonl",
        "report.md",
        "prompts/judge.md",
        "probe/run-045.json",
    ],
)
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_file_of_the_users_stops_the_run_before_any_call(
    tmp_path, server, check, name, after_a_run
):
    if after_a_run:
        assert check("--out=.").returncode == 0
    own = put(tmp_path / name)
    done = check("--out=.", "--no-cache")
    assert (done.returncode, server.calls, own.read_text()) == (2, [], "My own.")
    assert f"{name} would be overwritten" in done.stderr


@pytest.mark.parametrize("path", ["evals/replies.jsonl", "link.jsonl"])
def test_the_labels_are_never_overwritten(tmp_path, server, check, path):
    text = (tmp_path / "labels.jsonl").read_text()
    os.link(labels := put(tmp_path / "evals/replies.jsonl", text), tmp_path / "link.jsonl")
    done = check("--labels", path, "--out=evals")
    assert (done.returncode, server.calls, labels.read_text()) == (2, [], text)
    assert "is an input" in done.stderr


def test_a_file_that_the_run_has_no_use_for_stays(tmp_path, check):
    assert check("--out=.").returncode == 0
    draft = put(tmp_path / "prompts/judge-b.md")
    assert (check("--out=.").returncode, draft.read_text()) == (0, "My own.")


@pytest.mark.parametrize("name", ["judge.md", "judge-b.md"])
def test_a_prompt_in_the_run_folder_can_be_the_judge(tmp_path, check, name):
    put(tmp_path / "second.md", f"Be fair. {PROMPT}")
    assert check("--judge-b=second.md").returncode == 0
    prompt = tmp_path / "judgecal-results/prompts" / name
    for text in (prompt.read_text(), f"{PROMPT}Take care."):
        prompt.write_text(text)
        assert (check("--judge", prompt).returncode, prompt.read_text()) == (0, text)


def test_an_earlier_runs_extra_files_go(tmp_path, check):
    put(tmp_path / "second.md", f"Be fair. {PROMPT}")
    assert check("--judge-b=second.md").returncode == check("--no-probe").returncode == 0
    assert [path.name for path in tmp_path.glob("judgecal-results/p*/[!.]*")] == ["judge.md"]


@pytest.mark.parametrize("name", ["REPORT.md", "aggregate.json", "run-001.json"])
def test_the_probe_keeps_to_its_own_files(tmp_path, server, name):
    own = put(tmp_path / name)
    done = judgecal(tmp_path, "probe", *model_options(server), "--out=.")
    assert (done.returncode, server.calls, own.read_text()) == (2, [], "My own.")


def test_so_does_aggregate(tmp_path, check):
    check()
    aggregate = ["aggregate", "--runs-dir=judgecal-results/probe"]
    assert judgecal(tmp_path, *aggregate).returncode == check().returncode == 0
    own = put(tmp_path / "judgecal-results/probe/REPORT.md")
    assert (judgecal(tmp_path, *aggregate).returncode, own.read_text()) == (2, "My own.")


@pytest.mark.parametrize("name", ["notes.md", "notes.json"])
def test_output_replaces_only_an_earlier_report(tmp_path, server, check, name):
    assert check("--output", name).returncode == check("--output", name).returncode == 0
    own = put(tmp_path / name, '{\n  "items": 3\n}')
    assert (check("--output", name).returncode, own.read_text()) == (2, '{\n  "items": 3\n}')


def test_estimate_does_not_write_over_the_report_in_its_folder(tmp_path, check):
    check()
    report = "judgecal-results/report.json"
    options = ["--report=judgecal-results", "--verdicts=labels.jsonl", "--verdict-column=label"]
    assert judgecal(tmp_path, "estimate", *options, "--output", report).returncode == 2
    assert json.loads((tmp_path / report).read_text())["gate"]["passed"]


def test_a_file_that_appears_during_the_run_is_left(tmp_path):
    def judge(output):
        put(tmp_path / "report.md")
        return "up" in output

    with pytest.raises(RunError, match=r"report\.md"):
        library.validate(judge, rows(tp=20, tn=20), out=tmp_path)
    with pytest.raises(InputError, match="would be overwritten"):
        library.validate(judge, rows(tp=20, tn=20), out=tmp_path)
    assert (tmp_path / "report.md").read_text() == "My own."


@pytest.mark.parametrize(
    ("options", "code"),
    [(["--no-cache"], 3), (["--labels=absent.csv"], 2), (["--threshold=70"], 2)],
)
def test_a_run_that_does_not_finish_leaves_no_pass_behind(tmp_path, server, check, options, code):
    assert check("--output=summary.json").returncode == 0
    server.answer = lambda call: Response(402)
    assert check("--output=summary.json", *options).returncode == code
    folder = tmp_path / "judgecal-results"
    assert not any(
        path.exists() for path in (tmp_path / "summary.json", *map(folder.joinpath, RESULTS))
    )
    assert check("--offline", "--cache", folder).returncode == 0
    assert all((folder / name).exists() for name in RESULTS)


def test_a_dry_run_leaves_the_last_report(tmp_path, check):
    assert check().returncode == check("--dry-run").returncode == 0
    assert (tmp_path / "judgecal-results/report.json").exists()


def test_replaying_a_part_of_a_folder_into_it_drops_no_reply(tmp_path, check):
    check()
    replies = tmp_path / "judgecal-results/replies.jsonl"
    before = replies.read_bytes()
    assert check("--offline", "--cache=judgecal-results", "--no-probe").returncode == 0
    assert replies.read_bytes() == before


def test_a_full_disk_gives_the_report_and_one_message_and_the_whole_replies_are_reused(
    tmp_path, server
):
    options = [
        "check",
        *write_project(tmp_path, rows(tp=150, tn=150)),
        *model_options(server),
        "--quick",
    ]
    done = limited(tmp_path, 60, *options)
    assert (done.returncode, "Verdict: DEPLOY" in done.stdout) == (3, True)
    [message] = [line for line in done.stderr.splitlines() if not line[:1].isdigit()]
    assert "Make room" in message

    whole = (tmp_path / "judgecal-results/replies.jsonl").read_text().count("\n") - 1
    assert 50 < whole < 330
    again = judgecal(tmp_path, *options, "--cache=judgecal-results", "--format=json")
    assert json.loads(again.stdout)["usage"]["cached"] == whole


def limited(folder, blocks, *options):
    """Runs the command as if the disk had only this much room for each file."""
    script = f'ulimit -f {blocks} && exec "$@"'
    return subprocess.run(
        ["sh", "-c", script, "-", *command(*options)], cwd=folder, capture_output=True, text=True
    )


def test_a_full_disk_keeps_the_last_replies_and_no_result(tmp_path, server, check):
    assert check("--no-cache", "--output=summary.md").returncode == 0
    folder = tmp_path / "judgecal-results"
    before = (folder / "replies.jsonl").read_bytes()
    options = ["check", "--judge=judge.md", "--labels=labels.jsonl", *model_options(server)]
    options += ["--quick", "--repeats=2", "--cache=judgecal-results", "--output=summary.md"]
    assert limited(tmp_path, 0, *options).returncode == 2
    assert not any((folder / name).exists() for name in RESULTS)
    done = limited(tmp_path, 2, *options)
    assert (done.returncode, "Verdict: DEPLOY" in done.stdout) == (3, True)
    assert (folder / "replies.jsonl").read_bytes() == before
    assert (tmp_path / "summary.md").read_text() == ""
    assert not list(folder.glob(".*.part"))


def test_a_kill_while_writing_leaves_a_folder_that_can_be_reused(tmp_path, check):
    script = (
        "import os, pathlib, judgecal.run.files as files\n"
        "def chunks(): yield b'x' * 99_999; os._exit(9)\n"
        "files.write(pathlib.Path('judgecal-results/items.jsonl'), chunks())"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert check().returncode == 0
    assert not list(tmp_path.glob("judgecal-results/.*.part"))


def test_an_edited_report_is_not_replaced_by_output(tmp_path, check):
    assert check("--output=review.md").returncode == 0
    report = tmp_path / "review.md"
    text = report.read_text()
    for edited in (f"{text}My notes.\n", text.replace("DEPLOY", "DEPLOY (I agree)")):
        report.write_text(edited)
        assert (check("--output=review.md").returncode, report.read_text()) == (2, edited)
    report.write_text(text, newline="\r\n")
    assert check("--output=review.md").returncode == 0


def test_output_may_name_the_folders_report_and_none_of_its_other_files(tmp_path, server, check):
    for name in ("replies.jsonl", "manifest.json", "junit.xml"):
        assert (check("--out=o", f"--output=o/{name}").returncode, server.calls) == (2, [])
    assert check("--out=o", "--output=o/report.md").returncode == check("--out=o").returncode == 0
    probe = ["probe", *model_options(server), "--repeats=2", "--out=p", "--output=p/REPORT.md"]
    assert [judgecal(tmp_path, *probe).returncode for _ in range(2)] == [0, 0]


def test_a_replay_in_place_records_its_own_settings(tmp_path, check):
    check()
    check("--offline", "--cache=judgecal-results", "--threshold=0.99")
    manifest = json.loads((tmp_path / "judgecal-results/manifest.json").read_text())
    assert manifest["settings"]["threshold"] == 0.99


def test_a_folder_whose_line_ends_git_changed_is_reused(tmp_path, check):
    check()
    for path in filter(Path.is_file, (tmp_path / "judgecal-results").rglob("*")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert check().returncode == 0
    assert (tmp_path / "judgecal-results/earlier-run.zip").exists()


def test_a_failed_aggregate_leaves_no_earlier_result(tmp_path, check):
    check()
    for runs, code in (("judgecal-results/probe", 0), ("absent", 2)):
        assert judgecal(tmp_path, "aggregate", "--out=sum", "--runs-dir", runs).returncode == code
        assert (tmp_path / "sum/aggregate.json").exists() == (code == 0)


def test_a_bad_setting_of_the_library_leaves_no_earlier_result(tmp_path):
    library.validate(lambda output: "up" in output, rows(tp=20, tn=20), out=tmp_path)
    with pytest.raises(InputError, match="threshold"):
        library.validate(lambda output: True, rows(tp=20, tn=20), out=tmp_path, threshold=70)
    assert not (tmp_path / "report.json").exists()
