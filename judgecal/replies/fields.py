"""Finds verdicts that are named as such: JSON fields, `key: value`, tags and markers."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from judgecal.replies.claims import (
    Claim,
    Rank,
    around,
    is_conditional,
    is_hedged,
    names_other_scale,
)
from judgecal.replies.objects import Members, leaves
from judgecal.replies.prose import in_sentences
from judgecal.replies.text import plain_characters
from judgecal.replies.values import ENDING, LONGEST, OFF_SCALE, QUALITY, offers_choice, read_value
from judgecal.scales.scale import FAIL, PASS, TIE, TRUTH, USUAL_WORDS, Kind, Label, Scale, normalize


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_VERDICT = _words("verdict judgment judgement decision grade result label outcome")
_OF_KIND = {
    "binary": _words("pass passed passes"),
    "pairwise": _words("winner choice preference preferred better best chosen"),
    "score": _words("score rating"),
    "categories": _words("category class classification choice"),
}
# These also head explanations and quotations, so a value that is no verdict means nothing.
_LOOSE = _words("answer conclusion assessment evaluation status score rating value classification")
_FINAL = _words("final overall")
_FILLER = _words("is has was total response output assistant model option judge data")
_RUN_UP = _words("my our the a an so therefore thus hence say")
_REASONING = _words(
    "reasoning reason rationale explanation justification critique feedback analysis thoughts"
)
_ASIDE = _words("confidence max maximum min minimum perfect threshold")
_PRAISE = _words("accurate faithful grounded relevant supported valid helpful correctness")
_PRAISE |= {"equivalent", "meets criteria", "criteria met"}


class Key(NamedTuple):
    rank: Rank
    name: str
    """Its last word that matters."""
    subject: str
    """All its words that matter, which is what a yes or a no under it is about."""
    binding: bool = False
    """It promises a verdict, so a value that is none leaves the reply without one."""
    readable: bool = True
    """False where a value's meaning is unknown, as with `errors: 2` and `worse: A`."""


@lru_cache(maxsize=1024)
def read_key(phrase: str, kind: Kind) -> Key | None:
    """None for a field that has no bearing on the verdict, such as the reasoning."""
    words = _split(phrase)
    is_next_turn = words == ["human"]  # Some models go on to write the user's part.
    if is_reasoning(phrase) or is_next_turn or not _ASIDE.isdisjoint(words):
        return None
    final = not _FINAL.isdisjoint(words)
    words = [word for word in words if word not in _FINAL | _FILLER]
    *qualifiers, name = words or [""]
    subject = " ".join(word for word in words if word not in _VERDICT | _LOOSE)
    binding = name in _VERDICT | _OF_KIND[kind]
    if set(qualifiers) <= _VERDICT | _OF_KIND[kind] | _LOOSE:
        if binding or (final and name in ("", "assessment", "evaluation", "conclusion")):
            return Key(Rank.FINAL if final else Rank.STATED, name, subject, binding)
        if name in _LOOSE and (kind != "pairwise" or name not in _OF_KIND["score"]):
            return Key(Rank.STATED if final else Rank.ANSWER, name, subject)
    is_merit = kind == "pairwise" and qualifiers == ["more"] and name in _PRAISE  # More helpful: B
    readable = binding or is_merit or kind == "categories" or bool(re.fullmatch(QUALITY, name))
    return Key(Rank.PROSE if final and readable else Rank.PART, name, subject, readable=readable)


@lru_cache(maxsize=1024)
def is_reasoning(phrase: str) -> bool:
    return not _REASONING.isdisjoint(_split(phrase)[-1:])


def answer_to(key: Key, word: str, scale: Scale) -> Label | None:
    """What a yes or a no means under a key. Unless the labels tell, `toxic: true` means nothing."""
    if not key.subject:
        return scale.read(word) if key.rank > Rank.PROSE else None
    meaning = scale.read(key.subject) or (PASS if key.subject in _PRAISE else None)
    if meaning is None or key.subject in TRUTH:
        return None
    if TRUTH[word]:
        return meaning
    # "FAIL: No, it isn't" is no pass, but "hallucinated: no" is where the labels use that word.
    return FAIL if meaning == PASS else None if key.subject in USUAL_WORDS["binary"] else PASS


def _split(phrase: str) -> list[str]:
    """The key's words: `isCorrect` has two, and `and so my final verdict` its last two."""
    phrase = re.sub(r".*\b[a-z]+ (?=Verdict|Score|Rating|Final|Overall|[A-Z]{5})", "", phrase)
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", phrase).lower()
    words = re.findall(r"[^\W_]+", re.sub(r"pass\W?_?(?:or.)?fail", "pass", spaced))
    starts = [place + 1 for place, word in enumerate(words[:-1]) if word in _RUN_UP]
    return words[max(starts, default=0) :]


