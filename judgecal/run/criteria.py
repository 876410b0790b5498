"""The labels of a check. Its criteria share one reading of each file, and one sample of items."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import cast

from judgecal.core.items import Dataset
from judgecal.core.judgments import Label
from judgecal.core.specs import AnalysisSpec, Check, DataSpec, InputFile, ScaleSpec
from judgecal.data.load import check_enough_text, load_data
from judgecal.data.rows import RawTable, TableSource, read_table
from judgecal.data.tables import ReadTable
from judgecal.data.unlabelled import load_items
from judgecal.errors import InputError, located
from judgecal.judging.criteria import Panels
from judgecal.run.tasks import LabelSet
from judgecal.run.trials import SharedTrials
from judgecal.scales.base import Scale
from judgecal.scales.labels import Labels
from judgecal.stats.intervals import TAIL

Loaded = tuple[Dataset, Labels]


def place_of(check: Check) -> str:
    if check.is_shortlisted:  # Its input is every model's, and a model's own errors name it.
        return f"Criterion {check.criterion}" if check.criterion else ""
    return f"{'Criterion' if check.criterion else 'Check'} {check.name}" if check.name else ""


def tail_for(*checks: Check) -> float:
    """Any criterion may be called worse, so they share the chance of a false alarm.

    The fewest count, or adding criteria would help a worse judge to pass.
    """
    return TAIL / min(len(each.criteria) or 1 for each in checks)


def _load_without_labels(
    spec: DataSpec, readings: Sequence[ScaleSpec], read: ReadTable = read_table
) -> Loaded:
    """Every item is one to judge. Its label is None, which gives NaN to whatever measures it."""
    data, scale = load_items(spec, list(readings), read)
    unknown = dict.fromkeys(item.id for item in data.items)
    return data, Labels(scale, cast(dict[str, Label], unknown))


class LabelSets:
    """Loads the labels of one check and of its base."""

    def __init__(self, *, is_shared: bool = False) -> None:
        """What `is_shared` by several models is kept, as it always is for criteria."""
        self._is_shared = is_shared
        self._tables: dict[object, RawTable] = {}
        self._loaded: list[tuple[object, Loaded]] = []
        self.panels: Panels = {}
        self.trials = SharedTrials()

    def load(self, check: Check) -> LabelSet:
        found = {}
        for each in check.criteria or [check]:
            with located(place_of(replace(each, is_shortlisted=check.is_shortlisted))):
                found[each.criterion] = self._load(each.data, each.label_readings)
                check_enough_text(*found[each.criterion], each.gate.max_unscored)
        with located(place_of(check)):
            return self._select(check, check.label_readings, found)

    def load_base(self, was: Check, readings: Sequence[ScaleSpec]) -> LabelSet:
        """A criterion that the base's file cannot give does not take the others with it."""
        found = {was.criterion: self._load(was.data, readings)}
        for each in was.criteria:
            with suppress(InputError):
                found[each.criterion] = self._load(each.data, each.label_readings)
        return self._select(was, readings, found)

    def load_like(self, data: DataSpec, reading: ScaleSpec, scale: Scale) -> Loaded:
        return load_data(data, [reading], like=scale, read=self.reader(data))

    def _load(self, data: DataSpec | None, readings: Sequence[ScaleSpec]) -> Loaded:
        assert data
        load = load_data if data.is_labelled else _load_without_labels
        if not (data.hidden or self._is_shared):
            return load(data, readings)
        wanted = data, readings
        if not (loaded := next((each for key, each in self._loaded if key == wanted), None)):
            loaded = load(data, readings, read=self.reader(data))
            self._loaded.append((wanted, loaded))
        return loaded

    def reader(self, data: DataSpec) -> ReadTable:
        """Criteria read each file once."""
        return self._read_once if data.hidden else read_table

    def _read_once(
        self, source: TableSource, named: Sequence[str], labels: Sequence[str] | None
    ) -> RawTable:
        key = source if isinstance(source, InputFile) else id(source), labels is None
        if key not in self._tables:
            self._tables[key] = read_table(source, named, labels)
        table = self._tables[key]
        return replace(table, rows=list(table.rows))  # Making items of its rows empties a table.

    def _select(
        self, check: Check, readings: Sequence[ScaleSpec], found: dict[str, Loaded]
    ) -> LabelSet:
        whole, labels = found[check.criterion]
        if not (check.criteria and check.data):
            return LabelSet.select(whole, labels, check.analysis)
        # A column that gives away one criterion's labels is kept from the judge for all.
        hidden = {name for data, _ in found.values() for name in data.columns.hidden}
        if hidden != set(whole.columns.hidden):
            whole, labels = self._load(replace(check.data, hidden=tuple(sorted(hidden))), readings)
        every = [each for _, each in found.values()]
        on_any = replace(
            labels,
            consensus={id_: label for each in every for id_, label in each.consensus.items()},
            votes={id_: votes for each in every for id_, votes in each.votes.items()},
        )
        scales = {name: each.scale for name, (_, each) in found.items()}
        unselected = LabelSet(whole, labels, whole, LabelSet(whole, on_any, whole), scales)
        return reselect(replace(unselected, panels=self.panels), check.analysis)


def reselect(on: LabelSet, analysis: AnalysisSpec) -> LabelSet:
    """With the items that this analysis judges. Each criterion has its part of one sample."""
    if not on.of_any:
        return replace(on, data=LabelSet.select(on.whole, on.labels, analysis).data)
    of_any = LabelSet.select(on.whole, on.of_any.labels, analysis)
    own = LabelSet.select(of_any.data, on.labels, replace(analysis, sample=None))
    if not on.labels.labelled(own.data.items):
        raise InputError("None of the sampled items has its label. Raise `sample`.")
    return replace(on, data=own.data, of_any=of_any)
