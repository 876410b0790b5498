"""A judge that is up for validation, whatever its source, and its trial on a set of labels."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from judgecal.analysis.corrections import suggest_corrections
from judgecal.analysis.evidence import Evidence, collect_evidence
from judgecal.analysis.measure import measure
from judgecal.config.resolve import resolve_model
from judgecal.config.settings import Settings
from judgecal.core.items import LabelSet
from judgecal.core.judgments import Judge
from judgecal.core.prompt import Prompt
from judgecal.core.specs import JudgeFunction
from judgecal.errors import InputError
from judgecal.judging.function import FunctionJudge, function_name
from judgecal.judging.prompted import PromptedJudge
from judgecal.judging.recorded import RecordedJudge
from judgecal.models.model import Model
from judgecal.models.pool import ModelPool
from judgecal.prompts.examples import items_in_prompt
from judgecal.prompts.prompt import load_prompt
from judgecal.prompts.rubric import unshown_columns
from judgecal.results.validation import Validation


@dataclass(frozen=True)
class Contender:
    source: Prompt | JudgeFunction | None
    """None where the verdicts were recorded."""
    settings: Settings
    """The run's settings over the prompt's front matter."""
    given: Settings | None = None

    @classmethod
    def load(cls, source: Path | Prompt | JudgeFunction | None, settings: Settings) -> Self:
        loaded = load_prompt(source) if isinstance(source, Path) else source
        front_matter = loaded.front_matter if isinstance(loaded, Prompt) else {}
        return cls(loaded, settings.over(front_matter), settings)

    @property
    def prompt(self) -> Prompt | None:
        return self.source if isinstance(self.source, Prompt) else None

    @property
    def name(self) -> str:
        if self.source is None:
            return f"column {self.settings.verdict_column}"
        return self.source.name if isinstance(self.source, Prompt) else function_name(self.source)

    def changed(self, **settings: object) -> Self:
        return replace(self, settings=self.settings.model_copy(update=settings))

    def kappa_only(self) -> Self:
        """Makes one call for each item, and none to test for bias."""
        return self.changed(quick=True, check_bias=("none",))

    def connect(self, pool: ModelPool) -> Model:
        if not self.settings.model:
            whose = f" for {self.prompt.name}" if self.prompt else ""
            raise InputError(
                f"No model is named{whose}. Set `model` to provider:name, as in openai:gpt-6-luna."
            )
        return pool.model(resolve_model(self.settings.model, self.given or self.settings))

    def trial(self, labels: LabelSet, pool: ModelPool) -> "Trial":
        """Checks that it can judge these items. Makes no call."""
        if self.source is None:
            return Trial(self, labels, RecordedJudge(labels.scale, self.settings))
        if not isinstance(self.source, Prompt):
            return Trial(self, labels, FunctionJudge(self.source, labels, self.settings))
        model = self.connect(pool)
        judge = PromptedJudge(self.source, model, labels, self.settings)
        if judge.template.schema and (unshown := unshown_columns(labels)):
            note = (
                f"A rubric is not shown the columns {', '.join(f'`{name}`' for name in unshown)}. "
                "If the judge needs one, write the prompt with placeholders."
            )
            labels = replace(labels, notes=(*labels.notes, note))
        return Trial(self, labels, judge, model)


@dataclass(frozen=True)
class Trial:
    """One judge on one set of items."""

    contender: Contender
    labels: LabelSet
    judge: Judge
    model: Model | None = None

    async def collect(self) -> Evidence:
        prompt = self.contender.prompt
        examples = items_in_prompt(prompt, self.labels.items) if prompt else frozenset()
        return await collect_evidence(self.judge, self.labels, self.contender.settings, examples)

    def validation(self, evidence: Evidence) -> Validation:
        measured = measure(evidence, self.contender.settings)
        return measured.model_copy(
            update={
                "judge": self.contender.name,
                "model": self.model.spec if self.model else None,
                "corrections": suggest_corrections(measured, self.contender.prompt),
            }
        )
