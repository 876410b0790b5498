import asyncio
import itertools
import json
import threading

import pytest

import judgecal
from judgecal.errors import InputError, RunError
from tests.fakes.judges import PROMPT, obedient, rows
from tests.fakes.provider import FakeProvider

ITEMS = rows(109, 18, 15, 58)
MATRIX = {"tp": 109, "fp": 18, "fn": 15, "tn": 58}


def plain(input, output):
    return "up" in output


async def awaited(output):
    await asyncio.sleep(0)
    return {"reasoning": "By its cue.", "verdict": "pass" if "up" in output else "fail"}


class Grader:
    async def __call__(self, output, strict=True):
        return f"Verdict: {'PASS' if 'up' in output else 'FAIL'}"


@pytest.mark.parametrize("judge", [plain, awaited, Grader(), lambda output: int("up" in output)])
def test_any_function_is_a_judge(judge):
    assert judgecal.validate(judge, ITEMS).validation.confusion.model_dump() == MATRIX


def test_it_works_inside_a_running_loop():
    async def notebook_cell():
        return judgecal.validate(awaited, ITEMS), await judgecal.validate_async(awaited, ITEMS)

    blocking, awaiting = asyncio.run(notebook_cell())
    assert blocking.validation.confusion.model_dump() == MATRIX
    assert blocking.validation.metrics == awaiting.validation.metrics


def test_parameters_are_filled_by_name_in_any_order():
    items = [{"question": r["input"], "answer": r["output"], "label": r["label"]} for r in ITEMS]
    report = judgecal.validate(lambda answer, question: "up" in answer, items)
    assert report.validation.confusion.model_dump() == MATRIX


@pytest.mark.parametrize(
    ("judge", "message"),
    [(lambda text: True, "parameter `text`"), (lambda output, label: label, "a label")],
)
def test_a_parameter_that_cannot_be_filled_is_refused(judge, message):
    with pytest.raises(InputError, match=message):
        judgecal.validate(judge, ITEMS)


def test_a_plain_function_is_never_called_twice_at_once():
    calls, second_call, overlaps = itertools.count(), threading.Event(), []

    def fragile(output):
        if next(calls) == 0:  # The first call stays open, so that another worker would join it.
            overlaps.append(second_call.wait(timeout=1))
        else:
            second_call.set()
        return "up" in output

    assert judgecal.validate(fragile, ITEMS).validation.confusion.model_dump() == MATRIX
    assert overlaps == [False]


def test_an_exception_or_none_leaves_its_item_unscored():
    def flaky(output):
        if output.startswith("000007"):
            raise TimeoutError("too slow")
        return None if output.startswith("000008") else "up" in output

    validation = judgecal.validate(flaky, ITEMS, quick=True).validation
    assert validation.unscored_reasons == {"call failed": 1, "no verdict": 1}


def test_a_function_that_always_raises_stops_the_run_with_its_own_error():
    with pytest.raises(RunError) as caught:
        judgecal.validate(lambda output: output.missing, ITEMS)
    assert isinstance(caught.value.__cause__, AttributeError)


def test_files_are_written_only_on_request(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    judgecal.validate(plain, ITEMS)
    assert not list(tmp_path.iterdir())
    judgecal.validate(plain, ITEMS, out="run")
    assert (
        json.loads((tmp_path / "run/report.json").read_text())["validation"]["confusion"] == MATRIX
    )


def test_a_misspelt_setting_is_named():
    with pytest.raises(InputError, match="Did you mean threshold"):
        judgecal.validate(plain, ITEMS, treshold=0.5)


def test_removed_and_relabelled_items_are_listed_with_the_earlier_kappa(tmp_path):
    earlier = tmp_path / "earlier.json"
    earlier.write_text(json.dumps(ITEMS))
    now = [*ITEMS[:109], *({**item, "label": "pass"} for item in ITEMS[109:112]), *ITEMS[127:]]
    report = judgecal.validate(plain, now[::-1], base_labels=earlier, quick=True)
    changes = report.label_changes.changes
    assert [change.id for change in changes] == [f"q{n}" for n in range(109, 127)]
    assert [change.after for change in changes] == ["pass"] * 3 + [None] * 15
    assert report.label_changes.base_kappa.value == pytest.approx(0.647, abs=5e-4)
    assert report.validation.verdict == "DEPLOY WITH CAVEATS"


def test_an_annotated_parameter_gets_its_value_and_not_text():
    def by_metadata(output, is_down: bool, tags: list[str]):
        return not is_down and tags == ["sum"]

    items = [{**item, "is_down": "down" in item["output"], "tags": ["sum"]} for item in ITEMS]
    assert judgecal.validate(by_metadata, items).validation.confusion.model_dump() == MATRIX


def test_a_prompt_can_be_text_and_labels_a_frame():
    class Frame:
        def to_dict(self, orient):
            return {"records": ITEMS}[orient]

    with FakeProvider(obedient) as server:
        report = judgecal.validate(PROMPT, Frame(), model="openai:x", base_url=server.url)
    assert "kappa 0.647 is under 0.70" in report.to_markdown()
    assert json.loads(report.model_dump_json())["schema"] == 1
