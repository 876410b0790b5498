"""One judge's judgments beside the labels, as arrays. Every measurement starts from this."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import NamedTuple, TypeVar, cast

import numpy as np

from judgecal.analysis.clusters import cluster_codes, find_clusters
from judgecal.analysis.cutoff import Cut, fit_cut
from judgecal.analysis.outcomes import Outcomes
from judgecal.analysis.slicer import Slicer
from judgecal.analysis.weights import weigh
from judgecal.core.images import without_images
from judgecal.core.items import Clusters, Dataset, Item
from judgecal.core.judgments import (
    PLAIN,
    SWAPPED,
    JudgeInfo,
    Judgment,
    Judgments,
    Label,
    Problem,
    Variant,
)
from judgecal.core.reading import Suggestion
from judgecal.results.validation import DatasetSummary
from judgecal.scales.base import HALF_A_POINT, Scale
from judgecal.scales.labels import Labels, numbered_annotators
from judgecal.stats.arrays import Floats, Ints, Mask
from judgecal.stats.design import Design, Strata

T = TypeVar("T")


class Excerpt(NamedTuple):
    """The one home of text from items and replies. No result gets such text in another way."""

    id: str
    place: str
    input: str = ""
    outputs: tuple[str, ...] = ()
    reasoning: str = ""


def excerpt_of(item: Item, reasoning: str, withholds_text: bool) -> Excerpt:
    """A withheld item has its place as its id, so that the file's owner can still find it."""
    if withholds_text:
        return Excerpt(item.place, item.place)
    outputs = tuple(map(without_images, item.outputs))
    return Excerpt(item.id, item.place, without_images(item.input), outputs, reasoning)


class Remarks(NamedTuple):
    """What was said about every item, for the page alone. No result holds it."""

    data: Dataset
    """Without its rows."""
    reasonings: Mapping[Variant, Sequence[str]]
    """For each order of the outputs. The items whose annotators tie come last."""
    notes: Mapping[str, str]


class Ties(NamedTuple):
    """The items on which the annotators tie. Only the annotators' figures count them."""

    verdicts: Sequence[Label | None] = ()
    problems: Sequence[Problem | None] = ()
    design: Design = Design.unweighted(np.arange(0))


