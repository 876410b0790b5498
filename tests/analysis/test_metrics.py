import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn import metrics as sk

from judgecal.analysis.comparison import compare
from judgecal.core.judgments import Judgment
from judgecal.results.validation import Validation
from judgecal.scales.binary import BINARY
from judgecal.scales.score import Score
from judgecal.scales.words import FAIL, PASS, TIE, A, B
from tests.analysis.helpers import (
    COLOURS,
    ONE_TO_FIVE,
    PAIRWISE,
    from_matrix,
    measured,
    paired,
    values,
)


def test_the_worked_example():
    found = measured(from_matrix(109, 18, 15, 58))
    assert list(values(found)) == ["kappa", "accuracy", "precision", "recall", "f1", "tpr", "tnr"]
    expected = [0.647, 0.835, 0.858, 0.879, 0.869, 0.879, 0.763]
    assert [round(value, 3) for value in values(found).values()] == expected
    assert (found.dataset.human_pass_rate, found.dataset.judge_pass_rate) == (0.62, 0.635)
    assert found.confusion.model_dump() == {"tp": 109, "fp": 18, "fn": 15, "tn": 58}


@pytest.mark.parametrize("seed", range(5))
def test_classes_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    human, judge = rng.choice([PASS, FAIL], (2, 70), p=(0.7, 0.3)).tolist()
    tpr, tnr = sk.recall_score(human, judge, labels=[PASS, FAIL], average=None)
    assert values(measured(paired(human, judge))) == pytest.approx(
        {
            "kappa": sk.cohen_kappa_score(human, judge),
            "accuracy": sk.accuracy_score(human, judge),
            "precision": sk.precision_score(human, judge, pos_label=PASS),
            "f1": sk.f1_score(human, judge, pos_label=PASS),
            **{"recall": tpr, "tpr": tpr, "tnr": tnr},
        }
    )
    human, judge = rng.choice(COLOURS.classes, (2, 70)).tolist()
    found = measured(paired(human, judge, COLOURS))
    assert values(found)["kappa"] == pytest.approx(sk.cohen_kappa_score(human, judge))
    matrix = sk.confusion_matrix(human, judge, labels=COLOURS.classes)
    assert np.array_equal(found.matrix.counts, matrix)
    assert [it.value for it in found.matrix.recall] == pytest.approx(
        matrix.diagonal() / matrix.sum(axis=1)
    )


@pytest.mark.parametrize(
    ("low", "high", "step"), [(1, 5, 1), (1, 10, 1), (0, 100, 1), (-3, 3, 1), (0, 1, 0.1)]
)
def test_scores_agree_with_scipy_and_are_rounded_for_kappa_only(low, high, step):
    rng = np.random.default_rng(0)
    human = rng.uniform(low, high, 150)
    judge = np.clip(rng.normal(human, (high - low) / 4), low, high)
    found = measured(paired(human.tolist(), judge.tolist(), Score(bounds=(low, high))))
    steps = np.round(np.stack([human, judge]) / step).astype(int)
    assert values(found) == pytest.approx(
        {
            "kappa": sk.cohen_kappa_score(*steps, weights="quadratic", labels=range(-3, 101)),
            "spearman": stats.spearmanr(human, judge).statistic,
            "pearson": stats.pearsonr(human, judge).statistic,
            "mae": sk.mean_absolute_error(human, judge),
            "mean_offset": np.mean(judge - human),
            "ks_distance": stats.ks_2samp(human, judge, method="asymp").statistic,
        }
    )
    assert len(found.matrix.classes) <= 11
    assert np.sum(found.matrix.counts) == 150


def test_halves_round_up():
    assert values(measured(paired([1.5, 2.5, 3.5], [2, 3, 4], ONE_TO_FIVE)))["kappa"] == 1
    found = measured(paired([0.15, 0.35, 0.95], [0.2, 0.4, 1], Score(bounds=(0, 1))))
    assert (values(found)["kappa"], found.matrix.classes) == (1, ("0.2", "0.4", "1"))


@pytest.mark.parametrize("times", [1, 3, 7, 1001])
def test_a_kappa_on_the_threshold_is_exact(times):
    given = from_matrix(17 * times, 3 * times, 3 * times, 17 * times)
    found = measured(given)
    assert values(found)["kappa"] == found.worst_case["kappa"] == 0.7
    scores = paired((1 + 3 * given.human).tolist(), (1 + 3 * given.verdicts).tolist(), ONE_TO_FIVE)
    assert values(measured(scores))["kappa"] == 0.7


def test_a_reply_with_no_verdict_is_not_a_fail():
    found = measured(paired([PASS, PASS, FAIL, FAIL], [PASS, None, FAIL, FAIL]))
    assert (found.items, found.scored, found.unscored) == (4, 3, 1)
    assert (values(found)["tpr"], found.confusion.fn) == (1, 0)
    assert found.unscored_reasons == {"no verdict": 1}
    assert found.worst_case == {"kappa": 0.5, "tpr": 0.5, "tnr": 1}


def test_one_class_leaves_kappa_undefined():
    found = measured(from_matrix(4, 0, 0, 0), bootstrap=50)
    assert (found.metrics["kappa"], found.metrics["tnr"]) == (None, None)
    assert (found.bootstrap.metrics["kappa"], found.bootstrap.undefined) == (None, 50)


def test_a_judge_that_passes_everything_has_kappa_zero():
    found = measured(from_matrix(3, 1, 0, 0), bootstrap=2000)
    assert [values(found)[name] for name in ("accuracy", "tnr", "kappa")] == [0.75, 0, 0]
    assert found.bootstrap.undefined / 2000 == pytest.approx(0.75**4 + 0.25**4, abs=0.03)


