"""Confidence intervals for rates, clustered by problem.

A judge's errors on proofs of the same problem are correlated, so n proofs carry less information
than n independent ones. `clustered_rate_ci` therefore computes Wilson's interval at the effective
sample size, which is n divided by the `design_effect` (Kish, 1965; Korn and Graubard, 1998).
`paired.paired_difference` does the same with `tango_ci` for the difference between two systems.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

# A floor on the correlation between proofs of one problem. A small sample of problems often lacks
# the one that holds most errors, and then underestimates the variance. This value was chosen on
# the paper's data.
MIN_INTRACLASS_CORRELATION = 0.25
# Triples of a problem, a value, and how many of the problem's proofs have that value.
# They are unrelated to `rates.Observation`, which is one proof of a spot check.
Observations = Iterable[tuple[Hashable, float, float]]
# How many problems have each pair of (sum of values, number of proofs).
ProblemTotals = Mapping[tuple[float, float], int]


@dataclass(eq=False)
class IdenticalProblems:
    """One key in `Observations` for several problems whose proofs have the same values.

    The counts under this key are summed over those problems. Merging them saves time when there
    are thousands.
    """

    problems: int


class Interval(NamedTuple):
    """The two ends of a confidence interval."""

    low: float
    high: float


def clustered_rate_ci(observations: Observations, level: float = 0.95) -> Interval | None:
    """Return the interval of the mean of values from 0 to 1, or None if there are none.

    It is Wilson's interval at the effective sample size. That size is reduced further by (t / z)^2,
    because the variance is estimated from few problems. With one problem, or without problem ids,
    the result is plain Wilson's.

    >>> [round(end, 4) for end in clustered_rate_ci([(None, 1, 81), (None, 0, 182)])]
    [0.2553, 0.3662]
    """
    problems = problem_totals(observations)
    successes, n = _total_and_size(problems)
    if problems.total() < 2:
        return wilson_ci(successes, n, level)
    rate = successes / n
    effect = design_effect(problems, rate * (1 - rate), MIN_INTRACLASS_CORRELATION)
    inflation = effect * t_to_z_ratio(level, problems.total() - 1) ** 2
    return wilson_ci(successes / inflation, n / inflation, level)


def problem_totals(observations: Observations) -> Counter[tuple[float, float]]:
    """Return how many problems have each pair of (sum of values, number of proofs)."""
    totals: dict[Hashable, float] = defaultdict(float)
    sizes: dict[Hashable, float] = defaultdict(float)
    for problem, value, count in observations:
        totals[problem] += value * count
        sizes[problem] += count
    problems = Counter[tuple[float, float]]()
    for problem, size in sizes.items():
        times = problem.problems if isinstance(problem, IdenticalProblems) else 1
        if size:
            problems[totals[problem] / times, size / times] += times
    return problems


def _total_and_size(problems: ProblemTotals) -> tuple[float, float]:
    """Return the sum of all the values, and the number of proofs."""
    grand_total = math.fsum(total * times for (total, _), times in problems.items())
    n = math.fsum(size * times for (_, size), times in problems.items())
    return grand_total, n


def design_effect(problems: ProblemTotals, variance: float, min_correlation: float = 0.0) -> float:
    """Return the variance of a clustered mean, divided by its variance under independence.

    This is Kish's (1965) design effect. The clustered variance is the leave-one-problem-out
    jackknife's, and `variance` is that of a single proof. The result is at least the design effect
    of an intraclass correlation of `min_correlation`.
    """
    grand_total, n = _total_and_size(problems)
    jackknife = math.fsum(
        times * ((total - grand_total / n * size) / (n - size)) ** 2
        for (total, size), times in problems.items()
    )
    squared_sizes = math.fsum(times * size * size for (_, size), times in problems.items())
    floor = 1 + min_correlation * (squared_sizes / n - 1)
    estimate = n * jackknife / variance if variance > 1e-12 else 1.0
    return max(estimate, floor)


def wilson_ci(successes: float, n: float, level: float = 0.95) -> Interval | None:
    """Return Wilson's (1927) score interval for a proportion, or None if n is 0."""
    if not n:
        return None
    z = t_critical(level, math.inf)
    centre = (successes + z * z / 2) / (n + z * z)
    half_width = z * math.sqrt(max(successes * (n - successes) / n, 0) + z * z / 4) / (n + z * z)
    low = centre - half_width if successes > 0 else 0.0
    high = centre + half_width if successes < n else 1.0
    return Interval(low, high)


def tango_ci(only_a: float, only_b: float, n: float, level: float = 0.95) -> Interval:
    """Return Tango's (1998) score interval for a difference of paired proportions, A minus B.

    Of `n` pairs, `only_a` are successes for A alone and `only_b` for B alone.

    >>> [round(end, 3) for end in tango_ci(0, 0, 12, 0.90)]
    [-0.184, 0.184]
    """
    z = t_critical(level, math.inf)

    def is_rejected(delta: float) -> bool:
        # `p_b` is the maximum-likelihood rate of `only_b`, given that the difference is `delta`.
        linear = (2 * n - only_a + only_b) * delta - only_a - only_b
        root = math.sqrt(max(linear * linear + 8 * n * only_b * delta * (1 - delta), 0))
        p_b = (root - linear) / (4 * n)
        return (only_a - only_b - n * delta) ** 2 > z * z * n * (2 * p_b + delta * (1 - delta))

    estimate = (only_a - only_b) / n
    return Interval(_boundary(is_rejected, estimate, -1.0), _boundary(is_rejected, estimate, 1.0))


def t_p_value(t: float, df: float) -> float:
    """Return the two-sided p-value of Student's t, for whole degrees of freedom or `math.inf`.

    >>> round(t_p_value(2.228, 10), 4), round(t_p_value(1.96, math.inf), 4)
    (0.05, 0.05)
    """
    if df > 200:  # This normal approximation is then good to five decimals.
        z = abs(t) * (1 - 1 / (4 * df)) / math.sqrt(1 + t * t / (2 * df))
        return math.erfc(z / math.sqrt(2))
    # The finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
    angle = math.atan(abs(t) / math.sqrt(df))
    odd = int(df) % 2
    cosine = math.cos(angle)
    series = 0.0
    term = cosine if odd else 1.0
    for power in range(odd, int(df) - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    area = math.sin(angle) * series
    inside = 2 / math.pi * (angle + area) if odd else area
    return max(0.0, 1 - inside)


@cache
def t_critical(level: float, df: float) -> float:
    """Return the t with P(|T| < t) = `level`, for Student's T with `df` degrees of freedom.

    >>> round(t_critical(0.95, 1), 3), round(t_critical(0.95, 10), 3)
    (12.706, 2.228)
    """
    if df == math.inf:
        return NormalDist().inv_cdf((1 + level) / 2)

    # The search is over arctan(t), since t itself has no upper bound.
    def is_too_large(angle: float) -> bool:
        return t_p_value(math.tan(angle), df) < 1 - level

    return math.tan(_boundary(is_too_large, 0, math.pi / 2))


def t_to_z_ratio(level: float, df: float) -> float:
    """Return how many times wider an interval is with Student's t than with the normal."""
    return t_critical(level, df) / t_critical(level, math.inf)


def _boundary(is_outside: Callable[[float], bool], inside: float, outside: float) -> float:
    """Return the point between `inside` and `outside` where `is_outside` turns true (bisection)."""
    for _ in range(45):
        middle = (inside + outside) / 2
        if is_outside(middle):
            outside = middle
        else:
            inside = middle
    return inside
