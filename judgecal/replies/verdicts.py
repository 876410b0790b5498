"""Reads a judge's verdict from its reply."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from judgecal.core.judgments import Judgment
from judgecal.replies.bare import bare_words
from judgecal.replies.claims import Claim, Rank, around
from judgecal.replies.fields import in_object, in_text
from judgecal.replies.hedges import is_hedged
from judgecal.replies.keys import is_reasoning
from judgecal.replies.objects import Members, leaves, split_objects
from judgecal.replies.prose import in_sentences
from judgecal.replies.quotes import ItemText
from judgecal.replies.text import THINKING_TAG, plain_characters, without_markup, without_thinking
from judgecal.replies.values import read_value
from judgecal.replies.weighing import weigh
from judgecal.scales.base import Scale

_SHORT = 40  # A longer reply is no bare label, and does not equal a part of its item by chance.
_MOST_CLAIMS = 1000  # Each is looked up in the item. A reply with more is a model in a loop.
_REASONING_TAG = re.compile(r"<(reasoning|explanation|rationale)>([^<]*)</\1>", re.IGNORECASE)


def read_verdict(reply: str, scale: Scale, shown: str = "", pattern: str | None = None) -> Judgment:
    """The verdict, or the reason that there is none. Never raises.

    `shown` is the item's text that the judge saw, which tells quotations from its own words.
    `pattern` replaces the built-in forms.
    """
    if not pattern and len(reply) < _SHORT and (verdict := scale.read(reply)) is not None:
        return Judgment(verdict, reply.strip())
    source = ItemText(shown)
    answer = reply.strip()
    if len(answer) >= _SHORT and answer in source.text:
        return Judgment(None, reply, "no verdict")
    if THINKING_TAG.search(answer):
        answer = without_thinking(answer, only_leading=bool(THINKING_TAG.search(source.text)))
    parts = split_objects(answer)
    if not pattern and (judgment := _clean_json(parts, scale, source)):
        return judgment
    found = _matches(pattern, answer, scale) if pattern else _claims(parts, scale)
    claims = list(islice(found, _MOST_CLAIMS + 1))
    if len(claims) > _MOST_CLAIMS:
        return Judgment(None, reply, "no verdict")
    verdict, problem = weigh(claims, source, reply, scale)
    return Judgment(verdict, reply if problem else _reasoning(parts, answer), problem)


def _clean_json(parts: list[str | Members], scale: Scale, source: ItemText) -> Judgment | None:
    """A short cut for the commonest reply: one object of a reasoning and a verdict."""
    if len(parts) != 1 or not isinstance(parts[0], Members) or len(parts[0]) != 2:
        return None
    fields = dict(parts[0])
    reasoning = fields.get("reasoning", fields.get("reason"))
    name = "score" if scale.bounds and "score" in fields else "verdict"
    value = fields.get(name)
    if not isinstance(reasoning, str) or not isinstance(value, str) or name in source.text:
        return None
    verdict = scale.read(value)
    return None if verdict is None else Judgment(verdict, reasoning)


def _claims(parts: list[str | Members], scale: Scale) -> Iterator[Claim]:
    # Objects leave a placeholder in the text, so that all claims keep their order and neighbours.
    pieces = (part.replace("\0", "") if isinstance(part, str) else "\0" for part in parts)
    text = without_markup(plain_characters("".join(pieces)))
    objects = (part for part in parts if isinstance(part, Members))
    for members, gap in zip(objects, re.finditer("\0", text), strict=True):
        _, before, after, place = around(text, *gap.span())
        hedged = is_hedged(before, after)
        for claim in in_object(members, scale):
            placed = claim._replace(before=before, after=after, place=place)
            yield placed._replace(hedged=True) if hedged else placed
    if text != "\0":
        yield from chain(in_text(text, scale), in_sentences(text, scale), bare_words(text, scale))


def _matches(pattern: str, answer: str, scale: Scale) -> Iterator[Claim]:
    text = plain_characters(answer)
    for found in re.finditer(pattern, text):
        words = next((group for group in found.groups() if group is not None), found[0])
        if found[0]:
            value = read_value(without_markup(words), scale)
            verdict = value.verdict if value else None
            yield Claim(Rank.STATED, verdict, *around(text, *found.span()), bare=words == found[0])


def _reasoning(parts: list[str | Members], answer: str) -> str:
    for part in reversed(parts):
        if isinstance(part, Members):
            for path, value in sorted(leaves(part), key=lambda leaf: len(leaf[0])):
                if isinstance(value, str) and is_reasoning(path[-1]):
                    return value
    tagged = _REASONING_TAG.search(answer)
    return tagged[2].strip() if tagged else answer
