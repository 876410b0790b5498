"""Refuses settings that contradict each other, or that would change nothing."""

from collections.abc import Set

from judgecal.config.judges import JudgeSource, front_matter
from judgecal.config.project import CheckSettings
from judgecal.config.settings import Settings
from judgecal.core.names import option_name
from judgecal.core.prompt import Prompt
from judgecal.core.reading import AUTO
from judgecal.core.specs import (
    Code,
)
from judgecal.errors import InputError
from judgecal.prompts.github import is_same_model
from judgecal.prompts.reply_format import KINDS
from judgecal.scales.words import TRUTH, normalize


def refuse_conflicts(settings: Settings, tables: Set[str], judge: bool, judge_b: bool) -> None:
    labels = "labels" in tables
    recorded = (
        "`verdicts`" if "verdicts" in tables else settings.verdict_column and "`verdict-column`"
    )
    conflicts = {
        "`judge` and `judge-command` both name the judge. Unset one, or make `judge` the "
        "candidate by moving it to `judge-b`.": settings.judge and settings.judge_command,
        "There is nothing to run. Set `labels` to validate a judge, or leave the probe on.": (
            not labels and not settings.probe
        ),
        "A recorded candidate needs a recorded judge to compare with. Set `verdicts` or "
        "`verdict-column`.": ("verdicts_b" in tables or settings.verdict_column_b) and not recorded,
        "`labels` needs a judge. Set `judge` to its prompt file, `verdicts` to a file of its "
        "recorded verdicts, or `verdict-column` to their column.": (
            labels and not judge and not recorded
        ),
        f"{recorded} holds recorded verdicts, so no judge would be asked. Unset either it, "
        "or `judge`, `judge-b` and `model-b`.": recorded and (judge or judge_b or settings.model_b),
        "A file has a column for each annotator or a row for each vote. Unset "
        "`annotator-columns` or `annotator-id-column`.": (
            settings.annotator_columns and settings.annotator_id_column
        ),
        "`swapped-column` needs `verdict-column`, for the file's own order.": (
            settings.swapped_column and not recorded
        ),
        "Judges are measured against human labels. Set `labels` to their file.": (
            not labels and (recorded or judge_b or settings.model_b or tables)
        ),
        "`fail-on-bias` can never fail while `check-bias` is none. Unset one of them.": (
            settings.fail_on_bias != "none" and settings.check_bias == ("none",)
        ),
    }
    for message, applies in conflicts.items():
        if applies:
            raise InputError(message)


def refuse_idle_shortlist(settings: Settings, judge: JudgeSource | None, *, can_run: bool) -> None:
    """`can_run` says whether there are labels, and no second judge."""
    if settings.models and not (can_run and isinstance(judge, Prompt) and not settings.model_b):
        raise InputError(
            "`models` tries one prompt on each model, against labels. Set `judge` to a prompt file "
            "and `labels`, with no `judge-b` or `model-b`, or unset `models`."
        )


def refuse_what_needs_labels(written: CheckSettings, own: Settings, has_second: bool) -> None:
    """In a check with no labels, such a setting would seem to be met. `own` has front matter."""
    settings = written.settings
    gates = (name for name in ("threshold", "min_tpr", "min_tnr") if name not in written.inherited)
    needs = {
        "A comparison of two judges": has_second or settings.model_b,
        "`pass-at: auto`": str(own.pass_at).endswith(AUTO),
        **{f"`{option_name(name)}`": name in settings.non_default() for name in gates},
    }
    if what := next(filter(needs.get, needs), None):
        raise InputError(
            f"{what} needs labels. Set `labels`, or leave that out until you have some."
        )


def refuse_unused(
    written: CheckSettings, first: JudgeSource | None, second: JudgeSource | None
) -> None:
    """Such a setting would seem to be tested, and change nothing."""
    has_prompt = isinstance(first, Prompt) or isinstance(second, Prompt)
    settings, is_code = written.settings, isinstance(second or first, Code)
    unused = [*KINDS] * (not has_prompt) + ["model_b"] * is_code
    if is_code and not has_prompt:
        unused += [
            "temperature",
            *["max_tokens", "reasoning_effort", "extra_body"] * (not settings.model),
        ]
    own = (each for each in unused if each not in written.inherited or each == "model_b")
    if name := next((each for each in own if getattr(settings, each) is not None), None):
        raise InputError(
            f"`{option_name(name)}` cannot apply, since judgecal does not write this judge's "
            "calls. Unset it, and make the change in the judge."
        )


def refuse_overrides(written: CheckSettings, prompt: Prompt, role: str, options_win: bool) -> None:
    """A setting would win over the front matter, and leave an edit to that untested."""
    settings = written.settings
    for key, own in front_matter(prompt).items():
        name = "model_b" if (key, role) == ("model", "judge_b") and settings.model_b else key
        given = getattr(settings, name)
        is_own_word = key == "pass_label" and normalize(own) in TRUTH  # No setting overrides it.
        if prompt.syntax == "github" and key == "model" and is_same_model(own, given or ""):
            continue  # The setting only says who serves it.
        if key == "model" and settings.models:
            continue
        if given in (None, own) or is_own_word or (options_win and name not in written.places):
            continue
        raise InputError(
            f"{written.places.get(name, 'The workflow')} sets {option_name(name)} to {given}, but "
            f"the front matter of {prompt.name} says {own}. Remove one of the two."
        )
