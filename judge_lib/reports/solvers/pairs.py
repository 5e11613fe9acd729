"""Whether two solvers differ: in their pass rates, and in how often they fool the judge."""

import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from statistics import fmean
from typing import TypeVar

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

MAX_SOLVERS_IN_ALL_PAIRS = 12
T = TypeVar("T")
_Problems = Mapping[Hashable, Sequence[SolverProof]]


@dataclass(frozen=True)
class CorrectedTest:
    """A difference tested among others, by Holm's (1979) method. Its interval agrees with it."""

    ci: Interval
    level: float
    p: float
    holm_p: float

    @property
    def differs(self) -> bool:
        """Whether the difference is shown to be real."""
        return self.holm_p < ALPHA


@dataclass(frozen=True)
class SolverPair:
    """Solver A against solver B, on the problems that both tried."""

    a: str
    b: str
    problems: int | None  # None without problem ids
    proofs_a: int
    proofs_b: int
    is_true: bool  # The rates are the true ones, and not the judge's.
    rate_a: float
    rate_b: float
    judge_difference: float
    ci: Interval | None = None  # One problem cannot show how problems vary, and gives none.
    test: CorrectedTest | None = None  # Only a true difference is tested.
    width_if_all_graded: float | None = None
    could_be_overturned: bool = False  # by the undecided proofs
    is_estimate: bool = False  # The true rates stand for some proofs that nobody has graded.

    @property
    def difference(self) -> float:
        """A's rate minus B's."""
        return round(self.rate_a - self.rate_b, 12)

    @property
    def differs(self) -> bool:
        """Whether the difference is shown to be real."""
        return self.test is not None and self.test.differs

    @property
    def needs(self) -> str:
        """What it would take to halve the interval: more grades, or else more problems."""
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
    """The judge passed `rate_a` of A's wrong proofs, and no more, `rate_b`, of B's."""

    a: str
    b: str
    wrong_a: int
    wrong_b: int
    rate_a: float
    rate_b: float
    test: CorrectedTest


@dataclass(frozen=True)
class _Side:
    """A solver's samples by problem: all of them, and those that the human grades cover."""

    name: str
    every: _Problems
    covered: _Problems
    # What `_true_rates` gave for each set of problems, since most pairs share the same ones.
    known: dict[frozenset[Hashable], tuple[float, RateEstimate] | None] = field(
        default_factory=dict
    )

    def true_rates(self, problems: _Problems) -> tuple[float, RateEstimate] | None:
        """Return `_true_rates` for some of this solver's covered problems."""
        key = frozenset(problems)
        if key not in self.known:
            self.known[key] = _true_rates(problems)
        return self.known[key]


def compare_solvers(solvers: Sequence[Solver]) -> list[SolverPair]:
    """Compare the solvers that share a problem. A is the later of the two in `solvers`."""
    sides = [
        _Side(
            solver.name, by_problem(solver.samples), by_problem(represented_proofs(solver.samples))
        )
        for solver in solvers
        if solver.name != NO_SOLVER  # Proofs of unknown origin are no solver to compare with.
    ]
    pairs: list[SolverPair] = []
    gaps: dict[int, tuple[RateEstimate, RateEstimate]] = {}
    for b, a in _pairs_of(sides):
        if true := _true_pair(a, b):
            pair, gap, spread = true
            if pair.problems != 1:
                gaps[len(pairs)] = gap, spread
            pairs.append(pair)
        elif judged := _judges_pair(a, b):
            pairs.append(judged)
    tests = _tested([gap for gap, _ in gaps.values()])
    for (place, (_, spread)), test in zip(gaps.items(), tests, strict=True):
        low, high = spread.interval(test.level)
        pairs[place] = replace(pairs[place], ci=test.ci, test=test, width_if_all_graded=high - low)
    return pairs


def compare_false_passes(measured: Sequence[SolverRates]) -> list[FalsePassPair]:
    """Compare the solvers' false-pass rates, the surest difference first."""
    known = [
        (each.solver.name, each.wrong, each.false_pass_rate)
        for each in measured
        if each.false_pass_rate and each.solver.name != NO_SOLVER
    ]
    sides = [sorted(two, key=lambda side: -side[2].value) for two in _pairs_of(known)]
    tests = _tested([rates.independent_difference(a[2], b[2]) for a, b in sides])
    pairs = []
    for ((a, wrong_a, rate_a), (b, wrong_b, rate_b)), test in zip(sides, tests, strict=True):
        pairs.append(FalsePassPair(a, b, wrong_a, wrong_b, rate_a.value, rate_b.value, test))
    return sorted(pairs, key=lambda pair: pair.test.p)


def _pairs_of(solvers: Sequence[T]) -> Iterator[tuple[T, T]]:
    if len(solvers) > MAX_SOLVERS_IN_ALL_PAIRS:
        return pairwise(solvers)
    return combinations(solvers, 2)


