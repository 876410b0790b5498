"""Writes and removes only files that judgecal wrote, and that are still as it wrote them.

Each folder that it writes in has a hidden list of those files' checksums.
"""

import hashlib
import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

CHECKSUMS = ".judgecal-files"
_HEADER = "# The files that judgecal wrote here. It replaces them only while they are unchanged."


def is_ours(path: Path) -> bool:
    return path.is_file() and not path.is_symlink() and _entry(path) in _entries(path.parent)


def was_ours(path: Path) -> bool:
    """Whether judgecal wrote a file of this name, which may have been changed since."""
    return any(each.endswith(f" {path.name.casefold()}") for each in _entries(path.parent))


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether it is one of those files, under any name."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def prepare(folder: Path) -> None:
    """Makes the folder and its list, which also shows that it can be written in."""
    folder.mkdir(parents=True, exist_ok=True)
    _save(folder, _entries(folder))


def claim(path: Path) -> None:
    _save(path.parent, _entries(path.parent) | {_entry(path)})


def remove(path: Path) -> None:
    """Leaves any other file alone."""
    if is_ours(path):
        entries = _entries(path.parent) - {_entry(path)}
        path.unlink()
        _save(path.parent, entries)


def write(path: Path, chunks: Iterable[bytes], *, keeps_part: bool = False) -> None:
    """Raises FileExistsError for a file that is not ours. A half-written one is kept on request."""
    prepare(path.parent)
    remove(path)
    file = path.open("xb")
    try:
        with file:
            file.writelines(chunks)
    except BaseException:
        with suppress(OSError):
            claim(path) if keeps_part else path.unlink()
        raise
    claim(path)


def _entry(path: Path) -> str:
    # Where names ignore case, the probe's REPORT.md is a check's report.md.
    with path.open("rb") as file:
        return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {path.name.casefold()}"


def _entries(folder: Path) -> set[str]:
    path = folder / CHECKSUMS
    lines = path.read_text("utf-8", "replace").splitlines() if path.is_file() else []
    return set(lines) - {_HEADER}


def _save(folder: Path, entries: Iterable[str]) -> None:
    """Writes in place, which a full disk still allows, and never through a link."""
    flags = os.O_WRONLY | os.O_CREAT | getattr(os, "O_NOFOLLOW", 0)
    with os.fdopen(os.open(folder / CHECKSUMS, flags, 0o666), "w", encoding="utf-8") as file:
        file.write("".join(f"{line}\n" for line in (_HEADER, *sorted(entries))))
        file.truncate()
