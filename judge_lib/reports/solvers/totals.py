"""Rubric totals: each solver's points by a rubric judge, and as humans would give them."""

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
from judge_lib.reports.solvers.pass_rates import HumanEstimate, error_level, human_estimate
from judge_lib.reports.solvers.samples import SolverProof, represented_proofs, rows_of_solvers
from judge_lib.reports.study.human import HumanGrades
from judge_lib.reports.study.systems import Study, System
from judge_lib.scores import read_folder, read_manifest
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.stats.intervals import Interval, t_critical

UNNAMED = "(unnamed)"
PROBLEM_KEY = "problem_"
_SOME_PROGRESS = 2  # out of 7


class ProofPoints(NamedTuple):
    """The points that a judge gave one proof, or None if it is ungraded."""

    judge: str
    solver: str
    problem: str
    points: float | None


@dataclass(frozen=True)
class RubricTotal:
    """A solver's points by one judge. Ungraded proofs and missing problems earn nothing."""

    solver: str
    judge: str
    points: float
    at_most: float  # if they all earned full marks
    out_of: float
    ci: Interval | None
    by_problem: Mapping[str, float]  # the mean of each problem that the solver tried
    missing: int
    graded: int
    ungraded: int


@dataclass(frozen=True)
class HumanTotal:
    """A solver's total by a marker, and what the human grades say of it."""

    marked: RubricTotal
    truth: HumanEstimate | None  # as shares of `worth`
    worth: float  # the full marks of the problems that the grades cover
    out_of: float  # those, and the full marks of the problems that the solver left out


def totals(points: Iterable[ProofPoints], maxima: Mapping[str, float]) -> list[RubricTotal]:
    """Return each judge's solvers, best first. `maxima` has every problem's full marks."""
    samples: dict[tuple[str, str], dict[str, list[float | None]]] = {}
    for judge, solver, problem, score in points:
        samples.setdefault((solver, judge), {}).setdefault(problem, []).append(score)
    found = [_total(solver, judge, own, maxima) for (solver, judge), own in samples.items()]
    return sorted(found, key=lambda total: (total.judge, -total.points))


def _total(
    solver: str, judge: str, own: Mapping[str, list[float | None]], maxima: Mapping[str, float]
) -> RubricTotal:
    least, most = {}, {}
    for problem, full_marks in maxima.items():
        scores = own.get(problem, [None])
        least[problem] = [0.0 if score is None else score for score in scores]
        most[problem] = [full_marks if score is None else score for score in scores]
    points = math.fsum(map(fmean, least.values()))
    at_most = math.fsum(map(fmean, most.values()))
    out_of = math.fsum(maxima.values())
    below = _welch_half_width(list(least.values()))
    above = _welch_half_width(list(most.values()))
    ci = Interval(max(points - below, 0.0), min(at_most + above, out_of))
    ungraded = sum(scores.count(None) for scores in own.values())
    return RubricTotal(
        solver=solver,
        judge=judge,
        points=points,
        at_most=at_most,
        out_of=out_of,
        ci=ci if below or above else None,
        by_problem={problem: fmean(least[problem]) for problem in own},
        missing=len(maxima) - len(own),
        graded=sum(map(len, own.values())) - ungraded,
        ungraded=ungraded,
    )


def _welch_half_width(groups: Sequence[Sequence[float]]) -> float:
    """Return half the 95% interval of a sum of the groups' means; 0 if the values give none.

    The degrees of freedom are those of Welch (1947) and Satterthwaite (1946).
    """
    if min(map(len, groups)) < 2:
        return 0.0
    parts = [(variance(group) / len(group), len(group) - 1) for group in groups]
    total = math.fsum(part for part, _ in parts)
    if not total:
        return 0.0
    freedom = total**2 / math.fsum(part**2 / own_freedom for part, own_freedom in parts)
    return t_critical(0.95, int(freedom + 1e-9)) * math.sqrt(total)


def rubric_judges(study: Study) -> list[System]:
    """Return the judges that marked against a rubric."""

    def is_marker(system: System) -> bool:
        manifest = read_manifest(system.folders[0]) if system.folders else None
        return manifest is not None and manifest.task == "rubric"

    return [system for system in study.systems if system.key and is_marker(system)]


