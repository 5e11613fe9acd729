"""pass@k: the probability that at least one of k samples of a problem passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median_low

from judge_lib.reports.solvers.samples import Solver, SolverProof, by_problem
from judge_lib.stats import rates
from judge_lib.stats.consensus import Vote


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
    return [_pass_at(k, solver.name, list(problems.values())) for k in ks]


def _pass_at(k: int, solver: str, all_problems: Sequence[Sequence[SolverProof]]) -> PassAtK:
    problems = [samples for samples in all_problems if len(samples) >= k]
    probability = cache(lambda samples, passes: rates.pass_at_k(samples, passes, k))

    def by_judge(count_passes: Callable[[Sequence[Vote]], int]) -> float:
        """Average over the judge's runs, and then over problems."""
        means = []
        for samples in problems:
            runs = zip(*(sample.votes for sample in samples), strict=False)
            means.append(fmean([probability(len(votes), count_passes(votes)) for votes in runs]))
        return fmean(means)

    human_grades = [[sample.human for sample in samples] for samples in problems]
    human = None
    if not any(None in grades for grades in human_grades):
        human = fmean([probability(len(grades), grades.count(True)) for grades in human_grades])
    return PassAtK(
        solver=solver,
        k=k,
        problems=len(problems),
        all_problems=len(all_problems),
        proofs=sum(map(len, problems)),
        judge=by_judge(lambda votes: votes.count(True)),
        at_most=by_judge(lambda votes: len(votes) - votes.count(False)),
        human=human,
    )
