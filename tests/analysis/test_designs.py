"""Weights and clusters, from the labels to each measurement."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from judgecal.analysis.gate import Measurements, decide
from judgecal.analysis.paired import pair
from judgecal.analysis.questions import select_items
from judgecal.core.draws import Draw, Round
from judgecal.core.judgments import PLAIN, JudgeInfo
from judgecal.core.specs import JudgeSpec
from judgecal.improve.split import split
from judgecal.scales.binary import BINARY
from judgecal.scales.score import Score
from judgecal.scales.words import FAIL, PASS
from tests.analysis.helpers import (
    COLOURS,
    ONE_TO_FIVE,
    from_matrix,
    judgments,
    labelled,
    measured,
    paired,
    specs,
    values,
)


def drawn(weights):
    """Codes that give these whole weights: items of one weight are a stratum."""
    counts = Counter(map(int, weights.values()))
    round_ = Round(1, "ab", int(sum(weights.values())), 0, 0, 0, len(counts))
    return {
        id_: (Draw(round_, int(weight), int(weight) * counts[weight], serial),)
        for serial, (id_, weight) in enumerate(weights.items())
    }


def weighted(labels, verdicts, weights, scale=BINARY):
    data, given = labelled(labels, scale)
    judge, ids = JudgeInfo(JudgeSpec("recorded")), [item.id for item in data.items]
    table = {judge: {PLAIN: dict(zip(ids, judgments(verdicts), strict=True))}}
    return pair(
        data, replace(given, draws=drawn(dict(zip(ids, weights, strict=True)))), table, judge
    )


@pytest.mark.parametrize("scale", [BINARY, COLOURS, ONE_TO_FIVE])
def test_a_weight_counts_as_so_many_copies(scale):
    rng, choices = np.random.default_rng(0), scale.classes or (1, 2, 3, 4, 5)
    labels, verdicts = rng.choice(choices, (2, 80)).tolist()
    verdicts[:40], verdicts[-3:] = labels[:40], [None] * 3
    weights = rng.integers(1, 6, 80)
    found = measured(weighted(labels, verdicts, weights, scale), bootstrap=50)
    copied = measured(paired(*(np.repeat(e, weights).tolist() for e in (labels, verdicts)), scale))
    assert values(found) == pytest.approx(values(copied))
    assert values(found.bootstrap) == pytest.approx(values(copied))
    assert found.worst_case == pytest.approx(copied.worst_case)
    assert found.dataset.human_pass_rate == pytest.approx(copied.dataset.human_pass_rate)
    assert found.scored == 77


def test_the_gate_goes_by_the_weighted_figures():
    labels, verdicts = [PASS] * 45 + [FAIL] * 55, [PASS] * 50 + [FAIL] * 50
    weights = [20] * 50 + [1] * 50
    found = measured(weighted(labels, verdicts, weights))
    assert values(found)["kappa"] == pytest.approx(
        cohen_kappa_score(labels, verdicts, sample_weight=weights)
    )
    assert not decide(Measurements(found), specs()[1])[0].passed
    assert decide(Measurements(measured(paired(labels, verdicts))), specs()[1])[0].passed


def test_equal_weights_give_the_plain_intervals():
    labels, verdicts = [PASS, FAIL] * 30, [PASS] * 10 + [PASS, FAIL] * 25
    assert (
        measured(weighted(labels, verdicts, [7] * 60)).metrics
        == measured(paired(labels, verdicts)).metrics
    )


def test_scores_with_too_many_values_for_a_slope_each_still_show_their_clusters():
    rng = np.random.default_rng(0)
    labels, inputs = rng.uniform(0.2, 0.8, 1500), [str(n // 10) for n in range(1500)]

    def widening(noise):
        given = labels.tolist(), (labels + noise).tolist(), Score(bounds=(0, 1))
        own, plain = (
            measured(e).metrics["mean_offset"]
            for e in (paired(*given, input=inputs), paired(*given))
        )
        return (own.high - own.low) / (plain.high - plain.low)

    assert widening(rng.normal(0, 0.05, 150).repeat(10)) == pytest.approx(10**0.5, rel=0.2)
    assert widening(rng.normal(0, 0.05, 1500)) == pytest.approx(1, rel=0.2)


def test_a_cluster_has_one_fold():
    rng = np.random.default_rng(0)
    passes, inputs = rng.random(200) < 0.5, [str(n // 5) for n in range(200)]
    labels, scores = np.where(passes, PASS, FAIL).tolist(), rng.normal(0.5 * passes).tolist()
    cuts = paired(labels, scores, pass_at="auto", input=inputs).cut.cuts.reshape(-1, 5)
    assert np.ptp(cuts) > 0
    assert not np.ptp(cuts, axis=1).any()


@pytest.mark.parametrize(("cluster_by", "parts_an_input"), [(None, 1), ("none", 2)])
def test_improve_keeps_a_cluster_in_one_part(cluster_by, parts_an_input):
    data, labels = labelled([PASS, FAIL] * 60, input=[str(n // 10) for n in range(120)])
    parts = split(
        select_items(data, labels, specs(cluster_by=cluster_by)[0]), labels, frozenset(), 0
    )
    inputs = [{item.input for item in part.items} for part in parts]
    assert (
        max(sum(each in part for part in inputs) for each in set.union(*inputs)) == parts_an_input
    )
    assert [len(part.items) for part in parts] == [40, 80]


@pytest.mark.parametrize("cells", [(13, 2, 2, 13), (19, 1, 2, 8), (40, 6, 7, 40), (80, 14, 20, 80)])
def test_the_advised_labels_are_about_the_fewest_that_settle_it(cells):
    times = 1 + measured(from_matrix(*cells)).more_labels / sum(cells)
    for share, is_settled in ((0.75, False), (1.25, True)):
        kappa = measured(from_matrix(*(round(share * times) * n for n in cells))).metrics["kappa"]
        assert (kappa.low >= 0.7 or kappa.high < 0.7) == is_settled


def test_pearson_has_a_sound_interval_on_a_tiny_part_of_the_scale():
    labels = [1, 2, 3, 4, 5] * 20
    found = measured(paired(labels, [3 + each / 100 for each in labels], ONE_TO_FIVE)).metrics
    assert found["pearson"].low > 0.9
    assert found["kappa"].value == 0


def votes_of(rng, items, skill):
    truth = rng.choice(COLOURS.classes, items)
    said = np.where(rng.random((4, items)) < skill, truth, rng.choice(COLOURS.classes, (4, items)))
    return truth.tolist(), said[0].tolist(), list(zip(*said[1:].tolist(), strict=True))


def test_the_alt_test_takes_its_allowance_and_states_it():
    labels, verdicts, votes = votes_of(np.random.default_rng(0), 200, skill=0.8)
    verdicts[:24] = ["grey"] * 24
    crowd, experts = (
        measured(paired(labels, verdicts, COLOURS, votes=votes), **settings).annotators
        for settings in ({}, {"alt_test_allowance": 0.2})
    )
    assert "does not pass the alt-test, with an allowance of 0.1" in crowd.finding
    assert "passes the alt-test, with an allowance of 0.2" in experts.finding


def test_annotators_who_agree_by_chance_make_the_alt_test_uninformative():
    rng = np.random.default_rng(0)
    for _ in range(20):
        labels, verdicts, votes = votes_of(rng, 300, skill=0)
        found = measured(paired(labels, verdicts, COLOURS, votes=votes), alt_test_allowance=0.2)
        assert found.annotators.uninformative
        assert "judge passes the" not in found.annotators.finding


@pytest.mark.parametrize(("scale", "labels"), [(COLOURS, ["red", "blue"]), (ONE_TO_FIVE, [1, 5])])
@pytest.mark.parametrize(("problem", "advantage"), [("off the scale", 0.75), ("call failed", 1)])
def test_an_answer_off_the_list_matches_nobody_in_the_alt_test(scale, labels, problem, advantage):
    labels = labels * 40
    verdicts = [judgments([None])[0]._replace(problem=problem)] * 20 + labels[20:]
    found = measured(paired(labels, verdicts, scale, votes=[(each,) * 3 for each in labels]))
    assert found.annotators.advantage_probability == advantage
