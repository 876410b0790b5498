"""The project file: many checks with shared defaults."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from judgecal.config.criteria import NEVER_SHARED, Criteria, own_values, refuse_shared, without
from judgecal.config.settings import ProjectSettings, Settings, group_of
from judgecal.config.shortlist import Models, choose_between
from judgecal.core.limits import MAX_CHECKS, MAX_PROJECT_BYTES
from judgecal.core.names import INPUT_FILES, option_name, part_name
from judgecal.core.reading import yaml_words
from judgecal.core.specs import InputFile
from judgecal.data.text import read_text
from judgecal.errors import InputError, located
from judgecal.models.providers import split_spec
from judgecal.prompts.yaml_text import compose

if TYPE_CHECKING:
    import yaml

S = TypeVar("S", bound=Settings)

PROJECT_FILE = Path("judgecal.yml")
NOTHING_TO_RUN = (
    f"No model is named, and there is no {PROJECT_FILE}. Set `judge` and `labels` to check a "
    "judge, `project` to a project file, or `model` to probe a model."
)
CHECK_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,59}"
FIELDS = {name: each for name, each in ProjectSettings.model_fields.items() if name != "project"}
SHARED = {name for name, each in FIELDS.items() if group_of(each) == "Running"} - {"watch"}
"""The settings that hold for a whole run."""
LISTS = (
    "watch",
    "criteria",
    "models",
    "annotator_columns",
    "check_bias",
    "fail_on_regime",
    "scale",
    "output_column",
)
PATHS = (*INPUT_FILES, "out", "cache")
_ACTION_INPUTS = ("name", "comment", "artifact", "github_token", "project")


@dataclass(frozen=True)
class CheckSettings:
    """One check's settings: the options, over its entry, over the project's defaults."""

    settings: Settings
    name: str = ""
    places: Mapping[str, str] = field(default_factory=dict)
    """Where the project file gives each setting that is in force, and under "" the check."""
    inherited: Collection[str] = ()
    """The settings that are only the project's defaults."""
    copies: Mapping[str, InputFile] = field(default_factory=dict)
    """By setting, the files to read in place of those that are named."""
    folder: Path = Path()
    """The project file's, where a code judge starts."""
    criterion: str = ""
    """The one of the check's criteria that this stands for."""
    needs_labels: bool = True
    """False where every item is judged, and any labels only tell the scale."""
    needs_judge: bool = True
    """False where people may label the items before there is a judge."""

    @property
    def full_name(self) -> str:
        return part_name(self.name, self.criterion)

    @property
    def parts(self) -> list["CheckSettings"]:
        """One for each criterion, or else the check itself. A shortlist is decided as a whole."""
        if self.settings.is_shortlist:
            return [self]
        return [replace(self, criterion=name) for name in self.settings.criteria or [""]]

    @property
    def own(self) -> Settings:
        """The check's settings, under those of its criterion."""
        if not self.criterion:
            return self.settings
        values = own_values(self.criterion, self.settings.criteria or {})
        defaults = {name: FIELDS[name].default for name in values if values[name] is None}
        return self.settings.model_copy(update=values | defaults)

    def narrowed(self) -> "CheckSettings":
        """As if its criterion's settings were written in the check's own entry."""
        if not self.criterion:
            return self
        own = (self.settings.criteria or {}).get(self.criterion, {})
        start = f"{self.criterion}/"
        places = {k.removeprefix(start): v for k, v in self.places.items() if k.startswith(start)}
        return replace(
            self,
            settings=self.own,
            places={**self.places, **places},
            inherited=set(self.inherited) - own.keys(),
        )

    @property
    def files(self) -> dict[str, InputFile]:
        named = self.settings.input_files
        return {
            name: self.copies.get(name) or InputFile(path, self.settings.encoding)
            for name, path in named.items()
        }


@dataclass
class _Entry:
    values: dict[str, Any] = field(default_factory=dict)
    """None unsets a default."""
    places: dict[str, str] = field(default_factory=dict)


