from judgecal.analysis.measure import measure
from judgecal.analysis.paired import pair
from judgecal.config.settings import Settings, pick
from judgecal.core.items import Dataset, Item
from judgecal.core.judgments import PLAIN, SWAPPED, JudgeInfo, Judgment
from judgecal.core.reading import ReadingSpec
from judgecal.core.specs import AnalysisSpec, GateSpec, JudgeSpec
from judgecal.scales.binary import BINARY
from judgecal.scales.categories import Categories
from judgecal.scales.labels import Labels
from judgecal.scales.pairwise import Pairwise
from judgecal.scales.score import Score
from judgecal.scales.words import FAIL, PASS, TIE, A, B

ONE_TO_FIVE = Score(bounds=(1, 5))
PAIRWISE = Pairwise((A, B, TIE))
COLOURS = Categories(
    ("red", "green", "blue", "grey"), words={c: c for c in ("red", "green", "blue", "grey")}
)


def specs(**settings):
    settings = Settings(**settings)
    return pick(AnalysisSpec, settings), pick(GateSpec, settings)


def judgments(verdicts):
    return [
        v if isinstance(v, Judgment) else Judgment(v, problem="no verdict" if v is None else None)
        for v in verdicts
    ]


def labelled(labels, scale=BINARY, votes=(), **columns):
    """Items and their labels, with None for a tie. `columns` has values for fields of Item."""
    items = []
    for at in range(len(labels)):
        fields = {"input": f"Question {at:06}", "outputs": (f"Answer {at:06}.",) * scale.outputs}
        fields |= {name: values[at] for name, values in columns.items()}
        items.append(Item(id=str(at), place=f"line {at + 1}", **fields))
    consensus = {str(at): label for at, label in enumerate(labels) if label is not None}
    annotators = tuple("pqrstu"[: len(votes[0])]) if votes else ()
    by_id = {str(at): each for at, each in enumerate(votes)}
    return Dataset("labels", items), Labels(scale, consensus, annotators, by_id)


def paired(labels, verdicts, scale=BINARY, swapped=None, shown=(), pass_at=None, **columns):
    """A recorded judge's verdicts beside the labels."""
    spec = JudgeSpec("recorded", reading=ReadingSpec(pass_at=pass_at))
    judge = JudgeInfo(spec, in_prompt=frozenset(map(str, shown)))
    table = {
        variant: {str(at): each for at, each in enumerate(judgments(given))}
        for variant, given in ((PLAIN, verdicts), (SWAPPED, swapped))
        if given
    }
    return pair(*labelled(labels, scale, **columns), {judge: table}, judge)


def measured(given, **settings):
    return measure(given, *specs(**settings))


def from_matrix(tp, fp, fn, tn):
    labels = [PASS] * tp + [FAIL] * fp + [PASS] * fn + [FAIL] * tn
    return paired(labels, [PASS] * (tp + fp) + [FAIL] * (fn + tn))


def values(validation):
    return {name: it and it.value for name, it in validation.metrics.items()}


def bias(validation, name):
    return next(each for each in validation.bias if each.name == name)
