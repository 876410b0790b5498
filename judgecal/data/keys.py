"""What tells one item from another: its ids and its text, however they were saved."""

import re
import unicodedata

from judgecal.core import names
from judgecal.core.items import Columns
from judgecal.data.rows import RawTable

_whole_number = re.compile(r"0*([0-9]+)(?:[.,]0+)?").fullmatch
_STRAIGHT = str.maketrans("\u2018\u2019\u201c\u201d\u2013\u2014", "''\"\"--")
_words = re.compile(r"\w+").findall


def id_keys(table: RawTable, column: str) -> list[str]:
    """Each row's id in one spelling: 7, 7.0 and 007 are one id. Empty where it has none."""
    ids = [text.strip() if text else "" for text in table.column(column)]
    return [e if e.isascii() and e.isalnum() and e[0] != "0" else plain_id(e) for e in ids]


def plain_id(id_: str) -> str:
    id_ = unicodedata.normalize("NFKC", id_)
    return found[1] if (found := _whole_number(id_)) else id_


def texts(table: RawTable, column: str) -> list[str]:
    return [text or "" for text in table.column(column)]


def text_key(text: str) -> str:
    """A text without what saving it changes: spacing, and the forms of accents and quotes."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_STRAIGHT)
    return " ".join(text.split())


def text_columns(table: RawTable, columns: Columns) -> list[str]:
    """The input, the outputs, and what they are judged against."""
    context = names.context({name: "" for name in table.columns if name not in columns.hidden})
    return list(dict.fromkeys([*filter(None, [columns.input]), *columns.outputs, *context]))


def is_same_output(first: str, second: str) -> bool:
    """A spreadsheet also respells a cell that is one number, or true or false."""
    first, second = text_key(first), text_key(second)
    try:
        return first.casefold() == second.casefold() or float(first) == float(second)
    except ValueError:
        return False


def is_same_input(first: str, second: str) -> bool:
    """One file may hold the question, and the other the prompt that was made of it."""
    short, long = sorted((" ".join(_words(text_key(each))) for each in (first, second)), key=len)
    return f" {short} " in f" {long} " or is_same_output(first, second)
