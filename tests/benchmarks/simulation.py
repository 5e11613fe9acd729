"""The promises of a run, under seeded schedules of faults, on a fake clock.

    python -m tests.benchmarks.simulation [SCHEDULES]

It plays 10,000 random schedules. It also measures the rate of false zeros under random failures,
and how much of its budget a run spends through kills and dropped streams.
"""

import argparse
import json
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.simulation.recorded import spend_whole_budget
from tests.simulation.schedule import PLAIN, PROMISES, Findings, play
from tests.simulation.service import Episode

# Each (rate of failure, proofs in the first batch). Only large batches can skip health checks.
RANDOM_FAILURES = ((0.05, 16), (0.1, 16), (0.2, 1), (0.3, 1), (0.4, 1), (0.5, 1), (0.7, 1))
FAULTS = ("400", "503", "truncated", "no finish reason")
MOST_FALSE_ZEROS = 0.02
LEAST_SPENT = 0.85
MOST_OVERSHOOT = 0.1


def play_random_failures(rate, size, judges, seed):
    """Every judge fails calls at this rate, for good."""
    episodes = [Episode(judge, FAULTS[seed % len(FAULTS)], rate) for judge in judges]
    return play(seed, **PLAIN | {"size": size, "judges": judges, "episodes": episodes})


def combined(pool, play_one, count):
    findings = Findings()
    for found in pool.map(play_one, range(count), chunksize=10):
        findings.add(found)
    return findings


def promises_hold(pool, count):
    findings = combined(pool, play, count)
    print(f"{count:,} schedules: {json.dumps(dict(findings.counts))}")
    for promise in PROMISES:
        cases = {seed: what for broken, seed, what in findings.broken if broken == promise}
        print(f"{promise}: broken in {len(cases):,}", flush=True)
        for seed, what in list(cases.items())[:5]:
            print(f"  seed {seed}: {what!r}")
    return not findings.broken


def false_zeros_are_rare(pool, count):
    shares = []
    for judges in ("a", "abc"):
        for rate, size in RANDOM_FAILURES:
            play_one = partial(play_random_failures, rate, size, judges)
            counts = combined(pool, play_one, max(1, count // size)).counts
            right = counts["right proofs under random failures"]
            shares.append(counts["false zeros under random failures"] / max(1, right))
            failing = f"{len(judges)} judges failing {rate:.0%} of calls"
            print(f"{failing}: {shares[-1]:.2%} of {right:,} right proofs got 0", flush=True)
    return max(shares) <= MOST_FALSE_ZEROS


def budget_is_spent(pool, count):
    runs = list(pool.map(spend_whole_budget, range(count)))
    least = min(run.spent for run in runs)
    overshoot = max(run.overshoot_per_kill for run in runs)
    print(f"{count:,} runs on the recorded lengths spent at least {least:.1%} of their budgets,")
    print(f"and at most {overshoot:.1%} more than the budget and one call, for each kill")
    return least >= LEAST_SPENT and overshoot <= MOST_OVERSHOOT


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schedules", nargs="?", type=int, default=10_000)
    count = parser.parse_args().schedules
    with ProcessPoolExecutor() as pool:
        results = [
            promises_hold(pool, count),
            false_zeros_are_rare(pool, count // 20),
            budget_is_spent(pool, max(1, count // 100)),
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
