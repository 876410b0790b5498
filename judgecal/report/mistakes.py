"""What a report says about single items, and about how to correct the judge."""

import re
from collections import Counter

from judgecal.core.judgments import Label
from judgecal.core.numbers import brief, count
from judgecal.report.blocks import Block, Case, Cases, Quotation, cases, paragraphs
from judgecal.report.escape import code
from judgecal.results.screening import Screening
from judgecal.results.validation import ChangedItem, Disagreement, Validation, in_turns


def label(value: Label) -> str:
    return code(value, 60) if isinstance(value, str) else brief(value)


def tags_of(item: Disagreement) -> list[str]:
    """An ambiguous miss is too lenient or too strict as well, as in the confusion matrix."""
    types = (item.direction, item.type)
    return [name.replace("_", " ") for name in types if name and name != "different"]


def _count_tags(validation: Validation) -> Counter[str]:
    return Counter(tag for item in validation.disagreements for tag in tags_of(item))


def count_types(validation: Validation) -> str:
    tags = _count_tags(validation)
    ambiguous = tags.pop("ambiguous", 0)
    each = ", ".join(
        count(n, name) if name == "judge error" else f"{n:,} {name}"
        for name, n in tags.most_common()
    )
    total = count(len(validation.disagreements), "disagreement")
    return total + f" ({ambiguous:,} ambiguous)" * bool(ambiguous) + f": {each}" * bool(each)


def disagreements(validation: Validation) -> list[Cases]:
    """The types take turns, so that the first few show each way in which the judge goes wrong."""
    listed = in_turns(validation.disagreements, lambda item: item.type)
    tags = dict(_count_tags(validation).most_common())
    return cases(listed, _disagreement, {"disagrees": len(listed), **tags})


def _disagreement(item: Disagreement) -> Case:
    judged = f"unscored: {item.problem}"
    if item.verdict is not None:
        judged = f"judged {label(item.verdict)}"
    texts = {"Reply" if item.problem else "Reasoning": item.reasoning}
    return _case(item, item.type.replace("_", " "), judged, texts)


def changed_item(item: ChangedItem) -> Case:
    judged = f"base {label(item.baseline_verdict)}, head {label(item.verdict)}"
    texts = {"Base's reasoning": item.baseline_reasoning, "Head's reasoning": item.reasoning}
    return _case(item, item.change, judged, texts)


def _case(item: Disagreement | ChangedItem, group: str, judged: str, said: dict[str, str]) -> Case:
    names = ("Output A", "Output B") if len(item.outputs) == 2 else ("Output",)
    texts = [("Input", item.input), *zip(names, item.outputs, strict=False), *said.items()]
    place = f" ({item.place})" if item.place and item.place != item.id else ""
    summary = f"labelled {label(item.label)}, {judged}{place}"
    filled = [(name, text) for name, text in texts if text.strip()]
    line = re.fullmatch("line ([0-9]+)", item.place)
    return Case(item.id, group, summary, filled, int(line[1]) if line else None)


def corrections(validation: Validation | Screening) -> list[Block]:
    blocks: list[Block] = []
    for correction in validation.corrections:
        blocks += paragraphs(correction.reason)
        if correction.before:
            blocks.append(Quotation("Before", correction.before))
        if correction.after:
            blocks.append(Quotation("After" if correction.before else "Add", correction.after))
    return blocks
