"""`judgecal estimate`: which method it uses, and that it covers the truth."""

import json
from itertools import islice
from pathlib import Path

import pytest

from judgecal.analysis.choice import choose
from judgecal.analysis.pass_rate import correct_pass_rate
from judgecal.core.items import Item
from judgecal.core.judgments import Judgment
from judgecal.scales.binary import BINARY
from judgecal.scales.words import FAIL, PASS
from tests.analysis.helpers import from_matrix, measured, paired
from tests.fakes.judges import PROMPT, rows
from tests.stats.chosen import binary
from tests.stats.pass_rates import by_verdict, chosen_for, simulate
from tests.unlabelled.conftest import read, write

ESTIMATE = ("estimate", "--report=out")


def test_labels_that_were_picked_by_verdict(command):
    """The judge passes 85% of the items. It is right on 87% of those, and on 92% of the rest."""
    cells = [(PASS, PASS)] * 87 + [(FAIL, PASS)] * 13 + [(PASS, FAIL)] * 8 + [(FAIL, FAIL)] * 92
    items = [{"id": n, "label": label, "said": said} for n, (label, said) in enumerate(cells)]
    write(Path("labels.jsonl"), items)
    said = [each["said"] for each in items] + [PASS] * 1600 + [FAIL] * 200
    write(Path("week.jsonl"), [{"id": n, "verdict": each} for n, each in enumerate(said)])
    command("validate", "--labels=labels.jsonl", "--verdict-column=said", "--out=out")
    truth = 0.85 * 0.87 + 0.15 * 0.08

    rate = command(*ESTIMATE, "--verdicts=week.jsonl")
    assert not rate["same_pool"]
    assert rate["corrected"]["low"] < truth < rate["rogan_gladen"]["low"]
    assert "85.0% of these items and 50.0% of the labelled ones" in rate["warnings"][0]
    same = command(*ESTIMATE, "--verdicts=week.jsonl", "--same-pool")
    assert (same["corrected"]["value"], same["rogan_gladen"]) == (pytest.approx(truth), None)


def test_the_pool_is_known_only_if_every_label_was_chosen_from_these_items(command, server):
    pool = rows(tp=150, fp=10, fn=5, tn=35)
    write(Path("data.jsonl"), [{**row, "label": None} for row in pool])
    Path("judge.md").write_text(PROMPT)
    command(
        "run",
        "--judge=judge.md",
        "--model=openai:simulated",
        "--data=data.jsonl",
        "--output=v.jsonl",
    )
    judged = read(Path("v.jsonl"))
    items = [Item(row["id"], "", row["input"], (row["output"],)) for row in pool]
    said = {row["id"]: Judgment(row["verdict"]) for row in judged}
    codes = {
        item.id: code for item, code in islice(choose(items, [{"": said}], {"": BINARY}, 0, {}), 80)
    }
    chosen = [{**row, "sampling_code": codes[row["id"]]} for row in pool if row["id"] in codes]
    write(Path("fewer.jsonl"), judged[1:])
    write(Path("swapped.jsonl"), [*judged[1:], {**judged[1], "id": "again"}])
    write(
        Path("own.jsonl"), [{k: row[k] for k in ("input", "output", "verdict")} for row in judged]
    )

    def is_same(labels, *files):
        write(Path("labels.jsonl"), labels)
        command("validate", "--labels=labels.jsonl", "--verdicts=v.jsonl", "--out=out")
        return [command(*ESTIMATE, f"--verdicts={name}.jsonl")["same_pool"] for name in files]

    assert is_same(chosen, "v", "own", "fewer", "swapped") == [True, True, False, False]
    rate = command(*ESTIMATE, "--verdicts=v.jsonl")
    metrics = json.loads(Path("out/report.json").read_text())["validation"]["metrics"]
    assert (rate["warnings"], rate["tpr"], rate["tnr"]) == ([], metrics["tpr"], metrics["tnr"])
    assert is_same([*chosen, next(row for row in pool if row["id"] not in codes)], "v") == [False]


def test_the_first_releases_report_gives_the_same(command):
    report = json.loads((Path(__file__).parents[1] / "stored/format-1/report.json").read_text())
    Path("old.json").write_text(json.dumps(report))
    write(Path("week.jsonl"), [{"verdict": each} for each in [PASS] * 70 + [FAIL] * 30])
    rate = command("estimate", "--report=old.json", "--verdicts=week.jsonl", "--same-pool")
    now = measured(from_matrix(**report["validation"]["confusion"]))
    expected = correct_pass_rate(now, [PASS] * 70 + [FAIL] * 30, 0, same_pool=True).corrected
    assert rate["corrected"] == pytest.approx(expected.model_dump(), abs=0.002)


def test_unscored_items_have_the_pass_rate_of_their_own_labels():
    validation = measured(
        paired([PASS] * 50 + [FAIL] * 50, [PASS] * 50 + [FAIL] * 40 + [None] * 10)
    )
    given = [PASS] * 500 + [FAIL] * 400 + [None] * 100
    assert correct_pass_rate(validation, given, 0.1, same_pool=True).corrected.value == 0.5


def test_the_same_pool_needs_no_good_judge():
    validation = measured(from_matrix(tp=60, fp=40, fn=0, tn=0))
    rate = correct_pass_rate(validation, [PASS] * 1000, 0, same_pool=True).corrected
    assert (rate.low, rate.value, rate.high) == pytest.approx((0.5, 0.6, 0.69), abs=0.01)


@pytest.mark.parametrize("pick", [by_verdict, chosen_for(1)], ids=["by verdict", "another judge"])
def test_the_interval_covers_the_truth(pick):
    outcomes = simulate(binary(0.85, (0.9, 0.85), (0.8, 0.9)), pick, runs=60, size=1000)
    assert outcomes["same pool"][0] >= 0.9
    assert outcomes["span"][0] >= 0.9
