"""What to do next: what to label, and what to change so that items are scored."""

import math
from collections import Counter
from collections.abc import Iterable

from judgecal.core.items import LabelSet
from judgecal.core.judgments import Problem, remedy
from judgecal.scales.scale import Kind, Scale
from judgecal.stats.estimate import Estimate

_BEYOND_REACH = 20_000


def labels_to_settle(kappa: Estimate | None, threshold: float, scored: int) -> int | None:
    """How many more labels would take the interval off the threshold, if kappa stayed as it is.

    An interval narrows with the square root of the items. None where it is off already, or where
    kappa is so near the threshold that no practical number would do.
    """
    if kappa is None or not _straddles(kappa, threshold) or kappa.value == threshold:
        return None
    end = kappa.low if kappa.value > threshold else kappa.high
    more = max(scored * (((kappa.value - end) / (kappa.value - threshold)) ** 2 - 1), 1)
    step = 10 ** max(int(math.log10(more)) - 1, 1)
    return math.ceil(more / step) * step if more <= _BEYOND_REACH else None


def advise_on_threshold(kappa: Estimate | None, threshold: float, more: int | None) -> list[str]:
    if kappa is None or not _straddles(kappa, threshold):
        return []
    if more is None:
        return ["Kappa is so near the threshold that more labels are unlikely to settle it."]
    side = "above" if kappa.value > threshold else "under"
    return [
        f"About {more:,} more labels would put kappa's whole interval {side} the threshold, "
        "if the judge does as well on them as on these."
    ]


def advise_on_unscored(reasons: Iterable[Problem], scale: Scale) -> list[str]:
    remedies = {remedy(problem, scale): problem for problem in reversed(list(reasons))}
    return [f"For the items unscored as {why}: {how}" for how, why in remedies.items() if how]


def is_inverted(kappa: Estimate | None) -> bool:
    """Clearly worse than guessing: its words mean the opposite of what they were read as."""
    return kappa is not None and kappa.high < 0


def advise_on_inversion(kappa: Estimate | None, kind: Kind) -> list[str]:
    if not is_inverted(kappa):
        return []
    cure = " If its yes means a fail, set `pass-label` to no." if kind == "binary" else ""
    return [f"The judge mostly says the opposite of the labels, so one may be reversed.{cure}"]


def advise_on_rare_classes(labels: LabelSet, fewest: int) -> list[str]:
    kind, classes = labels.scale.kind, labels.scale.classes
    counts = Counter(item.label for item in labels.items)
    sizes = [counts[name] for name in classes]
    if kind == "categories":
        rare = sum(size < fewest for size in sizes)
        advice = (
            f"Too rare to measure: {rare} of the {len(sizes)} categories, with under {fewest} "
            "items each. Label more of those."
        )
        return [advice] if rare else []
    if kind == "score":
        return []
    # A pair's third class, the tie, need not occur at all.
    return [
        f"The label {name} is too rare to measure, with {size} of the items. "
        f"Add at least {fewest - size} more with that label."
        for name, size in zip(classes[:2], sizes[:2], strict=True)
        if size < fewest
    ]


def _straddles(kappa: Estimate, threshold: float) -> bool:
    return kappa.low < threshold <= kappa.high
