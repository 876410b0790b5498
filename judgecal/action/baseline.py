"""What a pull request's judge is compared with: the base's prompt, model and labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from judgecal.action.base import BaseCommit
from judgecal.action.step import CALL_SETTINGS, Step, StepRecord
from judgecal.action.workspace import confine_model
from judgecal.config.resolve import front_matter, load_prompt, resolve_judge
from judgecal.core.names import option_name
from judgecal.core.specs import Check, InputFile, JudgeSpec
from judgecal.errors import InputError
from judgecal.models.providers import split_spec
from judgecal.report.escape import code


@dataclass(frozen=True)
class BaseCheck:
    """The check as far as the base commit and its last run show it."""

    step: Step
    base: BaseCommit
    recorded: StepRecord | None
    """This job's last run on the base branch."""

    def add_to(self, check: Check) -> Check:
        """Adds the base's judge and labels. What the workflow compares by itself is left alone."""
        asked, notes = self.step.settings, self.step.notes
        if not (data := check.data):
            return check
        check = replace(check, base_is_optional=not (check.baseline or check.base_data))
        judge = None
        if asked.judge and not check.baseline:
            if not (judge := self._locate("judge")):
                notes.append(f"The base has no {code(str(asked.judge))}, so it is validated alone.")
            elif self.step.model and (copy := self.base.copy(judge)):
                check = replace(check, baseline=self._judge(copy, asked.judge, self.step.model))
        if not check.base_data:
            if labels := self._locate("labels"):
                copy = self.base.copy(labels)
                if copy and not self._is_unchanged(copy, asked.input_files["labels"]):
                    check = replace(check, base_data=replace(data, source=copy))
            elif judge:
                notes.append(
                    f"The base has this judge but no {code(str(asked.labels))}, so items that "
                    "were removed or relabelled cannot be listed."
                )
        return check

    def _locate(self, setting: str) -> Path | None:
        recorded = self.recorded.paths.get(setting) if self.recorded else None
        return self.base.locate(self.step.settings.input_files[setting], recorded)

    def _is_unchanged(self, copy: InputFile, in_checkout: Path) -> bool:
        return self.step.holds(in_checkout, copy.path.read_bytes())

    def _judge(self, copy: InputFile, in_checkout: Path, model: str) -> JudgeSpec | None:
        """The baseline, or None where it is the same judge or cannot be run."""
        step, is_same_prompt = self.step, self._is_unchanged(copy, in_checkout)
        try:
            prompt = load_prompt(replace(copy, name=str(in_checkout)) if is_same_prompt else copy)
            own = front_matter(prompt)
            base_model = own.get("model") or self._unnamed_model(model)
            confine_model(base_model, step.job.workspace, by_workflow=True)
        except InputError as error:  # it must not block the pull request that mends it
            step.notes.append(f"There is no comparison with the base: {code(error.message)}")
            return None
        self._note_other_call_settings(own)
        if is_same_prompt and split_spec(base_model) == split_spec(model):
            return None
        is_from_front_matter = "model" in own and not step.settings.model
        if step.settings.base_url and not (
            is_from_front_matter or self._base_url_serves(base_model, model)
        ):
            step.notes.append(
                f"There is no comparison: `base-url` may not serve {code(base_model)}."
            )
            return None
        return resolve_judge(prompt, step.settings, base_model)

    def _unnamed_model(self, model: str) -> str:
        if self.recorded and self.recorded.model:
            return self.recorded.model
        self.step.notes.append(
            "Neither front matter nor a recorded run names the base's model, "
            f"so it is taken to be {code(model)}."
        )
        return model

    def _base_url_serves(self, base_model: str, model: str) -> bool:
        """Whether both models are of the provider whose key goes to `base-url`."""
        served = split_spec(self.step.settings.model)[0] if self.step.settings.model else "openai"
        return split_spec(base_model)[0] == split_spec(model)[0] == served

    def _note_other_call_settings(self, written: Mapping[str, object]) -> None:
        """The workflow's inputs apply to both judges."""
        used = self.step.settings.with_defaults(written)
        recorded = self.recorded.call_settings if self.recorded else {}
        for name in CALL_SETTINGS:
            own = written.get(name, recorded.get(name))
            is_known = name in written or name in recorded
            if is_known and (own or 0) != (getattr(used, name) or 0):  # unset temperature is 0
                self.step.notes.append(
                    f"The base was not run with its own `{option_name(name)}` "
                    f"({'unset' if own is None else code(str(own))}), so this report does not "
                    "show what changing that does."
                )
