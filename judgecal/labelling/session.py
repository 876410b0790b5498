"""One run of the labelling page: which tab has which item, and what each action does."""

from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, Field

from judgecal.core import names
from judgecal.core.judgments import Label
from judgecal.errors import InputError, JudgecalError
from judgecal.labelling.choices import choices, text_of, typed_name
from judgecal.labelling.file import AlreadyLabelledError, Change, LabelFile
from judgecal.labelling.plans import Given, NewItems, Rows, Task
from judgecal.labelling.pool import Pool
from judgecal.labelling.standing import CAUTION, STEP, standing
from judgecal.run.cards import card_with_images

Json = dict[str, object]
_MOVED_ON = "Another tab has dealt with that item, so nothing was changed here. This is the next."


class Action(BaseModel):
    kind: Literal["show", "label", "skip", "undo"]
    tab: Annotated[str, Field(max_length=100)]
    turn: int = 0
    """That of the view which the person acted on."""
    labels: list[str] = []
    """One for each criterion."""
    note: str = ""


class _Step(NamedTuple):
    task: Task
    action: Action
    change: Change | None
    """None for a skip."""


@dataclass
class _Tab:
    turn: int = 0
    task: Task | None = None
    note: str = ""
    """That of a step which was undone."""
    is_finished: bool = False
    """Whether it has no task because none is left, and not because of an error."""
    history: list[_Step] = field(default_factory=list)


