"""The labelled items that a prompt shows as examples, and so gives away."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

from judgecal.core.items import Item
from judgecal.core.prompt import Prompt

# Quotes, emphasis and quotation marks in the margin come and go when an example is pasted.
_TOKEN = re.compile(r"[a-z0-9]+|[^\s\"'\\`*>\u2018\u2019\u201c\u201d]")
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_END = 60
_DISTINCTIVE = 60
"""An output this long, in characters, is an example even without its input; half that, if the
item has no input."""
_SHORTEST = 12
_NEAR = 80


def items_in_prompt(prompt: Prompt, items: Sequence[Item]) -> frozenset[str]:
    """A short or stock output counts only where it stands beside its own input."""
    page = _Page(prompt.instructions)
    quoted = [(item, outputs) for item in items if (outputs := page.quotes(item.outputs))]
    inputs_of = defaultdict(set)
    for item, outputs in quoted:
        inputs_of[outputs].add(item.input)

    ids = set()
    beside = defaultdict(list)
    for item, outputs in quoted:
        distinctive = _DISTINCTIVE if item.input else _DISTINCTIVE // 2
        if sum(map(len, outputs)) >= distinctive and len(inputs_of[outputs]) == 1:
            ids.add(item.id)
        if page.shows_together(item, outputs):
            beside[item.input].append((item.id, "".join(outputs)))
    # An example's answer "New York City" does not make "New York" an example too.
    for group in beside.values():
        texts = {text for _, text in group}
        parts = {text for text in texts if any(text in other for other in texts - {text})}
        ids.update(id_ for id_, text in group if text not in parts)
    return frozenset(ids)


def _tokens(text: str) -> list[str]:
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: chr(int(escape[1], 16)) if escape[1] else " ", text)
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return _TOKEN.findall(text.casefold())


class _Page:
    """A prompt's tokens, with a space on both sides of each."""

    def __init__(self, text: str) -> None:
        tokens = _tokens(text)
        self._text = f" {' '.join(tokens)} "
        self._words, self._neighbours = set(tokens), set(pairwise(tokens))
        self._quote = cache(self._find)

    def quotes(self, texts: Sequence[str]) -> tuple[str, ...]:
        """The normalised texts if the prompt holds them all, and otherwise nothing."""
        found = tuple(map(self._quote, texts))
        return found if all(found) else ()

    def _find(self, text: str) -> str:
        # Most texts are ruled out by their ends, less the tokens that the cut may have spoilt.
        if len(text) > 2 * _END and not (
            self._could_hold(_tokens(text[:_END])[:-2])
            and self._could_hold(_tokens(text[-_END:])[2:])
        ):
            return ""
        tokens = _tokens(text)
        quote = f" {' '.join(tokens)} "
        return quote if tokens and self._could_hold(tokens) and quote in self._text else ""

    def _could_hold(self, tokens: Sequence[str]) -> bool:
        return self._words.issuperset(tokens) and self._neighbours.issuperset(pairwise(tokens))

    def shows_together(self, item: Item, outputs: Sequence[str]) -> bool:
        question = self._quote(item.input)
        if not question or len(item.input) + sum(map(len, item.outputs)) < _SHORTEST:
            return False
        reach = _NEAR + sum(map(len, (*outputs, *map(self._quote, item.fields.values()))))
        for match in re.finditer(re.escape(question), self._text):
            before = self._text[max(match.start() - reach, 0) : match.start() + 1]
            after = self._text[match.end() - 1 : match.end() + reach]
            if all(output in before or output in after for output in outputs):
                return True
        return False
