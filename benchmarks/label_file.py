"""Times saving one label, by the label file's format and rows and by the size of the pool."""

import json
import random
import statistics
import tempfile
import time
from pathlib import Path

from judgecal.config.settings import Settings
from judgecal.config.unlabelled import choose_check, resolve_unlabelled
from judgecal.labelling.file import LabelFile
from judgecal.run.unlabelled import load_unlabelled

SAVES = 30


def write_pool(path: Path, size: int) -> None:
    rng = random.Random(0)
    words = ["".join(rng.choices("etaoinshrdlu", k=5)) for _ in range(5_000)]
    with path.open("w") as stream:
        for number in range(size):
            input_, output = (" ".join(rng.choices(words, k=count)) for count in (30, 130))
            row = {"id": f"q{number}", "input": input_, "output": output, "verdict": "pass"}
            print(json.dumps(row), file=stream)


def save_times(data: Path, labels: Path, rows: int) -> tuple[float, float]:
    """The medians of CPU time and of wall time, in milliseconds."""
    labels.unlink(missing_ok=True)
    settings = Settings.parse({"data": data, "labels": labels, "verdict_column": "verdict"})
    loaded = load_unlabelled(resolve_unlabelled(choose_check(settings)))
    file, items = LabelFile.of(loaded), loaded.data.items
    file.add_blank((item, "code") for item in items[:rows])
    cpu, wall = [], []
    for item in items[rows : rows + SAVES]:
        started = time.process_time(), time.perf_counter()
        file.put(item, {"": "pass"}, code="code")
        cpu.append(time.process_time() - started[0])
        wall.append(time.perf_counter() - started[1])
    return 1000 * statistics.median(cpu), 1000 * statistics.median(wall)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.jsonl")
        for pool, rows in ((1_000, 200), (100_000, 200), (5_000, 3_000)):
            write_pool(data, pool)
            for suffix in ("csv", "jsonl", "xlsx"):
                cpu, wall = save_times(data, Path(folder, f"labels.{suffix}"), rows)
                times = f"{cpu:.1f} ms of CPU, {wall:.1f} ms in all"
                print(f"pool {pool:>7,}, {rows:>5,} rows, {suffix:5}: {times}")


if __name__ == "__main__":
    main()
