"""Reads the `sampling_code` column, which says how each item was chosen for labelling."""

from collections.abc import Iterable, Mapping, Sequence

from judgecal.core.draws import RESTORE, Draw, read_code
from judgecal.core.items import Item
from judgecal.core.names import SAMPLING
from judgecal.data.keys import text_key, texts
from judgecal.data.labels import MISSING
from judgecal.data.lookup import find
from judgecal.data.rows import RawTable
from judgecal.errors import InputError


def read_draws(table: RawTable, groups: Iterable[list[int]]) -> dict[int, tuple[Draw, ...]]:
    """By the item's place in `groups`, which has the rows of each. One row's code serves all."""
    if not (column := find(table, SAMPLING)):
        return {}
    draws = {}
    for at, (row, code) in enumerate(zip(table.rows, texts(table, column), strict=True)):
        if code.strip() and code.strip().casefold() not in MISSING:
            draws[at] = read_code(code, f"{table.name}, {row.place}")
    found = (sorted({draws[row] for row in rows if row in draws}) for rows in groups)
    return {at: tuple(each) for at, each in enumerate(found) if each}


def refuse_shared(source: str, items: Sequence[Item], draws: Mapping[str, Sequence[Draw]]) -> None:
    """Only copies of one item may have the same code. A cell that was filled down is no draw."""
    firsts: dict[Draw, Item] = {}
    for item in items if draws else ():
        for draw in draws.get(item.id, ()):
            first = firsts.setdefault(draw, item)
            if first is not item and text_key(first.usual_text) != text_key(item.usual_text):
                raise InputError(
                    f"{source}, {item.place} has the `{SAMPLING}` of {first.place}, which is "
                    f"another item. {RESTORE}"
                )
