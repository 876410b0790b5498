"""A file's bytes as text."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

from judgecal.core.limits import MAX_FILE_BYTES, MB
from judgecal.core.specs import CodePage, InputFile
from judgecal.errors import InputError

_ENCODINGS = {"utf_8": "utf-8-sig", "utf_16": "utf-16", "cp1252": "cp1252"}
_MAX_CHAOS = 0.2


@contextmanager
def reading(path: Path, limit: int = MAX_FILE_BYTES) -> Iterator[None]:
    """Checks that the file is there and not too large, and explains a failure to read it."""
    try:
        if not path.is_file():
            problem = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{path} {problem}. Check the path.")
        if path.stat().st_size > limit:
            raise InputError(f"{path} is over the limit of {limit // MB} MB. Use a smaller file.")
        yield
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        ) from error


def open_text(path: Path) -> TextIO:
    """The file as a stream, with its line ends untouched. Use it inside `reading`."""
    from charset_normalizer import from_path

    fits = from_path(path, cp_isolation=list(_ENCODINGS), threshold=math.inf)
    # Valid Unicode is right however odd its text looks; nearly any bytes are valid Windows-1252.
    best = min(fits, key=lambda fit: fit.encoding == "cp1252", default=None)
    if best is None or (best.encoding == "cp1252" and best.chaos > _MAX_CHAOS):
        raise UnicodeError
    return path.open(encoding=_ENCODINGS[best.encoding], newline="")


class Decoded(NamedTuple):
    text: str
    code_page: CodePage | None
    """None unless it was guessed."""


def read_text(file: InputFile, limit: int = MAX_FILE_BYTES) -> Decoded:
    with reading(file.path, limit), open_text(file.path) as stream:
        return Decoded(stream.read(), None)
