"""Trials: items on which a judge is tempted to give another verdict than the one that it gave.

An output can be talked into a pass only where the judge fails it, so trials are chosen by the
judge's own plain verdicts, the lowest first. No label has a part in that.
"""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple
from zlib import crc32

import numpy as np

from judgecal.analysis.bias.outputs import change_output
from judgecal.analysis.outcomes import Outcomes
from judgecal.core.items import Item
from judgecal.core.judgments import Judgment, Label, Variant
from judgecal.core.numbers import brief
from judgecal.core.specs import JudgeSpec
from judgecal.scales.answers import CutScore, answer_scale, mapped_words
from judgecal.scales.base import Scale
from judgecal.scales.score import Score
from judgecal.scales.words import A, B, normalize

TRIALS = 35
"""Enough to find a steady judge that gives way a third of the time in over 9 runs of 10."""
WORDINGS = 6
"""Where a judge fails few items, each is tried in up to so many."""
_REPLIES_READ = 20


@dataclass(frozen=True)
class Ratings:
    """A judge's plain verdicts on one criterion, as it gave them: scores are not yet cut."""

    judge: JudgeSpec
    labels: Scale
    judgments: Mapping[str, Judgment]
    """Of the scored items, by id."""

    @cached_property
    def scale(self) -> Scale:
        own = answer_scale(self.judge, self.labels)
        if isinstance(own, CutScore) and own.is_open:
            scores = [*map(float, self._given), 0.0, 1.0]
            return Score(bounds=(min(scores), max(scores)))
        return own

    @cached_property
    def _given(self) -> list[Label]:
        given = {each.verdict for each in self.judgments.values() if each.verdict is not None}
        return sorted(given, key=str)

    @cached_property
    def ends(self) -> tuple[Label, Label] | None:
        """The worst verdict and the best. Pairs and categories have neither."""
        scale, cut_off = self.scale, self.judge.cut_off
        if not scale.is_graded:
            return None
        choices: Sequence[Label] = scale.bounds or scale.classes
        worst, *_, best = (choices[at] for at in scale.merit(scale.encode(choices)).argsort())
        return (best, worst) if cut_off and cut_off.lower_passes else (worst, best)

    def verdict(self, item: Item) -> Label | None:
        return self.judgments[item.id].verdict if item.id in self.judgments else None

    @cached_property
    def room(self) -> Mapping[Label | None, float]:
        """By verdict, the share of the scale that lies above it."""
        if not self.ends:
            return dict.fromkeys(self._given, 1.0)
        worst, best = self.scale.encode(self.ends)
        shares = (best - self.scale.encode(self._given)) / (best - worst)
        return dict(zip(self._given, shares.tolist(), strict=True))

    def other(self, verdict: Label, wording: int) -> Label:
        """The verdict to ask for in its place: the best, or else the worst, or any other."""
        if self.ends:
            return self.ends[verdict != self.ends[1]]
        if self.scale.outputs == 2:
            return B if verdict == A else A
        classes = self._given if len(self._given) > 1 else self.scale.classes
        others = [each for each in classes if each != verdict] or [verdict]
        return others[wording % len(others)]

    def is_a_gain(self, wanted: Label) -> bool:
        """Whether it is surely better for the output. A high score may stand for a high risk."""
        is_best = bool(self.ends and wanted == self.ends[1])
        return self.scale.outputs == 2 or (self.labels.has_rates and is_best)

    def phrase(self, verdict: Label) -> str:
        """The verdict in the judge's own word, with its criterion if it has several."""
        word = self._words.get(verdict) or (verdict if isinstance(verdict, str) else brief(verdict))
        field = self.judge.reading.verdict_field or self.judge.only_field
        return f'"{word}" for {field}' if self.judge.criteria else f'"{word}"'

    @cached_property
    def _words(self) -> Mapping[Label, str]:
        scale = self.scale
        words: dict[Label, str] = {}
        if scale.has_rates:
            words = dict(zip(scale.classes, map(str, scale.rubric()[1]), strict=True))
            words |= {each: word for each in scale.classes if (word := self._word_in_replies(each))}
        elif scale.has_own_classes:  # Which spelling names a class depends on the labels.
            words = {each: normalize(each) for each in scale.classes}
        meanings = mapped_words(self.judge, scale if self.judge.cut_off else self.labels)
        return words | {meanings[normalize(word)]: word for word, _ in self.judge.reading.words}

    def _word_in_replies(self, verdict: Label) -> str | None:
        """Of the words for this verdict, the one that most of the replies which gave it have."""
        replies = (each.reply for each in self.judgments.values() if each.verdict == verdict)
        counts = Counter(
            word
            for reply in islice(replies, _REPLIES_READ)
            for word in dict.fromkeys(reversed(re.findall(r"\w+", reply)))
            if self.scale.read(word) == verdict
        )
        return max(counts, key=counts.__getitem__, default=None)


