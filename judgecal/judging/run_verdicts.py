"""The verdicts in a file of `judgecal run`. They were read then, and are not read again."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import PLAIN, SWAPPED, JudgeInfo, Judgment, Label, Variant
from judgecal.core.names import option_name
from judgecal.core.reading import ReadingSpec
from judgecal.core.run_record import RunReading
from judgecal.core.specs import JudgeSpec
from judgecal.data.verdict_file import is_in_prompt, judgment_reader
from judgecal.errors import InputError
from judgecal.judging.judge import Judge
from judgecal.judging.recorded import NOT_RECORDED
from judgecal.scales.answers import answer_scale
from judgecal.scales.base import Scale
from judgecal.scales.score import Score
from judgecal.scales.words import tidy


class RunVerdicts(Judge):
    """Its spec has the settings of that run, so that a report says how the replies were read."""

    def __init__(self, spec: JudgeSpec, data: Dataset, labels: Scale) -> None:
        self._recording = recording = data.recorded[spec.recording]
        assert recording.run
        then = recording.run.readings[recording.column]
        whose = f"The verdicts of {recording.run.judge}, in the column `{recording.column}`,"
        if spec.only_field and spec.only_field != then.only_field:
            raise InputError(f"{whose} are not on {spec.only_field}. Set `verdict-column`.")
        if setting := differing_setting(spec.reading, then.reading):
            raise InputError(
                f"{whose} have been read already, and not with this `{setting}`. Unset it, or "
                "give it to `judgecal run`, which pays for no stored reply again."
            )
        reading = _with_cut_off(then, spec.reading, labels, whose)
        spec = replace(spec, reading=reading, votes=then.votes, only_field=then.only_field)
        spec = replace(spec, recorded_prompt=recording.run.prompt_digest)
        scale = answer_scale(spec, labels) if spec.cut_off else labels
        words = {**scale.words, **then.words}
        shown = frozenset(id_ for id_, row in recording.beside.items() if is_in_prompt(row))
        self.info = JudgeInfo(spec, words, shown, warnings=recording.run.warnings)

        @cache
        def read(text: str) -> Label | None:
            """A class is itself, whatever the labels' own words make of its name."""
            return text if text in scale.classes else scale.read(text) or scale.read(tidy(text))

        self._readers = {
            variant: judgment_reader(recording.column, then, variant, read)
            for variant in ((PLAIN, SWAPPED) if then.has_both_orders else (PLAIN,))
        }

    async def judge(
        self, variant: Variant, items: Sequence[Item], sample: int = 0
    ) -> list[Judgment] | None:
        if not (read := self._readers.get(variant)):
            return None
        rows = (self._recording.beside.get(item.id) for item in items)
        return [read(row) if row else NOT_RECORDED for row in rows]


def differing_setting(given: ReadingSpec, then: ReadingSpec) -> str | None:
    """One that is set now, and that the replies were not read with."""
    pairs = {
        "verdict_field": (given.verdict_field, then.verdict_field),
        "verdict_pattern": (given.verdict_pattern, then.verdict_pattern),
        "verdict_map": (set(given.words), set(then.words)),
    }
    return next((option_name(name) for name, (a, b) in pairs.items() if a and a != b), None)


def _with_cut_off(then: RunReading, given: ReadingSpec, labels: Scale, whose: str) -> ReadingSpec:
    """The file keeps scores as they were given, so they can be cut anew, or not at all."""
    reading = then.reading
    if given.cut_off:
        reading = replace(reading, pass_at=given.pass_at, scale=given.scale or reading.scale)
    elif isinstance(labels, Score):
        reading = replace(reading, pass_at=None, scale=None)
    has_scores = then.scale.bounds or then.reading.cut_off
    if has_scores and not (reading.cut_off or isinstance(labels, Score)):
        raise InputError(f"{whose} are scores, and the labels are {labels.noun}. Set `pass-at`.")
    if not has_scores and (reading.cut_off or isinstance(labels, Score)):
        raise InputError(f"{whose} were not read as scores. Give `judgecal run` their `scale`.")
    return reading
