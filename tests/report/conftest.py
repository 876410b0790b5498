from pathlib import Path

import pytest

from judgecal.report.html import render_html


@pytest.fixture
def visit(browser, tmp_path):
    """Opens a report or its file, and fails the test if the page complains or asks for anything."""
    events, files = [], set()

    def open_report(report, address="", **options):
        file = report
        if not isinstance(report, Path):
            file = tmp_path / "report.html"
            file.write_text(render_html(report), encoding="utf-8")
        files.add(file.as_uri())
        page = browser.new_page(offline=True, **options)
        page.on("console", lambda message: events.append(message.text))
        page.on("pageerror", lambda error: events.append(error.message))
        page.on("request", lambda request: events.append(request.url.partition("#")[0]))
        page.goto(file.as_uri() + address)
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert set(events) == files
