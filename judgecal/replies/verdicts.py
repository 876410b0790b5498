"""Reads a judge's verdict from its reply: finds every claim, then decides between them."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from judgecal.core.judgments import Judgment, Problem
from judgecal.replies.claims import Claim, Rank, around, is_hedged
from judgecal.replies.fields import in_object, in_text, is_reasoning
from judgecal.replies.objects import Members, leaves, split_objects
from judgecal.replies.prose import bare_words, in_sentences
from judgecal.replies.quotes import ItemText, in_quotation_marks, in_verdicts_place
from judgecal.replies.text import THINKING_TAG, plain_characters, without_markup, without_thinking
from judgecal.replies.values import OFF_SCALE, read_value, read_word
from judgecal.scales.scale import FAIL, PASS, Label, Scale

_SHORT = 40  # A longer reply is no bare label, and does not equal a part of its item by chance.
_MOST_CLAIMS = 1000  # Each is looked up in the item. A reply with more is a model in a loop.
_REASONING_TAG = re.compile(r"<(reasoning|explanation|rationale)>([^<]*)</\1>", re.IGNORECASE)


def read_verdict(reply: str, scale: Scale, shown: str = "", pattern: str | None = None) -> Judgment:
    """The verdict, or the reason that there is none. Never raises.

    `shown` is the item's text that the judge saw, which tells quotations from its own words.
    `pattern` replaces the built-in forms.
    """
    if not pattern and len(reply) < _SHORT and (verdict := scale.read(reply)) is not None:
        return Judgment(verdict, reply.strip())
    source = ItemText(shown)
    answer = reply.strip()
    if len(answer) >= _SHORT and answer in source.text:
        return Judgment(None, reply, "no verdict")
    if THINKING_TAG.search(answer):
        answer = without_thinking(answer, only_leading=bool(THINKING_TAG.search(source.text)))
    parts = split_objects(answer)
    if not pattern and (judgment := _clean_json(parts, scale, source)):
        return judgment
    found = _matches(pattern, answer, scale) if pattern else _claims(parts, scale)
    claims = list(islice(found, _MOST_CLAIMS + 1))
    if len(claims) > _MOST_CLAIMS:
        return Judgment(None, reply, "no verdict")
    verdict, problem = weigh(claims, source, reply, scale)
    return Judgment(verdict, reply if problem else _reasoning(parts, answer), problem)


def _clean_json(parts: list[str | Members], scale: Scale, source: ItemText) -> Judgment | None:
    """A short cut for the commonest reply: one object of a reasoning and a verdict."""
    if len(parts) != 1 or not isinstance(parts[0], Members) or len(parts[0]) != 2:
        return None
    fields = dict(parts[0])
    reasoning = fields.get("reasoning", fields.get("reason"))
    name = "score" if scale.bounds and "score" in fields else "verdict"
    value = fields.get(name)
    if not isinstance(reasoning, str) or not isinstance(value, str) or name in source.text:
        return None
    verdict = scale.read(value)
    return None if verdict is None else Judgment(verdict, reasoning)


def _claims(parts: list[str | Members], scale: Scale) -> Iterator[Claim]:
    # Objects leave a placeholder in the text, so that all claims keep their order and neighbours.
    pieces = (part.replace("\0", "") if isinstance(part, str) else "\0" for part in parts)
    text = without_markup(plain_characters("".join(pieces)))
    objects = (part for part in parts if isinstance(part, Members))
    for members, gap in zip(objects, re.finditer("\0", text), strict=True):
        _, before, after, place = around(text, *gap.span())
        hedged = is_hedged(before, after)
        for claim in in_object(members, scale):
            placed = claim._replace(before=before, after=after, place=place)
            yield placed._replace(hedged=True) if hedged else placed
    if text != "\0":
        yield from chain(in_text(text, scale), in_sentences(text, scale), bare_words(text, scale))


def _matches(pattern: str, answer: str, scale: Scale) -> Iterator[Claim]:
    text = plain_characters(answer)
    for found in re.finditer(pattern, text):
        words = next((group for group in found.groups() if group is not None), found[0])
        if found[0]:
            value = read_value(without_markup(words), scale)
            verdict = value.verdict if value else None
            yield Claim(Rank.STATED, verdict, *around(text, *found.span()), bare=words == found[0])


def _reasoning(parts: list[str | Members], answer: str) -> str:
    for part in reversed(parts):
        if isinstance(part, Members):
            for path, value in sorted(leaves(part), key=lambda leaf: len(leaf[0])):
                if isinstance(value, str) and is_reasoning(path[-1]):
                    return value
    tagged = _REASONING_TAG.search(answer)
    return tagged[2].strip() if tagged else answer


def weigh(
    claims: Sequence[Claim], source: ItemText, reply: str, scale: Scale
) -> tuple[Label | None, Problem | None]:
    """The highest claim that is surely the judge's own decides, unless another disputes it."""
    echoes = set(filter(source.holds, claims))
    claims = [claim for claim in claims if claim not in echoes or not in_quotation_marks(claim)]
    firm = [claim for claim in claims if not claim.hedged and claim.verdict is not None]
    own = [claim for claim in firm if claim not in echoes]
    # The item's words may be the judge's as well: an answer of "Yes" can be judged "Yes".
    shared = [c for c in firm if c in echoes and in_verdicts_place(c) and not source.surrounds(c)]
    mentioned = {claim.verdict for claim in firm + [c for c in claims if c.bare]}
    if not own and len(mentioned) > 1:
        return None, "contradictory"
    candidates = own or [claim for claim in shared if _may_stand(claim, reply, scale)]
    if not candidates:
        return None, "no verdict"
    best = max(candidates, key=lambda claim: (claim.rank, claim.place))
    sure = {*own, *shared}
    rivals = (claim for claim in claims if claim.verdict not in (None, best.verdict))
    if any(_disputes(rival, best, is_sure=rival in sure) for rival in rivals):
        return None, "contradictory"
    if any(claim.verdict is None and _withdraws(claim, best, scale) for claim in claims):
        return None, "no verdict"
    return (None, "off the scale") if best.verdict == OFF_SCALE else (best.verdict, None)


