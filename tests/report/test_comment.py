import pytest

from judgecal.report.comment import render_comment
from judgecal.report.headline import plain_heading
from judgecal.results.report import GateCheck
from judgecal.stats.estimate import Estimate
from tests.report.samples import (
    EVERYTHING,
    FAILING,
    PASSING,
    POOR,
    PROBE,
    WORSE,
    changed,
    gate,
    near,
    saying,
    with_disagreements,
)

FOOTER = "Replay it with:\n\n```sh\ndocker run IMAGE check --offline\n```"


def comment(report):
    return render_comment(report, limit=65_000)


def with_metrics(report, **metrics):
    return changed(report, validation=changed(POOR, metrics={**POOR.metrics, **metrics}))


@pytest.mark.parametrize("limit", [300, 1000, 3000, 10_000, 65_536, 1 << 20])
def test_thousands_of_long_disagreements_fit_the_limit(limit):
    report = with_disagreements(EVERYTHING, 5000, " 語🙂" * 500)
    text = render_comment(report, limit=limit, footer=FOOTER)
    assert len(text.encode()) <= limit
    assert text.startswith("### ❌ Failed (worse): kappa 0.647 is under 0.70\n")
    assert text.endswith(f"\n\n{FOOTER}\n")
    assert text.count("<details") == text.count("</details>")
    assert ("more in `report.html`" in text) or ("Shortened to fit" in text)


def test_a_part_that_is_too_long_does_not_push_out_the_bias_table():
    long = [changed(each, reasoning="🙂" * 500) for each in WORSE.comparison.changes] * 9
    report = changed(WORSE, comparison=changed(WORSE.comparison, changes=long))
    text = render_comment(report, limit=2500)
    assert "🙂" not in text
    assert "| Verbosity | PASS |" in text


def test_long_text_in_every_field_fits_a_comment():
    assert len(comment(saying("🙂*" * 20_000)).encode()) <= 65_000


def test_a_limit_with_no_room_for_the_result_is_refused():
    with pytest.raises(ValueError, match="more than 50 bytes"):
        render_comment(FAILING, limit=50, footer=FOOTER)


def test_caveats_are_in_the_heading():
    report = changed(PASSING, gate=gate(True, "kappa 0.970 meets 0.70", ("length bias is MINOR",)))
    assert plain_heading(report) == "Passed with caveats: kappa 0.970 meets 0.70"
    assert "- Caveat: length bias is MINOR" in comment(report)


def test_every_failure_is_listed():
    report = changed(FAILING, gate=changed(FAILING.gate, failures=(FAILING.gate.reason, "no TNR")))
    assert "no TNR" in comment(report)


def test_kappa_just_under_the_threshold_is_never_shown_on_it():
    text = comment(with_metrics(FAILING, kappa=Estimate(value=0.6996, low=0.6, high=0.69999)))
    assert "Kappa is 0.6996," in text
    assert "0.600 to 0.69999, lies under the threshold of 0.70" in text
    assert "0.700" not in text


def test_a_rate_just_under_its_minimum_is_never_shown_on_it():
    missed = GateCheck(name="tpr", passed=False, message="TPR 0.8996 is under 0.90")
    report = changed(FAILING, gate=changed(FAILING.gate, checks=(missed,)))
    text = comment(with_metrics(report, tpr=near(0.8996)))
    assert "passes 89.96%" in text
    assert "| TPR | 0.8996 |" in text


@pytest.mark.parametrize(
    ("delta", "sentence"),
    [
        (near(-0.02, 0.07), "A drop in kappa of up to 0.090 cannot be ruled out."),
        (None, "no drop is ruled out"),
    ],
)
def test_no_clear_change_states_the_drop_that_it_cannot_rule_out(delta, sentence):
    comparison = changed(WORSE.comparison, outcome="NO_CLEAR_CHANGE", kappa_delta=delta)
    text = comment(changed(WORSE, comparison=comparison))
    assert "(no clear change)" in text.splitlines()[0]
    assert sentence in text


def test_scores_that_do_not_track_the_items_are_not_called_calibrated():
    text = comment(changed(PASSING, probe=changed(PROBE, tracks_items=False)))
    assert "Probe: The scores do not track the items;" in text


def test_a_probe_that_failed_is_reported_beside_the_validation():
    text = comment(changed(PASSING, probe=None, probe_error="Only 1 run was usable."))
    assert "Only 1 run was usable." in text
    assert "Kappa is 0.970" in text


def test_withheld_text_leaves_no_empty_fields():
    bare = changed(POOR.disagreements[0], input="", outputs=("",), reasoning="")
    text = comment(changed(FAILING, validation=changed(POOR, disagreements=(bare,))))
    assert "`ticket-0`" in text
    assert not any(name in text for name in ("Input:", "Output:", "Reasoning:"))
