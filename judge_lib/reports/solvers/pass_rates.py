"""One solver's figures: its pass rate by the judge and in truth, and the judge's error on it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from judge_lib.reports.solvers.samples import (
    Solver,
    SolverProof,
    count_problems,
    represented_proofs,
)
from judge_lib.stats import rates
from judge_lib.stats.intervals import Interval, clustered_rate_ci
from judge_lib.stats.paired import ALPHA
from judge_lib.stats.rates import RateEstimate


@dataclass(frozen=True)
class HumanEstimate:
    """What the humans would give the proofs that their grades stand for, and the judge's error."""

    proofs: int
    problems: int | None
    grades: int
    value: float
    ci: Interval
    grades_to_halve: int
    error: float  # the judge's figure on these proofs, minus the true one
    error_ci: Interval  # It allows for the undecided proofs, and for the number of solvers.
    judge_is: str  # "too high" or "too low", where that is shown; else ""

    @property
    def shown_error(self) -> float:
        """The least that the judge is shown to be off by."""
        return min(map(abs, self.error_ci)) if self.judge_is else 0.0


@dataclass(frozen=True)
class SolverRates:
    """A solver's figures. Counts of the judge's errors are means over its runs."""

    solver: Solver
    problems: int | None
    undecided: int
    judged: RateEstimate  # Its interval reaches up to every undecided proof passing.
    at_most: float
    graded: int
    corrected: float | None  # the rate with the human's verdict wherever there is one
    false_passes: float | None
    false_fails: float | None
    wrong: int  # the proofs of the random sample that the humans failed
    false_pass_rate: RateEstimate | None  # on those
    truth: HumanEstimate | None


def pass_rates(solvers: Sequence[Solver]) -> list[SolverRates]:
    """Measure the solvers. Those with a true rate come first, and each part goes best first."""
    level = error_level(solver.samples for solver in solvers)
    measured = [_pass_rate(solver, level) for solver in solvers]

    def standing(figures: SolverRates) -> tuple[bool, float]:
        if figures.truth:
            return True, figures.truth.value
        return False, figures.judged.value

    return sorted(measured, key=standing, reverse=True)


def error_level(samples_of_each: Iterable[Sequence[SolverProof]]) -> float:
    """Return the level of the errors' intervals, by Bonferroni's correction for the solvers.

    Without it, the largest of several noisy errors would often be large by chance.
    """
    with_truth = sum(bool(represented_proofs(samples)) for samples in samples_of_each)
    return 1 - ALPHA / max(with_truth, 1)


def _pass_rate(solver: Solver, level: float) -> SolverRates:
    samples = solver.samples
    graded = [sample for sample in samples if sample.human is not None]
    corrected = false_passes = false_fails = None
    if graded:
        corrected = fmean(sample.best_known for sample in samples)
        false_passes = math.fsum(sample.least for sample in graded if not sample.human)
        false_fails = math.fsum(1 - sample.most for sample in graded if sample.human)
    inside = represented_proofs(samples)
    truth = human_estimate(inside, [1.0] * len(inside), level) if inside else None
    wrong = [sample for sample in _representative(inside) if not sample.human]
    false_pass_rate = _judges_rate(wrong) if wrong else None
    return SolverRates(
        solver=solver,
        problems=count_problems(samples),
        undecided=sum(sample.most > sample.least for sample in samples),
        judged=_judges_rate(samples),
        at_most=fmean(sample.most for sample in samples),
        graded=len(graded),
        corrected=corrected,
        false_passes=false_passes,
        false_fails=false_fails,
        wrong=len(wrong),
        false_pass_rate=false_pass_rate,
        truth=truth,
    )


def _representative(samples: Sequence[SolverProof]) -> list[SolverProof]:
    """Return the graded proofs that stand for all: every one, or else those drawn at random."""
    graded = [sample for sample in samples if sample.human is not None]
    if len(graded) == len(samples):
        return graded
    return [sample for sample in graded if sample.is_random]


def clustered_mean(samples: Sequence[SolverProof], values: Sequence[float]) -> RateEstimate:
    """Return the mean of the samples' values, with the interval that allows for problems."""
    tally = Counter(zip((sample.problem for sample in samples), values, strict=True))
    interval = clustered_rate_ci(
        (problem, value, times) for (problem, value), times in tally.items()
    )
    return rates.estimate_from_interval(fmean(values), interval or Interval(0.0, 1.0))


def _judges_rate(samples: Sequence[SolverProof]) -> RateEstimate:
    least = clustered_mean(samples, [sample.least for sample in samples])
    most = clustered_mean(samples, [sample.most for sample in samples])
    return replace(least, above=most.value + most.above - least.value)


def human_estimate(
    samples: Sequence[SolverProof], weights: Sequence[float], level: float
) -> HumanEstimate:
    """Estimate the humans' weighted mean over samples that their grades cover.

    The judge is off only where the true figure's interval at `level` lies wholly to one side of
    the judge's, whatever became of the undecided, and a human has seen it err that way.
    """
    weighted = list(zip(samples, weights, strict=True))
    groups = rates.post_strata_of(sample.mark(weight) for sample, weight in weighted)
    true = rates.post_stratified_mean(groups)
    total = math.fsum(weights)
    least = math.fsum(sample.least * weight for sample, weight in weighted) / total
    most = math.fsum(sample.most * weight for sample, weight in weighted) / total
    low, high = rates.post_stratified_ci(groups, level)
    error_ci = Interval(round(least - high, 9), round(most - low, 9))

    graded = [(sample, sample.human) for sample in samples if sample.human is not None]
    seen_too_high = any(sample.least > human for sample, human in graded)
    seen_too_low = any(sample.most < human for sample, human in graded)
    judge_is = ""
    if error_ci.low > 0 and seen_too_high:
        judge_is = "too high"
    if error_ci.high < 0 and seen_too_low:
        judge_is = "too low"
    return HumanEstimate(
        proofs=len(samples),
        problems=count_problems(samples),
        grades=len(graded),
        value=true.value,
        ci=true.interval(),
        grades_to_halve=rates.grades_to_halve(groups),
        error=round(least - true.value, 9),
        error_ci=error_ci,
        judge_is=judge_is,
    )
