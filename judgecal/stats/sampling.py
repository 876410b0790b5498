"""Stratified samples: the strata, the order in which to draw from them, and their combination."""

from collections.abc import Sequence

import numpy as np

from judgecal.stats.arrays import Floats, Ints, levels

BLOCK = 20
"""The queue is shuffled in blocks of so many, or an item's place would tell its stratum."""
_MOST_ON_CHANGES = 0.4
"""With two judges, the labels that go by how far they differ: twice the share of such items in the
pool, up to this. More would leave too few for kappa itself."""
_EVENLY = {False: 0.5, True: 0.2}
"""The share that is spread evenly over the strata: without such differences, and with them."""


def rarest(columns: Sequence[Ints], most: int) -> Ints:
    """Groups the items by the rarest of their values in the columns, leaving out any under zero.

    An item with no value gets -1. Past `most` groups, the smallest become one.
    """
    codes, span = np.array(columns), max(int(column.max(initial=0)) for column in columns) + 1
    keys = np.where(codes < 0, -1, codes + span * np.arange(len(codes))[:, None])
    uses = np.bincount(keys.ravel() + 1)
    uses[0] = keys.size + 1
    picked: Ints = np.take_along_axis(keys, uses[keys + 1].argmin(axis=0)[None], axis=0)[0]
    groups = levels(picked[picked >= 0])
    ranks = np.argsort(np.argsort(-np.bincount(groups), kind="stable"))
    picked[picked >= 0] = np.minimum(ranks[groups], most - 1)
    return picked


def allocate(strata: Ints, gaps: Floats) -> Floats:
    """Each stratum's share of the labels. `gaps` has how far two judges differ on each item.

    An item with a gap of NaN is unscored. Its label tells nothing of the judge, so its stratum
    gets no more than its share of the pool.
    """
    sizes, changes = np.bincount(strata), np.bincount(strata, np.nan_to_num(gaps))
    scored = np.bincount(strata, ~np.isnan(gaps)) > 0
    on_changes = min(2 * float((gaps > 0).mean()), _MOST_ON_CHANGES)
    evenly = _EVENLY[on_changes > 0]
    shares: Floats = (1 - evenly - on_changes) * sizes / sizes.sum()
    shares += evenly * np.where(scored, 1 / max(int(scored.sum()), 1), sizes / sizes.sum())
    if on_changes:
        shares += on_changes * changes / changes.sum()
    return shares / float(shares.sum())


def queue_order(strata: Ints, shares: Floats, rng: np.random.Generator) -> Ints:
    """The items in an order whose every start is a stratified sample, in about those shares."""
    shuffled = rng.permutation(len(strata))
    grouped = shuffled[np.argsort(strata[shuffled], kind="stable")]
    sizes, own = np.bincount(strata), strata[grouped]
    ranks = np.arange(len(strata)) - (sizes.cumsum() - sizes)[own]
    # Each stratum's first item is in the first block, however small its share.
    ordered = grouped[np.argsort((ranks + 0.5) / shares[own] * (ranks > 0), kind="stable")]
    blocks = np.arange(len(strata)) // BLOCK
    return ordered[np.argsort(blocks + rng.random(len(strata)), kind="stable")]


def best_mixture(first: Floats, second: Floats) -> float:
    """The share of `first` in the mixture of two sets of weights that has the most effective items.

    Each set sums to 1. Where both give unbiased estimates, so does any mixture.
    """
    gap = second - first
    spread = float((gap * gap).sum())
    return min(max(float((second * gap).sum()) / spread, 0), 1) if spread else 0
