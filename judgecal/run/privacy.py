"""A run without the text of its label file, for places that anyone can read."""

from collections.abc import Mapping
from dataclasses import replace

from judgecal.analysis.evidence import Evidence
from judgecal.results.validation import Comparison, LabelChanges, Validation
from judgecal.run.check import Run

NOTE = (
    "This repository is public and the label file is not in it, so the items' text and ids and the "
    "judge's replies are withheld. Without the replies, this run cannot be replayed."
)


def withhold_text(run: Run) -> Run:
    """Items keep their place in the file as their id, so the file's owner can still find them."""
    if not run.evidence:
        return run
    report = run.report
    places = {item.id: item.place for item in run.evidence.labels.items}
    withheld = {
        "validation": report.validation and _validation(report.validation, places),
        "comparison": report.comparison and _comparison(report.comparison, places),
        "label_changes": report.label_changes and _label_changes(report.label_changes),
        "notes": (*report.notes, NOTE),
    }
    return replace(
        run,
        report=report.model_copy(update=withheld),
        evidence=_evidence(run.evidence, places),
        transcript=None,
    )


def _no_item(place: str) -> dict[str, object]:
    return {"id": place, "input": "", "outputs": (), "reasoning": ""}


def _validation(validation: Validation, places: Mapping[str, str]) -> Validation:
    disagreements = (d.model_copy(update=_no_item(d.place)) for d in validation.disagreements)
    return validation.model_copy(
        update={
            "disagreements": tuple(disagreements),
            "in_prompt": tuple(places[id] for id in validation.in_prompt),
        }
    )


def _comparison(comparison: Comparison, places: Mapping[str, str]) -> Comparison:
    changes = (
        change.model_copy(update=_no_item(change.place) | {"baseline_reasoning": ""})
        for change in comparison.changes
    )
    return comparison.model_copy(
        update={
            "fixed": tuple(places[id] for id in comparison.fixed),
            "broken": tuple(places[id] for id in comparison.broken),
            "changes": tuple(changes),
            "baseline": _validation(comparison.baseline, places),
        }
    )


def _label_changes(label_changes: LabelChanges) -> LabelChanges:
    changes = (change.model_copy(update={"id": change.place}) for change in label_changes.changes)
    return label_changes.model_copy(update={"changes": tuple(changes)})


def _evidence(evidence: Evidence, places: Mapping[str, str]) -> Evidence:
    """Only what the run folder takes from it: ids and reasonings."""
    items = [replace(item, id=item.place) for item in evidence.labels.items]
    return replace(
        evidence,
        labels=replace(evidence.labels, items=items),
        judgments=[replace(judgment, reasoning="") for judgment in evidence.judgments],
        in_prompt=frozenset(places[id] for id in evidence.in_prompt),
    )
