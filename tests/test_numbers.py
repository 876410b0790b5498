import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from judgecal.core import numbers


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        (numbers.figure(0.64712, 0.7), "0.647"),
        (numbers.figure(0.6996, 0.7), "0.6996"),
        (numbers.figure(0.70004, 0.7), "0.70004"),
        (numbers.figure(0.7, 0.7), "0.700"),
        (numbers.figure(-0.0001), "0.000"),
        (numbers.figure(-0.0001, 0, sign="+"), "-0.0001"),
        (numbers.figure(None), "undefined"),
        (numbers.exact(0.7), "0.70"),
        (numbers.exact(0.675), "0.675"),
        (numbers.percent(0.99996), "99.996%"),
        (numbers.percent(1.0), "100.0%"),
        (numbers.percent(0.57, 0.57), "57.0%"),
        (numbers.p_value(0.0499), "p = 0.0499"),
        (numbers.p_value(1e-9), "p < 0.001"),
        (numbers.money(0.00002), "0.00002 USD"),
        (numbers.money(12.3), "12.30 USD"),
        (numbers.count(1, "item"), "1 item"),
        (numbers.count(1200, "item"), "1,200 items"),
    ],
)
def test_known_values(written, expected):
    assert written == expected


@settings(derandomize=True, max_examples=300)
@given(st.integers(-10_000, 10_000), st.integers(-(10**6), 10**6))
def test_a_figure_stays_on_its_side_of_the_threshold(ten_thousandths, billionths):
    threshold = ten_thousandths / 10_000
    value = threshold + billionths / 10**9
    shown = float(numbers.figure(value, threshold))
    assert (shown < threshold, shown > threshold) == (value < threshold, value > threshold)
