"""CSV and TSV. Only the cells that change are written anew."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

from judgecal.core.specs import InputFile
from judgecal.data.sheets import delimited_sheet
from judgecal.labelling.formats.base import Cells, Document, Encoding

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")


class DelimitedDocument(Document):
    has_typed_cells = False

    def __init__(self, file: InputFile, content: bytes, named: Sequence[str]) -> None:
        self._encoding = Encoding(file, content)
        text = self._encoding.text
        header, style, records = delimited_sheet(io.StringIO(text, newline=""), file, named)
        super().__init__(list(header.columns), records)
        self._places, self._width = header.columns, len(header.cells)
        self._delimiter: str = style["delimiter"]
        self._space = " " if style["skipinitialspace"] else ""
        self._has_quotes = style.get("quoting") != csv.QUOTE_NONE
        delimiter = re.escape(self._delimiter)
        quoted = rf'{self._space and " *"}"(?:[^"]++|"")*+"|' if self._has_quotes else ""
        self._cell = re.compile(rf"{quoted}[^{delimiter}\r\n]*")
        if not self._has_quotes:
            self.unsafe += r"|[\t\n]"

        lines = io.StringIO(text, newline="").readlines()
        starts = [0, max(header.number - 1, 0), *(each - 1 for each in self.numbers), len(lines)]
        # A row's text goes on to the next row's, over any empty ones.
        self._titles, *self._texts = ("".join(lines[a:b]) for a, b in pairwise(starts))
        head, ending = self._split(self._texts[0])
        self._newline = found[0] if (found := re.match(r"\r\n?|\n", ending)) else "\n"
        if not self.columns:
            self._titles, self._texts = "", [self._newline]
        cells = [c.strip() for text in self._texts[1:2] for c in self._split(text)[0]]
        self._quotes_text = all(each.strip().startswith('"') for each in head)
        self._quotes_numbers = self._quotes_text and not any(map(_NUMBER.fullmatch, cells))

    def content(self) -> bytes:
        return self._encoding.encode(self._titles + "".join(self._texts))

    def mark_for_excel(self) -> None:
        """Excel reads UTF-8 only after a byte-order mark. A file that was ASCII may gain one."""
        if self._encoding.was_ascii and not all(map(str.isascii, self._texts)):
            self._encoding.move_to_utf8()

    def _name_columns(self, cells: Cells) -> None:
        for name in (name for name in cells if name not in self._places):
            self._places[name], self._width = self._width, self._width + 1
        self._texts[0] = self._edited(self._texts[0], cells)
        for name in (name for name in cells if cells[name] is None):
            self._width = self._places.pop(name)

    def _append(self, cells: Mapping[str, str]) -> None:
        empty = self._delimiter.join(self._written("", at) for at in range(self._width))
        if self._texts[-1].endswith(("\r", "\n")):
            empty += self._newline
        else:
            self._texts[-1] += self._newline
        self._texts.append(self._edited(empty, cells))

    def _update(self, at: int, cells: Cells) -> None:
        self._texts[at + 1] = text = self._edited(self._texts[at + 1], cells)
        width = len(self._split(text)[0])  # A short row has gained the empty cells between.
        self.rows[at] = {k: "" for k, place in self._places.items() if place < width} | self.rows[
            at
        ]

    def _remove(self, at: int) -> None:
        if ending := self._split(self._texts.pop(at + 1))[1]:
            self._texts[at] += re.sub(r"\A(\r\n?|\n)", "", ending)
        else:
            self._texts[at] = self._texts[at].removesuffix(self._newline)

    def _split(self, text: str) -> tuple[list[str], str]:
        """A row's cells as they are written, and what follows them."""
        cells, at = [], 0
        while found := self._cell.match(text, at):
            cells.append(found[0])
            if not text.startswith(self._delimiter, at := found.end()):
                break
            at += 1
        return cells, text[at:]

    def _edited(self, text: str, changes: Cells) -> str:
        cells, ending = self._split(text)
        for at, value in sorted(((self._places[k], v) for k, v in changes.items()), reverse=True):
            if value is None and at >= len(cells) - 1:
                del cells[at:]
            else:
                cells += [self._written("", each) for each in range(len(cells), at + 1)]
                cells[at] = self._written(value or "", at)
        return self._delimiter.join(cells) + ending

    def _written(self, text: str, at: int) -> str:
        is_usual = self._quotes_numbers if _NUMBER.fullmatch(text) else self._quotes_text
        # A spreadsheet may split at any of these, whichever the file uses.
        is_needed = text != text.strip() or re.search(r'[",;\t\r\n]', text)
        if self._has_quotes and (is_usual or is_needed or self._delimiter in text):
            text = '"{}"'.format(text.replace('"', '""'))
        return self._space + text if at else text
