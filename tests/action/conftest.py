import pytest

from tests.action.project import Project, SimulatedJudge
from tests.fakes.github import FakeGitHub
from tests.fakes.provider import FakeProvider


@pytest.fixture
def github(monkeypatch):
    monkeypatch.setattr("judgecal.action.api.FIRST_PAUSE", 0)
    with FakeGitHub() as server:
        yield server


@pytest.fixture
def provider():
    with FakeProvider(SimulatedJudge()) as server:
        yield server


@pytest.fixture
def project(tmp_path, github, provider):
    return Project(tmp_path, github, provider)
