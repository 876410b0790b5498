import pytest

from tests.fakes.provider import FakeProvider
from tests.shortlist.samples import ladder


@pytest.fixture
def server(monkeypatch):
    with FakeProvider(ladder) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        for name in ("ANTHROPIC_BASE_URL", "OLLAMA_HOST"):
            monkeypatch.setenv(name, server.origin)
        yield server
