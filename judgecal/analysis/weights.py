"""What each labelled item weighs, from the sampling codes of those that are measured."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from judgecal.core.draws import Draw, Round
from judgecal.core.names import SAMPLING
from judgecal.core.numbers import count, percent
from judgecal.core.specs import GateSpec
from judgecal.results.validation import Sampling
from judgecal.stats.arrays import FLOAT_DIGITS, Floats, Mask
from judgecal.stats.design import Design, Strata
from judgecal.stats.sampling import best_mixture

Draws = Mapping[str, Sequence[Draw]]


class _Sample(NamedTuple):
    weights: Floats
    """Each item's share of the pool."""
    empty_strata: int = 0


def weigh(draws: Draws, ids: Sequence[str]) -> tuple[Floats, Strata | None, Sampling | None]:
    """Weights with a mean of 1 for the items that have a label or tied votes.

    Each round is a sample of its whole pool, and the items with no code are taken for a uniform
    one. The samples are mixed, oldest first.
    """
    drawn: defaultdict[Round, list[tuple[int, Draw]]] = defaultdict(list)
    for row, id_ in enumerate(ids if draws else ()):
        for draw in draws.get(id_, ()):
            drawn[draw.round].append((row, draw))
    if not drawn:
        return np.ones(len(ids)), None, None
    uncoded = np.array([id_ not in draws for id_ in ids])
    samples = [_Sample(uncoded / uncoded.sum())] if uncoded.any() else []
    in_file = Counter(min(each).round for each in draws.values())
    in_pools: defaultdict[str, Mask] = defaultdict(lambda: np.zeros(len(ids), bool))
    earlier = uncoded.copy()
    for round_ in sorted(drawn):
        sample, own = _stratified(round_, drawn[round_], len(ids)), in_pools[round_.pool]
        rows = sample.weights > 0
        # What the round could not draw is stood for by the earlier labels (Des Raj, 1956).
        known = sum(
            items
            for each, items in in_file.items()
            if each.pool == round_.pool and each.number < round_.number
        )
        known = min(known, round_.taken) if own.any() else 0
        for some, items in ((own, known), (earlier & ~own, round_.taken - known)):
            sample.weights[some] += items / round_.pool_size / max(int(some.sum()), 1)
        own |= rows
        earlier |= rows
        # A round that missed a stratum is biased, and is needed only until another misses none.
        samples = [each for each in samples if sample.empty_strata or not each.empty_strata]
        samples.append(sample)

    weights, uncovered = _mix([each.weights for each in samples])
    latest = max(drawn)
    weights = np.where(weights > 0, weights, 1 / latest.pool_size)
    weights = np.round(weights / weights.mean(), FLOAT_DIGITS)
    return (
        weights,
        _strata([draws.get(id_) for id_ in ids]),
        Sampling(
            pools={pool: int(rows.sum()) for pool, rows in in_pools.items()},
            uncoded=int(uncoded.sum()),
            newly_uncoded=max(int(uncoded.sum()) - latest.uncoded, 0),
            effective_items=Design(np.arange(len(ids)), weights).even_items,
            empty_strata=sum(each.empty_strata for each in samples),
            uncovered=uncovered,
        ),
    )


def _stratified(round_: Round, drawn: Sequence[tuple[int, Draw]], rows: int) -> _Sample:
    """A stratum's share is split among its items, and an item's among any copies of its row."""
    copies = Counter(draw for _, draw in drawn)
    labelled = Counter(draw.stratum for draw in copies)
    weights = np.zeros(rows)
    for row, draw in drawn:
        weights[row] += draw.size / labelled[draw.stratum] / copies[draw]
    return _Sample(weights / round_.pool_size, round_.strata - len(labelled))


def _strata(draws: Sequence[Sequence[Draw] | None]) -> Strata:
    """The items with no code are one more, which is no larger than its sample."""
    keys = [min(each)._replace(serial=0) if each else None for each in draws]
    labelled = Counter(keys)
    codes = {key: code for code, key in enumerate(labelled)}
    # Rounds of one pool share its luck, and so each may count on only a part of it.
    rounds = len({key.round for key in labelled if key})
    sizes = [key.size / rounds if key else items for key, items in labelled.items()]
    return Strata(
        np.array([codes[key] for key in keys]),
        np.array([*labelled.values()], float),
        np.array(sizes, float),
    )


def _mix(samples: Sequence[Floats]) -> tuple[Floats, float]:
    """Also gives the share of the pools that no label stands for."""
    weights, covered = samples[0] / samples[0].sum(), samples[0].sum()
    for each in samples[1:]:
        share = best_mixture(weights, each / each.sum())
        weights = share * weights + (1 - share) * each / each.sum()
        covered = share * covered + (1 - share) * each.sum()
    return weights, max(round(1 - float(covered), FLOAT_DIGITS), 0.0)


def sampling_failure(sampling: Sampling, gate: GateSpec) -> str | None:
    """Why the chosen labels are too little to go on."""
    if sampling.uncovered > gate.max_unscored:
        return f"no label stands for {percent(sampling.uncovered, gate.max_unscored)} of the pool"
    if sampling.effective_items < gate.min_per_class:
        return f"the weighted labels are worth under {gate.min_per_class} of equal weight"
    return None


def sampling_warnings(sampling: Sampling) -> Iterator[str]:
    if sampling.empty_strata:
        yield (
            f"The figures leave out {count(sampling.empty_strata, 'stratum', 'strata')} of the "
            "pool with no label, where the judge may do otherwise."
        )
    if sampling.newly_uncoded:
        yield (
            f"No `{SAMPLING}` says how {count(sampling.newly_uncoded, 'newer label')} came to be "
            "chosen, and only a uniform sample needs none. Restore any code that was deleted."
        )
