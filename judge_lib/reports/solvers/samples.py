"""Each solver's proofs, with one judge's verdicts and any human grades."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from judge_lib.reports.study.default_judge import systems_best_first, with_most_proofs
from judge_lib.reports.study.human import HumanGrades
from judge_lib.reports.study.systems import Study, System, grouped, natural_sort_key, pick, rows_by
from judge_lib.scores import STEP
from judge_lib.stats.consensus import Ballot
from judge_lib.stats.rates import Observation

EVERY_PROOF = "(all)"  # the solver's name when no proof has one
NO_SOLVER = "(none)"  # the name for the proofs without one, when others have one
NO_STEP = "no step"  # the name of the range for the proofs without a step
_MAX_STEP_RANGES = 4  # More ranges would leave each with too few of a spot check's grades.


class SolverProof(NamedTuple):
    """One proof and its grades. A grade is from 0 to 1: fail or pass, or a share of the points."""

    problem: Hashable
    judge_min: float  # the mean over the judge's runs, if every undecided run counts as 0
    judge_max: float  # the same, if every undecided run counts as 1
    human: float | None
    post_stratum: str  # the judge's verdict, such as "pass" or "fail, split"
    stratum: Hashable  # Proofs of one stratum had the same probability of being sampled.
    is_sampled: bool  # A spot check chose it at random for a human grade.
    votes: Sequence[Ballot] = ()  # one for each of the judge's runs

    @property
    def best_known(self) -> float:
        """The human's grade if there is one, and otherwise the judge's."""
        return self.judge_min if self.human is None else self.human

    def observation(self, weight: float = 1.0) -> Observation:
        """Return the proof as an input of the post-stratified estimator."""
        return Observation(
            self.post_stratum, self.stratum, self.judge_min, self.human, self.is_sampled, weight
        )


@dataclass(frozen=True)
class Solver:
    """A solver's proofs, or those of a range of its training steps."""

    name: str
    label: str  # its value in the `solver` column, which may be empty
    judge: str  # the name of the system that measures it
    rows: Sequence[int]  # of the study
    proofs: Sequence[SolverProof]


def solvers_of(
    study: Study, grades: HumanGrades, judge: System | None = None, by_step: bool = False
) -> list[Solver]:
    """Return the solvers sorted by name, each measured by `judge` or by its default judge."""
    best_first = [judge] if judge else systems_best_first(study, study.systems)
    rows_by_name = rows_of_step_ranges(study) if by_step else rows_of_solvers(study)
    labels = study.label("solver")
    solvers = []
    for name, rows in rows_by_name.items():
        system = with_most_proofs(best_first, rows)
        proofs = _proofs(study, system, rows, grades)
        solvers.append(Solver(name, labels[rows[0]], system.name, rows, proofs))
    return solvers


def rows_of_solvers(study: Study) -> dict[str, list[int]]:
    """Return each solver's rows, sorted by the solver's name."""
    names = study.label("solver")
    unnamed = NO_SOLVER if any(names) else EVERY_PROOF
    rows = rows_by(name or unnamed for name in names)
    return {name: rows[name] for name in sorted(rows, key=natural_sort_key)}


def rows_of_step_ranges(study: Study) -> dict[str, list[int]]:
    """Split each solver's rows into a few ranges of training steps, earliest first."""
    steps = study.label(STEP)
    solvers = rows_of_solvers(study)
    rows_by_range = {}
    for solver, rows in solvers.items():
        prefix = f"{solver}, " if len(solvers) > 1 else ""
        range_of = _range_names(pick(steps, rows))
        positions = rows_by(range_of[steps[row]] for row in rows)
        for name in dict.fromkeys(range_of.values()):
            if name in positions:
                rows_by_range[prefix + name] = pick(rows, positions[name])
    return rows_by_range


def _range_names(steps: Iterable[str]) -> dict[str, str]:
    """Return the name of each step's range. The ranges have equal numbers of steps."""
    in_order = sorted(set(steps) - {""}, key=natural_sort_key)
    range_numbers = (index * _MAX_STEP_RANGES // len(in_order) for index in range(len(in_order)))
    names = {"": NO_STEP}
    for indexes in rows_by(range_numbers).values():
        first, last = in_order[indexes[0]], in_order[indexes[-1]]
        name = f"step {first}" if first == last else f"steps {first} to {last}"
        names |= dict.fromkeys(pick(in_order, indexes), name)
    return names


def _proofs(
    study: Study, judge: System, rows: Sequence[int], grades: HumanGrades
) -> list[SolverProof]:
    runs = judge.runs
    voters = [run for voter in judge.members or study.systems for run in voter.runs]
    ballots = zip(*(pick(voter.votes, rows) for voter in voters), strict=True)
    proofs = []
    for row, ballot in zip(rows, ballots, strict=True):
        votes = tuple([run.votes[row] for run in runs if run.given[row]]) or (None,)
        is_split = True in ballot and False in ballot
        judge_min, judge_max, post_stratum = _verdict(votes, is_split)
        proof = SolverProof(
            study.problems[row],
            judge_min,
            judge_max,
            study.human[row],
            post_stratum,
            grades.strata.get(row),
            row in grades.sampled,
            votes,
        )
        proofs.append(proof)
    return proofs


@cache
def _verdict(votes: tuple[Ballot, ...], is_split: bool) -> tuple[float, float, str]:
    """Return a proof's `judge_min`, `judge_max` and post-stratum.

    Proofs on which the judges disagree are misjudged more often, so they get their own post-strata.
    """
    judge_min = votes.count(True) / len(votes)
    judge_max = (len(votes) - votes.count(False)) / len(votes)
    if votes.count(None) == len(votes):
        return judge_min, judge_max, "undecided"
    verdict = "pass" if votes.count(True) > votes.count(False) else "fail"
    return judge_min, judge_max, f"{verdict}, split" if is_split else verdict


def represented_proofs(proofs: Sequence[SolverProof]) -> list[SolverProof]:
    """Return the proofs that the human grades represent.

    These are the strata that have a randomly sampled grade, together with any that is fully graded.
    With no random grade, there are none unless every proof is graded.
    """
    sampled = {proof.stratum for proof in proofs if proof.is_sampled and proof.human is not None}
    incomplete = {proof.stratum for proof in proofs if proof.human is None}
    if incomplete and not sampled:
        return []
    unrepresented = incomplete - sampled
    return [proof for proof in proofs if proof.stratum not in unrepresented]


def by_problem(proofs: Iterable[SolverProof]) -> dict[Hashable, list[SolverProof]]:
    """Group proofs by their problem. Without problem ids there is one group, named None."""
    return grouped(proofs, lambda proof: proof.problem)


def count_problems(proofs: Iterable[SolverProof]) -> int | None:
    """Return the number of distinct problems, or None if there are no problem ids."""
    problems = {proof.problem for proof in proofs}
    return None if None in problems else len(problems)