def test_a_perfect_judge_on_few_items_is_not_certain():
    assert measured(from_matrix(10, 0, 0, 10)).metrics["kappa"].low < 0.8


def test_equal_distributions_are_not_told_apart():
    found = measured(paired([1, 2, 3, 4, 5] * 20, [2, 1, 3, 5, 4] * 19 + [3] * 5, ONE_TO_FIVE))
    assert found.metrics["ks_distance"].low == 0 < found.metrics["ks_distance"].value


def test_examples_in_the_prompt_are_left_out_and_count_as_wrong_at_worst():
    found = measured(paired([PASS, PASS, FAIL, FAIL], [PASS, PASS, FAIL, None], shown=[0, 3]))
    assert (found.scored, found.unscored, found.in_prompt) == (2, 0, ("0", "3"))
    assert found.worst_case == {"kappa": 0, "tpr": 0.5, "tnr": 0.5}
    assert found.disagreements == ()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("scale", [BINARY, PAIRWISE, COLOURS, ONE_TO_FIVE])
def test_no_verdicts_give_a_lower_kappa_than_the_worst_case(scale, seed):
    options = scale.classes or (1, 2, 3, 4, 5)
    rng = np.random.default_rng(seed)
    human = [*options * 3, *rng.choice(options, 12, p=rng.dirichlet([1] * len(options))).tolist()]
    human += rng.choice(options, 3).tolist()
    given = paired(human, [*human[:-3], None, None, None], scale)
    lowest = min(
        given.scale.kappa(given.human, given.scale.encode([*human[:-3], *rest]))(
            np.ones((len(human), 1))
        )
        for rest in itertools.product(options, repeat=3)
    )
    assert measured(given).worst_case["kappa"] == pytest.approx(lowest[0])


def test_pairs_use_the_files_order_and_map_the_other_back():
    labels, first, second = [A, A, B, B, TIE, A], [A, A, B, A, TIE, A], [B, A, A, A, TIE, None]
    found = measured(paired(labels, first, PAIRWISE, swapped=second))
    assert values(found) == pytest.approx(
        {"kappa": 5 / 7, "accuracy": 5 / 6, "accuracy_both_orders": 0.8, "consistency": 0.6}
    )
    assert (found.orders.first_twice, found.orders.second_twice, found.orders.right) == (2, 0, 9)
    assert "1 of the 6 scored pairs" in found.warnings[0]


def test_the_bootstrap_stands_beside_the_intervals_unless_quick():
    given = paired([1, 2, 4, 5] * 10, [1, 3, 4, 4, 2] * 8, ONE_TO_FIVE)
    plain, resampled = measured(given), measured(given, bootstrap=200)
    assert resampled.metrics == plain.metrics
    assert values(resampled.bootstrap) == values(plain)
    assert plain.bootstrap is measured(given, bootstrap=200, quick=True).bootstrap is None


def test_the_order_of_the_items_changes_no_metric():
    human, judge = np.random.default_rng(0).integers(1, 6, (2, 80)).tolist()
    forwards, backwards = (
        measured(paired(human[::way], judge[::way], ONE_TO_FIVE), bootstrap=99) for way in (1, -1)
    )
    assert (forwards.metrics, forwards.bootstrap) == (backwards.metrics, backwards.bootstrap)


def test_latency():
    timed = [Judgment(PASS, latency=seconds) for seconds in (1, 2, 9)]
    assert measured(paired([PASS, PASS, FAIL], timed)).latency.median == 2


@st.composite
def any_judgments(draw):
    fractions = Score(bounds=(0, 1))
    scale = draw(st.sampled_from([BINARY, PAIRWISE, COLOURS, ONE_TO_FIVE, fractions]))
    label = st.sampled_from(scale.classes) if scale.classes else st.floats(*scale.bounds)
    labels = draw(st.lists(label, min_size=1, max_size=3))
    size = draw(st.sampled_from([1, 2, 12, 45]))
    rng = draw(st.randoms(use_true_random=True))

    def answers():
        return rng.choices(draw(st.lists(label | st.none(), min_size=1, max_size=3)), k=size)

    sides = 2 if scale == PAIRWISE else 1
    lengths = draw(st.sampled_from([[0], [1, 1, 1, 9], range(99)]))
    return paired(
        rng.choices(labels, k=size),
        answers(),
        scale,
        swapped=answers() if scale == PAIRWISE else None,
        shown=draw(st.sets(st.integers(0, 1))),
        input=["q" * rng.choice(lengths) for _ in range(size)],
        outputs=[tuple("a" * rng.choice(lengths) for _ in range(sides)) for _ in range(size)],
        votes=list(zip(answers(), answers(), strict=True)),
    )


@settings(derandomize=True, deadline=None, max_examples=200)
@given(any_judgments())
def test_any_judgments_gives_a_sound_result(given):
    found = measured(given, bootstrap=20)
    assert Validation.model_validate_json(found.model_dump_json()) == found
    assert found.scored + found.unscored + len(found.in_prompt) == found.items
    for each in filter(None, [*found.metrics.values(), *found.bootstrap.metrics.values()]):
        assert found.scored
        assert each.low <= each.value <= each.high
    same = compare(given, given, found, seed=0)
    assert (same.outcome, same.changes) == ("NO_CLEAR_CHANGE", ())
    assert (same.kappa_delta and same.kappa_delta.value) == (found.metrics["kappa"] and 0)
