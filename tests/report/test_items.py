"""The list of items in report.html, from real runs and in a real browser."""

import asyncio
import csv
import json
import random
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import PIL.Image
import pytest
from playwright.sync_api import expect

import judgecal
from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.core.specs import FolderSpec
from judgecal.run.contents import run_contents
from judgecal.run.folder import Folder
from judgecal.run.project import run_project
from tests.fakes import judges, languages
from tests.fakes.provider import FakeProvider
from tests.report.pages import CUT_OFF, MARKUP

PHONE = {"viewport": {"width": 390, "height": 800}}


def write(folder, rows, *, withholds_text=False, shows_images=True, **settings):
    """Runs a check, and gives its page and its report."""
    labels = folder / "labels.jsonl"
    labels.write_text("".join(json.dumps(row) + "\n" for row in rows))
    recorded = {} if "judge" in settings else {"verdict_column": "said"}
    project = resolve(Settings.parse({"labels": labels, "probe": False} | recorded | settings))
    checks = tuple(replace(each, withholds_text=withholds_text) for each in project.checks)
    with ThreadPoolExecutor() as thread:  # This one's loop is the browser's.
        whole = thread.submit(asyncio.run, run_project(replace(project, checks=checks))).result()
    out = Folder(FolderSpec(folder / "out"))
    out.write(run_contents(whole, {}, out, shows_images=shows_images), replacing=())
    return out.path / "report.html", whole.report


def ticket(n):
    """Of each 20: 3 false passes, one of them disputed; a false fail; an unscored item; a tie."""
    kind = n % 20
    label = "fail" if kind in (0, 1, 2) or kind > 12 else "pass"
    other = "pass" if label == "fail" else "fail"
    votes = {0: [label, label, other], 5: [label, other, None]}.get(kind, [label] * 3)
    said = "Verdict: " + (other if kind < 4 else label)
    return {
        "id": f"t{n}",
        "input": "What is the refund\npolicy?" * (n < 30) + f" Question {n}.",
        "output": "Our policy is no refund." if n % 2 else "That is incorrect.",
        **dict(zip(("p1", "p2", "p3"), votes, strict=True)),
        "said": "Hmm." if kind == 4 else "It quotes the refund policy. " * (n >= 195) + said,
        "label_note": "Too curt." * (n == 7),
        "language": "de" if n % 4 == 0 else "en",
    }


TICKETS = [ticket(n) for n in range(200)]
VOTED = {"annotator_columns": "p1,p2,p3", "slice_by": "language"}


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    return write(tmp_path_factory.mktemp("tickets"), TICKETS, **VOTED)[0]


def status(page):
    return expect(page.locator("output"))


def pick(page, name, value):
    page.get_by_label(name, exact=True).select_option(value)


def download(page):
    with page.expect_download() as started:
        page.get_by_role("button", name="Download CSV").click()
    with started.value.path().open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def assert_links_give_their_counts(page, links):
    assert links.count() > 1
    for link in links.all():
        number = re.match(r"\d+", link.inner_text())[0]
        link.click()
        status(page).to_have_text(re.compile(rf"^{number} of"))
        expect(page.locator("output")).to_be_in_viewport()


def test_every_item_is_listed_a_page_at_a_time_and_disagreements_first(visit, tickets):
    page, ids = visit(tickets), []
    status(page).to_have_text("200 items")
    for number in range(1, 11):
        expect(page.locator("#pages")).to_contain_text(f"Page {number} of 10")
        ids += page.locator(".heading code").all_inner_texts()
        if number < 10:
            page.get_by_role("link", name="Next").click()
    assert sorted(ids) == sorted(row["id"] for row in TICKETS)
    assert all(int(id_[1:]) % 20 < 5 for id_ in ids[:50])


def test_the_matrix_the_types_and_the_list_agree(visit, tickets):
    page = visit(tickets)
    expect(page.locator(".matrix td").nth(1)).to_have_text("30 (FP)")
    section = page.locator("#disagreement-analysis")
    expect(section).to_contain_text("50 disagreements (10 ambiguous): 30 too lenient, 10 ")
    assert_links_give_their_counts(page, page.locator(".matrix a"))
    assert_links_give_their_counts(page, section.locator(".shortcuts a"))
    page.get_by_role("link", name="30 too lenient").click()
    status(page).to_have_text("30 of 200 items")
    lenient = download(page)
    page.get_by_role("link", name="30 (FP)").click()
    expect(page.get_by_label("Label", exact=True)).to_have_value("fail")
    assert download(page) == lenient


