"""Which items to label next."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np

from judgecal.core.draws import POOL_DIGITS, Draw, Round, read_code
from judgecal.core.items import Item, item_keys
from judgecal.core.judgments import Judgment, Label
from judgecal.scales.base import Scale
from judgecal.stats.arrays import FLOAT_DIGITS, Floats, Ints, levels
from judgecal.stats.sampling import allocate, queue_order, rarest

Judged = Mapping[str, Judgment]
"""One judge's judgments on one criterion, by item id. An item that is absent is unscored."""

_MOST_GROUPS = 8
"""Of the items on which the judges agree, and again of the rest. With the unscored, under BLOCK."""
_STEPS = 4
"""Scores with more between their lowest and their highest are rounded to so many."""
_WIDEST_GAP = 3


class Choice(NamedTuple):
    item: Item
    code: str
    """For its `sampling_code` cell."""


def pool_id(items: Sequence[Item]) -> str:
    """A digest of all the items of a data file, whatever their order."""
    return hashlib.sha256(" ".join(sorted(item_keys(items))).encode()).hexdigest()[:POOL_DIGITS]


def choose(
    items: Sequence[Item],
    judges: Sequence[Mapping[str, Judged]],
    scales: Mapping[str, Scale],
    seed: int,
    in_file: Mapping[str, str],
    whole: Sequence[Item] = (),
) -> Iterator[Choice]:
    """The queue. `judges` has up to two judges' judgments, by criterion, as `scales` has.

    `in_file` has every item of the label file that has a label or a code, in the pool or not: by
    id, its code or "". Those with a code come first, with that code, for the caller to pass over
    if they are done. Those with only a label are left out. `whole` has the file's items, where
    `items` are a random sample of them.
    """
    pool = sorted(items, key=lambda item: item.id)
    by_id = {item.id: item for item in pool}
    draws = {
        id_: read_code(code, "A row of the label file")
        for id_, code in in_file.items()
        if code.strip()
    }
    strata, gaps = _stratify([item.id for item in pool], judges, scales)
    blank = Round(0, pool_id(whole or pool), len(pool), 0, len(in_file) - len(draws), 0, 0)

    def round_of(number: int, continued: Round | None) -> tuple[Round, Ints]:
        """With the places of the items that it draws from: all that no other round has had."""
        own = {id_ for id_, draw in draws.items() if draw.round == continued}
        left = np.flatnonzero([item.id in own or item.id not in in_file for item in pool])
        digest = crc32(np.stack([left, levels(strata[left])]).astype("<i4").tobytes()) % 2**16
        taken, used = len(pool) - len(left), len(np.unique(strata[left]))
        return blank._replace(number=number, taken=taken, digest=digest, strata=used), left

    rounds = sorted({draw.round for draw in draws.values()})
    last = rounds[-1].number if rounds else 0
    tried = ((each, *round_of(last, each)) for each in rounds if each.number == last)
    same = next(((found, left) for each, found, left in tried if found == each), None)
    round_, left = same or round_of(last + 1, None)

    def queue() -> Iterator[Choice]:
        yield from (Choice(by_id[id_], draw.code) for id_, draw in draws.items() if id_ in by_id)
        if not len(left):
            return
        own = levels(strata[left])
        sizes, rng = np.bincount(own).tolist(), np.random.default_rng([seed, round_.digest])
        for at in queue_order(own, allocate(own, gaps[left]), rng):
            serial, stratum = int(left[at]), int(own[at])
            if pool[serial].id not in in_file:
                yield Choice(pool[serial], Draw(round_, stratum, sizes[stratum], serial).code)

    return queue()


def _stratify(
    ids: Sequence[str], judges: Sequence[Mapping[str, Judged]], scales: Mapping[str, Scale]
) -> tuple[Ints, Floats]:
    """Each item's stratum, and how far the judges differ on it, which is NaN if it is unscored.

    Of several criteria, the one on which its verdict or its disagreement is the rarest decides.
    """
    if not judges:
        return np.zeros(len(ids), np.intp), np.zeros(len(ids))
    compared = [
        _compare([[_verdict(judge[name], id_) for id_ in ids] for judge in judges], scales[name])
        for name in sorted(scales)
    ]
    verdicts, changes, gaps = zip(*compared, strict=True)
    agreed, differing = rarest(verdicts, _MOST_GROUPS), rarest(changes, _MOST_GROUPS)
    strata = np.where(differing < 0, agreed, _MOST_GROUPS + differing)
    return strata, np.where(strata < 0, np.nan, np.linalg.norm(gaps, axis=0))


def _verdict(judged: Judged, id_: str) -> Label | None:
    return judgment.verdict if (judgment := judged.get(id_)) else None


def _compare(judges: Sequence[Sequence[Label | None]], scale: Scale) -> tuple[Ints, Ints, Floats]:
    """Codes for the first verdict and for the kind of disagreement, -1 for none; and its size."""
    seen = {verdict for verdicts in judges for verdict in verdicts} - {None}
    if scale.has_steps or not any(isinstance(each, str) for each in seen):
        # Under `pass-at: auto`, a judge of passes and fails gives scores.
        both = np.array([scale.encode(each) if scale.has_steps else each for each in judges], float)
        known = both[~np.isnan(both)] if seen else np.zeros(1)
        steps = min(_STEPS, len(seen) - 1)
        both = (both - known.min()) * steps / (np.ptp(known) or 1)
        first, change = (np.rint(e.round(FLOAT_DIGITS)) for e in (both[0], both[-1] - both[0]))
        gap, kind = np.abs(change), np.clip(change, -_WIDEST_GAP, _WIDEST_GAP) + _WIDEST_GAP
    else:
        places = {name: at for at, name in enumerate(sorted(seen, key=str))} | {None: np.nan}
        first, second = (np.array([places[e] for e in judges[at]], float) for at in (0, -1))
        gap, kind = np.sign(np.abs(second - first)), first * len(seen) + second
    return (
        np.where(np.isnan(gap), -1, first).astype(np.intp),
        np.where(gap > 0, kind, -1).astype(np.intp),
        np.nan_to_num(gap),
    )
