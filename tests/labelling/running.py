"""The real `label` command in a process of its own, and files for it."""

import csv
import json
import random
import signal
import subprocess
import uuid

import httpx

from tests.fakes.judges import command

RECORDED = ["--data", "traces.jsonl", "--verdicts", "verdicts.jsonl", "--labels", "labels.csv"]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def write_traces(folder, count, wrong=0.05):
    """Sums, of which 30% are off by one. Each also cues a simulated judge, as `obedient` reads."""
    rng, traces, verdicts = random.Random(0), [], []
    for n in range(count):
        is_right = rng.random() < 0.7
        passes = is_right != (rng.random() < wrong)
        output = f"{2 * n + (not is_right)} <{'up' if passes else 'down'}>"
        traces.append({"id": f"t{n}", "input": f"What is twice {n}?", "output": output})
        verdicts.append(
            {"id": f"t{n}", "verdict": "pass" if passes else "fail", "reasoning": f"SECRET {n}"}
        )
    write_lines(folder / "traces.jsonl", traces)
    write_lines(folder / "verdicts.jsonl", verdicts)
    return {each["id"]: each["verdict"] for each in verdicts}


def truth(output):
    return "fail" if int(output.split()[0]) % 2 else "pass"


def saved(folder, name="labels.csv"):
    with (folder / name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


class Labelling:
    def __init__(self, folder, *options, env=None, program=None):
        options = ["label", *options, *["--no-browser"] * (env is None)]
        self.process = subprocess.Popen(
            [program, *options] if program else command(*options),
            cwd=folder,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        line = self.process.stdout.readline()
        assert line.startswith("Label at "), self.process.communicate()[1]
        self.address = line.split()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop(signal.SIGKILL)

    def stop(self, number=signal.SIGINT):
        """Returns what it has said."""
        if self.process.returncode is None:
            self.process.send_signal(number)
            self.said = self.process.communicate()[1]
        return self.said


class Tab:
    """Sends what the page would."""

    _client = httpx.Client(
        trust_env=False, verify=False, headers={"connection": "close"}, timeout=60
    )

    def __init__(self, address):
        self.address, self.name, self.view = address, str(uuid.uuid4()), {"turn": 0}
        self.send("show")

    def setup(self):
        return self._client.get(f"{self.address}setup").json()

    def send(self, kind, *labels, note=""):
        turn = self.view["turn"]
        action = {"kind": kind, "tab": self.name, "turn": turn, "labels": labels, "note": note}
        self.view = (
            self._client.post(f"{self.address}action", json=action).raise_for_status().json()
        )
        return self.view

    @property
    def id(self):
        return self.view["item"] and self.view["heading"].removeprefix("Item ")

    def label_truly(self, count):
        """Returns the items' ids."""
        ids = []
        for _ in range(count):
            ids.append(self.id)
            assert not self.send("label", truth(self.view["item"]["card"]["outputs"][0]))["message"]
        return ids
