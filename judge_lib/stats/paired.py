"""Paired tests of two systems on the same proofs. All p-values are two-sided."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from judge_lib.stats import intervals
from judge_lib.stats.intervals import Interval, Observations, t_p_value, t_to_z_ratio, tango_ci

ALPHA = 0.05  # the significance level


class PairedDifference(NamedTuple):
    """The difference A minus B on `n` proofs, of which `only_a` favour A and `only_b` favour B."""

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
        """The p-value of McNemar's score test, clustered by problem.

        It is below 1 - level exactly when `interval(level)` excludes 0.
        """
        variance = (self.only_a + self.only_b) * self.design_effect
        t = (self.only_a - self.only_b) / math.sqrt(variance) if variance else 0.0
        return t_p_value(t, self.degrees_of_freedom)

    def interval(self, level: float = 1 - ALPHA) -> Interval:
        """Return Tango's interval at the effective sample size, as in `clustered_rate_ci`."""
        inflation = self.design_effect * t_to_z_ratio(level, self.degrees_of_freedom) ** 2
        return tango_ci(self.only_a / inflation, self.only_b / inflation, self.n / inflation, level)


def paired_difference(differences: Observations) -> PairedDifference:
    """Return the mean of A minus B, given its value from -1 to 1 on each of one or more proofs."""
    differences = list(differences)
    only_a = math.fsum(value * count for _, value, count in differences if value > 0)
    only_b = math.fsum(-value * count for _, value, count in differences if value < 0)
    n = math.fsum(count for *_, count in differences)

    problems = intervals.problem_totals(differences)
    if problems.total() == 1:  # There is nothing to cluster by, so proofs count as independent.
        return PairedDifference(only_a, only_b, n, 1.0, math.inf)
    variance = (only_a + only_b) / n - ((only_a - only_b) / n) ** 2
    effect = intervals.design_effect(problems, variance)
    return PairedDifference(only_a, only_b, n, effect, problems.total() - 1)


def margin_verdict(low: float, high: float, margin: float) -> str:
    """Return what an interval of A minus B shows about A, if a loss of `margin` is acceptable.

    The three results are values in CSV and JSON files: "equivalent", "not worse" (non-inferior)
    and "not shown" (inconclusive, or inferior).

    >>> [margin_verdict(low, high, 0.05) for low, high in ((-0.04, 0.04), (0, 0.05), (-0.05, 0))]
    ['equivalent', 'not worse', 'not shown']
    """
    if low <= -margin:
        return "not shown"
    return "equivalent" if high < margin else "not worse"


def holm_p_values(p_values: Sequence[float]) -> list[float]:
    """Return a family's p-values after Holm's (1979) step-down correction, in the order given.

    >>> holm_p_values([0.04, 0.01, 0.03])
    [0.06, 0.03, 0.06]
    """
    adjusted = [0.0] * len(p_values)
    running_max = 0.0
    ascending = sorted(range(len(p_values)), key=p_values.__getitem__)
    for rank, index in enumerate(ascending):
        running_max = max(running_max, (len(p_values) - rank) * p_values[index])
        adjusted[index] = min(1.0, running_max)
    return adjusted


def holm_confidence_levels(p_values: Sequence[float]) -> list[float]:
    """Return the level at which each test's interval excludes 0 exactly when Holm's method rejects.

    Holm's k-th smallest p-value of m is tested at ALPHA / (m - k + 1), until one is not rejected.

    >>> holm_confidence_levels([0.04, 0.001]), holm_confidence_levels([0.04, 0.03])
    ([0.95, 0.975], [0.975, 0.975])
    >>> holm_confidence_levels([0.001, 0.001])
    [0.975, 0.975]
    """
    level_of: dict[float, float] = {}  # Equal p-values get one level, so that order cannot matter.
    remaining = len(p_values)
    for p in sorted(p_values):
        level_of.setdefault(p, 1 - ALPHA / remaining)
        if p * remaining < ALPHA:
            remaining -= 1
    return [level_of[p] for p in p_values]


def mcnemar_exact_p(only_a: int, only_b: int) -> float:
    """Return McNemar's (1947) exact p, twice the smaller tail of Binomial(only_a + only_b, 1/2).

    The test assumes that proofs are independent.

    >>> round(mcnemar_exact_p(2, 14), 4), mcnemar_exact_p(0, 0)
    (0.0042, 1.0)
    """
    n = only_a + only_b
    fewer = min(only_a, only_b)
    # The tail's largest term is found in log space, because 0.5 ** n is 0 past n = 1,074.
    log_choices = math.lgamma(n + 1) - math.lgamma(fewer + 1) - math.lgamma(n - fewer + 1)
    tail = 0.0
    term = 1.0
    for k in range(fewer, -1, -1):
        tail += term
        term *= k / (n - k + 1)
    p = 2 * tail * math.exp(log_choices - n * math.log(2))
    return min(1.0, float(f"{p:.10g}"))  # The last digits vary with the C library.
