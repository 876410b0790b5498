"""From the runs to the probe's findings."""

from collections import Counter
from collections.abc import Iterator, Sequence

from judgecal.errors import RunError
from judgecal.models.model import Model
from judgecal.probing import advice
from judgecal.probing.aggregate import aggregate_scores
from judgecal.probing.items import ProbeItems
from judgecal.probing.run import ProbeRun
from judgecal.results.probe import Aggregate, Probe
from judgecal.results.regime import DIGITS, MIN_CORRELATION, RULES_SCALE
from judgecal.stats.correlation import spearman
from judgecal.stats.probe import has_two_modes, intraclass_correlation

MIN_RUNS_FOR_TWO_MODES = 80
MANY_FAILED = 0.1
_EXCERPT_LENGTH = 300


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
        advice=advice.NOT_TRACKING.format(reason=reason) if reason else advice.FOR_REGIME[regime],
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
        return RunError(f"{message} {advice.FOR_SAVED_RUNS}", failed[0].error[:_EXCERPT_LENGTH])
    counts = Counter(reply.problem for reply, _ in replies).most_common()
    causes = ", ".join(f"{problem or 'unreadable'} ({count})" for problem, count in counts)
    commonest = counts[0][0]
    remedy = advice.FOR_CALL_PROBLEM[commonest] if commonest else advice.FOR_UNREADABLE
    excerpt = next(f"{why}: {reply.text}" for reply, why in replies if reply.problem == commonest)
    return RunError(f"{message} Failures: {causes}. {remedy}", excerpt[:_EXCERPT_LENGTH])
