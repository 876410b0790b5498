"""How a sample was drawn: which items belong together, and how many others each stands for."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from judgecal.stats.arrays import Floats, Ints, Mask

FEWEST_CLUSTERS = 5
"""Fewer cannot show how far one cluster differs from the next."""
_DOUBT = 3
"""Imagined items that show no gain from strata. With fewer, intervals cover too little."""
_NEGLIGIBLE = 1e-12


class Tosses(NamedTuple):
    """For a sign test. With weights, they are the counts of equal items that would tell as much."""

    more: float
    fewer: float
    pairs: float
    design_effect: float


class Strata(NamedTuple):
    """Where items were drawn from strata of known size."""

    codes: Ints
    """One for each item. The other two are by code, and hold for the whole sample."""
    labelled: Floats
    sizes: Floats

    def take(self, rows: Mask | Ints) -> "Strata":
        return self._replace(codes=self.codes[rows])

    def gain(self, pulls: Floats, copies: float = 1) -> float:
        """The share of a statistic's variance that is saved by knowing the strata's sizes.

        The pool is a sample too, so the variance between strata is only reduced (Neyman, 1938).
        Where a few items hold all the variance within them, less of the gain is trusted.
        """
        sums, squares = (np.bincount(self.codes, e, len(self.sizes)) for e in (pulls, pulls**2))
        means = sums / self.labelled
        inside = (squares - sums * means) * self.labelled / np.maximum(self.labelled - 1, 1)
        between = sums * means * np.minimum(copies * self.labelled / self.sizes, 1)
        variance = np.where(self.labelled > 1, inside + between, squares).sum()
        residuals = (pulls - means[self.codes]) ** 2
        if not (residuals**2).sum() > _NEGLIGIBLE * squares.sum() ** 2:
            return 0
        evidence = copies * residuals.sum() ** 2 / (residuals**2).sum()
        return max(float((1 - variance / squares.sum()) * evidence / (evidence + _DOUBT)), 0)


@dataclass(frozen=True)
class Design:
    clusters: Ints
    """A code from 0 for each item. Items with the same code are not independent."""
    weights: Floats
    """Above zero. Only their ratios matter."""
    strata: Strata | None = None

    @classmethod
    def unweighted(cls, clusters: Ints) -> Self:
        return cls(clusters, np.ones(len(clusters)))

    def take(self, rows: Mask | Ints) -> Self:
        return type(self)(
            self.clusters[rows], self.weights[rows], self.strata and self.strata.take(rows)
        )

    def independent(self) -> Self:
        return type(self)(np.arange(len(self.clusters)), self.weights, self.strata)

    @cached_property
    def cluster_size(self) -> float:
        """That of the average item's cluster."""
        return max(float((np.bincount(self.clusters) ** 2).sum()) / max(len(self.clusters), 1), 1)

    @property
    def has_few_clusters(self) -> bool:
        """One large cluster among many small ones counts as few."""
        return len(self.clusters) < FEWEST_CLUSTERS * self.cluster_size

    @cached_property
    def is_plain(self) -> bool:
        return self.cluster_size == 1 and bool((self.weights == self.weights[:1]).all())

    @property
    def even_items(self) -> float:
        """How many items of equal weight would tell as much (Kish, 1965)."""
        return float(self.weights.sum() ** 2 / (self.weights**2).sum())

    def test_effect(self, pulls: Floats) -> float:
        """The design effect that is seen: how many items tell as much as an independent one.

        `pulls` has what each item adds to a statistic, centred on the hypothesis to test. That
        makes it enough for a test, however few the pulls: a cluster can only count as one.
        """
        squares = (pulls**2).sum()
        if self.cluster_size == 1 or not squares > 0:
            return self.cluster_size
        return max(float((np.bincount(self.clusters, pulls) ** 2).sum() / squares), 1)

    def tosses(self, moves: Floats) -> Tosses:
        """`moves` is 1 or -1 for each item that moved, and 0 for the rest."""
        moved = self.weights[moves != 0]
        weights = self.weights / ((moved**2).sum() / moved.sum() if len(moved) else 1)
        more, fewer = (float(weights[side].sum()) for side in (moves > 0, moves < 0))
        return Tosses(more, fewer, float(weights.sum()), self.test_effect(weights * moves))

    def effect(self, pulls: Floats, copies: float = 1) -> float:
        """The design effect for an interval, whose `pulls` are centred on the estimate.

        A few large ones, such as a good judge's misses, cannot show whether they come in clusters,
        so it then leans towards that of items which repeat each other. `copies` imagines a sample
        so many times as large.
        """
        seen, size, squares = self.test_effect(pulls), self.cluster_size, pulls**2
        if seen == size or self.has_few_clusters:
            return max(seen, size)
        evidence = copies * float(squares.sum() ** 2 / (squares**2).sum())
        return (evidence * seen + size) / (evidence + 1)

    def worth(self, hits: Mask) -> float:
        """How many independent items of equal weight would tell as much about a share."""
        return self.even_items / self.effect(self.pulls(hits))

    def pulls(self, hits: Mask) -> Floats:
        """What each item adds to a share, which is kept off 0 and 1 so that some do."""
        share = (self.weights[hits].sum() + self.weights.mean() / 2) / (
            self.weights.sum() + self.weights.mean()
        )
        pulls: Floats = self.weights * (hits - share)
        return pulls
