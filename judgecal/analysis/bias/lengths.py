"""Bias seen as an association with length, among items that people labelled alike."""

import math

import numpy as np

from judgecal.analysis.bias.base import BiasResult, BiasTest, Remedy, Untested, farthest, too_few
from judgecal.analysis.paired import Paired
from judgecal.stats.arrays import FLOAT_DIGITS, Floats, Ints, levels
from judgecal.stats.correlation import ranks
from judgecal.stats.intervals import Z, around
from judgecal.stats.prevalence import Count
from judgecal.stats.significance import association_effect, stratified_test, within

FEWEST_ITEMS = 20
FEWEST_IN_A_BIN = 10
LARGE_ACCURACY_GAP = 0.15
_TUKEY_Z = {2: Z, 3: 2.344}
"""By the number of bins: widens the interval, since its two bins are picked for being far apart."""


def verbosity_bias(paired: Paired) -> BiasResult | Untested:
    """The effect is the correlation of the output's rank by length with the verdict.

    Never large: with noisy labels, length can tell of quality that the labels missed.
    """
    scored, strata = paired.scored, _strata(paired)
    freedom = len(strata) - len(np.unique(strata)) - 2.0
    if len(strata) < FEWEST_ITEMS:
        return too_few(len(strata), FEWEST_ITEMS, "scored items")
    lead = (paired.lengths[:, 1] - paired.lengths[:, 2:].sum(axis=1)).astype(float)
    columns = ranks(lead[scored]), paired.scale.merit(paired.verdicts[scored]), paired.human[scored]
    design = paired.design.take(scored)
    weights = design.weights
    length, favour, human = within(np.column_stack(columns), strata, weights).T
    # Fractional scores still vary inside a stratum.
    length, favour = _net_of(human, length, weights), _net_of(human, favour, weights)
    if not length.any():
        return Untested("Outputs with the same label do not differ in length.")
    spread = math.sqrt((weights * length**2).sum() * (weights * favour**2).sum())
    favour *= weights
    r = min(max(float((length * favour).sum()) / spread, -1), 1) if spread else 0.0
    design_effect = design.test_effect(length * favour)
    freedom *= design.even_items / len(strata)
    margin = math.tanh(Z / math.sqrt(max(freedom / design_effect, 1)))
    effect = around(r, (r - margin) / (1 - r * margin), (r + margin) / (1 + r * margin))
    return BiasResult(
        stratified_test(length[:, None], favour, strata, design_effect),
        effect,
        is_large=False,
        found=f"Among items with the same label, the judge favours "
        f"{'longer' if r > 0 else 'shorter'} outputs (r = {r:.2f}); this is only an association.",
        not_found="Among items with the same label, verdicts do not clearly follow length; "
        f"a correlation of up to {farthest(effect):.2f} could have been missed.",
    )


def length_bias(paired: Paired) -> BiasResult | Untested:
    """The effect is the widest gap in accuracy between thirds of the items by input length."""
    scored, strata = paired.scored, _strata(paired)
    if len(strata) < 3 * FEWEST_IN_A_BIN:
        return too_few(len(strata), 3 * FEWEST_IN_A_BIN, "scored items")
    bins = _bins(paired.lengths[scored, 0].astype(float))
    sizes = np.bincount(bins)
    design = paired.design.take(scored)
    weights, roots = design.weights, np.sqrt(design.weights)
    in_bins = within(np.eye(len(sizes))[bins], strata, weights)
    indicators = in_bins[:, 1:]
    if not indicators.any():
        return Untested("Inputs with the same label differ too little in length.")
    right = (~paired.missed[scored]).astype(float)
    residuals = weights * within(right[:, None], strata, weights)[:, 0]
    fitted = np.linalg.lstsq(indicators * roots[:, None], residuals / roots)[0]
    gains = np.append(0, fitted).round(FLOAT_DIGITS)
    worst, best = np.argsort(gains, kind="stable")[[0, -1]]
    gap = min(float(gains[best] - gains[worst]), 1)
    hits, items = np.bincount(bins, weights * right), np.bincount(bins, weights)
    design_effect = association_effect(in_bins, residuals, design)
    units = np.bincount(bins, weights**2) / items
    ends = (Count(hits[at], items[at]).shrunk(design_effect * units[at]) for at in (worst, best))
    variance = sum(each.smoothed()[1] for each in ends)
    margin = _TUKEY_Z[len(sizes)] * math.sqrt(variance)
    effect = around(gap, max(gap - margin, -1), min(gap + margin, 1))
    rates = ", ".join(f"{rate:.0%}" for rate in hits / items) + " from short inputs to long"
    return BiasResult(
        stratified_test(indicators, residuals, strata, design_effect),
        effect,
        is_large=round(gap, FLOAT_DIGITS) >= LARGE_ACCURACY_GAP,
        found=f"Accuracy varies with input length ({rates}): a gap of {100 * gap:.0f} points "
        "among items with the same label.",
        not_found=f"Accuracy does not clearly vary with input length ({rates}); a gap of up to "
        f"{100 * effect.high:.0f} points could have been missed.",
        # On a few hundred items every significant gap is large, the false alarms included.
        major_under=0.01,
    )


def _strata(paired: Paired) -> Ints:
    return levels(paired.scale.nearest_point(paired.human[paired.scored]))


def _net_of(covariate: Floats, values: Floats, weights: Floats) -> Floats:
    weighted = weights * covariate
    slope = (weighted * values).sum() / (weighted * covariate).sum() if covariate.any() else 0
    residuals: Floats = values - slope * covariate
    return residuals.round(FLOAT_DIGITS)


def _bins(lengths: Floats) -> Ints:
    """Thirds. Equal lengths stay together, and a bin that this leaves too small joins the next."""
    bins = levels(np.floor(3 * ranks(lengths)))
    while (sizes := np.bincount(bins)).min() < FEWEST_IN_A_BIN:
        small = sizes.argmin()
        bins = levels(np.where(bins == small, abs(small - 1), bins).astype(float))
    return bins


VERBOSITY = BiasTest(
    "verbosity",
    switch="verbosity",
    method="Partial correlation",
    measure=verbosity_bias,
    remedy=Remedy(
        "Length is neither a merit nor a fault: judge only what the output gets right and wrong.",
        r"length|concise|brief|detail|thorough|complete",
    ),
    applies_to=lambda scale: scale.is_ordered,
    why_not="no category is better than another",
)
LENGTH = BiasTest(
    "length",
    switch="length",
    method="Stratified ANOVA",
    measure=length_bias,
    remedy=Remedy(
        "However long or short the input, list what it asks for and check the output against each."
    ),
)
