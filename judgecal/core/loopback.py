"""An HTTP server that only this machine can reach, for the relay and the labelling page."""

import asyncio
import contextlib
import math
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import uvicorn

HOST = "127.0.0.1"


@dataclass(frozen=True)
class Exchange:
    """One request and its response, as ASGI gives them."""

    scope: Mapping[str, Any]
    receive: Callable[[], Awaitable[Any]]
    send: Callable[[Any], Awaitable[None]]

    @property
    def headers(self) -> dict[str, str]:
        return {name.decode(): value.decode("latin-1") for name, value in self.scope["headers"]}

    async def body(self, limit: float = math.inf) -> bytes:
        """Stops reading once it has more than `limit` bytes."""
        body, has_more = bytearray(), True
        while has_more and len(body) <= limit:
            part = await self.receive()
            body += part.get("body", b"")
            has_more = part.get("more_body")
        return bytes(body)

    async def respond(self, status: int, content: bytes, headers: Mapping[str, str]) -> None:
        every = {**headers, "content-length": str(len(content))}
        encoded = [(name.encode(), value.encode()) for name, value in every.items()]
        await self.send({"type": "http.response.start", "status": status, "headers": encoded})
        await self.send({"type": "http.response.body", "body": content})


class _Server(uvicorn.Server):
    @contextlib.contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they stop the run, which then closes this


def listen(port: int = 0) -> socket.socket:
    """On any free port, unless one is given."""
    listener = socket.create_server((HOST, port), backlog=1024)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextlib.asynccontextmanager
async def serving(
    handle: Callable[[Exchange], Awaitable[None]], listener: socket.socket
) -> AsyncIterator[None]:
    config = uvicorn.Config(
        lambda *asgi: handle(Exchange(*asgi)),
        interface="asgi3",
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=3600,
        timeout_graceful_shutdown=1,
    )
    server = _Server(config)
    task = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await task
