"""A Jinja prompt: the columns that it is given, and its messages for an item."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from judgecal.core.items import Dataset, Item
from judgecal.core.limits import MAX_ITEM, MAX_RENDER_SECONDS
from judgecal.core.prompt import Message, Prompt
from judgecal.core.values import to_text
from judgecal.errors import InputError, RenderError
from judgecal.prompts.cells import TypedReader
from judgecal.prompts.forms import CODE_JUDGE
from judgecal.prompts.sandbox import SANDBOX, Cell
from judgecal.prompts.variables import Variables


class _Column(NamedTuple):
    path: Sequence[str]
    read: TypedReader

    def cell(self, item: Item) -> Cell | None:
        return (found := self.read(item)) and (self.path, *found)


class JinjaPrompt:
    def __init__(self, prompt: Prompt, data: Dataset, variables: Variables) -> None:
        self._prompt, self._data, self._variables = prompt, data, variables
        self._texts = [message.content for message in prompt.messages]
        self._columns: list[_Column] = []
        self._unknown: list[str] = []
        found = self._ask(None, None)
        own = {name for each in found for name in each["set"]}
        for name in dict.fromkeys(name for each in found for name in each["used"]):
            # A name that the template sets for itself may be the label column's too.
            with suppress(*[InputError] * (name in own)):
                columns = list(self._columns_under(name))
                self._columns += columns
                self._unknown += [name] * (not columns and name not in own)

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(
            f"`{name}` is not a column of {self._data.source}, so the judge never sees it."
            for name in self._unknown
        )

    def fill(self, item: Item) -> tuple[Message, ...]:
        texts = self._ask([cell for each in self._columns if (cell := each.cell(item))], item)
        roles = (message.role for message in self._prompt.messages)
        return tuple(map(Message, roles, map(to_text, texts)))

    def _columns_under(self, name: str) -> Iterator[_Column]:
        """A column that holds the label or the output among other things is rebuilt from parts."""
        variables = self._variables
        for each in variables.parts_of(name) or [name]:
            if read := variables.reader(each):
                typed = TypedReader(read, self._data, is_output=variables.is_output(each))
                yield _Column([name, *each.split(".")[1:]], typed)

    def _ask(self, cells: Sequence[Cell] | None, item: Item | None) -> list[Any]:
        answer, name = SANDBOX.ask(self._texts, cells), self._prompt.name
        if "results" in answer:
            return list(answer["results"])
        for_item = f" for {self._data.source}, {item.place}" if item else ""
        if "error" not in answer:
            limit = f"{MAX_ITEM:,} characters" if answer else f"{MAX_RENDER_SECONDS} seconds"
            raise InputError(
                f"{name} goes over the limit of {limit}{for_item}. "
                "Look for a loop or a repetition that goes too far."
            )
        where, error = self._place(answer["message"], answer["line"]), answer["error"]
        if not item:
            raise InputError(f"{where}: {error.rstrip('.')}. Correct it. Otherwise: {CODE_JUDGE}")
        for unknown in self._unknown:
            if error == f"{unknown!r} is undefined":
                self._variables.refuse_unknown(unknown)
        raise RenderError(
            f"{where} cannot be rendered{for_item}. Correct the template or the item.", error
        )

    def _place(self, message: int, line: int) -> str:
        prompt = self._prompt
        if prompt.layout == "text":
            return f"{prompt.name}, line {prompt.lines_above + line}"
        return f"{prompt.name}, message {message + 1}, line {line}"
