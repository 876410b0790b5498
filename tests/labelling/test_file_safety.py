"""No crash, other process or editor loses a label."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

from judgecal.errors import InputError
from tests.labelling.label_files import FAIL, PASS, opened, write_lines

START = "id,input,output,label\nq0,Question 0?,Answer 0,pass\n"
MANY = [{"id": f"q{n}", "input": "Q", "output": f"{n} " * 500} for n in range(600)]
LABELLER = """
import sys
from tests.labelling.label_files import PASS, opened
file, items = opened(sys.argv[1], data="data.jsonl")
print(flush=True)
sys.stdin.readline()
for item in items[: int(sys.argv[3])]:
    file.put(item, PASS, annotator=sys.argv[2])
    print(item.id, flush=True)
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files():
    return sorted(each.name for each in Path().iterdir())


def labellers(name, people, count):
    """Processes that all start to label at the same moment."""
    write_lines("data.jsonl", MANY)
    Path("judge.md").write_text("Is it right?")
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": env}
    command = [sys.executable, "-c", LABELLER, name]
    processes = [subprocess.Popen([*command, who, str(count)], **pipes) for who in people]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    return processes


def test_two_processes_keep_each_others_labels():
    for process in labellers("l.csv", ["p1", "p2"], 40):
        process.communicate()
    votes = opened("l.csv", None, MANY)[0].votes()
    assert sorted((v.annotator, v.id) for v in votes) == sorted(
        (who, each["id"]) for who in ("p1", "p2") for each in MANY[:40]
    )
    assert files() == ["data.jsonl", "judge.md", "l.csv"]


@pytest.mark.parametrize("name", ["l.csv", "l.xlsx"])
def test_a_kill_loses_no_label_that_was_confirmed(name):
    [process] = labellers(name, ["p1"], len(MANY))
    confirmed = [process.stdout.readline().strip() for _ in range(30)]
    process.kill()
    confirmed += process.communicate()[0].split()
    saved = [vote.id for vote in opened(name, None, MANY)[0].votes()]
    assert confirmed in (saved, saved[:-1])
    assert files() == ["data.jsonl", "judge.md", name]


def test_the_content_and_then_its_name_are_flushed(monkeypatch):
    file, items = opened("l.csv", START)
    seen = []
    monkeypatch.setattr(os, "fsync", lambda _: seen.append("q1" in Path("l.csv").read_text()))
    file.put(items[1], FAIL)
    assert seen == [False, True]


def test_an_edit_between_two_labels_is_kept_and_undo_spares_it():
    file, items = opened("l.csv", START)
    change = file.put(items[1], FAIL)
    head, first, second = Path("l.csv").read_text().replace("pass", "fail").splitlines()
    Path("l.csv").write_text(f"who,{head}\n,{second}\nme,{first}\n")
    file.put(items[2], PASS)
    file.undo(change)
    assert Path("l.csv").read_text() == f"who,{head}\nme,{first}\n,q2,Question 2?,Answer 2,pass\n"


def test_an_edit_while_saving_is_kept(monkeypatch):
    file, items = opened("l.csv", START)
    edits = [f"{START}x,Q,A,fail\n"]
    monkeypatch.setattr(os, "fsync", lambda _: edits and Path("l.csv").write_text(edits.pop()))
    file.put(items[1], FAIL)
    assert [vote.id for vote in opened("l.csv")[0].votes()] == ["q0", "x", "q1"]


@pytest.mark.parametrize("edit", [("1,fail", "1,pass"), ("1,fail", "1,fail,Mine")])
def test_undo_leaves_a_row_that_was_edited(edit):
    file, items = opened("l.csv", START.replace("label", "label,remark"))
    change = file.put(items[1], FAIL)
    Path("l.csv").write_text(
        edited := Path("l.csv").read_text().replace(",\n", "\n").replace(*edit)
    )
    with pytest.raises(InputError, match="has been edited since"):
        file.undo(change)
    assert Path("l.csv").read_text() == edited


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("l.csv", f'{START}a,"Half', "line 3 has a stray quote"),
        ("l.csv", f"{START}a,Q,A,pas\n", "line 3: the label is neither a pass nor a fail"),
        ("l.csv", "", "missing or empty now"),
        ("~$l.csv", "", "is open in a spreadsheet"),
        (".~lock.l.csv#", "", "is open in a spreadsheet"),
    ],
)
def test_a_file_that_is_not_ready_is_left_alone_until_it_is(name, content, message):
    file, items = opened("l.csv", START)
    Path(name).write_text(content)
    before = Path("l.csv").read_text()
    for _ in range(2):
        with pytest.raises(InputError, match=message):
            file.put(items[1], FAIL)
    assert Path("l.csv").read_text() == before
    Path(name).unlink()
    Path("l.csv").write_text(START)
    file.put(items[1], FAIL)
    assert [vote.labels for vote in file.votes()] == [PASS, FAIL]


def test_a_full_disk_is_an_error_and_changes_nothing(monkeypatch):
    def fail(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    file, items = opened("l.csv", START)
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(InputError, match="No space left"):
        file.put(items[1], FAIL)
    assert (Path("l.csv").read_text(), len(file.votes())) == (START, 1)
    assert files() == ["data.jsonl", "judge.md", "l.csv"]


def test_a_link_and_the_permissions_survive():
    Path("shared").mkdir()
    real = Path("shared/real.csv")
    real.write_text(START)
    real.chmod(0o640)
    os.utime(real, (0, 0))
    Path("l.csv").symlink_to(real)
    file, items = opened("l.csv")
    file.put(items[1], FAIL)
    assert (Path("l.csv").is_symlink(), real.stat().st_mode & 0o777) == (True, 0o640)
    assert ("q1" in real.read_text(), real.stat().st_mtime > 0) == (True, True)
