"""Input past a limit is refused by a process that has little memory and little time."""

import random
import subprocess
import sys
import tracemalloc
import zipfile

import pytest

from judgecal.core import limits
from judgecal.core.specs import InputFile
from judgecal.core.values import parse_json
from judgecal.data.rows import read_table
from judgecal.errors import InputError

CAPPED = """
import pathlib, resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (600_000_000, 600_000_000))
resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from judgecal.errors import InputError
from judgecal.config.judges import load_prompt
from judgecal.core.specs import DataSpec, InputFile
from judgecal.data.load import load_data
file = InputFile(pathlib.Path(sys.argv[1]))
try:
    load_prompt(file) if file.path.suffix == ".md" else load_data(DataSpec(file))
except InputError as error:
    print(error.message)
"""
HEADER = "input,output,label\n"
LONG = "x" * (limits.MAX_ITEM + 1)
ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))


def refusal(path):
    # Where numpy is installed openpyxl imports it, and it reserves memory for each thread.
    command = [sys.executable, "-c", CAPPED, str(path)]
    run = subprocess.run(command, capture_output=True, text=True, env={"OMP_NUM_THREADS": "1"})
    assert run.returncode == 0, run.stderr
    return run.stdout


CASES = {
    "rows.csv": (lambda: HEADER + "a,b,1\n" * (limits.MAX_ROWS + 1), "500,000 rows"),
    "rows.json": (lambda: "[" + "{}," * 5_000_000 + "{}]", "500,000 rows"),
    "columns.csv": (
        lambda: ",".join(map(str, range(2001))) + "\n" + "x," * 2000 + "x",
        "2,000 columns",
    ),
    "item.csv": (lambda: f"{HEADER}a,{LONG},1\n", "line 2 is over the limit"),
    "quote.csv": (lambda: HEADER + 'a,"' + "x\n" * limits.MAX_ITEM, "line 2 is over the limit"),
    "item.jsonl": (lambda: f'{{}}\n{{"output": "{LONG}"}}', "line 2 is over the limit"),
    "longer.jsonl": (lambda: f'{{"output": "{LONG * 5}"}}', "line 1 is over the limit"),
    "list.jsonl": (lambda: '{"output": [' + "0," * 10_000_000 + "0]}", "line 1 is over the limit"),
    "deep.jsonl": (lambda: '{"output": ' + "[" * 1_000_000, "deeper than the limit"),
    "nested.jsonl": (lambda: f'{{"output": {"[" * 101}{"]" * 101}}}', "deeper than the limit"),
    "long.md": (lambda: LONG, "limit of 2 MB"),
    "aliases.md": (lambda: f"---\na0: &a0 x\n{ALIASES}scale: *a30\n---\nx", "key: value"),
    "deep.md": (lambda: f"---\nscale: {'[' * 2000}\n---\nx", "not valid YAML"),
}


@pytest.mark.parametrize("name", CASES)
def test_text_past_a_limit(save, name):
    content, message = CASES[name]
    assert message in refusal(save(name, content()))


@pytest.mark.parametrize("name", ["a.jsonl", "a.csv", "a.xlsx"])
def test_a_file_past_the_limit(tmp_path, name):
    with (tmp_path / name).open("wb") as file:
        file.truncate(limits.MAX_FILE_BYTES + 1)
    assert "limit of 500 MB" in refusal(tmp_path / name)


@pytest.mark.parametrize(
    ("row", "ballast", "message"),
    [(b" " * 100, 0, "200 times its size"), (b"<row><c/></row>", 100_000, "500,000 rows")],
)
def test_a_workbook_is_measured_before_it_is_parsed(tmp_path, row, ballast, message):
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", row * 600_000)
        archive.writestr("xl/media/image1.png", random.Random(0).randbytes(ballast))
    assert message in refusal(tmp_path / "a.xlsx")


def test_too_many_cells(load):
    row = dict.fromkeys(map(str, range(1000)), "")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "MAX_CELLS", 5000)
        with pytest.raises(InputError, match="5,000 cells"):
            load([row] * 6)


def test_the_limit_on_a_json_item_is_exact(tmp_path):
    path = tmp_path / "a.jsonl"
    text = "x" * (limits.MAX_ITEM - len('{"a": ""}'))
    path.write_text(f'{{}}\n{{"a": "{text}"}}\n{{}}')
    assert [row.cells for row in read_table(InputFile(path)).rows] == [{}, {"a": text}, {}]
    path.write_text(f'{{}}\n{{"a": "{text}x"}}\n{{}}')
    with pytest.raises(InputError, match="line 2 is over the limit"):
        read_table(InputFile(path))


def test_a_json_array_is_never_held_whole_beside_its_rows(tmp_path):
    path = tmp_path / "a.json"
    path.write_bytes(("[" + f'{{"a": "{"x" * 10_000}"}},' * 1000 + '{"a": "😊"}]').encode())
    read_table(InputFile(path))  # Loads chardet's models.
    tracemalloc.start()
    try:
        read_table(InputFile(path))
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1.5 * path.stat().st_size


def test_the_limit_on_nesting_is_exact():
    assert parse_json("[" * 100 + "]" * 100, "a.json")
    with pytest.raises(InputError, match="limit of 100"):
        parse_json("[" * 101 + "]" * 101, "a.json")
