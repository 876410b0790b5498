"""What a bias test is, and what it returns before it is graded beside the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from judgecal.analysis.bias.trials import Trial
from judgecal.analysis.paired import Paired
from judgecal.core.items import Item
from judgecal.core.judgments import Variant
from judgecal.scales.base import Scale
from judgecal.stats.estimate import Estimate


@dataclass(frozen=True)
class BiasResult:
    p: float
    effect: Estimate
    """Zero for no bias."""
    is_large: bool
    found: str
    """The sentence for a significant result."""
    not_found: str
    """The sentence for any other. It says how large an effect could have been missed."""
    major_under: float = 1
    """For a test that asks more of a MAJOR than being large and significant: a lower p."""


@dataclass(frozen=True)
class Untested:
    reason: str
    applies: bool = True


@dataclass(frozen=True)
class Remedy:
    """A sentence to add to a judge's prompt."""

    instruction: str
    topic: str = ""
    """A pattern for the sentence of the prompt that it belongs after."""


@dataclass(frozen=True)
class BiasTest:
    name: str
    switch: str
    """Its word in `check-bias`."""
    method: str
    measure: Callable[[Paired], BiasResult | Untested]
    remedy: Remedy
    variants: Mapping[Variant, Callable[[Item], Item | None]] = field(default_factory=dict)
    """What else the judge is asked: each changes an item, or gives None to leave it out."""
    trials: Mapping[Variant, Callable[[Trial], Item | None]] = field(default_factory=dict)
    """What it is asked once its plain verdicts are known."""
    most: int | None = None
    """How many items or trials it changes, where that is not all of them."""
    is_experiment: bool = False
    """Whether its variants are asked of a sample only, which `quick` skips."""
    applies_to: Callable[[Scale], bool] = lambda scale: True
    why_not: str = ""
    """Why it does not apply to other scales."""
    if_recorded: str = "Recorded verdicts cannot be asked about a changed item."

    @property
    def needs_labels(self) -> bool:
        """The other tests compare each item with itself."""
        return not (self.variants or self.trials)


def too_few(count: int, needed: int, what: str) -> Untested:
    return Untested(f"Too little data: it needs {needed} {what} and has {count}.")


def farthest(effect: Estimate) -> float:
    """The largest effect, in either direction, that the interval allows."""
    return max(-effect.low, effect.high)
