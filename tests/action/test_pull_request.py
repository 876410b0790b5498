import signal
import subprocess
import sys

import pytest

from tests.action.project import (
    ENTRYPOINT,
    ITEMS,
    JUDGE,
    LABELS,
    REWORDED,
    UNRELATED,
    WORKFLOW,
    WORSE,
    jsonl,
    prompt,
    rows,
)
from tests.fakes.provider import Response


def test_a_worse_prompt_fails_and_lists_what_broke(project):
    result = project.pull_request(WORSE)

    assert (result.code, result.verdict, result.outputs["passed"]) == (1, "REVISE", "false")
    assert float(result.outputs["tnr"]) == pytest.approx(1 / 3)
    assert project.report["comparison"]["broken"] == [f"sum-{n}" for n in range(1, 40, 2)]
    for text in (project.comment, result.summary):
        assert "Failed (worse)" in text
        assert "sum-1`" in text
        assert "/tmp/" not in text
    assert (project.workspace / result.outputs["report-path"]).is_file()


def test_the_fix_edits_the_comment_and_pays_only_for_the_new_prompt(project):
    project.pull_request(WORSE)
    result = project.pull_request(REWORDED)

    assert result.code == 0
    assert "Passed" in project.comment
    assert "no clear change" in project.comment
    assert len(result.calls) == ITEMS
    assert all("Be very careful." in call.text for call in result.calls)


def test_the_base_branchs_run_pays_for_the_baseline(project):
    project.run("push")
    assert len(project.pull_request(WORSE).calls) == ITEMS


def test_a_push_that_could_not_run_does_not_lose_the_replies_before_it(project):
    project.pull_request(WORSE)
    assert project.pull_request({JUDGE: "Is {{answre}} right?"}).code == 2
    assert project.pull_request(WORSE).calls == []


def test_a_run_that_stops_halfway_keeps_the_replies_that_it_paid_for(project):
    stopped = project.pull_request(WORSE, max_calls=30, concurrency=1)
    assert (stopped.code, len(stopped.calls)) == (3, 30)
    assert len(project.pull_request(WORSE).calls) == 2 * ITEMS - 30


def test_so_does_a_cancelled_run(project, provider):
    def cancel_at_the_tenth(call):
        if len(provider.calls) < 10:
            return judge(call)
        action.send_signal(signal.SIGTERM)
        return Response(delay=60)

    judge, provider.answer = provider.answer, cancel_at_the_tenth
    env = project.start("pull_request", WORSE).environment(concurrency=1)
    action = subprocess.Popen([sys.executable, ENTRYPOINT], cwd=project.workspace, env=env)
    assert action.wait() == 3
    provider.answer = judge
    assert len(project.pull_request(WORSE).calls) == 2 * ITEMS - 9


def test_expired_artifacts_are_passed_over(project, github):
    project.pull_request(WORSE)
    github.artifacts[0].expired = True
    result = project.pull_request(WORSE)
    assert (len(result.calls), result.warnings) == (2 * ITEMS, [])


def test_a_new_model_version_asks_for_the_stored_replies_again(project, provider):
    project.run("push")
    provider.version = "simulated-2"
    assert len(project.pull_request(WORSE).calls) == 2 * ITEMS


def test_without_actions_read_it_runs_in_full_and_says_what_that_would_save(project, github):
    github.permissions.remove("actions")
    project.pull_request(WORSE)
    assert len(project.pull_request(WORSE).calls) == 2 * ITEMS
    assert "`actions: read`" in project.comment
    assert "pays only for" in project.comment


def test_a_new_prompt_is_validated_alone(project):
    del project.main[JUDGE]
    result = project.pull_request(REWORDED)
    assert (result.code, len(result.calls), project.report["comparison"]) == (0, ITEMS, None)
    assert "validated alone" in project.comment


@pytest.mark.parametrize(
    "broken", ["Is {{answre}} right?", "---\nmodel: x", prompt(front_matter="model: nameless")]
)
def test_a_broken_base_does_not_block_the_pull_request_that_mends_it(project, broken):
    project.main[JUDGE] = broken
    result = project.pull_request(REWORDED)
    assert (result.code, result.verdict) == (0, "DEPLOY")
    assert "no comparison" in project.comment
    assert "/tmp/" not in project.comment


def test_a_model_changed_in_front_matter_is_compared(project):
    project.main[JUDGE] = prompt(front_matter="model: openai:simulated")
    project.pull_request({JUDGE: prompt(front_matter="model: openai:sloppy")}, model="")
    comparison = project.report["comparison"]
    assert (comparison["outcome"], comparison["baseline"]["model"]) == ("WORSE", "openai:simulated")


