"""Runs one check: load, ask, measure, gate."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from judgecal.analysis.comparison import compare
from judgecal.analysis.decisions import next_step, stopped
from judgecal.analysis.gate import Measurements, check_gates_apply, decide
from judgecal.analysis.measure import measure
from judgecal.analysis.mixture import answerers, models_differ
from judgecal.analysis.paired import Paired
from judgecal.analysis.screening import how_to_label, screen
from judgecal.analysis.slicer import check_slice_columns
from judgecal.core.concurrency import gather_or_cancel
from judgecal.core.items import Item
from judgecal.core.specs import Check, JudgeSpec
from judgecal.errors import (
    CapError,
    JudgecalError,
    MissingKeyError,
    RefusedFormatError,
    RunError,
    UnknownModelError,
    located,
    without_addresses,
)
from judgecal.judging.judge import UnreadableRepliesError
from judgecal.models.pool import ModelPool
from judgecal.models.spending import ACCOUNT, Spending
from judgecal.probing.run import ProbeRun
from judgecal.results.probe import Probe
from judgecal.results.report import Report
from judgecal.results.usage import Usage
from judgecal.run.base import BaseRun
from judgecal.run.criteria import LabelSets, place_of, tail_for
from judgecal.run.earlier_labels import EarlierLabels
from judgecal.run.tasks import JudgeTask, LabelSet, ProbeTask

WITHHELD = (
    "This repository is public and a file of the items is not in it, so their text and ids and the "
    "judge's replies are withheld. Without the replies, this run cannot be replayed."
)
_CHECK_FAULTS = (UnknownModelError, UnreadableRepliesError, RefusedFormatError)
_MODEL_FAULTS = (RunError, MissingKeyError)
"""On a shortlist, each model may have its own provider, key and server."""


@dataclass(frozen=True)
class Run:
    """One check's report, with all that the run folder keeps beside it."""

    check: Check
    report: Report
    items: Sequence[Item]
    """Those that were judged: the labelled ones, and then those on which the annotators tie."""
    candidate: Paired | None
    baseline: Paired | None
    probe_runs: Sequence[ProbeRun]
    probe_prompt: str | None
    parts: Sequence["Run"] = ()
    """A shortlist's, one for each model and criterion."""
    screened: Paired | None = None
    """The judge of a check with no labels, which has no `candidate`."""


class NoRegimeError(RunError):
    """A probe alone gave no regime. Its runs show why."""

    def __init__(self, cause: RunError, runs: Sequence[ProbeRun]) -> None:
        super().__init__(cause.message, cause.excerpt)
        self.runs = runs


