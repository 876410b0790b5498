"""A provider's successful response, read into one shape."""

import re
from dataclasses import dataclass
from typing import Any

from judgecal.core.judgments import Problem
from judgecal.models.calls import Request
from judgecal.models.providers import Api

ENDINGS: dict[str, Problem] = {
    "length": "cut off",
    "max_tokens": "cut off",
    "model_context_window_exceeded": "cut off",
    "content_filter": "refused",
    "refusal": "refused",
    "schema_enforcement_failed": "refused",
}
CONTEXT_STEP = 1024
_A_TOKEN_AT_LEAST = re.compile(r"[\u3000-\u9fff]{1,3}|[^\s\u3000-\u9fff]{1,12}")
"""A word, or a stretch of text that has no spaces. Chinese and Japanese take tokens fastest."""


@dataclass(frozen=True, slots=True)
class Tokens:
    input: int = 0
    """Includes those read from and written to the prompt cache."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True, slots=True)
class Answer:
    text: str
    problem: Problem | None
    version: str
    tokens: Tokens
    id: str = ""
    """Empty unless the server gives each answer an id of its own."""


def read_answer(api: Api, body: Any, request: Request) -> Answer | None:
    """None where the body is not this API's answer."""
    read = {"openai": _openai, "anthropic": _anthropic, "ollama": _ollama}[api]
    try:
        return read(body, request, read_tokens(api, body))
    except (LookupError, TypeError, AttributeError):
        return None


def read_tokens(api: Api, body: Any) -> Tokens:
    """Zero for what the body does not count."""
    if api == "ollama":
        return Tokens(_count(body, "prompt_eval_count"), _count(body, "eval_count"))
    if api == "anthropic":
        cache_read = _count(body, "usage", "cache_read_input_tokens")
        cache_write = _count(body, "usage", "cache_creation_input_tokens")
        read = _count(body, "usage", "input_tokens") + cache_read + cache_write
        return Tokens(read, _count(body, "usage", "output_tokens"), cache_read, cache_write)
    read, total = _count(body, "usage", "prompt_tokens"), _count(body, "usage", "total_tokens")
    return Tokens(
        read,
        # Gemini leaves its thinking out of completion_tokens, but not out of the total.
        max(_count(body, "usage", "completion_tokens"), total - read),
        _count(body, "usage", "prompt_tokens_details", "cached_tokens"),
        _count(body, "usage", "prompt_tokens_details", "cache_write_tokens"),
    )


def _openai(body: Any, request: Request, tokens: Tokens) -> Answer | None:
    choice = body["choices"][0]
    if choice.get("finish_reason") == "error":
        return None
    message = choice.get("message") or {}
    problem = "refused" if message.get("refusal") else ENDINGS.get(choice.get("finish_reason"))
    if not (message or problem):
        return None
    is_ollama = body.get("system_fingerprint") == "fp_ollama"
    if is_ollama and _was_shortened(request, tokens.input):
        return _shortened(body, tokens)
    text = _text(message.get("refusal") or message.get("content"))
    # Ollama's ids have three digits, so they repeat by chance.
    return Answer(text, problem, _version(body), tokens, "" if is_ollama else _id(body))


def _anthropic(body: Any, request: Request, tokens: Tokens) -> Answer:
    is_ollama = re.fullmatch(r"msg_[0-9a-f]{24}", str(body.get("id")))
    if is_ollama and _was_shortened(request, tokens.input):
        return _shortened(body, tokens)
    problem = ENDINGS.get(body.get("stop_reason"))
    return Answer(_text(body["content"]), problem, _version(body), tokens, _id(body))


def _ollama(body: Any, request: Request, tokens: Tokens) -> Answer:
    problem = ENDINGS.get(body.get("done_reason")) if body.get("done", True) else "cut off"
    return Answer(_text(body["message"]["content"]), problem, _version(body), tokens)


def _was_shortened(request: Request, tokens_read: int) -> bool:
    """Ollama's compatible APIs cut a prompt in silence, to the context's size or by messages."""
    fewest = sum(len(_A_TOKEN_AT_LEAST.findall(message.content)) for message in request.messages)
    return tokens_read > 0 and (tokens_read < fewest or tokens_read % CONTEXT_STEP == 0)


def _shortened(body: Any, tokens: Tokens) -> Answer:
    text = f"The server read only {tokens.input} tokens of the prompt. Raise its context length."
    return Answer(text, "prompt too long", _version(body), tokens)


def _text(content: Any) -> str:
    if content is None or isinstance(content, str):
        return content or ""
    return "".join(part["text"] for part in content if part["type"] == "text")


def _count(found: object, *path: str) -> int:
    for name in path:
        found = found.get(name) if isinstance(found, dict) else None
    return found if isinstance(found, int) and found > 0 else 0


def _version(body: Any) -> str:
    return str(body.get("model") or "")


def _id(body: Any) -> str:
    return f"{body['id']} {body.get('created')}" if body.get("id") else ""
