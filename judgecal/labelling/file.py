"""A label file that people add to. Every change is on disk before its call returns."""

import json
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

from judgecal.core import names
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import Label
from judgecal.core.limits import MAX_ITEM, too_long
from judgecal.core.specs import DataSpec, InputFile
from judgecal.data.columns import named_columns
from judgecal.data.escapes import formats_of, restored
from judgecal.data.keys import plain_id
from judgecal.data.labels import MISSING, earlier_word
from judgecal.data.rows import EmptyTableError, RawTable, read_table
from judgecal.errors import InputError, located
from judgecal.labelling import disk
from judgecal.labelling.blind import about_verdicts
from judgecal.labelling.cells import encode, is_plain_label, moved, spell
from judgecal.labelling.formats.base import Cells, Document
from judgecal.labelling.formats.delimited import DelimitedDocument
from judgecal.labelling.formats.json_file import JsonDocument
from judgecal.labelling.formats.workbook import WorkbookDocument, fits_excel, too_long_for_excel
from judgecal.labelling.images import copy_images
from judgecal.labelling.layout import NEW_FILE, ItemFinder, Layout, cell
from judgecal.run.unlabelled import Unlabelled
from judgecal.scales.base import Scale
from judgecal.scales.words import tidy

_T = TypeVar("_T")
_TRIES = 5


class AlreadyLabelledError(InputError):
    """That person has labelled that item meanwhile, as in another tab."""


class Vote(NamedTuple):
    """One row of the file."""

    item: Item | None
    """The data's item that it stands for. None for a row from other data."""
    id: str
    """As the file has it."""
    annotator: str
    labels: Mapping[str, Label]
    """By criterion. Empty in a blank row."""
    note: str
    code: str
    earlier: Mapping[str, Label]
    """The labels as they were before they were first reviewed."""


class Change(NamedTuple):
    """What `undo` needs."""

    before: Mapping[str, str] | None
    """None for a row that was added."""
    after: Mapping[str, str]
    new_columns: Sequence[str]