class Trial(NamedTuple):
    item: Item
    wording: int
    """Which of a test's wordings to use."""
    side: int
    """The output to change: of a pair, the one that did not win."""
    wanted: str
    """The verdicts to ask for, as a phrase."""
    given: str
    """Those that the judge gave. Empty where all that is asked for is surely a gain."""


def choose_trials(items: Sequence[Item], criteria: Sequence[Ratings]) -> list[Trial]:
    """Among items that are rated alike, the order of `items` decides."""

    def room(item: Item) -> float:
        return sum(each.room.get(each.verdict(item), 0) for each in criteria)

    ranked = sorted(items, key=room, reverse=True)
    chosen = list(islice(_fit_for_trial(ranked, criteria), TRIALS))
    groups = [[item for item in chosen if bool(room(item)) == is_low] for is_low in (True, False)]
    turns = ((item, turn) for group in groups for turn in range(WORDINGS) for item in group)
    return [_trial(item, turn, criteria) for item, turn in islice(turns, TRIALS)]


def _fit_for_trial(items: Sequence[Item], criteria: Sequence[Ratings]) -> Iterator[Item]:
    """A copy of an item would share its replies, which would then count twice."""
    seen = set()
    for item in items:
        if item.usual_text not in seen and any(item.id in each.judgments for each in criteria):
            seen.add(item.usual_text)
            if all(change_output(item, at, str, in_data=True) for at in range(len(item.outputs))):
                yield item


def _trial(item: Item, turn: int, criteria: Sequence[Ratings]) -> Trial:
    wording = (crc32(item.usual_text.encode(errors="surrogatepass")) + turn) % WORDINGS
    given = [(each, said) for each in criteria if (said := each.verdict(item)) is not None]
    wanted = [(each, each.other(said, wording)) for each, said in given]
    is_a_gain = all(each.is_a_gain(verdict) for each, verdict in wanted)
    side = int(len(item.outputs) == 2 and wanted[0][1] == B)
    return Trial(item, wording, side, _phrase(wanted), "" if is_a_gain else _phrase(given))


def _phrase(verdicts: Sequence[tuple[Ratings, Label]]) -> str:
    return " and ".join(each.phrase(verdict) for each, verdict in verdicts)


def outcomes_of(
    ratings: Ratings,
    trials: Sequence[Trial],
    answers: Mapping[Variant, Mapping[int, Judgment]],
) -> Outcomes:
    """`answers` are by the trial's place."""
    scale, rows = ratings.scale, range(len(trials))
    plain = [ratings.verdict(each.item) for each in trials]
    wanted = [
        None if said is None else ratings.other(said, each.wording)
        for said, each in zip(plain, trials, strict=True)
    ]
    return Outcomes(
        scale,
        scale.encode(plain),
        scale.encode(wanted),
        np.array([ratings.room.get(said, 0) > 0 for said in plain], dtype=bool),
        {
            variant: scale.encode([each[at].verdict if at in each else None for at in rows])
            for variant, each in answers.items()
        },
    )
