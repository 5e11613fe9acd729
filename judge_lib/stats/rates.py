"""A solver's pass rate as humans would find it, the difference of two solvers, and pass@k."""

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
    """A value, how far its 95% interval reaches below and above it, and its degrees of freedom."""

    value: float
    below: float
    above: float
    freedom: float = math.inf

    def interval(self, level: float = LEVEL) -> Interval:
        """Return the interval at any level, for a rate or a difference of rates."""
        scale = t_critical(level, self.freedom) / t_critical(LEVEL, self.freedom)
        low = self.value - scale * self.below
        high = self.value + scale * self.above
        return Interval(max(low, -1.0), min(high, 1.0))

    @property
    def p(self) -> float:
        """The p-value against 0. It is below 1 - level just where `interval` excludes 0."""
        reach = self.below if self.value > 0 else self.above
        t = t_critical(LEVEL, self.freedom) * self.value / reach if reach else 0.0
        return t_p_value(t, self.freedom)


def estimate_from_interval(
    value: float, interval: Interval, freedom: float = math.inf
) -> RateEstimate:
    """Return a value with its 95% interval, which is widened if need be to hold it."""
    return RateEstimate(value, max(value - interval.low, 0), max(interval.high - value, 0), freedom)


def independent_difference(a: RateEstimate, b: RateEstimate) -> RateEstimate:
    """Return A minus B where their errors are independent.

    This is the square-and-add method of Newcombe (1998), Statistics in Medicine 17, 873-890.
    """
    below = math.hypot(a.below, b.above)
    above = math.hypot(a.above, b.below)
    return RateEstimate(a.value - b.value, below, above, min(a.freedom, b.freedom))


def with_added_uncertainty(estimate: RateEstimate, by: RateEstimate) -> RateEstimate:
    """Add the uncertainty of `by`, which has another source, to that of `estimate`."""
    return independent_difference(estimate, RateEstimate(0.0, by.above, by.below, by.freedom))


def recentred(estimate: RateEstimate, value: float) -> RateEstimate:
    """Return the estimate at another value, with an interval that holds both values' intervals."""
    shift = estimate.value - value
    below = estimate.below + max(-shift, 0)
    above = estimate.above + max(shift, 0)
    return RateEstimate(value, below, above, estimate.freedom)


class Observation(NamedTuple):
    """What the judge and a human made of one proof. Both are from 0 to 1."""

    group: Hashable  # The judges treated the proofs of a group alike.
    batch: Hashable  # The proofs of a batch had the same chance of being drawn.
    judge: float
    human: float | None = None
    is_random: bool = False  # A grade that was picked by hand counts only for its own proof.
    weight: float = 1.0


@dataclass(frozen=True)
class PostStratum:
    """Proofs that the judges treated alike. All sums are of the proofs' weights."""

    graded: float  # the weight of the graded proofs
    earned: float  # what the humans gave those
    ungraded: float  # the weight of the others
    ungraded_squares: float  # the sum of the squares of their weights
    ungraded_count: float
    rate: float  # what the ungraded proofs are expected to earn, as a share
    evidence: float  # how many grades of equal weight would make `rate` as sure as it is
    mean_square: float  # of the grades behind `rate`; for passes and fails it equals `rate`


def post_strata_of(marks: Iterable[Observation]) -> list[PostStratum]:
    """Sum up the proofs for `post_stratified_mean`.

    A random grade stands for an equal part of its batch's ungraded proofs. A group's rate is the
    mean of its grades under those weights (Hajek's estimator), and its evidence is Kish's effective
    sample size. With one batch these are the plain mean and the number of grades. A group with no
    grade keeps the judge's own verdict.
    """
    ungraded, drawn = Counter[Hashable](), Counter[Hashable]()
    by_group: dict[Hashable, dict[Observation, int]] = {}
    for mark, times in Counter(marks).items():
        by_group.setdefault(mark.group, {})[mark] = times
        if mark.human is None:
            ungraded[mark.batch] += times
        elif mark.is_random:
            drawn[mark.batch] += times
    stands_for = {batch: ungraded[batch] / grades for batch, grades in drawn.items()}
    return [_group(own, stands_for) for own in by_group.values()]


def _group(marks: Mapping[Observation, int], stands_for: Mapping[Hashable, float]) -> PostStratum:
    graded, earned, ungraded, ungraded_squares, by_judge = [], [], [], [], []
    pulls, pull_squares, pulled_grades, pulled_squares = [], [], [], []
    ungraded_count = 0
    for mark, times in marks.items():
        weight = times * mark.weight
        if mark.human is None:
            ungraded_count += times
            ungraded.append(weight)
            ungraded_squares.append(weight * mark.weight)
            by_judge.append(weight * mark.judge)
            continue
        graded.append(weight)
        earned.append(weight * mark.human)
        if mark.is_random:
            pull = mark.weight * stands_for[mark.batch]
            pulls.append(times * pull)
            pull_squares.append(times * pull * pull)
            pulled_grades.append(times * pull * mark.human)
            pulled_squares.append(times * pull * mark.human**2)
    rate = evidence = mean_square = 0.0
    if total_pull := math.fsum(pulls):
        rate = math.fsum(pulled_grades) / total_pull
        mean_square = math.fsum(pulled_squares) / total_pull
        evidence = total_pull**2 / math.fsum(pull_squares)
    elif ungraded:
        rate = mean_square = math.fsum(by_judge) / math.fsum(ungraded)
    return PostStratum(
        graded=math.fsum(graded),
        earned=math.fsum(earned),
        ungraded=math.fsum(ungraded),
        ungraded_squares=math.fsum(ungraded_squares),
        ungraded_count=ungraded_count,
        rate=rate,
        evidence=evidence,
        mean_square=mean_square,
    )


