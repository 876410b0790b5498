"""What a judge said about one item, and what every kind of judge can do."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from judgecal.core.items import Item
from judgecal.scales.scale import Label, Scale

Problem = Literal[
    "call failed", "prompt too long", "cut off", "refused",
    "no verdict", "contradictory", "off the scale",
]  # fmt: skip
"""Why an item is unscored. The first four come from the call, the rest from reading its reply."""

RAISE_THE_CAP = "Raise `max-tokens`, or lower `reasoning-effort`."


def remedy(problem: Problem, scale: Scale) -> str | None:
    """What to change when many replies have this problem; None where the prompt is not at fault."""
    if problem == "cut off":
        return RAISE_THE_CAP
    if problem == "off the scale":
        return f"The labels need {scale.expected}. Ask the judge for that, or set `scale`."
    if problem in ("no verdict", "contradictory"):
        return (
            f"The labels need {scale.expected}. Ask the judge for that on a last line such as "
            "`Verdict: ...`, or set `verdict-pattern` to a regular expression that captures it."
        )
    return None


@dataclass(frozen=True, slots=True)
class Judgment:
    """Scored, with a verdict, or unscored, with a problem; never both."""

    verdict: Label | None
    reasoning: str = ""
    problem: Problem | None = None
    latency: float | None = None


class Judge(Protocol):
    @property
    def is_live(self) -> bool:
        """False for recorded verdicts, which cannot be asked again or about a changed item."""

    async def judge(self, items: Sequence[Item], repeat: int = 0) -> list[Judgment]:
        """One judgment for each item, in order. Another `repeat` asks the same question afresh."""

    async def judge_swapped(self, pairs: Sequence[Item]) -> list[Judgment]:
        """The same with each pair's outputs exchanged, so that A means the file's second output.

        Empty where that order was not recorded.
        """
