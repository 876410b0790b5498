"""The ways that a step can end, and what the reader is told of each."""

from dataclasses import dataclass

from judgecal.action.step import Step
from judgecal.core.prompt import Message
from judgecal.errors import JudgecalError, MissingKeyError
from judgecal.report.escape import block, clip, code
from judgecal.report.headline import plain_heading
from judgecal.report.markdown import render_forecast
from judgecal.results.report import Report
from judgecal.results.usage import Forecast

TEXT_LIMIT = 4_000
WITHHELD = "The text in question is withheld, since the label file is not public."


@dataclass(frozen=True)
class Outcome:
    passed: bool
    exit_code: int
    message: str
    """For the log."""
    verdict: str = ""
    markdown: str = ""
    """For the summary and the comment, where there is no report."""
    report: Report | None = None
    base_sha: str = ""
    replay: str = ""

    @property
    def was_evaluated(self) -> bool:
        """False for a skip or a dry run, which get no artifact and no new comment."""
        return bool(self.report or self.exit_code)


def reported(step: Step, report: Report, base_sha: str, replay: str) -> Outcome:
    passed = report.gate.passed
    return Outcome(
        passed=passed,
        exit_code=int(step.settings.fail and not passed),
        message=plain_heading(report),
        verdict=(report.validation.verdict or "") if report.validation else "",
        report=report,
        base_sha=base_sha,
        replay=replay,
    )


def skipped(step: Step) -> Outcome:
    message = "Skipped: the judge, its labels and its settings are the same as on the base branch"
    return Outcome(True, 0, message, "SKIPPED", _heading(step, f"✅ {message}"))


def forecast(step: Step, expected: Forecast) -> Outcome:
    if step.labels_are_private:
        expected = expected.model_copy(update={"first_prompt": ()})
    shown = [
        Message(each.role, clip(each.content, TEXT_LIMIT)) for each in expected.first_prompt[:3]
    ]
    text = render_forecast(expected.model_copy(update={"first_prompt": tuple(shown)}))
    return Outcome(
        False, 0, text, markdown=f"{_heading(step, 'Dry run: nothing was judged')}{text}"
    )


def stopped(step: Step, error: JudgecalError) -> Outcome:
    """`fail: false` does not cover this: it reports a failed gate, not a check that never ran."""
    withhold = error.excerpt and step.labels_are_private
    message = clip(f"{error.message}\n{WITHHELD}" if withhold else str(error), TEXT_LIMIT)
    verdict, title = "", "❌ Failed: the check could not run"
    if isinstance(error, MissingKeyError):
        verdict, title = "NOT_EVALUATED", "❌ Not evaluated: there is no key"
        if step.job.event == "pull_request":
            message += (
                "\nPull requests from forks and from Dependabot get no secrets. To evaluate one, "
                "a maintainer can push its commits to a branch of this repository."
            )
    markdown = f"{_heading(step, title)}{block(message)}\n"
    return Outcome(False, error.exit_code, message, verdict, markdown)


def _heading(step: Step, title: str) -> str:
    name = step.settings.name
    return f"### {title} · {code(name, 60)}\n\n" if name else f"### {title}\n\n"
