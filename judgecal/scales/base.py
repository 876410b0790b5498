"""What every scale does. As written here, it suits classes that have no order."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np

from judgecal.core.items import Columns
from judgecal.core.judgments import RAISE_THE_CAP, Label, Problem
from judgecal.core.specs import JudgeSpec, ScaleSpec
from judgecal.errors import InputError
from judgecal.scales.spellings import Spellings
from judgecal.scales.words import USUAL_WORDS, normalize
from judgecal.stats.agreement import accuracy, cohens_kappa
from judgecal.stats.arrays import Floats, Mask, Statistic
from judgecal.stats.tables import Contingency, tabulate

HALF_A_POINT = 0.5
"""Labels that are further apart than this differ."""
PRIOR_POINTS = 5

Measured = tuple[Contingency, Mapping[str, Statistic]]


@dataclass(frozen=True, eq=False)
class Scale(ABC):
    classes: tuple[str, ...] = ()
    """Empty for scores."""
    bounds: tuple[float, float] | None = None
    """The lowest and the highest score."""
    words: Mapping[str, str] = field(default_factory=dict)
    """The user's own spellings, normalized, with their classes. They beat the usual ones."""
    likely_order: tuple[str, ...] = ()
    """Its classes, lowest first, where they look ordered and no setting says whether they are."""

    kind: ClassVar[str]
    noun: ClassVar[str]
    """What a report calls labels of this kind."""
    kappa_name: ClassVar[str] = "Kappa"
    kappa_title: ClassVar[str] = "Cohen's kappa"
    clauses: ClassVar[Mapping[str, str]] = {}
    """For the report's first lines: by metric, what follows "The judge"."""
    outputs: ClassVar[int] = 1
    """How many an item has."""
    has_rates: ClassVar[bool] = False
    """Whether TPR and TNR apply."""
    has_own_classes: ClassVar[bool] = False
    """Whether the user named the classes. A report then quotes them and gives each its recall."""
    is_ordered: ClassVar[bool] = False
    """Whether some verdicts think better of an output than others."""
    is_graded: ClassVar[bool] = False
    """Whether a miss is either too strict or too lenient."""
    pooled_by: ClassVar[str] = "commonest"
    """Which of several votes `consensus` takes."""
    has_steps: ClassVar[bool] = False
    """Whether one miss can be wider than another."""
    picks_numbers: ClassVar[bool] = False
    """Whether the probe's regime bears on a judge."""

    # Reading

    @classmethod
    @abstractmethod
    def infer(cls, spellings: Spellings, columns: Columns, spec: ScaleSpec) -> Self:
        """The scale of a file's labels. Raises InputError where a setting has to settle it."""

    @property
    def extent(self) -> object:
        """What `scale` says of it. Verdicts can be compared only where this is the same."""
        return self.bounds

    def for_judge(self, judge: JudgeSpec) -> Self:
        """The scale by which one judge's replies are read. The labels are never read by it."""
        own = judge.scale
        if own.kind not in (None, self.kind) or (own.order or own.bounds) not in (
            None,
            self.extent,
        ):
            raise InputError(
                f"The labels need {self.expected}, and the front matter of {judge.name} has "
                "another `kind` or `scale`. Correct it."
            )
        return self

    def with_words(self, words: Mapping[str, Label]) -> Self | None:
        """It with a judge's own words too. None where its usual forms would overrule them."""
        own = {word: str(label) for word, label in words.items()}
        return replace(self, words=own | dict(self.words) | own)

    def read(self, value: object) -> Label | None:
        """The label that a single word or number stands for, if any."""
        word = normalize(value)
        return self.words.get(word) or USUAL_WORDS.get(self.kind, {}).get(word)

    def consensus(self, votes: Sequence[Label]) -> Label | None:
        """The label of an item with several votes; None for a tie."""
        (leader, most), *runner_up = Counter(votes).most_common(2)
        return None if runner_up and runner_up[0][1] == most else leader

    # Measuring

    def encode(self, labels: Iterable[Label | None]) -> Floats:
        """Labels as numbers, with NaN for None. A class is its place in `classes`."""
        places: dict[Label | None, float] = {name: at for at, name in enumerate(self.classes)}
        places[None] = np.nan
        return np.array([places[label] for label in labels], dtype=float)

    def distance(self, first: Floats, second: Floats) -> Floats:
        """In points. Any two classes are one point apart."""
        return np.minimum(np.abs(first - second), 1.0)

    def loss(self, first: Floats, second: Floats) -> Floats:
        """How much a disagreement weighs in kappa."""
        return self.distance(first, second)

    @property
    def point(self) -> float:
        return 1

    def nearest_point(self, values: Floats) -> Floats:
        return values

    def merit(self, values: Floats) -> Floats:
        """On an ordered scale, higher is a better rating of the output, or of a pair's first."""
        return values

    def error(self, label: Label, verdict: Label) -> float:
        """Zero for a hit. On a graded scale, too lenient is positive and too strict negative."""
        return int(verdict != label)

    def is_disputed(self, votes: Sequence[Label], verdict: Label) -> bool:
        """Whether the annotators' votes excuse a verdict that misses their consensus."""
        return len(set(votes)) > 1

    def kappa(self, first: Floats, second: Floats) -> Statistic:
        return cohens_kappa(first, second)

    def gated_statistics(self, human: Floats, judge: Floats) -> dict[str, Statistic]:
        """The metrics on which a gate can set a floor."""
        return {"kappa": self.kappa(human, judge)}

    def statistics(self, human: Floats, judge: Floats) -> dict[str, Statistic]:
        """All the metrics, in the report's order."""
        return {"kappa": self.kappa(human, judge), "accuracy": accuracy(human, judge)}

    def tables(self, human: Floats, judge: Floats) -> list[Measured]:
        """The tables that the metrics come from. Where two have a metric, the later one holds."""
        table = self.tabulate(human, judge)
        return [(table, self.statistics(*table.columns))]

    def tabulate(self, *columns: Floats) -> Contingency:
        """The columns' joint counts, with the prior that this scale's intervals use."""
        counts = np.bincount(np.concatenate(columns).astype(int), minlength=2)
        used = min(max(int(np.count_nonzero(counts)), 2), PRIOR_POINTS)
        points = np.argsort(-counts, kind="stable")[:used].tolist()
        if len(columns) == 3:
            # Enough that a handful of items, all one way, cannot tell two judges apart.
            return tabulate(*columns, points=points, prior=4)
        # Jeffreys' half an item a cell suits two classes; with more it would swamp a small sample.
        return tabulate(*columns, points=points, prior=2 if used == 2 else 1)

    def worst_verdicts(
        self, human: Floats, judge: Floats, missing: Mask, weights: Floats
    ) -> Floats:
        """`judge`, with each missing verdict filled in so as to give the lowest kappa.

        Every wrong class leaves accuracy the same; the commonest raises chance agreement most.
        """
        counts = np.bincount(human.astype(int), weights, minlength=2)
        commonest, runner_up = np.argsort(-counts, kind="stable")[:2]
        return np.where(missing, np.where(human == commonest, runner_up, commonest), judge)

    # Wording

    @property
    @abstractmethod
    def expected(self) -> str:
        """What a judge has to give, such as "a pass or a fail"."""

    @property
    def unreadable(self) -> str:
        """Ends the sentence "the label …" for one that cannot be read."""
        return f"is not {self.expected}. Correct it"

    def rubric(self) -> tuple[str, Sequence[str | int]]:
        """The name of the bundled request for a verdict, and the verdicts to choose from."""
        return "categories", sorted(map(normalize, self.classes))

    @property
    def demand(self) -> str:
        return f"The labels need {self.expected}"

    def remedy(self, problem: Problem, field: str | None = None) -> str | None:
        """What to change when many replies have a problem. None if the prompt is not at fault."""
        ask = f"{self.demand}. Ask the judge for that"
        if problem in ("no verdict", "contradictory") and field:
            return f"{ask} in the field `{field}`, or correct `verdict-field`."
        if problem in ("no verdict", "contradictory"):
            return (
                f"{ask} on a last line such as `Verdict: ...`, or set `verdict-pattern` to a "
                "regular expression that captures it."
            )
        return {"cut off": RAISE_THE_CAP, "off the scale": f"{ask}, or set `scale`."}.get(problem)

    def rare_class_advice(self, counts: Counter[Label], fewest: int) -> list[str]:
        # A pair's third class, the tie, need not occur at all.
        return [
            f"The label {name} is too rare to measure, with {counts[name]} of the items. "
            f"Add at least {fewest - counts[name]} more with that label, "
            "which `judgecal label` helps to find."
            for name in self.classes[:2]
            if counts[name] < fewest
        ]

    @classmethod
    def describe(cls, values: Mapping[str, float], percent: Callable[[str], str]) -> str:
        """A sentence on the metrics that are defined. `percent` writes one, given its name."""
        clauses = [
            text.format(percent(name)) for name, text in cls.clauses.items() if name in values
        ]
        return f"The judge {' and '.join(clauses)}." if clauses else ""
