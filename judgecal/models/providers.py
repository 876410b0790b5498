"""Where each provider is, and which key may go there. A model's name never picks the host."""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit, urlunsplit

from judgecal.core.specs import ModelSpec, RunSpec
from judgecal.errors import InputError, MissingKeyError

Api = Literal["openai", "anthropic", "ollama"]
PATHS = {"openai": "/chat/completions", "anthropic": "/v1/messages", "ollama": "/api/chat"}
SHORTEST_REAL_KEY = 8


@dataclass(frozen=True)
class Provider:
    api: Api
    base: str = ""
    key_variables: tuple[str, ...] = ()
    address_variable: str = ""
    price_list: str | None = None
    """The provider's name in genai-prices; None where calls are free."""


PROVIDERS = {
    "openai": Provider(
        "openai", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "openai"
    ),
    "anthropic": Provider(
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        "anthropic",
    ),
    "azure": Provider("openai", "", ("AZURE_OPENAI_API_KEY",), "AZURE_OPENAI_ENDPOINT", "azure"),
    "gemini": Provider(
        "openai",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        price_list="google",
    ),
    "openrouter": Provider(
        "openai", "https://openrouter.ai/api/v1", ("OPENROUTER_API_KEY",), price_list="openrouter"
    ),
    "bedrock": Provider("openai", "", ("AWS_BEARER_TOKEN_BEDROCK",), "AWS_REGION", "aws"),
    "ollama": Provider("ollama", "http://localhost:11434", address_variable="OLLAMA_HOST"),
}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    name: str
    api: Api
    url: str = field(repr=False)
    """Empty where the address is not set, which only an offline run allows."""
    custom: bool
    """The user gave the address, so any kind of server may be behind it."""
    key: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @property
    def spec(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def address(self) -> str:
        """The URL without the parts that may hold credentials."""
        parts = urlsplit(self.url)
        return urlunsplit((parts.scheme, parts.netloc.rpartition("@")[2], parts.path, "", ""))

    @property
    def identity(self) -> str:
        """What tells this server from another. A query may pick the deployment, so it counts."""
        return f"{self.address}?{urlsplit(self.url).query}"

    def scrub(self, text: str, *, is_error: bool = False) -> str:
        """A stand-in key such as "none" is also a word, which a reply has to keep."""
        for secret in self.secrets:
            if len(secret) >= SHORTEST_REAL_KEY:
                text = text.replace(secret, "[key]")
            elif is_error:
                text = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "[key]", text)
        return re.sub(r"[\w-]{1,20}\*{4,}[\w-]+", "[key]", text) if is_error else text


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
    api = "anthropic" if provider == "bedrock" and "anthropic." in name else preset.api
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
        return f"https://bedrock-runtime.{variable}.amazonaws.com/{api}/v1"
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
    path = parts.path.rstrip("/").removesuffix(PATHS[api])
    if api != "openai":
        path = path.removesuffix("/v1")
    return urlunsplit(parts._replace(path=path + PATHS[api], fragment=""))


def _secrets(url: str, env: Mapping[str, str]) -> tuple[str, ...]:
    parts = urlsplit(url)
    found = {env.get(name, "").strip() for p in PROVIDERS.values() for name in p.key_variables}
    if password := parts.password or parts.username:
        login = unquote(f"{parts.username}:{parts.password or ''}")
        found |= {password, unquote(password), b64encode(login.encode()).decode()}
    found |= {value for name, value in parse_qsl(parts.query) if name != "api-version"}
    return tuple(sorted(filter(None, found), key=len, reverse=True))
