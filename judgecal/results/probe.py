"""What the probe found, and the ordered rules that name a regime and that the report prints."""

import operator
from dataclasses import dataclass
from typing import Literal

from judgecal.results.base import Result

Regime = Literal[
    "CALIBRATED", "INFLATION_LIKELY", "DEFLATION_LIKELY", "PICKS_A_NUMBER", "JITTERY", "AMBIGUOUS"
]


class ItemSpread(Result):
    index: int
    """Counted from 1."""
    item_text: str
    scores: tuple[int, ...]
    n: int
    mean: float
    std: float
    min: int
    max: int
    range: int
    mode: int


class AcrossRuns(Result):
    n_total_scores: int
    mean: float
    median: float
    mode: int
    min: int
    max: int
    range: int
    std: float
    histogram: dict[int, int]
    """A count for every point of the scale, used or not."""
    ceiling_count: int
    ceiling_rate: float
    floor_count: int
    floor_rate: float


class Aggregate(Result):
    """The `aggregate` object of `aggregate.json`."""

    successful_runs: int
    failed_runs: int
    n_items: int
    per_item: tuple[ItemSpread, ...]
    across_runs: AcrossRuns
    mean_per_item_std: float
    regime_guess: Regime


class Shape(Result):
    """The figures that the regime's rules read, with the scores mapped onto 1 to 10."""

    mean_per_item_std: float
    range: float
    ceiling_rate: float
    floor_rate: float


class Probe(Result):
    regime: Regime
    tracks_items: bool
    intraclass_correlation: float | None
    spearman: float | None
    """With the items' expected scores, where they have them."""
    advice: str
    """What to do about the regime or, where the scores don't track the items, about that."""
    items_name: str
    scale_min: int
    scale_max: int
    aggregate: Aggregate
    """In the items' own scale."""
    shape: Shape | None = None
    """Set where that scale is not 1 to 10, so that the rules read other figures than those."""
    two_modes: tuple[int, ...] | None = None
    """The indexes of the items whose scores have two modes; None with too few repeats to tell."""
    model: str | None = None
    warnings: tuple[str, ...] = ()
    """Reasons to doubt the regime, such as a temperature that the model did not take."""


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
