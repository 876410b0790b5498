"""Reads the records of a JSON file one at a time, however they are wrapped."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import TextIO

from judgecal.core.limits import MAX_ITEM, MAX_NESTING, too_long
from judgecal.core.names import SAMPLING
from judgecal.core.values import json_error, nesting_error
from judgecal.data.sheets import Records
from judgecal.errors import InputError

_Path = tuple[str, ...]

WRAPPERS = ("data", "items", "examples", "rows", "records")
_WRAPPERS = [(key,) for key in WRAPPERS]
_TOOLS_WRAPPERS = [
    ("results", "results"),
    *(
        (*run, key)
        for run in ((), ("testRunData",))
        for key in ("testCases", "conversationalTestCases")
    ),
    ("cases",),
    ("samples",),
]
_PATHS = (*_WRAPPERS, *_TOOLS_WRAPPERS)
_find_value = re.compile(r"[^\s,\ufeff]").search
_decode = json.JSONDecoder(strict=False).raw_decode


class _TooLongError(Exception):
    pass


class _Reader:
    """Holds no more of the file than one item may take."""

    def __init__(self, stream: TextIO, name: str) -> None:
        self._stream, self._name = stream, name
        self._text, self._at, self.line = "", 0, 1

    @property
    def place(self) -> str:
        return f"{self._name}, line {self.line}"

    def peek(self) -> str:
        """Moves to the next value or bracket, and gives its first character. At the end, none."""
        while not (found := _find_value(self._text, self._at)):
            self._move(len(self._text))
            if not self._read_on():
                return ""
        self._move(found.start())
        return found[0]

    def value(self) -> object:
        """Reads the value that `peek` found. One that is too long stays where it is."""
        while True:
            try:
                value, end = _decode(self._text, self._at)
            except json.JSONDecodeError as error:
                read = error.pos - self._at
                if self._read_on():
                    continue
                is_cut = error.msg.startswith("Unterminated") or read > MAX_ITEM - 9
                if is_cut and len(self._text) == MAX_ITEM:
                    raise _TooLongError from error
                # An unfinished line is noticed only on the next, so name the line that opens it.
                raise json_error(error, self.place) from error
            except (ValueError, RecursionError) as error:
                raise json_error(error, self.place) from error
            # A number may go on in the next block.
            if len(self._text) - end > 2 or not isinstance(value, int | float):
                break
            end -= self._at
            if not self._read_on():
                break
        self._move(end)
        return value

    def elements(self, closing: str) -> Iterator[object]:
        """Stops before each element of an array, or gives each key of an object."""
        self._at += 1
        while (sign := self.peek()) != closing:
            if not sign:
                raise self.ends_apart()
            yield self._key() if closing == "}" else None
        self._at += 1

    def skip(self, depth: int = 0) -> None:
        try:
            self.value()
        except _TooLongError:
            if not (closing := {"[": "]", "{": "}"}.get(self.peek())):
                raise
            if depth == MAX_NESTING:
                raise nesting_error(self.place) from None
            for _ in self.elements(closing):
                self.skip(depth + 1)

    def ends_apart(self) -> InputError:
        return InputError(
            f"{self.place}: the array and the file do not end together. "
            "Write one array of objects, or one object on each line."
        )

    def _key(self) -> object:
        key = self.value()
        if self.peek() != ":":
            raise InputError(f"{self.place} is not valid JSON (Expecting a colon). Correct it.")
        self._at += 1
        self.peek()
        return key

    def _move(self, to: int) -> None:
        self.line += self._text.count("\n", self._at, to)
        self._at = to

    def _read_on(self) -> bool:
        rest = self._text[self._at :]
        more = self._stream.read(min(len(rest) + 50_000, MAX_ITEM - len(rest)))
        self._text, self._at = rest + more, 0
        return bool(more)


def holds_json(stream: TextIO) -> bool:
    start = stream.read(1000)
    stream.seek(0)
    return bool(re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', start))


def numbered(unit: str, records: Iterable[object]) -> Records:
    return ((f"{unit} {number}", record) for number, record in enumerate(records, 1))


def json_records(stream: TextIO, name: str) -> Records:
    """Reads an array, an object that wraps one, or one object after another."""
    reader = _Reader(stream, name)
    try:
        yield from _records(reader)
    except _TooLongError as error:
        raise too_long(reader.place) from error
    if reader.peek():
        raise reader.ends_apart()


def _records(reader: _Reader) -> Iterator[tuple[str, object]]:
    if reader.peek() == "[":
        return numbered("item", (reader.value() for _ in reader.elements("]")))
    lines = _lines(reader)
    try:
        first = list(islice(lines, 1))
    except _TooLongError:
        return numbered("item", _wrapped(reader))
    if first and not reader.peek() and (items := _unwrapped(first[0][1])):
        return numbered("item", items)
    return chain(first, lines)


def _lines(reader: _Reader) -> Records:
    while reader.peek():
        yield f"line {reader.line}", reader.value()


def _unwrapped(whole: object) -> list[object]:
    if isinstance(whole, dict) and SAMPLING in whole:  # a label file's first row
        return []
    for path in _PATHS:
        found = whole
        for key in path:
            found = found.get(key) if isinstance(found, dict) else None
        if found and isinstance(found, list) and (path in _WRAPPERS or isinstance(found[0], dict)):
            return found
    return []


def _wrapped(reader: _Reader) -> Iterator[object]:
    """The first list of items in an object that is too long to hold."""
    place, is_found = reader.place, False

    def search(path: _Path) -> Iterator[object]:
        nonlocal is_found
        if is_found:
            reader.skip()
        elif reader.peek() == "[" and path in _PATHS:
            for _ in reader.elements("]"):
                is_found = True
                yield reader.value()
        elif reader.peek() == "{" and any(each[: len(path)] == path for each in _PATHS):
            for key in reader.elements("}"):
                yield from search((*path, str(key)))
        else:
            reader.value()

    yield from search(())
    if not is_found:
        raise too_long(place)
