"""The real image, built and started by act as a runner would, against the simulated GitHub."""

import json
import os
import re
import shutil
import socket
import subprocess

import pytest
import yaml

from tests.action.project import (
    ITEMS,
    JUDGE,
    KEY,
    LABELS,
    REWORDED,
    ROOT,
    UNRELATED,
    WORKFLOW,
    WORSE,
    jsonl,
    replay_line,
    rows,
    unzip,
)
from tests.fakes.github import REPOSITORY, TOKEN

# Only on request: these build images, and need containers that share the host's network.
pytestmark = pytest.mark.skipif(
    not os.environ.get("JUDGECAL_CONTAINERS"), reason="needs JUDGECAL_CONTAINERS=1, Docker and act"
)
OLLAMA = os.environ.get("JUDGECAL_OLLAMA")
needs_ollama = pytest.mark.skipif(not OLLAMA, reason="needs JUDGECAL_OLLAMA")

ACT_SETS = ("INPUT_", "OPENAI_", "GITHUB_ACTION", "GITHUB_EVENT", "GITHUB_WORKSPACE")
ACT_SETS += ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "GITHUB_WORKFLOW")


@pytest.fixture(scope="module")
def action(tmp_path_factory):
    """What `uses: owner/judgecal@v1` would download."""
    folder = tmp_path_factory.mktemp("action") / "judgecal"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", "*cache*"))
    return folder


def workflow(inputs, **job):
    inputs = {name: value for name, value in inputs.items() if name != "github-token"}
    step = {"uses": "owner/judgecal@v1", "with": inputs, "env": {"OPENAI_API_KEY": KEY}}
    job = {"runs-on": "ubuntu-latest", "steps": [step], **job}
    return yaml.safe_dump({"on": "pull_request", "jobs": {"judge": job}})


