"""What a label or a verdict can be, and the words that people and judges use for each."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["binary", "pairwise", "score", "categories"]
Label = str | float
"""A class of the scale, or a score."""

PASS, FAIL = "pass", "fail"
A, B, TIE = "A", "B", "tie"

_SPELLINGS = {
    "binary": {
        PASS: "pass passed passes yes y true 1 correct acceptable accept accepted good",
        FAIL: "fail failed fails no n false 0 incorrect unacceptable reject rejected bad wrong",
    },
    "pairwise": {
        A: "a 1 first left",
        B: "b 2 second right",
        TIE: "tie tied draw equal same both neither",
    },
}
USUAL_WORDS = {
    kind: {word: name for name, words in classes.items() for word in words.split()}
    for kind, classes in _SPELLINGS.items()
}
TRUTH = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(
    ["no", "n", "false", "0"], False
)
"""The words that only answer a question. Which answer is the pass depends on the question."""
_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+)?|\.\d+)")


def normalize(value: object) -> str:
    """The form in which spellings are compared: ` Not_Relevant` and `not relevant` are one word."""
    word = " ".join(str(value).casefold().replace("_", " ").split())
    return re.sub(r"^([+-]?\d+)[.,]0+$", r"\1", word) if word.endswith("0") else word


def to_number(value: object) -> float | None:
    """Reads 4, "4" and "4,5". True, NaN and infinity are not numbers."""
    text = str(value).strip()
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


@dataclass(frozen=True)
class Scale:
    kind: Kind
    classes: tuple[str, ...] = ()
    """(PASS, FAIL), (A, B, TIE) or the categories; empty for scores."""
    bounds: tuple[float, float] | None = None
    words: Mapping[str, str] = field(default_factory=dict, hash=False)
    """The user's own spellings, normalized, with their classes. They beat the usual ones."""

    @property
    def expected(self) -> str:
        """What a judge has to give, in words."""
        if self.bounds:
            return f"a score from {self.bounds[0]:g} to {self.bounds[1]:g}"
        return {"binary": "a pass or a fail", "pairwise": "A, B or tie"}.get(
            self.kind, "one of their categories"
        )

    def read(self, value: object) -> Label | None:
        """The label that a single word or number stands for, if any. Never clamps a score."""
        if self.bounds:
            score = to_number(value)
            return (
                score if score is not None and self.bounds[0] <= score <= self.bounds[1] else None
            )
        word = normalize(value)
        if word in self.words:
            return self.words[word]
        if self.kind == "binary" and word in TRUTH:
            # Where the user's pass is "no", a judge's "false" is one too.
            for spelling, name in self.words.items():
                if TRUTH.get(spelling) == TRUTH[word]:
                    return name
        return USUAL_WORDS.get(self.kind, {}).get(word)


BINARY = Scale("binary", (PASS, FAIL))
PAIRWISE = Scale("pairwise", (A, B, TIE))
