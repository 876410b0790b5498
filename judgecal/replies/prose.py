"""Finds verdicts that no key names: in a sentence, as an opening word or as a last line."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from judgecal.core.judgments import Label
from judgecal.replies.claims import CONCLUSION, Claim, Rank, around, is_hedged, names_other_scale
from judgecal.replies.text import Phrases, sentence_so_far
from judgecal.replies.values import ENDING, LONGEST, NOUN, SLOT, Value, read_value, side_of
from judgecal.scales.base import Scale
from judgecal.scales.words import PASS, TIE, TRUTH, A, B

_ADVERB = r"(?:(?:clearly|therefore|indeed|definitely|factually|fully|completely|entirely) )?"
_DEGREE = r"(?:(?:clearly|therefore|slightly|significantly|marginally|much|far|overall) )?"
_SUBJECT = (
    r"\b(?:(?:the|this) (?:(?:\w{1,20}'s|candidate|given|provided|submitted|predicted|ai) )?"
    r"(?:answer|response|candidate|output|submission|summary|solution|reply)"
    r"|(?:so |(?<!\w ))(?:it|this))"
)
_BETTER = "(?:better|best|superior|preferred|preferable|stronger|winner)"
_ONE = "(?:response|answer|output|choice|option|one)"
_MERIT = "(?:helpful|accurate|correct|relevant|useful|appropriate|faithful)"
_I = r"\b(?:I|we)(?:'d| would| will)? "
_WORK = r"(?:the|this) (?:target |generated )?(?:story|essay|translation|answer|response|summary)"
_IT = rf"(?:it |(?:the \w{{1,20}} of )?{_WORK} |the \w{{1,20}} |this )?"
_NUMBER = r"(?:an? )?(?:(?:score|rating) of )?(?=\d)"
# A form has a group that is named after its verdict, or else ends where the verdict begins.
_SENTENCES = {
    "binary": [
        rf"{_SUBJECT} (?:is|should be (?:marked|graded)(?: as)?) (?:an? )?{_ADVERB}(?=[a-z])",
        rf"{_I}(?:mark|rate|grade|judge) {_IT}(?:as )?(?:an? )?",
        rf"{_SUBJECT} (?=passes|fails|does not pass)",
        rf"(?P<fail>{_SUBJECT} (?:should|must) (?:not pass|fail)|{_I}fail (?:it|this))",
        rf"{_SUBJECT} (?:(?P<pass>meets|satisfies)|(?P<fail>does not meet|fails to meet)) "
        r"(?:all (?:of )?)?(?:the )?(?:criteria|criterion|requirements)",
    ],
    "pairwise": [
        rf"(?<!\w)(?P<slot>{SLOT}) (?:wins|outperforms {SLOT}"
        rf"|(?:is|was|performed|(?:gives|provide[sd])(?= the| a \w+ {_ONE})) {_DEGREE}"
        rf"(?:the |a )?{_DEGREE}{_BETTER}(?: {_ONE})?(?: (?:than|to|over) {SLOT}| of the two)?)",
        rf"(?<!\w)(?P<merit>{SLOT}) (?:is|was) {_DEGREE}more {_MERIT}"
        rf"(?:(?:,|,? and) (?:more )?{_MERIT}){{0,3}}(?: than {SLOT})?",
        rf"(?<!\w){SLOT} (?:is|was) {_DEGREE}(?:worse than|inferior to) (?P<slot>{SLOT})",
        rf"(?:{_I}(?:prefer|choose|pick|select)|\bthe {_BETTER} \w{{1,20}} is) (?P<slot>{SLOT})"
        rf"(?: over {SLOT})?",
        rf"\b(?P<tie>(?:it's|it is|this is|{_I}(?:call|consider) (?:it|this)) a (?:tie|draw)"
        rf"|(?:both|the two)(?: \w+| {SLOT} and {SLOT})? are (?:tied|equally (?:good|bad)))",
    ],
    "score": [
        rf"{_I}(?:rated?|give|gave|scored?|grade|assign|award) {_IT}(?:as |at )?{_NUMBER}",
        rf"(?:{_SUBJECT}|\b{_WORK}) "
        rf"(?:deserves|earns|scores|gets|merits|receives|is rated|is(?: at)?(?= an? )) {_NUMBER}",
        r"\b(?:an?|solid|is|say|overall,?) (?=[\d.]{1,5}(?:/| out of )\d)",
    ],
    "categories": [
        r"\b(?:classif|categori[sz]|label)\w{0,4} (?:\w{1,20} ){0,3}as (?:an? )?",
        r"\b(?:(?:the|this) (?:overall )?\w{1,20}|it|this) is (?:an? )?",
    ],
}
# A form is only tried at these words, so a new form needs its first word here.
_OPENINGS = {
    "binary": "the |this |so |it |we |",
    "pairwise": f"{NOUN}|the |first |second | ?[ab] |we |it |this |both |",
    "score": "the |this |so |it |we |an? |solid |is |say |overall |",
    "categories": "classif|categori|label|the |this |it |",
}
_RETRACTION = r"\b(?P<retraction>wait[,!.]|on second thought|scratch that|I take that back)"
_CONTRAST = re.compile(r"\b(?:but|however|although|though|yet|except|unfortunately)\b", re.I)
_ASPECT = re.compile(
    r"^ ?(?:for|on(?! a scale))\b|\b(?:in terms of|regarding|as for|when it comes to)\b", re.I
)
_STOP = r"(?:\.(?!\d)|$|,? (?:because|since|as) )"
_CRITERION = re.compile(rf" (?:on|for|in terms of)(?: (?!and )[a-z]+){{1,3}}{_STOP}", re.I | re.M)
"""What a score is for, if the sentence adds nothing but a reason: `a 4 on the Empathy scale.`"""
_A_SCORE = re.compile(r"(?<!not )\ba (\d+(?:\.\d+)?)")
_REVERSAL = re.compile(rf", but [^.]*{CONCLUSION.pattern}")  # A is better, but unsafe, so ...
_LAST_WORDS = re.compile(rf"(?: overall)?{_STOP}(?:(?<= )[^.\n]*\.?)?\Z")
_SENTENCE_BREAK = re.compile(r"\n|\. |! |\? ")
_LEADING_MARKS = re.compile(r"^\W+(?=\w)")
_MORE_TEXT = re.compile(r"[\w:?]")
_SMALL_TALK = re.compile(
    r"(?i)(?:good|right|first)\b|\d,|true,.*\b(?:but|however|yet|though|still)\b"
    r"|\w+, I (?:can help|cannot|can't|will|understand)"
)
_FULL_STOP = re.compile(r"""[\]"')]*(?:[.!;]| because| since)""")
_PAUSE = re.compile(_FULL_STOP.pattern + r"""|["')]* ?[],:(-]""")
_TWO_SCORES = re.compile(r"(?!1 2|2 1\b)(\d\d?(?:\.\d)?) (\d\d?(?:\.\d)?)(?=\n|\Z)")


