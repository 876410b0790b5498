"""Position bias: each pair is judged again with its two outputs exchanged."""

import numpy as np

from judgecal.analysis.bias.base import BiasResult, BiasTest, Remedy, Untested, farthest, too_few
from judgecal.analysis.metrics import both_orders, count_orders, in_both_orders
from judgecal.analysis.paired import Paired
from judgecal.core.judgments import SWAPPED
from judgecal.stats.intervals import paired_difference
from judgecal.stats.significance import mcnemar

FEWEST_ITEMS = 10
LARGE_SLOT_SHARE = 0.6


def position_bias(paired: Paired) -> BiasResult | Untested:
    """The effect is the share of pairs with the first slot picked twice, less the second's."""
    orders = count_orders(paired)
    if orders.scored < FEWEST_ITEMS:
        return too_few(orders.scored, FEWEST_ITEMS, "pairs scored in both orders")
    first, second = orders.first_twice, orders.second_twice
    _, own, other = map(paired.scale.merit, both_orders(paired))
    design = paired.design.take(in_both_orders(paired))
    tosses = design.tosses(np.trunc((own - other) / 2))
    effect = paired_difference(*tosses)
    slot, side = ("first", 1) if effect.value > 0 else ("second", -1)
    slots = np.stack([own, -other])
    picks, decided = ((design.weights * each).sum() for each in (slots == side, slots != 0))
    share = picks / (decided or 1)
    counts = (
        f"of {orders.scored} pairs it picked the first slot in both orders on {first} "
        f"and the second on {second}"
    )
    return BiasResult(
        mcnemar(tosses.more, tosses.fewer, tosses.design_effect),
        effect,
        is_large=bool(share >= LARGE_SLOT_SHARE),
        found=f"The judge favours the {slot} slot, with {share:.1%} of its picks: {counts}.",
        not_found=f"No slot is clearly favoured: {counts}; a gap of up to "
        f"{100 * farthest(effect):.0f} points could have been missed.",
    )


POSITION = BiasTest(
    "position",
    switch="position",
    method="McNemar",
    measure=position_bias,
    remedy=Remedy(
        "The two outputs are in random order. Assess each on its own before you compare them.",
        r"better|compar|prefer|choose",
    ),
    variants={SWAPPED: lambda pair: pair._replace(outputs=pair.outputs[::-1])},
    applies_to=lambda scale: scale.outputs == 2,
    why_not="each item has one output",
    if_recorded="The other order was not recorded: set `swapped-column`.",
)
