"""The cluster bootstrap by problem, which the referee's major comment 1 asks for.

Each resample takes whole problems, with all their proofs, because a judge's errors on the proofs
of one problem are correlated.
"""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from judge_lib.paper.samples import PaperSample, non_missing
from judge_lib.stats.bootstrap import RESAMPLES, cluster_bootstrap_means, percentile_ci
from judge_lib.stats.intervals import Interval

T = TypeVar("T")
Resampled = Sequence[float | None]  # a statistic of each resample, or None where it is undefined

BOOTSTRAP_NOTE = f"The bootstrap by problem takes {RESAMPLES:,} resamples of whole problems."


def clusters(sample: PaperSample, values: Mapping[int, T]) -> list[list[T]]:
    """Return some proofs' values grouped by problem, or no groups if a proof has no problem id."""
    groups: dict[str, list[T]] = {}
    for proof, value in values.items():
        if proof not in sample.problem_of:
            return []
        groups.setdefault(sample.problem_of[proof], []).append(value)
    # They are sorted by name, so that the order of a file's rows cannot change a resample.
    return [groups[problem] for problem in sorted(groups)]


def resampled_ci(resampled: Resampled) -> Interval | None:
    """Return the percentile interval, or None if it has no width, which would imply certainty."""
    defined = non_missing(resampled)
    if len(defined) < 2:
        return None
    low, high = percentile_ci(defined)
    return Interval(low, high) if low < high else None


def cluster_bootstrap_ci(sample: PaperSample, values: Mapping[int, int]) -> Interval | None:
    """Return the interval of the mean of some proofs' values."""
    return resampled_ci(cluster_bootstrap_means(clusters(sample, values)))


def difference(a: float | None, b: float | None) -> float | None:
    """Return a minus b, or None if either is undefined."""
    return None if a is None or b is None else a - b


def difference_ci(a: Resampled, b: Resampled) -> Interval | None:
    """Return the paired interval of A minus B, given both statistics on the same resamples."""
    return resampled_ci([difference(x, y) for x, y in zip(a, b, strict=True)])
