"""Reads and checks one image. Nothing is fetched, or read from outside the labels' folder."""

import base64
import hashlib
import io
import math
import os
import warnings
from pathlib import Path

from judgecal.core.images import Image
from judgecal.core.limits import MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS, MB
from judgecal.errors import InputError, MissingImageError


class NoImageError(InputError):
    """The bytes are not an image that the providers take."""


def exists(folder: Path, name: str) -> bool:
    path = inside(folder, name)
    return bool(path and os.path.isfile(path))  # noqa: PTH113  Path raises for a long name.


def inside(folder: Path, name: str) -> Path | None:
    if "\0" in name:
        return None
    path = Path(os.path.realpath(folder / name.replace("\\", "/")))
    return path if path.is_relative_to(os.path.realpath(folder)) else None


def from_file(folder: Path, name: str, detail: str | None) -> Image:
    path, quoted = inside(folder, name), name[:200]
    if not path:
        raise InputError(
            "an image lies outside the label file's folder. Move it there, and give its path "
            "from that folder.",
            quoted,
        )
    if not exists(folder, name):
        raise MissingImageError(
            f"an image file is missing. Paths start at the label file's folder, {folder}{os.sep}. "
            "A run's artifact holds no images: to replay it, copy them there.",
            quoted,
        )
    try:
        with path.open("rb") as file:
            return _checked(file.read(MAX_IMAGE_BYTES + 1), path, detail, quoted)
    except OSError as error:
        raise InputError(f"an image cannot be read: {error.strerror}.", quoted) from error


def from_base64(text: str, detail: str | None) -> Image:
    packed = "".join(text.split()).rstrip("=")
    packed += "=" * (-len(packed) % 4)
    try:
        content = base64.b64decode(packed, validate=True)
    except ValueError:
        content = b""
    return _checked(content, packed, detail, "")


def from_address(url: str, detail: str | None) -> Image:
    """The provider fetches it, so it is known by its address and taken to be of the top size."""
    side = math.isqrt(MAX_IMAGE_PIXELS)
    return Image(_digest(url.encode(), detail), "", side, side, url, detail)


def _checked(content: bytes, source: Path | str, detail: str | None, name: str) -> Image:
    import PIL.Image

    too_large = InputError(
        f"an image is over the limit of {MAX_IMAGE_BYTES // MB} MB or {MAX_IMAGE_PIXELS:,} pixels. "
        "Shrink it.",
        name,
    )
    if len(content) > MAX_IMAGE_BYTES:
        raise too_large
    try:
        with warnings.catch_warnings(action="ignore"):
            opened = PIL.Image.open(io.BytesIO(content), formats=("PNG", "JPEG", "GIF", "WEBP"))
            opened.verify()
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    except (OSError, SyntaxError, ValueError):
        raise NoImageError(
            "an image is damaged, or is not PNG, JPEG, GIF or WebP. Save it as one of those; if it "
            "is in Git LFS, fetch it.",
            name,
        ) from None
    if opened.width * opened.height > MAX_IMAGE_PIXELS:
        raise too_large
    kind = "jpeg" if opened.format == "MPO" else str(opened.format).lower()  # as phones save JPEG
    return Image(_digest(content, detail), f"image/{kind}", *opened.size, source, detail)


def _digest(content: bytes, detail: str | None) -> str:
    return hashlib.sha256(f"{detail}\0".encode() + content).hexdigest()
