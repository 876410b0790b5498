"""Whatever a file holds, it is read rightly or refused with an InputError."""

from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from judgecal.errors import InputError
from judgecal.prompts.examples import items_in_prompt
from judgecal.prompts.parse import parse_prompt

seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=25).map("".join)


WORDS = st.sampled_from(["pass", "no", "A", "tie", "safe", "1", "5", "0", "", "_", "1e+999", "[1"])
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
OPTIONS = st.sampled_from(
    [
        {},
        {"kind": "categories"},
        {"kind": "score"},
        {"scale": "0-5"},
        {"pass_label": "no"},
        {"output_column": "output,x"},
        {"label_column": "label.0"},
        {"annotator_columns": "label,x"},
        {"verdict_column": "x"},
    ]
)


@seeded
@given(
    st.sampled_from(["csv", "tsv", "jsonl", "xlsx"]),
    st.sampled_from(["", "input,output,label\n", "output\tlabel\n", '{"output":"a","label":1}\n']),
    made_of(*',\t"\n\r[]{}:\0', "pass", "fail", '"label"', "a,b,no\n").map(str.encode)
    | st.binary(),
)
def test_any_bytes(save, load, suffix, start, rest):
    with suppress(InputError):
        assert load(save(f"any.{suffix}", start.encode() + rest)).items


@seeded
@given(
    st.lists(st.fixed_dictionaries(dict.fromkeys(["id", "output", "x", "label"], WORDS | VALUES))),
    OPTIONS,
)
def test_any_rows(load, rows, options):
    with suppress(InputError):
        labels = load(rows, **options)
        assert len({item.id for item in labels.items}) == len(labels.items)
        found = labels.labels
        assert len(found.consensus.keys() | found.votes.keys()) + found.unlabelled == len(rows)
        for label in labels.read:
            assert label in labels.scale.classes or labels.scale.read(label) is not None
        assert {len(votes) for votes in found.votes.values()} <= {len(found.annotators)}


@seeded
@given(
    st.sampled_from(["jsonl", "json", "csv", "tsv"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.lists(made_of(*',;|\t"\n\r {}', "label", "{{input}}").filter(str.strip), min_size=2),
)
def test_any_text_reaches_the_judge_unchanged(save, load, suffix, encoding, texts):
    rows = [{"input": text, "output": text, "label": n % 2} for n, text in enumerate(texts)]
    labels = load(save(f"any.{suffix}", rows, encoding))
    template = labels.bind("{{input}}|{output}")
    assert [template.fill(item)[0].content for item in labels.items] == [f"{t}|{t}" for t in texts]


@seeded
@given(
    st.sampled_from(["", "---\nscale:", "---\n", '[{"role": "user", "content": "']),
    made_of(
        *"{}[]$.:*&!\\\n", "{{", "}}", "{output}", "label", "meta", "\n---\n", '"}]', "\\ud83d"
    ),
)
def test_any_prompt_is_refused_or_hides_the_label(load, start, rest):
    rows = [{"output": "shown", "meta": {"label": word}} for word in ("hidden-1", "hidden-2")]
    labels = load(rows, label_column="meta.label", pass_label="hidden-1")
    with suppress(InputError):
        prompt = parse_prompt(start + rest, "judge.md")
        assert not items_in_prompt(prompt, labels.items)
        sent = labels.bind(start + rest).fill(labels.items[0])[-1].content
        assert ("shown" in sent, "hidden" in sent) == (True, False)