@pytest.mark.parametrize("kind", ["score", "categories", "pairwise"])
def test_the_cells_of_any_matrix_filter(visit, tmp_path, kind):
    rows = languages.rows(kind, count=60)
    if kind == "score":  # between the points
        rows = [row | {"said": max(row["said"] - row["id"] % 3 * 0.3, 1)} for row in rows]
    page = visit(write(tmp_path, rows)[0])
    assert_links_give_their_counts(page, page.locator(".matrix a"))


def test_a_slice_filters_and_each_choice_says_what_it_would_leave(visit, tickets):
    page = visit(tickets)
    row = page.locator("#slices tr", has_text="language: de")
    expect(row).to_contain_text("50 (10 left out)")
    row.get_by_role("link").click()
    status(page).to_have_text("50 of 200 items")
    options = page.get_by_label("Judge", exact=True).locator("option")
    expect(options).to_have_text(["All (50)", "pass (30)", "fail (10)"])
    pick(page, "Judge", "fail")
    status(page).to_have_text("10 of 200 items")


def test_a_search_is_for_a_phrase_and_says_where_it_was_found(visit, tickets):
    page = visit(tickets)
    page.get_by_role("searchbox").fill("Refund policy")
    status(page).to_have_text(
        "35 of 200 items with “Refund policy”: 30 in the input, 5 in the reasoning"
    )
    pick(page, "Search in", "reasoning")
    expect(page.locator("mark")).to_have_text(["refund policy"] * 5)
    pick(page, "Search in", "output")
    page.get_by_role("searchbox").fill("correct")
    status(page).to_contain_text("100 of 200")
    page.get_by_label("Whole words").check()
    status(page).to_have_text("0 of 200 items with “correct”")


def test_the_address_holds_the_filters_and_back_undoes_them(visit, tickets):
    page = visit(tickets)
    pick(page, "Show", "too strict")
    page.get_by_role("searchbox").fill("refund policy")
    status(page).to_contain_text("2 of 200")
    status(visit(tickets, "#" + page.url.partition("#")[2])).to_contain_text("2 of 200")
    page.locator(".heading a").last.click()
    assert page.url.endswith("#items?id=t23")
    page.reload()
    expect(page.locator(".heading code")).to_have_text(["t23"])
    page.go_back()
    page.goto("about:blank")
    page.go_back()
    status(page).to_contain_text("2 of 200")
    expect(page.get_by_role("searchbox")).to_have_value("refund policy")
    page.go_back()
    status(page).to_have_text("10 of 200 items")
    expect(page.get_by_role("searchbox")).to_have_value("")
    page.go_back()
    status(page).to_have_text("200 items")
    expect(page.get_by_label("Show")).to_have_value("")


def test_a_link_from_another_run_finds_nothing_and_shows_why(visit, tickets):
    page = visit(tickets, "#items?show=broken&page=9")
    status(page).to_have_text("0 of 200 items")
    expect(page.get_by_label("Show")).to_have_value("broken")
    page.get_by_role("link", name="Clear").click()
    status(page).to_have_text("200 items")


def test_the_list_works_by_keyboard(visit, tickets):
    page = visit(tickets)
    # The browser moves the focus before the page hears of the new address, and moves it again.
    page.evaluate("addEventListener('hashchange', () => { document.title = 'followed' })")
    page.get_by_role("link", name="Items", exact=True).press("Enter")
    expect(page).to_have_title("followed")
    expect(page.locator("#items")).to_be_focused()
    for key in ("Tab", *"curt"):
        page.keyboard.press(key)
    status(page).to_contain_text("1 in the note")
    for key in ("Tab", "Tab", "Tab", "ArrowDown"):
        page.keyboard.press(key)
    status(page).to_contain_text("0 of 200")
    expect(page.get_by_label("Show")).to_be_focused()


