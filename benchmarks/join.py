"""Times a recorded run on joined files beside the same run on one file.

    python -m benchmarks.join [ITEMS ...]

It gives the least CPU time of two tries, which other work on the machine changes little.
"""

import random
import resource
import sys
import tempfile
from pathlib import Path

from benchmarks.interfaces import command_line, labels, timed
from tests.action.project import jsonl

SIZES = (25_000, 100_000)
TRIES = 2
TEXT = ("input", "output")
LAYOUTS = {
    # name: the columns of each file
    "One file": {"labels": ("id", *TEXT, "label", "reply")},
    "Two files, by id": {"labels": ("id", *TEXT, "label"), "verdicts": ("id", "reply")},
    "Three files, by id": {
        "labels": ("id", "label"),
        "data": ("id", *TEXT),
        "verdicts": ("id", "reply"),
    },
    "Two files, by text": {"labels": (*TEXT, "label"), "verdicts": (*TEXT, "reply")},
    "Two files, sliced": {
        "labels": ("id", *TEXT, "language", "label"),
        "verdicts": ("id", "reply"),
    },
}


def write(folder, rows, files):
    """Each file has an order of its own."""
    for setting, columns in files.items():
        shuffled = random.Random(setting).sample(rows, len(rows))
        text = jsonl({name: row[name] for name in columns} for row in shuffled)
        (folder / f"{setting}.jsonl").write_text(text)
    sliced = {"slice_by": "language"} if "language" in files.get("labels", ()) else {}
    return {setting: folder / f"{setting}.jsonl" for setting in files} | sliced


def cpu_time(settings):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, megabytes = timed(command_line("validate", settings | {"verdict_column": "reply"}))
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return sum(after[:2]) - sum(before[:2]), megabytes


def short(row):
    """With a bare verdict and little text, reading the rows is most of a run."""
    return row | {"output": row["output"][:60], "reply": row["reply"].split()[-1]}


def compare(title, rows):
    with tempfile.TemporaryDirectory() as scratch:
        runs = [write(Path(tempfile.mkdtemp(dir=scratch)), rows, each) for each in LAYOUTS.values()]
        tries = [list(map(cpu_time, runs)) for _ in range(TRIES)]
    best = list(map(min, zip(*tries, strict=True)))
    cells = (f"{time:.1f} s ({time / best[0][0]:.2f}), {mb:.0f} MB" for time, mb in best)
    print(f"| {len(rows):,} {title} | {' | '.join(cells)} |", flush=True)


def main(sizes):
    print(f"| Items | {' | '.join(LAYOUTS)} |\n|---{'|---' * len(LAYOUTS)}|")
    for size in sizes:
        rows = [
            {"id": f"item-{n}", "language": f"l{n % 6}", **row}
            for n, row in enumerate(labels(size))
        ]
        compare("of 1 kB", rows)
        compare("short", list(map(short, rows)))


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or SIZES)
