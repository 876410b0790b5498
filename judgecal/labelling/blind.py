"""Finds the data's other columns that would tell a labeller the verdict."""

import re
from dataclasses import replace

from judgecal.core import names
from judgecal.core.judgments import PLAIN
from judgecal.data.columns import copies_of
from judgecal.data.judged import may_hold_reasons
from judgecal.data.rows import SAMPLED_ROWS, RawTable, Row
from judgecal.run.unlabelled import Unlabelled

_A_JUDGES = re.compile(r"judge|grader|evaluator|verdict|confidence")


def about_verdicts(loaded: Unlabelled) -> list[str]:
    """Never one that this check, or one of its judges, may be using."""
    data, checks = loaded.data, loaded.project.checks
    judges = [each for c in checks for each in c.judges if each.source]
    has_verdicts = data.recorded or names.called((*names.VERDICTS, "verdict"), data.columns.hidden)
    if not has_verdicts or not all(each.prompt for each in judges):
        return []
    sample, fields = data.items[:SAMPLED_ROWS], data.field_names()
    table = RawTable(data.source, tuple(fields), [Row(i.place, dict(i.fields)) for i in sample])
    found = [name for name in fields if may_hold_reasons(name) or _A_JUDGES.search(name.lower())]
    tables = [table, *(_one_word(table, at) for at in (0, -1))]
    for recording in (each for on in loaded.sets.values() for each in on.data.recorded.values()):
        verdicts = [recording.replies[PLAIN].get(item.id, "") for item in sample]
        found += (name for each in tables for name in copies_of(each, verdicts))
    messages = (m.content for each in judges if each.prompt for m in each.prompt.messages)
    groups = (each for c in checks for each in (*c.gate.slice_by, c.analysis.cluster_by or ""))
    used = names.fold("".join([*re.findall(r"\{[^{}]*\}", "".join(messages)), *groups]))
    return [
        name
        for name in found
        if names.fold(name.partition(".")[0]) not in used and not names.context({name: ""})
    ]


def _one_word(table: RawTable, at: int) -> RawTable:
    """A raw reply has its verdict in its first word or its last."""

    def word(text: str) -> str:
        return str((re.findall(r"\w+", f"{text[:50]} {text[-50:]}") or [""])[at])

    rows = [Row(row.place, {k: word(v) for k, v in row.cells.items()}) for row in table.rows]
    return replace(table, rows=rows)
