"""The plot of a shortlist's kappas against its prices."""

from itertools import pairwise

import pytest

import judgecal
from judgecal.report.cost_plot import cost_plots
from tests.fakes.judges import PROMPT, rows
from tests.shortlist.samples import GOOD, LADDER, ladder

MARKUP = "openai:<img src=x onerror=alert(1)>"


@pytest.fixture
def report(server, monkeypatch):
    server.answer = ladder
    monkeypatch.setenv("OLLAMA_HOST", server.origin)
    models = [*LADDER, "ollama:gpt-4.1-nano", "ollama:gpt-4o-mini", MARKUP, "openai:retired"]
    return judgecal.validate(PROMPT, rows(tp=50, tn=50), models=models, quick=True)


def test_each_measured_model_has_a_place_of_its_own(report):
    [plot] = cost_plots(report.shortlist)
    assert [dot.model for dot in plot.dots][2:] == [*LADDER, MARKUP]
    assert all(after.x - before.x > 4 for before, after in pairwise(plot.dots))
    assert plot.dots[1].x < plot.borders[0] < plot.dots[2].x < plot.borders[1] < plot.dots[-1].x
    assert all(0 <= dot.high <= dot.y <= dot.low <= 100 for dot in plot.dots)
    cleared = [dot.standing for dot in plot.dots if dot.low <= plot.threshold_y]
    assert cleared == ["recommended", "passes", "passes"]


@pytest.mark.parametrize(("width", "scheme"), [(390, "dark"), (1000, "light")])
def test_the_plot_and_the_table_fit_the_page(visit, report, width, scheme):
    page = visit(report, viewport={"width": width, "height": 800}, color_scheme=scheme)
    assert page.locator(".costs circle").count() == 7
    assert page.locator(".costs li.recommended code").inner_text() == GOOD
    assert page.locator(".costs li code").last.inner_text() == MARKUP
    for text in page.locator(".costs text").all():
        box = text.bounding_box()
        assert 0 <= box["x"] <= width - box["width"]
        assert box["height"] > 11
    for part in ("html", "header .scroll"):
        assert page.locator(part).evaluate("each => each.scrollWidth <= each.clientWidth")
