"""What a report says about the base that a pull request is held against."""

from collections import Counter

from judgecal.report.blocks import Block, Quotation, paragraphs
from judgecal.report.escape import clip, code
from judgecal.results.report import Report, SettingChange

_STATUSES = {
    "recorded": "The base was compared through its recorded verdicts.",
    "same": "The judge is the same as the base's.",
}
_MOST_SETTINGS = 8
_LINES_OF_EACH_SIGN = 3
_LONGEST_LINE = 300


def summary(report: Report) -> str:
    """How the base was compared, and which settings differ."""
    if not (base := report.base):
        return ""
    changed = [_setting(change) for change in base.settings[:_MOST_SETTINGS]]
    if more := base.settings[_MOST_SETTINGS:]:
        changed.append(f"{len(more):,} more in `report.json`")
    settings = f"Changed settings: {'; '.join(changed)}." if changed else ""
    return f"{_STATUSES.get(base.status, '')} {settings}".strip()


def _setting(change: SettingChange) -> str:
    before, after = (code(value or "", 60) or "unset" for value in (change.before, change.after))
    return f"{code(change.name, 40)} from {before} to {after}"


def diff(report: Report, limit: int | None = None) -> list[Block]:
    if not (text := _hunks(report)):
        return []
    return [Quotation("The prompt's diff", clip(text, limit or len(text)), "diff")]


def diff_start(report: Report) -> list[Block]:
    """A short diff whole, and of a long one the first few removed and added lines."""
    lines = _hunks(report).splitlines()
    if len(lines) <= 2 * _LINES_OF_EACH_SIGN and all(len(each) <= _LONGEST_LINE for each in lines):
        return diff(report)
    seen, kept = Counter[str](), []
    for line in lines:
        seen[line[:1]] += 1
        if line.startswith(("-", "+")) and seen[line[0]] <= _LINES_OF_EACH_SIGN:
            kept.append(clip(line, _LONGEST_LINE))
    caption = f"From the prompt's diff (+{seen['+']:,}, -{seen['-']:,})"
    return [Quotation(caption, "\n".join(kept), "diff")]


def _hunks(report: Report) -> str:
    return report.base.prompt_diff.rstrip("\n") if report.base else ""


def details(report: Report) -> list[Block]:
    base = report.base
    uncompared = (
        f"Not compared: {base.reason}." if base and base.reason and not base.is_compared else ""
    )
    return [*paragraphs(uncompared, summary(report)), *diff(report)]