def test_an_item_has_its_votes_and_its_note(visit, tickets):
    page = visit(tickets, "#items?id=t0")
    expect(page.locator(".votes .fact")).to_have_text(["p1 fail", "p2 fail", "p3 pass"])
    expect(visit(tickets, "#items?show=has+a+note").locator(".note")).to_have_text("NoteToo curt.")
    tie = visit(tickets, "#items?id=t5")
    expect(tie.locator(".heading")).to_have_text("t5line 6annotators tieJudge pass")


def test_the_csv_has_the_whole_filtered_list_and_no_formula(visit, tmp_path):
    texts = ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1", " =1", 'Say "é",\nthen stop', "-5"]
    rows = [
        {"id": n, "input": f"Q{n}", "output": texts[n % 8], "=x": "=y", "said": "pass"}
        | {"label": "fail" if n < 48 else "pass"}
        for n in range(60)
    ]
    saved = download(visit(write(tmp_path, rows)[0], "#items?label=fail"))
    assert [row["output"] for row in saved] == [*(f"'{e}" for e in texts[:6]), *texts[6:]] * 6
    assert saved[0] == {
        **{"id": "0", "place": "line 1", "label": "fail", "verdict": "pass", "reasoning": "pass"},
        **{"tags": "disagrees, too lenient", "input": "Q0", "output": "'=1+1", "'=x": "'=y"},
    }


def test_a_pair_has_both_orders_and_every_flipped_pair_is_listed(visit, tmp_path):
    rows = [
        {"id": n, "input": f"Q{n}", "output_a": "One.", "output_b": "Two.", "label": "AB"[n % 2]}
        | {"said": f"At first sight. [[{'AB'[n % 2]}]]"}
        | {"swapped": f"The other way round. [[{'A' if n < 20 else 'BA'[n % 2]}]]"}
        for n in range(40)
    ]
    file, report = write(tmp_path, rows, swapped_column="swapped")
    assert not report.validation.disagreements
    assert report.validation.orders.first_twice == 10
    page = visit(file)
    page.get_by_role("link", name="10 flipped pairs").click()
    status(page).to_have_text("10 of 40 items")
    first = page.locator("article").first
    expect(first.locator(".facts .fact")).to_have_text(["Label A", "Judge A", "Swapped B"])
    expect(first.locator(".said .value")).to_have_text([rows[0]["said"], rows[0]["swapped"]])


def test_a_comparison_lists_what_broke_with_both_reasonings(visit, tmp_path):
    rows = [row | {"was": f"Before. Verdict: {row['label']}"} for row in languages.rows(count=100)]
    file, report = write(tmp_path, rows, verdict_column="was", verdict_column_b="said")
    page = visit(file)
    page.locator("#next-step a").first.click()
    status(page).to_have_text(f"{len(report.comparison.broken)} of 100 items")
    assert {row["id"] for row in download(page)} == set(report.comparison.broken)
    first = page.locator("article").first
    expect(first.locator(".facts span span")).to_have_text(["Label", "Base", "Head"])
    expect(first.locator(".base")).to_contain_text("Before.")


def test_a_card_has_the_columns_that_the_judge_saw_and_all_of_each_text(visit, tmp_path):
    (tmp_path / "judge.md").write_text("{{input}} {{output}} {{passages}} {{meta.reference}}")
    chat = [{"role": "user", "content": f"Turn {n}. " + "word " * 200} for n in range(30)]
    rows = [
        {"input": chat, "output": f"Answer {n}", "passages": ["One.", "Two."], "secret": "unseen"}
        | {"meta": {"reference": "Paris", "owner": "unseen"}, "label": ("pass", "fail")[n % 2]}
        for n in range(4)
    ]
    with FakeProvider(lambda request: "A thought.\n" * 300 + "Verdict: pass") as server:
        model = {"model": "openai:judge", "base_url": server.url, "quick": True}
        file, _ = write(tmp_path, rows, judge=tmp_path / "judge.md", **model)
    page = visit(file, **PHONE)
    first = page.locator("article").first
    expect(first.locator(".context")).to_have_text(["meta.referenceParis", "passagesJSONOne.Two."])
    expect(first.locator(".turn .text")).to_have_text([turn["content"] for turn in chat])
    assert first.locator(".reasoning").inner_text().endswith("Verdict: pass")
    assert page.evaluate(CUT_OFF) == []
    assert "unseen" not in file.read_text()
    page.get_by_role("searchbox").fill("content")  # a key of the JSON, which no one sees
    status(page).to_contain_text("0 of 4")


