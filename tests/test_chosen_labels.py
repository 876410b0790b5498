"""Label files with sampling codes, from the file to the gate."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

import judgecal
from judgecal.analysis.slices.changes import worse_slices
from judgecal.errors import InputError
from judgecal.report.headline import first_lines
from judgecal.scales.binary import BINARY
from judgecal.scales.words import FAIL, PASS, A, B
from judgecal.stats.drift import find_drift
from tests.analysis.helpers import PAIRWISE, bias, measured, paired
from tests.stats.chosen import binary, with_harmed

POOL = with_harmed(binary(0.9, (0.99, 0.95), size=2000))
PASS_RATE = np.mean([each.verdict == PASS for each in POOL.judges[0]])


def rows_of(codes, world=POOL):
    return [
        {
            "id": f"t{id_}",
            "input": f"Q{id_}",
            "output": f"A{id_}",
            "label": world.labels[int(id_)],
            "said": world.judges[0][int(id_)].verdict or "",
            "sampling_code": code,
        }
        for id_, code in codes.items()
    ]


@pytest.fixture
def rows():
    return rows_of(POOL.label([0], 200))


def check(rows, **settings):
    return judgecal.validate(labels=rows, **{"verdict_column": "said"} | settings)


def judges_rate(report):
    return report.validation.dataset.judge_pass_rate


def test_figures_are_weighted_and_counts_are_not(rows, tmp_path):
    with (tmp_path / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    report = check(tmp_path / "labels.csv")
    said = np.array([row["said"] for row in rows])
    passes = said == PASS
    weights = np.where(passes, PASS_RATE / passes.sum(), (1 - PASS_RATE) / (~passes).sum())
    kappa = cohen_kappa_score([row["label"] for row in rows], said, sample_weight=weights)
    found = report.validation
    assert found.metrics["kappa"].value == pytest.approx(kappa)
    assert found.confusion.tp + found.confusion.fp == passes.sum() < 150
    assert list(found.dataset.sampling.pools.values()) == [200]
    assert found.verdict == "DEPLOY"
    assert "chose 200 items from a pool" in first_lines(report)[1]


def test_weights_follow_a_sample_and_blank_rows(rows):
    assert judges_rate(check(rows, sample=70)) == pytest.approx(PASS_RATE)
    for row in [row for row in rows if row["said"] == FAIL][::2]:
        row["label"] = ""
    assert judges_rate(check(rows)) == pytest.approx(PASS_RATE)


def test_each_criterion_is_weighted_by_its_own_labels(rows):
    for at, row in enumerate(rows):
        label, said = row.pop("label"), row["said"]
        row |= {"tone": label, "facts": "" if said == PASS and at % 2 else label}
        row["said"] = {"tone": said, "facts": said}
    report = check(rows, criteria="tone,facts")
    assert len({part.validation.items for part in report.parts}) == 2
    assert list(map(judges_rate, report.parts)) == pytest.approx([PASS_RATE] * 2)


def test_an_item_counts_once_however_many_rows_it_has(rows):
    expected = check(rows).validation.metrics["kappa"].value
    again = [row for row in rows if row["said"] != row["label"]]
    votes = [row | {"annotator": "p1"} for row in rows]
    votes += [row | {"annotator": "p2", "sampling_code": ""} for row in again]
    for each in (rows + again, votes):
        assert check(each).validation.metrics["kappa"].value == pytest.approx(expected)


def test_a_tie_keeps_its_weight_from_the_rest(rows):
    fails = [row for row in rows if row["said"] == FAIL]
    votes = [row | {"annotator": "p1"} for row in rows]
    other = {PASS: FAIL, FAIL: PASS}
    votes += [row | {"annotator": "p2", "label": other[row["label"]]} for row in fails[:20]]
    left = (1 - PASS_RATE) * (1 - 20 / len(fails))
    assert judges_rate(check(votes)) == pytest.approx(PASS_RATE / (PASS_RATE + left))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda code, above: code[:-1], "damaged"),
        (lambda code, above: code[:20] + ("a" if code[20] != "a" else "b") + code[21:], "damaged"),
        (lambda code, above: "1.2E+07", "damaged"),
        (lambda code, above: "s2" + code[2:], "later release"),
        (lambda code, above: above, "another item"),
    ],
)
def test_a_damaged_code_names_its_row(rows, damage, message):
    rows[6]["sampling_code"] = damage(rows[6]["sampling_code"], rows[5]["sampling_code"])
    with pytest.raises(InputError, match=rf" 7 has .*{message}"):
        check(rows)


def test_spaces_and_capitals_do_no_harm(rows):
    changed = [row | {"sampling_code": f" {row['sampling_code'].upper()} "} for row in rows]
    assert check(changed).validation.metrics == check(rows).validation.metrics


def test_deleted_codes_are_a_caveat_and_older_labels_are_not(rows):
    rows[3]["sampling_code"] = rows[9]["sampling_code"] = ""
    assert "2 newer labels" in check(rows).gate.caveats[-1]
    older = check(rows_of(POOL.label([0], 200, in_file=dict.fromkeys(map(str, range(50)), ""))))
    assert (older.validation.verdict, older.validation.dataset.sampling.uncoded) == ("DEPLOY", 50)


@pytest.mark.parametrize(
    ("allowed", "verdict"), [(0.1, "DEPLOY WITH CAVEATS"), (0, "INCONCLUSIVE")]
)
def test_a_stratum_with_no_label_is_no_clean_pass(allowed, verdict):
    first, second = POOL.judges
    codes = POOL.label([0, 1], 200, skips=lambda at: first[at] != second[at])
    found = check(rows_of(codes), max_unscored=allowed).validation
    assert (found.verdict, found.dataset.sampling.empty_strata) == (verdict, 2)
    assert "judgecal label" in found.advice[-1]


def test_one_label_cannot_stand_for_most_of_the_pool(rows):
    passes = [row for row in rows if row["said"] == row["label"] == PASS]
    report = check([passes[0], *(row for row in rows if row["said"] == FAIL)], min_per_class=2)
    assert report.validation.verdict == "INCONCLUSIVE"
    assert "worth under 2" in report.gate.reason


@pytest.mark.parametrize(("verdict", "is_allowed"), [(FAIL, True), (PASS, False)])
def test_max_unscored_goes_by_the_pool(rows, verdict, is_allowed):
    for row in [row for row in rows if row["said"] == verdict][: 14 if is_allowed else 9]:
        row["said"] = ""
    rule = next(
        each for each in check(rows, max_unscored=0.05).gate.checks if each.name == "unscored"
    )
    assert rule.passed == is_allowed


def weighted(given, weights):
    return replace(given, weights=np.array(weights) / np.mean(weights))


def test_position_bias_goes_by_the_pool():
    own, swapped = [A] * 30 + [B] * 30 + [A] * 40, [A] * 30 + [B] * 70
    given = paired([A, B] * 50, own, PAIRWISE, swapped)
    assert bias(measured(given), "position").severity == "PASS"
    found = bias(measured(weighted(given, [8] * 30 + [1] * 70)), "position")
    assert (found.severity, found.effect) == ("MAJOR", pytest.approx((240 - 30) / 310))


@pytest.mark.parametrize(("name", "column"), [("verbosity", "outputs"), ("length", "input")])
def test_choosing_long_misses_is_no_length_bias(name, column):
    """A fifth are missed at either length, but the long misses were all chosen."""
    groups = [(5, PASS, 80, 5), (5, FAIL, 20, 5), (50, PASS, 80, 5), (50, FAIL, 100, 1)]
    sizes, verdicts, _, weights = zip(
        *(each for each in groups for _ in range(each[2])), strict=True
    )
    texts = [f"{at:03}" + "x" * size for at, size in enumerate(sizes)]
    cells = list(zip(texts, strict=True)) if column == "outputs" else texts
    given = paired([PASS] * len(sizes), verdicts, **{column: cells})
    assert bias(measured(given), name).is_found
    assert not bias(measured(weighted(given, weights)), name).is_found


def test_the_alt_test_goes_by_the_pool():
    labels = [PASS, FAIL] * 100
    given = paired(labels, labels[1:5] + labels[4:], votes=[(each,) * 3 for each in labels])
    assert measured(given).annotators.winning_rate == 1
    found = measured(weighted(given, [10] * 4 + [1] * 196)).annotators
    assert (found.winning_rate, found.advantage_probability) == (0, pytest.approx(196 / 236))


def test_a_noisy_judge_that_chose_the_items_does_not_drift():
    steady = binary(0.9, (0.93, 0.9), (0.93, 0.9), size=5000)
    before, after = (steady.paired(at, steady.label([0], 800)) for at in (0, 1))
    errors = [
        list(map(BINARY.error, each.labels, each.by_variant["plain"])) for each in (after, before)
    ]
    assert find_drift(*errors)
    assert not find_drift(*errors, weights=before.weights)


def test_a_slice_that_falls_on_its_heavy_items_is_worse():
    labels = [PASS, FAIL] * 200
    wrong = {PASS: FAIL, FAIL: PASS}
    before = [wrong[each] if 40 <= at < 80 else each for at, each in enumerate(labels)]
    after = [wrong[each] if at < 40 else each for at, each in enumerate(labels)]
    fields = [{"topic": "tax" if at < 200 else "law"} for at in range(400)]
    weights = [1 if 40 <= at < 80 else 10 for at in range(400)]
    judges = [weighted(paired(labels, each, fields=fields), weights) for each in (before, after)]
    (found,) = worse_slices(*judges, ["topic"], seed=0)
    assert (found.value, found.broken, found.fixed) == ("tax", 40, 40)


def test_a_slice_whose_misses_were_chosen_is_not_weak():
    """A fifth are missed on either topic, but those on tax were all chosen."""
    topics = ["law"] * 100 + ["tax"] * 180
    verdicts = [FAIL] * 20 + [PASS] * 160 + [FAIL] * 100
    given = paired([PASS] * 280, verdicts, fields=[{"topic": each} for each in topics])
    assert any(each.flagged for each in measured(given).slices)
    assert not measured(weighted(given, [5] * 180 + [1] * 100)).slices
    assert any(each.flagged for each in measured(weighted(given, [2] * 180 + [1] * 100)).slices)
