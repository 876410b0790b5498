"""What a run spent, or is expected to."""

from collections.abc import Sequence

from judgecal.core.prompt import Message
from judgecal.results.base import Result


class ModelUse(Result):
    model: str
    versions: tuple[str, ...] = ()
    """The versions that the provider says answered."""
    notes: tuple[str, ...] = ()
    """Such as a parameter that the model refused, and what was sent in its place."""


class Usage(Result):
    """What this run spent. Stored replies count under `cached` alone."""

    calls: int = 0
    cached: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None
    unrelayed_items: int = 0
    """Those that code judged with no call that judgecal saw. With any, the cost is unknown."""
    models: tuple[ModelUse, ...] = ()

    @classmethod
    def total(cls, parts: Sequence["Usage"]) -> "Usage":
        counts = cls.model_fields.keys() - {"cost_usd", "models"}
        costs = [each.cost_usd for each in parts]
        return cls(
            **{name: sum(getattr(each, name) for each in parts) for name in counts},
            cost_usd=None if None in costs else round(sum(filter(None, costs)), 8),
            models=tuple(use for each in parts for use in each.models),
        )


class Forecast(Result):
    """What a dry run expects. Tokens and price are rough."""

    calls: int
    cached: int
    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    """The likely cost."""
    cost_low_usd: float | None = None
    """With one-word replies, and the shared start of each prompt read from the prompt cache."""
    cost_high_usd: float | None = None
    """With replies that fill `max-tokens`, or are long for their reasoning effort."""
    first_prompt: tuple[Message, ...] = ()
    left_out: tuple[str, ...] = ()
    """The judges that are code, whose calls are known only by running them."""
