"""The manual's DeepEval wrapper and workflow, with a Label Studio export as the labels."""

import json
import os
from pathlib import Path

from tests.action.project import CODE, LABELS, WORKFLOW
from tests.action.runner import ROOT
from tests.code_judges.test_frameworks import EXAMPLES, PYTHON, answer, needs_frameworks
from tests.data.importers.exports import Item, label_studio
from tests.fakes.judges import rows

EXPORT = "evals/label_studio.json"


def export():
    items = [
        Item(row["id"], row["input"], row["output"], {"correct": row["label"] == "pass"}, {})
        for row in rows(tp=10, tn=10)
    ]
    return json.dumps(label_studio(items))


def model(call):
    """Passes any answer once the criterion, which DeepEval turns into steps, is politeness."""
    if "polite" not in call.text:
        return answer(call)
    if "steps" in json.loads(answer(call)):
        return json.dumps({"steps": ["See that it is polite."]})
    return json.dumps({"score": 9, "reason": "It is polite."})


@needs_frameworks
def test_a_deepeval_judge_and_a_label_studio_export_reach_a_comment(project, provider):
    workflow = (ROOT / "examples/workflows/code-judge.yml").read_text()
    workflow = workflow.replace("OWNER", "owner").replace(LABELS, EXPORT)
    # One bias test keeps it quick. DeepEval refuses an empty output, with no call.
    workflow = workflow.replace("watch: app/prompts/**,", "check-bias: empty\n          watch:")
    workflow = workflow.replace("pip install -r requirements.txt", "echo Installed already")
    wrapper = (EXAMPLES / "deepeval_judge.py").read_text()
    project.main = {WORKFLOW: workflow, CODE: wrapper, EXPORT: export(), "requirements.txt": ""}
    project.machine["PATH"] = f"{Path(PYTHON).parent}:{os.defpath}"
    project.machine["DEEPEVAL_TELEMETRY_OPT_OUT"] = "1"
    provider.answer = model

    pushed = project.push()
    assert (pushed.code, pushed.verdict) == (0, "DEPLOY WITH CAVEATS"), pushed.log
    assert pushed.report["usage"]["cost_usd"]

    result = project.pull_request({CODE: wrapper.replace("correct?", "polite?")})
    assert (result.code, result.base, result.outcome) == (1, "recorded", "WORSE"), result.log
    assert "Question 000010?" in project.comment
