"""Each tool's export, read through the library and the command."""

import copy
import json
import re
import shlex
import sys
from pathlib import Path

import pyarrow
import pyarrow.parquet
import pytest

import judgecal
from judgecal.core.specs import InputFile
from judgecal.data.rows import read_table
from judgecal.errors import InputError
from tests.data.importers import exports
from tests.data.importers.exports import ANNOTATIONS, BOTH, COUNTS, FILES, METRICS, RESULTS
from tests.fakes.judges import judgecal as command

ONE = exports.items(["correct"])
TWO = exports.items()


@pytest.fixture
def export(save):
    def export(name, rows=ONE):
        content = FILES[name](rows)
        if name.endswith(".eval"):
            return exports.write_log(save(name, b""), content["samples"])
        return save(name, content if isinstance(content, list) else json.dumps(content))

    return export


def validate(labels, verdicts=None, **settings):
    return judgecal.validate(labels=labels, verdicts=verdicts, **settings).validation


def counts(*files, **settings):
    found = validate(*files, **settings)
    cells = found.confusion
    return cells.tp, cells.fp, cells.fn, cells.tn, found.unscored


def refusal(*files, **settings):
    with pytest.raises(InputError) as error:
        validate(*files, **settings)
    return str(error.value)


def files(export, name, rows):
    if name in RESULTS:
        return export("labels.csv", rows), export(name, rows)
    return export(name, rows), export(name if name in BOTH else "promptfoo.json", rows)


@pytest.mark.parametrize("name", [*RESULTS, *ANNOTATIONS, *BOTH])
def test_one_metric_needs_no_setting(export, name):
    assert counts(*files(export, name, ONE)) == COUNTS["correct"]


@pytest.mark.parametrize("name", [*RESULTS, *ANNOTATIONS, *BOTH])
def test_two_metrics_are_listed_and_either_can_be_chosen(export, name):
    both = files(export, name, TWO)
    asked = refusal(*both, label_column="polite")
    assert re.search(r"(?is)`verdict-column`.*correct.*polite", asked)
    if name not in RESULTS:
        assert re.search(
            r"(?s)`label-column`.*correct, polite", refusal(*both, verdict_column="polite")
        )
    cut = {"pass_at": 0.5} if name == "promptfoo.csv" else {}
    for metric in METRICS:
        assert counts(*both, label_column=metric, verdict_column=metric, **cut) == COUNTS[metric]


@pytest.mark.parametrize("name", [*RESULTS, *ANNOTATIONS, *BOTH])
def test_criteria_choose_the_questions_and_the_metrics(export, name):
    labels, verdicts = files(export, name, TWO)
    cut = {"pass_at": 0.5} if name == "promptfoo.csv" else {}
    report = judgecal.validate(labels=labels, verdicts=verdicts, criteria=METRICS, **cut)
    found = {part.name: part.validation for part in report.parts}
    assert {
        metric: (*dict(each.confusion).values(), each.unscored) for metric, each in found.items()
    } == COUNTS


@pytest.mark.parametrize("name", [name for name in RESULTS if name != "ragas.csv"])
def test_reasons_and_errors_reach_the_report(export, name):
    found = validate(*files(export, name, ONE))
    assert found.unscored_reasons == {"call failed": 1}
    wrong = {each.id: each.reasoning for each in found.disagreements}
    assert wrong["t5"] == exports.reason(ONE[5], "correct")


@pytest.mark.parametrize("name", RESULTS)
def test_results_are_not_labels(export, name):
    assert "no labels by people" in refusal(export(name), export("phoenix.csv"))


@pytest.mark.parametrize(
    ("name", "column"),
    [("promptfoo.json", "correct"), ("promptfoo.csv", "Status"), ("phoenix.csv", "correct score")],
)
def test_naming_a_judges_column_does_not_make_it_peoples(export, name, column):
    assert "`label-column`" in refusal(export(name), export("inspect.eval"), label_column=column)


@pytest.mark.parametrize("name", ["promptfoo.json", "deepeval.json"])
def test_pass_at_cuts_the_score_behind_a_verdict(export, name):
    assert counts(*files(export, name, ONE), pass_at=0.2) == (6, 5, 0, 0, 1)


