"""Serves the simulated provider over HTTP, quickly enough not to be what a benchmark measures.

    python -m benchmarks.provider SCENARIO

It prints its base URL, and its counts are at GET /counts.
"""

import asyncio
import contextlib
import json
import subprocess
import sys
import urllib.request
from functools import partial
from pathlib import Path

from tests.fakes.limited_provider import SCENARIOS, Provider

ROOT = Path(__file__).parents[1]


async def serve(provider, reader, writer):
    with contextlib.closing(writer), contextlib.suppress(ConnectionError, EOFError):
        while head := (await reader.readuntil(b"\r\n\r\n")).lower():
            if head.startswith(b"get /counts"):
                status, headers, body = 200, {}, provider.counts
            else:
                length = int(head.partition(b"content-length:")[2].split()[0])
                request = json.loads(await reader.readexactly(length))
                status, headers, body = await provider.answer(request)
            payload = json.dumps(body)
            headers |= {"content-type": "application/json", "content-length": len(payload)}
            lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
            writer.write(f"HTTP/1.1 {status} Simulated\r\n{lines}\r\n{payload}".encode())


@contextlib.contextmanager
def running(scenario_name):
    """Starts the provider in a process of its own, and gives its base URL."""
    command = [sys.executable, "-m", "benchmarks.provider", scenario_name]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()


def counts(base_url):
    with urllib.request.urlopen(base_url.removesuffix("/v1") + "/counts") as response:
        return json.load(response)


async def main(scenario):
    handler = partial(serve, Provider(scenario))
    server = await asyncio.start_server(handler, "127.0.0.1", 0, backlog=2048)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main(SCENARIOS[sys.argv[1]]))
