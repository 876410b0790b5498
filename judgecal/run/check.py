"""Runs a project: load, ask, measure, gate. The command, the Action and the library call this."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from judgecal.analysis.comparison import compare
from judgecal.analysis.gate import Measurements, check_gates_apply, decide
from judgecal.analysis.measure import measure
from judgecal.analysis.metrics import measure_metrics
from judgecal.analysis.paired import Paired, excerpt_of, pair
from judgecal.analysis.questions import plan_questions, select_items
from judgecal.core.concurrency import OnProgress, few_collections, gather_or_cancel
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import Judgments
from judgecal.core.specs import AnalysisSpec, Check, JudgeSpec, Project
from judgecal.data.changes import changed_labels
from judgecal.data.load import load_data
from judgecal.errors import InputError, RunError, UnknownModelError
from judgecal.judging.ask import ask, bind_judge
from judgecal.judging.judge import Judge, UnreadableRepliesError
from judgecal.models.pool import ModelPool
from judgecal.models.transcript import Transcript
from judgecal.probing.items import load_probe
from judgecal.probing.measure import measure_probe
from judgecal.probing.run import ProbeRun, run_probe
from judgecal.results.report import Report
from judgecal.results.usage import Forecast
from judgecal.results.validation import Comparison, LabelChange, LabelChanges
from judgecal.scales.labels import Labels

CANDIDATE, BASELINE, BASE_LABELS = "the candidate", "the baseline", "the earlier labels"
WITHHELD = (
    "This repository is public and the label file is not in it, so the items' text and ids and the "
    "judge's replies are withheld. Without the replies, this run cannot be replayed."
)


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
    transcript: Transcript | None
    """None where text is withheld."""


class NoRegimeError(RunError):
    """A probe alone gave no regime. Its runs show why."""

    def __init__(self, cause: RunError, runs: Sequence[ProbeRun]) -> None:
        super().__init__(cause.message, cause.excerpt)
        self.runs = runs


async def run_project(
    project: Project, on_progress: OnProgress | None = None, env: Mapping[str, str] = os.environ
) -> list[Run] | Forecast:
    """A run for each check, or a dry run's forecast. All input is checked before the first call."""
    with few_collections():
        async with ModelPool(project.run, on_progress, env) as pool:
            checks = [_Runner(check, pool) for check in project.checks]
            await gather_or_cancel(*(check.ask() for check in checks))
            if project.run.dry_run:
                return pool.forecast()
            if pool.drop_outdated():
                await gather_or_cancel(*(check.ask() for check in checks))
            return [check.finish() for check in checks]


@dataclass(frozen=True)
class _Task:
    """One judge to be asked about one set of items."""

    judge: Judge
    data: Dataset
    labels: Labels
    analysis: AnalysisSpec


