"""The whole result of a run: what `report.json` holds."""

from typing import Literal

from pydantic import ConfigDict, Field

from judgecal.results.base import Result
from judgecal.results.probe import Probe, Regime
from judgecal.results.screening import Screening
from judgecal.results.shortlist import Shortlist
from judgecal.results.usage import Usage
from judgecal.results.validation import Comparison, LabelChanges, Validation
from judgecal.stats.estimate import Estimate


class GateCheck(Result):
    """One rule of the gate."""

    name: str
    passed: bool
    message: str


class Gate(Result):
    passed: bool
    reason: str
    """Why it passed or failed, short enough for a heading: "kappa 0.647 is under 0.70"."""
    failures: tuple[str, ...]
    caveats: tuple[str, ...]
    checks: tuple[GateCheck, ...]
    threshold: float
    unfinished: bool = False
    """Whether it is the provider's doing that it did not pass. The exit code is then 3."""
    only_reports: bool = False
    """Of several checks: whether all that failed have `fail: false`. The exit code is then 0."""
    accepted: tuple[str, ...] = ()
    """The failures that a pull request's label accepted. They are not among `failures`."""
    next_step: str = ""
    """What to do about a failure, in a sentence or two."""


class SettingChange(Result):
    name: str
    before: str | None
    after: str | None


BaseStatus = Literal["run", "recorded", "same", "absent", "unavailable"]
"""The base's judge was run again; its recorded verdicts were used; it is the same judge; it does
not exist or is broken, so the check is gated alone; or it could not be compared, which fails."""


class Base(Result):
    """How a check stands to the same check on the base."""

    status: BaseStatus
    reason: str = ""
    """Why there is no comparison, short enough for a heading: "the base has no such judge"."""
    settings: tuple[SettingChange, ...] = ()
    prompt_diff: str = ""
    """The hunks of a unified diff, from the base's prompt to this one."""

    @property
    def is_compared(self) -> bool:
        return self.status not in ("absent", "unavailable")


class TrendPoint(Result):
    date: str
    kappa: Estimate | None
    regime: Regime | None
    model_versions: tuple[str, ...]
    passed: bool


class Trend(Result):
    """Scheduled runs of one judge and label set, oldest first and ending with this one."""

    points: tuple[TrendPoint, ...]
    drifted: bool
    findings: tuple[str, ...]


class Origin(Result):
    """When and where a run was made. It is in `manifest.json` and on the page."""

    date: str
    commit: str = ""
    has_changes: bool = False
    """Whether tracked files differed from the commit."""
    is_replay: bool = False
    """Whether this is a replay of that run."""


class Report(Result):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(1, alias="schema")
    name: str = ""
    """The check's, where it has one, and the criterion's, with `/` between."""
    criterion: str = ""
    gate: Gate
    probe: Probe | None = None
    probe_error: str | None = None
    validation: Validation | None = None
    screening: Screening | None = None
    """What a check with no labels has in place of `validation`."""
    comparison: Comparison | None = None
    label_changes: LabelChanges | None = None
    base: Base | None = None
    trend: Trend | None = None
    usage: Usage
    notes: tuple[str, ...] = ()
    """What a reader should know about how the run went. They do not touch the gate."""
    recommended: str | None = None
    """The name of the part that a shortlist picks."""
    shortlist: Shortlist | None = None
    parts: tuple["Report", ...] = ()
    """One for each check, criterion or model, if several ran. The whole has no validation."""

    @property
    def checks(self) -> tuple["Report", ...]:
        """Those whose gates decide. A shortlist is one, whatever its other models do."""
        return self.parts if self.has_several_checks else (self,)

    @property
    def has_several_checks(self) -> bool:
        return bool(self.parts) and not self.shortlist
