"""Simulated judges on items that come in clusters, or that were chosen by their verdicts.

benchmarks/statistics_tables.py runs these at length, and the tests run them briefly.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import ndtr

from judgecal.analysis.bias.tests import measure_bias
from judgecal.analysis.comparison import measure_deltas, outcome_of
from judgecal.analysis.metrics import measure_metrics
from judgecal.analysis.paired import Paired
from judgecal.core.judgments import PLAIN
from judgecal.scales.binary import BINARY
from judgecal.scales.score import Score
from judgecal.stats.drift import find_drift
from tests.analysis.helpers import PAIRWISE
from tests.stats.simulations import ANALYSIS, POPULATION, Rng, World, experiment, observe, saying

LABEL_CORRELATION = 0.3
KEPT = 0.25
"""Of a weighted sample: the chance that an item is labelled if it has a common verdict."""


@dataclass(frozen=True)
class Sample:
    clusters: int
    size: int
    correlation: float
    """Of the hidden normal values behind two errors in one cluster."""
    is_uneven: bool = False
    is_weighted: bool = False


class Items:
    def __init__(self, rng: Rng, sample: Sample) -> None:
        count, size = sample.clusters, sample.size
        sizes = rng.geometric(1 / size, count) if sample.is_uneven else size
        self.codes = np.repeat(np.arange(count), sizes)
        self.rng, self._sample = rng, sample

    def normal(self, correlation: float | None = None) -> np.ndarray:
        share = self._sample.correlation if correlation is None else correlation
        common = self.rng.normal(size=self._sample.clusters)[self.codes]
        return share**0.5 * common + (1 - share) ** 0.5 * self.rng.normal(size=len(common))

    def uniform(self, correlation: float | None = None) -> np.ndarray:
        return ndtr(self.normal(correlation))


def even_mix(items: Items, rate: float = 0.5, tpr: float = 0.9, tnr: float = 0.9) -> World:
    fails = items.uniform(LABEL_CORRELATION) >= rate
    return World(
        BINARY, 1 * fails, lambda: 1 * fails ^ (items.uniform() > np.where(fails, tnr, tpr))
    )


def mostly_passes(items: Items) -> World:
    return even_mix(items, rate=0.8, tpr=0.95, tnr=0.75)


def scores(items: Items) -> World:
    quality = 3 + 1.1 * items.normal(LABEL_CORRELATION)
    labels = np.clip(quality, 1, 5).round()
    scale = Score(bounds=(1, 5))
    return World(scale, labels, lambda: np.clip(quality + 0.7 * items.normal(), 1, 5).round())


def pairs(items: Items) -> World:
    """On three items in ten the judge picks a side by a whim, which a cluster shares."""
    labels = 1 * (items.uniform(LABEL_CORRELATION) < 0.5)
    return World(
        PAIRWISE, labels, lambda: np.where(items.uniform() < 0.3, items.normal() > 0, labels)
    )


JUDGES = {"pass/fail, half pass": even_mix, "pass/fail, 80% pass": mostly_passes, "scores": scores}


def draw(rng: Rng, judge, sample: Sample, harm: float = 0) -> tuple[Paired, Paired]:
    """Two runs of one judge. For the share `harm`, the second gives another item's verdict."""
    items = Items(rng, sample)
    world = judge(items)
    first = replace(observe(world), clusters=items.codes)
    again = world.ask()
    second = saying(first, PLAIN, np.where(items.uniform() < harm, rng.permutation(again), again))
    if not sample.is_weighted:
        return first, second
    is_common = np.isin(first.verdicts, (2, 3, 4) if world.scale.bounds else 0)
    chance = np.where(is_common, KEPT, 1)
    kept = rng.random(len(chance)) < chance
    return replace(first, weights=1 / chance).take(kept), replace(second, weights=1 / chance).take(
        kept
    )


def _estimates(first: Paired, second: Paired, seed: int) -> dict:
    return {**measure_metrics(first, seed), "change": measure_deltas(first, second, seed)["kappa"]}


def _ignoring_design(paired: Paired) -> Paired:
    rows = len(paired.labels)
    return replace(paired, clusters=np.arange(rows), weights=np.ones(rows))


@cache
def _truths(judge) -> dict[str, float]:
    found = _estimates(*draw(np.random.default_rng(0), judge, Sample(POPULATION, 1, 0)), seed=0)
    return {name: each.value for name, each in found.items()} | {"change": 0}


def coverage(judge, sample: Sample, runs: int, *, ignores_design: bool = False) -> dict[str, float]:
    """For each metric, and the change between two equal runs: how often the interval was right."""
    rng, covered = np.random.default_rng(1), defaultdict(list)
    for run in range(runs):
        both = draw(rng, judge, sample)
        found = _estimates(*map(_ignoring_design, both) if ignores_design else both, seed=run)
        for name, truth in _truths(judge).items():
            if each := found[name]:
                covered[name].append(each.low <= truth <= each.high)
    # KS distance always covers, and recall is TPR.
    return {
        n: float(np.mean(each)) for n, each in covered.items() if n not in ("ks_distance", "recall")
    }


def widening(judge, sample: Sample, runs: int) -> float:
    """The mean width of kappa's interval, over its mean width with the design ignored."""
    rng, widths = np.random.default_rng(1), []
    for run in range(runs):
        found, _ = draw(rng, judge, sample)
        kappas = [measure_metrics(each, run)["kappa"] for each in (found, _ignoring_design(found))]
        widths += [[each.high - each.low for each in kappas]] if all(kappas) else []
    own, plain = np.mean(widths, axis=0)
    return float(own / plain)


def worse_rate(judge, sample: Sample, runs: int, harm: float = 0) -> float:
    rng = np.random.default_rng(1)
    deltas = (measure_deltas(*draw(rng, judge, sample, harm), run) for run in range(runs))
    return float(np.mean([outcome_of(each["kappa"]) == "WORSE" for each in deltas]))


def bias_alarms(judge, sample: Sample, runs: int, *, ignores_design: bool = False) -> float:
    """How often any test flags an unbiased judge. A cluster has one input, and like outputs."""
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(runs):
        items = Items(rng, sample)
        world = judge(items)
        logs = [items.normal(1), *(items.normal() for _ in range(world.scale.outputs))]
        found = observe(world, np.ceil(100 * np.exp(np.column_stack(logs) / 2)).astype(int))
        found = experiment(world, found, world.ask())
        found = found if ignores_design else replace(found, clusters=items.codes)
        alarms += any(each.is_found for each in measure_bias(found, ANALYSIS))
    return alarms / runs


def drift_alarms(
    sample: Sample, runs: int, then: float = 0.2, now: float = 0.2, *, ignores_design: bool = False
) -> float:
    """As on a schedule, for a judge whose share of errors goes from `then` to `now`."""
    rng, alarms = np.random.default_rng(1), 0
    for _ in range(runs):
        items = Items(rng, sample)
        signs = np.where(items.uniform(LABEL_CORRELATION) < 0.5, 1, -1)
        first, last, newest = (signs * (items.uniform() < rate) for rate in (then, then, now))
        codes = None if ignores_design else items.codes
        alarms += bool(find_drift(first, newest, codes) or find_drift(last, newest, codes))
    return alarms / runs
