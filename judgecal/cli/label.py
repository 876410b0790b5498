"""The `label` command."""

import asyncio
import os
import shlex
import socket
import sys
import threading
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import typer

from judgecal.analysis.clusters import find_clusters
from judgecal.cli.asking import run_or_forecast
from judgecal.cli.options import Given
from judgecal.cli.output import Output
from judgecal.config.project import CheckSettings
from judgecal.config.settings import Settings
from judgecal.config.unlabelled import choose_check, resolve_unlabelled
from judgecal.core import names
from judgecal.core.concurrency import few_collections, run_until_stopped
from judgecal.core.draws import read_code
from judgecal.core.loopback import listen, serving
from judgecal.core.numbers import count
from judgecal.data.lookup import NONE
from judgecal.errors import CancelledError, InputError
from judgecal.labelling.file import LabelFile
from judgecal.labelling.plans import NewItems, Review, Rows, SecondOpinions
from judgecal.labelling.pool import Pool, draw_items
from judgecal.labelling.server import Page
from judgecal.labelling.session import Session
from judgecal.labelling.sheet import add_to_sheet, check_sheet
from judgecal.labelling.standing import suggests_cut_off
from judgecal.report.card import columns_seen
from judgecal.report.escape import plain
from judgecal.run.unlabelled import Unlabelled, judge_unlabelled, load_unlabelled

_NOT_FOR_CHECK = ("sample", "offline", "max_calls", "probe")
"""They suit the pool. `check` asks other questions, and about every labelled item."""


@dataclass(frozen=True)
class PageOptions:
    annotator: str
    review: bool
    second_opinion: bool
    show: Sequence[str]
    port: int
    browser: bool
    sheet: int | None = None


def label(given: Given, name: str | None, options: PageOptions) -> None:
    written = choose_check(Settings.parse(given), name)
    settings = written[0].settings
    if not settings.labels:
        raise InputError("Set `labels` to the file that the labels go in, such as labels.csv.")
    with few_collections():
        loaded, file = _load(written)
        _check_options(options, loaded, file)
        if options.sheet:
            check_sheet(file, loaded)
            pool = _ask(loaded, file)
            _say(*add_to_sheet(file, pool, options.sheet, options.annotator))
            others = [
                each for each in _columns(pool, options.show)[1] if each in file.layout.fields
            ]
            if others and pool.judges:
                _say(f"It also has {_listed(others)}. Hide any column that hints at a verdict.")
            _say(f"For the verdict, run: {_check_command(given, name, settings, file)}")
            return
        with _listen(options.port) as listener:
            pool = _ask(loaded, file, chooses=not (options.review or options.second_opinion))
            kind = (
                Review if options.review else SecondOpinions if options.second_opinion else NewItems
            )
            plan = kind(pool, options.annotator, Rows(file.votes()))
            shown, others = _columns(pool, options.show)
            if others:
                _say(f"Not shown: {_listed(others)}. Add any that a labeller needs with --show.")
            session = Session(pool, file, plan, shown)
            with suppress(CancelledError):
                run_until_stopped(_serve(session, listener, options.browser))
    rows = Rows(file.votes())
    _say(f"\n{file.file}: {plan.count(rows)}.")
    if isinstance(plan, Review):
        _say(plan.summary(rows))
    if rows.labelled:
        _say(f"For the verdict, run: {_check_command(given, name, settings, file)}")


def _load(written: Sequence[CheckSettings]) -> tuple[Unlabelled, LabelFile]:
    """With no `data`, a verdict file gives the items, unless the label file has its own to fill."""
    settings = written[0].settings
    assert settings.labels
    if settings.verdicts and not settings.data:
        own = settings.with_defaults({"data": settings.verdicts})
        parts = [replace(each, settings=own) for each in written]
        loaded = load_unlabelled(resolve_unlabelled(parts))
        if loaded.data.columns.outputs:
            file = LabelFile.of(loaded)
            if all(vote.labels or vote.code for vote in file.votes()):
                return loaded, file
    if not (settings.data or settings.labels.exists()):
        raise InputError(f"{settings.labels} does not exist yet. Set `data` to the items to label.")
    loaded = load_unlabelled(resolve_unlabelled(written, needs_judge=False))
    if not loaded.data.columns.outputs:
        raise InputError(
            f"{loaded.data.source} has no output to show. Set `output-column`, or set `data` to "
            "the file that has the items' text."
        )
    return loaded, LabelFile.of(loaded)


