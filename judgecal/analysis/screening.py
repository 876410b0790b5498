"""Measures what can be known of a judge without labels."""

import shlex
from collections import Counter
from collections.abc import Iterator

from judgecal.analysis.advice import lost_verdicts, unscored_remedies
from judgecal.analysis.bias.tests import measure_bias
from judgecal.analysis.corrections import correct_biases
from judgecal.analysis.metrics import self_consistency
from judgecal.analysis.paired import Paired
from judgecal.analysis.reading import describe_reading
from judgecal.core.numbers import brief
from judgecal.core.specs import AnalysisSpec, Check, Code, GateSpec
from judgecal.results.screening import Screening


def screen(paired: Paired, spec: AnalysisSpec, gate: GateSpec) -> Screening:
    judge, problems = paired.judge.spec, paired.unscored_reasons
    bias, verdicts = measure_bias(paired, spec), _count_verdicts(paired)
    return Screening(
        judge=judge.name,
        model=str(judge.model) if judge.model else None,
        kind=paired.scale.kind,
        reading=describe_reading(paired),
        dataset=paired.dataset,
        items=len(paired.labels),
        scored=int(paired.scored.sum()),
        unscored=sum(problems.values()),
        unscored_reasons=problems,
        verdicts=verdicts,
        self_consistency=self_consistency(paired, spec.seed),
        bias=bias,
        corrections=correct_biases(bias, judge.prompt),
        advice=tuple(unscored_remedies(paired, problems)),
        warnings=tuple(_warnings(paired, verdicts, gate)),
    )


def _count_verdicts(paired: Paired) -> dict[str, int]:
    scale = paired.scale
    counts = Counter(scale.nearest_point(paired.verdicts[paired.scored]).tolist())
    if scale.classes:
        return {name: counts[at] for at, name in enumerate(scale.classes)}
    return {brief(score): counts[score] for score in sorted(counts)}


def _warnings(paired: Paired, verdicts: dict[str, int], gate: GateSpec) -> Iterator[str]:
    yield from paired.warnings
    yield from lost_verdicts(paired, gate)
    if sum(map(bool, verdicts.values())) == 1 < paired.scored.sum():
        yield "The judge gave every item the same verdict."


def how_to_label(check: Check, found: Screening) -> str:
    assert check.candidate
    source = check.candidate.source
    judge = ["--judge", found.judge]
    if isinstance(source, Code) and source.command:
        judge = ["--judge-command", source.command]
    command = shlex.join([*judge, "--data", found.dataset.source]).replace("`", "'")
    return (
        f"Label some items with `judgecal label {command} --labels labels.csv` and this run's "
        "other settings. Then run the check with `labels` set to that file."
    )
