"""The labelling page in a real browser, against the real command."""

import json
import shlex
import signal
import socket

import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.fakes.judges import PROMPT, judgecal, model_options
from tests.labelling.running import RECORDED, Labelling, saved, truth, write_lines, write_traces
from tests.report.pages import MARKUP

expect.set_options(timeout=30_000)


@pytest.fixture
def visit(browser):
    """Opens the page, and fails the test if a script breaks or asks anything of another address."""
    faults = []

    def open_page(address, **options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: faults.append(error.message))
        page.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url))
        page.goto(address)
        expect(page.locator(".card")).to_be_visible()
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert not faults


def settle(page):
    page.locator("body:not([aria-busy])").wait_for(state="attached")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    settle(page)


def shown_id(page):
    return page.locator("h1").inner_text().removeprefix("Item ")


def label_truly(page, count):
    given = []
    for _ in range(count):
        label = truth(page.locator(".output .text").inner_text())
        given.append((shown_id(page), label))
        press(page, label[0])
    return given


def in_file(folder):
    return [(row["id"], row["label"]) for row in saved(folder)]


def test_from_no_labels_to_a_verdict_by_keyboard_with_a_kill_between(tmp_path, server, visit):
    write_traces(tmp_path, 150, wrong=0.02)
    (tmp_path / "judge.md").write_text(PROMPT)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--judge", "judge.md", "--data", "traces.jsonl", "--labels", "labels.csv"]
    options += [*model_options(server), "--port", port]

    with Labelling(tmp_path, *options) as first:
        stale = visit(first.address)
        given = label_truly(stale, 40)
        expect(stale.locator("#standing")).to_contain_text("on 40 labels")
        first.stop(signal.SIGKILL)
    assert in_file(tmp_path) == given
    press(stale, "p")
    expect(stale.get_by_role("alert")).to_contain_text("not saved")

    with Labelling(tmp_path, *options) as second:
        press(stale, "f")
        expect(stale.get_by_role("alert")).to_contain_text("Open the address")
        page = visit(second.address)
        expect(page.locator("#count")).to_have_text("40 items labelled")
        given += label_truly(page, 5)
        said = second.stop()
    assert second.process.returncode == 0
    assert in_file(tmp_path) == given
    assert len(dict(given)) == 45
    assert len(server.calls) == 150

    _, *command = shlex.split(said.rpartition("run: ")[2])
    done = judgecal(tmp_path, *command, "--no-probe", "--quick", "--format", "json")
    validation = json.loads(done.stdout)["validation"]
    assert (done.returncode, validation["scored"]) == (0, 45)
    assert validation["verdict"]


def test_slips_of_the_hand_and_failed_saves_label_nothing(tmp_path, visit):
    write_traces(tmp_path, 30)
    with Labelling(tmp_path, *RECORDED) as run:
        page = visit(run.address)
        first = shown_id(page)
        # In one call, so that a busy machine cannot part the presses.
        page.evaluate(
            """() => { for (const key of "ppf")
                document.body.dispatchEvent(new KeyboardEvent("keydown", {key, bubbles: true})) }"""
        )
        settle(page)
        second = shown_id(page)
        page.keyboard.down("f")
        settle(page)
        page.keyboard.down("f")  # a repeat, now that the next item is there
        page.keyboard.up("f")
        press(page, "Control+f")
        assert in_file(tmp_path) == [(first, "pass"), (second, "fail")]

        press(page, "u")
        assert (shown_id(page), in_file(tmp_path)) == (second, [(first, "pass")])
        page.keyboard.press("n")
        page.keyboard.type("pass, uff")
        page.keyboard.press("Enter")
        (sign := tmp_path / "~$labels.csv").touch()
        press(page, "p")
        expect(page.get_by_role("alert")).to_contain_text("Not saved. labels.csv is open in")
        assert shown_id(page) == second
        sign.unlink()
        press(page, "p")
        expect(page.get_by_role("alert")).to_be_empty()
        assert saved(tmp_path)[1]["label_note"] == "pass, uff"

        skipped, other = shown_id(page), visit(run.address)
        assert shown_id(other) != skipped
        press(page, "s")
        given = label_truly(other, 1) + label_truly(page, 1)
        assert in_file(tmp_path)[2:] == given
        assert len({first, second, skipped, *dict(given)}) == 5


