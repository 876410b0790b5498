"""What to run. Settings are resolved into these once, and nothing below sees the settings."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from judgecal.core.names import part_name
from judgecal.core.prompt import Prompt, ReplyFormat
from judgecal.core.reading import PassAt, ReadingSpec

Rows = Sequence[Mapping[str, object]]
"""The rows of a label file, in memory."""
JudgeFunction = Callable[..., object]
"""Returns a verdict (True, "pass", "A", 4), a model's raw reply, or a dict with a "verdict"."""
Verdicts = Mapping[str, str | float]
"""What a judge said in an earlier run, by `item_keys`."""
FIRST, SECOND = "verdicts", "verdicts-b"
"""The two recorded judges that a check may have."""


@dataclass(frozen=True)
class InputFile:
    path: Path
    encoding: str | None = None
    """The `encoding` setting."""
    name: str = ""
    """What messages call it, where that is not its path."""

    def __str__(self) -> str:
        return self.name or str(self.path)


@dataclass(frozen=True)
class CodePage:
    """A code page that was guessed for a file, with some of the text as it was read."""

    name: str
    sample: str

    def note(self, source: str, *, quotes: bool = True) -> str:
        sample = f", as in `{self.sample}`" if quotes else ""
        return f"{source} was read as {self.name}{sample}. If that is garbled, set `encoding`."


@dataclass(frozen=True)
class ScaleSpec:
    """What settings say about a scale. The labels tell the rest."""

    kind: str | None = None
    bounds: tuple[float, float] | None = None
    pass_label: str | None = None
    front_matter_pass: str | None = None
    """A prompt's own `pass-label`, which cannot reverse labels that are clear."""
    order: tuple[str, ...] = ()
    """The words of a scale, lowest first."""


@dataclass(frozen=True)
class ColumnSpec:
    label_column: str | None = None
    input_column: str | None = None
    output_column: str | None = None
    annotator_columns: tuple[str, ...] = ()
    verdict_column: str | None = None
    swapped_column: str | None = None
    verdict_column_b: str | None = None
    id_column: str | None = None
    annotator_id_column: str | None = None
    notes_column: str | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        """Those that are named as people's."""
        return *filter(None, [self.label_column]), *self.annotator_columns

    @property
    def verdicts(self) -> tuple[str, ...]:
        return tuple(
            filter(None, (self.verdict_column, self.verdict_column_b, self.swapped_column))
        )


@dataclass(frozen=True)
class DataSpec:
    source: InputFile | Rows
    """The labels. They may hold the items and the verdicts too."""
    columns: ColumnSpec = ColumnSpec()
    scale: ScaleSpec = ScaleSpec()
    folder: Path = Path()
    """Where the paths of images start. An earlier version of the file has today's folder."""
    items: InputFile | Rows | None = None
    verdicts: InputFile | Rows | None = None
    verdicts_b: InputFile | Rows | None = None
    hidden: tuple[str, ...] = ()
    """With criteria, the columns of every one's labels and verdicts."""
    all_labels: tuple[str, ...] = ()
    """Those of them that are people's."""
    known_labels: InputFile | Rows | None = None
    """Where `source` has items that need no labels: those given so far, which tell the scale."""
    is_labelled: bool = True
    """False for a check with no labels, whose `source` has only items."""


@dataclass(frozen=True)
class ModelSpec:
    provider: str
    name: str
    base_url: str | None = field(default=None, repr=False)
    base_url_takes_key: bool = True
    """False where only front matter chose the provider, whose key must not then go there."""
    temperature: float = 0.0
    max_tokens: int | None = None
    reasoning_effort: str | None = None
    extra_body: str | None = None
    """A JSON object."""

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"


@dataclass(frozen=True)
class Code:
    """A judge that runs in worker processes: a function in a Python file, or a command."""

    folder: Path
    """Where its workers start."""
    command: str = ""
    file: Path | None = None
    function: str = ""
    python: str | None = None
    timeout: float = field(default=120.0, repr=False)
    base_url: str | None = field(default=None, repr=False)
    base_url_provider: str | None = None
    """Whose calls go to `base_url`. None for all."""


