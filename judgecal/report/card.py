"""An item as plain JSON, which `templates/card.js` draws in the report and the labelling page.

A cell stays the text that the judge saw. The browser finds the conversations and lists in it, for
the few items in view.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NotRequired, TypedDict

from judgecal.core import names
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import JudgeInfo
from judgecal.core.values import printed_value, to_text

TEMPLATES = Path(__file__).with_name("templates")


class Card(TypedDict):
    input: str
    outputs: list[str]
    context: NotRequired[list[tuple[str, str]]]
    """The other columns, each with its name."""
    images: NotRequired[dict[str, str]]
    """By the mark that stands for it in a text: a data URL, or why the image is not shown."""
    remark: NotRequired[str]
    """What the card leaves out, and why."""


def asset(name: str) -> str:
    """A script or a style sheet, such as `card.js` and `shared.css`."""
    return (TEMPLATES / name).read_text(encoding="utf-8")


def columns_seen(data: Dataset, judges: Iterable[JudgeInfo]) -> list[str]:
    """The other columns that any of the judges is given, or else those of the usual names."""
    usual = list(names.context(dict.fromkeys(data.field_names(), "")))
    given = [usual if judge.columns is None else judge.columns for judge in judges] or [usual]
    return list(dict.fromkeys(name for columns in given for name in columns))


def card(item: Item, columns: Sequence[str]) -> Card:
    """`columns` are the names, or dotted paths, of the other columns to show."""
    shown = Card(input=_as_json(item.input), outputs=list(item.outputs))
    if context := [(n, _as_json(text)) for n in columns if (text := names.cell(item.fields, n))]:
        shown["context"] = context
    return shown


def _as_json(text: str) -> str:
    """A data frame saves a list as Python prints it."""
    is_printed = text.startswith(("['", "[{'", "{'")) and (value := printed_value(text))
    return to_text(value) if is_printed else text
