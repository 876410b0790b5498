"""Searches for a better judge on one part of the labels, and tests it once on the rest."""

from dataclasses import replace
from pathlib import Path

from judgecal.analysis.comparison import compare
from judgecal.analysis.measure import measure
from judgecal.analysis.metrics import measure_metrics
from judgecal.analysis.paired import Paired
from judgecal.analysis.questions import plan_questions, select_items
from judgecal.core.concurrency import OnProgress, gather_or_cancel
from judgecal.core.specs import Check, JudgeSpec, ModelSpec, Project
from judgecal.data.load import load_data
from judgecal.errors import InputError, RunError, located
from judgecal.improve.cures import stock_edits, try_cut_off, try_votes, with_votes
from judgecal.improve.editor import Editor
from judgecal.improve.forecast import forecast_search
from judgecal.improve.patch import diff_folder, saved_text, unified_diff
from judgecal.improve.result import Attempt, FinalTest, Improvement, SearchForecast
from judgecal.improve.rounds import Rounds
from judgecal.improve.split import split
from judgecal.improve.trials import Candidate, NoRoomError, Trial, Trials
from judgecal.judging.prompted import refuse_what_cannot_be_sent
from judgecal.models.pool import ModelPool
from judgecal.prompts.examples import items_in_prompt


async def improve_prompt(
    project: Project,
    path: Path,
    editor_model: ModelSpec,
    rounds: int,
    on_progress: OnProgress | None = None,
) -> Improvement | SearchForecast:
    """For a project of one check, whose judge is the prompt at `path`."""
    (check,) = project.checks
    # The bias experiments ask about altered items, and cannot show what would raise kappa.
    check = replace(check, analysis=check.analysis.without_experiments())
    spec, saved, seed = check.candidate, saved_text(path), check.analysis.seed
    if not (check.data and spec and (prompt := spec.prompt)):
        raise InputError("`improve` needs a prompt and labels.")
    whole, labels = load_data(check.data, check.label_readings)
    data = select_items(whole, labels, check.analysis)
    parts = split(data, labels, items_in_prompt(prompt, data.items), seed)
    original = Candidate("the prompt as it is", spec)
    editor = Editor(editor_model, parts.search, labels)

    async with ModelPool(project.run, on_progress) as pool:
        assert spec.model
        pool.model(spec.model)
        images = editor.template(spec).all_images
        with located("The editor"):
            refuse_what_cannot_be_sent(editor_model, None, images)
            model = pool.model(editor_model)
        trials = Trials(original, parts, labels, check.gate.max_unscored, pool, model)
        trials.bind(spec, parts.test)  # A fault in those items must not wait for the search.
        judge = trials.bind(spec, parts.search)
        questions = plan_questions(parts.search, labels, judge.info, check.analysis)
        start = await trials.start(judge, questions)
        if project.run.dry_run:
            return await forecast_search(trials, editor, rounds)
        best, stopped_by = await _search(trials, editor, check, rounds)
        winner = best.candidate
        test = None if best is start else await _final_test(trials, winner, check)

    holds = test and test.holds
    diff = unified_diff(path, saved, saved.replace(prompt.text, winner.prompt.text))
    return Improvement(
        judge=prompt.name,
        part_sizes=(len(parts.search.items), 0, len(parts.test.items)),
        original=Attempt(name=original.name, kappa=start.kappa),
        candidates=tuple(trials.attempts),
        stopped_by=stopped_by,
        test=test,
        diff=diff if holds and diff else None,
        diff_folder=str(diff_folder(path)),
        settings=_changed_settings(spec, winner.judge) if holds else {},
        usage=pool.usage(),
    )


async def _search(
    trials: Trials, editor: Editor, check: Check, rounds: int
) -> tuple[Trial, str | None]:
    """The best trial, and the cap that cut the search short, if one did."""
    seed, stopped_by = check.analysis.seed, None
    corrections = measure(trials.done[0].paired, check.analysis, check.gate).corrections
    await try_cut_off(trials)
    start = trials.best()
    try:
        await try_votes(trials, start)
        await Rounds(trials, editor, start, rounds, seed).run()
        await trials.run(stock_edits(trials, trials.best(), corrections, seed))
    except NoRoomError as cap:
        stopped_by = str(cap)
        if not trials.attempts:
            raise RunError(
                f"`{cap}` leaves no room for one round of edits and the final test. Raise it, or "
                "set `sample`. `dry-run` shows the most that the search can take."
            ) from None
    best = trials.best()
    if trials.votes and best is not start:
        await trials.run_reserved([with_votes(best.candidate)])
    return trials.best(trials.votes), stopped_by


async def _final_test(trials: Trials, winner: Candidate, check: Check) -> FinalTest:
    part, analysis = trials.parts.test, check.analysis.kappa_only()

    async def ask_both() -> list[Paired]:
        judges = [trials.bind(each.judge, part) for each in (trials.original, winner)]
        return await gather_or_cancel(*(trials.ask(judge, part) for judge in judges))

    old, new = await ask_both()
    if trials.pool.drop_outdated():  # Or the edit would get the credit for a newer model.
        old, new = await ask_both()
    comparison = compare(old, new, measure(old, analysis, check.gate), analysis.seed)
    cautious = comparison.worst_case
    return FinalTest(
        name=winner.name,
        steps=tuple(step.name for step in winner.steps()),
        before=comparison.baseline.metrics["kappa"],
        after=measure_metrics(new, analysis.seed)["kappa"],
        change=comparison.kappa_delta,
        worst_case=cautious,
        fixed=len(comparison.fixed),
        broken=len(comparison.broken),
        holds=comparison.outcome == "BETTER" and cautious is not None and cautious.low > 0,
    )


def _changed_settings(old: JudgeSpec, new: JudgeSpec) -> dict[str, str]:
    before, after = ({"pass-at": str(j.cut_off), "votes": str(j.votes)} for j in (old, new))
    return {name: value for name, value in after.items() if value != before[name]}
