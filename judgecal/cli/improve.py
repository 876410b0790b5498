"""What `improve` does."""

from functools import partial

from judgecal.cli.asking import run_with_progress
from judgecal.cli.options import Given
from judgecal.cli.output import Output
from judgecal.config.judges import resolve_model
from judgecal.config.resolve import resolve, resolve_folder
from judgecal.config.settings import Settings
from judgecal.core.specs import Check, ModelSpec
from judgecal.data.load import load_data
from judgecal.errors import InputError, located
from judgecal.improve.result import SearchForecast, render_bound, render_improvement
from judgecal.improve.search import improve_prompt
from judgecal.judging.judge import UnreadableRepliesError
from judgecal.run.suggest import suggest_reading


def improve(
    given: Given, output: Output, editor_model: str | None, editor_url: str | None, rounds: int
) -> None:
    settings, error = Settings.parse_valid(given)
    output.prepare(resolve_folder(settings).inputs.values())
    if error:
        raise error
    if settings.runs_code:
        raise InputError("`improve` edits a prompt file, and cannot edit code. Set `judge` to one.")
    if not settings.judge or not settings.labels:
        raise InputError("`improve` needs both `judge` and `labels`.")
    project = resolve(settings)
    judge = project.checks[0].candidate
    with located("The editor"):
        editor = _editor(settings, str(judge and judge.model), editor_model, editor_url)
    try:
        found = run_with_progress(partial(improve_prompt, project, settings.judge, editor, rounds))
    except UnreadableRepliesError as unreadable:
        _suggest_settings(project.checks[0], unreadable)
        raise
    if isinstance(found, SearchForecast):
        output.show(found, render_bound)
    else:
        output.show(found, render_improvement)


def _suggest_settings(check: Check, error: UnreadableRepliesError) -> None:
    assert check.data
    assert check.candidate
    data, labels = load_data(check.data, check.label_readings)
    plain = {item.id: item for item in data.items}  # A swapped pair has another label.
    seen = [each for each in error.seen if plain[each[0].id] == each[0]]
    if suggestion := suggest_reading(check.candidate, data, labels, seen):
        error.suggest(suggestion)


def _editor(settings: Settings, judges: str, model: str | None, url: str | None) -> ModelSpec:
    """Never with the front matter's call settings, whose token cap fits a verdict and no edit.
    A model that is named gets none of the judge's."""
    named = Settings.parse({"model": model or judges, "base_url": url})
    own = named if model else settings
    return resolve_model(named.model, named if url else settings, own)
