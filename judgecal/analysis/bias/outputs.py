"""Changes the text of an output, and keeps the transcript or the JSON around it as it is."""

import json
import re
from collections.abc import Callable, Iterator

from judgecal.core.images import FILE_NAME, without_images
from judgecal.core.items import Item
from judgecal.core.names import unpack
from judgecal.core.values import printed_value

Change = Callable[[str], str | None]
"""Gives None where the text is to be left out of a test."""

FENCED = re.compile(r"```.*?```", re.DOTALL)
_CODE_OR_MARKUP = re.compile(
    r"\A\s*<[\w?!]|[{}]$|\);$|^(?:def \w+\(|class \w+[:(]|import \w|from \S+ import |#!|SELECT )",
    re.MULTILINE,
)


def change_output(item: Item, side: int, change: Change, *, in_data: bool = False) -> Item | None:
    """Changes a transcript's last reply and, with `in_data`, the longest text of other JSON."""
    outputs = list(item.outputs)
    if (changed := _changed(outputs[side], change, in_data)) is None:
        return None
    outputs[side] = changed
    return item._replace(outputs=tuple(outputs))


def shorter_side(item: Item) -> int:
    lengths = [len(without_images(each)) for each in item.outputs]
    return lengths.index(min(lengths))


def prose_of(text: str) -> str:
    """Its words outside fences. Empty for code and markup."""
    words = FENCED.sub("", without_images(text).replace("[image]", "")).strip()
    return "" if _CODE_OR_MARKUP.search(words) else words


def _changed(output: str, change: Change, in_data: bool) -> str | None:
    if (data := unpack(output)) is None and in_data:
        data = printed_value(output)
    if not isinstance(data, dict | list):
        return None if _is_image(output) else change(output)
    match data.get("messages", [data]) if isinstance(data, dict) else data:
        case [*_, {"role": "assistant", "content": reply}] if reply:
            data = reply
    if not (in_data or isinstance(data, str)):
        return None
    if not (text := max(_texts(data), key=len, default="")):
        return None
    if (changed := _changed(text, change, in_data)) is None:
        return None
    for write in (lambda each: json.dumps(each, ensure_ascii=False), json.dumps, repr):
        before, found, after = output.rpartition(write(text))
        if found:
            # Its type tells a Jinja template whether the file held it as text or as data.
            return type(output)(before + write(changed) + after)
    return None


def _texts(data: object) -> Iterator[str]:
    if isinstance(data, str) and not _is_image(data):
        yield data
    elif isinstance(data, list):
        for each in data:
            yield from _texts(each)
    elif isinstance(data, dict):
        # These two say what a part of a message is.
        yield from _texts([value for key, value in data.items() if key not in ("role", "type")])


def _is_image(text: str) -> bool:
    words = without_images(text).strip()
    return words == "[image]" or bool(FILE_NAME.fullmatch(words.rpartition("://")[2]))
