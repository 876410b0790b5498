"""Every setting, defined once. The options, the Action's inputs and the library all use this."""

import difflib
import json
import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, cast

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from judgecal.config.criteria import Criteria, check_names, refuse_shared, without
from judgecal.config.shortlist import Models, parse_models
from judgecal.core.limits import MAX_CATEGORIES
from judgecal.core.names import INPUT_FILES, JUDGE_FILES, option_name, split_function
from judgecal.core.reading import PassAt, parse_map, write_map
from judgecal.errors import InputError, located
from judgecal.results.probe import Regime
from judgecal.scales.words import normalize

Spec = TypeVar("Spec")

# Any of these would measure or price another call than the one that the report describes.
_NOT_EXTRA = (
    "model", "messages", "input", "system", "instructions", "stream", "n", "temperature",
    "max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort",
    "api_key", "api_base", "base_url",
)  # fmt: skip


def _split(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in re.split(r"[,\n]", value) if part.strip()]
    return value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _split_lower(value: object) -> object:
    return _split(_lower(value))


def _regimes(value: object) -> object:
    if _lower(value) in ("auto", "none"):
        return _lower(value)
    return _split(value.upper()) if isinstance(value, str) else value


def _scale(value: object) -> object:
    words = _split(value)
    if isinstance(words, list | tuple) and len(words) > 1 and all(map(_is_word, words)):
        if len({normalize(each) for each in words}) < len(words):
            raise ValueError("it has a word twice")
        if len(words) > MAX_CATEGORIES:
            raise ValueError(f"it can have at most {MAX_CATEGORIES} words")
        return tuple(each.strip() for each in words)
    if isinstance(value, str):
        number = r"(-?\d+(?:\.\d+)?)"
        ends = re.fullmatch(rf"\s*{number}\s*(?:-|\u2013|\.\.|to|,|:)\s*{number}\s*", value)
        value = (float(ends[1]), float(ends[2])) if ends else None
    match value:
        case (int() | float() as low, int() | float() as high) if low < high:
            return low, high
    raise ValueError("write the lowest and the highest score, such as 1-5, or words in their order")


def _is_word(value: object) -> bool:
    return isinstance(value, str) and "," not in value and any(map(str.isalpha, value))


def _pattern(value: object) -> object:
    try:
        re.compile(str(value))
    except re.error as error:
        raise ValueError(f"it is not a regular expression ({error})") from error
    return value


def _verdict_map(value: object) -> object:
    pairs = parse_map(write_map(value) if isinstance(value, Mapping) else str(value))
    if len({word.casefold() for word, _ in pairs}) < len(pairs):
        raise ValueError("it has a word twice")
    return write_map(dict(pairs))


def _pass_at(value: object) -> object:
    return PassAt.parse(value).setting


def _extra_body(value: object) -> object:
    """Gives JSON in one spelling, so that its layout changes no request's key."""
    try:
        fields = json.loads(value) if isinstance(value, str) else value
        text = json.dumps(fields, sort_keys=True, allow_nan=False)
    except (ValueError, TypeError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise ValueError('write a JSON object, such as {"top_p": 0.9}')
    if name := next((each for each in fields if each in _NOT_EXTRA), None):
        raise ValueError(f"`{name}` is set by judgecal, or by a setting of its own")
    return text


def _criteria(value: object) -> object:
    """Takes names, or a mapping from each name to its own settings."""
    names = _split(value)
    if not isinstance(names, list | tuple | Mapping) or not all(isinstance(n, str) for n in names):
        raise ValueError("write the names of label columns, such as faithful,tone")
    check_names(list(names))
    criteria = {}
    for name in names:
        own = (names[name] if isinstance(names, Mapping) else None) or {}
        if not isinstance(own, Mapping):
            raise ValueError(f"give {name} a mapping of its settings")
        with located(f"Criterion {name}"):
            parsed = Settings.parse(own)
            given = {key.replace("-", "_"): each for key, each in own.items()}
            for key in given:
                refuse_shared(key)
        criteria[name] = {
            key: getattr(parsed, key) if key in parsed.model_fields_set else None for key in given
        }
    return criteria


def _encoding(name: str) -> str:
    try:
        b"x".decode(name, "replace")
    except (LookupError, ValueError):
        raise ValueError("it is not the name of a code page") from None
    return name


# These two lists load numpy, which `--help` does without.
def _kind(name: str) -> str:
    from judgecal.scales.kinds import SCALES

    return _one_of(name, SCALES)


def _bias_switch(name: str) -> str:
    from judgecal.analysis.bias.tests import BIAS_TESTS

    return _one_of(name, dict.fromkeys([*(test.switch for test in BIAS_TESTS), "all", "none"]))


def _one_of(name: str, choices: Collection[str]) -> str:
    if name not in choices:
        raise ValueError(f"it should be one of {', '.join(choices)}")
    return name


Kind = Annotated[str, BeforeValidator(_lower), AfterValidator(_kind)]
BiasCheck = Annotated[str, AfterValidator(_bias_switch)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split)]
Extent = Annotated[tuple[float, float] | tuple[str, ...], BeforeValidator(_scale)]
Pattern = Annotated[str, BeforeValidator(_pattern)]
Share = Annotated[float, Field(ge=0, le=1)]
Temperature = Annotated[float, Field(ge=0, le=2)]
Count = Annotated[int, Field(ge=1)]
Amount = Annotated[float, Field(gt=0)]


