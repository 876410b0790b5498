"""Uploads the run folder, and fetches the folders of earlier runs."""

import base64
import hashlib
import io
import json
import re
import secrets
import zipfile
import zlib
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, urljoin

from github.Artifact import Artifact as ListedArtifact
from github.PaginatedList import PaginatedList

from judgecal.action.api import Api, GitHubError, calling_github
from judgecal.action.identity import Identity

SERVICE = "/twirp/github.actions.results.api.v1.ArtifactService"
BLOCK_BYTES = 8 * 1024**2
MAX_UNPACKED_BYTES = 2 * 1024**3
MAX_FILES = 20_000
_NAME = re.compile(r"judgecal-(.+)-([0-9a-f]{12})(?:-[0-9a-f]{6})?")


def upload(api: Api, folder: Path, identity: Identity) -> str:
    """Returns the artifact's id. This is the protocol of actions/upload-artifact@v4."""
    name = f"judgecal-{identity.name}-{identity.variant}"
    try:
        url = _call(api, "CreateArtifact", "signeduploadurl", name=name, version=4)
    except GitHubError as error:
        if error.status != 409:
            raise
        name = f"{name}-{secrets.token_hex(3)}"  # this run has the same step twice
        url = _call(api, "CreateArtifact", "signeduploadurl", name=name, version=4)

    with ThreadPoolExecutor(1) as sender:
        blob = _Blob(api, url, sender)
        with zipfile.ZipFile(blob, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for path in filter(Path.is_file, sorted(folder.rglob("*"))):
                archive.write(path, path.relative_to(folder))
        blob.commit()
    size, checksum = str(blob.size), f"sha256:{blob.hash.hexdigest()}"
    return _call(api, "FinalizeArtifact", "artifactid", name=name, size=size, hash=checksum)


class _Blob(io.RawIOBase):
    """A file that is uploaded as it is written, so that it needs neither memory nor disk.

    `sender` puts one block while the next is being compressed.
    """

    def __init__(self, api: Api, url: str, sender: Executor) -> None:
        self._api, self._url, self._sender = api, url, sender
        self._sending: Future[None] | None = None
        self._unsent = bytearray()
        self._block_list = ""
        self.size, self.hash = 0, hashlib.sha256()

    def write(self, data: Any) -> int:
        self._unsent += data
        if len(self._unsent) >= BLOCK_BYTES:
            self._send_block()
        return len(data)

    def commit(self) -> None:
        if self._unsent:
            self._send_block()
        self._wait()
        blocks = f"<BlockList>{self._block_list}</BlockList>"
        self._api.send(
            "PUT",
            f"{self._url}&comp=blocklist",
            content=f'<?xml version="1.0" encoding="utf-8"?>{blocks}',
            headers={"x-ms-blob-content-type": "application/zip"},
        )

    def _send_block(self) -> None:
        content, self._unsent = bytes(self._unsent), bytearray()
        block = base64.b64encode(b"%012d" % self.size).decode()
        url = f"{self._url}&comp=block&blockid={quote(block, safe='')}"
        self._wait()
        self._sending = self._sender.submit(self._put, url, content)
        self._block_list += f"<Latest>{block}</Latest>"
        self.size += len(content)

    def _put(self, url: str, content: bytes) -> None:
        self._api.send("PUT", url, content=content)
        self.hash.update(content)

    def _wait(self) -> None:
        if self._sending:
            self._sending.result()


def _call(api: Api, method: str, wanted: str, **fields: object) -> str:
    """`wanted` has no case or underscores, as GitHub and act spell a reply's names differently."""
    try:
        token = api.job.env["ACTIONS_RUNTIME_TOKEN"]
        url = urljoin(api.job.env["ACTIONS_RESULTS_URL"], f"{SERVICE}/{method}")
        scopes = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["scp"]
        [(run, job)] = re.findall(r"Actions\.Results:([^: ]+):([^: ]+)", scopes)
        body = {"workflow_run_backend_id": run, "workflow_job_run_backend_id": job, **fields}
        reply = api.send("POST", url, json=body, headers={"Authorization": f"Bearer {token}"})
        values = {name.replace("_", "").lower(): value for name, value in reply.json().items()}
    except (LookupError, ValueError) as error:
        raise GitHubError("this runner has no artifact service that judgecal knows") from error
    if not values.get("ok") or wanted not in values:
        raise GitHubError(f"{method} was refused")
    return str(values[wanted])


class UnusableArtifactError(GitHubError):
    """Asking for it again would not help."""


@dataclass(frozen=True)
class Artifact:
    id: int
    size: int
    name: str
    variant: str
    """With `name`, the identity of the step that uploaded it."""

    def unpack(self, api: Api, scratch: Path) -> Path:
        folder = scratch / f"artifact-{self.id}"
        if folder.exists():
            return folder
        too_large = UnusableArtifactError("an earlier artifact is too large")
        if self.size > MAX_UNPACKED_BYTES:
            raise too_large
        try:
            with zipfile.ZipFile(io.BytesIO(api.artifact_zip(self.id))) as archive:
                files = archive.infolist()
                if len(files) > MAX_FILES or sum(f.file_size for f in files) > MAX_UNPACKED_BYTES:
                    raise too_large
                # zipfile keeps to the stated sizes, makes no links, and drops ".." from names.
                archive.extractall(folder)
        except (zipfile.BadZipFile, zlib.error, OSError) as error:
            raise UnusableArtifactError("an earlier artifact is damaged") from error
        return folder


class WorkflowRun(NamedTuple):
    id: int
    created_at: str
    head_sha: str


def workflow_runs(api: Api, events: tuple[str, ...], ref: str, fork: str = "") -> list[WorkflowRun]:
    """This workflow's last runs on a branch or a commit, newest first. A fork's only if named."""
    if not api.job.workflow:
        raise GitHubError("the workflow's file was not found")
    query = {"head_sha" if re.fullmatch("[0-9a-f]{40}", ref) else "branch": ref, "per_page": "100"}
    query |= {} if events[1:] else {"event": events[0]}
    listed = api.get(f"actions/workflows/{quote(api.job.workflow.name)}/runs", **query)
    runs = (
        WorkflowRun(run["id"], run.get("created_at", ""), run.get("head_sha", ""))
        for run in listed["workflow_runs"]
        # A fork can name its branch and its artifacts as it likes.
        if run["event"] in events
        and (run["head_repository"] or {}).get("full_name") == (fork or api.job.repository)
    )
    return sorted(runs, reverse=True)


def artifacts_of(api: Api, run: WorkflowRun) -> list[Artifact]:
    """judgecal's, less those that have expired."""
    url = f"/repos/{api.job.repository}/actions/runs/{run.id}/artifacts"
    listed = PaginatedList(ListedArtifact, api.repo.requester, url, None, list_item="artifacts")
    with calling_github():
        return [
            Artifact(each.id, each.size_in_bytes or 0, named[1], named[2])
            for each in listed
            if (named := _NAME.fullmatch(each.name)) and not each.expired
        ]
