"""The items that a judge is shown. Their labels are kept apart, in `scales.labels`."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from judgecal.core.names import context
from judgecal.core.run_record import RunRecord
from judgecal.core.specs import CodePage


class Item(NamedTuple):
    """All that a judge may see of one row."""

    id: str
    """Unique in its file."""
    place: str
    """Where it stands in its file, such as "line 12"."""
    input: str
    outputs: tuple[str, ...]
    """One output, or a pair's two. Swapping or padding an item replaces only these."""
    fields: Mapping[str, str] = {}
    """The other columns, for placeholders and Python judges."""

    @property
    def usual_text(self) -> str:
        """What a judge is taken to see where nothing says otherwise: input, output and context."""
        others = context(self.fields).values() if self.fields else ()
        return "\n".join([self.input, *self.outputs, *others])


def item_keys(items: Iterable[Item]) -> list[str]:
    """Digests by which a later run knows the same items, wherever they stand in their file."""
    copies: Counter[str] = Counter()
    keys = []
    for item in items:
        text = item.usual_text if item.input or any(item.outputs) else item.id
        key = hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:12]
        keys.append(f"{key}{copies[key] or ''}")
        copies[key] += 1
    return keys


@dataclass(frozen=True)
class Columns:
    """Which of a file's columns, or dotted paths, holds what."""

    id: str | None = None
    input: str | None = None
    outputs: tuple[str, ...] = ()
    label: str | None = None
    annotators: tuple[str, ...] = ()
    verdict: str | None = None
    swapped: str | None = None
    hidden: tuple[str, ...] = ()
    """All that hold a label or a verdict, used or not. No item has them."""
    keys: tuple[str, ...] = ()
    """All that may identify an item, the likeliest first."""
    annotator_id: str | None = None
    """Who voted, where there may be a row for each vote."""
    notes: tuple[str, ...] = ()
    """People's reasons for their labels."""

    def by_role(self) -> dict[str, str]:
        roles = {
            "input": self.input,
            "output": " and ".join(self.outputs),
            "label": self.label,
            "annotators": ", ".join(self.annotators),
        }
        return {role: name for role, name in roles.items() if name}


@dataclass(frozen=True)
class Recording:
    """What one judge said elsewhere, by item id. An item that is absent was not recorded."""

    column: str
    replies: Mapping[str, Mapping[str, str]]
    """By variant first."""
    reasons: Mapping[str, str] = field(default_factory=dict)
    errors: Mapping[str, str] = field(default_factory=dict)
    beside: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """The other columns of its rows, which may tell of a failed call."""
    scores: Mapping[str, str] = field(default_factory=dict)
    """The numbers behind its verdicts, which take their place where scores are measured."""
    run: RunRecord | None = None
    """For a file of `judgecal run`. Its whole rows are then in `beside`."""


@dataclass(frozen=True)
class Clusters:
    """Which items are not independent of each other."""

    keys: Mapping[str, str] = field(default_factory=dict)
    """By item id, the value that it shares with others. The rest stand alone."""
    column: str | None = None
    """None for the input."""
    are_too_few: bool = False
    """Whether items share so few values that all are taken to stand alone."""


@dataclass(frozen=True)
class Dataset:
    source: str
    items: Sequence[Item]
    columns: Columns = Columns()
    recorded: Mapping[str, Recording] = field(default_factory=dict)
    """By `JudgeSpec.recording`."""
    code_page: CodePage | None = None
    notes: tuple[str, ...] = ()
    """Worth knowing, such as repeated ids. They name places and never quote the file."""
    warnings: tuple[str, ...] = ()
    """Reasons to doubt the result, such as one item with two labels. They become caveats."""
    folder: Path = Path()
    """Where the paths of its images start."""
    is_sheet: bool = False
    """Whether its file can hold only text, where JSON has lists and objects too."""
    clusters: Clusters | None = None
    """Found once, when the items to judge are chosen, so that every part has the same."""
    without_text: tuple[str, ...] = ()
    """The places of labelled rows that are no items, since `data` lacks them."""

    def field_names(self) -> list[str]:
        """The other columns that any item has."""
        return list(dict.fromkeys(name for item in self.items for name in item.fields))
