"""Opens label files in the working folder, as `judgecal label` does."""

import json
from pathlib import Path

from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.config.unlabelled import choose_check, resolve_unlabelled
from judgecal.data.load import load_data
from judgecal.labelling.file import LabelFile
from judgecal.run.unlabelled import load_unlabelled

PASS, FAIL = {"": "pass"}, {"": "fail"}
ITEMS = [{"id": f"q{n}", "input": f"Question {n}?", "output": f"Answer {n}"} for n in range(6)]


def write_lines(path, records):
    Path(path).write_text("".join(json.dumps(each) + "\n" for each in records))


def load(labels, records=ITEMS, **given):
    """`records` become the data, unless `data` names a file."""
    if "data" not in given:
        write_lines("data.jsonl", records)
    if not Path("judge.md").exists():
        Path("judge.md").write_text("Is the answer right?")
    usual = {"judge": "judge.md", "model": "openai:simulated", "data": "data.jsonl"}
    settings = {k: v for k, v in {**usual, "labels": labels, **given}.items() if v}
    return load_unlabelled(resolve_unlabelled(choose_check(Settings.parse(settings))))


def opened(labels, content=None, records=ITEMS, **given):
    """The file, and the data's items."""
    if content is not None:
        Path(labels).write_bytes(content if isinstance(content, bytes) else content.encode())
    loaded = load(labels, records, **given)
    return LabelFile.of(loaded), loaded.data.items


def checked(name, **given):
    """The items and labels as `check` reads them."""
    settings = Settings.parse({"judge": "judge.md", "model": "openai:x", "labels": name, **given})
    check = resolve(settings).checks[0]
    return load_data(check.data, check.label_readings)
