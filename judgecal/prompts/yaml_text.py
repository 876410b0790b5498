"""YAML as users write it. A word such as `no` stays a word, and no alias is expanded."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from judgecal.core.values import parse_json, to_text
from judgecal.errors import InputError

if TYPE_CHECKING:
    from yaml import Node

_NOT_TEXT = re.compile(r"true|false|null|-?(0|[1-9]\d{0,30})(\.\d+)?(e[-+]?\d\d?)?", re.IGNORECASE)


def compose(text: str, name: str, part: str = "") -> "Node | None":
    import yaml

    try:
        root: Node | None = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError, ValueError, OverflowError) as error:
        # PyYAML's own message quotes the line, which could hold a key.
        mark = getattr(error, "problem_mark", None)
        where = f"{name}, line {mark.line + 1}" if mark else name
        raise InputError(
            f"{where}{part and f': {part}'} is not valid YAML. Indent with spaces, and put single "
            "quotes around a value that has a colon or starts with a sign such as *."
        ) from None
    return root


def to_value(root: "Node | None", name: str) -> object:
    """The same as JSON would hold it."""
    seen: set[int] = set()

    def convert(node: "Node") -> object:
        where = f"{name}, line {node.start_mark.line + 1}"
        if id(node) in seen or not node.tag.startswith("tag:yaml.org,2002:"):
            raise InputError(f"{where}: YAML's aliases and tags are not read. Write the value out.")
        seen.add(id(node))
        if node.id == "sequence":  # type: ignore[attr-defined]
            return [convert(each) for each in node.value]
        if isinstance(node.value, str):
            return _scalar(node)
        keys = [key.value for key, _ in node.value]
        if not all(isinstance(key, str) for key in keys):
            raise InputError(f"{where}: put a value that starts with a brace in quotes.")
        if len(set(keys)) < len(keys):
            raise InputError(f"{where}: a key is given twice. Remove one.")
        return {key.value: convert(value) for key, value in node.value}

    try:
        return convert(root) if root else None
    except RecursionError:
        raise InputError(f"{name} is nested too deeply. Flatten it.") from None


def _scalar(node: "Node") -> object:
    is_plain = not getattr(node, "style", None)
    if is_plain and _NOT_TEXT.fullmatch(node.value):
        return json.loads(node.value.lower())
    return None if is_plain and node.value in ("", "~") else to_text(node.value)


def read_data(text: str, name: str) -> object:
    """JSON, if it is named or starts as JSON, and otherwise YAML."""
    is_json = name.lower().endswith(".json") or re.match(r'\s*(\[\s*)?\{\s*"', text)
    return parse_json(text, name) if is_json else to_value(compose(text, name), name)


def with_content(text: str, old: str, new: str) -> str:
    """The YAML, with `new` in place of the first message's content that is `old`."""
    root = compose(text, "")
    node = next((each for each in _contents(root) if each.value == old), None)
    if not node:
        return text
    written = text[node.start_mark.index : node.end_mark.index]
    before = text[: node.start_mark.index]
    after = text[node.start_mark.index + len(written.rstrip()) :]
    # A block stays one, so that the diff has only the lines that changed.
    if block := re.match(r"[|>]([^\r\n]*)(\r?\n)(?: *\r?\n)*( +)", written):
        header, line_end, indent = block.groups()
        lines = [line and indent + line for line in new.rstrip("\n").split("\n")]
        edited = before + line_end.join([f"|{header}", *lines]) + after
        with suppress(InputError):
            if any(each.value == new for each in _contents(compose(edited, ""))):
                return edited
    return before + json.dumps(new, ensure_ascii=False) + after


def _contents(node: "Node | None") -> Iterator["Node"]:
    for child in node.value if node and isinstance(node.value, list) else ():
        key, value = child if isinstance(child, tuple) else (None, child)
        if not key or key.value in ("messages", "content", "text"):
            yield from [value] if isinstance(value.value, str) else _contents(value)
