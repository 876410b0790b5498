"""Resolves one check whose items need no labels."""

from collections.abc import Sequence
from dataclasses import replace

from judgecal.config.project import CheckSettings, read_checks
from judgecal.config.resolve import resolve_checks
from judgecal.config.settings import Settings, pick
from judgecal.core.specs import Project, RunSpec
from judgecal.errors import InputError


def choose_check(options: Settings, name: str | None = None) -> list[CheckSettings]:
    """The parts of the check that the options give, or of one in the project file."""
    _, written, error = read_checks(options, [name] if name else [])
    if error:
        raise error
    if len(names := dict.fromkeys(each.name for each in written)) > 1:
        raise InputError(f"The project file has several checks. Name one: {', '.join(names)}.")
    return written


def resolve_unlabelled(written: Sequence[CheckSettings], *, needs_judge: bool = True) -> Project:
    """The items are those of `data`, or else of `labels`, which need not exist beside `data`."""
    parts = (replace(each, needs_labels=False, needs_judge=needs_judge) for each in written)
    return Project(tuple(resolve_checks(parts)), pick(RunSpec, written[0].settings))
