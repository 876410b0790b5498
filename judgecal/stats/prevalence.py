"""A pass rate corrected for a judge's errors: by post-stratification, or after Rogan and Gladen.

The second (1978) has the interval of Lee et al., "How to Correctly Report LLM-as-a-Judge
Evaluations".
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import TAIL, Z, around, expanded_tail

_DRAWS = 20_000


class Count(NamedTuple):
    hits: float
    trials: float

    @property
    def share(self) -> float:
        return self.hits / self.trials

    def shrunk(self, design_effect: float) -> "Count":
        return Count(self.hits / design_effect, self.trials / design_effect)

    def smoothed(self, imagined: float = 2) -> tuple[float, float]:
        """The share and its variance after adding imagined trials, half of them hits."""
        trials = self.trials + imagined
        share = (self.hits + imagined / 2) / trials
        return share, share * (1 - share) / trials


def post_stratified(sizes: Sequence[float], labelled: Sequence[Count]) -> Estimate:
    """The sum, over strata, of each one's share of the pool times the pass rate of its labels.

    Every share is drawn with Jeffreys' prior, so a stratum with no labels may have any rate. In
    the value, it has that of all the labels.
    """
    rng, whole = np.random.default_rng(0), Count(*map(sum, zip(*labelled, strict=True)))
    strata = [(size, each) for size, each in zip(sizes, labelled, strict=True) if size]
    value = sum(size * (each if each.trials else whole).share for size, each in strata) / sum(sizes)
    shares = rng.dirichlet([size + 0.5 for size, _ in strata], _DRAWS).T
    rates = [rng.beta(hits + 0.5, trials - hits + 0.5, _DRAWS) for _, (hits, trials) in strata]
    tail = expanded_tail(whole.trials, TAIL)
    return around(value, *np.quantile((shares * rates).sum(axis=0), [tail, 1 - tail]))


def shares_differ(first: Count, second: Count) -> bool:
    """The two-proportion z test, at 5%."""
    pooled = (first.hits + second.hits) / (first.trials + second.trials)
    variance = pooled * (1 - pooled) * (1 / first.trials + 1 / second.trials)
    return (first.share - second.share) ** 2 > Z**2 * variance > 0


def beats_chance(passes: Count, fails: Count) -> bool:
    """Whether TPR + TNR is clearly above 1. If not, verdicts say nothing of the true rate."""
    (tpr, tpr_variance), (tnr, tnr_variance) = passes.smoothed(), fails.smoothed()
    margin = Z * math.sqrt(tpr_variance + tnr_variance)
    return passes.trials > 0 and fails.trials > 0 and tpr + tnr - 1 > margin


def corrected_rate(judged: Count, passes: Count, fails: Count) -> Estimate:
    """For a judge that `beats_chance`. `passes` and `fails` count its hits on labelled items."""
    value = _rogan_gladen(*(count.share for count in (judged, passes, fails)))
    rate, rate_variance = judged.smoothed(Z**2)
    (tpr, tpr_variance), (tnr, tnr_variance) = passes.smoothed(), fails.smoothed()
    theta = _rogan_gladen(rate, tpr, tnr)
    centre = theta + 2 * Z**2 * (theta * tpr_variance - (1 - theta) * tnr_variance)
    variance = rate_variance + (1 - theta) ** 2 * tnr_variance + theta**2 * tpr_variance
    margin = Z * math.sqrt(variance) / (tpr + tnr - 1)
    return around(*(min(max(end, 0), 1) for end in (value, centre - margin, centre + margin)))


def _rogan_gladen(rate: float, tpr: float, tnr: float) -> float:
    return (rate + tnr - 1) / (tpr + tnr - 1)