@cache
def _sentence_forms(kind: str) -> Phrases:
    openings = _OPENINGS.get(kind, "") + "i |wait|on second|scratch"
    return Phrases(openings, *_SENTENCES.get(kind, ()), _RETRACTION)


@lru_cache(maxsize=1)
def _last_contrast(text: str) -> int:
    return max((found.start() for found in _CONTRAST.finditer(text)), default=-1)


def in_sentences(text: str, text_letters: bytes, scale: Scale) -> Iterator[Claim]:
    for found in _sentence_forms(scale.kind).finditer(text, text_letters):
        if found.lastgroup == "retraction":
            yield Claim(Rank.FINAL, None, *around(text, *found.span()))
            continue
        verdict, end = _sentence_verdict(found, scale)
        if verdict is None:
            continue
        words, before, after, place = around(text, found.start(), end)
        sentence = sentence_so_far(before)
        concludes = bool(CONCLUSION.search(sentence)) or after.startswith(" overall")
        if found.lastgroup == "merit":  # Judges praise the loser too, so this has to come last.
            sums_up = (concludes or not before) and not re.search(SLOT, sentence, re.I)
            if not (sums_up and _LAST_WORDS.match(after)):
                continue
        is_criterion = bool(scale.bounds and _CRITERION.match(after))
        # Anything else after the verdict narrows it, as in "better at spelling".
        goes_on = (" and ", " for ", " in this ") if concludes else (" and ", " in this case")
        hedged = (
            not (is_criterion or ENDING.match(after) or after.startswith(goes_on))
            or is_hedged(sentence, after)
            or (not concludes and bool(_ASPECT.search(sentence)))
            or (verdict == PASS and _last_contrast(text) > end)  # It is correct. However, ...
            or (is_criterion and any(float(n) != verdict for n in _A_SCORE.findall(before + after)))
            or names_other_scale(sentence.partition("scale ")[2], scale)
            or before.endswith((" of ", " in "))  # Half of the answer is correct.
            or bool(_REVERSAL.match(after))
        )
        rank = Rank.ANSWER if concludes else Rank.PART if is_criterion else Rank.PROSE
        yield Claim(rank, verdict, words, before, after, place, hedged)


