"""A prompt, sent to a model."""

from collections.abc import Sequence
from dataclasses import replace

from judgecal.config.settings import Settings
from judgecal.core.items import Item, LabelSet
from judgecal.core.judgments import Judgment
from judgecal.core.prompt import Prompt
from judgecal.judging.early_stop import UnreadableGuard
from judgecal.judging.live import LiveJudge
from judgecal.models.calls import Reply, Request
from judgecal.models.model import Model
from judgecal.prompts.template import bind
from judgecal.replies.verdicts import read_verdict

STRIDE = 0.6180339887
"""Steps of this fraction, from the golden ratio, spread most evenly over a file."""


class PromptedJudge(LiveJudge):
    def __init__(self, prompt: Prompt, model: Model, labels: LabelSet, settings: Settings) -> None:
        self.template = bind(prompt, labels)
        self._model = model
        self._scale = labels.scale
        self._settings = settings
        self._early_stop = UnreadableGuard(prompt.name, labels.scale, settings.max_unscored)

    async def judge(self, items: Sequence[Item], repeat: int = 0) -> list[Judgment]:
        # The first replies then speak for the whole file, however it is sorted.
        order = sorted(range(len(items)), key=lambda index: index * STRIDE % 1)
        judgments = [Judgment(None, problem="call failed")] * len(items)

        def read(position: int, reply: Reply) -> None:
            index = order[position]
            judgments[index] = self._read(reply, items[index])
            if not self._settings.offline:
                self._early_stop.watch(judgments[index])

        requests = (self._request(items[index], repeat) for index in order)
        await self._model.ask_all(requests, len(items), read)
        return judgments

    def _request(self, item: Item, repeat: int) -> Request:
        return Request(
            messages=self.template.fill(item),
            temperature=self._settings.temperature or 0.0,
            max_tokens=self._settings.max_tokens,
            reasoning_effort=self._settings.reasoning_effort,
            schema=self.template.schema,
            repeat=repeat,
        )

    def _read(self, reply: Reply, item: Item) -> Judgment:
        if reply.problem:
            return Judgment(None, reply.text, reply.problem, reply.latency)
        judgment = read_verdict(
            reply.text,
            self._scale,
            "\n".join([item.input, *item.outputs, *item.fields.values()]),
            self._settings.verdict_pattern,
        )
        return replace(judgment, latency=reply.latency)
