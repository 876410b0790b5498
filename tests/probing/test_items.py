import json

import pytest

from judgecal.config.resolve import resolve
from judgecal.config.settings import Settings
from judgecal.core.specs import InputFile
from judgecal.errors import InputError
from judgecal.probing.items import BUNDLED_PROMPT, load_items, load_probe

FIVE_POINTS = {"scale_min": 1, "scale_max": 5, "items": ["Naïve café.", "Dog the.", "It rains."]}


def probe_task(**settings):
    return load_probe(resolve(Settings(model="openai:x", **settings)).checks[0].probe)


@pytest.fixture
def write(tmp_path):
    def write(content, encoding="utf-8"):
        path = tmp_path / "mine.json"
        path.write_text(json.dumps(content, ensure_ascii=False), encoding=encoding)
        return InputFile(path)

    return write


def test_the_bundled_items_cover_the_scale_evenly():
    task = probe_task()
    assert (task.items.name, task.items.scale) == ("sentence-structure", (1, 10))
    assert len(set(task.items.items)) == 20
    assert sorted(task.items.expected) == sorted([*range(1, 11)] * 2)
    assert "from 1 to 10" in task.prompt


def test_only_the_texts_are_required(write):
    items = load_items(write({"items": ["One.", "Two."], "author": "me"}))
    assert (items.name, items.scale, items.expected) == ("mine", (1, 10), None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_any_usual_encoding(write, encoding):
    assert load_items(write(FIVE_POINTS, encoding)).items[0] == "Naïve café."


@pytest.mark.parametrize("key", ["SCALE_MAX", "Scale Max", " scale_max ", "scale-max", "scaleMax"])
def test_a_key_in_another_style_is_not_left_to_its_default(write, key):
    assert load_items(write({key: "5", "items": ["One.", "Two."]})).scale == (1, 5)


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"items": ["One."]}, "2 to 500 texts, not 1"),
        ({"items": ["One."] * 501}, "2 to 500 texts, not 501"),
        ({"items": ["One.", " "]}, "items: entry 2: it is empty"),
        ({"items": ["One.", {"text": "Two."}]}, "items: entry 2"),
        ({"items": "One."}, "items"),
        ({"scale_max": 1}, "more than scale_min"),
        ({"scale_max": 10**9}, "more than scale_min"),
        ({"scale_max": 4.5}, "scale_max"),
        ({"expected": [1, 5]}, "2 scores for 3 items"),
        ({"expected": [1, 5, 9]}, "from 1 to 5"),
        ({"expected": [3, 3, 3]}, "not all be equal"),
        ({"expected": [1, 5, float("nan")]}, "expected: entry 3"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(write, change, problem):
    with pytest.raises(InputError, match=rf"mine\.json.*{problem}"):
        load_items(write(FIVE_POINTS | change))


@pytest.mark.parametrize("key", ["scale_mx", "scale", "max_scale", "expected_scores"])
def test_a_misspelt_key_is_not_left_to_its_default(write, key):
    with pytest.raises(InputError, match=f"has the key {key}. Did you mean (scale_m|expected)"):
        load_items(write({key: 5, "items": ["One.", "Two."]}))


def test_a_bare_list_is_shown_the_form(write):
    with pytest.raises(InputError, match="must hold one JSON object, such as"):
        load_items(write(["One.", "Two."]))


@pytest.mark.parametrize("prompt", [None, BUNDLED_PROMPT.path])
def test_the_bundled_prompt_is_refused_for_another_scale(write, prompt):
    with pytest.raises(InputError, match=r"from 1 to 5.*`probe-prompt`"):
        probe_task(items=write(FIVE_POINTS).path, probe_prompt=prompt)


def test_an_empty_prompt_is_refused(tmp_path):
    (tmp_path / "prompt.md").write_text("\n")
    with pytest.raises(InputError, match=r"prompt\.md is empty"):
        probe_task(probe_prompt=tmp_path / "prompt.md")
