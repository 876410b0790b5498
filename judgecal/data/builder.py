"""A row as an item, with every label and verdict kept out of what a judge can see."""

from collections.abc import Mapping
from functools import cache

from judgecal.core import names
from judgecal.core.items import Columns, Item
from judgecal.core.values import to_text
from judgecal.data.rows import RawTable, Row
from judgecal.errors import InputError
from judgecal.scales.scale import Label, Scale


class ItemBuilder:
    def __init__(self, table: RawTable, columns: Columns, scale: Scale) -> None:
        self._no_outputs = ("", "") if scale.kind == "pairwise" else ("",)
        self._source, self._columns = table.name, columns
        self._used = [*filter(None, [columns.input]), *columns.outputs, *columns.hidden]
        self._is_used = cache(self._find_use)

    def __call__(self, row: Row, id_: str, label: Label, votes: tuple[Label | None, ...]) -> Item:
        columns = self._columns
        outputs = tuple(self._required(row, name, "output") for name in columns.outputs)
        return Item(
            id=id_,
            place=row.place,
            input=self._required(row, columns.input, "input") if columns.input else "",
            outputs=outputs or self._no_outputs,
            label=label,
            fields=self._fields(row.cells, ""),
            votes=votes,
            recorded=(columns.verdict and names.cell(row.cells, columns.verdict)) or "",
            recorded_swapped=(columns.swapped and names.cell(row.cells, columns.swapped)) or "",
        )

    def _required(self, row: Row, column: str, role: str) -> str:
        text = names.cell(row.cells, column)
        if text is None:
            raise InputError(
                f"{self._source}, {row.place} has no {role}. Add it, or remove the row.",
                f"Column: {column}",
            )
        return text

    def _fields(self, values: Mapping[str, object], prefix: str) -> dict[str, str]:
        """An object that holds a label or an output is opened, and only the rest of it kept."""
        fields = {}
        for key, value in values.items():
            use = self._is_used(prefix + key)
            if use is None:
                fields[prefix + key] = to_text(value)
            elif use == "part" and isinstance(inner := names.unpack(to_text(value)), dict):
                fields |= self._fields(inner, f"{prefix}{key}.")
        return fields

    def _find_use(self, path: str) -> str | None:
        if any(names.is_within(path, used) for used in self._used):
            return "whole"
        return "part" if any(names.is_within(used, path) for used in self._used) else None
