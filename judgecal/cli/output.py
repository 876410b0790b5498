"""Where a command's report goes, and in which form."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from judgecal.results.base import Result

R = TypeVar("R", bound=Result)


class Format(StrEnum):
    markdown = "markdown"
    json = "json"


@dataclass(frozen=True)
class Output:
    format: Format | None = None
    path: Path | None = None

    @property
    def is_json(self) -> bool:
        if self.format:
            return self.format == Format.json
        return self.path is not None and self.path.suffix.lower() == ".json"

    @property
    def is_a_screen(self) -> bool:
        return not self.is_json and not self.path and sys.stdout.isatty()

    def show(self, result: R, to_markdown: Callable[[R], str]) -> None:
        text = result.model_dump_json(indent=2) + "\n" if self.is_json else to_markdown(result)
        if self.path:
            self.path.write_text(text, encoding="utf-8", newline="\n")
        else:
            print(text, end="", flush=True)
