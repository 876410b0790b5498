"""Published label files load as they are."""

from collections import Counter

from tests.datasets import DATASETS, needs_datasets

pytestmark = needs_datasets


def test_nq301_keeps_every_answer_to_the_letter(load):
    path = DATASETS / "OpenQA-eval/data/NQ301_human.tsv"
    labels = load(
        path,
        label_column="Acceptable?",
        output_column="Model answer",
        annotator_columns="annotator1,annotator2,annotator3",
    )
    lines = [line.split("\t") for line in path.read_text(encoding="utf-8").split("\n")[1:] if line]
    assert [(*texts, label == "pass") for *texts, label in labels.contents] == [
        (question, answer, verdict == "Yes") for _, question, answer, verdict, *_ in lines
    ]
    assert len({item.id for item in labels.items}) == 1490
    assert sum(None not in votes[:2] for votes in labels.labels.votes.values()) == 1483


def test_pandalm_has_ties_and_responses_that_are_not_strings(load):
    path = DATASETS / "PandaLM/data/testset-v1.json"
    labels = load(path, annotator_columns="annotator1,annotator2,annotator3")
    assert Counter(labels.read) == {"A": 422, "B": 472, "tie": 105}
    assert sum("true" in item.outputs for item in labels.items) == 6


def test_llmbar_s_recorded_replies_are_reached_by_path(load):
    labels = load(
        DATASETS / "LLMBar/Dataset/LLMBar/Natural/evaluators/GPT-4/Vanilla/result.json",
        verdict_column="results.-1.swap = False.completion.0",
        swapped_column="results.-1.swap = True.completion.0",
    )
    assert (len(labels.items), labels.read[0]) == (100, "A")
    assert (labels.recorded(0), labels.recorded(0, "swapped")) == ("Output (a)", "Output (b)")
