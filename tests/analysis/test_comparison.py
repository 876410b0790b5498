import pytest

from judgecal.analysis.comparison import compare
from judgecal.scales.words import FAIL, PASS
from tests.analysis.helpers import ONE_TO_FIVE, measured, paired, values

BALANCED = [PASS, FAIL] * 100


def compared(baseline, candidate):
    return compare(baseline, candidate, measured(baseline), seed=0)


def missing(wrong, labels=BALANCED, unscored=(), **options):
    other = {PASS: FAIL, FAIL: PASS}
    verdicts = [other[label] if at in wrong else label for at, label in enumerate(labels)]
    return paired(
        labels, [None if at in unscored else v for at, v in enumerate(verdicts)], **options
    )


@pytest.mark.parametrize(
    ("broken", "fixed", "outcome"),
    [(12, 7, "NO_CLEAR_CHANGE"), (3, 0, "NO_CLEAR_CHANGE"), (20, 4, "WORSE"), (4, 20, "BETTER")],
)
def test_outcome(broken, fixed, outcome):
    baseline, candidate = missing(range(fixed)), missing(range(50, 50 + broken))
    found = compared(baseline, candidate)
    assert (found.outcome, len(found.broken), len(found.fixed)) == (outcome, broken, fixed)
    before, after = values(measured(baseline)), values(measured(candidate))
    for name in ("kappa", "tpr", "tnr"):
        assert getattr(found, f"{name}_delta").value == pytest.approx(after[name] - before[name])


def test_the_same_count_is_worse_when_it_falls_on_a_rare_class():
    labels = [FAIL] * 16 + [PASS] * 184
    assert compared(missing(range(50, 57), labels), missing(range(12), labels)).outcome == "WORSE"


def test_identical_judges_still_leave_a_drop_that_cannot_be_ruled_out():
    delta = compared(missing(range(9)), missing(range(9))).kappa_delta
    assert delta.low < delta.value == 0 < delta.high


def test_only_items_that_both_scored_and_neither_shows_are_compared():
    found = compared(
        missing([0, 1, 2], unscored=[3], shown=[0]), missing([3], unscored=[2], shown=[1])
    )
    assert (found.paired, found.kappa_delta.value, found.changes) == (196, 0, ())


def test_declining_to_answer_shows_in_the_worst_case():
    found = compared(missing([]), missing([], unscored=range(10)))
    assert (found.outcome, found.kappa_delta.value) == ("NO_CLEAR_CHANGE", 0)
    assert found.worst_case.value == pytest.approx(-0.1)
    assert found.worst_case.high < 0


def test_judges_with_no_item_in_common_have_no_change():
    found = compared(missing([]), missing([], unscored=range(200)))
    assert (found.outcome, found.paired, found.kappa_delta) == ("NO_CLEAR_CHANGE", 0, None)


def test_a_score_is_fixed_or_broken_when_its_error_moves_by_over_half_a_point():
    labels = [3, 3, 5, 3, 1]
    found = compared(
        paired(labels, [3, 2, 4, 3, 4], ONE_TO_FIVE),
        paired(labels, [4, 4, 1, 3.5, 2], ONE_TO_FIVE),
    )
    assert (found.broken, found.fixed) == (("2", "0"), ("4",))
    assert (found.changes[0].baseline_verdict, found.changes[0].verdict) == (4, 1)
