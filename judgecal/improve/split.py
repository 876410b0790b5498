"""Splits the labels into those that the search may use, and those kept for the final test."""

import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from judgecal.core.items import Clusters, Dataset, Item
from judgecal.errors import InputError
from judgecal.scales.labels import Labels

FEWEST_ITEMS = 30
SEARCH_SHARE, MOST_SEARCHED = 1 / 3, 200
"""Finding a fault takes a few mistakes. Proving its cure takes many, so the test gets the rest."""


class Parts(NamedTuple):
    search: Dataset
    test: Dataset


def split(data: Dataset, labels: Labels, examples: frozenset[str], seed: int) -> Parts:
    """Deals each class out to both parts, in groups that stay together."""
    items = [item for item in labels.labelled(data.items) if item.id not in examples]
    groups = _related(items, data.clusters or Clusters())
    random.Random(seed).shuffle(groups)
    groups.sort(key=lambda group: labels.consensus[group[0].id])
    wanted = min(round(SEARCH_SHARE * len(items)), MOST_SEARCHED)
    search: list[Item] = []
    test: list[Item] = []
    for group in groups:
        is_behind = len(search) * len(items) < wanted * (len(search) + len(test) + len(group) / 2)
        (search if is_behind else test).extend(group)
    if len(items) < FEWEST_ITEMS or min(len(search), len(test)) < SEARCH_SHARE * FEWEST_ITEMS:
        raise InputError(
            f"{data.source} has too few items to keep some for a test. `improve` needs "
            f"{FEWEST_ITEMS} different ones, and over a hundred to prove a modest gain. Label more."
        )
    return Parts(replace(data, items=search), replace(data, items=test))


def _related(items: Sequence[Item], clusters: Clusters) -> list[list[Item]]:
    """Copies and the items of a cluster, any one of which would give the rest away."""
    from scipy.cluster.hierarchy import DisjointSet

    related: DisjointSet[int] = DisjointSet(range(len(items)))  # type: ignore[arg-type]
    firsts: dict[object, int] = {}
    for at, item in enumerate(items):
        for key in ((item.input, frozenset(item.outputs)), clusters.keys.get(item.id, at)):
            related.merge(at, firsts.setdefault(key, at))
    groups = defaultdict(list)
    for at, item in enumerate(items):
        groups[related[at]].append(item)
    return list(groups.values())
