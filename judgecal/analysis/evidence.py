"""Asks a judge everything that the measurements need. What is asked never depends on a label."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from judgecal.analysis.padding import pad
from judgecal.analysis.ruler import Ruler, ruler_for
from judgecal.config.settings import Settings
from judgecal.core.concurrency import together
from judgecal.core.items import Item, LabelSet
from judgecal.core.judgments import Judge, Judgment
from judgecal.scales.scale import A, B
from judgecal.stats.arrays import Floats, Mask

EXPERIMENT_ITEMS = 80
"""Enough to find padding that moves 15% of a steady judge's verdicts in about 19 runs of 20."""


@dataclass(frozen=True)
class Evidence:
    labels: LabelSet
    judgments: Sequence[Judgment]
    """One for each item."""
    swapped: Sequence[Judgment] | None = None
    """For each pair in the other order, as the judge gave it: A is the file's second output."""
    in_prompt: frozenset[str] = frozenset()
    again: Mapping[int, Judgment] = field(default_factory=dict)
    """A second answer to the same question for a sample of the items, by their index."""
    padded: Mapping[int, Judgment] = field(default_factory=dict)
    """For the items of that sample that can be padded."""
    on_tied: Sequence[Judgment] = ()
    """One for each item whose annotators tie."""
    is_live: bool = True

    @cached_property
    def ruler(self) -> Ruler:
        return ruler_for(self.labels.scale)

    @cached_property
    def human(self) -> Floats:
        return self.ruler.encode(item.label for item in self.labels.items)

    @cached_property
    def shown(self) -> Mask:
        """The items that the prompt shows as examples."""
        return np.array([item.id in self.in_prompt for item in self.labels.items], dtype=bool)

    @cached_property
    def verdicts(self) -> Floats:
        """NaN for an item that is left out, being unscored or shown in the prompt."""
        given = self.ruler.encode(judgment.verdict for judgment in self.judgments)
        return np.where(self.shown, np.nan, given)

    @cached_property
    def scored(self) -> Mask:
        return ~np.isnan(self.verdicts)

    @cached_property
    def swapped_verdicts(self) -> Floats:
        """In the file's terms, so that a consistent judge has the same verdict in both orders."""
        given = (judgment.verdict for judgment in self.swapped or ())
        return self.ruler.encode(B if each == A else A if each == B else each for each in given)

    def spread(self, sampled: Mapping[int, Judgment]) -> Floats:
        """A sample's verdicts in line with the items, NaN for the rest."""
        verdicts = np.full(len(self.judgments), np.nan)
        verdicts[list(sampled)] = self.ruler.encode(each.verdict for each in sampled.values())
        return verdicts


def sample_items(labels: LabelSet, settings: Settings) -> LabelSet:
    """The items that `sample` asks for, in the file's order."""
    if settings.sample is None or settings.sample >= len(labels.items):
        return labels
    chosen = sorted(_shuffled(labels.items, settings.seed)[: settings.sample])
    # With every tied item but only some of the rest, annotators would seem to agree less.
    tied = round(len(labels.tied) * settings.sample / len(labels.items))
    return replace(
        labels,
        items=[labels.items[at] for at in chosen],
        tied=labels.tied[:tied],
        sampled_from=len(labels.items),
    )


async def collect_evidence(
    judge: Judge, labels: LabelSet, settings: Settings, in_prompt: frozenset[str]
) -> Evidence:
    items = labels.items
    sample: list[int] = []
    if judge.is_live and settings.checks_bias("verbosity") and not settings.quick:
        order = _shuffled(items, settings.seed)
        sample = [at for at in order if items[at].id not in in_prompt][:EXPERIMENT_ITEMS]
    padded = {at: longer for at in sample if (longer := pad(items[at]))}

    async def ask(some: Sequence[Item], repeat: int = 0) -> list[Judgment]:
        return await judge.judge(some, repeat) if some else []

    async def ask_swapped() -> list[Judgment]:
        is_wanted = labels.scale.kind == "pairwise" and settings.checks_bias("position")
        return await judge.judge_swapped(items) if is_wanted else []

    judgments, swapped, again, longer_judgments, on_tied = await together(
        ask(items),
        ask_swapped(),
        ask([items[at] for at in sample], repeat=1),
        ask(list(padded.values())),
        ask(labels.tied),
    )
    return Evidence(
        labels,
        judgments,
        swapped or None,
        in_prompt,
        again=dict(zip(sample, again, strict=True)),
        padded=dict(zip(padded, longer_judgments, strict=True)),
        on_tied=on_tied,
        is_live=judge.is_live,
    )


def _shuffled(items: Sequence[Item], seed: int) -> list[int]:
    """Indexes in an order set by content, so that adding items barely changes who comes first."""
    copies: Counter[bytes] = Counter()
    keys = []
    for item in items:
        content = "\0".join((item.input, *item.outputs)).encode(errors="surrogatepass")
        digest = hashlib.sha256(content).digest()
        copies[digest] += 1
        keys.append(hashlib.sha256(b"%d %d %b" % (seed, copies[digest], digest)).digest())
    return sorted(range(len(items)), key=keys.__getitem__)
