"""How often the 95% interval covers: python -m tests.benchmarks.coverage [SCORE_FOLDER]

A folder's problems stand for all problems, and each trial draws a new benchmark from them. Each
cell is the worst coverage over the systems that graded every proof, and the mean width in points.
"""

import random
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from statistics import fmean

from judge_lib.reports.study.loading import load_study, with_paper_panels
from judge_lib.stats.intervals import clustered_rate_ci
from judge_lib.stats.paired import paired_difference

TRIALS = 2000
PROBLEMS = (6, 12, 20, 30)


def plain_wilson(tally):
    return clustered_rate_ci((None, value, count) for _, value, count in tally)


def paired(tally):
    return paired_difference(tally).interval()


def coverage(problems, values, interval_of, size):
    """The share of benchmarks whose interval holds the true mean, and their mean width."""
    by_problem = {problem: Counter() for problem in problems}
    for problem, value in zip(problems, values, strict=True):
        if value is not None:
            by_problem[problem][value] += 1
    truth, population = fmean(v for v in values if v is not None), list(by_problem.values())
    generator, intervals = random.Random(1), []
    for _ in range(TRIALS):
        drawn = enumerate(generator.choices(population, k=size))
        if tally := [(draw, *cell) for draw, counts in drawn for cell in counts.items()]:
            intervals.append(interval_of(tally))
    covered = fmean(low <= truth <= high for low, high in intervals)
    return covered, fmean(high - low for low, high in intervals)


def main(folder="scores"):
    study = load_study([Path(folder)])
    whole = [replace(system, repeats=()) for system in study.systems if all(system.given)]
    systems = with_paper_panels(replace(study, systems=whole)).systems
    verdicts = [list(zip(system.votes, study.human, strict=True)) for system in systems]
    right = [[None if v is None else v == human for v, human in own] for own in verdicts]
    gains = [
        [None if None in pair else pair[0] - pair[1] for pair in zip(a, b, strict=True)]
        for a, b in combinations(right, 2)
    ]
    rows = {
        "Agreement": (right, clustered_rate_ci),
        "False-pass rate": (
            [[None if h else v for v, h in own] for own in verdicts],
            clustered_rate_ci,
        ),
        "Pass rate": ([system.votes for system in systems], clustered_rate_ci),
        "Paired difference": (gains, paired),
        "Agreement, by plain Wilson": (right, plain_wilson),
    }
    print(f"{'Problems':<28}" + "".join(f"{size:>12}" for size in PROBLEMS))
    for name, (columns, interval_of) in rows.items():
        line = f"{name:<28}"
        for size in PROBLEMS if columns else ():
            found = [coverage(study.problems, values, interval_of, size) for values in columns]
            line += f"{min(found)[0]:>8.1%};{fmean(width for _, width in found) * 100:>3.0f}"
        print(line, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
