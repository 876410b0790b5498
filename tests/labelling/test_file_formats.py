"""A label changes nothing in a file but its own row, and undo gives the same bytes back."""

import codecs
import json
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from judgecal.core.specs import InputFile
from judgecal.data.rows import read_table
from judgecal.errors import InputError
from tests.labelling.label_files import FAIL, ITEMS, PASS, opened

OLD = {"id": "a", "input": "Q", "output": "A", "label": "pass"}
NEW = {"id": "q1", "input": "Question 1?", "output": "Answer 1", "label": "fail"}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cells(name):
    return [row.cells for row in read_table(InputFile(Path(name))).rows]


def dumped(**style):
    return (json.dumps(each, **style) for each in (OLD, NEW))


APPENDED = {
    "plain.csv": ("id,input,output,label\na,Q,A,pass\n", "q1,Question 1?,Answer 1,fail\n"),
    "no-line-end.csv": ("id,input,output,label\na,Q,A,pass", "\nq1,Question 1?,Answer 1,fail"),
    "header-only.csv": ("label,id,prompt,reply\r\n", "fail,q1,Question 1?,Answer 1\r\n"),
    "excel.csv": (
        '\ufeffMay;;;;\r\n\r\nID;Question;Answer;Human label;Team\r\na;"Q\nQ";A;Yes;x\r\n;;;;\r\n',
        "q1;Question 1?;Answer 1;No;\r\n",
    ),
    "quoted.csv": (
        '"id","input","output","label"\n"a","Q","A","1"\n',
        '"q1","Question 1?","Answer 1","0"\n',
    ),
    "r.csv": (
        '"id","input","output","label"\n"a","Q","A",1\n',
        '"q1","Question 1?","Answer 1",0\n',
    ),
    "spaced.csv": (
        'id, input, output, label\na, "Q, Q", A, TRUE\n',
        "q1, Question 1?, Answer 1, FALSE\n",
    ),
    "pandas.csv": (",id,input,output,label\n0,a,Q,A,good\n", ",q1,Question 1?,Answer 1,bad\n"),
    "script.tsv": (
        'id\tinput\toutput\tlabel\na\t"Q" Q\tA\tpass\n',
        "q1\tQuestion 1?\tAnswer 1\tfail\n",
    ),
    "plain.jsonl": tuple(f"{each}\n" for each in dumped()),
    "compact.jsonl": tuple(f"{each}\r\n" for each in dumped(separators=(",", ":"))),
    "order.jsonl": (
        '{"label": true, "reply": "A", "x": 1.50, "query": "Q", "id": "a"}\n',
        '{"label": false, "reply": "Answer 1", "query": "Question 1?", "id": "q1"}\n',
    ),
}
CHANGED = {name: (old, old + added) for name, (old, added) in APPENDED.items()} | {
    "line.json": (json.dumps([OLD]), json.dumps([OLD, NEW])),
    "indented.json": (json.dumps([OLD], indent=2), json.dumps([OLD, NEW], indent=2)),
    "wrapped.json": tuple(
        json.dumps({"name": "]", "items": rows, "v": [1]}, indent="\t")
        for rows in ([OLD, OLD], [OLD, OLD, NEW])
    ),
    "blank.csv": (
        'id,input,output,label,x\nq1,"Question 1?",Answer 1,,"y"\na,Q,A,pass,\n',
        'id,input,output,label,x\nq1,"Question 1?",Answer 1,fail,"y"\na,Q,A,pass,\n',
    ),
    "blank.jsonl": (
        '{"id":"q1" , "label" : null,"n":1e3}\n{"id": "q0", "label": 1}\n',
        '{"id":"q1" , "label" : 0,"n":1e3}\n{"id": "q0", "label": 1}\n',
    ),
    "no-text.csv": (
        "id,label\nq0,pass\n",
        "id,label,input,output\nq0,pass\nq1,fail,Question 1?,Answer 1\n",
    ),
}


@pytest.mark.parametrize("name", CHANGED)
def test_only_the_label_is_added_and_undo_takes_it_back(name):
    before, after = CHANGED[name]
    file, items = opened(name, before)
    change = file.put(items[1], FAIL)
    assert Path(name).read_bytes().decode() == after
    assert [v.labels for v in opened(name)[0].votes() if v.item == items[1]] == [FAIL]
    file.undo(change)
    assert Path(name).read_bytes().decode() == before


@pytest.mark.parametrize("name", [name for name in CHANGED if name != "header-only.csv"])
def test_new_columns_change_no_other_row(name):
    file, items = opened(name, CHANGED[name][0])
    others = [row for row in cells(name) if row.get("id") != "q1"]
    change = file.put(items[1], FAIL, annotator="p1", note='=1\t"a"\r\nb', code="c")
    assert [row for row in cells(name) if row.get("annotator") != "p1"] == others
    [vote] = (each for each in opened(name)[0].votes() if each.annotator)
    assert (vote.item, vote.note, vote.code) == (items[1], '=1\t"a"\r\nb', "c")
    file.undo(change)
    assert Path(name).read_bytes().decode() == CHANGED[name][0]


