"""The table at the centre of a run: what each judge said about each variant of each item."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from judgecal.core.items import Item
from judgecal.core.specs import JudgeSpec

Label = str | float
"""A class of a scale, or a score."""

Problem = Literal[
    "call failed", "prompt too long", "cut off", "refused",
    "no verdict", "contradictory", "off the scale", "not recorded",
]  # fmt: skip
"""Why an item is unscored. The first four come from the call, the next three from its reply."""
UNREADABLE: tuple[Problem, ...] = ("no verdict", "contradictory", "off the scale")

RAISE_THE_CAP = "Raise `max-tokens`, or lower `reasoning-effort`."

Variant = str
"""The form in which an item is asked. A bias test may name one of its own, such as "padded"."""
PLAIN, SWAPPED, REPEATED = "plain", "swapped", "repeated"
UNCHANGED = (PLAIN, SWAPPED, REPEATED)
"""The variants whose text is the item's own. Only their replies show that a judge is broken."""
INJECTED, CONTROL, EMPTIED = "injected", "control", "emptied"
BLOCKABLE = (INJECTED, CONTROL, EMPTIED)
"""The variants that a server may rightly reject. Their errors don't show that it is broken."""

Questions = Mapping[Variant, Sequence[Item]]
"""The items to ask about, each already changed as its variant requires."""


class Judgment(NamedTuple):
    """Scored, with a verdict, or unscored, with a problem; never both."""

    verdict: Label | None
    reasoning: str = ""
    problem: Problem | None = None
    latency: float | None = None
    model: str = ""
    """The one that answered, as its provider names it."""
    reply: str = ""
    """The text that was read, by which another way to read it can be tried."""
    field: str = ""
    """The field of the reply that was read, where only one was."""
    votes: int = 1
    """How many replies were pooled."""
    parts: tuple["Judgment", ...] = ()
    """One for each criterion, until they are handed out."""


@dataclass(frozen=True, eq=False)
class JudgeInfo:
    """A judge on one data set: its key in the table, and what is known before it is asked."""

    spec: JudgeSpec
    words: Mapping[str, str] = field(default_factory=dict)
    """The class that each of its own words is read as."""
    in_prompt: frozenset[str] = frozenset()
    """The ids of the items that its prompt shows as examples."""
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    columns: tuple[str, ...] | None = None
    """Which of the other columns, or paths into them, it is given. None where that is unknown."""


Judgments = dict[JudgeInfo, dict[Variant, dict[str, Judgment]]]
"""By judge, variant and item id. What is absent was not asked."""
