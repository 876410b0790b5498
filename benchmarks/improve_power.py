"""What `improve` proves for a simulated judge and editor, beside an earlier commit.

    python -m benchmarks.improve_power COMMIT [TABLE ...] [--runs N]

Both run as the command, in a process of their own. The simulation answers in place of
`Model.ask_all`, since the tables take some millions of calls.
"""

import argparse
import contextlib
import io
import json
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from types import SimpleNamespace

ROOT = Path(__file__).resolve().parents[1]
faulty = SimpleNamespace(**runpy.run_path(str(ROOT / "tests/fakes/faulty.py")))
ONE, THREE = faulty.FAULTS[:1], faulty.FAULTS

# Each case has the arguments of `faulty.items`, and then those of `faulty.Simulation`.
NOISY = {"slips": 0.05, "insight": 0.7}
TABLES = {
    "one": [({"count": n, "faults": ONE, "share": 0.15}, NOISY) for n in (100, 150, 225)],
    "steady": [({"count": n, "faults": ONE, "share": 0.1}, {}) for n in (80, 120, 180)],
    "three": [({"count": 300, "faults": THREE, "share": 0.1}, each) for each in ({}, NOISY)],
    "false": [
        ({"faults": (), "share": 1, **data}, {"slips": slips})
        for data, slips in [
            ({"count": 90}, 0.2),
            ({"count": 180, "passing": 0.9}, 0.1),
            ({"count": 180, "cluster": 5}, 0.2),
        ]
    ],
}


def run_case(data, behaviour, seed):
    """Whether a gain was claimed, how many faults its diff cures, and the calls."""
    from judgecal.cli.app import app
    from judgecal.models.calls import Reply
    from judgecal.models.model import Model

    simulation, known = faulty.Simulation(seed, **behaviour), {}

    async def ask_all(self, requests, count, on_reply=None):
        replies = []
        for index, request in enumerate(requests):
            text = "\n".join(message.content for message in request.messages)
            if (text, request.repeat) not in known:
                known[text, request.repeat] = Reply(simulation(SimpleNamespace(text=text)))
            replies.append(known[text, request.repeat])
            if on_reply:
                on_reply(index, replies[-1])
        return replies

    Model.ask_all = ask_all
    Path("judge.md").write_text(faulty.PROMPT)
    Path("labels.json").write_text(json.dumps(faulty.items(**data, seed=seed)))
    options = "--judge judge.md --labels labels.json --model openai:simulated --no-cache"
    options += f" --base-url http://127.0.0.1:9 --check-bias none --format json --seed {seed}"
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        app(["improve", *options.split()], standalone_mode=False)
    found = json.loads(printed.getvalue())
    cured = sum(fault.rule in (found["diff"] or "") for fault in data["faults"])
    return bool(found["test"] and found["test"]["holds"]), cured, len(known)


def measure(table, runs):
    for data, behaviour in TABLES[table]:
        claims, cured, calls = zip(
            *(run_case(data, behaviour, n) for n in range(runs)), strict=True
        )
        whole = mean(
            claim and n == len(data["faults"]) for claim, n in zip(claims, cured, strict=True)
        )
        case = {name: value for name, value in data.items() if name != "faults"} | behaviour
        figures = f"{mean(claims):.1%} | {whole:.1%} | {mean(cured):.2f} | {mean(calls):,.0f}"
        print(f"| {case} | {figures} |", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("commit")
    parser.add_argument("tables", nargs="*", default=TABLES)
    parser.add_argument("--runs", type=int, default=200)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        earlier = Path(scratch, "earlier")
        subprocess.run(["git", "clone", "--quiet", ROOT, earlier], check=True)
        subprocess.run(["git", "checkout", "--quiet", given.commit], cwd=earlier, check=True)
        for table in given.tables:
            trees = {} if table == "false" else {given.commit: earlier}
            for name, tree in (trees | {"now": ROOT}).items():
                print(f"\n| {table}, {name} | Claimed | All cured | Faults cured | Calls |")
                print("|---|---|---|---|---|", flush=True)
                code = f"import runpy; runpy.run_path({__file__!r})['measure']{table, given.runs}"
                env = os.environ | {"PYTHONPATH": str(tree)}
                subprocess.run([sys.executable, "-c", code], cwd=scratch, env=env, check=True)


if __name__ == "__main__":
    main()