def project_path(options: Settings, default: Path = PROJECT_FILE) -> Path | None:
    """The file that these options would run. Unless `project` is set, it need not exist."""
    if options.project or options.judge_name or options.labels:
        return options.project
    other = default.with_suffix(".yaml")
    return other if other.exists() and not default.exists() else default


def read_checks(
    options: Settings, names: Sequence[str] = ()
) -> tuple[Settings, list[CheckSettings], InputError | None]:
    """The shared settings and the checks to run. A run needs the first even after an error."""
    settings, written, error = options, CheckSettings(options).parts, None
    path = project_path(options)
    if path and (options.project or names or path.exists()):
        file = ProjectFile(InputFile(path, options.encoding), path.parent)
        settings = file.shared(options).model_copy(update={"project": path})
        try:
            written = file.checks(options, names)
        except InputError as bad_project:
            error = bad_project
    elif names:
        error = InputError(
            "Checks are named in a project file. Leave out the name, or set `project`."
        )
    return settings, written, error


def for_manifest(shared: Settings, checks: Sequence[CheckSettings]) -> dict[str, object]:
    if len({each.name for each in checks}) == 1:
        return checks[0].settings.for_manifest()
    return shared.for_manifest() | {"checks": {c.name: c.settings.for_manifest() for c in checks}}


