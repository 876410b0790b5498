"""How well the annotators agree with each other, and whether the judge could replace one."""

from itertools import chain

import numpy as np

from judgecal.analysis.paired import Paired
from judgecal.results.validation import AnnotatorPair, Annotators
from judgecal.stats.alt_test import FEWEST_ITEMS, AltTest, alt_test
from judgecal.stats.arrays import Floats
from judgecal.stats.intervals import estimate

MOST_PAIRS = 45
"""Every pair of ten annotators. Of a crowd, the pairs that share the most items are listed."""


def measure_annotators(paired: Paired, seed: int) -> Annotators | None:
    if len(paired.annotators) < 2:
        return None
    votes = paired.scale.encode(chain.from_iterable(paired.votes)).reshape(
        -1, len(paired.annotators)
    )
    pairs = _pairs(paired, votes, seed)
    # Without the tied items, each of two annotators would always agree with the other.
    verdicts = np.concatenate([paired.verdicts, paired.scale.encode(paired.verdicts_on_ties)])
    scored = ~np.isnan(verdicts)
    test = alt_test(votes[scored], verdicts[scored], scores=bool(paired.scale.bounds))
    return Annotators(
        names=paired.annotators,
        pairs=pairs,
        kappa=_ceiling(pairs),
        winning_rate=test.won / test.tested if test else None,
        advantage_probability=test.advantage_probability if test else None,
        finding=_finding(test),
    )


def _pairs(paired: Paired, votes: Floats, seed: int) -> tuple[AnnotatorPair, ...]:
    scale, names, given = paired.scale, paired.annotators, ~np.isnan(votes)
    shared = np.triu(given.T.astype(np.float32) @ given.astype(np.float32), 1)
    busiest = np.argsort(-shared, axis=None, kind="stable")[:MOST_PAIRS]
    pairs = []
    for first, second in sorted(divmod(int(at), len(names)) for at in busiest if shared.flat[at]):
        both = given[:, first] & given[:, second]
        table = scale.tabulate(votes[both, first], votes[both, second])
        kappa = estimate(table, {"kappa": scale.kappa(*table.columns)}, seed)["kappa"]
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


def _finding(test: AltTest | None) -> str:
    if test is None:
        return (
            f"The alt-test did not run: no annotator shares {FEWEST_ITEMS} scored items "
            "with another."
        )
    outcome = "passes" if 2 * test.won >= test.tested else "does not pass"
    return (
        f"The judge {outcome} the alt-test: it could stand in for {test.won} of the "
        f"{test.tested} annotators tested."
    )
