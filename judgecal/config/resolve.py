"""Resolves settings and front matter into specs."""

from dataclasses import fields
from typing import Any, TypeVar

from judgecal.config.settings import Settings
from judgecal.core.specs import ModelSpec
from judgecal.models.providers import split_spec

Spec = TypeVar("Spec")


def pick(spec: type[Spec], settings: Settings) -> Spec:
    """A spec whose fields have the names of settings."""
    dataclass: Any = spec
    return spec(**{field.name: getattr(settings, field.name) for field in fields(dataclass)})


def resolve_model(model: str, given: Settings, own: Settings | None = None) -> ModelSpec:
    """`own` is `given` with a judge's front matter, which never decides where a key goes."""
    provider, name = split_spec(model)
    named, own = given.model or given.model_b, own or given
    return ModelSpec(
        provider,
        name,
        # `base-url` belongs to the provider that the settings name.
        base_url=None if named and split_spec(named)[0] != provider else given.base_url,
        base_url_takes_key=bool(named) or provider == "openai",
        temperature=own.temperature or 0.0,
        max_tokens=own.max_tokens,
        reasoning_effort=own.reasoning_effort,
    )
