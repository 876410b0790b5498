"""Rounds of edits, by GEPA (Agrawal and others, 2025).

The library keeps the candidates that beat their parents, and picks the next to edit. It makes no
call of its own: it runs in a thread, and hands each step back to the event loop.
"""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue
from typing import Any

from gepa.api import optimize
from gepa.core.adapter import EvaluationBatch
from gepa.core.state import GEPAState
from gepa.proposer.reflective_mutation.reflection_lm import ReflectionProposal
from gepa.strategies.proposal_sampling import IndependentSampling

from judgecal.errors import RunError
from judgecal.improve.editor import Editor, find_mistakes, read_edit
from judgecal.improve.edits import RefusedEditError
from judgecal.improve.trials import Candidate, Trial, Trials

EDITS_A_ROUND = 3
PATIENCE = 3
"""The search ends after this many rounds in a row with no new best."""

Texts = dict[str, str]
"""A candidate as GEPA has it: the prompt's file, under the key "prompt"."""
Job = tuple[Texts, Mapping[str, Any], list[str]]


class _Stopped(BaseException):
    """Ends the thread. GEPA would swallow an Exception, and ask again."""


class Rounds:
    """GEPA's adapter, reflection model, logger and stopper."""

    propose_new_texts = None

    def __init__(self, trials: Trials, editor: Editor, start: Trial, most: int, seed: int) -> None:
        self._count = 0
        self._trials, self._editor, self._start = trials, editor, start
        self._most, self._seed = most, seed
        self._by_text = {start.candidate.prompt.text: start}
        self._tried: defaultdict[Trial, list[str]] = defaultdict(list)
        self._last_gain = 0
        self._steps: asyncio.Queue[Callable[[], Awaitable[object]] | None] = asyncio.Queue()
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._loop = asyncio.get_running_loop()

    async def run(self) -> None:
        """Each step runs in this task, so an error or Ctrl-C ends it as it would any other."""
        thread = self._loop.run_in_executor(None, self._optimize)
        thread.add_done_callback(lambda _: self._steps.put_nowait(None))
        try:
            while step := await self._steps.get():
                self._answers.put(await step())
        finally:
            self._answers.put(_Stopped())
            await thread

    async def _round(self, parents: Sequence[Trial]) -> list[Trial | None]:
        """An edit to each parent, tried on all the search's items. None for one that is refused."""
        trials, editor, best = self._trials, self._editor, self._trials.best()
        numbers = range(self._count * EDITS_A_ROUND, (self._count + 1) * EDITS_A_ROUND)
        requests = [
            editor.request(
                parent.candidate.judge,
                find_mistakes(parent.paired, editor.part, editor.labels, self._seed + number),
                self._tried[parent],
                number,
            )
            for parent, number in zip(parents, numbers, strict=False)
        ]
        trials.check_room([parent.candidate for parent in parents], requests)
        replies = await trials.editor.ask_all(requests, len(requests))
        if all(reply.problem == "call failed" for reply in replies):
            message = f"Every call to the editor, {editor.model}, failed. The last error follows."
            raise RunError(message, replies[-1].text)
        self._count += 1

        children: dict[str, Candidate] = {}
        texts = [""] * len(parents)
        for at, (parent, reply) in enumerate(zip(parents, replies, strict=True)):
            name, was = f"the model's edit {numbers[at] + 1}", parent.candidate
            try:
                edit = read_edit(reply)
                if edit.replace not in self._tried[parent]:
                    self._tried[parent].append(edit.replace)
                prompt = editor.apply(edit, was.prompt)
            except RefusedEditError as why:
                trials.refuse(name, why)
                continue
            if prompt.text not in self._by_text and prompt.text not in children:
                judge, texts[at] = replace(was.judge, source=prompt), prompt.text
                children[prompt.text] = Candidate(name, judge, was, edit.diagnosis)
        for trial in await trials.run(list(children.values())):
            self._by_text[trial.candidate.prompt.text] = trial
        if trials.best() is not best:
            self._last_gain = self._count
        return list(map(self._by_text.get, texts))

    # The rest runs in GEPA's thread.

    def _optimize(self) -> None:
        rows = list(range(len(self._start.scores)))
        own: Any = self
        with suppress(_Stopped):
            optimize(
                {"prompt": self._start.candidate.prompt.text},
                rows,
                adapter=own,
                reflection_strategy=own,
                logger=own,
                stop_callbacks=self._is_over,
                sampling_strategy=IndependentSampling(EDITS_A_ROUND),
                candidate_selection_strategy="current_best",
                # A few items would rarely hold a mistake, and would leave the provider idle.
                reflection_minibatch_size=len(rows),
                skip_perfect_score=False,
                track_best_outputs=False,
                seed=self._seed,
            )

    def _is_over(self, gepa_state: GEPAState[Any, Any]) -> bool:
        editor, best = self._editor, self._trials.best()
        is_cured = not find_mistakes(best.paired, editor.part, editor.labels, self._seed)
        rounds = gepa_state.i + 1
        return is_cured or rounds >= min(self._most, self._last_gain + PATIENCE)

    def reflect_many(self, jobs: Sequence[Job]) -> list[tuple[ReflectionProposal, "Rounds"]]:
        parents = [self._by_text[texts["prompt"]] for texts, _, _ in jobs]
        self._loop.call_soon_threadsafe(self._steps.put_nowait, partial(self._round, parents))
        if isinstance(children := self._answers.get(), _Stopped):
            raise children
        return [
            (ReflectionProposal({"prompt": child.candidate.prompt.text} if child else {}), self)
            for child in children
        ]

    def evaluate(
        self, rows: list[int], candidate: Texts, capture_traces: bool = False
    ) -> EvaluationBatch[int, int]:
        scores = self._by_text[candidate["prompt"]].scores
        return EvaluationBatch(rows, scores[rows].tolist(), rows)

    def make_reflective_dataset(self, *_: object) -> dict[str, list[object]]:
        """Empty, since `_round` has each parent's whole trial."""
        return {}

    def log(self, message: str) -> None:
        """Without a logger, GEPA prints every prompt."""
