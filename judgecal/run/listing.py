"""A run's items, as report.html lists them. The tags come from the report, so the counts agree."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from judgecal.analysis.paired import Paired
from judgecal.core.judgments import PLAIN, SWAPPED, Label
from judgecal.report.card import Card, columns_seen
from judgecal.report.listing import Coded, Listing, Texts, coded, slice_key
from judgecal.report.mistakes import tags_of
from judgecal.results.report import Report
from judgecal.results.validation import in_turns
from judgecal.run.cards import PageCards
from judgecal.run.check import Run
from judgecal.scales.words import A, B

_MOST_SCANNED_FILTERS = 3
_OTHER_SLOT: dict[Label | None, Label] = {A: B, B: A}


def list_items(runs: Sequence[Run], *, shows_images: bool) -> list[Listing]:
    cards = PageCards(shows_images=shows_images)
    return [
        _listing(part, paired, run, cards)
        for run in runs
        for part in run.parts or [run]
        if (paired := part.candidate or part.screened)
    ]


def _listing(run: Run, paired: Paired, whole: Run, cards: PageCards) -> Listing:
    """The rows are those of `run.items`. `whole` is the run itself, or its shortlist's."""
    places = [item.place for item in run.items]
    ids = [item.id for item in run.items] if paired.remarks else places
    tags = _tags(run.report, paired, ids)
    first = chain(*(tags.get(tag, ()) for tag in ("broken", "disagrees", "flipped", "fixed")))
    facts, classes = _facts(paired, run.baseline), _classes(paired)
    if run.screened:
        del facts["label"], classes["label"]
    return Listing(
        check=run.report.name,
        ids=ids,
        places=places,
        order=list(dict.fromkeys(chain(first, range(len(ids))))),
        tags=tags,
        facts=facts,
        filters=classes | _slices(run.report, paired),
        annotators=paired.annotators if paired.remarks else (),
        texts=_texts(whole.check.whole_name, run, paired, cards),
    )


def _word(value: Label | None) -> str | None:
    return value if value is None or isinstance(value, str) else f"{value:.10g}"


def _tags(report: Report, paired: Paired, ids: Sequence[str]) -> dict[str, list[int]]:
    rows = {id_: row for row, id_ in enumerate(ids)}
    tags: dict[str, list[int]] = defaultdict(list)
    if report.validation:
        for each in in_turns(report.validation.disagreements, lambda each: each.type):
            for tag in ("disagrees", *tags_of(each)):
                tags[tag].append(rows[each.id])
        agrees = paired.scored.copy()
        agrees[tags["disagrees"]] = False
        tags["agrees"] = np.flatnonzero(agrees).tolist()
    else:
        tags["judge error"] = np.flatnonzero(~paired.scored & ~paired.in_prompt).tolist()
    for change in report.comparison.changes if report.comparison else ():
        tags[change.change].append(rows[change.id])
    if SWAPPED in paired.by_variant:
        both = zip(paired.by_variant[PLAIN], _swapped(paired), paired.scored, strict=True)
        tags["flipped"] = [at for at, (a, b, scored) in enumerate(both) if scored and b and a != b]
    tags["in the prompt"] = np.flatnonzero(paired.in_prompt).tolist()
    tags["annotators tie"] = list(range(len(paired.labels), len(ids)))
    if paired.remarks:
        tags["has a note"] = [rows[id_] for id_ in paired.remarks.notes if id_ in rows]
    return {tag: found for tag, found in tags.items() if found}


def _swapped(paired: Paired) -> list[Label | None]:
    """In the file's terms, so that a steady judge has the same verdict in both orders."""
    return [_OTHER_SLOT.get(verdict, verdict) for verdict in paired.by_variant[SWAPPED]]


def _facts(paired: Paired, baseline: Paired | None) -> dict[str, Coded]:
    def verdicts(judge: Paired) -> Iterable[Label | None]:
        given = chain(judge.by_variant[PLAIN], judge.ties.verdicts)
        problems = chain(judge.problems, judge.ties.problems)
        return (f"unscored: {p}" if p else v for v, p in zip(given, problems, strict=True))

    facts: dict[str, Iterable[Label | None]] = {"label": paired.labels}
    if baseline:
        facts["base"] = verdicts(baseline)
    facts["verdict"] = verdicts(paired)
    if SWAPPED in paired.by_variant:
        asked = zip(_swapped(paired), paired.asked[SWAPPED], strict=True)
        facts["swapped"] = (v or ("unscored" if was_asked else None) for v, was_asked in asked)
    if paired.cut:
        scores = zip(paired.cut.scores.tolist(), paired.problems, strict=True)
        facts["score"] = (None if problem else score for score, problem in scores)
    if np.ptp(paired.weights):
        facts["weight"] = paired.weights.round(2).tolist()
    return {name: coded(map(_word, values)) for name, values in facts.items()}


def _classes(paired: Paired) -> dict[str, Coded]:
    """As the confusion matrix has them, with scores at their nearest point."""
    scale = paired.scale
    both = scale.nearest_point(np.stack([paired.human, paired.verdicts]))
    points = scale.encode(scale.classes) if scale.classes else np.unique(both[~np.isnan(both)])
    names = scale.classes or [f"{point:.10g}" for point in points]
    labels, verdicts = np.where(np.isnan(both), -1, np.searchsorted(points, both)).tolist()
    return {
        "label": Coded(values=names, codes=labels),
        "verdict": Coded(values=names, codes=verdicts),
    }


def _slices(report: Report, paired: Paired) -> dict[str, Coded]:
    if not report.validation:
        return {}
    worse = report.comparison.worse_slices if report.comparison else ()
    columns = [each.column for each in (*report.validation.slices, *worse)]
    if paired.remarks:
        columns += report.validation.scanned_columns[:_MOST_SCANNED_FILTERS]
    return {
        slice_key(column.name): Coded(values=column.values, codes=column.codes.tolist())
        for column in paired.slicer.named(list(dict.fromkeys(columns)))
    }


def _texts(source: str, run: Run, paired: Paired, cards: PageCards) -> Texts | None:
    if not (remarks := paired.remarks):
        return None
    items, data = run.items, replace(remarks.data, items=run.items)
    judges = [each.judge for each in (paired, run.baseline) if each]
    columns = columns_seen(data, judges)
    if any(judge.columns is None for judge in judges):  # It may have seen any of them.
        columns += [name for name in data.field_names() if name not in (*columns, data.columns.id)]
    reasonings = {"reasoning": remarks.reasonings[PLAIN]}
    if SWAPPED in remarks.reasonings:
        reasonings["swapped"] = remarks.reasonings[SWAPPED]
    if run.baseline and run.baseline.remarks:
        reasonings["base"] = run.baseline.remarks.reasonings[PLAIN]

    def card(row: int) -> Card:
        return cards.card(items[row], data, columns)

    def said(row: int) -> dict[str, object]:
        found: dict[str, object] = {name: each[row] for name, each in reasonings.items()}
        if len(votes := paired.votes[row]) > 1 or paired.annotators:
            found["votes"] = [
                (at, _word(vote)) for at, vote in enumerate(votes) if vote is not None
            ]
        if note := remarks.notes.get(items[row].id):
            found["note"] = note
        return found

    return Texts(source, card, said)
