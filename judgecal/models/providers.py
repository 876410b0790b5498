"""Where each provider is, and which key may go there. A model's name never picks the host."""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

from judgecal.core.specs import ModelSpec, RunSpec
from judgecal.errors import InputError, MissingKeyError
from judgecal.models.apis.anthropic import Messages
from judgecal.models.apis.base import Api, Endpoint
from judgecal.models.apis.ollama import OllamaChat
from judgecal.models.apis.openai import ChatCompletions


@dataclass(frozen=True)
class Provider:
    api: Api
    base: str = ""
    key_variables: tuple[str, ...] = ()
    address_variable: str = ""
    price_list: str | None = None
    """The provider's name in genai-prices; None where calls are free."""


_CHAT, _MESSAGES = ChatCompletions(), Messages()
PROVIDERS = {
    "openai": Provider(
        _CHAT, "https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "openai"
    ),
    "anthropic": Provider(
        _MESSAGES,
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "anthropic",
    ),
    "azure": Provider(_CHAT, "", ("AZURE_OPENAI_API_KEY",), "AZURE_OPENAI_ENDPOINT", "azure"),
    "gemini": Provider(
        _CHAT,
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        price_list="google",
    ),
    "openrouter": Provider(
        _CHAT, "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), price_list="openrouter"
    ),
    "bedrock": Provider(_CHAT, "", ("AWS_BEARER_TOKEN_BEDROCK",), "AWS_REGION", "aws"),
    "ollama": Provider(OllamaChat(), "http://localhost:11434", address_variable="OLLAMA_HOST"),
}


def all_apis() -> list[Api]:
    return list(dict.fromkeys(provider.api for provider in PROVIDERS.values()))


def split_spec(spec: str) -> tuple[str, str]:
    provider, _, name = (part.strip() for part in spec.partition(":"))
    if provider.lower() not in (*PROVIDERS, "local") or not name or not name.isprintable():
        raise InputError(
            f"{spec!r} does not name a model. Write provider:name, such as openai:gpt-6-luna. "
            f"The providers are {', '.join(PROVIDERS)} and local."
        )
    return provider.lower(), name


def find_endpoint(model: ModelSpec, run: RunSpec, env: Mapping[str, str]) -> Endpoint:
    provider, name, base_url = model.provider, model.name, model.base_url
    preset = PROVIDERS[provider]
    api = _MESSAGES if provider == "bedrock" and "anthropic." in name else preset.api
    key = _key(preset, env)
    if base_url and key and not model.base_url_takes_key:
        raise InputError(
            f"A prompt's front matter cannot send the {provider} key to `base-url`. "
            "Set `model` too, to say whose server that is."
        )
    variable = env.get(preset.address_variable, "").strip()
    base = base_url or _base_from(provider, api, variable)
    custom = bool(base_url or (variable and preset.base))
    if not (key or custom or run.offline or run.dry_run) and preset.key_variables:
        raise MissingKeyError(
            f"{provider}:{name} needs a key. Set {' or '.join(preset.key_variables)}."
        )
    if not (base or run.offline):
        raise InputError(f"{provider}:{name} needs an address. Set {preset.address_variable}.")
    url = base and _call_url(base, api, "`base-url`" if base_url else preset.address_variable)
    return Endpoint(provider, name, api, url, custom, key, _secrets(url, env))


def _key(preset: Provider, env: Mapping[str, str]) -> str:
    for variable in preset.key_variables:
        if key := env.get(variable, "").strip():
            if not re.fullmatch(r"[!-~]+", key):
                raise InputError(
                    f"{variable} holds a space, a line break or another character that no key "
                    "has. Set it to the key alone."
                )
            return key
    return ""


def _base_from(provider: str, api: Api, variable: str) -> str:
    if not variable:
        return PROVIDERS[provider].base
    if provider == "azure":
        return re.sub(r"(/openai(/v1)?)?/*$", "", variable) + "/openai/v1"
    if provider == "bedrock":
        if not re.fullmatch(r"[a-z0-9-]+", variable):
            raise InputError("AWS_REGION is not a region. Set it to one, such as us-east-1.")
        return f"https://bedrock-runtime.{variable}.amazonaws.com/{api.name}/v1"
    if provider == "ollama" and "://" not in variable:
        return f"http://{variable}" if re.search(r":\d", variable) else f"http://{variable}:11434"
    return variable


def _call_url(base: str, api: Api, source: str) -> str:
    try:
        parts = urlsplit(base.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not base.strip().isprintable():
        # The value is not quoted, since it may hold a password.
        raise InputError(f"{source} is not a web address. Write it like http://localhost:8000/v1.")
    return urlunsplit(parts._replace(path=api.call_path(parts.path.rstrip("/")), fragment=""))


def _secrets(url: str, env: Mapping[str, str]) -> tuple[str, ...]:
    parts = urlsplit(url)
    found = {env.get(name, "").strip() for p in PROVIDERS.values() for name in p.key_variables}
    if password := parts.password or parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        found |= {password, unquote(password), b64encode(login.encode()).decode()}
    found |= {value for name, value in parse_qsl(parts.query) if name != "api-version"}
    return tuple(sorted(filter(None, found), key=len, reverse=True))
