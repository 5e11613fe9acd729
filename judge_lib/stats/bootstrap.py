"""The percentile bootstrap, drawing counts in place of rows wherever that is the same thing."""

import math
import random
from array import array
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from operator import itemgetter

from judge_lib.stats.intervals import Interval, cluster_robust

SEED = 0
RESAMPLES = 2000
# Past this many instances or problems, resampling is slow and the closed form is as good.
MAX_UNITS = 300


def percentile_interval(draws: Sequence[float], level: float = 0.95) -> Interval:
    """The middle `level` of the draws, interpolating between neighbours as NumPy does.

    >>> percentile_interval(range(11), 0.5)
    Interval(low=2.5, high=7.5)
    """
    ordered = sorted(draws)

    def quantile(share: float) -> float:
        whole, part = divmod(share * (len(ordered) - 1), 1)
        below = ordered[int(whole)]
        return below + part * (ordered[min(int(whole) + 1, len(ordered) - 1)] - below)

    return Interval(quantile((1 - level) / 2), quantile((1 + level) / 2))


def bootstrap_proportion(hits: int, n: int, resamples: int = RESAMPLES) -> Interval | None:
    """The 95% percentile interval of hits / n, resampling the n instances.

    The hits among n rows drawn with replacement are Binomial(n, hits / n), so a resample is one
    draw from that distribution and not n draws of rows.

    >>> bootstrap_proportion(9, 10)
    Interval(low=0.7, high=1.0)
    """
    if not n:
        return None
    weights = _binomial_weights(hits, n)
    draws = random.Random(SEED).choices(list(weights), list(weights.values()), k=resamples)
    low, high = percentile_interval(draws)
    return Interval(low / n, high / n)


def share_ahead(only_a: int, only_b: int, n: int) -> float:
    """The share of all paired resamples in which A agrees strictly more often than B.

    >>> round(share_ahead(1, 0, 2), 9)  # unless both draws miss A's one win
    0.75
    """
    weights, lean = _binomial_weights(only_a + only_b, n), only_a / (only_a + only_b or 1)

    def ahead(discordant: int) -> float:
        wins = range(discordant // 2 + 1, discordant + 1)
        return math.fsum(
            math.comb(discordant, k) * lean**k * (1 - lean) ** (discordant - k) for k in wins
        )

    return math.fsum(w * ahead(count) for count, w in weights.items()) / math.fsum(weights.values())


def _binomial_weights(hits: int, n: int) -> dict[int, float]:
    """Binomial(n, hits / n) up to a factor: out from the mode until the terms stop mattering."""
    weights = {hits: 1.0}
    if 0 < hits < n:
        odds = hits / (n - hits)
        k = hits
        while k < n and weights[k] > 1e-18:
            weights[k + 1] = weights[k] * odds * (n - k) / (k + 1)
            k += 1
        k = hits
        while k > 0 and weights[k] > 1e-18:
            weights[k - 1] = weights[k] / odds * k / (n - k + 1)
            k -= 1
    return dict(sorted(weights.items()))


@lru_cache(maxsize=8)
def _resamples(units: int, resamples: int) -> list[Callable[[Sequence[int]], Sequence[int]]]:
    generator, population = random.Random(SEED), range(units)
    return [itemgetter(*generator.choices(population, k=units)) for _ in range(resamples)]


def resampled_sums(values: Sequence[int], resamples: int = RESAMPLES) -> list[int]:
    """The sum of each resample of two or more units.

    Lists of one length get the same draws, so results for two judges on the same units are paired.
    """
    return [sum(pick(values)) for pick in _resamples(len(values), resamples)]


_remembered_sums = lru_cache(maxsize=16)(resampled_sums)  # the same problems come up many times


def resampled_counts(units: Sequence[Sequence[int]], resamples: int) -> Iterator[Sequence[int]]:
    """As `resampled_sums`, where each unit is a row of counts that are added cell by cell."""
    # With its counts side by side in one big integer, a whole row is added in one step.
    rows = [array("Q", unit).tobytes() for unit in units]
    for total in resampled_sums([int.from_bytes(row, "little") for row in rows], resamples):
        yield array("Q", total.to_bytes(len(rows[0]), "little"))


def cluster_interval(
    totals: Sequence[int], sizes: Sequence[int], level: float = 0.95
) -> Interval | None:
    """The interval of sum(totals) / sum(sizes), resampling whole clusters.

    Past `MAX_UNITS` clusters it is the cluster-robust interval. One cluster gives none.
    """
    if len(sizes) < 2:
        return None
    if len(sizes) > MAX_UNITS:
        return cluster_robust(sum(totals) / sum(sizes), totals, sizes, level)
    pairs = zip(_remembered_sums(tuple(totals)), _remembered_sums(tuple(sizes)), strict=True)
    return percentile_interval([total / size for total, size in pairs], level)
