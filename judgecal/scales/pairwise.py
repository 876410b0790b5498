"""The better of two outputs, or a tie."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np

from judgecal.core.items import Columns
from judgecal.core.judgments import Label
from judgecal.core.specs import ScaleSpec
from judgecal.scales.base import Scale
from judgecal.scales.spellings import Spellings
from judgecal.scales.words import TIE, USUAL_WORDS, A, B, normalize
from judgecal.stats.arrays import Floats

_SLOT = re.compile(r"(?:model|output|response|answer|assistant|option|candidate) ?\(?([ab12])\)?")
_PAIR_WORDS = {"a>b": A, "a>>b": A, "b>a": B, "b>>a": B, "a=b": TIE}
_PAIR_WORDS |= dict.fromkeys(("0", "tie (bothbad)", "both bad", "both good"), TIE)


class Pairwise(Scale):
    kind = "pairwise"
    noun = "pairs"
    clauses: ClassVar = {
        "accuracy": "agrees with the label on {} of the pairs",
        "consistency": "keeps {} of its picks when the two outputs change places",
    }
    outputs = 2
    is_ordered = True
    expected = "A, B or tie"

    @classmethod
    def infer(cls, spellings: Spellings, columns: Columns, spec: ScaleSpec) -> Self:
        words = spellings.words()
        if "0" in words and "2" not in words:
            spellings.refuse_all(
                "labels pairs with 0, which could be the first output or a tie. Use A and B"
            )
        by_column = dict(zip(map(normalize, columns.outputs), (A, B), strict=False))
        slots = {word: by_column.get(word) or slot_of(word) for word in words}
        return cls((A, B, TIE), words={word: slot for word, slot in slots.items() if slot})

    def with_words(self, words: Mapping[str, Label]) -> Self | None:
        moves_a_side = (words.get("a", A), words.get("b", B)) != (A, B)
        return None if moves_a_side else super().with_words(words)

    def merit(self, values: Floats) -> Floats:
        first, second = self.encode([A, B])
        return np.select([values == first, values == second], [1.0, -1.0])

    def rubric(self) -> tuple[str, Sequence[str | int]]:
        return "pairwise", self.classes


def slot_of(word: str) -> str | None:
    """A, B or tie, for any of the usual ways to label a pair."""
    named = _SLOT.fullmatch(word)
    return _PAIR_WORDS.get(word) or USUAL_WORDS["pairwise"].get(named[1] if named else word)
