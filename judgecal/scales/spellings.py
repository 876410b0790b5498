"""The ways in which a file writes its labels, and the errors that point at them."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NoReturn

from judgecal.errors import InputError
from judgecal.scales.words import normalize


@dataclass
class Spellings:
    source: str
    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)
    """Where each first stands."""

    def add(self, spelling: str, place: str, count: int) -> None:
        self.counts[spelling] += count
        self.places.setdefault(spelling, place)

    def words(self) -> Counter[str]:
        """The counts of the normalized spellings."""
        words: Counter[str] = Counter()
        for spelling, count in self.counts.items():
            words[normalize(spelling)] += count
        return words

    def refuse(self, word: str, problem: str) -> NoReturn:
        """Raises an error about the first row with this label."""
        spelling = next(spelling for spelling in self.counts if normalize(spelling) == word)
        where = f"{self.source}, {self.places[spelling]}"
        raise InputError(f"{where}: the label {problem}.", f"Label: {spelling}"[:200])

    def refuse_all(self, problem: str) -> NoReturn:
        """Raises an error about the whole file, listing its commonest labels."""
        common = (f"{word[:40]} ({count})" for word, count in self.words().most_common(12))
        raise InputError(f"{self.source} {problem}.", f"Labels: {', '.join(common)}")

    def refuse_one_class(self) -> NoReturn:
        self.refuse_all(
            "has labels of one class only, so agreement cannot be measured. Add the others"
        )
