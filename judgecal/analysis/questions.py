"""What the measurements need to be asked. It never depends on the value of a label."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from judgecal.analysis.bias.base import BiasTest
from judgecal.analysis.bias.tests import BIAS_TESTS
from judgecal.analysis.bias.trials import Ratings, Trial, choose_trials
from judgecal.analysis.clusters import find_clusters
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import PLAIN, REPEATED, JudgeInfo, Questions, Variant
from judgecal.core.specs import AnalysisSpec, JudgeSpec
from judgecal.scales.base import Scale
from judgecal.scales.labels import Labels

EXPERIMENT_ITEMS = 80
"""Enough to find padding that moves 15% of a steady judge's verdicts in about 19 runs of 20."""


def select_items(data: Dataset, labels: Labels, spec: AnalysisSpec) -> Dataset:
    """The labelled items that `sample` asks for, in the file's order, and then the tied ones."""
    items = labels.labelled(data.items)
    tied = labels.tied(data.items)
    if spec.sample is not None and spec.sample < len(items):
        # With every tied item but only some of the rest, annotators would seem to agree less.
        tied = tied[: round(len(tied) * spec.sample / len(items))]
        items = sample_items(items, spec)
    data = replace(data, items=items + tied)
    return replace(data, clusters=find_clusters(data, spec.cluster_by))


def sample_items(items: Sequence[Item], spec: AnalysisSpec) -> list[Item]:
    return [items[at] for at in sorted(shuffled(items, spec.seed)[: spec.sample])]


def plan_questions(
    data: Dataset, labels: Labels, judge: JudgeInfo, spec: AnalysisSpec
) -> Questions:
    """Every item as it is, and the variants of the bias tests that will run."""
    questions: dict[Variant, Sequence[Item]] = {PLAIN: data.items}
    labelled = labels.labelled(data.items)
    sample: list[Item] = []
    for test in _tests(labels.scale, judge.spec, spec):
        if test.is_experiment and test.variants and not sample:
            drawn = (labelled[at] for at in shuffled(labelled, spec.seed))
            sample = [item for item in drawn if item.id not in judge.in_prompt][:EXPERIMENT_ITEMS]
        for variant, change in test.variants.items():
            items = sample if test.is_experiment else labelled
            # Asking again serves every test, and gives self-consistency.
            most = None if variant == REPEATED else test.most
            questions[variant] = list(filter(None, map(change, items[:most])))
    return questions


def plan_trials(
    items: Sequence[Item], criteria: Sequence[Ratings], spec: AnalysisSpec
) -> list[Trial]:
    if not any(test.trials for each in criteria for test in _tests(each.labels, each.judge, spec)):
        return []
    return choose_trials([items[at] for at in shuffled(items, spec.seed)], criteria)


def trial_questions(
    trials: Sequence[Trial], ratings: Ratings, spec: AnalysisSpec
) -> dict[Variant, dict[int, Item]]:
    """The changed items, by the place of their trial. Of those that are alike, only the first."""
    questions: dict[Variant, dict[int, Item]] = {}
    for test in _tests(ratings.labels, ratings.judge, spec):
        for variant, change in test.trials.items():
            asked, seen = questions.setdefault(variant, {}), set()
            for at, trial in enumerate(trials[: test.most]):
                item = change(trial) if trial.item.id in ratings.judgments else None
                if item and item.usual_text not in seen:
                    seen.add(item.usual_text)
                    asked[at] = item
    return questions


def _tests(scale: Scale, judge: JudgeSpec, spec: AnalysisSpec) -> list[BiasTest]:
    """Those that will run."""
    may_experiment = judge.source and not spec.quick
    switched_on = (test for test in BIAS_TESTS if spec.checks_bias(test.switch))
    return [
        t for t in switched_on if t.applies_to(scale) and (may_experiment or not t.is_experiment)
    ]


def shuffled(items: Sequence[Item], seed: int) -> list[int]:
    """Indexes in an order set by content, so that adding items barely changes who comes first."""
    copies: Counter[bytes] = Counter()
    keys = []
    for item in items:
        content = "\0".join((item.input, *item.outputs)).encode(errors="surrogatepass")
        digest = hashlib.sha256(content).digest()
        copies[digest] += 1
        keys.append(hashlib.sha256(b"%d %d %b" % (seed, copies[digest], digest)).digest())
    return sorted(range(len(items)), key=keys.__getitem__)
