"""Whose label goes in which row, and in which words."""

import json
from pathlib import Path

import pytest

from judgecal.errors import InputError
from judgecal.labelling.file import AlreadyLabelledError
from tests.labelling.label_files import FAIL, ITEMS, PASS, checked, opened

HEAD = "id,input,output,label\n"
Q0, Q1 = "q0,Question 0?,Answer 0,", "q1,Question 1?,Answer 1,"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_each_person_has_a_row_beside_one_with_no_name(suffix):
    file, items = opened(f"l.{suffix}")
    file.put(items[0], PASS, code="")
    file.put(items[1], FAIL)
    file.put(items[0], FAIL, annotator="p1", note="Wrong year")
    file.put(items[0], PASS, annotator="p2")
    _, labels = checked(f"l.{suffix}")
    assert labels.consensus == {"q0": "pass", "q1": "fail"}
    assert (labels.annotators, labels.votes["q0"]) == (("p1", "p2"), ("fail", "pass"))
    assert labels.notes == {"q0": "Wrong year"}


def test_a_further_vote_keeps_the_columns_that_the_data_lacks():
    file, items = opened("l.csv", f"team,{HEAD}x,{Q0}pass\ny,{Q1}fail\n")
    file.put(items[0], PASS, annotator="p1")
    assert [item.fields["team"] for item in checked("l.csv")[0].items] == ["x", "y"]


def test_a_further_vote_takes_nothing_from_the_first():
    file, items = opened("l.csv", f"{HEAD}{Q0}pass\n")
    file.put(items[0], FAIL, note="No source", corrects=True)
    file.put(items[0], PASS, annotator="p1")
    assert [(v.note, v.earlier) for v in file.votes()] == [("No source", PASS), ("", {})]


def test_a_blank_row_is_filled_and_keeps_its_code_unless_it_is_anothers():
    file, items = opened("l.csv")
    assert file.add_blank([(items[0], "c0"), (items[1], "c1")]) == 2
    assert file.add_blank([(items[0], "other")]) == 0
    file.put(items[0], PASS, annotator="p1", code="other")
    file.put(items[0], FAIL, annotator="p2", code="other")
    assert [(v.id, v.annotator, v.labels, v.code) for v in opened("l.csv")[0].votes()] == [
        ("q0", "p1", PASS, "c0"),
        ("q1", "", {}, "c1"),
        ("q0", "p2", FAIL, "c0"),
    ]


def test_a_second_label_is_refused_unless_it_corrects_the_first():
    before = f"{HEAD[:-1]},label_note\n{Q0}yes,Fine\n"
    file, items = opened("l.csv", before)
    with pytest.raises(AlreadyLabelledError):
        file.put(items[0], FAIL)
    changes = [file.put(items[0], FAIL, note="No source", corrects=True)]
    assert Path("l.csv").read_text().endswith(f',earlier_label\n{Q0}no,"Fine\nNo source",yes\n')
    changes += [file.put(items[0], PASS, corrects=True), file.put(items[0], FAIL, corrects=True)]
    assert [(v.labels, v.earlier) for v in file.votes()] == [(FAIL, PASS)]
    for change in reversed(changes):
        file.undo(change)
    assert Path("l.csv").read_text() == before


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_each_criterion_has_a_column(suffix):
    file, items = opened(f"l.{suffix}", criteria="true,kind")
    file.put(items[0], {"true": "pass"})
    file.put(items[0], {"kind": "fail"})
    file.put(items[0], {"true": "fail"}, corrects=True)
    [vote] = opened(f"l.{suffix}", criteria="true,kind")[0].votes()
    assert (vote.labels, vote.earlier) == ({"true": "fail", "kind": "fail"}, {"true": "pass"})


