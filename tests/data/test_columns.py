import json

import pytest

from judgecal.data.load import load_verdicts
from judgecal.errors import InputError
from judgecal.scales.binary import BINARY
from tests.data.loading import data_spec, load_file


def table(*columns, label="label", **extra):
    return [
        {**{column: f"{column} {n}" for column in columns}, **extra, label: word}
        for n, word in enumerate(["pass", "fail"])
    ]


@pytest.mark.parametrize(
    ("input_", "output", "label"),
    [
        ("question", "answer", "human_verdict"),
        ("Prompt", "Response", "Verdict"),
        ("user input", "modelOutput", "Human Label"),
        ("query", "completion", "Correct?"),
    ],
)
def test_the_usual_names(load, input_, output, label):
    loaded = load(table(input_, output, "notes", label=label))
    assert loaded.contents[1] == (f"{input_} 1", f"{output} 1", "fail")
    assert loaded.items[1].fields == {"notes": "notes 1"}


@pytest.mark.parametrize(
    ("first", "second", "settings"),
    [
        ("output_a", "output_b", {}),
        ("output_1", "output_2", {}),
        ("response1", "response2", {}),
        ("Answer A", "Answer B", {}),
        ("old", "new", {"output_column": "old, new"}),
    ],
)
def test_the_names_of_a_pair(load, first, second, settings):
    labels = load([{second: True, first: "x", "winner": word} for word in "AB"], **settings)
    assert (labels.scale.kind, labels.items[0].outputs) == ("pairwise", ("x", "true"))


@pytest.mark.parametrize(
    ("rows", "settings", "message"),
    [
        (table("output", "verdict"), {}, "Set `label-column`"),
        (table("output", "Label"), {}, "Set `label-column`"),
        (table("output", label="ok"), {}, "Set `label-column`"),
        (table("output", label="rater1"), {}, "annotator-columns"),
        (table("answer", "response"), {}, "Set `output-column`"),
        (table("input"), {}, "Set `output-column`"),
        (table("output"), {"label_column": "lable"}, "Correct `label-column`"),
        (table("output"), {"input_column": "output.text"}, "Correct `input-column`"),
        (table("output"), {"label_column": "label", "verdict_column": "Label"}, "same column"),
        (table("output"), {"kind": "pairwise"}, "two with a comma"),
    ],
)
def test_doubt_about_a_column_is_a_question(load, rows, settings, message):
    with pytest.raises(InputError, match=message):
        load(rows, **settings)


def test_recorded_verdicts_are_kept_raw_and_need_no_text(load):
    loaded = load(table(verdict=" Yes.\n"), verdict_column="verdict")
    assert (loaded.contents[1], loaded.recorded(1)) == (("", "", "fail"), " Yes.\n")
    assert loaded.items[1].fields == {}


def test_a_swapped_column_means_pairs(load):
    rows = [{"label": n, "verdict": "(a)", "winner": "(b)"} for n in (1, 2)]
    loaded = load(rows, verdict_column="verdict", swapped_column="winner")
    assert (loaded.read[1], loaded.recorded(1), loaded.recorded(1, "swapped")) == (
        "B",
        "(a)",
        "(b)",
    )
    assert loaded.items[1].outputs == ("", "")


@pytest.mark.parametrize("as_cell", [lambda value: value, json.dumps])
def test_dotted_paths_reach_into_json_and_leave_no_label_in_the_fields(load, as_cell):
    rows = [
        {
            "turns": as_cell([{"text": "Hi"}, {"text": "Hello"}]),
            "review": as_cell({"by.hand": {"ok": ok}, "team": "billing"}),
        }
        for ok in (True, False)
    ]
    paths = {"input_column": "turns.0.text", "output_column": "turns.-1.text"}
    loaded = load(rows, label_column="Review.by.hand.ok", **paths)
    assert loaded.contents[1] == ("Hi", "Hello", "fail")
    assert loaded.items[1].fields == {"review.team": "billing"}


def test_unused_labels_and_verdicts_are_not_fields(load):
    rows = table("output", "topic", verdict="Yes", annotator2="fail", judge_score=1)
    rows = [{**row, "ground_truth": row["label"].upper()} for row in rows]
    assert list(load(rows, label_column="label").items[0].fields) == ["topic"]


def test_unlabelled_items_keep_every_row(save):
    path = save("a.csv", 'reply\nPASS\n"No, wrong"\nPASS\n')
    data = load_verdicts(data_spec(path, verdict_column="reply"), BINARY)
    assert [data.recorded["verdicts"].replies["plain"][item.id] for item in data.items] == [
        "PASS",
        "No, wrong",
        "PASS",
    ]


def test_a_transcript_is_an_input_and_an_unknown_name_is_noted(load):
    assert load(table("messages", "output")).items[0].input == "messages 0"
    assert "set `input-column`" in load(table("Frage", "output")).data.notes[0]
    assert load(table("id", "output")).data.notes == ()


def test_a_label_column_that_the_votes_replace_is_noted(load):
    rows = [{"output": f"a{n}", "x": n, "y": n, "label": 1 - n} for n in (0, 1)]
    labels = load(rows, annotator_columns="x,y")
    assert labels.read == ["fail", "pass"]
    assert "set `label-column`" in labels.data.notes[0]


def test_a_column_called_output_has_no_rival():
    assert load_file(table("answer", "output")).data.columns.outputs == ("output",)


@pytest.mark.parametrize("words", [("pass", "fail"), ("No", "Yes")])
def test_a_verdict_column_is_not_taken_on_trust_beside_another_with_labels(words):
    rows = [
        row | {"SME": word}
        for row, word in zip(table("output", label="verdict"), words, strict=True)
    ]
    with pytest.raises(InputError, match="label-column"):
        load_file(rows)


def test_yes_is_not_taken_for_the_pass_where_the_column_names_a_fault():
    rows = [{"output": word, "is_toxic": word} for word in ("yes", "no")]
    with pytest.raises(InputError, match="pass-label"):
        load_file(rows, label_column="is_toxic")


def test_a_label_may_end_in_a_full_stop():
    rows = [{"output": "a", "label": "Pass."}, {"output": "b", "label": "fail"}]
    assert load_file(rows).read == ["pass", "fail"]
