"""Parses JSON, and turns values into the text that a judge sees."""

import ast
import json
import math
import re
from bisect import bisect

from judgecal.core.limits import MAX_NESTING
from judgecal.errors import InputError

_PRINTED = re.compile(r"""\s*[\[{]\s*(?:\{\s*)?(?:['"]|True|False)""")
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_to_json = json.JSONEncoder(ensure_ascii=False, default=str).encode


class JsonText(str):
    """The text of a value that was not text in its file. A Jinja template gets the value back."""

    __slots__ = ()


class JsonString(str):
    """Text from a JSON file that a sheet now holds. It is read as it was there."""

    __slots__ = ()


class SheetText(str):
    """Text from a sheet that a JSON file now holds. It is read as it was there."""

    __slots__ = ()


_NULL = JsonText()


def parse_json(text: str, name: str) -> object:
    try:
        value: object = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise json_error(error, f"{name}, line {error.lineno}") from error
    except (ValueError, RecursionError) as error:
        raise json_error(error, name) from error
    if is_too_deep(value):
        raise nesting_error(name)
    return value


def json_error(error: Exception, name: str) -> InputError:
    if isinstance(error, RecursionError):
        return nesting_error(name)
    if not isinstance(error, json.JSONDecodeError):
        return InputError(f"{name} has a number too long to read. Put it in quotes.")
    return InputError(
        f"{name} is not valid JSON ({error.msg}). Correct it.",
        error.doc[max(error.pos - 60, 0) : error.pos + 20].strip(),
    )


def nesting_error(name: str) -> InputError:
    return InputError(f"{name} nests JSON deeper than the limit of {MAX_NESTING}. Flatten it.")


def is_too_deep(value: object) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list | tuple)
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list | tuple)
        ]
        if not level:
            return False
    return True


def to_text(value: object) -> str:
    """Keeps text, empties a missing value and writes the rest as JSON, or raises RecursionError."""
    if isinstance(value, str):
        text = value
    elif value is None or (isinstance(value, float) and math.isnan(value)):
        return _NULL
    elif isinstance(value, (bool, dict, list, tuple)):
        text = JsonText(_to_json(value))
        if text.count("[") + text.count("{") > MAX_NESTING and is_too_deep(value):
            raise RecursionError
    elif isinstance(value, int) or (isinstance(value, float) and math.isfinite(value)):
        return JsonText(value)
    else:
        text = str(value)
    try:
        if not text.isascii():
            text.encode("utf-16")  # Many times faster than searching.
    except UnicodeEncodeError:
        # Half of an emoji, as a cut string leaves in JSON, could be neither sent nor printed.
        return type(text)(_LONE_SURROGATE.sub("\ufffd", text))
    return text


def shared_length(text: str, other: str) -> int:
    """Of the start that two texts share."""
    return bisect(range(1, len(text) + 1), False, key=lambda size: text[:size] != other[:size])


def printed_value(text: str) -> object:
    """A dict or a list as Python prints it, which is how a data frame saves one."""
    if not _PRINTED.match(text) or "\\" in re.sub(r"""\\[\\'"nrtxuU]""", "", text):
        return None  # Any other backslash would make Python print a warning.
    try:
        value: object = json.loads(to_text(ast.literal_eval(text.strip())))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return value if isinstance(value, dict | list) else None
