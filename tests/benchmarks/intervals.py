"""The bootstrap against SciPy and against resampling rows: python -m tests.benchmarks.intervals"""

import tempfile

import numpy as np
import scipy.stats

from judge_lib.data.scores import read_folder
from judge_lib.paper.runs import FULL_SYSTEMS, VALIDATION_SYSTEMS, Paper
from judge_lib.stats.agreement import Confusion
from judge_lib.stats.bootstrap import bootstrap_proportion
from tests.benchmarks.harness import ROOT, best_of, measure
from tests.plain import bootstrap_agreement


def main():
    paper = Paper(read_folder(ROOT / "scores"))

    def verdicts(names, sample):
        decisions = (paper.system(name, sample).decisions for name in names)
        return [(list(own.values()), [paper.truth.passes[row] for row in own]) for own in decisions]

    table1, table2 = verdicts(VALIDATION_SYSTEMS, "validation"), verdicts(FULL_SYSTEMS, "all")

    def ours():
        for judge, human in table2:
            counts = Confusion.of(zip(judge, human, strict=True))
            bootstrap_proportion(counts.agreed, counts.n, 2000)

    def with_scipy():
        for judge, human in table2:
            scipy.stats.bootstrap(
                (np.equal(judge, human),), np.mean, n_resamples=2000, method="percentile"
            )

    fast, library = best_of(9, ours), best_of(9, with_scipy)
    rows2 = best_of(2, lambda: [bootstrap_agreement(*pair, 2000) for pair in table2])
    rows1 = best_of(2, lambda: [bootstrap_agreement(*pair, 1000) for pair in table1])
    with tempfile.TemporaryDirectory() as out:
        whole = min(measure("reproduce.py", "--all", "--out", out).seconds for _ in range(3))
    print(f"Table 2's eight intervals: {fast * 1000:.1f} ms")
    print(f"  scipy.stats.bootstrap: {library * 1000:.0f} ms, {library / fast:.0f} times as long")
    print(f"  row by row: {rows2:.1f} s, {rows2 / fast:.0f} times as long")
    print(f"reproduce.py --all: {whole:.2f} s")
    rows = rows1 + rows2
    print(
        f"  intervals of Tables 1 and 2, row by row: {rows:.1f} s, {rows / whole:.1f} times as long"
    )


if __name__ == "__main__":
    main()
