"""What a person goes through: new items, other people's items, or the labels to review."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import ClassVar, NamedTuple

from judgecal.core.items import Item
from judgecal.core.judgments import Label
from judgecal.core.numbers import count
from judgecal.data.keys import plain_id
from judgecal.labelling.file import Vote
from judgecal.labelling.pool import Pool
from judgecal.scales.base import HALF_A_POINT

Given = Mapping[str, Label]
"""By criterion."""


class Task(NamedTuple):
    item: Item
    annotator: str
    """Whose row takes the label."""
    code: str = ""


class Rows:
    """The label file's rows at one moment, by item."""

    def __init__(self, votes: Sequence[Vote]) -> None:
        self.votes = votes
        self.labelled: defaultdict[str, list[Vote]] = defaultdict(list)
        given = [vote for vote in votes if vote.labels]
        for vote in given:
            if vote.item:
                self.labelled[vote.item.id].append(vote)
        self.elsewhere = len({v.id or id(v) for v in given if not v.item})
        """How many labelled items are from other data."""

    def of(self, item: Item) -> Sequence[Vote]:
        return self.labelled.get(item.id, ())

    def own(self, task: Task) -> Vote | None:
        who = plain_id(task.annotator)
        return next((e for e in self.of(task.item) if plain_id(e.annotator) == who), None)


class NewItems:
    """The items that nobody has labelled, in the order that tells the most."""

    is_review: ClassVar[bool] = False
    ending: ClassVar[str] = "Every item of the pool is labelled or skipped."

    def __init__(self, pool: Pool, annotator: str, rows: Rows) -> None:
        self._pool, self.annotator, self._criteria = pool, annotator, pool.loaded.scales.keys()
        self.tasks = self._tasks(rows)

    def _tasks(self, rows: Rows) -> Iterator[Task]:
        """Items that lack only some criteria come first."""
        queue = self._pool.queue(rows.votes, self.annotator)
        return chain(self._labelled(rows), (Task(e.item, self.annotator, e.code) for e in queue))

    def _labelled(self, rows: Rows) -> list[Task]:
        items = (votes[0].item for votes in rows.labelled.values())
        return self._shuffled([Task(item, self.annotator) for item in items if item])

    def _shuffled(self, tasks: Sequence[Task], purpose: str = "") -> list[Task]:
        """A task's place does not depend on the other tasks, so it outlasts a restart."""

        def key(task: Task) -> bytes:
            known = purpose, self._pool.check.analysis.seed, task.item.id, task.annotator
            return hashlib.sha256(ascii(known).encode()).digest()

        return sorted(tasks, key=key)

    def is_open(self, task: Task, rows: Rows) -> bool:
        return bool(self._criteria - {name for vote in rows.of(task.item) for name in vote.labels})

    def is_taken(self, task: Task, rows: Rows) -> bool:
        """Whether the task's own row is finished, so that a label would overwrite it."""
        return bool((own := rows.own(task)) and own.labels.keys() == self._criteria)

    def count(self, rows: Rows) -> str:
        return f"{count(len(rows.labelled) + rows.elsewhere, 'item')} labelled"


class SecondOpinions(NewItems):
    """The items that only other people have labelled."""

    ending = "You have been through every item that others have labelled."

    def _tasks(self, rows: Rows) -> Iterator[Task]:
        self._all = self._labelled(rows)
        return iter(self._all)

    def is_open(self, task: Task, rows: Rows) -> bool:
        return not self.is_taken(task, rows)

    def count(self, rows: Rows) -> str:
        done = sum(self.is_taken(task, rows) for task in self._all)
        return f"{done:,} of {len(self._all):,} {'reviewed' if self.is_review else 'labelled'}"


class Review(SecondOpinions):
    """The labels that the judge disagrees with, among as many that it agrees with.

    It goes by each label as it was first given, so that a correction changes no later list.
    """

    is_review = True
    ending = "No disagreement is left to review."

    def _tasks(self, rows: Rows) -> Iterator[Task]:
        by_agreement: dict[bool | None, list[Task]] = {True: [], False: [], None: []}
        for vote in rows.votes:
            is_wanted = not self.annotator or plain_id(vote.annotator) == plain_id(self.annotator)
            if (
                vote.item
                and is_wanted
                and rows.own(task := Task(vote.item, vote.annotator)) is vote
            ):
                by_agreement[self._agrees(vote.item, {**vote.labels, **vote.earlier})].append(task)
        disputed = by_agreement[False]
        agreed = self._shuffled(by_agreement[True], "agreed")[: len(disputed)]
        self._all = self._shuffled(disputed + agreed)
        return iter(self._all)

    def _agrees(self, item: Item, labels: Given) -> bool | None:
        """None where the judge gave no verdict."""
        hits = []
        for name, label in labels.items():
            scale, judgment = (
                self._pool.loaded.scales[name],
                self._pool.verdicts[-1][name].get(item.id),
            )
            if judgment and judgment.verdict is not None:
                gap = scale.distance(scale.encode([label]), scale.encode([judgment.verdict]))
                hits.append(gap[0] <= HALF_A_POINT)
        return all(hits) if hits else None

    def is_taken(self, task: Task, rows: Rows) -> bool:
        return not (own := rows.own(task)) or bool(own.earlier)

    def summary(self, rows: Rows) -> str:
        reviewed = [(t.item, own) for t in self._all if (own := rows.own(t)) and own.earlier]
        changes = [
            (self._agrees(item, vote.earlier), self._agrees(item, vote.labels))
            for item, vote in reviewed
            if vote.earlier != vote.labels
        ]
        return (
            f"Corrected: {len(changes):,}, of which {changes.count((False, True)):,} to the "
            f"judge's verdict and {changes.count((True, False)):,} away from it. Labels that were "
            "reviewed beside a judge's verdicts flatter it."
        )
