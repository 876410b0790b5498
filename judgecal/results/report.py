"""The whole result of a run: what `report.json` holds."""

from typing import Literal

from pydantic import ConfigDict, Field

from judgecal.results.base import Result
from judgecal.results.probe import Probe, Regime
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


class Report(Result):
    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    schema_version: Literal[1] = Field(1, alias="schema")
    gate: Gate
    probe: Probe | None = None
    probe_error: str | None = None
    validation: Validation | None = None
    comparison: Comparison | None = None
    label_changes: LabelChanges | None = None
    trend: Trend | None = None
    usage: Usage
    notes: tuple[str, ...] = ()
    """What a reader should know about how the run went. They do not touch the gate."""
