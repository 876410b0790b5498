import pytest

from tests.action.project import JUDGE, REWORDED, UNRELATED, WORKFLOW, WORSE


@pytest.mark.parametrize(
    "jobs",
    [
        [{"name": "accuracy"}, {"name": "tone", "model": "openai:sloppy"}],
        [{}, {"model": "openai:sloppy"}],
    ],
)
def test_the_jobs_of_a_matrix_keep_their_own_comments(project, github, jobs):
    for order in (jobs, jobs[::-1]):
        project.start("pull_request", REWORDED)
        results = [project.step(**inputs) for inputs in order]
    assert ["Failed" in comment["body"] for comment in github.comments] == [False, True]
    assert [result.calls for result in results] == [[], []]


def test_new_settings_keep_the_comment(project):
    project.pull_request(REWORDED)
    project.pull_request(REWORDED | {WORKFLOW: "# another model"}, model="openai:sloppy")
    assert "Failed" in project.comment


@pytest.mark.parametrize(
    ("changes", "inputs"),
    [
        ({JUDGE: "Is {{answre}} right?"}, {}),
        (WORSE, {"threshold": "high"}),
        (WORSE, {"max_calls": 1}),
    ],
)
def test_an_error_replaces_a_green_comment(project, changes, inputs):
    project.pull_request(REWORDED)
    result = project.pull_request(changes, **inputs)
    assert result.code in (2, 3)
    assert (result.outputs["passed"], result.outputs["report-path"]) == ("false", "")
    assert "Traceback" not in result.log
    assert result.log.count("::error") == 1
    for text in (project.comment, result.summary):
        assert "could not run" in text
        assert "Passed" not in text


def test_so_does_a_bug(project, monkeypatch):
    project.pull_request(REWORDED)
    monkeypatch.setattr("judgecal.action.main.run_contents", lambda *_: 1 / 0)
    assert project.pull_request(REWORDED).code == 3
    assert "ZeroDivisionError" in project.comment


def test_a_slow_older_run_does_not_overwrite_a_newer_one(project, github):
    older = github.start_run(WORKFLOW, "pull_request", "feature")
    project.pull_request(WORSE)
    project.start("pull_request", UNRELATED).run_id = older
    assert project.step().code == 0
    assert "Failed" in project.comment


@pytest.mark.parametrize("after_acting", [False, True])
def test_a_post_that_fails_is_made_exactly_once(project, github, after_acting):
    github.fail("POST", "/comments$", 502, times=1, after_acting=after_acting)
    assert project.pull_request(WORSE).warnings == []
    assert "Failed" in project.comment


def test_a_twin_made_at_the_same_moment_is_removed(project, github, monkeypatch):
    add_comment = github.add_comment
    monkeypatch.setattr(github, "add_comment", lambda *new: add_comment(*new) and add_comment(*new))
    project.pull_request(WORSE)
    assert len(github.comments) == 1


def test_an_artifact_of_several_blocks_arrives_whole(project, monkeypatch):
    monkeypatch.setattr("judgecal.action.artifacts.BLOCK_BYTES", 3000)
    project.run("push")
    assert len(project.github.artifacts[0].blocks) > 2
    assert project.report["gate"]["passed"]


def test_a_runner_with_no_artifact_service_gives_one_warning(project):
    env = project.start("push").environment()
    del env["ACTIONS_RESULTS_URL"]
    result = project.step_in(env)
    assert (result.code, len(result.warnings)) == (0, 1)
    assert "actions/upload-artifact" in result.warnings[0]


def test_an_outage_of_github_fails_the_step_and_the_summary_says_why(project, github):
    for method in ("GET", "POST"):
        github.fail(method, "", 503)
    result = project.pull_request(WORSE)
    assert (result.code, result.verdict) == (3, "")
    assert "could not be read" in result.summary


def test_a_new_threshold_leaves_each_job_of_a_matrix_its_own_comment(project, github):
    for threshold, models in ((0.7, ["simulated", "sloppy"]), (0.8, ["sloppy", "simulated"])):
        project.start("pull_request", REWORDED)
        for model in models:
            project.step(model=f"openai:{model}", threshold=threshold)
    assert ["Failed" in comment["body"] for comment in github.comments] == [False, True]


def test_a_job_whose_comment_another_takes_at_the_same_moment_loses_no_report(
    project, github, monkeypatch
):
    project.pull_request(REWORDED)
    project.start("pull_request", REWORDED)
    marker = project.comment.split()[:3]
    rivals = f"{' '.join(marker)} other {project.run_id} -->\nAnother job's report"
    monkeypatch.setattr(
        "judgecal.action.posts.pause", lambda _: github.comments[0].update(body=rivals)
    )
    project.step(model="openai:sloppy")
    first, second = (comment["body"] for comment in github.comments)
    assert (first, "Failed" in second) == (rivals, True)
