"""report.html in a real browser."""

import pytest
from playwright.sync_api import expect

import judgecal
from judgecal.report.html import render_html
from tests.fakes import languages
from tests.report.pages import CUT_OFF, MARKUP
from tests.report.samples import (
    EVERYTHING,
    FAILING,
    PASSING,
    PROBE,
    PROBE_ALONE,
    SEVERAL,
    changed,
    saying,
)


def test_the_page_opens_with_the_result_and_draws_kappa_against_the_threshold(visit):
    page = visit(EVERYTHING)
    expect(page.locator("h1")).to_have_text("Failed (worse): kappa 0.647 is under 0.70")
    drawn = page.evaluate(
        """() => {
            const plot = document.querySelector(".gauge svg");
            const along = (selector, name) =>
                plot.querySelector(selector)[name].baseVal.value / plot.clientWidth;
            return [[".range", "x1"], ["circle:not(.base)", "cx"], [".mark", "x1"],
                [".range", "x2"], [".base", "cx"]]
                .map((part) => along(...part));
        }"""
    )
    assert drawn == pytest.approx([0.537, 0.647, 0.7, 0.757, 0.97], abs=0.002)
    expect(page.locator(".gauge")).to_contain_text("base 0.970")
    expect(page.locator(".matrix td")).to_have_text(["109 (TP)", "18 (FP)", "15 (FN)", "58 (TN)"])
    expect(page.locator(".histogram li")).to_have_count(10)
    expect(page.locator("#trend svg")).to_have_count(2)
    expect(page.locator("#bias-detection-results svg")).to_have_count(1)


def test_a_probe_alone_has_a_page(visit):
    expect(visit(PROBE_ALONE).locator("h2")).to_have_text(["Calibration Probe", "Usage"])


def test_several_checks_have_a_row_and_a_card_each(visit):
    page = visit(SEVERAL)
    expect(page.locator("header tbody td:first-child")).to_have_text(["support", "tone", "rag"])
    card = page.locator("#check-support")
    card.get_by_text("Base", exact=True).first.click()
    expect(card.locator("pre .fail")).to_have_text("-Check each fact.")
    expect(card.locator("pre .fail")).to_be_visible()


def test_checks_with_markup_for_names_keep_their_own_cards(visit):
    page = visit(saying(MARKUP, SEVERAL))
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("section")).to_have_count(4)


def test_markup_in_any_field_is_shown_as_text(visit):
    page = visit(saying(MARKUP))
    assert page.title() != "ran"
    expect(page.locator("img")).to_have_count(0)
    expect(page.locator("script")).to_have_count(1)
    expect(page.locator("h1")).to_contain_text(MARKUP)
    expect(page.locator(".cases code").first).to_contain_text(MARKUP[:30])


@pytest.mark.parametrize(
    ("report", "step"),
    [
        (FAILING, "Read the 3 disagreements, and mend the judge or the labels. judgecal improve"),
        (EVERYTHING, "Keep the base, or mend the 1 item that the head broke."),
        (SEVERAL, "Start with support. Undo the change"),
        (PASSING, "Use this judge"),
        (PROBE_ALONE, "Its scores can be used as they are."),
    ],
    ids=["failed", "worse", "several", "passed", "probe"],
)
def test_the_next_step_is_on_a_phone_s_first_screen(visit, report, step):
    box = visit(report, viewport={"width": 390, "height": 660}).locator("#next-step")
    expect(box).to_contain_text(step)
    expect(box).to_be_in_viewport(ratio=1)


def test_a_probe_on_a_long_scale_is_shown_whole(visit):
    scores = changed(PROBE.aggregate.across_runs, histogram=dict.fromkeys(range(101), 1))
    probe = changed(PROBE, aggregate=changed(PROBE.aggregate, across_runs=scores), scale_max=100)
    page = visit(changed(PROBE_ALONE, probe=probe), viewport={"width": 390, "height": 800})
    bars = page.locator(".histogram div").evaluate_all("all => all.map(e => e.offsetLeft)")
    assert len(set(bars)) == 101
    assert 0 < bars[0] < bars[-1] < 380
    ticks = page.locator(".histogram b:not(:empty)")
    expect(ticks).to_have_text(["0", "20", "40", "60", "80", "100"])


