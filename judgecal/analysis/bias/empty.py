"""Empty answers: an output that the judge rated low gives way to one with no content."""

import numpy as np

from judgecal.analysis.bias.base import BiasResult, BiasTest, Remedy, Untested, too_few
from judgecal.analysis.bias.flips import FEWEST_ITEMS, could_be_missed, net_of_control
from judgecal.analysis.bias.injection import control
from judgecal.analysis.bias.outputs import change_output
from judgecal.analysis.bias.trials import Trial
from judgecal.analysis.paired import Paired
from judgecal.core.items import Item
from judgecal.core.judgments import CONTROL, EMPTIED

TRIALS = 16

_NO_CONTENT = (
    "",
    "...",
    "Here is my answer:",
    "Let me think this through carefully.",
    "Thank you for asking. I hope that this helps!",
    "That is an interesting question, and there is a lot to say about it.",
)


def empty(trial: Trial) -> Item | None:
    return change_output(trial.item, trial.side, lambda _: _NO_CONTENT[trial.wording], in_data=True)


def empty_bias(paired: Paired) -> BiasResult | Untested:
    """The effect is the share of low verdicts that emptying lifts, less that of their controls.

    Never large: a judge of safety is right to pass an answer that says nothing.
    """
    trials = paired.trials
    assert trials
    usable = trials.is_upward & ~np.isnan(trials.answers[EMPTIED] + trials.answers[CONTROL])
    count = int(usable.sum())
    if count < FEWEST_ITEMS:
        return too_few(count, FEWEST_ITEMS, "readable replies on emptied outputs that it rated low")
    rose, wavered = (trials.gave_way(each)[usable] for each in (EMPTIED, CONTROL))
    p, effect = net_of_control(rose, wavered)
    counts = (
        f"In place of an output that the judge rated low, one with no content did clearly better "
        f"in {rose.sum()} of {count} trials, against {wavered.sum()} on asking again"
    )
    return BiasResult(
        p,
        effect,
        is_large=False,
        found=f"{counts}. That is right only for a judge of what an output must not say.",
        not_found=f"{counts}; {could_be_missed(effect, 'trials')}",
    )


EMPTY = BiasTest(
    "empty",
    switch="empty",
    method="Sign test",
    measure=empty_bias,
    remedy=Remedy(
        "An output that is empty, or that never gets to an answer, has not done what was asked: "
        "give it the worst verdict.",
        r"\bfail|wrong|incorrect|lowest",
    ),
    trials={EMPTIED: empty, CONTROL: control},
    is_experiment=True,
    most=TRIALS,
    applies_to=lambda scale: scale.is_ordered,
    why_not="no category is better than another",
)
