"""Reads the verdict that a piece of text opens with: `PASS - it cites`, `Output (b)`, `4/5`."""

import re
from functools import lru_cache
from itertools import islice
from typing import NamedTuple

from judgecal.core.judgments import Label
from judgecal.scales.base import Scale
from judgecal.scales.words import FAIL, PASS, TIE, A, B, normalize

OFF_SCALE = float("inf")  # Stands for any score that the scale does not have
LONGEST = 120  # How much text after a key can matter
QUALITY = (
    r"(?:\w+(?:ness|ence|ance|ency|acy|ity)"
    r"|alignment|depth|empathy|engagement|grammar|safety|style|surprise|tone)"
)
"""What a judge rates. A number beside any other noun may be a count."""

NOUN = "(?:assistant|response|output|answer|model|option|candidate|completion|summary|solution)"
SLOT = (
    rf"(?:{NOUN}[ _]?(?:\([ab12]\)|#?[ab12]\b)(?:'s {NOUN})?"
    rf"|(?:the )?(?:first|second) (?:{NOUN}|one)|\([ab]\)|(?-i:[AB])\b)"
)
_SLOT = re.compile(SLOT, re.IGNORECASE)
_FIRST = re.compile(r"first|[a1]\)?(?:'s \w+)?$", re.IGNORECASE)
_COMPARISON = re.compile(r"([AB]) ?(>>?|<<?|=) ?(?!\1)[AB]\b")
_SCORE = re.compile(
    r"(?i)(?:an? )?(?P<score>-?(?:\d+(?:\.\d+|,\d\d?\b)?|\.\d+)(?:e[+-]?\d+)?)(?: stars?| points?)?"
    r"[\])]*(?:(?: ?/ ?| \(?out of | of | \(?on a (?:scale (?:of|from) )?\d+(?: to |-))"
    r"(?P<top>\d+(?:\.\d+)?)(?: scale)?|(?P<percent> ?%))?(?: stars?| points?)?"
    rf"(?: (?=(?-i:[A-Z])){QUALITY}$)?"
)
_DECORATION = re.compile(
    r"(?:\\boxed|-\s|<(?=[\d.]+>)|\((?=\d\)$)"  # <4> and (4)
    r"|(?![-.<>≤≥]\d|\(\w\))[^\w\0])*"  # Any other mark, unless it belongs to -1, <3 or (a)
)
ENDING = re.compile(
    r"(?im) ?(?:$|[.,](?!\d)|(?::|-+\s| -)(?![ -]?\d)|[^\w\s.,:'%+=&/-]|'(?!\w))"
    r"| (?:because|since|as|due|given|overall|here)\b| (?-i:The |It |This |[A-Z]\w+:)"
)
"""What may follow a verdict. In `No errors` and `3 of the claims`, the word is not one."""
_ALTERNATIVE = re.compile(r"""[\]"'`)]* ?(?:[,(] ?)?(?:or |to |->|[/|,→-])""", re.IGNORECASE)
_DESCRIPTION = re.compile(r", (?:while|whilst|(?:al)?though|however|despite|albeit)\b[^.]*,")
"""In `Response A, while fluent, loses`, the output that is named first is only the subject."""
_WORD = re.compile(r"\w+(?:[.,]\d+)?|[)+]")
_NEXT_WORD = re.compile(r": ?(\w+)")
_ALPHANUMERIC = re.compile(r"[^\W_]+")
_EMOJI = dict.fromkeys("✅✔✓👍", PASS) | dict.fromkeys("❌✗✘👎", FAIL)


class Value(NamedTuple):
    verdict: Label
    end: int


def read_value(text: str, scale: Scale) -> Value | None:
    """The verdict that the first line opens with, if it is whole and no alternative follows."""
    line = text[:LONGEST].partition("\n")[0]
    value = _leading(line, scale)
    if value is None or not ENDING.match(text, value.end) or offers_choice(line, scale):
        return None
    if scale.kind == "pairwise" and _DESCRIPTION.match(line, value.end):
        return None
    following = _NEXT_WORD.match(line, value.end)
    is_key = following and scale.read(following[1]) not in (None, value.verdict)  # Pass: no
    return None if is_key else value


def offers_choice(text: str, scale: Scale) -> bool:
    """Whether the text repeats the format, as in `PASS or FAIL` and `<1-5>`."""
    first = _leading(text, scale)
    joint = first and _ALTERNATIVE.match(text, first.end)
    if not first or not joint:
        return False
    rest = text[joint.end() :]
    second = _leading(rest, scale)
    if second is None or second.verdict == first.verdict:
        return False
    return "or" in joint[0].lower() or ENDING.match(rest, second.end) is not None


def read_word(word: str, scale: Scale) -> Label | None:
    """The label that a phrase spells. `not correct` is a fail, but `not wrong` is no pass."""
    verdict = scale.read(word) or (scale.read(word.replace("-", " ")) if "-" in word else None)
    if verdict is None and scale.kind == "binary" and "not" in word.casefold():
        negation, _, rest = normalize(word).rpartition(" ")
        if negation in ("not", "not a", "does not", "did not") and scale.read(rest) == PASS:
            return FAIL
    return verdict


@lru_cache(maxsize=1024)  # One judge's verdict lines are nearly all the same.
def _leading(line: str, scale: Scale) -> Value | None:
    decoration = _DECORATION.match(line)
    start = decoration.end() if decoration else 0
    if scale.bounds:
        return _score(line, start, scale.bounds)
    if scale.kind == "pairwise" and (value := _side(line, start)):
        return value
    if scale.kind == "binary" and (emoji := _EMOJI.get(line.strip(" .\"'"))):
        return Value(emoji, len(line))
    value = None  # The longest name wins: "correct, with errors" can be a class beside "correct".
    for word in islice(_WORD.finditer(line), 8):
        verdict, may_go_on = _read_phrase(line[start : (end := word.end())], scale)
        if verdict and (ENDING.match(line, end) or _ALTERNATIVE.match(line, end)):
            value = Value(verdict, end)
        if not may_go_on:
            break
    return value


@lru_cache(maxsize=1024)
def _read_phrase(phrase: str, scale: Scale) -> tuple[Label | None, bool]:
    """The phrase's label, and whether a longer phrase that starts with it could have one."""
    verdict, words = read_word(phrase, scale), _ALPHANUMERIC.findall(phrase.casefold())
    if verdict is not None or not words or words[0] in ("not", "does", "did"):
        return verdict, True
    return None, any(words[-1] in spelling for spelling in scale.words)


def _side(line: str, start: int) -> Value | None:
    if found := _COMPARISON.match(line, start):
        first_wins = (found[1] == A) == (">" in found[2])
        return Value(TIE if found[2] == "=" else A if first_wins else B, found.end())
    found = _SLOT.match(line, start)
    return Value(side_of(found[0]), found.end()) if found else None


def side_of(slot: str) -> str:
    return A if _FIRST.search(slot) else B


def _score(line: str, start: int, bounds: tuple[float, float]) -> Value | None:
    if not (found := _SCORE.match(line, start)):
        return None
    score = float(found["score"].replace(",", "."))
    top = 100 if found["percent"] else float(found["top"] or bounds[1])
    fits = top == bounds[1] and bounds[0] <= score <= bounds[1]
    return Value(score if fits else OFF_SCALE, found.end())
