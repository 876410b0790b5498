"""One run, from settings to a report. The command, the Action and the library all call this."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from judgecal.analysis.comparison import compare
from judgecal.analysis.evidence import Evidence
from judgecal.analysis.gate import Findings, decide
from judgecal.config.resolve import pick
from judgecal.config.settings import Settings
from judgecal.core.concurrency import OnProgress, together
from judgecal.core.items import LabelSet
from judgecal.core.judgments import Judgment
from judgecal.core.specs import RunSpec
from judgecal.errors import RunError
from judgecal.models.pool import ModelPool
from judgecal.models.transcript import Transcript
from judgecal.probing.measure import measure_probe
from judgecal.probing.run import ProbeRun, run_probe
from judgecal.results.probe import Probe
from judgecal.results.report import Report
from judgecal.results.usage import Forecast
from judgecal.results.validation import Comparison, LabelChanges, Validation
from judgecal.run.plan import BASE_LABELS, BASELINE, InMemory, Plan, make_plan


@dataclass(frozen=True)
class Run:
    """A report, with all that the run folder keeps beside it."""

    report: Report
    settings: Settings
    evidence: Evidence | None
    baseline_evidence: Evidence | None
    probe_runs: Sequence[ProbeRun]
    prompts: Mapping[str, str]
    """The text of each prompt, by the name of its setting."""
    transcript: Transcript | None
    """None once the text has been withheld."""

    @property
    def labels(self) -> LabelSet | None:
        return self.evidence.labels if self.evidence else None

    @property
    def judgments(self) -> Sequence[Judgment]:
        return self.evidence.judgments if self.evidence else ()


class NoRegimeError(RunError):
    """A probe alone gave no regime. Its runs show why."""

    def __init__(self, cause: RunError, runs: Sequence[ProbeRun]) -> None:
        super().__init__(cause.message, cause.excerpt)
        self.runs = runs


@dataclass
class _Answers:
    candidate: Evidence | None = None
    baseline: Evidence | None = None
    on_base_labels: Evidence | None = None
    probe_runs: Sequence[ProbeRun] = field(default_factory=list)
    probe: Probe | None = None
    probe_error: RunError | None = None


async def run_check(
    settings: Settings,
    *,
    given: InMemory = InMemory(),  # noqa: B008 (frozen)
    on_progress: OnProgress | None = None,
    env: Mapping[str, str] = os.environ,
    baseline_optional: bool = False,
) -> Run | Forecast:
    """A dry run gives a forecast. With `baseline_optional`, a broken baseline is a note."""
    async with ModelPool(pick(RunSpec, settings), on_progress, env) as pool:
        plan = make_plan(settings, given, pool, baseline_optional)
        answers = await _ask(plan)
        if settings.dry_run:
            return pool.forecast()
        if pool.drop_outdated():
            answers = await _ask(plan)
    if answers.probe_error and not answers.candidate:
        raise NoRegimeError(answers.probe_error, answers.probe_runs)
    return Run(
        report=_report(plan, answers, settings, pool),
        settings=settings,
        evidence=answers.candidate,
        baseline_evidence=answers.baseline,
        probe_runs=answers.probe_runs,
        prompts=_prompts(plan),
        transcript=pool.transcript(),
    )


async def _ask(plan: Plan) -> _Answers:
    """Every call of the run, overlapping. A probe with too few usable runs does not end it."""
    answers = _Answers()

    async def candidate() -> None:
        if plan.candidate:
            answers.candidate = await plan.candidate.collect()

    async def baseline() -> None:
        if plan.baseline:
            with plan.comparing_with(BASELINE):
                answers.baseline = await plan.baseline.collect()

    async def base_labels() -> None:
        if plan.on_base_labels:
            with plan.comparing_with(BASE_LABELS):
                answers.on_base_labels = await plan.on_base_labels.collect()

    async def probe() -> None:
        if probing := plan.probing:
            answers.probe_runs = await run_probe(probing.task, probing.model, probing.settings)
            try:
                answers.probe = measure_probe(probing.task.items, answers.probe_runs, probing.model)
            except RunError as error:
                answers.probe_error = error

    await together(candidate(), baseline(), base_labels(), probe())
    return answers


def _report(plan: Plan, answers: _Answers, settings: Settings, pool: ModelPool) -> Report:
    findings = Findings(
        validation=_validation(plan, answers),
        comparison=_comparison(plan, answers, settings.seed),
        label_changes=_label_changes(plan, answers),
        probe=answers.probe,
        probe_error=str(answers.probe_error) if answers.probe_error else None,
    )
    gate, verdict = decide(findings, settings)
    validation = findings.validation
    return Report(
        gate=gate,
        probe=findings.probe,
        probe_error=findings.probe_error,
        validation=validation.model_copy(update={"verdict": verdict}) if validation else None,
        comparison=findings.comparison,
        label_changes=findings.label_changes,
        usage=pool.usage(),
        notes=sorted(set(plan.notes)),
    )


def _validation(plan: Plan, answers: _Answers) -> Validation | None:
    if not plan.candidate or not answers.candidate:
        return None
    return plan.candidate.validation(answers.candidate)


def _comparison(plan: Plan, answers: _Answers, seed: int) -> Comparison | None:
    if not plan.baseline or not answers.baseline or not answers.candidate:
        return None
    baseline = plan.baseline.validation(answers.baseline)
    return compare(answers.baseline, answers.candidate, baseline, seed)


def _label_changes(plan: Plan, answers: _Answers) -> LabelChanges | None:
    if not plan.label_changes:
        return None
    kappa = None
    if plan.on_base_labels and answers.on_base_labels:
        kappa = plan.on_base_labels.validation(answers.on_base_labels).metrics["kappa"]
    return LabelChanges(changes=plan.label_changes, base_kappa=kappa)


def _prompts(plan: Plan) -> dict[str, str]:
    trials = [trial for trial in (plan.baseline, plan.candidate) if trial]
    prompts = {
        name: trial.contender.prompt.text
        for name, trial in zip(("judge", "judge-b"), trials, strict=False)
        if trial.contender.prompt
    }
    if plan.probing:
        prompts["probe-prompt"] = plan.probing.task.prompt
    return prompts
