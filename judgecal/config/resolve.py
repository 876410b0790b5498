"""Resolves settings into the specs of a project and its checks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from judgecal.config.conflicts import (
    refuse_conflicts,
    refuse_idle_shortlist,
    refuse_overrides,
    refuse_unused,
    refuse_what_needs_labels,
)
from judgecal.config.judges import (
    JudgeSource,
    front_matter,
    label_scale,
    load_judge,
    load_prompts,
    own_settings,
    recorded_judges,
    resolve_judge,
    resolve_model,
    shared_format,
    with_format,
)
from judgecal.config.parts import resolve_parts
from judgecal.config.project import CheckSettings, serves
from judgecal.config.settings import Settings, pick
from judgecal.core.names import ITEM_FILES, TABLE_FILES, option_name
from judgecal.core.prompt import Prompt
from judgecal.core.specs import (
    AnalysisSpec,
    Check,
    Code,
    ColumnSpec,
    DataSpec,
    FolderSpec,
    GateSpec,
    InputFile,
    ProbeSpec,
    Project,
    Rows,
    RunSpec,
)
from judgecal.errors import InputError, located
from judgecal.prompts.reply_format import KINDS

SCREENED_ITEMS = 100
"""Of so many, even a judge that passes 90% fails enough for the test of injection."""
_MODEL_IS_UNUSED = (
    "The judge is code and chooses its own model. `model` and its parameters are only the probe's."
)


def resolve(
    settings: Settings,
    *,
    judge: JudgeSource | None = None,
    judge_b: JudgeSource | None = None,
    **tables: Rows | None,
) -> Project:
    """A project of one check. The library's own sources stand in for files that are not named."""

    def one(written: CheckSettings) -> Check:
        return _resolve(written, judge, judge_b, tables)

    checks = resolve_parts(CheckSettings(settings).parts, one)
    return Project(tuple(checks), pick(RunSpec, settings))


def resolve_check(written: CheckSettings, *, options_win: bool = True) -> Check:
    return resolve_checks([written], options_win=options_win)[0]


def resolve_checks(written: Iterable[CheckSettings], *, options_win: bool = True) -> list[Check]:
    """Front matter wins over the project's defaults, and must agree with the check's own entry.

    Unless `options_win`, it must agree with the options too.
    """
    return list(resolve_parts(written, lambda each: _resolve_entry(each, options_win)))


def _resolve_entry(written: CheckSettings, options_win: bool) -> Check:
    for setting, file in written.files.items():
        with located(written.places.get(setting, "")):
            may_be_absent = setting == "labels" and not written.needs_labels
            if setting in written.places and not (file.path.is_file() or may_be_absent):
                raise InputError(
                    f"{file} does not exist. Paths start at the project file's folder."
                )
    with located(written.places.get("", "")):
        is_a_probe = not written.settings.judge_name and "model" not in written.inherited
        has_items = written.settings.labels or written.settings.data
        if written.name and written.needs_labels and not (has_items or is_a_probe):
            raise InputError("Set `labels` to the file that its judge is measured against.")
        prompts = load_prompts(written)
        written = with_front_matter(written, list(prompts.values()))
        for setting, prompt in prompts.items():
            refuse_overrides(written, prompt, setting, options_win)
        return _resolve(written, prompts.get("judge"), prompts.get("judge_b"), {})


def with_front_matter(written: CheckSettings, prompts: Sequence[Prompt]) -> CheckSettings:
    """Puts a lone prompt's front matter in place of the project's defaults."""
    own = front_matter(prompts[0]) if len(prompts) == 1 else {}
    changes = {key: own[key] for key in own if key in written.inherited and key != "pass_label"}
    if prompts and all(each.reply_format for each in prompts):
        changes |= {kind: None for kind in KINDS if kind in written.inherited}
    model = changes.get("model")
    if model and "base_url" in written.inherited and not serves(written.settings.model, model):
        changes["base_url"] = None
    return replace(written, settings=written.settings.model_copy(update=changes))


