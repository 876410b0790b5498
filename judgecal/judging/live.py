"""What the judges that can be asked have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from judgecal.core.items import Item
from judgecal.core.judgments import Judgment


def swap(pair: Item) -> Item:
    return replace(pair, outputs=pair.outputs[::-1])


class LiveJudge(ABC):
    is_live = True

    @abstractmethod
    async def judge(self, items: Sequence[Item], repeat: int = 0) -> list[Judgment]: ...

    async def judge_swapped(self, pairs: Sequence[Item]) -> list[Judgment]:
        return await self.judge([swap(pair) for pair in pairs])
