"""Estimators for solvers: the human pass rate from a spot check, differences of rates, pass@k.

A judge grades every proof, and humans grade a stratified random sample. Post-stratification on the
judge's verdict combines the two: `post_strata_of` summarises the proofs, and `post_stratified_mean`
estimates what humans would give all of them.
"""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from judge_lib.stats import paired
from judge_lib.stats.intervals import Interval, t_critical, t_p_value, wilson_ci

LEVEL = 1 - paired.ALPHA


@dataclass(frozen=True)
class RateEstimate:
    """A rate, or a difference of rates, with the distances to the two ends of its 95% interval."""

    value: float
    below: float
    above: float
    degrees_of_freedom: float = math.inf

    def interval(self, level: float = LEVEL) -> Interval:
        """Return the interval at any confidence level, rescaled by Student's t."""
        scale = self._critical_value(level) / self._critical_value(LEVEL)
        low = self.value - scale * self.below
        high = self.value + scale * self.above
        return Interval(max(low, -1.0), min(high, 1.0))

    @property
    def p(self) -> float:
        """The p-value against 0. It is below 1 - level exactly when `interval` excludes 0."""
        margin = self.below if self.value > 0 else self.above
        t = self._critical_value(LEVEL) * self.value / margin if margin else 0.0
        return t_p_value(t, self.degrees_of_freedom)

    def _critical_value(self, level: float) -> float:
        return t_critical(level, self.degrees_of_freedom)


def estimate_from_interval(
    value: float, interval: Interval, degrees_of_freedom: float = math.inf
) -> RateEstimate:
    """Return a value with its 95% interval, which is widened if necessary to contain the value."""
    below = max(value - interval.low, 0)
    above = max(interval.high - value, 0)
    return RateEstimate(value, below, above, degrees_of_freedom)


def independent_difference(a: RateEstimate, b: RateEstimate) -> RateEstimate:
    """Return A minus B, for estimates whose errors are independent.

    This is the square-and-add method of Newcombe (1998), Statistics in Medicine 17, 873-890.
    """
    below = math.hypot(a.below, b.above)
    above = math.hypot(a.above, b.below)
    degrees_of_freedom = min(a.degrees_of_freedom, b.degrees_of_freedom)
    return RateEstimate(a.value - b.value, below, above, degrees_of_freedom)


def with_added_uncertainty(estimate: RateEstimate, other: RateEstimate) -> RateEstimate:
    """Return `estimate` with the margins of an independent error source added in quadrature."""
    noise = RateEstimate(0.0, other.above, other.below, other.degrees_of_freedom)
    return independent_difference(estimate, noise)


def recentred(estimate: RateEstimate, value: float) -> RateEstimate:
    """Return the estimate moved to `value`, with an interval that covers both positions."""
    shift = estimate.value - value
    below = estimate.below + max(-shift, 0)
    above = estimate.above + max(shift, 0)
    return RateEstimate(value, below, above, estimate.degrees_of_freedom)


class Observation(NamedTuple):
    """One proof's grades from the judge and, if it has one, from a human. Both are from 0 to 1."""

    post_stratum: Hashable  # the judge's verdict, such as "pass"
    stratum: Hashable  # Proofs of one stratum had the same probability of being sampled.
    judge: float
    human: float | None = None
    is_sampled: bool = False  # A hand-picked grade is not extrapolated to other proofs.
    weight: float = 1.0  # the proof's weight in the mean


@dataclass(frozen=True)
class PostStratum:
    """A summary of the proofs with one judge verdict."""

    name: Hashable
    graded_weight: float  # the total weight of the human-graded proofs
    graded_sum: float  # the weighted sum of their grades
    ungraded_weight: float
    ungraded_squared_weight: float  # the sum of the ungraded proofs' squared weights
    ungraded_count: float
    mean: float  # the estimated mean human grade of the ungraded proofs
    mean_square: float  # likewise for the squared grade; it equals `mean` for pass/fail grades
    effective_sample_size: float  # of the grades behind `mean`


