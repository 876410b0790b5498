import numpy as np
import pytest
from scipy.stats import binomtest

from judgecal.stats.drift import find_drift
from tests.stats.simulations import alarm_rate


@pytest.mark.parametrize(("items", "error_rate"), [(50, 0.3), (200, 0.1), (1000, 0.3)])
def test_a_steady_noisy_judge_raises_a_false_alarm_in_at_most_1_percent_of_runs(items, error_rate):
    rates = np.random.default_rng(1).uniform(0, 2 * error_rate, items)
    assert alarm_rate(rates, rates) <= 0.01


def test_errors_that_rise_from_5_to_20_percent_are_found_on_200_items():
    assert alarm_rate(np.full(200, 0.05), np.full(200, 0.2)) >= 0.95


def test_trading_strict_errors_for_lenient_ones_is_drift():
    drift = find_drift([-1] * 12 + [0] * 12, [0] * 12 + [1] * 12)
    assert (drift.direction, drift.worse, drift.better) == ("more lenient", 12, 0)


def test_p_is_the_exact_one_sided_sign_test():
    drift = find_drift([0] * 20 + [2.5] * 4, [1.5] * 20 + [0] * 4)
    assert drift.p == pytest.approx(binomtest(20, 24, alternative="greater").pvalue)


@pytest.mark.parametrize(
    ("before", "after"),
    [([1] * 30, [0] * 30), ([0] * 30, [None] * 30), ([None] * 30, [1] * 30), ([], [])],
)
def test_getting_better_and_unscored_items_are_not_drift(before, after):
    assert find_drift(before, after) is None
