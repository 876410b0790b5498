"""Copies an item's image files to the label file's folder, where their paths then start."""

from dataclasses import replace
from pathlib import Path

from judgecal.core.items import Dataset, Item
from judgecal.errors import InputError
from judgecal.labelling import disk
from judgecal.prompts.image_files import inside
from judgecal.prompts.images import ItemImages


def copy_images(item: Item, data: Dataset, folder: Path) -> None:
    """Each keeps its path, so that the item's text stays as it is."""
    if not folder.samefile(data.folder) and (images := ItemImages(replace(data, items=[item]))):
        images.marked(item)
        for name in sorted(images.files):
            source, target = inside(data.folder, name), inside(folder, name)
            assert source
            content = source.read_bytes()
            if not target or (target.exists() and target.read_bytes() != content):
                raise InputError(
                    f"In the label file's folder, an image of {data.source}, {item.place} cannot "
                    "have the same path. Keep the label file in the folder of `data`.",
                    name,
                )
            if not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                disk.replace(target, content, b"")
