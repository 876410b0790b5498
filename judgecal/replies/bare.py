"""Finds verdicts that only their place marks as such: an opening word, or a last line."""

import re
from collections.abc import Iterator

from judgecal.replies.claims import Claim, Rank, around
from judgecal.replies.hedges import is_conditional
from judgecal.replies.values import LONGEST, read_value
from judgecal.scales.base import Scale
from judgecal.scales.words import TIE, TRUTH, A, B

_SENTENCE_START = re.compile(r"^|(?<=[.!?] )", re.MULTILINE)
_SMALL_TALK = re.compile(
    r"(?:good|right|first)\b|\d,|true,.*\b(?:but|however|yet|though|still)\b"
    r"|\w+, I (?:can help|cannot|can't|will|understand)",
    re.I,
)
_FULL_STOP = re.compile(r"""[\]"')]*(?:[.!;]| because| since)""")
_PAUSE = re.compile(_FULL_STOP.pattern + r"""|["')]* ?[],:(-]""")
_TWO_SCORES = re.compile(r"(?!1 2|2 1\b)(\d\d?(?:\.\d)?) (\d\d?(?:\.\d)?)(?=\n|\Z)")


def bare_words(text: str, scale: Scale) -> Iterator[Claim]:
    if scale.kind == "pairwise" and (scores := _TWO_SCORES.match(text)):  # JudgeLM's first line
        lead = float(scores[1]) - float(scores[2])
        verdict = A if lead > 0 else B if lead else TIE
        yield Claim(Rank.ANSWER, verdict, *around(text, *scores.span()))
    for start in _SENTENCE_START.finditer(text):
        if claim := _bare_word(text, start.start(), scale):
            yield claim


def _bare_word(text: str, start: int, scale: Scale) -> Claim | None:
    """In the middle of a reply such a word is hedged: it can raise doubt, but not decide."""
    value = read_value(text[start : start + LONGEST], scale)
    if value is None:
        return None
    word = re.sub(r"^\W+(?=\w)", "", text[start : start + value.end])
    _, before, after, place = around(text, start + value.end - len(word), start + value.end)
    rest, more_lines, _ = after.partition("\n")
    is_numbering = word.isdigit() and (start or word == "1") and re.match(r"[.)] \S", rest)
    is_reply = word.lower() in TRUTH and before.endswith(("? ", "?\n", ":\n"))  # Is it rude? Yes
    is_key = rest.startswith(":") and len(rest.split()) < 4  # Correct: partly
    if is_numbering or is_reply or is_key:
        return None
    alone = not re.search(r"[\w:?]", rest)
    if start == 0 and (alone or _opens_reply(word, rest, scale)):
        # "Response A" over one paragraph and "Response B" over the next are headings.
        lines = text.split("\n")[1 : -1 if alone else None] if scale.kind != "binary" else []
        others = filter(None, (read_value(line, scale) for line in lines))
        decides = all(other.verdict == value.verdict for other in others)
    else:
        decides = alone and not more_lines and not before.endswith(("- ", "• "))
    rank = Rank.PART if not decides else Rank.STATED if alone else Rank.ANSWER
    hedged = not decides or is_conditional("", after)
    return Claim(rank, value.verdict, word, before, after, place, hedged, bare=True)


def _opens_reply(word: str, rest: str, scale: Scale) -> bool:
    """`Yes, it is` gives a verdict; `Good, now let me check` and `B, however, is` do not."""
    if _SMALL_TALK.match(word + rest):
        return False
    may_be_described = scale.kind == "pairwise" and (" " in word or rest[0] in ",:")
    return bool((_FULL_STOP if may_be_described else _PAUSE).match(rest))
