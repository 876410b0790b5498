"""Reads the list of scores that answers the probe."""

from dataclasses import dataclass

from judgecal.replies.objects import Members, split_objects
from judgecal.replies.text import plain_characters, without_thinking
from judgecal.scales.words import normalize, to_number


@dataclass(frozen=True, slots=True)
class ProbeReply:
    """Either a score for every item, or an error, which never quotes the reply."""

    scores: tuple[int, ...] | None
    summary: str = ""
    error: str = ""


def read_scores(reply: str, count: int, scale: tuple[int, int]) -> ProbeReply:
    """Reads `{"scores": [...], "summary": "..."}`. Never pads, trims, rounds or clamps."""
    answer = without_thinking(reply)
    fields = _fields(answer) or _fields(plain_characters(answer))
    lists = [
        [to_number(score) if isinstance(score, str) else None for score in value]
        for key, value in fields
        if key == "scores" and type(value) is list
    ]
    if not lists:
        return ProbeReply(None, error='the reply has no JSON object with a "scores" list')
    scores = lists[0]
    if any(other != scores for other in lists):
        return ProbeReply(None, error="the reply has several different lists of scores")
    if len(scores) != count:
        return ProbeReply(None, error=f"expected {count} scores, got {len(scores)}")
    low, high = scale
    whole: list[int] = []
    for place, score in enumerate(scores, 1):
        if score is None or not low <= score <= high or not score.is_integer():
            error = f"score {place} is not a whole number from {low} to {high}"
            return ProbeReply(None, error=error)
        whole.append(int(score))
    summaries = (value for key, value in fields if key == "summary" and isinstance(value, str))
    return ProbeReply(tuple(whole), next(summaries, ""))


def _fields(text: str) -> list[tuple[str, object]]:
    objects = (part for part in split_objects(text) if isinstance(part, Members))
    return [(normalize(key), value) for members in objects for key, value in members]
