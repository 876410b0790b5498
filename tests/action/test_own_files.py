"""The run folder in the workspace."""

import pytest

from tests.action.project import JUDGE, jsonl, rows
from tests.fakes.provider import Response


def test_a_step_that_does_not_finish_leaves_no_pass_behind(project, provider):
    for inputs, code in (({}, 3), ({"threshold": "high"}, 2), ({"judge": "absent.md"}, 2)):
        answer = provider.answer
        assert project.start("push").step().code == 0
        provider.answer = lambda call: Response(402)
        assert project.step(**inputs).code == code
        provider.answer = answer
        left = {path.name for path in (project.workspace / "judgecal-results").iterdir()}
        assert not left & {"report.json", "report.md", "junit.xml", "action.json"}


@pytest.mark.parametrize("name", ["inputs/labels.jsonl", "action.json", "history.json"])
def test_the_actions_own_extras_replace_no_file(project, name):
    result = project.run("schedule", {name: "Ours."}, out=".")
    assert (result.code, (project.workspace / name).read_text()) == (0, "Ours.")
    assert (project.workspace / "report.json").is_file()


def test_inputs_that_stand_where_their_copies_would_go_are_left(project):
    files = {"prompts/judge.md": project.main[JUDGE], "inputs/labels.jsonl": jsonl(rows(40))}
    result = project.run(
        "push", files, out=".", judge="prompts/judge.md", labels="inputs/labels.jsonl"
    )
    assert (result.code, result.warnings) == (0, [])
    assert {name: (project.workspace / name).read_text() for name in files} == files
