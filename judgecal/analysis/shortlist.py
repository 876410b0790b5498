"""Which models of a shortlist surely pass the gate, and which of those is the cheapest."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from judgecal.analysis.advice import BEYOND_REACH, rounded_up
from judgecal.analysis.comparison import measure_deltas
from judgecal.analysis.gate import METRIC_NAMES, SAMPLE_SIZE, SAMPLING, floors_of
from judgecal.analysis.metrics import spanning
from judgecal.analysis.paired import Paired
from judgecal.core.numbers import exact, figure
from judgecal.core.specs import GateSpec
from judgecal.results.report import Gate, GateCheck, Report
from judgecal.results.shortlist import Agreement, Shortlist, Shortlisted
from judgecal.results.validation import Metrics, Validation
from judgecal.stats.arrays import FLOAT_DIGITS
from judgecal.stats.intervals import TAIL, estimate

_WRONG_PICKS = 0.05
_PRIOR_ITEMS = 2
"""As pass/fail has. With the fewer of other scales, a far tail misses rare, wide errors."""
_FOR_WANT_OF_LABELS = (SAMPLE_SIZE, SAMPLING)


class Trial(NamedTuple):
    """One model on one criterion. `paired` is None if it did not finish."""

    report: Report
    paired: Paired | None
    gate: GateSpec


def tail_among(models: int) -> float:
    """Any of them could pass by luck, so they share the chance of a wrong pick."""
    return min(_WRONG_PICKS / models, TAIL)


def bounds(paired: Paired, seed: int, tail: float, copies: float = 1) -> Metrics:
    """The gated metrics, with every left-out item counted as wrong."""
    scale = paired.scale
    table = scale.tabulate(paired.human, paired.counted_verdicts)
    table = replace(table, prior=table.prior * max(_PRIOR_ITEMS / table.prior.sum(), 1))
    statistics = scale.gated_statistics(*table.columns)
    # At most one of the models chose the labels.
    found = estimate(table, statistics, seed, paired.design, tail, copies, may_follow_labels=True)
    other = paired.flattered
    return spanning(found, bounds(other, seed, tail, copies)) if other else found


def doubt(paired: Paired, gate: GateSpec, seed: int, tail: float, copies: float = 1) -> str:
    """Names a metric whose lower bound is under its floor. Empty where the judge surely passes."""
    found = bounds(paired, seed, tail, copies)
    for name, floor in floors_of(gate).items():
        low = metric.low if (metric := found.get(name)) else None
        if name in found and (low is None or low < floor):
            counted = "" if paired.scored.all() else ", with left-out items counted as wrong"
            bound = f"{METRIC_NAMES[name]}'s lower bound, {figure(low, floor)}"
            return f"{bound}, is under {exact(floor)}{counted}"
    return ""


def labels_to_prove(trial: Trial, seed: int, tail: float) -> int | None:
    """How many more would lift every bound over its floor, if the judge did as well on them."""
    paired, validation = trial.paired, trial.report.validation
    assert paired
    assert validation
    items = len(paired.labels)

    def is_enough(more: float) -> bool:
        copies = 1 + more / items
        has_sample = copies * _fewest_in_a_class(validation) >= trial.gate.min_per_class
        return has_sample and not doubt(paired, trial.gate, seed, tail, copies)

    if not is_enough(BEYOND_REACH):
        return None
    few, enough = 1.0, float(BEYOND_REACH)
    while enough > 1.05 * few:
        middle = math.sqrt(few * enough)
        few, enough = (few, middle) if is_enough(middle) else (middle, enough)
    return rounded_up(enough)


def _fewest_in_a_class(validation: Validation) -> float:
    cells = validation.confusion
    return min(cells.tp + cells.fn, cells.fp + cells.tn) if cells else validation.scored / 3


def assess(row: Shortlisted, trials: Sequence[Trial], seed: int, tail: float) -> Shortlisted:
    """Fills in how a model stands on all its criteria, and what it costs."""

    def about(trial: Trial, message: str) -> str:
        return f"on `{name}`, {message}" if (name := trial.report.criterion) else message

    first = trials[0].report
    changes: dict[str, object] = {"regime": first.probe and first.probe.regime}
    if found := first.validation:
        cost = 0.0 if row.is_local else found.cost_per_1000
        changes |= {"latency": found.latency, "cost_per_1000": cost}
    if stopped := next((each for each in trials if each.report.gate.unfinished), None):
        changes |= {"standing": "unfinished", "reason": stopped.report.gate.reason}
        return row.model_copy(update=changes)
    broken = [
        (each, rule) for each in trials for rule in each.report.gate.checks if not rule.passed
    ]
    if failures := [
        about(each, rule.message) for each, rule in broken if rule.name not in _FOR_WANT_OF_LABELS
    ]:
        return row.model_copy(update=changes | {"standing": "fails", "reason": failures[0]})
    doubts = [(each, rule.message) for each, rule in broken]
    doubts += [
        (t, why) for t in trials if t.paired and (why := doubt(t.paired, t.gate, seed, tail))
    ]
    if not doubts:
        return row.model_copy(update=changes | {"standing": "passes"})
    more = [labels_to_prove(each, seed, tail) for each, _ in doubts]
    changes["more_labels"] = None if None in more else max(filter(None, more))
    return row.model_copy(update=changes | {"standing": "unproven", "reason": about(*doubts[0])})


def cheapest_first(row: Shortlisted) -> tuple[bool, float, float]:
    """A key to sort by. An unknown price comes last, and the higher kappa breaks a tie."""
    kappas = (each.kappa.value for each in row.agreements if each.kappa)
    return row.cost_per_1000 is None, row.cost_per_1000 or 0, -min(kappas, default=-1)


def agreements(trials: Sequence[Trial], seed: int, tail: float) -> list[Agreement]:
    """Takes every model's trial on one criterion. No model is best by leaving items unscored."""

    def worst_kappa(trial: Trial) -> float:
        found = trial.report.validation
        kappa = found.worst_case["kappa"] if found else None
        return -math.inf if kappa is None else kappa

    best = max(trials, key=worst_kappa).paired
    return [
        Agreement(
            criterion=report.criterion,
            threshold=gate.threshold,
            kappa=bounds(paired.take(paired.scored), seed, tail)["kappa"]
            if paired and paired.scored.any()
            else None,
            is_best=bool(paired) and paired is best,
            kappa_delta=measure_deltas(best, paired, seed, tail)["kappa"]
            if best and paired and paired is not best
            else None,
        )
        for report, paired, gate in trials
    ]


