"""The labels that the page offers for a scale, each with its key."""

import math
import string
from collections.abc import Sequence
from typing import NamedTuple

from judgecal.core.judgments import Label
from judgecal.scales.base import Scale

_LETTERS = [each for each in string.ascii_lowercase if each not in "sun"]  # skip, undo, note


class Choice(NamedTuple):
    text: str
    """As it is shown, and as the scale reads it."""
    key: str
    """Empty where the keys have run out. It can then be typed."""


def choices(scale: Scale) -> list[Choice]:
    if not scale.classes:
        return _scores(scale)
    texts = scale.classes if scale.has_own_classes else [str(each) for each in scale.rubric()[1]]
    return list(map(Choice, texts, _keys(texts, scale)))


def _keys(texts: Sequence[str], scale: Scale) -> list[str]:
    """Initials where they tell unordered labels apart, and otherwise their places."""
    initials = [text[:1].lower() for text in texts]
    are_digits = all(map(str.isdigit, initials))
    usable = string.digits if are_digits else [] if scale.has_steps else _LETTERS
    if len(set(initials)) == len(texts) and set(initials) <= set(usable):
        return initials
    # The key 1 for the label 2 would invite slips.
    keys = _LETTERS if any(map(str.isdigit, initials)) else [*"123456789", *_LETTERS]
    return [*keys, *[""] * len(texts)]


def _scores(scale: Scale) -> list[Choice]:
    """Both ends and each point between. The key is the score itself, or its tens or tenths."""
    assert scale.bounds
    (low, high), point = scale.bounds, 1 if scale.rubric()[1] else scale.point
    steps = range(math.floor(low / point) + 1, math.ceil(high / point))
    scores = sorted({low, high, *(round(step * point, 9) for step in steps)})
    texts = [f"{score:.9g}" for score in scores]
    digits = [round(score / point) for score in scores]
    is_decimal = math.log10(point) % 1 == 0 and len(set(digits)) == len(digits)
    if not is_decimal or digits[0] < 0 or digits[-1] > 10:
        return list(map(Choice, texts, _LETTERS))
    ten = "t" if digits[0] == 0 else "0"
    return list(map(Choice, texts, (ten if digit == 10 else str(digit) for digit in digits)))


def typed_name(scale: Scale) -> str:
    """What to call the field for a label that has no key. Empty where every label has one."""
    if not scale.rubric()[1]:
        return "Other score"
    return "" if all(each.key for each in choices(scale)) else "Other category"


def text_of(label: Label | None, scale: Scale) -> str:
    """As its choice has it. Empty for none."""
    if not isinstance(label, str):
        return "" if label is None else f"{label:.9g}"
    return next((each.text for each in choices(scale) if scale.read(each.text) == label), label)
