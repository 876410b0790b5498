"""A shortlist's table, and what its rows leave unsaid."""

from judgecal.core.numbers import estimated, money
from judgecal.report.blocks import Block, Row, Table, bullets, paragraphs
from judgecal.report.escape import code
from judgecal.results.shortlist import Agreement, Shortlist, Shortlisted

CHANGE, PRICE = "Change from the best", "1,000 items"


def summary(shortlist: Shortlist | None) -> list[Block]:
    if not shortlist:
        return []
    return [table(shortlist), *paragraphs(explanation(shortlist)), *bullets(*reasons(shortlist))]


def table(shortlist: Shortlist) -> Table:
    """A row for each model and criterion. A column that no row fills is left out."""
    cells = [
        _model_cells(row, agreement, is_first=not at)
        for row in shortlist.models
        for at, agreement in enumerate(row.agreements)
    ]
    header = [title for title in cells[0] if any(row[title] for row in cells)]
    return Table(header, [Row([row[title] for title in header]) for row in cells])


def _model_cells(row: Shortlisted, agreement: Agreement, *, is_first: bool) -> dict[str, str]:
    kappa, delta = agreement.kappa, agreement.kappa_delta
    own = {
        "Criterion": code(agreement.criterion, 60),
        "Kappa": estimated(kappa, agreement.threshold) if kappa else "",
        CHANGE: estimated(delta, 0, sign="+") if delta else "best" * agreement.is_best,
    }
    cells = {
        "Model": code(row.model, 80),
        "Result": row.standing.capitalize(),
        **own,
        "Regime": row.regime or "",
        "Latency": f"{row.latency.median:.2f} s" if row.latency else "",
        PRICE: price(row) if kappa or row.latency else "",
    }
    return cells if is_first else dict.fromkeys(cells, "") | own


def price(row: Shortlisted) -> str:
    if row.is_local:
        return "local"
    return "unknown" if row.cost_per_1000 is None else money(row.cost_per_1000)


def explanation(shortlist: Shortlist) -> str:
    rows = shortlist.models
    sentences = [
        "A model surely passes if it meets the whole gate, even at the low end of its intervals. "
        f"They are {100 * shortlist.level:.3g}% ones, to allow for picking among {len(rows)}.",
        "A local model counts as free, without its hardware." * any(row.is_local for row in rows),
    ]
    return " ".join(filter(None, sentences))


def reasons(shortlist: Shortlist) -> list[str]:
    """Why each model that does not surely pass falls short, and what to do with the pick."""

    def reason(row: Shortlisted) -> str:
        more = f" About {row.more_labels:,} more labels would prove it." if row.more_labels else ""
        return f"{code(row.model, 80)}: {row.reason.rstrip('.')}.{more}"

    lines = [reason(row) for row in shortlist.models if row.reason]
    pick = shortlist.recommended
    return [*lines, f"Next step: {to_deploy(pick)}"] if pick else lines


def to_deploy(pick: Shortlisted) -> str:
    return f"Set `model` to {code(pick.model)} in place of `models`."