def sampling_weights(counts: Mapping[Observation, int]) -> dict[Hashable, float]:
    """Return, by stratum, the number of ungraded proofs that each sampled grade represents."""
    ungraded, sampled = Counter[Hashable](), Counter[Hashable]()
    for observation, count in counts.items():
        if observation.human is None:
            ungraded[observation.stratum] += count
        elif observation.is_sampled:
            sampled[observation.stratum] += count
    return {stratum: ungraded[stratum] / grades for stratum, grades in sampled.items()}


def post_strata_of(observations: Iterable[Observation]) -> list[PostStratum]:
    """Group the proofs by the judge's verdict, and summarise each group.

    A post-stratum's mean is that of its sampled grades under their sampling weights (the Hajek
    estimator), with Kish's effective sample size. With one stratum these are the plain mean and the
    number of grades. A post-stratum with no sampled grade keeps the judge's own verdict.
    """
    counts = Counter(observations)
    weights = sampling_weights(counts)
    groups: dict[Hashable, dict[Observation, int]] = {}
    for observation, count in counts.items():
        groups.setdefault(observation.post_stratum, {})[observation] = count
    return [_post_stratum(name, group, weights) for name, group in groups.items()]


def _post_stratum(
    name: Hashable, counts: Mapping[Observation, int], weight_of_stratum: Mapping[Hashable, float]
) -> PostStratum:
    graded_terms, ungraded_terms, sampled_terms = [], [], []
    for observation, count in counts.items():
        if observation.human is None:
            ungraded_terms.append((observation.judge, observation.weight, count))
            continue
        graded_terms.append((observation.human, observation.weight, count))
        if observation.is_sampled:
            weight = observation.weight * weight_of_stratum[observation.stratum]
            sampled_terms.append((observation.human, weight, count))
    graded = _weighted_sums(graded_terms)
    ungraded = _weighted_sums(ungraded_terms)
    sampled = _weighted_sums(sampled_terms)

    mean = mean_square = effective_sample_size = 0.0
    if sampled.weight:
        mean = sampled.values / sampled.weight
        mean_square = sampled.squared_values / sampled.weight
        effective_sample_size = sampled.weight**2 / sampled.squared_weight
    elif ungraded.weight:
        mean = mean_square = ungraded.values / ungraded.weight
    return PostStratum(
        name=name,
        graded_weight=graded.weight,
        graded_sum=graded.values,
        ungraded_weight=ungraded.weight,
        ungraded_squared_weight=ungraded.squared_weight,
        ungraded_count=ungraded.proofs,
        mean=mean,
        mean_square=mean_square,
        effective_sample_size=effective_sample_size,
    )


class _WeightedSums(NamedTuple):
    proofs: int
    weight: float
    squared_weight: float
    values: float
    squared_values: float


def _weighted_sums(terms: Sequence[tuple[float, float, int]]) -> _WeightedSums:
    """Sum terms of a value, its weight, and the number of proofs that have both."""
    return _WeightedSums(
        proofs=sum(count for _, _, count in terms),
        weight=math.fsum(count * weight for _, weight, count in terms),
        squared_weight=math.fsum(count * weight**2 for _, weight, count in terms),
        values=math.fsum(count * weight * value for value, weight, count in terms),
        squared_values=math.fsum(count * weight * value**2 for value, weight, count in terms),
    )


def post_stratified_mean(post_strata: Sequence[PostStratum]) -> RateEstimate:
    """Estimate the mean grade that humans would give these proofs (a finite population).

    Here the judge fails 60 proofs and passes 40, and humans grade a fifth of them:

    >>> ungraded = [Observation("fail", 0, 0)] * 48 + [Observation("pass", 0, 1)] * 32
    >>> fails = [Observation("fail", 0, 0, n < 1, True) for n in range(12)]
    >>> passes = [Observation("pass", 0, 1, n < 7, True) for n in range(8)]
    >>> estimate = post_stratified_mean(post_strata_of(ungraded + fails + passes))
    >>> [round(x, 3) for x in (estimate.value, *estimate.interval())]
    [0.4, 0.273, 0.531]
    """
    return estimate_from_interval(_point_estimate(post_strata), post_stratified_ci(post_strata))


