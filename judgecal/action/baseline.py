"""What a pull request's judge is compared with: the base's prompt, model and labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from judgecal.action.base import Base
from judgecal.action.step import CALL_SETTINGS, Step, StepRecord
from judgecal.action.workspace import confine_model
from judgecal.config.settings import option_name
from judgecal.errors import InputError
from judgecal.models.providers import split_spec
from judgecal.prompts.prompt import load_prompt
from judgecal.report.escape import code


@dataclass(frozen=True)
class Baseline:
    step: Step
    base: Base
    recorded: StepRecord | None
    """This job's last run on the base branch."""

    def settings(self) -> dict[str, object]:
        """Those that add the comparison. What the workflow compares by itself is left alone."""
        asked, notes = self.step.settings, self.step.notes
        changes: dict[str, object] = {}
        if not asked.labels:
            return changes
        judge = None
        if asked.judge and not (asked.judge_b or asked.model_b):
            judge = self._locate("judge")
            if not judge:
                notes.append(f"The base has no {code(str(asked.judge))}, so it is validated alone.")
            elif self.step.model and (copy := self._copy(judge, asked.judge)):
                changes |= self._judges(copy, asked.judge, self.step.model)
        if not asked.base_labels:
            if labels := self._locate("labels"):
                copy = self._copy(labels, asked.labels)
                changes["base_labels"] = None if copy == asked.labels else copy
            elif judge:
                notes.append(
                    f"The base has this judge but no {code(str(asked.labels))}, so items that "
                    "were removed or relabelled cannot be listed."
                )
        return changes

    def _locate(self, setting: str) -> Path | None:
        recorded = self.recorded.paths.get(setting) if self.recorded else None
        return self.base.locate(self.step.files[setting], recorded)

    def _copy(self, at_base: Path, in_checkout: Path) -> Path | None:
        """The checkout's own file where the two are the same."""
        copy = self.base.copy(at_base)
        return in_checkout if copy and self.step.holds(in_checkout, copy.read_bytes()) else copy

    def _judges(self, earlier: Path, judge: Path, model: str) -> dict[str, object]:
        step = self.step
        try:
            front_matter = load_prompt(earlier).front_matter
            named = str(front_matter.get("model") or "")
            base_model = named or self._unnamed_model(model)
            confine_model(base_model, step.job.workspace, by_workflow=True)
        except InputError as error:  # it must not block the pull request that mends it
            reason = step.name_base_files(error.message)
            step.notes.append(f"There is no comparison with the base: {code(reason)}")
            return {}
        self._note_other_call_settings(front_matter)
        if earlier == judge and split_spec(base_model) == split_spec(model):
            return {}
        prompts: dict[str, object] = {"judge": earlier, "judge_b": judge}
        if named and not step.settings.model:
            return prompts
        if step.settings.base_url and not self._base_url_serves(base_model, model):
            step.notes.append(
                f"There is no comparison: `base-url` may not serve {code(base_model)}."
            )
            return {}
        return {**prompts, "model": base_model, "model_b": model}

    def _unnamed_model(self, model: str) -> str:
        if self.recorded and self.recorded.model:
            return self.recorded.model
        self.step.notes.append(
            "Neither front matter nor a recorded run names the base's model, "
            f"so it is taken to be {code(model)}."
        )
        return model

    def _base_url_serves(self, base_model: str, model: str) -> bool:
        """It gets the key of the provider in `model`, which front matter alone may not choose."""
        if self.recorded and self.recorded.model == base_model == model:
            return True
        served = split_spec(self.step.settings.model)[0] if self.step.settings.model else "openai"
        return split_spec(base_model)[0] == split_spec(model)[0] == served

    def _note_other_call_settings(self, front_matter: Mapping[str, object]) -> None:
        """The workflow's inputs apply to both judges."""
        used = self.step.settings.over(front_matter)
        recorded = self.recorded.call_settings if self.recorded else {}
        for name in CALL_SETTINGS:
            own = front_matter.get(name, recorded.get(name))
            is_known = name in front_matter or name in recorded
            if is_known and (own or 0) != (getattr(used, name) or 0):  # unset temperature is 0
                self.step.notes.append(
                    f"The base was not run with its own `{option_name(name)}` "
                    f"({'unset' if own is None else code(str(own))}), so this report does not "
                    "show what changing that does."
                )
