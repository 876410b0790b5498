"""Decides what a reply's claims amount to. Where it can be read two ways, that is nothing."""

import re
from collections.abc import Sequence

from judgecal.core.judgments import Label, Problem
from judgecal.replies.claims import Claim, Rank
from judgecal.replies.quotes import ItemText, in_quotation_marks, in_verdicts_place
from judgecal.replies.values import OFF_SCALE, read_word
from judgecal.scales.base import Scale
from judgecal.scales.words import FAIL, PASS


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
