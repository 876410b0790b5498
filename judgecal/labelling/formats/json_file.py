"""JSON: one object after another, or an array of them. Only the values that change are written."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from judgecal.core.names import SAMPLING
from judgecal.core.specs import InputFile
from judgecal.core.values import JsonText
from judgecal.data.json_records import WRAPPERS
from judgecal.labelling.formats.base import Cells, Document, Encoding

_GAP = re.compile(r"[\s,\ufeff]*")
_COLON = re.compile(r"\s*:\s*")
_decode = json.JSONDecoder(strict=False).raw_decode


class _Member(NamedTuple):
    """Where one key and its value stand in an object's text."""

    key: str
    start: int
    key_end: int
    value_start: int
    end: int


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def _members(text: str, at: int = 0) -> Iterator[_Member]:
    at += 1
    while text[start := _skip(_GAP, text, at)] != "}":
        key, key_end = _decode(text, start)
        value_start = _skip(_COLON, text, key_end)
        at = _decode(text, value_start)[1]
        yield _Member(key.strip(), start, key_end, value_start, at)


def _array(text: str) -> int | None:
    """Where the array of rows opens, if there is one."""
    start = _skip(_GAP, text, 0)
    if not text.startswith("{", start):
        return start if text.startswith("[", start) else None
    whole, end = _decode(text, start)
    lists = [key for key in WRAPPERS if isinstance(whole.get(key), list)]
    if _skip(_GAP, text, end) < len(text) or not lists or SAMPLING in whole:
        return None
    key = next((key for key in lists if whole[key]), lists[0])
    return next(each.value_start for each in _members(text, start) if each.key == key)


class JsonDocument(Document):
    is_sheet = False

    def __init__(self, file: InputFile, content: bytes) -> None:
        self._encoding = Encoding(file, content)
        text = self._encoding.text
        self._newline = "\r\n" if "\r\n" in text else "\n"
        if not text.strip():
            text = "[\n]\n" if file.path.suffix.lower() == ".json" else "\n"
        self._is_array = (opening := _array(text)) is not None
        at = 0 if opening is None else opening + 1
        self._head = text[:at]
        self._gaps: list[str] = []
        """What stands before each row."""
        self._texts: list[str] = []
        records = []
        while text.startswith("{", start := _skip(_GAP, text, at)):
            self._gaps.append(text[at:start])
            record, at = _decode(text, start)
            self._texts.append(text[start:at])
            records.append(record)
        self._tail = text[at:]
        self._is_ascii = text.isascii() and bool(re.search(r"\\u(?!00[0-7])", text))
        columns = dict.fromkeys(key.strip() for record in records for key in record)
        super().__init__(list(columns), ((f"item {n}", r) for n, r in enumerate(records, 1)))

    def content(self) -> bytes:
        rows = "".join(map(str.__add__, self._gaps, self._texts))
        return self._encoding.encode(self._head + rows + self._tail)

    def _name_columns(self, cells: Cells) -> None:
        """Each row names its own."""

    def _append(self, cells: Mapping[str, str]) -> None:
        like = next((text for text in reversed(self._texts) if '"' in text), '{"": 0}')
        members = list(_members(like))
        order = [*(each.key for each in members), *self.columns]
        listed = (self._member(key, cells[key], like) for key in sorted(cells, key=order.index))
        text = like[: members[0].start] + self._comma(like).join(listed) + like[members[-1].end :]
        self._gaps.append(self._next_gap())
        self._texts.append(text)

    def _update(self, at: int, cells: Cells) -> None:
        for key, value in cells.items():
            text = self._texts[at]
            members = list(_members(text))
            own = next((each for each in reversed(members) if each.key == key), None)
            if value is not None and own:
                start, end, new = own.value_start, own.end, self._value(value, text)
            elif value is not None:
                start = end = members[-1].end
                new = self._comma(text) + self._member(key, value, text)
            elif own and (place := members.index(own)):
                start, end, new = members[place - 1].end, own.end, ""
            elif own:
                start, end, new = own.start, members[1].start, ""
            else:
                continue
            self._texts[at] = text[:start] + new + text[end:]

    def _remove(self, at: int) -> None:
        del self._texts[at], self._gaps[at if at or len(self._gaps) == 1 else 1]

    def _next_gap(self) -> str:
        if not self._gaps:
            return f"{self._newline}  " if self._is_array else ""
        if not self._is_array:
            return self._newline
        return self._gaps[-1] if len(self._gaps) > 1 else f",{self._gaps[0] or ' '}"

    def _comma(self, like: str) -> str:
        first, *others = _members(like)
        return like[first.end : others[0].start] if others else f",{like[1 : first.start] or ' '}"

    def _member(self, key: str, value: str, like: str) -> str:
        first = next(_members(like))
        colon = like[first.key_end : first.value_start]
        return self._value(key, like) + colon + self._value(value, like)

    def _value(self, text: str, like: str) -> str:
        """In the spacing of another row."""
        value = json.loads(text or "null") if isinstance(text, JsonText) else text
        first = next(_members(like))
        colon = like[first.key_end : first.value_start]
        _, is_indented, margin = like[: first.start].rpartition("\n")
        step = margin.removeprefix(like[:-1].rpartition("\n")[2]) if is_indented else None
        comma = "," if is_indented or colon == ":" else ", "
        written = json.dumps(
            value, ensure_ascii=self._is_ascii, indent=step, separators=(comma, colon)
        )
        # Some programs end a line at these.
        written = re.sub("[\x85\u2028\u2029]", lambda c: f"\\u{ord(c[0]):04x}", written)
        return written.replace("\n", self._newline + margin)
