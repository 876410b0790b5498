"""What a step is to run: each check resolved from the files under test."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from judgecal.action.code import refuse_other_checkout
from judgecal.action.definitions import Definition
from judgecal.action.inputs import digest
from judgecal.action.repository import Repository
from judgecal.action.workspace import confine, confine_model
from judgecal.config.project import CheckSettings
from judgecal.config.resolve import resolve_check
from judgecal.config.settings import Settings
from judgecal.core.names import TABLE_FILES, option_name
from judgecal.core.specs import Check, InputFile
from judgecal.errors import InputError, located
from judgecal.results.report import Report
from judgecal.run.files import checksum


@dataclass(frozen=True)
class Planned:
    definition: Definition
    written: CheckSettings
    check: Check
    generated: set[str]
    """The settings whose files are not the commit's."""
    contents: dict[str, str | None]
    """By setting, a digest of each file."""
    fingerprint: str
    """A digest of all that its result depends on, other than the model's replies and its base."""
    base: CheckSettings | None = None
    base_key: str = ""

    @property
    def must_pass(self) -> bool:
        return self.check.gate.fail


@dataclass(frozen=True)
class Refused:
    """A check that fails without being run."""

    definition: Definition
    report: Report
    must_pass: bool


@dataclass(frozen=True)
class Plan:
    checks: Sequence[Planned]
    store: Path
    refused: Sequence[Refused] = field(default_factory=list)


def confine_paths(repository: Repository, written: CheckSettings) -> None:
    for name, path in written.settings.input_files.items():
        with located(written.places.get(name, "")):
            by_workflow = name not in written.places
            confine(path, repository.job.workspace, option_name(name), by_workflow=by_workflow)


def prepare(
    repository: Repository, definition: Definition, settings: Settings | None = None
) -> Planned:
    """`settings` replace the definition's. Raises InputError for bad ones, or a bad prompt."""
    step, settings = repository.step, settings or definition.written.settings
    generated = repository.generated(definition)
    refuse_other_checkout(repository, definition)
    copies = {
        name: InputFile(file, settings.encoding, str(path))
        for name, path in settings.input_files.items()
        if name not in generated and (file := repository.committed(path)) and file != path
    }
    written = replace(definition.written, settings=settings, copies=copies)
    check = resolve_check(written, options_win=False)
    named = (step.inputs.model, step.inputs.model_b, *(step.inputs.models or ()))
    for model in check.models:
        by_workflow = any(each and each.endswith(model.name) for each in named)
        confine_model(str(model), step.job.workspace, by_workflow=by_workflow)
    if repository.head.sha:
        _refuse_idle_patterns(repository, definition)
    publishes = dict(settings)["publish_labels"]
    is_private = generated.intersection(TABLE_FILES) and not publishes
    check = replace(
        check, name=definition.name, withholds_text=bool(is_private) and step.api.is_public
    )
    step.withholds_text |= check.withholds_text
    contents = dict(definition.blobs)
    contents |= {
        n: checksum(f.path) for n, f in written.files.items() if n in generated and f.path.is_file()
    }
    return Planned(
        definition, written, check, generated, contents, fingerprint(check, definition, contents)
    )


def _refuse_idle_patterns(repository: Repository, definition: Definition) -> None:
    """A misspelt pattern would let every later change through."""
    for pattern in definition.written.settings.watch:
        inside = repository.path_of(Path(pattern), definition.step) or pattern
        if not repository.head.matching([inside]):
            with located(definition.written.places.get("watch", "")):
                raise InputError(
                    f"`watch` has {pattern}, which matches no file of the repository. Correct it; "
                    "only `*`, `**` and `?` are wildcards."
                )


def fingerprint(check: Check, definition: Definition, contents: dict[str, str | None]) -> str:
    """`contents` has a digest of each file. A prompt counts by what it sends."""
    probe, data, settings = check.probe, check.data, definition.written.settings
    prompts = {"judge", "judge_b"} - settings.functions.keys()
    return digest(
        [repr(judge.behaviour) for judge in check.judges],
        [check.analysis, check.gate, data and data.columns, data and data.scale],
        probe and [replace(probe.model, base_url_takes_key=True), probe.repeats],
        {name: content for name, content in contents.items() if name not in prompts},
        [definition.address(model.provider) for model in check.models],
        [definition.watched, settings.encoding],
        *[definition.judge_key] * settings.runs_code,
        *sorted(repr((each.gate, each.data and each.data.columns)) for each in check.criteria),
        *(fingerprint(each, definition, contents) for each in check.shortlist),
    )
