"""Prints the simulation tables of docs/methods.md: python -m benchmarks.slices_tables"""

from functools import partial

from benchmarks.statistics_tables import print_table
from tests.stats import slice_simulations as simulate

RUNS = 400
MANY = simulate.MANY_COLUMNS
TABLES = {
    "The scan": {
        "False alarms": simulate.false_alarms,
        "185 slices": partial(simulate.false_alarms, sizes=MANY),
        "Clustered": partial(simulate.false_alarms, clustered=True),
        "Found": simulate.found,
        "Among 185": partial(simulate.found, sizes=MANY),
    },
    "`slice-by` fails": {
        "Good judge": simulate.gate_fails,
        "Clustered": partial(simulate.gate_fails, clustered=True),
        "Judge at the threshold": partial(simulate.gate_fails, kappa=0.7),
        "Stuck slice": partial(simulate.gate_fails, planted=True),
    },
    "A slice is called worse": {
        "Equal judges": simulate.called_worse,
        "Clustered": partial(simulate.called_worse, clustered=True),
        "Stuck slice": partial(simulate.called_worse, planted=True),
    },
}

if __name__ == "__main__":
    for title, cells in TABLES.items():
        rows = (
            (name, [rate(kind, RUNS) for rate in cells.values()])
            for name, kind in simulate.KINDS.items()
        )
        print_table((title, *cells), rows)