def recommend(rows: Iterable[Shortlisted], tail: float) -> Shortlist:
    models = sorted(rows, key=cheapest_first)
    for at, row in enumerate(models):
        if row.standing == "passes":
            models[at] = row.model_copy(update={"standing": "recommended"})
            break
    return Shortlist(level=round(1 - 2 * tail, FLOAT_DIGITS), models=tuple(models))


def gate_of(shortlist: Shortlist, parts: Sequence[Report]) -> Gate:
    """It passes if a model is recommended, and then has that model's caveats."""
    pick = shortlist.recommended
    if not pick:
        reason = "no model surely passes"
    elif pick.cost_per_1000 is None:
        reason = f"`{pick.model}` surely passes, at an unknown price"
    else:
        reason = f"`{pick.model}` is the cheapest model that surely passes"
    own = next((each.gate.caveats for each in parts if pick and each.name == pick.name), ())
    return Gate(
        passed=bool(pick),
        reason=reason,
        failures=() if pick else (reason,),
        caveats=(*_price_caveats(shortlist), *own),
        checks=(GateCheck(name="shortlist", passed=bool(pick), message=reason),),
        threshold=max(each.gate.threshold for each in parts),
        unfinished=not pick and any(each.standing == "unfinished" for each in shortlist.models),
        next_step="" if pick else _next_step(shortlist.models),
    )


def _price_caveats(shortlist: Shortlist) -> Iterator[str]:
    for row in shortlist.models if shortlist.recommended else ():
        if row.standing == "unfinished":
            yield f"`{row.model}` did not finish, and may be a better choice"
        elif row.standing == "passes" and row.cost_per_1000 is None:
            yield f"`{row.model}` surely passes too, and may be cheaper, as its price is unknown"


def _next_step(rows: Sequence[Shortlisted]) -> str:
    if provable := [each for each in rows if each.more_labels]:
        row = min(provable, key=lambda each: each.more_labels or 0)
        return (
            f"About {row.more_labels:,} more labels would prove `{row.model}`, if it does as well "
            f"on them as on these. Add them with `judgecal label --model {row.model}`."
        )
    if any(each.standing == "unfinished" for each in rows):
        return "Mend or remove the models that did not finish, and run it again."
    return (
        "More labels are unlikely to prove any of these. Try a stronger model, or mend the prompt "
        "with `judgecal improve`."
    )
