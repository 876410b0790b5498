"""Times every command through the command line, the library and the Action, small and large.

    python -m benchmarks.interfaces [ITEMS ...]

Each run is a new process with an empty store, against a simulated provider that answers at once,
so the time is judgecal's own. The Action's entry point runs outside a container, against a
simulated GitHub. Times are also given as multiples of importing the dependencies, in the same run.
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from types import SimpleNamespace

from benchmarks import provider
from benchmarks.versus_inspect import PROMPT
from tests.action.project import JUDGE, LABELS, WORKFLOW, Project, jsonl, judgecal, workflow
from tests.action.runner import ENTRYPOINT
from tests.fakes.github import FakeGitHub

SIZES = (100, 1000, 10_000, 100_000)
IMPORTS = "import httpx, jinja2, numpy, pydantic, rich, scipy.special, typer"
MODEL = {"model": "openai:gpt-6-luna"}
LIVE = MODEL | {"judge": JUDGE, "labels": LABELS}
RECORDED = {"labels": LABELS, "verdict_column": "reply"}
MODELS = "openai:gpt-6-luna,openai:gpt-6-sol,openai:gpt-4o"
SHORTLIST = {"judge": JUDGE, "labels": LABELS, "models": MODELS, "threshold": 0.5}
JOBS = {
    # name: the command, its settings, and the most items that it is run on
    "check": ("check", LIVE, 10_000),
    "validate": ("validate", LIVE | {"quick": True}, 100_000),
    "validate, repeated": ("validate", LIVE | {"quick": True}, 100_000),
    "validate, recorded": ("validate", RECORDED, 100_000),
    "compare": ("validate", LIVE | {"judge_b": "new.md"}, 10_000),
    "three models": ("check", SHORTLIST, 1000),
    "check, no labels": ("check", MODEL | {"judge": JUDGE, "data": LABELS}, 100_000),
    "probe": ("probe", MODEL, 100),
}


def labels(count):
    """Items of about 1 kB, on a tenth of which the simulated judge is wrong."""
    chance = random.Random(count)
    for number in range(count):
        passes = chance.random() < 0.6
        sound = passes != (chance.random() < 0.1)
        words = " ".join(f"w{chance.randrange(5000)}" for _ in range(chance.randint(100, 220)))
        yield {
            "input": f"Question {number}?",
            "output": f"A {'sound' if sound else 'shaky'} answer. {words}",
            "label": "pass" if passes else "fail",
            "reply": f"I checked answer {number}.\nVerdict: {'pass' if sound else 'fail'}",
        }


def timed(arguments, folder=None, env=None):
    """Seconds and peak megabytes, from a small parent, since a child's peak starts at its size."""
    measure = (
        "import resource, subprocess, sys, time; start = time.perf_counter();"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", measure, sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{arguments} failed:\n{done.stderr}")
    seconds, kilobytes = map(float, done.stdout.split())
    return seconds, kilobytes / 1000


def command_line(command, settings):
    options = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in settings.items()
    ]
    return ["-m", "judgecal", command, *options]


def library(command, settings):
    function = "compare" if "judge_b" in settings else "probe" if command == "probe" else "validate"
    function = "screen" if "data" in settings else function
    extra = {"probe": True, "out": "library-results"} if command == "check" else {}
    return ["-c", f"import judgecal; judgecal.{function}(**{settings | extra})"]


def action_environment(project, **inputs):
    """Checks out afresh for a push, which finds no earlier run's replies."""
    project.github.artifacts.clear()
    project.main[WORKFLOW] = workflow(judgecal(inputs))
    return project.start("push").step().env


class Bench:
    def __init__(self, folder, github, url, items):
        self.project = Project(folder, github, SimpleNamespace(url=url))
        self.project.main |= {JUDGE: PROMPT, "new.md": f"Be fair. {PROMPT}"}
        self.project.main[LABELS] = jsonl(labels(items))
        self.folder = folder
        self.env = os.environ | {"OPENAI_BASE_URL": url}

    def run(self, arguments, store, keep_store=False, **env):
        if not keep_store:
            shutil.rmtree(self.folder / store, ignore_errors=True)
        env = self.env | env | {"XDG_CACHE_HOME": str(self.folder / store)}
        return timed(arguments, self.project.workspace, env)

    def through_each_interface(self, name):
        command, settings, _ = JOBS[name]
        settings = settings | {"fail_on_regime": "none"} if command == "probe" else settings
        repeated = "repeated" in name
        inputs = settings | {"probe": command != "validate", "cache": self.folder / "action"}
        env = action_environment(self.project, **inputs)
        return [
            self.run(command_line(command, settings), "command", repeated),
            self.run(library(command, settings), "library", repeated),
            self.run([ENTRYPOINT], "action", repeated, **env),
        ]

    def commands_alone(self, items):
        report = RECORDED | {"format": "json", "output": "report.json"}
        self.run(command_line("validate", report), "command")
        estimate = {"report": "report.json", "verdicts": LABELS, "verdict_column": "reply"}
        yield "estimate", self.run(command_line("estimate", estimate), "command")
        run = command_line("run", MODEL | {"judge": JUDGE, "data": LABELS, "output": "run.jsonl"})
        yield "run", self.run(run, "command")
        yield "run, repeated", self.run(run, "command", keep_store=True)
        if items <= 10_000:
            yield "improve", self.run(command_line("improve", LIVE), "command")
        if items <= 100:
            saved = {"runs_dir": "judgecal-results/probe"}
            yield "aggregate", self.run(command_line("aggregate", saved), "command")
            yield "--help", self.run(["-m", "judgecal", "--help"], "command")


def main():
    floor = median(timed(["-c", IMPORTS])[0] for _ in range(5))
    print(f"Importing the dependencies: {floor:.2f} s\n")
    print("| Job | Items | Command | Library | Action |\n|---|---|---|---|---|")

    def show(name, items, runs):
        cells = [f"{s:.2f} s ({s / floor:.1f}x), {mb:.0f} MB" for s, mb in runs]
        print(f"| {name} | {items:,} | {' | '.join([*cells, '', ''][:3])} |", flush=True)

    for items in map(int, sys.argv[1:] or SIZES):
        with (
            tempfile.TemporaryDirectory() as folder,
            FakeGitHub() as github,
            provider.running("instant") as url,
        ):
            bench = Bench(Path(folder), github, url, items)
            for name, (_, _, most) in JOBS.items():
                if items <= most:
                    show(name, items, bench.through_each_interface(name))
            for name, run in bench.commands_alone(items):
                show(name, items, [run])


if __name__ == "__main__":
    main()
