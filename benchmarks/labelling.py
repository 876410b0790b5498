"""Times the labelling page's start beside a recorded `validate`, and the saving of a label.

    python -m benchmarks.labelling [ITEMS ...]

It gives CPU time, which other work on the machine changes little, and the wall time of a save.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

import psutil

from benchmarks.interfaces import labels
from benchmarks.join import TEXT, cpu_time, short, write
from tests.labelling.running import Labelling, Tab

SIZES = (1_000, 100_000)
SAVES = 100
LAYOUTS = {
    # name: the columns of each file
    "One file": {"data": ("id", *TEXT, "reply")},
    "Data and verdicts": {"data": ("id", *TEXT), "verdicts": ("id", "reply")},
    "The label file is the pool": {"labels": ("id", *TEXT, "reply")},
}


def labelling(folder, settings):
    """CPU seconds until the first item, then a save's mean CPU and median wall milliseconds."""
    settings = {"labels": "new.csv", "verdict-column": "reply"} | settings
    with Labelling(folder, *(f"--{name}={value}" for name, value in settings.items())) as run:
        tab, process, waits = Tab(run.address), psutil.Process(run.process.pid), []
        ready = sum(process.cpu_times()[:2])
        for _ in range(SAVES if "data" in settings else SAVES // 10):
            is_sound = "sound" in tab.view["item"]["card"]["outputs"][0]
            start = time.perf_counter()
            problem = tab.send("label", "pass" if is_sound != (len(waits) % 9 == 0) else "fail")[
                "message"
            ]
            waits.append(time.perf_counter() - start)
            assert not problem, problem
        saving = (sum(process.cpu_times()[:2]) - ready) / len(waits)
    return ready, 1000 * saving, 1000 * statistics.median(waits)


def compare(title, rows):
    for name, files in LAYOUTS.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder, (first, *_) = Path(scratch), files
            labelled = {"labels": (*files[first], "label")} | dict(list(files.items())[1:])
            validate, _ = cpu_time(write(folder, rows, labelled))
            ready, cpu, wall = labelling(folder, write(folder, rows, files))
        print(
            f"| {title} | {name} | {validate:.1f} s | {ready:.1f} s ({ready / validate:.2f}) "
            f"| {cpu:.0f} ms | {wall:.0f} ms |",
            flush=True,
        )


def main(sizes):
    print("| Items | Files | `validate` | Page ready | A save, mean CPU | A save, median wait |")
    print("|---|---|---|---|---|---|")
    for size in sizes:
        rows = [{"id": f"item-{n}", **row} for n, row in enumerate(labels(size))]
        compare(f"{size:,} of 1 kB", rows)
        compare(f"{size:,} short", list(map(short, rows)))


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or SIZES)
