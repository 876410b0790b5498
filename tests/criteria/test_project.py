"""Criteria in judgecal.yml, and through the command."""

import json
from pathlib import Path

import jsonschema
import pytest
import yaml

from judgecal.cli.options import named
from judgecal.config.criteria import OWN_SETTINGS
from judgecal.config.parts import resolve_parts
from judgecal.config.project import CheckSettings, ProjectFile
from judgecal.config.resolve import resolve, resolve_check
from judgecal.config.schema import project_schema
from judgecal.config.settings import Settings
from judgecal.core.specs import InputFile
from judgecal.errors import InputError
from tests.action.project import jsonl
from tests.criteria.samples import ITEMS, PROMPT, ratings, rows
from tests.fakes.judges import judgecal

PROJECT = """\
model: openai:simulated
quick: true
probe: false
threshold: 0.8
checks:
  rag:
    judge: judge.md
    labels: labels.jsonl
    criteria:
      faithful: {min-tnr: 0.9}
      tone: {scale: 1-5, threshold: 0.6}
"""


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("judge.md").write_text(PROMPT)
    Path("labels.jsonl").write_text(jsonl(rows()))
    Path("judgecal.yml").write_text(PROJECT)


def checks(project=PROJECT, names=(), **options):
    Path("judgecal.yml").write_text(project)
    file = ProjectFile(InputFile(Path("judgecal.yml")), Path())
    return {c.full_name: resolve_check(c) for c in file.checks(Settings.parse(options), names)}


def test_each_may_have_a_whole_gate_and_reading_of_its_own():
    assert set(named("Gate", "Reading")) <= set(OWN_SETTINGS)


def test_a_default_label_column_is_for_the_other_checks():
    assert list(checks(f"label-column: label\n{PROJECT}")) == ["rag/faithful", "rag/tone"]


def test_a_criterions_settings_are_over_the_checks_and_under_the_options():
    assert [c.gate.threshold for c in checks().values()] == [0.8, 0.6]
    assert [c.gate.threshold for c in checks(threshold=0.1).values()] == [0.1, 0.1]
    unset = checks(PROJECT.replace("threshold: 0.6", "threshold: null"))
    assert unset["rag/tone"].gate.threshold == 0.7


@pytest.mark.parametrize("choice", [{"names": ["rag/tone"]}, {"criteria": "tone"}])
def test_one_is_chosen_with_its_settings_and_the_others_stay_hidden(choice):
    [tone] = checks(**choice).values()
    assert (tone.name, tone.gate.threshold) == ("rag/tone", 0.6)
    assert "faithful" in tone.data.hidden


@pytest.mark.parametrize(
    ("before", "after", "message", "fits_the_schema"),
    [
        ("min-tnr: 0.9", "min-tnr: 9", "line 10: `min-tnr` cannot be '9'", False),
        ("min-tnr", "min-tmr", "line 10: There is no setting called min-tmr. Did you", False),
        ("scale: 1-5", "votes: 3", "line 11: all criteria share `votes`", False),
        (
            "tone: {scale: 1-5, threshold: 0.6}",
            "threshold: 0.6",
            "line 11: `threshold` is a",
            False,
        ),
        ("tone:", "tone/style:", "line 11: .* no `/`", False),
        ("tone:", "Faithful:", "line 11: Faithful is given twice", True),
        (
            "    judge:",
            "    verdict-field: all\n    judge:",
            r"line 11 \(criterion faithful\): One",
            True,
        ),
    ],
)
def test_an_error_names_its_line(before, after, message, fits_the_schema):
    project = PROJECT.replace(before, after)
    with pytest.raises(InputError, match=f"judgecal.yml, {message}"):
        checks(project)
    schema = jsonschema.Draft7Validator(project_schema())
    assert schema.is_valid(yaml.safe_load(PROJECT))
    assert schema.is_valid(yaml.safe_load(project)) == fits_the_schema


def test_the_run_folder_replays_and_each_criterion_has_its_own_estimate(server, tmp_path):
    done = judgecal(tmp_path, "check", "rag")
    assert (done.returncode, len(server.calls)) == (0, ITEMS), done.stderr
    assert "all 2 criteria passed" in done.stdout
    folder = Path("judgecal-results")
    first = json.loads((folder / "report.json").read_text())
    assert [part["name"] for part in first["parts"]] == ["rag/faithful", "rag/tone"]

    production = [{"verdict": ratings(row["output"])} for row in rows()]
    Path("week.jsonl").write_text(jsonl([*production, {"verdict": {"tone": 5, "pass": True}}]))
    report = folder / "checks/rag/faithful"
    done = judgecal(
        tmp_path, "estimate", f"--report={report}", "--verdicts=week.jsonl", "--format=json"
    )
    assert json.loads(done.stdout)["unscored"] == 1

    judgecal(tmp_path, "check", "rag/tone", "--offline", f"--cache={folder}")
    again = json.loads((folder / "report.json").read_text())
    assert again["validation"] == first["parts"][1]["validation"]
    assert not list(folder.glob("checks/**/*.json*"))


def test_beside_a_base_a_dropped_one_fails(server, tmp_path):
    Path("base.yml").write_text(PROJECT)
    Path("judgecal.yml").write_text(PROJECT.replace("      faithful: {min-tnr: 0.9}\n", ""))
    done = judgecal(tmp_path, "check", "--base=base.yml", "--format=json")
    assert json.loads(done.stdout)["gate"]["failures"] == [
        "rag/faithful: the pull request drops this criterion"
    ]


def test_a_dry_run_counts_each_item_once(server, tmp_path):
    done = judgecal(tmp_path, "check", "--dry-run", "--format=json")
    assert json.loads(done.stdout)["calls"] == ITEMS


@pytest.mark.parametrize("judge", ["--judge=judge.md", "--verdicts=verdicts.jsonl"])
def test_an_estimate_reads_its_own_criterion_and_no_other(server, tmp_path, judge):
    said = [ratings(row["output"]) for row in rows()]
    Path("verdicts.jsonl").write_text(jsonl({"id": f"q{n}"} | each for n, each in enumerate(said)))
    model = ["--model=openai:simulated", "--quick", "--no-probe"] * ("--judge" in judge)
    judgecal(tmp_path, "check", judge, *model, "--labels=labels.jsonl", "--criteria=faithful,tone")

    def estimate(week):
        Path("week.jsonl").write_text(jsonl(week))
        report = "--report=judgecal-results/checks/faithful"
        return judgecal(tmp_path, "estimate", report, "--verdicts=week.jsonl", "--format=json")

    week = [{"faithful": n % 4 > 0, "safe": n % 4 == 0} for n in range(ITEMS)]
    for form in (week, [{"verdict": each | {"verdict": "fail"}} for each in week]):
        assert json.loads(estimate(form).stdout)["judged"]["value"] == 0.75
    assert estimate([{"safe": each["safe"]} for each in week]).returncode == 2


def test_each_criterion_is_resolved_once():
    settings = Settings.parse(
        {"labels": "labels.csv", "verdicts": "verdicts.csv", "criteria": "a,b,c"}
    )
    resolved = []

    def one(written):
        resolved.append(written.criterion)
        return resolve(written.settings.model_copy(update={"criteria": None})).checks[0]

    assert len(list(resolve_parts(CheckSettings(settings).parts, one))) == 3
    assert resolved == ["a", "b", "c"]
