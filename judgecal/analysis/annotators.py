"""How well the annotators agree with each other, and whether the judge could replace one."""

import numpy as np

from judgecal.analysis.evidence import Evidence
from judgecal.results.validation import AnnotatorPair, Annotators
from judgecal.stats.alt_test import FEWEST_ITEMS, AltTest, alt_test
from judgecal.stats.arrays import Floats
from judgecal.stats.intervals import estimate

MOST_PAIRS = 45
"""Every pair of ten annotators. Of a crowd, the pairs that share the most items are listed."""


def measure_annotators(evidence: Evidence, seed: int) -> Annotators | None:
    labels = evidence.labels
    if len(labels.annotators) < 2:
        return None
    rows = [item.votes for item in (*labels.items, *labels.tied)]
    votes = np.full((len(rows), len(labels.annotators)), np.nan)
    given = np.arange(votes.shape[1]) < np.array([len(row) for row in rows])[:, None]
    votes[given] = evidence.ruler.encode(vote for row in rows for vote in row)
    pairs = _pairs(evidence, votes, seed)
    # Without the tied items, each of two annotators would always agree with the other.
    on_tied = evidence.ruler.encode(judgment.verdict for judgment in evidence.on_tied)
    verdicts = np.concatenate([evidence.verdicts, on_tied])
    scored = ~np.isnan(verdicts)
    test = alt_test(votes[scored], verdicts[scored], scores=labels.scale.kind == "score")
    return Annotators(
        names=labels.annotators,
        pairs=pairs,
        kappa=_ceiling(pairs),
        winning_rate=test.won / test.tested if test else None,
        advantage_probability=test.advantage_probability if test else None,
        finding=_finding(test),
    )


def _pairs(evidence: Evidence, votes: Floats, seed: int) -> tuple[AnnotatorPair, ...]:
    ruler, names, given = evidence.ruler, evidence.labels.annotators, ~np.isnan(votes)
    shared = np.triu(given.T.astype(np.float32) @ given.astype(np.float32), 1)
    busiest = np.argsort(-shared, axis=None, kind="stable")[:MOST_PAIRS]
    pairs = []
    for first, second in sorted(divmod(int(at), len(names)) for at in busiest if shared.flat[at]):
        both = given[:, first] & given[:, second]
        table = ruler.tabulate(votes[both, first], votes[both, second])
        kappa = estimate(table, {"kappa": ruler.kappa(*table.columns)}, seed)["kappa"]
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
