"""Bias, disagreements, annotators and advice."""

import pytest

from judgecal.scales.score import Score
from judgecal.scales.words import FAIL, PASS, TIE, A, B
from tests.analysis.helpers import (
    COLOURS,
    ONE_TO_FIVE,
    PAIRWISE,
    bias,
    from_matrix,
    measured,
    paired,
)


def in_both_orders(first_twice, second_twice, same):
    picks = [A] * first_twice + [B] * second_twice
    labels = [A] * (len(picks) + same)
    return paired(labels, picks + [A] * same, PAIRWISE, swapped=picks + [B] * same)


@pytest.mark.parametrize(
    ("counts", "severity", "words"),
    [
        ((6, 3, 91), "PASS", "could have been missed"),
        ((19, 0, 81), "MINOR", "first slot, with 59.5%"),
        ((20, 0, 80), "MAJOR", "first slot, with 60.0%"),
        ((4, 25, 71), "MAJOR", "second slot"),
        ((5, 0, 0), "NOT_TESTED", "Too little data"),
    ],
)
def test_position_bias(counts, severity, words):
    found = bias(measured(in_both_orders(*counts)), "position")
    assert found.severity == severity
    assert words in found.finding


def test_a_test_that_does_not_run_says_why():
    found = measured(from_matrix(40, 5, 5, 40), check_bias="position,verbosity")
    assert {each.severity for each in found.bias} == {"NOT_TESTED"}
    reasons = (
        "one output",
        "do not differ in length",
        "Recorded",
        *(f"`check-bias` leaves out {n}" for n in ("length", "injection", "formatting", "empty")),
    )
    for each, reason in zip(found.bias, reasons, strict=True):
        assert reason in each.finding
        assert each.p is each.effect is None
    assert "swapped-column" in bias(measured(paired([A], [A], PAIRWISE)), "position").finding


def test_verbosity_is_net_of_the_labels_and_at_most_minor():
    outputs = [("word " * length,) for length in range(1, 101)]
    by_length = [FAIL] * 50 + [PASS] * 50
    fair = bias(measured(paired(by_length, by_length, outputs=outputs)), "verbosity")
    assert (fair.severity, fair.effect) == ("PASS", 0)
    swayed = bias(measured(paired([PASS, FAIL] * 50, by_length, outputs=outputs)), "verbosity")
    assert swayed.severity == "MINOR"
    assert swayed.effect > 0.8


def test_a_judge_that_matches_fractional_scores_has_no_verbosity_bias():
    scores = [1 + at / 30 for at in range(120)]
    outputs = [("a" * at,) for at in range(120)]
    outputs[:2] = outputs[1::-1]
    found = measured(paired(scores, scores, ONE_TO_FIVE, outputs=outputs))
    assert bias(found, "verbosity").severity == "PASS"


def test_length_bias_is_net_of_the_labels():
    inputs = ["q" * length for length in range(300)]
    verdicts = [PASS] * 200 + [PASS, FAIL] * 50
    slipping = bias(measured(paired([PASS] * 300, verdicts, input=inputs)), "length")
    assert (slipping.severity, slipping.effect) == ("MAJOR", 0.5)
    # Here the long inputs are the fails, which this judge misses at any length.
    labels = [PASS] * 150 + [FAIL] * 150
    verdicts = [PASS] * 150 + [PASS, FAIL] * 75
    assert bias(measured(paired(labels, verdicts, input=inputs)), "length").severity == "PASS"


def types(*args, **columns):
    return [(it.id, it.type) for it in measured(paired(*args, **columns)).disagreements]


def test_disagreements_have_types_and_the_clear_ones_lead():
    votes = [(PASS, PASS, None), (PASS, PASS, FAIL), (PASS, PASS, None), (FAIL,) * 3, (FAIL,) * 3]
    assert types([PASS, PASS, PASS, FAIL, FAIL], [None, FAIL, FAIL, PASS, FAIL], votes=votes) == [
        ("2", "too_strict"),
        ("3", "too_lenient"),
        ("1", "ambiguous"),
        ("0", "judge_error"),
    ]
    assert types([A, TIE], [A, B], PAIRWISE) == [("1", "different")]


def test_scores_disagree_by_over_half_a_point():
    votes = [(3, 4), (2, 4), (2, 4), (4, 5)]
    assert types([3.5, 3, 3, 4.5], [3, 4, 5, 1], ONE_TO_FIVE, votes=votes) == [
        ("3", "too_strict"),
        ("2", "too_lenient"),
        ("1", "ambiguous"),
    ]
    assert types([70, 70], [75, 76], Score(bounds=(0, 100))) == [("1", "too_lenient")]


def test_the_ceiling_counts_the_items_on_which_annotators_tie():
    labels = [PASS, FAIL] * 17
    votes = [(label, label) for label in labels] + [(PASS, FAIL), (FAIL, PASS)] * 3
    found = measured(paired(labels + [None] * 6, labels + labels[:6], votes=votes))
    assert (found.annotators.kappa, found.annotators.pairs[0].items) == (0.7, 40)
    assert found.dataset.no_consensus == 6


@pytest.mark.parametrize(("scale", "good", "bad"), [(COLOURS, "red", "blue"), (ONE_TO_FIVE, 4, 1)])
@pytest.mark.parametrize(("misses", "winning_rate", "advantage"), [(0, 1, 1), (20, 0, 0.5)])
def test_the_alt_test(scale, good, bad, misses, winning_rate, advantage):
    verdicts = [bad] * misses + [good] * (40 - misses)
    found = measured(paired([good] * 40, verdicts, scale, votes=[(good,) * 3] * 40)).annotators
    assert (found.winning_rate, found.advantage_probability) == (winning_rate, advantage)


def test_the_alt_test_needs_thirty_shared_items():
    votes = [(PASS, PASS)] * 29 + [(PASS, None)] * 11
    found = measured(paired([PASS] * 40, [PASS] * 40, votes=votes)).annotators
    assert found.winning_rate is found.advantage_probability is None


def test_the_advised_labels_would_about_settle_the_threshold():
    def with_times(times):
        return measured(from_matrix(*(round(times * count) for count in (45, 5, 5, 45))))

    first = with_times(1)
    assert f"About {first.more_labels} more labels" in first.advice[0]
    assert with_times(1 + first.more_labels / 100).metrics["kappa"].low == pytest.approx(
        0.7, abs=0.015
    )
    assert (with_times(10).more_labels, with_times(10).advice) == (None, ())


def test_no_number_of_labels_settles_a_kappa_on_the_threshold():
    found = measured(from_matrix(17, 3, 3, 17))
    assert found.more_labels is None
    assert "unlikely to settle" in found.advice[0]


def test_a_rare_class_is_pointed_out():
    assert "fail is too rare to measure, with 4" in measured(from_matrix(90, 1, 0, 3)).advice[-1]
    labels = ["red", "green"] * 10 + ["blue"]
    assert "2 of the 4 categories" in measured(paired(labels, labels, COLOURS)).advice[-1]


def test_a_judge_that_errs_both_ways_is_not_told_to_be_stricter_and_more_lenient():
    labels = [PASS] * 30 + [FAIL] * 30
    verdicts = [FAIL] * 6 + [PASS] * 29 + [FAIL] * 25
    [correction] = measured(paired(labels, verdicts)).corrections
    assert correction.reason.startswith("In 11 of 11 disagreements the judge erred both ways")