@dataclass(frozen=True)
class CriterionSpec:
    """One of several things that a judge rates in one reply."""

    name: str
    field: str
    """The field of the reply that holds its verdict. Empty where it has a recorded column."""
    reading: ReadingSpec
    scale: ScaleSpec


@dataclass(frozen=True)
class JudgeSpec:
    name: str
    source: Prompt | Code | JudgeFunction | Verdicts | None = None
    """None where the verdicts are recorded in a file."""
    model: ModelSpec | None = None
    reading: ReadingSpec = field(default_factory=ReadingSpec)
    scale: ScaleSpec = ScaleSpec()
    """The settings over this judge's front matter."""
    votes: int = 1
    reply_format: ReplyFormat | None = None
    recording: str = field(default=FIRST, repr=False)
    """Which of the recorded judges it is."""
    only_field: str = ""
    """Its criterion's name in a reply. No other verdict of the reply may stand in for that."""
    criteria: tuple[CriterionSpec, ...] = ()
    """All that it rates, by name. A rubric asks for each."""
    recorded_prompt: str = ""
    """The `prompt_digest` that a verdict file gives."""

    @property
    def prompt_digest(self) -> str:
        """Tells an edited prompt from the same one at another path. Empty where none is known."""
        if not self.prompt:
            return self.recorded_prompt
        messages = [(each.role, each.content) for each in self.prompt.messages]
        return hashlib.sha256(ascii(messages).encode()).hexdigest()[:12]

    @property
    def prompt(self) -> Prompt | None:
        return self.source if isinstance(self.source, Prompt) else None

    @property
    def cut_off(self) -> PassAt | None:
        """What makes passes of its scores. An earlier run's verdicts have been cut already."""
        return None if isinstance(self.source, Mapping) else self.reading.cut_off

    @property
    def behaviour(self) -> object:
        """All that decides its verdicts: not its name, nor where its settings are written.

        Of code it tells only how that is started, since any file may change what it does.
        """
        model = self.model and replace(self.model, base_url_takes_key=True)
        source = (self.prompt.messages, self.prompt.syntax) if self.prompt else self.source
        own = source, model, self.reading, self.scale, self.votes, self.reply_format
        return (*own, self.only_field, self.criteria) if self.criteria else own


@dataclass(frozen=True)
class ProbeSpec:
    model: ModelSpec
    items: InputFile | None
    prompt: InputFile | None
    repeats: int


@dataclass(frozen=True)
class AnalysisSpec:
    seed: int
    sample: int | None
    bootstrap: int
    check_bias: tuple[str, ...]
    quick: bool
    cluster_by: str | None
    alt_test_allowance: float

    def checks_bias(self, switch: str) -> bool:
        return switch in self.check_bias or "all" in self.check_bias

    def without_experiments(self) -> Self:
        return replace(self, quick=True)

    def kappa_only(self) -> Self:
        """Asks about each item once, and tests for no bias."""
        return replace(self, quick=True, check_bias=("none",))


@dataclass(frozen=True)
class GateSpec:
    threshold: float
    min_tpr: float | None
    min_tnr: float | None
    min_per_class: int
    max_unscored: float
    fail_on_regime: Literal["auto", "none"] | tuple[str, ...]
    fail_on_bias: str
    max_kappa_drop: float
    slice_by: tuple[str, ...] = ()
    fail: bool = field(default=True, repr=False)
    """False where a failure is only reported. It changes no result, so no digest has it."""

    def gates_regime(self, picks_numbers: bool) -> bool:
        return picks_numbers if self.fail_on_regime == "auto" else self.fail_on_regime != "none"


