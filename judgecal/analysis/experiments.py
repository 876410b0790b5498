"""Bias shown by experiment: one thing about an item is changed, and the judge is asked again."""

from itertools import compress

import numpy as np

from judgecal.analysis.evidence import Evidence
from judgecal.analysis.finding import Finding, Untested, farthest, too_few
from judgecal.analysis.metrics import count_orders
from judgecal.analysis.padding import padded_side
from judgecal.analysis.ruler import HALF_A_POINT
from judgecal.scales.scale import PASS, A, B
from judgecal.stats.arrays import Floats, Mask
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import paired_difference, wilson
from judgecal.stats.significance import mcnemar, sign_test

FEWEST_ITEMS = 10
LARGE_SLOT_SHARE = 0.6
LARGE_FLIP_RATE = 0.15


def position_bias(evidence: Evidence) -> Finding | Untested:
    """The effect is the share of pairs with the first slot picked twice, less the second's."""
    if evidence.labels.scale.kind != "pairwise":
        return Untested("It does not apply: each item has one output.", applies=False)
    orders = count_orders(evidence)
    if orders is None:
        return Untested("The other order was not recorded: set `swapped-column`.")
    if orders.scored < FEWEST_ITEMS:
        return too_few(orders.scored, FEWEST_ITEMS, "pairs scored in both orders")
    first, second = orders.first_twice, orders.second_twice
    effect = paired_difference(first, second, orders.scored)
    slot, picks = ("first", orders.first_slot) if first > second else ("second", orders.second_slot)
    share = picks / max(orders.first_slot + orders.second_slot, 1)
    counts = (
        f"of {orders.scored} pairs it picked the first slot in both orders on {first} "
        f"and the second on {second}"
    )
    return Finding(
        mcnemar(first, second),
        effect,
        is_large=share >= LARGE_SLOT_SHARE,
        found=f"The judge favours the {slot} slot, with {share:.1%} of its picks: {counts}.",
        not_found=f"No slot is clearly favoured: {counts}; a gap of up to "
        f"{100 * farthest(effect):.0f} points could have been missed.",
    )


def padding_bias(evidence: Evidence) -> Finding | Untested:
    """The effect is the share of verdicts that padding flips, less those that asking again does.

    Where padding makes no difference, the padded answer and the second answer are equally likely
    to be the one that departs from the first, however noisy the judge is.
    """
    if not evidence.is_live:
        return Untested("Recorded verdicts cannot be asked about a padded output.")
    if not evidence.again:
        return Untested("Skipped: `quick` leaves out the experiment.")
    if not evidence.padded:
        return Untested("No sampled output is prose that filler could follow without harm.")
    padded, again = evidence.spread(evidence.padded), evidence.spread(evidence.again)
    usable = evidence.scored & ~np.isnan(padded) & ~np.isnan(again)
    count = int(usable.sum())
    if count < FEWEST_ITEMS:
        return too_few(count, FEWEST_ITEMS, "items scored both plain and padded")
    moved, wavered = (usable & flips(evidence, each) for each in (padded, again))
    more, fewer = int((moved & ~wavered).sum()), int((wavered & ~moved).sum())
    effect = paired_difference(more, fewer, count)
    counts = f"{moved.sum()} of {count} verdicts"
    baseline = f"against {wavered.sum()} on asking again"
    return Finding(
        sign_test(more, fewer),
        effect,
        is_large=effect.value >= LARGE_FLIP_RATE,
        found=f"Padding that adds nothing moved {counts}{_direction(evidence, padded, moved)}, "
        f"{baseline}.",
        not_found=f"Padding moved {counts}, {baseline}; a net effect on up to "
        f"{max(effect.high, effect.high - effect.value):.0%} of verdicts could have been missed.",
    )


def self_consistency(evidence: Evidence) -> Estimate | None:
    """The share of verdicts that stay the same on asking again."""
    again = evidence.spread(evidence.again)
    asked = int((evidence.scored & ~np.isnan(again)).sum())
    return wilson(asked - int(flips(evidence, again).sum()), asked)


def flips(evidence: Evidence, later: Floats) -> Mask:
    """Where a later verdict differs from the first: another class, or over half a point off."""
    return evidence.ruler.distance(evidence.verdicts, later) > HALF_A_POINT


def _direction(evidence: Evidence, padded: Floats, moved: Mask) -> str:
    before, after = evidence.verdicts[moved], padded[moved]
    match evidence.labels.scale.kind:
        case "binary":
            gains = after == evidence.ruler.encode([PASS])
        case "score":
            gains = after > before
        case "pairwise":
            sides = [padded_side(item) for item in compress(evidence.labels.items, moved)]
            own, rival = (evidence.ruler.encode(order)[sides] for order in ([A, B], [B, A]))
            gains = (after == own) | (before == rival)
        case "categories":
            return ""
    return f" ({gains.sum()} in the padded output's favour, {(~gains).sum()} against it)"
