"""Runs what the manual tells a reader to run, against a simulated provider."""

import csv
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from judgecal.core.bundled import DEMO
from tests.criteria import samples as criteria
from tests.fakes.judges import judgecal, obedient, rows
from tests.fakes.provider import FakeProvider

ROOT = Path(__file__).parents[1]
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
    *sorted(ROOT.glob("docs/*.md")),
]
DEMO_ITEMS = [json.loads(line) for line in (DEMO / "labels.jsonl").read_text().splitlines()]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def pages_with(language):
    chosen = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


def answer(call):
    if call.text.startswith(criteria.PROMPT[:20]):
        return criteria.answer(call)
    demo = next((item for item in DEMO_ITEMS if item["output"] in call.text), None)
    return f"Verdict: {demo['label']}" if demo else obedient(call)


def write_csv(path, records):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, records[0])
        writer.writeheader()
        writer.writerows(records)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The files that the manual names, with the README's own prompt."""
    [prompt] = blocks(ROOT / "README.md", "markdown")
    (tmp_path / "judge.md").write_text(prompt)
    (tmp_path / "judge-v2.md").write_text(f"Be careful. {prompt}")
    (tmp_path / "rag.md").write_text(criteria.PROMPT)
    (tmp_path / "rag.jsonl").write_text("\n".join(map(json.dumps, criteria.rows())))
    items = rows(tp=30, tn=30)
    write_csv(tmp_path / "labels.csv", items)
    traces = ({name: item[name] for name in ("id", "input", "output")} for item in items)
    (tmp_path / "traces.jsonl").write_text("\n".join(map(json.dumps, traces)))
    write_csv(tmp_path / "recorded.csv", [{**item, "reply": item["label"]} for item in items])
    write_csv(tmp_path / "week.csv", [{"input": e["input"], "output": e["output"]} for e in items])
    with FakeProvider(answer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "sk-simulated")
        monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
        yield tmp_path


@pages_with("sh")
def test_the_commands_run(page, project):
    if page.name in ("project.md", "criteria.md"):
        (project / "judgecal.yml").write_text(blocks(page, "yaml")[0])
    if page.name == "code-judges.md":
        (project / "judge.py").write_text(blocks(page, "python")[0])
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line)
        assert program == "judgecal"
        done = judgecal(project, *arguments)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"


@pages_with("python")
def test_the_python_runs(page, project):
    for code in blocks(page, "python"):
        done = subprocess.run([sys.executable, "-c", code], cwd=project, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]+))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", path.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]
