import pytest

from judgecal.analysis.pass_rate import correct_pass_rate
from judgecal.errors import InputError
from judgecal.scales.words import FAIL, PASS
from tests.analysis.helpers import ONE_TO_FIVE, from_matrix, measured, paired


def corrected(passes, fails, unscored=0, matrix=(90, 20, 10, 80)):
    verdicts = [PASS] * passes + [FAIL] * fails + [None] * unscored
    return correct_pass_rate(measured(from_matrix(*matrix)), verdicts, max_unscored=0.2)


def test_the_rate_is_corrected_for_the_judges_errors():
    rate = corrected(760, 240)
    assert (rate.judged.value, rate.tpr.value, rate.tnr.value) == (0.76, 0.9, 0.8)
    assert rate.corrected.value == pytest.approx(0.8)
    assert rate.corrected.high - rate.corrected.low > 2 * (rate.judged.high - rate.judged.low)
    assert "76.0% of these items and 55.0% of the labelled ones" in rate.warnings[0]
    assert corrected(560, 440).warnings == ()


def test_unscored_items_are_left_out_and_bounded():
    rate = corrected(76, 24, unscored=25)
    assert (rate.items, rate.unscored, rate.judged.value) == (125, 25, 0.76)
    assert "58.3% or 86.9%" in rate.warnings[0]


@pytest.mark.parametrize(("passes", "expected"), [(92, 1), (17, 0)])
def test_a_rate_just_past_what_the_errors_explain_is_cut_off_with_a_warning(passes, expected):
    rate = corrected(passes, 100 - passes)
    assert rate.corrected.value == expected
    assert "cut off" in rate.warnings[0]


@pytest.mark.parametrize("matrix", [(11, 9, 9, 11), (20, 80, 80, 20), (500, 0, 0, 0)])
def test_a_judge_that_is_not_clearly_better_than_chance_is_refused(matrix):
    with pytest.raises(InputError, match="better than chance"):
        corrected(50, 50, matrix=matrix)


def test_other_kinds_and_no_verdicts_are_refused():
    with pytest.raises(InputError, match="pass/fail judge"):
        correct_pass_rate(measured(paired([1, 5], [1, 5], ONE_TO_FIVE)), [PASS], 0)
    with pytest.raises(InputError, match="3 of the 3 items"):
        corrected(0, 0, unscored=3)
