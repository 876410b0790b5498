"""The rules, through the whole measurement: from tables of scores to a regime."""

import statistics

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgecal.probing.items import ProbeItems
from judgecal.probing.measure import measure_probe
from judgecal.probing.run import ProbeRun
from judgecal.results.probe import RULES


def measure(table, scale=(1, 10)):
    texts = [f"item {number}" for number in range(len(table[0]))]
    items = ProbeItems(name="test", scale_min=scale[0], scale_max=scale[1], items=texts)
    return measure_probe(items, [ProbeRun(tuple(row)) for row in table])


def steady(counts, scale=(1, 10)):
    """Two equal runs, with so many items at each score."""
    row = [score for score, count in counts.items() for _ in range(count)]
    return measure([row, row], scale)


@pytest.mark.parametrize(
    ("counts", "regime"),
    [
        ({9: 25, 5: 75}, "INFLATION_LIKELY"),
        ({9: 24, 5: 76}, "AMBIGUOUS"),
        ({8: 25, 5: 75}, "AMBIGUOUS"),
        ({9: 25, 2: 4, 5: 71}, "INFLATION_LIKELY"),
        ({9: 25, 2: 5, 5: 70}, "CALIBRATED"),
        ({2: 25, 6: 75}, "DEFLATION_LIKELY"),
        ({2: 24, 6: 76}, "AMBIGUOUS"),
        ({3: 25, 6: 75}, "AMBIGUOUS"),
        ({2: 25, 9: 4, 6: 71}, "DEFLATION_LIKELY"),
        ({2: 25, 9: 5, 6: 70}, "CALIBRATED"),
        ({7: 100}, "PICKS_A_NUMBER"),
        ({6: 50, 8: 50}, "PICKS_A_NUMBER"),
        ({5: 50, 8: 50}, "AMBIGUOUS"),
        ({10: 100}, "INFLATION_LIKELY"),
        ({1: 100}, "DEFLATION_LIKELY"),
        ({2: 5, 7: 95}, "CALIBRATED"),
        ({2: 5, 6: 95}, "AMBIGUOUS"),
        ({2: 4, 7: 96}, "AMBIGUOUS"),
        ({2: 5, 9: 34, 5: 61}, "CALIBRATED"),
        ({2: 5, 9: 35, 5: 60}, "AMBIGUOUS"),
    ],
)
def test_each_rule_at_its_boundary(counts, regime):
    assert steady(counts).regime == regime


def test_jittery_starts_at_a_standard_deviation_of_two_and_a_half():
    on_it, under = (10, 10, 10, 5), (10, 10, 9, 5)
    assert statistics.stdev(on_it) == 2.5
    assert measure(list(zip(*[on_it] * 20, strict=True))).regime == "JITTERY"
    assert measure(list(zip(*[on_it] * 19, under, strict=True))).regime == "INFLATION_LIKELY"


def test_float_error_does_not_move_a_score_off_the_boundary():
    # Deviations of 7/3, 7/3, 7/3 and 3 average exactly 2.5, but none of the thirds is a float.
    columns = [(1,) * 8 + (8,)] * 3 + [(1,) * 8 + (10,)]
    probe = measure(list(zip(*columns, strict=True)))
    assert (probe.regime, probe.aggregate.mean_per_item_std) == ("JITTERY", 2.5)


@pytest.mark.parametrize(
    ("scale", "counts", "regime"),
    [
        ((1, 5), {1: 2, 2: 2, 3: 2, 4: 2, 5: 2}, "CALIBRATED"),
        ((1, 5), {3: 5, 4: 5}, "AMBIGUOUS"),
        ((1, 5), {4: 10}, "PICKS_A_NUMBER"),
        ((1, 5), {3: 3, 5: 1}, "INFLATION_LIKELY"),
        ((-2, 2), {-2: 1, 0: 3}, "DEFLATION_LIKELY"),
        ((0, 100), {89: 1, 50: 3}, "INFLATION_LIKELY"),
        ((0, 100), {88: 1, 50: 3}, "AMBIGUOUS"),
        ((0, 99), {88: 1, 50: 3}, "INFLATION_LIKELY"),
        ((0, 99), {11: 1, 50: 3}, "DEFLATION_LIKELY"),
        ((0, 99), {12: 1, 50: 3}, "AMBIGUOUS"),
        ((0, 99), {41: 2, 63: 2}, "PICKS_A_NUMBER"),
        ((0, 99), {41: 2, 64: 2}, "AMBIGUOUS"),
        ((0, 99), {7: 1, 62: 9}, "CALIBRATED"),
        ((0, 99), {7: 1, 61: 9}, "AMBIGUOUS"),
    ],
)
def test_other_scales_are_mapped_first(scale, counts, regime):
    assert steady(counts, scale).regime == regime


def test_small_noise_on_a_fine_scale_is_not_jitter():
    probe = measure([[2, 30, 50, 92], [8, 36, 56, 98]], (0, 100))
    assert probe.regime == "CALIBRATED"
    assert probe.aggregate.mean_per_item_std == pytest.approx(4.243, abs=0.001)
    assert probe.shape.mean_per_item_std == pytest.approx(0.382, abs=0.001)


tables = st.lists(st.lists(st.integers(1, 10), min_size=4, max_size=4), min_size=2, max_size=5)


@settings(derandomize=True, deadline=None)
@given(tables, st.integers(1, 11), st.integers(-50, 50))
def test_stretching_the_scale_changes_nothing(table, factor, shift):
    stretched = [[score * factor + shift for score in row] for row in table]
    plain, other = measure(table), measure(stretched, (factor + shift, 10 * factor + shift))
    assert (other.regime, other.tracks_items) == (plain.regime, plain.tracks_items)
    assert other.aggregate.across_runs.floor_rate == plain.aggregate.across_runs.floor_rate
    assert other.aggregate.across_runs.ceiling_rate == plain.aggregate.across_runs.ceiling_rate


def test_the_rules_read_as_they_decide():
    assert [(rule.regime, rule.condition) for rule in RULES] == [
        ("JITTERY", "mean per-item standard deviation ≥ 2.5"),
        ("INFLATION_LIKELY", "ceiling rate ≥ 0.25 and floor rate < 0.05"),
        ("DEFLATION_LIKELY", "floor rate ≥ 0.25 and ceiling rate < 0.05"),
        ("PICKS_A_NUMBER", "range ≤ 2"),
        ("CALIBRATED", "range ≥ 5 and floor rate ≥ 0.05 and ceiling rate < 0.35"),
        ("AMBIGUOUS", "none of the above"),
    ]