def _tested(gaps: Sequence[RateEstimate]) -> list[CorrectedTest]:
    ps = [gap.p for gap in gaps]
    corrected = zip(gaps, holm_confidence_levels(ps), ps, holm_p_values(ps), strict=True)
    return [
        CorrectedTest(gap.interval(level), level, p, holm_p) for gap, level, p, holm_p in corrected
    ]


def _on_shared_problems(a: _Problems, b: _Problems) -> tuple[_Problems, _Problems]:
    shared = [problem for problem in a if problem in b]
    return {name: a[name] for name in shared}, {name: b[name] for name in shared}


def _flat(problems: _Problems) -> list[SolverProof]:
    return [sample for samples in problems.values() for sample in samples]


def _judges_pair(side_a: _Side, side_b: _Side) -> SolverPair | None:
    """Compare the judge's rates. The interval reaches as far as the undecided could move it."""
    a, b = _on_shared_problems(side_a.every, side_b.every)
    if not a:
        return None
    pair = _by_the_judge(side_a.name, side_b.name, a, b)
    worst = _gap(a, b, lambda ours: ours.least, lambda theirs: theirs.most)
    best = _gap(a, b, lambda ours: ours.most, lambda theirs: theirs.least)
    is_open = worst.value < best.value and worst.value <= 0 <= best.value
    ci = None if pair.problems == 1 else Interval(worst.interval().low, best.interval().high)
    return replace(pair, ci=ci, could_be_overturned=is_open)


def _by_the_judge(name_a: str, name_b: str, a: _Problems, b: _Problems) -> SolverPair:
    ours, theirs = _flat(a), _flat(b)
    rate_a = fmean([sample.least for sample in ours])
    rate_b = fmean([sample.least for sample in theirs])
    problems = None if None in a else len(a)
    sizes = (problems, len(ours), len(theirs))
    return SolverPair(name_a, name_b, *sizes, False, rate_a, rate_b, rate_a - rate_b)


def _true_pair(
    side_a: _Side, side_b: _Side
) -> tuple[SolverPair, RateEstimate, RateEstimate] | None:
    """Return the pair, its true difference, and that difference as sure as more grades can make it.

    Two things are in doubt: what the ungraded proofs are worth, and how the solvers would do on
    other problems. A solver could also seem better for having more of its samples on easy
    problems. So the interval is worked out with equal weight on each problem, and then stretched to
    the plain difference.
    """
    a, b = _on_shared_problems(side_a.covered, side_b.covered)
    true_a, true_b = side_a.true_rates(a), side_b.true_rates(b)
    if not true_a or not true_b:
        return None
    (rate_a, even_a), (rate_b, even_b) = true_a, true_b
    pair = _by_the_judge(side_a.name, side_b.name, a, b)
    is_estimate = any(sample.human is None for sample in _flat(a) + _flat(b))
    pair = replace(pair, is_true=True, is_estimate=is_estimate, rate_a=rate_a, rate_b=rate_b)
    from_grades = rates.independent_difference(even_a, even_b)
    from_problems = _even_gap(a, b, lambda ours: ours.best_known, lambda theirs: theirs.best_known)
    gap = rates.with_added_uncertainty(from_grades, from_problems)
    if_all_graded = replace(from_problems, value=from_grades.value)
    return (
        pair,
        rates.recentred(gap, pair.difference),
        rates.recentred(if_all_graded, pair.difference),
    )


def _true_rates(problems: _Problems) -> tuple[float, RateEstimate] | None:
    """Return the true rate with equal weight on each proof, and then on each problem."""
    samples = _flat(problems)
    if not represented_proofs(samples):  # No random grade fell on these problems.
        return None
    plain = rates.post_stratified_mean(rates.post_strata_of(sample.mark() for sample in samples))
    if len({len(own) for own in problems.values()}) == 1:
        return plain.value, plain
    marks = (sample.mark(1 / len(own)) for own in problems.values() for sample in own)
    return plain.value, rates.post_stratified_mean(rates.post_strata_of(marks))


_Worth = Callable[[SolverProof], float]


def _even_gap(a: _Problems, b: _Problems, worth_a: _Worth, worth_b: _Worth) -> RateEstimate:
    """Return A's rate minus B's with equal weight on each problem, and how problems vary."""
    ours = [list(map(worth_a, own)) for own in a.values()]
    theirs = [list(map(worth_b, own)) for own in b.values()]
    if None in a:  # Without problem ids there is nothing to pair by.
        return rates.independent_difference(
            clustered_mean(a[None], ours[0]), clustered_mean(b[None], theirs[0])
        )
    return rates.difference_paired_by_problem(ours, theirs)


def _gap(a: _Problems, b: _Problems, worth_a: _Worth, worth_b: _Worth) -> RateEstimate:
    """Return A's rate minus B's, with an interval that holds that of `_even_gap` too."""
    ours, theirs = _flat(a), _flat(b)
    rate_a = math.fsum(map(worth_a, ours)) / len(ours)
    rate_b = math.fsum(map(worth_b, theirs)) / len(theirs)
    return rates.recentred(_even_gap(a, b, worth_a, worth_b), rate_a - rate_b)
