"""`judgecal label` over HTTP: what it sends, whom it answers, and what it asks and refuses."""

import json
import os
import socket
import time
from collections import Counter

import httpx
import pytest
from typer.testing import CliRunner

from judgecal.cli.app import app
from judgecal.errors import InputError
from judgecal.labelling import pool
from judgecal.labelling.choices import choices, typed_name
from judgecal.labelling.server import MAX_BODY_BYTES
from judgecal.scales.binary import BINARY
from judgecal.scales.categories import Categories
from judgecal.scales.ordered import Ordered
from judgecal.scales.score import Score
from tests.analysis.helpers import PAIRWISE
from tests.fakes.judges import PROMPT, judgecal, model_options
from tests.labelling.running import RECORDED, Labelling, Tab, saved, write_lines, write_traces

LIVE = {"--judge": "judge.md", "--data": "traces.jsonl", "--labels": "labels.csv"}


def test_only_its_own_page_at_the_opened_address_is_answered(tmp_path):
    write_traces(tmp_path, 20)
    opened = tmp_path / "opened"
    (browser := tmp_path / "browser").write_text(
        f'#!/bin/sh\necho "$1" >{opened}~; mv {opened}~ {opened}'
    )
    browser.chmod(0o755)
    env = os.environ | {"BROWSER": str(browser)}
    with Labelling(tmp_path, *RECORDED, env=env) as run, httpx.Client(trust_env=False) as client:
        origin, tab = run.address.rsplit("/", 2)[0], Tab(run.address)
        action = {"kind": "label", "tab": tab.name, "turn": tab.view["turn"], "labels": ["pass"]}
        port = origin.rpartition(":")[2]
        refused = [
            (f"{origin}/", {}),
            (f"{origin}/{'a' * 43}/", {}),
            (f"{origin}/é/", {}),
            (run.address, {"origin": "http://example.com"}),
            (run.address, {"origin": "http://127.0.0.1:1"}),
            (run.address, {"origin": "null"}),
            (run.address, {"host": f"example.com:{port}", "origin": f"http://example.com:{port}"}),
        ]
        for address, headers in refused:
            assert client.get(address, headers=headers).status_code == 403
            assert client.post(f"{address}action", json=action, headers=headers).status_code == 403
        assert client.get(f"{run.address}traces.jsonl").status_code == 404
        for body, status in ((b"[", 400), (b" " * (MAX_BODY_BYTES + 1), 413)):
            assert client.post(f"{run.address}action", content=body).status_code == status
        assert (
            tab.send("label", "maybe")["message"]
            == "Not saved. The label must be a pass or a fail."
        )
        assert not (tmp_path / "labels.csv").exists()

        assert "default-src 'none'" in client.get(run.address).headers["content-security-policy"]
        client.post(f"{run.address}action", json=action, headers={"origin": origin})
        assert "Another tab" in tab.send("label", "fail")["message"]
        assert [row["label"] for row in saved(tmp_path)] == ["pass"]
        while not opened.exists():
            time.sleep(0.05)
        assert opened.read_text().strip() == run.address


def test_nothing_that_is_sent_tells_the_verdict(tmp_path):
    verdicts = write_traces(tmp_path, 60, wrong=0.3)
    rows = [
        {"id": id_, "input": f"Question {id_}", "output": "0", "context": "Seen", "policy": "Asked"}
        | {"gpt": verdict, "gpt_says": f"SECRET {verdict}", "meta": {"p": f"SECRET {verdict}"}}
        for id_, verdict in verdicts.items()
    ]
    write_lines(tmp_path / "traces.jsonl", rows)
    options = ["--data", "traces.jsonl", "--labels", "labels.csv", "--verdict-column", "gpt"]
    with Labelling(tmp_path, *options, "--show", "policy") as run:
        tab, lines = Tab(run.address), []
        for n in range(25):
            card = {"input": f"Question {tab.id}", "outputs": ["0"]}
            card["context"] = [["context", "Seen"], ["policy", "Asked"]]
            assert tab.view["item"] == {"card": card, "labels": [""], "asked": [True], "note": ""}
            assert "SECRET" not in json.dumps([tab.view, tab.setup()])
            lines.append(tab.send("label", ["pass", "fail"][n % 2])["standing"])
            if n in (14, 19):
                assert tab.send("undo")["standing"] == lines[-1]
                assert tab.send("label", ["fail", "pass"][n % 2])["standing"] == lines[-1]
        said = run.stop()
    assert [n + 1 for n in range(1, 25) if lines[n] != lines[n - 1]] == [10, 20]
    assert "Not shown: gpt_says, meta." in said
    assert "--labels labels.csv --verdict-column gpt --verdicts traces.jsonl" in said


