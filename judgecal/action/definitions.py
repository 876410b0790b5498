"""A check as a commit defines it, and which of the base's checks each of a change's checks is."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from judgecal.action.inputs import ActionSettings, digest
from judgecal.action.workflow import WorkflowStep
from judgecal.config.base import rate_alike
from judgecal.config.project import CheckSettings, serves
from judgecal.core.names import INPUT_FILES, TABLE_FILES, part_name
from judgecal.models.providers import PROVIDERS
from judgecal.prompts.forms import JINJA_SUFFIXES

APPLY_ONCE_MERGED = ("fail", "dry_run", "publish_labels")
"""They change nothing that is measured, and a pull request cannot loosen them for itself."""
_BESIDE_THE_JUDGE = (
    "sample",
    "seed",
    "bootstrap",
    "check_bias",
    "quick",
    "cluster_by",
    "alt_test_allowance",
)


@dataclass(frozen=True, eq=False)
class Definition:
    step: WorkflowStep
    inputs: ActionSettings
    written: CheckSettings
    expressions: Mapping[str, str]
    """The text of each input that only the runner can tell."""
    unknown: tuple[str, ...]
    """The settings that matter and whose values this run cannot tell."""
    computed: Mapping[str, str]
    """The inputs that its workflow works out, each with a digest of how."""
    paths: Mapping[str, str | None]
    """By setting, each file's path in the repository."""
    blobs: Mapping[str, str | None]
    """By setting, each file's id. None for one that is not committed."""
    watched: Mapping[str, str]
    """By path, the ids of the other files that it depends on."""
    folder: str | None
    """The path in the repository where a code judge starts."""

    @property
    def name(self) -> str:
        return part_name(self.whole_name, self.written.criterion)

    @property
    def whole_name(self) -> str:
        """Without the criterion's."""
        return self.written.name or self.inputs.name

    @property
    def is_shortlist(self) -> bool:
        return self.written.settings.is_shortlist

    @property
    def title(self) -> str:
        """What to call it beside other checks."""
        settings = self.written.settings
        return self.name or str(settings.judge_name or settings.labels or settings.model)

    @cached_property
    def key(self) -> str:
        """The same for two checks that differ at most in their names and their files' names."""
        return self._digest(self.written.settings.non_default(), self.blobs)

    @cached_property
    def judge_key(self) -> str:
        """The same wherever the judge is, whatever its gate and labels."""
        settings = self.written.own
        values = settings.non_default(ignoring=("Gate", "Probe"))
        return self._digest(
            {name: value for name, value in values.items() if name not in _BESIDE_THE_JUDGE},
            {name: blob for name, blob in self.blobs.items() if name in settings.verdict_files},
        )

    @property
    def code_files(self) -> dict[str, str]:
        """By path, the ids of the committed files that a code judge is known to use."""
        own = ((self.paths[name], self.blobs[name]) for name in self.written.settings.functions)
        return {**self.watched, **{path: blob for path, blob in own if path and blob}}

    @property
    def code_setup(self) -> list[object]:
        """What else may change a code judge: where it starts, and what the job has given it.

        Empty for any other judge.
        """
        settings = self.written.settings
        functions = {name: (self.paths[name], each) for name, each in settings.functions.items()}
        step = self.step
        return [functions, self.folder, step.scripts, step.env] if settings.runs_code else []

    def _digest(self, values: Mapping[str, object], blobs: Mapping[str, str | None]) -> str:
        named = self.written.settings.input_files
        left_out = (*INPUT_FILES, *APPLY_ONCE_MERGED, *self.expressions)
        return digest(
            {name: value for name, value in values.items() if name not in left_out},
            {name: text for name, text in self.expressions.items() if name not in INPUT_FILES},
            {
                name: (blob or named[name], _format(name, named[name]))
                for name, blob in blobs.items()
            },
            self.watched,
            [
                self.step.env.get(each.address_variable(self.step.env))
                for each in PROVIDERS.values()
            ],
            *self.code_setup,
            *filter(None, [self.written.criterion]),
        )

    def address(self, provider: str) -> tuple[str, str]:
        """Where this check's step sends a provider's calls: the input or variable, and its text."""
        settings = self.written.settings
        text = self.expressions.get("base_url") or settings.base_url
        if text and serves(settings.model or settings.model_b, f"{provider}:any"):
            return "base-url", text
        preset = PROVIDERS.get(provider)
        variable = preset.address_variable(self.step.env) if preset else ""
        return variable, self.step.env.get(variable, "")


def _format(setting: str, path: Path) -> str:
    """A suffix says how a label file is read, and whether a prompt is Jinja."""
    suffix = path.suffix.lower()
    return suffix if setting in TABLE_FILES or suffix in JINJA_SUFFIXES else ""


def _judge(each: Definition) -> Hashable:
    settings = each.written.own
    if name := each.paths.get("judge") or settings.judge_name:
        return name, settings.functions.get("judge")
    return _labels(each), each.paths.get("verdicts"), settings.verdict_column


def _content(each: Definition) -> Hashable:
    blob = each.blobs.get("judge")
    return blob and (blob, each.written.settings.functions.get("judge"))


def _labels(each: Definition) -> Hashable:
    return each.paths.get("labels"), each.written.own.label_column


def _model(each: Definition) -> Hashable:
    return each.written.settings.model


# A name comes before the files: a check that is pointed at another prompt is still that check.
_KEYS: tuple[Callable[[Definition], Hashable], ...] = (
    lambda each: (each.step.workflow, each.step.job, each.whole_name, each.key),
    lambda each: (each.step.workflow, each.step.job, each.whole_name, _judge(each), _model(each)),
    lambda each: (each.whole_name, each.key) if each.whole_name else None,
    lambda each: (each.whole_name, _judge(each), _model(each)),
    lambda each: (each.whole_name, _judge(each)),
    lambda each: each.whole_name,
    lambda each: each.key,
    _judge,
    _content,
    lambda each: each.paths.get("labels") and _labels(each),
    lambda each: each.blobs.get("labels"),
)


def partners(
    now: Sequence[Definition], before: Sequence[Definition]
) -> dict[Definition, Definition]:
    """The earlier definition of each check that has one. A shortlist's is only ever a shortlist."""
    kinds = (
        [[each for each in side if each.is_shortlist == kind] for side in (now, before)]
        for kind in (False, True)
    )
    return {check: was for sides in kinds for check, was in _pair(*sides).items()}


def _pair(now: Sequence[Definition], before: Sequence[Definition]) -> dict[Definition, Definition]:
    """Each key pairs what the last left over."""
    found: dict[Definition, Definition] = {}
    free = list(before)
    # A criterion takes another's place only once all have looked for their own.
    for is_strict, key in product((True, False), _KEYS):
        for check in now:
            wanted = None if check in found else key(check)
            alike = (e for e in free if not is_strict or rate_alike(check.written, e.written))
            if wanted and (partner := next((each for each in alike if key(each) == wanted), None)):
                found[check] = partner
                free.remove(partner)
    left = [check for check in now if check not in found]
    if len(left) == len(free) == 1:  # Everything about it was renamed and edited at once.
        found[left[0]] = free[0]
    return found
