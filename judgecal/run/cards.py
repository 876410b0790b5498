"""Items as cards, with their images."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import replace

from judgecal.core.images import Image, without_images
from judgecal.core.items import Dataset, Item
from judgecal.core.limits import MAX_PAGE_IMAGE_BYTES, MB
from judgecal.errors import InputError, MissingImageError
from judgecal.prompts.images import ItemImages, may_hold_images
from judgecal.report.card import Card, card

_LONGEST_SIDE = 1280
_SMALL_BYTES = 100_000


def card_with_images(
    item: Item,
    data: Dataset,
    columns: Sequence[str],
    url: Callable[[Image], str] = lambda image: image.url,
) -> Card:
    """Looks at this item alone, so that its cost does not grow with the file."""
    if not may_hold_images(item):
        return card(item, columns)

    def source(found: Image | InputError) -> str:
        if isinstance(found, Image):
            return f"{found.url} (an image that is not fetched)" if found.is_remote else url(found)
        why = "no such image file" if isinstance(found, MissingImageError) else found.message
        return f"{found.excerpt} ({why})".lstrip()

    images = ItemImages(replace(data, items=[item]))
    shown = card(images.marked(item), columns)
    texts = [shown["input"], *shown["outputs"], *(text for _, text in shown.get("context", ()))]
    if marked := images.marked_in(texts):
        shown["images"] = {mark: source(found) for mark, found in marked.items()}
    return shown


class PageCards:
    """Cards for report.html, which holds smaller copies of the images, up to a limit."""

    def __init__(self, *, shows_images: bool) -> None:
        self._shows_images, self._room = shows_images, MAX_PAGE_IMAGE_BYTES
        self._urls: dict[str, str] = {}

    def card(self, item: Item, data: Dataset, columns: Sequence[str]) -> Card:
        if self._shows_images and self._room > 0:
            return card_with_images(item, data, columns, self._url)
        if not may_hold_images(item):
            return card(item, columns)
        bare = item._replace(
            input=without_images(item.input),
            outputs=tuple(map(without_images, item.outputs)),
            fields={name: without_images(text) for name, text in item.fields.items()},
        )
        why = "This repository is public, so images are left out unless publish-labels is set."
        if self._shows_images:
            why = f"Its images are left out, as this page holds {MAX_PAGE_IMAGE_BYTES // MB} MB."
        return {**card(bare, columns), "remark": why}

    def _url(self, image: Image) -> str:
        if image.digest not in self._urls:
            self._urls[image.digest] = _smaller(image)
            self._room -= len(self._urls[image.digest])
        return self._urls[image.digest]


def _smaller(image: Image) -> str:
    from PIL import Image as Picture
    from PIL import ImageOps

    if len(data := image.data) <= _SMALL_BYTES:
        return image.url
    file = io.BytesIO()
    try:
        with Picture.open(io.BytesIO(base64.b64decode(data))) as picture:
            picture.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
            ImageOps.exif_transpose(picture).save(file, "WEBP", method=0)
    except (OSError, ValueError):  # Its header was sound, which is all that was checked.
        return "(a damaged image)"
    return f"data:image/webp;base64,{base64.b64encode(file.getvalue()).decode()}"
