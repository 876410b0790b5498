"""What goes to a model and what comes back, whatever the provider."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from judgecal.core.judgments import Problem
from judgecal.core.prompt import Message


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    temperature: float
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply, where judgecal wrote the prompt."""
    repeat: int = 0
    """Tells apart independent samples of one question."""

    @property
    def rough_tokens(self) -> int:
        return sum(len(message.content) // 4 + 4 for message in self.messages)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    """The answer without separate reasoning; after a failed call, the provider's message."""
    problem: Problem | None = None
    latency: float = 0.0
    model_version: str = ""
    input_tokens: int = 0
    output_tokens: int = 0
