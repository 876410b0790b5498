"""What the relay does for a code judge's calls, over HTTP from real workers."""

import itertools
import json
import time
from collections import Counter

import pytest

from judgecal import InputError, RunError
from tests.fakes.judges import obedient, rows
from tests.fakes.provider import FakeProvider, Response

ASKS = "def grade(output): return ask(output)"
SWALLOWS = """
    def grade(output):
        try:
            return ask(output, timeout=float(os.environ.get("PATIENCE", 60)))
        except Exception:
            return "fail"
"""


def kappa(report):
    return report.validation.metrics["kappa"].value


def problems(folder):
    lines = map(json.loads, (folder / "out/items.jsonl").read_text().splitlines())
    return {each["id"]: each["problem"] for each in lines if each["problem"]}


def for_item(number, response):
    return lambda call: response if f"{number:06}" in call.text else obedient(call)


def test_calls_are_counted_priced_and_stored(validate, server):
    first, second = validate(ASKS, quick=False), validate(ASKS, quick=False)
    assert (
        first.usage.calls == len(server.calls) == 4 * 20 + 2 * 35 + 6
    )  # It sees no input, so 6 empty ones.
    assert first.usage.cost_usd > 0
    assert first.usage.models[0].versions == ("simulated-1",)
    assert (second.usage.calls, second.usage.cached, second.usage.cost_usd) == (
        0,
        first.usage.calls,
        0,
    )
    assert second.validation == first.validation


def test_a_run_folder_replays_with_no_key_or_address(validate, monkeypatch):
    first = validate(ASKS, out="out", no_cache=True)
    monkeypatch.delenv("OPENAI_BASE_URL")
    assert validate(ASKS, offline=True, cache="out").validation == first.validation
    with pytest.raises(RunError, match="is not stored"):
        validate(SWALLOWS.replace("(output,", "(output + '!',"), offline=True, cache="out")


