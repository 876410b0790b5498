"""The run folder: a run's reports, and all that it takes to check or replay them."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from pydantic_core import to_json

from judgecal.config.settings import Settings, option_name
from judgecal.core.version import VERSION
from judgecal.errors import InputError
from judgecal.models.transcript import MANIFEST
from judgecal.probing.files import write_probe_files
from judgecal.probing.run import ProbeRun
from judgecal.report.headline import heading
from judgecal.report.html import render_html
from judgecal.report.junit import render_junit
from judgecal.report.markdown import render_markdown, render_probe
from judgecal.results.probe import Probe
from judgecal.results.report import Report
from judgecal.run.check import Run

FORMAT = 1
# The probe's REPORT.md would collide with report.md where file names ignore case.
PROBE_FOLDER, PROBE_REPORT = "probe", "REPORT.md"
OUR_FILES = (
    MANIFEST, "report.json", "report.md", "report.html", "junit.xml", "items.jsonl",
    "prompts/judge.md", "prompts/judge-b.md", "prompts/probe-prompt.md",
    "probe/run-[0-9]*.json", "probe/aggregate.json", "probe/REPORT.md",
)  # fmt: skip


def prepare_folder(folder: Path) -> None:
    """Finds out before any call that the results will have somewhere to go."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write in {folder}: {error.strerror}. Choose another.") from error


def prepare_run_folder(folder: Path) -> None:
    prepare_folder(folder)
    manifest = folder / MANIFEST
    is_ours = manifest.is_file() and b'"judgecal":' in manifest.read_bytes()[:100]
    if not is_ours and (taken := _our_files(folder)):
        raise InputError(
            f"{taken[0]} would be overwritten, and {folder} is not an earlier run's folder. "
            "Set `out` to a new folder."
        )


def write_run_folder(run: Run, folder: Path) -> None:
    """Replaces what an earlier run wrote there."""
    prepare_run_folder(folder)
    files: dict[str, Iterable[bytes]] = {
        MANIFEST: [_manifest(run)],
        "report.json": [run.report.model_dump_json(indent=2).encode(), b"\n"],
        "report.md": [render_markdown(run.report).encode()],
        "report.html": [render_html(run.report).encode()],
        "junit.xml": [render_junit(run.report).encode()],
        **{f"prompts/{name}.md": [text.encode()] for name, text in run.prompts.items()},
    }
    if run.evidence:
        files["items.jsonl"] = _item_lines(run)

    clear_run_folder(folder)
    for name, chunks in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        with (folder / name).open("wb") as file:
            file.writelines(chunks)
    if run.probe_runs:
        write_probe_folder(folder / PROBE_FOLDER, run.probe_runs, run.report)
    if run.transcript:
        run.transcript.save(folder)


def clear_run_folder(folder: Path) -> None:
    """Removes an earlier run's reports, which would otherwise pass for this one's."""
    for stale in _our_files(folder):
        if stale.parent.resolve().is_relative_to(folder.resolve()):  # never through a link
            stale.unlink()


def write_probe_folder(folder: Path, runs: Sequence[ProbeRun], report: Report | None) -> None:
    (folder / PROBE_REPORT).unlink(missing_ok=True)
    write_probe_files(folder, runs, report.probe if report else None)
    if report and report.probe:
        write_probe_report(folder, report.probe, "" if report.validation else heading(report))


def write_probe_report(folder: Path, probe: Probe, gate_heading: str = "") -> None:
    (folder / PROBE_REPORT).write_text(render_probe(probe, gate_heading), encoding="utf-8")


def _our_files(folder: Path) -> list[Path]:
    return sorted(path for pattern in OUR_FILES for path in folder.glob(pattern) if path.is_file())


def _manifest(run: Run) -> bytes:
    # Not a subclass's fields, nor the address: either can hold a credential.
    names = set(Settings.model_fields) - {"base_url"}
    settings = run.settings.model_dump(mode="json", include=names)
    manifest = {
        "judgecal": VERSION,
        "format": FORMAT,
        "settings": {option_name(name): value for name, value in settings.items()},
        "prompts": dict(run.prompts),
        "failed_calls": run.transcript.failed_calls if run.transcript else [],
    }
    return to_json(manifest, indent=2) + b"\n"


def _item_lines(run: Run) -> Iterator[bytes]:
    evidence, baseline = run.evidence, run.baseline_evidence
    assert evidence
    for index, item in enumerate(evidence.labels.items):
        judgment = evidence.judgments[index]
        line = {
            "id": item.id,
            "place": item.place,
            "label": item.label,
            "verdict": judgment.verdict,
            "problem": judgment.problem,
            "reasoning": judgment.reasoning,
            "latency": judgment.latency,
            "in_prompt": item.id in evidence.in_prompt,
        }
        if evidence.swapped:
            line["swapped_verdict"] = evidence.swapped[index].verdict
        if baseline:
            line["baseline_verdict"] = baseline.judgments[index].verdict
        yield to_json(line) + b"\n"
