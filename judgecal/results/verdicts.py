"""What `judgecal run` wrote."""

from judgecal.core.judgments import Problem
from judgecal.results.base import Result
from judgecal.results.usage import Usage


class VerdictCounts(Result):
    criterion: str
    verdicts: dict[str, int]
    """Empty for scores."""
    mean_score: float | None
    unscored_reasons: dict[Problem, int]


class VerdictSummary(Result):
    output: str
    items: int
    counts: tuple[VerdictCounts, ...]
    """One for each criterion."""
    usage: Usage
    notes: tuple[str, ...]
