"""The settings that a pull request may not choose for itself."""

from collections.abc import Iterator, Sequence

from judgecal.action.definitions import APPLY_ONCE_MERGED, Definition
from judgecal.action.inputs import ActionSettings
from judgecal.action.plan import Planned, Refused
from judgecal.action.step import Step
from judgecal.analysis.decisions import refusal
from judgecal.config.base import NEVER_COMPARED
from judgecal.config.criteria import without
from judgecal.config.project import serves
from judgecal.config.settings import Settings, as_text
from judgecal.config.shortlist import addresses
from judgecal.core.names import JUDGE_FILES, option_name
from judgecal.core.specs import Check, Code
from judgecal.models.providers import secret_variables
from judgecal.models.relay.api import PATHS


def guarded(step: Step, now: Definition, was: Definition | None, *, is_new: bool) -> Settings:
    """The check's settings, with the base's where its own are looser.

    For a check that `is_new`, `was` is any other of the step's, and stands for the defaults.
    """
    own, base = dict(now.written.own), dict(was.written.own if was else ActionSettings())
    for name in (each for each in APPLY_ONCE_MERGED if own[each] != base[each]):
        # The workflow is trusted with what is spent and shown, but not with its own pass.
        is_trusted = name in now.inputs.model_fields_set and (is_new or name != "fail")
        is_looser = own[name] == (name != "fail")
        note = f"The pull request sets `{option_name(name)}` to {as_text(own[name])}"
        if is_looser and not is_trusted:
            own[name] = base[name]
            step.note(f"{note}, which applies once it is merged.")
        elif not is_new:
            step.note(f"{note}.")
    chosen = {name: own[name] for name in APPLY_ONCE_MERGED}
    criteria = without(own["criteria"], APPLY_ONCE_MERGED)
    return now.written.settings.model_copy(update=chosen | {"criteria": criteria})


def refuse_address(step: Step, now: Planned, before: Sequence[Definition]) -> Refused | None:
    """A project file cannot send items to a new address, nor another provider's key to any."""
    trusted = [step.inputs, *(each.written.settings for each in before)]
    for provider, address in _addresses(now.check) if now.written.places else ():
        given = [own for each in trusted for own in _by_model(each) if own.base_url == address]
        has_key = any(map(step.job.env.get, secret_variables(provider)))
        if not any(_sends(each, provider) or not has_key for each in given):
            report = refusal(
                now.definition.title,
                "address",
                f"not run, since this `base-url` is new for `{provider}`",
                "A new address in the project file is used once it is merged. To test it first, "
                "give `base-url` and `model` as inputs in the workflow.",
            )
            return Refused(now.definition, report, now.must_pass)
    return None


def refuse_unguarded(now: Planned, was: Definition, checks: Sequence[Definition]) -> Refused | None:
    """A shortlist cannot pass a change to the base's judge, unless another check compares that."""
    own, files = now.definition, now.written.settings.verdict_files
    is_same = (
        all(was.blobs.get(name) == own.blobs.get(name) for name in JUDGE_FILES)
        and was.watched == own.watched
        and not (was.unknown or was.computed or files & now.generated)
    )
    is_new = not (was.blobs.get("judge") or "judge" in now.generated or was.unknown)
    if is_same or is_new or is_checked(own, checks):
        return None
    report = refusal(
        own.title,
        "comparison",
        f"not run, since its judge may have changed, and {NEVER_COMPARED}",
        "Add a check of this judge to this workflow, with the `model` that you deploy.",
    )
    return Refused(own, report, now.must_pass)


def is_checked(shortlist: Definition, checks: Sequence[Definition]) -> bool:
    """Whether an ordinary check measures the same prompt."""
    path = shortlist.paths.get("judge")
    ordinary = (each for each in checks if each.written.settings.labels and not each.is_shortlist)
    return bool(path) and any(each.paths.get("judge") == path for each in ordinary)


def _by_model(settings: Settings) -> list[Settings]:
    """A shortlist's settings as each of its models has them."""
    served = addresses(settings.models or {}, settings.base_url).items()
    return [Settings(model=model, base_url=address) for model, address in served] or [settings]


def _addresses(check: Check) -> Iterator[tuple[str, str]]:
    """Each provider whose calls go to a `base-url`, with that address."""
    yield from ((each.provider, each.base_url) for each in check.models if each.base_url)
    for code in (each.source for each in check.judges):
        if isinstance(code, Code) and code.base_url:
            providers = [code.base_url_provider] if code.base_url_provider else PATHS
            yield from ((provider, code.base_url) for provider in providers)


def _sends(settings: Settings, provider: str) -> bool:
    """Whether these settings send a provider's key to their `base-url`."""
    if named := settings.model or settings.model_b:
        return serves(named, f"{provider}:any")
    return settings.runs_code or provider == "openai"
