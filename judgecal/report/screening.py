"""What a report says about a check with no labels."""

from judgecal.core.numbers import estimated, percent
from judgecal.report import validation
from judgecal.report.blocks import Block, Row, Table, bullets, paragraphs
from judgecal.report.escape import code
from judgecal.results.screening import Screening


def verdicts(found: Screening) -> list[Block]:
    rows = [
        Row([code(name, 40), f"{items:,}", percent(items / found.scored)], None, {"verdict": name})
        for name, items in found.verdicts.items()
        if found.scored
    ]
    kept = found.self_consistency
    line = (
        f"Self-consistency, the share that stay on asking again, is {estimated(kept)}."
        if kept
        else ""
    )
    return [Table(["Verdict", "Items", "Share"], rows), *paragraphs(line)] if rows else []


def dataset(found: Screening) -> list[Block]:
    facts = validation.sample_facts(found, "Data")
    return bullets(
        *(f"{name}: {fact}" for name, fact in facts.items() if fact), *found.dataset.notes
    )
