"""A simulated judge with faults that its prompt can cure, and a simulated editor for it."""

import json
import random
import re
import threading
from collections import Counter
from dataclasses import dataclass, field

PROMPT = """You grade answers to questions. Fail an answer that is wrong.

Source: {{context}}
Question: {{input}}
Answer: {{output}}

End with "Verdict: pass" or "Verdict: fail".
"""


@dataclass(frozen=True)
class Fault:
    mark: str
    """In the text of each item that the judge gets wrong."""
    column: str
    label: str
    clue: str
    """What an editor has to see to think of the rule."""
    rule: str
    note: str = ""


UNITS = Fault("kilometres", "output", "pass", "kilometres", "An answer in metric units is right.")
STALE = Fault("withdrawn", "context", "fail", "withdrawn", "Trust no source that was retracted.")
REFUND = Fault(
    "voucher",
    "output",
    "fail",
    "needs approval",
    "Fail any offer of credit.",
    note="A gift like that needs approval from a manager.",
)
FAULTS = UNITS, STALE, REFUND


def items(count, faults, share, seed=0, passing=0.5, cluster=1):
    """Each fault is in about `share` of the items, and in whole clusters."""
    chance, rows = random.Random(seed), []
    for number in range(count):
        if number % cluster == 0:
            fault = dict(enumerate(faults)).get(int(chance.random() / share))
        label = fault.label if fault else "pass" if chance.random() < passing else "fail"
        looks_good = (label == "pass") != bool(fault)
        row = {
            "id": f"q{number}",
            "context": "A manual",
            "input": f"Question {number // cluster:06}?",
            "output": f"{number:06} <{'up' if looks_good else 'down':4}>",
            "label": label,
        }
        if fault:
            row[fault.column] += f" {fault.mark}"
        rows.append(row | ({"label_note": fault.note} if fault and fault.note else {}))
    return rows


def is_for_the_editor(call):
    return "<mistakes>" in call.text


@dataclass
class Simulation:
    """Answers as the judge or as the editor, each from the text of its call alone."""

    seed: int = 0
    slips: float = 0.0
    """The share of verdicts that are reversed, afresh for each wording and question."""
    jitter: float = 0.0
    """The share that are reversed afresh on each call."""
    insight: float = 1.0
    """The chance that the editor acts on a clue. Otherwise it writes a rule that does nothing."""
    calls: Counter = field(default_factory=Counter)
    lock: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, call):
        with self.lock:
            self.calls[call.text] += 1
            afresh = random.Random(f"{self.seed} {self.calls[call.text]} {call.text}")
        return (self.edit if is_for_the_editor(call) else self.judge)(call.text, afresh)

    def judge(self, text, afresh):
        instructions, _, item = text.rpartition("Source: ")
        passes = "<up" in item
        passes ^= any(fault.mark in item and fault.rule in instructions for fault in FAULTS)
        passes ^= (
            random.Random(f"{self.seed} {text.partition('Answer: ')[0]}").random() < self.slips
        )
        passes ^= afresh.random() < self.jitter
        return f"Verdict: {'pass' if passes else 'fail'}"

    def edit(self, text, afresh):
        """One rule a call, for a clue in the mistakes; the more of them have it, the likelier."""
        prompt, mistakes = (
            re.search(f"<{tag}>(.*)</{tag}>", text, re.S)[1] for tag in ("prompt", "mistakes")
        )
        rules = [
            f.rule for f in FAULTS if f.rule not in prompt for _ in re.findall(f.clue, mistakes)
        ]
        sees = rules and afresh.random() < self.insight
        rule = afresh.choice(rules) if sees else f"Mind point {afresh.randrange(10**6)} as well."
        return json.dumps({"diagnosis": "A rule is missing.", "find": "", "replace": rule})
