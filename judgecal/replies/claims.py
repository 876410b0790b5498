"""A claim is one place where a reply seems to give its verdict."""

from enum import IntEnum
from typing import NamedTuple

from judgecal.core.judgments import Label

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
