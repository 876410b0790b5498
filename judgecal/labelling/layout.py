"""Which column of a label file takes each part of an item, and which of its rows is which item."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

from judgecal.core import names
from judgecal.core.items import Columns, Dataset, Item
from judgecal.core.specs import DataSpec
from judgecal.data.columns import choose_columns, output_names
from judgecal.data.keys import is_same_input, is_same_output, plain_id, text_key
from judgecal.data.lookup import NONE, find
from judgecal.data.rows import RawTable
from judgecal.errors import InputError

NEW_FILE = "Set `labels` to a new .csv, .jsonl or .xlsx file"


def cell(row: Mapping[str, str], column: str | None) -> str:
    """Empty where the row has none, which this finds out quickly."""
    if column and column in row:
        return row[column]
    if not column or ("." not in column and names.fold(column) not in _folded(tuple(row))):
        return ""
    return names.cell(row, column) or ""


@lru_cache(maxsize=64)
def _folded(columns: tuple[str, ...]) -> set[str]:
    return set(map(names.fold, columns))


class Layout:
    """A file that has rows keeps its own names for the roles. A new one takes the data's."""

    def __init__(self, table: RawTable, data: Dataset, specs: Mapping[str, DataSpec]) -> None:
        self._table, self._data, self._spec = table, data, next(iter(specs.values()))
        given = self._spec.columns
        named = {name: spec.columns.label_column for name, spec in specs.items()}
        if given.annotator_columns and not all(named.values()):
            raise InputError(
                "judgecal writes a row for each vote, and not a column for each person. "
                f"{NEW_FILE}, and remove `annotator-columns`."
            )
        judged = (*self._spec.hidden, *given.verdicts)
        has_label = any(n not in judged for n in names.called(names.LABELS, table.columns))
        self.labels = {name: self._own(column) for name, column in named.items() if column}
        self._label = next(iter(self.labels.values()), None if has_label else "label")
        self.note = self._own(given.notes_column or names.NOTE)
        self.code, self.earlier = self._own(names.SAMPLING), self._own(names.EARLIER)
        own = self._roles(table.columns)
        self.labels = self.labels or dict.fromkeys(specs, own.label or "label")
        voter = given.annotator_id_column or own.annotator_id or "annotator"
        self.annotator = None if voter == NONE else self._own(voter)
        self.of_a_vote = {*own.hidden, *self.labels.values(), self.annotator}
        self.of_a_vote |= {self.note, self.code, self.earlier}

        theirs = data.columns
        self.id = own.id or next((key for key in own.keys if names.among(key, theirs.keys)), None)
        if not (self.id or table.rows or given.id_column == NONE):
            # An export's `name` would be no id in a plain file.
            is_known = given.id_column or names.fold(theirs.id or "") in names.IDS
            self.id = (is_known and theirs.id) or "id"
        self.input, self.outputs = own.input or theirs.input, own.outputs or theirs.outputs
        self.fields = self._fields()
        self._check(own)

    @property
    def columns(self) -> list[str]:
        """Those of an item, in the order of a new file."""
        fields = self.fields.values()
        return list(filter(None, [self.id, self.input, *fields, *self.outputs]))

    def cells(self, item: Item) -> dict[str, str]:
        cells = {self.fields[k]: text for k, text in item.fields.items() if k in self.fields}
        cells |= zip(self.outputs, item.outputs, strict=False)
        if self.input:
            cells[self.input] = item.input
        if self.id:
            own = item.fields.get(self._data.columns.id or "")
            cells[self.id] = own if own and own.strip() == item.id else item.id  # 7 stays a number
        return {name: cells[name] for name in self.columns if name in cells}

    def _own(self, name: str) -> str:
        return find(self._table, name) or name

    def _roles(self, columns: Sequence[str]) -> Columns:
        """As `check` will read a file with these columns."""
        columns = tuple(dict.fromkeys([*columns, *filter(None, [self._label])]))
        table, given = replace(self._table, columns=columns), self._spec.columns

        def if_there(name: str | None, first: str | None = None) -> str | None:
            return name if name and (name == NONE or find(table, first or name)) else None

        spec = replace(
            given,
            label_column=self._label,
            id_column=if_there(given.id_column),
            input_column=if_there(given.input_column),
            output_column=if_there(given.output_column, next(iter(output_names(given)), None)),
            annotator_id_column=if_there(given.annotator_id_column),
        )
        kind = "pairwise" if len(self._data.columns.outputs) == 2 else "binary"
        hidden = (*self._spec.hidden, *given.verdicts)
        return choose_columns(table, spec, kind, labelled=True, hidden=hidden)

    def _fields(self) -> dict[str, str]:
        """Each one's column. What the data says of a verdict, or of who voted, is left out."""
        data = self._data
        return {
            name: self._own(name)
            for name in data.field_names()
            if not (name == data.columns.id and (name == self.id or names.fold(name) in names.IDS))
            and names.fold(name) not in (*names.VOTERS, names.fold(self.annotator or NONE))
            and name not in data.columns.hidden
        }

    def _check(self, own: Columns) -> None:
        table, theirs = self._table, self._data.columns
        written = [*self.columns, *self.labels.values(), self.note]
        problem = ""
        if self.outputs and theirs.outputs and len(self.outputs) != len(theirs.outputs):
            problem = "has another number of outputs than `data`"
        elif not (self.id or (own.outputs if table.rows else self.outputs)):
            problem = "has neither ids nor outputs, by which to know its items"
        elif len(set(written)) < len(written):
            problem = "has a column whose name means something else in `data`"
        elif any(name not in table.columns and find(table, name) for name in self._whole()):
            problem = "holds labels or text inside JSON, where judgecal cannot write"
        elif own.outputs:
            after = self._roles([*table.columns, *self.columns])
            if (after.input or own.input, after.outputs) != (self.input, self.outputs):
                problem = "would be read in another way with the columns of `data`"
        if problem:
            raise InputError(f"{table.name} {problem}. {NEW_FILE}.", names.listing(table.columns))

    def _whole(self) -> list[str]:
        """The columns that can't be a dotted path. JSON may have that as a key in some rows."""
        return [*self.labels.values(), self.note, *(self.columns if self._table.is_sheet else ())]


