"""How a label file that judgecal writes holds what its format, or a spreadsheet, would change.

A row's `cell_formats` is a JSON object that names each such cell. No other cell is touched when
the file is read. In a named one, a leading apostrophe is not text, and `&#13;` is a character.
"""

import re
from collections.abc import Mapping

from judgecal.core.names import FORMATS, unpack
from judgecal.core.values import JsonString, JsonText, SheetText, to_text

ABSENT = "absent"
"""The format of a cell whose column the item lacks."""
TYPES: dict[str, type[str]] = {
    "text": str,
    "json": JsonText,
    "string": JsonString,
    "sheet": SheetText,
}

# Spreadsheets drop or change control characters, and read `_x000D_` as one.
UNSAFE = r"[\0-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{1,4}_)|(?<=x005F)_"
_ESCAPE = re.compile(r"&#([0-9]{1,5});")
_FORMULA = re.compile(r"\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|\t")
_MONTH = "jan|feb|m[aä]r|apr|ma[iy]|ju[nl]|aug|sep|o[ck]t|nov|de[cz]"
# What a spreadsheet reads as a number, a date or a truth, and then saves in its own spelling.
_RESPELLED = re.compile(
    r"(?!(?:0|[1-9][0-9]{0,10})\Z)(?=.{1,40}\Z)(?:\s*(?:true|false)\s*|(?=.*\d)"
    rf"(?:[\d\s.,:/%$€£¥()+-]|(?<=\d)[etz]|[ap]m?\b(?<!^.)|(?:{_MONTH})[a-z]{{0,6}}+)++)",
    re.IGNORECASE,
)


def is_formula(text: str) -> bool:
    return bool(_FORMULA.match(text))


def needs_apostrophe(text: str) -> bool:
    """Whether a spreadsheet would run it, or save it otherwise, on opening a CSV file."""
    return is_formula(text) or bool(_RESPELLED.fullmatch(text))


def escaped(text: str, unsafe: str = UNSAFE) -> str:
    return re.sub(rf"{unsafe}|^'|&(?=#[0-9]{{1,5}};)", lambda found: f"&#{ord(found[0])};", text)


def formats_of(cells: Mapping[str, str]) -> dict[str, str] | None:
    """None where a column of that name holds something else."""
    listed = unpack(cells.get(FORMATS, "").strip() or "{}")
    is_ours = isinstance(listed, dict) and all(e in (*TYPES, ABSENT) for e in listed.values())
    return dict(listed) if is_ours and isinstance(listed, dict) else None


def restored(cells: Mapping[str, str]) -> dict[str, str]:
    """A row as it was before it was written."""
    row = dict(cells)
    if (formats := formats_of(row)) is None:
        return row
    row.pop(FORMATS, None)
    for name, format_ in formats.items():
        if (text := row.get(name)) is None:
            continue
        if format_ == ABSENT and not text:
            del row[name]
            continue
        if format_ != "sheet":
            text = to_text(_ESCAPE.sub(lambda code: chr(int(code[1])), text.removeprefix("'")))
        # Someone may have typed over it.
        is_broken = format_ == "json" and text and unpack(text) is None
        row[name] = str(text) if is_broken else TYPES.get(format_, str)(text)
    return row
