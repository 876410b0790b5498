"""judgecal's statistics beside scikit-learn's and scipy's, which the product does not import."""

import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from judgecal.stats import significance
from judgecal.stats.agreement import cohens_kappa, quadratic_kappa
from judgecal.stats.arrays import levels, value_of
from judgecal.stats.correlation import linear_correlation, rank_correlation, spearman
from judgecal.stats.intervals import bootstrap, wilson
from judgecal.stats.tables import tabulate


@pytest.fixture(params=range(5))
def rng(request):
    return np.random.default_rng(request.param)


def test_weights_stand_for_repeated_items(rng):
    x, y = rng.integers(0, 6, (2, 40)).astype(float)
    weights = rng.integers(0, 4, 40)
    a, b = np.repeat(x, weights), np.repeat(y, weights)
    expected = {
        cohens_kappa: cohen_kappa_score(a, b),
        quadratic_kappa: cohen_kappa_score(a, b, weights="quadratic", labels=range(6)),
        rank_correlation: stats.spearmanr(a, b).statistic,
        linear_correlation: stats.pearsonr(a, b).statistic,
    }
    for statistic, value in expected.items():
        assert value_of(statistic(x, y), weights.astype(float)) == pytest.approx(value)


@pytest.mark.parametrize(("x", "y"), [([], []), ([1], [2]), ([0.1, 0.1, 0.1], [1, 2, 3])])
def test_spearman_is_undefined_without_variation(x, y):
    assert spearman(x, y) is None


@pytest.mark.parametrize(("hits", "trials"), [(0, 9), (9, 9), (3, 7), (58, 76), (500, 200_000)])
def test_wilson(hits, trials):
    expected = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    share = wilson(hits, trials)
    assert (share.low, share.high) == pytest.approx(expected)


@pytest.mark.parametrize("trials", [5, 20, 30, 100, 1000])
def test_a_share_is_covered_at_any_truth(trials):
    intervals = [wilson(hits, trials) for hits in range(trials + 1)]
    truths = np.geomspace(0.0001, 0.5, 300)
    for truth in (*truths, *(1 - truths)):
        covering = [hits for hits, it in enumerate(intervals) if it.low <= truth <= it.high]
        assert stats.binom.pmf(covering, trials, truth).sum() >= 0.88


def test_the_bootstrap_is_that_of_resampling_items():
    human = np.repeat([0.0, 0, 1, 1], [109, 15, 18, 58])
    judge = np.repeat([0.0, 1, 0, 1], [109, 15, 18, 58])

    def kappa(a, b, axis):
        chance = a.mean(axis) * b.mean(axis) + (1 - a.mean(axis)) * (1 - b.mean(axis))
        return ((a == b).mean(axis) - chance) / (1 - chance)

    expected = stats.bootstrap((human, judge), kappa, paired=True, method="percentile", rng=0)
    table = tabulate(human, judge, points=(0, 1), prior=2)
    found = bootstrap(table, {"kappa": cohens_kappa(*table.columns)}, 10_000, seed=0)[0]["kappa"]
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.006)


def test_mcnemar():
    assert significance.mcnemar(0, 0) == 1
    assert significance.mcnemar(12, 7) == pytest.approx(stats.binomtest(12, 19).pvalue)
    assert significance.mcnemar(25, 4) == pytest.approx(stats.chisquare([25, 4]).pvalue)


def test_with_one_stratum_the_stratified_test_is_pearsons(rng):
    bins, right = rng.integers(0, 3, 90), rng.integers(0, 2, 90)
    strata = levels(np.zeros(90))
    x = significance.within(np.eye(3)[bins][:, 1:], strata)
    y = significance.within(1.0 * right[:, None], strata)[:, 0]
    pearson = stats.chi2_contingency(stats.contingency.crosstab(bins, right).count).statistic
    expected = stats.chi2.sf(pearson * 89 / 90, 2)
    assert significance.stratified_test(x, y, strata) == pytest.approx(expected)


def test_t_test(rng):
    values = rng.integers(-1, 2, 40).astype(float)
    expected = stats.ttest_1samp(values, 0.2, alternative="less").pvalue
    assert significance.mean_is_under(values, 0.2, np.ones(40)) == pytest.approx(expected)


def test_benjamini_yekutieli(rng):
    p_values = rng.random(8) / 25
    expected = (stats.false_discovery_control(p_values, method="by") <= 0.05).sum()
    assert significance.benjamini_yekutieli(p_values, 0.05) == expected


def test_holm():
    assert significance.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
    assert significance.holm([]) == []