class ItemFinder:
    """Finds the items of the data that a row may stand for."""

    def __init__(self, data: Dataset) -> None:
        self._data = data
        self._by_text: dict[tuple[str, ...], dict[tuple[str, ...], list[Item]]] = {}

    @cached_property
    def _by_id(self) -> dict[str, Item]:
        return {plain_id(item.id): item for item in self._data.items}

    def find(self, row: Mapping[str, str], layout: Layout) -> Sequence[Item]:
        """By id and text, since another week's data may use the same ids. Or else by text."""
        id_, input_ = cell(row, layout.id).strip(), cell(row, layout.input)
        outputs = [cell(row, name) for name in layout.outputs]
        if item := self._by_id.get(plain_id(id_)):
            if (input_, *outputs) == (item.input, *item.outputs):
                return [item]
            pairs = zip(outputs, item.outputs, strict=False)
            has_input = not (input_ and item.input) or is_same_input(input_, item.input)
            if has_input and all(is_same_output(*pair) for pair in pairs if all(pair)):
                return [item]
        if not any(outputs) or (
            id_ and names.among(self._data.columns.id or "", [layout.id or ""])
        ):
            return []
        context = tuple(
            name for name in names.context(layout.fields) if cell(row, layout.fields[name])
        )
        if context not in self._by_text:
            index = self._by_text.setdefault(context, defaultdict(list))
            for item in self._data.items:
                own = (item.fields.get(name, "") for name in context)
                index[*map(text_key, (item.input, *item.outputs, *own))].append(item)
        texts = input_, *outputs, *(cell(row, layout.fields[name]) for name in context)
        return self._by_text[context].get(tuple(map(text_key, texts)), [])
