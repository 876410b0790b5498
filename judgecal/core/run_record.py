"""What a verdict file says of the run that wrote it. It is stored data."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from judgecal.core.reading import ReadingSpec
from judgecal.core.specs import ScaleSpec


@dataclass(frozen=True)
class RunReading:
    """How `judgecal run` read a judge's replies on one criterion."""

    reading: ReadingSpec = field(default_factory=ReadingSpec)
    scale: ScaleSpec = field(default_factory=ScaleSpec)
    """That of the labels, as far as the run knew it."""
    categories: tuple[str, ...] = ()
    votes: int = 1
    only_field: str = ""
    words: Mapping[str, str] = field(default_factory=dict)
    """The judge's words for a pass or a fail, where they are not the usual ones."""
    has_both_orders: bool = False

    def __post_init__(self) -> None:
        """Raises ValueError for what a file has wrong."""
        _ = self.reading.words, self.reading.cut_off


@dataclass(frozen=True)
class RunRecord:
    format: int = 0
    judge: str = ""
    model: str | None = None
    readings: Mapping[str, RunReading] = field(default_factory=dict)
    """By the column of verdicts."""
    warnings: tuple[str, ...] = ()
    columns: int = 0
    """How many were written, so that a file is not replaced once someone has added to it."""
    prompt_digest: str = ""

    @property
    def behaviour(self) -> object:
        return self.judge, self.prompt_digest, self.model, self.readings
