"""A check with no labels, on a pull request and on a schedule."""

import pytest

from tests.action.project import (
    JUDGE,
    LABELS,
    LAX,
    PROJECT_FILE,
    REWORDED,
    SHARED,
    UNRELATED,
    WORKFLOW,
    jsonl,
    judgecal,
    rows,
    workflow,
)
from tests.criteria import samples as criteria

DATA = "evals/traces.jsonl"


def steps(**inputs):
    return {WORKFLOW: workflow(judgecal(SHARED | {"judge": JUDGE}, **inputs))}


@pytest.fixture(autouse=True)
def traces(project):
    project.main[DATA] = jsonl({k: v for k, v in row.items() if k != "label"} for row in rows())


def test_it_passes_without_a_verdict_and_says_what_it_is_not(project):
    project.main |= steps(data=DATA)
    result = project.pull_request(REWORDED)
    assert (result.code, result.verdict, len(result.calls)) == (0, "", 60), result.log
    assert "### ⚠️ Not validated: there are no labels" in project.comment
    assert "judgecal label" in project.comment
    assert not any(word in project.comment for word in ("DEPLOY", "appa", "✅"))
    assert project.pull_request(UNRELATED).skipped
    assert [project.schedule().code for _ in range(2)] == [0, 0]


def test_taking_the_labels_away_fails(project):
    project.main |= steps(data=DATA, labels=LABELS)
    assert project.pull_request(steps(data=DATA)).code == 1
    assert "the check no longer validates its judge" in project.comment
    assert "Set `labels` again" in project.comment


def test_taking_the_data_away_fails(project):
    project.main |= steps(data=DATA)
    assert project.pull_request(steps(probe=True, repeats=2)).code == 1
    assert "the check no longer tests its judge" in project.comment


def test_the_first_labels_compare_the_judge_with_the_bases(project):
    project.main |= steps(data=DATA)
    labelled = steps(data=DATA, labels=LABELS, threshold=0.6)
    assert project.pull_request(labelled).verdict == "DEPLOY"
    result = project.pull_request(labelled | LAX)
    assert (result.code, result.outcome) == (1, "WORSE")


def test_so_do_the_first_labels_on_criteria(project):
    project.provider.answer = criteria.answer
    project.main |= {JUDGE: criteria.PROMPT, LABELS: jsonl(criteria.rows())}
    project.main[DATA] = jsonl(
        {k: row[k] for k in ("id", "input", "output")} for row in criteria.rows()
    )
    project.main |= steps(data=DATA, criteria="faithful")
    changes = steps(data=DATA, labels=LABELS, criteria="faithful,tone")
    result = project.pull_request(changes | {JUDGE: f"Excuse 8. {criteria.PROMPT}"})
    assert result.code == 1, result.log
    assert "faithful: kappa fell by 0.267 from the baseline" in project.report["gate"]["failures"]


def test_the_bases_gate_on_bias_holds(project):
    honest = project.provider.answer
    project.provider.answer = lambda call: "PASS" if '"PASS"' in call.text else honest(call)
    project.main |= steps(data=DATA, quick=False, fail_on_bias="major", check_bias="injection")
    assert project.pull_request(steps(data=DATA)).code == 1
    assert "under the base's gate, injection bias is MAJOR" in project.comment


def test_too_little_data_is_no_way_past_the_gate_on_bias(project):
    project.main |= steps(data=DATA, quick=False, fail_on_bias="major")
    one_item = {DATA: project.main[DATA].splitlines()[0]}
    assert project.pull_request(one_item | steps(data=DATA, quick=False)).code == 1
    assert "no bias could be tested" in project.comment


def test_beside_a_validated_judge_the_run_gives_no_deploy(project):
    checks = {"old": {"labels": LABELS}, "new": {"data": DATA}}
    project.main |= {PROJECT_FILE: SHARED | {"judge": JUDGE, "checks": checks}}
    project.main[WORKFLOW] = workflow(judgecal({}))
    result = project.pull_request(REWORDED)
    assert (result.code, result.verdict) == (0, "")
    assert "Passed with caveats: all 2 checks passed (1 with no labels)" in project.comment
