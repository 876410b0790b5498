"""Changes to a judge's prompt that answer its biases and its patterns of disagreement."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from judgecal.analysis.advice import is_inverted
from judgecal.analysis.bias.base import Remedy
from judgecal.analysis.bias.tests import BIAS_TESTS
from judgecal.core.prompt import Prompt
from judgecal.results.validation import Bias, Correction, Validation

PATTERN_MIN_ITEMS = 3
PATTERN_MIN_SHARE = 0.2

_STRICT, _LENIENT = r"\bfail|wrong|incorrect|lowest", r"\bpass|\bcorrect|accept|highest"

FOR_DISAGREEMENT = {
    "too_strict": (
        "the judge was stricter than the labels",
        Remedy(
            "Do not mark an output down for its wording, its style or a detail that nobody asked "
            "for, if its substance is right.",
            _STRICT,
        ),
    ),
    "too_lenient": (
        "the judge was more lenient than the labels",
        Remedy(
            "Check each claim and requirement yourself, and mark the output down for any that is "
            "wrong or missing, however confident it sounds.",
            _LENIENT,
        ),
    ),
    "both_ways": (
        "the judge erred both ways, so it needs clearer criteria, not a higher or a lower bar",
        Remedy(
            "Name the criteria that apply, check the output against each in turn, and let only "
            "those decide."
        ),
    ),
    "different": (
        "the judge chose differently from the labels",
        Remedy("Weigh each possible verdict against the criteria before you choose one."),
    ),
    "ambiguous": (
        "the case was a close one",
        Remedy("In a close case, name the criterion that matters most and let it decide."),
    ),
}
FOR_UNREADABLE = Remedy(
    "Always reach exactly one verdict, and state it once, on the last line.",
    r"repl(y|ies)|respond|format|verdict",
)

_SENTENCE = re.compile(r"(?:^|(?<=[.!?] ))[^\w\n]{0,6}(\w[^{}\n]{10,400}?[.!?])(?= |$)", re.M)


def suggest_corrections(validation: Validation, prompt: Prompt | None) -> tuple[Correction, ...]:
    # A judge that is misread needs no other prompt.
    is_misread = validation.suggested_settings and 2 * validation.scored < validation.items
    if is_misread or is_inverted(validation.metrics["kappa"]):
        return ()
    return _corrections([*_bias_needs(validation.bias), *_needs(validation)], prompt)


def correct_biases(biases: Sequence[Bias], prompt: Prompt | None) -> tuple[Correction, ...]:
    return _corrections(_bias_needs(biases), prompt)


def _corrections(
    needs: Iterable[tuple[str, Remedy]], prompt: Prompt | None
) -> tuple[Correction, ...]:
    reasons: dict[Remedy, str] = {}
    for reason, remedy in needs:
        reasons.setdefault(remedy, reason)
    return tuple(_correction(prompt, reason, remedy) for remedy, reason in reasons.items())


def _bias_needs(biases: Sequence[Bias]) -> Iterator[tuple[str, Remedy]]:
    for test, bias in zip(BIAS_TESTS, biases, strict=True):
        if bias.is_found:
            yield f"{bias.name.capitalize()} bias is {bias.severity}.", test.remedy


def _needs(validation: Validation) -> Iterator[tuple[str, Remedy]]:
    total = len(validation.disagreements)
    enough = max(PATTERN_MIN_ITEMS, PATTERN_MIN_SHARE * total)
    kinds: Counter[str] = Counter(miss.type for miss in validation.disagreements)
    if min(kinds["too_strict"], kinds["too_lenient"]) >= enough:  # Their remedies would cancel.
        kinds["both_ways"] = kinds.pop("too_strict") + kinds.pop("too_lenient")
    for kind, count in kinds.most_common():
        if count >= enough and kind in FOR_DISAGREEMENT:
            pattern, remedy = FOR_DISAGREEMENT[kind]
            yield f"In {count:,} of {total:,} disagreements {pattern}.", remedy

    reasons = validation.unscored_reasons
    unreadable = reasons.get("no verdict", 0) + reasons.get("contradictory", 0)
    if unreadable >= PATTERN_MIN_ITEMS:
        yield f"{unreadable:,} replies gave no single verdict.", FOR_UNREADABLE


def _correction(prompt: Prompt | None, reason: str, remedy: Remedy) -> Correction:
    if not prompt:
        return Correction(reason=reason, before="", after=remedy.instruction)
    on_topic = (
        s for s in _sentences(prompt.instructions) if re.search(remedy.topic or "$^", s, re.I)
    )
    if sentence := next(on_topic, None):
        return Correction(reason=reason, before=sentence, after=f"{sentence} {remedy.instruction}")
    return addition(prompt, reason, remedy.instruction)


def addition(prompt: Prompt, reason: str, paragraph: str) -> Correction:
    """Puts a paragraph after the prompt's first one of plain instructions, or else at its top."""
    for block in prompt.instructions.split("\n\n"):
        sentences = _sentences(block)
        if sentences and block.rstrip().endswith(last := sentences[-1]) and "{" not in block:
            return Correction(reason=reason, before=last, after=f"{last}\n\n{paragraph}")
    first = prompt.instructions.strip().partition("\n")[0]
    return Correction(reason=reason, before=first, after=f"{paragraph}\n\n{first}")


def _sentences(text: str) -> list[str]:
    return _SENTENCE.findall(text)
