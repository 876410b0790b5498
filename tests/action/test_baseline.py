"""A comparison that silently goes missing lets a worse judge through."""

import pytest

from tests.action.project import JUDGE, LABELS, REWORDED, WORKFLOW, WORSE, jsonl, prompt, rows
from tests.fakes.provider import Response

EDITED = {WORKFLOW: "# edited"}
MOVED = "evals/moved.jsonl"


@pytest.mark.parametrize("path", [JUDGE, LABELS])
@pytest.mark.parametrize(("status", "message"), [(502, "Bad gateway"), (403, "API rate limit")])
def test_an_outage_while_reading_the_base_ends_the_run(project, github, path, status, message):
    github.fail("GET", f"/contents/{path}", status, message=message)
    result = project.pull_request(REWORDED)
    assert (result.code, result.calls) == (3, [])
    assert f"{path} could not be read" in project.comment


def test_so_does_one_while_looking_for_a_renamed_file(project, github):
    github.fail("GET", "/files$", 502)
    assert project.pull_request({MOVED: jsonl(rows())}, labels=MOVED).code == 3


def test_so_does_a_baseline_that_the_provider_will_not_answer(project, provider):
    judge = provider.answer
    provider.answer = lambda call: Response(402) if "Be careful." in call.text else judge(call)
    assert project.pull_request(REWORDED).code == 3


def test_a_job_that_may_not_read_the_base_is_warned(project, github):
    github.fail("GET", "/contents/", 403)
    result = project.pull_request(REWORDED)
    assert (result.code, len(result.warnings)) == (0, 2)
    assert "`contents: read`" in project.comment


def move_the_labels_and_drop_ten(project):
    project.pull_request(EDITED | {MOVED: jsonl(rows(50))}, labels=MOVED)
    return project.comment


def test_renamed_labels_are_followed_through_the_pull_request(project, github):
    github.renames[LABELS] = MOVED
    assert "10 items removed" in move_the_labels_and_drop_ten(project)


def test_or_through_the_recorded_run(project):
    project.run("push")
    assert "10 items removed" in move_the_labels_and_drop_ten(project)


def test_labels_that_cannot_be_found_at_the_base_are_a_note(project):
    assert "cannot be listed" in move_the_labels_and_drop_ten(project)


def test_a_renamed_judge_is_compared(project, github):
    github.renames[JUDGE] = "moved.md"
    project.pull_request(EDITED | {"moved.md": WORSE[JUDGE]}, judge="moved.md")
    assert project.report["comparison"]["outcome"] == "WORSE"


@pytest.mark.parametrize("changes", [EDITED, EDITED | REWORDED])
@pytest.mark.parametrize(
    ("name", "base", "head"),
    [("temperature", "0.5", ""), ("reasoning-effort", "high", "none"), ("max-tokens", "", "900")],
)
def test_a_base_that_had_other_call_settings_is_a_note(project, changes, name, base, head):
    project.run("push", **{name: base})
    project.pull_request(changes, **{name: head})
    assert f"not run with its own `{name}`" in project.comment
    project.pull_request(changes, **{name: base})
    assert "not run with its own" not in project.comment


@pytest.mark.parametrize("recorded", [False, True])
def test_moving_the_model_into_front_matter_keeps_the_comparison(project, recorded):
    if recorded:
        project.run("push")
    moved = prompt("Be generous.", "model: openai:simulated")
    project.pull_request(EDITED | {JUDGE: moved}, model="")
    assert project.report["comparison"]["outcome"] == "WORSE"


def test_but_does_not_let_it_choose_the_key_for_the_base_url(project):
    project.env["ANTHROPIC_API_KEY"] = "another-key"
    result = project.pull_request({JUDGE: prompt(front_matter="model: anthropic:other")}, model="")
    assert (result.code, result.calls) == (2, [])


def test_a_providers_name_is_read_in_any_case(project):
    project.run("push", model="OpenAI:simulated")
    project.pull_request(EDITED, model="openai:sloppy")
    assert project.report["comparison"]["outcome"] == "WORSE"


def test_the_base_is_read_in_its_own_words(project, provider):
    def answer(call, judge=provider.answer):
        passes = "PASS" in judge(call)
        return "Yes" if passes != ("Be generous." in call.text) else "No"

    provider.answer = answer
    result = project.pull_request({JUDGE: prompt("Be generous.", "pass-label: no")}, threshold=0)
    comparison = project.report["comparison"]
    assert (result.code, comparison["outcome"]) == (1, "WORSE")
    assert comparison["baseline"]["judge"] == f"base:{JUDGE}"


@pytest.mark.parametrize(
    "words", [{"pass": "safe", "fail": "unsafe"}, {"pass": "no", "fail": "yes"}]
)
def test_rewording_the_labels_keeps_the_comparison_and_changes_none(project, provider, words):
    def answer(call, judge=provider.answer):
        verdict = judge(call).split()[-1].lower()
        return verdict if "Be generous." in call.text else words[verdict]

    provider.answer = answer
    project.main[JUDGE] = prompt(front_matter=f"pass-label: {words['pass']}")
    project.main[LABELS] = jsonl(row | {"label": words[row["label"]]} for row in rows())
    project.pull_request(WORSE | {LABELS: jsonl(rows())})
    assert (project.report["comparison"]["outcome"], project.report["label_changes"]) == (
        "WORSE",
        None,
    )
