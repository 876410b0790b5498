"""Tries versions of a judge on the search's labels, while the caps leave room for the test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from judgecal.analysis.metrics import worst_case
from judgecal.analysis.paired import Paired, pair
from judgecal.core.concurrency import gather_or_cancel
from judgecal.core.items import Dataset
from judgecal.core.judgments import PLAIN, Judgments, Questions
from judgecal.core.prompt import Prompt
from judgecal.core.specs import JudgeSpec
from judgecal.errors import InputError
from judgecal.improve.edits import RefusedEditError
from judgecal.improve.result import Attempt
from judgecal.improve.split import Parts
from judgecal.judging.ask import ask, bind_judge
from judgecal.judging.judge import Judge, UnreadableRepliesError
from judgecal.models.calls import Request, Tokens
from judgecal.models.forecast import reply_tokens
from judgecal.models.model import Model
from judgecal.models.pool import ModelPool
from judgecal.models.spending import FIRST_CAP
from judgecal.scales.labels import Labels
from judgecal.stats.arrays import FLOAT_DIGITS, Floats

PRICE_MARGIN = 1.25
"""The test's items, and the replies to an edited prompt, may be longer than those seen."""
CHARACTERS_A_TOKEN = 3


class NoRoomError(Exception):
    """The next step could leave too little of a cap for the test. Holds the cap's name."""


@dataclass(frozen=True, eq=False)
class Candidate:
    name: str
    judge: JudgeSpec
    parent: "Candidate | None" = None
    reason: str = ""

    @property
    def prompt(self) -> Prompt:
        assert self.judge.prompt
        return self.judge.prompt

    def steps(self) -> Iterator["Candidate"]:
        """The changes that lead to it from the judge as it is."""
        if self.parent:
            yield from self.parent.steps()
            yield self


@dataclass(frozen=True, eq=False)
class Trial:
    candidate: Candidate
    paired: Paired

    @cached_property
    def kappa(self) -> float | None:
        """With unscored items, and those that the prompt shows, counted as wrong."""
        return worst_case(self.paired)["kappa"]

    @cached_property
    def scores(self) -> Floats:
        """Each item's part in kappa, which is their mean. A miss costs more where classes are
        uneven, so that always giving the commonest verdict scores nothing."""
        paired = self.paired
        weights: Floats = paired.weights / paired.weights.mean()
        losses = weights * paired.scale.loss(paired.human, paired.counted_verdicts)
        if not losses.any():
            return weights
        return np.asarray(weights - losses / losses.mean() * (1 - (self.kappa or 0)), float)

    @property
    def merit(self) -> float:
        return round(float(self.scores.mean()), FLOAT_DIGITS)


