"""How each model of a shortlist did."""

from typing import Literal

from judgecal.results.base import Result
from judgecal.results.probe import Regime
from judgecal.results.validation import Latency
from judgecal.stats.estimate import Estimate

Standing = Literal["recommended", "passes", "unproven", "fails", "unfinished"]


class Agreement(Result):
    """One model on one criterion."""

    criterion: str
    threshold: float
    kappa: Estimate | None
    is_best: bool = False
    kappa_delta: Estimate | None = None
    """This model less the best, on the items that both scored."""


class Shortlisted(Result):
    name: str
    """Its part's."""
    model: str
    standing: Standing
    reason: str = ""
    """Why it does not surely pass."""
    more_labels: int | None = None
    """About how many would prove one that is unproven."""
    agreements: tuple[Agreement, ...] = ()
    regime: Regime | None = None
    latency: Latency | None = None
    cost_per_1000: float | None = None
    is_local: bool = False
    """Whether it runs on the user's own machines, whose cost is not counted."""


class Shortlist(Result):
    level: float
    """Of the intervals. It rises with the number of models."""
    models: tuple[Shortlisted, ...]
    """The cheapest first, and those with no known price last."""

    @property
    def recommended(self) -> Shortlisted | None:
        return next((each for each in self.models if each.standing == "recommended"), None)
