"""The ways that a step can end, and what the reader is told of each."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from judgecal.action.replay import Replay
from judgecal.action.step import CheckRecord, Step
from judgecal.core.prompt import Message
from judgecal.core.version import VERSION
from judgecal.errors import (
    CancelledError,
    CannotStartError,
    JudgecalError,
    MissingKeyError,
    without_addresses,
)
from judgecal.report.escape import block, clip, code, prose
from judgecal.report.markdown import render_forecast
from judgecal.results.report import Report
from judgecal.results.usage import Forecast

TEXT_LIMIT = 4_000
WITHHELD = "The text in question is withheld, since a file of the items is not public."


@dataclass(frozen=True)
class Annotation:
    message: str
    file: str = ""
    line: int = 1


@dataclass(frozen=True)
class Outcome:
    passed: bool
    exit_code: int
    message: str = ""
    """For the log, where there is no report."""
    markdown: str = ""
    """For the summary and the comment, where there is no report."""
    verdict: str = ""
    report: Report | None = None
    annotations: Sequence[Annotation] = ()
    label_files: Mapping[str, str] = field(default_factory=dict)
    """The address of each check's label file."""
    failures: Sequence[str] = ()
    """Digests of the checks that were measured and fell short."""
    records: Sequence[CheckRecord] = ()
    base_sha: str = ""
    replay: Replay | None = None
    is_news: bool = True
    """False where it needs no artifact and no new comment, as for a skip or a dry run."""


def skipped(step: Step) -> Outcome:
    message = "Skipped: the judge, its labels and its settings are the same as on the base branch"
    if len(step.checks) > 1:
        message = f"Skipped: all {len(step.checks)} checks are the same as on the base branch"
    markdown = _heading(step, f"✅ {message}") + _notes(step)
    return Outcome(
        True, 0, " ".join([f"{message}.", *step.notes]), markdown, "SKIPPED", is_news=False
    )


def forecast(step: Step, expected: Forecast, *, may_pass: bool) -> Outcome:
    prompt = () if step.withholds_text else expected.first_prompt[:3]
    shown = tuple(Message(each.role, clip(each.content, TEXT_LIMIT)) for each in prompt)
    text = render_forecast(expected.model_copy(update={"first_prompt": shown}))
    markdown = f"{_heading(step, 'Dry run: nothing was judged')}{_notes(step)}{text}"
    refusal = Annotation("A dry run cannot pass a change to a check. Remove `dry-run` to merge.")
    annotations = [] if may_pass else [refusal]
    return Outcome(False, int(not may_pass), text, markdown, annotations=annotations, is_news=False)


def stopped(step: Step, error: JudgecalError) -> Outcome:
    """`fail: false` does not cover this: it reports a failed gate, not a check that never ran."""
    withhold = error.excerpt and step.withholds_text
    message = clip(f"{error.message}\n{WITHHELD}" if withhold else str(error), TEXT_LIMIT)
    verdict, title = "", "❌ Failed: the check could not run"
    if isinstance(error, CancelledError):
        title = "⏹️ Cancelled: the job was cancelled or timed out before the check finished"
    if isinstance(error, CannotStartError) and "JUDGECAL_IN_IMAGE" in step.job.env:
        message += (
            "\nThe Docker action has none of the job's programs or packages. To run the judge "
            f"with them, use {step.job.action_repository}/host@v{VERSION.partition('.')[0]}."
        )
    if isinstance(error, MissingKeyError):
        verdict, title = "NOT_EVALUATED", "❌ Not evaluated: there is no key"
        if step.job.event == "pull_request":
            message += (
                "\nPull requests from forks get no secrets: to evaluate one, a maintainer can push "
                "its commits to a branch of this repository. Dependabot has secrets of its own."
            )
    markdown = f"{_heading(step, title)}{block(without_addresses(message))}\n"
    return Outcome(False, error.exit_code, "", markdown, verdict, annotations=[Annotation(message)])


def _heading(step: Step, title: str) -> str:
    name = step.inputs.name
    return f"### {title} · {code(name, 60)}\n\n" if name else f"### {title}\n\n"


def _notes(step: Step) -> str:
    return "".join(f"{prose(note)}\n\n" for note in step.notes)
