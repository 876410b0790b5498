"""Items as cards, with their images."""

from collections.abc import Iterable
from dataclasses import replace

from judgecal.core.images import Image
from judgecal.core.items import Dataset, Item
from judgecal.prompts.images import ItemImages
from judgecal.report.card import Card, card, picture


def card_with_images(item: Item, data: Dataset, columns: Iterable[str]) -> Card:
    """Looks at this item alone, so that its cost does not grow with the file."""
    images = ItemImages(replace(data, items=[item]))
    shown = card(images.marked(item), list(columns))
    texts = [shown["input"], *shown["outputs"], *(text for _, text in shown.get("context", ()))]
    if found := images.marked_in(texts):
        shown["images"] = {
            mark: picture(each) if isinstance(each, Image) else f"Not shown: {each.message}"
            for mark, each in found.items()
        }
    return shown