def _resolve(
    written: CheckSettings,
    first: JudgeSource | None,
    second: JudgeSource | None,
    rows: Mapping[str, Rows | None],
) -> Check:
    settings, files = written.settings, written.files
    given = {**rows, **files}
    tables = {name: table for name in TABLE_FILES if (table := given.get(name)) is not None}
    has_judge = bool(first or settings.judge_name or settings.is_recorded)
    goes_without = not (has_judge or written.needs_judge or settings.judge_b or settings.model_b)
    is_screening = (
        written.needs_labels and bool(first or settings.judge_name) and {*tables} == {"data"}
    )
    if is_screening or not written.needs_labels:
        tables = _items_for_labels(tables, has_judge=has_judge or goes_without)
    source = tables.get("labels")
    if written.criterion and "verdicts" in tables:
        settings = settings.with_defaults({"verdict_column": written.criterion})
    refuse_conflicts(
        settings,
        tables.keys(),
        bool(first or settings.judge_name or goes_without),
        bool(second or settings.judge_b),
    )
    first, second = (
        first or load_judge(written, "judge"),
        second or load_judge(written, "judge_b"),
    )
    refuse_idle_shortlist(settings, first, can_run=not (source is None or is_screening or second))
    refuse_unused(written, first, second)
    own = own_settings(settings, second or first)
    if is_screening:
        refuse_what_needs_labels(written, own, bool(second))
        settings = settings.model_copy(update={"sample": settings.sample or SCREENED_ITEMS})
    check = Check(
        pick(AnalysisSpec, settings),
        pick(GateSpec, settings),
        probe=_probe(written, own, is_alone=source is None),
    )
    if source is None:
        unused = "The judge was not validated, since `labels` is unset."
        return replace(check, notes=(unused,) if settings.judge_name else ())
    data = resolve_data(source, settings.with_defaults({"pass_at": own.pass_at}), tables)
    data = replace(data, known_labels=tables.get("known_labels"), is_labelled=not is_screening)
    if goes_without:
        return replace(check, data=data)
    earlier = tables.get("base_labels")
    is_unused = settings.model and isinstance(second or first, Code)
    shared = shared_format(files, [each for each in (first, second) if isinstance(each, Prompt)])
    judges = [resolve_judge(second or first, settings, settings.model_b)]
    judges += [resolve_judge(first, settings)] if second or settings.model_b else []
    if not judges[0].source:
        judges = recorded_judges(judges[0], data)
    candidate, *baseline = (with_format(judge, shared) for judge in judges)
    return replace(
        check,
        notes=(_MODEL_IS_UNUSED,) if is_unused else (),
        data=data,
        candidate=candidate,
        baseline=baseline[0] if baseline else None,
        base_data=replace(data, source=earlier) if earlier else None,
    )


def _items_for_labels(
    tables: Mapping[str, InputFile | Rows], *, has_judge: bool
) -> dict[str, InputFile | Rows]:
    """The items take the place of the label file, to which the other files are joined."""
    if not tables.keys() & ITEM_FILES:
        raise InputError("There are no items to judge. Set `data` to their file.")
    if not has_judge:
        raise InputError("No judge is named. Set `judge` to its prompt file or its function.")
    roles = {"data": "labels", "labels": "known_labels"} if "data" in tables else {}
    return {roles.get(name, name): table for name, table in tables.items()}


def resolve_data(
    source: InputFile | Rows,
    settings: Settings,
    tables: Mapping[str, InputFile | Rows] | None = None,
) -> DataSpec:
    """`tables` has the files that are joined to `source`, by setting."""
    scale = label_scale(settings, settings.pass_label)
    items = settings.data or settings.labels
    data, first, second = map((tables or {}).get, ("data", "verdicts", "verdicts_b"))
    folder = items.parent if items else Path()
    return DataSpec(source, pick(ColumnSpec, settings), scale, folder, data, first, second)


def resolve_folder(settings: Settings, checks: Sequence[CheckSettings] = ()) -> FolderSpec:
    inputs = {
        (f"checks/{check.name}/" if check.name else "") + option_name(name): path
        for check in checks or [CheckSettings(settings)]
        for name, path in check.settings.input_files.items()
    }
    inputs |= {"judgecal": settings.project} if settings.project else {}
    return FolderSpec(settings.out, inputs, replays=settings.cache if settings.offline else None)


def _probe(written: CheckSettings, own: Settings, *, is_alone: bool) -> ProbeSpec | None:
    settings, files = written.settings, written.files
    model = settings.model_b or own.model
    if settings.probe and (model or is_alone):
        # The front matter's token cap fits the judge's replies, not the probe's.
        call = replace(
            resolve_model(model, settings, own),
            temperature=settings.probe_temperature,
            max_tokens=settings.max_tokens,
        )
        return ProbeSpec(call, files.get("items"), files.get("probe_prompt"), settings.repeats)
    if isinstance(settings.fail_on_regime, tuple):
        raise InputError(
            "`fail-on-regime` needs the probe, which is off or has no model. Run it, or unset this."
        )
    return None
