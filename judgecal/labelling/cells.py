"""Spells labels in a file's own words, and text so that it is read back as it was."""

import json
import re
from collections import Counter
from collections.abc import Collection, Mapping

from judgecal.core.judgments import Label
from judgecal.core.names import FORMATS
from judgecal.core.values import JsonString, JsonText, SheetText
from judgecal.data.escapes import ABSENT, escaped, needs_apostrophe
from judgecal.labelling.formats.base import Cells, Document
from judgecal.prompts.cells import is_truth
from judgecal.scales.base import Scale
from judgecal.scales.words import to_number

_OPPOSITES = (
    "yes no,y n,true false,1 0,passed failed,correct incorrect,good bad,accept reject,"
    "accepted rejected,acceptable unacceptable,1 2,first second,left right"
)


def spell(label: Label, scale: Scale, used: Counter[str]) -> str:
    """As the file has it most often, or else in the manner of the labels that it has."""
    known = [word for word, _ in used.most_common()]
    if not scale.classes:
        number = f"{label:.15g}"
        return JsonText(number) if all(isinstance(each, JsonText) for each in known) else number
    pairs = [pair.split() for pair in _OPPOSITES.split(",")]
    related = [_like(w, own) for own in known for p in pairs if own.lower() in p for w in p]
    usual = [str(label)] if scale.has_own_classes else [*map(str, scale.rubric()[1]), *scale.words]
    if known and not scale.has_own_classes:
        usual = [_like(word, known[0]) if len(word) > 1 else word for word in usual]
    return next(w for w in (*known, *related, *usual, str(label)) if scale.read(w) == label)


def _like(word: str, model: str) -> str:
    if isinstance(model, JsonText) and (word.isdigit() or word in ("true", "false")):
        return JsonText(word)
    if model.isupper() and len(model) > 1:
        return word.upper()
    return word.capitalize() if model.istitle() else word


def moved(text: str, *, is_output: bool, from_sheet: bool) -> str:
    """With its origin, where Jinja would get it in another way from the other kind of file."""
    is_data = is_output and text.lstrip().startswith(("[", "{"))
    if type(text) is str and (is_truth(text) or is_data):
        return SheetText(text) if from_sheet else JsonString(text)
    return text


def encode(
    cells: Cells, document: Document, formats: Mapping[str, str], untyped: Collection[str | None]
) -> dict[str, str | None]:
    """The cells as they are written, with the row's `formats` brought up to date.

    It does not matter whether one that is `untyped` is read back as a number or as its text.
    """
    listed = {name: each for name, each in formats.items() if name not in cells}
    written: dict[str, str | None] = {}
    for name, text in cells.items():
        if text is None:
            written[name], format_ = None, ABSENT * (document.is_sheet and name not in untyped)
        elif document.is_sheet:
            written[name], format_ = _for_sheet(text, document, is_typed=name not in untyped)
        else:
            written[name], format_ = text, "sheet" * isinstance(text, SheetText)
        if format_:
            listed[name] = format_
    if listed != formats:
        written[FORMATS] = json.dumps(listed, ensure_ascii=False) if listed else None
    return written


def _for_sheet(text: str, document: Document, *, is_typed: bool) -> tuple[str, str]:
    """The cell, and its format if it needs one."""
    typed = {JsonText: "json", JsonString: "string"}.get(type(text), "") if is_typed else ""
    is_misread = not document.has_typed_cells and needs_apostrophe(text)
    # A workbook has no empty text, only a cell with no value.
    is_lost = document.has_typed_cells and is_typed and not text
    if typed or is_misread or is_lost or re.search(document.unsafe, text):
        return "'" * is_misread + escaped(text, document.unsafe), typed or "text"
    return text, ""


def is_plain_label(text: str) -> bool:
    """A spreadsheet may respell such a label, but does not change what it means."""
    return to_number(text) is not None or text.isalpha()
