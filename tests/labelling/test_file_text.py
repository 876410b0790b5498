"""The judge gets the same requests from a label file as from the data that it was made of."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from judgecal import validate
from judgecal.core.specs import InputFile
from judgecal.data.rows import read_table
from judgecal.errors import InputError
from judgecal.labelling.file import LabelFile
from tests.fakes.provider import FakeProvider
from tests.labelling.label_files import FAIL, PASS, load, opened, write_lines

FORMATS = ["csv", "tsv", "jsonl", "json", "xlsx"]
HARD = [
    *["=1+1", "+1", "- a\n- b", "@SUM(A1)", "\tx", "\r=1", " =1", "\uff1d1", "'=1", "'tis", "''"],
    *["007", "1e5", "3.10", "1/2", "12345678901234567890", "2024-01-05", "5%", "$5", "(5)"],
    *["March 3", "SEPT2", "3:00 PM", "true", "FALSE", "1,000", " 7 ", "17", "#N/A", "", " "],
    *["a\r\nb", "a\rb", "a\0\x1b\x0c", "_x000D_", "a_x005F_b", "&#13;", "=&#13;", "<b>&amp;"],
    *['"', 'a,"b";c', "é🙂\u2028\x85", "a\n\n", "a\tb", "a  b ", "\uffff"],
]
RECORDS = [
    {"id": id_, "input": f"Q{n}", "output": text}
    for n, text in enumerate(HARD)
    for id_ in [{0: "007", 1: "1e5", 2: "=1", 3: "1-2"}.get(n, f"q{n}")]
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(name):
    rows = read_table(InputFile(Path(name))).rows
    return [{key: row.cells[key] for key in ("id", "input", "output")} for row in rows]


def write_blank(name, records=RECORDS):
    file, items = opened(name, None, records)
    file.add_blank((item, "") for item in items)


@pytest.mark.parametrize("suffix", FORMATS)
def test_text_is_read_back_as_it_was(suffix):
    write_blank(f"l.{suffix}")
    assert read(f"l.{suffix}") == RECORDS


def test_any_text_is_read_back_as_it_was():
    file_names = st.sampled_from(["l.csv", "l.tsv", "l.xlsx"])
    pieces = st.sampled_from([*"'&#;_x0D=\"\r\n\t, ", "&#39;", "x005F_", "x000D_"])

    @settings(max_examples=30, deadline=None, derandomize=True, database=None)
    @given(file_names, st.lists(st.lists(pieces).map("".join), min_size=1))
    def check(name, texts):
        Path(name).unlink(missing_ok=True)
        records = [{"id": f"q{n}", "input": "Q", "output": text} for n, text in enumerate(texts)]
        write_blank(name, records)
        assert read(name) == records

    check()


def test_no_cell_is_a_formula():
    write_blank("l.csv"), write_blank("l.xlsx")
    with Path("l.csv").open(newline="", encoding="utf-8-sig") as stream:
        cells = [cell for row in csv.reader(stream) for cell in row]
    assert "'=1+1" in cells
    assert not [c for c in cells if c.lstrip(" ").startswith(tuple("=+-@\t\r"))]
    cells = [cell for row in openpyxl.load_workbook("l.xlsx").active for cell in row if cell.value]
    assert {cell.data_type for cell in cells} == {"s"}


def test_peoples_own_cells_are_never_unescaped():
    own = {"id": "q0", "input": "'=1", "output": "&#13;"}
    file, [item] = opened("l.csv", "id,input,output,label\nq0,'=1,&#13;,\n", [own])
    file.put(item, PASS, note="=1", code="c")
    assert read("l.csv") == [own]
    Path("m.csv").write_text("output,cell_formats\n'a,bold\n")
    [row] = read_table(InputFile(Path("m.csv"))).rows
    assert row.cells == {"output": "'a", "cell_formats": "bold"}


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not on PATH")
@pytest.mark.parametrize("saved_as", ["csv:Text - txt - csv (StarCalc):44,34,76", "xlsx"])
def test_text_survives_a_spreadsheet(saved_as, tmp_path_factory):
    name = f"l.{saved_as.partition(':')[0]}"
    write_blank(name)
    profile = (tmp_path_factory.getbasetemp() / "libreoffice").as_uri()
    # As Excel does, it is to find dates and run formulas.
    as_excel = ["--infilter=CSV:44,34,76,1,,1033,false,true,false,false,false,0,true"]
    options = [f"-env:UserInstallation={profile}", "--headless", *as_excel * ("csv" in name)]
    converting = ["--convert-to", saved_as, "--outdir", "saved", name]
    subprocess.run(["soffice", *options, *converting], check=True, capture_output=True)
    assert read(f"saved/{name}") == RECORDS


JINJA = """{% for turn in messages %}{{ turn.role }}: {{ turn.content }}
{% endfor %}{{ tags }} {{ tries + 1 }} {{ note }} {{ hint | default("none") }} {{ meta.lang }}
{{ "paid" if paid else "free" }} {{ claim | length }} {{ reply }} {{ reply | length }}
"""
TRACES = [
    {
        "messages": [{"role": "user", "content": f"=é{n}\r\n"}],
        "tags": ["a", n],
        "tries": [1, 0.5, -2, 10**18][n],
        "note": [None, "", "7", "x"][n],
        "meta": {"lang": "de", "label": "pass"},
        "paid": n > 1,
        "claim": "FALSE",
        "reply": f'{{"a":{n}}}',
        "judge_verdict": "SECRET",
        "judge_reasoning": "SECRET",
    }
    | ({"hint": "h"} if n % 2 else {})
    for n in range(4)
]
SHEET = "Prompt,Reply,paid,docs\n" + "".join(
    f"Q{n},\"[{n},1]\",{'TRUE' if n > 1 else 'FALSE'},\"['a', 'b']\"\n" for n in range(4)
)
OF_A_SHEET = "{{ prompt }} {{ reply | length }} {{ 1 if paid else 0 }} {{ docs | join('+') }}"


def requests(labels, **settings):
    with FakeProvider(lambda call: "Verdict: pass") as server:
        model = {"model": "openai:simulated", "base_url": server.url}
        validate(labels=labels, **model, **settings, no_cache=True, quick=True, check_bias="none")
    return sorted(json.dumps(call.body) for call in server.calls)


def label_all(labels, **given):
    loaded = load(labels, **given)
    file = LabelFile.of(loaded)
    for number, item in enumerate(loaded.data.items):
        file.put(item, FAIL if number % 2 else PASS, annotator="p1")
        file.put(item, FAIL if number % 2 else PASS, annotator="p2", note="Why")
    assert not file.needs_data


def labelled(records):
    return [each | {"label": ["pass", "fail"][n % 2]} for n, each in enumerate(records)]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
@pytest.mark.parametrize(
    ("judge", "prompt"),
    [("j.j2", JINJA), ("j.md", "{{messages}} {{tags}} {{tries}} {{reply}}"), ("j.md", "Right?")],
    ids=["jinja", "plain", "rubric"],
)
def test_traces_give_the_same_requests(suffix, judge, prompt):
    Path(judge).write_text(prompt)
    label_all(f"l.{suffix}", records=TRACES, judge=judge)
    write_lines("expected.jsonl", labelled(TRACES))
    sent = requests(f"l.{suffix}", judge=judge)
    assert (len(sent), sent) == (4, requests("expected.jsonl", judge=judge))
    assert "SECRET" not in str(read_table(InputFile(Path(f"l.{suffix}"))).rows)
    assert requests(f"l.{suffix}", judge=judge, data="data.jsonl") == sent


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "xlsx"])
def test_a_sheet_gives_the_same_requests(suffix):
    Path("j.j2").write_text(OF_A_SHEET)
    Path("data.csv").write_text(SHEET)
    label_all(f"l.{suffix}", data="data.csv", judge="j.j2")
    sent = requests(f"l.{suffix}", judge="j.j2")
    assert ["Q0 2 0 a+b" in sent[0], "Q3 2 1 a+b" in sent[3]] == [True, True]
    assert requests(f"l.{suffix}", judge="j.j2", data="data.csv") == sent


def test_dotted_paths_give_the_same_requests():
    turns = [[{"content": f"Q{n}"}, {"content": f"A{n}"}] for n in range(2)]
    records = [{"chat": each} for each in turns]
    paths = {"input_column": "chat.0.content", "output_column": "chat.-1.content"}
    label_all("l.csv", records=records, **paths)
    write_lines("expected.jsonl", labelled(records))
    expected = requests("expected.jsonl", judge="judge.md", **paths)
    assert requests("l.csv", judge="judge.md", **paths) == expected


def pictures():
    Path("traces/img").mkdir(parents=True)
    for colour in ("red", "blue"):
        Image.new("RGB", (4, 4), colour).save(f"traces/img/{colour}.png")
    records = [{"image": f"img/{each}.png", "output": each} for each in ("red", "blue")]
    write_lines("traces/data.jsonl", records)
    return records


def test_images_follow_the_labels_to_their_folder():
    records = pictures()
    write_lines("traces/expected.jsonl", labelled(records))
    label_all("evals/l.csv", data="traces/data.jsonl")
    sent = requests("evals/l.csv", judge="judge.md")
    assert sent == requests("traces/expected.jsonl", judge="judge.md")
    assert all("data:image/png" in each for each in sent)


def test_another_image_of_that_name_is_not_overwritten():
    pictures()
    Path("img").mkdir()
    Path("img/red.png").write_text("mine")
    with pytest.raises(InputError, match="Keep the label file in the folder of `data`"):
        label_all("l.csv", data="traces/data.jsonl")
    assert Path("img/red.png").read_text() == "mine"


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_older_rows_may_leave_their_text_to_the_data(suffix):
    old = {"csv": "id,label\nq0,pass\n", "jsonl": '{"id": "q0", "label": "pass"}\n'}[suffix]
    file, items = opened(f"l.{suffix}", old)
    file.put(items[1], FAIL)
    assert file.needs_data
    first, second = requests(f"l.{suffix}", judge="judge.md", data="data.jsonl")
    assert ["Answer 0" in first, "Answer 1" in second] == [True, True]