class Session:
    def __init__(self, pool: Pool, file: LabelFile, plan: NewItems, columns: Sequence[str]) -> None:
        """`columns` are those to show beside the input and the output."""
        self._pool, self._file, self._plan, self._columns = pool, file, plan, columns
        self._scales = pool.loaded.scales
        self._tabs: defaultdict[str, _Tab] = defaultdict(_Tab)
        self._returned: deque[Task] = deque()
        self._skipped: set[tuple[str, str]] = set()
        self._rows = Rows(file.votes())
        self._saved = 0
        self._update_standing()

    def setup(self) -> Json:
        """What stays the same from item to item. Of two prompts it has the established one."""
        check, who = self._pool.check, self._plan.annotator
        prompts = (each.prompt for each in reversed(check.judges))
        column = self._pool.loaded.data.columns.label or ""
        column = "" if names.fold(column) == "label" else column
        return {
            "about": f"{self._file.file}{who and f', as {who}'}",
            "is_review": self._plan.is_review,
            "instructions": next((each.instructions for each in prompts if each), ""),
            "questions": [
                {
                    "name": name or column,
                    "choices": choices(scale),
                    "typed": typed_name(scale),
                    "is_pair": scale.outputs == 2,
                }
                for name, scale in self._scales.items()
            ],
        }

    def act(self, action: Action) -> Json:
        """Gives the tab's view. Its turn stays the same if the action could not be done."""
        tab, message = self._tabs[action.tab], ""
        try:
            self._rows = Rows(self._file.votes())
            if action.kind != "show":
                message = self._do(tab, action) if action.turn == tab.turn else _MOVED_ON
                self._rows = Rows(self._file.votes())
            if not (tab.task and self._is_open(tab.task)) and action.kind != "undo":
                self._show(tab, self._next())
                tab.is_finished = not tab.task
            if self._saved >= STEP:
                self._update_standing()
        except JudgecalError as error:
            is_unsaved = action.kind == "label" and action.turn == tab.turn
            message = f"{'Not saved. ' * is_unsaved}{error.message}"
        return self._view(tab) | {"message": message}

    def _do(self, tab: _Tab, action: Action) -> str:
        if action.kind == "undo":
            self._undo(tab)
        elif task := tab.task:
            try:
                change = self._save(task, action) if action.kind == "label" else None
            except AlreadyLabelledError:
                return _MOVED_ON
            if not change:
                self._skipped.add(_key(task))
            tab.history.append(_Step(task, action, change))
            self._show(tab, None)
            if action.note.strip() and not change:
                return "A skipped item is not saved, nor is its note. Undo brings both back."
        return ""

    def _save(self, task: Task, action: Action) -> Change:
        is_review, own = self._plan.is_review, self._rows.own(task)
        if self._plan.is_taken(task, self._rows):
            raise AlreadyLabelledError(_MOVED_ON)
        labels = self._read(action.labels, own.labels if own else {})
        change = self._file.put(
            task.item,
            labels,
            annotator=task.annotator,
            note=action.note,
            code=task.code,
            corrects=is_review,
        )
        self._saved += 1
        return change

    def _read(self, texts: Sequence[str], present: Given) -> dict[str, Label]:
        """A review is of the criteria that the row has, and labelling of those that it lacks."""
        labels, given = {}, dict(zip(self._scales, texts, strict=False))
        for name, scale in self._scales.items():
            if (name in present) == self._plan.is_review:
                if (label := scale.read(given.get(name, ""))) is None:
                    raise InputError(f"{name or 'The label'} must be {scale.expected}.")
                labels[name] = label
        return labels

    def _undo(self, tab: _Tab) -> None:
        if not tab.history:
            return
        task, action, change = tab.history[-1]
        if change:
            self._file.undo(change)
            self._saved -= 1
        tab.history.pop()
        self._skipped.discard(_key(task))
        if tab.task:
            self._returned.appendleft(tab.task)
        self._show(tab, task, action.note)

    def _show(self, tab: _Tab, task: Task | None, note: str = "") -> None:
        tab.turn, tab.task, tab.note = tab.turn + 1, task, note

    def _next(self) -> Task | None:
        """Items that other tabs have come last, since those tabs may have been closed."""
        held = {_key(tab.task): tab.task for tab in self._tabs.values() if tab.task}
        returned = (self._returned.popleft() for _ in range(len(self._returned)))
        free = (task for task in chain(returned, self._plan.tasks) if _key(task) not in held)
        return next(filter(self._is_open, chain(free, held.values())), None)

    def _is_open(self, task: Task) -> bool:
        return _key(task) not in self._skipped and self._plan.is_open(task, self._rows)

    def _update_standing(self) -> None:
        """A review has none, since a rising figure would reward siding with the judge."""
        self._saved = 0
        self._standing = [] if self._plan.is_review else standing(self._pool, self._rows)

    def _view(self, tab: _Tab) -> Json:
        ending = f"{self._plan.ending} Press Ctrl-C in the terminal for the next step."
        return {
            "turn": tab.turn,
            "heading": f"Item {tab.task.item.id.removeprefix('item-')}"
            if tab.task
            else "No item to show",
            "item": tab.task and self._item(tab.task) | {"note": tab.note},
            "ending": ending if tab.is_finished else "Reload the page to try again.",
            "count": self._plan.count(self._rows),
            "last": _describe(tab.history[-1]) if tab.history else "",
            "standing": self._standing,
            "caution": CAUTION if any(line["gauge"] for line in self._standing) else "",
        }

    def _item(self, task: Task) -> Json:
        """Outside a review, nothing here comes from a judge or from another person."""
        own, scales = self._rows.own(task), self._scales
        given = own.labels if own else {}
        item: Json = {
            "card": card_with_images(task.item, self._pool.loaded.data, self._columns),
            "labels": [text_of(given.get(name), scale) for name, scale in scales.items()],
            "asked": [(name in given) == self._plan.is_review for name in scales],
        }
        if own and self._plan.is_review:
            judged = {n: each.get(task.item.id) for n, each in self._pool.verdicts[-1].items()}
            verdicts = {name: each.verdict for name, each in judged.items() if each}
            reasons = dict.fromkeys(each.reasoning for each in judged.values() if each)
            item["sides"] = [
                {
                    "who": own.annotator or "The label",
                    "said": self._said(given),
                    "reason": own.note,
                },
                {
                    "who": "The judge",
                    "said": self._said(verdicts),
                    "reason": "\n\n".join(reasons).strip(),
                },
            ]
        return item

    def _said(self, labels: Mapping[str, Label | None]) -> str:
        texts = ((name, text_of(label, self._scales[name])) for name, label in labels.items())
        return ", ".join(f"{name} {text or 'unscored'}".strip() for name, text in texts)


def _describe(step: _Step) -> str:
    return f"Last saved: {', '.join(step.action.labels)}" if step.change else "Last: skipped"


def _key(task: Task) -> tuple[str, str]:
    return task.item.id, task.annotator
