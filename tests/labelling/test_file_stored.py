"""Label files that an earlier release wrote. The folders in stored/ are never rewritten."""

import shutil
from pathlib import Path

import pytest

from judgecal.core.values import JsonText
from tests.labelling.label_files import FAIL, PASS, checked, opened

FORMAT_1 = Path(__file__).parents[1] / "stored/label-files-1"


def content(item):
    typed = {name: (text, isinstance(text, JsonText)) for name, text in item.fields.items()}
    return item.id, item.input, item.outputs, typed


@pytest.mark.parametrize("name", ["labels.csv", "labels.jsonl", "labels.xlsx"])
def test_the_first_format_is_read_whole_and_can_be_added_to(name, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FORMAT_1, tmp_path / "copy"))
    file, items = opened(name, data="data.jsonl")
    assert [vote.earlier for vote in file.votes()] == [{}, {}, PASS, {}, {}]
    file.put(items[3], FAIL)
    data, labels = checked(name)
    assert list(map(content, data.items)) == list(map(content, items))
    assert labels.consensus == {"007": "pass", "q2": "pass", "q3": "fail", "q4": "fail"}
    assert (labels.annotators, labels.notes) == (("a", "b"), {"q3": "- no place"})
    assert len(labels.draws) == 4
