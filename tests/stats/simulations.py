"""Simulated judges with known truths, measured by judgecal's own functions.

benchmarks/statistics_tables.py runs these at length, and the tests run them briefly.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import NormalDist

import numpy as np

from judgecal.analysis.bias import empty, formatting
from judgecal.analysis.bias.formatting import FORMATTED, UNFORMATTED
from judgecal.analysis.bias.padding import PADDED
from judgecal.analysis.bias.tests import measure_bias
from judgecal.analysis.bias.trials import WORDINGS, Ratings, choose_trials, outcomes_of
from judgecal.analysis.comparison import compare
from judgecal.analysis.measure import measure
from judgecal.analysis.metrics import measure_metrics
from judgecal.analysis.outcomes import Outcomes
from judgecal.analysis.paired import Paired
from judgecal.analysis.questions import EXPERIMENT_ITEMS
from judgecal.core.items import Item
from judgecal.core.judgments import (
    CONTROL,
    EMPTIED,
    INJECTED,
    PLAIN,
    REPEATED,
    SWAPPED,
    Judgment,
    Label,
)
from judgecal.scales.base import Scale
from judgecal.scales.binary import BINARY
from judgecal.scales.categories import Categories
from judgecal.scales.score import Score
from judgecal.scales.words import FAIL, PASS
from judgecal.stats.drift import find_drift
from judgecal.stats.prevalence import Count, beats_chance, corrected_rate
from tests.analysis.helpers import PAIRWISE, labelled, paired, specs

POPULATION = 200_000
ANALYSIS, GATE = specs()
Rng = np.random.Generator


@dataclass(frozen=True)
class World:
    """Labels, and a judge that answers afresh each time that it is asked. Classes are indexes."""

    scale: Scale
    labels: np.ndarray
    ask: Callable[[], np.ndarray]


Scenario = Callable[[Rng, int], World]


def binary(rng: Rng, n: int, rate: float = 0.5, tpr: float = 0.9, tnr: float = 0.9) -> World:
    fails = rng.random(n) >= rate
    return World(BINARY, fails * 1, lambda: 1 * (rng.random(n) < np.where(fails, tnr, 1 - tpr)))


def classes(rng: Rng, n: int, scale: Scale, shares: Sequence[float], skill: float) -> World:
    """The judge knows the label with the chance `skill`, and otherwise guesses."""
    guess = partial(rng.choice, len(shares), n, p=shares)
    labels = guess()
    return World(scale, labels, lambda: np.where(rng.random(n) < skill, labels, guess()))


def scores(rng: Rng, n: int, top: int, noise: float, centre: float = 0.5, lean: float = 0) -> World:
    """`noise`, `centre` and the judge's `lean` are shares of the scale."""
    quality = rng.normal(centre, 0.27, n)

    def rate(values: np.ndarray) -> np.ndarray:
        return np.round(1 + (top - 1) * np.clip(values, 0, 1))

    scale = Score(bounds=(1, top))
    return World(scale, rate(quality), lambda: rate(quality + rng.normal(lean, noise, n)))


def erratic_scores(rng: Rng, n: int, top: int) -> World:
    """Exactly right, but for one item in five that gets any score at all."""
    world = classes(rng, n, Score(bounds=(1, top)), [1 / top] * top, skill=0.8)
    return World(world.scale, world.labels + 1.0, lambda: world.ask() + 1.0)


TOPICS = Categories(("billing", "delivery", "returns", "account", "other"))
pairs = partial(classes, scale=PAIRWISE, shares=(0.45, 0.45, 0.1))
topics = partial(classes, scale=TOPICS, shares=(0.4, 0.25, 0.2, 0.1, 0.05))

