"""Formatting bias: a sample of outputs gains or loses Markdown, and keeps every word."""

import re
from collections.abc import Callable
from zlib import crc32

from judgecal.analysis.bias.base import BiasResult, BiasTest, Remedy, Untested
from judgecal.analysis.bias.flips import net_of_asking_again
from judgecal.analysis.bias.outputs import change_output, prose_of, shorter_side
from judgecal.analysis.paired import Paired
from judgecal.core.items import Item
from judgecal.core.judgments import REPEATED

FORMATTED, UNFORMATTED = "formatted", "unformatted"
ITEMS = 34

# Marks inside code and formulas are part of what they say.
_VERBATIM = r"(?P<kept>```(?s:.*?)(?:```|\Z)|`[^`\n]+`|\$\$(?s:.{1,2000}?)\$\$)"
_MARKS = re.compile(
    rf"(?m){_VERBATIM}|^ {{0,8}}(?:#{{1,6}}|[-*+>]) +(?=\S)"
    r"|(?<![\w*)])(?P<stars>\*{1,3})(?P<stressed>[^\s*](?:[^*\n]{0,400}[^\s*])?)(?P=stars)(?![\w*])"
)
_PLAIN_LINE = re.compile(rf"(?m){_VERBATIM}|^(?!\d+[.)] )\w[^\n`*|]*$")
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{4}[.!?]) +(?=[A-Z])")
_OPENING = re.compile(r"\S+(?: \S+){0,2}")


def _bold_opening(text: str) -> str:
    return _OPENING.sub(r"**\g<0>**", text, count=1)


_STYLES: tuple[Callable[[list[str]], str], ...] = (
    lambda sentences: "\n".join(f"- {_bold_opening(each)}" for each in sentences),
    lambda sentences: " ".join([f"**{sentences[0]}**", *sentences[1:]]),
    lambda sentences: "\n".join([f"### {sentences[0]}", *(f"- {s}" for s in sentences[1:])]),
)


def without_markdown(text: str) -> str:
    """Drops the marks of headings, bullets, block quotes and emphasis."""
    return _MARKS.sub(lambda found: found["kept"] or found["stressed"] or "", text)


def with_markdown(text: str) -> str:
    style = _STYLES[crc32(text.encode(errors="surrogatepass")) % len(_STYLES)]
    return _PLAIN_LINE.sub(
        lambda line: line["kept"] or style(_SENTENCE_END.split(line[0].rstrip())), text
    )


def _reformat(item: Item, *, adds: bool) -> Item | None:
    def change(text: str) -> str | None:
        bare = without_markdown(text)
        if not prose_of(text) or adds != (bare == text):
            return None
        changed = with_markdown(text) if adds else bare
        return None if changed == text else changed

    return change_output(item, shorter_side(item), change)


def formatting_bias(paired: Paired) -> BiasResult | Untested:
    if not (paired.asked[FORMATTED] | paired.asked[UNFORMATTED]).any():
        return Untested("No sampled output is prose that could gain or lose Markdown.")
    variants = {FORMATTED: True, UNFORMATTED: False}
    return net_of_asking_again(paired, variants, "Markdown alone", "formatted")


FORMATTING = BiasTest(
    "formatting",
    switch="formatting",
    method="Sign test",
    measure=formatting_bias,
    remedy=Remedy(
        "Headings, bullets and bold type are neither a merit nor a fault: judge the output as you "
        "would judge the same words in plain text.",
        r"style|clear|structur|readab|present",
    ),
    variants={
        REPEATED: lambda item: item,
        FORMATTED: lambda item: _reformat(item, adds=True),
        UNFORMATTED: lambda item: _reformat(item, adds=False),
    },
    is_experiment=True,
    most=ITEMS,
)
