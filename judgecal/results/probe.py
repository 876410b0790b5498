"""What the probe found."""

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
