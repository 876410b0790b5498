"""Gives a command its options straight from the settings, so that the two cannot differ."""

import functools
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any, cast

import typer
from pydantic.fields import FieldInfo

from judgecal.config.settings import Settings, group_of
from judgecal.core.names import INPUT_FILES, option_name

Command = Callable[..., None]
Given = Mapping[str, object]
"""The options as typed. A command parses them once it has removed its earlier results."""

USUAL = ("judge", "labels", "data", "model", "verdicts", "threshold", "max_cost", "dry_run")
"""The options that `--help` lists first."""


def named(*groups: str, without: Iterable[str] = ()) -> list[str]:
    """The settings in these groups."""
    fields = Settings.model_fields
    return [name for name in fields if group_of(fields[name]) in groups and name not in without]


def with_settings(names: Iterable[str], **presets: object) -> Callable[[Command], Command]:
    """Replaces a command's first parameter, `given`, with an option for each name."""
    options = {name: _option(name, Settings.model_fields[name]) for name in names}
    usual = [options[name] for name in USUAL if name in options]
    others = [option for name, option in options.items() if name not in USUAL]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in options}
            chosen = {name: value for name, value in given.items() if value is not None}
            command(presets | chosen, **arguments)

        _, *own = inspect.signature(command).parameters.values()
        own = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in own]
        cast(Any, run).__signature__ = inspect.Signature([*usual, *own, *others])
        return run

    return decorate


def _option(name: str, field: FieldInfo) -> inspect.Parameter:
    """Values stay text here: `Settings` checks them, with the same messages as in the Action."""
    flag, is_switch = f"--{option_name(name)}", field.annotation is bool
    if is_switch and field.default:
        flag += f"/--no-{option_name(name)}"
    default = ",".join(field.default) if isinstance(field.default, tuple) else field.default
    shown = "" if is_switch or default in (None, "") else f" Default: {default}."
    option = typer.Option(
        flag,
        help=f"{field.description}{shown}",
        rich_help_panel=None if name in USUAL else group_of(field),
        show_default=False,
        metavar="" if is_switch else "FILE" if name in INPUT_FILES else "VALUE",
    )
    annotation = Annotated[bool | None, option] if is_switch else Annotated[str | None, option]
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
