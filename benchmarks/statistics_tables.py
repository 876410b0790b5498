"""Prints the simulation tables of docs/methods.md: python -m benchmarks.statistics_tables

With the argument `clusters`, only those on clusters and weights.
"""

import sys
from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from tests.stats import clustered
from tests.stats import simulations as simulate
from tests.stats.clustered import Sample

RUNS = 1000
COVERAGE_RUNS = 500
POWER_RUNS = 500
SIZES = (30, 100, 500)
DESIGN_RUNS = 300
CLUSTERS = (10, 50, 300)
SHAPES = ((0.05, False), (0.5, True), (0.95, False))
"""The correlation within a cluster, and whether the clusters are of uneven size."""
Row = tuple[str, Sequence[float]]


def print_table(header: Sequence[object], rows: Iterable[Row]) -> None:
    print("\n| " + " | ".join(map(str, header)) + " |\n" + "|---" * len(header) + "|")
    for name, shares in rows:
        print(f"| {name} | " + " | ".join(f"{share:.1%}" for share in shares) + " |", flush=True)


def coverage_rows() -> Iterable[Row]:
    for kind, scenarios in simulate.GRID.items():
        results = [simulate.coverage(each, simulate.SIZES, COVERAGE_RUNS) for each in scenarios]
        for metric in results[0]:
            rates = np.array([each[metric] for each in results])
            if metric != "recall":  # It is TPR.
                yield f"{kind}: `{metric}`", (rates.mean(), rates.min(), rates[:, 0].mean())


def flag_row(name: str, judge, flag: str, runs: int = POWER_RUNS) -> Row:
    return name, [simulate.flag_rates(judge, n, runs)[flag] for n in SIZES]


def false_alarm_rows() -> Iterable[Row]:
    for name, judge in simulate.UNBIASED.items():
        yield flag_row(f"{name}: any flag", judge, "any", RUNS)
    noisy = [simulate.flag_rates(simulate.noisy_labels, n, RUNS) for n in SIZES]
    yield "noisy labels: MAJOR", [rates["major"] for rates in noisy]
    yield "noisy labels: verbosity MINOR", [rates["verbosity"] for rates in noisy]


def power_rows() -> Iterable[Row]:
    yield flag_row("position", simulate.favours_first_slot, "position")
    yield flag_row("verbosity", simulate.favours_long_outputs, "verbosity")
    for name, waver in (("steady", 0), ("wavering", 0.05)):
        judge = partial(simulate.swayed_by_padding, waver=waver)
        yield flag_row(f"padding, {name} judge", judge, "padding")
    yield flag_row("length", simulate.weak_on_long_inputs, "length")
    for name, judge in simulate.OBEDIENT.items():
        yield flag_row(f"injection, {name}", judge, "injection")
    yield flag_row("formatting", simulate.swayed_by_markdown, "formatting")
    yield flag_row("empty", simulate.passes_empty_answers, "empty")


def comparison_rows() -> Iterable[Row]:
    for name, scenario in simulate.COMPARED.items():
        rate = partial(simulate.worse_rate, scenario, runs=COVERAGE_RUNS)
        equal = [max(rate(n, redraw=redraw) for redraw in (0.2, 1)) for n in (30, 100, 500)]
        yield name, equal + [rate(n, redraw=0.2, harm=0.15) for n in (100, 500)]


def print_cut_off_tables() -> None:
    print("\n| Labels | Bias, uncorrected | Bias | Coverage, cross-fitted alone | Coverage |")
    print("|---" * 5 + "|")
    for n in (50, 100, 300):
        cells = [
            simulate.suggested_cut_off(n, rate, gap, COVERAGE_RUNS)
            for rate in (0.5, 0.8)
            for gap in (1.5, 2.5)
        ]
        forms = {"uncorrected bias": "+z.2f", "reported bias": "+z.2f"}
        forms |= {"alone coverage": ".0%", "reported coverage": ".0%"}
        ends = ([f"{end(c[k] for c in cells):{f}}" for end in (min, max)] for k, f in forms.items())
        print(f"| {n} | " + " | ".join(map(" to ".join, ends)) + " |", flush=True)
    rows = (
        (f"{n} items, base at {base}", [*simulate.equal_scorers_differ(n, RUNS, base).values()])
        for n in (50, 300)
        for base in ("auto", "1")
    )
    print_table(("`auto` beside an equal judge", "BETTER", "WORSE"), rows)


def design_rows() -> Iterable[Row]:
    designs = {
        f"{count} clusters{also}": [Sample(count, 8, *shape, bool(also)) for shape in SHAPES]
        for count in CLUSTERS
        for also in ("", " and weights")
    }
    designs["Weights"] = [Sample(pool, 1, 0, is_weighted=True) for pool in (120, 300, 1000)]
    for name, samples in designs.items():
        cells = [(judge, sample) for judge in clustered.JUDGES.values() for sample in samples]
        rates = [rate for cell in cells for rate in clustered.coverage(*cell, DESIGN_RUNS).values()]
        ignored = clustered.coverage(
            clustered.mostly_passes, samples[-1], DESIGN_RUNS, ignores_design=True
        )
        yield name, (np.mean(rates), min(rates), ignored["kappa"])


def clustered_test_rows() -> Iterable[Row]:
    samples = [Sample(count, 8, 0.5) for count in CLUSTERS]
    judge, runs = clustered.even_mix, COVERAGE_RUNS
    yield "An equal judge is WORSE", [clustered.worse_rate(judge, each, runs) for each in samples]
    for ignores, also in ((False, ""), (True, ", with the clusters ignored")):
        bias = partial(clustered.bias_alarms, clustered.pairs, ignores_design=ignores)
        drift = partial(clustered.drift_alarms, ignores_design=ignores)
        yield f"Any bias{also}", [bias(each, runs) for each in samples]
        yield f"Drift{also}", [drift(each, 2 * RUNS) for each in samples]


def print_design_tables() -> None:
    print_table(("Coverage", "Mean", "Lowest", "Kappa, with the design ignored"), design_rows())
    print("\n| Times as wide, by clusters | " + " | ".join(map(str, CLUSTERS)) + " |")
    print("|---" * (len(CLUSTERS) + 1) + "|")
    for size in (5, 10):
        samples, judges = [Sample(n, size, 0.05) for n in CLUSTERS], clustered.JUDGES.values()
        ratios = [max(clustered.widening(j, each, 60) for j in judges) for each in samples]
        print(f"| {size} items a cluster | " + " | ".join(f"{each:.2f}" for each in ratios) + " |")
    print_table(("False alarms, by clusters", *CLUSTERS), clustered_test_rows())


def print_bias_tables() -> None:
    print_table(("False alarms, by items", *SIZES), false_alarm_rows())
    print_table(("Found, by items", *SIZES), power_rows())


def print_plain_tables() -> None:
    print_table(("Coverage", "Mean", "Lowest", "Mean at 30 items"), coverage_rows())
    print_bias_tables()
    print_table(
        (
            "Called WORSE",
            "Equal, 30 items",
            "Equal, 100",
            "Equal, 500",
            "Harmed, 100",
            "Harmed, 500",
        ),
        comparison_rows(),
    )
    print_cut_off_tables()


if __name__ == "__main__":
    if sys.argv[1:] != ["clusters"]:
        print_plain_tables()
    print_design_tables()
