"""The percentile bootstrap (Efron and Tibshirani, 1993), as the paper and its referee use it.

`bootstrap` is the textbook method, and `percentile_ci` turns its results into an interval. The
other functions are faster or exact forms of particular uses, and the tests compare each with it.
"""

import math
import random
import statistics
from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import accumulate
from operator import itemgetter
from typing import Any, TypeVar

from judge_lib.stats.metrics import ratio

Unit = TypeVar("Unit")
Value = TypeVar("Value")
SEED = 0
RESAMPLES = 2000


def bootstrap(
    units: Sequence[Unit], statistic: Callable[[Sequence[Unit]], Value], resamples: int = RESAMPLES
) -> list[Value]:
    """Return the statistic of each resample, which takes len(units) units with replacement.

    A unit is a proof, or in the cluster bootstrap a whole problem. Sequences of the same length
    are resampled at the same positions, so results on the same units are paired. With fewer than
    two units the result is empty.

    >>> sorted(set(bootstrap([0, 1], sum)))
    [0, 1, 2]
    """
    if len(units) < 2:
        return []
    return [statistic(resample(units)) for resample in _resamplers(len(units), resamples, SEED)]


@lru_cache(maxsize=8)
def _resamplers(
    n: int, resamples: int, seed: int
) -> list[Callable[[Sequence[Any]], Sequence[Any]]]:
    """Return a function for each resample, which takes its n random positions from a sequence."""
    generator = random.Random(seed)
    return [itemgetter(*generator.choices(range(n), k=n)) for _ in range(resamples)]


def percentile_ci(values: Sequence[float], level: float = 0.95) -> tuple[float, float]:
    """Return the two percentiles that enclose the middle `level` of the resampled values.

    >>> percentile_ci(range(101)), percentile_ci(range(101), 0.90)
    ((2.5, 97.5), (5.0, 95.0))
    """
    quantiles = statistics.quantiles(values, n=round(2 / (1 - level)), method="inclusive")
    return quantiles[0], quantiles[-1]


def bootstrap_proportion_ci(
    successes: int, n: int, resamples: int = RESAMPLES
) -> tuple[float, float]:
    """Return the 95% percentile bootstrap interval of successes / n, resampling the n proofs.

    The number of successes in a resample is Binomial(n, successes / n), so one sample from that
    distribution replaces n samples of proofs.

    >>> bootstrap_proportion_ci(9, 10)
    (0.7, 1.0)
    """
    pmf = _binomial_pmf(successes, n)
    counts = random.Random(SEED).choices(list(pmf), list(pmf.values()), k=resamples)
    low, high = percentile_ci(counts)
    return low / n, high / n


def exact_bootstrap_proportion_ci(successes: int, n: int) -> tuple[float, float]:
    """Return the limit of `bootstrap_proportion_ci` as the resamples grow. It needs no seed.

    Its ends are the 2.5% and 97.5% quantiles of Binomial(n, successes / n), divided by n.

    >>> exact_bootstrap_proportion_ci(175, 200)
    (0.83, 0.92)
    """
    pmf = _binomial_pmf(successes, n)
    counts = list(pmf)
    cdf = list(accumulate(pmf.values()))
    low = counts[bisect_left(cdf, 0.025)]
    high = counts[bisect_left(cdf, 0.975)]
    return low / n, high / n


def _binomial_pmf(successes: int, n: int) -> dict[int, float]:
    """Return the probability of each count under Binomial(n, successes / n), lowest count first."""
    # Starting from the mode, each weight follows from its neighbour's until it is negligible.
    weights = {successes: 1.0}
    if 0 < successes < n:
        odds = successes / (n - successes)
        above = below = successes
        while above < n and weights[above] > 1e-18:
            weights[above + 1] = weights[above] * odds * (n - above) / (above + 1)
            above += 1
        while below > 0 and weights[below] > 1e-18:
            weights[below - 1] = weights[below] / odds * below / (n - below + 1)
            below -= 1
    total = math.fsum(weights.values())
    return {count: weights[count] / total for count in sorted(weights)}


def paired_win_probability(only_a: int, only_b: int, n: int) -> float:
    """Return the exact share of paired bootstrap resamples in which A is right more often than B.

    Of the n proofs, only A is right on `only_a`, and only B on `only_b`.

    >>> round(paired_win_probability(1, 0, 2), 9)  # A leads unless both picks miss its one win.
    0.75
    """
    p = only_a / (only_a + only_b or 1)  # the chance that a discordant proof favours A
    return math.fsum(
        chance * math.comb(discordant, wins) * p**wins * (1 - p) ** (discordant - wins)
        for discordant, chance in _binomial_pmf(only_a + only_b, n).items()
        for wins in range(discordant // 2 + 1, discordant + 1)
    )


def cluster_bootstrap_means(clusters: Sequence[Sequence[int]]) -> list[float | None]:
    """Return the mean of the values in each resample of whole clusters, or None if it has none.

    The mean of a resample needs only each cluster's total and size.

    >>> sorted(set(cluster_bootstrap_means([[1, 1, 1], [0, 1]])))
    [0.5, 0.8, 1.0]
    """
    totals = bootstrap([sum(cluster) for cluster in clusters], sum)
    sizes = bootstrap([len(cluster) for cluster in clusters], sum)
    return list(map(ratio, totals, sizes))
