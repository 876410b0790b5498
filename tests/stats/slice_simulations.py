"""Simulated judges on items with columns, for the scan, `slice-by` and comparisons by slice."""

from dataclasses import dataclass, replace
from functools import cache
from statistics import NormalDist

import numpy as np

from judgecal.analysis.slicer import Column
from judgecal.analysis.slices.changes import worse_slices
from judgecal.analysis.slices.kappa import AdjustedKappa
from judgecal.analysis.slices.measure import gated_tail
from judgecal.analysis.slices.scan import columns_to_scan, scan
from judgecal.core.judgments import PLAIN
from judgecal.scales.base import Scale
from judgecal.scales.binary import BINARY
from tests.analysis.helpers import COLOURS, ONE_TO_FIVE, PAIRWISE, paired

ITEMS = 300
FEW_COLUMNS, MANY_COLUMNS = (3, 5), (20,) * 9
"""How many values each has, beside the five of `language`."""
SLICE_SIZES = (10, 20, 30, 50, 70, 120)


@dataclass(frozen=True)
class Kind:
    """Where it errs, the judge draws another label by the labels' own shares."""

    scale: Scale
    shares: tuple[float, ...]
    stuck_on: int = 0
    """What it always says in a planted slice."""

    @property
    def values(self):
        return np.array(self.scale.classes or range(1, len(self.shares) + 1), object)

    def draw(self, rng, count, shares=None):
        return rng.choice(len(self.shares), count, p=self.shares if shares is None else shares)

    def judge(self, rng, labels, kappa, hardness=None):
        """`hardness` is a standard normal for each item: the hardest are the ones guessed."""
        hardness = rng.standard_normal(len(labels)) if hardness is None else hardness
        guesses = hardness > NormalDist().inv_cdf(kappa)
        return np.where(guesses, self.draw(rng, len(labels)), labels)

    def paired(self, labels, verdicts, columns, clusters=None):
        blank = _blank(self.scale, len(labels))
        return replace(
            blank,
            labels=self.values[labels].tolist(),
            by_variant={PLAIN: self.values[verdicts].tolist()},
            slicer=Coded(columns),
            clusters=blank.clusters if clusters is None else clusters,
        )


class Coded:
    """Stands in for a `Slicer`, since reading the cells would take most of a run's time."""

    def __init__(self, columns):
        self.with_few_values = []
        for name, codes in columns.items():
            values = [f"v{code}" for code in range(codes.max() + 1)]
            self.with_few_values.append(Column(name, codes, values, values))

    def named(self, names):
        return [each for each in self.with_few_values if each.name in names]


@cache
def _blank(scale, items):
    label = (*scale.classes, 1)[0]
    return paired([label] * items, [label] * items, scale)


KINDS = {
    "pass/fail, 55% pass": Kind(BINARY, (0.55, 0.45)),
    "pass/fail, 80% pass": Kind(BINARY, (0.8, 0.2)),
    "pass/fail, 90% pass": Kind(BINARY, (0.9, 0.1)),
    "pairs": Kind(PAIRWISE, (0.45, 0.45, 0.1)),
    "scores": Kind(ONE_TO_FIVE, (0.1, 0.15, 0.25, 0.3, 0.2), stuck_on=4),
    "categories": Kind(COLOURS, (0.5, 0.3, 0.15, 0.05)),
}


def _columns(rng, sizes, count=ITEMS):
    """`language` has the value 0 on 15% of the rows."""
    language = np.where(rng.permutation(count) < 0.15 * count, 0, rng.integers(1, 5, count))
    return {"language": language} | {
        f"c{at}": rng.integers(n, size=count) for at, n in enumerate(sizes)
    }


def _clustered(rng, sizes, varies_within):
    """60 questions of uneven size. Each has its own hardness and, but for `system`, its columns."""
    clusters = np.unique(rng.choice(60, ITEMS, p=rng.dirichlet([2] * 60)), return_inverse=True)[1]
    columns = {name: each[clusters] for name, each in _columns(rng, sizes, 60).items()}
    if varies_within:
        columns["system"] = rng.integers(4, size=ITEMS)
    hardness = 0.9 * rng.standard_normal(60)[clusters] + 0.19**0.5 * rng.standard_normal(ITEMS)
    return clusters, columns, hardness


