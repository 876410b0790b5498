"""Cleans a reply of thinking, typography and markup, and searches it quickly."""

import re
from collections.abc import Iterator

_INVISIBLE = re.compile("[\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe0f\ufeff]")
_TYPOGRAPHY = "\u2018\u2019\u201c\u201d\uff1a\u2212\u2013\u2014\xa0\u202f\u2028", "''\"\":---  \n"
_NAMES = "(?:think|thinking|thoughts?|scratchpad)"
_THINKING_TAG = re.compile(
    rf"[<\[](?i:(?P<open>{_NAMES}[>\]]|\|channel\|>analysis)"
    rf"|/{_NAMES}[>\]]|\|channel\|>final<\|message\|>)"
)
# Each alternative opens with a literal, since `re` can then skip all other characters quickly.
_MARKUP = re.compile(
    r"(?m)\*|_(?:(?<!\w_)_{0,2}|_{0,2}\b)|```(?:[a-z]+$)?|#(?:#+|(?= ))|---+|===+|\\text(?:bf)?"
    r"|~~[^~\n]{1,80}~~|- (?:\[ \]|☐) [\w ]{1,40}|\[ \] [\w ]{1,40}|☐ [\w ]{1,40}"
    r"|- (?:\[[xX]\]|[☑☒]) |\[[xX]\] |☑ |☒ "
)
_MARKUP_SIGNS = (*"*_`#=\\~[☐☑☒", "---")
_SENTENCE_END = re.compile(r"[.!?;](?<!e\.g.)\s")
_LIKE_ASCII = "\u0130\u0131\u017f\u212a", "iisk"  # These match each other under re.IGNORECASE.
_LETTERS = re.sub(b"[^a-z]", b" ", bytes(range(256)).lower())


def without_thinking(reply: str, shown: str = "") -> str:
    """Drops thinking blocks, one that never ends, and one that the chat template opened."""
    reply = reply.strip()
    if not _has_thinking_tag(reply):
        return reply
    only_leading = _has_thinking_tag(shown)  # A later tag may then be a quotation.
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THINKING_TAG.finditer(reply):
        if only_leading and not thinking and (tag.start() or not tag["open"]):
            break
        if not tag["open"]:
            kept = kept if thinking else []
            start, thinking = tag.end(), False
        elif not thinking:
            kept.append(reply[start : tag.start()])
            thinking = True
    return "".join(kept if thinking else [*kept, reply[start:]]).strip()


def _has_thinking_tag(text: str) -> bool:
    return ("<" in text or "[" in text) and _THINKING_TAG.search(text) is not None


def plain_characters(text: str) -> str:
    """Drops invisible characters, and makes quotation marks, dashes and spaces plain."""
    return text if text.isascii() else _replace(_INVISIBLE.sub("", text), *_TYPOGRAPHY)


def without_markup(text: str) -> str:
    """Drops emphasis, heading marks, fences, and what is struck out or left unticked."""
    for sign in _MARKUP_SIGNS:
        if sign in text:
            return _MARKUP.sub("", text)
    return text


def plain_lines(text: str) -> str:
    """Drops markup, indents, repeated spaces and empty lines."""
    lines = [" ".join(line.split()) for line in without_markup(text).split("\n")]
    return "\n".join(filter(None, lines))


def sentence_so_far(before: str) -> str:
    line = before.rpartition("\n")[2]
    return line and _SENTENCE_END.split(line)[-1]


def letters(text: str) -> bytes:
    """The text as a to z and spaces, which is quick to search. A first space shifts it by one."""
    text = text if text.isascii() else _replace(text, *_LIKE_ASCII)
    return b" " + text.encode("ascii", "replace").translate(_LETTERS)


class Phrases:
    """Patterns that ignore case, and are tried only where a word starts with one of `openings`."""

    def __init__(self, openings: str, *patterns: str) -> None:
        self._opening = re.compile(f" (?={openings})".encode())
        self._patterns = [re.compile(pattern, re.I) for pattern in patterns]
        self._any = re.compile(re.sub(r"\(\?P<\w+>", "(?:", "|".join(patterns)), re.I)

    def finditer(self, text: str, text_letters: bytes) -> Iterator[re.Match[str]]:
        """The matches of each pattern in turn."""
        openings = map(re.Match.start, self._opening.finditer(text_letters))
        starts = [start for start in openings if self._any.match(text, start)]
        for pattern in self._patterns if starts else ():
            end = 0
            for start in starts:
                if start >= end and (found := pattern.match(text, start)):
                    yield found
                    end = found.end()


def _replace(text: str, olds: str, news: str) -> str:
    for old, new in zip(olds, news, strict=True):  # Much faster than `translate` beyond ASCII
        text = text.replace(old, new)
    return text
