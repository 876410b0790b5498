"""Resolves the base of a check: the same check as it was defined before a change."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from judgecal.analysis.decisions import BROKEN
from judgecal.config.project import CheckSettings, ProjectFile
from judgecal.config.resolve import resolve_check, resolve_data
from judgecal.config.settings import Settings, as_text, pick
from judgecal.core.names import option_name
from judgecal.core.specs import AnalysisSpec, BaseSpec, Check, GateSpec, InputFile, Verdicts
from judgecal.errors import InputError
from judgecal.results.base import Result

NO_SUCH_JUDGE = "the base has no such judge"
NEVER_COMPARED = "a shortlist is not compared with the base"
NEVER_RUN = "the base's code is never run"
"""It would load the change's own files and packages, and so hide the change."""


class BaseFacts(Result):
    """What a project file cannot say of a base. The fields are those of `BaseSpec`."""

    absent: str = ""
    obstacle: str = ""
    verdicts: Verdicts | None = None
    baseline_verdicts: Verdicts | None = None
    has_same_code: bool = False
    may_serve_other_models: bool = False
    remedy: str = ""
    notes: tuple[str, ...] = ()


class ReplayFacts(BaseFacts):
    partner: str | None = None
    """The name of its base in the base's project file, where that is not its own."""


FACTS = TypeAdapter(dict[str, ReplayFacts])
"""By check. A replay finds them beside the base's project file, under its name with .json."""


def with_base(
    check: Check, now: CheckSettings, was: CheckSettings | None, facts: BaseFacts
) -> Check:
    base = BaseSpec(**{name: getattr(facts, name) for name in BaseFacts.model_fields})
    if not was:
        return replace(check, base=replace(base, absent=base.absent or NO_SUCH_JUDGE))
    own = was.own
    if own.runs_code:
        base = replace(base, obstacle=base.obstacle or NEVER_RUN)
    try:
        earlier = resolve_check(was)
    except InputError as error:  # Its labels and its gate still hold.
        labels = was.files.get("labels")
        data = resolve_data(labels, own, was.files) if labels else None
        earlier = Check(pick(AnalysisSpec, own), pick(GateSpec, own), data)
        if not (base.obstacle or base.absent):
            note = f"There is no comparison with the base. {error.message}"
            base = replace(base, absent=BROKEN, notes=(*base.notes, note))
    if earlier.is_screening and check.data and not check.is_screening:
        # The first labels: its judge is compared on them, and only its other rules still hold.
        gate = replace(
            check.gate,
            fail_on_bias=earlier.gate.fail_on_bias,
            fail_on_regime=earlier.gate.fail_on_regime,
        )
        analysis = replace(earlier.analysis, sample=check.analysis.sample)
        files = {each.criterion: each.data for each in check.criteria}
        criteria = (
            replace(e, data=files[e.criterion]) for e in earlier.criteria if e.criterion in files
        )
        earlier = replace(
            earlier, data=check.data, gate=gate, analysis=analysis, criteria=tuple(criteria)
        )
    if check.data and earlier.data:
        earlier = replace(earlier, data=replace(earlier.data, folder=check.data.folder))
    if check.data and not earlier.data:
        base = replace(base, absent=base.absent or NO_SUCH_JUDGE)

    # The base's gate has to find the tests that it gates on, even if the change turns them off.
    analysis, model, probe = check.analysis, next(iter(check.models), None), earlier.probe
    if earlier.gate.fail_on_bias != "none":
        tests = (*analysis.check_bias, *earlier.analysis.check_bias)
        analysis = replace(
            analysis, check_bias=tests, quick=analysis.quick and earlier.analysis.quick
        )
    if probe and model:
        call = probe.model
        model = check.probe.model if check.probe else replace(model, max_tokens=call.max_tokens)
        probe = replace(probe, model=replace(model, temperature=call.temperature))
    earlier = replace(earlier, probe=probe if model else None)
    changes = tuple(_changed_settings(own, now.own))
    return replace(check, analysis=analysis, base=replace(base, check=earlier, settings=changes))


def _changed_settings(was: Settings, now: Settings) -> Iterator[tuple[str, str | None, str | None]]:
    for name in {**was.non_default(), **now.non_default()}:
        values = getattr(was, name), getattr(now, name)
        # A file's folder may differ only by where each side is checked out.
        names = [each.name if isinstance(each, Path) else each for each in values]
        if name == "criteria":  # Each one's own settings are listed in its own report.
            names = [set(each or ()) for each in values]
        if names[0] != names[1] and name != "base_url":  # An address may be a secret.
            before, after = (None if each in (None, ()) else as_text(each) for each in values)
            yield option_name(name), before, after


def read_base_file(path: Path, options: Settings) -> dict[str, CheckSettings]:
    """Its checks, by name. An option that changes a judge is under test, so they get none."""
    shared = Settings.parse({"base_url": options.base_url})
    checks = ProjectFile(InputFile(path), path.parent).checks(shared)
    return {each.full_name: each for each in checks if not each.settings.is_shortlist}


def with_bases(
    checks: Sequence[Check],
    written: Sequence[CheckSettings],
    bases: Mapping[str, CheckSettings],
    path: Path,
) -> tuple[list[Check], list[str]]:
    """Holds each check to the one of the same name in the project file at `path`.

    Also gives the names of the base's checks and criteria that none is held to.
    """
    beside = path.with_suffix(".json")
    try:
        facts = FACTS.validate_json(beside.read_bytes()) if beside.is_file() else {}
    except ValidationError as error:
        raise InputError(f"{beside} is damaged. Unzip the artifact again.") from error
    partners = _partners(written, bases)
    if facts:  # A replay has only the bases that its run was held to.
        partners = {name: each.partner or name for name, each in facts.items()}
    held = []
    for check, now in zip(checks, written, strict=True):
        if check.shortlist and not facts:
            raise InputError(
                f"--base is set, but {NEVER_COMPARED}. Leave it out, or name checks that have no "
                "`models`."
            )
        was = bases.get(partners[now.full_name]) if now.full_name in partners else None
        held.append(with_base(check, now, was, facts.get(now.full_name, BaseFacts())))
    return held, [name for name in bases if not facts and name not in partners.values()]


def _partners(now: Sequence[CheckSettings], bases: Mapping[str, CheckSettings]) -> dict[str, str]:
    """By name, each one's base. A check's criteria that are left over pair in their order."""
    found: dict[str, str] = {}
    for is_strict in (True, False):
        for check, (name, was) in product(now, bases.items()):
            is_free = check.full_name not in found and name not in found.values()
            if was.name == check.name and is_free and (not is_strict or rate_alike(check, was)):
                found[check.full_name] = name
    return found


def rate_alike(now: CheckSettings, was: CheckSettings) -> bool:
    """Whether they are the same criterion, by its name or its labels, or neither has criteria."""
    if now.criterion == was.criterion:
        return True
    columns = [(each.label_column, each.annotator_columns) for each in (now.own, was.own)]
    return columns[0] == columns[1]
