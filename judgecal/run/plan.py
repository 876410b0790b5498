"""Turns settings into a checked plan, so that every bad input is found before the first call."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from judgecal.analysis.evidence import sample_items
from judgecal.analysis.label_changes import find_label_changes
from judgecal.config.settings import Settings
from judgecal.core.items import LabelSet
from judgecal.core.prompt import Prompt
from judgecal.core.specs import JudgeFunction, Rows
from judgecal.data.labels import load_labels
from judgecal.errors import InputError, UnknownModelError
from judgecal.judging.early_stop import UnreadableRepliesError
from judgecal.models.model import Model
from judgecal.models.pool import ModelPool
from judgecal.probing.items import ProbeTask, load_probe
from judgecal.results.validation import LabelChange
from judgecal.run.trial import Contender, Trial

BASELINE, BASE_LABELS = "the baseline", "the earlier labels"


@dataclass(frozen=True)
class InMemory:
    """What the library can pass in place of the files that the settings name."""

    labels: Rows | None = None
    judge: Prompt | JudgeFunction | None = None
    judge_b: Prompt | JudgeFunction | None = None


@dataclass(frozen=True)
class Probing:
    task: ProbeTask
    model: Model
    settings: Settings


@dataclass
class Plan:
    baseline_optional: bool
    candidate: Trial | None = None
    baseline: Trial | None = None
    on_base_labels: Trial | None = None
    label_changes: tuple[LabelChange, ...] = ()
    probing: Probing | None = None
    notes: list[str] = field(default_factory=list)

    @contextmanager
    def comparing_with(self, what: str) -> Iterator[None]:
        """A broken base branch must not block the pull request that mends it.

        An outage or a cap is no such fault: passing over it could let a worse judge through.
        """
        try:
            yield
        except (InputError, UnreadableRepliesError, UnknownModelError) as error:
            if not self.baseline_optional:
                raise
            self.notes.append(f"There is no comparison with {what}. {error.message}")


def make_plan(
    settings: Settings, given: InMemory, pool: ModelPool, baseline_optional: bool
) -> Plan:
    plan = Plan(baseline_optional)
    source = settings.labels if given.labels is None else given.labels
    first, second = given.judge or settings.judge, given.judge_b or settings.judge_b
    _refuse_conflicts(settings, source is not None, bool(first), bool(second))

    candidate = Contender.load(second or first, settings)
    candidate = candidate.changed(model=settings.model_b or candidate.settings.model)
    if source is not None:
        labels = load_labels(source, candidate.settings)
        _refuse_idle_gates(settings, labels)
        plan.candidate = candidate.trial(sample_items(labels, settings), pool)
        if second or settings.model_b:
            with plan.comparing_with(BASELINE):
                baseline = Contender.load(first, settings).changed(quick=True)
                plan.baseline = baseline.trial(plan.candidate.labels, pool)
        if settings.base_labels:
            with plan.comparing_with(BASE_LABELS):
                earlier = load_labels(settings.base_labels, candidate.settings, scale=labels.scale)
                plan.label_changes = find_label_changes(earlier.items, labels.items)
                if plan.label_changes:
                    sample = sample_items(earlier, settings)
                    plan.on_base_labels = candidate.kappa_only().trial(sample, pool)

    elif settings.judge:
        plan.notes.append("The judge was not validated, since `labels` is unset.")

    if settings.probe and (candidate.settings.model or source is None):
        # The front matter's token cap fits the judge's replies, not the probe's.
        probe_settings = candidate.changed(max_tokens=settings.max_tokens).settings
        plan.probing = Probing(load_probe(settings), candidate.connect(pool), probe_settings)
    elif isinstance(settings.fail_on_regime, tuple):
        raise InputError(
            "`fail-on-regime` needs the probe, which is off or has no model. Run it, or unset this."
        )
    return plan


def _refuse_conflicts(settings: Settings, labels: bool, judge: bool, judge_b: bool) -> None:
    recorded = bool(settings.verdict_column)
    conflicts = {
        "There is nothing to run. Set `labels` to validate a judge, or leave the probe on.": (
            not labels and not settings.probe
        ),
        "`labels` needs a judge. Set `judge` to its prompt file, or `verdict-column` to the "
        "column that holds its recorded verdicts.": labels and not judge and not recorded,
        "`verdict-column` holds recorded verdicts, so no judge would be asked. Unset either it, "
        "or `judge`, `judge-b` and `model-b`.": recorded and (judge or judge_b or settings.model_b),
        "`swapped-column` needs `verdict-column`, for the file's own order.": (
            settings.swapped_column and not recorded
        ),
        "Judges are measured against human labels. Set `labels` to their file.": (
            not labels and (recorded or judge_b or settings.model_b or settings.base_labels)
        ),
        "`fail-on-bias` can never fail while `check-bias` is none. Unset one of them.": (
            settings.fail_on_bias != "none" and settings.check_bias == ("none",)
        ),
    }
    for message, applies in conflicts.items():
        if applies:
            raise InputError(message)


def _refuse_idle_gates(settings: Settings, labels: LabelSet) -> None:
    if labels.scale.kind != "binary" and (settings.min_tpr or settings.min_tnr):
        raise InputError(
            f"`min-tpr` and `min-tnr` are for pass/fail labels, and {labels.source} holds labels "
            f"of the kind {labels.scale.kind}. Unset them; `threshold` gates every kind."
        )