def max_points_by_problem(study: Study, markers: Sequence[System]) -> dict[str, float]:
    """Return the full marks of each of the markers' problems, those with no proof included."""
    folders = dict.fromkeys(folder for marker in markers for folder in marker.folders)
    problem_of = dict(zip(study.ids, study.label("problem_id"), strict=True))
    maxima, as_stored = {}, {}
    for folder in folders:
        instances = read_folder(folder, run_files="").instances
        for name, position in instances.position.items():
            if name in problem_of:
                maxima[problem_of[name]] = instances.max_points[position]
                stored_name = instances.labels.get("problem_id", {}).get(position, "")
                as_stored[stored_name] = instances.max_points[position]
    for folder in folders:
        maxima = _untried(study.display_path(folder) / "totals.csv", as_stored) | maxima
    return maxima


def _untried(saved: Path, tried: Mapping[str, float]) -> dict[str, float]:
    """Return the problems that no solver tried. Only the leaderboard that `rubric` saved has them.

    It gives only the sum of their full marks, which is all that a total needs.
    """
    for row, fields in read_records(saved, ["max_points"]) if saved.is_file() else ():
        columns = (column for column in fields if column.startswith(PROBLEM_KEY))
        problems = [column.removeprefix(PROBLEM_KEY) for column in columns]
        untried = [problem for problem in problems if problem not in tried]
        try:
            out_of = values.number(fields.get("max_points"), "max_points") or 0.0
        except ValueError as error:
            raise row_error(saved, row, error) from None
        left = out_of - math.fsum(tried.get(problem, 0.0) for problem in problems)
        return {problem: left / len(untried) for problem in untried if left > 0}
    return {}


def points_given_by(study: Study, marker: System, maxima: Mapping[str, float]) -> list[ProofPoints]:
    """Return the points that a marker gave, on each problem's own scale."""
    marks = []
    proofs = (study.label("solver"), study.label("problem_id"), marker.given, marker.scores)
    for solver, problem, was_given, score in zip(*proofs, strict=True):
        if was_given:
            points = None if score is None else round(score * maxima[problem] / 7, 6)
            marks.append(ProofPoints(marker.name, solver or UNNAMED, problem, points))
    return marks


def human_totals(
    study: Study, marker: System, maxima: Mapping[str, float], grades: HumanGrades
) -> list[HumanTotal]:
    """Estimate the totals that humans would give, by the estimator of the true pass rate.

    A proof's grade is its share of its problem's points, and its weight is those points over the
    number of samples. Solvers with a true total come first, and each part goes best first.
    """
    names = study.label("solver")
    samples_of = {}
    for rows in rows_of_solvers(study).values():
        samples = [_sample(study, marker, row, grades) for row in rows if marker.given[row]]
        samples_of[names[rows[0]] or UNNAMED] = samples
    level = error_level(samples_of.values())
    found = []
    for total in totals(points_given_by(study, marker, maxima), maxima):
        inside = represented_proofs(samples_of[total.solver])
        sizes = Counter[Hashable](sample.problem for sample in inside)
        weights = [maxima[str(sample.problem)] / sizes[sample.problem] for sample in inside]
        truth = human_estimate(inside, weights, level) if inside else None
        uncovered = [maxima[problem] for problem in total.by_problem if problem not in sizes]
        out_of = total.out_of - math.fsum(uncovered)
        found.append(HumanTotal(total, truth, math.fsum(weights), out_of))

    def standing(each: HumanTotal) -> tuple[bool, float]:
        if each.truth:
            return True, each.truth.value * each.worth
        return False, each.marked.points

    return sorted(found, key=standing, reverse=True)


def _sample(study: Study, marker: System, row: int, grades: HumanGrades) -> SolverProof:
    score, points = marker.scores[row], study.points[row]
    least, most = (0.0, 1.0) if score is None else (score / 7, score / 7)
    human = None if points is None else points / 7
    drawing = (grades.strata.get(row), row in grades.sampled)
    return SolverProof(study.problems[row], least, most, human, band(score), *drawing)


def band(score: float | None) -> str:
    """Return the group of a proof with this score out of 7. More groups would need more grades."""
    if score is None:
        return "undecided"
    if score >= PASS_MARK:
        return "pass"
    return "some progress" if score >= _SOME_PROGRESS else "little or none"
