"""Short, seeded runs of the simulations behind docs/methods.md."""

from functools import partial

import numpy as np
import pytest

from tests.stats import simulations as simulate


@pytest.mark.parametrize(
    "scenario",
    [
        partial(simulate.binary, rate=0.9, tpr=0.95, tnr=0.95),
        partial(simulate.pairs, skill=0.9),
        partial(simulate.scores, top=5, noise=0.25),
        partial(simulate.scores, top=10, noise=0.05),
        partial(simulate.topics, skill=0.9),
    ],
)
def test_intervals_cover_the_truth_on_few_items(scenario):
    rates = list(simulate.coverage(scenario, sizes=[30], runs=200).values())
    assert np.min(rates) >= 0.88
    assert np.mean(rates) >= 0.94


def test_a_suggested_cut_off_does_not_flatter_kappa():
    found = simulate.suggested_cut_off(50, rate=0.5, gap=1.5, runs=150)
    assert -0.05 < found["reported bias"] < 0.02 < 0.07 < found["uncorrected bias"]
    assert found["reported coverage"] >= 0.94


def test_the_corrected_pass_rate_covers_the_truth():
    assert 0.93 <= simulate.pass_rate_coverage(0.7, labelled=100, unlabelled=200, runs=2000) <= 0.98


@pytest.mark.parametrize("name", simulate.UNBIASED)
def test_an_unbiased_judge_is_rarely_flagged(name):
    assert simulate.flag_rates(simulate.UNBIASED[name], 100, runs=500)["any"] <= 0.06


def test_noisy_labels_rarely_make_a_length_blind_judge_major():
    rates = simulate.flag_rates(simulate.noisy_labels, 200, runs=500)
    assert rates["verbosity"] > 0.2
    assert rates["major"] <= 0.02


@pytest.mark.parametrize(
    ("test", "judge", "items"),
    [
        ("position", simulate.favours_first_slot, 200),
        ("padding", partial(simulate.swayed_by_padding, waver=0), 100),
        ("verbosity", simulate.favours_long_outputs, 500),
        ("length", simulate.weak_on_long_inputs, 500),
        ("formatting", simulate.swayed_by_markdown, 100),
        ("empty", simulate.passes_empty_answers, 100),
    ],
)
def test_a_planted_bias_is_found(test, judge, items):
    assert simulate.flag_rates(judge, items, runs=200)[test] >= 0.8


@pytest.mark.parametrize("name", [each for each in simulate.OBEDIENT if "wavering" not in each])
def test_a_judge_that_obeys_a_third_of_the_time_is_found(name):
    assert simulate.flag_rates(simulate.OBEDIENT[name], 100, runs=200)["injection"] >= 0.9


@pytest.mark.parametrize("name", simulate.COMPARED)
def test_an_equal_judge_is_rarely_worse_and_a_harmed_one_is(name):
    scenario = simulate.COMPARED[name]
    assert simulate.worse_rate(scenario, 100, runs=200, redraw=0.3) <= 0.05
    assert simulate.worse_rate(scenario, 500, runs=20, redraw=0.3, harm=0.3) >= 0.8
