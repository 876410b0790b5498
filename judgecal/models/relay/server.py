"""The relay's HTTP side. Each worker has a secret address, and nothing else is answered."""

import asyncio
import contextlib
import json
import re
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Self

from judgecal.core.loopback import HOST, Exchange, listen, serving
from judgecal.core.specs import Code, ModelSpec
from judgecal.errors import InputError, JudgecalError
from judgecal.models.apis.base import Json, at
from judgecal.models.calls import Reply
from judgecal.models.model import Model
from judgecal.models.providers import PROVIDERS
from judgecal.models.relay.api import PATHS, relayed_request
from judgecal.models.relay.calls import ItemCalls, status_of
from judgecal.models.relay.streams import as_stream

ADDRESS_VARIABLES = {
    "OPENAI_BASE_URL": "openai",
    "OPENAI_API_BASE": "openai",
    "ANTHROPIC_BASE_URL": "anthropic",
    "ANTHROPIC_API_BASE": "anthropic",
    "ANTHROPIC_API_URL": "anthropic",
}
"""Those that the SDKs and the frameworks read."""
STAND_IN_KEY = "judgecal-has-no-key"
_PATH = re.compile(r"/([\w-]+)/(\w+)(?:/v1)*(/.*)")
_NOT_PASSED_ON = re.compile(
    r"host|connection|keep-alive|content-.*|accept.*|transfer-encoding|expect|user-agent"
    r"|authorization|x-api-key|x-stainless-.*"
)


@dataclass
class Caller:
    """One worker, as the relay knows it."""

    code: Code
    calls: ItemCalls
    """Those of the item that it has now."""
    token: str = field(default_factory=secrets.token_urlsafe)


class Relay:
    def __init__(
        self,
        model_for: Callable[[ModelSpec, str, str], Model],
        env: Mapping[str, str],
        *,
        offline: bool,
    ) -> None:
        """`model_for` also takes the path, and the key that the judge sent."""
        self._model_for, self._env, self._offline = model_for, env, offline
        self._callers: dict[str, Caller] = {}
        self._answers: set[asyncio.Task[tuple[int, str]]] = set()

    async def __aenter__(self) -> Self:
        listener = listen()
        self._origin = f"http://{HOST}:{listener.getsockname()[1]}"
        self._serving = serving(self._serve, listener)
        await self._serving.__aenter__()
        return self

    async def __aexit__(self, *error: object) -> None:
        for answer in self._answers:
            answer.cancel()
        await self._serving.__aexit__(None, None, None)

    def admit(self, caller: Caller) -> dict[str, str]:
        """Returns the variables that send its calls here."""
        self._callers[caller.token] = caller
        variables, has_dotenv = {}, _has_dotenv(caller.code)
        for name, provider in ADDRESS_VARIABLES.items():
            version = "/v1" if provider == "openai" else ""
            variables[name] = f"{self._origin}/{caller.token}/{name}{version}"
            key = PROVIDERS[provider].key_variables[0]
            # An SDK does not start without a key, even where none is needed.
            may_need_none = self._address(caller.code, name) and not has_dotenv
            if not self._env.get(key) and (self._offline or may_need_none):
                variables[key] = STAND_IN_KEY
        exempt = self._env.get("no_proxy") or self._env.get("NO_PROXY")
        exempt = exempt if exempt == "*" else ",".join(filter(None, [exempt, "127.0.0.1"]))
        return variables | {"no_proxy": exempt, "NO_PROXY": exempt}

    def dismiss(self, caller: Caller) -> None:
        self._callers.pop(caller.token, None)

    def _address(self, code: Code, variable: str) -> str | None:
        """Where the call would have gone without the relay. None for the provider itself."""
        provider = ADDRESS_VARIABLES[variable]
        if code.base_url and code.base_url_provider in (None, provider):
            return code.base_url
        usual = PROVIDERS[provider].address_variables[0]
        return self._env.get(variable, "").strip() or self._env.get(usual, "").strip() or None

    async def _serve(self, exchange: Exchange) -> None:
        status, text = 404, _error("Not found.")
        found = _PATH.fullmatch(exchange.scope["path"])
        if found and found[2] in ADDRESS_VARIABLES and (caller := self._callers.get(found[1])):
            body, headers = await exchange.body(), exchange.headers
            hung_up = asyncio.ensure_future(exchange.receive())
            answer = asyncio.create_task(
                self._answer(caller, found[2], found[3], headers, body, hung_up)
            )
            self._answers.add(answer)
            await asyncio.wait([answer])
            self._answers.remove(answer)
            hung_up.cancel()
            status, text = (402, _error("Stopped.")) if answer.cancelled() else answer.result()
        own = {
            "content-type": "application/json" if text[0] == "{" else "text/event-stream",
            "x-should-retry": "false",  # every retry that could help has been made
        }
        await exchange.respond(status, text.encode(), own)

    async def _answer(
        self,
        caller: Caller,
        variable: str,
        path: str,
        headers: Mapping[str, str],
        sent: bytes,
        hung_up: asyncio.Future[object],
    ) -> tuple[int, str]:
        calls, provider, body = caller.calls, ADDRESS_VARIABLES[variable], _parsed(sent)
        if path not in PATHS[provider] or not isinstance(name := at(body, "model"), str):
            message = f"{path} is not relayed. Only {', '.join(PATHS[provider])} are, as JSON."
            return 404, _error(calls.reject(Reply(f"HTTP 400: {message}", "call failed")).text)
        spec = ModelSpec(provider, name, self._address(caller.code, variable))
        # A header of the judge's may be a secret that is meant for a gateway.
        passed_on = {
            name: value
            for name, value in headers.items()
            if (not _NOT_PASSED_ON.fullmatch(name) if spec.base_url else name.startswith(provider))
        }
        try:
            model = self._model_for(spec, path, self._key(spec, headers))
            reply = await calls.ask(model, relayed_request(path, body, passed_on), hung_up)
        except JudgecalError as error:
            calls.stop(error)
            return 402, _error(error.message)
        if (status := status_of(reply)) != 200:
            return status, _error(reply.text)
        if body.get("stream"):
            return 200, as_stream(path, json.loads(reply.text), body)
        return 200, reply.text

    def _key(self, spec: ModelSpec, headers: Mapping[str, str]) -> str:
        """The judge's own key, unless its address was also its own and has been replaced."""
        variable = PROVIDERS[spec.provider].key_variables[0]
        ours = self._env.get(variable, "").strip()
        key = headers.get("x-api-key") or headers.get("authorization", "").partition(" ")[2]
        if key in ("", STAND_IN_KEY, ours) or self._offline:
            return ours
        if not spec.base_url:
            raise InputError(
                f"The judge has a key of its own for {spec}, perhaps from a .env file, and it is "
                f"not clear which server that is for. Set {variable} before judgecal starts, and "
                f"{PROVIDERS[spec.provider].address_variables[0]} too if it is a gateway's."
            )
        return key


def _has_dotenv(code: Code) -> bool:
    """Such a file may hold the key, and is not loaded over a variable that is set."""
    starts = (code.folder / "_", code.file) if code.file else (code.folder / "_",)
    return any((each / ".env").is_file() for start in starts for each in start.absolute().parents)


def _parsed(body: bytes) -> Json:
    with contextlib.suppress(ValueError, RecursionError, TypeError):
        return dict(json.loads(body))
    return {}


def _error(message: str) -> str:
    """In a shape that both SDKs read."""
    error = {"type": "invalid_request_error", "message": message}
    return json.dumps({"type": "error", "error": error})
