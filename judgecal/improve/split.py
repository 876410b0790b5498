"""Three parts of the labels: one to learn from, one to choose on, and one to test on once."""

import random
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from judgecal.core.items import Item


class Parts(NamedTuple):
    learn: list[Item]
    choose: list[Item]
    test: list[Item]


def split(items: Sequence[Item], seed: int) -> Parts:
    """Deals each class out in turn. Copies stay together, or one would give the rest away."""
    copies = defaultdict(list)
    for item in items:
        copies[item.input, frozenset(item.outputs)].append(item)
    groups = list(copies.values())
    random.Random(seed).shuffle(groups)
    groups.sort(key=lambda group: group[0].label)
    return Parts(*([item for group in groups[part::3] for item in group] for part in range(3)))
