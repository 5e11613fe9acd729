"""The bootstrap against SciPy and against resampling rows: python -m tests.benchmarks.intervals

Every time is the lowest CPU time of several runs.
"""

import random
import tempfile
import time

import numpy as np
import scipy.stats

from judge_lib.paper import tables
from judge_lib.paper.samples import read_samples
from judge_lib.paper.systems import TABLE_SAMPLE, TABLE_SYSTEMS
from judge_lib.scores import read_folder
from judge_lib.stats.bootstrap import bootstrap_proportion_ci
from judge_lib.stats.metrics import confusion
from tests.benchmarks.harness import ROOT, measure


def min_cpu_time(times, function):
    def once():
        start = time.process_time()
        function()
        return time.process_time() - start

    return min(once() for _ in range(times))


def row_by_row(judge, human, resamples):
    """Resample as the paper's supplement does, with one randrange and two look-ups a row."""
    generator, n, means = random.Random(1), len(judge), []
    for _ in range(resamples):
        correct = 0
        for _ in range(n):
            row = generator.randrange(n)
            correct += judge[row] == human[row]
        means.append(correct / n)
    means.sort()
    return means[int(0.025 * resamples)], means[int(0.975 * resamples)]


def main():
    samples = read_samples(read_folder(ROOT / "scores"))

    def verdicts(number):
        sample = samples[TABLE_SAMPLE[number]]
        each = (tables.verdicts(sample, voters) for voters in TABLE_SYSTEMS[number].values())
        return [([*own.values()], [sample.human[proof] >= 6 for proof in own]) for own in each]

    table1, table2 = verdicts(1), verdicts(2)

    def ours():
        for judge, human in table2:
            counts = confusion(judge, human)
            bootstrap_proportion_ci(counts.true_pass + counts.true_fail, counts.n, 2000)

    def with_scipy():
        for judge, human in table2:
            scipy.stats.bootstrap(
                (np.equal(judge, human),), np.mean, n_resamples=2000, method="percentile"
            )

    fast, library = min_cpu_time(9, ours), min_cpu_time(9, with_scipy)
    rows2 = min_cpu_time(2, lambda: [row_by_row(*pair, 2000) for pair in table2])
    rows = rows2 + min_cpu_time(2, lambda: [row_by_row(*pair, 1000) for pair in table1])
    with tempfile.TemporaryDirectory() as out:
        whole = min(measure("reproduce.py", "--all", "--out", out).cpu for _ in range(4))
    print(f"Table 2's eight intervals: {fast * 1000:.1f} ms")
    print(f"  scipy.stats.bootstrap: {library * 1000:.0f} ms, {library / fast:.0f} times as long")
    print(f"  row by row: {rows2:.1f} s, {rows2 / fast:.0f} times as long")
    print(f"reproduce.py --all: {whole:.2f} s")
    print(
        f"  Tables 1 and 2's intervals, row by row: {rows:.1f} s, {rows / whole:.1f} times as long"
    )


if __name__ == "__main__":
    main()
