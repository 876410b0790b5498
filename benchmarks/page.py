"""Times a large recorded `check` beside another checkout's, and then its page in Chromium.

    python -m benchmarks.page OTHER_CHECKOUT [ITEMS]

A run's figure is the least CPU time of two tries. The page's are Chromium's own CPU times.
"""

import resource
import shutil
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.interfaces import command_line, labels, timed
from benchmarks.join import short
from tests.action.project import jsonl

STEPS = {
    "filter": "#items?label=fail&verdict=pass",
    "first search": "#items?q=shaky+answer",
    "next search": "#items?q=question+77",
}


def run(checkout, folder):
    settings = {"labels": folder / "labels.jsonl", "verdict_column": "reply", "out": folder / "out"}
    shutil.rmtree(folder / "out", ignore_errors=True)
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    _, megabytes = timed(command_line("check", settings), checkout)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]), megabytes


def browse(file):
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        session, spent = page.context.new_cdp_session(page), 0
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        for step, address in {"open": "", **STEPS}.items():
            before = page.locator("output").inner_text() if address else ""
            page.goto(file.as_uri() + address, timeout=120_000)
            changed = "before => document.querySelector('output').value !== before"
            while not page.evaluate(changed, before):
                page.wait_for_timeout(50)
            metrics = session.send("Performance.getMetrics")["metrics"]
            total = next(each["value"] for each in metrics if each["name"] == "TaskDuration")
            yield f"{step} {total - spent:.2f} s"
            spent = total


def main(other, size=100_000):
    for title, shape in (("of 1 kB", dict), ("short", short)):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            (folder / "labels.jsonl").write_text(jsonl(map(shape, labels(int(size)))))
            tries = [[run(each, folder) for each in (other, Path.cwd())] for _ in range(2)]
            (was, had), (now, has) = map(min, zip(*tries, strict=True))
            page = folder / "out/report.html"
            print(
                f"{int(size):,} {title}: {now:.1f} s ({now / was:.2f}), {has:.0f} MB "
                f"({has / had:.2f}); a page of {page.stat().st_size / 1e6:.0f} MB: "
                + ", ".join(browse(page)),
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
