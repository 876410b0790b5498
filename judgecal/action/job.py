"""The job that the Action runs in: what the runner tells it, and what it tells the runner."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

from judgecal.report.escape import plain

SUMMARY_LIMIT = 1024 * 1024


@dataclass(frozen=True)
class Job:
    env: Mapping[str, str] = field(repr=False)
    event: str
    payload: Mapping[str, Any]
    repository: str
    sha: str
    run_id: int
    workflow: Path | None
    workspace: Path

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> Self:
        workspace = Path(env["GITHUB_WORKSPACE"]).resolve()
        return cls(
            env=env,
            event=env["GITHUB_EVENT_NAME"],
            payload=json.loads(Path(env["GITHUB_EVENT_PATH"]).read_bytes()),
            repository=env["GITHUB_REPOSITORY"],
            sha=env["GITHUB_SHA"],
            run_id=int(env["GITHUB_RUN_ID"]),
            workflow=_workflow_file(env, workspace),
            workspace=workspace,
        )

    @property
    def proposes_a_change(self) -> bool:
        return self.event in ("pull_request", "merge_group")

    @property
    def head_sha(self) -> str:
        """The commit that people know: a pull request's own, and not its merge."""
        return str(self.payload.get("pull_request", {}).get("head", {}).get("sha", self.sha))

    @property
    def is_first_attempt(self) -> bool:
        return self.env.get("GITHUB_RUN_ATTEMPT", "1") == "1"

    @property
    def action_repository(self) -> str:
        """An action that is used by path has none of its own."""
        return self.env.get("GITHUB_ACTION_REPOSITORY") or self.repository

    @property
    def url(self) -> str:
        return f"{self.env['GITHUB_SERVER_URL']}/{self.repository}"

    @property
    def run_url(self) -> str:
        return f"{self.url}/actions/runs/{self.run_id}"

    @property
    def pull_number(self) -> int | None:
        """Of the pull request under test, in the merge queue too."""
        if group := self.payload.get("merge_group"):
            named = re.search(r"/pr-(\d+)(-\w+)?$", group.get("head_ref", ""))
            return int(named[1]) if named else None
        number: int | None = self.payload.get("pull_request", {}).get("number")
        return number

    def write_outputs(self, outputs: Mapping[str, str]) -> None:
        end = secrets.token_hex(16)
        entries = (f"{name}<<{end}\n{value}\n{end}\n" for name, value in outputs.items())
        self._append("GITHUB_OUTPUT", "".join(entries))

    def write_summary(self, markdown: str) -> None:
        self._append("GITHUB_STEP_SUMMARY", markdown)

    def _append(self, variable: str, text: str) -> None:
        with Path(self.env[variable]).open("a", encoding="utf-8") as file:
            file.write(text)


def _workflow_file(env: Mapping[str, str], workspace: Path) -> Path | None:
    """act gives only the workflow's name, or its file's name where it has none."""
    if ref := env.get("GITHUB_WORKFLOW_REF"):
        return Path(ref.removeprefix(f"{env['GITHUB_REPOSITORY']}/").partition("@")[0])
    name = env.get("GITHUB_WORKFLOW", "")
    named = re.compile(rf"""(?m)^name: *(["']?){re.escape(name)}\1 *(#.*)?$""")
    files = [
        file.relative_to(workspace)
        for file in workspace.glob(".github/workflows/*.y*ml")
        if file.name == Path(name).name
        or (file.is_file() and named.search(file.read_text("utf-8", "replace")))
    ]
    return files[0] if len(files) == 1 else None


def annotate(
    level: Literal["warning", "error"], message: str, file: str = "", line: int = 1
) -> None:
    """`file` is a path in the repository."""
    path = _escaped(file).replace(":", "%3A").replace(",", "%2C")
    place = f"file={path},line={line}," if file else ""
    print(f"::{level} {place}title=judgecal::{_escaped(message)}", flush=True)


def _escaped(text: str) -> str:
    return plain(text).replace("%", "%25").replace("\n", "%0A")


@contextmanager
def commands_stopped() -> Iterator[None]:
    """The runner takes nothing that is printed inside for a workflow command."""
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        yield
    finally:
        print(f"::{token}::", flush=True)
