"""One use of the Action, and what it leaves in its artifact for the next."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar, Literal, Self

from pydantic import ValidationError

from judgecal.action.api import Api, GitHubError
from judgecal.action.inputs import ActionSettings, Identity, digest
from judgecal.action.job import Job, annotate
from judgecal.action.workspace import confine, in_workspace
from judgecal.config.resolve import resolve_folder
from judgecal.report.escape import unquoted
from judgecal.results.base import Result
from judgecal.run import files
from judgecal.run.folder import Folder

CALL_SETTINGS = ("temperature", "max_tokens", "reasoning_effort")


class Saved(Result):
    """A file in the run folder that later runs read."""

    file_name: ClassVar[str]
    version: Literal[1] = 1

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None where it is missing, or of another version."""
        try:
            return cls.model_validate_json((folder / cls.file_name).read_bytes())
        except (OSError, ValidationError):
            return None

    def save(self, folder: Path) -> None:
        files.write(folder / self.file_name, [self.model_dump_json().encode()])


class StepRecord(Saved):
    file_name = "action.json"
    model: str | None
    files: str
    """A digest of the input files."""
    paths: dict[str, Path]
    """Where they were, by setting."""
    call_settings: dict[str, int | float | str | None]
    finished: bool
    passed: bool


@dataclass
class Step:
    job: Job
    api: Api
    settings: ActionSettings
    scratch: Path
    model: str | None = None
    """The model under test, from the inputs or the front matter."""
    files_digest: str = ""
    notes: list[str] = field(default_factory=list)

    @cached_property
    def identity(self) -> Identity:
        return Identity.of(self.job.workflow, self.settings)

    @cached_property
    def run_folder(self) -> Path:
        """Outside the workspace, so that no file of the checkout can get into the artifact."""
        folder = self.scratch / "run"
        folder.mkdir()
        return folder

    @property
    def store(self) -> Path:
        """For replies, and empty at first."""
        return self.scratch / "store"

    @cached_property
    def out(self) -> Folder:
        """The run folder in the workspace."""
        confine(self.settings.out, self.job.workspace, "out")
        return Folder(resolve_folder(self.settings))

    def digest_files(self) -> None:
        paths = [path for path in self.settings.input_files.values() if path.is_file()]
        self.files_digest = digest(*map(files.checksum, paths))

    def holds(self, path: Path, content: bytes | None) -> bool:
        """Whether a file in the workspace has exactly these bytes."""
        return (
            content is not None
            and path.is_file()
            and files.checksum(path) == hashlib.sha256(content).hexdigest()
        )

    @cached_property
    def labels_are_private(self) -> bool:
        """Whether quoting the labels would publish what the repository does not."""
        paths = [path for path in (self.settings.labels, self.settings.base_labels) if path]
        if not paths or self.settings.publish_labels or not self.api.is_public:
            return False
        try:
            return not all(
                (inside := in_workspace(path, self.job.workspace))
                and self.holds(path, self.api.file_at(self.job.sha, inside))
                for path in paths
            )
        except GitHubError:
            return True

    def warn(self, note: str) -> None:
        self.notes.append(note)
        annotate("warning", unquoted(note))

    def warn_no_earlier_runs(self, error: GitHubError, loss: str) -> None:
        remedy = " Give the job `actions: read`." if error.status in (403, 404) else ""
        self.warn(f"Earlier runs could not be read ({error}), so {loss}.{remedy}")