class ProjectFile:
    """Reading it raises nothing, since a run needs its `out` even to stop well. See `error`."""

    def __init__(self, file: InputFile, folder: Path) -> None:
        """Its paths start at `folder`."""
        self._name, self._folder = str(file), folder
        self._defaults, self._checks = _Entry(), dict[str, _Entry]()
        self.error: InputError | None = None
        try:
            self._read(read_text(file, MAX_PROJECT_BYTES).text)
        except InputError as error:
            self.error = self.error or error
        except RecursionError:
            self.error = InputError(f"{self._name} is nested too deeply, or refers to itself.")

    def shared(self, options: S) -> S:
        """The options over the defaults."""
        return _over(options, self._defaults.values)

    def checks(self, options: Settings, names: Sequence[str] = ()) -> list[CheckSettings]:
        """Those with these names, or all. Each criterion is one, and may be named by itself."""
        if self.error:
            raise self.error
        every = self.valid_checks(options)
        known = dict.fromkeys(n for each in every for n in (each.name, each.full_name) if n)
        for name in names:
            if name not in known:
                close = get_close_matches(name, known, n=1)
                hint = f"Did you mean {close[0]}?" if close else f"It has {', '.join(known)}."
                raise InputError(f"{self._name} has no check called {name}. {hint}")
        return [each for each in every if not names or {each.name, each.full_name} & set(names)]

    def valid_checks(self, options: Settings) -> list[CheckSettings]:
        """Without any setting that is wrong, so that one slip does not hide the rest."""
        return [part for name in self._checks for part in self._check(name, options)]

    def _check(self, name: str, options: Settings) -> list[CheckSettings]:
        own, defaults = self._checks[name], dict(self._defaults.values)
        model = options.model or own.values.get("model")
        if model and not serves(defaults.get("model"), model):
            defaults.pop("base_url", None)
        if options.criteria or own.values.get("criteria"):
            defaults = {key: value for key, value in defaults.items() if key not in NEVER_SHARED}
        given = options.model_fields_set
        values = {key: value for key, value in (defaults | own.values).items() if key not in given}
        places = self._defaults.places | own.places
        places = {
            key: place
            for key, place in places.items()
            if not key or values.get(key) is not None or _is_a_criterions(key, given)
        }
        settings, wanted = _over(options, values), options.criteria or {}
        # The option chooses among the file's criteria, whose other label columns stay hidden.
        if written := without((defaults | own.values).get("criteria"), given):
            settings = settings.model_copy(update={"criteria": wanted | written})
        layers = (self._defaults.values, own.values, {key: getattr(options, key) for key in given})
        settings = settings.model_copy(update=choose_between(layers, settings.base_url))
        inherited = values.keys() - own.values.keys()
        whole = CheckSettings(settings, name, places, inherited, folder=self._folder)
        return [part for part in whole.parts if not wanted or part.criterion in ("", *wanted)]

    def _read(self, text: str) -> None:
        root = compose(text, self._name)
        if root is None:
            raise InputError(f"{self._name} is empty. List the judges under `checks:`.")
        members = {key: (place, node) for key, place, node in self._members(root, is_settings=True)}
        place, checks = members.pop("checks", ("", None))
        for key in members:
            self._set(self._defaults, key, *members[key])
        if checks is None:
            self._checks[""] = _Entry(places={"": self._name})
            return
        for name, where, node in self._members(checks, is_settings=False):
            self._checks[name] = self._read_check(name, where, node)
        if not 0 < len(self._checks) <= MAX_CHECKS:
            raise InputError(f"{place}: `checks` takes from 1 to {MAX_CHECKS} checks.")

    def _read_check(self, name: str, place: str, node: "yaml.Node") -> _Entry:
        if not re.fullmatch(CHECK_NAME, name):
            raise InputError(
                f"{place}: a check's name is also a folder's. Use up to 60 of the letters a to z, "
                "digits, `-`, `_` and `.`."
            )
        if name.replace("-", "_") in FIELDS and _is_text(node) and node.value:
            raise InputError(f"{place}: `{name}` is a setting. Indent it under a check's name.")
        entry = _Entry(places={"": f"{place} (check {name})"})
        for key, where, value in self._members(node, is_settings=True):
            if key in SHARED:
                raise InputError(
                    f"{where}: all checks share `{option_name(key)}`. Move it above `checks:`."
                )
            self._set(entry, key, where, value)
        return entry

    def _members(
        self, node: "yaml.Node", *, is_settings: bool
    ) -> Iterator[tuple[str, str, "yaml.Node"]]:
        """The key, place and value of each. Those merged in with `<<` come first."""
        import yaml

        if node.tag.endswith(":null"):
            return
        shape = "`setting: value`" if is_settings else "a check's name, with its settings below"
        if not isinstance(node, yaml.MappingNode) or not all(_is_text(k) for k, _ in node.value):
            raise InputError(f"{self._place(node)}: write {shape} on each line, with no dash.")

        def name_of(key: "yaml.Node") -> str:
            return str(key.value.lower().replace("-", "_") if is_settings else key.value)

        seen = set()
        for key, _ in node.value:
            if name_of(key).lower() in seen:
                raise InputError(f"{self._place(key)}: {key.value[:60]} is given twice. Keep one.")
            seen.add(name_of(key).lower())
        merged = [value for key, value in node.value if key.value == "<<"]
        for other in _listed(merged[0])[::-1] if merged else ():
            yield from self._members(other, is_settings=is_settings)
        for key, value in node.value:
            if key.value != "<<":
                yield name_of(key), self._place(key), value

    def _place(self, node: "yaml.Node") -> str:
        return f"{self._name}, line {node.start_mark.line + 1}"

    def _set(self, entry: _Entry, key: str, place: str, node: "yaml.Node") -> None:
        try:
            if key == "criteria" and node.tag.endswith(":map"):
                value: Any = self._read_criteria(entry, place, node)
            elif key == "models" and node.tag.endswith(":seq"):
                value = self._read_models(place, node)
            else:
                with located(place):
                    value = _parse(key, node)
        except InputError as error:
            self.error = self.error or error
            return
        if value is not None and key in PATHS:
            value = Path(os.path.normpath(self._folder / value))
        elif value and key == "python" and "/" in value:
            value = os.path.normpath(self._folder / value)
        elif value and key == "watch":
            value = tuple(Path(os.path.normpath(self._folder / each)).as_posix() for each in value)
        entry.values[key], entry.places[key] = value, place

    def _read_models(self, place: str, node: "yaml.Node") -> Models | None:
        entries: list[dict[str, object]] = []
        for each in node.value:
            members = [("model", self._place(each), each)]
            if not _is_text(each):
                members = list(self._members(each, is_settings=True))
            entries.append({})
            for key, line, value in members:
                with located(line):
                    entries[-1][key] = _parse(key, value)
        with located(place):
            return Settings.parse({"models": entries}).models

    def _read_criteria(self, entry: _Entry, place: str, node: "yaml.Node") -> Criteria:
        criteria: Criteria = {}
        for name, where, settings in self._members(node, is_settings=False):
            with located(where):
                if name.replace("-", "_") in FIELDS and _is_text(settings) and settings.value:
                    raise InputError(f"`{name}` is a setting. Indent it under a criterion's name.")
                Settings.parse({"criteria": [*criteria, name]})
            own = _Entry(places={"": f"{where} (criterion {name})"})
            for key, line, value in self._members(settings, is_settings=True):
                with located(line):
                    _refuse_unknown(key, value)
                    refuse_shared(key)
                self._set(own, key, line, value)
            criteria[name] = own.values
            entry.places |= {f"{name}/{key}": line for key, line in own.places.items()}
        if not criteria:
            raise InputError(f"{place}: `criteria` is empty. Name the label columns under it.")
        return criteria


