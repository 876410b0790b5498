"""Stops a run whose replies cannot be read, before it pays for many more of them."""

from judgecal.core.judgments import Judgment, remedy
from judgecal.errors import RunError
from judgecal.scales.scale import Scale

GRACE = 5
EXCERPT_LENGTH = 600


class UnreadableRepliesError(RunError):
    """Most of a judge's replies hold no verdict."""


class UnreadableGuard:
    """Raises once clearly most replies are unreadable: at the eleventh, if all are."""

    def __init__(self, judge_name: str, scale: Scale, max_unscored: float) -> None:
        self._judge_name = judge_name
        self._scale = scale
        self._tolerated_share = max(0.5, max_unscored)
        self._replies = 0
        self._unreadable = 0

    def watch(self, judgment: Judgment) -> None:
        self._replies += 1
        advice = judgment.problem and remedy(judgment.problem, self._scale)
        if not advice:
            return
        self._unreadable += 1
        if self._unreadable > GRACE + self._tolerated_share * self._replies:
            raise UnreadableRepliesError(
                f"Stopped early: {self._unreadable} of the first {self._replies} replies to "
                f"{self._judge_name} could not be read. {advice} "
                f"The last one ({judgment.problem}):",
                excerpt=judgment.reasoning[:EXCERPT_LENGTH] or "(empty)",
            )
