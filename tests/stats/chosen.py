"""Simulated labelling: a pool is drawn from a population, and labelled from the real queue."""

from collections.abc import Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

import numpy as np

from judgecal.analysis.choice import choose
from judgecal.analysis.comparison import measure_deltas
from judgecal.analysis.metrics import measure_kappa
from judgecal.analysis.paired import pair
from judgecal.core.draws import Draw
from judgecal.core.items import Clusters, Dataset, Item
from judgecal.core.judgments import PLAIN, JudgeInfo
from judgecal.core.specs import JudgeSpec
from judgecal.scales.base import Scale
from judgecal.scales.binary import BINARY
from judgecal.scales.labels import Labels
from judgecal.scales.words import FAIL, PASS
from tests.analysis.helpers import judgments

POOL = 3000
UNIFORM_SHARE = 0.15
"""Of the runs. A mean width needs fewer than a rate of coverage."""
_INFO = JudgeInfo(JudgeSpec("recorded"))


@cache
def items(size):
    return [Item(str(at), f"line {at + 1}", f"Q{at}", (f"A{at}",)) for at in range(size)]


class World(NamedTuple):
    """Labels, and each judge's judgments. The items' ids are their places."""

    scale: Scale
    labels: Sequence
    judges: Sequence[Sequence]

    @classmethod
    def of(cls, scale, labels, *verdicts):
        return cls(scale, list(labels), [judgments(each) for each in verdicts])

    def take(self, rows):
        labels, *judges = ([each[at] for at in rows] for each in (self.labels, *self.judges))
        return World(self.scale, labels, judges)

    def pool(self, rng, size=POOL):
        return self.take(rng.integers(len(self.labels), size=size).tolist())

    def queue(self, by, seed=0, in_file=None):
        """Chosen by the judges in those places. Digesting only one item of the pool saves time."""
        pool = items(len(self.labels))
        ids = [item.id for item in pool]
        judges = [{"": dict(zip(ids, self.judges[at], strict=True))} for at in by]
        return choose(pool, judges, {"": self.scale}, seed, in_file or {}, whole=pool[:1])

    def label(self, by, count, seed=0, in_file=None, skips=lambda at: False):
        """The codes of a file, by id, once so many more items are labelled."""
        in_file = in_file or {}
        new = (c for c in self.queue(by, seed, in_file) if c.item.id not in in_file)
        kept = (each for each in new if not skips(int(each.item.id)))
        return in_file | {item.id: code for item, code in islice(kept, count)}

    def paired(self, judge, codes):
        every = items(len(self.labels))
        data = Dataset("labels", [every[int(id_)] for id_ in codes], clusters=Clusters())
        draws = {id_: (Draw.read(code),) for id_, code in codes.items() if code}
        labels = Labels(self.scale, {id_: self.labels[int(id_)] for id_ in codes}, draws=draws)
        table = {PLAIN: {id_: self.judges[judge][int(id_)] for id_ in codes}}
        return pair(data, labels, {_INFO: table}, _INFO)

    def estimate(self, of, codes, seed=0):
        """One judge's kappa, or the change between two."""
        judges = [self.paired(at, codes) for at in of]
        return measure_deltas(*judges, seed)["kappa"] if of[1:] else measure_kappa(*judges, seed)

    def truth(self, of):
        return self.estimate(of, uniform(len(self.labels))).value


def uniform(count):
    return dict.fromkeys(map(str, range(count)), "")


def binary(rate, *judges, size=20_000, seed=0):
    """Simulated judges that err independently, each given as its TPR and TNR."""
    rng = np.random.default_rng(seed)
    passes = rng.random(size) < rate
    said = [passes == (rng.random(size) < np.where(passes, *each)) for each in judges]
    return World.of(BINARY, *(np.where(each, PASS, FAIL).tolist() for each in (passes, *said)))


def with_harmed(world, share=0.15, seed=15):
    """Adds the first judge again, with another item's verdict on a share of the items."""
    rng, own = np.random.default_rng(seed), np.arange(len(world.labels))
    rows = np.where(rng.random(len(own)) < share, rng.permutation(own), own)
    return world._replace(judges=[*world.judges, [world.judges[0][at] for at in rows]])


class Outcome(NamedTuple):
    width: float
    coverage: float
    bias: float
    under_zero: float
    """How often the whole interval is."""


def summarise(estimates, truth):
    """An undefined estimate does not cover."""
    value, low, high = np.array([(e.value, e.low, e.high) for e in estimates if e]).T
    covered = ((low <= truth) & (truth <= high)).sum() / len(estimates)
    return Outcome((high - low).mean(), covered, value.mean() - truth, (high < 0).mean())


def simulate(world, of, label, runs, pool=POOL):
    """`label` gives the codes of one or more files, from a pool and a seed. An outcome for each."""
    rng, found = np.random.default_rng(1), []
    for run in range(runs):
        drawn = world.pool(rng, pool)
        found.append([drawn.estimate(of, codes, run) for codes in label(drawn, run)])
    truth = world.truth(of)
    return [summarise(each, truth) for each in zip(*found, strict=True)]


def savings(world, by, of, sizes, runs):
    """For each size: the uniform labels that give the same mean width, for each chosen one."""

    def starts(pool, seed):
        codes = pool.label(by, max(sizes), seed)
        return [dict(islice(codes.items(), size)) for size in sizes]

    chosen = simulate(world, of, starts, runs)
    grid = [*sizes, min(sizes) // 2, 3 * max(sizes), POOL]
    grid = sorted(set(grid), reverse=True)
    plain = simulate(world, of, lambda pool, seed: map(uniform, grid), round(UNIFORM_SHARE * runs))
    widths = [np.log([each.width for each in some]) for some in (chosen, plain)]
    return np.exp(np.interp(*widths, np.log(grid))) / sizes, chosen