@pytest.mark.parametrize("name", ["promptfoo.csv", "mlflow.csv", "phoenix.csv", "label_studio.csv"])
@pytest.mark.parametrize("suffix", ["tsv", "xlsx"])
def test_an_export_that_a_spreadsheet_saved_again(save, export, name, suffix):
    """Its names are in capitals and in the opposite order."""
    rows = [{key.upper(): str(row[key]) for key in reversed(row)} for row in FILES[name](ONE)]
    again = save(f"again.{suffix}", rows)
    both = [again if path.name == name else path for path in files(export, name, ONE)]
    assert counts(*both) == COUNTS["correct"]


def test_the_manuals_commands_run(export):
    folder = [export(name) for name in FILES][0].parent  # noqa: RUF015
    page = (Path(__file__).parents[3] / "docs/recipes.md").read_text()
    lines = re.findall(r"`judgecal (validate .*?)`", page)
    assert len(lines) == 10
    for line in lines:
        run = command(folder, *shlex.split(line))
        assert "| 5 (TP) | 2 (FP) |" in run.stdout, line + run.stderr


def test_providers_are_chosen_among_with_their_own_outputs(save, export):
    other = [each._replace(answer="Later.", verdicts={"correct": True}) for each in ONE]
    results = [exports.promptfoo_result(each, "small") for each in other]
    results += [exports.promptfoo_result(each, "large-4.1", 1) for each in ONE]
    both = export("labels.csv"), save("providers.jsonl", results)
    for named in ({}, {"verdict_column": "correct"}):
        assert "correct [small], correct [large-4.1]" in refusal(*both, **named)
    assert counts(*both, verdict_column="correct [large-4.1]") == COUNTS["correct"]
    assert "outputs differ" in refusal(*both, verdict_column="correct [small]")


def test_epochs_are_pooled_unless_their_outputs_differ(tmp_path, export):
    def log(first):
        epochs = enumerate([first, ONE, ONE], 1)
        samples = [exports.inspect_sample(item, n) for n, rows in epochs for item in rows]
        return export("labels.csv"), exports.write_log(tmp_path / "a.eval", samples)

    for said in (None, False):
        outvoted = [each._replace(verdicts={"correct": said}) for each in ONE]
        assert counts(*log(outvoted)) == COUNTS["correct"]
    both = log([each._replace(answer="Later.") for each in ONE])
    assert "correct [epoch 1], correct [epoch 2], correct [epoch 3]" in refusal(*both)
    assert counts(*both, verdict_column="correct [epoch 2]") == COUNTS["correct"]


def test_two_judges_under_one_name_are_not_pooled(save):
    rows = exports.phoenix(ONE)
    rows += [row | {"identifier": "new"} for row in rows if row["annotator_kind"] == "LLM"]
    path = save("judges.csv", rows)
    assert "correct [judge], correct [new]" in refusal(path, path)


def test_automatic_names_are_no_ids(save, export):
    """They number the cases in another order than the labels have."""
    labels = [row | {"id": f"test_case_{n}"} for n, row in enumerate(exports.labels(ONE[::-1]))]
    assert counts(labels, export("deepeval.json")) == COUNTS["correct"]
    numbered = [each._replace(id=n) for n, each in enumerate(ONE, 1)]
    assert counts(export("labels.csv"), export("inspect.eval", numbered)) == COUNTS["correct"]


def test_a_result_that_took_a_failed_evaluators_name_gets_its_own_back(save, export):
    report = exports.pydantic_evals(TWO)
    for case in report["cases"]:
        case["assertions"] = dict(zip(["J", "J_2"], case["assertions"].values(), strict=False))
    both = export("labels.csv", TWO), save("renamed.json", json.dumps(report))
    for metric, name in zip(METRICS, ["J", "J_2"], strict=True):
        assert counts(*both, label_column=metric, verdict_column=name) == COUNTS[metric]


def test_the_members_of_a_promptfoo_set_are_metrics(export):
    results = list(map(exports.promptfoo_result, TWO))
    for result in results:
        test, members = result["testCase"], result["gradingResult"]["componentResults"]
        test["assert"] = [{"type": "assert-set", "assert": test["assert"]}, {"type": "is-json"}]
        again = [{"pass": each["pass"]} for each in members]
        listed = [{"pass": True, "componentResults": members}, *again, {"pass": True}]
        result["gradingResult"]["componentResults"] = listed
    for metric in METRICS:
        named = {"label_column": metric, "verdict_column": metric}
        assert counts(export("labels.csv", TWO), results, **named) == COUNTS[metric]


