"""The bootstrap by problem, which the referee's major comment 1 asks for.

It is the cluster bootstrap: each resample draws whole problems, with all their proofs. That allows
for a judge's errors falling together on a few problems.
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from judge_lib.render.table import Column
from judge_lib.reports.study.systems import Study, System
from judge_lib.stats.bootstrap import RESAMPLES, cluster_bootstrap_means, percentile_ci
from judge_lib.stats.intervals import Interval

T = TypeVar("T")
Draws = Sequence[float | None]  # A statistic of each resample, or None where it is undefined.

BOOTSTRAP = Column("cluster", "Bootstrap by problem", interval=True)
ABOUT_BOOTSTRAP = f"The bootstrap draws {RESAMPLES:,} resamples of whole problems."


def by_problem(study: Study, values: Mapping[int, T]) -> list[list[T]]:
    """Group the values of some rows by problem. There are no groups unless each has a problem."""
    problem_of = study.label("problem_id")
    groups: dict[str, list[T]] = {}
    for row, value in values.items():
        groups.setdefault(problem_of[row], []).append(value)
    if "" in groups:
        return []
    # They are sorted by name, so that the order of a file's rows cannot change a resample.
    return [groups[problem] for problem in sorted(groups)]


def interval_of(draws: Draws) -> Interval | None:
    """Return the percentile interval, or None if it has no width, which would look certain."""
    defined = [draw for draw in draws if draw is not None]
    if len(defined) < 2:
        return None
    low, high = percentile_ci(defined)
    return Interval(low, high) if low < high else None


def mean_interval(study: Study, values: Mapping[int, int]) -> Interval | None:
    """Return the interval of the mean of some rows' values."""
    return interval_of(cluster_bootstrap_means(by_problem(study, values)))


def minus(a: Draws, b: Draws) -> Draws:
    """Return the difference of two statistics in each resample."""
    differences: list[float | None] = []
    for x, y in zip(a, b, strict=True):
        if x is None or y is None:
            differences.append(None)
        else:
            differences.append(x - y)
    return differences


def votes_of(system: System) -> dict[int, bool]:
    """Return a system's verdict on each row that it decided."""
    return {row: vote for row, vote in enumerate(system.votes) if vote is not None}


def is_right(study: Study, system: System) -> dict[int, bool]:
    """Return whether each of a system's verdicts is the human's."""
    human = study.human
    return {row: vote == human[row] for row, vote in votes_of(system).items()}


def agreement_gap(study: Study, a: System, b: System) -> Interval | None:
    """Return the interval of A's agreement minus B's, on the proofs that both decided."""
    right_a = is_right(study, a)
    right_b = is_right(study, b)
    gains = {row: right_a[row] - right_b[row] for row in right_a if row in right_b}
    return mean_interval(study, gains)


def precision_draws(study: Study, system: System) -> Draws:
    """Return a system's precision in each resample: the share that is right, of its passes."""
    # Every problem is kept, even with no pass, so that two systems' resamples are paired.
    problems = by_problem(study, {row: row for row in range(len(study.ids))})
    right = is_right(study, system)
    passes = []
    for rows in problems:
        passes.append([right[row] for row in rows if system.votes[row]])
    return cluster_bootstrap_means(passes)
