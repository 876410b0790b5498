"""The tests on slices against references, and quick runs of the simulations in docs/methods.md."""

import numpy as np
import pytest
from scipy import stats

from judgecal.stats.slices import ExactTests, Tally, coin_test, tally, tarone
from tests.stats import slice_simulations as simulate

UP_TO_80 = {name: kind for name, kind in simulate.KINDS.items() if "90%" not in name}


def counts(*strata):
    return Tally(*(np.array([each]) for each in zip(*strata, strict=True)))


@pytest.mark.parametrize("cells", [(20, 9, 115, 8), (3, 0, 4, 4), (4000, 480, 9000, 900)])
def test_one_stratum_is_fishers_test(cells):
    items, misses, others, other_misses = cells
    table = [[misses, items - misses], [other_misses, others - other_misses]]
    expected = stats.fisher_exact(table, alternative="greater").pvalue
    assert ExactTests(20_000).p_value(counts(cells), 0) == pytest.approx(expected, rel=1e-6)


def test_strata_add_up_as_independent_draws():
    first, second = stats.hypergeom(30, 8, 10), stats.hypergeom(12, 3, 5)
    expected = sum(first.pmf(k) * second.sf(7 - k - 1) for k in range(9))
    both, exact = counts((10, 5, 20, 3), (5, 2, 7, 1)), ExactTests(42)
    assert exact.p_value(both, 0) == pytest.approx(expected)
    assert exact.least_p_values(both) == pytest.approx(first.pmf(8) * second.pmf(3))


def test_a_cluster_counts_once_inside_a_slice_and_once_outside():
    rng = np.random.default_rng(0)
    slices, strata, clusters = (rng.integers(size, size=200) for size in (4, 3, 60))
    missed = rng.random(200) < 0.3
    found = tally(slices, strata, missed, clusters, (4, 3))
    for code in range(4):
        for side, items, misses in ((slices == code, *found[:2]), (slices != code, *found[2:])):
            firsts = list({clusters[at]: at for at in np.flatnonzero(side)[::-1]}.values())
            assert items[code].tolist() == np.bincount(strata[firsts]).tolist()
            assert misses[code].tolist() == np.bincount(strata[firsts], missed[firsts]).tolist()


def test_only_a_test_that_could_be_significant_shares_the_level():
    assert tarone([1e-9] * 10, 0.05) == 0.005
    assert tarone([1e-9, 1e-9, 0.03, 1, 1], 0.05) == 0.025


@pytest.mark.parametrize("tosses", [(9, 1), (560, 470)])
def test_the_sign_test(tosses):
    expected = stats.binomtest(tosses[0], sum(tosses), alternative="greater").pvalue
    assert coin_test(*tosses) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("clustered", [False, True])
def test_the_scan_raises_few_false_alarms(clustered):
    rates = [simulate.false_alarms(k, 80, clustered=clustered) for k in simulate.KINDS.values()]
    assert np.mean(rates) <= 0.05


@pytest.mark.parametrize("kind", UP_TO_80.values(), ids=UP_TO_80)
def test_the_scan_finds_a_slice_in_which_the_judge_always_says_the_same(kind):
    assert simulate.found(kind, 60) >= 0.85


@pytest.mark.parametrize("clustered", [False, True])
def test_slice_by_seldom_fails_a_good_judge(clustered):
    rates = [simulate.gate_fails(k, 35, clustered=clustered) for k in simulate.KINDS.values()]
    assert np.mean(rates) <= 0.02


@pytest.mark.parametrize("clustered", [False, True])
def test_an_equal_judge_is_seldom_called_worse_on_a_slice(clustered):
    rates = [simulate.called_worse(k, 35, clustered=clustered) for k in simulate.KINDS.values()]
    assert np.mean(rates) <= 0.05
