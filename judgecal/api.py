"""The library: `validate`, `compare`, `screen` and `probe`, each with a twin to await."""

import asyncio
import functools
import sys
from collections.abc import Callable, Coroutine, Mapping
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal, ParamSpec, Protocol, TypeVar, cast

from judgecal.config.settings import Settings
from judgecal.core.names import TABLE_FILES
from judgecal.core.specs import Rows
from judgecal.errors import InputError
from judgecal.prompts.parse import parse_prompt
from judgecal.results.probe import Probe
from judgecal.results.report import Report
from judgecal.results.screening import Screening
from judgecal.results.validation import Comparison, Validation

P = ParamSpec("P")
R = TypeVar("R", bound="ShownReport")


class Frame(Protocol):
    def to_dict(self, orient: Literal["records"]) -> Any: ...


JudgeSource = str | Path | Callable[..., object]
"""A prompt's file or text, or a function whose parameters are named as placeholders would be."""
LabelSource = str | Path | Rows | Frame
"""A label file, its rows, or a pandas data frame."""


class ShownReport(Report):
    def to_markdown(self) -> str:
        from judgecal.report.markdown import render_markdown

        return render_markdown(self)

    _repr_markdown_ = to_markdown


class ValidationReport(ShownReport):
    validation: Validation


class ComparisonReport(ValidationReport):
    comparison: Comparison


class ScreeningReport(ShownReport):
    screening: Screening


class ProbeReport(ShownReport):
    probe: Probe


async def validate_async(
    judge: JudgeSource | None = None, labels: LabelSource | None = None, **settings: object
) -> ValidationReport:
    """Measures a judge against human labels. With `verdicts` it needs no judge.

    `data`, `verdicts` and `verdicts_b` may be what `labels` may: a file, rows or a data frame.
    """
    if labels is None:
        raise InputError("`validate` needs `labels`: a file, a list of rows or a data frame.")
    return await _run(ValidationReport, {"probe": False, **settings}, judge=judge, labels=labels)


async def compare_async(
    judge: JudgeSource, judge_b: JudgeSource, labels: LabelSource, **settings: object
) -> ComparisonReport:
    """Validates the candidate `judge_b`, and compares it item by item with the baseline `judge`."""
    sources = {"judge": judge, "judge_b": judge_b, "labels": labels}
    return await _run(ComparisonReport, {"probe": False, **settings}, **sources)


async def screen_async(
    judge: JudgeSource, data: LabelSource, **settings: object
) -> ScreeningReport:
    """Runs the tests that need no labels on a sample of `data`. It does not validate the judge."""
    if settings.get("labels") is not None:
        raise InputError("`screen` takes no `labels`. Give them to `validate`.")
    return await _run(ScreeningReport, {"probe": False, **settings}, judge=judge, data=data)


async def probe_async(model: str, **settings: object) -> ProbeReport:
    """Names the regime in which a model picks numbers. It needs no labels."""
    return await _run(ProbeReport, {"model": model, **settings})


def _is_file(name: str, source: object) -> bool:
    """A string is a prompt's text if it has a line end or a brace, as no file's name does."""
    if isinstance(source, str):
        return name in TABLE_FILES or not ("\n" in source or "{" in source)
    return isinstance(source, Path)


def _in_memory(name: str, source: Any) -> Any:
    if isinstance(source, str):
        return parse_prompt(source, f"the text of {name}")
    return source.to_dict("records") if hasattr(source, "to_dict") else source


async def _run(kind: type[R], given: Mapping[str, object], **sources: Any) -> R:
    from judgecal.config.resolve import resolve, resolve_folder
    from judgecal.run.contents import planned_files, run_contents
    from judgecal.run.folder import RUN_FOLDER, RUN_RESULTS, Folder
    from judgecal.run.project import ProjectRun, run_project

    sources |= {name: given[name] for name in TABLE_FILES if given.get(name) is not None}
    given = {name: value for name, value in given.items() if name not in sources}
    files = {name: source for name, source in sources.items() if _is_file(name, source)}
    settings, bad_setting = Settings.parse_valid({**given, **files})
    if settings.functions:  # Here the user's own interpreter is the one that is running.
        settings = settings.with_defaults({"python": sys.executable})
    if settings.dry_run:
        raise InputError("A dry run gives no report. Use the command's --dry-run for a forecast.")
    if settings.project:
        raise InputError("The library runs one judge. For a project file, use `judgecal check`.")
    folder = Folder(resolve_folder(settings)) if "out" in settings.model_fields_set else None
    if folder:
        folder.clear(RUN_RESULTS)
    if bad_setting:
        raise bad_setting
    in_memory = {name: _in_memory(name, sources[name]) for name in sources if name not in files}
    project = resolve(settings, **in_memory)
    if folder:
        folder.check_writable(planned_files(project.checks))
    run = await run_project(project, folder=folder)
    assert isinstance(run, ProjectRun)
    if folder:
        folder.write(run_contents(run, settings.for_manifest(), folder), replacing=RUN_FOLDER)
    # With criteria, each of `parts` has the validation.
    return cast(R, (ShownReport if run.report.parts else kind).model_validate(dict(run.report)))


def _blocking(function: Callable[P, Coroutine[Any, Any, R]]) -> Callable[P, R]:
    """Runs it on a loop and a thread of its own, since a notebook's loop is already running."""

    @functools.wraps(function, assigned=("__doc__", "__module__"))
    def wait(*args: P.args, **kwargs: P.kwargs) -> R:
        loop = asyncio.new_event_loop()
        task = loop.create_task(function(*args, **kwargs))

        def run() -> R:
            with closing(loop):
                return loop.run_until_complete(task)

        def cancel() -> None:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(task.cancel)

        # After an interrupt the calls already sent are awaited, unless a second one comes.
        with ThreadPoolExecutor(1) as thread:
            result = thread.submit(run)
            try:
                return result.result()
            finally:
                try:
                    cancel()
                    futures.wait([result])
                finally:
                    cancel()

    wait.__name__ = wait.__qualname__ = function.__name__.removesuffix("_async")
    return wait


validate = _blocking(validate_async)
compare = _blocking(compare_async)
screen = _blocking(screen_async)
probe = _blocking(probe_async)
