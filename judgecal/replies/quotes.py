"""Tells what a judge may have copied from the item that it was shown."""

import re
from functools import cached_property

from judgecal.replies.claims import Claim
from judgecal.replies.text import plain_characters, without_markup

_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\[nrt](?!ext)")
_LOST_IN_QUOTING = str.maketrans("", "", "\"'`*_#\\")
_SHARED_CONTEXT = 16
"""This many characters beside a claim, if the item has them there too, show a quotation."""


class ItemText:
    """The text of an item, as far as the judge was shown it."""

    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def _squeezed(self) -> str:
        spellings = {self.text, _ESCAPE.sub(_unescape, self.text)}  # JSON decodes what it quotes.
        return "\0".join(map(_squeeze, spellings))

    @cached_property
    def _plain(self) -> str:
        return without_markup(plain_characters(self.text))

    def holds(self, claim: Claim) -> bool:
        """Whether the item has the claim: a lone word as written, or more in any case or markup."""
        if len(claim.text) <= 2 and claim.text.isalnum():  # Most texts have "no" inside a word.
            return claim.text in self._plain and claim.text in re.findall(r"\w+", self._plain)
        if claim.bare and claim.text.isalpha():
            return claim.text in self._plain
        return bool(self.text) and _squeeze(claim.text) in self._squeezed

    def surrounds(self, claim: Claim) -> bool:
        """Whether the reply goes on as the item does, before or after the claim."""
        words, before, after = map(_squeeze, (claim.text, claim.before, claim.after))
        stretches = (before[-_SHARED_CONTEXT:] + words, words + after[:_SHARED_CONTEXT])
        return any(
            len(stretch) == len(words) + _SHARED_CONTEXT and stretch in self._squeezed
            for stretch in stretches
        )


def in_quotation_marks(claim: Claim) -> bool:
    if claim.bare and len(claim.before) <= 1:
        return False  # A judge that is told to answer "fail" may keep the marks.
    before, after = claim.before.rpartition("\n")[2], claim.after.partition("\n")[0]
    marks = {'"', "`"}.difference(claim.text)  # Those in `"verdict": "fail"` are its own.
    enclosed = any(before.count(mark) % 2 and mark in after for mark in marks)
    return enclosed or (before[-1:] == "'" and "'" in after and "'" not in claim.text)


def in_verdicts_place(claim: Claim) -> bool:
    """Whether it opens the reply or is its last sentence, and is not announced as a quotation."""
    if not re.search(r"\w", claim.before):
        return True
    begins_sentence = re.search(
        r"(?:[^:]\n|[.!?] )[^\w\n>]*(?:final |overall )?\Z", claim.before.lower()
    )
    return bool(begins_sentence) and not re.search(r"\w", claim.after)


def _squeeze(text: str) -> str:
    plain = without_markup(plain_characters(text))
    return "".join(plain.casefold().translate(_LOST_IN_QUOTING).split())


def _unescape(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else " "
