"""Loading items that have no labels, and asking judges about them."""

import asyncio

import pytest

from judgecal.config.settings import Settings
from judgecal.config.unlabelled import choose_check, resolve_unlabelled
from judgecal.errors import InputError
from judgecal.run.unlabelled import judge_unlabelled, load_unlabelled
from tests.fakes.judges import PROMPT, rows
from tests.unlabelled.conftest import write

ITEMS = [{k: v for k, v in row.items() if k != "label"} for row in rows(tp=2, tn=1)]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "judge.md").write_text(PROMPT)
    write(tmp_path / "data.jsonl", ITEMS)
    return tmp_path


def load(name=None, **given):
    live = {} if name or "verdicts" in given else {"judge": "judge.md", "model": "openai:simulated"}
    options = Settings.parse({**live, "data": "data.jsonl", **given})
    return load_unlabelled(resolve_unlabelled(choose_check(options, name)))


def verdicts(loaded):
    judged = asyncio.run(judge_unlabelled(loaded))
    return [{c: list(a.verdicts().values()) for c, a in each.items()} for each in judged.judges]


@pytest.mark.parametrize("text", [None, "", "id,label\n", "id,label\nq0,\n", "id,label\nq0,fail\n"])
def test_labels_may_be_absent_empty_or_of_one_class(folder, server, text):
    if text is not None:
        (folder / "labels.csv").write_text(text)
    assert verdicts(load(labels="labels.csv")) == [{"": ["pass", "pass", "fail"]}]


@pytest.mark.parametrize(
    ("given", "labels", "extent"),
    [
        ({"scale": "1-5"}, ["3"], (1, 5)),
        ({"scale": "low,medium,high"}, [], ("low", "medium", "high")),
        ({}, ["1", "3", "5"], (1, 5)),
        ({}, ["billing", "login", "other"], ("billing", "login", "other")),
        ({"pass_at": 3, "scale": "1-5"}, [], ("pass", "fail")),
    ],
)
def test_the_scale_is_that_of_the_settings_or_the_labels(folder, given, labels, extent):
    write(folder / "labels.jsonl", [{"id": n, "label": each} for n, each in enumerate(labels)])
    scale = load(labels="labels.jsonl", **given).scales[""]
    assert (scale.bounds or scale.classes) == extent


@pytest.mark.parametrize(("passing", "failing"), [("no", "yes"), ("clean", "fail")])
def test_pass_label_holds_with_no_labels(passing, failing):
    scale = load(pass_label=passing).scales[""]
    assert (scale.read(passing), scale.read(failing)) == ("pass", "fail")


def test_two_outputs_make_a_pair(folder):
    write(folder / "data.jsonl", [{"input": "Which?", "output_a": "This", "output_b": "That"}])
    assert load().scales[""].kind == "pairwise"


def test_categories_have_to_be_named():
    with pytest.raises(InputError, match="Nothing says what the categories labels can be"):
        load(kind="categories")


def test_labels_beside_the_items_are_kept_from_the_judge(folder):
    write(folder / "data.jsonl", [{**item, "quality": "pass", "topic": "x"} for item in ITEMS])
    assert load(label_column="quality").data.field_names() == ["id", "topic"]


def test_a_row_for_each_vote_is_one_item(folder):
    write(folder / "data.jsonl", [{**r, "annotator": n} for r in rows(tp=1, tn=1) for n in "ab"])
    assert [item.id for item in load().data.items] == ["q0", "q1"]


def test_two_recorded_judges_on_two_criteria_with_a_cut_off(folder):
    write(folder / "a.jsonl", [{"id": f"q{n}", "tone": n, "facts": 2 - n} for n in range(3)])
    write(folder / "b.jsonl", [{"id": f"q{n}", "tone": 2, "facts": 0} for n in (2, 1)])
    loaded = load(verdicts="a.jsonl", verdicts_b="b.jsonl", criteria="tone,facts", pass_at=1)
    assert verdicts(loaded) == [
        {"tone": [None, "pass", "pass"], "facts": [None, "fail", "fail"]},
        {"tone": ["fail", "pass", "pass"], "facts": ["pass", "pass", "fail"]},
    ]


def test_a_check_of_the_project_file_is_named(folder, server):
    entry = "{judge: judge.md, labels: none-yet.csv}"
    checks = f"checks:\n  one: {entry}\n  two: {entry}\n"
    (folder / "judgecal.yml").write_text(f"model: openai:simulated\n{checks}")
    assert verdicts(load("two")) == [{"": ["pass", "pass", "fail"]}]
    with pytest.raises(InputError, match="Name one: one, two"):
        choose_check(Settings())
