"""What a report says about slices."""

from collections.abc import Sequence

from judgecal.core.numbers import count, estimated, exact, percent, point
from judgecal.report.blocks import Block, Plot, Row, Table, paragraphs
from judgecal.report.escape import code
from judgecal.report.listing import slice_key
from judgecal.results.report import Report
from judgecal.results.slices import Slice, SliceName
from judgecal.results.validation import Validation

_RATES = {"tpr": "TPR", "tnr": "TNR", "mae": "Mean error", "accuracy": "Accuracy"}
_RESULTS = {"fails": "Failed", "unproven": "Unproven", "clears": "Passed", None: ""}
_MOST_COLUMNS = 8


def slices(report: Report) -> list[Block]:
    if not (found := report.validation):
        return []
    if not found.slices:
        return paragraphs(_scan(found))
    return [table(report), *paragraphs(_method(found, report.gate.threshold), _scan(found))]


def brief(report: Report, most: int) -> list[Block]:
    """The few slices that most need a look, if any does or `slice-by` asks for them."""
    found = report.validation.slices if report.validation else ()
    shown = [each for each in found if each.flagged or each.standing]
    shown.sort(key=lambda each: (not each.flagged, each.standing == "clears", _kappa(each)))
    if not shown:
        return []
    more = len(shown) - most
    rest = f"{count(more, 'more slice')} in the full report." if more > 0 else ""
    return [_table(shown[:most], report.gate.threshold, ()), *paragraphs(rest)]


def table(report: Report) -> Table:
    """By column, and the lowest kappa first."""
    found = report.validation.slices if report.validation else ()
    columns = list(dict.fromkeys(each.column for each in found))
    ordered = sorted(found, key=lambda each: (columns.index(each.column), _kappa(each)))
    rates = [name for name in _RATES if name in found[0].metrics]
    return _table(ordered, report.gate.threshold, rates[:2])


def _kappa(found: Slice) -> float:
    return found.adjusted_kappa.value if found.adjusted_kappa else -1


def _table(shown: Sequence[Slice], threshold: float, rates: Sequence[str]) -> Table:
    lowest = min([threshold, *(each.adjusted_kappa.low for each in shown if each.adjusted_kappa)])
    axis = next((start for start in (0, -0.25, -0.5) if start <= lowest), -1), 1
    rows = []
    for each in shown:
        kappa, unscored = each.adjusted_kappa, each.items - each.scored
        result = _RESULTS[each.standing]
        if each.finding and each.standing != "fails":
            result = f"Worse, {result.lower()}" if result else "Worse"
        cells = [_name(each), result, estimated(kappa, threshold)]
        cells += [f"{each.items:,}" + f" ({unscored:,} left out)" * bool(unscored)]
        cells += [_rate(each, name) for name in rates]
        tone = "fail" if each.standing == "fails" else "caveat" if each.flagged else ""
        plot = Plot(kappa, axis, threshold, tone) if kappa else None
        rows.append(Row(cells, plot, _filters(each)))
    header = ["Slice", "Result", "Adjusted kappa", "Items", *(_RATES[name] for name in rates)]
    return Table(header, rows)


def _name(found: SliceName) -> str:
    return f"{code(found.column, 30)}: {code(found.value, 30) or 'empty'}"


def _filters(found: SliceName) -> dict[str, str]:
    return {slice_key(found.column): found.value}


def _rate(found: Slice, name: str) -> str:
    estimate = found.metrics[name]
    if not estimate:
        return ""
    return point(estimate) if name == "mae" else percent(estimate.value)


def _method(found: Validation, threshold: float) -> str:
    adjusted = "Adjusted kappa is what a slice would get with the whole file's mix of labels."
    if not (gated := [each for each in found.slices if each.standing]):
        return f"{adjusted} Intervals are 95%. To gate these slices, set `slice-by`."
    return (
        f"{adjusted} Allowing for how many are tested, the gated slices' intervals are "
        f"{100 * gated[0].level:.4g}%. One fails if all of its interval is under "
        f"{exact(threshold)}, and is unproven if part of it is."
    )


def _scan(found: Validation) -> str:
    if not (columns := found.scanned_columns):
        return ""
    names = ", ".join(code(name, 40) for name in columns[:_MOST_COLUMNS])
    if more := columns[_MOST_COLUMNS:]:
        names += f" and {count(len(more), 'more column')}"
    weak = sum(bool(each.finding) for each in found.slices)
    result = count(weak, "slice") if weak else "no slice"
    return f"A scan of {names} found {result} on which the judge is clearly worse than elsewhere."


def changes(report: Report) -> list[Block]:
    """The slices that got clearly worse than the base."""
    worse = report.comparison.worse_slices if report.comparison else ()
    reach = max([0.25, *(-each.kappa_delta.low for each in worse)])
    rows = [
        Row(
            [
                _name(each),
                *(f"{number:,}" for number in (each.items, each.broken, each.fixed)),
                point(each.kappa_delta, 0, sign="+"),
            ],
            Plot(each.kappa_delta, (-reach, reach), 0),
            _filters(each),
        )
        for each in worse
    ]
    return [Table(["Worse slice", "Items", "Broken", "Fixed", "Change"], rows)] if rows else []
