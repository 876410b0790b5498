"""How often `improve` claims a gain for a simulated judge that no edit can help.

python -m benchmarks.improve_false_gains
"""

import asyncio
import itertools
import json
import random
import tempfile
from pathlib import Path

from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.improve.search import improve_prompt
from tests.fakes.judges import obedient, rows, write_project
from tests.fakes.provider import FakeProvider

RUNS = 200


def deaf_judge(seed):
    """Errs on a fifth of its calls, afresh for each wording, so that some edits look good."""

    rules = itertools.count()

    def answer(call):
        chance = random.Random(f"{seed} {call.text}")
        if "<mistakes>" in call.text:
            return json.dumps({"diagnosis": "", "find": "", "replace": f"Rule {next(rules)}."})
        passes = ("pass" in obedient(call)) != (chance.random() < 0.2)
        return f"Verdict: {'pass' if passes else 'fail'}"

    return answer


def improve(folder, seed):
    with FakeProvider(deaf_judge(seed)) as server:
        settings = Settings(
            model="openai:simulated",
            base_url=server.url,
            judge=folder / "judge.md",
            labels=folder / "labels.jsonl",
            check_bias="none",
            no_cache=True,
            seed=seed,
        )
        project = resolve(settings)
        editor = project.checks[0].candidate.model
        return asyncio.run(improve_prompt(project, settings.judge, editor))


def main():
    print("| Items | Runs | Reached the test | Claimed a gain |\n|---|---|---|---|")
    for items in (90, 300):
        with tempfile.TemporaryDirectory() as folder:
            write_project(Path(folder), rows(tp=items // 2, tn=items // 2))
            found = [improve(Path(folder), seed) for seed in range(RUNS)]
        tested, claimed = sum(bool(f.test) for f in found), sum(bool(f.diff) for f in found)
        print(f"| {items} | {RUNS} | {tested / RUNS:.1%} | {claimed / RUNS:.1%} |", flush=True)


if __name__ == "__main__":
    main()