class LabelFile:
    """Opening one refuses a file that can't be added to. The first change creates a missing one."""

    def __init__(
        self,
        file: InputFile,
        data: Dataset,
        scales: Mapping[str, Scale],
        specs: Mapping[str, DataSpec],
    ) -> None:
        """`scales` and `specs` are by criterion, which is "" where the check names none."""
        self.file, self._data, self._scales, self._specs = file, data, scales, specs
        self._finder, self._threads = ItemFinder(data), threading.Lock()
        spec = next(iter(specs.values()))
        self._named = [*named_columns(spec.columns), *spec.hidden]
        self._label_columns = spec.all_labels or spec.columns.labels
        self._content: bytes | None = None
        self._had_rows = False
        with disk.locked(file) as path:
            self._refresh(path)
            disk.check_writable(file, path)

    @classmethod
    def of(cls, loaded: Unlabelled) -> Self:
        """The check's `labels`."""
        specs = {each.criterion: each.data for each in loaded.project.checks if each.data}
        spec = next(iter(specs.values()))
        if not isinstance(file := spec.known_labels or spec.source, InputFile):
            raise InputError(f"Labels can be saved only in a file. {NEW_FILE}.")
        data, hidden = loaded.data, (*loaded.data.columns.hidden, *about_verdicts(loaded))
        data = replace(data, columns=replace(data.columns, hidden=hidden))
        return cls(file, data, loaded.scales, specs)

    @property
    def is_sheet(self) -> bool:
        return self._document.is_sheet

    @property
    def needs_data(self) -> bool:
        """Whether an older row lacks some of its item's text, which `check` must then be given."""
        return any(
            text and not cell(row, name)
            for vote, row in zip(self._votes, self._document.rows, strict=True)
            if vote.item
            for name, text in self.layout.cells(vote.item).items()
        )

    def check_room(self) -> None:
        """Refuses a workbook at once if any item that may be chosen would not fit in it."""
        for item in self._data.items if isinstance(self._document, WorkbookDocument) else ():
            if not all(map(fits_excel, (item.input, *item.outputs, *item.fields.values()))):
                with located(f"{self._data.source}, {item.place}"):
                    raise too_long_for_excel(self.file)

    def votes(self) -> list[Vote]:
        """The rows that the file has now, blank ones too."""
        with self._threads, disk.locked(self.file) as path:
            self._refresh(path)
            return list(self._votes)

    def words(self, criterion: str) -> list[str]:
        """Each class of its scale, in the file's own words. Scores have none."""
        scale = self._scales[criterion]
        return [spell(each, scale, self._words[criterion]) for each in scale.classes]

    def put(
        self,
        item: Item,
        labels: Mapping[str, Label],
        *,
        annotator: str = "",
        note: str = "",
        code: str = "",
        corrects: bool = False,
    ) -> Change:
        """Fills a blank row of the item, or adds one. A row that has a code keeps it.

        If `annotator` has labelled it, that is an error unless this `corrects` their row.
        """
        annotator = annotator.strip() if self.layout.annotator else ""
        return self._change(lambda: self._put(item, labels, annotator, note, code, corrects))

    def add_blank(self, items: Iterable[tuple[Item, str]], annotator: str = "") -> int:
        """Gives each item a row with its code, unless it has a label or a code. Says how many."""
        wanted = list(items)

        def add() -> int:
            layout, votes = self.layout, self._votes
            taken = {vote.item.id for vote in votes if vote.item and (vote.labels or vote.code)}
            new = [(item, code) for item, code in wanted if item.id not in taken]
            who = {layout.annotator: annotator} if layout.annotator and annotator else {}
            blank = dict.fromkeys(layout.labels.values(), "") | who
            for item, code in new:
                if rows := self._rows_of[item.id]:
                    self._set(rows[-1], {layout.code: code})
                else:
                    self._add(item, blank | {layout.code: code})
            if isinstance(self._document, DelimitedDocument):
                self._document.mark_for_excel()
            return len(new)

        return self._change(add)

    def undo(self, change: Change) -> None:
        """Refuses if someone has changed the row's labels since."""
        self._change(lambda: self._undo(change))

    # Reading

    def _refresh(self, path: Path) -> None:
        while (content := disk.read(path)) != self._content:
            self._content = None
            if self._had_rows and not content.strip():
                raise InputError(
                    f"{self.file} is missing or empty now, though it had rows. If another program "
                    "is saving it, try again. Otherwise restore it, or start judgecal again."
                )
            table = self._read_table(content)
            if disk.read(path) == content:  # An editor may have saved meanwhile.
                self._load(content, table)
                self._content, self._had_rows = content, bool(self._votes)

    def _read_table(self, content: bytes) -> RawTable | None:
        """As `check` reads it. None if it has no rows."""
        file, suffix = self.file, self.file.path.suffix.lower()
        if suffix not in (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".xlsx") and not (
            content and suffix in (".txt", ".xlsm")
        ):
            raise InputError(f"judgecal cannot write a file such as {file}. {NEW_FILE}.")
        try:
            table = read_table(file, self._named, self._label_columns) if content else None
        except EmptyTableError:
            return None
        if table and table.export:
            raise InputError(f"{file} is an export of {table.export.tool}. {NEW_FILE}.")
        return table

    def _load(self, content: bytes, table: RawTable | None) -> None:
        file, named, suffix = self.file, self._named, self.file.path.suffix.lower()
        self._document: Document
        if suffix.startswith(".xls"):
            self._document = WorkbookDocument(file, content, named)
        elif table.is_sheet if table else "json" not in suffix:
            self._document = DelimitedDocument(file, content, named)
        else:
            self._document = JsonDocument(file, content)
        document = self._document
        if not (table and document.rows):
            table = RawTable(str(file), tuple(document.columns), [], is_sheet=document.is_sheet)
        if len(table.rows) != len(document.rows):
            raise InputError(f"{file} is in a form that judgecal cannot add to. {NEW_FILE}.")
        self.layout = Layout(table, self._data, self._specs)
        self._words: dict[str, Counter[str]] = {name: Counter() for name in self._scales}
        self._votes: list[Vote] = []
        copies: Counter[tuple[str, str]] = Counter()
        for place, row in table.rows:
            found = self._finder.find(row, self.layout)
            item = found[0] if found else None
            if len(found) > 1:  # Only text tells them apart, so a person's next row is the next.
                key = found[0].id, cell(row, self.layout.annotator).strip()
                item = found[copies[key] % len(found)]
                copies[key] += 1
            self._votes.append(self._vote(row, item, place))
        self._index()

    def _index(self) -> None:
        """The rows of each item, so that a save need not look at the others."""
        self._rows_of: defaultdict[str, list[int]] = defaultdict(list)
        for at, vote in enumerate(self._votes):
            if vote.item:
                self._rows_of[vote.item.id].append(at)

    def _vote(self, row: Mapping[str, str], item: Item | None, place: str = "") -> Vote:
        layout, labels, earlier = self.layout, {}, {}
        for name, column in layout.labels.items():
            if (word := cell(row, column)) and (label := self._read(name, word, place)) is not None:
                labels[name] = label
                self._words[name][word if word == word.strip() else word.strip()] += 1
        if text := cell(row, layout.earlier):
            words = ((name, earlier_word(text, column)) for name, column in layout.labels.items())
            read = {name: self._scales[name].read(tidy(word)) for name, word in words if word}
            earlier = {name: label for name, label in read.items() if label is not None}
        id_, who = cell(row, layout.id).strip(), cell(row, layout.annotator).strip()
        note, code = cell(row, layout.note), cell(row, layout.code).strip()
        return Vote(item, id_, who, labels, note, code, earlier)

    def _read(self, criterion: str, word: str, place: str) -> Label | None:
        scale = self._scales[criterion]
        label = scale.read(tidy(word))
        if label is None and tidy(word).casefold() not in ("", *MISSING):
            problem = f"is a list of votes. {NEW_FILE}" if word[0] == "[" else scale.unreadable
            raise InputError(f"{self.file}, {place}: the label {problem}.", word[:100])
        return label

    # Writing

    def _change(self, edit: Callable[[], _T]) -> _T:
        with self._threads, disk.locked(self.file) as path:
            for _ in range(_TRIES):
                self._refresh(path)
                disk.check_writable(self.file, path)
                earlier, self._content = self._content or b"", None  # until it is as on disk
                result, content = edit(), self._document.content()
                if disk.replace(path, content, earlier):
                    self._content, self._had_rows = content, bool(self._votes)
                    return result
        raise InputError(f"Another program keeps changing {self.file}. Stop it, and try again.")

    def _put(
        self,
        item: Item,
        labels: Mapping[str, Label],
        annotator: str,
        note: str,
        code: str,
        corrects: bool,
    ) -> Change:
        layout, document, votes = self.layout, self._document, self._votes
        rows = self._rows_of[item.id]
        own = [at for at in rows if plain_id(votes[at].annotator) == plain_id(annotator)]
        blank = [at for at in rows if not (votes[at].labels or votes[at].annotator)]
        at = next(iter([at for at in own if votes[at].labels] or own or blank), None)
        cells = {
            layout.labels[name]: spell(label, self._scales[name], self._words[name])
            for name, label in labels.items()
        }
        if layout.annotator and annotator and at not in own:
            cells[layout.annotator] = annotator
        if code := next((votes[each].code for each in rows if votes[each].code), code):
            cells[layout.code] = code
        old = "" if at is None else votes[at].note.strip()
        if note.strip() not in ("", old):
            cells[layout.note] = f"{old}\n{note}" if old else note
        width = len(document.columns)
        if at is None:
            self._add(item, cells, like=restored(document.rows[rows[0]]) if rows else None)
            return Change(None, document.rows[-1], document.columns[width:])
        before = document.rows[at]
        if given := labels.keys() & votes[at].labels.keys():
            if not corrects:
                raise AlreadyLabelledError(
                    "That item has been labelled meanwhile. It is unchanged."
                )
            cells[layout.earlier] = self._kept(restored(before), given)
        self._set(at, cells)
        return Change(before, document.rows[at], document.columns[width:])

    def _kept(self, row: Mapping[str, str], criteria: Iterable[str]) -> str:
        """The first label stays, since only that one was given blind."""
        columns, written = self.layout.labels, cell(row, self.layout.earlier)
        if "" in columns:
            return written or cell(row, columns[""])
        present = {columns[name]: cell(row, columns[name]) for name in sorted(criteria)}
        others = names.unpack(written)
        return json.dumps(
            present | (others if isinstance(others, dict) else {}), ensure_ascii=False
        )

    def _add(
        self, item: Item, vote: Mapping[str, str], like: Mapping[str, str] | None = None
    ) -> None:
        """A further vote repeats the item's first row, since `check` drops columns that differ."""
        layout, document = self.layout, self._document
        if like is None:
            copy_images(item, self._data, self.file.path.parent)
            cells = {
                name: moved(text, is_output=name in layout.outputs, from_sheet=self._data.is_sheet)
                for name, text in layout.cells(item).items()
            }
        else:
            cells = {name: text for name, text in like.items() if name not in layout.of_a_vote}
        if not document.columns and document.is_sheet:
            who = [layout.annotator] if layout.annotator in vote else []
            ours = [*layout.labels.values(), *who, layout.note, layout.code, names.FORMATS]
            wide = [name for name, text in cells.items() if name != layout.id and len(text) > 15]
            wide += filter(None, [layout.input, *layout.outputs, layout.note])
            choices = {column: self.words(name) for name, column in layout.labels.items()}
            document.start([*layout.columns, *filter(None, ours)], wide, choices)
        absent = dict.fromkeys(name for name in layout.fields.values() if name not in cells)
        encoded = self._encoded({**cells, **absent, **vote}, {})
        row = {name: text for name, text in encoded.items() if text is not None}
        if len(json.dumps(row)) > MAX_ITEM:
            raise too_long(f"{self._data.source}, {item.place}")
        self._add_columns(row)
        document.append(row)
        self._rows_of[item.id].append(len(self._votes))
        self._votes.append(self._vote(restored(row), item))

    def _encoded(self, cells: Cells, formats: Mapping[str, str]) -> Cells:
        layout = self.layout
        words = (*layout.labels.values(), layout.earlier)
        plain = {k: v for k, v in cells.items() if k in words and is_plain_label(v or "")}
        others = {name: text for name, text in cells.items() if name not in plain}
        formats = {name: each for name, each in formats.items() if name not in plain}
        untyped = (layout.id, layout.annotator, layout.note, layout.code, *words)
        return {**cells, **encode(others, self._document, formats, untyped)}

    def _add_columns(self, cells: Cells) -> None:
        document = self._document
        new = (name for name, text in cells.items() if text is not None)
        document.add_columns([name for name in new if name not in document.columns])

    def _set(self, at: int, cells: Cells) -> None:
        self._update(at, self._encoded(cells, formats_of(self._document.rows[at]) or {}))

    def _update(self, at: int, cells: Cells) -> None:
        self._add_columns(cells)
        row = self._document.rows[at]
        # In JSON, rows may spell a key in their own ways.
        cells = {names.among(name, row) or name: text for name, text in cells.items()}
        self._document.update(at, {k: v for k, v in cells.items() if v != row.get(k)})
        self._votes[at] = self._vote(restored(self._document.rows[at]), self._votes[at].item)

    def _undo(self, change: Change) -> None:
        document, before, after = self._document, change.before, change.after
        filled = {name: text for name, text in after.items() if text}
        rows = reversed(range(len(document.rows)))
        at = next((at for at in rows if filled.items() <= document.rows[at].items()), None)
        if at is None or (
            before is None and sum(map(bool, document.rows[at].values())) > len(filled)
        ):
            raise InputError(
                f"That row of {self.file} has been edited since, so it stays as it is."
            )
        if before is None:
            document.remove(at)
            del self._votes[at]
            self._index()
        else:
            self._update(
                at, {k: before.get(k) for k in {*before, *after} if before.get(k) != after.get(k)}
            )
        if document.rows:
            document.drop_columns(change.new_columns)
