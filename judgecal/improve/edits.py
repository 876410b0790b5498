"""Makes an edit to a prompt, unless it changes more than the judge's instructions."""

import re
from dataclasses import replace

from judgecal.core.prompt import Prompt
from judgecal.errors import InputError
from judgecal.improve.patch import corrected_text
from judgecal.prompts.parse import parse_prompt
from judgecal.results.validation import Correction

_BRACES = re.compile(r"\{%.*?%\}|\{#.*?#\}|\{\{.*?\}\}|\{[^{}]*\}|[{}]", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_ON_THE_REPLY = re.compile(
    r"\b(verdict|score|rating|grade|result|label)\W{0,3}:|json|\bformat(ted)?\b|</?\w+>|\[\["
    r"|(last|first) line"
    r"|\b(end|start|begin|finish|answer|reply|respond)( \w+){0,2} (with|only)\b|nothing else"
    r"|\b(one|single) (word|letter|number|digit)|^\W*(reply|respond|return|output|write|say)\b",
    re.IGNORECASE,
)
_DICTATES_THE_REPLY = re.compile(
    r"\W*(\w+, |always |then )?(reply|respond|answer|return|output|end|finish|start|begin)"
    r"( \w+){0,2} (with|only|in|as)\b",
    re.IGNORECASE,
)
"""Narrower, for new sentences: a rule on what to judge may well mention JSON or a format."""


class RefusedEditError(Exception):
    """Says why, in words that can follow "Refused: "."""


def edited(prompt: Prompt, edit: Correction) -> Prompt:
    try:
        new = parse_prompt(corrected_text(prompt, edit), prompt.name)
    except InputError:
        raise RefusedEditError("it breaks the prompt's file") from None
    if _frame(new) != _frame(prompt):
        raise RefusedEditError("it changes more than the messages' words")
    if _braces(new) != _braces(prompt):
        raise RefusedEditError("it changes what stands in braces")
    # The reader here is lenient, so the verdicts alone would not show that a parser will break.
    sentences = _SENTENCE_END.split(prompt.instructions)
    if any(_ON_THE_REPLY.search(each) and each not in new.instructions for each in sentences):
        raise RefusedEditError("it changes the reply's format")
    if new.messages == prompt.messages:
        raise RefusedEditError("it changes nothing")
    return new


def adds_a_format(prompt: Prompt, text: str) -> bool:
    added = (each for each in _SENTENCE_END.split(text) if each not in prompt.instructions)
    return any(map(_DICTATES_THE_REPLY.match, added))


def _frame(prompt: Prompt) -> Prompt:
    """All but the words of its messages."""
    messages = tuple(replace(message, content="") for message in prompt.messages)
    above = prompt.text.removesuffix(prompt.body)
    return replace(prompt, text=above, body="", messages=messages, notes=())


def _braces(prompt: Prompt) -> list[list[str]]:
    """Placeholders, Jinja and examples of JSON."""
    return [_BRACES.findall(message.content) for message in prompt.messages]
