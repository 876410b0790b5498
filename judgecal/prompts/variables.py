"""What a prompt's placeholders, or a function's parameters, may name."""

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from judgecal.core import names
from judgecal.core.items import Dataset, Item
from judgecal.errors import InputError
from judgecal.prompts.forms import CODE_JUDGE

Reader = Callable[[Item], str | None]

_BLANKS = {"", "[]", "{}", '[""]', "null", "None", "nan", "NaN"}
_CODE = re.compile(
    r"\{%.{0,400}?%\}|\{#.{0,400}?#\}"  # Jinja's statements and comments
    r"|\{\{\s*[#/^>&!~$.-][^{}]{0,200}\}\}"  # Mustache's sections, and other engines' variables
    r"|\{\{\s*[\w.]{1,100}(?: *[|(\[+~]| +\w)[^{}]{0,200}\}\}"  # filters, calls and expressions
    r"|\{(?P<formatted>[\w.]{1,100})(?:![rsa]|:[^\s{}\"']{1,20}|[(\[][^{}\n]{1,100})\}",
    re.DOTALL,
)


class Variables:
    """Finds each name's value in an item, and remembers which were asked for."""

    def __init__(self, judge: str, data: Dataset, outputs: int, *, may_lack: bool = False) -> None:
        """With `may_lack`, an item need not have every column that is asked for."""
        self._may_lack = may_lack
        self._judge, self._data, self._columns = judge, data, data.columns
        self._fields = data.field_names()
        self._roles = names.OUTPUT_ROLES[outputs]
        self._input_role = "input" if any(item.input for item in data.items) else None
        self._shown_outputs: set[int] = set()
        self._readers: dict[str, Reader] = {}
        self._asked_fields: list[str] = []
        own = (self._columns.input, *self._columns.outputs, *self._fields, self._input_role)
        self._known = list(dict.fromkeys((*filter(None, own), *self._roles)))

    def reader(self, name: str) -> Reader | None:
        if name not in self._readers and (reader := self._find_reader(name)):
            self._readers[name] = reader
        return self._readers.get(name)

    def parts_of(self, name: str) -> list[str]:
        """The columns that are dotted paths into this name."""
        return [each for each in self._known if "." in each and names.is_within(each, name)]

    def is_output(self, name: str) -> bool:
        return bool(names.among(name, (*self._columns.outputs, *self._roles)))

    def shown(self, item: Item) -> str:
        """The item's text that the judge is given."""
        return "\n".join([read(item) or "" for read in self._readers.values()])

    @property
    def columns(self) -> tuple[str, ...]:
        """Which of the other columns, or paths into them, were asked for."""
        return tuple(dict.fromkeys(self._asked_fields))

    def warnings(self) -> tuple[str, ...]:
        return warn_of_empty(self._readers, self._data)

    def _find_reader(self, name: str) -> Reader | None:
        """The file's own names come before the names of the roles."""
        columns = self._columns
        for hidden in columns.hidden:
            if names.is_within(name, hidden) or names.is_within(hidden, name):
                self._refuse(name, "would show the judge a label or a verdict. Remove it")
        if reader := self._role_reader(name, columns.input, columns.outputs):
            return reader
        if any(names.is_within(name, field) for field in self._fields):
            self._check_not_one_sided(name)
            self._asked_fields.append(names.among(name, self._fields) or name)
            return self._checked(name, lambda item: names.cell(item.fields, name))
        return self._role_reader(name, self._input_role, self._roles)

    def _role_reader(self, name: str, input_: str | None, outputs: Sequence[str]) -> Reader | None:
        for slot, output in enumerate(outputs):
            if names.fold(name) == names.fold(output):
                self._shown_outputs.add(slot)
                return lambda item: item.outputs[slot]
            if names.is_within(name, output):
                self._refuse(name, "is a part of the output. Set `output-column` to that path")
        if input_ and names.is_within(name, input_):
            return self._checked(name, lambda item: names.cell({input_: item.input}, name))
        return None

    def _checked(self, name: str, reader: Reader) -> Reader:
        for item in () if self._may_lack else self._data.items:
            if reader(item) is None:
                where = f"{self._data.source}, {item.place}"
                self._refuse(name, f"has no value in {where}. Give it one, even an empty one")
        return reader

    def _check_not_one_sided(self, name: str) -> None:
        twin = re.sub(r"(?i)(?<=[_ .])a(?=$|[_ .])", "b", name)
        if len(self._roles) == 2 and twin != name and names.among(twin, self._fields):
            self._refuse(name, "would stay put when a pair is swapped. Move it into the output")

    def is_slip(self, written: str) -> bool:
        return bool(difflib.get_close_matches(written, self._known, cutoff=0.8))

    def refuse_unknown(self, name: str) -> NoReturn:
        close = difflib.get_close_matches(name, self._known)
        raise InputError(
            f"{self._judge}: the placeholder {name!r} is not a column of {self._data.source}. "
            "Correct it, or write it without braces if it is only text.",
            f"Did you mean {close[0]}?" if close else names.listing(self._known),
        )

    def refuse_code(self, text: str) -> None:
        for code in _CODE.finditer(text):
            if not code["formatted"] or names.among(code["formatted"], self._known):
                raise InputError(
                    f"{self._judge}: {code[0]!r} is template code, which a plain prompt does not "
                    "run. If it is Jinja, put `template: jinja` in the front matter, or end the "
                    f"file's name in .j2. Otherwise: {CODE_JUDGE}"
                )

    def check_outputs_shown(self) -> None:
        for slot, role in enumerate(self._roles):
            if slot not in self._shown_outputs:
                raise InputError(
                    f"{self._judge} never shows the judge the {role}. "
                    f"Add {{{{{role}}}}}, or set `output-column` to the column that it does show."
                )

    def _refuse(self, name: str, problem: str) -> NoReturn:
        raise InputError(f"{self._judge}: the placeholder {name!r} {problem}.")


def warn_of_empty(readers: Mapping[str, Reader], data: Dataset) -> tuple[str, ...]:
    """A judge gives plausible verdicts even when what it should go by never reaches it."""
    return tuple(
        f"`{name}` is empty in every row of {data.source}, so the judge never sees a value for it."
        for name, read in readers.items()
        if all((read(item) or "").strip() in _BLANKS for item in data.items)
    )
