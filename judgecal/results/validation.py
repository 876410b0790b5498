"""What the validator found."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from itertools import zip_longest
from typing import Literal

from pydantic import Field

from judgecal.core.judgments import Label, Problem
from judgecal.results.base import Result
from judgecal.results.slices import Slice, WorseSlice
from judgecal.stats.estimate import Estimate

Recommendation = Literal["DEPLOY", "DEPLOY WITH CAVEATS", "REVISE", "INCONCLUSIVE"]
Severity = Literal["MAJOR", "MINOR", "PASS", "NOT_TESTED"]
Outcome = Literal["BETTER", "WORSE", "NO_CLEAR_CHANGE"]
DisagreementType = Literal["too_strict", "too_lenient", "different", "ambiguous", "judge_error"]
"""Pairs and categories have no strict or lenient side, so a plain miss there is `different`."""

Metrics = dict[str, Estimate | None]
"""In the order of the report.

binary: kappa, accuracy, precision, recall, f1, tpr, tnr
pairwise: kappa, accuracy, accuracy_both_orders, consistency
score, ordered: kappa (quadratic weights), spearman, pearson, mae, mean_offset, ks_distance
categories: kappa, accuracy
"""


class Confusion(Result):
    tp: int
    fp: int
    fn: int
    tn: int


class Matrix(Result):
    classes: tuple[str, ...]
    counts: tuple[tuple[int, ...], ...]
    """One row for each human label, one column for each verdict."""
    recall: tuple[Estimate | None, ...]


class Orders(Result):
    """Counts of a pairwise judge's answers to the same pairs in both orders."""

    asked: int
    right: int
    """The replies, of twice `asked`, that match the label."""
    scored: int
    """The pairs with a verdict in both orders. The counts below are over these."""
    same: int
    first_twice: int
    second_twice: int
    first_slot: int
    """The replies that pick the output shown first."""
    second_slot: int


class Sampling(Result):
    """How the labelled items were chosen, where any has a `sampling_code`."""

    pools: dict[str, int]
    """By the digest of a data file's items: how many of the labelled ones were drawn from it."""
    uncoded: int
    """How many are of no pool. They are taken for a uniform sample."""
    newly_uncoded: int
    """How many more of those there are than when the latest items were chosen."""
    effective_items: float
    """How many items of equal weight would be as even (Kish's effective sample size)."""
    empty_strata: int
    uncovered: float
    """The share of the pools that no label stands for."""


class DatasetSummary(Result):
    source: str
    columns: dict[str, str] = Field(default_factory=dict)
    """The column that was read for each role."""
    scale: tuple[float, float] | None = None
    label_words: dict[str, str] = Field(default_factory=dict)
    """The file's own words for its labels, each with the class that it was read as."""
    unlabelled: int = 0
    no_consensus: int = 0
    sampled_from: int | None = None
    sampling: Sampling | None = None
    human_pass_rate: float | None = None
    judge_pass_rate: float | None = None
    notes: tuple[str, ...] = ()


class Bootstrap(Result):
    resamples: int
    undefined: int
    """The resamples in which kappa was undefined."""
    metrics: Metrics


class Bias(Result):
    name: str
    """position, verbosity (the correlation), padding, length, injection, formatting or empty."""
    severity: Severity
    test: str
    finding: str
    """One sentence: what was found, how large an effect could be missed, or why it did not run."""
    p: float | None = None
    """After Holm's correction."""
    effect: float | None = None
    """Zero for no bias. Above zero is the first slot, or longer outputs."""
    interval: tuple[float, float] | None = None
    applies: bool = True
    """False for a test that is switched off, or that means nothing for this kind of judge."""
    with_slices: Severity | None = None
    """Where the figures leave out weak slices that explain the bias: its severity with them."""

    @property
    def is_found(self) -> bool:
        return self.severity in ("MINOR", "MAJOR")


