from judgecal.analysis.evidence import Evidence
from judgecal.analysis.measure import measure
from judgecal.config.settings import Settings
from judgecal.core.items import Item, LabelSet
from judgecal.core.judgments import Judgment
from judgecal.scales.scale import BINARY, FAIL, PASS, Scale

ONE_TO_FIVE = Scale("score", bounds=(1, 5))
COLOURS = Scale("categories", ("red", "green", "blue", "grey"))


def judgments(verdicts):
    return [Judgment(None, problem="no verdict") if v is None else Judgment(v) for v in verdicts]


def label_set(labels, scale=BINARY, **columns):
    """Each of `columns` is a field of Item, with a value for every label."""
    sides = 2 if scale.kind == "pairwise" else 1
    items = []
    for at, label in enumerate(labels):
        fields = {"input": f"Question {at:06}", "outputs": (f"Answer {at:06}.",) * sides}
        fields |= {name: values[at] for name, values in columns.items()}
        items.append(Item(id=str(at), place=f"line {at + 1}", label=label, **fields))
    voters = len(items[0].votes)
    return LabelSet("labels", scale, items, annotators=tuple("pqrstu"[:voters]))


def evidence(labels, verdicts, scale=BINARY, swapped=None, shown=(), **columns):
    return Evidence(
        label_set(labels, scale, **columns),
        judgments(verdicts),
        swapped and judgments(swapped),
        frozenset(map(str, shown)),
        is_live=False,
    )


def measured(given, **settings):
    return measure(given, Settings(**settings))


def from_matrix(tp, fp, fn, tn):
    labels = [PASS] * tp + [FAIL] * fp + [PASS] * fn + [FAIL] * tn
    return evidence(labels, [PASS] * (tp + fp) + [FAIL] * (fn + tn))


def values(validation):
    return {name: it and it.value for name, it in validation.metrics.items()}


def bias(validation, name):
    return next(each for each in validation.bias if each.name == name)
