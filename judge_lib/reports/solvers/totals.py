"""Rubric totals: each solver's points by a rubric judge, and as humans would give them.

A total is the sum over problems of the mean over a solver's samples, as in Petrov et al. (2025).
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, variance
from typing import NamedTuple

from judge_lib.data import values
from judge_lib.data.records import read_records
from judge_lib.errors import row_error
from judge_lib.reports.solvers.pass_rates import (
    HumanEstimate,
    bias_confidence_level,
    human_estimate,
)
from judge_lib.reports.solvers.samples import SolverProof, represented_proofs, rows_of_solvers
from judge_lib.reports.study.human import HumanGrades
from judge_lib.reports.study.systems import Study, System, folders_of
from judge_lib.scores import read_folder
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.intervals import Interval, t_critical

UNNAMED = "(unnamed)"
PROBLEM_KEY = "problem_"  # A table's column for a problem is this and the problem's id.
_SOME_PROGRESS = 2  # out of 7


class ProofPoints(NamedTuple):
    """The points that a rubric judge gave one proof, or None if it is ungraded."""

    judge: str
    solver: str
    problem: str
    points: float | None


@dataclass(frozen=True)
class RubricTotal:
    """A solver's total by one judge. Ungraded proofs and missing problems earn 0."""

    solver: str
    judge: str
    points: float
    at_most: float  # if those earned full points instead
    out_of: float
    ci: Interval | None  # over repeated samples of the same problems
    by_problem: Mapping[str, float]  # the mean on each problem that the solver attempted
    missing: int  # problems with no proof
    graded: int
    ungraded: int


@dataclass(frozen=True)
class HumanTotal:
    """A solver's total by a rubric judge, with the estimate of what humans would give."""

    by_judge: RubricTotal
    human: HumanEstimate | None  # in shares of `represented_points`
    represented_points: float  # the maximum points of the problems that the grades represent
    out_of: float  # those, and the maximum points of the problems with no proof

    @property
    def human_points(self) -> float:
        """The estimated human total, or 0 if there is no estimate."""
        return self.human.value * self.represented_points if self.human else 0.0


def rubric_totals(
    points: Iterable[ProofPoints], max_points: Mapping[str, float]
) -> list[RubricTotal]:
    """Return the solvers' totals, by judge and then best first. `max_points` has every problem."""
    samples: dict[tuple[str, str], dict[str, list[float | None]]] = {}
    for judge, solver, problem, earned in points:
        samples.setdefault((solver, judge), {}).setdefault(problem, []).append(earned)
    totals = [_total(solver, judge, own, max_points) for (solver, judge), own in samples.items()]
    return sorted(totals, key=lambda total: (total.judge, -total.points))


def _total(
    solver: str,
    judge: str,
    samples: Mapping[str, list[float | None]],
    max_points: Mapping[str, float],
) -> RubricTotal:
    minima, maxima = {}, {}
    for problem, maximum in max_points.items():
        scores = samples.get(problem, [None])
        minima[problem] = [0.0 if score is None else score for score in scores]
        maxima[problem] = [maximum if score is None else score for score in scores]
    points = math.fsum(map(fmean, minima.values()))
    at_most = math.fsum(map(fmean, maxima.values()))
    out_of = math.fsum(max_points.values())
    below = _welch_half_width(list(minima.values()))
    above = _welch_half_width(list(maxima.values()))
    ci = Interval(max(points - below, 0.0), min(at_most + above, out_of))
    ungraded = sum(scores.count(None) for scores in samples.values())
    return RubricTotal(
        solver=solver,
        judge=judge,
        points=points,
        at_most=at_most,
        out_of=out_of,
        ci=ci if below or above else None,
        by_problem={problem: fmean(minima[problem]) for problem in samples},
        missing=len(max_points) - len(samples),
        graded=sum(map(len, samples.values())) - ungraded,
        ungraded=ungraded,
    )


def _welch_half_width(groups: Sequence[Sequence[float]]) -> float:
    """Return half the 95% interval of a sum of group means, or 0 if there is no variance estimate.

    The degrees of freedom are those of Welch (1947) and Satterthwaite (1946).
    """
    if min(map(len, groups)) < 2:
        return 0.0
    terms = [(variance(group) / len(group), len(group) - 1) for group in groups]
    total_variance = math.fsum(of_mean for of_mean, _ in terms)
    if not total_variance:
        return 0.0
    degrees_of_freedom = total_variance**2 / math.fsum(of_mean**2 / n for of_mean, n in terms)
    return t_critical(0.95, int(degrees_of_freedom + 1e-9)) * math.sqrt(total_variance)


def rubric_judges(study: Study) -> list[System]:
    """Return the judges that were read from folders of the `rubric` command."""
    return [system for system in study.systems if system.key and system.task == "rubric"]


