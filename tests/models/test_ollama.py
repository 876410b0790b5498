"""All three APIs against a real Ollama server, which has a small model called smol."""

import asyncio
import json
import os

import pytest

from judgecal.core.prompt import Message
from judgecal.errors import RunError
from judgecal.models.calls import Request
from tests.models.asking import APIS, asking, request

pytestmark = pytest.mark.skipif("OLLAMA_HOST" not in os.environ, reason="needs JUDGECAL_OLLAMA")


def ask(model, one_request):
    url = f"http://{os.environ['OLLAMA_HOST'].removeprefix('http://')}/v1"
    return asyncio.run(asking(url, [one_request], model=model))


@pytest.mark.parametrize("api", APIS)
def test_each_api_answers_within_the_token_cap(api):
    asked = ask(f"{api}:smol", request("Tell a long story.", system="Be kind.", max_tokens=3))
    [reply] = asked.replies
    assert (reply.problem, reply.output_tokens, reply.model_version) == ("cut off", 3, "smol")
    assert reply.text
    assert reply.input_tokens > 10


@pytest.mark.parametrize("api", APIS)
def test_an_unknown_model_ends_the_run(api):
    with pytest.raises(RunError, match=f"no model {api}:absent"):
        ask(f"{api}:absent", request())


@pytest.mark.parametrize("api", ["openai", "ollama"])
def test_a_schema_binds_the_reply_and_a_refused_effort_is_dropped(api):
    schema = {"type": "object", "properties": {"ok": {"type": "boolean"}}, "required": ["ok"]}
    asked = ask(f"{api}:smol", request(schema=schema, reasoning_effort="low", max_tokens=40))
    assert set(json.loads(asked.texts[0])) == {"ok"}
    assert "reasoning-effort" in asked.notes


@pytest.mark.parametrize("api", APIS)
def test_a_prompt_that_does_not_fit_is_never_answered_in_part(api):
    turns = [("user", "long " * 9000), ("assistant", "Noted."), ("user", "Is it right?")]
    too_long = Request(tuple(Message(*turn) for turn in turns), 0.0, max_tokens=1)
    assert ask(f"{api}:smol", too_long).problems == ["prompt too long"]
