"""What the probe asks: its items and its system prompt, read and checked."""

from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator

from judgecal.core import bundled
from judgecal.core.limits import MAX_PROMPT_BYTES
from judgecal.core.specs import InputFile, ProbeSpec
from judgecal.core.values import parse_json, to_text
from judgecal.data.text import read_text
from judgecal.errors import InputError
from judgecal.results.probe import RULES_SCALE

BUNDLED_ITEMS = InputFile(bundled.ITEMS / "sentence-structure.json")
BUNDLED_PROMPT = InputFile(bundled.PROMPTS / "sentence-structure-system.md")
MAX_ITEMS = 500
MAX_SCALE_STEPS = 200
_EXAMPLE = '{"scale_min": 1, "scale_max": 10, "items": ["First text.", "Second text."]}'


def _tidy(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return to_text(text).strip()


class ProbeItems(BaseModel):
    """An items file. Its other keys, such as `description`, are for people."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    name: str
    scale_min: int = RULES_SCALE[0]
    scale_max: int = RULES_SCALE[1]
    items: tuple[Annotated[str, AfterValidator(_tidy)], ...]
    expected: tuple[float, ...] | None = None

    @property
    def scale(self) -> tuple[int, int]:
        return self.scale_min, self.scale_max

    @model_validator(mode="after")
    def _check(self) -> Self:
        low, high = self.scale
        if not 2 <= len(self.items) <= MAX_ITEMS:
            raise ValueError(f"items must hold 2 to {MAX_ITEMS} texts, not {len(self.items)}")
        if not 2 <= high - low <= MAX_SCALE_STEPS:
            raise ValueError(f"scale_max must be 2 to {MAX_SCALE_STEPS} more than scale_min")
        if self.expected is None:
            return self
        if len(self.expected) != len(self.items):
            raise ValueError(
                f"expected has {len(self.expected)} scores for {len(self.items)} items"
            )
        if not low <= min(self.expected) < max(self.expected) <= high:
            raise ValueError(f"expected scores must lie from {low} to {high} and not all be equal")
        return self


@dataclass(frozen=True)
class ProbeTask:
    spec: ProbeSpec
    items: ProbeItems
    prompt: str
    notes: tuple[str, ...]


def load_items(file: InputFile | None) -> ProbeItems:
    """The items in a file, or the bundled ones."""
    file = file or BUNDLED_ITEMS
    return _parse_items(read_text(file, MAX_PROMPT_BYTES).text, file)


def _parse_items(text: str, file: InputFile) -> ProbeItems:
    content, path = parse_json(text, str(file)), file.path
    if not isinstance(content, dict):
        raise InputError(f"{path} must hold one JSON object, such as {_EXAMPLE}.")
    fields = _known_fields(content, path)
    try:
        return ProbeItems.model_validate(fields | {"name": fields.get("name") or path.stem})
    except ValidationError as error:
        first = error.errors()[0]
        place = [f"entry {part + 1}" if isinstance(part, int) else part for part in first["loc"]]
        problem = ": ".join([str(path), *place, first["msg"].removeprefix("Value error, ")])
        raise InputError(f"{problem}. An items file looks like {_EXAMPLE}.") from error


def _known_fields(content: dict[str, object], path: Path) -> dict[str, object]:
    """A key left unread would silently take its default, so `scaleMax` counts and a typo stops."""
    names = {_letters(name): name for name in ProbeItems.model_fields}
    fields = {names[_letters(key)]: content[key] for key in content if _letters(key) in names}
    defaulted = [name for name in ("scale_min", "scale_max", "expected") if name not in fields]
    for key in content:
        if _letters(key) not in names and (close := get_close_matches(key, defaulted, 1, 0.55)):
            raise InputError(f"{path} has the key {key}. Did you mean {close[0]}? Rename it.")
    return fields


def _letters(key: str) -> str:
    return "".join(filter(str.isalpha, key.casefold()))


def load_probe(spec: ProbeSpec) -> ProbeTask:
    files = spec.items or BUNDLED_ITEMS, spec.prompt or BUNDLED_PROMPT
    texts = [read_text(file, MAX_PROMPT_BYTES) for file in files]
    items, prompt = _parse_items(texts[0].text, files[0]), texts[1].text.strip()
    if not prompt:
        raise InputError(f"{spec.prompt} is empty. Write the probe's system prompt in it.")
    if items.scale != RULES_SCALE and prompt.split() == read_text(BUNDLED_PROMPT).text.split():
        raise InputError(
            f"{spec.items} is scored from {items.scale_min} to {items.scale_max}, but the "
            "bundled probe prompt rates sentences from 1 to 10. Set `probe-prompt` to a file "
            "that says what to rate and describes that scale."
        )
    notes = [page.note(str(file)) for file, (_, page) in zip(files, texts, strict=True) if page]
    return ProbeTask(spec, items, prompt, tuple(notes))
