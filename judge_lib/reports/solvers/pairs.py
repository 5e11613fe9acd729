"""Whether two solvers differ: in their pass rates, and in the judge's false-pass rate on them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from operator import attrgetter
from statistics import fmean
from typing import NamedTuple, TypeVar

from judge_lib.reports.solvers.pass_rates import SolverRates, clustered_mean
from judge_lib.reports.solvers.samples import (
    NO_SOLVER,
    Solver,
    SolverProof,
    by_problem,
    represented_proofs,
)
from judge_lib.stats import rates
from judge_lib.stats.intervals import Interval
from judge_lib.stats.paired import ALPHA, holm_confidence_levels, holm_p_values
from judge_lib.stats.rates import RateEstimate

MAX_SOLVERS_IN_ALL_PAIRS = 12  # With more, each is compared only with the previous one by name.
T = TypeVar("T")
_ByProblem = Mapping[Hashable, Sequence[SolverProof]]
_Grade = Callable[[SolverProof], float]
_JUDGE_MIN: _Grade = attrgetter("judge_min")
_JUDGE_MAX: _Grade = attrgetter("judge_max")
_BEST_KNOWN: _Grade = attrgetter("best_known")


@dataclass(frozen=True)
class CorrectedTest:
    """A Holm-corrected test. Its interval excludes 0 exactly when it is significant."""

    ci: Interval
    level: float
    p: float
    holm_p: float

    @property
    def is_significant(self) -> bool:
        return self.holm_p < ALPHA


@dataclass(frozen=True)
class SolverPair:
    """Solver A against solver B, on the problems that both attempted."""

    a: str
    b: str
    problems: int | None  # None without problem ids
    proofs_a: int
    proofs_b: int
    rate_a: float
    rate_b: float
    judge_difference: float
    is_human: bool = False  # The rates are human pass rates, and not the judge's.
    ci: Interval | None = None  # None for one problem, which cannot show how problems vary
    test: CorrectedTest | None = None  # only for human pass rates
    width_if_all_graded: float | None = None  # of `ci`
    could_be_overturned: bool = False  # The undecided proofs could reverse the order.

    @property
    def difference(self) -> float:
        """A's rate minus B's."""
        return round(self.rate_a - self.rate_b, 12)

    @property
    def is_significant(self) -> bool:
        """Whether the human pass rates are significantly different."""
        return self.test is not None and self.test.is_significant

    @property
    def needs(self) -> str:
        """What would halve the interval: more "grades", or else more "problems" or "proofs"."""
        if self.ci is None:
            return "problems"
        if self.width_if_all_graded is None:
            return "grades"
        if self.width_if_all_graded <= (self.ci.high - self.ci.low) / 2:
            return "grades"
        return "problems" if self.problems else "proofs"

    def higher_first(self) -> "SolverPair":
        """Return the pair with the higher rate as A's."""
        if self.difference >= 0:
            return self
        return replace(
            self,
            a=self.b,
            b=self.a,
            proofs_a=self.proofs_b,
            proofs_b=self.proofs_a,
            rate_a=self.rate_b,
            rate_b=self.rate_a,
            judge_difference=-self.judge_difference,
            ci=self.ci and Interval(-self.ci.high, -self.ci.low),
        )


@dataclass(frozen=True)
class FalsePassPair:
    """The judge's false-pass rates on two solvers' wrong proofs. A's is the higher one."""

    a: str
    b: str
    wrong_a: int
    wrong_b: int
    rate_a: float
    rate_b: float
    test: CorrectedTest


class _HumanRates(NamedTuple):
    """A human pass rate, with equal weight on each proof and with equal weight on each problem."""

    per_proof: float
    per_problem: RateEstimate


class _HumanComparison(NamedTuple):
    pair: SolverPair
    difference: RateEstimate
    if_all_graded: RateEstimate  # the difference, with only the variation between problems


