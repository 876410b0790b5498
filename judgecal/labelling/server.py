"""The labelling page's HTTP side. It answers only at its secret address, and only to itself."""

import json
import secrets
from pathlib import Path

from pydantic import ValidationError

from judgecal.core.limits import MB
from judgecal.core.loopback import HOST, Exchange
from judgecal.labelling.session import Action, Session
from judgecal.report.card import TEMPLATES

MAX_BODY_BYTES = 1 * MB
_OWN = Path(__file__).with_name("templates")
_FILES = {
    "": ("text/html", [_OWN / "label.html"]),
    "page.css": ("text/css", [TEMPLATES / "shared.css", _OWN / "label.css"]),
    "page.js": ("text/javascript", [TEMPLATES / "card.js", _OWN / "label.js"]),
}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
Response = tuple[int, str, str]
"""The status, the media type and the text."""


class Page:
    def __init__(self, session: Session, port: int) -> None:
        self._session, self._token = session, secrets.token_urlsafe()
        self._hosts = (f"{HOST}:{port}", f"localhost:{port}")
        self.address = f"http://{self._hosts[0]}/{self._token}/"

    async def handle(self, exchange: Exchange) -> None:
        status, kind, text = await self._answer(exchange)
        headers = _HEADERS | {"content-type": f"{kind}; charset=utf-8"}
        await exchange.respond(status, text.encode(), headers)

    async def _answer(self, exchange: Exchange) -> Response:
        token, slash, name = exchange.scope["path"][1:].partition("/")
        if not (slash and self._admits(token, exchange.headers)):
            return 403, "text/plain", "Open the whole address that judgecal label printed last."
        method = exchange.scope["method"]
        if method == "GET" and name in _FILES:
            kind, files = _FILES[name]
            return 200, kind, "\n".join(file.read_text(encoding="utf-8") for file in files)
        if (method, name) == ("GET", "setup"):
            return 200, "application/json", json.dumps(self._session.setup())
        if (method, name) != ("POST", "action"):
            return 404, "text/plain", "Not found."
        if len(body := await exchange.body(MAX_BODY_BYTES)) > MAX_BODY_BYTES:
            return 413, "text/plain", "The request is too large."
        try:
            action = Action.model_validate_json(body)
        except ValidationError:
            return 400, "text/plain", "The request cannot be read."
        # Nothing is awaited from here on, so one action is done at a time.
        return 200, "application/json", json.dumps(self._session.act(action))

    def _admits(self, token: str, headers: dict[str, str]) -> bool:
        """Another site can point a name of its own at this machine, which Host then shows."""
        host = headers.get("host")
        is_own = host in self._hosts and headers.get("origin") in (None, f"http://{host}")
        return is_own and secrets.compare_digest(token.encode(), self._token.encode())
