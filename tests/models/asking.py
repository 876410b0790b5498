"""What the tests of models share."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

from judgecal.core.prompt import Message
from judgecal.core.specs import ModelSpec, RunSpec
from judgecal.models.calls import Reply, Request
from judgecal.models.model import Model
from judgecal.models.pool import ModelPool
from judgecal.models.providers import split_spec
from tests.fakes.provider import Response

APIS = ("openai", "anthropic", "ollama")


@dataclass
class Asked:
    replies: list[Reply]
    pool: ModelPool
    model: Model

    @property
    def texts(self):
        return [reply.text for reply in self.replies]

    @property
    def problems(self):
        return [reply.problem for reply in self.replies]

    @property
    def notes(self):
        return " ".join(self.model.use().notes)


def request(text="Is it right?", *, system=None, temperature=0.0, **fields):
    opening = (Message("system", system),) if system else ()
    return Request((*opening, Message("user", text)), temperature, **fields)


def numbered(count, **fields):
    return [request(f"item {number}", **fields) for number in range(count)]


def repeats(count, **fields):
    return [request(repeat=number, **fields) for number in range(count)]


def echo(call):
    return call.text


def error(status, message="", headers=None, **fields):
    return Response(status, {"error": {"message": message, **fields}}, headers or {})


def spec(model="openai:simulated", base_url=None):
    return ModelSpec(*split_spec(model), base_url)


async def asking(url, requests, *, model="openai:simulated", env=None, on_reply=None, **run):
    base_url = run.pop("base_url", url)
    if "cache" in run:
        run["cache"] = Path(run["cache"])
    async with ModelPool(RunSpec(**run), env=env or {}) as pool:
        model = pool.model(spec(model, base_url))
        return Asked(await model.ask_all(requests, len(requests), on_reply), pool, model)


def ask(server, requests, **options):
    return asyncio.run(asking(server and server.url, requests, **options))


def save_run(asked, folder):
    transcript = asked.pool.transcript()
    folder.mkdir(exist_ok=True)
    (folder / "replies.jsonl").write_bytes(b"".join(transcript.lines()))
    (folder / "manifest.json").write_text(json.dumps({"failed_calls": transcript.failed_calls}))
    return folder
