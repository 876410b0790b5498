"""From the probe's runs to its regime, and what to do about that."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from judgecal.core.judgments import RAISE_THE_CAP, Problem
from judgecal.errors import RunError
from judgecal.models.model import Model
from judgecal.probing.aggregate import aggregate_scores
from judgecal.probing.items import ProbeItems
from judgecal.probing.run import ProbeRun
from judgecal.results.probe import DIGITS, MIN_CORRELATION, RULES_SCALE, Aggregate, Probe, Regime
from judgecal.stats.correlation import spearman
from judgecal.stats.probe import has_two_modes, intraclass_correlation

MIN_RUNS_FOR_TWO_MODES = 80
MANY_FAILED = 0.1
_EXCERPT_LENGTH = 300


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


def measure_probe(items: ProbeItems, runs: Sequence[ProbeRun], model: Model | None = None) -> Probe:
    """RunError unless two runs, and half of all, are usable: a lucky few don't describe a model."""
    table = [run.scores for run in runs if run.scores]
    failed = [run for run in runs if not run.scores]
    if len(table) < max(2, len(failed)):
        raise _too_few_runs(len(table), failed)

    aggregate, shape = aggregate_scores(items, table, len(failed))
    consistency = intraclass_correlation(table)
    means = [item.mean for item in aggregate.per_item]
    agreement = spearman(means, items.expected) if items.expected else None
    reason = _why_not_tracking(items, consistency, agreement)
    regime = aggregate.regime_guess
    return Probe(
        regime=regime,
        tracks_items=reason is None,
        intraclass_correlation=consistency,
        spearman=agreement,
        advice=NOT_TRACKING.format(reason=reason) if reason else FOR_REGIME[regime],
        items_name=items.name,
        scale_min=items.scale_min,
        scale_max=items.scale_max,
        aggregate=aggregate,
        shape=None if items.scale == RULES_SCALE else shape,
        two_modes=_items_with_two_modes(aggregate, items.scale),
        model=model.spec if model else None,
        warnings=tuple(_warnings(aggregate, runs[0].temperature, model)),
    )


def _why_not_tracking(
    items: ProbeItems, consistency: float | None, agreement: float | None
) -> str | None:
    if consistency is None:
        return "every item got the same score in every run"
    if round(consistency, DIGITS) < MIN_CORRELATION:
        return "they vary more between runs than between items"
    if items.expected and (agreement is None or round(agreement, DIGITS) < MIN_CORRELATION):
        return "they are steady, but do not put the better items above the worse"
    return None


def _items_with_two_modes(aggregate: Aggregate, scale: tuple[int, int]) -> tuple[int, ...] | None:
    if aggregate.successful_runs < MIN_RUNS_FOR_TWO_MODES:
        return None
    return tuple(item.index for item in aggregate.per_item if has_two_modes(item.scores, scale))


def _warnings(
    aggregate: Aggregate, temperature: float | None, model: Model | None
) -> Iterator[str]:
    if model and temperature is not None and (note := model.temperature_note(temperature)):
        yield note
    elif temperature == 0:
        yield (
            "The probe ran at temperature 0, which hides how much scores vary between runs. "
            "Leave `probe-temperature` unset to measure that."
        )
    if model and model.replayed:
        yield (
            "A gateway replayed one answer to the probe's repeats, so the scores look steadier "
            "than they are. Turn off its response cache."
        )
    total = aggregate.successful_runs + aggregate.failed_runs
    if aggregate.failed_runs / total > MANY_FAILED:
        yield (
            f"{aggregate.failed_runs} of the probe's {total} runs failed, and the regime "
            "describes only the others. Each failed run's file gives its reason."
        )


def _too_few_runs(usable: int, failed: Sequence[ProbeRun]) -> RunError:
    message = (
        f"The probe has {usable} usable of {usable + len(failed)} runs; "
        "it needs at least half of them, and at least 2."
    )
    if not failed:
        return RunError(f"{message} Add more runs.")
    replies = [(run.reply, run.error) for run in failed if run.reply]
    if not replies:
        return RunError(f"{message} {FOR_SAVED_RUNS}", failed[0].error[:_EXCERPT_LENGTH])
    counts = Counter(reply.problem for reply, _ in replies).most_common()
    causes = ", ".join(f"{problem or 'unreadable'} ({count})" for problem, count in counts)
    commonest = counts[0][0]
    remedy = FOR_CALL_PROBLEM[commonest] if commonest else FOR_UNREADABLE
    excerpt = next(f"{why}: {reply.text}" for reply, why in replies if reply.problem == commonest)
    return RunError(f"{message} Failures: {causes}. {remedy}", excerpt[:_EXCERPT_LENGTH])