@dataclass(frozen=True)
class _Side:
    """A solver's proofs by problem: all of them, and those that the human grades represent."""

    name: str
    proofs: _ByProblem
    represented: _ByProblem
    cache: dict[frozenset[Hashable], _HumanRates | None] = field(default_factory=dict)

    def human_rates(self, problems: _ByProblem) -> _HumanRates | None:
        """Return the rates on some problems. They are cached, since most pairs share the same."""
        key = frozenset(problems)
        if key not in self.cache:
            self.cache[key] = _human_rates(problems)
        return self.cache[key]


def compare_solvers(solvers: Sequence[Solver]) -> list[SolverPair]:
    """Compare the solvers that share a problem. A is the later of the two in `solvers`.

    A pair uses human pass rates if both solvers have them, and otherwise the judge's.
    """
    sides = [
        _Side(solver.name, by_problem(solver.proofs), by_problem(represented_proofs(solver.proofs)))
        for solver in solvers
        if solver.name != NO_SOLVER
    ]
    pairs: list[SolverPair] = []
    to_test: dict[int, _HumanComparison] = {}  # by position in `pairs`
    for b, a in _pairs_of(sides):
        if comparison := _compare_by_humans(a, b):
            if comparison.pair.problems != 1:
                to_test[len(pairs)] = comparison
            pairs.append(comparison.pair)
        elif pair := _compare_by_judge(a, b):
            pairs.append(pair)
    tests = _holm_tests([comparison.difference for comparison in to_test.values()])
    for (position, comparison), test in zip(to_test.items(), tests, strict=True):
        low, high = comparison.if_all_graded.interval(test.level)
        pairs[position] = replace(
            comparison.pair, ci=test.ci, test=test, width_if_all_graded=high - low
        )
    return pairs


def compare_false_passes(measured: Sequence[SolverRates]) -> list[FalsePassPair]:
    """Compare the judge's false-pass rates on the solvers. The smallest p-value comes first."""
    known = [
        (each.solver.name, each.wrong, each.false_pass_rate)
        for each in measured
        if each.false_pass_rate and each.solver.name != NO_SOLVER
    ]
    higher_first = [sorted(two, key=lambda side: -side[2].value) for two in _pairs_of(known)]
    tests = _holm_tests([rates.independent_difference(a[2], b[2]) for a, b in higher_first])
    pairs = []
    for sides, test in zip(higher_first, tests, strict=True):
        (a, wrong_a, rate_a), (b, wrong_b, rate_b) = sides
        pairs.append(FalsePassPair(a, b, wrong_a, wrong_b, rate_a.value, rate_b.value, test))
    return sorted(pairs, key=lambda pair: pair.test.p)


def _pairs_of(solvers: Sequence[T]) -> Iterator[tuple[T, T]]:
    if len(solvers) > MAX_SOLVERS_IN_ALL_PAIRS:
        return pairwise(solvers)
    return combinations(solvers, 2)


def _holm_tests(differences: Sequence[RateEstimate]) -> list[CorrectedTest]:
    p_values = [difference.p for difference in differences]
    levels = holm_confidence_levels(p_values)
    corrected = zip(differences, levels, holm_p_values(p_values), strict=True)
    return [
        CorrectedTest(difference.interval(level), level, difference.p, holm_p)
        for difference, level, holm_p in corrected
    ]


def _on_shared_problems(a: _ByProblem, b: _ByProblem) -> tuple[_ByProblem, _ByProblem]:
    shared = [problem for problem in a if problem in b]
    return {problem: a[problem] for problem in shared}, {problem: b[problem] for problem in shared}


def _flatten(problems: _ByProblem) -> list[SolverProof]:
    return [proof for proofs in problems.values() for proof in proofs]


def _mean(problems: _ByProblem, grade: _Grade) -> float:
    return fmean(list(map(grade, _flatten(problems))))


def _with_judge_rates(name_a: str, name_b: str, a: _ByProblem, b: _ByProblem) -> SolverPair:
    rate_a, rate_b = _mean(a, _JUDGE_MIN), _mean(b, _JUDGE_MIN)
    return SolverPair(
        a=name_a,
        b=name_b,
        problems=None if None in a else len(a),
        proofs_a=sum(map(len, a.values())),
        proofs_b=sum(map(len, b.values())),
        rate_a=rate_a,
        rate_b=rate_b,
        judge_difference=rate_a - rate_b,
    )


