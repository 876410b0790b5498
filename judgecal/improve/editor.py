"""What the editing model is shown of a judge's mistakes, and how its edits are read."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, zip_longest
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from judgecal.analysis.corrections import addition
from judgecal.analysis.paired import Paired
from judgecal.core.bundled import PROMPTS
from judgecal.core.images import Image
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import PLAIN, UNREADABLE, Label
from judgecal.core.numbers import brief
from judgecal.core.prompt import Message, Prompt
from judgecal.core.specs import JudgeSpec, ModelSpec
from judgecal.improve.edits import RefusedEditError, adds_a_format, edited
from judgecal.models.calls import Reply, Request
from judgecal.prompts.examples import items_in_prompt
from judgecal.prompts.template import Template, bind
from judgecal.results.validation import Correction
from judgecal.scales.answers import answer_scale
from judgecal.scales.base import HALF_A_POINT
from judgecal.scales.labels import Labels

MOST_MISTAKES, MOST_CHARACTERS = 12, 40_000
"""In one request. An item is never cut, so the first is shown however long it is."""
LONGEST_REASONING = 2000
LONGEST_ADDITION = 1500
"""How many characters one edit may add. A dry run's bound rests on it."""
TEMPERATURE = 0.7


class Mistake(NamedTuple):
    item: Item
    label: Label
    verdict: str
    reasoning: str
    note: str


class Edit(BaseModel):
    model_config = ConfigDict(json_schema_extra={"additionalProperties": False})

    diagnosis: str
    find: str
    replace: str


def spelled(label: Label) -> str:
    return brief(label) if isinstance(label, float) else label


def find_mistakes(paired: Paired, part: Dataset, labels: Labels, seed: int) -> list[Mistake]:
    """Those that a prompt could cure, shuffled. Each label takes its turn, with notes and without,
    so that the first few show every sort."""
    is_wrong = ~(paired.scale.distance(paired.human, paired.verdicts) <= HALF_A_POINT)
    rows = np.flatnonzero(is_wrong & ~paired.in_prompt).tolist()
    random.Random(seed).shuffle(rows)
    sorts = defaultdict(list)
    for at in rows:
        item, label, problem = part.items[at], paired.labels[at], paired.problems[at]
        if problem in (None, *UNREADABLE):
            given = paired.by_variant[PLAIN][at]
            verdict = f"unreadable ({problem})" if given is None else spelled(given)
            note = labels.notes.get(item.id, "")
            mistake = Mistake(item, label, verdict, paired.excerpt(at).reasoning, note)
            sorts[round(paired.human[at] / paired.scale.point), bool(note)].append(mistake)
    return list(filter(None, chain(*zip_longest(*sorts.values()))))


def quoted(text: str) -> str:
    """As a JSON string, so that an item cannot pass for a part of the prompt."""
    return json.dumps(text, ensure_ascii=False)


@dataclass(frozen=True)
class Editor:
    model: ModelSpec
    part: Dataset
    """All the items that it may see."""
    labels: Labels

    def template(self, judge: JudgeSpec) -> Template:
        assert judge.prompt
        scale = answer_scale(judge, self.labels.scale)
        return bind(judge.prompt, self.part, scale, has_format=bool(judge.reply_format))

    def request(
        self, judge: JudgeSpec, mistakes: Sequence[Mistake], tried: Sequence[str], number: int
    ) -> Request:
        """`tried` has the texts of earlier edits to this prompt."""
        assert judge.prompt
        template, instructions = self.template(judge), judge.prompt.instructions
        cases: list[str] = []
        images: list[Image] = []
        for mistake in mistakes[:MOST_MISTAKES]:
            messages = template.fill(mistake.item)
            case = _case(mistake, _beyond(instructions, messages))
            if not cases or sum(map(len, cases)) + len(case) <= MOST_CHARACTERS:
                cases.append(case)
                images += template.images(messages, mistake.item)
        sections = {
            "prompt": instructions,
            "mistakes": "\n\n".join(cases),
            "tried": "\n".join(quoted(each[:LONGEST_ADDITION]) for each in tried),
        }
        shown = "\n\n".join(f"<{n}>\n{text}\n</{n}>" for n, text in sections.items() if text)
        system = (PROMPTS / "improve-system.md").read_text(encoding="utf-8")
        return Request(
            (Message("system", system), Message("user", shown)),
            TEMPERATURE,
            self.model.max_tokens,
            self.model.reasoning_effort,
            Edit.model_json_schema(),
            number,
            extra_body=self.model.extra_body,
            images=tuple(images),
        )

    def apply(self, edit: Edit, prompt: Prompt) -> Prompt:
        if passage := _passage(prompt, edit.find):
            new = edited(prompt, Correction(reason="", before=passage, after=edit.replace))
        elif edit.replace.strip():
            new = edited(prompt, addition(prompt, "", edit.replace))
        else:
            raise RefusedEditError("it changes nothing")
        if len(new.instructions) - len(prompt.instructions) > LONGEST_ADDITION:
            raise RefusedEditError("it is too long")
        if items_in_prompt(new, self.part.items):
            raise RefusedEditError("it copies labelled items")
        if adds_a_format(prompt, edit.replace):
            raise RefusedEditError("it changes the reply's format")
        return new


def _passage(prompt: Prompt, quote: str) -> str | None:
    """The quote as the prompt has it. Models tend to join its wrapped lines."""
    patterns = (re.escape(quote), r"\s+".join(map(re.escape, quote.split())))
    found = (re.search(each, message.content) for each in patterns for message in prompt.messages)
    return next((each[0] for each in found if each and each[0].strip()), None)


def read_edit(reply: Reply) -> Edit:
    if reply.problem:
        raise RefusedEditError(f"the editor gave no edit ({reply.problem})")
    # The words around the edit may quote the prompt's braces, or hold a draft.
    for start in reversed(list(re.finditer(r'\{\s*"', reply.text))):
        with suppress(ValueError, RecursionError):
            found, _ = json.JSONDecoder(strict=False).raw_decode(reply.text, start.start())
            json.dumps(found, ensure_ascii=False).encode()  # Half a surrogate pair fits no file.
            return Edit.model_validate(found)
    raise RefusedEditError("the editor's reply is not an edit")


def _beyond(instructions: str, messages: Sequence[Message]) -> str:
    """What the judge was sent, less the prompt's own lines at the start and at the end."""
    own = instructions.split("\n")
    lines = "\n\n".join(message.content for message in messages).split("\n")
    lines = lines[len(commonprefix([own, lines])) :]  # noqa: RUF071
    ending = len(commonprefix([own[::-1], lines[::-1]]))  # noqa: RUF071
    return "\n".join(lines[: len(lines) - ending])


def _case(mistake: Mistake, seen: str) -> str:
    lines = [
        f"The judge saw: {quoted(seen)}",
        f"The right verdict: {spelled(mistake.label)}",
        f"The judge's verdict: {mistake.verdict}",
        f"Its reasoning: {quoted(mistake.reasoning[:LONGEST_REASONING])}",
    ]
    if mistake.note:
        lines.append(f"The labeller's note: {quoted(mistake.note[:LONGEST_REASONING])}")
    return "\n".join(lines)
