"""Tells you whether your LLM judge can be trusted."""

from judgecal.api import (
    compare,
    compare_async,
    probe,
    probe_async,
    screen,
    screen_async,
    validate,
    validate_async,
)
from judgecal.errors import InputError, JudgecalError, RunError
from judgecal.results.report import Report

__all__ = [
    "InputError",
    "JudgecalError",
    "Report",
    "RunError",
    "compare",
    "compare_async",
    "probe",
    "probe_async",
    "screen",
    "screen_async",
    "validate",
    "validate_async",
]
