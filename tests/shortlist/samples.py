"""A ladder of simulated models, under names that have a list price."""

import json
import re

from tests.fakes.judges import obedient
from tests.fakes.provider import Response

WEAK, CLOSE, GOOD, BEST = LADDER = [
    f"openai:{name}" for name in ("gpt-4.1-nano", "gpt-4o-mini", "gpt-4.1-mini", "gpt-4o")
]
"""The cheapest first."""
WRONG_IN_50 = {"gpt-4.1-nano": 15, "gpt-4o-mini": 6, "gpt-4.1-mini": 2}
"""So kappa is 0.4, 0.76 and 0.92. Any other model makes no mistake."""


def number(call):
    found = re.findall(r"Question (\d+)", call.text)
    return int(found[-1]) if found else None


def ladder(call):
    model, verdict = call.body["model"], obedient(call)
    if model == "retired":
        return Response(404, {"error": {"code": "model_not_found", "message": "No such model."}})
    if model == "locked":
        return Response(401)
    if model == "mute":
        return "Hard to say."
    if number(call) is not None and number(call) % 50 < WRONG_IN_50.get(model, 0):
        return "Verdict: pass" if "fail" in verdict else "Verdict: fail"
    return verdict


def standings(report):
    if not isinstance(report, dict):
        report = json.loads(report.model_dump_json())
    return {row["model"]: row["standing"] for row in report["shortlist"]["models"]}