class CheckRunner:
    """Takes one check through its steps: loading, `prepare`, `ask`, `follow_up`, `finish`."""

    def __init__(
        self,
        check: Check,
        pool: ModelPool,
        sets: LabelSets,
        *,
        is_alone: bool = True,
        spent: Spending | None = None,
    ) -> None:
        """Unless it `is_alone`, a fault of its own model or prompt lets the other checks finish.

        `spent` is that of its first criterion or its model, whose usage counts these calls too.
        """
        self._check, self._pool, self._pays = check, pool, not spent
        self.spent = spent or Spending(requests=set() if check.criterion else None)
        self._trials = sets.trials
        self._own_faults = (
            _MODEL_FAULTS if check.is_shortlisted else () if is_alone else _CHECK_FAULTS
        )
        self._fault: JudgecalError | None = None
        self._panels = sets.panels
        self._place = place_of(check)
        self._candidate: JudgeTask | None = None
        self._baseline: JudgeTask | None = None
        self._earlier: EarlierLabels | None = None
        on = sets.load(check) if check.data and check.candidate else None
        with located(self._place):
            if on and check.candidate:
                self._load(on, check.candidate, sets)
            self._probe = check.probe and ProbeTask(check.probe, pool)
            base = check.base
            validated = None if check.is_screening else self._candidate
            self._base = BaseRun(check, base, validated, pool, sets) if base else None
            self._first_base = self._hold_first_judge(sets)

    def _hold_first_judge(self, sets: LabelSets) -> BaseRun | None:
        """Of two judges that a check compares, the first may be the one that is deployed."""
        check, base = self._check, self._check.base
        if not (self._baseline and base and (was := base.check)):
            return None
        verdicts = base.baseline_verdicts or (None if was.baseline else base.verdicts)
        was = replace(was, candidate=was.baseline or was.candidate, baseline=None, probe=None)
        first = replace(check, candidate=check.baseline, baseline=None)
        base = replace(base, check=was, verdicts=verdicts)
        return BaseRun(first, base, self._baseline, self._pool, sets)

    def _load(self, on: LabelSet, candidate: JudgeSpec, sets: LabelSets) -> None:
        check, pool = self._check, self._pool
        scale = on.labels.scale
        check_gates_apply(check.gate, scale, on.data.source)
        check_slice_columns(check.gate.slice_by, on.data, on.labels.labelled(on.data.items))
        self._candidate = JudgeTask(candidate, on, check.analysis, check, pool)
        self._trials.tasks.append(self._candidate)
        if check.base_data:
            reading = (check.baseline or candidate).scale
            whole, before = sets.load_like(check.base_data, reading, scale)
            earlier = LabelSet.select(whole, replace(before, scale=scale), check.analysis)
            self._earlier = EarlierLabels(self._candidate, earlier)
            # The baseline may answer in words that only the earlier labels have.
            scale = replace(scale, words={**scale.words, **before.scale.words, **scale.words})
        if check.baseline:
            on = replace(on, labels=replace(on.labels, scale=scale))
            analysis = check.analysis.without_experiments()
            self._baseline = JudgeTask(check.baseline, on, analysis, check, pool)

    async def prepare(self) -> None:
        """Loads the judges that are code."""
        ACCOUNT.set(self.spent)
        with located(self._place):
            for task in filter(None, (self._candidate, self._baseline)):
                await task.judge.prepare()

    async def ask(self) -> None:
        """Makes the calls of the check, overlapping."""
        earlier = self._earlier.task if self._earlier and self._earlier.changes else None
        tasks = (
            self._candidate,
            earlier,
            self._baseline,
            self._base,
            self._first_base,
            self._probe,
        )
        await self._unless_stopped(*(task.ask for task in tasks if task))

    async def follow_up(self) -> None:
        """Makes the calls that depend on the judge's verdicts, on all of its criteria."""
        if self._candidate:
            await self._unless_stopped(partial(self._trials.ask, self._candidate))

    async def _unless_stopped(self, *calls: Callable[[], Awaitable[None]]) -> None:
        ACCOUNT.set(self.spent)
        with located(self._place):
            try:
                if not self._fault:
                    await gather_or_cancel(*(call() for call in calls))
            except CapError:
                raise
            except self._own_faults as error:
                self._fault = error

    def forget(self) -> None:
        """Has the next `ask` run code again, where its criteria share the answers."""
        for panel in self._panels.values():
            panel.forget()

    def finish(self) -> Run:
        check, probe, base = self._check, self._probe, self._base
        usage = self._pool.usage_of(self.spent, check.models)
        usage = usage if self._pays else Usage(models=usage.models)
        if self._fault:
            report = stopped(check.name, _describe(self._fault, check))
            report = report.model_copy(update={"usage": usage, "criterion": check.criterion})
            return Run(check, report, (), None, None, [], None)
        items = self._candidate.on.data.items if self._candidate else ()
        candidate, baseline = (
            task.paired() if task else None for task in (self._candidate, self._baseline)
        )
        candidate, screened = (None, candidate) if check.is_screening else (candidate, None)
        label_changes = self._earlier.summary() if self._earlier else None
        # Measuring needs only the arrays, and on a large run the rest is worth freeing.
        self._candidate = self._baseline = self._earlier = self._base = None
        self._trials.tasks.clear()
        with located(self._place):
            measured = self._measure(candidate, baseline, base, screened)
        measured = replace(measured, label_changes=label_changes or measured.label_changes)
        gate, verdict = decide(measured, check.gate)
        step = next_step(measured, gate, check.gate, base.remedy if base else "")
        if measured.screening and not step:
            step = how_to_label(check, measured.screening)
        report = Report(
            name=check.name,
            criterion=check.criterion,
            gate=gate.model_copy(update={"next_step": step}),
            probe=measured.probe,
            probe_error=measured.probe_error,
            validation=measured.validation
            and measured.validation.model_copy(update={"verdict": verdict}),
            screening=measured.screening,
            comparison=measured.comparison,
            label_changes=measured.label_changes,
            base=measured.base,
            usage=usage,
            notes=(*self._notes(base), *[WITHHELD] * check.withholds_text),
        )
        if base:
            check, baseline = replace(check, base=base.spec), baseline or base.baseline
        self._distrust_mixtures(candidate, baseline)
        runs, prompt = (probe.runs, probe.loaded.prompt) if probe else ([], None)
        return Run(check, report, items, candidate, baseline, runs, prompt, screened=screened)

    def _distrust_mixtures(self, *judges: Paired | None) -> None:
        """Otherwise the store would give the same mixture for ever.

        Asking again for the smaller shares shows which model answers now, at the least cost.
        """
        for paired in judges:
            if paired and (spec := paired.judge.spec.model) and models_differ(paired):
                self._pool.model(spec).distrust({each.model for each in answerers(paired)[1:]})

    def _notes(self, base: BaseRun | None) -> list[str]:
        check = self._check
        prompts = [each.prompt for each in check.judges]
        sources = [check, base, self._probe and self._probe.loaded, *prompts]
        return sorted({note for source in sources if source for note in source.notes})

    def _measure(
        self,
        candidate: Paired | None,
        baseline: Paired | None,
        base: BaseRun | None,
        screened: Paired | None,
    ) -> Measurements:
        """A probe with too few usable runs ends the run only if there is nothing else to report."""
        check, measured = self._check, Measurements()
        if screened:
            measured = Measurements(screening=screen(screened, check.analysis, check.gate))
        if self._probe:
            probe = self._probe.measure()
            if not isinstance(probe, Probe) and not (candidate or screened):
                raise NoRegimeError(probe, self._probe.runs)
            measured = measured.with_probe(probe)
        on_head, on_base = base.compare(candidate) if base and candidate else (None, None)
        if candidate:
            comparison, tail = None, tail_for(check)
            if baseline:
                analysis, slice_by = check.analysis.without_experiments(), check.gate.slice_by
                validation = measure(baseline, analysis, check.gate, tail=tail)
                comparison = compare(baseline, candidate, validation, analysis.seed, tail, slice_by)
            is_worse = any(c and c.outcome == "WORSE" for c in (comparison, on_head, on_base))
            validation = measure(
                candidate, check.analysis, check.gate, is_worse=is_worse, tail=tail
            )
            measured = replace(measured, validation=validation, comparison=comparison)
        if base:
            measured = base.add_to(measured, on_head, on_base)
        if self._first_base and baseline:
            drops = self._first_base.drops(baseline)
            measured = replace(measured, on_base_terms=[*measured.on_base_terms, *drops])
        return measured


def _describe(fault: JudgecalError, check: Check) -> str:
    if isinstance(fault, UnknownModelError):  # Its message has the address, which may be a secret.
        names = dict.fromkeys(f"`{model}`" for model in replace(check, base=None).models)
        named = "that the judge asks for" if check.runs_code else " or ".join(names)
        return f"the provider has no model {named}; check the name and the address"
    reply = "withheld" if check.withholds_text else f"`{fault.excerpt.replace('`', '')[:300]}`"
    return without_addresses(f"{fault.message} {reply}" if fault.excerpt else fault.message)
