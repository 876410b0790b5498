"""What to do about each outcome of the probe."""

from collections.abc import Mapping

from judgecal.core.judgments import RAISE_THE_CAP, Problem
from judgecal.results.probe import Regime

FOR_REGIME: Mapping[Regime, str] = {
    "CALIBRATED": (
        "The model uses both ends of the scale and scores an item much the same each time. A "
        "plain rubric should be enough; telling it to be harsh or generous may only skew it. "
        "Confirm that on your own labelled items."
    ),
    "INFLATION_LIKELY": (
        "The model often gives top scores and hardly ever low ones, so as a judge it is likely "
        "to let poor work through. Have it list the faults before it scores, show it examples "
        "that earn a low score, and check on your labels how many bad outputs it catches."
    ),
    "DEFLATION_LIKELY": (
        "The model often gives bottom scores and hardly ever high ones, so as a judge it is "
        "likely to reject good work. Remove any instruction to be strict, show it examples that "
        "earn a top score, and check on your labels how many good outputs it accepts."
    ),
    "PICKS_A_NUMBER": (
        "The model gives nearly the same score to everything, so its scores say little about "
        "quality. Use another model for scoring, or ask this one for pass or fail and validate "
        "that on labelled items."
    ),
    "JITTERY": (
        "The model gives the same item very different scores from one call to the next, so one "
        "score cannot be trusted. Lower the temperature, average three to five calls for each "
        "item, or use a steadier model."
    ),
    "AMBIGUOUS": (
        "The scores fit no clear pattern. Look in the histogram for parts of the scale that the "
        "model avoids or crowds, and validate the judge on labelled items before relying on it."
    ),
}

NOT_TRACKING = (
    "The scores do not track the items: {reason}. Whatever the regime, they say little about "
    "what was scored. Use a more capable model, or check that the probe's prompt fits its items."
)

FOR_UNREADABLE = (
    "Use a model that can follow the JSON format, or check that `probe-prompt` and `items` agree "
    "on the scale."
)
FOR_SAVED_RUNS = "Check that `items` is the file that these runs scored."
FOR_CALL_PROBLEM: Mapping[Problem, str] = {
    "call failed": "Check the provider's status, `model` and `base-url`, and run it again.",
    "prompt too long": "Set `items` to fewer or shorter items, or use a model with more context.",
    "cut off": RAISE_THE_CAP,
    "refused": "Set `items` to ones that the model will rate, or use another model.",
}
