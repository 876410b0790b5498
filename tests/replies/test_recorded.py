"""Real judges' replies, from the public data sets credited in docs/methods.md."""

import csv
import json
from collections import Counter

import pytest

from judgecal.replies.verdicts import read_verdict
from tests.datasets import DATASETS, needs_datasets
from tests.replies.forms import BINARY, PAIRWISE, item

pytestmark = needs_datasets


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        table = csv.DictReader(file, delimiter="\t")
        return [((row["Question"].strip(), row["Model answer"].strip()), row) for row in table]


def test_nq301():
    people = dict(rows(DATASETS / "OpenQA-eval/data/NQ301_human.tsv"))
    counts = Counter()
    for key, row in rows(DATASETS / "OpenQA-eval/data/NQ301_gpt-4.tsv"):
        verdict = read_verdict(row["gpt-4"], BINARY, item(key[1], question=key[0])).verdict
        assert verdict == {"Ye": "pass", "No": "fail"}.get(row["gpt-4"][:2]), row["gpt-4"]
        if key in people:
            counts[verdict and (people[key]["Acceptable?"], verdict)] += 1
    assert counts == {
        ("Yes", "pass"): 676,
        ("No", "pass"): 86,
        ("Yes", "fail"): 138,
        ("No", "fail"): 579,
        None: 10,
    }


@pytest.mark.parametrize(
    ("judge", "departures"),
    [
        ("GPT-4/Vanilla", {}),
        ("GPT-4/CoT", {}),
        ("ChatGPT/Vanilla", {}),
        # It calls the two equally good, for which LLMBar has no label.
        ("ChatGPT/CoT", {(17, False): "tie"}),
        # LLMBar records (a) for both. One reply concludes for each output in turn; the other
        # prefers (a) for its detail and then concludes, twice, that (b) is better.
        ("Falcon/CoT", {(7, False): None, (74, False): "B"}),
    ],
)
def test_llmbar(judge, departures):
    path = DATASETS / "LLMBar/Dataset/LLMBar/Natural/evaluators" / judge / "result.json"
    pairs = json.loads(path.read_bytes())
    found = {}
    for index, pair in enumerate(pairs):
        for swap, order in ((False, "12"), (True, "21")):
            result = pair["results"][-1][f"swap = {swap}"]
            shown = item(*(pair[f"output_{n}"] for n in order), question=pair["input"])
            verdict = read_verdict(result["completion"][0], PAIRWISE, shown).verdict
            if verdict != dict(zip(order, "AB", strict=True)).get(result["winner"], "missing"):
                found[index, swap] = verdict
    assert len(pairs) == 100
    assert found == departures


def test_pandalm():
    results = json.loads((DATASETS / "PandaLM/data/gpt-3.5-turbo-testset-v1.json").read_bytes())
    read = Counter(
        (r["gpt_result"], read_verdict(r["gpt_result"], PAIRWISE).verdict) for r in results
    )
    assert read == {("1", "A"): 460, ("2", "B"): 476, ("Tie", "tie"): 38, ("garbage", None): 25}