def test_undo_also_takes_back_the_empty_cells_before_a_new_column():
    before = CHANGED["blank.csv"][0]
    file, items = opened("l.csv", before)
    changes = [file.put(items[0], PASS, annotator="p1"), file.put(items[1], PASS, code="c")]
    for change in reversed(changes):
        file.undo(change)
    assert Path("l.csv").read_text() == before


FRENCH = "id,input,output,label\na,Où est le café préféré ?,À côté de l'école élémentaire,pass\n"


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [(b"", "cp1252"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be")],
)
def test_the_encoding_is_kept(mark, encoding):
    records = [{"id": "b", "input": "Très bien", "output": "Déjà"}]
    file, [item] = opened("l.csv", mark + FRENCH.encode(encoding), records)
    file.put(item, FAIL)
    assert Path("l.csv").read_bytes() == mark + f"{FRENCH}b,Très bien,Déjà,fail\n".encode(encoding)


def test_text_that_the_code_page_cannot_hold_moves_the_file_to_utf8():
    records = [{"id": "b", "input": "日本", "output": "🙂"}]
    file, [item] = opened("l.csv", FRENCH.encode("cp1252"), records, encoding="cp1252")
    file.put(item, FAIL)
    assert Path("l.csv").read_bytes() == f"{FRENCH}b,日本,🙂,fail\n".encode("utf-8-sig")


def test_json_that_was_written_as_ascii_stays_so():
    file, [item] = opened("l.jsonl", json.dumps(OLD | {"input": "é"}), [ITEMS[0] | {"input": "ü"}])
    file.put(item, FAIL)
    assert Path("l.jsonl").read_text().endswith(r'"\u00fc", "output": "Answer 0", "label": "fail"}')


def workbook():
    book = openpyxl.Workbook()
    book.active.append(["Notes", "=1+1"])
    sheet = book.create_sheet("Labels")
    for row in (["Labels of May"], list(OLD), ["q0", "Question 0?", "Answer 0"], [*"aQA", 1]):
        sheet.append(row)
    sheet["C4"].font = Font(bold=True)
    chart = BarChart()
    chart.add_data(Reference(sheet, 4, 3, 4, 4))
    sheet.add_chart(chart, "H2")
    book.save("l.xlsx")


def parts(name):
    with zipfile.ZipFile(name) as archive:
        return {each: archive.read(each) for each in archive.namelist()}


def test_a_workbook_keeps_its_other_sheets_charts_and_styles():
    workbook()
    before, rows = parts("l.xlsx"), cells("l.xlsx")
    file, items = opened("l.xlsx")
    changes = [file.put(items[0], PASS), file.put(items[1], FAIL, note="=1+1")]
    assert [name for name, part in parts("l.xlsx").items() if part != before[name]] == [
        "xl/worksheets/sheet2.xml"
    ]
    sheet = openpyxl.load_workbook("l.xlsx")["Labels"]
    assert [[cell.value for cell in row[3:]] for row in sheet.iter_rows(2)] == [
        ["label", "label_note"],
        [1, None],
        [1, None],
        [0, "=1+1"],
    ]
    assert (sheet["C5"].font.bold, sheet["E5"].data_type) == (True, "s")
    for change in reversed(changes):
        file.undo(change)
    assert cells("l.xlsx") == rows


def test_a_text_too_long_for_excel_is_refused_and_csv_takes_it():
    records = [ITEMS[0] | {"output": "🙂" * 16_384}]
    file, [item] = opened("l.xlsx", None, records)
    with pytest.raises(InputError, match=r"over the 32,767 characters.*\.csv"):
        file.put(item, PASS)
    assert not Path("l.xlsx").exists()
    opened("l.csv", None, records)[0].put(item, PASS)
    assert cells("l.csv")[0]["output"] == item.outputs[0]


RESULT = {"from_name": "label", "type": "choices", "value": {"choices": ["pass"]}}
LABEL_STUDIO = [{"id": 1, "data": OLD, "annotations": [{"completed_by": 1, "result": [RESULT]}]}]


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("l.parquet", None, {}, "cannot write a file such as l.parquet"),
        ("l.xls", None, {}, "cannot write a file such as l.xls"),
        ("l.json", json.dumps(LABEL_STUDIO), {}, "is an export of Label Studio"),
        ("l.jsonl", json.dumps(OLD | {"label": ["pass", "fail"]}), {}, "is a list of votes"),
        ("l.csv", "id,a,b\nq0,pass,fail\n", {"annotator_columns": "a,b"}, "a row for each vote"),
        ("l.jsonl", '{"id": 1, "r": {"v": "pass"}}', {"label_column": "r.v"}, "inside JSON"),
        ("l.csv", "input,label\nQ,pass\n", {}, "neither ids nor outputs"),
    ],
)
def test_a_file_that_cannot_be_added_to_is_refused_at_once(name, content, settings, message):
    with pytest.raises(InputError, match=rf"{message}.* Set `labels` to a new"):
        opened(name, content, **settings)
