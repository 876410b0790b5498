"""What goes to a model and what comes back, whatever the provider."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Literal

from judgecal.core.images import Image
from judgecal.core.judgments import Problem
from judgecal.core.prompt import Message, ReplyFormat

Adaptation = Literal[
    "temperature", "cap name", "schema", "reasoning effort", "prompt cache", "litellm", "replayed",
    "system role", "tool",
]  # fmt: skip
"""A way in which a call differed from its request. These words are stored with replies."""
NOTES: dict[Adaptation, str] = {
    "temperature": "The model refused the temperature, so none was sent and it used its own.",
    "cap name": "The model refused the token cap's name, so the cap went under its other name.",
    "schema": "The model refused a JSON schema, so only the prompt asked for JSON.",
    "reasoning effort": "The model refused `reasoning-effort`, so none was sent.",
    "prompt cache": "The model refused the marks for prompt caching, so none were sent.",
    "system role": "The model refused a system message, so its text opened the first user message.",
    "tool": "A local model cannot be made to call a tool, so the tool's schema bound its reply.",
    "replayed": "A gateway answered from its response cache, so repeats were not independent.",
}
USUAL_IMAGE_TOKENS = 1500
"""For an image that the provider shrinks, as most do a large one."""


@dataclass(frozen=True, slots=True)
class Request:
    messages: tuple[Message, ...]
    temperature: float
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply, where judgecal wrote the prompt."""
    repeat: int = 0
    """Tells apart independent samples of one request."""
    extra_body: str | None = None
    """A JSON object to merge into the body."""
    shared_chars: int | None = None
    """The length of `shared_start`, if that is not all but the last message."""
    reply_format: ReplyFormat | None = None
    """The judge's own schema or tool. Unlike `schema`, it is never dropped or changed."""
    images: tuple[Image, ...] = ()
    """One for each of their marks in the messages."""
    unseen_tokens: int = 0
    """The most that a code judge's own images, files and tools can count as."""
    headers: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    """A code judge's own."""
    may_be_blocked: bool = field(default=False, compare=False)
    """Its failure is expected of some servers, so it is final and never stops the run."""

    @property
    def tool(self) -> ReplyFormat | None:
        return self.reply_format if self.reply_format and self.reply_format.kind == "tool" else None

    @property
    def text(self) -> str:
        return "".join(message.content for message in self.messages)

    @property
    def shared_start(self) -> str:
        """The start of `text` that other requests have too, which a provider can cache."""
        if self.shared_chars is None:
            return "".join(message.content for message in self.messages[:-1])
        return self.text[: self.shared_chars]

    @property
    def rough_tokens(self) -> int:
        seen = sum(min(_patches(image), USUAL_IMAGE_TOKENS) for image in self.images)
        defined = len(self.format_text) // 4
        return seen + defined + sum(len(message.content) // 4 + 4 for message in self.messages)

    @property
    def format_text(self) -> str:
        """What the judge's own schema or tool adds to the prompt."""
        own = self.reply_format
        return f"{own.name}{own.description or ''}{own.schema_text or ''}" if own else ""

    def most_hidden_tokens(self, model: str) -> int:
        """The most that its images, and a provider's words about a schema or tool, can count as.

        Some models never shrink an image, and bill up to 2.5 tokens for each patch. Others cut
        even a small one into tiles, which GPT-4o mini counts 33 times over.
        """
        tiled = 50_000 if "4o-mini" in model else 7_000
        seen = sum(max(3 * _patches(image), tiled) for image in self.images)
        return seen + self.unseen_tokens + (1_000 if self.reply_format else 0)

    def without_system_role(self) -> "Request":
        """With the text of each system message at the start of the user message after it."""
        messages: list[Message] = []
        for message in reversed(self.messages):
            if message.role != "system":
                messages.append(message)
            elif messages and messages[-1].role == "user":
                messages[-1] = Message("user", f"{message.content}\n\n{messages[-1].content}")
            else:
                messages.append(Message("user", message.content))
        return replace(self, messages=tuple(messages[::-1]), shared_chars=len(self.shared_start))

    def chat_messages(self) -> list[dict[str, Any]]:
        return [{"role": message.role, "content": message.content} for message in self.messages]


def _patches(image: Image) -> int:
    return -(-image.width // 32) * -(-image.height // 32)


@dataclass(frozen=True, slots=True)
class Reply:
    text: str
    """The answer without separate reasoning; after a failed call, the provider's message."""
    problem: Problem | None = None
    latency: float = 0.0
    model_version: str = ""
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0
    """Includes those read from and written to the prompt cache."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    tier: str = ""
    """The service tier that answered, such as flex, priority or batch. Empty for the usual one."""
    dollars: float | None = None
    """What the server says that the call cost."""


class Cause(Enum):
    KEY = auto()
    FORBIDDEN = auto()
    BILLING = auto()
    MODEL = auto()
    REDIRECT = auto()
    UNREACHABLE = auto()
    RATE_LIMIT = auto()
    OVERLOAD = auto()
    TIMEOUT = auto()
    TRANSIENT = auto()
    TOO_LONG = auto()
    FILTERED = auto()
    REQUEST = auto()
    UNCLEAR = auto()
    """It may be an empty balance, or a limit that will lift."""


@dataclass(frozen=True, slots=True)
class Failure:
    cause: Cause
    message: str
    """Holds no key."""
    retry_after: float | None = None
    suspects: frozenset[Adaptation] = frozenset()
    """The parameters that the error may be about."""
    needs_responses_api: bool = False


@dataclass(frozen=True, slots=True)
class Response:
    """What one HTTP exchange gave. Keys are scrubbed from `outcome`."""

    outcome: Reply | Failure
    headers: Mapping[str, str]
    billed: Tokens | None = None
    """None where the call cost nothing, and all zero where its cost is not known."""
    reply_id: str = ""