def _is_a_criterions(place: str, options: Collection[str]) -> bool:
    """Whether it is that of a criterion's setting that no option overrides."""
    return "/" in place and place.partition("/")[2] not in options


def _is_text(node: "yaml.Node") -> bool:
    return isinstance(node.value, str)


def _listed(node: "yaml.Node") -> list["yaml.Node"]:
    return node.value if node.tag.endswith(":seq") else [node]


def _data(node: "yaml.Node") -> object:
    import yaml

    text = yaml.serialize(node)
    if re.search(r"[&*]id\d+", text):  # Aliases of aliases can unfold without bound.
        raise InputError("`extra-body` takes no anchors inside it. Write the values out.")
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise InputError("`extra-body` takes only what JSON can hold.") from None


def _refuse_unknown(key: str, node: "yaml.Node") -> None:
    name = option_name(key)[:60]
    if key in _ACTION_INPUTS:
        raise InputError(f"`{name}` is an input of the Action. Move it to the workflow.")
    if key.endswith(("key", "token")):
        raise InputError("This file holds no key. Remove it, and set the provider's variable.")
    if key not in FIELDS:
        close = get_close_matches(key, [*FIELDS, "checks"], n=1)
        remedy = f"Did you mean {option_name(close[0])}?" if close else "Remove it."
        remedy = "A check goes under `checks:`." if not (close or _is_text(node)) else remedy
        raise InputError(f"There is no setting called {name}. {remedy}")


def _parse(key: str, node: "yaml.Node") -> Any:
    """Values are taken as typed, so `no` is a word, and are checked as options are."""
    _refuse_unknown(key, node)
    name = option_name(key)
    if key == "extra_body" and not _is_text(node):
        return ProjectSettings.parse({key: _data(node)}).extra_body
    if key == "verdict_map" and (words := yaml_words(node)):
        return ProjectSettings.parse({key: words}).verdict_map
    parts = _listed(node) if key in LISTS else [node]
    if not all(map(_is_text, parts)):
        raise InputError(
            f"`{name}` takes one value. If it starts with a bracket, put it in quotes."
        )
    text = "" if node.tag.endswith(":null") else ",".join(part.value.strip() for part in parts)
    if not text:
        return None
    if "${" in text and key != "verdict_pattern":
        raise InputError(f"No variable is filled in here. Give `{name}` as an option or an input.")
    if key in ("model", "model_b"):
        split_spec(text)
    if key == "base_url" and re.search(r"@|(?i:key|token|sig)\w*=", text):
        raise InputError(
            "This file holds no key or password. Give `base-url` as an option or input."
        )
    if key in (*PATHS, "watch"):
        text = text.replace("\\", "/")
    return getattr(ProjectSettings.parse({key: text}), key)


def serves(named: str | None, model: str) -> bool:
    """Whether an address that was given beside the `named` model is also this model's."""
    return (
        not named or len({each.partition(":")[0].strip().lower() for each in (named, model)}) == 1
    )


def _over(options: S, values: Mapping[str, object]) -> S:
    unset = type(options).model_fields.keys() - options.model_fields_set
    return options.model_copy(
        update={k: v for k, v in values.items() if k in unset and v is not None}
    )
