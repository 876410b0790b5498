import re

import pytest

from tests.action.project import LABELS, WORSE, jsonl, rows

FROM_THE_LABELS = re.compile(r"sum-\d|It makes|I added")


@pytest.fixture
def fetched(project, github):
    """A public repository whose workflow fetches the labels from somewhere else."""
    github.private = False
    del project.main[LABELS]

    def run(event="pull_request", labels=None, **inputs):
        project.start(event, WORSE)
        (project.workspace / LABELS).write_text(labels or jsonl(rows()))
        return project.step(**inputs)

    return run


@pytest.mark.parametrize("event", ["pull_request", "schedule"])
def test_their_text_is_published_nowhere(project, fetched, event):
    result = fetched(event)
    assert result.verdict == "REVISE"
    assert not FROM_THE_LABELS.search(project.everything_published(result))
    assert "cannot be replayed" in result.summary
    assert "docker run" not in result.summary


def test_nor_is_it_in_an_error(project, provider, fetched):
    provider.answer = lambda call: f"I added nothing. {call.text}"
    for result in (fetched(), fetched(labels=jsonl(rows()) + '{"output": "It makes')):
        assert result.code in (2, 3)
        assert not FROM_THE_LABELS.search(project.everything_published(result))


def test_nor_in_a_dry_run(project, fetched):
    assert not FROM_THE_LABELS.search(project.everything_published(fetched(dry_run="true")))


def test_a_committed_stub_does_not_make_the_real_file_public(project, fetched):
    project.main[LABELS] = jsonl(rows(2))
    assert not FROM_THE_LABELS.search(project.everything_published(fetched()))


def test_in_doubt_they_are_withheld(project, github):
    github.fail("GET", "", 500)
    project.start("push", WORSE).payload = {}
    assert not FROM_THE_LABELS.search(project.everything_published(project.step()))


def test_an_input_allows_them(fetched):
    assert "It makes" in fetched(publish_labels="true").summary


def test_a_private_repository_shows_them(github, fetched):
    github.private = True
    assert "It makes" in fetched().summary


def test_a_public_repository_shows_its_own_labels(project, github):
    github.private = False
    assert "It makes" in project.pull_request(WORSE).summary


def test_nor_is_the_sample_of_a_guessed_code_page(project, fetched):
    project.start("push")
    text = jsonl(rows()).replace("It makes", "Le résultat, vérifié: it makes")
    (project.workspace / LABELS).write_text(text, encoding="cp1252")
    result = project.step()
    assert re.search(r"was read as cp125\d\.", result.summary)
    assert "sultat" not in project.everything_published(result)
