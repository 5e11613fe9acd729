"""Confidence intervals in closed form. The resampled ones are in `bootstrap`."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

from judge_lib.stats.agreement import standard_deviation


class Interval(NamedTuple):
    low: float
    high: float

    def overlaps(self, other: "Interval") -> bool:
        return self.low <= other.high and other.low <= self.high

    def widened(self, other: "Interval | None") -> "Interval":
        """The lower of the two low ends and the higher of the two high ends."""
        if other is None:
            return self
        return Interval(min(self.low, other.low), max(self.high, other.high))

    def clipped(self, low: float, high: float) -> "Interval":
        return Interval(max(self.low, low), min(self.high, high))


def unless_a_point(interval: Interval | None) -> Interval | None:
    """Data that never varied give an interval of no width, which is no sign of certainty."""
    return interval if interval and interval.low < interval.high else None


def wilson(hits: float, n: int, level: float = 0.95) -> Interval | None:
    """Wilson's score interval for a proportion. Unlike a bootstrap, it never has zero width.

    >>> [round(end, 4) for end in wilson(81, 263)]
    [0.2553, 0.3662]
    """
    if not n:
        return None
    z = _normal_critical(level)
    centre = (hits + z * z / 2) / (n + z * z)
    half = z * math.sqrt(max(hits * (n - hits) / n, 0) + z * z / 4) / (n + z * z)
    return Interval(centre - half, centre + half).clipped(0.0, 1.0)


def tango(only_a: float, only_b: float, n: int, level: float = 0.95) -> Interval:
    """Tango's score interval for a difference of paired proportions, A minus B.

    Of `n` pairs, `only_a` are successes for A alone and `only_b` for B alone.

    >>> [round(end, 3) for end in tango(0, 0, 12, 0.90)]
    [-0.184, 0.184]
    """
    z = _normal_critical(level)

    def rejected(delta: float) -> bool:
        # `share` is the likeliest rate of `only_b`, were the difference `delta`.
        linear = (2 * n - only_a + only_b) * delta - only_a - only_b
        root = math.sqrt(max(linear * linear + 8 * n * only_b * delta * (1 - delta), 0))
        share = (root - linear) / (4 * n)
        return (only_a - only_b - n * delta) ** 2 > z * z * n * (2 * share + delta * (1 - delta))

    estimate = (only_a - only_b) / n
    return Interval(_boundary(rejected, estimate, -1.0), _boundary(rejected, estimate, 1.0))


def cluster_robust(
    estimate: float, totals: Sequence[float], sizes: Sequence[int], level: float = 0.95
) -> Interval:
    """The sandwich t interval of a statistic that is, to first order, a mean over instances.

    `totals` holds each cluster's sum of the terms of that mean, and `sizes` its instances.
    """
    n, clusters = sum(sizes), len(sizes)
    centre = math.fsum(totals) / n
    squares = math.fsum([(t - centre * size) ** 2 for t, size in zip(totals, sizes, strict=True)])
    half = t_critical(level, clusters - 1) * math.sqrt(squares * clusters / (clusters - 1)) / n
    return Interval(estimate - half, estimate + half)


def sum_of_means(groups: Sequence[Sequence[float]], level: float = 0.95) -> Interval | None:
    """Welch's t interval for the sum of the groups' means; None unless each has two values.

    >>> [round(end, 2) for end in sum_of_means([[1, 2, 3]])]
    [-0.48, 4.48]
    """
    if not groups or min(map(len, groups)) < 2:
        return None
    total = math.fsum(math.fsum(group) / len(group) for group in groups)
    parts = [((standard_deviation(group) or 0) ** 2 / len(group), len(group)) for group in groups]
    variance = math.fsum(part for part, _ in parts)
    if not variance:
        return Interval(total, total)
    freedom = variance**2 / math.fsum(part**2 / (size - 1) for part, size in parts)
    half = t_critical(level, int(freedom + 1e-9)) * math.sqrt(variance)
    return Interval(total - half, total + half)


@cache
def t_critical(level: float, freedom: int) -> float:
    """The t with P(|T| < t) = `level`, for Student's T.

    >>> round(t_critical(0.95, 1), 3), round(t_critical(0.95, 10), 3)
    (12.706, 2.228)
    """
    if freedom > 200:  # Fisher's expansion, by now good to four decimals
        z = _normal_critical(level)
        return z + (z**3 + z) / (4 * freedom)

    def beyond(angle: float) -> bool:
        # The finite series for whole degrees of freedom, in angle = atan(t / sqrt(freedom)).
        odd, cosine = freedom % 2, math.cos(angle)
        series, term = 0.0, cosine if odd else 1.0
        for power in range(odd, freedom - 1, 2):
            series += term
            term *= cosine * cosine * (power + 1) / (power + 2)
        area = math.sin(angle) * series
        return (2 / math.pi * (angle + area) if odd else area) > level

    return math.sqrt(freedom) * math.tan(_boundary(beyond, 0.0, math.pi / 2))


def _normal_critical(level: float) -> float:
    return NormalDist().inv_cdf((1 + level) / 2)


def _boundary(is_outside: Callable[[float], bool], inside: float, outside: float) -> float:
    """Where `is_outside` turns true, by bisection."""
    for _ in range(45):
        middle = (inside + outside) / 2
        if is_outside(middle):
            outside = middle
        else:
            inside = middle
    return inside
