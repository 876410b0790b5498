"""Pull requests on Jinja prompts, schemas and images."""

import json
import subprocess
import sys

import pytest

from tests.action.project import (
    JUDGE,
    LABELS,
    SimulatedJudge,
    jsonl,
    prompt,
    replay_line,
    rows,
    unzip,
)
from tests.models.asking import error
from tests.prompts.samples import picture

SCHEMA = "evals/schema.json"
PICTURED = [row | {"input": f"{row['id']}.png", "sum": row["input"]} for row in rows()]


def pictured(manner="Be careful."):
    return {JUDGE: prompt(f"{manner} {{{{sum}}}}")}


@pytest.fixture
def images(project):
    files = {f"evals/{row['input']}": picture(seed=n) for n, row in enumerate(PICTURED)}
    project.main |= files | pictured() | {LABELS: jsonl(PICTURED)}
    return files


def schema(description):
    return {SCHEMA: json.dumps({"type": "object", "description": description})}


def by_schema(call):
    """The schema's description counts as a part of the prompt."""
    description = call.body["response_format"]["json_schema"]["schema"]["description"]
    if description == "Unheard of.":
        return error(400, "Invalid schema for response_format")
    call.body["messages"][0]["content"] += description
    return json.dumps({"verdict": SimulatedJudge()(call).split()[-1]})


def test_a_change_to_the_schema_alone_is_compared(project, provider):
    provider.answer = by_schema
    project.main |= schema("Plain.")
    result = project.pull_request(schema("Excuse 8."), schema=SCHEMA)
    assert (result.code, result.report["comparison"]["outcome"]) == (1, "WORSE")


def test_a_pull_request_can_mend_a_schema_that_the_model_refuses(project, provider):
    provider.answer = by_schema
    project.main |= schema("Unheard of.")
    result = project.pull_request(schema("Plain."), schema=SCHEMA)
    assert (result.code, result.report["base"]["status"]) == (0, "absent")


def test_renaming_a_prompt_to_jinja_runs_the_check(project):
    renamed = {JUDGE: None, "evals/judge.j2": prompt()} | project.edit(judge="evals/judge.j2")
    assert project.pull_request(renamed).report["base"]["status"] == "run"


@pytest.mark.parametrize("is_private", [True, False])
def test_the_page_has_the_commit_and_a_private_repository_s_images(
    project, github, images, is_private
):
    github.private = is_private
    project.pull_request(pictured("Excuse 8."))
    page = github.artifacts[-1].files["report.html"].decode()
    assert f"commit <code>{project.pull['head']['sha'][:7]}</code>" in page
    assert ('"data:image/' in page) == is_private


def test_a_watched_image_runs_the_check(project, images):
    result = project.pull_request({"evals/sum-3.png": picture(seed=99)}, watch="evals/*.png")
    assert (result.code, len(result.calls)) == (0, len(images))


def test_the_base_s_labels_find_their_images_in_the_workspace(project, images):
    result = project.pull_request(pictured("Excuse 8.") | {LABELS: jsonl(PICTURED[:-2])})
    assert (result.code, result.report["comparison"]["outcome"]) == (1, "WORSE")


def test_removing_the_base_s_images_does_not_get_round_the_comparison(project, images):
    removal = {LABELS: jsonl(PICTURED[:-1]), "evals/sum-59.png": None}
    result = project.pull_request(pictured("Excuse 8.") | removal)
    assert (result.code, result.report["base"]["status"]) == (1, "unavailable")
    assert "Keep the base's image files" in project.comment


def test_removing_the_items_that_it_misses_with_their_images_does_not_pass(project, images):
    project.main |= pictured("Excuse 12.")
    missed = PICTURED[1:24:2]
    kept = {LABELS: jsonl(row for row in PICTURED if row not in missed)}
    assert project.pull_request(kept | {f"evals/{row['input']}": None for row in missed}).code == 1


def test_a_replay_asks_for_the_images_and_then_works(project, images, tmp_path):
    result = project.pull_request(pictured("Excuse 8."))
    unzip(project.github.artifacts[-1].content, folder := tmp_path / "artifact")
    arguments = replay_line(project.comment).partition(" check ")[2].split()

    def replay():
        command = [sys.executable, "-m", "judgecal", "check", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True)

    assert "artifact holds no images" in " ".join(replay().stderr.split())
    for path, content in images.items():
        (folder / path.replace("evals", "inputs")).write_bytes(content)
    assert replay().returncode == 1
    again = json.loads((folder / "replay/report.json").read_text())
    assert again["gate"]["failures"] == result.report["gate"]["failures"]
