"""What each command does. Importing this loads numpy, so `app` does it only when one runs."""

import sys
from pathlib import Path

import typer

from judgecal.cli.demo import DEMO_NOTE
from judgecal.cli.output import Output
from judgecal.config.settings import Settings
from judgecal.core.concurrency import run_until_stopped
from judgecal.errors import InputError
from judgecal.improve.report import render_improvement
from judgecal.improve.search import improve_prompt
from judgecal.probing.files import load_runs, write_aggregate
from judgecal.probing.items import load_items
from judgecal.probing.measure import measure_probe
from judgecal.report.markdown import (
    render_forecast,
    render_markdown,
    render_pass_rate,
    render_probe,
)
from judgecal.report.progress import progress_display
from judgecal.results.report import Report
from judgecal.results.usage import Forecast
from judgecal.run.check import NoRegimeError, Run, run_check
from judgecal.run.estimate import estimate_pass_rate
from judgecal.run.folder import (
    prepare_folder,
    prepare_run_folder,
    write_probe_folder,
    write_probe_report,
    write_run_folder,
)


def check(settings: Settings, output: Output, keeps_folder: bool = True) -> None:
    if keeps_folder and not settings.dry_run:
        prepare_run_folder(settings.out)
    run = _run(settings, output)
    if keeps_folder:
        write_run_folder(run, settings.out)
    _show_report(run.report, output)
    if keeps_folder:
        print(f"The full report: {settings.out / 'report.html'}", file=sys.stderr)
    _exit_by_the_gate(run)


def probe(settings: Settings, output: Output) -> None:
    if not settings.dry_run:
        prepare_folder(settings.out)
    try:
        run = _run(settings, output)
    except NoRegimeError as error:
        write_probe_folder(settings.out, error.runs, None)
        raise
    write_probe_folder(settings.out, run.probe_runs, run.report)
    _show_report(run.report, output)
    _exit_by_the_gate(run)


def aggregate(runs_dir: Path, items_file: Path | None, out: Path) -> None:
    items = load_items(items_file)
    runs = load_runs(runs_dir, items)
    probe = measure_probe(items, runs)
    prepare_folder(out)
    write_aggregate(out, probe)
    write_probe_report(out, probe)
    Output().show(probe, render_probe)


def estimate(settings: Settings, report: Path, verdicts: Path, output: Output) -> None:
    _prepare(output, settings, report, verdicts)
    rate = run_until_stopped(estimate_pass_rate(report, verdicts, settings))
    output.show(rate, render_pass_rate)


def improve(settings: Settings, output: Output) -> None:
    _prepare(output, settings)
    with progress_display() as on_progress:
        improvement = run_until_stopped(improve_prompt(settings, on_progress))
    output.show(improvement, render_improvement)


def demo(settings: Settings) -> None:
    check(settings, Output())
    print(f"\n{DEMO_NOTE}", file=sys.stderr)


def _run(settings: Settings, output: Output) -> Run:
    _prepare(output, settings)
    with progress_display() as on_progress:
        run = run_until_stopped(run_check(settings, on_progress=on_progress))
    if isinstance(run, Forecast):
        output.show(run, render_forecast)
        raise typer.Exit
    return run


def _prepare(output: Output, settings: Settings, *inputs: Path) -> None:
    """Refuses, before any call, a file that cannot or must not be written."""
    if not output.path:
        return
    read = [*inputs, *(value for _, value in settings if isinstance(value, Path))]
    if output.path.is_dir() or output.path.resolve() in [path.resolve() for path in read]:
        raise InputError(f"{output.path} is a folder or an input. Give --output a new file.")
    if output.path.suffix.lower() == ".html":
        raise InputError("--output takes Markdown or JSON. For report.html, set --out to a folder.")
    if not output.path.exists():
        prepare_folder(output.path.parent)


def _show_report(report: Report, output: Output) -> None:
    if output.is_a_screen:
        from rich.console import Console

        from judgecal.report.terminal import print_report

        print_report(report, Console())
    else:
        output.show(report, render_markdown)


def _exit_by_the_gate(run: Run) -> None:
    if run.settings.fail and not run.report.gate.passed:
        raise typer.Exit(1)
