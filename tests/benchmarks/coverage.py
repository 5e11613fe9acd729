"""How often the 95% interval by problem covers: python -m tests.benchmarks.coverage

The benchmark's 30 problems stand for all problems, and each trial draws a new benchmark from them.
"""

import random

from judge_lib.data.scores import read_folder
from judge_lib.paper.runs import ALL_THREE, Paper
from judge_lib.stats.bootstrap import cluster_interval
from judge_lib.stats.intervals import wilson
from tests.benchmarks.harness import ROOT

TRIALS = 2000


def main():
    paper, generator = Paper(read_folder(ROOT / "scores")), random.Random(1)
    hits, sizes = paper.truth.cluster_totals(paper.system(ALL_THREE, "all").correct(paper.truth))
    truth, problems = sum(hits) / sum(sizes), list(zip(hits, sizes, strict=True))
    for count in (6, 12, 20, 30):
        by_problem = by_instance = 0
        for _ in range(TRIALS):
            drawn_hits, drawn_sizes = zip(*generator.choices(problems, k=count), strict=True)
            low, high = cluster_interval(drawn_hits, drawn_sizes)
            by_problem += low <= truth <= high
            low, high = wilson(sum(drawn_hits), sum(drawn_sizes))
            by_instance += low <= truth <= high
        print(f"{count} problems: {by_problem / TRIALS:.0%}; Wilson {by_instance / TRIALS:.0%}")


if __name__ == "__main__":
    main()
