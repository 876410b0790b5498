"""Prints the drift table of docs/methods.md: python -m benchmarks.drift"""

import numpy as np

from tests.stats.simulations import alarm_rate

if __name__ == "__main__":
    print("| Items | False alarms: 5% errors | 30% errors | Found: 5% to 10% | to 15% | to 20% |")
    print("|---|---|---|---|---|---|")
    for items in (50, 100, 200, 1000):
        changes = [(0.05, 0.05), (0.3, 0.3), (0.05, 0.1), (0.05, 0.15), (0.05, 0.2)]
        shares = [alarm_rate(np.full(items, then), np.full(items, now)) for then, now in changes]
        print(f"| {items:,} |", " | ".join(f"{share:.1%}" for share in shares), "|")
