"""xlsx. The sheet's XML is edited in place, since openpyxl would save the workbook without its
charts and without the values of its formulas."""

import io
import re
import zipfile
from collections.abc import Collection, Mapping, Sequence
from html import escape

from judgecal.core.specs import InputFile
from judgecal.core.values import JsonText
from judgecal.data.sheets import Header, worksheet
from judgecal.errors import InputError
from judgecal.labelling.formats.base import Cells, Choices, Document

MAX_CELL = 32_767
"""In UTF-16 units, which is how Excel counts."""
_FIRST_SHEET = "xl/worksheets/sheet1.xml"
_LONGEST_LIST = 255
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,10})(\.[0-9]{0,3}[1-9])?")
_DATA = re.compile(r"<(\w+:|)sheetData\s*(?:/>|>(.*)</\1sheetData>)", re.DOTALL)
_ROW = re.compile(r"<((?:\w+:)?row)\b([^>]*?)(?:/>|>(.*?)</\1>)", re.DOTALL)
_CELL = re.compile(r"<((?:\w+:)?c)\b([^>]*?)(?:/>|>.*?</\1>)", re.DOTALL)


def fits_excel(text: str) -> bool:
    return len(text) <= MAX_CELL // 2 or len(text.encode("utf-16-le")) // 2 <= MAX_CELL


def too_long_for_excel(file: InputFile) -> InputError:
    return InputError(
        f"A text is over the {MAX_CELL:,} characters that a cell of {file} can hold. "
        "Set `labels` to a .csv or .jsonl file."
    )


def _is_listable(word: str) -> bool:
    return bool(re.fullmatch(r"\w[\w /-]*", word))


def _attribute(name: str, attributes: str) -> str:
    return found[1] if (found := re.search(rf"\s{name}=[\"'](\w+)", attributes)) else ""


