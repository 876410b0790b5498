"""judgecal.yml, through the command."""

import json
import re
from pathlib import Path

import jsonschema
import pytest
import yaml

from judgecal.config.schema import project_schema
from judgecal.report.headline import heading
from judgecal.results.report import Report
from tests.fakes.judges import PROMPT, judgecal, obedient, rows
from tests.fakes.provider import FakeProvider

ROOT = Path(__file__).parents[1]
TWO = """\
model: openai:simulated
quick: true
checks:
  good:
    judge: evals/judge.md
    labels: evals/good.jsonl
  poor:
    judge: evals/judge.md
    labels: evals/poor.jsonl
"""


def lines(items, topic):
    return "".join(
        json.dumps(each | {"input": f"{topic} {each['input']}"}) + "\n" for each in items
    )


@pytest.fixture
def check(tmp_path, server):
    (tmp_path / "evals").mkdir()
    (tmp_path / "evals/judge.md").write_text(PROMPT)
    (tmp_path / "evals/good.jsonl").write_text(lines(rows(tp=20, tn=20), "Good"))
    (tmp_path / "evals/poor.jsonl").write_text(lines(rows(15, 10, 10, 15), "Poor"))

    def run(project, *options):
        (tmp_path / "judgecal.yml").write_text(project)
        done = judgecal(tmp_path, "check", "--format=json", *options)
        done.report = json.loads(done.stdout) if done.returncode < 2 else None
        return done

    return run


def test_a_bare_check_runs_them_all_and_probes_their_model_once(check, server, tmp_path):
    done = check(TWO)
    good, poor = done.report["parts"]
    assert (done.returncode, done.report["gate"]["reason"]) == (1, "1 of 2 checks failed")
    assert [(p["name"], p["gate"]["passed"]) for p in (good, poor)] == [
        ("good", True),
        ("poor", False),
    ]
    assert good["probe"] == poor["probe"] is not None
    assert len(server.calls) == done.report["usage"]["calls"] == 40 + 50 + 30
    assert good["usage"]["calls"] + poor["usage"]["calls"] == len(server.calls)
    items = tmp_path / "judgecal-results/checks/poor/items.jsonl"
    assert len(items.read_text().splitlines()) == 50
    assert check(TWO).report["usage"]["calls"] == 0


def test_a_name_runs_one_check_and_leaves_no_result_of_the_others(check, tmp_path):
    check(TWO)
    done = check(TWO, "good")
    assert (done.returncode, done.report["name"], done.report["parts"]) == (0, "good", [])
    assert not list(tmp_path.glob("judgecal-results/checks/*/*.json*"))
    assert "Did you mean good?" in check(TWO, "god").stderr


def test_the_checks_share_one_budget(check, server):
    assert check(f"max-calls: 60\nprobe: false\n{TWO}").returncode == 3
    assert len(server.calls) == 60


def test_options_override_the_file_and_a_check_overrides_the_defaults(check):
    project = f"threshold: 0.9\nmin-tnr: 0.9\n{TWO}    threshold: 0.1\n    min-tnr:\n"
    assert [p["gate"]["threshold"] for p in check(project).report["parts"]] == [0.9, 0.1]
    assert check(project).returncode == 0
    assert check(project, "--threshold=0.5").returncode == 1


def test_a_check_that_only_reports_does_not_fail_the_run(check):
    done = check(f"{TWO}    fail: false\n")
    assert (done.returncode, done.report["gate"]["passed"]) == (0, False)
    assert heading(Report.model_validate(done.report)) == "Not blocking: 1 of 2 checks failed"
    assert not check(TWO).report["gate"]["only_reports"]


def test_front_matter_wins_over_a_default_but_not_silently_over_the_check(check, tmp_path):
    (tmp_path / "evals/judge.md").write_text(f"---\nmodel: openai:own\n---\n{PROMPT}")
    assert check(TWO, "good").report["validation"]["model"] == "openai:own"
    refused = check(f"{TWO}    model: openai:other\n")
    assert "line 10 sets model to openai:other" in refused.stderr


def test_a_default_address_serves_only_the_default_models_provider(check, server):
    with FakeProvider(obedient) as gateway:
        check(f"base-url: {gateway.url}\nprobe: false\n{TWO}    model: anthropic:other\n")
    assert ({c.api for c in gateway.calls}, {c.api for c in server.calls}) == (
        {"openai"},
        {"anthropic"},
    )


def test_paths_start_at_the_files_folder(check, tmp_path):
    (tmp_path / "evals/all.yml").write_text("out: results\n" + TWO.replace("evals/", ""))
    assert check("", "--project=evals/all.yml", "good").returncode == 0
    assert (tmp_path / "evals/results/report.json").is_file()


def test_anchors_and_windows_paths_work(check):
    project = TWO.replace("  good:", "  good: &good").replace("evals/", "evals\\")
    project += "  again:\n    <<: *good\n    threshold: 0.5\n"
    again = check(project, "again").report
    assert (again["gate"]["threshold"], again["validation"]["items"]) == (0.5, 40)