def post_stratified_ci(post_strata: Sequence[PostStratum]) -> Interval:
    """Return the interval of `post_stratified_mean`. It has no width once all proofs are graded.

    The ungraded proofs of a post-stratum are beta-binomial under Jeffreys' prior, so the interval
    has some width even if the judge made no error in the sample. That prior adds half a pass and
    half a fail to the grades, which also works for partial credit (a Dirichlet process; Ferguson,
    1973). The normal interval is too short near 0 and 1, so it is widened to contain Wilson's
    (1927) for a rate of the same variance.
    """
    total = total_weight(post_strata)
    sums, variances = [], []
    for group in post_strata:
        n = group.effective_sample_size
        mean = (group.mean * n + 0.5) / (n + 1)
        mean_square = (group.mean_square * n + 0.5) / (n + 1)
        scale = group.ungraded_weight**2 / (n + 1) + group.ungraded_squared_weight
        sums.append(group.graded_sum + group.ungraded_weight * mean)
        variances.append((mean_square - mean**2) * scale)
    value = _point_estimate(post_strata)
    centre = math.fsum(sums) / total
    variance = math.fsum(variances) / total**2
    if not variance:
        return Interval(value, value)
    margin = t_critical(LEVEL, math.inf) * math.sqrt(variance)
    trials = centre * (1 - centre) / variance
    wilson = wilson_ci(value * trials, trials, LEVEL) or Interval(0.0, 1.0)
    low = min(centre - margin, wilson.low)
    high = max(centre + margin, wilson.high)
    return Interval(max(low, 0.0), min(high, 1.0))


def total_weight(post_strata: Sequence[PostStratum]) -> float:
    """Return the sum of all the proofs' weights."""
    return math.fsum(group.graded_weight + group.ungraded_weight for group in post_strata)


def _point_estimate(post_strata: Sequence[PostStratum]) -> float:
    sums = (group.graded_sum + group.ungraded_weight * group.mean for group in post_strata)
    return math.fsum(sums) / total_weight(post_strata)


def grades_to_halve(post_strata: Sequence[PostStratum]) -> int:
    """Return how many more random grades would halve `post_stratified_ci`.

    It assumes that the new grades have the same distribution as those so far.
    """
    ungraded = round(math.fsum(group.ungraded_count for group in post_strata))

    def width(more: int) -> float:
        projected = [_with_more_graded(group, more / ungraded) for group in post_strata]
        low, high = post_stratified_ci(projected)
        return high - low

    return bisect_left(range(ungraded), True, key=lambda more: width(more) <= width(0) / 2)


def _with_more_graded(group: PostStratum, share: float) -> PostStratum:
    """Return the post-stratum as expected once that share of its ungraded proofs is graded."""
    return replace(
        group,
        graded_weight=group.graded_weight + share * group.ungraded_weight,
        graded_sum=group.graded_sum + share * group.ungraded_weight * group.mean,
        ungraded_weight=(1 - share) * group.ungraded_weight,
        ungraded_squared_weight=(1 - share) * group.ungraded_squared_weight,
        ungraded_count=(1 - share) * group.ungraded_count,
        effective_sample_size=group.effective_sample_size + share * group.ungraded_count,
    )


def difference_paired_by_problem(
    a: Sequence[Sequence[float]], b: Sequence[Sequence[float]]
) -> RateEstimate:
    """Return the mean over problems of A's pass rate minus B's. Each has its samples by problem.

    A problem counts as many pairs as the solver with fewer samples has. Using the larger number
    would mistake a few unlucky samples for a significant difference.
    """
    both = list(zip(a, b, strict=True))
    pairs = fmean(min(len(of_a), len(of_b)) for of_a, of_b in both)
    differences = [fmean(of_a) - fmean(of_b) for of_a, of_b in both]
    test = paired.paired_difference(
        (problem, difference, pairs) for problem, difference in enumerate(differences)
    )
    return estimate_from_interval(test.estimate, test.interval(), test.degrees_of_freedom)


def pass_at_k(samples: int, passes: int, k: int) -> float:
    """Return the probability that at least one of k samples passes (Chen et al., 2021).

    >>> pass_at_k(4, 1, 2)
    0.5
    """
    return 1 - math.comb(samples - passes, k) / math.comb(samples, k)
