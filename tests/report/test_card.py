"""The item card that the report and the labelling page share, in a real browser."""

import base64
import io
import json

import PIL.Image
import pytest
from playwright.sync_api import expect

from judgecal.core.items import Dataset, Item
from judgecal.report.card import asset
from judgecal.run.cards import card_with_images
from tests.report.pages import MARKUP

CALL = {"name": "find_order", "arguments": '{"number": 12345678901234567890}'}
OPENAI = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": "Where is my order?\nIt is late."},
    {"role": "assistant", "content": None, "tool_calls": [{"type": "function", "function": CALL}]},
    {"role": "tool", "tool_call_id": "c1", "content": '{"status": "lost"}'},
    {"role": "assistant", "content": "It is lost.", "mood": "sorry"},
]
ANTHROPIC = {
    "system": "Be brief.",
    "messages": [
        {"role": "user", "content": [{"type": "text", "text": "Where is my order?"}]},
        {
            "role": "assistant",
            "content": [{"type": "tool_use", "id": "t1", "name": "find_order", "input": {"n": 7}}],
        },
        {
            "role": "user",
            "content": [{"type": "tool_result", "tool_use_id": "t1", "content": "It is lost."}],
        },
    ],
}


def png(width=40, height=30):
    file = io.BytesIO()
    PIL.Image.new("RGB", (width, height), "teal").save(file, "PNG")
    return file.getvalue()


@pytest.fixture
def draw(browser, tmp_path):
    page, events = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: events.append(error.message))
    page.on("request", lambda request: events.append(request.url))

    def draw_item(input_="Why?", outputs=("Because.",), width=1000, **fields):
        def text(value):
            return value if isinstance(value, str) else json.dumps(value)

        item = Item("1", "line 1", text(input_), outputs, {k: text(v) for k, v in fields.items()})
        card = card_with_images(item, Dataset("items", [item], folder=tmp_path), list(fields))
        page.set_viewport_size({"width": width, "height": 800})
        page.set_content(f"<style>{asset('shared.css')}</style><script>{asset('card.js')}</script>")
        page.evaluate("card => document.body.append(drawCard(JSON.parse(card)))", json.dumps(card))
        return page

    yield draw_item
    page.close()
    assert not events


@pytest.mark.parametrize("saved", [json.dumps, str], ids=["as JSON", "by a data frame"])
def test_openai_messages_are_a_conversation(draw, saved):
    page = draw(saved(OPENAI))
    speakers = ["system", "user", "assistant", "tool · c1", "assistant"]
    expect(page.locator(".turn > .title")).to_have_text(speakers)
    assert page.locator(".turn .text").nth(1).inner_text() == "Where is my order?\nIt is late."
    expect(page.locator(".tool")).to_have_text("Tool call · find_ordernumber12345678901234567890")
    expect(page.locator(".turn").last).to_contain_text("moodsorry")
    page.get_by_role("button", name="JSON").click()
    assert json.loads(page.locator(".input .text").inner_text()) == OPENAI


def test_anthropic_messages_are_a_conversation(draw):
    page = draw(ANTHROPIC)
    expect(page.locator(".turn")).to_have_count(3)
    expect(page.locator(".tool")).to_have_text(
        ["Tool call · find_order · t1n7", "Tool result · t1It is lost."]
    )
    expect(page.locator(".input")).to_contain_text("Be brief.")


def test_passages_are_a_list(draw):
    page = draw(contexts=["First.", {"title": "Second", "score": 0.5}], reference="[1] Not JSON")
    expect(page.locator(".context li")).to_have_text(["First.", "titleSecondscore0.5"])
    expect(page.locator(".context").last).to_have_text("reference[1] Not JSON")


def test_images_are_shown_and_none_is_fetched(draw, tmp_path):
    (tmp_path / "cat.png").write_bytes(png(50))
    url = f"data:image/png;base64,{base64.b64encode(png(60)).decode()}"
    parts = [
        {"type": "image_url", "image_url": {"url": u}} for u in (url, "http://127.0.0.1/a.png")
    ]
    page = draw([{"role": "user", "content": parts}], images=["cat.png", "gone.png"])
    assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [60, 50]
    expect(page.locator(".no-image")).to_contain_text(
        ["http://127.0.0.1/a.png", "gone.png (no such"]
    )


@pytest.mark.parametrize(("width", "are_level"), [(1000, True), (390, False)])
def test_a_pair_is_side_by_side_where_there_is_room(draw, width, are_level):
    page = draw(OPENAI, ("unbroken" * 90, "Short."), width)
    first, second = (each.bounding_box() for each in page.locator(".output").all())
    assert (first["y"] == second["y"]) == are_level
    assert page.evaluate("document.documentElement.scrollWidth") == width


def test_markup_and_odd_shapes_stay_text(draw):
    odd = [{"role": MARKUP, "content": [None, 3, {"type": "function"}, {MARKUP: [[], {}]}]}, MARKUP]
    page = draw(odd, (MARKUP,), **{MARKUP: {"role": "constructor", "content": {"type": "text"}}})
    expect(page.locator("img, b")).to_have_count(0)
    assert page.locator(".card").text_content().count(MARKUP) == 5
