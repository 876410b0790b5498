"""What one bias test returns, before it is graded beside the others."""

from dataclasses import dataclass

from judgecal.stats.estimate import Estimate


@dataclass(frozen=True)
class Finding:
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


def too_few(count: int, needed: int, what: str) -> Untested:
    return Untested(f"Too little data: it needs {needed} {what} and has {count}.")


def farthest(effect: Estimate) -> float:
    """The largest effect, in either direction, that the interval allows."""
    return max(-effect.low, effect.high)
