"""The real image, built and started by act as a runner would, against the simulated GitHub."""

import json
import os
import re
import shutil
import socket
import subprocess

import pytest

from tests.action.project import (
    CODE,
    CODE_INPUTS,
    ITEMS,
    JUDGE,
    KEY,
    LABELS,
    MANNER,
    REWORDED,
    UNRELATED,
    WORKFLOW,
    WORSE,
    code,
    jsonl,
    judgecal,
    readme_workflow,
    replay_line,
    rows,
    unzip,
    with_code,
    without_misses,
    workflow,
)
from tests.action.runner import ROOT, read_yaml
from tests.fakes.github import REPOSITORY
from tests.fakes.github_server import TOKEN

# Only on request: these build images, and need containers that share the host's network.
pytestmark = pytest.mark.skipif(
    not os.environ.get("JUDGECAL_CONTAINERS"), reason="needs JUDGECAL_CONTAINERS=1, Docker and act"
)
OLLAMA = os.environ.get("JUDGECAL_OLLAMA")
needs_ollama = pytest.mark.skipif(not OLLAMA, reason="needs JUDGECAL_OLLAMA")

ACT_SETS = ("GITHUB_ACTION", "GITHUB_EVENT", "GITHUB_WORKSPACE", "GITHUB_WORKFLOW", "GITHUB_JOB")
ACT_SETS += ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")


@pytest.fixture(scope="module")
def action(tmp_path_factory):
    """What `uses: owner/judgecal@v1` would download."""
    folder = tmp_path_factory.mktemp("action") / "judgecal"
    shutil.copytree(ROOT, folder, ignore=shutil.ignore_patterns(".git", ".venv", "*cache*"))
    return folder


def step(**inputs):
    return judgecal(**inputs) | {"uses": "owner/judgecal@v1"}


