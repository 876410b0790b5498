"""What each command does. Importing this loads numpy, so `app` does it only when one runs."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import typer

from judgecal.analysis.decisions import dropped, exit_code
from judgecal.cli.asking import run_or_forecast
from judgecal.cli.options import Given
from judgecal.cli.output import Output
from judgecal.config.base import read_base_file, with_bases
from judgecal.config.project import (
    NOTHING_TO_RUN,
    CheckSettings,
    for_manifest,
    project_path,
    read_checks,
)
from judgecal.config.resolve import resolve, resolve_checks, resolve_data, resolve_folder
from judgecal.config.settings import Settings, pick
from judgecal.core.concurrency import run_until_stopped
from judgecal.core.reading import ReadingSpec
from judgecal.core.specs import FolderSpec, InputFile, Project, RunSpec
from judgecal.errors import InputError
from judgecal.probing.files import load_runs
from judgecal.probing.items import load_items
from judgecal.probing.measure import measure_probe
from judgecal.report.headline import heading
from judgecal.report.markdown import render_markdown, render_probe
from judgecal.report.pass_rate import render_pass_rate
from judgecal.results.report import Gate, Report
from judgecal.run import files
from judgecal.run.check import NoRegimeError
from judgecal.run.contents import planned_files, probe_contents, run_contents
from judgecal.run.estimate import estimate_pass_rate
from judgecal.run.folder import PROBE_FILES, PROBE_RESULTS, RUN_FOLDER, RUN_RESULTS, Folder
from judgecal.run.project import ProjectRun, run_project

_OUTPUTS = {"report.json", "report.md", "REPORT.md"}
"""The files of a run folder that --output may name as well."""


def check(
    given: Given, output: Output, names: Sequence[str] = (), base: Path | None = None
) -> None:
    options, error = Settings.parse_valid(given)
    settings, written, bad_project = read_checks(options, names)
    error = error or bad_project
    if project_path(options) and not (settings.project or options.model):
        error = error or InputError(NOTHING_TO_RUN)
    folder = _prepare(settings, written, output, RUN_RESULTS, error)
    checks = resolve_checks(written)
    gone = []
    if base:
        bases = read_base_file(base, options)
        checks, left = with_bases(checks, written, bases, base)
        gone = [dropped(name or "the base's", bases[name].criterion) for name in left if not names]
    project = Project(tuple(checks), pick(RunSpec, settings))
    _check(project, settings, written, output, folder, gone)


def validate(given: Given, output: Output) -> None:
    settings, folder = _start(given, output, RUN_RESULTS if given.get("out") else ())
    _check(resolve(settings), settings, [CheckSettings(settings)], output, folder)


def _check(
    project: Project,
    settings: Settings,
    written: Sequence[CheckSettings],
    output: Output,
    folder: Folder | None,
    not_run: Sequence[Report] = (),
) -> None:
    if folder:
        _check_writable(folder, planned_files(project.checks), output)
    whole = replace(_run(project, output, folder), not_run=not_run)
    try:
        if folder:
            contents = run_contents(whole, for_manifest(settings, written), folder)
            folder.write(contents, replacing=RUN_FOLDER)
    finally:
        _show_report(whole.report, output, folder)
    if folder:
        print(f"The full report: {folder.path / 'report.html'}", file=sys.stderr)
    _exit(
        [
            *((run.report.gate, run.check.gate.fail) for run in whole.runs),
            *((each.gate, settings.fail) for each in not_run),
        ]
    )


def probe(given: Given, output: Output) -> None:
    settings, folder = _start(given, output, PROBE_RESULTS)
    if folder:
        _check_writable(folder, PROBE_FILES, output)
    try:
        whole = _run(resolve(settings), output)
    except NoRegimeError as error:
        if folder:
            folder.write(probe_contents(error.runs, None), replacing=PROBE_FILES)
        raise
    report = whole.report
    try:
        if folder:
            contents = probe_contents(whole.runs[0].probe_runs, report.probe, heading(report))
            folder.write(contents, replacing=PROBE_FILES)
    finally:
        _show_report(report, output, folder)
    _exit([(report.gate, settings.fail)])


def aggregate(runs_dir: Path, items_file: Path | None, out: Path, encoding: str | None) -> None:
    folder = Folder(FolderSpec(out, {"items": items_file} if items_file else {}))
    if not files.is_among(out, [runs_dir]):  # beside the runs, it says which items they scored
        folder.clear(PROBE_RESULTS)
    items = load_items(InputFile(items_file, encoding) if items_file else None)
    runs = load_runs(runs_dir, items)
    folder.clear(PROBE_RESULTS)
    folder.check_writable(PROBE_RESULTS)
    probe = measure_probe(items, runs)
    Output().show(probe, render_probe)
    folder.write(probe_contents([], probe), replacing=())


def estimate(
    given: Given, report: Path, verdicts: Path, output: Output, *, same_pool: bool
) -> None:
    report = report / "report.json" if report.is_dir() else report
    output.prepare([report, verdicts])
    settings = Settings.parse(given)
    data = resolve_data(InputFile(verdicts, settings.encoding), settings)
    work = estimate_pass_rate(
        report,
        data,
        pick(ReadingSpec, settings),
        settings.max_unscored,
        settings.cluster_by,
        same_pool=same_pool,
    )
    output.show(run_until_stopped(work), render_pass_rate)


def _start(given: Given, output: Output, results: Sequence[str]) -> tuple[Settings, Folder | None]:
    settings, error = Settings.parse_valid(given)
    return settings, _prepare(settings, [CheckSettings(settings)], output, results, error)


def _prepare(
    settings: Settings,
    checks: Sequence[CheckSettings],
    output: Output,
    results: Sequence[str],
    error: InputError | None,
) -> Folder | None:
    """Removes the last run's results before anything can stop this one, even a bad option."""
    spec = resolve_folder(settings, checks)
    folder = Folder(spec) if results and not settings.dry_run else None
    if folder:
        folder.clear(results)
    output.prepare(spec.inputs.values())
    if error:
        raise error
    return folder


def _check_writable(folder: Folder, names: Sequence[str], output: Output) -> None:
    if folder.has_name(output.path, set(names) - _OUTPUTS):
        raise InputError(f"{output.path} is a file of the run folder. Give --output another.")
    folder.check_writable(names)


def _run(project: Project, output: Output, folder: Folder | None = None) -> ProjectRun:
    return run_or_forecast(partial(run_project, project, folder=folder), output)


def _show_report(report: Report, output: Output, folder: Folder | None) -> None:
    if output.is_a_screen:
        from rich.console import Console

        from judgecal.report.terminal import print_report

        print_report(report, Console())
    else:
        output.show(report, render_markdown)
    if folder and output.path and folder.has_name(output.path, _OUTPUTS):
        files.record_checksum(output.path)


def _exit(results: Sequence[tuple[Gate, bool]]) -> None:
    if code := exit_code(results):
        raise typer.Exit(code)
