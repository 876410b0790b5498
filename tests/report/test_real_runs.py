"""Every kind of judge, through the real pipeline and then every renderer."""

import asyncio
import html
import io
import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
from rich.console import Console

from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.core.prompt import Message
from judgecal.report.comment import render_comment
from judgecal.report.headline import first_lines, plain_heading
from judgecal.report.html import render_html
from judgecal.report.junit import render_junit
from judgecal.report.markdown import render_forecast, render_markdown
from judgecal.report.pass_rate import render_pass_rate
from judgecal.report.terminal import print_report
from judgecal.results.report import Report
from judgecal.results.usage import Forecast
from judgecal.results.validation import PassRate, Validation
from judgecal.run.project import run_project
from tests.report.samples import near

# Each kind's settings, then the labels and the simulated verdicts of five items.
JUDGES = {
    "binary": ({"bootstrap": 200}, "pass fail pass fail pass", "pass fail pass fail fail"),
    "pairwise": ({}, "A B A B tie", "A B A A tie"),
    "score": ({"scale": "1-5"}, "1 2 3 4 5", "1 2 3 4 3"),
    "wide scale": ({"scale": "0-100"}, "0 25 50 75 100", "0 25 50 75 90"),
    "categories": ({"kind": "categories"}, "cat dog fox cat dog", "cat dog fox cat fox"),
    "unreadable": ({}, "pass fail pass fail pass", "hm hm hm hm pass"),
}
MEANINGS = {
    "binary": "passes 66.7% of the items labelled pass (TPR) and catches 100.0% of",
    "pairwise": "agrees with the label on 80.0% of the pairs.",
    "score": "by 0.40 points on average, and runs 0.40 lower overall",
    "wide scale": "by 2.00 points on average",
    "categories": "picks the labelled category for 80.0% of the items.",
    "unreadable": "Kappa is undefined, with 48 of 60 items unscored.",
}


def validate(kind, folder):
    options, labels, verdicts = JUDGES[kind]
    outputs = ("output_a", "output_b") if kind == "pairwise" else ("output",)
    rows = [
        {"input": f"Question {n}", "label": label, "said": verdict}
        | {name: f"{name} {n}" for name in outputs}
        for n, (label, verdict) in enumerate(
            zip(labels.split() * 12, verdicts.split() * 12, strict=True)
        )
    ]
    file = folder / "labels.json"
    file.write_text(json.dumps(rows))
    settings = Settings.parse({"labels": file, "verdict-column": "said", "probe": False} | options)
    return asyncio.run(run_project(resolve(settings))).report


@pytest.mark.parametrize("kind", JUDGES)
def test_every_format_opens_with_the_same_lines(kind, tmp_path):
    report = validate(kind, tmp_path)
    screen = io.StringIO()
    print_report(report, Console(file=screen, width=80, color_system=None))
    assert len(screen.getvalue().splitlines()) <= 30
    junit = ElementTree.fromstring(render_junit(report))
    assert len(junit.findall(".//testcase")) == len(report.gate.checks)
    assert len(junit.findall(".//failure")) == len(report.gate.failures)

    for output in (
        render_comment(report, limit=65_000),
        render_markdown(report),
        html.unescape(render_html(report)),
        " ".join(screen.getvalue().split()),
        "".join(junit.itertext()),
    ):
        assert plain_heading(report) in output
        assert all(line in output for line in first_lines(report))
        assert MEANINGS[kind] in output
        assert not re.search(r"\b(None|nan)\b", output)


def test_the_markdown_has_the_validator_s_headings(tmp_path):
    assert re.findall("^#.*", render_markdown(validate("binary", tmp_path)), re.MULTILINE) == [
        "## Evaluator Validation Report",
        "### Dataset Statistics",
        "### Classification Metrics",
        "### Confusion Matrix",
        "### Disagreement Analysis",
        "### Bias Detection Results",
        "### Verdict: REVISE",
        "### Recommended Corrections",
        "### Usage",
    ]


def test_a_pass_rate_leads_with_the_corrected_figure():
    rate = PassRate(
        items=500, unscored=3, judged=near(0.7), corrected=near(0.8), tpr=near(0.8), tnr=near(0.9)
    )
    assert "pass rate is between 74.0% and 86.0%, with 3 of 500" in render_pass_rate(rate)
    assert "add `--same-pool`" in render_pass_rate(rate)
    same = rate.model_copy(update={"same_pool": True})
    assert "pass rate is 80.0% (74.0% to 86.0%), with 3 of 500" in render_pass_rate(same)


def test_a_forecast_shows_the_price_and_the_whole_first_prompt():
    prompt = "Grade this.\n" * 1000 + "```"
    forecast = Forecast(
        calls=200, cached=1, input_tokens=9000, output_tokens=800, cost_usd=0.25,
        first_prompt=(Message("user", prompt),),
    )  # fmt: skip
    text = render_forecast(forecast)
    assert "200 calls and 1 stored reply; 9,000 tokens in and 800 out; 0.25 USD" in text
    assert f"````text\n{prompt}\n````" in text


def test_the_manual_names_the_fields_of_report_json():
    manual = (Path(__file__).parents[2] / "docs" / "run-folder.md").read_text(encoding="utf-8")
    for model in (Report, Validation):
        for name, field in model.model_fields.items():
            assert f"`{field.alias or name}`" in manual
