import pytest

from tests.shortlist.ladders import LABELLINGS, LADDERS, picks


@pytest.mark.parametrize("ladder", ["5", "10"])
def test_the_pick_is_rarely_under_the_threshold(ladder):
    found = picks(LADDERS[ladder], LABELLINGS["even"], 300, runs=100)
    assert found["wrong"] <= 0.05 < 0.3 < found["wrong by kappa alone"]
    assert found["named"] > 0.95


@pytest.mark.parametrize("labelling", ["even", "chosen-perfectly", "scores"])
def test_nor_is_one_picked_where_all_are_just_under(labelling):
    assert picks(LADDERS["10 just under"], LABELLINGS[labelling], 100, runs=120)["wrong"] <= 0.05
