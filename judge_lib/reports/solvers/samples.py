"""Each solver's proofs, with what one system and the humans made of them."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from judge_lib.reports.study.default_judge import systems_best_first, with_most_proofs
from judge_lib.reports.study.human import HumanGrades
from judge_lib.reports.study.systems import Study, System, natural_sort_key, pick, rows_by
from judge_lib.scores import STEP
from judge_lib.stats.consensus import Vote
from judge_lib.stats.rates import Observation

EVERY_PROOF, NO_SOLVER = "(all)", "(none)"
_MAX_STEP_RANGES = 4  # More ranges would leave each with too few of a spot check's grades.


class SolverProof(NamedTuple):
    """One proof by a solver. Its worth is from 0 to 1: a pass or a fail, or a share of points."""

    problem: Hashable
    least: float  # its mean worth over the judge's runs, where an undecided one earns nothing
    most: float  # the same, where an undecided one earns everything
    human: float | None
    group: str  # what the judges did
    batch: Hashable  # Proofs of one batch had the same chance of being drawn.
    is_random: bool  # It was graded by chance, and not by choice.
    votes: Sequence[Vote] = ()  # one for each of the judge's runs

    @property
    def best_known(self) -> float:
        """The human's grade if there is one, and else the judge's."""
        return self.least if self.human is None else self.human

    def mark(self, weight: float = 1.0) -> Observation:
        """Return what the estimator of the true rate needs to know."""
        return Observation(self.group, self.batch, self.least, self.human, self.is_random, weight)


@dataclass(frozen=True)
class Solver:
    """A solver's proofs, or those of a range of its training steps."""

    name: str
    label: str  # its cell in the column `solver`
    judge: str  # the system that measures it
    samples: Sequence[SolverProof]


def solvers_of(
    study: Study, grades: HumanGrades, judge: System | None = None, by_step: bool = False
) -> list[Solver]:
    """Return the solvers in the order of their names, measured by `judge` or by the best known."""
    best_first = [judge] if judge else systems_best_first(study, study.systems)
    rows_of = rows_of_steps(study) if by_step else rows_of_solvers(study)
    labels = study.label("solver")
    solvers = []
    for name, rows in rows_of.items():
        system = with_most_proofs(best_first, rows)
        samples = _samples(study, system, rows, grades)
        solvers.append(Solver(name, labels[rows[0]], system.name, samples))
    return solvers


def rows_of_solvers(study: Study) -> dict[str, list[int]]:
    """Return each solver's rows, in the order of their names."""
    names = study.label("solver")
    unnamed = NO_SOLVER if any(names) else EVERY_PROOF
    rows_of = rows_by(name or unnamed for name in names)
    return {name: rows_of[name] for name in sorted(rows_of, key=natural_sort_key)}


def rows_of_steps(study: Study) -> dict[str, list[int]]:
    """Part each solver's rows into a few ranges with equally many steps, the earliest first."""
    steps = study.label(STEP)
    solvers = rows_of_solvers(study)
    rows_of = {}
    for solver, rows in solvers.items():
        whose = f"{solver}, " if len(solvers) > 1 else ""
        in_order = sorted(set(pick(steps, rows)) - {""}, key=natural_sort_key)
        range_of = {"": "no step"}
        places = (place * _MAX_STEP_RANGES // len(in_order) for place in range(len(in_order)))
        for members in rows_by(places).values():
            first, last = in_order[members[0]], in_order[members[-1]]
            name = f"step {first}" if first == last else f"steps {first} to {last}"
            range_of |= dict.fromkeys(pick(in_order, members), name)
        found = rows_by(range_of[steps[row]] for row in rows)
        for name in dict.fromkeys(range_of.values()):
            if name in found:
                rows_of[whose + name] = pick(rows, found[name])
    return rows_of


def _samples(
    study: Study, judge: System, rows: Sequence[int], grades: HumanGrades
) -> list[SolverProof]:
    runs = judge.runs
    voters = [run for voter in judge.members or study.systems for run in voter.runs]
    ballots = zip(*(pick(voter.votes, rows) for voter in voters), strict=True)
    samples = []
    for row, ballot in zip(rows, ballots, strict=True):
        votes = tuple([run.votes[row] for run in runs if run.given[row]]) or (None,)
        least, most, group = _verdict(votes, is_split=True in ballot and False in ballot)
        drawing = (grades.strata.get(row), row in grades.sampled)
        human = study.human[row]
        samples.append(SolverProof(study.problems[row], least, most, human, group, *drawing, votes))
    return samples


@cache
def _verdict(votes: tuple[Vote, ...], is_split: bool) -> tuple[float, float, str]:
    """Return the least and the most share of the runs that pass a proof, and the proof's group."""
    least = votes.count(True) / len(votes)
    most = (len(votes) - votes.count(False)) / len(votes)
    if votes.count(None) == len(votes):
        return least, most, "undecided"
    group = "pass" if votes.count(True) > votes.count(False) else "fail"
    return least, most, f"{group}, split" if is_split else group


def represented_proofs(samples: Sequence[SolverProof]) -> list[SolverProof]:
    """Return the proofs for which the human grades can stand.

    Those are the batches with a random grade, and any other batch that is graded whole.
    """
    sampled = {s.batch for s in samples if s.is_random and s.human is not None}
    unfinished = {s.batch for s in samples if s.human is None}
    if unfinished and not sampled:
        return []
    left_out = unfinished - sampled
    return [sample for sample in samples if sample.batch not in left_out]


def by_problem(samples: Iterable[SolverProof]) -> dict[Hashable, list[SolverProof]]:
    """Return the samples of each problem."""
    found: dict[Hashable, list[SolverProof]] = {}
    for sample in samples:
        found.setdefault(sample.problem, []).append(sample)
    return found


def count_problems(samples: Iterable[SolverProof]) -> int | None:
    """Return how many problems the samples are of, or None if there are no problem ids."""
    problems = {sample.problem for sample in samples}
    return None if None in problems else len(problems)
