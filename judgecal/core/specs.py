"""What to run. Settings are resolved into these once, and nothing below sees the settings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

Rows = Sequence[Mapping[str, object]]
"""The rows of a label file, in memory."""
JudgeFunction = Callable[..., object]
"""Returns a verdict (True, "pass", "A", 4), a model's raw reply, or a dict with a "verdict"."""


@dataclass(frozen=True)
class InputFile:
    path: Path
    encoding: str | None = None
    """The `encoding` setting."""
    name: str = ""
    """What messages call it, where that is not its path."""

    def __str__(self) -> str:
        return self.name or str(self.path)


@dataclass(frozen=True)
class CodePage:
    """A code page that was guessed for a file, with some of the text as it was read."""

    name: str
    sample: str


@dataclass(frozen=True)
class ModelSpec:
    provider: str
    name: str
    base_url: str | None = field(default=None, repr=False)
    base_url_takes_key: bool = True
    """False where only front matter chose the provider, whose key must not then go there."""
    temperature: float = 0.0
    max_tokens: int | None = None
    reasoning_effort: str | None = None

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


@dataclass(frozen=True)
class RunSpec:
    """The store and the caps, which all the checks of a run share."""

    cache: Path | None = None
    no_cache: bool = False
    offline: bool = False
    dry_run: bool = False
    concurrency: int | None = None
    rpm: float | None = None
    max_calls: int | None = None
    max_cost: float | None = None
