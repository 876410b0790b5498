"""The alternative annotator test of Calderon, Reichart and Dror (ACL 2025)."""

from dataclasses import dataclass

import numpy as np

from judgecal.stats.arrays import FLOAT_DIGITS, Floats
from judgecal.stats.significance import benjamini_yekutieli, mean_is_under

FEWEST_ITEMS = 30


@dataclass(frozen=True)
class AltTest:
    tested: int
    won: int
    advantage_probability: float

    @property
    def is_passed(self) -> bool:
        return 2 * self.won >= self.tested


def alt_test(
    votes: Floats,
    verdicts: Floats,
    allowance: float,
    *,
    scores: bool,
    weights: Floats | None = None,
) -> AltTest | None:
    """Leaves out each annotator in turn, and asks if they or the judge is nearer to the others.

    `votes` has a column for each annotator, NaN where they gave none. A verdict of NaN matches
    nobody. `allowance` is the lead that an annotator may have and still lose. None where nobody
    shares enough items with another.
    """
    given = ~np.isnan(votes)
    shared = given & (given.sum(axis=1) > 1)[:, None]
    weights = np.ones(len(votes)) if weights is None else weights
    p_values, advantages = [], []
    for annotator in np.flatnonzero(shared.sum(axis=0) >= FEWEST_ITEMS):
        rows = shared[:, annotator]
        others = np.delete(votes[rows], annotator, axis=1)
        human = _alignment(votes[rows, annotator], others, scores)
        judge = _alignment(verdicts[rows], others, scores)
        lead = np.sign(np.round(human - judge, FLOAT_DIGITS))
        p_values.append(mean_is_under(lead, allowance, weights[rows]))
        advantages.append(np.average(lead <= 0, weights=weights[rows]))
    if not p_values:
        return None
    return AltTest(len(p_values), benjamini_yekutieli(p_values, 0.05), float(np.mean(advantages)))


def constant_verdict(votes: Floats, weights: Floats, *, scores: bool) -> float:
    """The best answer of a judge that reads nothing: the commonest, or the nearest to the mean."""
    given = np.nonzero(~np.isnan(votes))
    values, which = np.unique(votes[given], return_inverse=True)
    counts = np.bincount(which, weights[given[0]])
    mean = np.average(values, weights=counts)
    return float(values[np.abs(values - mean).argmin() if scores else counts.argmax()])


def _alignment(own: Floats, others: Floats, scores: bool) -> Floats:
    gaps = others - np.where(np.isnan(own), np.inf, own)[:, None]
    alignment = -np.sqrt(np.nanmean(gaps**2, axis=1)) if scores else (gaps == 0).sum(axis=1)
    return np.asarray(alignment, dtype=np.float64)
