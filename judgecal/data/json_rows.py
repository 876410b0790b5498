"""The objects in a JSONL file or a JSON array, read as a stream to keep memory low."""

import json
import re
from collections.abc import Generator, Iterator
from itertools import count
from pathlib import Path
from typing import TextIO

from judgecal.core.limits import MAX_ITEM, too_long
from judgecal.core.values import json_error
from judgecal.data.text import open_text
from judgecal.errors import InputError

_GAP = re.compile(r"[\s,\ufeff]+")
_WRAPPERS = ("data", "items", "examples", "rows", "records")
_decode = json.JSONDecoder(strict=False).raw_decode


def json_rows(path: Path) -> Generator[tuple[str, object], None, None]:
    with open_text(path) as file:
        stream = _Stream(file, str(path))
        yield from _array(stream, path) if stream.take("[") else _lines(stream)


def _array(stream: "_Stream", path: Path) -> Iterator[tuple[str, object]]:
    for number in count(1):
        if not stream.has_more():
            break
        if stream.take("]"):
            if stream.has_more():
                break
            return
        yield f"item {number}", stream.value()
    raise InputError(
        f"{path}, line {stream.line}: the array and the file do not end together. "
        "Write one array of objects, or one object on each line."
    )


def _lines(stream: "_Stream") -> Iterator[tuple[str, object]]:
    first = True
    while stream.has_more():
        place, value = f"line {stream.line}", stream.value()
        if first and not stream.has_more() and (wrapped := _unwrap(value)):
            yield from ((f"item {number}", row) for number, row in enumerate(wrapped, 1))
        else:
            yield place, value
        first = False


def _unwrap(value: object) -> list[object]:
    """The items of a file such as `{"version": 2, "data": [...]}`."""
    lists = [value.get(key) for key in _WRAPPERS] if isinstance(value, dict) else []
    return next((rows for rows in lists if isinstance(rows, list)), [])


class _Stream:
    """A window on the file that always holds the whole of the next item."""

    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self._name = file, name
        self._text, self._at = "", 0
        self.line = 1

    def has_more(self) -> bool:
        while True:
            if len(self._text) - self._at <= MAX_ITEM and (more := self._file.read(MAX_ITEM + 1)):
                self._text, self._at = self._text[self._at :] + more, 0
            gap = _GAP.match(self._text, self._at)
            if not gap:
                return self._at < len(self._text)
            self._move_to(gap.end())

    def take(self, bracket: str) -> bool:
        found = self.has_more() and self._text[self._at] == bracket
        self._at += found
        return found

    def value(self) -> object:
        where = f"{self._name}, line {self.line}"
        try:
            value, end = _decode(self._text, self._at)
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or error.pos > self._at + MAX_ITEM - 9
            if ran_out and len(self._text) - self._at > MAX_ITEM:
                raise too_long(where) from error
            # An unfinished line is noticed only on the next, so name the line that opens it.
            raise json_error(error, where) from error
        except (ValueError, RecursionError) as error:
            raise json_error(error, where) from error
        if end - self._at > MAX_ITEM:
            raise too_long(where)
        self._move_to(end)
        return value

    def _move_to(self, end: int) -> None:
        self.line += self._text.count("\n", self._at, end)
        self._at = end
