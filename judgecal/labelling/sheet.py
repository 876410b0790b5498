"""Adds the next items to a label file as blank rows, for people to fill in with a spreadsheet."""

import random
from collections.abc import Iterator
from itertools import islice

from judgecal.core.numbers import count
from judgecal.core.specs import InputFile
from judgecal.errors import InputError
from judgecal.labelling.file import LabelFile
from judgecal.labelling.formats.workbook import MAX_CELL, fits_excel
from judgecal.labelling.pool import Pool
from judgecal.run.files import is_among
from judgecal.run.unlabelled import Unlabelled
from judgecal.scales.base import Scale
from judgecal.scales.words import normalize


def check_sheet(file: LabelFile, loaded: Unlabelled) -> None:
    """Refuses, before any judge is asked, a file that would not make a blind sheet."""
    if not file.is_sheet:
        raise InputError("--sheet is for a spreadsheet. Set `labels` to a .csv or .xlsx file.")
    spec = loaded.project.checks[0].data
    assert spec
    others = (
        e.path for e in (spec.source, spec.verdicts, spec.verdicts_b) if isinstance(e, InputFile)
    )
    if is_among(file.file.path, others):
        raise InputError(
            "--sheet copies items from one file to another. Set `data` to the items, and "
            "`labels` to a .csv or .xlsx file of its own."
        )


def add_to_sheet(file: LabelFile, pool: Pool, size: int, annotator: str) -> list[str]:
    """Returns what to tell the user, a sentence at a time."""
    loaded, votes = pool.loaded, file.votes()
    queue = pool.queue(votes, annotator)
    taken = {vote.item.id for vote in votes if vote.item and (vote.labels or vote.code)}
    chosen = list(islice((each for each in queue if each.item.id not in taken), size))
    # The queue takes the verdicts in turn, so its order would show them.
    random.Random(" ".join(each.code for each in chosen)).shuffle(chosen)
    is_whole = len(pool.items) == len(loaded.data.items)
    none_left = "It has every item of the pool." + " Raise `sample` for more." * (not is_whole)
    if not (added := file.add_blank(chosen, annotator) if chosen else 0):
        return [f"Nothing was added to {file.file}. {none_left}"]
    lines = [f"Added {count(added, 'item')} to {file.file}."]
    if added < size:
        lines.append(none_left)
    if (blank := sum(not vote.labels for vote in file.votes())) > added:
        lines.append(f"With the earlier ones, {blank:,} rows now have no label.")
    if not all(
        fits_excel(text) for each in chosen for text in file.layout.cells(each.item).values()
    ):
        lines.append(
            f"Some cells are over Excel's limit of {MAX_CELL:,} characters. Excel would cut them, "
            "so use LibreOffice, or leave out --sheet to label in a browser."
        )
    for criterion, column in file.layout.labels.items():
        words = _what_to_type(loaded.scales[criterion], file.words(criterion))
        lines.append(f"In the column `{column}`, type {words}.")
    return [*lines, "Leave the other columns as they are. A row left blank is not counted."]


def _what_to_type(scale: Scale, words: list[str]) -> str:
    if scale.bounds:
        return "a number from {:g} to {:g}".format(*scale.bounds)
    *others, last = _explained(scale, words)
    return f"{', '.join(others)} or {last}"


def _explained(scale: Scale, words: list[str]) -> Iterator[str]:
    for word, name in zip(words, scale.classes, strict=True):
        yield word if normalize(word) == normalize(name) else f"{word} (for {name})"
