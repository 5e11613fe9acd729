"""pass@k: the chance that k of a solver's samples of a problem hold a pass."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from statistics import fmean, median_low

from judge_lib.reports.solvers.samples import NO_SOLVER, Solver, SolverProof, by_problem
from judge_lib.stats import rates
from judge_lib.stats.consensus import Vote

_Problems = Mapping[Hashable, Sequence[SolverProof]]


@dataclass(frozen=True)
class PassAtK:
    """A solver's pass@k, on some problems of which it has k samples or more."""

    solver: str
    k: int
    problems: int
    all_problems: int  # that it tried
    proofs: int
    judged: float  # An undecided proof earns nothing.
    at_most: float  # if every undecided proof passed
    true: float | None  # It needs a human grade on each of the proofs.


def each_k(solver: Solver) -> list[PassAtK]:
    """Return pass@k for k = 1, 2, 4 and so on, as far as the solver's usual number of samples."""
    problems = by_problem(solver.samples)
    usual = _usual_samples(problems)
    if usual == 1:
        return []
    fewest = min(map(len, problems.values()))
    ks = {2**power for power in range(usual.bit_length())} | {fewest, usual}
    return [_pass_at(k, solver.name, _with_enough(problems, k), len(problems)) for k in sorted(ks)]


def side_by_side(solvers: Sequence[Solver]) -> list[PassAtK]:
    """Return pass@k at one k and on the same problems, for the solvers that have a pass@k.

    If they share no problem with k samples, they cannot be compared and nothing is returned.
    """
    tried = {s.name: by_problem(s.samples) for s in solvers if s.name != NO_SOLVER}
    usual = {name: _usual_samples(problems) for name, problems in tried.items()}
    names = [name for name in tried if usual[name] > 1]
    if not names:
        return []
    k = min(usual[name] for name in names)
    shared = set.intersection(*(set(_with_enough(tried[name], k)) for name in names))
    if not shared:
        return []
    figures = []
    for name in names:
        problems = {problem: own for problem, own in tried[name].items() if problem in shared}
        figures.append(_pass_at(k, name, problems, len(tried[name])))
    return figures


def _usual_samples(problems: _Problems) -> int:
    """Return the median number of samples of the problems that have several, or else 1."""
    several = [len(samples) for samples in problems.values() if len(samples) > 1]
    if not several or None in problems:  # Without ids, nobody knows which share a problem.
        return 1
    return median_low(several)


def _with_enough(problems: _Problems, k: int) -> _Problems:
    return {problem: samples for problem, samples in problems.items() if len(samples) >= k}


def _pass_at(k: int, solver: str, problems: _Problems, all_problems: int) -> PassAtK:
    chance = cache(lambda samples, passes: rates.pass_at_k(samples, passes, k))

    def by_judge(passes_in: Callable[[Sequence[Vote]], int]) -> float:
        """Each of the judge's runs gives its own figure, and those are averaged."""
        chances = []
        for samples in problems.values():
            runs = zip(*(sample.votes for sample in samples), strict=False)
            chances.append(fmean([chance(len(votes), passes_in(votes)) for votes in runs]))
        return fmean(chances)

    grades = [[sample.human for sample in samples] for samples in problems.values()]
    true = None
    if not any(None in own for own in grades):
        true = fmean([chance(len(own), own.count(True)) for own in grades])
    return PassAtK(
        solver=solver,
        k=k,
        problems=len(problems),
        all_problems=all_problems,
        proofs=sum(map(len, grades)),
        judged=by_judge(lambda votes: votes.count(True)),
        at_most=by_judge(lambda votes: len(votes) - votes.count(False)),
        true=true,
    )
