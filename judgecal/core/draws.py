"""How an item was chosen for labelling, and the `sampling_code` that says so in a label file."""

import base64
import hashlib
import re
from itertools import accumulate
from typing import NamedTuple, Self

from judgecal.core.names import SAMPLING
from judgecal.errors import InputError

VERSION = "s1-"
"""Starts a code. Being no number, date or formula, it keeps a spreadsheet from changing one."""
_CODE = re.compile(VERSION + "([a-z2-7]{48})")
_CHECK_BYTES = 4
_FIELD_BYTES = (2, 5, 3, 3, 3, 2, 1, 1, 3, 3)
POOL_DIGITS = 2 * _FIELD_BYTES[1]
RESTORE = "Restore it from an earlier copy of the file, or remove the row."


class Round(NamedTuple):
    """One division of a pool into strata. Other verdicts or other data start another."""

    number: int
    """Higher than that of any round which the label file had before it."""
    pool: str
    pool_size: int
    taken: int
    """The pool's items that the file had already. They are in no stratum."""
    uncoded: int
    """The labelled items that had no code then, in the pool or not."""
    digest: int
    """Of each item's stratum."""
    strata: int


class Draw(NamedTuple):
    round: Round
    stratum: int
    size: int
    """The stratum's."""
    serial: int
    """Unique in the pool."""

    @property
    def code(self) -> str:
        """The check digits also mask the rest, so that two codes of a stratum look unrelated."""
        number, pool, *rest = self.round
        numbers = (number, int(pool, 16), *rest, *self[1:])
        plain = b"".join(map(int.to_bytes, numbers, _FIELD_BYTES))
        check = hashlib.sha256(plain).digest()[:_CHECK_BYTES]
        return VERSION + base64.b32encode(check + _masked(plain, check)).decode().lower()

    @classmethod
    def read(cls, code: str) -> Self | None:
        """None for a code that is damaged."""
        if not (found := _CODE.fullmatch(code.strip().lower())):
            return None
        raw = base64.b32decode(found[1].upper())
        plain = _masked(raw[_CHECK_BYTES:], raw[:_CHECK_BYTES])
        number, pool, *rest, stratum, size, serial = (
            int.from_bytes(plain[end - width : end])
            for width, end in zip(_FIELD_BYTES, accumulate(_FIELD_BYTES), strict=True)
        )
        draw = cls(Round(number, f"{pool:0{POOL_DIGITS}x}", *rest), stratum, size, serial)
        return draw if draw.code == found[0] else None


def _masked(data: bytes, key: bytes) -> bytes:
    mask = hashlib.shake_128(key).digest(len(data))
    return (int.from_bytes(data) ^ int.from_bytes(mask)).to_bytes(len(data))


def read_code(code: str, where: str) -> Draw:
    if draw := Draw.read(code):
        return draw
    version, dash, _ = code.strip().partition("-")
    if version[:1] == VERSION[0] and version[1:].isdigit() and dash and version + dash != VERSION:
        raise InputError(f"{where} has a `{SAMPLING}` from a later release. Upgrade judgecal.")
    raise InputError(f"{where} has a damaged `{SAMPLING}`. {RESTORE}")