def act(event, action, *options, own_artifact_server=False, on_host=False):
    """Returns the exit code, the log and the calls that the model got.

    act mounts or copies the workspace in place of actions/checkout.
    """
    project = event.project
    shutil.rmtree(project.workspace, ignore_errors=True)
    event.check_out({})
    shutil.rmtree(project.workspace / ".git")
    if os.geteuid() == 0:
        os.chown(project.workspace, 1001, 1001)  # as on a runner
    skipped = ("PATH", *ACT_SETS, *["ACTIONS_"] * own_artifact_server)
    env = project.machine | event.variables(event.runs[0], "")
    env = {name: value for name, value in env.items() if not name.startswith(skipped)}
    runner = "-self-hosted" if on_host else "python:3.13-slim"
    earlier_calls = len(project.provider.calls)
    done = subprocess.run(
        [
            *("act", event.name, "--eventpath", project.folder / "event.json", "--rm"),
            *("--platform", f"ubuntu-latest={runner}", "--pull=false", "--no-cache-server"),
            *("--container-daemon-socket", "-", "--secret", f"GITHUB_TOKEN={TOKEN}"),
            *("--secret", f"OPENAI_API_KEY={KEY}"),
            *("--local-repository", f"owner/judgecal@v1={action}"),
            *(f"--env={name}={value}" for name, value in env.items()),
            f"--env=SHA_REF={event.sha}",
            f"--bind={not on_host}",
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
    project.main[WORKFLOW] = workflow(step())

    code, log, calls = act(project.start("pull_request", WORSE), action)
    assert (code, calls) == (1, 2 * ITEMS)
    assert "Failed (worse)" in project.comment
    assert len(project.report["comparison"]["broken"]) == 20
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


def test_the_readmes_workflow_fails_a_worse_model_until_it_is_accepted(project, action):
    project.main[WORKFLOW] = printed = readme_workflow()
    swapped = {WORKFLOW: re.sub(r"openai:\S+", "openai:lax", printed)}
    assert act(project.start("pull_request", swapped), action)[0] == 1
    assert project.report["comparison"]["outcome"] == "WORSE"
    assert project.report["probe"]["regime"]

    code, _, calls = act(project.start_labeled(), action)
    assert (code, calls) == (0, 0)
    assert project.report["gate"]["accepted"]
    assert "accepted" in project.comment.lower()


def test_the_readmes_workflow_fails_a_worse_prompt_that_hides_its_misses(project, action):
    project.main[WORKFLOW] = readme_workflow()
    assert act(project.start("pull_request", WORSE | {LABELS: without_misses(20)}), action)[0] == 1
    assert project.report["validation"]["metrics"]["kappa"]["value"] == 1
    assert project.report["label_changes"]["base_kappa_delta"]["high"] < 0


def test_the_host_action_holds_a_python_judge_to_the_bases_record(project, action):
    """Its judge needs a package that only the job has."""
    install = 'python3 -m venv --without-pip "$RUNNER_TEMP/own" && cd "$RUNNER_TEMP/own"\n'
    install += (
        'touch "$(echo lib/*/site-packages)/own_package.py" && echo "$PWD/bin" >> $GITHUB_PATH'
    )
    project.main = with_code({"run": install})
    project.main[CODE] = f"import own_package\n{code()}"
    assert act(project.start("push"), action, on_host=True)[::2] == (0, ITEMS)

    worse = {MANNER: "Excuse 8."}
    assert act(project.start("pull_request", worse), action, on_host=True)[::2] == (1, ITEMS)
    assert "Failed (worse)" in project.comment
    assert project.report["base"]["status"] == "recorded"
    assert len(project.report["comparison"]["broken"]) == 8

    status, log, calls = act(project.start("pull_request", UNRELATED), action, on_host=True)
    assert (status, calls) == (0, 0)
    assert "verdict=SKIPPED" in log


def test_the_docker_action_runs_plain_python_and_points_other_code_to_the_host(project, action):
    project.main = with_code() | {WORKFLOW: workflow(step(inputs=CODE_INPUTS))}
    assert act(project.start("push"), action)[::2] == (0, ITEMS)
    needy = {CODE: f"import own_package\n{code()}"}
    assert act(project.start("pull_request", needy), action)[::2] == (1, 0)
    assert "owner/judgecal/host@v1" in project.comment


def test_two_judges_in_a_matrix(project, action, github):
    # As after actions/setup-python.
    foreign = dict.fromkeys(["PYTHONHOME", "PYTHONPATH", "LD_LIBRARY_PATH"], "/opt/elsewhere")
    each = step(name="${{ matrix.name }}", judge="${{ matrix.name }}.md")
    project.main[WORKFLOW] = workflow(each, matrix={"name": ["accuracy", "tone"]}, env=foreign)
    project.main[WORKFLOW]["jobs"]["judge"]["strategy"]["max-parallel"] = 1
    changes = {"accuracy.md": REWORDED[JUDGE], "tone.md": WORSE[JUDGE]}
    assert act(project.start("pull_request", changes), action)[0] == 1

    headings = sorted(re.search("(?m)^#.*", comment["body"])[0] for comment in github.comments)
    assert re.fullmatch(r".*Passed.*`accuracy`\n.*Failed.*`tone`", "\n".join(headings))
    assert sorted(each.name.split("-")[1] for each in github.artifacts) == ["accuracy", "tone"]


@needs_ollama
def test_a_real_model_and_acts_own_artifact_server(project, action, tmp_path):
    inputs = {"model": "ollama:smol", "base_url": f"http://{OLLAMA}", "max_tokens": 120}
    project.main = {WORKFLOW: workflow(step(**inputs)), LABELS: jsonl(rows(2))}
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = ["--artifact-server-addr=127.0.0.1", f"--artifact-server-port={port}"]
    server.append(f"--artifact-server-path={tmp_path / 'artifacts'}")

    for _ in range(2):
        event = project.start("pull_request", {JUDGE: "Pass the answer if the sum is right."})
        code, log, _ = act(event, action, *server, own_artifact_server=True)
        assert code == 1  # two items can pass no gate
        assert f"/runs/{event.runs[0]['id']}" in project.comment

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
    For the same reason, it runs only the bias tests of verbosity.
    """
    adapted = read_yaml(readme_workflow())
    ours = adapted["jobs"]["judge"]["steps"][-1]
    ours["with"] |= {"model": re.sub(":.*", ":smol", ours["with"]["model"]), "repeats": 2}
    ours["with"]["check-bias"] = "verbosity"
    project.machine["OPENAI_BASE_URL"] = f"http://{OLLAMA}/v1"

    project.main = {WORKFLOW: adapted, LABELS: jsonl(rows(2))}
    judge = "---\nmax-tokens: 120\n---\nPass the answer if the sum is right."
    code, log, _ = act(project.start("pull_request", {JUDGE: judge}), action)

    assert code == 1  # two items can pass no gate
    assert "verdict=INCONCLUSIVE" in log
    assert "### ❌ Failed" in project.comment
    assert project.report["validation"]["scored"] > 0
    assert project.report["probe"]["regime"]
    assert project.report["usage"]["models"][0]["versions"] == ["smol"]
    assert "[artifact]" in project.comment


def test_this_repositorys_own_workflow(project, action):
    files = {str(p.relative_to(action)): p.read_bytes() for p in action.rglob("*") if p.is_file()}
    own = ".github/workflows/action.yml"
    project.main = {
        path: content
        for path, content in files.items()
        if path == own or not path.startswith(".github/workflows/")
    }
    assert act(project.start("push"), action)[0] == 0
    code, log, _ = act(project.start("pull_request", UNRELATED), action)
    assert code == 0, log
    assert "simulated judge" in log
    assert f"ghcr.io/{REPOSITORY}:" in log