@pytest.mark.parametrize(
    ("project", "message"),
    [
        ("", "judgecal.yml is empty"),
        (f"{TWO}    treshold: 0.8\n", "line 10: There is no setting called treshold. Did you mean"),
        (f"{TWO}    threshold: high\n", "line 10: `threshold` cannot be 'high'"),
        (f"{TWO}    max-cost: 1\n", "line 10: all checks share `max-cost`"),
        (f"{TWO}    labels: other.csv\n", "line 10: labels is given twice"),
        (f"{TWO}  Good:\n", "line 10: Good is given twice"),
        (f"{TWO}  threshold: 0.8\n", "line 10: `threshold` is a setting"),
        (f"{TWO}  ../up:\n", "line 10: a check's name"),
        (f"{TWO}  third:\n    judge: evals/judge.md\n", "line 10 (check third): Set `labels`"),
        (f"{TWO}  third:\n", "line 10 (check third): Set `labels`"),
        (f"{TWO}    watch: [**/*.py]\n", "line 10 is not valid YAML"),
        (f"{TWO}\tthreshold: 1\n", "line 10 is not valid YAML"),
        (f'{TWO}    data: "\\U00110000"\n', "is not valid YAML"),
        (f'{TWO}    data: "\\UFFFFFFFF"\n', "is not valid YAML"),
        (f"{TWO}    verdict-pattern: [A-Z]\n", "line 10: `verdict-pattern` takes one value"),
        (f"{TWO}    model: gpt\n", "line 10: 'gpt' does not name a model"),
        (f"{TWO}    api-key: sk-secret\n", "line 10: This file holds no key"),
        (f"{TWO}    base-url: http://a:sk-secret@127.0.0.1\n", "line 10: This file holds no key"),
        (f"{TWO}    base-url: ${{{{ secrets.URL }}}}\n", "line 10: No variable is filled in"),
        (f"comment: false\n{TWO}", "line 1: `comment` is an input of the Action"),
        (TWO.replace("poor.jsonl", "gone.jsonl"), "line 9: evals/gone.jsonl does not exist"),
        (TWO.replace("checks:", "check:"), "line 3: There is no setting called check. Did you"),
        ("checks:\n  - judge: a.md\n", "line 2: write a check's name"),
        ("checks:\n", "line 1: `checks` takes from 1 to 200"),
        ("checks: &all\n  <<: *all\n", "judgecal.yml"),
    ],
)
def test_a_bad_file_gives_one_message_before_any_call(check, server, project, message):
    done = check(project)
    [line] = done.stderr.splitlines()
    assert (done.returncode, server.calls) == (2, [])
    assert message in line
    assert "sk-secret" not in line


def test_a_bad_label_file_in_the_last_check_costs_no_call(check, server, tmp_path):
    (tmp_path / "evals/poor.jsonl").write_text("{oops")
    assert "Check poor: evals/poor.jsonl" in check(TWO).stderr
    assert server.calls == []


def test_a_bad_file_leaves_no_pass_in_its_own_folder(check, tmp_path):
    assert check(f"{TWO}out: mine\n", "good").returncode == 0
    assert check(f"oops: 1\n{TWO}out: mine\n").returncode == 2
    assert not (tmp_path / "mine/report.json").exists()


def test_a_base_file_holds_a_check_to_its_earlier_labels_and_gate(check, tmp_path):
    (tmp_path / "base.yml").write_text(TWO)
    loosened = check(f"{TWO}    threshold: 0.1\n", "--base=base.yml")
    assert loosened.report["gate"]["failures"] == [
        "poor: under the base's gate, kappa 0.200 is under 0.70"
    ]
    hits = [each for n, each in enumerate(rows(15, 10, 10, 15)) if not 15 <= n < 35]
    (tmp_path / "evals/hits.jsonl").write_text(lines(hits, "Poor"))
    trimmed = check(TWO.replace("poor.jsonl", "hits.jsonl"), "--base=base.yml", "poor")
    assert trimmed.report["gate"]["reason"] == "on the base's labels, kappa 0.200 is under 0.70"


def test_a_check_that_the_base_file_has_may_not_be_dropped(check, tmp_path):
    (tmp_path / "base.yml").write_text(TWO)
    done = check(TWO.partition("  poor:")[0], "--base=base.yml")
    assert (done.returncode, done.report["gate"]["checks"][-1]["name"]) == (1, "poor: dropped")


def test_the_file_may_end_in_yaml(check, tmp_path):
    check(TWO)
    (tmp_path / "judgecal.yml").rename(tmp_path / "judgecal.yaml")
    assert judgecal(tmp_path, "check", "good").returncode == 0


def test_the_published_schema_is_the_generated_one():
    assert json.loads((ROOT / "docs/judgecal.schema.json").read_text()) == project_schema()


def test_the_schema_takes_good_files_and_refuses_slips():
    schema = jsonschema.Draft7Validator(project_schema())
    manual = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/project.md").read_text())[1]
    lists = "    scale: [1, 5]\n    watch: [a/**]\n    check-bias: none\n    pass-label: no\n"
    for good in (TWO, manual, TWO + lists):
        schema.validate(yaml.safe_load(good))
    for slip in ("treshold: 1", "threshold: 2", "max-cost: 1", "fail-on-bias: big", "quick: 3"):
        assert not schema.is_valid(yaml.safe_load(f"{TWO}    {slip}\n"))
