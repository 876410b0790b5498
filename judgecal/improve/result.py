"""What `improve` found, and its report. That ends with the diff, so `git apply` takes it whole."""

from judgecal.core.numbers import count, estimated, figure
from judgecal.report.blocks import Row, Table, paragraphs
from judgecal.report.escape import code
from judgecal.report.markdown import document
from judgecal.report.outline import spending
from judgecal.results.base import Result
from judgecal.results.usage import Usage
from judgecal.stats.estimate import Estimate


class Attempt(Result):
    name: str
    kappa: float | None
    """On the second part, with unscored items counted as wrong."""


class FinalTest(Result):
    """The best candidate against the original prompt, on the third part."""

    name: str
    before: Estimate | None
    after: Estimate | None
    change: Estimate | None
    fixed: int
    broken: int
    holds: bool


class Improvement(Result):
    judge: str
    part_sizes: tuple[int, int, int]
    original: Attempt
    candidates: tuple[Attempt, ...]
    test: FinalTest | None
    """None where no candidate beat the original on the second part."""
    diff: str | None
    """Only for a gain that holds."""
    diff_folder: str
    usage: Usage


def render_improvement(found: Improvement) -> str:
    learn, choose, test = found.part_sizes
    method = (
        f"Candidates came from the mistakes on {count(learn, 'item')} and were ranked on "
        f"{choose:,} others, with unscored items counted as wrong. {test:,} more were kept for one "
        "test of the best."
    )
    rows = [Row([each.name, figure(each.kappa)]) for each in (found.original, *found.candidates)]
    blocks = [
        *paragraphs(_conclusion(found), _test(found.test) if found.test else None, method),
        Table(["Candidate", "Kappa when ranked"], rows),
        *paragraphs(spending(found.usage)),
    ]
    return document("Prompt Improvement", blocks) + (f"\n{found.diff}" if found.diff else "")


def _conclusion(found: Improvement) -> str:
    judge = code(found.judge)
    if found.diff:
        where = "here" if found.diff_folder == "." else f"in {code(found.diff_folder)}"
        return f"A change to {judge} holds on unseen labels. Give this to `git apply`, {where}."
    if found.test:
        why = "the best candidate's gain did not hold on unseen labels"
    elif found.candidates:
        why = "no candidate did better than it"
    else:
        why = "its mistakes on the first part gave nothing to try"
    return f"No change to {judge} is proposed: {why}."


def _test(test: FinalTest) -> str:
    return (
        f"On the unseen items, {test.name} took kappa from {estimated(test.before)} to "
        f"{estimated(test.after)}: a change of {estimated(test.change, 0, sign='+')}, with "
        f"{test.fixed:,} fixed and {test.broken:,} broken."
    )
