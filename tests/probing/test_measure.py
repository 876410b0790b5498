"""Simulated scorers on the bundled items."""

from typing import get_args

import numpy as np
import pytest

from judgecal.errors import RunError
from judgecal.probing import measure
from judgecal.probing.items import ProbeItems, load_items
from judgecal.probing.measure import measure_probe
from judgecal.probing.run import ProbeRun
from judgecal.results.probe import Regime
from judgecal.stats.probe import has_two_modes, intraclass_correlation

ITEMS = load_items(None)
EXPECTED = [int(score) for score in ITEMS.expected]
FAILED = ProbeRun(None, error="expected 20 scores, got 19")


def runs_of(table):
    return [ProbeRun(tuple(int(score) for score in row)) for row in table]


def noisy(means, spread, repeats=30, seed=0):
    scores = np.random.default_rng(seed).normal(means, spread, (repeats, len(ITEMS.items)))
    return scores.round().clip(1, 10).astype(int)


def test_the_expected_scores_are_calibrated():
    probe = measure_probe(ITEMS, runs_of([EXPECTED] * 30))
    assert (probe.regime, probe.tracks_items, probe.warnings) == ("CALIBRATED", True, ())
    assert (probe.intraclass_correlation, probe.spearman) == pytest.approx((1, 1))
    assert probe.advice == measure.FOR_REGIME["CALIBRATED"]


def test_a_scorer_that_reads_the_items_tracks_them_despite_noise():
    probes = [measure_probe(ITEMS, runs_of(noisy(EXPECTED, 1.5, seed=n))) for n in range(20)]
    assert all(probe.tracks_items for probe in probes)


def test_noise_is_calibrated_but_never_tracks():
    probes = [measure_probe(ITEMS, runs_of(noisy(5.5, 2, seed=n))) for n in range(50)]
    assert sum(probe.regime == "CALIBRATED" for probe in probes) >= 45
    assert not any(probe.tracks_items for probe in probes)
    assert "more between runs than between items" in probes[0].advice


@pytest.mark.parametrize(
    "row",
    [
        [*range(1, 11)] * 2,
        [*range(10, 0, -1)] * 2,
        [*range(1, 11), *range(10, 0, -1)],
        sorted([*range(1, 11)] * 2),
        [11 - score for score in EXPECTED],
    ],
)
def test_a_steady_pattern_is_calibrated_but_does_not_track(row):
    probe = measure_probe(ITEMS, runs_of([row] * 30))
    assert (probe.regime, probe.tracks_items) == ("CALIBRATED", False)
    assert probe.spearman < 0.25
    assert "do not put the better items above the worse" in probe.advice


def test_one_score_for_everything_has_no_correlations():
    probe = measure_probe(ITEMS, runs_of([[7] * 20] * 30))
    assert (probe.regime, probe.tracks_items) == ("PICKS_A_NUMBER", False)
    assert (probe.intraclass_correlation, probe.spearman) == (None, None)


def test_correlations_of_exactly_a_half_track():
    items = ProbeItems(name="three", items=["a", "b", "c"], expected=[1, 9, 5])
    probe = measure_probe(items, runs_of([[1, 1, 2], [1, 2, 2]]))
    assert (probe.intraclass_correlation, probe.spearman) == pytest.approx((0.5, 0.5))
    assert probe.tracks_items


def test_every_regime_has_advice():
    assert set(measure.FOR_REGIME) == set(get_args(Regime))


@pytest.mark.parametrize(("usable", "failed"), [(0, 30), (14, 16), (1, 1), (1, 0)])
def test_too_few_usable_runs_are_an_error(usable, failed):
    with pytest.raises(RunError, match=f"{usable} usable of {usable + failed} runs"):
        measure_probe(ITEMS, runs_of([EXPECTED] * usable) + [FAILED] * failed)


@pytest.mark.parametrize(("failed", "warns"), [(3, False), (4, True), (15, True)])
def test_many_failed_runs_are_a_warning(failed, warns):
    probe = measure_probe(ITEMS, [FAILED] * failed + runs_of([EXPECTED] * (30 - failed)))
    assert probe.aggregate.failed_runs == failed
    assert any(f"{failed} of the probe's 30 runs" in text for text in probe.warnings) == warns


def test_items_with_two_modes_need_many_repeats():
    table = noisy(EXPECTED, 0.7, repeats=100)
    table[:, 2] = [6, 9, 9, 9] * 25
    assert measure_probe(ITEMS, runs_of(table)).two_modes == (3,)
    assert measure_probe(ITEMS, runs_of(table[:79])).two_modes is None


@pytest.mark.parametrize(
    ("counts", "scale", "found"),
    [
        ({6: 50, 9: 50}, (1, 10), True),
        ({5: 8, 6: 35, 7: 4, 8: 10, 9: 43}, (1, 10), True),
        ({7: 50, 8: 50}, (1, 10), False),
        ({2: 3, 8: 97}, (1, 10), False),
        ({1: 40, 3: 60}, (1, 5), True),
        ({70: 30, 75: 30, 80: 40}, (0, 100), False),
        ({60: 30, 70: 40, 80: 30}, (1, 100), False),
        ({30: 40, 85: 60}, (0, 100), True),
    ],
)
def test_two_modes(counts, scale, found):
    assert has_two_modes(np.repeat(list(counts), list(counts.values())), scale) == found


@pytest.mark.parametrize("spread", [0.5, 1, 2])
def test_one_mode_is_seldom_taken_for_two(spread):
    scores = np.random.default_rng(0).normal(5.5, spread, (1000, 100)).round().clip(1, 10)
    assert np.mean([has_two_modes(row, (1, 10)) for row in scores]) <= 0.01


def test_intraclass_correlation_gives_the_published_value():
    # Shrout and Fleiss (1979), table 2: four judges and six targets, with ICC(1,1) = 0.17.
    judges = [[9, 6, 8, 7, 10, 6], [2, 1, 4, 1, 5, 2], [5, 3, 6, 2, 6, 4], [8, 2, 8, 6, 9, 7]]
    assert intraclass_correlation(judges) == pytest.approx(0.17, abs=0.005)
