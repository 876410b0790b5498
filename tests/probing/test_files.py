import json

import pytest

from judgecal.core.specs import FolderSpec
from judgecal.errors import InputError
from judgecal.probing.files import load_runs
from judgecal.probing.items import ProbeItems, load_items
from judgecal.probing.measure import measure_probe
from judgecal.probing.run import ProbeRun
from judgecal.run.contents import probe_contents
from judgecal.run.folder import PROBE_FILES, Folder

ITEMS = ProbeItems(name="three", items=["a", "b", "c"])
RUNS = [ProbeRun((2, 5, 9), "mixed"), ProbeRun(None, error="cut off"), ProbeRun((4, 5, 10), "è")]


def write_probe_files(folder, runs, probe):
    Folder(FolderSpec(folder)).write(probe_contents(runs, probe), replacing=PROBE_FILES)


def read(path):
    return json.loads(path.read_text())


def names(folder):
    return sorted(path.name for path in folder.glob("[!.]*"))


def test_run_files_read_back(tmp_path):
    write_probe_files(tmp_path, RUNS, None)
    assert read(tmp_path / "run-001.json") == {"scores": [2, 5, 9], "summary": "mixed"}
    assert read(tmp_path / "run-002.json") == {"parse_failed": True, "error": "cut off"}
    assert load_runs(tmp_path, ITEMS) == RUNS


def test_aggregate_json(tmp_path):
    write_probe_files(tmp_path, [], measure_probe(ITEMS, RUNS))
    content = read(tmp_path / "aggregate.json")
    per_item = content["aggregate"].pop("per_item")
    assert per_item[0] == {
        "index": 1, "item_text": "a", "scores": [2, 4], "n": 2, "mean": 3,
        "std": pytest.approx(2**0.5), "min": 2, "max": 4, "range": 2, "mode": 2,
    }  # fmt: skip
    histogram = {"1": 0, "2": 1, "3": 0, "4": 1, "5": 2, "6": 0, "7": 0, "8": 0, "9": 1, "10": 1}
    assert content == {
        "items_name": "three", "scale_min": 1, "scale_max": 10,
        "aggregate": {
            "successful_runs": 2, "failed_runs": 1, "n_items": 3,
            "across_runs": {
                "n_total_scores": 6, "mean": 35 / 6, "median": 5, "mode": 5, "min": 2, "max": 10,
                "range": 8, "std": pytest.approx(3.0605, abs=1e-4), "histogram": histogram,
                "ceiling_count": 2, "ceiling_rate": 2 / 6, "floor_count": 1, "floor_rate": 1 / 6,
            },
            "mean_per_item_std": pytest.approx(0.5**0.5), "regime_guess": "CALIBRATED",
        },
    }  # fmt: skip


def test_only_an_earlier_runs_files_are_removed(tmp_path):
    write_probe_files(tmp_path, RUNS, measure_probe(ITEMS, RUNS))
    others = ["notes.txt", "run-001.json.bak", "run-2024.json", "run-config.json"]
    for name in others:
        (tmp_path / name).write_text("mine")
    write_probe_files(tmp_path, RUNS[:1], None)
    assert names(tmp_path) == sorted(["run-001.json", *others])


@pytest.mark.parametrize(
    "text",
    [
        '{"scores": [2, 9]}',
        '{"scores": [2, 9, 5, 5]}',
        '{"scores": [2, 9, 11]}',
        '{"scores": [2, 9, 0]}',
        '{"scores": [2, 9, 4.5]}',
        '{"scores": [2, 9, true]}',
        '{"scores": [2, 9, NaN]}',
        '{"scores": [2, 9, 5], "parse_failed": true}',
        '{"scores": [2, 9, 5',
        "null",
        "",
    ],
)
def test_a_bad_file_is_a_failed_run(tmp_path, text):
    (tmp_path / "run-001.json").write_text(text)
    [run] = load_runs(tmp_path, ITEMS)
    assert run.scores is None
    assert run.error


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_from_other_tools_are_read_in_order(tmp_path, encoding):
    for number in (10, 9):
        content = {"model": "theirs", "scores": [number, "7", 1.0], "parse_failed": False}
        (tmp_path / f"run-{number}.json").write_text(json.dumps(content), encoding=encoding)
    assert load_runs(tmp_path, ITEMS) == [ProbeRun((9, 7, 1)), ProbeRun((10, 7, 1))]


@pytest.mark.parametrize("name", ["", "missing"])
def test_a_folder_without_runs_is_bad_input(tmp_path, name):
    with pytest.raises(InputError, match=r"no run files.*`runs-dir`"):
        load_runs(tmp_path / name, ITEMS)


def test_runs_of_other_items_are_not_read_as_the_bundled_ones(tmp_path):
    bundled, runs = load_items(None), [ProbeRun(tuple(range(1, 11)) * 2)] * 2
    write_probe_files(tmp_path, runs, measure_probe(bundled, runs))
    assert load_runs(tmp_path, bundled) == runs

    mine = ProbeItems(name=bundled.name, items=list("abcdefghijklmnopqrst"))
    write_probe_files(tmp_path, runs, measure_probe(mine, runs))
    assert load_runs(tmp_path, mine) == runs
    with pytest.raises(InputError, match="did not score the bundled items"):
        load_runs(tmp_path, bundled)
