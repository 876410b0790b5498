"""Prints the tables on chosen labels in docs/methods.md: python -m benchmarks.sampling

It needs JUDGECAL_DATASETS. With arguments, only the rows whose names hold one of them.
"""

import json
from argparse import ArgumentParser
from collections.abc import Iterator

import numpy as np

from judgecal.scales.binary import BINARY
from judgecal.scales.pairwise import slot_of
from judgecal.scales.words import FAIL, PASS
from tests import test_published as published
from tests.analysis.helpers import COLOURS, ONE_TO_FIVE, PAIRWISE
from tests.datasets import DATASETS
from tests.stats.chosen import World, binary, savings, simulate, uniform, with_harmed

SIZES = (50, 200)
POPULATION = 20_000
SMALL_POOL = 800
"""So that earlier labels use up much of a stratum."""
FIRST, SECOND, BOTH = (0,), (1,), (0, 1)


def nq301(rate: float) -> World:
    """GPT-4's verdicts, resampled to a pass rate, beside a harmed copy."""
    replies = published.gpt4_replies()
    rows = {
        key: (row["Acceptable?"] == "Yes", replies[key].startswith("Yes"))
        for row in published.read_table(published.NQ301 / "NQ301_human.tsv", "\t")
        if replies.get(key := published.question(row), "").startswith(("Yes", "No"))
    }
    passes = np.array(list(rows.values()))
    chance = np.where(passes[:, 0], rate / passes[:, 0].sum(), (1 - rate) / (~passes[:, 0]).sum())
    drawn = np.random.default_rng(0).choice(passes, POPULATION, p=chance)
    return with_harmed(World.of(BINARY, *np.where(drawn, PASS, FAIL).T.tolist()))


def hanna(*judges: str) -> World:
    systems = published.read_table(
        DATASETS / "hanna-benchmark-asg/hanna_metric_scores_llm.csv", ","
    )

    def column(name: str) -> list[float]:
        return [score for system in systems for score in json.loads(system[name])]

    labels = np.mean([column(f"Human {k} CH") for k in "123"], axis=0).tolist()
    return World.of(ONE_TO_FIVE, labels, *(map(ONE_TO_FIVE.read, column(each)) for each in judges))


def llmbar(*judges: str) -> World:
    folder = DATASETS / "LLMBar/Dataset/LLMBar/Natural/evaluators"
    results = [json.loads((folder / each / "result.json").read_bytes()) for each in judges]
    winners = ([str(p["results"][-1]["swap = False"]["winner"]) for p in each] for each in results)
    labels = [str(pair["label"]) for pair in results[0]]
    return World.of(PAIRWISE, *(map(slot_of, each) for each in (labels, *winners)))


def pandalm() -> World:
    pairs, verdicts = (
        json.loads((DATASETS / "PandaLM/data" / name).read_bytes())
        for name in ("testset-v1.json", "gpt-3.5-turbo-testset-v1.json")
    )
    votes = ([slot_of(str(pair[f"annotator{k}"])) for k in "123"] for pair in pairs)
    said = [slot_of(each["gpt_result"].lower()) for each in verdicts]
    world = World.of(PAIRWISE, map(PAIRWISE.consensus, votes), said)
    return world.take([at for at, label in enumerate(world.labels) if label])


def categories() -> World:
    rng, shares = np.random.default_rng(0), (0.7, 0.2, 0.07, 0.03)
    labels, guesses = rng.choice(COLOURS.classes, (2, POPULATION), p=shares)
    said = np.where(rng.random(POPULATION) < 0.8, labels, guesses)
    return with_harmed(World.of(COLOURS, labels.tolist(), said.tolist()))


