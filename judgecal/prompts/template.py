"""A prompt bound to a label file's columns, ready to be filled with any of its items."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from judgecal.core.items import Item, LabelSet
from judgecal.core.prompt import Message, Prompt
from judgecal.prompts.rubric import Rubric
from judgecal.prompts.variables import Reader, Scope

Parts = list[str | Reader]

_NAME = r"\d{0,9}[^\W\d][\w .?\[\]-]{0,100}"
_PLACEHOLDER = re.compile(
    r"\\[a-z]{3,20}(?:\{\{?\w{1,40}\}\}?)+"  # LaTeX, matched so that it is passed over
    rf"|\{{\{{(\{{)?\s*(?P<double>{_NAME})\s{{0,40}}(?(1)\}})\}}\}}"
    rf"|\{{(?P<single> *{_NAME})\}}"
)


class Template(Protocol):
    @property
    def schema(self) -> Mapping[str, Any] | None:
        """The reply's JSON schema, for a rubric."""

    def fill(self, item: Item) -> tuple[Message, ...]: ...


@dataclass(frozen=True)
class _Placeholders:
    messages: Sequence[tuple[Message, Parts]]
    schema = None

    def fill(self, item: Item) -> tuple[Message, ...]:
        def text(part: str | Reader) -> str:
            return part if isinstance(part, str) else part(item) or ""

        return tuple(Message(m.role, "".join(map(text, parts))) for m, parts in self.messages)


def bind(prompt: Prompt, labels: LabelSet) -> Template:
    scope = Scope(prompt.name, labels)
    texts = [message.content for message in prompt.messages]
    found = [list(_PLACEHOLDER.finditer(text)) for text in texts]
    is_mustache = any(match["double"] for matches in found for match in matches)
    pieces = [
        _cut(text, matches, scope, is_mustache) for text, matches in zip(texts, found, strict=True)
    ]
    literals = [part for parts in pieces for part in parts if isinstance(part, str)]
    for text in literals:
        scope.refuse_code(text)
    if len(literals) == sum(map(len, pieces)) and not prompt.is_chat:
        return Rubric(texts[0], labels.scale)
    scope.check_outputs_shown()

    # In a prompt written for Python's `format`, every brace that is only text is doubled.
    if not is_mustache and not any(re.search("[{}]", _undouble(t, "")) for t in literals):
        pieces = [[_undouble(p, r"\1") if isinstance(p, str) else p for p in ps] for ps in pieces]
    return _Placeholders(list(zip(prompt.messages, pieces, strict=True)))


def _undouble(text: str, replacement: str) -> str:
    return re.sub(r"([{}])\1", replacement, text)


def _cut(text: str, matches: Sequence[re.Match[str]], scope: Scope, is_mustache: bool) -> Parts:
    """The text as literal pieces, with a reader in place of each placeholder."""
    parts: Parts = []
    start = 0
    for match in matches:
        written = match["double"] or match["single"]
        if not written:
            continue
        name = re.sub(r"\[(-?\w+)\]", r".\1", written.strip())
        reader = scope.reader(name)
        if reader:
            parts += [text[start : match.start()], reader]
            start = match.end()
        # Beside double braces, or around several words, single ones are usually just text.
        elif match["double"] or not (is_mustache or " " in written) or scope.is_slip(written):
            scope.refuse_unknown(name)
    parts.append(text[start:])
    before = [part for part in parts[:-1:2] if isinstance(part, str)]
    if before and all(part.endswith("$") for part in before):  # ${input}, as in JavaScript
        parts[:-1:2] = [part[:-1] for part in before]
    return parts
