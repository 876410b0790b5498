"""The command that rebuilds a report from its artifact, with no key and no network."""

import shlex
from pathlib import Path

from judgecal.action.inputs import non_default
from judgecal.action.job import Job
from judgecal.action.step import Step
from judgecal.config.settings import Settings
from judgecal.core.names import option_name
from judgecal.core.version import VERSION
from judgecal.run import files
from judgecal.run.check import Run

DOCKER_RUN = 'docker run --rm --network none --user "$(id -u):$(id -g)" -v "$PWD:/data" -w /data'


def _image_name(job: Job) -> str:
    """What the release workflow publishes. An action used by path has no repository of its own."""
    repository = job.env.get("GITHUB_ACTION_REPOSITORY") or job.repository
    return f"ghcr.io/{repository.lower()}:{VERSION}"


def prepare_replay(run: Run, step: Step) -> str:
    """Copies the input files into the run folder, and returns the line to run there."""
    arguments = [_image_name(step.job), "check", "--offline", "--cache=.", "--out=replay"]
    for name, value in non_default(_as_options(run, step)).items():
        if isinstance(value, Path):
            value = _copy(value, step.run_folder, option_name(name))
        arguments.append(_option(option_name(name), value))
    return f"{DOCKER_RUN} {shlex.join(arguments)}"


def _as_options(run: Run, step: Step) -> Settings:
    """The step's settings, with as much of the base as the run used."""
    settings, check = step.settings, run.check
    # Stored replies need no address, and it may be a secret.
    changes: dict[str, object] = {"base_url": None, "base_labels": None}
    if run.baseline and not (settings.judge_b or settings.model_b):
        base = run.baseline.judge.spec
        changes |= {"judge": step.run_folder / "prompts/judge.md", "judge_b": settings.judge}
        changes |= {"model": str(base.model), "model_b": step.model}
    if run.report.label_changes and check.base_data:
        changes["base_labels"] = getattr(check.base_data.source, "path", None)
    if not settings.probe:
        changes |= {"items": None, "probe_prompt": None}
    return settings.model_copy(update=changes)


def _copy(source: Path, folder: Path, name: str) -> Path:
    copy = Path("inputs", name).with_suffix(source.suffix)
    files.write(folder / copy, files.content(source))
    return copy


def _option(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    if isinstance(value, tuple):
        value = ",".join(map(str, value))
    return f"--{name}={value}"
