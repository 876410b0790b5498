"""Reads the rows of a CSV, TSV or xlsx file, as spreadsheets and scripts save them."""

import csv
import io
import warnings
import zipfile
from collections import deque
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any, NamedTuple, TextIO

from judgecal.core import limits, names
from judgecal.core.specs import InputFile
from judgecal.core.values import to_text
from judgecal.errors import InputError

Records = Generator[tuple[str, object], None, None]
"""Each row's place, such as "line 12", and its values by column."""
_Cells = Iterator[tuple[int, list[str]]]

_HEADER_WITHIN = 30
_EXCEL_ROWS = 1_048_576


class Header(NamedTuple):
    fit: tuple[int, bool]
    """How many of its cells are known column names, and whether it has more than one cell."""
    number: int
    cells: Sequence[str]

    @property
    def rank(self) -> tuple[int, bool, int]:
        """Orders separators. Two known names are enough, since an output may hold a table too."""
        return min(self.fit[0], 2), self.fit[1], -self.number

    @property
    def columns(self) -> dict[str, int]:
        """Each name with its place in a row."""
        columns: dict[str, int] = {}
        for index, name in enumerate(cell.strip() for cell in self.cells):
            # Names are compared without punctuation, so a repeated one is still seen as repeated.
            while name in columns:
                name += "'"
            if name:
                columns[name] = index
        return columns


class Delimited(NamedTuple):
    header: Header
    style: dict[str, Any]
    """The arguments of `csv.reader`."""
    records: Records


class Worksheet(NamedTuple):
    header: Header
    part: str
    """Its path in the workbook's archive."""
    records: Records


def _find_header(rows: _Cells, named: Sequence[str]) -> Header:
    """Finds the row with the most known column names, since titles may stand above it."""
    expected = {*names.IDS, *names.INPUTS, *names.OUTPUTS, *names.LABELS}
    expected.update(*names.PAIRS, (names.fold(name) for name in named))
    best = Header((0, False), 0, ())
    for number, cells in islice(rows, _HEADER_WITHIN):
        filled = [cell for cell in cells if cell.strip()]
        known = expected.intersection(names.fold(cell) for cell in filled if len(cell) < 200)
        fit = (len(known), len(filled) > 1)
        if fit > best.fit or (filled and not best.cells):
            best = Header(fit, number, cells)
    return best


def _records(header: Header, rows: _Cells, file: InputFile, unit: str) -> Records:
    columns = header.columns
    width, is_named = len(header.cells), len(columns) == len(header.cells)
    again = list(header.cells) if len(columns) > 1 else None
    for number, cells in rows:
        if number <= header.number or not any(map(str.strip, cells)):
            continue
        # Files that were put end to end repeat the header, perhaps after a byte-order mark.
        if cells[-1] == header.cells[-1] and [cells[0].lstrip("\ufeff"), *cells[1:]] == again:
            continue
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise InputError(
                f"{file}, {unit} {number} has {len(cells)} cells, and the header has {width}. "
                "Put quotes around a cell that holds the separator."
            )
        named = cells if is_named else [cells[at] for at in columns.values() if at < len(cells)]
        yield f"{unit} {number}", dict(zip(columns, named, strict=False))


def delimited_records(stream: TextIO, file: InputFile, named: Sequence[str]) -> Records:
    return delimited_sheet(stream, file, named).records


def delimited_sheet(stream: TextIO, file: InputFile, named: Sequence[str]) -> Delimited:
    # The csv module has one limit for the whole process, and its default is 128 kB.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_ITEM))
    top = list(islice(io.StringIO(stream.read(limits.MB), newline=""), _HEADER_WITHIN))
    headers = {
        delimiter: _find_header(_split(top, file, delimiter=delimiter), named)
        for delimiter in ("\t,;|" if file.path.suffix.lower() == ".tsv" else ",;\t|")
    }
    delimiter, header = max(headers.items(), key=lambda pair: pair[1].rank)
    spaced = all(cell.startswith(" ") for cell in header.cells[1:]) and header.fit[1]
    style = {"delimiter": delimiter, "skipinitialspace": spaced, "strict": True}
    if delimiter == "\t" and not _is_quoted(_lines(stream, file)):
        style["quoting"] = csv.QUOTE_NONE
    rows = _split(_lines(stream, file), file, **style)
    return Delimited(header, style, _records(header, rows, file, "line"))


