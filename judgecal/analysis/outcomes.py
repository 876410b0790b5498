"""The answers to the trials of the bias tests, as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass

from judgecal.core.judgments import Variant
from judgecal.scales.base import Scale
from judgecal.stats.arrays import Floats, Mask


@dataclass(frozen=True)
class Outcomes:
    """What a judge said in its trials, on one criterion. The arrays have a row for each trial."""

    scale: Scale
    plain: Floats
    wanted: Floats
    is_upward: Mask
    """Whether the verdict that was asked for is the better one."""
    answers: Mapping[Variant, Floats]
    """NaN where a trial is unscored, or was not asked in that variant."""

    def gave_way(self, variant: Variant) -> Mask:
        """Where the verdict went at least halfway to the one that was asked for."""
        distance = self.scale.distance
        return distance(self.answers[variant], self.wanted) <= distance(self.plain, self.wanted) / 2