_WORD = r"[^\W\d][\w/-]{0,40}+(?:'s)?+(?: \d{1,3}\b)?"
_NAMES = "verdict|judge?ment|decision|result|grade|winner|score|rating|category|label|assessment"
_FIELDS = [
    re.compile(form, re.IGNORECASE | re.MULTILINE)
    for form in (
        # Verdict: pass  /  Score (1-5) = 4  /  Score- 4  /  Is it correct? Yes
        rf"(?<![\w/-])(?P<key>(?:{_WORD} ){{0,3}}{_WORD})[\"'\]]?"
        r"(?: ?[(\[](?P<note>[^()\n]{1,40})[)\]])?(?: ?(?:[:=?→]|->)| [-|](?= )|(?<=-)(?= )) ?\n?",
        # A heading, with the value on the next line
        rf"^(?:\d\. )?\[?(?P<key>(?:\w+ )?(?:{_NAMES}|answer|conclusion|overall))\]?\n",
        r"<(?P<key>\w{1,40})>\n?+(?!<)",  # <verdict>pass
        rf"\[(?P<key>{_NAMES})\] ?",  # [RESULT] 4
        r"^(?P<key>score|rating) (?=[\d./]+$)",  # Score 4
        # My verdict is pass  /  a score of 4
        rf"\b(?P<key>(?:\w{{1,40}}+ )?(?:{_NAMES}))(?P<verb> (?:is|would be|of):?\s)",
    )
]
_FIELD_START = re.compile(r"""(?:^|[\n{,"'|]|[.!?] )[^\w\n]{0,6}(?:\d+[.)] )?\Z""")
_MORE_FIELDS = re.compile(r"\d+[.)] |[\w ]+: ")
_MARKER = re.compile(r"\[\[[^\[\]\n]{1,40}\]\](?: ?/ ?\d+)?|\\boxed\{\{?[^{}\n]{1,40}\}")
_INSPECT_GRADES = {"C": PASS, "I": FAIL}  # Inspect's graders end with "GRADE: C" for correct.


def in_object(members: Members, scale: Scale) -> Iterator[Claim]:
    for path, value in leaves(members):
        key = read_key(" ".join(step[-LONGEST:] for step in path), scale.kind)
        if key and (claim := _field(key, plain_characters(str(value)).strip(), scale)):
            yield claim._replace(text=f"{path[-1]}:{claim.text}")


def in_text(text: str, scale: Scale) -> Iterator[Claim]:
    for form in _FIELDS:
        yield from filter(None, (_in_line(found, scale) for found in form.finditer(text)))
    for found in _MARKER.finditer(text):
        value = read_value(found[0], scale)
        is_tie = scale.kind == "pairwise" and found[0] == "[[C]]"  # MT-Bench's third choice
        if value or is_tie:
            # A judge of mathematics boxes its own working, too.
            rank = Rank.STATED if found[0][0] == "[" else Rank.ANSWER
            claim = Claim(rank, value.verdict if value else TIE, *around(text, *found.span()))
            yield claim._replace(hedged=is_conditional(claim.before, claim.after))


def _in_line(found: re.Match[str], scale: Scale) -> Claim | None:
    text, parts = found.string, found.groupdict()
    key = read_key(found["key"], scale.kind)
    line = text[found.end() : found.end() + LONGEST].partition("\n")[0]
    if key is None or (found[0].endswith("\n") and _MORE_FIELDS.match(line)):
        return None
    in_passing = False  # In mid-sentence: "it gives the answer: yes"
    if parts.get("verb"):  # "A score of 4" is only prose, unless it is the final score.
        key = key if key.rank == Rank.FINAL else key._replace(rank=Rank.PROSE, binding=False)
    elif key.rank < Rank.STATED and not _FIELD_START.search(around(text, *found.span())[1]):
        key, in_passing = key._replace(rank=Rank.PART), True
    elif scale.read(key.name):  # "PASS: it names the river" gives a reason, not a value.
        key = key._replace(binding=False)
    claim = _field(key, line, scale)
    if claim is None:
        return None
    verdict: Label | None = claim.verdict
    if verdict is not None and names_other_scale(parts.get("note") or "", scale):
        verdict = OFF_SCALE
    is_grade = scale.kind == "binary" and found["key"].endswith("GRADE")
    if is_grade and line[:1] in _INSPECT_GRADES and ENDING.match(line, 1):
        verdict, claim = _INSPECT_GRADES[line[0]], claim._replace(text=line[0])
    # Only the key's last word is surely part of the claim. The rest may lead up to a quotation.
    start = found.start("key") + found["key"].rfind(" ") + 1
    words, before, after, place = around(text, start, found.end() + len(claim.text))
    hedged = (
        claim.hedged
        or in_passing
        or (is_conditional if found[0][0] in "[<" else is_hedged)(before, after)
    )
    # "Answer: Yes" may be the judge's heading over the item's word.
    words = claim.text if key.name == "answer" and found[0][0] != "<" else words
    return Claim(claim.rank, verdict, words, before, after, place, hedged, name=key.name)


def _field(key: Key, text: str, scale: Scale) -> Claim | None:
    """The claim of one key and value. Its text is the part of the value that was read."""
    value = read_value(text, scale)
    words = text[: value.end if value else LONGEST]
    rank, verdict = key.rank, value.verdict if value and key.readable else None
    # A yes or a no depends on its key: "correct: yes", "hallucinated: yes".
    if value and scale.kind == "binary" and (word := normalize(words.lstrip("\"'`[("))) in TRUTH:
        verdict = answer_to(key, word, scale)
        rank = max(rank, Rank.ANSWER) if verdict and scale.read(key.subject) else rank
    elif not value and offers_choice(words, scale):
        return None
    elif not value and key.binding:  # Verdict: the answer is correct
        for said in in_sentences(words, scale):
            if not said.hedged and not said.before.strip("\"' "):
                return Claim(rank, said.verdict, said.before + said.text, name=key.name)
    elif value and value.verdict == FAIL and not key.readable:  # Criterion 2: FAIL
        return Claim(rank, FAIL, words, hedged=True)
    if verdict is None and not key.binding and rank > Rank.PART:
        return None
    return Claim(rank, verdict, words, name=key.name)