def act(project, action, *options, own_artifact_server=False):
    """Returns the exit code, the log and the calls that the model got."""
    skipped = (*ACT_SETS, "ACTIONS_") if own_artifact_server else ACT_SETS
    env = project.environment()
    env = {name: value for name, value in env.items() if not name.startswith(skipped)}
    earlier_calls = len(project.provider.calls)
    done = subprocess.run(
        [
            *("act", project.event, "--eventpath", project.folder / "event.json", "--bind", "--rm"),
            *("--platform", "ubuntu-latest=python:3.13-slim", "--pull=false", "--no-cache-server"),
            *("--container-daemon-socket", "-", "--secret", f"GITHUB_TOKEN={TOKEN}"),
            *("--local-repository", f"owner/judgecal@v1={action}"),
            *(f"--env={name}={value}" for name, value in env.items()),
            f"--env=SHA_REF={project.sha}",
            *options,
        ],
        cwd=project.workspace,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    print(done.stdout)
    return done.returncode, done.stdout, len(project.provider.calls) - earlier_calls


def test_a_pull_requests_life(project, action, github, tmp_path):
    project.main[WORKFLOW] = workflow(project.inputs)

    code, log, calls = act(project.start("pull_request", WORSE), action)
    assert (code, calls) == (1, 2 * ITEMS)
    assert "Failed (worse)" in project.comment
    assert "20 broken items" in project.comment
    assert_replays_in_the_container(project, action, tmp_path / "artifact")

    code, log, calls = act(project.start("pull_request", REWORDED), action)
    assert (code, calls) == (0, ITEMS)
    assert "Passed" in project.comment

    code, log, calls = act(project.start("pull_request", UNRELATED), action)
    assert (code, calls) == (0, 0)
    assert "verdict=SKIPPED" in log


def assert_replays_in_the_container(project, action, folder):
    line = replay_line(project.comment)
    [image] = re.findall(r"ghcr\.io/owner/judgecal:\S+", line)
    unzip(project.github.artifacts[-1].content, folder)
    subprocess.run(["docker", "build", "--quiet", "--tag", image, action], check=True)
    assert "--network none" in line
    done = subprocess.run(line, shell=True, cwd=folder, capture_output=True, text=True)
    assert "Failed (worse)" in done.stdout, done.stderr
    again, first = json.loads((folder / "replay/report.json").read_text()), project.report
    assert again["gate"] == first["gate"]
    assert again["validation"]["metrics"] == first["validation"]["metrics"]
    assert again["comparison"]["kappa_delta"] == first["comparison"]["kappa_delta"]


def test_two_judges_in_a_matrix(project, action, github):
    inputs = project.inputs | {"name": "${{ matrix.name }}", "judge": "${{ matrix.name }}.md"}
    strategy = {"fail-fast": False, "max-parallel": 1, "matrix": {"name": ["accuracy", "tone"]}}
    # As after actions/setup-python.
    foreign = dict.fromkeys(["PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH"], "/opt/elsewhere")
    project.main[WORKFLOW] = workflow(inputs, strategy=strategy, env=foreign)
    project.start("pull_request", {"accuracy.md": REWORDED[JUDGE], "tone.md": WORSE[JUDGE]})
    assert act(project, action)[0] == 1

    headings = sorted(comment["body"].splitlines()[1] for comment in github.comments)
    assert re.fullmatch(r".*Passed.*`accuracy`\n.*Failed.*`tone`", "\n".join(headings))
    assert sorted(each.name.split("-")[1] for each in github.artifacts) == ["accuracy", "tone"]


@needs_ollama
def test_a_real_model_and_acts_own_artifact_server(project, action, tmp_path):
    inputs = {
        "model": "ollama:smol",
        "base-url": f"http://{OLLAMA}",
        "judge": JUDGE,
        "labels": LABELS,
        "max-tokens": 120,
        "probe": False,
        "quick": True,
    }
    project.main = {WORKFLOW: workflow(inputs), LABELS: jsonl(rows(2))}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = ["--artifact-server-addr=127.0.0.1", f"--artifact-server-port={port}"]
    server.append(f"--artifact-server-path={tmp_path / 'artifacts'}")

    for _ in range(2):
        project.start("pull_request", {JUDGE: "Pass the answer if the sum is right."})
        code, log, _ = act(project, action, *server, own_artifact_server=True)
        assert code == 1  # two items can pass no gate
        assert f"/runs/{project.run_id}" in project.comment

    assert "verdict=INCONCLUSIVE" in log
    assert re.search(r"Summary - ### ❌ Failed", log)
    unzip(max(tmp_path.glob("artifacts/*/*/*.zip")).read_bytes(), tmp_path / "unzipped")
    report = json.loads((tmp_path / "unzipped/report.json").read_text())
    assert report["usage"]["calls"] == 2
    assert report["validation"]["scored"] > 0


@needs_ollama
def test_the_readmes_workflow_on_a_real_model(project, action):
    """The workflow as printed, but for OWNER, the model's name, OPENAI_BASE_URL and `repeats`.

    The probe's 30 calls take minutes on a CPU, and front matter cannot cap them, so it makes two.
    act mounts the workspace in place of actions/checkout.
    """
    readme = (ROOT / "README.md").read_text()
    printed = re.search(r"(?s)```yaml\n(.*?)```", readme)[1]
    adapted = yaml.safe_load(printed.replace("OWNER", "owner"))
    adapted["on"] = adapted.pop(True)  # YAML 1.1 reads `on` as true
    step = adapted["jobs"]["judge"]["steps"][-1]
    step["with"]["model"] = re.sub(":.*", ":smol", step["with"]["model"])
    step["with"]["repeats"] = 2
    step["env"]["OPENAI_BASE_URL"] = f"http://{OLLAMA}/v1"

    project.main = {WORKFLOW: yaml.safe_dump(adapted), step["with"]["labels"]: jsonl(rows(2))}
    judge = "---\nmax-tokens: 120\n---\nPass the answer if the sum is right."
    project.start("pull_request", {step["with"]["judge"]: judge})
    code, log, _ = act(project, action, "--secret", f"OPENAI_API_KEY={KEY}")

    assert code == 1  # two items can pass no gate
    assert "verdict=INCONCLUSIVE" in log
    assert "### ❌ Failed" in project.comment
    assert re.search(r"Scored: [12]\b", project.comment)
    assert "Runs: 2 usable" in project.comment
    assert "`openai:smol` answered as `smol`" in project.comment
    assert "[artifact]" in project.comment


def test_this_repositorys_own_workflow(project, action):
    project.start("pull_request", UNRELATED)
    shutil.copytree(action, project.workspace, dirs_exist_ok=True)
    if os.geteuid() == 0:
        os.chown(project.workspace, 1001, 1001)  # as on a runner
    own = ROOT / ".github/workflows/action.yml"
    assert act(project, action, "--workflows", own)[0] == 0
    assert "simulated judge" in project.comment
    assert f"ghcr.io/{REPOSITORY}:" in project.comment
