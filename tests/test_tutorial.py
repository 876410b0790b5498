"""Follows docs/tutorial.md, with a simulated model and a simulated GitHub."""

import re
import shlex
import shutil

import pytest

from tests.action.project import WORKFLOW, Project
from tests.fakes.github import FakeGitHub
from tests.fakes.judges import judgecal, obedient
from tests.fakes.provider import FakeProvider
from tests.labelling.running import Labelling, Tab
from tests.test_docs import ROOT, blocks

PAGE = ROOT / "docs/tutorial.md"


def follows(reply, policy):
    """A reply must give a number, and the policy's if that is known."""
    given = re.findall(r"\d+", reply)
    return bool(given) and (not policy or given[0] in re.findall(r"\d+", policy))


def model(call):
    if not (reply := re.search(r"(?s)Reply: (.*)\n\nExplain", call.text)):
        return obedient(call)
    policy = "".join(re.findall(r"Policy: (.*)", call.text))
    return f"Verdict: {'pass' if follows(reply[1], policy) else 'fail'}"


@pytest.fixture
def provider(monkeypatch):
    with FakeProvider(model) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        yield server


def shows(quoted, text):
    return all(line in text for line in quoted.splitlines())


def test_from_traces_to_a_green_pull_request(tmp_path, provider):
    evals = shutil.copytree(ROOT / "examples/tutorial", tmp_path / "evals")
    label, check, check_again = (shlex.split(each)[1:] for each in blocks(PAGE, "console"))
    failure, success, comment = blocks(PAGE, "text")
    judge = evals / "judge.md"
    assert blocks(PAGE, "markdown") == [judge.read_text()]
    assert (evals / "traces.jsonl").read_text().startswith(*blocks(PAGE, "json"))

    with Labelling(tmp_path, *label[1:]) as running:
        tab = Tab(running.address)
        for _ in range(60):
            card = tab.view["item"]["card"]
            policy = dict(card["context"])["policy"]
            tab.send("label", "pass" if follows(card["outputs"][0], policy) else "fail")
    failed = judgecal(tmp_path, *check)
    assert failed.returncode == 1
    assert shows(failure, failed.stdout), failed.stdout

    with FakeGitHub() as github:
        (tmp_path / "github").mkdir()
        project = Project(tmp_path / "github", github, provider)
        project.main = {f"evals/{path.name}": path.read_bytes() for path in evals.iterdir()}
        project.main[WORKFLOW] = blocks(PAGE, "yaml")[0].replace("OWNER", "owner")
        assert project.push().verdict == "REVISE"

        [diff] = blocks(PAGE, "diff")
        before, after = re.sub(r"(?m)^\+.*\n|^ ", "", diff), re.sub(r"(?m)^[+ ]", "", diff)
        judge.write_text(judge.read_text().replace(before, after))
        mended = judgecal(tmp_path, *check_again)
        assert mended.returncode == 0
        assert shows(success, mended.stdout), mended.stdout

        assert project.pull_request({"evals/judge.md": judge.read_text()}).code == 0
        assert shows(comment, project.comment), project.comment
