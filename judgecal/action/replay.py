"""The command that rebuilds a report from its artifact, with no key and no network."""

import shlex
import shutil
from pathlib import Path

from judgecal.action.inputs import chosen
from judgecal.action.job import Job
from judgecal.config.settings import Settings, option_name
from judgecal.core.version import VERSION
from judgecal.run.check import Run

DOCKER_RUN = 'docker run --rm --network none --user "$(id -u):$(id -g)" -v "$PWD:/data" -w /data'


def image_name(job: Job) -> str:
    """What the release workflow publishes. An action used by path has no repository of its own."""
    repository = job.env.get("GITHUB_ACTION_REPOSITORY") or job.repository
    return f"ghcr.io/{repository.lower()}:{VERSION}"


def prepare_replay(run: Run, folder: Path, image: str) -> str:
    """Copies the input files into the run folder, and returns the line to run there."""
    arguments = [image, "check", "--offline", "--cache=.", "--out=replay"]
    for name, value in chosen(_as_it_ran(run)).items():
        if isinstance(value, Path):
            value = _copy(value, folder, option_name(name))
        arguments.append(_option(option_name(name), value))
    return f"{DOCKER_RUN} {shlex.join(arguments)}"


def _as_it_ran(run: Run) -> Settings:
    """Without what the run could not use of the base."""
    settings, report = run.settings, run.report
    # Stored replies need no address, and it may be a secret.
    changes: dict[str, object] = {"base_url": None}
    if not report.comparison:
        changes |= {"judge": settings.judge_b or settings.judge, "judge_b": None}
        changes |= {"model": settings.model_b or settings.model, "model_b": None}
    if not report.label_changes:
        changes["base_labels"] = None
    if not settings.probe:
        changes |= {"items": None, "probe_prompt": None}
    return settings.model_copy(update=changes)


def _copy(source: Path, folder: Path, name: str) -> Path:
    copy = Path("inputs", name).with_suffix(source.suffix)
    (folder / copy).parent.mkdir(exist_ok=True)
    shutil.copyfile(source, folder / copy)
    return copy


def _option(name: str, value: object) -> str:
    if isinstance(value, bool):
        return f"--{name}" if value else f"--no-{name}"
    if isinstance(value, tuple):
        value = ",".join(map(str, value))
    return f"--{name}={value}"
