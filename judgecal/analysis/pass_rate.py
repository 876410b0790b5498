"""The true pass rate of unlabelled items, from a judge's verdicts and its validation."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from judgecal.analysis.metrics import UNSCORED
from judgecal.core.judgments import Label
from judgecal.core.numbers import percent
from judgecal.errors import InputError
from judgecal.results.validation import Confusion, PassRate, Validation
from judgecal.scales.words import FAIL, PASS
from judgecal.stats.arrays import Ints
from judgecal.stats.design import Design
from judgecal.stats.estimate import Estimate
from judgecal.stats.intervals import wilson
from judgecal.stats.prevalence import (
    Count,
    beats_chance,
    corrected_rate,
    post_stratified,
    shares_differ,
)


def is_same_pool(validation: Validation, pool: str) -> bool:
    """Whether `judgecal label` chose every labelled item from the pool with this id."""
    sampling = validation.dataset.sampling
    return bool(sampling and not sampling.uncoded and sampling.pools.keys() == {pool})


def correct_pass_rate(
    validation: Validation,
    given: Sequence[Label | None],
    max_unscored: float,
    reading: str = "",
    clusters: Ints | None = None,
    *,
    same_pool: bool = False,
) -> PassRate:
    """`given` has None for an unscored item, and `reading` says how they were read."""
    confusion, counts = _confusion(validation), Counter(given)
    scored = len(given) - counts[None]
    if not scored or counts[None] / len(given) > max_unscored:
        raise InputError(
            f"{counts[None]:,} of the {len(given):,} items have no pass or fail, more than "
            f"`max-unscored` allows. {reading} Check `verdict-column`, or set `verdict-field` "
            "or `verdict-pattern`."
        )
    judged = Count(counts[PASS], scored)
    if clusters is not None:
        verdicts = np.array(given, dtype=object)
        rows = (verdicts == PASS) | (verdicts == FAIL)
        worth = Design.unweighted(clusters[rows]).worth(verdicts[rows] == PASS)
        judged = judged.shrunk(scored / worth)
    passes = _worth(validation, "tpr", Count(confusion.tp, confusion.tp + confusion.fn))
    fails = _worth(validation, "tnr", Count(confusion.tn, confusion.tn + confusion.fp))
    labelled = _labels_by_verdict(validation, confusion)
    sizes = [counts[each] * judged.trials / scored for each in (PASS, FAIL, None)]
    stratified = post_stratified(sizes, labelled)

    warnings = list(_label_warnings(validation, judged, same_pool=same_pool))
    corrected, rogan_gladen = stratified, None
    if not same_pool:
        rogan_gladen = _rogan_gladen(confusion, judged, passes, fails)
        corrected = rogan_gladen.spanning(stratified)
        warnings[:0] = _rogan_gladen_warnings(counts, passes, fails)
    elif counts[None]:
        warnings.append(
            f"Items with no verdict ({counts[None]:,}) count at the pass rate of the labelled ones "
            "that have none. The fewer of those there are, the wider the interval."
        )
    return PassRate(
        items=len(given),
        unscored=counts[None],
        judged=wilson(*judged),
        corrected=corrected,
        same_pool=same_pool,
        post_stratified=stratified,
        rogan_gladen=rogan_gladen,
        tpr=validation.metrics["tpr"],
        tnr=validation.metrics["tnr"],
        reading=reading,
        warnings=tuple(warnings),
    )


def _confusion(validation: Validation) -> Confusion:
    if validation.confusion is None:
        raise InputError(
            f"A pass rate needs a pass/fail judge, and the report's kind is {validation.kind}."
        )
    if not validation.scored:
        raise InputError("The report has no scored item. Mend the judge, and validate it again.")
    return validation.confusion


def _worth(validation: Validation, name: str, counted: Count) -> Count:
    """As the independent items of equal weight that would tell as much."""
    rate, items = validation.metrics[name], validation.effective_items.get(name)
    return Count(rate.value * items, items) if rate and items else counted


def _labels_by_verdict(validation: Validation, confusion: Confusion) -> list[Count]:
    """The passes among the labelled items that the judge passed, failed and left unscored."""
    if not (found := validation.by_verdict):  # A report of release 1.0.0 has no weights either.
        tp, fp, fn, tn = confusion.tp, confusion.fp, confusion.fn, confusion.tn
        return [Count(tp, tp + fp), Count(fn, fn + tn), Count(0, 0)]
    return [
        Count(each.pass_rate * each.effective_items, each.effective_items)
        if (each := found.get(name))
        else Count(0, 0)
        for name in (PASS, FAIL, UNSCORED)
    ]


def _rogan_gladen(confusion: Confusion, judged: Count, passes: Count, fails: Count) -> Estimate:
    """Raises InputError where the verdicts say nothing about other items than the labelled."""
    if not beats_chance(passes, fails):
        raise InputError(
            f"The judge got {confusion.tp} of {confusion.tp + confusion.fn} passes and "
            f"{confusion.tn} of {confusion.tn + confusion.fp} fails right, which is not clearly "
            "better than chance, so its verdicts cannot be corrected. Improve the judge, or "
            "validate it on more labels. If the labelled items were drawn from these, at random "
            "or by verdict, add `--same-pool`."
        )
    corrected = corrected_rate(judged, passes, fails)
    # Labels that were picked by verdict also put the interval outside 0 to 100%, but then the
    # pool has both verdicts.
    if corrected.low == corrected.high and judged.share in (0, 1):
        raise InputError(
            f"The judge passed {percent(judged.share)} of these items, which no true rate "
            "explains at its measured TPR and TNR. Validate it on items like these."
        )
    return corrected


def _rogan_gladen_warnings(
    counts: Counter[Label | None], passes: Count, fails: Count
) -> Iterator[str]:
    if unscored := counts[None]:
        low, high = (
            corrected_rate(Count(hits, counts.total()), passes, fails).value
            for hits in (counts[PASS], counts[PASS] + unscored)
        )
        yield (
            f"Rogan-Gladen leaves out the items with no verdict ({unscored:,}). Had the judge "
            f"failed or passed them all, it would give {percent(low)} or {percent(high)}."
        )
    if not 1 - fails.share <= counts[PASS] / (counts.total() - unscored) <= passes.share:
        yield (
            "No true rate explains the judge's pass rate at its measured TPR and TNR, so "
            "Rogan-Gladen is cut off at 0 or 100%. These items may differ from the labelled ones."
        )


def _label_warnings(validation: Validation, judged: Count, *, same_pool: bool) -> Iterator[str]:
    share, found = validation.dataset.judge_pass_rate or 0, validation.by_verdict
    items = sum(found[each].effective_items for each in (PASS, FAIL) if each in found)
    items = items or validation.scored
    if shares_differ(judged, Count(share * items, items)):
        causes = (
            "That does no harm if the labels were picked by verdict. If they were picked by label, "
            "or are of other items or another judge, this estimate is wrong."
            if same_pool
            else "The labels were not picked at random, or the items or the judge have changed. "
            "If the judge errs more often than it did, neither estimate holds."
        )
        yield (
            f"The judge passed {percent(judged.share)} of these items and {percent(share)} of the "
            f"labelled ones, which is more than chance. {causes}"
        )
    if (sampling := validation.dataset.sampling) and sampling.uncovered:
        yield f"No label stands for {percent(sampling.uncovered)} of the pool. Label more items."
    if left_out := validation.left_out:
        yield f"TPR and TNR leave out {left_out} of the labelled items."
