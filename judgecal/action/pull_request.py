"""A pull request, or its turn in the merge queue: which checks it changes, and their bases."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from judgecal.action.api import GitHubError
from judgecal.action.base import BaseCheck
from judgecal.action.definitions import Definition, partners
from judgecal.action.earlier import BRANCH_EVENTS, EarlierRun, EarlierRuns
from judgecal.action.guards import guarded, is_checked, refuse_address, refuse_unguarded
from judgecal.action.identity import Identity
from judgecal.action.plan import Plan, Planned, Refused, prepare
from judgecal.action.repository import Repository
from judgecal.action.split import source_of_items
from judgecal.analysis.decisions import dropped
from judgecal.config.base import NEVER_COMPARED, BaseFacts, with_base
from judgecal.config.project import PROJECT_FILE
from judgecal.config.settings import Settings


class PullRequest:
    def __init__(self, repository: Repository) -> None:
        self.repository, self.step, self.job = repository, repository.step, repository.job
        self.earlier = EarlierRuns(repository)
        if group := self.job.payload.get("merge_group"):
            sha, self.branch = group["base_sha"], group["base_ref"].removeprefix("refs/heads/")
        else:
            # The event's base can be older than the one that was merged into the checkout.
            named = self.job.payload["pull_request"]["base"]
            parents = self.step.api.get(f"git/commits/{self.job.sha}")["parents"]
            sha, self.branch = (parents[0] if len(parents) == 2 else named)["sha"], named["ref"]
        self.base = repository.commit(sha)
        self.workflows = repository.changed_workflows(self.base)
        self._now = repository.checks_at(repository.head, self.workflows)
        self._before = repository.checks_at(self.base, self.workflows)
        self._partners = partners(self._now, self._before)
        self.adds_dry_run = False
        """Whether it asks for a dry run of a check that the base runs, which must not pass."""

    @cached_property
    def live(self) -> dict[str, Any] | None:
        """The pull request as it is now. The event's copy is stale on a re-run."""
        number = self.job.pull_number
        try:
            return self.step.api.get(f"pulls/{number}") if number else None
        except GitHubError as error:
            if not error.is_refusal:
                raise
            return None

    def plan(self) -> Plan:
        checks, refused, runs = [], list(self._dropped()), list[EarlierRun]()
        dry_run = self._guarded(self.repository.own_checks[0]).dry_run
        self.step.settings = self.step.settings.model_copy(update={"dry_run": dry_run})
        self._note_unused_project()
        unlisted: dict[str, Refused] = {}
        for now in self.repository.own_checks:
            was = self._partners.get(now)
            settings = self._guarded(now)
            if was and was.key == now.key and not self._may_differ(now, was):
                continue
            planned = prepare(self.repository, now, settings)
            base = None if now.is_shortlist else self._base_of(planned, was)
            for each in _left_out(was, base.was) if was and base else ():
                unlisted[each.title] = _refuse_drop(each)
            if was and base and _validates_alike(was, planned) and base.is_unchanged():
                continue
            if report := self._refusal(planned, was):
                refused.append(report)
            elif base:
                checks.append(base.planned())
                runs += [*self._own_runs(base.was), *base.runs]
                self.adds_dry_run |= bool(was and not was.written.settings.dry_run)
            else:
                facts = BaseFacts(absent=NEVER_COMPARED if now.is_shortlist else "")
                check = with_base(planned.check, planned.written, None, facts)
                checks.append(replace(planned, check=check))
                runs += self._own_runs(now)
                if now.is_shortlist:
                    runs += self.earlier.on(BRANCH_EVENTS, self.branch, self.step.identity)
        store = self.earlier.fill_store(runs) if checks else self.step.store
        return Plan(checks, store, [*refused, *unlisted.values()])

    def _refusal(self, now: Planned, was: Definition | None) -> Refused | None:
        own = now.definition
        if (refused := refuse_address(self.step, now, self._before)) or not own.is_shortlist:
            return refused
        was = was or self.repository.define(self.base, own.step, own.inputs, own.written)
        return refuse_unguarded(now, was, self._now)

    def _may_differ(self, now: Definition, was: Definition) -> bool:
        """Whether two definitions that read the same may still not be the same check."""
        named = now.written.settings.input_files
        generated = [named[name] for name in self.repository.generated(now)]
        # A fork's job may be unable to fetch a file that `watch` shows it has not changed.
        is_excused = now.written.settings.watch and not any(map(Path.exists, generated))
        has_new_patterns = was.written.settings.watch != now.written.settings.watch
        return bool(
            was.unknown or was.computed or has_new_patterns or (generated and not is_excused)
        )

    def _base_of(self, now: Planned, was: Definition | None) -> BaseCheck | None:
        """Where the base has the judge's file and no check of it, that has these settings."""
        own = now.definition
        successors = dict.fromkeys(self._before) | {b: a for a, b in self._partners.items()}
        successors = {b: a for b, a in successors.items() if not b.is_shortlist}
        others = (each for each in self._partners if each in self.repository.own_checks)
        is_added = not was and any(each.whole_name == own.whole_name for each in others)
        if is_added and own.written.settings.runs_code:
            return None  # No run has recorded this criterion, and the others hold the judge.
        if not was and (source := source_of_items(self.repository, self.base, now, successors)):
            was = source
        elif not was or not _validates_alike(was, now):
            was = self.repository.define(self.base, own.step, own.inputs, own.written)
            if not self._has_other_version(was, own):
                return None
        return BaseCheck(self.repository, self.base, self.branch, self.earlier, now, was)

    def _has_other_version(self, was: Definition, now: Definition) -> bool:
        """Whether the base has a judge that none of its checks names, and this changes it."""
        settings = now.written.settings
        if function := settings.functions.get("judge"):
            file = self.base.file(was.paths["judge"])
            words = re.findall(r"\w+", file.read_text("utf-8", "replace")) if file else ()
            return function.partition(".")[0] in words and was.judge_key != now.judge_key
        files = settings.verdict_files - {"judge_b", "verdicts_b"}
        blobs = [(was.blobs[name], now.blobs[name]) for name in files]
        has_judge = any(map(was.blobs.get, files if settings.is_recorded else ["judge"]))
        return bool(has_judge) and any(old and old != new for old, new in blobs)

    def _own_runs(self, was: Definition) -> list[EarlierRun]:
        """Those on the pull request's branch, where the step may still have had the base's name."""
        try:
            pull = self.job.payload.get("pull_request") or self.live
        except GitHubError as error:
            self.step.warn_no_earlier_runs(error, "the pull request's replies were not reused")
            return []
        identities = (self.step.identity, Identity.of(self.job.workflow, was.inputs))
        found = (
            self.earlier.on(("pull_request",), pull["head"]["ref"], i) for i in identities if pull
        )
        return next(filter(None, found), [])

    def _dropped(self) -> Iterator[Refused]:
        """Those of a workflow that still has a step are that step's to report."""
        kept = {each.key for each in self._now}
        reporting = {each.step.workflow for each in self._now} - {self.repository.workflow_path}
        for was in self._before:
            if was in self._partners.values() or was.key in kept or was.step.workflow in reporting:
                continue
            if was.is_shortlist and is_checked(was, self._now):
                continue
            kept.add(was.key)
            yield _refuse_drop(was)

    def _guarded(self, now: Definition) -> Settings:
        partnered = (self._partners.get(each) for each in (now, *self.repository.own_checks))
        like = next(filter(None, partnered), None)
        return guarded(self.step, now, like, is_new=now not in self._partners)

    def _note_unused_project(self) -> None:
        head, name = self.repository.head, str(PROJECT_FILE)
        is_changed = head.find(name) not in (None, self.base.find(name))
        if is_changed and not any(each.written.places for each in self._now):
            self.step.note(f"`{name}` is not run here, since the step sets `judge` or `labels`.")


def _refuse_drop(was: Definition) -> Refused:
    return Refused(was, dropped(was.title, was.written.criterion), was.written.own.fail)


def _left_out(written: Definition, recorded: Definition) -> Iterator[Definition]:
    """The base's criteria that only its recorded run shows, since a step works out their list."""
    for part in recorded.written.parts:
        if part.criterion and part.criterion not in (written.written.settings.criteria or ()):
            yield replace(recorded, written=part)


def _validates_alike(was: Definition, now: Planned) -> bool:
    """False where the base only probes, and the pull request validates a judge."""
    before = was.written.settings
    has_items = before.labels or (before.data and before.judge_name)
    return bool(has_items or was.unknown or not now.check.data or now.check.is_screening)
