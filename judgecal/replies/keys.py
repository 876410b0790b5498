"""What the name of a field says about its value, in JSON and in text alike."""

import re
from functools import lru_cache
from typing import NamedTuple

from judgecal.config.settings import Kind
from judgecal.core.judgments import Label
from judgecal.replies.claims import Rank
from judgecal.replies.values import QUALITY
from judgecal.scales.base import Scale
from judgecal.scales.words import FAIL, PASS, TRUTH, USUAL_WORDS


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
