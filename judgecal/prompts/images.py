"""Finds the images in items' cells, and puts a short mark in place of each.

A template is filled with the marks, so that no filter cuts an image, and they become image parts
only as a call leaves. An image that cannot be sent is refused only if its mark is shown.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from judgecal.core import names
from judgecal.core.images import BARE_BASE64, DATA_URL, FILE_ENDING, FILE_NAME, MARK, Image
from judgecal.core.items import Dataset, Item
from judgecal.core.limits import MAX_IMAGES
from judgecal.core.prompt import Message
from judgecal.core.values import to_text
from judgecal.errors import InputError, located
from judgecal.prompts import image_files

_ENCODED = re.compile(rf"{DATA_URL}|{BARE_BASE64}")
_WHOLE = re.compile(rf"(?:{DATA_URL}|(?={BARE_BASE64}))((?:[A-Za-z0-9+/]*+\r?\n)*+[\w+/]*=*)\s*")
_INLINE = re.compile(rf"{DATA_URL}([A-Za-z0-9+/]+=*)")
_IN_JSON = re.compile(rf'image|{FILE_ENDING}"|"(?:{BARE_BASE64})')
_ENDING = re.compile(rf"{FILE_ENDING}\s?\Z")
_ADDRESS = re.compile(r"https?://\S+")
_SOURCE_KEYS = ("image_url", "source", "url", "data", "file_id")


class ItemImages:
    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._found: dict[str, Image | InputError] = {}
        self._marked: dict[tuple[str, str], str] = {}
        self.files: set[str] = set()
        """The paths of those marked so far, as their cells spell them."""
        candidates: dict[str, list[str]] = {}
        for item in data.items:
            for column, text in _cells(item):
                if text and _may_hold_image(column, text):
                    candidates.setdefault(column, []).append(text)
        self._columns = set(candidates)
        self._file_columns = {c for c, texts in candidates.items() if self._names_files(c, texts)}

    def __bool__(self) -> bool:
        return bool(self._columns)

    def marked(self, item: Item) -> Item:
        return item._replace(
            input=self._cell("input", item.input),
            outputs=tuple(self._cell("output", each) for each in item.outputs),
            fields={name: self._cell(name, text) for name, text in item.fields.items()},
        )

    def marked_in(self, texts: Iterable[str]) -> dict[str, Image | InputError]:
        """By its mark, each image in the texts of a marked item, or what is wrong with it."""
        marks = (mark for text in texts for mark in MARK.findall(text))
        return {mark: self._found[mark] for mark in marks if mark in self._found}

    def shown_in(self, messages: Sequence[Message], item: Item) -> tuple[Image, ...]:
        """Raises for one that cannot be sent."""
        images = []
        with located(f"{self._data.source}, {item.place}"):
            for message in messages:
                for found in filter(None, map(self._found.get, MARK.findall(message.content))):
                    if isinstance(found, InputError):
                        raise type(found)(found.message, found.excerpt)
                    if message.role != "user":
                        raise InputError(
                            f"an image would stand in the {message.role} message, where no model "
                            "takes one. Move its placeholder to a user message."
                        )
                    images.append(found)
            if len(images) > MAX_IMAGES:
                raise InputError(f"it is over the limit of {MAX_IMAGES} images. Remove some.")
        return tuple(images)

    def _names_files(self, column: str, texts: Sequence[str]) -> bool:
        """One answer among many may be a file's name, and mean no more than that."""
        listed = (each for text in texts for each in _listed(_unpacked(text)))
        if _is_image_key(column) or any(map(self._is_file, listed)):
            return True
        cells = (text for item in self._data.items for name, text in _cells(item) if name == column)
        values = (_unpacked(text) for text in cells if text)
        elements = (e for value in values for e in (value if isinstance(value, list) else [value]))
        return all(isinstance(each, str) and self._is_name(each, column) for each in elements)

    def _is_file(self, text: str) -> bool:
        name = text.strip()
        return bool(FILE_NAME.fullmatch(name)) and image_files.exists(self._data.folder, name)

    def _is_name(self, text: str, column: str) -> bool:
        """A sentence may end in a file's name too."""
        is_plain = _is_image_key(column) or " " not in text.strip()
        return bool(FILE_NAME.fullmatch(text.strip())) and (is_plain or self._is_file(text))

    def _cell(self, column: str, text: str) -> str:
        if column not in self._columns or not (text and _may_hold_image(column, text)):
            return text
        if (column, text) not in self._marked:
            value = _unpacked(text)
            marked = self._walk(value, column, is_listed=True)
            self._marked[column, text] = text if marked == value else type(text)(to_text(marked))
        return self._marked[column, text]

    def _walk(self, value: Any, column: str, is_listed: bool) -> Any:
        """`is_listed` holds for the cell itself, and under a key that is named for images."""
        if isinstance(value, list):
            return [self._walk(each, column, is_listed) for each in value]
        if _is_image_part(value):
            return self._part(value, value.get("detail"))
        if isinstance(value, dict):
            return {k: self._walk(v, column, _is_image_key(k)) for k, v in value.items()}
        if not isinstance(value, str):
            return value
        is_file = column in self._file_columns and self._is_name(value, column)
        is_address = _is_image_key(column) and _ADDRESS.fullmatch(value)
        if _WHOLE.fullmatch(value) or (is_listed and (is_file or is_address)):
            return self._mark(value.strip(), None)
        return _INLINE.sub(self._inline, value)

    def _part(self, part: Any, detail: object) -> Any:
        """It keeps its shape, so that a template can reach into it."""
        if not isinstance(part, dict):
            return self._mark(part, detail) if isinstance(part, str) and part else part
        detail = part.get("detail", detail)
        return {k: self._part(v, detail) if k in _SOURCE_KEYS else v for k, v in part.items()}

    def _inline(self, url: re.Match[str]) -> str:
        """In prose or code, what only starts like an image is text."""
        mark = self._mark(url[0], None)
        return url[0] if isinstance(self._found[mark], image_files.NoImageError) else mark

    def _mark(self, source: str, detail: object) -> str:
        wanted = detail if isinstance(detail, str) else None
        found: Image | InputError
        try:
            if encoded := _WHOLE.fullmatch(source):
                found = image_files.from_base64(encoded[1], wanted)
            elif _ADDRESS.fullmatch(source):
                found = image_files.from_address(source, wanted)
            else:
                found = image_files.from_file(self._data.folder, source, wanted)
                self.files.add(source)
            mark = found.mark
        except InputError as error:
            found, mark = error, f"[image:{len(self._found):016x}]"
        self._found[mark] = found
        return mark


