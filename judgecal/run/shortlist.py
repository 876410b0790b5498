"""Runs a shortlist: every model on the labels, and then the bias experiments on the likely pick."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from itertools import groupby

from judgecal.analysis.decisions import combine
from judgecal.analysis.shortlist import (
    Trial,
    agreements,
    assess,
    cheapest_first,
    gate_of,
    recommend,
    tail_among,
)
from judgecal.core.concurrency import gather_or_cancel
from judgecal.core.specs import Check
from judgecal.errors import located
from judgecal.models.pool import ModelPool
from judgecal.models.spending import Spending
from judgecal.results.report import Base, Report
from judgecal.results.shortlist import Shortlisted
from judgecal.results.usage import Usage
from judgecal.run.check import CheckRunner, Run
from judgecal.run.criteria import LabelSets, place_of

Ask = Callable[[Sequence[CheckRunner]], Awaitable[None]]


class _Model:
    """One model of the list, on all the criteria."""

    def __init__(self, checks: Sequence[Check], pool: ModelPool, sets: LabelSets) -> None:
        self.checks, self._pool, self._sets = checks, pool, sets
        self.name, self.spec = checks[0].whole_name, checks[0].models[0]
        self.spent = Spending(requests=set())
        # A dry run cannot tell which model will get the experiments, so it counts them for all.
        self.runners = self.load(with_experiments=pool.run.dry_run)
        self.runs: list[Run] = []

    def load(self, *, with_experiments: bool) -> list[CheckRunner]:
        checks = (
            each
            if with_experiments
            else replace(each, analysis=each.analysis.without_experiments())
            for each in self.checks
        )
        return [CheckRunner(each, self._pool, self._sets, spent=self.spent) for each in checks]

    @property
    def trials(self) -> list[Trial]:
        return [Trial(run.report, run.candidate, run.check.gate) for run in self.runs]

    @property
    def report(self) -> Report:
        usage = self._pool.usage_of(self.spent, [self.spec])
        whole = combine([run.report for run in self.runs], usage)
        return whole.model_copy(update={"name": self.name})


class ShortlistRunner:
    """Has the steps of a `CheckRunner`, and `choose` before `finish`."""

    def __init__(self, check: Check, pool: ModelPool) -> None:
        self._check, self._pool, sets = check, pool, LabelSets(is_shared=True)
        with located(place_of(check)):
            grouped = groupby(check.parts, lambda each: each.whole_name)
            self._models = [_Model(list(own), pool, sets) for _, own in grouped]
        self._seed, self._tail = check.analysis.seed, tail_among(len(self._models))
        self._rows: dict[_Model, Shortlisted] = {}

    async def prepare(self) -> None:
        await gather_or_cancel(*(each.prepare() for m in self._models for each in m.runners))

    async def ask(self) -> None:
        await gather_or_cancel(*(each.ask() for m in self._models for each in m.runners))

    async def follow_up(self) -> None:
        await gather_or_cancel(*(each.follow_up() for m in self._models for each in m.runners))

    def forget(self) -> None:
        """Only code keeps answers of its own, and a shortlist's judge is a prompt."""

    async def choose(self, ask: Ask) -> None:
        """Tries the experiments on those that pass, from the cheapest, until one still does."""
        for model in self._models:
            self._measure(model, model.runners)
        self._compare()
        for model in sorted(self._models, key=lambda each: cheapest_first(self._rows[each])):
            if self._rows[model].standing == "passes" and not self._check.analysis.quick:
                await ask(runners := model.load(with_experiments=True))
                self._measure(model, runners)
                self._compare()
            if self._rows[model].standing == "passes":
                return

    def _measure(self, model: _Model, runners: Sequence[CheckRunner]) -> None:
        model.runs = [each.finish() for each in runners]
        is_local = self._pool.model(model.spec).backend.price.price_list is None
        row = Shortlisted(
            name=model.name, model=str(model.spec), standing="unfinished", is_local=is_local
        )
        self._rows[model] = assess(row, model.trials, self._seed, self._tail)

    def _compare(self) -> None:
        by_criterion = zip(*(each.trials for each in self._models), strict=True)
        found = (agreements(trials, self._seed, self._tail) for trials in by_criterion)
        for model, own in zip(self._models, zip(*found, strict=True), strict=True):
            self._rows[model] = self._rows[model].model_copy(update={"agreements": own})

    def finish(self) -> Run:
        check, shortlist = self._check, recommend(self._rows.values(), self._tail)
        parts = tuple(each.report for each in self._models)
        report = Report(
            name=check.name,
            gate=gate_of(shortlist, parts),
            base=check.base and Base(status="absent", reason=check.base.absent),
            usage=Usage.total([each.usage for each in parts]),
            recommended=shortlist.recommended.name if shortlist.recommended else None,
            shortlist=shortlist,
            parts=parts,
        )
        runs = [run for each in self._models for run in each.runs]
        return Run(check, report, (), None, None, [], None, runs)
