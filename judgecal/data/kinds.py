"""The kind of judge, and the meaning of each label, from the labels and the settings."""

import difflib
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import NoReturn

from judgecal.config.settings import Settings
from judgecal.core import names
from judgecal.core.items import Columns
from judgecal.core.limits import MAX_CATEGORIES
from judgecal.errors import InputError
from judgecal.scales.scale import (
    BINARY,
    FAIL,
    PAIRWISE,
    PASS,
    TIE,
    TRUTH,
    USUAL_WORDS,
    A,
    B,
    Kind,
    Scale,
    normalize,
    to_number,
)

_USUAL = USUAL_WORDS["binary"]
_SLOT = re.compile(r"(?:model|output|response|answer|assistant|option|candidate) ?\(?([ab12])\)?")
_PAIR_WORDS = {"a>b": A, "a>>b": A, "b>a": B, "b>>a": B, "a=b": TIE}
_PAIR_WORDS |= dict.fromkeys(("0", "tie (bothbad)", "both bad", "both good"), TIE)
_PLAIN_SCALES = ((1.0, 5.0), (0.0, 5.0), (1.0, 10.0), (0.0, 10.0), (0.0, 100.0))


@dataclass
class Spellings:
    """Every way in which a file writes its labels, how often, and where first."""

    source: str
    counts: Counter[str] = field(default_factory=Counter)
    places: dict[str, str] = field(default_factory=dict)

    def add(self, spelling: str, place: str) -> None:
        self.counts[spelling] += 1
        self.places.setdefault(spelling, place)

    def words(self) -> Counter[str]:
        words: Counter[str] = Counter()
        for spelling, count in self.counts.items():
            words[normalize(spelling)] += count
        return words

    def refuse(self, word: str, problem: str) -> NoReturn:
        """Names the first row with this label."""
        spelling = next(spelling for spelling in self.counts if normalize(spelling) == word)
        where = f"{self.source}, {self.places[spelling]}"
        raise InputError(f"{where}: the label {problem}.", f"Label: {spelling}"[:200])

    def ask(self, question: str) -> NoReturn:
        common = (f"{word[:40]} ({count})" for word, count in self.words().most_common(12))
        raise InputError(f"{self.source} {question}.", f"Labels: {', '.join(common)}")

    def refuse_one_class(self) -> NoReturn:
        self.ask("has labels of one class only, so agreement cannot be measured. Add the others")


def infer_scale(spellings: Spellings, columns: Columns, settings: Settings) -> Scale:
    words = spellings.words()
    if len(words) == 1:
        spellings.refuse_one_class()
    kind = (
        settings.kind or _implied_kind(columns, settings) or _guess_kind(spellings, words, columns)
    )
    for name, value, owner in (
        ("scale", settings.scale, "score"),
        ("pass-label", settings.pass_label, "binary"),
    ):
        if value and kind != owner:
            raise InputError(f"`{name}` is for {owner} labels, and these are {kind}. Remove it.")
    if columns.outputs and (len(columns.outputs) == 2) != (kind == "pairwise"):
        raise InputError(
            f"{spellings.source} has {kind} labels, which do not fit its output columns. "
            "Set `output-column`: two with a comma between for pairs, and otherwise one."
        )
    match kind:
        case "binary":
            if not settings.pass_label and _asks_about_a_fault(columns, words):
                spellings.ask("has a label column in which yes may be the fail. Set `pass-label`")
            return _binary(spellings, words, settings.pass_label)
        case "pairwise":
            return _pairwise(spellings, words, columns)
        case "score":
            return Scale("score", bounds=settings.scale or _plain_scale(spellings, words))
        case "categories":
            return _categories(spellings, words)


def explain_unreadable(scale: Scale) -> str:
    """Ends the sentence "the label …" for one that the scale cannot read."""
    if scale.bounds:
        low, high = scale.bounds
        return f"is not a score from {low:g} to {high:g}. Correct it, or set `scale`"
    return {
        "binary": "is neither a pass nor a fail. Correct it, or set `kind` to categories",
        "pairwise": "is not A, B or tie. Correct it",
        "categories": "is not one of the categories. Correct it",
    }[scale.kind]


def _implied_kind(columns: Columns, settings: Settings) -> Kind | None:
    if settings.scale:
        return "score"
    if settings.pass_label:
        return "binary"
    return "pairwise" if len(columns.outputs) == 2 or columns.swapped else None


