"""Progress on stderr: a bar on a terminal, a few plain lines anywhere else."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from judgecal.core.concurrency import OnProgress

FIRST_LINE_AFTER = 5.0
LONGEST_SILENCE = 120.0
FEWEST_TO_FORECAST = 20  # The first replies include the start, and go one at a time.


def progress_display() -> AbstractContextManager[OnProgress]:
    return _bar() if sys.stderr.isatty() else nullcontext(PlainLines())


class PlainLines:
    """Doubles the gap between lines, so that a long run still writes only a few."""

    def __init__(self) -> None:
        self._start = time.monotonic()
        self._next_line = FIRST_LINE_AFTER

    def __call__(self, done: int, total: int) -> None:
        elapsed = time.monotonic() - self._start
        if done and elapsed >= self._next_line:
            self._next_line = elapsed + min(elapsed, LONGEST_SILENCE)
            line, rate = f"{done:,} of {total:,} replies", done / elapsed
            if done >= FEWEST_TO_FORECAST:
                line += f", {rate:.1f} a second, about {(total - done) / rate:.0f} s left"
            print(line, file=sys.stderr, flush=True)


@contextmanager
def _bar() -> Iterator[OnProgress]:
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

    columns = ("Asking", BarColumn(), MofNCompleteColumn(), "{task.fields[rate]:.1f}/s")
    with Progress(
        *columns, TimeRemainingColumn(), "left", console=Console(stderr=True), transient=True
    ) as bar:
        task_id = bar.add_task("", total=None, rate=0.0)
        start = time.monotonic()

        def show(done: int, total: int) -> None:
            rate = done / max(time.monotonic() - start, 0.1)
            bar.update(task_id, completed=done, total=total, rate=rate)

        yield show
