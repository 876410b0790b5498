"""One judge for several criteria: it is asked once, and each reads its own part of the answer."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import JudgeInfo, Judgment, Variant
from judgecal.core.specs import Code, JudgeSpec
from judgecal.judging.judge import Guard, Judge, Reader, UnreadableRepliesError
from judgecal.judging.reading import VerdictReader
from judgecal.scales.answers import answer_scale
from judgecal.scales.base import Scale

Start = Callable[[Dataset, Reader, Guard], Judge]
Panels = dict[Hashable, "Panel"]


@dataclass(frozen=True)
class Sharing:
    """What one criterion's judge needs of the others."""

    scales: Mapping[str, Scale]
    """Those of the labels, by criterion."""
    panels: Panels
    role: Hashable
    """Tells apart two judges of a check that have the same code."""

    def asked(self, spec: JudgeSpec) -> dict[str, Scale]:
        """By each field of its reply, the scale that the judge answers in."""
        return {
            each.field: answer_scale(replace(spec, reading=each.reading, scale=each.scale), scale)
            for each in spec.criteria
            if (scale := self.scales.get(each.name))
        }

    def join(
        self, spec: JudgeSpec, data: Dataset, scale: Scale, guard: Guard, start: Start
    ) -> Judge:
        """This criterion's view of a judge that is code, whose calls no store may see."""
        code = spec.source if isinstance(spec.source, Code) else id(spec.source)
        key = self.role, code, data.source, data.columns.input, data.columns.outputs, scale.outputs
        if key not in self.panels:
            self.panels[key] = Panel(start)
        return _Criterion(self.panels[key], spec, data, scale, guard)


class Panel:
    """Code that is run once on each item. It is its own judge's reader and guard."""

    def __init__(self, start: Start) -> None:
        self.criteria: list[_Criterion] = []
        """All of them join before the first is prepared."""
        self._start = start
        self._judge: Judge | None = None
        self._answers: dict[Hashable, Judgment] = {}
        self._turns: defaultdict[Hashable, asyncio.Lock] = defaultdict(asyncio.Lock)

    @property
    def info(self) -> JudgeInfo:
        assert self._judge
        return self._judge.info

    async def prepare(self) -> None:
        async with self._turns[None]:
            if not self._judge:
                items = {item.id: item for each in self.criteria for item in each.data.items}
                data = replace(self.criteria[0].data, items=list(items.values()))
                self._judge = self._start(data, self, self)
            await self._judge.prepare()

    def value(self, value: object, shown: str) -> Judgment:
        parts = tuple(each.reader.value(value, shown) for each in self.criteria)
        return Judgment(None, parts=parts)

    def watch(self, judgment: Judgment, item: Item) -> None:
        """The calls are worth making while any criterion can be read."""
        for criterion in self.criteria:
            criterion.watch(judgment, item)
        self._stop_if_unreadable()

    def _stop_if_unreadable(self) -> None:
        faults = [each.fault for each in self.criteria if each.fault]
        if len(faults) == len(self.criteria):
            raise faults[0]

    async def judge(
        self, variant: Variant, items: Sequence[Item], sample: int
    ) -> list[Judgment] | None:
        assert self._judge
        keys = [(variant, sample, item.id, item.input, item.outputs) for item in items]
        async with self._turns[variant, sample]:
            self._stop_if_unreadable()
            missing = {k: i for k, i in zip(keys, items, strict=True) if k not in self._answers}
            if missing:
                judgments = await self._judge.judge(variant, list(missing.values()), sample)
                if judgments is None:
                    return None
                self._answers.update(zip(missing, judgments, strict=True))
        return [self._answers[key] for key in keys]

    def forget(self) -> None:
        self._answers.clear()


class _Criterion(Judge):
    def __init__(
        self, panel: Panel, spec: JudgeSpec, data: Dataset, scale: Scale, guard: Guard
    ) -> None:
        self.info = JudgeInfo(spec, scale.words)
        self.data, self.reader = data, VerdictReader(spec, data, scale)
        self.fault: UnreadableRepliesError | None = None
        self._panel, self._guard, self._seat = panel, guard, len(panel.criteria)
        self._ids = {item.id for item in data.items}
        self._shared: JudgeInfo | None = None
        panel.criteria.append(self)

    async def prepare(self) -> None:
        await self._panel.prepare()
        self._take_shared_info()

    def _take_shared_info(self) -> None:
        """Any item may bring a warning. An `info` that is replaced is a new key in the table."""
        shared = self._panel.info
        if shared is not self._shared:
            self._shared = shared
            self.info = replace(
                self.info, notes=shared.notes, warnings=shared.warnings, columns=shared.columns
            )

    async def judge(
        self, variant: Variant, items: Sequence[Item], sample: int = 0
    ) -> list[Judgment] | None:
        try:
            judgments = await self._panel.judge(variant, items, sample)
        except UnreadableRepliesError as error:
            raise self.fault or error from None
        self._take_shared_info()
        return judgments and [self._own(each) for each in judgments]

    def watch(self, judgment: Judgment, item: Item) -> None:
        if item.id in self._ids and not self.fault:
            try:
                self._guard.watch(self._own(judgment), item)
            except UnreadableRepliesError as error:
                self.fault = error

    def _own(self, judgment: Judgment) -> Judgment:
        """A call that failed has no parts, and is the same for every criterion."""
        if not judgment.parts:
            return judgment
        return judgment.parts[self._seat]._replace(latency=judgment.latency)
