"""Which models answered, where a gateway or a new version has put several behind one name."""

from collections import Counter
from itertools import compress

import numpy as np

from judgecal.analysis.paired import Paired
from judgecal.results.validation import Answerer
from judgecal.stats.significance import association_effect, stratified_test, within

LEVEL = 0.01
"""Of the tests together."""


def answerers(paired: Paired) -> tuple[Answerer, ...]:
    if not paired.all_models:
        return ()
    items, misses = Counter(paired.models), Counter(compress(paired.models, paired.missed))
    names = sorted(paired.all_models, key=lambda name: (-items[name], name))
    return tuple(Answerer(model=name, items=items[name], misses=misses[name]) for name in names)


def models_differ(paired: Paired) -> bool:
    """Whether, among items with the same label, any model errs more or otherwise than the rest."""
    if len(paired.all_models) < 2:
        return False
    scale, models = paired.scale, np.array(paired.models)
    rows = (models != "") & ~paired.in_prompt
    models, names = models[rows], sorted(set(models[rows]))
    if len(names) < 2:
        return False
    human, verdicts = paired.human[rows], paired.verdicts[rows]
    design = paired.design.take(rows)
    verdicts = scale.worst_verdicts(human, verdicts, np.isnan(verdicts), design.weights)
    strata = np.unique(scale.nearest_point(human), return_inverse=True)[1]
    outcomes = [scale.distance(human, verdicts), *[scale.merit(verdicts)] * scale.is_ordered]
    tested = names[:1] if len(names) == 2 else names
    whose = [within((models == name)[:, None].astype(float), strata) for name in tested]
    p_values = [
        stratified_test(x, y, strata, association_effect(x, y, design))
        for x in whose
        for y in design.weights * within(np.column_stack(outcomes), strata, design.weights).T
    ]
    return min(p_values) * len(p_values) < LEVEL
