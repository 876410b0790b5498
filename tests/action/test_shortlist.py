"""A shortlist in the Action, where it must never stand in for a check of the deployed judge."""

import pytest

from tests.action.project import (
    ITEMS,
    JUDGE,
    LABELS,
    LAX,
    PROJECT_FILE,
    UNRELATED,
    WORKFLOW,
    checks,
    jsonl,
    judgecal,
    lax,
    prompt,
    reworded,
    rows,
    workflow,
)
from tests.action.test_replay import replay

CHEAP, DEAR = "openai:gpt-4o-mini", "openai:gpt-4o"
MODELS = ["openai:sloppy", DEAR, CHEAP]
AS_INPUTS = {"model": None, "models": ",".join(MODELS)}
ENTRY = {"judge": "evals/sums.md", "labels": "evals/sums.jsonl", "models": MODELS}


@pytest.fixture
def beside_a_check(project):
    project.main = checks("sums")
    project.main |= project.edit_project("cheaper", **ENTRY)


def test_a_step_gives_the_table_and_replays(project, tmp_path):
    project.main = {}
    files = {WORKFLOW: workflow(judgecal(**AS_INPUTS)), JUDGE: prompt(), LABELS: jsonl(rows())}
    result = project.pull_request(files)
    assert (result.code, result.outputs["recommended"], result.errors) == (0, CHEAP, [])
    assert f"| `{CHEAP}` | Recommended |" in result.summary
    assert replay(project, result, tmp_path / "artifact")["shortlist"] == result.report["shortlist"]


def test_a_new_shortlist_reports_in_the_comment(project):
    project.main = checks("sums")
    result = project.pull_request(project.edit_project("cheaper", **ENTRY))
    assert (result.code, result.base, len(result.calls)) == (0, "absent", 3 * ITEMS)
    assert "(not compared)" in project.comment
    assert f"| `{CHEAP}` | Recommended |" in project.comment


def test_a_stronger_model_mends_a_list_that_failed(project):
    project.set(**AS_INPUTS)
    assert project.pull_request(project.edit(models="openai:sloppy")).code == 1
    assert "no model surely passes" in project.comment
    assert project.pull_request(project.edit(models=DEAR)).code == 0


def test_it_cannot_take_the_place_of_the_bases_check(project):
    result = project.pull_request(project.edit(**AS_INPUTS))
    assert result.code == 1
    assert "drops this check" in project.comment
    assert project.label().code == 0


def test_nor_of_one_whose_model_is_in_its_front_matter(project):
    project.main = checks("sums", model=None)
    project.main["evals/sums.md"] = prompt(front_matter="model: openai:simulated")
    worse = {"evals/sums.md": prompt(front_matter="model: openai:sloppy")}
    result = project.pull_request(worse | project.edit_project(models=MODELS))
    assert (result.code, result.calls) == (1, [])


def test_alone_it_cannot_pass_a_change_to_the_judge(project):
    project.set(**AS_INPUTS)
    assert project.pull_request(UNRELATED).skipped
    result = project.pull_request({JUDGE: prompt("Excuse 1.")})
    assert (result.code, result.calls) == (1, [])
    assert "Add a check of this judge" in project.comment


def test_its_pick_can_be_deployed_and_is_then_compared(project):
    project.set(**AS_INPUTS)
    deploy = project.edit(models=None, model=CHEAP)
    assert project.pull_request(deploy).code == 0
    result = project.pull_request(deploy | LAX)
    assert (result.code, result.outcome) == (1, "WORSE")


@pytest.mark.usefixtures("beside_a_check")
def test_the_check_beside_it_still_decides(project, tmp_path):
    assert project.pull_request(reworded("sums")).code == 0
    result = project.pull_request(lax("sums"))
    assert (result.code, result.checks["sums"]["comparison"]["outcome"]) == (1, "WORSE")
    again = replay(project, result, tmp_path / "artifact")
    assert [part["gate"] for part in again["parts"]] == [c["gate"] for c in result.checks.values()]


@pytest.mark.usefixtures("beside_a_check")
@pytest.mark.parametrize(("kept", "code"), [("sums", 0), ("cheaper", 1)])
def test_it_may_be_removed_but_the_check_may_not(project, kept, code):
    file = project.main[PROJECT_FILE]
    changes = {PROJECT_FILE: file | {"checks": {kept: file["checks"][kept]}}}
    assert project.pull_request(changes).code == code


@pytest.mark.usefixtures("beside_a_check")
def test_addresses_come_from_the_base(project, provider):
    def at(model, path):
        return {"model": model, "base-url": f"{provider.origin}/{path}/v1"}

    theirs = at("anthropic:claude", "theirs")
    project.main |= project.edit_project("cheaper", models=[at(CHEAP, "ours"), theirs])
    result = project.pull_request(project.edit_project("cheaper", models=[at(DEAR, "ours")]))
    assert {call.path for call in result.calls} == {"/ours/v1/chat/completions"}
    for entry in (at(CHEAP, "new"), at(CHEAP, "theirs")):
        result = project.pull_request(project.edit_project("cheaper", models=[DEAR, entry]))
        assert (result.code, result.calls) == (1, [])
        assert "`base-url` is new" in project.comment


@pytest.mark.usefixtures("beside_a_check")
def test_it_leaves_the_history_to_the_check(project, github):
    project.schedule()
    result = project.schedule()
    assert (result.code, result.checks["cheaper"]["trend"], github.issues) == (0, None, [])
    assert len(result.checks["sums"]["trend"]["points"]) == 2
