"""What a function or a command is given of each item."""

from collections.abc import Mapping

from judgecal.core.items import Dataset, Item
from judgecal.core.names import OUTPUT_ROLES
from judgecal.errors import InputError
from judgecal.judging.code.python_worker import ANY_OTHER, Default
from judgecal.prompts.cells import TypedReader
from judgecal.prompts.variables import Variables


class Arguments:
    """Parameters are filled by name, as a prompt's placeholders are."""

    def __init__(
        self, judge: str, parameters: Mapping[str, Default], data: Dataset, outputs: int
    ) -> None:
        variables = Variables(judge, data, outputs)
        self._columns, self._takes_all = data.columns, ANY_OTHER in parameters
        self._readers = {}
        for name, default in parameters.items():
            if name == ANY_OTHER:
                continue
            reader = variables.reader(name)
            if reader and default == "set":
                raise InputError(
                    f"{data.source} has a column `{name}`, which would replace the default that "
                    f"{judge} gives that parameter. To keep the default, rename one of the two. "
                    "To have the column's values, remove the default."
                )
            if reader:
                self._readers[name] = reader
            elif default == "none":
                raise InputError(
                    f"Nothing fills the parameter `{name}` of {judge}. Name each after a "
                    "column, or `input` and `output` (`output_a` and `output_b` for pairs)."
                )
        self.warnings = variables.warnings()
        optional = [f"`{name}`" for name in self._readers if parameters[name] == "empty"]
        note = f"Columns fill these optional parameters of {judge}: {', '.join(optional)}."
        self.notes = (note,) if optional else ()

        fields = data.field_names() if self._takes_all else ()
        self.columns = tuple(dict.fromkeys([*variables.columns, *fields]))
        others = {name: lambda item, name=name: item.fields.get(name) for name in fields}
        always_text = (data.columns.id, data.columns.input, "id", "input")
        self._typed = {
            name: TypedReader(read, data)
            for name, read in (others | self._readers).items()
            if name not in always_text and not variables.is_output(name)
        }

    def texts(self, item: Item) -> dict[str, str]:
        named = {name: read(item) or "" for name, read in self._readers.items()}
        return self._all(item) | named if self._takes_all else named

    def data(self, item: Item) -> dict[str, str]:
        """As JSON, those that are not text. An id, an input and an output always are."""
        cells = ((name, read(item)) for name, read in self._typed.items())
        return {name: cell[1] or "null" for name, cell in cells if cell and cell[0] != "text"}

    def _all(self, item: Item) -> dict[str, str]:
        """Under their roles and their columns' names. The file's own names win."""
        texts, columns = (item.input, *item.outputs), self._columns
        roles = zip(("input", *OUTPUT_ROLES[len(item.outputs)]), texts, strict=True)
        own = zip((columns.input or "input", *columns.outputs), texts, strict=False)
        return {"id": item.id, **dict(roles), **dict(own), **item.fields}