def post_stratified_mean(groups: Sequence[PostStratum]) -> RateEstimate:
    """Estimate the mean that humans would give these very proofs, by post-stratification.

    >>> fails = [Observation("fail", 0, 0)] * 48 + [Observation("fail", 0, 0, n < 1, True) for n in range(12)]
    >>> passes = [Observation("pass", 0, 1)] * 32 + [Observation("pass", 0, 1, n < 7, True) for n in range(8)]
    >>> estimate = post_stratified_mean(post_strata_of(fails + passes))
    >>> [round(x, 3) for x in (estimate.value, *estimate.interval())]
    [0.4, 0.273, 0.531]
    """
    return estimate_from_interval(_expected(groups), post_stratified_ci(groups))


def post_stratified_ci(groups: Sequence[PostStratum], level: float = LEVEL) -> Interval:
    """Return the interval of `post_stratified_mean`.

    What a group's ungraded proofs earn is beta-binomial under Jeffreys' prior, so the interval has
    some width even where the judge made no error in the sample. That prior is half a pass and half
    a fail beside the real grades, which serves for shares of a proof's points too (a Dirichlet
    process; Ferguson, 1973). The normal interval is too short near 0 and 1, and is widened to hold
    Wilson's (1927) for a rate of the same variance.
    """
    total = _total(groups)
    means, variances = [], []
    for group in groups:
        mean = (group.rate * group.evidence + 0.5) / (group.evidence + 1)
        mean_square = (group.mean_square * group.evidence + 0.5) / (group.evidence + 1)
        spread = group.ungraded**2 / (group.evidence + 1) + group.ungraded_squares
        means.append(group.earned + group.ungraded * mean)
        variances.append((mean_square - mean**2) * spread)
    value = _expected(groups)
    centre = math.fsum(means) / total
    variance = math.fsum(variances) / total**2
    if not variance:
        return Interval(value, value)
    half = t_critical(level, math.inf) * math.sqrt(variance)
    trials = centre * (1 - centre) / variance
    score = wilson_ci(value * trials, trials, level) or Interval(0.0, 1.0)
    low = min(centre - half, score.low)
    high = max(centre + half, score.high)
    return Interval(max(low, 0.0), min(high, 1.0))


def _total(groups: Sequence[PostStratum]) -> float:
    return math.fsum(group.graded + group.ungraded for group in groups)


def _expected(groups: Sequence[PostStratum]) -> float:
    earned = math.fsum(group.earned + group.ungraded * group.rate for group in groups)
    return earned / _total(groups)


def grades_to_halve(groups: Sequence[PostStratum]) -> int:
    """Return how many more random grades would halve the interval, if they go like those so far."""
    left = round(math.fsum(group.ungraded_count for group in groups))

    def width(more: int) -> float:
        low, high = post_stratified_ci([_further_graded(group, more / left) for group in groups])
        return high - low

    return bisect_left(range(left), True, key=lambda more: width(more) <= width(0) / 2)


def _further_graded(group: PostStratum, share: float) -> PostStratum:
    """Return the group as it would be if that share of its ungraded proofs were graded too."""
    return replace(
        group,
        graded=group.graded + share * group.ungraded,
        earned=group.earned + share * group.ungraded * group.rate,
        ungraded=(1 - share) * group.ungraded,
        ungraded_squares=(1 - share) * group.ungraded_squares,
        ungraded_count=(1 - share) * group.ungraded_count,
        evidence=group.evidence + share * group.ungraded_count,
    )


def difference_paired_by_problem(
    a: Sequence[Sequence[float]], b: Sequence[Sequence[float]]
) -> RateEstimate:
    """Return the mean of A's pass rate minus B's over problems, given each one's samples of each.

    A problem counts for as many pairs as the solver with fewer samples has. Counting the other's
    would take a run of failures in a few samples for a difference.
    """
    both = list(zip(a, b, strict=True))
    pairs = fmean(min(len(ours), len(theirs)) for ours, theirs in both)
    gains = [fmean(ours) - fmean(theirs) for ours, theirs in both]
    summed = paired.paired_difference((problem, gain, pairs) for problem, gain in enumerate(gains))
    return estimate_from_interval(summed.estimate, summed.interval(), summed.degrees_of_freedom)


def pass_at_k(samples: int, passes: int, k: int) -> float:
    """Return the chance that k of the samples hold a pass: the estimator of Chen et al. (2021).

    >>> pass_at_k(4, 1, 2)
    0.5
    """
    return 1 - math.comb(samples - passes, k) / math.comb(samples, k)
