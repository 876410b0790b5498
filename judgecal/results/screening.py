"""What a check with no labels found."""

from judgecal.core.judgments import Problem
from judgecal.results.base import Result
from judgecal.results.validation import Bias, Correction, DatasetSummary
from judgecal.stats.estimate import Estimate


class Screening(Result):
    """It has no kappa and no verdict, since nothing shows whether the judge agrees with people."""

    judge: str
    model: str | None
    kind: str
    reading: str
    dataset: DatasetSummary
    items: int
    scored: int
    unscored: int
    unscored_reasons: dict[Problem, int]
    verdicts: dict[str, int]
    """How many items got each. Scores are taken to the nearest point."""
    self_consistency: Estimate | None
    bias: tuple[Bias, ...]
    corrections: tuple[Correction, ...] = ()
    advice: tuple[str, ...]
    warnings: tuple[str, ...]

    def unscored_share(self, problem: Problem | None = None) -> float:
        return (self.unscored_reasons.get(problem, 0) if problem else self.unscored) / self.items
