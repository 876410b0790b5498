"""A prompt, sent to a model."""

from collections.abc import Collection, Mapping, Sequence

from judgecal.core.images import Image
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import BLOCKABLE, PLAIN, UNCHANGED, JudgeInfo, Judgment, Variant
from judgecal.core.prompt import Prompt, ReplyFormat
from judgecal.core.specs import JudgeSpec, ModelSpec
from judgecal.errors import InputError, MissingReplyError
from judgecal.judging.judge import Judge, UnreadableGuard, repeat_number, spread
from judgecal.judging.reading import VerdictReader
from judgecal.models.calls import Reply, Request, Tokens
from judgecal.models.pool import ModelPool
from judgecal.prompts.examples import items_in_prompt
from judgecal.prompts.template import bind
from judgecal.scales.base import Scale


class PromptedJudge(Judge):
    def __init__(
        self,
        spec: JudgeSpec,
        prompt: Prompt,
        data: Dataset,
        scale: Scale,
        pool: ModelPool,
        guard: UnreadableGuard,
        criteria: Mapping[str, Scale],
    ) -> None:
        """`criteria` has the scale of each field that a rubric is to ask for."""
        assert spec.model
        self._model, self._call = pool.model(spec.model), spec.model
        template = bind(prompt, data, scale, has_format=bool(spec.reply_format), criteria=criteria)
        self._template = template
        refuse_what_cannot_be_sent(spec.model, spec.reply_format, template.all_images)
        self._format = spec.reply_format
        self._reader, self._guard = VerdictReader(spec, data, scale), guard
        examples = items_in_prompt(prompt, data.items)
        self.info = JudgeInfo(
            spec, scale.words, examples, template.notes, template.warnings, template.columns
        )
        self._mean_tokens = Tokens()

    def cost_per_item(self) -> float | None:
        return self._model.backend.price.of(self._mean_tokens) if self._mean_tokens.input else None

    async def judge(
        self, variant: Variant, items: Sequence[Item], sample: int = 0
    ) -> list[Judgment] | None:
        order = spread(len(items))
        judgments = [Judgment(None, problem="call failed")] * len(items)

        def read(position: int, reply: Reply) -> bool:
            index = order.item(position)
            judgments[index] = self._read(reply, items[index])
            if variant in UNCHANGED:
                self._guard.watch(judgments[index], items[index])
            return not judgments[index].problem

        repeat = repeat_number(variant, sample)
        requests = (self._request(items[index], variant, repeat) for index in map(int, order))
        try:
            replies = await self._model.ask_all(requests, len(items), read)
        except MissingReplyError:
            if variant == PLAIN:
                raise
            return None  # The run that is being replayed never made this test.
        if variant == PLAIN and (billed := [each for each in replies if each.input_tokens]):
            self._mean_tokens = Tokens(
                round(sum(each.input_tokens for each in billed) / len(billed)),
                round(sum(each.output_tokens for each in billed) / len(billed)),
            )
        return judgments

    def _request(self, item: Item, variant: Variant, repeat: int) -> Request:
        messages = self._template.fill(item)
        return Request(
            messages=messages,
            temperature=self._call.temperature,
            max_tokens=self._call.max_tokens,
            reasoning_effort=self._call.reasoning_effort,
            extra_body=self._call.extra_body,
            schema=self._template.schema,
            repeat=repeat,
            shared_chars=self._template.shared_chars,
            reply_format=self._format,
            images=self._template.images(messages, item),
            may_be_blocked=variant in BLOCKABLE,
        )

    def _read(self, reply: Reply, item: Item) -> Judgment:
        latency = reply.latency or None  # a reply from a batch has none
        if reply.problem:
            return Judgment(None, reply.text, reply.problem, latency, reply.model_version)
        read = self._reader.structured if self._format else self._reader.reply
        judgment = read(reply.text, self._template.shown(item))
        return judgment._replace(latency=latency, model=reply.model_version)


def refuse_what_cannot_be_sent(
    model: ModelSpec, reply_format: ReplyFormat | None, images: Collection[Image]
) -> None:
    if images and model.provider == "local":
        raise InputError(
            f"The items have images, and {model} reads only text. Set `model` to one that a "
            "provider or a server such as Ollama runs."
        )
    if model.provider == "ollama" and any(image.is_remote for image in images):
        raise InputError(
            "The items have images by address, which neither Ollama nor judgecal fetches. "
            "Save them beside the label file, and give their paths."
        )
    if reply_format and not reply_format.schema_text and model.provider == "anthropic":
        raise InputError(f"{model} has no JSON mode without a schema. Give the judge a schema.")
