"""A prompt bound to a data set's columns, ready to be filled with any of its items."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, takewhile
from typing import Any

from judgecal.core import names
from judgecal.core.images import Image
from judgecal.core.items import Dataset, Item
from judgecal.core.prompt import Message, Prompt
from judgecal.core.values import shared_length
from judgecal.errors import InputError
from judgecal.prompts.images import ItemImages, as_shown
from judgecal.prompts.rubric import ReplyRequest, reply_request
from judgecal.prompts.variables import Reader, Variables, warn_of_empty
from judgecal.scales.base import Scale

Parts = list[str | Reader]

_NAME = r"\d{0,9}[^\W\d][\w .?\[\]-]{0,100}"
_PLACEHOLDER = re.compile(
    r"\\[a-z]{3,20}(?:\{\{?\w{1,40}\}\}?)+"  # LaTeX, matched so that it is passed over
    rf"|\{{\{{(\{{)?\s*(?P<double>{_NAME})\s{{0,40}}(?(1)\}})\}}\}}"
    rf"|\{{(?P<single> *{_NAME})\}}"
)
_GITHUB_PLACEHOLDER = re.compile(r"\{\{(?P<double> *[\w.-]{1,100} *)\}\}")


@dataclass(frozen=True)
class Template:
    fill: Callable[[Item], tuple[Message, ...]]
    shown: Callable[[Item], str]
    """The item's text that the messages hold."""
    shared_chars: int
    """How much of the messages' text comes before the first part of an item."""
    warnings: tuple[str, ...]
    notes: tuple[str, ...] = ()
    schema: Mapping[str, Any] | None = None
    """The reply's JSON schema, for a rubric."""
    images: Callable[[Sequence[Message], Item], tuple[Image, ...]] = lambda *_: ()
    """Those whose marks stand in an item's messages."""
    all_images: frozenset[Image] = frozenset()
    columns: tuple[str, ...] = ()
    """The other columns that the messages hold."""


def bind(
    prompt: Prompt,
    data: Dataset,
    scale: Scale,
    *,
    has_format: bool = False,
    criteria: Mapping[str, Scale] = {},
) -> Template:
    """Raises for any item that it cannot be filled with. A rubric asks for each of the `criteria`.
    One that `has_format` of its own is not told what to reply."""
    request = partial(reply_request, scale, criteria, has_format=has_format)
    if not (images := ItemImages(data)):
        return _bind_text(prompt, data, scale, request)
    items = list(map(images.marked, data.items))
    inner = _bind_text(prompt, replace(data, items=items), scale, request)
    return replace(
        inner,
        fill=lambda item: inner.fill(images.marked(item)),
        shown=lambda item: inner.shown(images.marked(item)),
        images=images.shown_in,
        all_images=frozenset(i for item in items for i in images.shown_in(inner.fill(item), item)),
    )


def _bind_text(
    prompt: Prompt, data: Dataset, scale: Scale, request: Callable[[], ReplyRequest]
) -> Template:
    variables = Variables(prompt.name, data, scale.outputs, may_lack=prompt.syntax == "jinja")
    if prompt.syntax == "jinja":
        return _jinja(prompt, data, variables)
    if prompt.syntax == "github":
        pieces = [_cut_for_github(each.content, prompt, variables) for each in prompt.messages]
        return _from_pieces(prompt, pieces, variables)
    texts = [message.content for message in prompt.messages]
    found = [list(_PLACEHOLDER.finditer(text)) for text in texts]
    is_mustache = any(match["double"] for matches in found for match in matches)
    pieces = [
        _cut(text, matches, variables, is_mustache)
        for text, matches in zip(texts, found, strict=True)
    ]
    literals = [part for parts in pieces for part in parts if isinstance(part, str)]
    for text in literals:
        variables.refuse_code(text)
    if len(literals) == sum(map(len, pieces)) and prompt.layout == "text":
        return _rubric(texts[0], data, *request())

    # In a prompt written for Python's `format`, every brace that is only text is doubled.
    if not is_mustache and not any(re.search("[{}]", _undouble(t, "")) for t in literals):
        pieces = [[_undouble(p, r"\1") if isinstance(p, str) else p for p in ps] for ps in pieces]
    return _from_pieces(prompt, pieces, variables)