def setting(group: str, default: Any, description: str) -> Any:
    return Field(default, description=description, json_schema_extra={"group": group})


def group_of(field: FieldInfo) -> str:
    return cast(dict[str, str], field.json_schema_extra)["group"]


# `schema` is also the name of a method that pydantic has deprecated.
warnings.filterwarnings("ignore", 'Field name "schema" in "Settings"')


class Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    model: str | None = setting("Model", None, "The model, as provider:name.")
    base_url: str | None = setting("Model", None, "The address of a server or gateway to call.")
    temperature: Temperature | None = setting(
        "Model", None, "The judge's temperature; 0 unless its front matter has one."
    )
    max_tokens: Count | None = setting("Model", None, "The cap on a reply, reasoning included.")
    reasoning_effort: str | None = setting("Model", None, "Such as none, low or high.")
    extra_body: Annotated[str, BeforeValidator(_extra_body)] | None = setting(
        "Model",
        None,
        "A JSON object to merge into each request, such as its top_p or service_tier.",
    )

    probe: bool = setting("Probe", True, "Run the probe.")
    items: Path | None = setting("Probe", None, "The probe's items, in place of the bundled ones.")
    probe_prompt: Path | None = setting("Probe", None, "The probe's system prompt.")
    repeats: Annotated[int, Field(ge=2, le=999)] = setting("Probe", 30, "The probe's calls.")
    probe_temperature: Temperature = setting("Probe", 0.7, "The probe's temperature.")

    judge: Path | None = setting(
        "Validator", None, "The judge's prompt file, or its Python function as FILE.py:NAME."
    )
    labels: Path | None = setting("Validator", None, "Labelled items: JSONL, JSON, CSV, TSV, xlsx.")
    data: Path | None = setting(
        "Validator",
        None,
        "Unlabelled items, such as traces, or the text that the labels lack.",
    )
    verdicts: Path | None = setting(
        "Validator", None, "Recorded verdicts in a file of their own, such as a tool's results."
    )
    verdicts_b: Path | None = setting(
        "Validator", None, "A candidate's recorded verdicts, to compare with verdicts."
    )
    judge_b: Path | None = setting("Validator", None, "A candidate prompt to compare with judge.")
    model_b: str | None = setting("Validator", None, "A candidate model to compare with model.")
    models: Annotated[Models, BeforeValidator(parse_models), BeforeValidator(_split)] | None = (
        setting("Validator", None, "A shortlist in place of model: finds the cheapest that passes.")
    )
    base_labels: Path | None = setting(
        "Validator", None, "An earlier label file: lists the items removed or relabelled since."
    )
    bootstrap: Annotated[int, Field(ge=0, le=1_000_000)] = setting(
        "Validator", 0, "Also give intervals from this many resamples. They never gate."
    )
    check_bias: Annotated[tuple[BiasCheck, ...], BeforeValidator(_split_lower)] = setting(
        "Validator",
        ("all",),
        "The bias tests: all, none, or some of position, verbosity, length, injection, "
        "formatting, empty.",
    )
    quick: bool = setting(
        "Validator", False, "Skip the bootstrap, and the bias tests that change an output."
    )
    sample: Count | None = setting("Validator", None, "Judge only this many of the items.")
    seed: Annotated[int, Field(ge=0)] = setting("Validator", 0, "Seeds samples and resamples.")
    cluster_by: str | None = setting(
        "Validator",
        None,
        "The column whose equal values mark related items, or none. The input unless set.",
    )
    alt_test_allowance: Share = setting(
        "Validator",
        0.1,
        "An annotator's allowed lead: 0.1 for a crowd, 0.15 if skilled, 0.2 for experts.",
    )
    kind: Kind | None = setting(
        "Validator",
        None,
        "binary, pairwise, score, ordered or categories, where the labels don't tell.",
    )
    scale: Extent | None = setting(
        "Validator",
        None,
        "The scale of scores, such as 1-5, or of words, lowest first: low,medium,high.",
    )
    pass_label: Annotated[str, BeforeValidator(str)] | None = setting(
        "Validator", None, "The label that means pass."
    )
    encoding: Annotated[str, AfterValidator(_encoding)] | None = setting(
        "Validator", None, "The code page of files that are not Unicode, such as cp1252."
    )

    judge_command: str | None = setting(
        "Judge", None, "A program that takes items and gives verdicts as JSON lines."
    )
    python: str | None = setting(
        "Judge", None, "The interpreter of a Python judge; the python on PATH unless set."
    )
    judge_timeout: Amount = setting(
        "Judge", 120.0, "The seconds that code may take on an item, besides its relayed calls."
    )
    schema: Path | None = setting("Judge", None, "A file with the JSON schema of its replies.")  # type: ignore[assignment]
    tool: Path | None = setting("Judge", None, "A file with the tool that it is made to call.")
    votes: Annotated[int, Field(ge=1, le=99)] | None = setting(
        "Judge", None, "Ask this many times, and take the commonest verdict or the mean score."
    )

    verdict_field: str | None = setting(
        "Reading", None, "The dotted path of the verdict in a structured reply."
    )
    verdict_pattern: Pattern | None = setting(
        "Reading", None, "A regular expression whose first group is the verdict in a reply."
    )
    verdict_map: Annotated[str, BeforeValidator(_verdict_map)] | None = setting(
        "Reading", None, "The judge's words for the labels, such as A=pass,B=fail."
    )
    pass_at: Annotated[float | str, BeforeValidator(_pass_at)] | None = setting(
        "Reading",
        None,
        "A score judge's lowest passing score, or auto to suggest one. <=0.3 if low scores pass.",
    )

    id_column: str | None = setting(
        "Columns", None, "The key that joins the files, in each that has it; none joins by text."
    )
    label_column: str | None = setting("Columns", None, "The column of human labels.")
    criteria: Annotated[Criteria, BeforeValidator(_criteria)] | None = setting(
        "Columns", None, "Several label columns, each read from the reply's field of that name."
    )
    input_column: str | None = setting("Columns", None, "The column of inputs.")
    output_column: str | None = setting(
        "Columns", None, "The column of outputs; for pairs, two with a comma between."
    )
    annotator_columns: Names = setting("Columns", (), "One column for each annotator's labels.")
    annotator_id_column: str | None = setting(
        "Columns", None, "Who voted, where each vote has a row; none if each row is an item."
    )
    notes_column: str | None = setting(
        "Columns", None, "People's reasons for their labels. The judge is never shown them."
    )
    verdict_column: str | None = setting(
        "Columns", None, "A column of recorded verdicts or replies, in place of judge and model."
    )
    verdict_column_b: str | None = setting(
        "Columns", None, "A candidate's recorded verdicts, to compare with verdict-column."
    )
    swapped_column: str | None = setting(
        "Columns", None, "Recorded replies to each pair in the other order."
    )

    threshold: Annotated[float, Field(ge=-1, le=1)] = setting("Gate", 0.7, "The lowest kappa.")
    min_tpr: Share | None = setting("Gate", None, "The lowest share of true passes found.")
    min_tnr: Share | None = setting("Gate", None, "The lowest share of true fails caught.")
    min_per_class: Count = setting(
        "Gate",
        10,
        "The fewest scored passes and fails; other kinds need three times as many items.",
    )
    max_unscored: Share = setting("Gate", 0.05, "The largest share of items with no verdict.")
    fail_on_regime: Annotated[
        Literal["auto", "none"] | tuple[Regime, ...], BeforeValidator(_regimes)
    ] = setting("Gate", "auto", "The regimes that fail: auto, none, or a list.")
    fail_on_bias: Annotated[Literal["none", "minor", "major"], BeforeValidator(_lower)] = setting(
        "Gate", "none", "The least bias that fails: none, minor or major."
    )
    max_kappa_drop: Annotated[float, Field(ge=0, le=2)] = setting(
        "Gate", 0.0, "The drop in kappa allowed to a candidate that is clearly worse."
    )
    slice_by: Names = setting(
        "Gate", (), "Columns, such as language, whose every value is measured and gated by itself."
    )
    fail: bool = setting("Gate", True, "Exit with 1 when the gate fails; false only reports.")

    project: Path | None = setting(
        "Running", None, "The project file; judgecal.yml where no judge or labels are given."
    )
    watch: Names = setting("Running", (), "More paths or patterns whose change runs the check.")
    out: Path = setting("Running", Path("judgecal-results"), "The run folder.")
    cache: Path | None = setting(
        "Running", None, "The folder of stored replies; the user's cache folder unless set."
    )
    no_cache: bool = setting("Running", False, "Neither read nor store replies.")
    offline: bool = setting("Running", False, "Answer from stored replies alone.")
    batch: bool = setting(
        "Running", False, "Use the provider's batch API: half the price, but slow."
    )
    concurrency: Count | None = setting("Running", None, "A ceiling on the calls in flight.")
    rpm: Amount | None = setting("Running", None, "A ceiling on the calls a minute.")
    max_calls: Annotated[int, Field(ge=0)] | None = setting(
        "Running", None, "Never make more calls than this."
    )
    max_cost: Amount | None = setting("Running", None, "Never spend more dollars than this.")
    dry_run: bool = setting(
        "Running", False, "Show the calls and the price to expect; call nothing."
    )

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        """Takes names with hyphens or underscores. An empty value means unset."""
        values = {
            name.replace("-", "_"): value
            for name, value in given.items()
            if value is not None and value != ""
        }
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            first = error.errors()[0]
            field = str(first["loc"][0])
            raise InputError(cls._explain(field, values[field], first["msg"])) from error

    @classmethod
    def parse_valid(cls, given: Mapping[str, object]) -> tuple[Self, InputError | None]:
        """The values that are valid, and the first error: a run needs some of them to stop well."""
        valid: dict[str, object] = {}
        errors: list[InputError] = []
        for name, value in given.items():
            try:
                cls.parse({name: value})
                valid[name] = value
            except InputError as error:
                errors.append(error)
        return cls.parse(valid), errors[0] if errors else None

    def for_manifest(self) -> dict[str, object]:
        # Not a subclass's fields, nor an address: either can hold a credential.
        kept = self.model_dump(mode="json", include=set(Settings.model_fields) - {"base_url"})
        kept["models"] = self.models and list(self.models)
        return {option_name(name): value for name, value in kept.items()}

    @classmethod
    def _explain(cls, field: str, value: object, problem: str) -> str:
        name = option_name(field)
        if field not in cls.model_fields:
            close = difflib.get_close_matches(field, cls.model_fields, n=1)
            remedy = f"Did you mean {option_name(close[0])}?" if close else "Remove it."
            return f"There is no setting called {name}. {remedy}"
        problem = problem.removeprefix("Value error, ").replace("Input should", "it should")
        meaning = cls.model_fields[field].description
        return f"`{name}` cannot be {str(value)!r}: {problem}. ({meaning})"

    def with_defaults(self, defaults: Mapping[str, object]) -> Self:
        """These settings, with `defaults` wherever one is unset."""
        unset = {name: value for name, value in defaults.items() if getattr(self, name) is None}
        return self.model_copy(update=unset)

    @property
    def input_files(self) -> dict[str, Path]:
        named = {name: path for name in INPUT_FILES if (path := getattr(self, name))}
        return {name: split_function(path)[0] for name, path in named.items()}

    @property
    def judge_name(self) -> str:
        """Its file, function or command. Empty where there is no judge to ask."""
        return str(self.judge or self.judge_command or "")

    @property
    def functions(self) -> dict[str, str]:
        """By setting, the name of each judge that is a Python function."""
        named = {"judge": self.judge, "judge_b": self.judge_b}
        names = {key: split_function(path)[1] for key, path in named.items() if path}
        return {key: name for key, name in names.items() if name}

    @property
    def is_shortlist(self) -> bool:
        return bool(self.models and not self.model)

    @property
    def runs_code(self) -> bool:
        return bool(self.judge_command or self.functions)

    @property
    def verdict_files(self) -> set[str]:
        """The settings whose files decide the verdicts."""
        if not self.is_recorded:
            return self.input_files.keys() & JUDGE_FILES
        return self.input_files.keys() & {"verdicts" if self.verdicts else "labels", "verdicts_b"}

    @property
    def is_recorded(self) -> bool:
        """Whether its verdicts are read from a file, so that no judge is asked."""
        own = (each.get("verdict_column") for each in (self.criteria or {}).values())
        return bool(self.verdicts or self.verdict_column or any(own))

    def non_default(self, *, ignoring: Collection[str] = ()) -> dict[str, object]:
        """The settings that shape a report and are not at their defaults, less the ignored groups.

        Without the defaults, a digest of them survives a release that adds a setting.
        """
        fields = Settings.model_fields
        ignored = {name for name in fields if group_of(fields[name]) in ("Running", *ignoring)}
        values = dict(self) | {"criteria": without(self.criteria, ignored)}
        return {n: values[n] for n in fields if n not in ignored and values[n] != fields[n].default}


class ProjectSettings(Settings):
    """With those of the Action's own settings that a project file may hold."""

    publish_labels: bool = setting(
        "Action", False, "In a public repository, quote items and labels not committed to it."
    )


def as_text(value: object) -> str:
    """A setting's value as it would be typed."""
    if isinstance(value, tuple | dict):
        return ",".join(map(as_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


def pick(spec: type[Spec], settings: Settings) -> Spec:
    """A spec whose fields have the names of settings."""
    dataclass: Any = spec
    return spec(**{field.name: getattr(settings, field.name) for field in fields(dataclass)})
