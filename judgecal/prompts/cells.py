"""Which cells are data and not text, for a template or code that can tell the two apart."""

from collections.abc import Callable
from typing import Literal

from judgecal.core import names
from judgecal.core.items import Dataset, Item
from judgecal.core.values import JsonString, JsonText, SheetText, printed_value, to_text
from judgecal.prompts.variables import Reader

Kind = Literal["text", "json", "written"]
"""The last is JSON that its file holds as text."""


class TypedReader:
    """A value of a JSON file is data. So is text, where all of its column's cells look like it."""

    def __init__(self, read: Reader, data: Dataset, *, is_output: bool = False) -> None:
        def all_are(test: Callable[[str], object]) -> bool:
            return all(map(test, filter(None, map(read, data.items))))

        self._read, self._is_sheet, self._is_output = read, data.is_sheet, is_output
        self._holds_data = all_are(lambda text: _is_json(text) or printed_value(text))
        self._holds_truths = all_are(is_truth)

    def __call__(self, item: Item) -> tuple[Kind, str] | None:
        if (text := self._read(item)) is None:
            return None
        if isinstance(text, JsonText):
            return "json", text
        of_a_sheet = not isinstance(text, JsonString) and (
            self._is_sheet or isinstance(text, SheetText)
        )
        if self._is_output and not of_a_sheet:
            return "text", text  # In a JSON file, an output in quotes is the text that was judged.
        if of_a_sheet and self._holds_truths and is_truth(text):
            return "json", text.lower()
        if self._holds_data and _is_json(text):
            return "written", text
        if self._holds_data and (value := printed_value(text)):
            return "json", to_text(value)
        return "text", text


def _is_json(text: str) -> bool:
    return text.lstrip().startswith(("[", "{")) and names.unpack(text) is not None


def is_truth(text: str) -> bool:
    return len(text) < 6 and text.lower() in ("true", "false")
