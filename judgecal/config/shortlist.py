"""The `models` setting: a shortlist, and the address of each model on it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from judgecal.core.limits import MAX_MODELS
from judgecal.errors import InputError

Models = dict[str, str | None]
"""Each model's own address, by provider:name."""


def parse_models(entries: object) -> Models:
    """Takes a list of names, or of mappings with `model` and `base-url`.

    No message quotes an entry, since an address may hold a password.
    """
    from judgecal.models.providers import split_spec

    if not (isinstance(entries, list | tuple) and 0 < len(entries) <= MAX_MODELS):
        raise InputError(f"`models` takes a list of 1 to {MAX_MODELS} models, as provider:name.")
    models: Models = {}
    for entry in entries:
        own = entry if isinstance(entry, Mapping) else {"model": entry}
        own = {str(key).replace("-", "_"): value for key, value in own.items()}
        name, address = own.pop("model", None), own.pop("base_url", None)
        if own or not (isinstance(name, str) and isinstance(address, str | None)):
            raise InputError(
                "Each of `models` is a name, or has a `model` and a `base-url`. They share every "
                "other setting."
            )
        if (name := ":".join(split_spec(name))) in models:
            raise InputError(f"`models` has {name} twice. Keep one.")
        models[name] = address or None
    return models


def addresses(models: Models, shared: str | None) -> Models:
    """`base-url` serves those with no address of their own, if all are one provider's."""
    served = shared if len(_providers(models)) == 1 else None
    return {name: own or (served if _providers([name]) else None) for name, own in models.items()}


def choose_between(layers: Sequence[Mapping[str, Any]], base_url: str | None) -> dict[str, Any]:
    """What changes in a check's settings where its layers mix `model` and `models`.

    The layers are the project's defaults, the check's entry and the options. The last one that has
    either setting decides. An earlier one's `base-url` stays with that layer's provider, and a
    listed model keeps its own address.
    """
    if not any(layer.get("models") for layer in layers):
        return {}
    named: dict[str, Any] = {}
    owners: set[str] = set()
    listed: Models = {}
    for layer in layers:
        own = {key: layer[key] for key in ("model", "models") if key in layer}
        named = own if any(own.values()) else named | own
        if layer.get("base_url"):
            owners = _providers([named.get("model") or "", *(named.get("models") or ())])
        listed |= {name: at for name, at in (own.get("models") or {}).items() if at}
        if own.get("model") and layer.get("base_url"):
            listed = {}
    model, models = named.get("model"), named.get("models")

    def is_served(*names: str) -> bool:
        return not owners or _providers(names) == owners

    def address(name: str) -> str | None:
        return listed.get(name) or (base_url if is_served(name) else None)

    if not models:
        return {"model": model, "models": None, "base_url": address(model or "")}
    if is_served(*models):
        return {"model": model, "models": {name: listed.get(name) for name in models}}
    return {"model": model, "models": {name: address(name) for name in models}, "base_url": None}


def _providers(models: Iterable[str]) -> set[str]:
    """Those that are called at an address."""
    return {each.partition(":")[0].strip().lower() for each in models} - {"", "local"}
