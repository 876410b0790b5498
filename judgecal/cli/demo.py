"""The bundled example: a judge of support replies, on a model small enough for any laptop."""

from judgecal.core import bundled

DEMO_SETTINGS: dict[str, object] = {
    "model": "local:HuggingFaceTB/SmolLM2-135M-Instruct",
    "judge": bundled.DEMO / "judge.md",
    "labels": bundled.DEMO / "labels.jsonl",
    "repeats": 10,
    "quick": True,
    "no_cache": True,  # Live every time, and it leaves nothing in the user's store.
}

DEMO_NOTE = (
    "The demo's own model has 135 million parameters, which makes it a poor judge. Catching a "
    "poor judge is the point: this is the report that would stop it from being merged. The "
    "example's items are model-labelled. To try a real judge, add --model provider:name."
)
