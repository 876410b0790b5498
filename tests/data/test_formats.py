"""Label files as people, scripts and spreadsheets save them."""

import json
import random

import openpyxl
import pytest

from judgecal.core.specs import InputFile
from judgecal.core.values import parse_json
from judgecal.data.rows import read_table
from judgecal.data.text import read_text
from judgecal.errors import InputError

ROWS = [
    {
        "label": "pass",
        "input": "Où dîner à côté du théâtre?",
        "output": 'Chez "Zoë", 12 €;\nouvert tard',
    },
    {"label": "fail", "input": "Is 3 < 2?", "output": " yes &\tno "},
]
EXPECTED = [(row["input"], row["output"], row["label"]) for row in ROWS]
TEXT_FORMATS = ["jsonl", "json", "csv", "tsv"]
PLAIN = [("a", "b", "pass"), ("c", "d", "fail")]


def contents(labels):
    return labels.contents


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("suffix", TEXT_FORMATS)
def test_every_encoding_gives_the_same_items(save, load, suffix, encoding):
    assert contents(load(save(f"a.{suffix}", ROWS, encoding))) == EXPECTED


@pytest.mark.parametrize("suffix", [*TEXT_FORMATS, "xlsx"])
@pytest.mark.parametrize("separator", ["\u2028", "\u2029", "\x85"])
def test_unicode_line_separators_stay_inside_their_item(save, load, suffix, separator):
    rows = [{**row, "output": f"hail{separator}snow"} for row in ROWS]
    assert [i.outputs[0] for i in load(save(f"a.{suffix}", rows)).items] == [
        f"hail{separator}snow"
    ] * 2


@pytest.mark.parametrize("suffix", TEXT_FORMATS)
def test_a_very_long_cell_is_whole(save, load, suffix):
    rows = [{**row, "output": "word " * 100_000} for row in ROWS]
    assert len(load(save(f"a.{suffix}", rows)).items[1].outputs[0]) == 500_000


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_larger_than_the_sample_and_the_window_is_whole(save, load, suffix, encoding):
    rows = [{**ROWS[n % 2], "output": f"{n} 😊" + "é." * 150_000} for n in range(40)]
    labels = load(save(f"big.{suffix}", rows, encoding))
    assert [item.outputs[0] for item in labels.items] == [row["output"] for row in rows]


@pytest.mark.parametrize(
    "text",
    [
        "input;output;label\na;b;pass\nc;d;fail",
        "input|output|label\ra|b|pass\rc|d|fail\r",
        "sep=;\r\nINPUT ;Output; Label\r\na;b; PASS \r\nc;d;Fail\r\n",
        'input, output, label\na, "b", pass\nc, d, fail\n',
        "Review of March, round 2\n\nLabel,exported today\ninput,output,label\na,b,pass\nc,d,fail",
        ",input,output,label,\n0,a,b,pass,\n,,,,\n  \n1,c,d,fail,a side note\n,,,,\n",
        "\ufeffinput,output,label\na,b,pass\n\ufeffinput,output,label\nc,d,fail\n",
        "Question,Response,Human Verdict\na,b,yes\nc,d,no\n",
    ],
)
def test_the_ways_in_which_spreadsheets_save_a_table(save, load, text):
    labels = load(save("a.CSV", text))
    assert (contents(labels), labels.labels.unlabelled) == (PLAIN, 0)


def test_a_table_inside_an_output_is_not_the_header(save, load):
    table = "Here:\n| id | question | answer | score |\n| 1 | a | b | 2 |"
    rows = [{**row, "output": table} for row in ROWS]
    assert [item.outputs[0] for item in load(save("a.csv", rows)).items] == [table, table]


def test_named_columns_find_the_header_under_a_title(save, load):
    path = save("a.csv", "Prüfung, März\nFrage;Antwort;Note\na;b;1\nc;d;4,5\ne;f;5\n")
    labels = load(path, input_column="frage", output_column="Antwort", label_column="Note")
    assert labels.read == [1, 4.5, 5]


def test_quotes_in_a_script_s_tsv_are_text(save, load):
    text = 'input\toutput\tlabel\na\t"Emma" by Austen\tpass\nc\t"Dune"\tfail\ne\t"Ulys\tfail\n'
    outputs = [item.outputs[0] for item in load(save("a.tsv", text)).items]
    assert outputs == ['"Emma" by Austen', '"Dune"', '"Ulys']


RECORDS = [json.dumps(dict(zip(("input", "output", "label"), row, strict=True))) for row in PLAIN]


@pytest.mark.parametrize(
    "text",
    [
        "\r\n \r\n{0}\r\n\r\n{1}",
        "[{0},{1}]",
        "{0}\n\ufeff{1}\n",
        '{{"version": 2, "data": [{0}, {1}]}}',
        '{0}\n{{\n  "Input": "c",\n  "OUTPUT": "d",\n  "Label": false\n}}\n',
    ],
)
@pytest.mark.parametrize("suffix", ["json", "jsonl"])
def test_the_ways_in_which_scripts_save_json(save, load, text, suffix):
    assert contents(load(save(f"a.{suffix}", text.format(*RECORDS)))) == PLAIN