def _guess_kind(spellings: Spellings, words: Counter[str], columns: Columns) -> Kind:
    def mostly(some: Collection[str]) -> bool:
        return 2 * sum(words[word] for word in some) > words.total()

    usual = [word for word in words if word in _USUAL]
    numbers = [word for word in words if to_number(word) is not None]
    if set(words) == {"good", "acceptable", "bad"}:
        spellings.ask(
            "has labels that could be two classes or three. Set `kind`: binary or categories"
        )
    if len(usual) == len(words):
        return "binary"
    if mostly(numbers) and not set(numbers) <= {"0", "1"}:
        if len(words) <= 3 and not any(word in words for word in ("5", "10")):
            spellings.ask(
                "has numbers as labels, which could be of several kinds. "
                "Set `scale` for scores, `pass-label` for pass and fail, or `kind`"
            )
        return "score"
    if (
        mostly([word for word in words if word[:1].isdigit() and word not in usual])
        and len(words) > 2
    ):
        spellings.ask("has labels that only start with a number. Write plain scores, or set `kind`")
    slots = {_slot(word) for word in words}
    if None not in slots and {A, B} <= slots and (TIE in slots or not columns.outputs):
        return "pairwise"
    # A stray word among passes and fails is a slip more often than a third class.
    if len(words) == 2 or mostly(usual) or {_USUAL[word] for word in usual} == {PASS, FAIL}:
        return "binary"
    _refuse_misspelling(spellings, words)
    return "categories"


def _refuse_misspelling(spellings: Spellings, words: Counter[str]) -> None:
    """A rare label that looks like a common one would otherwise become a category."""
    commonest = words.most_common(MAX_CATEGORIES)
    for word, count in commonest:
        common = [other[:80] for other, uses in commonest if uses >= 5 * count]
        if difflib.get_close_matches(word[:80], common, cutoff=0.75):
            spellings.refuse(word, "looks misspelt. Correct it, or set `kind` to categories")


def _asks_about_a_fault(columns: Columns, words: Collection[str]) -> bool:
    name = names.fold(columns.label or "")
    return set(words) <= set(TRUTH) and "pass" not in name and bool(names.A_FAULT.search(name))


def _binary(spellings: Spellings, words: Counter[str], pass_label: str | None) -> Scale:
    meanings = dict(_USUAL)
    if pass_label is None:
        if len(words) == 2 and not words.keys() <= meanings.keys():
            spellings.ask("has labels that do not say which is the pass. Set `pass-label`")
        return replace(BINARY, words={word: _USUAL[word] for word in words if word in _USUAL})

    chosen = normalize(pass_label)
    if _USUAL.get(chosen) == FAIL:
        # With "no" as the pass, a judge that replies "pass" still means it.
        for word in TRUTH if chosen in TRUTH else _USUAL:
            meanings[word] = PASS if _USUAL[word] == FAIL else FAIL
    meanings[chosen] = PASS
    if chosen not in words and (chosen not in _USUAL or PASS not in map(meanings.get, words)):
        spellings.ask(f"has no label {pass_label!r}. Correct `pass-label`")
    others = [word for word, _ in words.most_common() if word != chosen]
    if chosen in words and len(others) == 1:
        meanings[others[0]] = FAIL
    elif FAIL not in map(meanings.get, others):
        meanings[next((word for word in others if word not in meanings), "fail")] = FAIL
    # The file's words come first: a rubric asks for its verdict in them.
    own = [word for word in (chosen, *sorted(others)) if word in meanings]
    changed = sorted(word for word in meanings if meanings[word] != _USUAL.get(word))
    return replace(BINARY, words={word: meanings[word] for word in (*own, *changed)})


def _slot(word: str) -> str | None:
    named = _SLOT.fullmatch(word)
    return _PAIR_WORDS.get(word) or USUAL_WORDS["pairwise"].get(named[1] if named else word)


def _pairwise(spellings: Spellings, words: Counter[str], columns: Columns) -> Scale:
    if "0" in words and "2" not in words:
        spellings.ask("labels pairs with 0, which could be the first output or a tie. Use A and B")
    by_column = dict(zip(map(normalize, columns.outputs), (A, B), strict=False))
    slots = {word: by_column.get(word) or _slot(word) for word in words}
    return replace(PAIRWISE, words={word: slot for word, slot in slots.items() if slot})


def _plain_scale(spellings: Spellings, words: Counter[str]) -> tuple[float, float]:
    """A usual scale whose top the labels reach, and whose lower half they use."""
    scores = []
    for word in words:
        if (score := to_number(word)) is None:
            spellings.refuse(word, "is not a number. Correct it, or set `kind`")
        scores.append(score)
    fits = [s for s in _PLAIN_SCALES if s[0] <= min(scores) <= s[1] * 0.4 and max(scores) == s[1]]
    if not fits:
        spellings.ask("has scores whose scale is not plain. Set `scale`, such as 1-5")
    return fits[0]


def _categories(spellings: Spellings, words: Counter[str]) -> Scale:
    if len(words) > MAX_CATEGORIES:
        spellings.ask(f"has over {MAX_CATEGORIES} different labels. Check `label-column`")
    by_use = sorted(spellings.counts, key=lambda spelling: (spellings.counts[spelling], spelling))
    classes = dict(sorted({normalize(spelling): spelling for spelling in by_use}.items()))
    return Scale("categories", tuple(classes.values()), words=classes)
