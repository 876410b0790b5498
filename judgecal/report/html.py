"""The report as one page that loads nothing."""

import base64
import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from judgecal.core import numbers
from judgecal.report import escape, outline, validation
from judgecal.report.blocks import Block, Bullets, Section, bullets
from judgecal.report.card import TEMPLATES, asset
from judgecal.report.cost_plot import cost_plots
from judgecal.report.headline import first_lines, heading, plain_heading, tone
from judgecal.report.listing import Listing, listing_scripts
from judgecal.report.next_step import first_check, next_step
from judgecal.results.report import Origin, Report

_SHORTCUTS = {"broken": "broken item", "disagrees": "disagreement", "flipped": "flipped pair"}


def page_chunks(report: Report, listings: Sequence[Listing], origin: Origin) -> Iterator[bytes]:
    """The items come last, so that a browser shows the result while it reads them."""
    yield render_html(report, listings, origin).encode()
    yield from listing_scripts(listings)


def render_html(
    report: Report, listings: Sequence[Listing] = (), origin: Origin | None = None
) -> str:
    listed = {each.check: each for each in listings}
    parts = {each.name: each for each in outline.every_check(report)}

    def address(check: str, filters: Mapping[str, str]) -> str:
        """Of the list with these filters. Empty for a check that has no list."""
        query = urlencode({**({"check": check} if report.parts else {}), **filters})
        return f"#items?{query}" if filters and check in listed else ""

    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        sentence=_sentence,
        plain=escape.plain,
        unquoted=escape.unquoted,
        line=escape.line,
        exact=numbers.exact,
        brief=numbers.brief,
        figure=numbers.figure,
        kind=lambda block: type(block).__name__.lower(),
        cell_style=_cell_style,
    )
    script = "\n".join(map(asset, ("card.js", "items.js", "page.js")))
    step, first = next_step(report), first_check(report).name
    return environment.get_template("page.html").render(
        name=report.name,
        title=outline.title(report),
        origin=origin,
        headline=plain_heading(report),
        heading=heading(report),
        tone=tone(report),
        next_step=step,
        shortcuts={
            text: address(first, {"show": tag})
            for tag, text in _shortcuts(listed.get(first), report)
        },
        first_lines=first_lines(report),
        standing=_without(step, outline.standing(report)),
        gauges={name: (validation.kappa_plot(each), tone(each)) for name, each in parts.items()},
        cost_plots={name: cost_plots(each.shortlist) for name, each in parts.items()},
        sections=_anchored(outline.sections(report, folded=True)),
        checks=[name for name in parts if name in listed],
        address=address,
        style=Markup(asset("shared.css") + asset("page.css") + asset("cost_plot.css")),
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _shortcuts(listing: Listing | None, report: Report) -> Iterator[tuple[str, str]]:
    for tag, noun in _SHORTCUTS.items():
        if listing and tag in listing.tags:
            where = f" in {escape.code(listing.check, 40)}" * bool(report.parts)
            yield tag, numbers.count(len(listing.tags[tag]), noun) + where


def _without(step: str, blocks: Iterable[Block]) -> Iterator[Block]:
    """The page gives the next step a place of its own."""
    for block in blocks:
        if isinstance(block, Bullets):
            yield from bullets(
                *(e for e in block.items if e.removeprefix("Next step: ") not in step)
            )
        else:
            yield block


def _anchored(sections: Iterable[Section]) -> dict[str, Section]:
    anchored = {}
    for section in sections:
        anchor = re.sub(r"\W+", "-", section.title.lower()).strip("-")
        # Names of checks may differ only in case or punctuation.
        while anchor in anchored or anchor == "items":
            anchor += "-"
        anchored[anchor] = section
    return anchored


def _sentence(sentence: str) -> Markup:
    return Markup().join(
        Markup("<code>{}</code>").format(part) if quoted else part
        for part, quoted in escape.spans(sentence)
    )


def _cell_style(text: str) -> str:
    if text in ("MAJOR", "failed", "Fails") or text.startswith("Failed"):
        return "fail"
    if text.startswith(("Passed with", "Passed (accepted)")) or text.endswith(", drifted"):
        return "caveat"
    if text.startswith("Worse") or text == "Unproven":
        return "caveat"
    if text.startswith("Passed") or text in ("Recommended", "Passes"):
        return "pass"
    return {"MINOR": "caveat", "PASS": "pass"}.get(text, "long" if len(text) > 30 else "short")
