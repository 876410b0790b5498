"""Finds each labelled row's partner in another file, or refuses a key that cannot be trusted."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, product
from typing import NamedTuple

from judgecal.core.names import fold, listing
from judgecal.data.keys import is_same_input, is_same_output, text_key
from judgecal.errors import InputError

FEWEST_MATCHES = 0.1
"""A key must match over this share of the shorter file's rows."""
_BY_TEXT = "input and output"
_OTHER_KEY = "set `id-column` to another key, or to none to join by input and output"


@dataclass(frozen=True)
class Side:
    """A file's rows, column by column. A text or an id that a row lacks is empty."""

    name: str
    places: Sequence[str]
    ids: dict[str, list[str]]
    """By column, the likeliest first."""
    inputs: list[str] | None
    outputs: list[list[str]]

    @property
    def has_text(self) -> bool:
        return bool(self.inputs and self.outputs)


class Match(NamedTuple):
    key: str
    """What it is called in messages."""
    own: Sequence[Hashable]
    other: Sequence[Hashable]
    rows: list[int | None]
    """For each row of the first file, its partner in the second."""


Cells = Mapping[str, str]
Content = Callable[[int], Hashable]
"""What a row of the second file has to give. Something false if it has nothing."""


def match(own: Side, other: Side, content: Content, *, is_told: bool) -> Match:
    """By the likeliest ids that match. If the user `is_told` the key, text is no way round it."""
    pairs = sorted(product(own.ids, other.ids), key=lambda pair: fold(pair[0]) != fold(pair[1]))
    tried = [_look_up(_called(a, b), own.ids[a], other.ids[b]) for a, b in pairs]
    if usable := [each for each in tried if _is_usable(each)]:
        best = _checked(usable[0], own, other, content)
        for rival in _sound(usable[1:], own, other, content):
            _refuse_rival(best, rival, own, other)
        return best
    # Ids of other names may be of another kind, such as a tool's own for each trace.
    should_match = pairs and (is_told or fold(pairs[0][0]) == fold(pairs[0][1]))
    if own.has_text and other.has_text and not should_match:
        tried.append(by_text := _look_up(_BY_TEXT, *_text_keys(own, other)))
        if _is_usable(by_text):
            return _checked(by_text, own, other, content)
    if tried:
        raise _too_few(tried[0], own, other)
    raise InputError(
        f"{own.name} and {other.name} cannot be joined. Both need an id, or else both the input "
        "and the output. Set `id-column`, or `input-column` and `output-column`.",
        "\n".join(f"Ids of {each.name}. {listing(each.ids)}" for each in (own, other) if each.ids),
    )


def match_run(
    own: Side, other: Side, own_cells: Sequence[Cells], other_cells: Sequence[Cells]
) -> Match | None:
    """With a file of `judgecal run`, which has all that each item had. None where ids serve.

    Rows of the same text are told apart by their other columns, and true copies pair off in order.
    """
    for name, ids in own.ids.items():
        is_unique = len(set(ids)) == len(ids) and all(ids)
        if is_unique and any(_is_usable(_look_up(name, ids, e)) for e in other.ids.values()):
            return None
    ours, theirs = (set(chain.from_iterable(cells)) for cells in (own_cells, other_cells))
    shared = sorted(ours & theirs - other.ids.keys() - own.ids.keys())
    if not (own.outputs or own.inputs or shared) or len(own.outputs) not in (0, len(other.outputs)):
        return None
    has_inputs = bool(own.inputs and other.inputs)
    sides = [
        replace(side, inputs=side.inputs if has_inputs else ["-"] * len(side.places))
        for side in (own, other if own.outputs else replace(other, outputs=[]))
    ]
    own_texts, other_texts = _text_keys(*sides)
    repeated = {text for text, copies in Counter(other_texts).items() if copies > 1}

    def keys(texts: Sequence[Hashable], cells: Sequence[Cells]) -> list[Hashable]:
        copies: Counter[Hashable] = Counter()
        found = list(texts)
        for at in (at for at, text in enumerate(texts) if text in repeated):
            key = texts[at], *(text_key(cells[at].get(name, "")) for name in shared)
            copies[key] += 1
            found[at] = (*key, copies[key])
        return found

    found = _look_up(_BY_TEXT, keys(own_texts, own_cells), keys(other_texts, other_cells))
    return found if _is_usable(found) else None


def _called(first: str, second: str) -> str:
    return f"`{first}`" if fold(first) == fold(second) else f"`{first}` and `{second}`"


def _text_keys(*sides: Side) -> list[list[Hashable]]:
    """Tidying text is slow, so it is done only to rows that have no exact partner."""
    own, other = (list(zip(side.inputs or (), *side.outputs, strict=True)) for side in sides)
    exact = set(filter(any, own)).intersection(other)

    def tidied(row: tuple[str, ...]) -> Hashable:
        return key if any(key := tuple(map(text_key, row))) else ""

    return [[row if row in exact else tidied(row) for row in rows] for rows in (own, other)]