def _sentence_verdict(found: re.Match[str], scale: Scale) -> tuple[Label | None, int]:
    """The verdict of a sentence, and where it ends."""
    if found.lastgroup in ("slot", "merit"):
        return side_of(found[found.lastgroup]), found.end()
    if found.lastgroup:
        return found.lastgroup, found.end()
    rest = found.string[found.end() : found.end() + LONGEST]
    rest = _CRITERION.split(rest)[0] if scale.bounds else rest
    value = read_value(rest.partition(" and ")[0], scale)
    # "The answer is no" is about the item's question.
    if not value or (scale.kind == "binary" and rest[: value.end].lower() in TRUTH):
        return None, 0
    return value.verdict, found.end() + value.end


def in_bare_words(text: str, scale: Scale) -> Iterator[Claim]:
    if scale.kind == "pairwise" and (scores := _TWO_SCORES.match(text)):  # JudgeLM's first line
        lead = float(scores[1]) - float(scores[2])
        verdict = A if lead > 0 else B if lead else TIE
        yield Claim(Rank.ANSWER, verdict, *around(text, *scores.span()))
    for start in (0, *map(re.Match.end, _SENTENCE_BREAK.finditer(text))):
        value = read_value(text[start : start + LONGEST], scale)
        if value and (claim := _bare_word(text, start, value, scale)):
            yield claim


def _bare_word(text: str, start: int, value: Value, scale: Scale) -> Claim | None:
    """The claim of a label that opens a sentence. In mid-reply it is hedged, so cannot decide."""
    word = _LEADING_MARKS.sub("", text[start : start + value.end])
    _, before, after, place = around(text, start + value.end - len(word), start + value.end)
    rest, more_lines, _ = after.partition("\n")
    is_numbering = word.isdigit() and (start or word == "1") and re.match(r"[.)] \S", rest)
    is_reply = word.lower() in TRUTH and before.endswith(("? ", "?\n", ":\n"))  # Is it rude? Yes
    is_key = rest.startswith(":") and len(rest.split()) < 4  # Correct: partly
    if is_numbering or is_reply or is_key:
        return None
    alone = not _MORE_TEXT.search(rest)
    if start == 0 and (alone or _is_opening_verdict(word, rest, scale)):
        # "Response A" over one paragraph and "Response B" over the next are headings.
        lines = text.split("\n")[1 : -1 if alone else None] if scale.kind != "binary" else []
        others = filter(None, (read_value(line, scale) for line in lines))
        decides = all(other.verdict == value.verdict for other in others)
    else:
        decides = alone and not more_lines and not before.endswith(("- ", "• "))
    rank = Rank.PART if not decides else Rank.STATED if alone else Rank.ANSWER
    hedged = not decides or is_hedged("", after)
    return Claim(rank, value.verdict, word, before, after, place, hedged, bare=True)


def _is_opening_verdict(word: str, rest: str, scale: Scale) -> bool:
    """Whether a first word is a verdict: in `Yes, it is`, but not in `Good, now let me check`."""
    if _SMALL_TALK.match(word + rest):
        return False
    may_be_described = scale.kind == "pairwise" and (" " in word or rest[0] in ",:")
    return bool((_FULL_STOP if may_be_described else _PAUSE).match(rest))