@dataclass(frozen=True)
class BaseSpec:
    """The same check as the base defines it. The candidate has to pass that one too."""

    check: "Check | None" = None
    absent: str = ""
    """Why there is no judge to compare with, so that the candidate is gated alone."""
    obstacle: str = ""
    """Why its judge cannot be run again. `verdicts` then stand in for it, or the check fails."""
    verdicts: Verdicts | None = None
    baseline_verdicts: Verdicts | None = None
    """Those of its first judge, where it compares two."""
    has_same_code: bool = False
    """Whether its judge is code that is known to be the candidate. Equal specs cannot show that."""
    may_serve_other_models: bool = False
    """Whether the change may be why the base's model is not found, which is then not retired."""
    remedy: str = ""
    """How to get past the obstacle, where recording verdicts would not."""
    settings: tuple[tuple[str, str | None, str | None], ...] = ()
    """Each setting that changed, with its old and its new value."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Check:
    """One judge on one set of labels, with its probe. Either half may be absent."""

    analysis: AnalysisSpec
    gate: GateSpec
    data: DataSpec | None = None
    candidate: JudgeSpec | None = None
    probe: ProbeSpec | None = None
    baseline: JudgeSpec | None = None
    base_data: DataSpec | None = None
    """An earlier version of the labels."""
    base: BaseSpec | None = None
    name: str = ""
    withholds_text: bool = False
    """Whether the text of items and replies must stay out of the results."""
    notes: tuple[str, ...] = ()
    criterion: str = ""
    """The one that it measures, which also ends its `name`."""
    criteria: tuple["Check", ...] = ()
    """One for each criterion that the same calls serve, its own among them."""
    shortlist: tuple["Check", ...] = ()
    """With `models`, one for each model and criterion. It then has no judge of its own."""
    is_shortlisted: bool = False

    @property
    def parts(self) -> list["Check"]:
        """Those of its shortlist, under its own name."""
        return [
            replace(
                each,
                name=part_name(self.name, each.name),
                withholds_text=self.withholds_text,
                is_shortlisted=True,
            )
            for each in self.shortlist
        ]

    @property
    def is_screening(self) -> bool:
        """Whether it tests a judge on items that have no labels."""
        return bool(self.data and not self.data.is_labelled)

    @property
    def whole_name(self) -> str:
        """Its name without the criterion's."""
        return self.name.removesuffix(self.criterion)[: -1 if self.criterion else None]

    @property
    def models(self) -> list[ModelSpec]:
        """Those that it may call, the base's among them."""
        users = (self.candidate, self.baseline, self.probe)
        own = [each.model for each in users if each and each.model]
        own += [model for each in self.shortlist for model in each.models]
        return own + (self.base.check.models if self.base and self.base.check else [])

    @property
    def judges(self) -> list[JudgeSpec]:
        """The candidate, and then any baseline."""
        return list(filter(None, (self.candidate, self.baseline)))

    @property
    def runs_code(self) -> bool:
        return any(isinstance(each.source, Code) for each in self.judges)

    @property
    def label_readings(self) -> list[ScaleSpec]:
        """Each way in which the labels could be read, the candidate's first. They must agree."""
        readings = [judge.scale for judge in self.judges]
        # A prompt must not choose which class `min-tpr` and `min-tnr` guard.
        guards_a_class = self.gate.min_tpr or self.gate.min_tnr
        return (
            [*readings, self.data.scale]
            if self.data and (guards_a_class or not readings)
            else readings
        )


@dataclass(frozen=True)
class RunSpec:
    """The store and the caps, which all the checks of a run share."""

    cache: Path | None = None
    no_cache: bool = False
    offline: bool = False
    dry_run: bool = False
    batch: bool = False
    concurrency: int | None = None
    rpm: float | None = None
    max_calls: int | None = None
    max_cost: float | None = None


@dataclass(frozen=True)
class FolderSpec:
    path: Path
    inputs: Mapping[str, Path] = field(default_factory=dict)
    """The files that the run reads, by setting."""
    replays: Path | None = None
    """The folder that an offline run takes its replies from."""


@dataclass(frozen=True)
class Project:
    checks: tuple[Check, ...]
    run: RunSpec

    @property
    def withholds_text(self) -> bool:
        return any(check.withholds_text for check in self.checks)
