"""The percentile bootstrap (Efron and Tibshirani, 1993), as the paper and its referee use it.

`bootstrap` is the textbook method, and `percentile_ci` turns its draws into an interval.
`bootstrap_proportion_ci`, `cluster_bootstrap_means` and `paired_win_probability` are fast stand-ins for three of its
uses, and the tests hold each of them to it.
"""

import math
import random
import statistics
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, TypeVar

from judge_lib.stats.metrics import ratio

Unit = TypeVar("Unit")
Result = TypeVar("Result")
SEED = 0
RESAMPLES = 2000


def bootstrap(
    units: Sequence[Unit], statistic: Callable[[Sequence[Unit]], Result], resamples: int = RESAMPLES
) -> list[Result]:
    """Return the statistic of each resample, which draws len(units) units with replacement.

    A unit is a proof, or for the cluster bootstrap a whole problem. One unit has no resamples.
    Sequences of one length get the same draws, so results on the same units are paired.

    >>> sorted(set(bootstrap([0, 1], sum)))
    [0, 1, 2]
    """
    return [statistic(pick(units)) for pick in _picks(len(units), resamples)] if units[1:] else []


@lru_cache(maxsize=8)
def _picks(n: int, resamples: int) -> list[Callable[[Sequence[Any]], Sequence[Any]]]:
    """Return a function for each resample, which takes its n random positions from a sequence."""
    generator = random.Random(SEED)
    return [itemgetter(*generator.choices(range(n), k=n)) for _ in range(resamples)]


def percentile_ci(draws: Sequence[float], level: float = 0.95) -> tuple[float, float]:
    """Return the ends of the middle 95%, or 90%, of the draws.

    >>> percentile_ci(range(101)), percentile_ci(range(101), 0.90)
    ((2.5, 97.5), (5.0, 95.0))
    """
    cuts = statistics.quantiles(draws, n=round(2 / (1 - level)), method="inclusive")
    return cuts[0], cuts[-1]


def bootstrap_proportion_ci(hits: int, n: int, resamples: int = RESAMPLES) -> tuple[float, float]:
    """Return the 95% bootstrap interval of hits / n, resampling the n proofs.

    The number of hits in a resample is Binomial(n, hits / n), so one draw from that distribution
    stands in for n draws of proofs.

    >>> bootstrap_proportion_ci(9, 10)
    (0.7, 1.0)
    """
    weights = _binomial(hits, n)
    draws = random.Random(SEED).choices(list(weights), list(weights.values()), k=resamples)
    low, high = percentile_ci(draws)
    return low / n, high / n


def _binomial(hits: int, n: int) -> dict[int, float]:
    """Return the probability of each count under Binomial(n, hits / n), lowest count first."""
    # Each count's weight follows from its neighbour's, until it is too small to matter.
    weights = {hits: 1.0}
    if 0 < hits < n:
        odds = hits / (n - hits)
        above = below = hits
        while above < n and weights[above] > 1e-18:
            weights[above + 1] = weights[above] * odds * (n - above) / (above + 1)
            above += 1
        while below > 0 and weights[below] > 1e-18:
            weights[below - 1] = weights[below] / odds * below / (n - below + 1)
            below -= 1
    total = math.fsum(weights.values())
    return {count: weights[count] / total for count in sorted(weights)}


def paired_win_probability(only_a: int, only_b: int, n: int) -> float:
    """Return the share of all resamples of n proofs in which A is right more often than B.

    A alone is right on `only_a` of the proofs, and B alone on `only_b`.

    >>> round(paired_win_probability(1, 0, 2), 9)  # A is ahead unless both draws miss its one win.
    0.75
    """
    wins_a = only_a / (only_a + only_b or 1)
    return math.fsum(
        chance * math.comb(splits, wins) * wins_a**wins * (1 - wins_a) ** (splits - wins)
        for splits, chance in _binomial(only_a + only_b, n).items()
        for wins in range(splits // 2 + 1, splits + 1)
    )


def cluster_bootstrap_means(clusters: Sequence[Sequence[int]]) -> list[float | None]:
    """Return the mean of all the values in each resample of whole clusters, or None if it has none.

    The mean of a resample needs only each cluster's total and size.

    >>> sorted(set(cluster_bootstrap_means([[1, 1, 1], [0, 1]])))
    [0.5, 0.8, 1.0]
    """
    totals = _resampled_sums(tuple(map(sum, clusters)))
    return list(map(ratio, totals, _resampled_sums(tuple(map(len, clusters)))))


@lru_cache(maxsize=16)  # The same problems, and so the same sizes, come up in many tables.
def _resampled_sums(values: tuple[int, ...]) -> list[int]:
    return bootstrap(values, sum)
