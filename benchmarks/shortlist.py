"""Prints how often a shortlist's pick is wrong: python -m benchmarks.shortlist [LABELLING ...]"""

import sys

from tests.shortlist.ladders import LABELLINGS, LADDERS, picks

RUNS = 1000


def main() -> None:
    print("| Labels | Ladder | Wrong | Named | Wrong by kappa alone |\n|---|---|---|---|---|")
    for name in sys.argv[1:] or LABELLINGS:
        for labels in (100, 300):
            for ladder, kappas in LADDERS.items():
                found = picks(kappas, LABELLINGS[name], labels, RUNS).values()
                shares = " | ".join(f"{each:.1%}" for each in found)
                print(f"| {labels} {name} | {ladder} | {shares} |", flush=True)


if __name__ == "__main__":
    main()
