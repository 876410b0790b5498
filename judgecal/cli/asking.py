"""Runs the part of a command that makes calls."""

from collections.abc import Callable, Coroutine
from typing import Any, TypeVar

import typer

from judgecal.cli.output import Output
from judgecal.core.concurrency import OnProgress, run_until_stopped
from judgecal.report.markdown import render_forecast
from judgecal.report.progress import progress_display
from judgecal.results.usage import Forecast

T = TypeVar("T")


def run_with_progress(work: Callable[[OnProgress], Coroutine[Any, Any, T]]) -> T:
    with progress_display() as on_progress:
        return run_until_stopped(work(on_progress))


def run_or_forecast(
    work: Callable[[OnProgress], Coroutine[Any, Any, T | Forecast]], output: Output
) -> T:
    """A dry run shows its forecast, and ends the command."""
    result = run_with_progress(work)
    if isinstance(result, Forecast):
        output.show(result, render_forecast)
        raise typer.Exit
    return result
