"""One solver's pass rate by the judge and by humans, and the judge's bias on it."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

from judge_lib.reports.solvers.samples import (
    Solver,
    SolverProof,
    count_problems,
    represented_proofs,
)
from judge_lib.stats import rates
from judge_lib.stats.intervals import Interval, clustered_rate_ci
from judge_lib.stats.metrics import ratio
from judge_lib.stats.paired import ALPHA, paired_difference
from judge_lib.stats.rates import PostStratum, RateEstimate


class Bias(NamedTuple):
    """The judge's mean grade minus the humans', with an interval clustered by problem."""

    value: float
    ci: Interval  # It covers any outcome of the undecided proofs.

    @property
    def direction(self) -> str:
        """Either "too high" or "too low" if the bias is significant, and otherwise empty."""
        if self.ci.low > 0:
            return "too high"
        return "too low" if self.ci.high < 0 else ""


class GradedProof(NamedTuple):
    """A human-graded proof. Its weight includes that of the ungraded proofs which it represents."""

    problem: Hashable
    judge_min: float
    judge_max: float
    human: float
    weight: float


@dataclass(frozen=True)
class HumanEstimate:
    """The mean grade that humans would give the proofs which their grades represent."""

    proofs: int
    problems: int | None
    value: float
    ci: Interval  # for these proofs only, so it has no width once all are graded
    judge_min: float  # the judge's mean on the same proofs, if the undecided count as 0
    judge_max: float  # the same, if they count as 1
    bias: Bias
    post_strata: Sequence[PostStratum]
    graded: Counter[GradedProof]


@dataclass(frozen=True)
class SolverRates:
    """A solver's pass rates. Counts of the judge's errors are means over its runs."""

    solver: Solver
    problems: int | None
    undecided: int
    judge_rate: RateEstimate  # Its interval extends to every undecided proof passing.
    at_most: float  # the judge's rate if every undecided proof passed
    graded: int
    corrected_rate: float | None  # with the human's verdict wherever there is one
    false_passes: float | None
    false_fails: float | None
    wrong: int  # proofs of the random sample that the humans failed
    false_pass_rate: RateEstimate | None  # on those proofs
    human: HumanEstimate | None
    human_ci: Interval | None  # `human.ci`, widened by the variation between problems


def pass_rates(solvers: Sequence[Solver]) -> list[SolverRates]:
    """Measure the solvers, and return them best first. Those with a human estimate come first."""
    with_grades = sum(bool(represented_proofs(solver.proofs)) for solver in solvers)
    measured = [_solver_rates(solver, bias_confidence_level(with_grades)) for solver in solvers]

    def standing(each: SolverRates) -> tuple[bool, float]:
        if each.human:
            return True, each.human.value
        return False, each.judge_rate.value

    return sorted(measured, key=standing, reverse=True)


def _solver_rates(solver: Solver, bias_level: float) -> SolverRates:
    proofs = solver.proofs
    graded = [proof for proof in proofs if proof.human is not None]
    corrected_rate = false_passes = false_fails = None
    if graded:
        corrected_rate = fmean([proof.best_known for proof in proofs])
        false_passes = math.fsum(proof.judge_min for proof in graded if not proof.human)
        false_fails = math.fsum(1 - proof.judge_max for proof in graded if proof.human)
    represented = represented_proofs(proofs)
    human = human_ci = None
    if represented:
        human = human_estimate(represented, [1.0] * len(represented), bias_level)
        human_ci = _clustered_human_ci(represented, human)
    wrong = [proof for proof in _random_sample(represented) if not proof.human]
    false_pass_rate = _judge_rate(wrong) if wrong else None
    return SolverRates(
        solver=solver,
        problems=count_problems(proofs),
        undecided=sum(proof.judge_max > proof.judge_min for proof in proofs),
        judge_rate=_judge_rate(proofs),
        at_most=fmean([proof.judge_max for proof in proofs]),
        graded=len(graded),
        corrected_rate=corrected_rate,
        false_passes=false_passes,
        false_fails=false_fails,
        wrong=len(wrong),
        false_pass_rate=false_pass_rate,
        human=human,
        human_ci=human_ci,
    )


def _random_sample(proofs: Sequence[SolverProof]) -> list[SolverProof]:
    """Return all the proofs if all are graded, and otherwise the randomly sampled graded ones."""
    graded = [proof for proof in proofs if proof.human is not None]
    if len(graded) == len(proofs):
        return graded
    return [proof for proof in graded if proof.is_sampled]


def clustered_mean(proofs: Sequence[SolverProof], values: Sequence[float]) -> RateEstimate:
    """Return the mean of one value for each proof, with an interval clustered by problem."""
    counts = Counter(zip([proof.problem for proof in proofs], values, strict=True))
    interval = clustered_rate_ci((problem, value, n) for (problem, value), n in counts.items())
    return rates.estimate_from_interval(fmean(values), interval or Interval(0.0, 1.0))


def _judge_rate(proofs: Sequence[SolverProof]) -> RateEstimate:
    minima = [proof.judge_min for proof in proofs]
    maxima = [proof.judge_max for proof in proofs]
    lower = clustered_mean(proofs, minima)
    if maxima == minima:
        return lower
    upper = clustered_mean(proofs, maxima)
    return replace(lower, above=upper.value + upper.above - lower.value)


def human_estimate(
    proofs: Sequence[SolverProof], weights: Sequence[float], bias_level: float
) -> HumanEstimate:
    """Estimate the humans' weighted mean grade of proofs that `represented_proofs` returned."""
    weighted = list(zip(proofs, weights, strict=True))
    observations = Counter(proof.observation(weight) for proof, weight in weighted)
    post_strata = rates.post_strata_of(observations.elements())
    human = rates.post_stratified_mean(post_strata)

    total = math.fsum(weights)
    judge_min = math.fsum(proof.judge_min * weight for proof, weight in weighted) / total
    judge_max = math.fsum(proof.judge_max * weight for proof, weight in weighted) / total

    sampling_weight = rates.sampling_weights(observations)
    graded = Counter[GradedProof]()
    for proof, weight in weighted:
        if proof.human is not None:
            represents = 1 + sampling_weight[proof.stratum] if proof.is_sampled else 1
            grades = (proof.judge_min, proof.judge_max, proof.human)
            graded[GradedProof(proof.problem, *grades, weight * represents)] += 1
    bias_bounds = Interval(judge_min - human.value, judge_max - human.value)
    return HumanEstimate(
        proofs=len(proofs),
        problems=count_problems(proofs),
        value=human.value,
        ci=human.interval(),
        judge_min=judge_min,
        judge_max=judge_max,
        bias=_bias(graded, bias_bounds, bias_level),
        post_strata=post_strata,
        graded=graded,
    )


