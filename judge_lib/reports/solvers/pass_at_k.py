"""pass@k: the probability that at least one of k samples of a problem passes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, median_low
from typing import NamedTuple

from judge_lib.reports.solvers.samples import Solver, SolverProof, by_problem
from judge_lib.stats.rates import pass_at_k


@dataclass(frozen=True)
class PassAtK:
    """A solver's pass@k, on the problems of which it has at least k samples."""

    solver: str
    k: int
    problems: int
    all_problems: int  # that the solver attempted
    proofs: int
    judge: float  # Undecided proofs count as failed.
    at_most: float  # if every undecided proof passed
    human: float | None  # known only if every proof has a human grade


class _Passes(NamedTuple):
    """How many of one problem's samples pass."""

    samples: int
    judge: tuple[int, ...]  # in each of the judge's runs
    at_most: tuple[int, ...]  # the same, if every undecided proof passed
    human: int | None


def pass_at_each_k(solver: Solver) -> list[PassAtK]:
    """Return pass@k for k = 1, 2, 4 and so on, up to the median number of samples of a problem.

    The median is over the problems with several samples. There is no pass@k without problem ids.
    """
    problems = by_problem(solver.proofs)
    sizes = [len(samples) for samples in problems.values()]
    if None in problems or max(sizes) == 1:
        return []
    median = median_low(size for size in sizes if size > 1)
    powers_of_two = {2**power for power in range(median.bit_length())}
    ks = sorted(powers_of_two | {min(sizes), median})
    counts = Counter(map(_passes, problems.values()))
    return [_pass_at(k, solver.name, counts) for k in ks]


def _passes(samples: Sequence[SolverProof]) -> _Passes:
    runs = list(zip(*(sample.votes for sample in samples), strict=False))
    grades = [sample.human for sample in samples]
    return _Passes(
        samples=len(samples),
        judge=tuple(votes.count(True) for votes in runs),
        at_most=tuple(len(votes) - votes.count(False) for votes in runs),
        human=None if None in grades else grades.count(True),
    )


def _pass_at(k: int, solver: str, all_problems: Counter[_Passes]) -> PassAtK:
    judge, at_most, human = [], [], []
    proofs = 0
    for (samples, by_judge, if_all_pass, by_humans), problems in all_problems.items():
        if samples < k:
            continue
        proofs += samples * problems
        judge += [fmean(pass_at_k(samples, passes, k) for passes in by_judge)] * problems
        at_most += [fmean(pass_at_k(samples, passes, k) for passes in if_all_pass)] * problems
        if by_humans is not None:
            human += [pass_at_k(samples, by_humans, k)] * problems
    return PassAtK(
        solver=solver,
        k=k,
        problems=len(judge),
        all_problems=all_problems.total(),
        proofs=proofs,
        judge=fmean(judge),
        at_most=fmean(at_most),
        human=fmean(human) if len(human) == len(judge) else None,
    )
