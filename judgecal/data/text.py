"""Opens a file as text, in the encoding that chardet finds or the `encoding` setting gives."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import BinaryIO, NamedTuple, TextIO

from judgecal.core.limits import MAX_FILE_BYTES, MB
from judgecal.core.specs import CodePage, InputFile
from judgecal.errors import InputError

_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
_CODE_PAGES = (*(f"cp{n}" for n in range(1250, 1258)), "mac-roman")
_CODE_PAGES += ("cp874", "cp932", "cp949", "gb18030", "big5hkscs")
# Confidence is likeness to a language's prose, not a probability. Windows-1252 with few accents
# scores near 0, so a weaker guess is still used where it gives the same text as Windows-1252.
_MIN_CONFIDENCE = 0.2
_NON_ASCII_WORD = re.compile(r'[^\s,;"]{0,20}[^\0-\x7f][^\s,;"]*', re.ASCII)
_REMEDY = "Save it as UTF-8, or set `encoding` to its code page, such as cp1252 or mac-roman."


class Decoded(NamedTuple):
    text: str
    code_page: CodePage | None  # None unless it was guessed.


def read_text(file: InputFile, limit: int = MAX_FILE_BYTES) -> Decoded:
    with reading(file, limit), open_text(file) as (stream, code_page):
        return Decoded(stream.read(), code_page)


@contextmanager
def reading(file: InputFile, limit: int = MAX_FILE_BYTES) -> Iterator[None]:
    """Checks that the file is there and not too large, and explains a failure to read it."""
    try:
        if not file.path.is_file():
            problem = "is not a file" if file.path.exists() else "does not exist"
            raise InputError(f"{file} {problem}. Check the path.")
        if file.path.stat().st_size > limit:
            raise InputError(f"{file} is over the limit of {limit // MB} MB. Use a smaller file.")
        yield
    except OSError as error:
        raise InputError(f"{file} cannot be read: {error.strerror}.") from error


@contextmanager
def open_text(file: InputFile) -> Iterator[tuple[TextIO, CodePage | None]]:
    """Opens the file with its line ends untouched, and gives its code page if that was guessed."""
    with file.path.open("rb") as content:
        encoding, code_page = choose_encoding(file, content)
    try:
        with file.path.open(encoding=encoding, newline="") as stream:
            yield stream, code_page
    except UnicodeError as error:
        near = b""
        if isinstance(error, UnicodeDecodeError):
            near = error.object[max(error.start - 60, 0) : error.end + 20]
        raise InputError(
            f"{file} has bytes that are not valid {encoding}. {_REMEDY}",
            near.decode(encoding, "backslashreplace"),
        ) from error


def choose_encoding(file: InputFile, stream: BinaryIO) -> tuple[str, CodePage | None]:
    import chardet

    # chardet scores only the start of its input, so it gets the first blocks that are not ASCII,
    # wherever they are. Their size keeps UTF-16 and UTF-32 aligned.
    chunks = (chunk for chunk in iter(lambda: stream.read(2**16), b"") if not chunk.isascii())
    blocks = (chunk[at : at + 128] for chunk in chunks for at in range(0, len(chunk), 128))
    evidence = b"".join(islice((block for block in blocks if not block.isascii()), 8))
    guess = chardet.detect(evidence, include_encodings=_UNICODE + _CODE_PAGES, compat_names=False)
    encoding = guess["encoding"]
    if encoding in _UNICODE:
        return encoding, None
    if file.encoding or not encoding:
        return file.encoding or "utf-8", None
    words = _NON_ASCII_WORD.findall(evidence.decode(encoding, "ignore"))
    sample = " ".join(dict.fromkeys(words))[:80]
    # For markup, chardet trusts a declared charset, which here would be only an item's text.
    is_likely = guess["confidence"] >= _MIN_CONFIDENCE and guess["mime_type"] == "text/plain"
    stream.seek(0)
    doubtful = b"" if is_likely else stream.read()
    if not doubtful.decode("utf-8", "ignore").isascii():
        return "utf-8", None  # It holds UTF-8 and is damaged. Reading it shows where.
    if doubtful.decode(encoding, "replace") != doubtful.decode("cp1252", "replace"):
        raise InputError(
            f"{file} is not UTF-8, and its code page is unclear. {_REMEDY}",
            f"Read as {encoding}: {sample}",
        )
    return encoding, CodePage(encoding, sample)
