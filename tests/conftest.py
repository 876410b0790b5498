import os
import shutil

import pytest

from tests.fakes.judges import obedient
from tests.fakes.provider import FakeProvider

# By prefix: keys and addresses, a runner's or a git hook's job, and the terminal's looks.
FOREIGN_VARIABLES = (
    *("OPENAI_", "AZURE_", "ANTHROPIC_", "OPENROUTER_", "OLLAMA_"),
    *("GEMINI_", "GOOGLE_API_KEY", "AWS_", "BEDROCK_"),
    *("GITHUB_", "ACTIONS_", "RUNNER_", "INPUT_", "GIT_"),
    *("FORCE_COLOR", "NO_COLOR", "PY_COLORS", "CLICOLOR", "TTY_", "TERM", "COLUMNS", "LINES"),
    "PYTHONIOENCODING",
    "ALL_PROXY",  # Hugging Face's client refuses to start with a SOCKS proxy
)


def pytest_configure():
    """Not a fixture, because typer and the skip marks read the environment on import."""
    for name in list(os.environ):
        if name.upper().startswith(FOREIGN_VARIABLES):
            del os.environ[name]
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull

    # Downloads may need the developer's proxy, which cannot reach the tests' servers.
    exempt = os.environ.get("no_proxy") or os.environ.get("NO_PROXY")
    exempt = ",".join(filter(None, [exempt, "127.0.0.1", "localhost"]))
    os.environ.update(no_proxy=exempt, NO_PROXY=exempt)

    # A developer's own OLLAMA_HOST names a server that has no `smol`.
    if server := os.environ.get("JUDGECAL_OLLAMA"):
        os.environ["OLLAMA_HOST"] = server


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path_factory):
    """No test sees the developer's stored replies, or another test's."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture
def server(monkeypatch):
    """A simulated judge that follows its items' cues, at both providers' addresses."""
    with FakeProvider(obedient) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.origin)
        yield server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


def pytest_addoption(parser):
    parser.addoption("--fail-on-skip", action="store_true", help="Fail if any test is skipped.")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--fail-on-skip"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
