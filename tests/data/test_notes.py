"""People's reasons for their labels."""

import pytest

import judgecal
from judgecal.core.specs import ColumnSpec, DataSpec
from judgecal.data.load import load_data
from judgecal.errors import InputError


def rows(column):
    return [
        {
            "id": f"b{n}",
            "input": f"When does boat {n} sail?",
            "output": f"At {n} past ten.",
            "label": ("pass", "fail")[n % 2],
            column: "Wrong pier." if n == 1 else " ",
        }
        for n in range(30)
    ]


@pytest.mark.parametrize(("column", "setting"), [("label_note", None), ("Why", "why")])
def test_notes_go_with_the_labels_and_not_with_the_items(column, setting):
    data, labels = load_data(DataSpec(rows(column), ColumnSpec(notes_column=setting)))
    assert labels.notes == {"b1": "Wrong pier."}
    assert data.field_names() == ["id"]


def test_every_voters_note_is_kept():
    first = [row | {"annotator": "p1"} for row in rows("label_note")]
    second = first[1] | {"annotator": "p2", "label_note": "Wrong day."}
    _, labels = load_data(DataSpec([*first, second]))
    assert labels.notes == {"b1": "Wrong pier.\nWrong day."}


def test_a_judge_cannot_ask_for_the_notes():
    with pytest.raises(InputError, match="why"):
        judgecal.validate(lambda output, why: True, rows("why"), notes_column="why")


def test_a_mistyped_column_is_refused():
    with pytest.raises(InputError, match="Correct `notes-column`"):
        load_data(DataSpec(rows("why"), ColumnSpec(notes_column="reason")))