def test_each_criterion_has_its_own_list_and_they_share_the_texts(visit, tmp_path):
    rows = [
        {"input": f"Question {n:02}?", "output": "Yes.", "kind": n % 2, "sound": int(n % 4 > 0)}
        | {"said": {"kind": n % 2, "sound": 1}}
        for n in range(40)
    ]
    file, _ = write(tmp_path, rows, criteria="kind,sound")
    assert file.read_text().count('"input":"Question 01?"') == 1
    page = visit(file)
    page.locator("#criterion-sound").get_by_text("Confusion Matrix").click()
    page.get_by_role("link", name="10 (FP)").click()
    assert page.url.endswith("#items?check=sound&label=fail&verdict=pass")
    status(page).to_have_text("10 of 40 items")
    pick(page, "Check", "kind")
    expect(page.locator(".tag")).to_have_text(["agrees"] * 20)
    page.locator(".heading a").nth(1).click()
    expect(page.get_by_label("Check")).to_have_value("kind")
    expect(page.locator(".input .value")).to_have_text(["Question 01?"])


def test_each_model_of_a_shortlist_has_its_own_list(visit, tmp_path, server):
    judges.write_project(tmp_path, [])
    given = {"judge": tmp_path / "judge.md", "models": "openai:one,openai:two", "quick": True}
    file, _ = write(tmp_path, judges.rows(tp=9, fp=2, tn=9), **given)
    assert file.read_text().count('"input":"Question 000001?"') == 1
    page = visit(file)
    page.locator("#model-openai-two").get_by_text("Confusion Matrix").click()
    page.get_by_role("link", name="2 (FP)").click()
    status(page).to_have_text("2 of 20 items")
    expect(page.get_by_label("Check")).to_have_value("openai:two")


def test_items_without_labels_are_listed_by_verdict(visit, tmp_path, server):
    judges.write_project(tmp_path, [row | {"label": None} for row in judges.rows(tp=5, tn=3)])
    files = ["--judge", "judge.md", "--data", "labels.jsonl", "--model", "openai:judge"]
    judges.judgecal(tmp_path, "check", *files, "--quick", "--no-probe")
    page = visit(tmp_path / "judgecal-results/report.html")
    expect(page.locator("#next-step")).to_contain_text("judgecal label")
    page.locator("#verdicts").get_by_role("link", name="fail").click()
    expect(page.locator(".facts")).to_have_text(["Judge fail"] * 3)


def test_markup_in_an_item_stays_text(visit, tmp_path):
    rows = [
        {"id": f"{MARKUP}{n}", "input": MARKUP, "output": MARKUP, "label_note": MARKUP}
        | {MARKUP: MARKUP * (n % 2), "label": ("pass", "fail")[n % 2], "said": f"{MARKUP}\nPass"}
        for n in range(12)
    ]
    page = visit(write(tmp_path, rows)[0], **PHONE)
    page.locator(".cases a").first.click()
    status(page).to_have_text("1 of 12 items")
    page.get_by_role("searchbox").fill(MARKUP)
    status(page).to_contain_text("12 items with")
    expect(page.locator("article").first.locator("mark")).to_have_text([MARKUP] * 6)
    expect(page.locator("img")).to_have_count(0)
    assert page.title() != "ran"
    assert page.evaluate("document.documentElement.scrollWidth") == 390


def test_withheld_text_is_nowhere_and_the_filters_still_work(visit, tmp_path):
    PIL.Image.new("RGB", (9, 9)).save(tmp_path / "private.png")
    rows = [
        row
        | {name: f"private {row[name]}" for name in ("id", "input", "output", "language")}
        | {"label_note": "private", "image": "private.png", "said": f"private\n{row['said']}"}
        | {"was": "private\nVerdict: pass", "topic": f"private {n % 3}"}
        for n, row in enumerate(TICKETS)
    ]
    both = {"verdict_column": "was", "verdict_column_b": "said"}
    file, _ = write(tmp_path, rows, withholds_text=True, **VOTED, **both)
    assert not re.search("private|base64,[A-Za-z]", file.read_text())
    page = visit(file)
    assert_links_give_their_counts(page, page.locator(".matrix a"))
    page.locator("#slices a", has_text="line 1)").click()
    status(page).to_have_text("50 of 200 items")
    expect(page.locator("#limit")).to_contain_text("withheld")
    assert all(row["id"] == row["place"] for row in download(page))


