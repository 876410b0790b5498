"""What judgecal adds to a prompt with no placeholders. Relabelling items never changes it."""

import json
from collections.abc import Sequence
from typing import Any

from judgecal.core import names
from judgecal.core.bundled import PROMPTS
from judgecal.core.items import Item, LabelSet
from judgecal.core.prompt import Message
from judgecal.scales.scale import BINARY, FAIL, PASS, Scale, normalize

_MAX_LISTED_SCORES = 21
_OPPOSITE = {"no": "yes", "false": "true"}


class Rubric:
    def __init__(self, text: str, scale: Scale) -> None:
        choices = _choices(scale)
        is_own_words = scale.kind == "binary" and choices != [PASS, FAIL]
        low, high = scale.bounds or (0, 0)
        verdict = _read(f"rubric-{'categories' if is_own_words else scale.kind}.md").format(
            choices=", ".join(json.dumps(choice, ensure_ascii=False) for choice in choices),
            number="whole number" if choices else "number",
            low=f"{low:g}",
            high=f"{high:g}",
        )
        instructions = _read("rubric.md").replace("{verdict}", verdict)
        self._system = Message("system", f"{text.strip()}\n\n{instructions}")
        self.schema = _schema(scale, choices)

    def fill(self, item: Item) -> tuple[Message, ...]:
        # Other columns stay out: a reviewer's note would give the label away.
        sections = [
            ("_".join(name.lower().split()), text)
            for name, text in (*names.context(item.fields).items(), ("input", item.input))
            if text.strip()
        ]
        sections += zip(names.OUTPUT_ROLES[len(item.outputs)], item.outputs, strict=True)
        shown = "\n\n".join(f"<{tag}>\n{text}\n</{tag}>" for tag, text in sections)
        return self._system, Message("user", shown)


def unshown_columns(labels: LabelSet) -> list[str]:
    fields = labels.items[0].fields
    return [name for name in fields if name not in (labels.columns.id, *names.context(fields))]


def _read(name: str) -> str:
    return (PROMPTS / name).read_text(encoding="utf-8").strip()


def _choices(scale: Scale) -> Sequence[str | int]:
    """The verdicts to choose from; none for a scale that is too fine to list."""
    if scale.bounds:
        low, high = scale.bounds
        is_listed = low % 1 == high % 1 == 0 and 2 <= high - low < _MAX_LISTED_SCORES
        return range(int(low), int(high) + 1) if is_listed else []
    if scale.kind == "categories":
        return sorted(map(normalize, scale.classes))
    if scale.kind == "binary" and any(BINARY.read(w) != c for w, c in scale.words.items()):
        # Only the user's own words say which way round "toxic" or "no" is meant.
        passes, fails = (
            next((w for w, c in scale.words.items() if c == side), side) for side in (PASS, FAIL)
        )
        return [passes, _OPPOSITE.get(passes, fails)]
    return list(scale.classes)


def _schema(scale: Scale, choices: Sequence[str | int]) -> dict[str, Any]:
    """Within what every provider accepts. The reasoning comes first, so it is written first."""
    kind = "integer" if scale.bounds else "string"
    verdict = {"type": kind, "enum": list(choices)} if choices else {"type": "number"}
    return {
        "type": "object",
        "properties": {"reasoning": {"type": "string"}, "verdict": verdict},
        "required": ["reasoning", "verdict"],
        "additionalProperties": False,
    }
