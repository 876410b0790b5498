"""Replaces a file so that no crash, and no other program, loses what is in it."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from judgecal.core.specs import InputFile
from judgecal.errors import InputError


@contextmanager
def locked(file: InputFile) -> Iterator[Path]:
    """Gives the file's real path once no other judgecal is at it. Explains any `OSError`."""
    try:
        path = Path(os.path.realpath(file.path))
        path.parent.mkdir(parents=True, exist_ok=True)
        with _lock(path.parent):
            _part(path).unlink(missing_ok=True)  # as a kill may leave
            yield path
    except OSError as error:
        raise InputError(
            f"{file} cannot be read or written: {error.strerror}. It is unchanged. "
            "If another program has it open, close that, and try again."
        ) from error


def check_writable(file: InputFile, path: Path) -> None:
    """A spreadsheet that has the file open would save over the new labels."""
    for sign in (f"~${path.name}", f".~lock.{path.name}#"):
        if path.with_name(sign).exists():
            raise InputError(
                f"{file} is open in a spreadsheet. Save and close it, and try again. "
                f"If it is not open, delete {sign} beside it."
            )
    with suppress(FileNotFoundError):
        path.open("r+b").close()  # Replacing it would pass over its being read-only.
    tempfile.TemporaryFile(dir=path.parent).close()


def read(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def replace(path: Path, content: bytes, earlier: bytes) -> bool:
    """Returns once the content is on disk, or with False if the file is no longer `earlier`."""
    part = _part(path)
    try:
        with part.open("xb") as stream:
            if path.exists():
                _copy_permissions(path, part)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        if read(path) != earlier:  # Editors take no lock.
            return False
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)
    if sys.platform != "win32":
        with _opened(path.parent, os.O_RDONLY) as folder:
            os.fsync(folder)
    return True


def _part(path: Path) -> Path:
    return path.with_name(f".judgecal-{path.name}.part")


def _copy_permissions(path: Path, part: Path) -> None:
    if sys.platform != "win32":
        for owner in (-1, path.stat().st_uid):  # Anyone in the group may set that much.
            with suppress(PermissionError):
                os.chown(part, owner, path.stat().st_gid)
    shutil.copystat(path, part)


@contextmanager
def _opened(path: Path, flags: int) -> Iterator[int]:
    descriptor = os.open(path, flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _lock(folder: Path) -> Iterator[None]:
    """The folder is locked, since the file is replaced and a lock file would be committed."""
    if sys.platform == "win32":
        import msvcrt

        with _opened(Path(tempfile.gettempdir(), "judgecal.lock"), os.O_CREAT | os.O_RDWR) as lock:
            msvcrt.locking(lock, msvcrt.LK_LOCK, 1)
            yield
    else:
        import fcntl

        with _opened(folder, os.O_RDONLY) as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield
