"""`judgecal label --sheet`, from no labels to a verdict."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest
from typer.testing import CliRunner

from judgecal.cli.app import app
from judgecal.errors import InputError
from tests.fakes.judges import PROMPT, judgecal, model_options, rows
from tests.labelling.label_files import write_lines

ROWS = rows(tp=240, fp=4, fn=4, tn=52)
TRUTH = {row["id"]: row["label"] for row in ROWS}
ITEMS = [{key: row[key] for key in ("id", "input", "output")} for row in ROWS]
JUDGED = [each | {"verdict": "pass" if "<up" in each["output"] else "fail"} for each in ITEMS]
RECORDED = ["--data=data.jsonl", "--verdict-column=verdict"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_lines("data.jsonl", JUDGED)


def sheet(size, *options, labels="l.csv"):
    arguments = ["label", f"--labels={labels}", f"--sheet={size}", *(options or RECORDED)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stderr


def read():
    with Path("l.csv").open(newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def test_a_half_filled_sheet_gives_a_verdict_with_no_new_call(tmp_path, server):
    Path("judge.md").write_text(PROMPT)
    write_lines("data.jsonl", ITEMS)
    options = ["--judge=judge.md", "--labels=l.csv", *model_options(server)]
    done = judgecal(tmp_path, "label", *options, "--data=data.jsonl", "--sheet=120")
    assert "Added 120 items to l.csv.\nIn the column `label`, type pass or fail." in done.stderr
    blank = read()
    assert {(row["label"], row["sampling_code"][:1] != "") for row in blank} == {("", True)}
    with Path("l.csv").open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(blank[0]), delimiter=";")
        writer.writeheader()
        writer.writerows([*(row | {"label": TRUTH[row["id"]]} for row in blank[:60]), *blank[60:]])
    asked = len(server.calls)
    done = judgecal(tmp_path, "validate", *options, "--quick", "--format=json")
    assert json.loads(done.stdout)["validation"]["metrics"]["kappa"]["value"] > 0.7
    assert len(server.calls) == asked == 300


def test_the_command_that_it_names_finds_the_datas_verdicts(tmp_path):
    command = sheet(40).partition("run: judgecal ")[2].split()
    lines = Path("l.csv").read_text().splitlines()
    filled = (line.replace(",,", ",pass," if "<up" in line else ",fail,", 1) for line in lines)
    Path("l.csv").write_text("\n".join(filled))
    report = json.loads(judgecal(tmp_path, *command, "--format=json").stdout)
    assert report["validation"]["metrics"]["kappa"]["value"] == pytest.approx(1)


def test_running_it_again_adds_the_following_items():
    sheet(30, labels="l.csv")
    before = Path("l.csv").read_text()
    assert "With the earlier ones, 50 rows now have no label." in sheet(20)
    assert Path("l.csv").read_text().startswith(before)
    in_two = {(row["id"], row["sampling_code"]) for row in read()}
    Path("l.csv").unlink()
    sheet(50)
    assert {(row["id"], row["sampling_code"]) for row in read()} == in_two
    assert "Added 250 items to l.csv.\nIt has every item" in sheet(999)
    assert "Nothing was added" in sheet(1)
    assert sorted(row["id"] for row in read()) == sorted(TRUTH)


def test_neither_a_column_nor_the_order_shows_the_verdict():
    telling = [
        each | {"reasoning": "Why", "confidence": n, "ok": each["verdict"] == "pass", "day": n % 7}
        for n, each in enumerate(JUDGED)
    ]
    for n, each in enumerate(telling):
        each["raw"] = f"{'Yes' if each['ok'] else 'No'}, since it is number {n}."
        each["gpt"] = f"Number {n} is a {each['verdict']}."
    write_lines("data.jsonl", telling)
    assert "It also has day. Hide any column that hints at a verdict." in sheet(120)
    ours = ["label", "label_note", "sampling_code", "cell_formats"]
    assert list(read()[0]) == ["id", "input", "day", "output", *ours]
    # In the queue, every third or so is a fail, and no two of those are neighbours.
    verdicts = "".join("p" if "<up" in row["output"] else "f" for row in read())
    assert ["ff" in verdicts, "ppppp" in verdicts] == [True, True]


def test_a_workbook_offers_the_words_and_has_the_persons_name():
    said = sheet(5, *RECORDED, "--annotator=p1", "--pass-label=no", labels="l.xlsx")
    assert "type no (for pass) or yes (for fail)" in said
    page = openpyxl.load_workbook("l.xlsx").active
    [menu] = page.data_validations.dataValidation
    assert (menu.formula1, page["D1"].value, "D6" in menu) == ('"no,yes"', "label", True)
    assert (page["E6"].value, page["C6"].alignment.wrap_text, page.max_row) == ("p1", True, 6)


def test_it_says_what_to_type_for_scores_and_marks_utf8_for_excel():
    write_lines("data.jsonl", [{"input": "é", "output": str(n), "verdict": n} for n in range(1, 6)])
    assert "type a number from 1 to 5." in sheet(2, *RECORDED, "--scale=1-5")
    assert Path("l.csv").read_text("utf-8").startswith("\ufeffid,input,output,label,")


def test_a_text_too_long_for_excel_is_named():
    write_lines("data.jsonl", [JUDGED[0], JUDGED[-1] | {"input": "x" * 40_000}])
    assert "Excel would cut them" in sheet(2)
    with pytest.raises(InputError, match=r"data.jsonl, line 2: A text is over the 32,767"):
        sheet(1, labels="l.xlsx")


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        ("l.jsonl", RECORDED, "is for a spreadsheet"),
        ("data.csv", ["--verdict-column=verdict"], "a .csv or .xlsx file of its own"),
        ("l.csv", [*RECORDED, "--review"], "--sheet adds new items"),
    ],
)
def test_what_would_be_no_blind_sheet_is_refused(labels, options, message):
    Path("data.csv").write_text("input,output,verdict\nQ,A,pass\n")
    with pytest.raises(InputError, match=message):
        sheet(5, *options, labels=labels)