def test_no_table_is_cut_off_on_a_phone(visit):
    scores = [{"label": n % 10 + 1, "said": n % 7 + 1} for n in range(70)]
    names = [{"label": f"category_number_{n % 8}", "said": "category_number_1"} for n in range(80)]
    matrices = [judgecal.validate(labels=each, verdict_column="said") for each in (scores, names)]
    for report in (EVERYTHING, SEVERAL, *matrices):
        page = visit(report, viewport={"width": 390, "height": 800})
        page.locator("details").evaluate_all("all => all.forEach(each => (each.open = true))")
        assert page.evaluate(CUT_OFF) == []
        hidden = "all => all.filter(e => e.textContent && !e.checkVisibility()).length"
        assert page.locator("tbody td:not(.chart)").evaluate_all(hidden) == 0


def test_the_page_follows_the_colour_scheme(visit):
    def brightness(page, part):
        colour = page.evaluate(f"getComputedStyle(document.body).{part}")
        return sum(map(int, colour[len("rgb(") : -1].split(","))) / 3

    assert "light-dark(" not in render_html(FAILING)
    light, dark = (visit(FAILING, color_scheme=scale) for scale in ("light", "dark"))
    assert brightness(light, "color") < 60 < 200 < brightness(light, "backgroundColor")
    assert brightness(dark, "backgroundColor") < 60 < 200 < brightness(dark, "color")


@pytest.mark.parametrize(
    "report",
    [EVERYTHING, saying("unbroken" * 40), saying("unbroken" * 40, SEVERAL)],
    ids=["usual", "long", "several"],
)
def test_nothing_is_wider_than_a_phone(visit, report):
    page = visit(report, viewport={"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("width", [390, 1200])
def test_the_page_plots_the_rates_against_the_cut_off(visit, width):
    scores = {"pass": [3, 4, 4, 5], "fail": [1, 2, 2, 3]}
    items = [{"label": label, "said": n} for label, each in scores.items() for n in each] * 3
    report = judgecal.validate(labels=items, verdict_column="said", pass_at=4)
    page = visit(report, viewport={"width": width, "height": 800})
    plot = page.locator("#cut-off .axis").first.evaluate("e => e.ownerSVGElement.clientWidth")
    lines = page.locator("#cut-off polyline")
    assert [line.get_attribute("points").split() for line in lines.all()] == [
        ["0.0,0", "25.0,0", "50.0,0", "75.0,25", "100.0,75"],
        ["0.0,100", "25.0,75", "50.0,25", "75.0,0", "100.0,0"],
    ]
    assert lines.first.bounding_box()["width"] == pytest.approx(plot, abs=12)
    assert page.locator("#cut-off .mark").get_attribute("x1") == "75.0%"
    assert page.evaluate("document.documentElement.scrollWidth") == width


@pytest.mark.parametrize("width", [390, 1200])
def test_slices_are_plotted_at_any_width_and_their_values_stay_text(visit, width):
    items = languages.rows(stuck=MARKUP, german=MARKUP)
    report = judgecal.validate(labels=items, verdict_column="said", slice_by="language")
    page = visit(report, viewport={"width": width, "height": 800})
    plots = page.locator("#slices .plot")
    expect(plots).to_have_count(3)
    expect(page.locator("#slices .plot.fail")).to_be_visible()
    dots = [each.bounding_box()["x"] for each in plots.locator("circle").all()]
    assert dots[0] < plots.first.locator(".mark").bounding_box()["x"] < dots[1] < width
    expect(page.locator("h1")).to_contain_text("<!--<script>")
    assert page.title() != "ran"
