"""The step's inputs: the settings, and what tells this step's comment and artifact from others."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import SecretStr

from judgecal.config.resolve import front_matter
from judgecal.config.settings import Settings, group_of, setting
from judgecal.core.names import option_name
from judgecal.core.prompt import Prompt
from judgecal.errors import InputError
from judgecal.scales.words import TRUTH, normalize

DIGEST_CHARACTERS = 6


class ActionSettings(Settings):
    cache: Path | None = setting(
        "Running", None, "A folder of stored replies that you keep between runs; not for schedules."
    )
    github_token: SecretStr = setting(
        "Action", SecretStr(""), "Reads the base and earlier runs; writes the comment and issue."
    )
    name: str = setting("Action", "", "Tells several judges apart in comments and artifacts.")
    comment: bool = setting("Action", True, "Keep a comment on the pull request up to date.")
    artifact: bool = setting("Action", True, "Upload the run folder as an artifact.")
    publish_labels: bool = setting(
        "Action", False, "In a public repository, quote a label file that is not committed to it."
    )


def non_default(settings: Settings, *, ignoring: Sequence[str] = ()) -> dict[str, object]:
    """The settings that shape a report and are not at their defaults, less the ignored groups.

    Without the defaults, a digest of them survives a release that adds a setting.
    """
    return {
        name: getattr(settings, name)
        for name, field in Settings.model_fields.items()
        if group_of(field) not in ("Running", *ignoring)
        and getattr(settings, name) != field.default
    }


def read_inputs(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name.removeprefix("INPUT_").lower().replace("-", "_"): value.strip()
        for name, value in env.items()
        if name.startswith("INPUT_") and value.strip()
    }


def refuse_overrides(settings: Settings, prompt: Prompt, model_input: str) -> None:
    """An input would win over the front matter, and leave an edit to that untested."""
    for key, written in front_matter(prompt).items():
        name = model_input if key == "model" else key
        given = getattr(settings, name)
        is_own_word = key == "pass_label" and normalize(written) in TRUTH  # No input overrides it.
        if given not in (None, written) and not is_own_word:
            raise InputError(
                f"The workflow sets {option_name(name)} to {given}, but the front matter of "
                f"{prompt.name} says {written}. Remove one of the two."
            )


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Identity:
    judge: str
    """Stays while a judge's settings change."""
    variant: str
    """Changes with them, so that a matrix of models needs no `name`.

    Its first half leaves out the gate's settings.
    """

    @classmethod
    def of(cls, workflow: Path | None, settings: ActionSettings) -> Self:
        source = settings.judge or settings.labels or settings.items
        called = settings.name or (source.stem if source else "probe")
        readable = "-".join(re.findall(r"[a-z0-9]+", called.lower()))[:40] or "judge"
        return cls(
            f"{readable}-{digest(workflow, settings.name or source)[:6]}",
            digest(non_default(settings, ignoring=["Gate"]))[:DIGEST_CHARACTERS]
            + digest(non_default(settings))[:DIGEST_CHARACTERS],
        )

    def likeness(self, variant: str) -> int:
        """2 for the same settings, 1 where only the gate's differ, otherwise 0."""
        return (variant == self.variant) + (
            variant[:DIGEST_CHARACTERS] == self.variant[:DIGEST_CHARACTERS]
        )
