"""How well the annotators agree with each other, and whether the judge could replace one."""

from functools import partial
from itertools import chain

import numpy as np

from judgecal.analysis.paired import Paired
from judgecal.core.specs import AnalysisSpec
from judgecal.results.validation import AnnotatorPair, Annotators
from judgecal.stats.alt_test import FEWEST_ITEMS, AltTest, alt_test, constant_verdict
from judgecal.stats.arrays import Floats
from judgecal.stats.design import Design
from judgecal.stats.intervals import estimate

MOST_PAIRS = 45
"""Every pair of ten annotators. Of a crowd, the pairs that share the most items are listed."""
_CHANCE = 0.1
"""Annotators whose kappa is under this lose to a judge that guesses."""
_NO_ANSWER = ("call failed", "not recorded")


def measure_annotators(paired: Paired, spec: AnalysisSpec) -> Annotators | None:
    if len(paired.annotators) < 2:
        return None
    scale, ties, allowance = paired.scale, paired.ties, spec.alt_test_allowance
    votes = scale.encode(chain.from_iterable(paired.votes)).reshape(-1, len(paired.annotators))
    design = Design(
        np.append(paired.clusters, ties.design.clusters),
        np.append(paired.weights, ties.design.weights),
    )
    pairs = _pairs(paired, votes, design, spec.seed)
    # Without the tied items, each of two annotators would always agree with the other.
    verdicts = np.concatenate([paired.verdicts, scale.encode(ties.verdicts)])
    answered = np.array([each not in _NO_ANSWER for each in (*paired.problems, *ties.problems)])
    answered[: len(paired.labels)] &= ~paired.in_prompt
    weights = design.weights[answered]
    run = partial(
        alt_test, votes[answered], allowance=allowance, scores=scale.has_steps, weights=weights
    )
    test, kappa, doubt = run(verdicts[answered]), _ceiling(pairs), ""
    if test:
        same = constant_verdict(votes[answered], weights, scores=scale.has_steps)
        if (blind := run(np.full(answered.sum(), same))) and blind.is_passed:
            doubt = "a judge that always gives the same answer passes it"
        elif kappa is not None and kappa < _CHANCE:
            doubt = "the annotators agree little more than by chance"
    return Annotators(
        names=paired.annotators,
        pairs=pairs,
        kappa=kappa,
        winning_rate=test.won / test.tested if test else None,
        advantage_probability=test.advantage_probability if test else None,
        allowance=allowance,
        uninformative=bool(doubt),
        finding=_finding(test, allowance, doubt),
    )


def _pairs(paired: Paired, votes: Floats, design: Design, seed: int) -> tuple[AnnotatorPair, ...]:
    scale, names, given = paired.scale, paired.annotators, ~np.isnan(votes)
    shared = np.triu(given.T.astype(np.float32) @ given.astype(np.float32), 1)
    busiest = np.argsort(-shared, axis=None, kind="stable")[:MOST_PAIRS]
    pairs = []
    for first, second in sorted(divmod(int(at), len(names)) for at in busiest if shared.flat[at]):
        both = given[:, first] & given[:, second]
        table = scale.tabulate(votes[both, first], votes[both, second])
        statistics = {"kappa": scale.kappa(*table.columns)}
        kappa = estimate(table, statistics, seed, design.take(both))["kappa"]
        pairs.append(
            AnnotatorPair(first=names[first], second=names[second], items=both.sum(), kappa=kappa)
        )
    return tuple(pairs)


def _ceiling(pairs: tuple[AnnotatorPair, ...]) -> float | None:
    """The mean kappa of the pairs that share at least half as many items as the busiest.

    This leaves out a tie-breaker, who sees only disputed items and so seems to agree with nobody.
    """
    most = max((pair.items for pair in pairs), default=0)
    kappas = [pair.kappa.value for pair in pairs if pair.kappa and 2 * pair.items >= most]
    return float(np.mean(kappas)) if kappas else None


def _finding(test: AltTest | None, allowance: float, doubt: str) -> str:
    if test is None:
        return (
            f"The alt-test did not run: no annotator shares {FEWEST_ITEMS} scored items "
            "with another."
        )
    allowed = f"with an allowance of {allowance:g}"
    if doubt and test.is_passed:
        return f"The alt-test, {allowed}, is uninformative on these votes: {doubt}."
    outcome = "passes" if test.is_passed else "does not pass"
    return (
        f"The judge {outcome} the alt-test, {allowed}: it could stand in for {test.won} of the "
        f"{test.tested} annotators tested."
        + f" Even a pass would be uninformative, since {doubt}."
        * bool(doubt)
    )