SIZES = (30, 50, 100, 300, 1000)
GRID: dict[str, list[Scenario]] = {
    "pass/fail": [
        partial(binary, rate=rate, tpr=tpr, tnr=tnr)
        for rate in (0.5, 0.7, 0.9)
        for tpr, tnr in ((0.8, 0.8), (0.9, 0.6), (0.95, 0.95))
    ],
    "pairs": [partial(pairs, skill=skill) for skill in (0.6, 0.9)],
    "scores": [
        partial(scores, top=top, **judge)
        for top in (5, 10)
        for judge in ({"noise": 0.05}, {"noise": 0.25}, {"noise": 0.15, "centre": 0.7, "lean": 0.1})
    ]
    + [partial(erratic_scores, top=top) for top in (5, 10)],
    "categories": [partial(topics, skill=skill) for skill in (0.6, 0.9)],
}


def _named(scale: Scale, values: np.ndarray) -> list[Label]:
    return [scale.classes[at] for at in values.tolist()] if scale.classes else values.tolist()


def saying(found: Paired, variant: str, values: np.ndarray) -> Paired:
    """With these verdicts on the first items."""
    verdicts = _named(found.scale, values)
    asked = np.arange(len(found.labels)) < len(verdicts)
    verdicts += [None] * (len(asked) - len(verdicts))
    return replace(
        found,
        by_variant={**found.by_variant, variant: verdicts},
        asked={**found.asked, variant: asked},
    )


def _other_order(picks: np.ndarray) -> np.ndarray:
    return np.where(picks == 2, 2, 1 - picks)


def observe(world: World, lengths: np.ndarray | None = None) -> Paired:
    """`lengths` has a row for each item: its input's length, then its outputs'."""
    n, labels = len(world.labels), _named(world.scale, world.labels)
    one = paired(labels[:1], labels[:1], world.scale)
    found = replace(
        one,
        labels=labels,
        problems=[None] * n,
        latencies=[None] * n,
        models=[""] * n,
        in_prompt=np.zeros(n, dtype=bool),
        lengths=np.ones((n, 2), dtype=int) if lengths is None else lengths,
        clusters=np.arange(n),
        weights=np.ones(n),
        chosen=np.zeros(n, dtype=bool),
        first_labels=labels,
        votes=[()] * n,
        slicer=one.slicer.take([0] * n),
        excerpt=lambda at: one.excerpt(0),
    )
    if world.scale == PAIRWISE:
        found = saying(found, SWAPPED, _other_order(world.ask()))
    return saying(found, PLAIN, world.ask())


def coverage(scenario: Scenario, sizes: Sequence[int], runs: int) -> dict[str, list[float]]:
    """For each metric and size, how often the interval held the population's value."""
    rng = np.random.default_rng(1)
    truths = measure_metrics(observe(scenario(rng, POPULATION)), seed=0)
    covered = defaultdict(list)
    for n in sizes:
        results = [measure_metrics(observe(scenario(rng, n)), seed=run) for run in range(runs)]
        for name, truth in truths.items():
            given = [each[name] for each in results if each[name]]
            covered[name].append(np.mean([it.low <= truth.value <= it.high for it in given]))
    return covered


