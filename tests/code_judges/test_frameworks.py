"""The wrappers in examples/judges, with the real frameworks and a simulated provider."""

import json
import os
import shutil
from pathlib import Path

import pytest

from tests.fakes.judges import judgecal, obedient

EXAMPLES = Path(__file__).parents[2] / "examples/judges"
PYTHON = os.environ.get("JUDGECAL_FRAMEWORKS")
needs_frameworks = pytest.mark.skipif(not PYTHON, reason="JUDGECAL_FRAMEWORKS is not set")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def answer(call):
    """Fills in the schema that each framework sends."""
    if call.api == "responses":
        fields = call.body["tools"][0]["parameters"]["properties"]
    elif shape := call.body.get("response_format"):
        fields = shape["json_schema"]["schema"]["properties"]
    else:
        return obedient(call)
    if "steps" in fields:
        return json.dumps({"steps": ["Read the answer.", "Check it."]})
    passes = obedient(call).endswith("pass")
    values = {"string": "It may pass or fail.", "boolean": passes, "number": 9 if passes else 1}
    values["number"] /= 10 if "pass" in fields else 1
    return json.dumps({name: values[each["type"]] for name, each in fields.items()})


@pytest.mark.parametrize(
    "wrapper",
    [
        pytest.param("deepeval_judge.py", marks=needs_frameworks),
        pytest.param("openevals_judge.py", marks=needs_frameworks),
        pytest.param("pydantic_evals_judge.py", marks=needs_frameworks),
        pytest.param("node_judge.mjs", marks=needs_node),
    ],
)
def test_it_is_validated_paid_for_once_capped_and_replayed(wrapper, folder, server, monkeypatch):
    path = EXAMPLES / wrapper
    assert len([line for line in path.read_text().splitlines() if line]) <= 6
    assert path.read_text() in (EXAMPLES.parents[1] / "docs/recipes.md").read_text()
    for name, value in {"DEEPEVAL_TELEMETRY_OPT_OUT": "1", "LANGSMITH_TRACING": "false"}.items():
        monkeypatch.setenv(name, value)
    server.answer = answer
    judge = ["--judge", f"{path}:grade", "--python", PYTHON]
    judge = judge if path.suffix == ".py" else ["--judge-command", f"node '{path}'"]

    def run(*options):
        given = *judge, "--labels", "labels.jsonl", "--format", "json", "--concurrency", 2
        done = judgecal(folder, "validate", *given, *options)
        assert done.stdout or done.returncode == 3, done.stderr
        return json.loads(done.stdout) if done.stdout else done.stderr

    assert "`max-calls` (5)" in run("--max-calls", 5, "--quick")
    assert len(server.calls) == 5

    first, paid = run("--out", "out"), len(server.calls)
    assert first["validation"]["metrics"]["kappa"]["value"] == 1
    assert first["validation"]["scored"] == 20
    assert (first["usage"]["calls"], first["usage"]["unrelayed_items"]) == (paid - 5, 0)

    second = run()
    monkeypatch.delenv("OPENAI_BASE_URL")
    replay = run("--offline", "--cache", "out")
    assert len(server.calls) == paid
    assert first | {"usage": second["usage"]} == second == replay
