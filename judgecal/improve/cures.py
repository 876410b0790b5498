"""Candidates that need no editor: a cut-off, votes, the report's corrections and examples."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from judgecal.analysis.corrections import addition
from judgecal.core.judgments import PLAIN, REPEATED
from judgecal.core.prompt import Prompt
from judgecal.core.reading import PassAt
from judgecal.core.specs import JudgeSpec
from judgecal.improve.editor import Mistake, find_mistakes, quoted, spelled
from judgecal.improve.edits import RefusedEditError, edited
from judgecal.improve.trials import Candidate, NoRoomError, Trial, Trials
from judgecal.results.validation import Correction

VOTES = 3
JITTER = 0.1
"""Votes triple a judge's cost, so they are tried only if this share of verdicts is unsteady."""
MOST_CORRECTIONS = 3
WORKED_EXAMPLES, LONGEST_EXAMPLE = 4, 2000


async def try_cut_off(trials: Trials) -> None:
    """Needs no call. It is chosen on all the search's labels, and rated by cross-fitting."""
    original, part = trials.original, trials.parts.search
    if not (cut_off := original.judge.cut_off) or cut_off.score is None:
        return
    free = trials.bind(_cut_at(original.judge, cut_off._replace(score=None)), part)
    fitted = Trial(original, await trials.ask(free, part))
    if fitted.merit > trials.done[0].merit and (cut := fitted.paired.cut):
        judge = _cut_at(original.judge, cut.pass_at)
        reason = "It parts the passes from the fails better."
        candidate = Candidate(f"a cut-off of {cut.pass_at}", judge, original, reason)
        trials.record(Trial(candidate, await trials.ask(trials.bind(judge, part), part)))


def _cut_at(judge: JudgeSpec, pass_at: PassAt) -> JudgeSpec:
    return replace(judge, reading=replace(judge.reading, pass_at=pass_at.setting))


async def try_votes(trials: Trials, start: Trial) -> None:
    candidate = start.candidate
    if candidate.judge.votes > 1 or start.merit == 1:
        return
    trials.check_room([candidate])
    part = trials.parts.search
    twice = dict.fromkeys((PLAIN, REPEATED), part.items)
    paired = await trials.ask(trials.bind(candidate.judge, part), part, twice)
    if paired.flips(REPEATED).mean() >= JITTER:
        with suppress(NoRoomError):  # Edits may still fit, since their test costs less.
            if any(each.merit > start.merit for each in await trials.run([with_votes(candidate)])):
                trials.votes = VOTES


def with_votes(parent: Candidate) -> Candidate:
    name = f"{VOTES} votes" + (f" after {parent.name}" if parent.parent else "")
    reason = "The judge often changes its verdict when it is asked again."
    return Candidate(name, replace(parent.judge, votes=VOTES), parent, reason)


def stock_edits(
    trials: Trials, parent: Trial, corrections: Sequence[Correction], seed: int
) -> list[Candidate]:
    was = parent.candidate
    mistakes = find_mistakes(parent.paired, trials.parts.search, trials.labels, seed)
    if not mistakes:
        return []
    edits = {
        f"the report's correction {number}": each
        for number, each in enumerate(corrections[:MOST_CORRECTIONS], 1)
    }
    if examples := _worked_examples(was.prompt, mistakes):
        edits["worked examples"] = examples
    candidates = []
    for name, edit in edits.items():
        with suppress(RefusedEditError):
            judge = replace(was.judge, source=edited(was.prompt, edit))
            candidates.append(Candidate(name, judge, was, edit.reason))
    return candidates


def _worked_examples(prompt: Prompt, mistakes: Sequence[Mistake]) -> Correction | None:
    # In a prompt, an item's braces would be read as placeholders.
    examples = [
        text
        for text in map(_example, mistakes)
        if len(text) <= LONGEST_EXAMPLE and not {"{", "}"} & set(text)
    ]
    text = "\n\n".join(["Some examples, already judged:", *examples[:WORKED_EXAMPLES]])
    return addition(prompt, "Items that the judge got wrong.", text) if examples else None


def _example(mistake: Mistake) -> str:
    item = mistake.item
    names = ("Output",) if len(item.outputs) == 1 else ("First output", "Second output")
    texts = {"Input": item.input, **dict(zip(names, item.outputs, strict=True))}
    lines = [f"{name}: {quoted(text)}" for name, text in texts.items() if text]
    return "\n".join([*lines, f"The right verdict: {spelled(mistake.label)}"])