def _scan(judge):
    return scan(judge, columns_to_scan((), judge), 0, 0.05)


def false_alarms(kind, runs, sizes=FEW_COLUMNS, clustered=False):
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(runs):
        clusters, columns, hardness = None, _columns(rng, sizes), None
        if clustered:
            clusters, columns, hardness = _clustered(rng, sizes, varies_within=True)
        labels = kind.draw(rng, ITEMS)
        verdicts = kind.judge(rng, labels, 0.8, hardness)
        alarms += bool(_scan(kind.paired(labels, verdicts, columns, clusters)))
    return alarms / runs


def found(kind, runs, sizes=FEW_COLUMNS):
    """How often the scan names the slice in which the judge always says the same."""
    rng, hits = np.random.default_rng(2), 0
    for _ in range(runs):
        columns, labels = _columns(rng, sizes), kind.draw(rng, ITEMS)
        verdicts = np.where(columns["language"], kind.judge(rng, labels, 0.8), kind.stuck_on)
        weak = _scan(kind.paired(labels, verdicts, columns))
        hits += ("language", 0) in [(each.column.name, each.code) for each in weak]
    return hits / runs


def gate_fails(kind, runs, kappa=0.8, planted=False, clustered=False, threshold=0.7):
    """Six slices, each with its own mix of labels. The planted one is that of 50 items."""
    rng, fails = np.random.default_rng(3), 0
    slices = np.repeat(range(len(SLICE_SIZES)), SLICE_SIZES)
    for _ in range(runs):
        mixes = rng.dirichlet(10 * np.array(kind.shares), len(SLICE_SIZES))
        labels = np.concatenate(list(map(kind.draw, [rng] * len(mixes), SLICE_SIZES, mixes)))
        clusters = hardness = None
        if clustered:
            clusters = np.arange(ITEMS) // 5
            hardness = 0.9 * rng.standard_normal(60)[clusters]
            hardness += 0.19**0.5 * rng.standard_normal(ITEMS)
        # Guessing by the file's own shares makes `kappa` the judge's kappa on this file.
        guesser = replace(kind, shares=np.bincount(labels, minlength=len(kind.shares)) / ITEMS)
        verdicts = guesser.judge(rng, labels, kappa, hardness)
        verdicts = np.where(planted & (slices == 3), kind.stuck_on, verdicts)
        judge = kind.paired(labels, verdicts, {"slice": slices}, clusters)
        adjusted, tail = AdjustedKappa(judge, judge.verdicts, judge.scored), gated_tail(6)
        # A slice with no miss cannot fail, and needs no draws.
        missed = [3] if planted else np.unique(slices[labels != verdicts])
        bounds = (adjusted.of(slices == at, 0, tail) for at in missed)
        fails += any(each and each.high < threshold for each in bounds)
    return fails / runs


def called_worse(kind, runs, planted=False, clustered=False):
    """Two judges of equal merit, gated by `language`. Any slice counts, or the planted one."""
    rng, hits = np.random.default_rng(4), 0
    for _ in range(runs):
        clusters, columns = None, _columns(rng, FEW_COLUMNS)
        hardness = [None, None]
        if clustered:
            clusters, columns, _ = _clustered(rng, FEW_COLUMNS, varies_within=False)
            own = rng.standard_normal((2, 60))[:, clusters]
            hardness = 0.9 * own + 0.19**0.5 * rng.standard_normal((2, ITEMS))
        labels = kind.draw(rng, ITEMS)
        before, after = (kind.judge(rng, labels, 0.8, each) for each in hardness)
        after = np.where(planted & (columns["language"] == 0), kind.stuck_on, after)
        judges = (kind.paired(labels, each, columns, clusters) for each in (before, after))
        worse = [(each.column, each.value) for each in worse_slices(*judges, ["language"], 0)]
        hits += ("language", "v0") in worse if planted else bool(worse)
    return hits / runs