class Disagreement(Result):
    id: str
    place: str
    type: DisagreementType
    input: str
    outputs: tuple[str, ...]
    label: Label
    verdict: Label | None
    reasoning: str
    problem: Problem | None = None
    direction: DisagreementType | None = None
    """For an ambiguous one: the type that it would otherwise have."""


def in_turns(
    disagreements: Iterable[Disagreement], group: Callable[[Disagreement], Hashable]
) -> list[Disagreement]:
    """One from each group in turn, so that the first few show every group."""
    groups = defaultdict(list)
    for each in disagreements:
        groups[group(each)].append(each)
    return [each for turn in zip_longest(*groups.values()) for each in turn if each]


class Correction(Result):
    reason: str
    before: str
    """A passage of the user's prompt; empty where there is no prompt to quote."""
    after: str


class AnnotatorPair(Result):
    first: str
    second: str
    items: int
    kappa: Estimate | None


class Annotators(Result):
    names: tuple[str, ...]
    pairs: tuple[AnnotatorPair, ...]
    kappa: float | None
    """The annotators' agreement with each other."""
    winning_rate: float | None
    advantage_probability: float | None
    allowance: float = 0.2
    """The alt-test's. Reports that lack it were made with this one."""
    uninformative: bool = False
    """Whether a pass of the alt-test would say nothing on these votes."""
    finding: str


class Latency(Result):
    median: float
    p95: float


class Answerer(Result):
    """A model that really answered, as its provider or gateway names it."""

    model: str
    items: int
    """0 for one that answered only in the bias tests."""
    misses: int
    """Wrong or unscored."""


class CurvePoint(Result):
    pass_at: float
    tpr: float
    tnr: float


class CutOff(Result):
    """More about `pass_at`."""

    lower_passes: bool
    suggested: bool
    """Whether the labels chose it. The metrics are then cross-fitted."""
    scale: tuple[float, float] | None
    uncorrected_kappa: float | None
    """Of a suggested cut-off, on the labels that chose it."""
    curve: tuple[CurvePoint, ...]


class LabelShare(Result):
    """The labelled items that have one verdict."""

    pass_rate: float
    """By their labels, with any weights."""
    effective_items: float
    """How many independent items of equal weight would tell as much."""