def test_past_the_limit_disagreements_keep_their_text_and_the_page_says_so(
    visit, tmp_path, monkeypatch
):
    monkeypatch.setattr("judgecal.report.listing.MAX_PAGE_TEXT_BYTES", 1_000_000)
    rows = [
        {"id": n, "input": f"Question {n:04}", "output": "word " * 200, "said": "pass"}
        | {"label": "fail" if n >= 1900 else "pass"}
        for n in range(2000)
    ]
    file, _ = write(tmp_path, rows)
    assert file.stat().st_size < 1_200_000
    page = visit(file, "#items?q=word")
    found = int(page.locator("output").inner_text().split()[0])
    expect(page.locator("#limit")).to_contain_text(f"1 MB of text, so the last {2000 - found:,} ")
    pick(page, "Show", "disagrees")
    status(page).to_contain_text("100 of 2,000")
    expect(page.locator("article")).to_have_count(20)
    expect(visit(file, "#items?id=1899").locator("article")).to_contain_text("Label pass")


def pictured(folder):
    for name in "ab":
        noise = random.Random(name).randbytes(1400 * 200)
        PIL.Image.frombytes("L", (1400, 200), noise).save(folder / f"{name}.png")
    return [
        {"input": f"Q{n}", "image": f"{'aab'[n]}.png", "output": "A cat.", "said": label}
        | {"label": label}
        for n, label in enumerate(("pass", "fail", "pass"))
    ]


def test_images_are_held_once_and_smaller(visit, tmp_path):
    file, _ = write(tmp_path, pictured(tmp_path))
    assert file.read_text().count("data:image/webp") == 2
    for image in (images := visit(file).locator("img").all()):
        expect(image).to_have_js_property("naturalWidth", 1280)
    assert len(images) == 3


def test_images_that_are_left_out_are_said_to_be(visit, tmp_path, monkeypatch):
    rows = pictured(tmp_path)
    page = visit(write(tmp_path, rows, shows_images=False)[0])
    expect(page.locator(".no-image")).to_contain_text(["repository is public"] * 3)
    expect(page.locator("img")).to_have_count(0)
    monkeypatch.setattr("judgecal.run.cards.MAX_PAGE_IMAGE_BYTES", 1000)
    page = visit(write(tmp_path, rows)[0])
    expect(page.locator("img")).to_have_count(1)
    expect(page.locator(".no-image")).to_contain_text(["images are left out"] * 2)


@pytest.mark.skipif(not shutil.which("git"), reason="git is not on PATH")
def test_the_page_has_the_date_and_the_commit_and_a_replay_keeps_them(visit, tmp_path, server):
    def git(*arguments):
        who = ("-c", "user.name=Test", "-c", "user.email=test@example.com")
        return subprocess.check_output(["git", *who, *arguments], cwd=tmp_path, text=True)

    def origin(out, **more):
        judgecal.validate(judge=judge, labels=labels, model="openai:judge", out=out, **more)
        return visit(out / "report.html").locator("#origin").inner_text()

    judge, labels = tmp_path / "judge.md", tmp_path / "labels.csv"
    judge.write_text("Is it right? {{input}} {{output}}")
    labels.write_text("input,output,label\nOne?,SAY pass,pass\nTwo?,SAY fail,fail\n")
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        git(*command)
    first = origin(tmp_path / "first")
    assert re.fullmatch(
        rf"[\d-]{{10}} [\d:]{{5}} UTC · commit {git('rev-parse', 'HEAD')[:7]}", first
    )
    labels.write_text(labels.read_text() + "\n")
    assert origin(tmp_path / "edited").endswith("with changes")
    for name in ("replay", "again"):
        assert (
            origin(tmp_path / name, offline=True, cache=tmp_path / "first") == f"Replay of {first}"
        )
    pages = {(tmp_path / name / "report.html").read_bytes() for name in ("replay", "again")}
    assert len(pages) == 1
