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


def run_or_forecast(
    work: Callable[[OnProgress], Coroutine[Any, Any, T | Forecast]],
    output: Output,
    render: Callable[[Forecast], str] = render_forecast,
) -> T:
    """Shows the work's progress. A dry run shows its forecast, and ends the command."""
    with progress_display() as on_progress:
        result = run_until_stopped(work(on_progress))
    if isinstance(result, Forecast):
        output.show(result, render)
        raise typer.Exit
    return result