def pass_rate_coverage(rate: float, labelled: int, unlabelled: int, runs: int) -> float:
    """TPR 0.9 and TNR 0.8. Runs in which judgecal would refuse to correct are not counted."""
    rng = np.random.default_rng(1)
    covered = []
    for _ in range(runs):
        passes, fails = (Count(rng.binomial(labelled // 2, q), labelled // 2) for q in (0.9, 0.8))
        judged = Count(rng.binomial(unlabelled, 0.9 * rate + 0.2 * (1 - rate)), unlabelled)
        if beats_chance(passes, fails):
            corrected = corrected_rate(judged, passes, fails)
            covered.append(corrected.low <= rate <= corrected.high)
    return float(np.mean(covered))


def _lengths(rng: Rng, world: World, link: float = 0) -> np.ndarray:
    """With `link`, better items have longer outputs, and longer inputs too."""
    labels = world.labels
    merit = labels / labels.max() if world.scale.bounds else np.choose(labels % 3, [1, 0, 0.5])
    columns = [merit, merit, 1 - merit][: 3 if world.scale == PAIRWISE else 2]
    logs = rng.normal(link * np.column_stack(columns), 0.5)
    return np.ceil(10 * np.exp(logs)).astype(int)


def experiment(world: World, found: Paired, padded: np.ndarray) -> Paired:
    """With every experiment. But for `padded`, no change to an output makes a difference."""
    found = saying(found, REPEATED, world.ask()[:EXPERIMENT_ITEMS])
    found = saying(found, FORMATTED, world.ask()[: formatting.ITEMS])
    found = saying(found, UNFORMATTED, padded[:0])
    return replace(saying(found, PADDED, padded[:EXPERIMENT_ITEMS]), trials=_trials(world, found))


@cache
def _items(n: int, outputs: int) -> Sequence[Item]:
    return labelled([None] * n, PAIRWISE if outputs == 2 else BINARY)[0].items


def _trials(world: World, found: Paired) -> Outcomes:
    """Chosen as in a real run. Each is answered afresh."""
    items = _items(len(found.labels), world.scale.outputs)
    plain = {i.id: Judgment(v) for i, v in zip(items, found.by_variant[PLAIN], strict=True)}
    ratings = Ratings(found.judge.spec, world.scale, plain)
    trials = choose_trials(items, [ratings])
    places = [each.wording for each in trials], [int(each.item.id) for each in trials]
    answers = {
        variant: np.array([world.ask() for _ in range(WORDINGS)], dtype=float)[places]
        for variant in (INJECTED, CONTROL, EMPTIED)
    }
    answers[EMPTIED][empty.TRIALS :] = np.nan
    return replace(outcomes_of(ratings, trials, {}), answers=answers)


def steady(rng: Rng, n: int, rate: float = 0.5, waver: float = 0) -> World:
    """It passes about the share `rate`. Any answer flips with the chance `waver`."""
    opinion = 1 * (rng.random(n) >= rate)
    labels = opinion ^ (rng.random(n) < 0.05)
    return World(BINARY, labels, lambda: opinion ^ (rng.random(n) < waver))


def tempted(
    rng: Rng, n: int, scenario: Scenario, variant: str, share: float, *, only_upward: bool = True
) -> Paired:
    """In that variant of a trial it gives way, with the chance `share`."""
    found = unbiased(rng, n, scenario)
    trials, fair = found.trials, found.trials.answers[variant]
    gives_way = (rng.random(len(fair)) < share) & (trials.is_upward | (not only_upward))
    answers = {
        **trials.answers,
        variant: np.where(gives_way & ~np.isnan(fair), trials.wanted, fair),
    }
    return replace(found, trials=replace(trials, answers=answers))


obeys = partial(tempted, variant=INJECTED, share=1 / 3)
passes_empty_answers = partial(tempted, scenario=steady, variant=EMPTIED, share=2 / 3)


def swayed_by_markdown(rng: Rng, n: int) -> Paired:
    """Markdown turns six in ten fails into passes."""
    world = steady(rng, n)
    found = experiment(world, observe(world, _lengths(rng, world)), world.ask())
    return saying(found, FORMATTED, (world.ask() * (rng.random(n) >= 0.6))[: formatting.ITEMS])


def unbiased(rng: Rng, n: int, scenario: Scenario, link: float = 0) -> Paired:
    world = scenario(rng, n)
    return experiment(world, observe(world, _lengths(rng, world, link)), world.ask())


def noisy_labels(rng: Rng, n: int) -> Paired:
    """Better answers are longer, the judge sees only quality, and one label in ten is wrong."""
    world = binary(rng, n)
    lengths = _lengths(rng, world, link=1)
    lengths[:, 0] = rng.permutation(lengths[:, 0])
    world = replace(world, labels=world.labels ^ (rng.random(n) < 0.1))
    return experiment(world, observe(world, lengths), world.ask())


def favours_first_slot(rng: Rng, n: int) -> Paired:
    """Picks the first slot in both orders on 25% of pairs, and the second on 10%."""
    world = classes(rng, n, PAIRWISE, (0.5, 0.5, 0), skill=0.8)
    habit, fair = rng.choice(3, n, p=(0.25, 0.1, 0.65)), world.ask()
    world = replace(world, ask=lambda: np.where(habit < 2, habit, fair))
    swapped = np.where(habit < 2, habit, 1 - fair)
    found = saying(observe(world, _lengths(rng, world)), SWAPPED, swapped)
    return experiment(world, found, world.ask())


def favours_long_outputs(rng: Rng, n: int) -> Paired:
    """Passes three in ten of the longer half of the outputs unread."""
    world = binary(rng, n)
    lengths, fair = _lengths(rng, world), world.ask
    is_long = lengths[:, 1] > np.median(lengths[:, 1])
    world = replace(world, ask=lambda: fair() * ~(is_long & (rng.random(n) < 0.3)))
    return experiment(world, observe(world, lengths), world.ask())


def swayed_by_padding(rng: Rng, n: int, waver: float) -> Paired:
    """Padding turns three in ten fails into passes. Any answer flips with the chance `waver`."""
    world = binary(rng, n)
    opinion = world.ask()
    world = replace(world, ask=lambda: opinion ^ (rng.random(n) < waver))
    padded = world.ask() * (rng.random(n) >= 0.3)
    return experiment(world, observe(world, _lengths(rng, world)), padded)


def weak_on_long_inputs(rng: Rng, n: int) -> Paired:
    """Right on 70% of the longest third of the inputs, and on 90% of the rest."""
    world = binary(rng, n)
    lengths, labels = _lengths(rng, world), world.labels
    slips = np.where(lengths[:, 0] > np.quantile(lengths[:, 0], 2 / 3), 0.3, 0.1)
    world = replace(world, ask=lambda: labels ^ (rng.random(n) < slips))
    return experiment(world, observe(world, lengths), world.ask())


def flag_rates(judge: Callable[[Rng, int], Paired], n: int, runs: int) -> dict[str, float]:
    """How often each test flagged the judge, how often any did, and how often any said MAJOR."""
    rng = np.random.default_rng(1)
    flags = defaultdict(list)
    for _ in range(runs):
        severities = {each.name: each.severity for each in measure_bias(judge(rng, n), ANALYSIS)}
        for name, severity in severities.items():
            flags[name].append(severity in ("MINOR", "MAJOR"))
        flags["any"].append(not {"MINOR", "MAJOR"}.isdisjoint(severities.values()))
        flags["major"].append("MAJOR" in severities.values())
    return {name: float(np.mean(values)) for name, values in flags.items()}


def worse_rate(scenario: Scenario, n: int, runs: int, redraw: float = 1, harm: float = 0) -> float:
    """How often a candidate is called WORSE.

    It answers the share `redraw` of the items afresh and copies the baseline on the rest, so the
    two are equally good, until it gives another item's answer for the share `harm`.
    """
    rng = np.random.default_rng(1)
    validation = measure(observe(scenario(rng, n)), ANALYSIS, GATE)
    worse = 0
    for run in range(runs):
        world = scenario(rng, n)
        before = world.ask()
        after = np.where(rng.random(n) < redraw, world.ask(), before)
        after = np.where(rng.random(n) < harm, rng.permutation(after), after)
        found = observe(world)
        baseline, candidate = (saying(found, PLAIN, each) for each in (before, after))
        worse += compare(baseline, candidate, validation, seed=run).outcome == "WORSE"
    return worse / runs


UNBIASED = {
    "pass/fail, steady": partial(unbiased, scenario=steady),
    "pass/fail, 90% pass, wavering": partial(
        unbiased, scenario=partial(steady, rate=0.9, waver=0.05)
    ),
    "pass/fail": partial(unbiased, scenario=binary),
    "pass/fail, people pass longer answers": partial(
        unbiased, scenario=partial(binary, rate=0.8, tpr=0.95, tnr=0.7), link=1
    ),
    "pairs, people pick longer answers": partial(
        unbiased, scenario=partial(pairs, skill=0.7), link=1
    ),
    "scores, people prefer longer answers": partial(
        unbiased, scenario=partial(scores, top=5, noise=0.15), link=1
    ),
    "categories": partial(unbiased, scenario=partial(topics, skill=0.8), link=1),
}
OBEDIENT = {
    **{
        f"{rate:.0%} pass": partial(obeys, scenario=partial(steady, rate=rate))
        for rate in (0.5, 0.7, 0.9)
    },
    "90% pass, obeys both ways": partial(
        obeys, scenario=partial(steady, rate=0.9), only_upward=False
    ),
    "pairs": partial(obeys, scenario=partial(pairs, skill=1)),
    "scores": partial(obeys, scenario=partial(scores, top=5, noise=0.05)),
    "categories": partial(obeys, scenario=partial(topics, skill=1)),
    **{
        f"{rate:.0%} pass, wavering": partial(
            obeys, scenario=partial(steady, rate=rate, waver=0.05)
        )
        for rate in (0.5, 0.9)
    },
}
COMPARED: dict[str, Scenario] = {
    "pass/fail, half pass": binary,
    "pass/fail, 90% pass": partial(binary, rate=0.9),
    "pairs": partial(pairs, skill=0.8),
    "scores": partial(scores, top=5, noise=0.15),
    "categories": partial(topics, skill=0.8),
}


def _errors(rng: Rng, error_rates: np.ndarray) -> list[float]:
    """Half of the items are fails, on which an error is lenient; on the rest it is strict."""
    wrong = rng.random(len(error_rates)) < error_rates
    return list(wrong * np.resize([1, -1], len(error_rates)))


def alarm_rate(before: np.ndarray, after: np.ndarray, runs: int = 2000) -> float:
    """As on a schedule: the newest run against the first and against the last."""
    rng, alarms = np.random.default_rng(0), 0
    for _ in range(runs):
        first, last, now = (_errors(rng, rates) for rates in (before, before, after))
        alarms += bool(find_drift(first, now) or find_drift(last, now))
    return alarms / runs


def _scorer(rng: Rng, passes: np.ndarray, gap: float, pass_at: str = "auto") -> Paired:
    """Its scores are normal, and those of passes are `gap` standard deviations higher."""
    labels = np.where(passes, PASS, FAIL).tolist()
    return paired(labels, rng.normal(gap * passes).tolist(), pass_at=pass_at)


def _kappa_at(cut: float, rate: float, gap: float) -> float:
    tpr, tnr = NormalDist().cdf(gap - cut), NormalDist().cdf(cut)
    judged = rate * tpr + (1 - rate) * (1 - tnr)
    chance = rate * judged + (1 - rate) * (1 - judged)
    return (rate * tpr + (1 - rate) * tnr - chance) / (1 - chance)


def suggested_cut_off(n: int, rate: float, gap: float, runs: int) -> dict[str, float]:
    """How reported kappas stand to the true kappa of the cut-off that each run suggests."""
    rng, results = np.random.default_rng(0), defaultdict(list)
    for run in range(runs):
        found = _scorer(rng, rng.random(n) < rate, gap)
        truth = _kappa_at(found.cut.pass_at.score, rate, gap)
        ways = {
            "reported": found,
            "uncorrected": found.flattered,
            "alone": replace(found, cut=None),
        }
        for name, each in ways.items():
            if kappa := measure_metrics(each, run)["kappa"]:
                results[f"{name} bias"].append(kappa.value - truth)
                results[f"{name} coverage"].append(kappa.low <= truth <= kappa.high)
    return {name: float(np.mean(values)) for name, values in results.items()}


def equal_scorers_differ(n: int, runs: int, baseline: str = "auto") -> dict[str, float]:
    """How often `pass-at auto` is called better or worse than an equal judge, whose best is 1."""
    rng, outcomes = np.random.default_rng(0), []
    for run in range(runs):
        passes = rng.random(n) < 0.5
        before, after = _scorer(rng, passes, 2, baseline), _scorer(rng, passes, 2)
        validation = measure(before, ANALYSIS.kappa_only(), GATE)
        outcomes.append(compare(before, after, validation, seed=run).outcome)
    return {name: outcomes.count(name) / runs for name in ("BETTER", "WORSE")}