def cases() -> Iterator[tuple[str, World, tuple[int, ...], tuple[int, ...]]]:
    """Each with the judges that choose the items, and those that are measured."""
    for rate in (0.55, 0.8, 0.9):
        yield f"Kappa: NQ301, {rate:.0%} pass", nq301(rate), FIRST, FIRST
    yield "Kappa: HANNA, ChatGPT", hanna("ChatGPT CH 1"), FIRST, FIRST
    yield "Kappa: HANNA, Beluga-13B", hanna("Beluga-13B CH 1"), FIRST, FIRST
    yield "Kappa: PandaLM, GPT-3.5", pandalm(), FIRST, FIRST
    yield "Kappa: simulated categories", categories(), FIRST, FIRST
    yield "Kappa: NQ301, 55% pass, chosen for two judges", nq301(0.55), BOTH, FIRST
    for rate in (0.55, 0.9):
        later = binary(rate, (0.9, 0.85), (0.9, 0.85))
        yield f"Kappa: a later simulated judge, {rate:.0%} pass", later, FIRST, SECOND
    good = binary(0.95, (0.99, 0.95), (0.98, 0.95))
    yield "Kappa: a later simulated judge, both good, 95% pass", good, FIRST, SECOND
    for rate in (0.55, 0.9):
        yield f"Change: NQ301, {rate:.0%} pass, harmed", nq301(rate), BOTH, BOTH
    yield "Change: simulated categories, harmed", categories(), BOTH, BOTH
    for pair in (
        ("GPT-4/Vanilla", "GPT-4/CoT"),
        ("GPT-4/Vanilla", "ChatGPT/Vanilla"),
        ("ChatGPT/Vanilla", "ChatGPT/CoT"),
        ("GPT-4/Vanilla", "Falcon/CoT"),
    ):
        yield f"Change: LLMBar, {' to '.join(pair)}", llmbar(*pair), BOTH, BOTH
    for pair in (
        ("ChatGPT CH 1", "ChatGPT CH 2"),
        ("ChatGPT CH 1", "Beluga-13B CH 1"),
        ("Mistral-7B CH 1", "OrcaPlatypus CH 1"),
    ):
        yield f"Change: HANNA, {' to '.join(pair)}", hanna(*pair), BOTH, BOTH


def disturbed(pool: World, seed: int) -> dict[str, dict[str, str]]:
    """Label files with 200 labels, each of which came about in another way."""
    rng = np.random.default_rng(seed)

    def skips(at: int) -> bool:
        return pool.judges[0][at].verdict == FAIL and rng.random() < 0.6

    plain, first = pool.label(FIRST, 200, seed), pool.label(FIRST, 100, seed)
    return {
        "As chosen": plain,
        "60% of the judge's fails skipped": pool.label(FIRST, 200, seed, skips=skips),
        "Half with another seed": pool.label(FIRST, 100, seed + 1, first),
        "Half after another judge was added": pool.label(BOTH, 100, seed, first),
        "Half older, with no code": pool.label(FIRST, 100, seed, uniform(100)),
        "Every code deleted": dict.fromkeys(plain, ""),
    }


def span(values: list[float], form: str) -> str:
    return " to ".join(dict.fromkeys(format(end(values), form) for end in (min, max)))


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--runs", type=int, default=400)
    given = parser.parse_args()

    def is_wanted(name: str) -> bool:
        return any(word in name for word in given.words)

    print("| Estimate | Saving | Coverage |\n|---|---|---|")
    for name, world, by, of in cases():
        if is_wanted(name):
            saved, outcomes = savings(world, by, of, SIZES, given.runs)
            covered = span([each.coverage for each in outcomes], ".1%")
            print(f"| {name} | {span(list(saved), '.2f')} | {covered} |", flush=True)
    if is_wanted("Labels"):
        print(f"\n| Labels, of a pool of {SMALL_POOL} | Bias | Coverage |\n|---|---|---|")
        world = nq301(0.9)
        outcomes = simulate(
            world, FIRST, lambda *args: disturbed(*args).values(), given.runs, SMALL_POOL
        )
        for name, each in zip(disturbed(world, 0), outcomes, strict=True):
            print(f"| {name} | {each.bias:+.3f} | {each.coverage:.1%} |", flush=True)


if __name__ == "__main__":
    main()
