"""The ordered rules that name a regime. The report prints the same rules that decide."""

import operator
from dataclasses import dataclass

from judgecal.results.probe import Regime, Shape

RULES_SCALE = (1, 10)
"""The scale that the thresholds are written for."""
FLOOR, CEILING = 2, 9
"""On that scale, the highest score of the floor and the lowest of the ceiling."""
MIN_CORRELATION = 0.5
"""The least at which scores are said to track the items."""
DIGITS = 10
"""Rounding to these keeps float error from moving a figure off a threshold that it is on."""

_COMPARISONS = {"≥": operator.ge, "≤": operator.le, "<": operator.lt}
_FIGURE_NAMES = {
    "mean_per_item_std": "mean per-item standard deviation",
    "range": "range",
    "ceiling_rate": "ceiling rate",
    "floor_rate": "floor rate",
}


@dataclass(frozen=True)
class Rule:
    regime: Regime
    limits: tuple[tuple[str, str, float], ...]
    """Each is a field of `Shape`, a comparison and a threshold. All must hold."""

    @property
    def condition(self) -> str:
        parts = [f"{_FIGURE_NAMES[figure]} {sign} {limit}" for figure, sign, limit in self.limits]
        return " and ".join(parts) or "none of the above"

    def holds(self, shape: Shape) -> bool:
        return all(
            _COMPARISONS[sign](getattr(shape, figure), limit) for figure, sign, limit in self.limits
        )


RULES = (
    Rule("JITTERY", (("mean_per_item_std", "≥", 2.5),)),
    Rule("INFLATION_LIKELY", (("ceiling_rate", "≥", 0.25), ("floor_rate", "<", 0.05))),
    Rule("DEFLATION_LIKELY", (("floor_rate", "≥", 0.25), ("ceiling_rate", "<", 0.05))),
    Rule("PICKS_A_NUMBER", (("range", "≤", 2),)),
    Rule("CALIBRATED", (("range", "≥", 5), ("floor_rate", "≥", 0.05), ("ceiling_rate", "<", 0.35))),
    Rule("AMBIGUOUS", ()),
)


def classify(shape: Shape) -> Regime:
    return next(rule.regime for rule in RULES if rule.holds(shape))


def rescale(distance: float, scale: tuple[int, int]) -> float:
    """A distance between scores on `scale`, such as a range, as one on the rules' scale."""
    stretched = distance * (RULES_SCALE[1] - RULES_SCALE[0]) / (scale[1] - scale[0])
    return round(stretched, DIGITS)


def on_rules_scale(score: int, scale: tuple[int, int]) -> float:
    return RULES_SCALE[0] + rescale(score - scale[0], scale)
