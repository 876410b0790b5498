"""Refuses an option that is given twice, of which only the last would count."""

from copy import copy
from typing import Any

from typer.core import TyperGroup

from judgecal.errors import InputError

_SECOND = ("judge", "verdicts", "verdict_column")
"""Each has a twin that ends in `-b`."""


class OneValueEach(TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if command:
            _refuse_repeats(command, rest)
        return name, command, rest


def _refuse_repeats(command: Any, args: list[str]) -> None:
    """Parses the arguments with a copy of the command that keeps every value."""
    single = {p.name: p for p in command.params if p.param_type_name == "option" and not p.multiple}
    listing = copy(command)
    listing.params = list(map(copy, single.values()))
    for each in listing.params:
        each.multiple = True
    context = command.context_class(listing, ignore_unknown_options=True)
    given, _, _ = listing.make_parser(context).parse_args(list(args))
    for name, option in single.items():
        if len(set(given.get(name, ()))) > 1:
            flags = " and ".join([*option.opts, *option.secondary_opts])
            problem = "are both given" if option.secondary_opts else "is given more than once"
            raise InputError(f"{flags} {problem}. {_remedy(name, option.opts[0], single)}")


def _remedy(name: str, flag: str, options: dict[str, Any]) -> str:
    from judgecal.config.project import LISTS

    if name in ("model", "model_b"):
        command = "" if "models" in options else "`judgecal check` with "
        return f"To choose among several models, use {command}`--models a,b`."
    if name in _SECOND and f"{name}_b" in options:
        return f"To compare two, give the candidate as `{flag}-b`."
    if name in (*LISTS, "slice_by"):
        return "Give it once, with commas between the values."
    return "Keep one."