class _Runner:
    """Takes one check through its three steps: loading, `ask` and `finish`."""

    def __init__(self, check: Check, pool: ModelPool) -> None:
        self._check, self._pool = check, pool
        self._notes = list(check.notes)
        self._tasks: dict[str, _Task] = {}
        self._table: Judgments = {}
        self._label_changes: list[LabelChange] = []
        self._probe_runs: list[ProbeRun] = []
        if check.data and check.candidate:
            data, labels = load_data(check.data, check.label_readings)
            check_gates_apply(check.gate, labels.scale, data.source)
            self._add(CANDIDATE, check.candidate, data, labels, check.analysis)
            scale = labels.scale
            with self._optional(BASE_LABELS):
                # The baseline may answer in words that only the earlier labels have.
                words = self._add_base_labels(check.candidate, data, labels)
                scale = replace(scale, words={**scale.words, **words, **scale.words})
            if check.baseline:
                with self._optional(BASELINE):
                    analysis = check.analysis.without_experiments()
                    self._add(
                        BASELINE, check.baseline, data, replace(labels, scale=scale), analysis
                    )
        self._probe = load_probe(check.probe) if check.probe else None
        self._notes += self._probe.notes if self._probe else ()
        self._probed = pool.model(check.probe.model) if check.probe else None

    def _add(
        self, role: str, spec: JudgeSpec, data: Dataset, labels: Labels, analysis: AnalysisSpec
    ) -> None:
        data = select_items(data, labels, analysis)
        judge = bind_judge(spec, data, labels.scale, self._pool, self._check.gate.max_unscored)
        self._tasks[role] = _Task(judge, data, labels, analysis)
        self._notes += spec.prompt.notes if spec.prompt else ()

    def _add_base_labels(
        self, candidate: JudgeSpec, data: Dataset, labels: Labels
    ) -> Mapping[str, str]:
        """Returns the earlier labels' words."""
        check = self._check
        if not check.base_data:
            return {}
        reading = (check.baseline or candidate).scale
        earlier, before = load_data(check.base_data, [reading], like=labels.scale)
        for item, old, new in changed_labels(earlier, before, data, labels):
            id_, place, *_ = excerpt_of(item, "", check.withholds_text)
            self._label_changes.append(LabelChange(id=id_, place=place, before=old, after=new))
        if self._label_changes:
            on_base = replace(before, scale=labels.scale)
            self._add(BASE_LABELS, candidate, earlier, on_base, check.analysis.kappa_only())
        return before.scale.words

    @contextmanager
    def _optional(self, role: str) -> Iterator[None]:
        """Turns a fault of the base into a note, where the check allows that.

        An outage or a cap is no such fault: passing over it could let a worse judge through.
        """
        try:
            yield
        except (InputError, UnreadableRepliesError, UnknownModelError) as error:
            if role == CANDIDATE or not self._check.base_is_optional:
                raise
            self._tasks.pop(role, None)
            self._notes.append(f"There is no comparison with {role}. {error.message}")

    async def ask(self) -> None:
        """Makes every call of the check, overlapping."""

        async def judge(role: str, task: _Task) -> None:
            questions = plan_questions(task.data, task.labels, task.judge.info, task.analysis)
            with self._optional(role):
                await ask(task.judge, questions, self._table)

        async def probe() -> None:
            if self._probe and self._probed:
                self._probe_runs = await run_probe(
                    self._probe, self._probed, self._pool.run.dry_run
                )

        await gather_or_cancel(*(judge(*each) for each in self._tasks.items()), probe())

    def finish(self) -> Run:
        check, pool = self._check, self._pool
        paired = {
            role: pair(task.data, task.labels, self._table, task.judge.info, check.withholds_text)
            for role, task in self._tasks.items()
        }
        items = self._tasks[CANDIDATE].data.items if paired else ()
        # Measuring needs only `paired`, and on a large run the rest is worth freeing.
        self._tasks, self._table = {}, {}
        measured = self._measure(paired)
        gate, verdict = decide(measured, check.gate)
        notes = sorted({*self._notes, *pool.take_notes()})
        report = Report(
            gate=gate,
            probe=measured.probe,
            probe_error=measured.probe_error,
            validation=measured.validation
            and measured.validation.model_copy(update={"verdict": verdict}),
            comparison=measured.comparison,
            label_changes=measured.label_changes,
            usage=pool.usage(),
            notes=(*notes, *[WITHHELD] * check.withholds_text),
        )
        return Run(
            check,
            report,
            items=items,
            candidate=paired.get(CANDIDATE),
            baseline=paired.get(BASELINE),
            probe_runs=self._probe_runs,
            probe_prompt=self._probe.prompt if self._probe else None,
            transcript=None if check.withholds_text else pool.transcript(),
        )

    def _measure(self, paired: Mapping[str, Paired]) -> Measurements:
        """A probe with too few usable runs ends the run only if there is nothing else to report."""
        check, probe, probe_error = self._check, None, None
        if self._probe:
            try:
                probe = measure_probe(self._probe.items, self._probe_runs, self._probed)
            except RunError as error:
                if not paired:
                    raise NoRegimeError(error, self._probe_runs) from error
                probe_error = str(error)
        return Measurements(
            measure(paired[CANDIDATE], check.analysis, check.gate) if paired else None,
            self._compare(paired[BASELINE], paired[CANDIDATE]) if BASELINE in paired else None,
            self._list_label_changes(paired.get(BASE_LABELS)) if self._label_changes else None,
            probe,
            probe_error,
        )

    def _compare(self, baseline: Paired, candidate: Paired) -> Comparison:
        analysis = self._check.analysis.without_experiments()
        validation = measure(baseline, analysis, self._check.gate)
        return compare(baseline, candidate, validation, analysis.seed)

    def _list_label_changes(self, on_base: Paired | None) -> LabelChanges:
        kappa = measure_metrics(on_base, self._check.analysis.seed)["kappa"] if on_base else None
        return LabelChanges(changes=self._label_changes, base_kappa=kappa)