def _compare_by_judge(side_a: _Side, side_b: _Side) -> SolverPair | None:
    """Compare the judge's rates. The interval covers any outcome of the undecided proofs."""
    a, b = _on_shared_problems(side_a.proofs, side_b.proofs)
    if not a:
        return None
    pair = _with_judge_rates(side_a.name, side_b.name, a, b)
    worst = _difference(a, b, _JUDGE_MIN, _JUDGE_MAX)
    best = _difference(a, b, _JUDGE_MAX, _JUDGE_MIN)
    could_be_overturned = worst.value < best.value and worst.value <= 0 <= best.value
    ci = None if pair.problems == 1 else Interval(worst.interval().low, best.interval().high)
    return replace(pair, ci=ci, could_be_overturned=could_be_overturned)


def _compare_by_humans(side_a: _Side, side_b: _Side) -> _HumanComparison | None:
    """Compare the human pass rates, if both solvers have one on their shared problems.

    There are two sources of error: the ungraded proofs, and the choice of problems. A solver could
    also look better for having more of its samples on easy problems. So the interval is computed
    with equal weight on each problem, and then extended to the difference of the plain rates.
    """
    a, b = _on_shared_problems(side_a.represented, side_b.represented)
    human_a, human_b = side_a.human_rates(a), side_b.human_rates(b)
    if not human_a or not human_b:
        return None
    pair = _with_judge_rates(side_a.name, side_b.name, a, b)
    pair = replace(pair, is_human=True, rate_a=human_a.per_proof, rate_b=human_b.per_proof)
    from_grades = rates.independent_difference(human_a.per_problem, human_b.per_problem)
    from_problems = _per_problem_difference(a, b, _BEST_KNOWN, _BEST_KNOWN)
    difference = rates.with_added_uncertainty(from_grades, from_problems)
    if_all_graded = replace(from_problems, value=from_grades.value)
    return _HumanComparison(
        pair,
        difference=rates.recentred(difference, pair.difference),
        if_all_graded=rates.recentred(if_all_graded, pair.difference),
    )


def _human_rates(problems: _ByProblem) -> _HumanRates | None:
    proofs = _flatten(problems)
    if not represented_proofs(proofs):  # No random grade fell on these problems.
        return None
    observations = (proof.observation() for proof in proofs)
    per_proof = rates.post_stratified_mean(rates.post_strata_of(observations))
    if len(set(map(len, problems.values()))) == 1:  # The two weightings are then the same.
        return _HumanRates(per_proof.value, per_proof)
    observations = (proof.observation(1 / len(own)) for own in problems.values() for proof in own)
    per_problem = rates.post_stratified_mean(rates.post_strata_of(observations))
    return _HumanRates(per_proof.value, per_problem)


def _per_problem_difference(
    a: _ByProblem, b: _ByProblem, grade_a: _Grade, grade_b: _Grade
) -> RateEstimate:
    """Return A's rate minus B's with equal weight on each problem, paired by problem."""
    grades_a = [list(map(grade_a, proofs)) for proofs in a.values()]
    grades_b = [list(map(grade_b, proofs)) for proofs in b.values()]
    if None in a:  # Without problem ids there is nothing to pair by.
        mean_a, mean_b = clustered_mean(a[None], grades_a[0]), clustered_mean(b[None], grades_b[0])
        return rates.independent_difference(mean_a, mean_b)
    return rates.difference_paired_by_problem(grades_a, grades_b)


def _difference(a: _ByProblem, b: _ByProblem, grade_a: _Grade, grade_b: _Grade) -> RateEstimate:
    """Return A's rate minus B's, with an interval that also covers the per-problem difference."""
    per_problem = _per_problem_difference(a, b, grade_a, grade_b)
    return rates.recentred(per_problem, _mean(a, grade_a) - _mean(b, grade_b))
