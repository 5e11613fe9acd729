"""The one interval that reports show, which allows for errors that cluster by problem.

    rate                 a share of the proofs, with its interval
    design_effect        how much less the proofs tell us for coming from few problems
    wilson, tango        the score intervals of a rate, and of a difference of paired rates
    t_tail, t_critical   Student's t

`paired.difference` gives the interval of a difference, with its test.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

# The least correlation that a rate assumes between proofs of one problem. A sample of problems
# often lacks the one that holds most errors, and then looks steadier than it is. This value was
# chosen on the paper's data.
MIN_INTRACLASS_CORRELATION = 0.25
# A problem, a value, and how many of the problem's proofs have that value.
Observations = Iterable[tuple[Hashable, float, float]]


@dataclass(eq=False)
class IdenticalProblems:
    """Several problems whose proofs have the same values. A tally may count them together."""

    problems: int


class Interval(NamedTuple):
    """The two ends of a confidence interval."""

    low: float
    high: float


def clustered_rate_ci(tally: Observations, level: float = 0.95) -> Interval | None:
    """Return the interval of the mean of values from 0 to 1, or None if there are none.

    It is Wilson's, on counts shrunk by the design effect and by Student's t over the problems. With
    one problem, or without problem ids, it is plain Wilson's.

    >>> [round(end, 4) for end in clustered_rate_ci([(None, 1, 81), (None, 0, 182)])]
    [0.2553, 0.3662]
    """
    problems = problem_totals(tally)
    hits, n = _sums(problems)
    if problems.total() < 2:
        return wilson_ci(hits, n, level)
    effect = design_effect(problems, hits / n * (1 - hits / n), MIN_INTRACLASS_CORRELATION)
    shrink = effect * t_to_z_ratio(level, problems.total() - 1) ** 2
    return wilson_ci(hits / shrink, n / shrink, level)


def problem_totals(tally: Observations) -> Counter[tuple[float, float]]:
    """Count the problems by their sum of values and their number of proofs."""
    totals: dict[Hashable, float] = defaultdict(float)
    sizes: dict[Hashable, float] = defaultdict(float)
    for problem, value, count in tally:
        totals[problem] += value * count
        sizes[problem] += count
    problems = Counter[tuple[float, float]]()
    for problem, size in sizes.items():
        times = problem.problems if isinstance(problem, IdenticalProblems) else 1
        if size:
            problems[totals[problem] / times, size / times] += times
    return problems


def _sums(problems: Mapping[tuple[float, float], int]) -> tuple[float, float]:
    """Return the sum of all the values, and the number of proofs."""
    hits = math.fsum(total * times for (total, _), times in problems.items())
    return hits, math.fsum(size * times for (_, size), times in problems.items())


def design_effect(
    problems: Mapping[tuple[float, float], int], variance: float, correlation: float = 0.0
) -> float:
    """Return a mean's jackknife variance over problems, divided by that of independent proofs.

    This is Kish's (1965) design effect. `variance` is that of one proof. The result is at least
    what `correlation` would cause.
    """
    hits, n = _sums(problems)
    jackknife = math.fsum(
        times * ((total - hits / n * size) / (n - size)) ** 2
        for (total, size), times in problems.items()
    )
    squares = math.fsum(times * size * size for (_, size), times in problems.items())
    floor = 1 + correlation * (squares / n - 1)
    return max(n * jackknife / variance if variance > 1e-12 else 1.0, floor)


def wilson_ci(hits: float, n: float, level: float = 0.95) -> Interval | None:
    """Return Wilson's (1927) score interval for a proportion, which never has zero width."""
    if not n:
        return None
    z = t_critical(level, math.inf)
    centre = (hits + z * z / 2) / (n + z * z)
    half = z * math.sqrt(max(hits * (n - hits) / n, 0) + z * z / 4) / (n + z * z)
    low = centre - half if hits > 0 else 0.0
    high = centre + half if hits < n else 1.0
    return Interval(low, high)


def tango_ci(only_a: float, only_b: float, n: float, level: float = 0.95) -> Interval:
    """Return Tango's (1998) score interval for a difference of paired proportions, A minus B.

    Of `n` pairs, `only_a` are successes for A alone and `only_b` for B alone.

    >>> [round(end, 3) for end in tango_ci(0, 0, 12, 0.90)]
    [-0.184, 0.184]
    """
    z = t_critical(level, math.inf)

    def rejected(delta: float) -> bool:
        # `share` is the likeliest rate of `only_b`, were the difference `delta`.
        linear = (2 * n - only_a + only_b) * delta - only_a - only_b
        root = math.sqrt(max(linear * linear + 8 * n * only_b * delta * (1 - delta), 0))
        share = (root - linear) / (4 * n)
        return (only_a - only_b - n * delta) ** 2 > z * z * n * (2 * share + delta * (1 - delta))

    estimate = (only_a - only_b) / n
    return Interval(_boundary(rejected, estimate, -1.0), _boundary(rejected, estimate, 1.0))


def t_p_value(t: float, freedom: float) -> float:
    """Return P(|T| > |t|) for Student's T. Degrees of freedom are whole, or `math.inf`.

    >>> round(t_p_value(2.228, 10), 4), round(t_p_value(1.96, math.inf), 4)
    (0.05, 0.05)
    """
    if freedom > 200:  # This normal approximation is then good to five decimals.
        z = abs(t) * (1 - 1 / (4 * freedom)) / math.sqrt(1 + t * t / (2 * freedom))
        return math.erfc(z / math.sqrt(2))
    # The finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
    angle, odd = math.atan(abs(t) / math.sqrt(freedom)), int(freedom) % 2
    cosine = math.cos(angle)
    series, term = 0.0, cosine if odd else 1.0
    for power in range(odd, int(freedom) - 1, 2):
        series += term
        term *= cosine * cosine * (power + 1) / (power + 2)
    area = math.sin(angle) * series
    return max(0.0, 1 - (2 / math.pi * (angle + area) if odd else area))


@cache
def t_critical(level: float, freedom: float) -> float:
    """Return the t with P(|T| < t) = `level`.

    >>> round(t_critical(0.95, 1), 3), round(t_critical(0.95, 10), 3)
    (12.706, 2.228)
    """
    if freedom == math.inf:
        return NormalDist().inv_cdf((1 + level) / 2)
    # The search is over angles, since t itself has no upper bound.
    return math.tan(
        _boundary(lambda a: t_p_value(math.tan(a), freedom) < 1 - level, 0, math.pi / 2)
    )


def t_to_z_ratio(level: float, freedom: float) -> float:
    """Return how many times wider an interval is with Student's t than with the normal."""
    return t_critical(level, freedom) / t_critical(level, math.inf)


def _boundary(is_outside: Callable[[float], bool], inside: float, outside: float) -> float:
    """Find by bisection where `is_outside` turns true."""
    for _ in range(45):
        middle = (inside + outside) / 2
        if is_outside(middle):
            outside = middle
        else:
            inside = middle
    return inside
