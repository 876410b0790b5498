"""Every item of a check, as the data that the page's script lists, filters and searches.

What the filters need is a few arrays for each check. Texts follow in blocks, which the browser
parses only when it needs one, and which are never all in memory here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import NamedTuple, TypedDict

from pydantic_core import to_json

from judgecal.core.limits import MAX_PAGE_TEXT_BYTES, MB
from judgecal.report.card import Card

_BLOCK = 500
_LEFT_OUT = -1


class Coded(TypedDict):
    """A column with few different values."""

    values: Sequence[str]
    codes: Sequence[int]
    """For each item, a place in `values`, or -1 for none."""


def coded(values: Iterable[str | None]) -> Coded:
    places: dict[str, int] = {}
    codes = [-1 if value is None else places.setdefault(value, len(places)) for value in values]
    return Coded(values=list(places), codes=codes)


class Texts(NamedTuple):
    """How to get an item's texts, by its row."""

    source: str
    """The same for the criteria and models of one check, which share their cards."""
    card: Callable[[int], Card]
    said: Callable[[int], Mapping[str, object]]
    """Its reasonings, votes and note."""


@dataclass(frozen=True)
class Listing:
    check: str
    ids: Sequence[str]
    places: Sequence[str]
    order: Sequence[int]
    """The rows, with those that most need a look first."""
    tags: Mapping[str, Sequence[int]]
    """The rows that have each, such as "too lenient". A row may have several."""
    facts: Mapping[str, Coded]
    """What each item shows, such as its label and its verdict."""
    filters: Mapping[str, Coded]
    """By their keys in the address."""
    annotators: Sequence[str] = ()
    texts: Texts | None = None
    """None where they are withheld."""


def slice_key(column: str) -> str:
    return f"in.{column}"


def listing_scripts(listings: Sequence[Listing]) -> Iterator[bytes]:
    """To follow the page. Past the limit on text, each check keeps that of its first items."""
    records = _Records()
    numbers: dict[str, dict[str, int]] = defaultdict(dict)
    cards = [[_LEFT_OUT] * len(each.ids) for each in listings]
    said = [[_LEFT_OUT] * len(each.ids) for each in listings]
    orders = (each.order if each.texts else () for each in listings)
    turns = (turn for rows in zip_longest(*orders) for turn in enumerate(rows))
    for at, row in turns:
        if records.size > MAX_PAGE_TEXT_BYTES:
            break
        if row is not None and (texts := listings[at].texts):
            known, id_ = numbers[texts.source], listings[at].ids[row]
            if id_ not in known:
                known[id_] = records.add_card(texts.card(row))
            cards[at][row] = known[id_]
            said[at][row] = records.add(texts.said(row))
            yield from records.blocks(_BLOCK)
    yield from records.blocks(1)
    numbers.clear()
    for listing, *places in zip(listings, cards, said, strict=True):
        index = vars(listing) | {"texts": places if listing.texts else None}
        limits = {"block": _BLOCK, "megabytes": MAX_PAGE_TEXT_BYTES // MB}
        yield _script(b"listing", to_json(index | limits))


class _Records:
    """Numbered JSON values. An image that several items have is kept once."""

    def __init__(self) -> None:
        self.size = 0
        self._count = 0
        self._waiting: list[bytes] = []
        self._images: dict[str, int] = {}

    def add(self, value: object) -> int:
        self._waiting.append(to_json(value))
        self._count += 1
        if not isinstance(value, str):  # Images have a limit of their own.
            self.size += len(self._waiting[-1])
        return self._count - 1

    def add_card(self, card: Card) -> int:
        if "images" not in card:
            return self.add(card)
        images = {mark: self._image(each) for mark, each in card["images"].items()}
        return self.add({**card, "images": images})

    def _image(self, source: str) -> int:
        if source not in self._images:
            self._images[source] = self.add(source)
        return self._images[source]

    def blocks(self, fewest: int) -> Iterator[bytes]:
        while len(self._waiting) >= fewest:
            yield _script(b"records", b"[%b]" % b",".join(self._waiting[:_BLOCK]))
            del self._waiting[:_BLOCK]


def _script(kind: bytes, json: bytes) -> bytes:
    """With no `<` in it, nothing can end the element early."""
    safe = json.replace(b"<", rb"\u003c")
    return b'<script type="application/json" class="%b">%b</script>\n' % (kind, safe)
