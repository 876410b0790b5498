"""What `run` prints."""

from judgecal.core.numbers import brief, count, percent
from judgecal.report.blocks import bullets, paragraphs
from judgecal.report.escape import code
from judgecal.report.markdown import document
from judgecal.report.outline import spending
from judgecal.results.verdicts import VerdictCounts, VerdictSummary


def render_verdicts(summary: VerdictSummary) -> str:
    opening = f"Wrote {count(summary.items, 'item')} to {code(summary.output)}."
    lines = [_tally(each, summary.items) for each in summary.counts]
    if any("call failed" in each.unscored_reasons for each in summary.counts):
        lines.append("To try the failed calls again, repeat the command.")
    closing = (
        "These are the judge's own verdicts. `judgecal label` gathers the labels that test them, "
        "and `judgecal estimate` corrects a pass rate."
    )
    return document(
        "Verdicts",
        [
            *paragraphs(f"{opening} {spending(summary.usage)}"),
            *bullets(*lines, *summary.notes),
            *paragraphs(closing),
        ],
    )


def _tally(counts: VerdictCounts, items: int) -> str:
    parts = [f"{n:,} {code(name)} ({percent(n / items)})" for name, n in counts.verdicts.items()]
    if counts.mean_score is not None:
        parts.append(f"A mean score of {brief(counts.mean_score)}")
    parts += [f"{n:,} unscored ({problem})" for problem, n in counts.unscored_reasons.items()]
    return f"{code(counts.criterion)}: " * bool(counts.criterion) + f"{', '.join(parts)}."
