"""The report of `judgecal improve`. It ends with the diff, so `git apply` takes it whole."""

from judgecal.core.numbers import count, estimated, figure
from judgecal.improve.result import FinalTest, Improvement
from judgecal.report.blocks import Row, Table, paragraphs
from judgecal.report.escape import code
from judgecal.report.markdown import document
from judgecal.report.outline import spending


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
