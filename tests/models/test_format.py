"""Stored replies stay usable. The literals here are as the first release wrote them."""

import contextlib
import hashlib
import itertools
import json
import sqlite3

import pytest

from judgecal.core.prompt import Message
from judgecal.models.calls import Reply, Request
from judgecal.models.store import import_replies
from judgecal.models.transcript import hash_requests
from tests.fakes.provider import FakeProvider
from tests.models.asking import ask, echo, numbered

URL = "http://127.0.0.1:1/v1"
TABLE = (
    "CREATE TABLE replies (question TEXT, server TEXT, record BLOB, PRIMARY KEY (question, server))"
)
ANSWERED = (
    '{"question":"924f6ec5e66ec70d8cb492360536cc81","server":"11b83ddc587e6e5528f7869844cc513a",'
    '"reply":{"text":"Très bien.\\nVerdict: pass","problem":null,"latency":0.25,'
    '"model_version":"v1","input_tokens":12,"output_tokens":3},'
    '"quirks":["cap name","temperature"],"reusable":true}'
).encode()
FAILED = json.loads(
    '{"question":"783a1cc9f669f778e2e5594c8864ee83","server":"11b83ddc587e6e5528f7869844cc513a",'
    '"reply":{"text":"HTTP 400: Odd.","problem":"call failed","latency":0.0,"model_version":"",'
    '"input_tokens":0,"output_tokens":0},"quirks":[],"reusable":false}'
)
ROW = ("924f6ec5e66ec70d8cb492360536cc81", "11b83ddc587e6e5528f7869844cc513a", ANSWERED)
HEADER = b'{"format":1}\n'
REPLY = Reply("Très bien.\nVerdict: pass", None, 0.25, "v1", 12, 3)


def write_store(folder, *rows):
    with contextlib.closing(sqlite3.connect(folder / "replies.sqlite")) as database, database:
        database.executescript(f"PRAGMA journal_mode = WAL; {TABLE}; PRAGMA user_version = 1")
        database.executemany("INSERT INTO replies VALUES (?, ?, ?)", rows)


def test_a_request_with_every_field_and_awkward_text_keeps_its_hash(tmp_path):
    messages = Message("system", 'Be "fair".\n'), Message("user", "é 雨 😀 \ud83d \\ \x7f\x00")
    request = Request(messages, 1, 99, "low", {"type": "object", "required": ["é"]}, 2)
    line = ANSWERED.replace(ROW[0].encode(), b"931f4a2475784b91fd410873bd805ddf")
    (tmp_path / "replies.jsonl").write_bytes(HEADER + line + b"\n")
    asked = ask(None, [request], model="ollama:m:8b", cache=tmp_path, offline=True)
    assert asked.replies == [REPLY]


def test_a_hash_depends_on_the_request_alone_whatever_came_before_it():
    texts = ["", '""]]]', "é\ud83d", *(f"a{chr(code)}b" for code in range(129))]
    prefixes = [(), (Message("system", "é"), Message("assistant", ""))]
    schemas = [None, {"a": 1, "b": 2}, {"b": 2, "a": 1}]
    choices = [texts[:3], ["user", "system"], prefixes, [0, 1], [None, 9], [None, "low"], schemas]
    requests = [
        Request((*prefix, Message(role, text)), *settings)
        for text, role, prefix, *settings in itertools.product(*choices, [0, 1])
    ] + [Request((Message("user", text),), 0.0) for text in texts]

    def plain_hash(request):
        messages = [(message.role, message.content) for message in request.messages]
        settings = [float(request.temperature), request.max_tokens, request.reasoning_effort]
        whole = json.dumps(["openai:m", messages, settings, request.schema, request.repeat])
        return hashlib.sha256(whole.encode()).hexdigest()[:32]

    # At each of these steps, a different field is the only one to change.
    for step in (1, 2, 6, 12, 24, 48, 96, 192):
        batch = requests[::step]
        assert list(hash_requests("openai:m", batch)) == [(r, plain_hash(r)) for r in batch]


@pytest.mark.parametrize("damage", [b"{", b"\xff", None])
def test_a_damaged_row_costs_only_its_own_call(tmp_path, damage):
    with FakeProvider(echo) as server:
        first = ask(server, numbered(20), cache=tmp_path)
        with contextlib.closing(sqlite3.connect(tmp_path / "replies.sqlite")) as database, database:
            database.execute("UPDATE replies SET record = ? WHERE rowid = 10", (damage,))
        again = ask(server, numbered(20), cache=tmp_path)
    assert (again.texts, again.pool.usage().calls) == (first.texts, 1)


def test_an_old_store_answers(tmp_path):
    write_store(tmp_path, ROW)
    asked = ask(None, numbered(1), base_url=URL, cache=tmp_path, max_calls=0)
    assert asked.replies == [REPLY]
    assert "refused temperature 0" in asked.model.temperature_note(0)


def test_an_old_run_folder_replays_and_is_written_back_unchanged(tmp_path):
    (tmp_path / "replies.jsonl").write_bytes(HEADER + ANSWERED + b"\n")
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 1, "failed_calls": [FAILED]}))
    asked = ask(None, numbered(2), cache=tmp_path, offline=True)
    assert asked.replies == [REPLY, Reply("HTTP 400: Odd.", "call failed")]
    assert asked.pool.transcript().failed_calls == [FAILED]
    assert list(asked.pool.transcript().lines()) == [HEADER, ANSWERED + b"\n"]


def test_a_new_store_has_the_old_table_and_rows(tmp_path):
    (tmp_path / "replies.jsonl").write_bytes(HEADER + ANSWERED + b"\n")
    import_replies(tmp_path, tmp_path)
    with contextlib.closing(sqlite3.connect(tmp_path / "replies.sqlite")) as database:
        assert database.execute("PRAGMA user_version").fetchone() == (1,)
        assert database.execute("SELECT sql FROM sqlite_master").fetchone() == (TABLE,)
        assert database.execute("SELECT * FROM replies").fetchall() == [ROW]
