"""Simulated pass rates: labels are picked from a pool in some way, and `estimate` is run."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from judgecal.analysis.measure import measure
from judgecal.analysis.pass_rate import correct_pass_rate
from judgecal.errors import InputError
from judgecal.scales.binary import BINARY
from judgecal.scales.words import FAIL, PASS
from judgecal.stats.intervals import wilson
from tests.analysis.helpers import specs
from tests.stats.chosen import World, uniform

LABELS = 200
SPECS = specs(quick=True, check_bias="none", threshold=-1)


def verdicts(world):
    return [each.verdict for each in world.judges[0]]


def at_random(pool, seed, count=LABELS):
    return uniform(count)


def _evenly(classes):
    rows = [np.flatnonzero(np.array(classes) == each)[: LABELS // 2] for each in (PASS, FAIL)]
    return dict.fromkeys(map(str, np.concatenate(rows)), "")


def by_verdict(pool, seed):
    return _evenly(verdicts(pool))


def by_label(pool, seed):
    return _evenly(pool.labels)


def chosen_for(*judges):
    return lambda pool, seed: pool.label(judges, LABELS, seed)


def clustered(rng, size, answers=10):
    """A pool whose questions differ in their pass rate and in how lenient the judge is on them."""
    clusters = np.arange(size) // answers
    rate, leniency = (rng.beta(*ab, size)[clusters] for ab in ((2.1, 0.9), (0.2, 0.8)))
    passes = rng.random(size) < rate
    said = rng.random(size) < np.where(passes, 0.8 + 0.2 * leniency, leniency)
    return World.of(BINARY, *np.where([passes, said], PASS, FAIL).tolist()), clusters


def mute_on_fails(world, every=6):
    """Its judge gives no verdict on some of the items that fail."""
    rows = enumerate(zip(world.labels, verdicts(world), strict=True))
    given = [None if label == FAIL and not at % every else said for at, (label, said) in rows]
    return World.of(BINARY, world.labels, given)


def simulate(world, pick, runs, later=None, size=3000):
    """Each method's coverage and mean width. A refusal does not cover.

    `later` is the world of the unlabelled items, where it is another. With no `world`, they are
    `clustered`.
    """
    rng, found = np.random.default_rng(1), []
    truth = (later or world).labels.count(PASS) / len((later or world).labels) if world else 0.7
    for run in range(runs):
        pool, clusters = (world.pool(rng, size), None) if world else clustered(rng, size)
        paired = pool.paired(0, pick(pool, run))
        if clusters is not None:
            paired = replace(paired, clusters=clusters[: len(paired.labels)])
        given = measure(paired, *SPECS), verdicts(later.pool(rng, size) if later else pool), 1
        passes = paired.human == BINARY.encode([PASS])
        worth = paired.design.worth(passes)
        estimates = {
            "labels": wilson(worth * np.average(passes, weights=paired.weights), worth),
            "same pool": correct_pass_rate(*given, "", clusters, same_pool=True).corrected,
        }
        with suppress(InputError):
            rate = correct_pass_rate(*given, "", clusters)
            estimates |= {"Rogan-Gladen": rate.rogan_gladen, "span": rate.corrected}
        found.append(estimates)
    outcomes = {}
    for name in ("labels", "Rogan-Gladen", "same pool", "span"):
        low, high = np.array([(e[name].low, e[name].high) for e in found if name in e]).T
        outcomes[name] = ((low <= truth) & (truth <= high)).sum() / runs, (high - low).mean()
    return outcomes
