"""Scheduled runs: each artifact carries the whole history on, so that it outlives retention."""

from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import chain
from pathlib import Path
from typing import Literal

from judgecal.action.api import GitHubError, calling_github
from judgecal.action.artifacts import UnusableArtifactError, artifacts_of, workflow_runs
from judgecal.action.inputs import digest
from judgecal.action.plan import Planned
from judgecal.action.posts import issues
from judgecal.action.step import Saved, Step
from judgecal.core.items import Item, item_keys
from judgecal.core.judgments import PLAIN
from judgecal.core.names import INPUT_FILES, ITEM_FILES, may_hold_labels
from judgecal.core.numbers import count
from judgecal.report.escape import code
from judgecal.results.base import Result
from judgecal.results.report import Report, Trend, TrendPoint
from judgecal.run.check import Run
from judgecal.stats.drift import Drift, find_drift

RUNS_SEARCHED = 100
POINTS_KEPT = 400
BESIDE_THE_VERDICTS = (
    *INPUT_FILES,
    "bootstrap",
    "check_bias",
    "quick",
    "encoding",
    "cluster_by",
    "alt_test_allowance",
)

Errors = Mapping[str, float]
"""The error on each scored item, by a digest of the item and its label."""


class Series(Result):
    """The runs of one judge."""

    name: str
    judge: str
    """A digest of what decides its verdicts."""
    first: Errors
    last: Errors
    points: tuple[TrendPoint, ...]
    accepted: str = ""
    """The date of the run that `first` is from, where closing the issue accepted that run."""
    is_failure_accepted: bool = False
    clusters: Mapping[str, int] = {}
    """A code for each item of the last run, where they are not independent."""
    weights: Mapping[str, float] = {}
    """Of each item of the last run, where they were chosen for labelling."""

    @property
    def needs_attention(self) -> bool:
        is_failing = not (self.points[-1].passed or self.is_failure_accepted)
        return is_failing or bool(_drift(self.first, self.last, self))


class History(Saved):
    """Holds no text from the labels, so it may travel in a public artifact."""

    file_name = "history.json"
    version: Literal[2] = 2
    series: tuple[Series, ...]


class HistoryOfOneJudge(Saved):
    """Version 1, which knew items only by their order."""

    file_name = History.file_name
    series: str
    first: tuple[float | None, ...]
    last: tuple[float | None, ...]
    points: tuple[TrendPoint, ...]


def load_history(folder: Path) -> History | None:
    if not (old := HistoryOfOneJudge.load(folder)):
        return History.load(folder)
    first, last = (
        {str(at): error for at, error in enumerate(errors) if error is not None}
        for errors in (old.first, old.last)
    )
    return History(
        series=[Series(name="", judge=old.series, first=first, last=last, points=old.points)]
    )


class DriftTracker:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.is_readable = True
        self._past: list[Series] = []
        self._series: list[Series] = []
        self._had_runs = False
        try:
            self._fetch()
        except GitHubError as error:
            self.is_readable = False
            step.warn_no_earlier_runs(error, "drift was not tested")
        if self._past and self.is_readable:  # in case this run cannot finish
            History(series=self._past).save(step.run_folder)

    def _fetch(self) -> None:
        step, identity = self.step, self.step.identity
        runs = workflow_runs(step.api, ("schedule",), step.job.env["GITHUB_REF_NAME"])
        self._had_runs = any(run.id < step.job.run_id for run in runs)
        for run in runs[:RUNS_SEARCHED]:
            every = artifacts_of(step.api, run)
            own = [each for each in every if identity.owns(each.name, each.variant)]
            own.sort(key=lambda each: (identity.likeness(each.variant), each.id))
            # A step that was renamed, or that takes the place of several, carries theirs on.
            gone = [a for a in every if a not in own and identity.is_abandoned(a.name, a.variant)]
            try:
                folders = [each.unpack(step.api, step.scratch) for each in (*own[-1:], *gone)]
            except UnusableArtifactError as error:
                step.warn(f"One run is left out of the trend, since {error}.")
                continue
            if series := [s for h in filter(None, map(load_history, folders)) for s in h.series]:
                self._past = self._after_review(series, run.id)
                return

    def _after_review(self, series: list[Series], run_id: int) -> list[Series]:
        """Closing the issue accepts each judge as its last run showed it."""
        if not any(each.needs_attention for each in series):
            return series
        closed = issues(self.step.api, self.step.identity, state="closed")
        with calling_github():
            is_closed = any(each.run_id == run_id for each in chain(*closed.own_and_abandoned()))
        return [
            each.model_copy(
                update={
                    "first": each.last,
                    "accepted": each.points[-1].date,
                    "is_failure_accepted": not each.points[-1].passed,
                }
            )
            if is_closed and each.needs_attention
            else each
            for each in series
        ]

    def extend(self, run: Run, planned: Planned) -> Trend | None:
        """Adds a check's run to its series."""
        if not self.is_readable:
            return None  # a new history would hide the one that could not be fetched
        if run.check.shortlist or (run.report.gate.unfinished and not run.candidate):
            self._series += [each for each in self._past if each.name == run.check.name]
            return None
        name, judge, point = run.check.name, _judge(run, planned), _point(run.report)
        keys = _keys(run)
        errors = _errors(run, keys)
        now = Series(
            name=name,
            judge=digest(*judge),
            first=errors,
            last=errors,
            points=[point],
            clusters=_clusters(run, keys),
            weights=_weights(run, keys),
        )
        past = self._continued_by(now, keys, lambda: digest(*judge, _rows(run)))
        drifts, findings = [], []
        if past:
            drifts = list(_drifts(past, errors, now))
            findings = [*drifts, *_changes(past.points[-1], point)]
            # An item that is unscored keeps its earlier error, so that an outage does not hide it.
            first, last = ({k: e[k] for k in keys if k in e} for e in (past.first, past.last))
            now = now.model_copy(
                update={
                    "first": {**errors, **first},
                    "last": {**last, **errors},
                    "points": (past.points[0], *past.points[1:][-POINTS_KEPT:], point),
                    "accepted": past.accepted,
                    "is_failure_accepted": past.is_failure_accepted and not point.passed,
                }
            )
        elif any(each.name == name for each in self._past):
            findings = ["The judge or all its labels changed, so the trend starts anew."]
        elif self._had_runs and not self._past:
            findings = ["No earlier run has left a history, so drift cannot be tested yet."]
        self._series.append(now)
        return Trend(points=now.points, drifted=bool(drifts), findings=tuple(findings))

    def _continued_by(
        self, now: Series, keys: list[str], old_digest: Callable[[], str]
    ) -> Series | None:
        """The series of the same judge on some of the same items, even under another name."""
        for past in sorted(self._past, key=lambda each: each.name != now.name):
            if past.judge == now.judge and (not past.last or past.last.keys() & keys):
                return past
            if all(map(str.isdigit, past.last)) and past.judge == old_digest():
                first, last = ({keys[int(at)]: e[at] for at in e} for e in (past.first, past.last))
                return past.model_copy(update={"first": first, "last": last})
        return None

    def save(self) -> None:
        if self.is_readable:
            History(series=self._series).save(self.step.run_folder)

    def is_known_failure(self, report: Report) -> bool:
        """Whether it has failed ever since its issue was closed."""
        return any(each.name == report.name and each.is_failure_accepted for each in self._series)


