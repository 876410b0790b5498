"""Learn on one part of the labels, choose on a second, and test the winner once on a third."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from judgecal.analysis.comparison import compare
from judgecal.analysis.evidence import Evidence, sample_items
from judgecal.config.resolve import pick
from judgecal.config.settings import Settings
from judgecal.core.concurrency import OnProgress, together
from judgecal.core.items import Item, LabelSet
from judgecal.core.prompt import Prompt
from judgecal.core.specs import RunSpec
from judgecal.data.labels import load_labels
from judgecal.errors import InputError, MissingKeyError
from judgecal.improve.candidates import Candidate, make_candidates
from judgecal.improve.patch import corrected_text, diff_folder, saved_text, unified_diff
from judgecal.improve.result import Attempt, FinalTest, Improvement
from judgecal.improve.split import Parts, split
from judgecal.judging.early_stop import UnreadableRepliesError
from judgecal.models.pool import ModelPool
from judgecal.prompts.examples import items_in_prompt
from judgecal.prompts.prompt import load_prompt, parse_prompt
from judgecal.results.validation import Validation
from judgecal.run.trial import Contender

FEWEST_ITEMS = 30


@dataclass(frozen=True)
class _Bench:
    """Runs any version of the prompt on any part of the labels."""

    labels: LabelSet
    settings: Settings
    pool: ModelPool

    async def run(
        self, prompt: Prompt, items: Sequence[Item], test_bias: bool = False
    ) -> tuple[Evidence, Validation]:
        contender = Contender(prompt, self.settings)
        if not test_bias:
            contender = contender.kappa_only()
        trial = contender.trial(replace(self.labels, items=items, tied=()), self.pool)
        evidence = await trial.collect()
        return evidence, trial.validation(evidence)

    async def attempt(self, name: str, prompt: Prompt, items: Sequence[Item]) -> Attempt:
        try:
            _, validation = await self.run(prompt, items)
        except MissingKeyError:
            raise
        except (InputError, UnreadableRepliesError):  # The edit broke the prompt.
            return Attempt(name=name, kappa=None)
        return Attempt(name=name, kappa=validation.worst_case["kappa"])


async def improve_prompt(settings: Settings, on_progress: OnProgress | None = None) -> Improvement:
    if not settings.judge or not settings.labels:
        raise InputError("`improve` needs both `judge` and `labels`.")
    prompt, saved = load_prompt(settings.judge), saved_text(settings.judge)
    judge_settings = settings.over(prompt.front_matter)
    labels = sample_items(load_labels(settings.labels, judge_settings), settings)
    parts = _split_unseen(labels, prompt, settings.seed)

    async with ModelPool(pick(RunSpec, settings), on_progress) as pool:
        bench = _Bench(labels, judge_settings, pool)
        _, learned = await bench.run(prompt, parts.learn, test_bias=True)
        model = Contender(prompt, judge_settings).connect(pool)
        versions = _versions(prompt, await make_candidates(prompt, learned, model, settings))
        original, *attempts = await together(
            bench.attempt("the prompt as it is", prompt, parts.choose),
            *(bench.attempt(name, version, parts.choose) for name, version in versions.items()),
        )
        # On a tie `max` keeps the first, so a candidate has to beat the original.
        best = max([original, *attempts], key=lambda a: -2 if a.kappa is None else a.kappa)
        test = diff = None
        if best is not original:
            test = await _final_test(bench, prompt, versions[best.name], best.name, parts.test)

    if test and test.holds:
        improved = saved.replace(prompt.text, versions[test.name].text)
        diff = unified_diff(settings.judge, saved, improved)
    return Improvement(
        judge=prompt.name,
        part_sizes=(len(parts.learn), len(parts.choose), len(parts.test)),
        original=original,
        candidates=tuple(attempts),
        test=test,
        diff=diff,
        diff_folder=str(diff_folder(settings.judge)),
        usage=pool.usage(),
    )


def _split_unseen(labels: LabelSet, prompt: Prompt, seed: int) -> Parts:
    examples = items_in_prompt(prompt, labels.items)
    parts = split([item for item in labels.items if item.id not in examples], seed)
    if 3 * min(map(len, parts)) < FEWEST_ITEMS:
        raise InputError(
            f"{labels.source} has too few items to split three ways. `improve` needs "
            f"{FEWEST_ITEMS} different ones, and some hundreds to prove a modest gain. Label more."
        )
    return parts


def _versions(prompt: Prompt, candidates: Sequence[Candidate]) -> dict[str, Prompt]:
    """The edited prompts by name, without those that change nothing new."""
    names = {prompt.text: ""}
    for candidate in candidates:
        names.setdefault(corrected_text(prompt, candidate.corrections), candidate.name)
    versions = {}
    for text, name in list(names.items())[1:]:
        with suppress(InputError):
            version = parse_prompt(text, prompt.name)
            if version.front_matter == prompt.front_matter:
                versions[name] = version
    return versions


async def _final_test(
    bench: _Bench, original: Prompt, winner: Prompt, name: str, items: Sequence[Item]
) -> FinalTest:
    (old, before), (new, after) = await together(
        bench.run(original, items), bench.run(winner, items)
    )
    comparison = compare(old, new, before, bench.settings.seed)
    cautious = comparison.worst_case
    return FinalTest(
        name=name,
        before=before.metrics["kappa"],
        after=after.metrics["kappa"],
        change=comparison.kappa_delta,
        fixed=len(comparison.fixed),
        broken=len(comparison.broken),
        holds=comparison.outcome == "BETTER" and cautious is not None and cautious.low > 0,
    )
