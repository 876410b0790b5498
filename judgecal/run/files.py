"""Writes and removes only files that judgecal wrote, and that are still as it wrote them.

Each folder that it writes in has a hidden list of those files' checksums.
"""

import errno
import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

CHECKSUMS = ".judgecal-files"
_HEADER = "# The files that judgecal wrote here. It replaces them only while they are unchanged."


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content(path: Path) -> Iterator[bytes]:
    """A file's bytes in large chunks, as `write` takes them."""
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")


def is_ours(path: Path) -> bool:
    if not path.is_file() or path.is_symlink():
        return False
    # Where names ignore case, the probe's REPORT.md is a check's report.md.
    return _entry(path, path).casefold() in map(str.casefold, _entries(path.parent))


def is_among(path: Path, others: Iterable[Path]) -> bool:
    """Whether it is one of those files, under any name."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)


def prepare(folder: Path) -> None:
    """Makes the folder and its list, which also shows that it can be written in."""
    folder.mkdir(parents=True, exist_ok=True)
    _save(folder, _entries(folder))


def record_checksum(path: Path, *versions: Path) -> None:
    """Lists the file as ours, with its present content or that of any of `versions`."""
    others = {each for each in _entries(path.parent) if each.partition(" ")[2] != path.name}
    _save(path.parent, others | {_entry(path, each) for each in (path, *versions) if each.exists()})


def remove(path: Path) -> None:
    """Leaves any other file alone."""
    if is_ours(path):
        path.unlink()


def write(path: Path, chunks: Iterable[bytes], *, keeps_part: bool = False) -> None:
    """Replaces the file in one step, and raises FileExistsError if it is not ours.

    With `keeps_part`, a write that fails is kept if it got further than the file's last content.
    """
    if os.path.lexists(path) and not is_ours(path):
        raise FileExistsError(errno.EEXIST, "Another file has that name", str(path))
    prepare(path.parent)
    part = path.with_name(f".judgecal-{path.name}.part")
    part.unlink(missing_ok=True)
    try:
        with part.open("xb") as file:
            file.writelines(chunks)
        _replace(path, part)
    except BaseException:
        with suppress(OSError):
            if keeps_part and part.stat().st_size > (path.stat().st_size if path.exists() else 0):
                _replace(path, part)
        part.unlink(missing_ok=True)
        raise


def _replace(path: Path, part: Path) -> None:
    record_checksum(path, part)  # first, so that a kill leaves no file unlisted
    part.replace(path)


def _entry(path: Path, version: Path) -> str:
    return f"{checksum(version)} {path.name}"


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
