"""The queue and its weights, and short runs of the simulations behind docs/methods.md."""

from collections import Counter
from itertools import islice

import numpy as np
import pytest

from judgecal.analysis.choice import choose, pool_id
from judgecal.analysis.metrics import measure_kappa
from judgecal.analysis.progress import progress
from judgecal.core.draws import Draw
from judgecal.core.judgments import Judgment
from judgecal.scales.binary import BINARY
from judgecal.scales.categories import Categories
from judgecal.scales.score import Score
from judgecal.scales.words import FAIL, PASS
from judgecal.stats.sampling import BLOCK
from tests.analysis.helpers import specs
from tests.stats.chosen import World, binary, items, simulate, uniform, with_harmed

FIRST, SECOND, BOTH = (0,), (1,), (0, 1)
WORLD = with_harmed(binary(0.9, (0.95, 0.85)))
POOL = WORLD.take(range(1000))


def strata(codes):
    return [Draw.read(code).stratum for code in codes.values()]


def test_a_restart_goes_on_with_the_same_queue():
    whole = POOL.label(BOTH, 90)
    assert list(POOL.label(BOTH, 57, in_file=POOL.label(BOTH, 33)).items()) == list(whole.items())


def test_the_order_of_the_file_changes_nothing():
    pool, judge = items(200), {"": dict(zip(uniform(200), POOL.judges[0], strict=False))}
    forwards, backwards = (
        list(choose(each, [judge], {"": BINARY}, 0, {})) for each in (pool, pool[::-1])
    )
    assert forwards == backwards
    assert sorted(each.item for each in forwards) == sorted(pool)
    assert pool_id(pool) == pool_id(pool[::-1]) != pool_id(pool[1:])


def test_another_seed_draws_from_the_same_round_and_another_judge_does_not():
    first = POOL.label(FIRST, 30)
    reseeded, rejudged = POOL.label(FIRST, 30, 5, first), POOL.label(BOTH, 30, 0, first)
    assert len({Draw.read(code).round for code in reseeded.values()}) == 1
    assert {Draw.read(code).round.taken for code in rejudged.values()} == {0, 30}


def test_neither_a_code_nor_a_place_tells_the_verdict():
    even = binary(0.5, (0.9, 0.9), size=2000)
    codes = even.label(FIRST, 1000)
    drawn = np.array(strata(codes))
    for lag in range(1, 6):  # Unshuffled, the two strata would take turns.
        assert 0.4 < (drawn[lag:] == drawn[:-lag]).mean() < 0.6
    own = [code for code, stratum in zip(codes.values(), drawn, strict=True) if stratum]
    for column in list(zip(*own, strict=True))[3:]:
        assert Counter(column).most_common(1)[0][1] < 0.08 * len(own)


def many_classes(rng):
    scale = Categories(tuple(f"c{n}" for n in range(40)))
    return World.of(scale, *rng.choice(scale.classes, (3, 2000)).tolist())


def fine_scores(rng):
    labels, *judges = (100 * rng.random((3, 2000))).tolist()
    return World.of(Score(bounds=(0, 100)), labels, judges[0], [None, *judges[1][1:]])


@pytest.mark.parametrize("world", [many_classes, fine_scores])
def test_strata_stay_few_and_the_first_block_has_them_all(world):
    codes = world(np.random.default_rng(0)).label(BOTH, BLOCK)
    assert 8 < len(set(strata(codes))) == Draw.read(codes.popitem()[1]).round.strata <= 17


def test_each_criterions_rare_verdict_is_favoured():
    ids, scales = uniform(2000), dict.fromkeys("ab", BINARY)
    judge = {
        name: {id_: Judgment(FAIL if int(id_) % 50 == at else PASS) for id_ in ids}
        for at, name in enumerate(scales)
    }
    queue = islice(choose(items(2000), [judge], scales, 0, {}), 100)
    drawn = Counter(int(each.item.id) % 50 for each in queue)
    assert min(drawn[0], drawn[1]) >= 15


def test_few_labels_go_to_unscored_items():
    world = World.of(BINARY, [PASS] * 1000, [None] * 20 + [FAIL] * 80 + [PASS] * 900)
    assert 1 <= sum(int(id_) < 20 for id_ in world.label(FIRST, 100)) <= 3


def test_weights_give_back_the_judges_pass_rate_whatever_is_skipped():
    passes = [each.verdict == PASS for each in POOL.judges[0]]
    paired = POOL.paired(0, POOL.label(FIRST, 100, skips=lambda at: not passes[at] and at % 4))
    assert paired.share(paired.verdicts == 0) == pytest.approx(np.mean(passes))


def test_a_pool_that_is_labelled_in_full_has_equal_weights():
    pool = WORLD.take(range(300))
    codes = pool.label(BOTH, 300, in_file=pool.label(FIRST, 100, in_file=uniform(20)))
    assert pool.paired(0, codes).weights.tolist() == [1] * 300


def test_an_earlier_round_that_empties_a_stratum_leaves_no_bias():
    pool = WORLD.take(range(300))
    rates = []
    for seed in range(30):
        paired = pool.paired(0, pool.label(BOTH, 60, seed, pool.label(FIRST, 100, seed)))
        rates.append(paired.share(paired.human == 0))
    assert np.mean(rates) == pytest.approx(pool.labels.count(PASS) / 300, abs=0.005)


def test_a_round_that_missed_a_stratum_is_mended_by_the_next():
    first = POOL.label(FIRST, 3, skips=lambda at: POOL.judges[0][at].verdict == FAIL)
    assert POOL.paired(0, first).dataset.sampling.empty_strata == 1
    mended = POOL.paired(0, POOL.label(BOTH, 60, in_file=first)).dataset.sampling
    assert (mended.empty_strata, mended.uncovered) == (0, 0)


@pytest.mark.parametrize(("judges", "saving"), [(FIRST, 1.3), (BOTH, 2.4)])
def test_chosen_labels_beat_so_many_times_as_many_uniform_ones(judges, saving):
    def label(pool, seed):
        return pool.label(judges, 100, seed), uniform(int(100 * saving))

    chosen, plain = simulate(WORLD, judges, label, runs=120, pool=1000)
    assert chosen.width < plain.width
    assert chosen.coverage >= 0.92
    assert abs(chosen.bias) < 0.02


def test_progress_has_the_reports_kappa():
    codes = POOL.label(BOTH, 200)
    labels = {id_: POOL.labels[int(id_)] for id_ in codes}
    judges = [dict(zip(uniform(1000), each, strict=True)) for each in POOL.judges]

    def against(threshold):
        return progress(items(1000), BINARY, labels, codes, judges, *specs(threshold=threshold))

    found = against(0.95)
    assert found.kappa.value == pytest.approx(measure_kappa(POOL.paired(1, codes), 0).value)
    assert found.more_labels == 0
    assert found.change.high < 0
    assert against(found.kappa.low + 0.03).more_labels > 0


def test_a_later_judge_is_not_flattered_where_weights_follow_the_labels():
    """A good judge chose the items, so a miss on a pass would weigh far more than any fail seen."""
    world, rng = binary(0.95, (0.99, 0.95), (0.98, 0.95)), np.random.default_rng(1)
    truth, pools = world.truth((1,)), (world.pool(rng, 1000) for _ in range(80))
    lows = [pool.estimate((1,), pool.label((0,), 100, n), n).low for n, pool in enumerate(pools)]
    assert sum(low > truth for low in lows) <= 3
