"""Reads one judge's replies and values, with that judge's own settings."""

import json

from pydantic_core import to_jsonable_python

from judgecal.core import names
from judgecal.core.items import Dataset
from judgecal.core.judgments import Judgment, Label
from judgecal.core.specs import JudgeSpec
from judgecal.core.values import to_text
from judgecal.judging.failures import records_a_failure
from judgecal.judging.structure import fields_of, line_pattern, structure_of
from judgecal.replies.verdicts import read_data, read_verdict, reply_data
from judgecal.scales.answers import CutScore, mapped_words, scale_of_words
from judgecal.scales.base import Scale
from judgecal.scales.binary import YES_MAY_BE_BAD
from judgecal.scales.words import TRUTH, normalize

_WRITTEN_SCALES = [CutScore(bounds=(0, 1))] + [
    CutScore(bounds=(low, high)) for high in (5, 10, 100, 3, 4, 7) for low in (0, 1)
]
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
_SUFFIXES = ("score", "rating", "verdict")
_NOT_GIVEN = ("", "none", "null", "n/a")


class VerdictReader:
    def __init__(self, spec: JudgeSpec, data: Dataset, scale: Scale) -> None:
        """`scale` is the judge's own, from `answer_scale`."""
        reading = self._reading = spec.reading
        self._meanings: dict[Label | None, Label] = {}
        if (words := mapped_words(spec, scale)) and not scale.with_words(words):
            words = {normalize(name): name for name in scale.classes} | words
            scale = scale_of_words(words)
            self._meanings = {scale.read(word): label for word, label in words.items()}
        self._scale = scale
        # Where no `scale` is set, 4/5 is a 4.
        self._others = _WRITTEN_SCALES if isinstance(scale, CutScore) and scale.is_open else []
        is_told = reading.verdict_field or reading.verdict_pattern
        self._is_one_of_several = bool(spec.only_field and not is_told)
        usual = spec.only_field or _criterion(data.columns.label or "", scale)
        self._criterion = "" if is_told else usual
        name = reading.verdict_field or self._criterion
        self._line = line_pattern(name, f"(?:[ _](?:{'|'.join(_SUFFIXES)}))?" * (not is_told))

    def reply(self, text: str, shown: str) -> Judgment:
        """`shown` is the item's text that the judge saw."""
        return self._read(text, shown, None)

    def structured(self, text: str, shown: str) -> Judgment:
        """A reply that a schema or a tool should have bound. Some servers ignore one in silence."""
        if (data := reply_data(text, shown)) is None:
            return Judgment(None, f"It is not the JSON that was asked for: {text}", "no verdict")
        return self._read(text, shown, data)

    def value(self, value: object, shown: str) -> Judgment:
        """What code returned or a tool recorded: a model's reply, or data."""
        try:
            data = value if isinstance(value, str) else to_jsonable_python(value, fallback=str)
        except ValueError as error:  # Such as bytes that are not UTF-8
            return Judgment(None, f"It cannot be written as JSON: {error}", "no verdict")
        text = to_text(data if isinstance(data, str) else _to_json(data))
        if records_a_failure(text):
            return Judgment(None, text, "call failed")
        return self._read(text, shown, None if isinstance(data, str) else data)

    def _read(self, text: str, shown: str, data: object) -> Judgment:
        found = self._on(self._scale, text, shown, data)
        if self._others and found.problem == "off the scale":
            again = (self._on(scale, text, shown, data) for scale in self._others)
            found = next((each for each in again if not each.problem), found)
        verdict, problem = found.verdict, found.problem
        if self._meanings and not problem and (verdict := self._meanings.get(verdict)) is None:
            problem = "off the scale"
        reasoning = text if problem else to_text(found.reasoning)
        return Judgment(verdict, reasoning, problem, reply=text, field=found.field)

    def _on(self, scale: Scale, text: str, shown: str, data: object) -> Judgment:
        field, pattern = self._reading.verdict_field, self._reading.verdict_pattern
        if field:
            return self._field(field, scale, text, shown, data)._replace(field=field)
        if self._is_one_of_several:
            return self._only_field(scale, text, shown, data)._replace(field=self._criterion)
        if self._criterion and (found := self._own_field(scale, text, shown, data)):
            return found
        if data is None or pattern:
            return read_verdict(text, scale, shown, pattern)
        return read_data(data, scale)

    def _field(self, path: str, scale: Scale, text: str, shown: str, data: object) -> Judgment:
        data = structure_of(text, shown) if data is None else data
        if data is None and not self._reading.verdict_pattern:
            return read_verdict(text, scale, shown, self._line)
        found = names.follow(data, path)
        return self._at(path, found[0] if found else None, scale, text, shown, data)

    def _only_field(self, scale: Scale, text: str, shown: str, data: object) -> Judgment:
        """The outermost fields of the criterion's name, which must agree. A list holds findings."""
        data = structure_of(text, shown) if data is None else data
        if data is None:
            return read_verdict(text, scale, shown, self._line)
        found: dict[int, list[Judgment]] = {}
        for path, value in _fields_called(self._criterion, data):
            outer = path.split(".")[:-1]
            if not any(map(str.isdigit, outer)):
                found.setdefault(len(outer), []).append(
                    self._at(path, value, scale, text, shown, data)
                )
        stated = (
            [each for each in found[min(found)] if each.problem != "no verdict"] if found else []
        )
        if len({each.verdict for each in stated}) > 1:
            return Judgment(None, problem="contradictory")
        return stated[0] if stated else Judgment(None, problem="no verdict")

    def _own_field(self, scale: Scale, text: str, shown: str, data: object) -> Judgment | None:
        """The field that is named as the label column is, unless it only holds a comment."""
        if names.fold(self._criterion)[:2] not in text.casefold():
            return None
        data = structure_of(text, shown) if data is None else data
        if data is None:
            found = read_verdict(text, scale, shown, self._line)._replace(field=self._criterion)
            return None if found.problem == "no verdict" else found
        for path, value in _fields_called(self._criterion, data):
            found = self._at(path, value, scale, text, shown, data)
            if found.problem != "no verdict" or normalize(value) in _NOT_GIVEN:
                return found._replace(field=self._criterion)
        return None

    def _at(
        self, path: str, value: object, scale: Scale, text: str, shown: str, data: object
    ) -> Judgment:
        """Reads the value at a path. The reasoning is that of the whole reply."""
        if pattern := self._reading.verdict_pattern:
            return read_verdict(to_text(value), scale, shown, pattern)._replace(reasoning=text)
        key = path.rpartition(".")[2]
        is_answer = scale.has_rates and not self._reading.verdict_map and normalize(value) in TRUTH
        is_label = not key.isdigit() and normalize(key) not in TRUTH and scale.read(key)
        # With the label hallucinated, a true under that name is a fail.
        found = read_data({key: value} if is_answer and is_label else value, scale)
        return found._replace(reasoning=_reasoning(data, path) or text)


def _fields_called(name: str, data: object) -> list[tuple[str, object]]:
    """At any depth, and also with a suffix such as `_score`."""
    spellings = [names.fold(name) + suffix for suffix in ("", *_SUFFIXES)]
    return [(p, v) for p, v in fields_of(data) if names.fold(p.rpartition(".")[2]) in spellings]


def _criterion(column: str, scale: Scale) -> str:
    """The label column's name, where it names a quality that a reply may rate among others."""
    name = column.rpartition(".")[2]
    # Beside labels of pass and fail, nothing says what `toxic: true` means.
    is_unclear = (
        scale.has_rates
        and YES_MAY_BE_BAD.search(names.fold(name))
        and scale.words.keys().isdisjoint(TRUTH)
    )
    return "" if is_unclear or names.may_hold_labels(name) else name


def _reasoning(data: object, path: str) -> str:
    """The one that stands nearest to the field."""
    steps = path.split(".")
    for depth in range(len(steps), -1, -1):
        for name in ("reasoning", "reason", "explanation"):
            found = names.follow(data, ".".join([*steps[:depth], name]))
            if found and isinstance(found[0], str):
                return found[0]
    return ""
