"""Claims, the places where a reply seems to give its verdict, and the hedges that weaken them."""

import re
from enum import IntEnum
from typing import NamedTuple

from judgecal.scales.scale import Label, Scale

_CONTEXT = 200


class Rank(IntEnum):
    """How deliberately a verdict is given."""

    PART = 0  # Clarity: 4
    PROSE = 1  # The answer is correct.
    ANSWER = 2  # Yes, it is.  /  Therefore, B is better.
    STATED = 3  # Verdict: pass  /  [[B]]
    FINAL = 4  # Overall score: 4


class Claim(NamedTuple):
    rank: Rank
    verdict: Label | None
    """None where a verdict is announced and cannot be read, as in `Verdict: undecided`."""
    text: str
    """The words that the item would have to hold for this to be a quotation."""
    before: str = ""
    after: str = ""
    place: int = 0
    hedged: bool = False
    """Under a condition, a negation or a qualification."""
    bare: bool = False
    """Nothing but its place says that this word is the verdict."""
    name: str = ""
    """Of its field, if it is one."""


def around(text: str, start: int, end: int) -> tuple[str, str, str, int]:
    """A claim's `text`, `before`, `after` and `place`."""
    before = text[max(0, start - _CONTEXT) : start]
    return text[start:end], before, text[end : end + _CONTEXT], start


CONCLUSION = re.compile(
    r"\b(?:therefore|thus|hence|so|overall|in (?:conclusion|summary)|ultimately|on balance)\b", re.I
)
_CONDITION = re.compile(
    r"\b(?:if|unless|whether|otherwise|for example|e\.g|initially|at first|tempted"
    r"|to (?:reach|get|earn|achieve))\b",
    re.I,
)
_CONDITION_AFTER = re.compile(
    r"""[\]"'`)]*(?:\?|,? \(?(?:but )?(?:only )?"""
    r"""(?:if|unless|provided|assuming|or|in part|part(?:ial)?ly)\b)""",
    re.I,
)
_SCALE_TOP = re.compile(r"(?:\d ?(?:-|to) ?|out of )(\d+)")
_CLAUSE = re.compile(r"(?:,| - |\bbut\b|^) ?(?:I would (?:say )?|I'd say |I say )?", re.I)
_DOUBT = re.compile(
    r"(?:n't|\b(?:not|cannot|never|neither|nor|nothing|false that|doubt|unsure|unclear"
    r"|might|could|may|maybe|perhaps|would|between|while|(?:al)?though"
    r"|says?|claims?|states?|asserts?|insists?|wrote|writes))\b",
    re.I,
)


def sentence_so_far(before: str) -> str:
    return re.split(r"(?<!e\.g)[.!?;]\s|\n", before)[-1]


def is_conditional(before: str, after: str) -> bool:
    return bool(_CONDITION.search(_since_conclusion(before)) or _CONDITION_AFTER.match(after))


def is_hedged(before: str, after: str) -> bool:
    clause = _CLAUSE.split(_since_conclusion(before))[-1]
    return is_conditional(before, after) or bool(_DOUBT.search(clause))


def names_other_scale(note: str, scale: Scale) -> bool:
    """Whether a note such as `1-10` or `out of 10` has another top than the scale."""
    top = _SCALE_TOP.search(note)
    return bool(top and scale.bounds and float(top[1]) != scale.bounds[1])


def _since_conclusion(before: str) -> str:
    """In `it is not sourced, so my verdict: fail`, the doubt ends at `so`."""
    return CONCLUSION.split(sentence_so_far(before))[-1]
