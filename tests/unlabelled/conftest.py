import json

import pytest
from typer.testing import CliRunner

from judgecal.cli.app import app
from judgecal.errors import JudgecalError


def write(path, records):
    path.write_text("".join(json.dumps(each) + "\n" for each in records))


def read(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Runs a command in this process, and gives what it prints as JSON."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--format=json"])
        if isinstance(done.exception, JudgecalError) or not done.stdout:
            raise done.exception
        return json.loads(done.stdout)

    return run