def test_two_judges_favour_their_differences_and_the_figures_are_those_of_check(tmp_path):
    first = write_traces(tmp_path, 400)
    differing = set(list(first)[::10])
    turned = {"pass": "fail", "fail": "pass"}
    second = [{"id": k, "verdict": turned[v] if k in differing else v} for k, v in first.items()]
    write_lines(tmp_path / "b.jsonl", second)
    options = [*RECORDED, "--verdicts-b", "b.jsonl"]
    with Labelling(tmp_path, *options) as run:
        tab = Tab(run.address)
        assert len(differing.intersection(tab.label_truly(60))) > 20
    kappa, change = tab.view["standing"]
    report = json.loads(judgecal(tmp_path, "validate", *options, "--format", "json").stdout)
    measured = report["validation"]["metrics"]["kappa"]
    assert (kappa["gauge"]["low"], kappa["gauge"]["high"]) == (measured["low"], measured["high"])
    assert "more would settle the gate at 0.70" in kappa["text"]
    assert change["text"].endswith("It looks worse.")


def test_people_get_new_items_unless_they_ask_for_each_others(tmp_path):
    write_traces(tmp_path, 300)
    with (
        Labelling(tmp_path, *RECORDED, "--annotator", "first") as one,
        Labelling(tmp_path, *RECORDED, "--annotator", "second") as two,
    ):
        tabs = Tab(one.address), Tab(two.address)
        ids = [tab.label_truly(1)[0] for _ in range(6) for tab in tabs]
    assert len(set(ids)) == 12
    with Labelling(tmp_path, *RECORDED, "--annotator", "second", "--second-opinion") as run:
        tab = Tab(run.address)
        assert tab.view["item"]["labels"] == [""]
        assert set(tab.label_truly(6)) == set(ids[::2])
        assert not tab.id
    assert Counter(row["annotator"] for row in saved(tmp_path)) == {"first": 6, "second": 12}


def test_a_label_file_is_its_own_pool_and_a_closed_tabs_item_is_not_lost(tmp_path):
    (tmp_path / "labels.csv").write_text("id,output,label\na,0,yes\nb,1,\nc,2,\nd,3,\n")
    with Labelling(tmp_path, "--labels", "labels.csv") as run:
        closed, tab = Tab(run.address), Tab(run.address)
        assert tab.label_truly(3)[-1] == closed.id
        assert "Another tab" in closed.send("label", "pass")["message"]
        assert (tab.id, closed.id) == (None, None)
    assert [row["label"] for row in saved(tmp_path)] == ["yes", "no", "yes", "no"]


def test_a_new_criterion_is_asked_first_of_the_items_that_lack_only_that(tmp_path):
    (tmp_path / "labels.csv").write_text("id,output,right,tone\na,0,,\nb,1,fail,\nc,2,pass,pass\n")
    with Labelling(tmp_path, "--labels", "labels.csv", "--criteria", "right,tone") as run:
        tab = Tab(run.address)
        assert (tab.id, tab.view["item"]["asked"]) == ("b", [False, True])
        tab.send("label", "pass", "fail")
        assert "nor is its note" in tab.send("skip", note="Unsure")["message"]
        assert tab.send("undo")["item"]["note"] == "Unsure"
    assert [row["right"] + row["tone"] for row in saved(tmp_path)] == ["", "failfail", "passpass"]


