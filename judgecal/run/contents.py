"""What a run folder holds: the reports, and all that it takes to check or replay them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from pydantic_core import to_json

from judgecal.analysis.paired import Paired
from judgecal.core.judgments import PLAIN, SWAPPED
from judgecal.core.names import folder_name
from judgecal.core.specs import Check, JudgeSpec
from judgecal.core.version import VERSION
from judgecal.models.transcript import MANIFEST, REPLIES_FILE, Transcript, read_run_folder
from judgecal.probing.files import AGGREGATE, aggregate_file, run_files
from judgecal.probing.run import ProbeRun
from judgecal.prompts.reply_format import as_file
from judgecal.report.headline import heading
from judgecal.report.html import page_chunks
from judgecal.report.junit import render_junit
from judgecal.report.markdown import render_markdown, render_probe
from judgecal.results.probe import Probe
from judgecal.results.report import Report
from judgecal.run.check import Run
from judgecal.run.folder import CHECKS, PROBE_FILES, REPORTS, Files, Folder
from judgecal.run.listing import list_items
from judgecal.run.origin import find_origin
from judgecal.run.project import ProjectRun

FORMAT = 1


def planned_files(checks: Sequence[Check]) -> list[str]:
    """What `run_contents` may hold."""
    names = [*REPORTS, MANIFEST, REPLIES_FILE]
    for prefix, check in _with_prefixes(checks):
        was = check.base and check.base.check and check.base.check.candidate
        judges = [judge for judge in (check.baseline or was, check.candidate) if judge]
        own = ["report.json", *["items.jsonl"] * bool(judges)]
        own += [f"prompts/{name}" for some in (judges, judges[-1:]) for name in _prompts(some)]
        if check.probe:
            own += ["prompts/probe-prompt.md", *(f"probe/{name}" for name in PROBE_FILES)]
        names += [prefix + name for name in own]
    return names


def _with_prefixes(checks: Sequence[Check]) -> Iterator[tuple[str, Check]]:
    """Each that has files, with its folder. Models are numbered, since names may fold alike."""

    def folder(*names: str) -> str:
        return "/".join([CHECKS, *map(folder_name, filter(None, names)), ""])

    for check in checks:
        models = list(dict.fromkeys(each.whole_name for each in check.shortlist))
        for each in check.shortlist:
            model = f"{models.index(each.whole_name) + 1}-{each.whole_name}"
            yield folder(check.name, model, each.criterion), each
        if not models:
            yield folder(check.whole_name, check.criterion) if len(checks) > 1 else "", check


def run_contents(
    whole: ProjectRun,
    settings: Mapping[str, object],
    folder: Folder,
    *,
    commit: str = "",
    shows_images: bool = True,
) -> Files:
    """The replies come first: on a full disk, they are what cost money."""
    report, transcript = whole.report, whole.transcript
    if transcript and folder.is_replayed:
        transcript = Transcript(read_run_folder(folder.path))
    parts: dict[str, Iterable[bytes]] = {}
    runs = (part for run in whole.runs for part in run.parts or [run])
    for (prefix, _), run in zip(_with_prefixes([r.check for r in whole.runs]), runs, strict=True):
        own = {**_check_contents(run), **({"report.json": _json(run.report)} if prefix else {})}
        parts |= {prefix + name: content for name, content in own.items()}
    prompts = _run_prompts(whole.runs[0]) if len(whole.runs) == 1 else {}
    origin, listings = (
        find_origin(folder, commit),
        list_items(whole.runs, shows_images=shows_images),
    )
    manifest = {
        "judgecal": VERSION,
        "format": FORMAT,
        "origin": origin,
        "settings": settings,
        "prompts": {name.partition(".")[0]: text for name, text in prompts.items()},
        "failed_calls": transcript.failed_calls if transcript else [],
    }
    return {
        **({REPLIES_FILE: whole.transcript.lines()} if whole.transcript else {}),
        MANIFEST: [to_json(manifest, indent=2), b"\n"],
        "report.json": _json(report),
        "report.md": [render_markdown(report).encode()],
        "report.html": page_chunks(report, listings, origin),
        "junit.xml": [render_junit(report).encode()],
        **parts,
    }


def _json(report: Report) -> list[bytes]:
    return [report.model_dump_json(indent=2).encode(), b"\n"]


def _check_contents(run: Run) -> Files:
    report, judged = run.report, run.candidate or run.screened
    probe = probe_contents(run.probe_runs, report.probe, "" if judged else heading(report))
    return {
        **{f"prompts/{name}": [text.encode()] for name, text in _run_prompts(run).items()},
        **({"items.jsonl": _item_lines(judged, run.baseline)} if judged else {}),
        **{f"probe/{name}": content for name, content in probe.items()},
    }


def _run_prompts(run: Run) -> dict[str, str]:
    judges = (run.baseline, run.candidate, run.screened)
    prompts = _prompts([paired.judge.spec for paired in judges if paired])
    return prompts | ({"probe-prompt.md": run.probe_prompt} if run.probe_prompt else {})


def _prompts(judges: Sequence[JudgeSpec]) -> dict[str, str]:
    """The copies' texts, by their names."""
    copies = {}
    for name, judge in zip(("judge", "judge-b"), judges, strict=False):
        if prompt := judge.prompt:
            copies[name + (".j2" if prompt.syntax == "jinja" else ".md")] = prompt.text
            if (own := judge.reply_format) and not prompt.reply_format:
                # A base's may differ from the candidate's, which comes last and is the setting's.
                copies[f"{own.kind}.json"] = as_file(own)
    return copies


def probe_contents(runs: Sequence[ProbeRun], probe: Probe | None, gate_heading: str = "") -> Files:
    texts = run_files(runs)
    if probe:
        texts |= {AGGREGATE: aggregate_file(probe), "REPORT.md": render_probe(probe, gate_heading)}
    return {name: [text.encode()] for name, text in texts.items()}


def _item_lines(paired: Paired, baseline: Paired | None) -> Iterator[bytes]:
    for at, in_prompt in enumerate(paired.in_prompt.tolist()):
        excerpt = paired.excerpt(at)
        line = {
            "id": excerpt.id,
            "place": excerpt.place,
            "label": paired.labels[at],
            "verdict": paired.by_variant[PLAIN][at],
            "problem": paired.problems[at],
            "reasoning": excerpt.reasoning,
            "latency": paired.latencies[at],
            "in_prompt": in_prompt,
        }
        if paired.dataset.sampling:
            line["weight"] = paired.weights.item(at)
        if paired.cut:
            line["score"] = None if paired.problems[at] else paired.cut.scores.item(at)
        if SWAPPED in paired.by_variant:
            line["swapped_verdict"] = paired.by_variant[SWAPPED][at]
        if baseline:
            line["baseline_verdict"] = baseline.by_variant[PLAIN][at]
        yield to_json(line) + b"\n"
