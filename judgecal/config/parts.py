"""Resolves a check into one for each of its criteria and models, all with the same files."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from judgecal.config.criteria import NEVER_SHARED
from judgecal.config.project import CheckSettings
from judgecal.config.settings import pick
from judgecal.config.shortlist import Models, addresses
from judgecal.core.names import option_name, part_name
from judgecal.core.specs import SECOND, Check, CriterionSpec, GateSpec, JudgeSpec
from judgecal.errors import InputError, located

Resolve = Callable[[CheckSettings], Check]


def resolve_parts(parts: Iterable[CheckSettings], resolve: Resolve) -> Iterator[Check]:
    """A check for each of these. `resolve` takes one criterion and one model by itself."""
    for whole, own in groupby(parts, lambda each: replace(each, criterion="")):
        names = [each.criterion for each in own]
        if whole.settings.models:
            yield _shortlist(whole, whole.settings.models, resolve)
        elif names == [""]:
            yield replace(resolve(whole), name=whole.name)
        # A recorded run's settings may have replaced the written ones.
        elif lost := set(names) - set(whole.settings.criteria or ()):
            raise InputError(f"There is no criterion called {min(lost)}.")
        else:
            yield from map(_criteria(whole, resolve).__getitem__, names)


def _shortlist(written: CheckSettings, models: Models, resolve: Resolve) -> Check:
    settings = written.settings
    served = addresses(models, settings.base_url)
    with located(written.places.get("models", "")):
        if settings.model:
            raise InputError("`models` takes the place of `model`. Unset one of the two.")
        if not written.needs_labels:
            raise InputError("`models` compares models on labels. To use one, set `model` to it.")
        if settings.base_url and settings.base_url not in served.values():
            raise InputError(
                "`base-url` must be the address of one provider's `models`. Unset it, and give "
                "each model its own in the project file, or set a variable such as OPENAI_BASE_URL."
            )
    parts: list[Check] = []
    for model, address in served.items():
        own = replace(
            written,
            name=model,
            settings=settings.model_copy(update={"model": model, "base_url": address}),
            inherited=set(written.inherited) - {"model", "base_url"},
        )
        checks = _criteria(own, resolve).values() if settings.criteria else [resolve(own)]
        parts += [replace(each, name=part_name(model, each.criterion)) for each in checks]
    gate = pick(GateSpec, settings)
    return Check(parts[0].analysis, gate, name=written.name, shortlist=tuple(parts))


def _criteria(written: CheckSettings, resolve: Resolve) -> dict[str, Check]:
    """The check of each, which knows of the others."""
    checks = {}
    for part in written.parts:
        check = resolve(part.narrowed())
        with located(part.places.get(f"{part.criterion}/", part.places.get("criteria", ""))):
            _refuse_what_cannot_be_shared(part, check)
        checks[part.criterion] = replace(check, name=part.full_name, criterion=part.criterion)
    columns = [each.data.columns for each in checks.values() if each.data]
    labels = tuple(sorted({name for each in columns for name in each.labels}))
    hidden = (*labels, *sorted({name for each in columns for name in each.verdicts}))
    candidates = _judges(written, checks, lambda each: each.candidate)
    baselines = _judges(written, checks, lambda each: each.baseline)
    parts = {
        name: replace(
            check,
            data=check.data and replace(check.data, hidden=hidden, all_labels=labels),
            base_data=check.base_data
            and replace(check.base_data, hidden=hidden, all_labels=labels),
            candidate=candidates.get(name),
            baseline=baselines.get(name),
        )
        for name, check in checks.items()
    }
    return {name: replace(each, criteria=tuple(parts.values())) for name, each in parts.items()}


def _judges(
    written: CheckSettings, checks: Mapping[str, Check], role: Callable[[Check], JudgeSpec | None]
) -> dict[str, JudgeSpec]:
    """By criterion. Their order is that of the names, so that reordering changes no request."""
    judges = {name: judge for name in sorted(checks) if (judge := role(checks[name]))}
    columns = {name: _recorded_column(checks[name], judge) for name, judge in judges.items()}
    for_all = (None, written.settings.verdict_column, written.settings.verdict_column_b)
    fields = {
        name: name.rpartition(".")[2]
        if column in for_all or list(columns.values()).count(column) > 1
        else ""
        for name, column in columns.items()
    }
    rated = tuple(
        CriterionSpec(name, each.reading.verdict_field or fields[name], each.reading, each.scale)
        for name, each in judges.items()
    )
    unnamed = [each.field for each in rated if each.field and not each.reading.verdict_field]
    if twice := next((field for field in unnamed if unnamed.count(field) > 1), None):
        raise InputError(
            f"Two criteria would be read from the field `{twice}`. Give each its own "
            "`verdict-field` in the project file."
        )
    return {n: replace(judge, only_field=fields[n], criteria=rated) for n, judge in judges.items()}


def _recorded_column(check: Check, judge: JudgeSpec) -> str | None:
    assert check.data
    columns = check.data.columns
    return (judge.recording == SECOND and columns.verdict_column_b) or columns.verdict_column


def _refuse_what_cannot_be_shared(part: CheckSettings, check: Check) -> None:
    if not check.data:
        raise InputError("`criteria` are columns of the label file. Set `labels` to that file.")
    own = (part.settings.criteria or {})[part.criterion]
    # Front matter may have given a reading setting.
    sources = [part.settings, *(j.reading for j in check.judges)]
    for name in NEVER_SHARED:
        if name not in own and any(getattr(each, name, None) for each in sources):
            raise InputError(
                f"One `{option_name(name)}` would serve every criterion. Unset it, or give each "
                "criterion its own in the project file."
            )
