"""Scheduled runs: each artifact carries the whole history on, so that it outlives retention."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from judgecal.action.api import GitHubError
from judgecal.action.artifacts import Artifact, UnusableArtifactError, earlier_artifacts
from judgecal.action.inputs import digest, non_default
from judgecal.action.step import Saved, Step
from judgecal.config.settings import Settings
from judgecal.core.items import Item
from judgecal.core.judgments import PLAIN
from judgecal.core.names import INPUT_FILES, may_hold_labels
from judgecal.core.numbers import count
from judgecal.report.escape import code
from judgecal.results.report import Trend, TrendPoint
from judgecal.run.check import Run
from judgecal.stats.drift import find_drift

RUNS_SEARCHED = 100
POINTS_KEPT = 400
BESIDE_THE_VERDICTS = (*INPUT_FILES, "bootstrap", "check_bias", "quick", "encoding")

Errors = tuple[float | None, ...]


class History(Saved):
    """Holds no text from the labels, so it may travel in a public artifact."""

    file_name = "history.json"
    series: str
    """A digest of the judge and the labels."""
    first: Errors
    last: Errors
    points: tuple[TrendPoint, ...]


class DriftTracker:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.history: History | None = None
        self.source: Artifact | None = None
        self.is_readable = True
        try:
            self._fetch()
        except GitHubError as error:
            self.is_readable = False
            step.warn_no_earlier_runs(error, "drift was not tested")
        if self.history:
            self.history.save(step.run_folder)  # in case this run cannot finish
        if not step.settings.artifact:
            step.warn("History travels in the artifact, so drift needs `artifact` to be true.")

    def _fetch(self) -> None:
        step = self.step
        branch = step.job.env["GITHUB_REF_NAME"]
        found = earlier_artifacts(step.api, step.identity, ("schedule",), branch, RUNS_SEARCHED)
        for artifact in _own_first(found):
            try:
                self.history = History.load(artifact.unpack(step.api, step.scratch))
            except UnusableArtifactError as error:
                step.warn(f"One run is left out of the trend, since {error}.")
            if self.history:
                self.source = artifact
                return

    def inherits(self, variant: str) -> bool:
        """Whether an issue with other settings is this job's, and not another matrix job's."""
        return self.source is not None and variant not in self.source.siblings

    def extend(self, run: Run) -> Trend | None:
        """Adds this run to the history in the run folder."""
        if not self.is_readable:
            return None  # a new history would hide the one that could not be fetched
        series, errors, point = _series(run, self.step.settings), _errors(run), _point(run)
        past = self.history
        if past and past.series == series:
            drifts = list(_drifts(past, errors))
            findings = [*drifts, *_changes(past.points[-1], point)]
            points = (past.points[0], *past.points[1:][-POINTS_KEPT:], point)
            first, last = _filled(past.first, errors), _filled(errors, past.last)
        else:
            drifts = []
            findings = (
                ["The judge or its labels changed, so the trend starts anew."] if past else []
            )
            points, first, last = (point,), errors, errors
        History(series=series, first=first, last=last, points=points).save(self.step.run_folder)
        return Trend(points=points, drifted=bool(drifts), findings=tuple(findings))


def _own_first(artifacts: Iterable[Artifact]) -> Iterator[Artifact]:
    """Puts this job's own artifacts first, so that it does not take another job's history."""
    others = []
    for artifact in artifacts:
        if artifact.same_but_for_gate:
            yield artifact
        elif artifact.is_this_job:
            others.append(artifact)
    yield from others


def _series(run: Run, settings: Settings) -> str:
    """A digest of what decides the verdicts. A new threshold or file format leaves it the same."""
    given = non_default(settings, ignoring=("Probe", "Gate"))
    prompt = run.check.candidate and run.check.candidate.prompt
    rows = zip(run.items, run.candidate.labels, strict=False) if run.candidate else ()
    return digest(
        {name: value for name, value in given.items() if name not in BESIDE_THE_VERDICTS},
        prompt and prompt.text,
        [digest(item.input, item.outputs, label, _facts(item)) for item, label in rows],
    )


def _facts(item: Item) -> dict[str, str]:
    return {name: text for name, text in item.fields.items() if not may_hold_labels(name)}


def _errors(run: Run) -> Errors:
    if not (paired := run.candidate):
        return ()
    return tuple(
        None if verdict is None else paired.scale.error(label, verdict)
        for label, verdict in zip(paired.labels, paired.by_variant[PLAIN], strict=True)
    )


def _filled(errors: Errors, others: Errors) -> Errors:
    """Fills unscored items from another run, so that an outage does not hide them later."""
    return tuple(other if own is None else own for own, other in zip(errors, others, strict=True))


def _point(run: Run) -> TrendPoint:
    report = run.report
    return TrendPoint(
        date=f"{datetime.now(UTC):%Y-%m-%d %H:%M}",
        kappa=report.validation.metrics["kappa"] if report.validation else None,
        regime=report.probe.regime if report.probe else None,
        model_versions=tuple(sorted({v for use in report.usage.models for v in use.versions})),
        passed=report.gate.passed,
    )


def _drifts(past: History, errors: Errors) -> Iterator[str]:
    earlier = {f"the first run ({past.points[0].date})": past.first}
    if len(past.points) > 1:
        earlier["the last run"] = past.last
    for when, before in earlier.items():
        if drift := find_drift(before, errors):
            yield (
                f"The judge is {drift.direction} than in {when}: in that respect, "
                f"{count(drift.worse, 'item')} got worse and {drift.better:,} got better "
                f"(p = {drift.p:.1g})."
            )


def _changes(last: TrendPoint, now: TrendPoint) -> Iterator[str]:
    before, after = (code(", ".join(point.model_versions)) for point in (last, now))
    if before and after and before != after:
        yield f"The model version changed from {before} to {after}."
    if last.regime and now.regime and last.regime != now.regime:
        yield f"The regime changed from {last.regime} to {now.regime}."