def max_points_by_problem(study: Study, judges: Sequence[System]) -> dict[str, float]:
    """Return the maximum points of the rubric judges' problems, including those with no proof."""
    folders = folders_of(judges)
    problem_of = dict(zip(study.ids, study.label("problem_id"), strict=True))
    max_points = {}
    by_stored_problem = {}  # The study renames problems whose ids clash, but totals.csv does not.
    for folder in folders:
        instances = read_folder(folder, run_files="").instances
        for stored_id, position in instances.position.items():
            proof_id = study.proof_id(folder, stored_id)
            if proof_id in problem_of:
                max_points[problem_of[proof_id]] = instances.max_points[position]
                problem = instances.labels.get("problem_id", {}).get(position, "")
                by_stored_problem[problem] = instances.max_points[position]
    for folder in folders:
        leaderboard = study.display_path(folder) / "totals.csv"
        max_points = _unattempted_problems(leaderboard, by_stored_problem) | max_points
    return max_points


def _unattempted_problems(leaderboard: Path, attempted: Mapping[str, float]) -> dict[str, float]:
    """Return the maximum points of the problems with no proof, which only totals.csv lists.

    It has only the sum of their points, so that is shared equally. A total needs no more.
    """
    for row, fields in read_records(leaderboard, ["max_points"]) if leaderboard.is_file() else ():
        columns = (column for column in fields if column.startswith(PROBLEM_KEY))
        problems = [column.removeprefix(PROBLEM_KEY) for column in columns]
        unattempted = [problem for problem in problems if problem not in attempted]
        try:
            out_of = values.number(fields.get("max_points"), "max_points") or 0.0
        except ValueError as error:
            raise row_error(leaderboard, row, error) from None
        remaining = out_of - math.fsum(attempted.get(problem, 0.0) for problem in problems)
        return {problem: remaining / len(unattempted) for problem in unattempted if remaining > 0}
    return {}


def points_given_by(
    study: Study, judge: System, max_points: Mapping[str, float]
) -> list[ProofPoints]:
    """Return the points that a rubric judge gave, on each problem's own scale."""
    given = []
    columns = (study.label("solver"), study.label("problem_id"), judge.given, judge.scores)
    for solver, problem, was_given, score in zip(*columns, strict=True):
        if was_given:
            points = None if score is None else round(score * max_points[problem] / 7, 6)
            given.append(ProofPoints(judge.name, solver or UNNAMED, problem, points))
    return given


def human_totals(
    study: Study, judge: System, max_points: Mapping[str, float], grades: HumanGrades
) -> list[HumanTotal]:
    """Estimate the totals that humans would give, best first. Those with an estimate come first.

    The estimator is that of the human pass rate. A proof's grade is its share of its problem's
    points, and its weight is those points divided by the number of samples of the problem.
    """
    names = study.label("solver")
    represented = {}
    for rows in rows_of_solvers(study).values():
        proofs = [_proof(study, judge, row, grades) for row in rows if judge.given[row]]
        represented[names[rows[0]] or UNNAMED] = represented_proofs(proofs)
    level = bias_confidence_level(sum(map(bool, represented.values())))
    totals = []
    for total in rubric_totals(points_given_by(study, judge, max_points), max_points):
        proofs = represented[total.solver]
        samples = Counter[Hashable](proof.problem for proof in proofs)
        weights = [max_points[str(proof.problem)] / samples[proof.problem] for proof in proofs]
        human = human_estimate(proofs, weights, level) if proofs else None
        left_out = [max_points[problem] for problem in total.by_problem if problem not in samples]
        out_of = total.out_of - math.fsum(left_out)
        totals.append(HumanTotal(total, human, math.fsum(weights), out_of))

    def standing(total: HumanTotal) -> tuple[bool, float]:
        if total.human:
            return True, total.human_points
        return False, total.by_judge.points

    return sorted(totals, key=standing, reverse=True)


def _proof(study: Study, judge: System, row: int, grades: HumanGrades) -> SolverProof:
    score, points = judge.scores[row], study.points[row]
    judge_min, judge_max = (0.0, 1.0) if score is None else (score / 7, score / 7)
    return SolverProof(
        problem=study.problems[row],
        judge_min=judge_min,
        judge_max=judge_max,
        human=None if points is None else points / 7,
        post_stratum=_score_band(score),
        stratum=grades.strata.get(row),
        is_sampled=row in grades.sampled,
    )


def _score_band(score: float | None) -> str:
    """Return the post-stratum of a score out of 7. More post-strata would need more grades."""
    if score is None:
        return "undecided"
    if score >= PASS_MARK:
        return "pass"
    return "some progress" if score >= _SOME_PROGRESS else "little or none"