def _look_up(key: str, own: Sequence[Hashable], other: Sequence[Hashable]) -> Match:
    index = dict(zip(reversed(other), range(len(other) - 1, -1, -1), strict=True))
    index.pop("", None)
    return Match(key, own, other, list(map(index.get, own)))


def _is_usable(found: Match) -> bool:
    matched = len(found.rows) - found.rows.count(None)
    return matched > FEWEST_MATCHES * min(len(found.own), len(found.other))


def _sound(found: Sequence[Match], own: Side, other: Side, content: Content) -> Iterator[Match]:
    for each in found:
        with suppress(InputError):
            yield _checked(each, own, other, content)


def _checked(found: Match, own: Side, other: Side, content: Content) -> Match:
    _refuse_repeats(found, own, other)
    found = _settle_copies(found, other, content)
    if found.key != _BY_TEXT:
        _refuse_other_texts(found, own, other)
    return found


def _refuse_repeats(found: Match, own: Side, other: Side) -> None:
    """Copies of a text are separate items, so each needs a row in the other file."""
    partners = [row for row in found.rows if row is not None]
    if len(set(partners)) == len(partners):
        return
    available = Counter(found.other if found.key == _BY_TEXT else set(found.other))
    for key, count in Counter(found.own).items():
        if key and count > available[key] > 0:
            first = found.own.index(key)
            second = found.own.index(key, first + 1)
            raise InputError(
                f"{own.name}, {own.places[first]} and {own.places[second]} have the same "
                f"{found.key}, so the join with {other.name} is ambiguous. If each row is a vote, "
                f"set `annotator-id-column`. If not, {_remedy(found)}.",
                _shown(key),
            )


def _settle_copies(found: Match, other: Side, content: Content) -> Match:
    """Rows with one key must agree, but for those that have nothing to give."""
    if len(set(found.other)) == len(found.other):
        return found
    wanted, counts = set(found.own) - {""}, Counter(found.other)
    chosen: dict[Hashable, int] = {}
    for row, key in enumerate(found.other):
        if counts[key] > 1 and key in wanted and (given := content(row)):
            first = chosen.setdefault(key, row)
            if given != content(first):
                raise InputError(
                    f"{other.name}, {other.places[first]} and {other.places[row]} differ but have "
                    f"the same {found.key}, so the join is ambiguous. Remove one, or "
                    f"{_remedy(found)}.",
                    _shown(key),
                )
    return found._replace(rows=list(map(chosen.get, found.own, found.rows)))


def _refuse_other_texts(found: Match, own: Side, other: Side) -> None:
    compared = [("input", own.inputs or [], other.inputs or [], is_same_input)]
    if len(own.outputs) == len(other.outputs):
        pairs = zip(own.outputs, other.outputs, strict=True)
        compared += [("output", ours, theirs, is_same_output) for ours, theirs in pairs]
    for role, ours, theirs, is_same in compared:
        for at, row in enumerate(found.rows if ours and theirs else ()):
            if row is None or ours[at] == theirs[row]:
                continue
            if ours[at].strip() and theirs[row].strip() and not is_same(ours[at], theirs[row]):
                raise InputError(
                    f"By {found.key}, {own.name}, {own.places[at]} is {other.name}, "
                    f"{other.places[row]}, but their {role}s differ. A label holds only for the "
                    f"text that was labelled. Correct the file or `{role}-column`, or "
                    f"{_OTHER_KEY}.",
                    "\n".join(map(_shown, (found.own[at], ours[at], theirs[row]))),
                )


def _refuse_rival(best: Match, rival: Match, own: Side, other: Side) -> None:
    for at, (first, second) in enumerate(zip(best.rows, rival.rows, strict=True)):
        if first is not None and second is not None and first != second:
            raise InputError(
                f"{own.name}, {own.places[at]} is {other.name}, {other.places[first]} by "
                f"{best.key}, but {other.places[second]} by {rival.key}. Set `id-column`.",
                f"{_shown(best.own[at])}\n{_shown(rival.own[at])}",
            )


def _too_few(found: Match, own: Side, other: Side) -> InputError:
    shared = set(found.own) & set(found.other) - {""}
    examples = (
        f"{side.name}: {_shown(next((key for key in keys if key and key not in shared), ''))}"
        for side, keys in ((own, found.own), (other, found.other))
    )
    return InputError(
        f"By {found.key}, {len(shared):,} of the {len(found.own):,} items of {own.name} are in "
        f"{other.name}. Check that the files are about the same items, or {_remedy(found)}.",
        "\n".join(examples),
    )


def _remedy(found: Match) -> str:
    return "give both files an id for each item" if found.key == _BY_TEXT else _OTHER_KEY


def _shown(key: Hashable) -> str:
    return " / ".join(
        text_key(each)[:100] for each in (key if isinstance(key, tuple) else [str(key)])
    )
