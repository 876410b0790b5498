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

AGGREGATE = "aggregate.json"
RUN_FILES = "run-[0-9][0-9][0-9].json"


def run_files(runs: Sequence[ProbeRun]) -> dict[str, str]:
    """The text of each run's file, by its name."""
    return {
        f"run-{number:03}.json": _text(
            {"scores": run.scores, "summary": run.summary}
            if run.scores
            else {"parse_failed": True, "error": run.error}
        )
        for number, run in enumerate(runs, 1)
    }


def aggregate_file(probe: Probe) -> str:
    keys = {"items_name", "scale_min", "scale_max", "aggregate"}
    return _text(probe.model_dump(mode="json", include=keys))


def _text(content: object) -> str:
    return json.dumps(content, indent=2) + "\n"


def load_runs(folder: Path, items: ProbeItems) -> list[ProbeRun]:
    """A file that is broken, or does not fit the items, is a failed run."""
    paths = [path for path in folder.glob("run-*.json") if path.stem[4:].isdecimal()]
    if not paths:
        raise InputError(
            f"There are no run files (run-001.json, run-002.json, …) in {folder}. "
            "Set `runs-dir` to the folder that holds them."
        )
    if items == load_items(None) and _scored_other_items(folder / AGGREGATE, items):
        raise InputError(
            f"{folder / AGGREGATE} shows that these runs did not score the bundled items. "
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
