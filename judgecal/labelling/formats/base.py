"""What every format does, and the encoding of those that are text."""

import codecs
import io
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar

from judgecal.core.specs import InputFile
from judgecal.core.values import to_text
from judgecal.data.escapes import UNSAFE
from judgecal.data.text import choose_encoding
from judgecal.errors import InputError

Cells = Mapping[str, str | None]
"""By column. None takes a cell away, and a `JsonText` is a value where the format has those."""
Choices = Mapping[str, Sequence[str]]
"""By column, the words that may be typed there."""

_MARKS = {
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Document(ABC):
    """A file in memory. Rows are known by their place in `rows`."""

    is_sheet: ClassVar[bool] = True
    has_typed_cells: ClassVar[bool] = True
    """Whether a text stays a text, whatever it looks like."""
    unsafe = UNSAFE
    """The pattern of the characters that it cannot hold."""

    def __init__(self, columns: Sequence[str], records: Iterable[tuple[str, object]]) -> None:
        self.columns = list(columns)
        self.rows: list[dict[str, str]] = []
        """As they are written, with their escapes."""
        self.numbers: list[int] = []
        """The line or row on which each stood when it was read."""
        for place, record in records:
            assert isinstance(record, dict)
            self.numbers.append(int(place.split()[-1]))
            self.rows.append({key.strip(): to_text(value) for key, value in record.items()})

    def start(self, columns: Sequence[str], wide: Collection[str], choices: Choices) -> None:
        """Gives a new file its header, and what else its format has to help people fill it in."""
        self.add_columns(columns)

    def add_columns(self, names: Sequence[str]) -> None:
        """Older rows are left as they are, without the new cells."""
        self.columns += names
        self._name_columns({name: name for name in names})

    def drop_columns(self, names: Sequence[str]) -> None:
        """Drops those of them that are at the end and empty."""
        while self.columns[-1] in names and not any(r.get(self.columns[-1]) for r in self.rows):
            name = self.columns[-1]
            for at in (at for at, row in enumerate(self.rows) if name in row):
                self.update(at, {name: None})
            self._name_columns({self.columns.pop(): None})

    def append(self, cells: Mapping[str, str]) -> None:
        self._append(cells)
        self.rows.append(dict(cells))

    def update(self, at: int, cells: Cells) -> None:
        self._update(at, cells)
        self.rows[at] = {k: v for k, v in {**self.rows[at], **cells}.items() if v is not None}

    def remove(self, at: int) -> None:
        self._remove(at)
        del self.rows[at]

    @abstractmethod
    def content(self) -> bytes: ...

    @abstractmethod
    def _name_columns(self, cells: Cells) -> None: ...

    @abstractmethod
    def _append(self, cells: Mapping[str, str]) -> None: ...

    @abstractmethod
    def _update(self, at: int, cells: Cells) -> None: ...

    @abstractmethod
    def _remove(self, at: int) -> None: ...


class Encoding:
    """A text file's encoding and its byte-order mark."""

    def __init__(self, file: InputFile, content: bytes) -> None:
        self._file = file
        self.mark = next((mark for mark in _MARKS if content.startswith(mark)), b"")
        self._name = _MARKS.get(self.mark) or choose_encoding(file, io.BytesIO(content))[0]
        self.text = content[len(self.mark) :].decode(self._name)
        """As it was read."""
        self.was_ascii = content.isascii()

    def encode(self, text: str) -> bytes:
        """Moves to UTF-8 if the code page cannot hold the text, or would no longer be found."""
        if self.mark or self._name == "utf-8":
            return self.mark + text.encode(self._name)
        with suppress(UnicodeError, InputError):
            content = text.encode(self._name)
            if content.decode(choose_encoding(self._file, io.BytesIO(content))[0]) == text:
                return content
        self.move_to_utf8()
        return self.encode(text)

    def move_to_utf8(self) -> None:
        """Excel needs the mark, and JSON has none."""
        self._name = "utf-8"
        self.mark = b"" if "json" in self._file.path.suffix.lower() else codecs.BOM_UTF8
