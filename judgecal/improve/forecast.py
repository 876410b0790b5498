"""A dry run: stand-ins for the most that a search can ask, and for a short search."""

from dataclasses import replace

from judgecal.core.items import Dataset
from judgecal.core.judgments import PLAIN, REPEATED
from judgecal.core.prompt import Message
from judgecal.improve.cures import LONGEST_EXAMPLE, MOST_CORRECTIONS, VOTES, WORKED_EXAMPLES
from judgecal.improve.editor import (
    LONGEST_ADDITION,
    LONGEST_REASONING,
    Editor,
    Mistake,
)
from judgecal.improve.result import SearchForecast
from judgecal.improve.rounds import EDITS_A_ROUND, PATIENCE
from judgecal.improve.trials import Trials

USUAL_ADDITION = 500
"""In characters: about half of what the editor is asked to keep within."""


async def forecast_search(trials: Trials, editor: Editor, rounds: int) -> SearchForecast:
    """Call it after the first asking of the judge."""
    judge, prompt, (search, test) = trials.original.judge, trials.original.prompt, trials.parts
    samples = iter(range(VOTES, 10**9))  # so that no stand-in is taken for another's copy

    def grown(characters: int) -> tuple[Message, ...]:
        *first, last = prompt.messages
        return *first, replace(last, content=last.content + "." * characters)

    async def ask(part: Dataset, characters: int, times: int) -> None:
        longer = replace(judge, source=replace(prompt, messages=grown(characters)))
        bound = trials.bind(longer, part)
        for _ in range(times):
            await bound.judge(PLAIN, part.items, next(samples))

    await trials.bind(judge, test).judge(PLAIN, test.items)
    if judge.votes == 1:
        await trials.bind(judge, search).judge(REPEATED, search.items)
    always = trials.pool.forecast()

    template, reasoning = editor.template(judge), "." * LONGEST_REASONING
    longest = sorted(search.items, key=lambda item: -len(template.shown(item)))
    notes = trials.labels.notes
    mistakes = [Mistake(each, "", "", reasoning, notes.get(each.id, "")) for each in longest]
    for done in range(rounds):
        parent = replace(judge, source=replace(prompt, messages=grown(done * LONGEST_ADDITION)))
        tried = ["." * LONGEST_ADDITION] * EDITS_A_ROUND * min(done, PATIENCE)
        requests = [editor.request(parent, mistakes, tried, n) for n in range(EDITS_A_ROUND)]
        await trials.editor.ask_all(requests, len(requests))
        await ask(search, (done + 1) * LONGEST_ADDITION, EDITS_A_ROUND)

    sizes = sorted((len(each.usual_text) + 100 for each in search.items), reverse=True)
    examples = sum(min(size, LONGEST_EXAMPLE) for size in sizes[:WORKED_EXAMPLES])
    added = rounds * LONGEST_ADDITION + examples
    await ask(search, added, MOST_CORRECTIONS + 1)
    await ask(test, added, 1)
    if judge.votes == 1:
        await ask(search, 0, VOTES - 1)
        await ask(search, added, VOTES - 1)
        await ask(test, added, VOTES - 1)
    most = trials.pool.forecast()

    brief = [each._replace(reasoning="." * USUAL_ADDITION) for each in mistakes]
    requests = [editor.request(judge, brief, (), next(samples)) for _ in range(EDITS_A_ROUND)]
    await trials.editor.ask_all(requests, len(requests))
    await ask(search, USUAL_ADDITION, EDITS_A_ROUND)
    await ask(test, USUAL_ADDITION, 1)
    both = trials.pool.forecast()  # The pool's count only grows.
    cost = (always.cost_usd or 0) + (both.cost_usd or 0) - (most.cost_usd or 0)
    return SearchForecast(
        **dict(most),
        one_round_calls=always.calls + both.calls - most.calls,
        one_round_cost_usd=None if most.cost_usd is None else cost,
    )