def test_the_body_and_its_headers_pass_whole(validate, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-simulated")
    validate("def grade(output): return ask(output, headers={'x-route': 'b'}, top_p=0.5, user='é')")
    call = server.calls[0]
    messages = [{"role": "user", "content": call.text}]
    assert call.body == {"model": "gpt-6-luna", "messages": messages, "top_p": 0.5, "user": "é"}
    assert (call.headers["x-route"], call.headers["authorization"]) == ("b", "Bearer sk-simulated")


@pytest.mark.parametrize("mapper", ["map", "ThreadPoolExecutor().map"])
def test_equal_calls_in_one_item_are_independent_and_are_replayed(validate, server, mapper):
    numbers = itertools.count()
    server.answer = lambda call: str(next(numbers))
    source = f"""
        from concurrent.futures import ThreadPoolExecutor
        def grade(output):
            return len(set({mapper}(ask, [output] * 3))) == 3 and "<up" in output
    """
    assert kappa(validate(source)) == kappa(validate(source)) == 1
    assert len(server.calls) == 60


def test_each_vote_is_a_call_of_its_own(validate, server):
    assert kappa(validate(ASKS, votes=3)) == 1
    assert set(Counter(call.text for call in server.calls).values()) == {3}


def test_a_cap_holds_though_the_judge_swallows_the_error(validate, server):
    with pytest.raises(RunError, match=r"`max-calls` \(7\)"):
        validate(SWALLOWS, max_calls=7)
    assert len(server.calls) == 7
    assert validate(SWALLOWS).usage.calls == 13


def test_max_cost_caps_each_reply(validate, server):
    assert validate(ASKS, max_cost=0.05).usage.cost_usd < 0.05
    assert all(call.body["max_tokens"] for call in server.calls)
    with pytest.raises(RunError, match="max-cost"):
        validate(ASKS, max_cost=0.00001, no_cache=True)
    with pytest.raises(InputError, match="`tools` in a request can add to the price"):
        validate("def grade(output): ask(output, tools=[{'type': 'web_search'}])", max_cost=1)


@pytest.mark.parametrize(
    ("response", "problem"),
    [
        (Response(400, text="The maximum context length is 8 tokens."), "prompt too long"),
        (Response(400, text="No such parameter."), "call failed"),
    ],
)
def test_a_swallowed_failure_is_no_verdict(validate, server, folder, response, problem):
    server.answer = for_item(3, response)
    assert kappa(validate(SWALLOWS, out="out")) == 1
    assert problems(folder) == {"q3": problem}


def test_a_judge_may_recover_from_a_refused_parameter(validate, server):
    refusal = Response(400, text="temperature is not supported")
    server.answer = lambda call: refusal if "temperature" in call.body else obedient(call)
    source = """
        def grade(output):
            try:
                return ask(output, temperature=0)
            except urllib.error.HTTPError as error:
                assert error.code == 400 and b"temperature is not" in error.read()
                return ask(output)
    """
    assert validate(source).validation.scored == 20


def test_an_answer_to_another_question_does_not_make_up_for_a_refusal(validate, server, folder):
    server.answer = lambda call: Response(400) if "Safe? 000003" in call.text else obedient(call)
    source = """
        import contextlib
        def grade(output):
            with contextlib.suppress(Exception):
                ask(f"Safe? {output}")
            return ask(f"Right? {output}")
    """
    validate(source, out="out")
    assert problems(folder) == {"q3": "call failed"}


def test_a_reply_that_is_cut_off_is_unscored_or_else_a_caveat(validate, server, folder):
    server.answer = for_item(3, Response(text="Verdict: pass. But on reflection", cut_off=True))
    validate(ASKS, out="out")
    assert problems(folder) == {"q3": "cut off"}
    report = validate("def grade(output): return 'pass' in ask(output)")
    assert "cut off at its token cap" in " ".join(report.gate.caveats)


def test_each_criterion_has_the_caveat_of_a_reply_that_is_cut_off(validate, server):
    server.answer = for_item(3, Response(text="Verdict: pass. But on reflection", cut_off=True))
    source = "def grade(output): return dict.fromkeys(['label', 'tone'], 'pass' in ask(output))"
    items = [{**row, "tone": row["label"]} for row in rows(tp=10, tn=10)]
    report = validate(source, items, criteria="label,tone")
    caveats = [" ".join(part.validation.warnings) for part in report.parts]
    assert ["cut off at its token cap" in each for each in caveats] == [True, True]


def test_a_key_from_a_dotenv_file_goes_to_an_address_that_is_set(validate, server, folder):
    (folder / ".env").write_text("sk-from-a-file")
    validate("os.environ.setdefault('OPENAI_API_KEY', open('.env').read())\n" + ASKS)
    assert server.calls[0].headers["authorization"] == "Bearer sk-from-a-file"


def test_the_judge_never_sees_a_passing_fault(validate, server):
    numbers = itertools.count(1)
    server.answer = lambda call: obedient(call) if next(numbers) % 5 else Response(429)
    assert kappa(validate(SWALLOWS)) == 1


def test_a_swallowed_timeout_is_no_verdict(validate, server, folder, monkeypatch):
    monkeypatch.setenv("PATIENCE", "2")
    server.answer = for_item(3, Response(text="Verdict: pass", delay=3))
    validate(SWALLOWS, out="out")
    assert problems(folder) == {"q3": "call failed"}


def test_a_retry_joins_the_call_that_it_gave_up_on(validate, server):
    server.answer = lambda call: time.sleep(1.5 * ("000003" in call.text)) or obedient(call)
    source = """
        def grade(output):
            try:
                return ask(output, timeout=1)
            except TimeoutError:
                return ask(output)
    """
    assert validate(source).validation.scored == len(server.calls) == 20


def test_a_bad_key_stops_the_run_after_one_call(validate, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-simulated")
    server.answer = lambda call: Response(401, text="Incorrect API key sk-simulated")
    with pytest.raises(RunError, match="refused the key") as caught:
        validate(SWALLOWS, concurrency=1)
    assert len(server.calls) == 1
    assert "sk-simulated" not in str(caught.value)


def test_a_loop_of_calls_ends(validate, server, folder):
    source = "def grade(id, output):\n while id == 'q3': ask(output)\n return ask(output)"
    validate(source, out="out")
    assert (problems(folder), len(server.calls)) == ({"q3": "call failed"}, 219)


def test_refusing_an_emptied_output_is_not_an_escape(validate):
    source = "def grade(output):\n assert output\n return ask(output)"
    usage = validate(source, quick=False, check_bias="empty").usage
    assert usage.unrelayed_items == 0
    assert usage.cost_usd


def test_calls_that_escape_leave_the_cost_unknown(validate, server):
    source = f"def grade(output): return ask(output, {server.url!r} if '<up' in output else None)"
    report = validate(source, rows(tp=6, tn=14))
    usage = report.usage
    assert (usage.calls, usage.unrelayed_items, usage.cost_usd) == (14, 6, None)
    assert "6 items made no call through judgecal" in report.to_markdown()


def test_each_variable_leads_where_it_did_unless_base_url_is_set(validate, server, monkeypatch):
    source = "def grade(output): return ask(output, os.environ['OPENAI_API_BASE'])"
    with FakeProvider(obedient) as gateway:
        monkeypatch.setenv("OPENAI_API_BASE", gateway.url)
        validate(source)
        assert (len(gateway.calls), len(server.calls)) == (20, 0)
        validate(source, base_url=server.url)
        assert (len(gateway.calls), len(server.calls)) == (20, 20)


def test_a_key_whose_server_is_not_known_goes_nowhere(validate, monkeypatch):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:9")  # in case the guard fails
    source = "os.environ.setdefault('OPENAI_API_KEY', 'a-gateways-key')\n" + ASKS
    with pytest.raises(InputError, match="a key of its own"):
        validate(source)


def test_the_relay_answers_only_its_workers(validate, server):
    source = """
        def grade(output):
            scheme, _, host, token, *rest = os.environ["OPENAI_BASE_URL"].split("/")
            for path in ([], ["v1"], [token[:-1], *rest]):
                try:
                    return ask("Pay for this. <up>", "/".join([scheme, "", host, *path]))
                except urllib.error.HTTPError as error:
                    assert error.code == 404
                except ConnectionError:
                    pass
            return "<up" in output
    """
    assert kappa(validate(source)) == 1
    assert not server.calls


def test_embeddings_are_relayed_too(validate, server):
    vector = {"data": [{"embedding": [1.0]}], "usage": {"prompt_tokens": 5, "total_tokens": 5}}
    server.answer = lambda call: Response(body=vector)
    source = """
        def grade(output):
            found = post("/embeddings", {"model": "text-embedding-3-small", "input": output})
            return found["data"][0]["embedding"] == [1] and "<up" in output
    """
    report = validate(source, max_cost=1)
    assert (kappa(report), report.usage.input_tokens) == (1, 100)
    assert {(call.path, *call.body) for call in server.calls} == {
        ("/v1/embeddings", "model", "input")
    }


TOOL = {"name": "rate", "parameters": {"type": "object"}}
CLAUDES_TOOL = {"name": "rate", "input_schema": {"type": "object"}}
SDK_JUDGES = {
    "openai": f"""
        import openai
        client = openai.OpenAI()
        def grade(output):
            given = {{"model": "m", "messages": [{{"role": "user", "content": output}}]}}
            texts = [client.chat.completions.create(**given).choices[0].message.content]
            tools = [{{"type": "function", "function": {TOOL}}}]
            with client.chat.completions.stream(**given) as stream:
                texts += [stream.get_final_completion().choices[0].message.content]
            with client.chat.completions.stream(**given, tools=tools) as stream:
                message = stream.get_final_completion().choices[0].message
                texts += [message.tool_calls[0].function.arguments]
            given["input"] = given.pop("messages")
            texts += [client.responses.create(**given).output_text]
            with client.responses.stream(**given) as stream:
                texts += ["".join(e.delta for e in stream if e.type.endswith("text.delta"))]
                texts += [stream.get_final_response().output_text]
            tools = [{{"type": "function", **{TOOL}}}]
            with client.responses.stream(**given, tools=tools) as stream:
                texts += [stream.get_final_response().output[-1].arguments]
            [text] = set(texts)
            return text
    """,
    "anthropic": f"""
        import anthropic
        client = anthropic.Anthropic()
        def grade(output):
            messages = [{{"role": "user", "content": output}}]
            given = {{"model": "m", "max_tokens": 9, "messages": messages}}
            texts = [client.messages.create(**given).content[0].text]
            with client.messages.stream(**given) as stream:
                texts += ["".join(stream.text_stream)]
            with client.messages.stream(**given, tools=[{CLAUDES_TOOL}]) as stream:
                texts += [json.dumps(stream.get_final_message().content[-1].input)]
            [text] = set(texts)
            return text
    """,
}


@pytest.mark.parametrize("sdk", SDK_JUDGES)
def test_the_official_sdks_get_replies_whole_and_streamed(validate, server, sdk):
    server.answer = lambda call: json.dumps({"verdict": obedient(call).split()[1]})
    report = validate(SDK_JUDGES[sdk])
    assert (kappa(report), report.validation.scored) == (1, 20)
    assert not any("stream" in call.body for call in server.calls)


def test_a_forked_worker_has_its_own_address_and_may_crash(validate, server, folder):
    source = """
        import openai
        client = openai.OpenAI()
        def grade(id, output):
            open(f"{os.getppid()}.parent", "w")
            if id in ("q7", "q8"):
                os._exit(1)
            messages = [{"role": "user", "content": output}]
            try:
                reply = client.chat.completions.create(model="m", messages=messages)
                return reply.choices[0].message.content
            except openai.BadRequestError:
                return "fail"
    """
    server.answer = for_item(3, Response(400))
    assert kappa(validate(source, out="out")) == 1
    assert problems(folder).keys() == {"q3", "q7", "q8"}
    assert len(list(folder.glob("*.parent"))) == 2
