"""What is known of the plain table that is made of another tool's file."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from judgecal.core.run_record import RunRecord


class VerdictColumns(NamedTuple):
    """Where one metric of a judge stands. Each field is a column's name."""

    verdict: str
    """Holds a verdict or a score, or a JSON list of them where the judge was asked again."""
    reasoning: str | None = None
    error: str | None = None
    """Filled where the call failed. The verdict is then empty."""
    output: str | None = None
    """What was judged, where a file holds the outputs of several providers or epochs."""
    score: str | None = None
    """The judge's number, where the verdict is a word. It is read only if the user names it."""


@dataclass(frozen=True)
class Export:
    """What an importer knows of another tool's file. Nothing else in it is a label or a verdict."""

    tool: str
    verdicts: Mapping[str, VerdictColumns] = field(default_factory=dict)
    """A judge's columns, by the metric's name. They are never people's labels."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """People's columns, by the question's name. A metric may have the same name."""
    annotator: str | None = None
    """Who voted, if there is a row for each vote. An item's rows agree in all but the labels."""
    ids: tuple[str, ...] = ()
    """The columns that may identify an item, the likeliest first. Some cells may be empty."""
    input: str | None = None
    output: str | None = None
    notes: tuple[str, ...] = ()
    """Columns of people's free text. Like labels, they differ between an item's rows."""
    caveats: tuple[str, ...] = ()
    hidden: tuple[str, ...] = ()
    """Any other columns that are about the judge."""
    run: RunRecord | None = None
    """For a file of `judgecal run`."""