@dataclass(frozen=True)
class Paired:
    """A row for each item that has a label. Only `excerpt`, `slicer` and `remarks` hold text."""

    judge: JudgeInfo
    scale: Scale
    labels: Sequence[Label]
    by_variant: Mapping[Variant, Sequence[Label | None]]
    """The verdicts as given, for each variant that was asked."""
    asked: Mapping[Variant, Mask]
    problems: Sequence[Problem | None]
    latencies: Sequence[float | None]
    models: Sequence[str]
    """Which answered each item. Empty where that is not known."""
    all_models: frozenset[str]
    """With those that answered its variants."""
    in_prompt: Mask
    """The items that the prompt shows as examples."""
    lengths: Ints
    """Of the input and then of each output, in characters."""
    clusters: Ints
    """Codes from 0, with gaps after `take`. Items with the same code are not independent."""
    weights: Floats
    """How much of the pool each stands for. All are 1 in a uniform sample."""
    chosen: Mask
    """The items that have a sampling code."""
    first_labels: Sequence[Label | None]
    """As they were before any review."""
    annotators: tuple[str, ...]
    votes: Sequence[Sequence[Label | None]]
    """With more rows at the end, for the items whose annotators tie."""
    ties: Ties
    excerpt: Callable[[int], Excerpt]
    slicer: Slicer
    dataset: DatasetSummary
    warnings: tuple[str, ...]
    cost_per_item: float | None = None
    cut: Cut | None = None
    """What made verdicts of the judge's scores, under `pass-at`."""
    fields: Counter[str] = field(default_factory=Counter)
    """The fields of the replies that were read, with how often."""
    pooled: int = 1
    """The most replies that were pooled into one verdict."""
    suggestion: Suggestion | None = None
    trials: Outcomes | None = None
    clustered_by: Clusters = field(default_factory=Clusters)
    strata: Strata | None = None
    remarks: Remarks | None = None
    """None where text is withheld, and after `take`."""

    @cached_property
    def human(self) -> Floats:
        return self.scale.encode(self.labels)

    @cached_property
    def verdicts(self) -> Floats:
        """NaN for an item that is left out, being unscored or shown in the prompt."""
        return np.where(self.in_prompt, np.nan, self.scale.encode(self.by_variant[PLAIN]))

    @cached_property
    def scored(self) -> Mask:
        return ~np.isnan(self.verdicts)

    @property
    def distances(self) -> Floats:
        """Of each verdict from its label, in points. NaN for an item that is left out."""
        return self.scale.distance(self.human, self.verdicts)

    @property
    def missed(self) -> Mask:
        """Wrong or unscored, and no example in the prompt."""
        return ~(self.distances <= HALF_A_POINT) & ~self.in_prompt

    @property
    def unscored_reasons(self) -> dict[Problem, int]:
        """The commonest first."""
        return dict(Counter(filter(None, compress(self.problems, ~self.in_prompt))).most_common())

    @cached_property
    def counted_verdicts(self) -> Floats:
        """With every item that is left out counted as wrong."""
        if self.scored.all():
            return self.verdicts
        return self.scale.worst_verdicts(self.human, self.verdicts, ~self.scored, self.weights)

    @cached_property
    def flattered(self) -> "Paired | None":
        """With a suggested cut-off applied to the very labels that chose it."""
        if not (self.cut and self.cut.is_suggested):
            return None
        return replace(self, by_variant={PLAIN: self.cut.as_deployed(self.cut.scores)}, cut=None)

    @cached_property
    def design(self) -> Design:
        return Design(self.clusters, self.weights, self.strata)

    def take(self, rows: Mask | Ints) -> "Paired":
        """Some of the rows, by mask or by position. Items whose annotators tie are dropped."""
        at = np.arange(len(self.labels))[rows]
        places = at.tolist()

        def some(values: Sequence[T]) -> list[T]:
            return [values[place] for place in places]

        return replace(
            self,
            labels=some(self.labels),
            by_variant={name: some(each) for name, each in self.by_variant.items()},
            asked={name: each[at] for name, each in self.asked.items()},
            problems=some(self.problems),
            latencies=some(self.latencies),
            models=some(self.models),
            in_prompt=self.in_prompt[at],
            lengths=self.lengths[at],
            clusters=self.clusters[at],
            weights=self.weights[at],
            chosen=self.chosen[at],
            first_labels=some(self.first_labels),
            strata=self.strata and self.strata.take(at),
            votes=some(self.votes),
            ties=Ties(),
            remarks=None,
            excerpt=lambda row: self.excerpt(places[row]),
            slicer=self.slicer.take(places),
            cut=self.cut and replace(self.cut, scores=self.cut.scores[at], cuts=self.cut.cuts[at]),
        )

    def variant(self, name: Variant) -> Floats:
        """Another variant's verdicts; NaN where it is unscored or was not asked."""
        return self.scale.encode(self.by_variant.get(name, [None] * len(self.labels)))

    def flips(self, name: Variant) -> Mask:
        """Where that variant's verdict is another class, or over half a point from the first."""
        return self.scale.distance(self.verdicts, self.variant(name)) > HALF_A_POINT

    def share(self, rows: Mask, among: Mask | None = None) -> float:
        """How much of the pool the rows stand for, or of the part that is `among`."""
        whole = self.weights.sum() if among is None else self.weights[among].sum()
        return float(self.weights[rows].sum() / (whole or 1))

    def ids(self, rows: Mask) -> tuple[str, ...]:
        return tuple(self.excerpt(at).id for at in compress(range(len(rows)), rows))


