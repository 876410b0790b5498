"""The base of a check: from the base commit's files, or else from a run that recorded it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

from judgecal.action.changes import changes_to_code
from judgecal.action.commit import LFS_POINTER, Commit
from judgecal.action.definitions import Definition
from judgecal.action.earlier import BRANCH_EVENTS, EarlierRun, EarlierRuns
from judgecal.action.identity import Identity
from judgecal.action.plan import Planned, fingerprint
from judgecal.action.repository import WHOLE_STEP, Repository
from judgecal.action.step import CheckRecord
from judgecal.analysis.decisions import RECORD_VERDICTS
from judgecal.config.base import NO_SUCH_JUDGE, BaseFacts, with_base
from judgecal.config.project import CheckSettings
from judgecal.config.resolve import resolve_check
from judgecal.config.settings import Settings
from judgecal.core.names import ITEM_FILES, JUDGE_FILES, option_name
from judgecal.core.specs import Check, InputFile
from judgecal.errors import InputError

GENERATED, IN_LFS = "is written by an earlier step", "is in Git LFS"
_TEXT_COLUMNS = ("id_column", "input_column", "output_column")
_COLUMNS = {
    "labels": (
        *_TEXT_COLUMNS,
        "label_column",
        "annotator_columns",
        "annotator_id_column",
        "notes_column",
    ),
    "data": _TEXT_COLUMNS,
    "verdicts": ("id_column", "verdict_column", "swapped_column"),
    "verdicts_b": ("verdict_column_b",),
}
"""The settings that go with a file, where the pull request's stands in for the base's."""
_FILE_NOUNS = {
    **dict.fromkeys(("judge", "judge_b"), "prompt"),
    **dict.fromkeys(("verdicts", "verdicts_b"), "file of verdicts"),
    "labels": "label file",
    "data": "file of items",
}
_WATCH_REMEDY = (
    f"{RECORD_VERDICTS} With `watch` set to the files that the generated ones are made from, a "
    "record outlasts other changes."
)
_NO_LABELS = (
    "The base's labels are not at hand, so items that were removed or relabelled cannot be listed."
)


@dataclass
class BaseCheck:
    repository: Repository
    commit: Commit
    branch: str
    earlier: EarlierRuns
    now: Planned
    was: Definition

    def __post_init__(self) -> None:
        """An input that the workflow works out may have had another value on the base."""
        was, now = self.was, self.now.definition
        if not was.computed:
            return
        if self._record:
            written = replace(was.written, settings=self._as_recorded(was.computed))
            self.was = self.repository.define(
                self.commit, was.step, was.inputs, written, was.unknown
            )
        elif (was.computed, was.watched) != (now.computed, now.watched):
            self.was = replace(was, unknown=(*was.unknown, *was.computed))

    @property
    def runs(self) -> list[EarlierRun]:
        """Those of the base's own step, which may have had another name."""
        identity = Identity.of(self.repository.job.workflow, self.was.inputs)
        return self.earlier.on(BRANCH_EVENTS, self.branch, identity)

    def is_unchanged(self) -> bool:
        """For checks whose definitions differ in writing, or that have generated files."""
        now, was = self.now, self.was
        if not (now.generated or self._lost or was.unknown):
            check = self._resolved
            return bool(check and fingerprint(check, was, dict(was.blobs)) == now.fingerprint)
        if self._record and (self._record.key == was.key or WHOLE_STEP in was.unknown):
            return self._record.fingerprint == now.fingerprint
        is_same = (was.key, was.step.scripts) == (now.definition.key, now.definition.step.scripts)
        return is_same and bool(was.written.settings.watch) and not was.unknown

    def planned(self) -> Planned:
        """The pull request's check, with this base."""
        now = self.now
        facts = self._facts()
        notes = (*facts.notes, *changes_to_code(self.was, now.definition))
        facts = facts.model_copy(update={"notes": notes})
        check = with_base(now.check, now.written, self._written, facts)
        return replace(now, check=check, base=self._written, base_key=self.was.key)

    # What the base commit holds

    @cached_property
    def _lost(self) -> dict[str, str]:
        """By setting, the files that it does not hold, each with the reason."""
        lost = {}
        for name, path in self.was.paths.items():
            if self._is_generated(name):
                lost[name] = GENERATED
            elif not self._is_shared(name) and (file := self.commit.file(path)):
                with file.open("rb") as content:
                    if content.readline() == LFS_POINTER:
                        lost[name] = IN_LFS
        return lost

    def _is_generated(self, name: str) -> bool:
        """The base's job cannot be watched, so this goes by its steps and by what this job did."""
        was, now = self.was, self.now.definition
        is_committed, could_write = bool(was.blobs[name]), bool(was.step.scripts)
        if was.paths[name] != now.paths.get(name, ""):
            return could_write and not is_committed
        if name in self.now.generated:
            is_written_by_a_new_step = now.step.scripts and not could_write
            return not (is_committed and is_written_by_a_new_step)
        return could_write and not is_committed and was.step.scripts != now.step.scripts

    def _is_shared(self, name: str) -> bool:
        """Whether the pull request has the very same file."""
        was, now = self.was.written.settings, self.now.written.settings
        return (
            name not in self.now.generated
            and self.was.blobs[name] == self.now.definition.blobs.get(name, "")
            and was.input_files[name].suffix == now.input_files[name].suffix
            and was.encoding == now.encoding
        )

    @property
    def _judge_files(self) -> set[str]:
        return self.was.written.settings.verdict_files

    # What a run has recorded

    @cached_property
    def _recorded(self) -> tuple[CheckRecord, Path] | None:
        """A run of the base's judge, with the folder of its artifact."""
        for run in self.runs:
            for check in run.record.checks if run.record else ():
                if self._is_of_the_base(check, run.record.commit if run.record else ""):
                    return check, run.folder
        return None

    @property
    def _record(self) -> CheckRecord | None:
        return self._recorded[0] if self._recorded else None

    def _is_of_the_base(self, check: CheckRecord, commit: str) -> bool:
        was = self.was
        if WHOLE_STEP in was.unknown or (was.computed and commit == self.commit.sha):
            return commit == self.commit.sha and check.name == was.name
        # At another commit, only `watch` can tell that a generated judge was the same.
        is_generated = was.computed or any(map(self._is_generated, self._judge_files))
        is_made_alike = was.written.settings.watch and check.scripts == was.step.scripts
        is_current = commit == self.commit.sha or not is_generated or is_made_alike
        return bool(is_current) and check.judge_key == was.judge_key

    def _as_recorded(self, names: Iterable[str]) -> Settings:
        """The base's settings, with the recorded run's values for these."""
        settings = self.was.written.settings
        if not self._record:
            return settings
        recorded = Settings.parse_valid(self._record.settings)[0]
        return settings.model_copy(update={name: getattr(recorded, name) for name in names})

    def _recorded_copy(self, name: str) -> Path | None:
        if not (self._recorded and name in self._recorded[0].copies):
            return None
        record, folder = self._recorded
        copy = (folder / record.copies[name]).resolve()
        return copy if copy.is_file() and copy.is_relative_to(folder.resolve()) else None

    # The check

    @cached_property
    def _written(self) -> CheckSettings:
        """What the commit leaves open comes from the recorded run, or else the pull request."""
        was, now, settings = self.was, self.now.written, self.was.written.settings
        if was.unknown:
            names = Settings.model_fields if WHOLE_STEP in was.unknown else was.unknown
            settings = self._as_recorded(names)
        copies = {}
        for name, path in settings.input_files.items():
            file = self._file(name)
            if file or name in JUDGE_FILES or name not in now.files:
                missing = self.repository.step.scratch / "missing"
                copies[name] = InputFile(file or missing, settings.encoding, f"base:{path}")
            else:
                copies[name] = now.files[name]
                own = now.settings if was.written.criterion else now.own
                columns = {n: getattr(own, n) for n in _COLUMNS.get(name, ())}
                settings = settings.model_copy(update=columns)
            if name in now.files and file == now.files[name].path:
                copies[name] = now.files[name]  # so that it is loaded once
        return replace(was.written, settings=settings, copies=copies, places={})

    def _file(self, name: str) -> Path | None:
        was = self.was
        is_in_doubt = name in self._lost or name not in was.paths
        if (is_in_doubt or WHOLE_STEP in was.unknown) and (copy := self._recorded_copy(name)):
            return copy
        if is_in_doubt:
            return None
        if self._is_shared(name):
            return self.now.written.files[name].path
        return self.commit.file(was.paths[name])

    @cached_property
    def _resolved(self) -> Check | None:
        with suppress(InputError):
            return resolve_check(self._written)
        return None

    def _facts(self) -> BaseFacts:
        was, record = self.was, self._record
        # Even where nothing is in the way, the base's model may turn out to have no key.
        recorded = partial(
            BaseFacts,
            verdicts=record.verdicts if record else None,
            baseline_verdicts=record.baseline_verdicts if record else None,
        )
        needs_watch = GENERATED in self._lost.values() and not was.written.settings.watch
        remedy = _WATCH_REMEDY if needs_watch else ""
        if obstacle := self._obstacle():
            return recorded(obstacle=obstacle, remedy=remedy)
        for name in filter(self._may_hide_removals, ITEM_FILES):
            obstacle = f"the base's {_FILE_NOUNS[name]} {self._lost[name]}"
            return BaseFacts(obstacle=obstacle, remedy=remedy)
        if not (was.written.settings.judge_command or any(map(was.blobs.get, self._judge_files))):
            return BaseFacts(absent=NO_SUCH_JUDGE)
        lacks_labels = "labels" in was.paths and not self._file("labels")
        return recorded(
            has_same_code=self._has_same_code(),
            may_serve_other_models=was.step.scripts != self.now.definition.step.scripts,
            notes=[_NO_LABELS] * lacks_labels,
        )

    def _has_same_code(self) -> bool:
        was, now = self.was, self.now
        is_in_doubt = was.computed or now.generated & self._judge_files
        is_same = was.judge_key == now.definition.judge_key and not is_in_doubt
        return is_same and was.written.settings.runs_code

    def _may_hide_removals(self, name: str) -> bool:
        """Whether the base's file is not at hand, and the pull request may have changed it."""
        was, now = self.was, self.now.definition
        if name not in self._lost or self._file(name):
            return False
        if self._record and self._record.contents.get(name) == self.now.contents.get(name):
            return False
        if self._lost[name] == IN_LFS:
            return True
        if was.judge_key == now.judge_key:
            return False
        if was.step.scripts != now.step.scripts or was.written.settings.watch:
            return (was.step.scripts, was.watched) != (now.step.scripts, now.watched)
        ours, theirs = (each.matching(["."]) for each in (self.repository.head, self.commit))
        changed = {path for path, _ in ours.items() ^ theirs.items()}
        return bool(changed - {*self.repository.defining_paths, *was.paths.values()})

    def _obstacle(self) -> str:
        """Why the base's judge cannot be run again."""
        was, now, lost = self.was, self.now.definition, self._lost
        if WHOLE_STEP in was.unknown:
            return "the base's inputs cannot be read from its workflow"
        if was.unknown:
            return f"the base's `{option_name(was.unknown[0])}` is an expression that may differ"
        if name := min(lost.keys() & self._judge_files, default=""):
            kind = "code" if name in was.written.settings.functions else _FILE_NOUNS.get(name, name)
            return f"the base's {kind} {lost[name]}"
        used = {now.address(model.provider) for model in self.now.check.models}
        for model in self._resolved.models if self._resolved and self._resolved.candidate else ():
            if model.provider == "local" and was.watched != now.watched:
                return "the base's model may be a folder that changed"
            if was.address(model.provider) not in {*used, now.address(model.provider)}:
                return f"the base's model, `{model}`, is at an address that this run does not use"
        return ""