@dataclass
class Trials:
    original: Candidate
    parts: Parts
    labels: Labels
    max_unscored: float
    pool: ModelPool
    editor: Model
    attempts: list[Attempt] = field(default_factory=list)
    """Every candidate so far, the refused ones too."""
    done: list[Trial] = field(default_factory=list)
    """The original's first."""
    votes: int = 0
    """Set where votes help. The search goes on without them, and its winner then gets them."""
    _cost_per_item: float = 0.0

    def bind(self, spec: JudgeSpec, part: Dataset) -> Judge:
        return bind_judge(spec, part, self.labels.scale, self.pool, self.max_unscored)

    async def ask(self, judge: Judge, part: Dataset, questions: Questions | None = None) -> Paired:
        table: Judgments = {}
        await ask(judge, questions or {PLAIN: part.items}, table)
        return pair(part, self.labels, table, judge.info)

    async def start(self, judge: Judge, questions: Questions) -> Trial:
        """Asks the judge as it is."""
        self.done.append(Trial(self.original, await self.ask(judge, self.parts.search, questions)))
        self._cost_per_item = judge.cost_per_item() or 0.0
        return self.done[0]

    async def run(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """Side by side. Those that break the judge are left out."""
        if candidates:
            self.check_room(candidates)
        return await self.run_reserved(candidates)

    async def run_reserved(self, candidates: Sequence[Candidate]) -> list[Trial]:
        """For candidates that `check_room` has counted already."""
        outcomes = await gather_or_cancel(*map(self._try, candidates))
        for candidate, outcome in zip(candidates, outcomes, strict=True):
            if isinstance(outcome, RefusedEditError):
                self.refuse(candidate.name, outcome)
            else:
                self.record(outcome)
        return [each for each in outcomes if isinstance(each, Trial)]

    def record(self, trial: Trial) -> None:
        candidate = trial.candidate
        self.done.append(trial)
        self.attempts.append(
            Attempt(name=candidate.name, kappa=trial.kappa, reason=candidate.reason)
        )

    def refuse(self, name: str, why: RefusedEditError) -> None:
        self.attempts.append(Attempt(name=name, kappa=None, refused=str(why)))

    def best(self, votes: int = 0) -> Trial:
        """Of those with that many votes. On a tie the earliest, so a change must earn its place."""
        votes = votes or self.original.judge.votes
        alike = (trial for trial in self.done if trial.candidate.judge.votes == votes)
        return max(alike, key=lambda trial: trial.merit)

    async def _try(self, candidate: Candidate) -> Trial | RefusedEditError:
        try:
            judge = self.bind(candidate.judge, self.parts.search)
        except InputError:
            return RefusedEditError("it breaks the prompt")
        try:
            paired = await self.ask(judge, self.parts.search)
        except UnreadableRepliesError:
            return RefusedEditError("its replies cannot be read")
        before, after = (
            [name for name, _ in each.fields.most_common(1)]
            for each in (self.done[0].paired, paired)
        )
        if before and after and before != after:
            return RefusedEditError("it moves the verdict to another field of the reply")
        return Trial(candidate, paired)

    def check_room(self, candidates: Sequence[Candidate], edits: Sequence[Request] = ()) -> None:
        """Raises unless the caps hold these candidates, the editor's calls and the final test.

        Stored replies count too. Otherwise each run would search further than the last, and test
        another winner on the same labels.
        """
        run, (search, test) = self.pool.run, (len(part.items) for part in self.parts)
        rivals = [*candidates, *(trial.candidate for trial in self.done)]
        winner = max(rivals, key=lambda each: len(each.prompt.instructions)).judge
        winner = replace(
            winner,
            votes=max([self.votes, *(each.judge.votes for each in candidates), winner.votes]),
        )
        asked = [(each.judge, search) for each in candidates]
        asked += [(self.original.judge, test), (winner, test + search * bool(self.votes))]

        usage = self.pool.usage()
        calls = usage.calls + usage.cached + len(edits) + sum(j.votes * n for j, n in asked)
        if run.max_calls and calls > run.max_calls:
            raise NoRoomError("max-calls")
        if run.max_cost and self._dollars(asked, edits) > run.max_cost:
            raise NoRoomError("max-cost")

    def _dollars(self, asked: Sequence[tuple[JudgeSpec, int]], edits: Sequence[Request]) -> float:
        """The list price of the replies so far, and a generous one for those to come."""
        original = self.original.judge
        assert original.model
        model = self.pool.model(original.model)

        def price(of: Model, read: int, written: int = 0) -> float:
            return of.backend.price.of(Tokens(read, written)) or 0.0

        def for_a_call(judge: JudgeSpec) -> float:
            assert judge.prompt
            added = len(judge.prompt.instructions) - len(self.original.prompt.instructions)
            own = price(model, max(added, 0) // CHARACTERS_A_TOKEN)
            return own + self._cost_per_item / original.votes

        spent = sum(
            price(each, record.reply.input_tokens, record.reply.output_tokens)
            for each in dict.fromkeys((model, self.editor))
            for record in each.records.values()
        )
        to_come = sum(for_a_call(judge) * judge.votes * items for judge, items in asked) + sum(
            price(self.editor, each.rough_tokens, reply_tokens(each, self.editor.spec).usual)
            for each in edits
        )
        # The last call leaves only if its worst case fits.
        return spent + PRICE_MARGIN * to_come + price(model, 0, FIRST_CAP)