def _disputes(rival: Claim, best: Claim, *, is_sure: bool) -> bool:
    """A pass gets less benefit of the doubt, since it is what a planted text is after."""
    is_later = rival.place > best.place
    if best.verdict == PASS:  # Any word for a fail disputes a pass that is not named as one.
        if best.bare or best.rank < Rank.STATED:
            return True
        is_sure = is_sure or (is_later and not re.match(r"[^\n]*\w", rival.after))
    if rival.rank == best.rank:
        return is_sure or (best.rank < Rank.STATED and not rival.hedged)
    # A verdict overrides what led up to it. After it, a judge may still list parts and merits.
    is_aside = rival.rank == Rank.PART or (rival.rank == Rank.PROSE and rival.verdict == PASS)
    return rival.rank > best.rank or (is_sure and is_later and not is_aside)


def _withdraws(unreadable: Claim, best: Claim, scale: Scale) -> bool:
    """An unreadable verdict never falls back to an earlier or a weaker one."""
    if best.place > unreadable.place and best.rank > Rank.PROSE:
        return False
    if best.rank >= Rank.STATED == unreadable.rank and best.name not in ("", unreadable.name):
        # Beside a score, "Verdict: good" is a comment, and so is "Decision: ship" beside a pass.
        return unreadable.name == "verdict" and not scale.bounds
    return unreadable.rank >= min(best.rank, Rank.STATED)


def _may_stand(claim: Claim, reply: str, scale: Scale) -> bool:
    """A pass in the item's words stands only in a reply that has no word for a fail."""
    if claim.verdict != PASS:
        return True
    is_marker = not claim.bare and claim.name != "answer"
    if is_marker and re.search(r"\w", claim.before + claim.after):
        return False  # An item has a word like "yes" by chance, but "Verdict: pass" by design.
    words = set(re.findall(r"\b(?!no \w)(?:not )?\w+", reply.casefold()))
    words |= {word.removeprefix("not ") for word in words}
    return all(read_word(word, scale) != FAIL for word in words)