def _judge(run: Run, planned: Planned) -> list[object]:
    """What decides the verdicts. A new threshold, file format or label leaves it the same."""
    settings, definition = planned.written.own, planned.definition
    given = settings.non_default(ignoring=("Probe", "Gate"))
    prompt = run.check.candidate and run.check.candidate.prompt
    own = {name: value for name, value in given.items() if name not in BESIDE_THE_VERDICTS}
    files = sorted(planned.contents.keys() & {"schema", "tool", *settings.functions})
    parts: list[object] = [own, prompt and prompt.text, *map(planned.contents.get, files)]
    if settings.runs_code:
        items = [definition.paths.get(name) for name in ITEM_FILES]
        watched = {path: blob for path, blob in definition.watched.items() if path not in items}
        parts += [watched, *definition.code_setup]
    return parts


def _labelled(run: Run) -> list[tuple[Item, object]]:
    return list(zip(run.items, run.candidate.labels, strict=False)) if run.candidate else []


def _keys(run: Run) -> list[str]:
    rows = _labelled(run)
    keys = item_keys(item for item, _ in rows)
    return [digest(key, label)[:12] for key, (_, label) in zip(keys, rows, strict=True)]


def _rows(run: Run) -> list[str]:
    """The labels, as version 1 digested them."""
    return [
        digest(
            item.input,
            item.outputs,
            label,
            {n: t for n, t in item.fields.items() if not may_hold_labels(n)},
        )
        for item, label in _labelled(run)
    ]


def _errors(run: Run, keys: list[str]) -> Errors:
    if not (paired := run.candidate):
        return {}
    rows = zip(keys, paired.labels, paired.by_variant[PLAIN], strict=True)
    return {
        k: paired.scale.error(label, verdict) for k, label, verdict in rows if verdict is not None
    }


def _clusters(run: Run, keys: list[str]) -> dict[str, int]:
    if not run.candidate or run.candidate.design.cluster_size == 1:
        return {}
    return dict(zip(keys, run.candidate.clusters.tolist(), strict=True))


def _weights(run: Run, keys: list[str]) -> dict[str, float]:
    if not (run.candidate and run.candidate.dataset.sampling):
        return {}
    return dict(zip(keys, run.candidate.weights.tolist(), strict=True))


def _point(report: Report) -> TrendPoint:
    return TrendPoint(
        date=f"{datetime.now(UTC):%Y-%m-%d %H:%M}",
        kappa=report.validation.metrics["kappa"] if report.validation else None,
        regime=report.probe.regime if report.probe else None,
        model_versions=tuple(sorted({v for use in report.usage.models for v in use.versions})),
        passed=report.gate.passed,
    )


def _drift(before: Errors, after: Errors, now: Series) -> Drift | None:
    shared = [key for key in before if key in after]
    codes = [now.clusters[key] for key in shared] if now.clusters else None
    weights = [now.weights[key] for key in shared] if now.weights else None
    then, later = ([each[key] for key in shared] for each in (before, after))
    return find_drift(then, later, codes, weights)


def _drifts(past: Series, errors: Errors, now: Series) -> Iterator[str]:
    first = f"the first run ({past.points[0].date})"
    earlier = {f"the accepted run ({past.accepted})" if past.accepted else first: past.first}
    if past.last != past.first:
        earlier["the last run"] = past.last
    for when, before in earlier.items():
        if drift := _drift(before, errors, now):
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