def _check_options(options: PageOptions, loaded: Unlabelled, file: LabelFile) -> None:
    checks, data, has_labels = loaded.project.checks, loaded.data, bool(Rows(file.votes()).labelled)
    conflicts = {
        "Give --review or --second-opinion, not both.": options.review and options.second_opinion,
        "--sheet adds new items. Leave out --review and --second-opinion.": (
            options.sheet and (options.review or options.second_opinion)
        ),
        "--review needs a judge. Set `judge`, `verdicts` or `verdict-column`.": (
            options.review and not checks[0].candidate
        ),
        "--review needs verdicts. Set `pass-at` to the score that `check` suggests.": (
            options.review and any(map(suggests_cut_off, checks))
        ),
        "--second-opinion adds votes under your name. Give it with --annotator.": (
            options.second_opinion and not options.annotator
        ),
        "With `annotator-id-column` set to none, the file has no place for --annotator.": (
            options.annotator
            and checks[0].data
            and checks[0].data.columns.annotator_id_column == NONE
        ),
        f"{file.file} has no label on an item of {data.source}. Label some first.": (
            (options.review or options.second_opinion) and not has_labels
        ),
    }
    for message, applies in conflicts.items():
        if applies:
            raise InputError(message)
    for column in options.show:
        if all(names.cell(item.fields, column) is None for item in data.items):
            raise InputError(
                f"{data.source} has no other column called {column!r}. Correct --show.",
                names.listing(data.field_names()),
            )
    for vote in file.votes():
        if vote.code:
            read_code(vote.code, f"In {file.file}, a row")
    if not (options.review or options.second_opinion):
        file.check_room()
    if cluster_by := checks[0].analysis.cluster_by:
        find_clusters(data, cluster_by)


def _listen(port: int) -> socket.socket:
    try:
        return listen(port)
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Port {port} cannot be used: {reason}. Leave out --port.") from error


def _ask(loaded: Unlabelled, file: LabelFile, *, chooses: bool = True) -> Pool:
    """Asks about the pool, and about the labelled items for the sake of the interval."""
    items, data = draw_items(loaded) if chooses else [], loaded.data
    if chooses and len(items) < len(data.items):
        _say(
            f"The pool is a random {len(items):,} of the {len(data.items):,} items of "
            f"{data.source}. `sample` sets its size."
        )
    _say(*data.warnings, *([data.code_page.note(data.source)] if data.code_page else []))
    if not loaded.project.checks[0].candidate:
        _say("No judge is named, so the items come in a random order.")
        if loaded.project.run.dry_run:
            raise typer.Exit
        return Pool(loaded, items, [])
    rows = Rows(file.votes())
    if rows.elsewhere:
        _say(
            f"Not in {data.source}, and so left out of the page's figures and of a review: "
            f"{count(rows.elsewhere, 'labelled item')}."
        )
    wanted = {item.id for item in items} | rows.labelled.keys()
    if loaded.project.checks[0].candidate.source:
        _say(f"The judge is asked about {count(len(wanted), 'item')}.")
    judged = run_or_forecast(partial(judge_unlabelled, loaded.narrowed(wanted)), Output())
    answers = [each for judge in judged.judges for each in judge.values()]
    _say(*judged.notes, *dict.fromkeys(text for each in answers for text in each.judge.warnings))
    for each in answers:
        if unscored := sum(one.verdict is None for one in each.judgments.values()):
            is_too_many = unscored > len(wanted) * loaded.project.checks[0].gate.max_unscored
            _say(
                f"The judge ({each.judge.spec.name}) has no verdict on {count(unscored, 'item')}."
                + " That is enough to fail `check`, so mend it before you label." * is_too_many
            )
    return Pool(loaded, items, judged.judges)


def _columns(pool: Pool, asked: Sequence[str]) -> tuple[list[str], list[str]]:
    """Those to show, and the others, which might tell the verdict."""
    data, judges = pool.loaded.data, [each.judge for j in pool.judges for each in j.values()]
    shown = [each for each in columns_seen(data, judges) if each != data.columns.id]
    shown = list(dict.fromkeys([*shown, *asked]))
    others = [
        name
        for name in data.field_names()
        if name not in data.columns.keys and not any(names.is_within(each, name) for each in shown)
    ]
    return shown, others


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(columns)[:300]


async def _serve(session: Session, listener: socket.socket, opens_browser: bool) -> None:
    page = Page(session, listener.getsockname()[1])
    async with serving(page.handle, listener):
        print(f"Label at {page.address}", flush=True)
        _say("Each label is saved as you give it. Press Ctrl-C to stop.")
        # With no screen, Python would start a text browser in this terminal.
        has_screen = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
        if opens_browser and (has_screen or sys.platform != "linux"):
            threading.Thread(target=webbrowser.open, args=[page.address], daemon=True).start()
        await asyncio.Event().wait()


def _check_command(given: Given, name: str | None, settings: Settings, file: LabelFile) -> str:
    """The label file has the items' text as a rule, and never the verdicts of `data`."""
    words, kept = ["judgecal", "check", *filter(None, [name])], dict(given)
    if settings.is_recorded and settings.data and not settings.verdicts:
        kept["verdicts"] = settings.data
    if not file.needs_data:
        kept.pop("data", None)
    if not (settings.judge_name or settings.is_recorded):
        kept["judge"] = "YOUR_JUDGE"
    if {"@", "?"} & set(str(kept.get("base_url"))):  # It may hold a key.
        kept["base_url"] = "YOUR_ADDRESS"
    for setting, value in kept.items():
        if setting not in _NOT_FOR_CHECK:
            words += [f"--{names.option_name(setting)}", *[str(value)] * (value is not True)]
    return shlex.join(words)


def _say(*lines: str) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr, flush=True)
