"""What `validate` says where a pass rests on reviewed labels, or on older ones."""

import json

import pytest
from typer.testing import CliRunner

from judgecal.cli.app import app
from judgecal.core.draws import Draw, Round
from tests.labelling.label_files import write_lines


def judged(right, wrong, start=0):
    """Half are labelled pass."""
    labels = [("pass", "fail")[n % 2] for n in range(right + wrong + 1)]
    return [
        {"id": n, "input": f"Q{n}", "output": "A", "label": labels[at]}
        | {"said": labels[at + (at >= right)]}
        for at, n in enumerate(range(start, start + right + wrong))
    ]


def coded(rows):
    round_ = Round(1, "ab", 5000, 0, 100, 0, 1)
    return [row | {"sampling_code": Draw(round_, 0, 5000, row["id"]).code} for row in rows]


@pytest.fixture
def caveats(tmp_path):
    def run(rows, *options):
        write_lines(path := tmp_path / "labels.jsonl", rows)
        arguments = [f"--labels={path}", "--verdict-column=said", "--format=json", *options]
        report = json.loads(CliRunner().invoke(app, ["validate", *arguments]).stdout)
        assert report["gate"]["passed"]
        return " ".join(report["gate"]["caveats"])

    return run


def reviewed(rows):
    return [row | {"label": row["said"], "earlier_label": row["label"]} for row in rows]


def test_a_pass_that_a_review_made_has_the_first_kappa(caveats):
    said = caveats(reviewed(judged(80, 20)))
    assert "Kappa is 0.600 on the labels as first given" in said
    assert "changed 20 of them" in said
    assert not caveats(reviewed(judged(196, 4)))


def test_each_criterion_and_each_vote_has_its_first_label(caveats):
    rows = [
        {"id": row["id"], "input": row["input"], "output": "A", "annotator": who}
        | {"true": row["said"], "kind": row["said"]}
        | {"said": dict.fromkeys(["true", "kind"], row["said"] == "pass")}
        | {"earlier_label": json.dumps({"true": row["label"], "kind": row["said"]})}
        for row in judged(80, 20)
        for who in ("p1", "p2")
    ]
    said = caveats(rows, "--criteria=true,kind")
    assert "true: Kappa is 0.600 on the labels as first given" in said
    assert "kind:" not in said


def test_older_labels_that_are_unlike_the_pool_are_named(caveats):
    said = caveats([*judged(100, 0), *coded(judged(76, 24, start=100))])
    assert "Kappa is 0.520 on the chosen labels alone, so the 100 with no" in said
    assert not caveats([*judged(96, 4), *coded(judged(94, 6, start=100))])