def test_removing_the_model_does_not_borrow_the_bases(project):
    project.main[JUDGE] = prompt(front_matter="model: openai:simulated")
    result = project.pull_request(REWORDED, model="")
    assert (result.code, result.calls) == (2, [])


def test_a_model_changed_in_the_workflow_is_compared_with_the_recorded_one(project):
    project.run("push")
    result = project.pull_request({WORKFLOW: "# another model"}, model="openai:sloppy")
    assert project.report["comparison"]["outcome"] == "WORSE"
    assert {call.body["model"] for call in result.calls} == {"sloppy"}


def test_the_comment_says_when_the_bases_model_is_unknown(project):
    project.pull_request({WORKFLOW: "# another model"}, model="openai:sloppy")
    assert project.report["comparison"] is None
    assert "names the base's model" in project.comment


def test_another_matrix_jobs_model_is_not_taken_for_the_bases(project):
    project.start("push")
    for model in ("openai:simulated", "openai:sloppy"):
        project.step(model=model)
    project.start("pull_request", {WORKFLOW: "# another threshold"})
    for model in ("openai:simulated", "openai:sloppy"):
        project.step(model=model, threshold=0.2)
        assert project.report["comparison"] is None


def test_two_judges_named_by_the_workflow_are_the_ones_compared(project):
    project.pull_request(REWORDED, model_b="openai:sloppy")
    assert project.report["comparison"]["baseline"]["judge"].endswith("judge.md")
    assert project.report["validation"]["model"] == "openai:sloppy"


def test_removed_and_relabelled_items_are_listed_with_kappa_on_the_bases_labels(project):
    project.main |= WORSE
    kept = [row for n, row in enumerate(rows()) if n % 2 == 0 or n >= 39]
    kept[20]["label"] = "pass"
    result = project.pull_request({LABELS: jsonl(kept)})

    changes = project.report["label_changes"]
    assert float(result.outputs["kappa"]) == 1
    assert changes["base_kappa"]["value"] == pytest.approx(1 / 3)
    assert "19 items removed and 1 relabelled" in project.comment


def test_a_changed_judge_with_no_key_is_not_evaluated_even_when_only_reporting(project):
    project.pull_request(REWORDED)
    project.env.clear()
    result = project.pull_request(WORSE, base_url="", fail="false")

    assert (result.code, result.verdict, result.outputs["passed"]) == (2, "NOT_EVALUATED", "false")
    assert "Not evaluated" in project.comment
    assert "OPENAI_API_KEY" in result.summary


def test_a_fork_that_leaves_the_judge_alone_needs_no_key(project):
    project.env.clear()
    result = project.start("pull_request", UNRELATED, "stranger/fork").step(base_url="")
    assert (result.code, result.verdict) == (0, "SKIPPED")


def test_fail_false_only_reports_a_failed_gate(project):
    result = project.pull_request(WORSE, fail="false")
    assert (result.code, result.outputs["passed"]) == (0, "false")
    assert project.pull_request(WORSE, fail="false", labels="missing.jsonl").code == 2


def test_a_merge_group_gates_without_a_comment(project, github):
    assert project.run("merge_group", WORSE).code == 1
    assert project.report["comparison"]["outcome"] == "WORSE"
    assert github.comments == []


@pytest.mark.parametrize("event", ["push", "workflow_dispatch"])
def test_other_events_run_in_full(project, github, event):
    project.run(event)
    result = project.run(event)
    assert (result.code, len(result.calls), github.comments, github.issues) == (0, ITEMS, [], [])


def test_pull_request_target_is_refused(project):
    result = project.run("pull_request_target", WORSE)
    assert (result.code, result.calls) == (2, [])
    assert "Run this workflow on pull_request" in result.log


def test_comment_and_artifact_can_be_turned_off(project, github):
    result = project.pull_request(WORSE, comment="false", artifact="false")
    assert (github.comments, github.artifacts) == ([], [])
    assert "Failed" in result.summary


def test_a_dry_run_calls_nothing_and_claims_no_pass(project, github):
    result = project.pull_request(WORSE, dry_run="true")
    assert (result.code, result.calls, result.outputs["passed"]) == (0, [], "false")
    assert str(2 * ITEMS) in result.summary
    assert github.artifacts == []


def test_a_probe_alone_has_a_regime_and_no_verdict(project, provider):
    provider.answer = lambda call: f'{{"scores": {[7] * 20}}}'
    result = project.run("push", judge="", labels="", probe="true", repeats=10)
    assert (result.code, result.verdict, result.outputs["regime"]) == (1, "", "PICKS_A_NUMBER")
