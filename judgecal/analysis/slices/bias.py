"""Keeps a weak slice from passing for a bias, as it would where its texts are longer."""

from collections.abc import Sequence

import numpy as np

from judgecal.analysis.bias.tests import BIAS_TESTS, measure_bias
from judgecal.analysis.paired import Paired
from judgecal.core.specs import AnalysisSpec
from judgecal.results.validation import Bias
from judgecal.stats.arrays import Mask


def measure_bias_apart(
    paired: Paired, spec: AnalysisSpec, weak: Sequence[Mask]
) -> tuple[Bias, ...]:
    """An association is put down to the `weak` slices if it shows neither in nor outside them.

    An experiment compares each item with itself, so no slice can explain it.
    """
    overall = measure_bias(paired, spec)
    doubted = [b.is_found and t.needs_labels for t, b in zip(BIAS_TESTS, overall, strict=True)]
    if not (weak and any(doubted)):
        return overall
    outside = measure_bias(paired.take(~np.any(weak, axis=0)), spec)
    inside = measure_bias(paired.take(max(weak, key=np.count_nonzero)), spec)
    return tuple(
        _explained(whole, rest)
        if is_doubted and rest.severity == "PASS" and not own.is_found
        else whole
        for is_doubted, whole, rest, own in zip(doubted, overall, outside, inside, strict=True)
    )


def _explained(whole: Bias, rest: Bias) -> Bias:
    finding = f"{rest.finding} That leaves out the flagged slices, which would pass for this bias."
    return rest.model_copy(update={"finding": finding, "with_slices": whole.severity})