class Validation(Result):
    judge: str = ""
    """The prompt file, column or function that judged."""
    prompt_digest: str = ""
    """Of its prompt's messages, where they are known."""
    model: str | None = None
    answered_by: tuple[Answerer, ...] = ()
    """The one with the most items comes first."""
    models_differ: bool = False
    """Whether they clearly judge differently, so that the figures describe none of them."""
    reading: str = ""
    """A sentence on how the verdicts were read."""
    verdict_field: str | None = None
    only_field: str = ""
    """A criterion's name, where no other part of a reply could stand in for its field."""
    verdict_pattern: str | None = None
    verdict_map: str | None = None
    votes: int = 1
    pass_at: float | None = None
    cut_off: CutOff | None = None
    suggested_settings: dict[str, str | None] = Field(default_factory=dict)
    """What would read the replies better, as the first `advice` says. None where it is withheld."""
    verdict_words: dict[str, str] | None = None
    """The judge's own words, each with the class that it was read as."""
    kind: str
    verdict: Recommendation | None = None
    """Set by the gate, so None for a baseline."""
    items: int
    """The scored, the unscored, and those that the prompt shows as examples."""
    scored: int
    unscored: int
    unscored_reasons: dict[Problem, int]
    unscored_shares: dict[Problem, float] = Field(default_factory=dict)
    """Where the items are weighted: how much of the pool those stand for."""
    in_prompt: tuple[str, ...] = ()
    clusters: int | None = None
    """How many the items fall into. None where all count as independent."""
    clustering: str = ""
    """A sentence on what was clustered. Empty where no items share a value."""
    effective_items: dict[str, float] = Field(default_factory=dict)
    """With clusters or weights: how many independent items `tpr` and `tnr` are worth."""
    by_verdict: dict[str, LabelShare] = Field(default_factory=dict)
    """For pass or fail: those of `pass`, `fail` and `unscored` that occur."""
    dataset: DatasetSummary
    confusion: Confusion | None
    matrix: Matrix
    orders: Orders | None = None
    metrics: Metrics
    worst_case: dict[str, float | None]
    """kappa, and tpr and tnr where they apply, with every left-out item counted as wrong."""
    bootstrap: Bootstrap | None = None
    self_consistency: Estimate | None = None
    bias: tuple[Bias, ...] = ()
    slices: tuple[Slice, ...] = ()
    """Those of the columns in `slice-by`, and of any in which the scan found a weak one."""
    scanned_columns: tuple[str, ...] = ()
    disagreements: tuple[Disagreement, ...] = ()
    corrections: tuple[Correction, ...] = ()
    annotators: Annotators | None = None
    latency: Latency | None = None
    cost_per_1000: float | None = None
    """For a comparison: the dollars to judge 1,000 such items, at the list price."""
    more_labels: int | None = None
    """About how many more labels would move kappa's interval off the threshold."""
    advice: tuple[str, ...] = ()
    """Sentences on what to label next: how many more items, and which class is too rare."""
    warnings: tuple[str, ...] = ()
    """Reasons to doubt the result. They become caveats."""

    @property
    def left_out(self) -> int:
        return self.items - self.scored

    def unscored_share(self, problem: Problem | None = None) -> float:
        """Of the pool: for one reason, or for any."""
        if shares := self.unscored_shares:
            return shares.get(problem, 0) if problem else sum(shares.values())
        return (self.unscored_reasons.get(problem, 0) if problem else self.unscored) / self.items


class ChangedItem(Result):
    id: str
    place: str
    change: Literal["fixed", "broken"]
    input: str
    outputs: tuple[str, ...]
    label: Label
    baseline_verdict: Label
    baseline_reasoning: str
    verdict: Label
    reasoning: str


class Comparison(Result):
    """The candidate less the baseline, on the items that both scored."""

    outcome: Outcome
    paired: int
    unpaired_share: float = 0
    """How much of the pool the items stand for that only the candidate scored."""
    level: float = 0.95
    """Of the changes' intervals. It is higher where several criteria are compared."""
    kappa_delta: Estimate | None
    tpr_delta: Estimate | None = None
    tnr_delta: Estimate | None = None
    worst_case: Estimate | None = None
    """`kappa_delta` with the items that only the candidate left unscored counted as wrong."""
    plain_delta: Estimate | None = None
    """`kappa_delta` as for one criterion and independent items, where that is not the case."""
    fixed: tuple[str, ...]
    broken: tuple[str, ...]
    changes: tuple[ChangedItem, ...]
    worse_slices: tuple[WorseSlice, ...] = ()
    baseline: Validation


class LabelChange(Result):
    id: str
    place: str
    """In the earlier file."""
    before: Label
    after: Label | None
    """None for an item that was removed."""


class LabelChanges(Result):
    changes: tuple[LabelChange, ...]
    base_kappa: Estimate | None
    """The same judge on the earlier labels."""
    base_kappa_delta: Estimate | None = None
    """The candidate less the baseline, on the earlier labels."""


class PassRate(Result):
    """`judgecal estimate`: a pass rate corrected for the judge's measured errors."""

    items: int
    unscored: int
    judged: Estimate
    corrected: Estimate
    """For the same pool, `post_stratified`. Otherwise `rogan_gladen`, widened to span that too."""
    same_pool: bool = False
    post_stratified: Estimate | None = None
    rogan_gladen: Estimate | None = None
    tpr: Estimate | None
    tnr: Estimate | None
    reading: str = ""
    warnings: tuple[str, ...] = ()
