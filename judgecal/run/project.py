"""Runs a project's checks on one pool of models, for the command, the Action and the library."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Protocol

from judgecal.analysis.decisions import combine
from judgecal.core.concurrency import OnProgress, few_collections, gather_or_cancel
from judgecal.core.specs import Check, Project
from judgecal.judging.judge import UnreadableRepliesError
from judgecal.models.pool import ModelPool
from judgecal.models.transcript import Transcript
from judgecal.results.report import Report
from judgecal.results.usage import Forecast, Usage
from judgecal.run.check import CheckRunner, Run
from judgecal.run.criteria import LabelSets
from judgecal.run.folder import Folder
from judgecal.run.salvage import keeping_replies
from judgecal.run.shortlist import ShortlistRunner


@dataclass(frozen=True)
class ProjectRun:
    runs: Sequence[Run]
    usage: Usage
    transcript: Transcript | None
    """None where any check withholds its text."""
    notes: Sequence[str]
    not_run: Sequence[Report] = ()
    """The checks that fail without being run."""

    @property
    def report(self) -> Report:
        may_fail = {run.report.name for run in self.runs if not run.check.gate.fail}
        may_fail -= {each.name for each in self.not_run}
        parts = [*(run.report for run in self.runs), *self.not_run]
        return combine(parts, self.usage, self.notes, may_fail)


async def run_project(
    project: Project,
    on_progress: OnProgress | None = None,
    env: Mapping[str, str] = os.environ,
    folder: Folder | None = None,
) -> ProjectRun | Forecast:
    """A dry run gives a forecast. All input is checked before the first call.

    If it stops and has no store, the replies that it has paid for go to `folder`.
    """
    pool = ModelPool(project.run, on_progress, env)
    with few_collections(), keeping_replies(project, pool, folder):
        async with pool:
            checks = _load(project.checks, pool)
            await ask_all(checks, pool)
            if project.run.dry_run:
                return pool.forecast()
            for each in checks:
                if isinstance(each, ShortlistRunner):
                    await each.choose(partial(ask_all, pool=pool))
            runs = [check.finish() for check in checks]
            transcript = None if project.withholds_text else pool.transcript()
            return ProjectRun(runs, pool.usage(), transcript, pool.take_notes())


def _load(checks: Sequence[Check], pool: ModelPool) -> list[CheckRunner | ShortlistRunner]:
    """Those of one check's criteria stand together."""
    runners: list[CheckRunner | ShortlistRunner] = []
    for _, parts in groupby(checks, lambda check: check.whole_name):
        sets, spent = LabelSets(), None
        for check in parts:
            if check.shortlist:
                runners.append(ShortlistRunner(check, pool))
                continue
            runner = CheckRunner(check, pool, sets, is_alone=len(checks) == 1, spent=spent)
            runners.append(runner)
            spent = runner.spent
    return runners


class Asker(Protocol):
    async def prepare(self) -> None: ...

    async def ask(self) -> None: ...

    async def follow_up(self) -> None:
        """Makes the calls that depend on the replies to every `ask`."""
        return

    def forget(self) -> None: ...


async def ask_all(checks: Sequence[Asker], pool: ModelPool) -> None:
    """Asks a second time if stored replies turn out to be from an earlier version of a model."""
    await gather_or_cancel(*(check.prepare() for check in checks))

    async def ask() -> None:
        await gather_or_cancel(*(check.ask() for check in checks))
        await gather_or_cancel(*(check.follow_up() for check in checks))

    try:
        await ask()
        if not pool.run.dry_run and pool.drop_outdated():
            for check in checks:
                check.forget()
            await ask()
    except UnreadableRepliesError:
        await pool.delete_batches()  # no later run should carry on with these replies
        raise
    await pool.delete_batches()
