"""The commit that a pull request would change, read through the API: no git, no deep checkout."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from judgecal.action.api import GitHubError, calling_github
from judgecal.action.step import Step
from judgecal.action.workspace import in_workspace, is_linked
from judgecal.core.specs import InputFile
from judgecal.errors import RunError
from judgecal.report.escape import code

LFS_POINTER = b"version https://git-lfs.github.com/spec/"
LOCAL_USE = re.compile(r"""uses:\s*["']?[.$]/([^\s"',}]*)""")
COMPOSITE = re.compile(r"""using:\s*["']?composite""")


@dataclass
class BaseCommit:
    step: Step
    sha: str
    branch: str
    doubt: str = ""
    """Why it may differ from the checkout although no file is seen to."""
    _files: dict[Path, bytes | GitHubError | None] = field(default_factory=dict)

    @classmethod
    def find(cls, step: Step) -> Self:
        if group := step.job.payload.get("merge_group"):
            return cls(step, group["base_sha"], group["base_ref"].removeprefix("refs/heads/"))
        # The event's base can be older than the one that was merged into the checkout.
        named = step.job.payload["pull_request"]["base"]
        try:
            parents = step.api.parents(step.job.sha)
            if len(parents) == 2:
                return cls(step, parents[0], named["ref"])
            doubt = "the commit under test is not a merge"
        except GitHubError as error:
            doubt = f"the merge commit could not be read ({error})"
        return cls(step, named["sha"], named["ref"], doubt)

    def _read(self, path: Path) -> bytes | GitHubError | None:
        """None where the base has no such file."""
        if path not in self._files:
            inside = in_workspace(path, self.step.job.workspace)
            try:
                self._files[path] = self.step.api.file_at(self.sha, inside) if inside else None
            except GitHubError as error:
                self._files[path] = error
        return self._files[path]

    def locate(self, path: Path, recorded: Path | None) -> Path | None:
        """Where the base keeps a file that the pull request may have renamed."""
        if self._read(path) is not None:
            return path
        for earlier in filter(None, (self._renamed_from(path), recorded)):
            if self._read(earlier) is not None:
                return earlier
        return None

    def _renamed_from(self, path: Path) -> Path | None:
        job = self.step.job
        pull, inside = job.payload.get("pull_request"), in_workspace(path, job.workspace)
        if not (pull and inside):
            return None
        try:
            with calling_github():
                for file in self.step.api.repo.get_pull(pull["number"]).get_files():
                    if Path(file.filename) == inside:
                        return Path(file.previous_filename) if file.previous_filename else None
        except GitHubError as error:
            if error.status not in (403, 404):
                raise _outage("The pull request's list of files", error) from error
        return None

    def copy(self, path: Path) -> InputFile | None:
        """Saves the base's version of a file. None, with a warning, where it cannot be had."""
        content, what = self._read(path), f"The base's {code(str(path))}"
        if isinstance(content, GitHubError) and content.status != 403:
            raise _outage(f"The base's {path}", content)
        if not isinstance(content, bytes):
            self.step.warn(f"{what} is not compared: reading it needs `contents: read`.")
            return None
        if content.startswith(LFS_POINTER):
            self.step.warn(f"{what} is not compared: it is kept in Git LFS.")
            return None
        inside = in_workspace(path, self.step.job.workspace) or path
        copy = self.step.scratch / "base" / inside
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
        return InputFile(copy, self.step.settings.encoding, f"base:{inside.as_posix()}")

    def shows_no_change(self) -> bool:
        """Whether no watched file differs. One that cannot be read only sets `doubt`."""
        for path in self._watched_files():
            if is_linked(path, self.step.job.workspace) or not path.is_file():
                return False
            content = self._read(path)
            if isinstance(content, GitHubError):
                self.doubt = f"the base's {code(str(path))} could not be read ({content})"
            elif (content or b"").startswith(LFS_POINTER) or not self.step.holds(path, content):
                return False
        return True

    def _watched_files(self) -> Iterator[Path]:
        """The inputs, the workflow, and what it calls in this repository, which may set them.

        Each is read only after the pool has found it to be a plain, unchanged file.
        """
        yield from self.step.settings.input_files.values()
        definitions = [self.step.job.workflow] if self.step.job.workflow else []
        for definition in definitions:
            yield definition
            for used in LOCAL_USE.findall(definition.read_text("utf-8", "replace")):
                definitions += [
                    each for each in _definitions(Path(used)) if each not in definitions
                ]


def _outage(what: str, error: GitHubError) -> RunError:
    return RunError(
        f"{what} could not be read from GitHub ({error}), so a change for the worse could go "
        "unseen. Run the job again."
    )


def _definitions(used: Path) -> list[Path]:
    if used.suffix in (".yml", ".yaml"):
        return [used]
    return [
        action
        for action in (used / "action.yml", used / "action.yaml")
        if action.is_file() and COMPOSITE.search(action.read_text("utf-8", "replace"))
    ]
