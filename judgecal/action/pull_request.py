"""A pull request: whether it touches the judge, and what its earlier runs have left."""

import shutil
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from judgecal.action.api import GitHubError
from judgecal.action.artifacts import Artifact, RunsRefusedError, earlier_artifacts
from judgecal.action.base import BaseCommit
from judgecal.action.baseline import BaseCheck
from judgecal.action.step import Step, StepRecord
from judgecal.action.workspace import in_workspace
from judgecal.core.specs import Check
from judgecal.errors import InputError
from judgecal.models.providers import split_spec
from judgecal.models.store import DATABASE_FILE, import_replies
from judgecal.report.escape import code

BASE_EVENTS = ("push", "schedule", "workflow_dispatch")
RUNS_SEARCHED = 10
ARTIFACTS_READ = 3


@dataclass(frozen=True)
class EarlierRun:
    artifact: Artifact
    folder: Path
    record: StepRecord | None


class PullRequest:
    def __init__(self, step: Step) -> None:
        self.step = step
        self.base = BaseCommit.find(step)
        self.listing_error: GitHubError | None = None
        self.on_base: list[EarlierRun] = []
        self.on_head: list[EarlierRun] = []
        try:
            self.on_base = self._earlier_runs(BASE_EVENTS, self.base.branch)
            if pull := step.job.payload.get("pull_request"):
                self.on_head = self._earlier_runs(("pull_request",), pull["head"]["ref"])
        except GitHubError as error:
            self.listing_error = error

    def _earlier_runs(self, events: tuple[str, ...], branch: str) -> list[EarlierRun]:
        """Newest first, back to one that finished and so has all of its replies."""
        step, runs = self.step, []
        found = earlier_artifacts(step.api, step.identity, events, branch, RUNS_SEARCHED)
        for artifact in islice(found, ARTIFACTS_READ):
            folder = artifact.unpack(step.api, step.scratch)
            runs.append(EarlierRun(artifact, folder, record := StepRecord.load(folder)))
            if record and record.finished:
                break
        return runs

    def can_skip(self) -> bool:
        """Whether nothing that the check depends on changed. False in any doubt.

        Without permission to read earlier runs, the files alone decide.
        """
        last_runs, model = [*self.on_base[:1], *self.on_head[:1]], self.step.model
        if (
            not all(run.artifact.same_settings for run in last_runs)
            or self._failed_on_these_files()
            or (model and split_spec(model)[0] == "local")  # its files may have changed
            or not self.base.shows_no_change()
        ):
            return False
        doubt = self.base.doubt
        if not isinstance(self.listing_error, RunsRefusedError | None):
            doubt = f"earlier runs could not be read ({self.listing_error})"
        if doubt:
            self.step.notes.append(f"No change was seen, but this was not skipped, since {doubt}.")
        return not doubt

    def _failed_on_these_files(self) -> bool:
        """Pushing something else must not clear a failure."""
        if not self.on_head:
            return False
        record = self.on_head[0].record
        return not record or (not record.passed and record.files in ("", self.step.files_digest))

    def fill_store(self) -> Path:
        """A store that the pull request cannot have written to, with earlier runs' replies."""
        if self.listing_error:
            self.step.warn_no_earlier_runs(
                self.listing_error,
                "this ran in full. With them, a push pays only for the replies that it changes",
            )
        cache = self.step.settings.cache
        if not cache or self._may_be_committed(cache):
            cache = self.step.store
        if not self.step.settings.no_cache:
            self._fill(cache)
        return cache

    def _fill(self, cache: Path) -> None:
        stopped = [run.folder / DATABASE_FILE for run in self.on_head]
        if cache == self.step.store and (store := next(filter(Path.is_file, stopped), None)):
            cache.mkdir()
            shutil.copy(store, cache)
        for run in (*self.on_head, *self.on_base):
            try:
                import_replies(run.folder, cache)
            except InputError:
                self.step.warn("The replies in an earlier artifact could not be read.")

    def _may_be_committed(self, cache: Path) -> bool:
        job = self.step.job
        inside = in_workspace(cache.resolve(), job.workspace)
        try:
            if not inside or self.step.api.file_at(job.sha, inside) is None:
                return False
        except GitHubError:
            pass
        self.step.warn(
            f"{code(str(cache))} is not used as `cache`: the pull request may have committed it."
        )
        return True

    def with_base(self, check: Check) -> Check:
        records = (run.record for run in self.on_base if run.artifact.is_this_job)
        # A run that stopped on bad input may not have settled its model.
        recorded = next((each for each in records if each and (each.model or each.finished)), None)
        return BaseCheck(self.step, self.base, recorded).add_to(check)
