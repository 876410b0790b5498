"""The probe's files: `run-NNN.json` for each run, and `aggregate.json`."""

import json
from collections.abc import Sequence
from pathlib import Path

from judgecal.core.specs import InputFile
from judgecal.core.values import parse_json
from judgecal.data.text import read_text
from judgecal.errors import InputError
from judgecal.probing.items import ProbeItems, load_items
from judgecal.probing.run import ProbeRun
from judgecal.replies.scores import read_scores
from judgecal.results.probe import Probe

_AGGREGATE = "aggregate.json"


def write_probe_files(folder: Path, runs: Sequence[ProbeRun], probe: Probe | None) -> None:
    """Replaces the probe files of an earlier run, which would otherwise be read as this one's."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in (*folder.glob("run-[0-9][0-9][0-9].json"), folder / _AGGREGATE):
        stale.unlink(missing_ok=True)
    for number, run in enumerate(runs, 1):
        _write(folder / f"run-{number:03}.json", _run_content(run))
    if probe:
        write_aggregate(folder, probe)


def write_aggregate(folder: Path, probe: Probe) -> None:
    """Leaves the run files alone, so it is safe in the folder that they were read from."""
    keys = {"items_name", "scale_min", "scale_max", "aggregate"}
    _write(folder / _AGGREGATE, probe.model_dump(mode="json", include=keys))


def load_runs(folder: Path, items: ProbeItems) -> list[ProbeRun]:
    """A file that is broken, or does not fit the items, is a failed run."""
    paths = [path for path in folder.glob("run-*.json") if path.stem[4:].isdecimal()]
    if not paths:
        raise InputError(
            f"There are no run files (run-001.json, run-002.json, …) in {folder}. "
            "Set `runs-dir` to the folder that holds them."
        )
    if items == load_items(None) and _scored_other_items(folder / _AGGREGATE, items):
        raise InputError(
            f"{folder / _AGGREGATE} shows that these runs did not score the bundled items. "
            "Set `items` to the file that they scored."
        )
    return [_load_run(path, items) for path in sorted(paths, key=lambda p: int(p.stem[4:]))]


def _scored_other_items(aggregate: Path, items: ProbeItems) -> bool:
    match (
        parse_json(read_text(InputFile(aggregate)).text, str(aggregate))
        if aggregate.is_file()
        else None
    ):
        case {"aggregate": {"per_item": [{"item_text": str(first)}, *_]}}:
            return first != items.items[0]
    return False


def _run_content(run: ProbeRun) -> dict[str, object]:
    if run.scores:
        return {"scores": run.scores, "summary": run.summary}
    return {"parse_failed": True, "error": run.error}


def _write(path: Path, content: object) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def _load_run(path: Path, items: ProbeItems) -> ProbeRun:
    try:
        text = read_text(InputFile(path)).text
        content = parse_json(text, path.name)
    except InputError as error:
        return ProbeRun(None, error=error.message)
    if isinstance(content, dict) and content.get("parse_failed"):
        return ProbeRun(None, error=str(content.get("error", "the reply could not be read")))
    read = read_scores(text, len(items.items), items.scale)
    return ProbeRun(read.scores, read.summary, read.error)
