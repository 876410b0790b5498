"""Finds the JSON objects in a reply."""

import json
import re
from collections.abc import Iterator
from typing import Any

Keys = tuple[str, ...]


class Members(list[tuple[str, object]]):
    """An object's keys and values. Unlike a dict, it keeps both values of a repeated key."""


# Numbers stay as written, so that NaN, 3e40 and "7" all meet the same reader later.
_DECODER = json.JSONDecoder(
    strict=False, object_pairs_hook=Members, parse_int=str, parse_float=str, parse_constant=str
)
_OPENING = re.compile(r'\{\s*"')
_MOST_FAILURES = 20  # Each can cost a pass over the whole reply.
_DEEPEST = 4


def split_objects(text: str) -> list[str | Members]:
    """Splits text into its JSON objects and the text between them. Broken JSON stays text."""
    parts: list[str | Members] = []
    taken = searched = failures = 0
    while failures < _MOST_FAILURES and (opening := _OPENING.search(text, searched)):
        try:
            members, searched = _DECODER.raw_decode(text, opening.start())
        except (json.JSONDecodeError, RecursionError) as error:
            searched = max(opening.end(), getattr(error, "pos", 0))
            failures += 1
        else:
            parts += [text[taken : opening.start()], members]
            taken = searched
    return [*filter(None, (*parts, text[taken:]))]


def leaves(value: list[Any], path: Keys = ()) -> Iterator[tuple[Keys, object]]:
    """Every plain value with the keys that lead to it. A list's entries are under "each"."""
    for key, inner in value if isinstance(value, Members) else (("each", v) for v in value):
        if not isinstance(inner, list):
            yield (*path, key), inner
        elif len(path) + 1 < _DEEPEST:
            yield from leaves(inner, (*path, key))
