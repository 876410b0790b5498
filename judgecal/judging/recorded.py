"""Verdicts or raw replies that were recorded elsewhere."""

from collections.abc import Sequence
from dataclasses import dataclass

from judgecal.config.settings import Settings
from judgecal.core.items import Item
from judgecal.core.judgments import Judgment
from judgecal.judging.live import swap
from judgecal.replies.verdicts import read_verdict
from judgecal.scales.scale import Scale


@dataclass(frozen=True)
class RecordedJudge:
    scale: Scale
    settings: Settings
    is_live = False

    async def judge(self, items: Sequence[Item], repeat: int = 0) -> list[Judgment]:
        return [self._read(item.recorded, item) for item in items]

    async def judge_swapped(self, pairs: Sequence[Item]) -> list[Judgment]:
        if not self.settings.swapped_column:
            return []
        return [self._read(pair.recorded_swapped, swap(pair)) for pair in pairs]

    def _read(self, reply: str, item: Item) -> Judgment:
        return read_verdict(
            reply,
            self.scale,
            "\n".join([item.input, *item.outputs, *item.fields.values()]),
            self.settings.verdict_pattern,
        )