def test_promptfoos_csv_says_that_it_can_hide_a_failed_call(export):
    named = {"label_column": "polite", "verdict_column": "polite", "pass_at": 0.5}
    found = validate(*files(export, "promptfoo.csv", TWO), **named)
    assert any("keeps one reason" in warning for warning in found.warnings)


def test_a_persons_correction_is_never_the_judges_verdict(export):
    traces, samples = exports.mlflow(ONE), exports.inspect(ONE)["samples"]
    for item, trace, sample in zip(ONE, traces, samples, strict=True):
        label, [judged] = item.labels["correct"], trace["assessments"]
        judged["valid"] = False
        override = exports.assessment("correct", "HUMAN", label, overrides=judged["assessment_id"])
        trace["assessments"].append(override)
        for score in sample["scores"].values():
            edit = {"value": "C" if label else "I", "provenance": {"author": "u1"}}
            score |= {"history": [copy.copy(score), edit], "value": edit["value"]}
    assert counts(traces, traces) == counts(traces, samples) == COUNTS["correct"]


def test_a_data_frames_missing_values_are_no_errors(export):
    missing = float("nan")
    rows = exports.mlflow(ONE)
    for row, item in zip(rows, ONE, strict=True):
        said = item.verdicts["correct"]
        del row["assessments"]
        row["correct/value"] = missing if said is None else said
        row["correct/error_message"] = exports.ERROR if said is None else missing
    assert counts(export("labels.csv"), rows) == COUNTS["correct"]


@pytest.mark.parametrize(
    "row",
    [
        {"user_input": "q", "response": "a", "correct": 1},
        {"user_input": "q", "response": "a", "score": 4.5},
        {"name": "n", "input": "q", "actualOutput": "a", "label": "pass"},
        {"id": 1, "annotator": "u1", "created_at": "", "output": "a", "label": "pass"},
        {"trace_id": "t", "request": "q", "response": "a", "label": "pass"},
        {"name": "correct", "source": "EVAL", "value": 1, "data": {}, "annotations": []},
        exports.promptfoo_csv(ONE)[0] | {"human_label": "pass"},
    ],
)
def test_a_teams_own_labels_are_no_export(row):
    table = read_table([row], labels=[])
    assert (table.export, table.columns) == (None, tuple(row))


@pytest.mark.parametrize(
    ("name", "column"), [("promptfoo.csv", "Status"), ("ragas.csv", "correct")]
)
def test_results_with_labels_added_are_read_by_their_own_columns(save, name, column):
    rows = [
        row | {"ok": int(i.labels["correct"])} for row, i in zip(FILES[name](ONE), ONE, strict=True)
    ]
    named = {"label_column": "ok", "verdict_column": column}
    assert counts(save("added.csv", rows), **named) == COUNTS["correct"]


def test_a_record_of_another_shape_is_named(save, export):
    traces = exports.mlflow(ONE)
    traces[3]["assessments"] = [{}]
    message = refusal(export("labels.csv"), save("odd.json", traces))
    assert "odd.json looks like an export of MLflow, but item 4 is not" in message


def test_a_damaged_log_is_named(save, export):
    log = save("cut.eval", export("inspect.eval").read_bytes()[:-100])
    assert "cut.eval cannot be read as an Inspect log" in refusal(export("labels.csv"), log)


def test_parquet(tmp_path, monkeypatch):
    paths = tmp_path / "labels.parquet", tmp_path / "mlflow.parquet"
    for path, rows in zip(paths, [exports.labels(ONE), exports.mlflow(ONE)], strict=True):
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path)
    assert counts(*paths) == COUNTS["correct"]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    assert "labels.parquet needs judgecal's `parquet` extra" in refusal(*paths)


def test_json_lines_named_txt(save):
    lines = "\n".join(map(json.dumps, exports.labels(ONE)))
    as_text, as_json = (read_table(InputFile(save(n, lines))) for n in ("a.txt", "a.jsonl"))
    assert as_text.rows == as_json.rows
