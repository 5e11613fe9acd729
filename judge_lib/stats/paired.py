"""Tests of whether two systems differ on the same instances. All p-values are two-sided."""

import math
from collections.abc import Sequence
from operator import add

from judge_lib.stats.intervals import Interval

_MAX_EXACT_STEPS = 1_000_000


def mcnemar(only_a: int, only_b: int) -> float:
    """Exact McNemar: twice the smaller tail of Binomial(only_a + only_b, 1/2).

    It takes the instances to be independent.

    >>> round(mcnemar(2, 14), 4), mcnemar(0, 0)
    (0.0042, 1.0)
    """
    n, fewer = only_a + only_b, min(only_a, only_b)
    # The tail's largest term is found in log space, because 0.5 ** n is 0 past n = 1,074.
    log_choices = math.lgamma(n + 1) - math.lgamma(fewer + 1) - math.lgamma(n - fewer + 1)
    tail, term = 0.0, 1.0
    for k in range(fewer, -1, -1):
        tail += term
        term *= k / (n - k + 1)
    p = 2 * tail * math.exp(log_choices - n * math.log(2))
    return min(1.0, float(f"{p:.10g}"))  # the last digits vary with the C library


def sign_flip(differences: Sequence[int]) -> float:
    """The share of ways to flip the clusters' signs whose sum is as far from 0 as the real one.

    Exact, by counting subset sums, up to a million steps; after that the sum is taken as normal.

    >>> sign_flip([1, 2, 3]), sign_flip([1, -1, 0])
    (0.25, 1.0)
    """
    sizes = sorted(abs(difference) for difference in differences if difference)
    observed, total = abs(sum(differences)), sum(sizes)
    if not observed:
        return 1.0
    # A sum is at least `observed` when the clusters flipped to minus add up to at most `room`.
    room = (total - observed) // 2
    if len(sizes) * room > _MAX_EXACT_STEPS:
        spread = math.sqrt(2 * sum(size * size for size in sizes))
        return math.erfc(max(observed - math.gcd(*sizes), 0) / spread)
    ways = [1] + [0] * room
    for size in sizes:
        ways[size:] = map(add, ways[size:], ways[:])
    return min(1.0, 2 * sum(ways) / (1 << len(sizes)))


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's step-down correction for a family of tests, in the order given.

    >>> holm([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    adjusted, floor = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted


def within_margin(interval: Interval, margin: float) -> str:
    """What the 90% interval of A minus B shows about A: two one-sided tests at 5%.

    >>> [within_margin(Interval(*ends), 0.05) for ends in [(-0.04, 0.04), (0, 0.09), (-0.06, 0)]]
    ['equivalent', 'not worse', 'not shown']
    """
    if interval.low <= -margin:
        return "not shown"
    return "equivalent" if interval.high < margin else "not worse"
