"""Labelled items, as the rest of judgecal sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from judgecal.scales.scale import Label, Scale


@dataclass(frozen=True, slots=True)
class Item:
    id: str
    """Unique in its set."""
    place: str
    """Where it stands in its file, such as "line 12"."""
    input: str
    outputs: tuple[str, ...]
    """One output, or a pair's two. Swapping or padding an item replaces only these."""
    label: Label
    fields: Mapping[str, str] = field(default_factory=dict)
    """The other columns, for placeholders and Python judges. Never a label or a verdict."""
    votes: tuple[Label | None, ...] = ()
    """Each annotator's label, in the order of `LabelSet.annotators`."""
    recorded: str = ""
    recorded_swapped: str = ""


@dataclass(frozen=True)
class Columns:
    """Which of a file's columns, or dotted paths, holds what."""

    id: str | None = None
    input: str | None = None
    outputs: tuple[str, ...] = ()
    label: str | None = None
    annotators: tuple[str, ...] = ()
    verdict: str | None = None
    swapped: str | None = None
    hidden: tuple[str, ...] = ()
    """All that hold a label or a verdict, used or not. No judge may see them."""

    def by_role(self) -> dict[str, str]:
        roles = {
            "input": self.input,
            "output": " and ".join(self.outputs),
            "label": self.label,
            "annotators": ", ".join(self.annotators),
        }
        return {role: name for role, name in roles.items() if name}


@dataclass(frozen=True)
class LabelSet:
    source: str
    scale: Scale
    items: Sequence[Item]
    annotators: tuple[str, ...] = ()
    unlabelled: int = 0
    sampled_from: int | None = None
    tied: Sequence[Item] = ()
    """The items whose annotators tie. They have no label, and serve only the alt-test."""
    notes: tuple[str, ...] = ()
    """Worth knowing, such as repeated ids. They name places and never quote the file."""
    warnings: tuple[str, ...] = ()
    """Reasons to doubt the result, such as one item with two labels. They become caveats."""
    columns: Columns = Columns()