@pytest.mark.parametrize("indent", [None, 2])
def test_places_stay_right_through_a_long_json_file(tmp_path, indent):
    rows = [{"n": n, "output": "é😊\n" * (n % 90), "turns": [n / 8, None]} for n in range(2000)]
    path = tmp_path / "a.json"
    objects = [json.dumps(row, indent=indent) + "\r\n\n" for row in rows]
    lines = [f"line {n * objects[0].count(chr(10)) + 1}" for n in range(2000)]
    items = [f"item {n + 1}" for n in range(2000)]
    cells = [{**row, "n": str(row["n"]), "turns": json.dumps(row["turns"])} for row in rows]
    for text, places in [
        ("".join(objects), lines),
        (json.dumps(rows, indent=indent), items),
        (json.dumps({"items": [], "rows": rows}, indent=indent), items),
    ]:
        path.write_bytes(text.encode())
        assert read_table(InputFile(path)).rows == list(zip(places, cells, strict=True))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b"[\n" + b"{},\n" * 50_000 + b"{oops}]", ", line 50002 is not valid JSON"),
        ("a.json", b"[{},\n[{}]]", ", item 2 is not an object"),
        ("a.json", b"[{}]\n\n{}", ", line 3: the array and the file"),
        ("a.csv", b"input,label\na,b,c\n", ", line 2 has 3 cells"),
        ("a.csv", b'input,label\n"a"b,c\n', ", line 2 has a stray quote"),
        ("a.xlsx", b"input", " cannot be read as a workbook"),
        ("a.doc", b"input", " is not a .jsonl"),
    ],
    ids=range(7),
)
def test_errors_call_a_file_by_its_given_name(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError) as error:
        read_table(InputFile(tmp_path / name, name="main's labels"))
    assert error.value.message.startswith(f"main's labels{message}")


def test_half_an_emoji_becomes_text_that_can_be_sent(save, load):
    text = RECORDS[0].replace('"b"', r'"cut \ud83d"') + "\n" + RECORDS[1]
    assert load(save("a.jsonl", text)).items[0].outputs[0] == "cut \ufffd"


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        sheet.sheet_state = "hidden" if title == "old" else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


SHEET = [["Round 2"], [], [None, "Input", "Output", "Label"], [None, 12, "a_x000D_\nb", True], []]
SHEET += [[None, 1.5, None, False, None, "a side note"]]


def test_a_workbook_s_table_is_found_and_its_values_become_text(tmp_path, load):
    labels = load(workbook(tmp_path / "a.xlsx", notes=[["Read me"]], old=SHEET, new=SHEET))
    assert contents(labels) == [("12", "a\r\nb", "pass"), ("1.5", "", "fail")]
    assert [item.place for item in labels.items] == ["row 4", "row 6"]


def test_two_sheets_of_labels_are_not_guessed_between(tmp_path, load):
    with pytest.raises(InputError, match="several sheets"):
        load(workbook(tmp_path / "a.xlsx", first=SHEET, second=SHEET))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "input,output,label\na,b,pass\nc,d, and e,fail\n", "line 3 has 4 cells"),
        ("a.csv", 'input,output,label\n"a\nb",b,pass\nc,"d,fail\ne,f,pass\n', "line 4 has a stray"),
        ("a.csv", "input,output,label\na,b,pass\nc\nd,e,fail\n", "line 3 has no output"),
        ("a.csv", "input,output,label,label\na,b,pass,fail\n", "more than one column"),
        ("a.csv", "input,output,score\na,b,1\nc,d,5\n,,3\n", "line 4 has a label but no text"),
        ("a.csv", "input,output,label\na,,pass\nc,,fail\n", "only empty outputs"),
        ("a.csv", "input,output,label\n", "has no items"),
        ("a.csv", "", "has no items"),
        ("a.jsonl", f'{RECORDS[0]}\n\n{{"input": "c",\n{RECORDS[1]}', "line 3 is not valid JSON"),
        ("a.jsonl", f'{RECORDS[0]}\n"text"', "line 2 is not an object"),
        ("a.jsonl", f'{RECORDS[0]}\n{{"input": "c", "label": "fail"}}', "line 2 has no output"),
        ("a.json", f"[{RECORDS[0]}, {RECORDS[1]}", "do not end together"),
        ("a.json", f"[{RECORDS[0]}]\n[{RECORDS[1]}]", "do not end together"),
        ("a.xlsx", "input,output,label\n", "cannot be read as a workbook"),
        ("a.parquet", "PAR1", "cannot be read as Parquet"),
        ("a.feather", "ARROW1", "Save it as one"),
    ],
)
def test_a_bad_file_is_named_with_its_place(save, load, name, content, message):
    with pytest.raises(InputError, match=message) as error:
        load(save(name, content))
    assert name in error.value.message


def test_a_missing_file_and_a_folder(tmp_path, load):
    with pytest.raises(InputError, match="does not exist"):
        load(tmp_path / "a.csv")
    with pytest.raises(InputError, match="is not a file"):
        read_text(InputFile(tmp_path))


def test_odd_looking_utf8_is_never_taken_for_another_encoding(save):
    rng = random.Random(0)
    for _ in range(200):
        text = "".join(rng.choices("aZ {}<>$%\x1b\n½°µÀÉîõ€…“😊秘я", k=rng.randint(0, 400)))
        assert read_text(InputFile(save("a.txt", text))).text == text


def test_parse_json_names_the_line_and_keeps_the_text_in_the_excerpt():
    with pytest.raises(InputError, match=r"items\.json, line 2 is not valid JSON") as error:
        parse_json('{"a":\n secret}', "items.json")
    assert "secret" in error.value.excerpt
    assert "secret" not in error.value.message