def as_shown(text: str) -> str:
    """A cell that is only content parts, or only images, is shown as those and not as JSON."""
    if "[image:" not in text:
        return text
    value = _unpacked(text)
    pieces = [_piece(each) for each in (value if isinstance(value, list) else [value])]
    return text if None in pieces else "\n".join(filter(None, pieces))


def _piece(part: object) -> str | None:
    match part:
        case {"type": "text" | "input_text" | "output_text", "text": str(text)}:
            return text
        case str(text) if MARK.fullmatch(text):
            return text
    return "".join(MARK.findall(to_text(part))) if _is_image_part(part) else None


def may_hold_images(item: Item) -> bool:
    return any(text and _may_hold_image(column, text) for column, text in _cells(item))


def _cells(item: Item) -> list[tuple[str, str]]:
    """A pair's outputs are one column here, since they change places."""
    return [("input", item.input), *[("output", o) for o in item.outputs], *item.fields.items()]


def _may_hold_image(column: str, text: str) -> bool:
    if ";base64," in text or _ENCODED.match(text) or _ENDING.search(text, len(text) - 6):
        return True
    if text[0] in "[{" and _IN_JSON.search(text):
        return True
    return "http" in text[:9] and _is_image_key(column)


def _unpacked(text: str) -> object:
    value = names.unpack(text) if text.startswith(("[", "{")) else None
    return text if value is None else value


def _is_image_key(name: str) -> bool:
    return names.fold(name.rpartition(".")[2]) in names.IMAGES


def _is_image_part(value: object) -> bool:
    match value:
        case {"type": "image_url" | "input_image", "image_url": _} | {"type": "input_image"}:
            return True
        case {"type": "image", "source": {"type": "base64" | "url" | "file"}}:
            return True
    return False


def _listed(value: object, is_listed: bool = True) -> Iterator[str]:
    """The texts in a cell that stand where an image could."""
    if isinstance(value, list):
        for each in value:
            yield from _listed(each, is_listed)
    elif isinstance(value, dict):
        for key, each in value.items():
            yield from _listed(each, _is_image_key(key))
    elif is_listed and isinstance(value, str):
        yield value
