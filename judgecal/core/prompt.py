"""A parsed prompt file, and the chat messages that it holds."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Prompt:
    name: str
    text: str
    """The whole file."""
    body: str
    """The end of `text`, after the front matter."""
    front_matter: Mapping[str, str]
    """Values as typed, by the names of their settings, with underscores."""
    messages: tuple[Message, ...]
    """The body as it is sent, before any placeholder is filled."""
    is_chat: bool
    notes: tuple[str, ...] = ()

    @property
    def instructions(self) -> str:
        return "\n\n".join(message.content for message in self.messages)