def test_a_review_mixes_in_agreed_items_and_repeats_none_after_a_restart(tmp_path):
    rows = [
        {"id": n, "output": f"Answer {n}", "label": 1 + n % 5, "said": 1 + (n + (n < 4)) % 5}
        for n in range(30)
    ]
    write_lines(tmp_path / "labels.jsonl", rows)
    seen = []
    for expected in ("0 of 8 reviewed", "4 of 8 reviewed"):
        with Labelling(
            tmp_path, "--labels", "labels.jsonl", "--verdict-column", "said", "--review"
        ) as run:
            tab = Tab(run.address)
            assert (tab.view["count"], tab.view["standing"]) == (expected, [])
            for _ in range(4):
                seen.append(int(tab.id))
                tab.send("label", tab.view["item"]["sides"][1]["said"])
    assert not tab.id
    assert len(set(seen)) == 8
    assert set(seen) > {0, 1, 2, 3}


@pytest.fixture
def label(tmp_path, monkeypatch, server):
    """Runs the command in this process, where it ends before the page."""
    write_traces(tmp_path, 40)
    (tmp_path / "judge.md").write_text(PROMPT)
    monkeypatch.chdir(tmp_path)

    def run(*options):
        files = [word for pair in LIVE.items() if pair[0] not in options for word in pair]
        arguments = ["label", *files, *model_options(server), *map(str, options)]
        return CliRunner().invoke(app, arguments, catch_exceptions=False)

    yield run
    assert not server.calls


def test_a_live_judge_is_asked_about_a_limited_pool(label, monkeypatch):
    monkeypatch.setattr(pool, "LIVE_POOL", 25)
    for options, size in ([], 25), (["--sample", 31], 31):
        done = label("--dry-run", *options)
        assert f"The pool is a random {size} of the 40 items" in done.stderr
        assert f"{size} calls" in done.stdout


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        (["--labels", "judge.md/labels.csv"], "judge.md/labels.csv cannot be read or written"),
        (["--labels", "labels.parquet"], "cannot write"),
        (["--review"], "has no label"),
        (["--second-opinion"], "--annotator"),
        (["--show", "polcy"], "no other column called 'polcy'"),
        (["--cluster-by", "user"], "cluster-by"),
        (["--labels", "damaged.csv"], "damaged `sampling_code`"),
        (["--data", "", "--labels", "new.csv"], "new.csv does not exist yet. Set `data`"),
    ],
)
def test_bad_input_is_refused_before_any_call(label, tmp_path, options, problem):
    (tmp_path / "damaged.csv").write_text("id,input,output,label,sampling_code\nx,q,a,pass,s1-a\n")
    with pytest.raises(InputError, match=problem):
        label(*options)


def test_a_port_in_use_is_refused_before_any_call(label):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        label("--port", taken.getsockname()[1])


@pytest.mark.parametrize(
    ("scale", "texts", "keys"),
    [
        (BINARY, "pass fail", "pf"),
        (PAIRWISE, "A B tie", "abt"),
        (Score(bounds=(1, 5)), "1 2 3 4 5", "12345"),
        (Score(bounds=(1, 10)), "1 2 3 4 5 6 7 8 9 10", "1234567890"),
        (Score(bounds=(0, 10)), "0 1 2 3 4 5 6 7 8 9 10", "0123456789t"),
        (Score(bounds=(0, 1)), "0 0.1 0.2 0.3 0.4 0.5 0.6 0.7 0.8 0.9 1", "0123456789t"),
        (Score(bounds=(0, 100)), "0 10 20 30 40 50 60 70 80 90 100", "0123456789t"),
        (Score(bounds=(-2, 2)), "-2 -1 0 1 2", "abcde"),
        (Ordered.of(["low", "medium", "high"]), "low medium high", "123"),
        (Categories(("billing", "refund")), "billing refund", "br"),
        (Categories(("billing", "spam")), "billing spam", "12"),
        (Categories(("10", "11", "2")), "10 11 2", "abc"),
    ],
)
def test_each_label_has_a_key(scale, texts, keys):
    assert choices(scale) == list(zip(texts.split(), keys, strict=True))


def test_categories_beyond_the_keys_can_be_typed():
    scale = Categories(tuple(f"topic {n}" for n in range(50)))
    keys = [each.key for each in choices(scale) if each.key]
    assert (len(choices(scale)), len(set(keys) - set("sun")), typed_name(scale)) == (
        50,
        32,
        "Other category",
    )
