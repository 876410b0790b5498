"""Label files whose items tell a simulated judge what to say, and a way to run the command."""

import json
import re
import subprocess
import sys

PROMPT = """You grade answers to questions. Fail an answer that is wrong.

Question: {{input}}
Answer: {{output}}

End with "Verdict: pass" or "Verdict: fail".
"""


def rows(tp=0, fp=0, fn=0, tn=0, unreadable=0):
    """Items that give this confusion matrix under `obedient`."""
    cells = [("pass", "up")] * tp + [("fail", "up")] * fp
    cells += [("pass", "down")] * fn + [("fail", "down")] * tn + [("fail", "mute")] * unreadable
    return [
        {"id": f"q{n}", "input": f"Question {n:06}?", "output": f"{n:06} <{cue:4}>", "label": label}
        for n, (label, cue) in enumerate(cells)
    ]


def obedient(call):
    """Follows each item's cue, and gives the probe's items their expected scores."""
    cue = re.findall(r"<(up|down|mute) *>", call.text)
    if not cue:
        from judgecal.probing.items import load_items

        return json.dumps({"scores": load_items(None).expected, "summary": "Mixed."})
    return {"up": "Verdict: pass", "down": "Verdict: fail", "mute": "Hard to say."}[cue[-1]]


def write_project(folder, items, prompt=PROMPT):
    """Returns the options that name the two files."""
    (folder / "judge.md").write_text(prompt)
    (folder / "labels.jsonl").write_text("".join(json.dumps(item) + "\n" for item in items))
    return ["--judge", "judge.md", "--labels", "labels.jsonl"]


def model_options(server):
    return ["--model", "openai:simulated", "--base-url", server.url]


def command(*arguments):
    """A later option replaces an earlier one, so that a test can override its fixture's."""
    words, kept = list(map(str, arguments)), {}
    while words:
        word = words.pop(0)
        has_value = word[:2] == "--" and "=" not in word and words and words[0][:2] != "--"
        key = word.partition("=")[0].replace("--no-fail", "--fail").replace("--no-probe", "--probe")
        kept[key if word[:2] == "--" else len(words)] = (
            [word, words.pop(0)] if has_value else [word]
        )
    return [sys.executable, "-m", "judgecal", *(word for each in kept.values() for word in each)]


def judgecal(folder, *arguments):
    return subprocess.run(command(*arguments), cwd=folder, capture_output=True, text=True)
