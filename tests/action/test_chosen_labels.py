"""A pull request cannot get a judge through by changing the labels' weights."""

from judgecal.core.draws import Draw, Round
from tests.action.project import ITEMS, JUDGE, LABELS, LAX, is_excused, jsonl, prompt, rows

MISSES = 4


def coded(heavy):
    """The items that the judge misses are a stratum, each of which stands for so many."""
    sizes = ITEMS - MISSES, heavy * MISSES
    round_ = Round(1, "ab", sum(sizes), 0, 0, 0, 2)
    strata = [int(is_excused(row, MISSES)) for row in rows()]
    codes = [Draw(round_, each, sizes[each], at).code for at, each in enumerate(strata)]
    return jsonl(row | {"sampling_code": code} for row, code in zip(rows(), codes, strict=True))


def test_deleting_the_codes_gets_no_judge_through(project):
    project.main |= {LABELS: coded(10), JUDGE: prompt(f"Excuse {MISSES}.")}
    result = project.pull_request({LABELS: jsonl(rows())})
    assert float(result.outputs["kappa"]) > 0.8
    assert result.code == 1
    assert "on the base's labels, kappa" in result.report["gate"]["reason"]


def test_deleting_the_codes_is_a_caveat_though_the_judge_passes_anyway(project):
    project.main[LABELS] = coded(10)
    assert project.pull_request({LABELS: jsonl(rows())}).code == 0
    assert "lost or changed their `sampling_code`" in project.comment


def test_both_judges_are_weighted(project):
    project.main[LABELS] = coded(10)
    result = project.pull_request(LAX)
    assert (result.code, result.outcome) == (1, "WORSE")
    assert result.report["comparison"]["kappa_delta"]["value"] < -0.5
    assert "are weighted" in project.comment