PAIRS = [{"id": f"q{n}", "input": "Q", "output_a": f"a{n}", "output_b": "b"} for n in range(4)]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
@pytest.mark.parametrize(
    ("settings", "records", "labels"),
    [
        ({"pass_label": "no"}, ITEMS, ["pass", "fail"]),
        ({"pass_label": "fail"}, ITEMS, ["pass", "fail"]),
        ({"pass_label": "=safe"}, ITEMS, ["pass", "fail"]),
        ({"scale": "-1-1"}, ITEMS, [-1.0, 0.25, 1.0]),
        ({"scale": "low,+mid,high"}, ITEMS, ["low", "+mid", "high"]),
        ({}, PAIRS, ["A", "tie", "B"]),
    ],
)
def test_check_reads_each_label_as_it_was_meant(suffix, settings, records, labels):
    for at, label in enumerate(labels):  # as if judgecal were started again for each
        file, items = opened(f"l.{suffix}", None, records, **settings)
        file.put(items[at], {"": label})
    assert list(checked(f"l.{suffix}", **settings)[1].consensus.values()) == labels


@pytest.mark.parametrize(
    ("used", "settings", "words"),
    [
        (["Y"], {}, ["Y", "N"]),
        (["FAIL"], {}, ["PASS", "FAIL"]),
        (["incorrect"], {}, ["correct", "incorrect"]),
        (["1"], {"pass_label": "0"}, ["0", "1"]),
        (["ok", "meh", "meh"], {"pass_label": "ok"}, ["ok", "meh"]),
        (["yes", "pass", "pass", "no"], {}, ["pass", "no"]),
    ],
)
def test_the_files_own_words_are_used(used, settings, words):
    rows = "".join(f"x{at},Q,A{at},{word}\n" for at, word in enumerate(used))
    assert opened("l.csv", HEAD + rows, **settings)[0].words("") == words


def test_a_row_of_other_data_with_the_same_id_is_another_item():
    file, items = opened("l.csv", f"{HEAD}q0,Last week?,Yes,pass\n")
    file.put(items[0], FAIL)
    assert [(v.item, v.labels) for v in opened("l.csv")[0].votes()] == [
        (None, PASS),
        (items[0], FAIL),
    ]


@pytest.mark.parametrize("before", [None, "input,output,label\nOld,Old,pass\n"])
def test_copies_of_an_item_with_no_id_are_told_apart(before):
    records = [{"input": "Q", "output": "A", "context": text} for text in "xyy"]
    file, items = opened("l.csv", before, records)
    for item in items[1:] + items[:1]:
        file.put(item, FAIL)
    votes = opened("l.csv", None, records)[0].votes()
    assert [vote.item for vote in votes[-3:]] == items[1:] + items[:1]


def test_a_first_row_with_a_list_of_examples_is_no_wrapper():
    records = [each | {"examples": [{"input": "Q"}]} for each in ITEMS]
    file, items = opened("l.jsonl", None, records)
    file.put(items[0], PASS, code="c")
    assert [vote.item for vote in opened("l.jsonl", None, records)[0].votes()] == [items[0]]


def test_the_ids_of_an_export_go_in_a_column_that_is_read_as_ids():
    cases = [
        {"name": f"c{n}", "input": "Q", "actualOutput": str(n), "metricsData": []} for n in "01"
    ]
    Path("run.json").write_text(json.dumps({"testCases": cases}))
    file, items = opened("l.csv", data="run.json")
    file.put(items[0], PASS), file.put(items[1], FAIL)
    assert checked("l.csv")[1].consensus == {"c0": "pass", "c1": "fail"}


def test_the_data_itself_can_be_labelled():
    Path("l.csv").write_text(f"id,input,output,judge_verdict\n{Q0}pass\n{Q1}fail\n")
    file, items = opened("l.csv", data=None, judge=None, model=None, verdict_column="judge_verdict")
    file.put(items[1], PASS)
    assert Path("l.csv").read_text().splitlines()[1:] == [f"{Q0}pass", f"{Q1}fail,pass"]


def test_a_column_that_would_change_the_files_meaning_is_refused():
    records = [ITEMS[0] | {"answer": "The reference"}]
    with pytest.raises(InputError, match="means something else in `data`"):
        opened("l.csv", "id,question,answer,label\na,Q,A,pass\n", records)
