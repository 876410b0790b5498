"""When a run was made and at which commit. No report but the page has these, so replays match."""

import json
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from judgecal.models.transcript import MANIFEST
from judgecal.results.report import Origin
from judgecal.run.folder import Folder

_GIT_SECONDS = 5


def find_origin(folder: Folder, commit: str = "") -> Origin:
    """A replay has the origin of the run that it replays. Without a `commit`, git is asked."""
    if folder.replays:
        with suppress(OSError, ValueError, KeyError, TypeError):  # The store's folder has none.
            earlier = json.loads((folder.replays / MANIFEST).read_bytes())["origin"]
            return Origin.model_validate(earlier | {"is_replay": True})
    date = f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC"
    if commit or not folder.inputs:
        return Origin(date=date, commit=commit)
    lines = _git_status(folder.inputs[0].parent)
    head = next((line.split()[2] for line in lines if line.startswith("# branch.oid ")), "")
    has_changes = any(not line.startswith("#") for line in lines)
    return Origin(date=date, commit=head if head.isalnum() else "", has_changes=has_changes)


def _git_status(place: Path) -> list[str]:
    """Nothing where there is no git or no repository."""
    status = ["status", "--porcelain=v2", "--branch", "--no-ahead-behind", "--untracked-files=no"]
    try:
        command = ["git", "--no-optional-locks", "-C", str(place), *status]
        done = subprocess.run(command, capture_output=True, timeout=_GIT_SECONDS)
    except (OSError, subprocess.TimeoutExpired):
        return []
    return done.stdout.decode(errors="replace").splitlines()
