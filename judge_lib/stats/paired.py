"""Whether two systems differ on the same proofs. All p-values are two-sided."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from judge_lib.stats import intervals
from judge_lib.stats.intervals import Interval, Observations, t_p_value, t_to_z_ratio, tango_ci

ALPHA = 0.05


class PairedDifference(NamedTuple):
    """A minus B on `n` proofs, of which `only_a` favour A and `only_b` favour B."""

    only_a: float
    only_b: float
    n: float
    design_effect: float
    degrees_of_freedom: float

    @property
    def estimate(self) -> float:
        """The mean of A minus B."""
        return (self.only_a - self.only_b) / self.n

    @property
    def p(self) -> float:
        """The score test's p-value. It is below 1 - level just where `interval` excludes 0."""
        variance = (self.only_a + self.only_b) * self.design_effect
        t = (self.only_a - self.only_b) / math.sqrt(variance) if variance else 0.0
        return t_p_value(t, self.degrees_of_freedom)

    def interval(self, level: float = 1 - ALPHA) -> Interval:
        """Return Tango's interval, on counts shrunk as for `intervals.rate`."""
        shrink = self.design_effect * t_to_z_ratio(level, self.degrees_of_freedom) ** 2
        return tango_ci(self.only_a / shrink, self.only_b / shrink, self.n / shrink, level)


def paired_difference(gains: Observations) -> PairedDifference:
    """Sum up A minus B, which is from -1 to 1 on each of one or more proofs."""
    gains = list(gains)
    problems = intervals.problem_totals(gains)
    only_a = math.fsum(gain * count for _, gain, count in gains if gain > 0)
    only_b = math.fsum(-gain * count for _, gain, count in gains if gain < 0)
    n, freedom = math.fsum(count for *_, count in gains), problems.total() - 1
    if not freedom:
        return PairedDifference(only_a, only_b, n, 1.0, math.inf)
    variance = (only_a + only_b) / n - ((only_a - only_b) / n) ** 2
    return PairedDifference(only_a, only_b, n, intervals.design_effect(problems, variance), freedom)


def margin_verdict(low: float, high: float, margin: float) -> str:
    """Say what an interval of A minus B shows about A, if a loss of `margin` is acceptable.

    >>> [margin_verdict(low, high, 0.05) for low, high in ((-0.04, 0.04), (0, 0.05), (-0.05, 0))]
    ['equivalent', 'not worse', 'not shown']
    """
    if low <= -margin:
        return "not shown"
    return "equivalent" if high < margin else "not worse"


def holm_p_values(p_values: Sequence[float]) -> list[float]:
    """Return Holm's (1979) step-down correction of a family of tests, in the order given.

    >>> holm_p_values([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    adjusted, floor = [0.0] * len(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
        adjusted[index] = floor
    return adjusted


def holm_confidence_levels(p_values: Sequence[float]) -> list[float]:
    """Return the level at which each interval excludes 0 just where Holm's test rejects.

    Holm's k-th smallest p-value of m is tested at ALPHA / (m - k + 1), until one is not rejected.

    >>> holm_confidence_levels([0.04, 0.001]), holm_confidence_levels([0.04, 0.03])
    ([0.95, 0.975], [0.975, 0.975])
    >>> holm_confidence_levels([0.001, 0.001])
    [0.975, 0.975]
    """
    level_of: dict[float, float] = {}  # Equal p-values get one level, so that order cannot matter.
    left = len(p_values)
    for p in sorted(p_values):
        level_of.setdefault(p, 1 - ALPHA / left)
        if p * left < ALPHA:
            left -= 1
    return [level_of[p] for p in p_values]


def mcnemar_exact_p(only_a: int, only_b: int) -> float:
    """Return McNemar's (1947) exact p, twice the smaller tail of Binomial(only_a + only_b, 1/2).

    It takes the proofs to be independent.

    >>> round(mcnemar_exact_p(2, 14), 4), mcnemar_exact_p(0, 0)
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
    return min(1.0, float(f"{p:.10g}"))  # The last digits vary with the C library.
