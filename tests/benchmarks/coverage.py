"""The coverage of the 95% intervals: python -m tests.benchmarks.coverage [SCORE_FOLDER]

A folder's problems are the population, and each trial samples a new benchmark from them. Each cell
gives the worst coverage over the systems that graded every proof, and the mean width of their
intervals in percentage points.
"""

import random
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean

from judge_lib.reports.study.loading import load_study, with_paper_panels
from judge_lib.stats import bootstrap
from judge_lib.stats.intervals import clustered_rate_ci
from judge_lib.stats.paired import paired_difference

TRIALS = 2000
PROBLEMS = (6, 12, 20, 30)


def paired_ci(observations):
    return paired_difference(observations).interval()


def plain_wilson_ci(observations):
    return clustered_rate_ci((None, value, count) for _, value, count in observations)


def bootstrap_by_proof_ci(observations):
    successes = sum(value * count for _, value, count in observations)
    n = sum(count for _, _, count in observations)
    return bootstrap.exact_bootstrap_proportion_ci(successes, n)


def bootstrap_by_problem_ci(observations):
    clusters = {}
    for problem, value, count in observations:
        clusters.setdefault(problem, []).extend([value] * count)
    return bootstrap.percentile_ci(bootstrap.cluster_bootstrap_means(list(clusters.values())))


def coverage_and_width(problems, values, interval_of, size):
    """Return the share of benchmarks whose interval holds the true mean, and their mean width."""
    by_problem = {problem: Counter() for problem in problems}
    for problem, value in zip(problems, values, strict=True):
        if value is not None:
            by_problem[problem][value] += 1
    population = list(by_problem.values())
    truth = fmean(value for value in values if value is not None)

    generator = random.Random(1)
    intervals = []
    for _ in range(TRIALS):
        benchmark = enumerate(generator.choices(population, k=size))
        observations = [(index, *cell) for index, counts in benchmark for cell in counts.items()]
        if observations:
            intervals.append(interval_of(observations))
    coverage = fmean(low <= truth <= high for low, high in intervals)
    return coverage, fmean(high - low for low, high in intervals)


def main(folder="scores"):
    study = load_study([Path(folder)])
    complete = [replace(system, repeats=()) for system in study.systems if all(system.given)]
    systems = with_paper_panels(replace(study, systems=complete)).systems

    # Each of these has a list for each system or pair, with a value or None for each proof.
    correct, false_passes, differences = [], [], []
    for system in systems:
        verdicts = list(zip(system.votes, study.human, strict=True))
        correct.append([None if vote is None else vote == human for vote, human in verdicts])
        false_passes.append([None if human else vote for vote, human in verdicts])
    for a, b in combinations(correct, 2):
        pairs = zip(a, b, strict=True)
        differences.append([None if None in pair else pair[0] - pair[1] for pair in pairs])

    rows = {
        "Agreement": (correct, clustered_rate_ci),
        "False-pass rate": (false_passes, clustered_rate_ci),
        "Pass rate": ([system.votes for system in systems], clustered_rate_ci),
        "Paired difference": (differences, paired_ci),
        "Agreement, plain Wilson": (correct, plain_wilson_ci),
        "Agreement, bootstrap by proof": (correct, bootstrap_by_proof_ci),
        "Agreement, bootstrap by problem": (correct, bootstrap_by_problem_ci),
    }
    print(f"{'Problems':<32}" + "".join(f"{size:>12}" for size in PROBLEMS))
    for name, (columns, interval_of) in rows.items():
        if not columns:
            continue
        line = f"{name:<32}"
        for size in PROBLEMS:
            results = [coverage_and_width(study.problems, v, interval_of, size) for v in columns]
            worst = min(coverage for coverage, _ in results)
            width = fmean(width for _, width in results)
            line += f"{worst:>8.1%};{width * 100:>3.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
