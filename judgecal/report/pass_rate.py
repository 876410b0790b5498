"""What `estimate` prints."""

from judgecal.core.numbers import count, estimated_share, percent
from judgecal.report.blocks import Row, Table, bullets, paragraphs
from judgecal.report.markdown import document
from judgecal.results.validation import PassRate

_WHICH_HOLDS = (
    "That spans two estimates. Post-stratification holds if the labelled items were drawn from "
    "these, at random or by verdict: if they were, add `--same-pool` for that one alone. "
    "Rogan-Gladen holds if they were picked by label, or if the pass rate has moved since."
)
_SAME_POOL = "The labelled items were drawn from these, so the estimate is post-stratified."


def render_pass_rate(rate: PassRate) -> str:
    estimates = {
        "Post-stratified": rate.post_stratified,
        "Rogan-Gladen": rate.rogan_gladen,
        "The judge's own pass rate": rate.judged,
        "TPR on the labelled items": rate.tpr,
        "TNR on the labelled items": rate.tnr,
    }
    rows = [Row([name, estimated_share(each)]) for name, each in estimates.items() if each]
    span = f"between {percent(rate.corrected.low)} and {percent(rate.corrected.high)}"
    opening = (
        "Corrected for the judge's errors, the pass rate is "
        f"{estimated_share(rate.corrected) if rate.same_pool else span}, "
        f"with {rate.unscored:,} of {count(rate.items, 'item')} unscored."
    )
    method = _SAME_POOL if rate.same_pool else _WHICH_HOLDS
    table = Table(["", "Estimate (95% CI)"], rows)
    closing = bullets(*rate.warnings, *filter(None, [rate.reading]))
    return document("Pass Rate", [*paragraphs(opening, method), table, *closing])
