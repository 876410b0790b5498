"""The package as users get it, and the tests as a new contributor runs them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.fakes.judges import judgecal, model_options, obedient, rows, write_project
from tests.fakes.provider import FakeProvider
from tests.labelling.running import RECORDED, Labelling, Tab, write_traces

ROOT = Path(__file__).parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def wheel(folder):
    run(UV, "build", "--out-dir", folder, ROOT, cwd=folder)
    return next(folder.glob("*.whl"))


def git_url(folder):
    """A new repository of these files: the checkout may be shallow, or not a clone at all."""
    if not shutil.which("git"):
        pytest.skip("git is not on PATH")
    repository = folder / "repository"
    run("git", "init", repository, cwd=folder)
    git = ["git", "--git-dir", repository / ".git", "--work-tree", ROOT]
    run(*git, "add", ".", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=", "commit", "-m", "Test", cwd=ROOT)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_an_installed_copy_has_its_bundled_files(tmp_path, source):
    run(UV, "venv", "--python", sys.executable, "venv", cwd=tmp_path)
    pins = ["--constraint", ROOT / "requirements.txt"]
    run(UV, "pip", "install", "--python", "venv", *pins, source(tmp_path), cwd=tmp_path)
    program = tmp_path / "venv/bin/judgecal"
    files = write_project(tmp_path, rows(tp=30, tn=30), "Is the answer right?")

    with FakeProvider(lambda call: "No" if "Policy:" in call.text else obedient(call)) as server:
        check = run(program, "check", *files, *model_options(server), cwd=tmp_path)
        demo = run(program, "demo", *model_options(server), cwd=tmp_path)
    assert "Verdict: DEPLOY" in check
    assert "CALIBRATED" in check
    assert "Verdict: REVISE" in demo
    assert (tmp_path / "judgecal-results/report.html").is_file()

    write_traces(tmp_path, 5)
    with Labelling(tmp_path, *RECORDED, program=program) as labelling:
        for name in ("", "page.css", "page.js"):
            assert httpx.get(labelling.address + name).status_code == 200
        Tab(labelling.address).label_truly(1)


def test_the_command_under_test_writes_plain_text_and_reaches_loopback_with_no_key(tmp_path):
    assert "No such option: --labls" in judgecal(tmp_path, "validate", "--labls").stderr
    files = write_project(tmp_path, rows(tp=30, tn=30))
    with FakeProvider(obedient) as server:
        done = judgecal(tmp_path, "validate", *files, *model_options(server), "--quick")
    assert done.returncode == 0, done.stderr
    assert "authorization" not in server.calls[0].headers


def test_a_developers_variables_do_not_reach_the_tests():
    """Runs the test above and those that need Ollama, in a shell that would fail them."""
    closed = "127.0.0.1:9"
    shell = {name: value for name, value in os.environ.items() if not name.startswith("JUDGECAL_")}
    shell |= {"GITHUB_ACTIONS": "true", "FORCE_COLOR": "1", "COLUMNS": "20", "PYTEST_ADDOPTS": ""}
    shell |= {"OPENAI_API_KEY": "sk-own", "OLLAMA_HOST": closed, "no_proxy": "", "NO_PROXY": ""}
    shell |= {"http_proxy": f"http://{closed}", "all_proxy": f"socks5://{closed}"}
    tests = [__file__, "tests/models/test_ollama.py", "-k", "writes_plain_text or test_ollama"]
    assert "1 passed" in run(sys.executable, "-m", "pytest", *tests, cwd=ROOT, env=shell)