def _clustered_human_ci(proofs: Sequence[SolverProof], human: HumanEstimate) -> Interval:
    """Add the variation between problems to the uncertainty about the ungraded proofs.

    That variation is measured with each ungraded proof imputed at the mean of its post-stratum.
    """
    imputed = {group.name: group.mean for group in human.post_strata}
    values = [imputed[each.post_stratum] if each.human is None else each.human for each in proofs]
    on_these_proofs = rates.estimate_from_interval(human.value, human.ci)
    estimate = rates.with_added_uncertainty(on_these_proofs, clustered_mean(proofs, values))
    low, high = estimate.interval()
    return Interval(max(low, 0.0), high)


def bias_confidence_level(solvers: int) -> float:
    """Return the Bonferroni-corrected level for testing the bias on each solver, and overall."""
    tests = solvers + 1 if solvers > 1 else 1
    return 1 - ALPHA / tests


def _bias(graded: Counter[GradedProof], bounds: Interval, level: float) -> Bias:
    """Test the judge against the humans on the graded proofs, paired and clustered by problem.

    `bounds` is the estimated bias if every undecided proof counts as 0, and as 1. It also uses the
    ungraded proofs, so the test's interval may need extending to contain it. The weights are scaled
    to add up to Kish's effective sample size.
    """
    total = math.fsum(proof.weight * n for proof, n in graded.items())
    squares = math.fsum(proof.weight**2 * n for proof, n in graded.items())
    counts = [(proof, proof.weight * n * total / squares) for proof, n in graded.items()]
    lower = paired_difference((each.problem, each.judge_min - each.human, n) for each, n in counts)
    upper = lower
    if any(proof.judge_max > proof.judge_min for proof in graded):
        upper = paired_difference(
            (each.problem, each.judge_max - each.human, n) for each, n in counts
        )
    low = min(lower.interval(level).low, bounds.low)
    high = max(upper.interval(level).high, bounds.high)
    return Bias(round(bounds.low, 9), Interval(round(low, 9), round(high, 9)))


def overall_bias(estimates: Sequence[HumanEstimate]) -> Bias:
    """Return the judge's bias on several solvers together, weighted by their proofs' weights."""
    if len(estimates) == 1:
        return estimates[0].bias
    weights = [rates.total_weight(each.post_strata) for each in estimates]

    def mean(values: Iterable[float]) -> float:
        terms = zip(values, weights, strict=True)
        return math.fsum(value * weight for value, weight in terms) / math.fsum(weights)

    human = mean(each.value for each in estimates)
    judge_min = mean(each.judge_min for each in estimates)
    judge_max = mean(each.judge_max for each in estimates)
    bounds = Interval(judge_min - human, judge_max - human)
    return _bias(_pooled(estimates), bounds, bias_confidence_level(len(estimates)))


def overall_agreement(estimates: Sequence[HumanEstimate]) -> float | None:
    """Return the judge's weighted agreement with the humans, on the proofs that it decided."""
    agreed, decided = [], []
    for proof, n in _pooled(estimates).items():
        share_agreeing = proof.judge_min if proof.human else 1 - proof.judge_max
        share_undecided = proof.judge_max - proof.judge_min
        agreed.append(n * proof.weight * share_agreeing)
        decided.append(n * proof.weight * (1 - share_undecided))
    return ratio(math.fsum(agreed), math.fsum(decided))


def _pooled(estimates: Iterable[HumanEstimate]) -> Counter[GradedProof]:
    pooled = Counter[GradedProof]()
    for estimate in estimates:
        pooled.update(estimate.graded)
    return pooled
