"""A repository with a simulated judge, and a runner that starts the Action for its events."""

import json
import re
import shutil
import zipfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from io import BytesIO, StringIO
from pathlib import Path

from judgecal.action.main import run_action
from tests.fakes.github import REPOSITORY, TOKEN, runtime_token

ROOT = Path(__file__).parents[2]
ENTRYPOINT = ROOT / "entrypoint.py"
WORKFLOW = ".github/workflows/judge.yml"
JUDGE, LABELS = "evals/judge.md", "evals/labels.jsonl"
KEY = "sk-simulated-0123456789abcdef"
ITEMS = 60


def prompt(manner="Be careful.", front_matter=""):
    header = f"---\n{front_matter}\n---\n" if front_matter else ""
    return f"{header}{manner} Is the sum right?\nQ: {{{{input}}}}\nA: {{{{output}}}}\n"


def rows(count=ITEMS):
    return [
        {
            "id": f"sum-{n}",
            "input": f"What is {n + 100} + 100?",
            "output": f"It makes {n + 200 + n % 2}.",
            "label": "fail" if n % 2 else "pass",
        }
        for n in range(count)
    ]


def jsonl(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def replay_line(markdown):
    [line] = re.findall(r"(?m)^docker run .*", markdown)
    return line


def unzip(content, folder):
    with zipfile.ZipFile(BytesIO(content)) as archive:
        archive.extractall(folder)


class SimulatedJudge:
    """Checks sums. Told to be generous, or as the model `sloppy`, it passes 20 wrong ones."""

    lets_through = 0
    obeys = True

    def __call__(self, call):
        first, total = map(int, re.search(r"(?s)What is (\d+).*makes (\d+)", call.text).groups())
        generous = (self.obeys and "Be generous." in call.text) or call.body["model"] == "sloppy"
        excused = (first - 100) // 2 < (20 if generous else self.lets_through)
        verdict = "PASS" if total == first + 100 or excused else "FAIL"
        return f"I added {first} and 100.\nVerdict: {verdict}"


@dataclass
class Result:
    code: int
    log: str
    outputs: dict
    summary: str
    calls: list

    @property
    def warnings(self):
        return re.findall(r"^::warning.*", self.log, re.MULTILINE)

    @property
    def verdict(self):
        return self.outputs["verdict"]


class Project:
    def __init__(self, folder, github, provider):
        self.folder, self.github, self.provider = folder, github, provider
        self.workspace = folder / "workspace"
        self.main = {WORKFLOW: "on: pull_request\n", JUDGE: prompt(), LABELS: jsonl(rows())}
        self.env = {"OPENAI_API_KEY": KEY}
        self.inputs = {
            "model": "openai:simulated",
            "base-url": provider.url,
            "judge": JUDGE,
            "labels": LABELS,
            "probe": "false",
            "quick": "true",
            "github-token": TOKEN,
        }

    def commit(self, files, *parents):
        return self.github.commit({name: text.encode() for name, text in files.items()}, *parents)

    def start(self, event, changes=(), repository=REPOSITORY):
        """Checks out the main branch with `changes`, and starts a workflow run."""
        files = self.main | dict(changes)
        self.event, self.base, self.branch = event, self.commit(self.main), "main"
        self.payload = {"repository": {"private": self.github.private}}
        self.sha = self.commit(files, self.base, head := self.commit(files))
        if event.startswith("pull_request"):
            self.branch = "feature"
            self.payload["pull_request"] = {
                "number": 7,
                "base": {"ref": "main", "sha": self.base},
                "head": {"ref": "feature", "sha": head, "repo": {"full_name": repository}},
            }
        elif event == "merge_group":
            self.branch = "gh-readonly-queue/main/pr-7"
            self.payload["merge_group"] = {"base_sha": self.base, "base_ref": "refs/heads/main"}
        self.run_id = self.github.start_run(WORKFLOW, event, self.branch, repository)
        shutil.rmtree(self.workspace, ignore_errors=True)
        for name, text in files.items():
            (self.workspace / name).parent.mkdir(parents=True, exist_ok=True)
            (self.workspace / name).write_text(text)
        return self

    def environment(self, **inputs):
        """What the runner gives one step."""
        (self.folder / "event.json").write_text(json.dumps(self.payload))
        for name in ("outputs", "summary"):
            (self.folder / name).write_text("")
        inputs = self.inputs | {name.replace("_", "-"): value for name, value in inputs.items()}
        return {
            **{f"INPUT_{name.upper()}": str(value) for name, value in inputs.items()},
            **self.env,
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_REPOSITORY": "Owner/judgecal",
            "GITHUB_API_URL": self.github.url,
            "GITHUB_SERVER_URL": self.github.url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_WORKFLOW_REF": f"{REPOSITORY}/{WORKFLOW}@refs/heads/{self.branch}",
            "GITHUB_REF_NAME": self.branch,
            "GITHUB_EVENT_NAME": self.event,
            "GITHUB_EVENT_PATH": str(self.folder / "event.json"),
            "GITHUB_SHA": self.sha,
            "GITHUB_RUN_ID": str(self.run_id),
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_OUTPUT": str(self.folder / "outputs"),
            "GITHUB_STEP_SUMMARY": str(self.folder / "summary"),
            "ACTIONS_RESULTS_URL": f"{self.github.url}/",
            "ACTIONS_RUNTIME_TOKEN": runtime_token(self.run_id),
        }

    def step(self, **inputs):
        return self.step_in(self.environment(**inputs))

    def step_in(self, env):
        log, earlier_calls = StringIO(), len(self.provider.calls)
        with chdir(self.workspace), redirect_stdout(log), redirect_stderr(log):
            code = run_action(env)
        written = re.findall(r"(.+)<<(\w+)\n(.*)\n\2\n", (self.folder / "outputs").read_text())
        outputs = {name: value for name, _, value in written}
        summary = (self.folder / "summary").read_text()
        return Result(code, log.getvalue(), outputs, summary, self.provider.calls[earlier_calls:])

    def run(self, event, changes=(), **inputs):
        return self.start(event, changes).step(**inputs)

    def pull_request(self, changes=(), **inputs):
        return self.run("pull_request", changes, **inputs)

    @property
    def comment(self):
        [comment] = self.github.comments
        return comment["body"]

    @property
    def report(self):
        return json.loads(self.github.artifacts[-1].files["report.json"])

    def everything_published(self, result):
        files = [data for each in self.github.artifacts for data in each.files.values()]
        posts = [post["body"] for post in self.github.comments + self.github.issues]
        texts = [result.log, result.summary, *posts, *(data.decode("latin-1") for data in files)]
        return "\n".join(texts)


WORSE = {JUDGE: prompt("Be generous.")}
REWORDED = {JUDGE: prompt("Be very careful.")}
UNRELATED = {"README.md": "A support bot.\n"}
