"""What people made of the items, on one criterion. No judge is ever given this."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from judgecal.core.draws import Draw
from judgecal.core.items import Item
from judgecal.core.judgments import Label
from judgecal.scales.base import Scale


@dataclass(frozen=True)
class Labels:
    scale: Scale
    consensus: Mapping[str, Label]
    """By item id."""
    annotators: tuple[str, ...] = ()
    votes: Mapping[str, tuple[Label | None, ...]] = field(default_factory=dict)
    """By item id, in the order of any `annotators`. One with votes and no consensus is a tie."""
    unlabelled: int = 0
    """How many rows have neither."""
    draws: Mapping[str, Sequence[Draw]] = field(default_factory=dict)
    """By item id: how it was chosen, whether or not it has a label. Empty for a uniform sample."""
    notes: Mapping[str, str] = field(default_factory=dict)
    """By item id: people's reasons, where they gave any."""
    before_review: Mapping[str, Label | None] = field(default_factory=dict)
    """By item id, for those that were reviewed: the label by the first votes. None for a tie."""

    def labelled(self, items: Iterable[Item]) -> list[Item]:
        return [item for item in items if item.id in self.consensus]

    def tied(self, items: Iterable[Item]) -> list[Item]:
        return [item for item in items if item.id in self.votes and item.id not in self.consensus]


def numbered_annotators(count: int) -> tuple[str, ...]:
    return tuple(f"annotator {number}" for number in range(1, count + 1))