def test_criteria_images_and_markup_on_a_dark_phone(tmp_path, visit):
    Image.new("RGB", (900, 40), "red").save(tmp_path / "wide.png")
    turns = [{"role": "user", "content": MARKUP}, {"role": "assistant", "content": "x" * 300}]
    images = ["wide.png", "http://127.0.0.1:9/remote.png"]
    rows = [
        {"id": f"<i>{n}", "input": turns, "output": f"{n} {MARKUP}", "images": images}
        for n in range(3)
    ]
    write_lines(tmp_path / "traces.jsonl", rows)
    (tmp_path / "judgecal.yml").write_text(
        "checks:\n  rag:\n    data: traces.jsonl\n    labels: labels.csv\n    criteria:\n"
        "      faithful:\n      tone: {scale: 0-10}\n      depth: {scale: 0-100}\n"
        "      risk: {scale: 'low,medium,high'}\n"
    )
    phone = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "color_scheme": "dark"}
    with Labelling(tmp_path, "rag") as run:
        page = visit(run.address, **phone)
        expect(page.locator(".turn")).to_have_count(2)
        expect(page.locator(".output .text")).to_contain_text(MARKUP)
        expect(page.locator("main i, main script, .card b")).to_have_count(0)
        expect(page.locator("img")).to_have_js_property("naturalWidth", 900)
        expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 23)")
        assert page.evaluate("document.documentElement.scrollWidth") == 390

        press(page, "p", "3", "Backspace", "t", "7", "3")
        press(page, "f", "0", "=", "8", "5", "Enter", "1")
        for name, text in {
            "risk": "medium",
            "faithful": "pass",
            "tone": "4",
            "depth": "100",
        }.items():
            row = page.get_by_role("group", name=name)
            row.get_by_role("button", name=text, exact=True).tap()
        settle(page)
        expect(page.locator("#item")).to_contain_text("Every item of the pool is labelled")
        assert page.title() == "judgecal label"
    columns = ("faithful", "tone", "depth", "risk")
    assert [[row[name] for name in columns] for row in saved(tmp_path)] == [
        ["pass", "10", "70", "high"],
        ["fail", "0", "85", "low"],
        ["pass", "4", "100", "medium"],
    ]


def test_a_review_shows_both_reasons_and_keeps_the_earlier_label(tmp_path, visit):
    rows = [
        {"id": n, "input": "Which?", "output_a": f"a{n}", "output_b": f"b{n}", "label": "AB"[n % 2]}
        | {"label_note": f"Mine {n}"}
        for n in range(6)
    ]
    write_lines(tmp_path / "labels.jsonl", rows)
    write_lines(
        tmp_path / "verdicts.jsonl",
        ({"id": n, "verdict": "BBABAB"[n], "reasoning": f"{MARKUP} {n}"} for n in range(6)),
    )
    options = ["--labels", "labels.jsonl", "--verdicts", "verdicts.jsonl", "--review"]
    with Labelling(tmp_path, *options) as run:
        page, seen = visit(run.address), []
        for _ in range(2):
            seen.append(n := int(shown_id(page)))
            expect(page.locator("#sides p")).to_have_text([f"Mine {n}", f"{MARKUP} {n}"])
            press(page, "Enter" if n else "b")
        expect(page.locator("#count")).to_have_text("2 of 2 reviewed")
        assert "Corrected: 1, of which 1 to the judge's verdict and 0 away" in run.stop()
    after = list(map(json.loads, (tmp_path / "labels.jsonl").read_text().splitlines()))
    rows[0] |= {"label": "B", "earlier_label": "A"}
    rows[max(seen)] |= {"earlier_label": rows[max(seen)]["label"]}
    assert after == rows