def _from_pieces(prompt: Prompt, pieces: Sequence[Parts], variables: Variables) -> Template:
    variables.check_outputs_shown()
    roles = [message.role for message in prompt.messages]

    def fill(item: Item) -> tuple[Message, ...]:
        filled = (
            "".join(
                [part if isinstance(part, str) else as_shown(part(item) or "") for part in parts]
            )
            for parts in pieces
        )
        return tuple(map(Message, roles, filled))

    start = takewhile(lambda part: isinstance(part, str), chain(*pieces))
    shared_chars = sum(len(str(part)) for part in start)
    return Template(
        fill, variables.shown, shared_chars, variables.warnings(), columns=variables.columns
    )


def _jinja(prompt: Prompt, data: Dataset, variables: Variables) -> Template:
    """Every item is rendered now, to find a fault before any call, and the start that all share."""
    from judgecal.prompts.jinja import JinjaPrompt

    template, shared = JinjaPrompt(prompt, data, variables), None
    for item in data.items:
        text = "".join(message.content for message in template.fill(item))
        if shared is None or not text.startswith(shared):
            shared = text[: shared_length(shared or text, text)]
    variables.check_outputs_shown()
    # All the items may have the same image, or images whose marks start alike.
    shared_chars = len((shared or "").partition("[image:")[0])
    warnings = (*variables.warnings(), *template.warnings)
    return Template(
        template.fill, variables.shown, shared_chars, warnings, columns=variables.columns
    )


def _cut_for_github(text: str, prompt: Prompt, variables: Variables) -> Parts:
    """GitHub fills `{{name}}`, and leaves all else as it stands."""
    parts: Parts = []
    for at, piece in enumerate(_GITHUB_PLACEHOLDER.split(text)):
        if at % 2 and " " in piece:
            raise InputError(
                f"{prompt.name}: GitHub does not fill {{{{{piece}}}}}. Remove its spaces."
            )
        parts.append(
            variables.reader(piece) or variables.refuse_unknown(piece) if at % 2 else piece
        )
    return parts


def _undouble(text: str, replacement: str) -> str:
    return re.sub(r"([{}])\1", replacement, text)


def _cut(
    text: str, matches: Sequence[re.Match[str]], variables: Variables, is_mustache: bool
) -> Parts:
    """The text as literal pieces, with a reader in place of each placeholder."""
    parts: Parts = []
    start = 0
    for match in matches:
        written = match["double"] or match["single"]
        if not written:
            continue
        name = re.sub(r"\[(-?\w+)\]", r".\1", written.strip())
        reader = variables.reader(name)
        if reader:
            parts += [text[start : match.start()], reader]
            start = match.end()
        # Beside double braces, or around several words, single ones are usually just text.
        elif match["double"] or not (is_mustache or " " in written) or variables.is_slip(written):
            variables.refuse_unknown(name)
    parts.append(text[start:])
    before = [part for part in parts[:-1:2] if isinstance(part, str)]
    if before and all(part.endswith("$") for part in before):  # ${input}, as in JavaScript
        parts[:-1:2] = [part[:-1] for part in before]
    return parts


def _rubric(
    text: str, data: Dataset, instructions: str, schema: Mapping[str, Any] | None
) -> Template:
    """For a prompt with no placeholders. Relabelling items never changes its requests."""
    system = Message("system", f"{text.strip()}\n\n{instructions}")

    def fill(item: Item) -> tuple[Message, ...]:
        # Other columns stay out: a reviewer's note would give the label away.
        sections = [
            ("_".join(name.lower().split()), text)
            for name, text in (*names.context(item.fields).items(), ("input", item.input))
            if text.strip()
        ]
        sections += zip(names.OUTPUT_ROLES[len(item.outputs)], item.outputs, strict=True)
        return system, Message(
            "user", "\n\n".join(f"<{n}>\n{as_shown(t)}\n</{n}>" for n, t in sections)
        )

    fields = data.items[0].fields
    context = {name: partial(_field, name) for name in names.context(fields)}
    unshown = ", ".join(f"`{name}`" for name in fields if name not in (data.columns.id, *context))
    note = (
        f"A rubric is not shown the columns {unshown}. "
        "If the judge needs one, write the prompt with placeholders."
    )
    warnings, notes = warn_of_empty(context, data), (note,) if unshown else ()
    return Template(
        fill,
        lambda item: item.usual_text,
        len(system.content),
        warnings,
        notes,
        schema,
        columns=tuple(context),
    )


def _field(name: str, item: Item) -> str | None:
    return item.fields.get(name)