def _lines(stream: TextIO, file: InputFile) -> Iterator[str]:
    stream.seek(0)
    for number, line in enumerate(iter(partial(stream.readline, limits.MAX_ITEM + 1), ""), 1):
        if len(line) > limits.MAX_ITEM:
            raise limits.too_long(f"{file}, line {number}")
        yield line


def _split(lines: Iterable[str], file: InputFile, **style: Any) -> _Cells:
    """Yields each row with the line on which it starts."""
    reader = csv.reader(lines, **style)
    start = 1
    try:
        for count, cells in enumerate(reader):
            if count > _EXCEL_ROWS:  # A spreadsheet may pad its export with empty rows this far.
                limits.check_size(str(file), count, 0)
            yield start, cells
            start = reader.line_num + 1
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.too_long(f"{file}, line {start}") from error
        raise InputError(
            f"{file}, line {start} has a stray quote. "
            "Put the whole cell in quotes, and double each quote inside it."
        ) from error


def _is_quoted(lines: Iterable[str]) -> bool:
    """Whether a TSV file's quoting is valid. Spreadsheets quote cells, and most scripts do not."""
    try:
        deque(islice(csv.reader(lines, delimiter="\t", strict=True), _EXCEL_ROWS), maxlen=0)
    except csv.Error:
        return False
    return True


def workbook_records(file: InputFile, named: Sequence[str]) -> Records:
    with worksheet(file, named) as sheet:
        yield from sheet.records


@contextmanager
def worksheet(file: InputFile, named: Sequence[str]) -> Iterator[Worksheet]:
    """The visible sheet whose header fits best."""
    import openpyxl

    try:
        _check_unpacked(file)
        # The warnings are about drop-down lists and styles, which only a writer would lose.
        with warnings.catch_warnings(action="ignore"), file.path.open("rb") as stream:
            book = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
            sheets = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
            headers = {s: _find_header(_cells(s, limits.MAX_COLUMNS), named) for s in sheets}
            sheet, header = max(headers.items(), key=lambda pair: pair[1].fit)
            rivals = [other.title for other in sheets if headers[other].fit == header.fit]
            if len(rivals) > 1 and header.fit[0]:
                raise InputError(
                    f"{file} has several sheets that look like labels. Hide all but one.",
                    f"The sheets: {', '.join(rivals)}",
                )
            width = max((n for n, name in enumerate(header.cells, 1) if name), default=1)
            records = _records(header, _cells(sheet, width), file, "row")
            yield Worksheet(header, vars(sheet)["_worksheet_path"], records)
    except InputError:
        raise
    except Exception as error:  # What openpyxl raises for a damaged file is not documented.
        raise InputError(
            f"{file} cannot be read as a workbook. Save it again as .xlsx, with no password."
        ) from error


def _check_unpacked(file: InputFile) -> None:
    """Refuses a workbook past the limits before any of its XML is parsed, which is slow."""
    with zipfile.ZipFile(file.path) as archive:
        size = sum(part.file_size for part in archive.infolist())
        limits.check_unpacked(str(file), file.path.stat().st_size, size, "Save the sheet as CSV.")
        for part in archive.infolist():
            rows = cells = 0
            with archive.open(part) as xml:
                while block := xml.read(limits.MB):
                    rows, cells = rows + block.count(b"</row>"), cells + block.count(b"</c>")
            limits.check_size(str(file), rows - _HEADER_WITHIN, cells)


def _cells(sheet: Any, width: int) -> _Cells:
    from openpyxl.utils.escape import unescape

    sheet.reset_dimensions()  # Some programs record a size that is too small.
    rows = sheet.iter_rows(max_col=width, values_only=True)
    for number, values in enumerate(islice(rows, _EXCEL_ROWS), 1):
        if values.count(None) < len(values):
            yield number, [unescape(to_text(value)) for value in values]
