"""What `improve` found."""

from judgecal.results.base import Result
from judgecal.results.usage import Usage
from judgecal.stats.estimate import Estimate


class Attempt(Result):
    name: str
    kappa: float | None
    """On the second part, with unscored items counted as wrong."""


class FinalTest(Result):
    """The best candidate against the original prompt, on the third part."""

    name: str
    before: Estimate | None
    after: Estimate | None
    change: Estimate | None
    fixed: int
    broken: int
    holds: bool


class Improvement(Result):
    judge: str
    part_sizes: tuple[int, int, int]
    original: Attempt
    candidates: tuple[Attempt, ...]
    test: FinalTest | None
    """None where no candidate beat the original on the second part."""
    diff: str | None
    """Only for a gain that holds."""
    diff_folder: str
    usage: Usage
