"""The four promises of a run, under 10,000 seeded schedules of faults.

    python -m tests.benchmarks.simulation [SCHEDULES] [--released CHECKOUT]

With `--released`, the schedules are also played against version 0.2.0 in `CHECKOUT`. That has no
clock to replace, so its threads are real, its waits are skipped, and nothing interrupts it.
"""

import argparse
import json
import math
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest import mock

from tests.simulation.clock import FakeClock
from tests.simulation.schedule import PLAIN, Findings, play
from tests.simulation.service import Episode

ROOT = Path(__file__).resolve().parents[2]
RATES = (0.2, 0.3, 0.4, 0.5, 0.7, 0.9)


class RealThreads(FakeClock):
    can_interrupt = False

    @contextmanager
    def installed(self):
        from judge_lib.run import pacing

        def sleep(seconds, unless):
            self.time += seconds

        with mock.patch.multiple(pacing, sleep=sleep, now=lambda: self.time):
            yield self


def at_random(rate, judges, clock, seed):
    """Every judge fails calls at this rate, for good, in one of the ways that get few attempts."""
    fault = ("400", "dropped", "no finish reason")[seed % 3]
    episodes = [Episode(judge, fault, rate, 1, math.inf, math.inf) for judge in judges]
    return play(seed, clock, **PLAIN | {"size": 1, "judges": judges, "episodes": episodes})


def gathered(pool, one, count):
    findings = Findings()
    for found in pool.map(one, range(count), chunksize=25):
        findings.add(found)
    return findings


def report(count, clock):
    started = time.perf_counter()
    with ProcessPoolExecutor() as pool:
        findings = gathered(pool, partial(play, make_clock=clock), count)
        print(f"{count:,} schedules in {time.perf_counter() - started:.0f} s")
        print(json.dumps(dict(findings.counts)))
        broken = Counter(promise for promise, _ in {found[:2] for found in findings.broken})
        for promise in (1, 2, 3, 4):
            examples = [found for found in findings.broken if found[0] == promise]
            example = f"; seed {examples[0][1]}: {examples[0][2][-120:]!r}" if examples else ""
            print(f"Promise {promise} is broken in {broken[promise]:,}{example}")
        for judges in ("a", "abc"):
            shares = []
            for rate in RATES:
                counts = gathered(pool, partial(at_random, rate, judges, clock), count // 10).counts
                share = counts["of those, 0"] / max(1, counts["right, and asked about"])
                shares.append(f"{share:.1%} at {rate:.0%}")
            print(
                f"Right proofs with 0, by rate of failure, {len(judges)} judges:", *shares, sep="  "
            )
    return not findings.broken


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("schedules", nargs="?", type=int, default=10_000)
    parser.add_argument("--released", type=Path)
    parser.add_argument("--real-threads", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    all_kept = report(args.schedules, RealThreads if args.real_threads else FakeClock)
    if args.released:
        print(f"\n{args.released}:", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            os.symlink(args.released.resolve() / "judge_lib", Path(folder, "judge_lib"))
            os.symlink(ROOT / "tests", Path(folder, "tests"))
            words = ["-m", "tests.benchmarks.simulation", str(args.schedules), "--real-threads"]
            subprocess.run([sys.executable, *words], cwd=folder)
    return 0 if all_kept else 1


if __name__ == "__main__":
    sys.exit(main())
