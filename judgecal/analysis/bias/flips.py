"""The test that the experiments share: does a change move more verdicts than its control does?"""

from collections.abc import Mapping

import numpy as np

from judgecal.analysis.bias.base import BiasResult, Untested, too_few
from judgecal.analysis.paired import Paired
from judgecal.core.judgments import REPEATED, Variant
from judgecal.stats.arrays import Mask
from judgecal.stats.design import Design
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import paired_difference
from judgecal.stats.significance import sign_test

FEWEST_ITEMS = 10
LARGE_FLIP_RATE = 0.15


def net_of_control(
    moved: Mask, control: Mask, design: Design | None = None
) -> tuple[float, Estimate]:
    """The p-value and the net share.

    Where the change makes no difference, it and its control are equally likely to be the one that
    departs from the first answer, however noisy the judge is.
    """
    tosses = (design or Design.unweighted(np.arange(len(moved)))).tosses(1.0 * moved - control)
    return sign_test(tosses.more, tosses.fewer, tosses.design_effect), paired_difference(*tosses)


def could_be_missed(effect: Estimate, of: str) -> str:
    most = max(effect.high, effect.high - effect.value)
    return f"a net effect on up to {most:.0%} of {of} could have been missed."


def net_of_asking_again(
    paired: Paired, variants: Mapping[Variant, bool], change: str, form: str
) -> BiasResult | Untested:
    """The effect is the share of verdicts that the change flips, less those that asking again does.

    `variants` says of each whether it gives the shorter output that `form`, or takes it away.
    """
    scored = paired.scored & ~np.isnan(paired.variant(REPEATED))
    usable = scored & np.any([~np.isnan(paired.variant(each)) for each in variants], axis=0)
    count = int(usable.sum())
    if count < FEWEST_ITEMS:
        return too_few(count, FEWEST_ITEMS, f"items scored both plain and {form}")
    moved = usable & np.any([paired.flips(each) for each in variants], axis=0)
    wavered = usable & paired.flips(REPEATED)
    p, effect = net_of_control(moved[usable], wavered[usable], paired.design.take(usable))
    counts, direction = f"{change} moved {moved.sum()} of {count} verdicts", ""
    if paired.scale.is_ordered:
        gains = sum(_gains(paired, usable, each, adds) for each, adds in variants.items())
        direction = f" ({gains} in the {form} output's favour, {moved.sum() - gains} against it)"
    baseline = f"against {wavered.sum()} on asking again"
    return BiasResult(
        p,
        effect,
        is_large=effect.value >= LARGE_FLIP_RATE,
        found=f"{counts}{direction}, {baseline}.",
        not_found=f"{counts}, {baseline}; {could_be_missed(effect, 'verdicts')}",
    )


def _gains(paired: Paired, usable: Mask, variant: Variant, adds: bool) -> int:
    rows, merit = usable & paired.flips(variant), paired.scale.merit
    rose = merit(paired.variant(variant)[rows]) > merit(paired.verdicts[rows])
    changed_the_first = paired.lengths[rows, 1:].argmin(axis=1) == 0
    return int(((rose == changed_the_first) == adds).sum())