class WorkbookDocument(Document):
    def __init__(self, file: InputFile, content: bytes, named: Sequence[str]) -> None:
        self._file = file
        self._is_new, self._part, header = not content, _FIRST_SHEET, Header((0, False), 0, ())
        if content:
            with worksheet(file, named) as (header, self._part, records):
                super().__init__(list(header.columns), records)
        else:
            super().__init__([], ())
        self._places, self._header = header.columns, header.number or 1
        self._open(content or _new_workbook([], (), {}))

    def start(self, columns: Sequence[str], wide: Collection[str], choices: Choices) -> None:
        if self._is_new:
            self._open(_new_workbook(columns, wide, choices))
        super().start(columns, wide, choices)

    def _open(self, content: bytes) -> None:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            self._parts = {each: archive.read(each) for each in archive.namelist()}
        xml = self._parts[self._part].decode(errors="surrogateescape")
        if not (data := _DATA.search(xml)):
            raise InputError(
                f"{self._file} is in a form that judgecal cannot add to. Save it again."
            )
        self._before, self._after, self._prefix = xml[: data.start()], xml[data.end() :], data[1]
        self._xml: dict[int, str] = {}
        """Each row's, by its number."""
        number = 0
        for row in _ROW.finditer(data[2] or ""):
            number = int(_attribute("r", row[2]) or number + 1)
            self._xml[number] = row[0]
        # Cells with no name above them are no column, but a new one must not take them in.
        filled = (_cells(self._xml.get(each, "")) for each in (self._header, *self.numbers))
        used = (at for row in filled for at, cell in row.items() if not cell.endswith("/>"))
        self._width = max(used, default=-1) + 1

    def content(self) -> bytes:
        from openpyxl.utils import get_column_letter

        corner = f"{get_column_letter(max(self._width, 1))}{max(self._xml, default=1)}"
        before = re.sub(r'(<(?:\w+:)?dimension ref=")[^"]*', rf"\1A1:{corner}", self._before)
        rows = "".join(self._xml[number] for number in sorted(self._xml))
        xml = f"{before}<{self._prefix}sheetData>{rows}</{self._prefix}sheetData>{self._after}"
        self._parts[self._part] = xml.encode(errors="surrogateescape")
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, part in self._parts.items():
                archive.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED, 1)
        return packed.getvalue()

    def _name_columns(self, cells: Cells) -> None:
        for name in (name for name in cells if name not in self._places):
            self._places[name], self._width = self._width, self._width + 1
        self._write(self._header, cells)
        for name in (name for name in cells if cells[name] is None):
            self._width = self._places.pop(name)

    def _append(self, cells: Mapping[str, str]) -> None:
        last = number = max(self.numbers, default=self._header)
        # A row that shows nothing may still hold formulas, or cells outside the columns.
        while re.search(r"<(\w+:)?(f|v|is)[ >]", self._xml.get(number, "")):
            number += 1
        self._write(number, cells, like=last if self.numbers else None)
        self.numbers.append(number)

    def _update(self, at: int, cells: Cells) -> None:
        row = _cells(self._xml[self.numbers[at]])
        if any(re.search(r"<(\w+:)?f[ >/]", row.get(self._places[name], "")) for name in cells):
            raise InputError(
                f"{self._file}, row {self.numbers[at]} has a formula where the label would go. "
                "Change it in a spreadsheet."
            )
        self._write(self.numbers[at], cells)

    def _remove(self, at: int) -> None:
        """Later rows keep their numbers, which formulas may use."""
        self._write(number := self.numbers.pop(at), dict.fromkeys(self._places))
        if not _cells(self._xml[number]):
            del self._xml[number]

    def _write(self, number: int, changes: Cells, like: int | None = None) -> None:
        """A cell keeps its style, and a new one takes that of the row that it is `like`."""
        from openpyxl.utils import get_column_letter

        row, x = _ROW.match(self._xml.get(number, "")), self._prefix
        cells, models = _cells(row[0] if row else ""), _cells(self._xml[like] if like else "")
        for name, text in changes.items():
            at = self._places[name]
            style = _attribute("s", (cells.pop(at, "") or models.get(at, "")).partition(">")[0])
            start = f'<{x}c r="{get_column_letter(at + 1)}{number}"' + (style and f' s="{style}"')
            if text:
                cells[at] = f"{start}{self._value(text)}</{x}c>"
            elif style:
                cells[at] = f"{start}/>"
        attributes = re.sub(r"\s(r|spans)=([\"']).*?\2", "", row[2]) if row else ""
        inner = "".join(cells[at] for at in sorted(cells))
        self._xml[number] = f'<{x}row r="{number}"{attributes}>{inner}</{x}row>'

    def _value(self, text: str) -> str:
        x = self._prefix
        if isinstance(text, JsonText) and text in ("true", "false"):
            return f' t="b"><{x}v>{int(text == "true")}</{x}v>'
        if isinstance(text, JsonText) and _NUMBER.fullmatch(text):
            return f"><{x}v>{text}</{x}v>"
        if not fits_excel(text):
            raise too_long_for_excel(self._file)
        inner = f'<{x}t xml:space="preserve">{escape(text, quote=False)}</{x}t>'
        return f' t="inlineStr"><{x}is>{inner}</{x}is>'


def _cells(row: str) -> dict[int, str]:
    """Each cell's XML, by its place in the row."""
    from openpyxl.utils import column_index_from_string

    cells, at = {}, -1
    for cell in _CELL.finditer(row):
        letters = _attribute("r", cell[2]).rstrip("0123456789")
        at = column_index_from_string(letters) - 1 if letters else at + 1
        cells[at] = cell[0]
    return cells


def _new_workbook(columns: Sequence[str], wide: Collection[str], choices: Choices) -> bytes:
    """With no text yet, but with the styles of the header and of the first row."""
    import openpyxl
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book, packed = openpyxl.Workbook(), io.BytesIO()
    sheet = book.worksheets[0]
    sheet.title, sheet.freeze_panes = "Labels", "A2"
    for number, name in enumerate(columns, 1):
        letter, words = get_column_letter(number), choices.get(name, ())
        sheet.column_dimensions[letter].width = 50 if name in wide else 15
        sheet.cell(1, number).font = Font(bold=True)
        sheet.cell(2, number).alignment = Alignment(vertical="top", wrap_text=name in wide)
        if 0 < len(listed := ",".join(words)) < _LONGEST_LIST and all(map(_is_listable, words)):
            menu = DataValidation("list", f'"{listed}"', allow_blank=True)
            menu.add(f"{letter}2:{letter}1048576")
            sheet.add_data_validation(menu)
    book.save(packed)
    return packed.getvalue()
