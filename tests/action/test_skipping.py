"""SKIPPED passes a required check, so every doubt must end in a full run."""

import re
from itertools import product

import pytest

from tests.action.project import JUDGE, LABELS, REWORDED, UNRELATED, WORKFLOW, WORSE, prompt

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 1\n"


@pytest.mark.parametrize("event", ["pull_request", "merge_group"])
def test_an_unrelated_change_makes_no_call_and_no_comment(project, github, event):
    project.run("push")
    result = project.run(event, UNRELATED)
    assert (result.code, result.verdict, result.outputs["passed"]) == (0, "SKIPPED", "true")
    assert (result.calls, github.comments, len(github.artifacts)) == ([], [], 1)
    assert "Skipped" in result.summary


def test_reverting_the_change_brings_the_comment_up_to_date(project):
    project.pull_request(WORSE)
    assert project.pull_request(UNRELATED).verdict == "SKIPPED"
    assert "Skipped" in project.comment
    assert "Failed" not in project.comment


def test_a_later_unrelated_push_does_not_hide_an_earlier_change(project):
    project.pull_request(WORSE)
    result = project.pull_request(WORSE | UNRELATED)
    assert (result.code, result.calls) == (1, [])


@pytest.mark.parametrize("path", [JUDGE, LABELS, WORKFLOW, "probe.md", "items.json"])
def test_each_watched_file_counts(project, path):
    project.main |= {"probe.md": "Score them.", "items.json": "{}"}
    inputs = {"probe_prompt": "probe.md", "items": "items.json"}
    assert project.pull_request(UNRELATED, **inputs).verdict == "SKIPPED"
    assert project.pull_request({path: project.main[path] + "\n"}, **inputs).verdict != "SKIPPED"


@pytest.mark.parametrize(
    ("used", "path"),
    [
        ("./.github/workflows/shared.yml", ".github/workflows/shared.yml"),
        ("$/.github/workflows/shared.yml", ".github/workflows/shared.yml"),
        ("./.github/actions/evals", ".github/actions/evals/action.yml"),
    ],
)
def test_what_the_workflow_calls_in_the_repository_counts(project, used, path):
    project.main |= {WORKFLOW: f"- uses: {used}\n", path: "runs: {using: composite}\n"}
    assert project.pull_request(UNRELATED).verdict == "SKIPPED"
    changed = {path: project.main[path] + "# another model\n"}
    assert project.pull_request(changed, model="openai:sloppy").code == 1


def test_settings_that_differ_from_the_bases_recorded_run_count(project):
    project.run("push")
    assert project.pull_request(UNRELATED, model="openai:sloppy").code == 1


def test_a_failure_on_the_same_files_is_not_cleared_by_another_push(project):
    project.pull_request(REWORDED)
    assert project.pull_request(UNRELATED, model="openai:sloppy").code == 1
    assert project.pull_request(UNRELATED, model="openai:sloppy").code == 1


def test_a_file_that_an_earlier_step_rewrites_counts(project):
    project.start("pull_request", UNRELATED)
    (project.workspace / JUDGE).write_text(prompt("Be generous."))
    assert project.step().code == 1


def test_files_that_are_not_in_the_repository_are_never_taken_as_unchanged(project, tmp_path):
    project.main |= WORSE
    labels = project.main.pop(LABELS)
    for path in (project.workspace / LABELS, tmp_path / "fetched.jsonl"):
        project.start("pull_request", UNRELATED)
        path.write_text(labels)
        assert project.step(labels=path).code == 1


def test_a_link_is_never_taken_as_unchanged(project):
    project.main |= WORSE | {"other.md": WORSE[JUDGE]}
    project.start("pull_request", UNRELATED)
    (project.workspace / JUDGE).unlink()
    (project.workspace / JUDGE).symlink_to("../other.md")
    assert project.step().code == 1


def test_a_git_lfs_pointer_is_neither_unchanged_nor_a_baseline(project):
    labels, project.main[LABELS] = project.main[LABELS], LFS_POINTER
    assert project.pull_request(UNRELATED).code == 2
    project.start("pull_request", UNRELATED)
    (project.workspace / LABELS).write_text(labels)
    assert project.step().verdict == "DEPLOY"
    assert "Git LFS" in project.comment


@pytest.mark.parametrize(
    ("call", "status"),
    [
        *product(["/git/commits/", "/contents/.github", "/artifacts$", "/zip$"], [403, 500]),
        ("/runs$", 500),
    ],
)
def test_any_api_error_means_a_full_run(project, github, call, status):
    project.main |= WORSE
    project.run("push")
    github.fail("GET", call, status)
    result = project.pull_request(UNRELATED)
    assert (result.code, result.verdict) == (1, "REVISE")
    assert re.search("was not skipped, since .* could not be read", result.summary)


def test_without_actions_read_the_files_alone_decide(project, github):
    github.permissions.remove("actions")
    result = project.pull_request(UNRELATED)
    assert (result.verdict, result.calls) == ("SKIPPED", [])


def test_a_passing_api_error_is_tried_again(project, github):
    github.fail("GET", "/contents/", 502, times=2)
    github.fail("GET", "/git/commits/", 502, times=2)
    assert project.pull_request(UNRELATED).verdict == "SKIPPED"


def test_a_checkout_that_is_no_merge_is_not_compared_with_its_own_parent(project):
    project.start("pull_request", WORSE)
    changed = project.main | WORSE
    project.sha = project.commit(changed | UNRELATED, project.commit(changed, project.base))
    assert project.step().code == 1
    assert project.report["comparison"]["outcome"] == "WORSE"


def test_a_skip_updates_comments_made_with_other_settings(project, github):
    github.permissions.remove("actions")
    project.start("pull_request", {WORKFLOW: "# a matrix"})
    for threshold in (0.8, 0.9):
        project.step(model="openai:sloppy", threshold=threshold)
    assert project.pull_request(UNRELATED).verdict == "SKIPPED"
    assert ["Skipped" in comment["body"] for comment in github.comments] == [True, True]


@pytest.mark.parametrize(
    ("name", "skips"), [("Judge (main)", True), ("judge.yml", True), ("Judge", False)]
)
def test_the_workflow_is_found_by_the_name_that_act_gives(project, name, skips):
    project.main[WORKFLOW] = "name: 'Judge (main)' # evals\non: pull_request\n"
    env = project.start("pull_request", UNRELATED).environment() | {"GITHUB_WORKFLOW": name}
    del env["GITHUB_WORKFLOW_REF"]
    result = project.step_in(env)
    assert (result.verdict == "SKIPPED") == skips
    assert "actions: read" not in result.summary


def test_a_server_with_no_git_api_and_no_raw_files_will_do(project, github):
    github.fail("GET", "/git/commits/", 404)
    github.serves_raw = False
    assert project.pull_request(UNRELATED).verdict == "SKIPPED"
    project.pull_request(WORSE)
    assert project.report["comparison"]["outcome"] == "WORSE"