def pair(
    data: Dataset, labels: Labels, table: Judgments, judge: JudgeInfo, withholds_text: bool = False
) -> Paired:
    """Joins labels and judgments by id, for the items of `data`: all of a file, or any part."""
    items = labels.labelled(data.items)
    ids = [item.id for item in items]
    ties = [item.id for item in labels.tied(data.items)]
    clusters = data.clusters or find_clusters(data, None)
    weights, strata, sampling = weigh(labels.draws, ids + ties)
    design = Design(cluster_codes(ids + ties, clusters), weights, strata)
    own = design.take(np.arange(len(ids)))
    columns = {variant: list(map(each.get, ids)) for variant, each in table[judge].items()}
    plain = cast(list[Judgment], columns[PLAIN])
    reasonings = [each.reasoning for each in plain]
    texts = (without_images(text) for item in items for text in (item.input, *item.outputs))
    decoding = (
        [data.code_page.note(data.source, quotes=not withholds_text)] if data.code_page else []
    )
    verdicts = {name: [j.verdict if j else None for j in each] for name, each in columns.items()}
    on_ties, cut = [table[judge][PLAIN][id_].verdict for id_ in ties], None
    consensus = list(map(labels.consensus.__getitem__, ids))
    in_prompt = np.fromiter(map(judge.in_prompt.__contains__, ids), bool)
    if pass_at := judge.spec.cut_off:
        cut = fit_cut(pass_at, items, consensus, verdicts[PLAIN], in_prompt, clusters, own.weights)
        verdicts = {name: cut.held_out(scores) for name, scores in verdicts.items()}
        on_ties = cut.as_deployed(on_ties)
    return Paired(
        judge=judge,
        scale=labels.scale,
        labels=consensus,
        by_variant=verdicts,
        asked={name: np.fromiter(map(bool, each), bool) for name, each in columns.items()},
        problems=[each.problem for each in plain],
        latencies=[each.latency for each in plain],
        models=[each.model for each in plain],
        all_models=frozenset(j.model for each in columns.values() for j in each if j and j.model),
        in_prompt=in_prompt,
        lengths=np.fromiter(map(len, texts), int).reshape(len(items), -1),
        clusters=own.clusters,
        weights=own.weights,
        chosen=np.fromiter(map(labels.draws.__contains__, ids), bool),
        first_labels=list(map(labels.before_review.get, ids, consensus)),
        strata=own.strata,
        # Names from the rows of a label file are its text.
        annotators=numbered_annotators(len(labels.annotators))
        if withholds_text and data.columns.annotator_id
        else labels.annotators,
        votes=[labels.votes.get(id_, ()) for id_ in (*ids, *ties)],
        ties=Ties(
            on_ties,
            [table[judge][PLAIN][id_].problem for id_ in ties],
            design.take(len(ids) + np.arange(len(ties))),
        ),
        excerpt=lambda at: excerpt_of(items[at], reasonings[at], withholds_text),
        slicer=Slicer(items, data.columns.input, withholds_text),
        dataset=DatasetSummary(
            source=data.source,
            columns=data.columns.by_role(),
            scale=labels.scale.bounds,
            label_words=dict(labels.scale.words),
            sampled_from=len(labels.consensus) if len(ids) < len(labels.consensus) else None,
            unlabelled=labels.unlabelled,
            no_consensus=len(ties),
            sampling=sampling,
            notes=(*decoding, *data.notes, *judge.notes),
        ),
        warnings=(*data.warnings, *judge.warnings),
        cut=cut,
        fields=Counter(each.field for each in plain if not each.problem),
        pooled=max((each.votes for each in plain), default=1),
        clustered_by=clusters,
        remarks=None if withholds_text else _remarks(data, labels, table[judge], ids + ties),
    )


def _remarks(
    data: Dataset, labels: Labels, said: Mapping[Variant, Mapping[str, Judgment]], ids: list[str]
) -> Remarks:
    reasonings = {
        variant: [each.reasoning if each else "" for each in map(said[variant].get, ids)]
        for variant in (PLAIN, SWAPPED)
        if variant in said
    }
    return Remarks(replace(data, items=(), recorded={}), reasonings, labels.notes)
