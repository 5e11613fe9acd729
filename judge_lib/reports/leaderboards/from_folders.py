"""The leaderboards of `rubric` and `critique`, worked out again from their run folders."""

from judge_lib.render.table import Table
from judge_lib.reports.leaderboards.critique import (
    critic_table,
    solver_by_critic_table,
    stored_critiques,
)
from judge_lib.reports.leaderboards.rubric import leaderboard
from judge_lib.reports.solvers.totals import max_points_by_problem, points_given_by, rubric_judges
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import name_list


def leaderboards(study: Study) -> list[Table]:
    """Return the leaderboards of the study's markers and critics, if it has any."""
    tables = []
    if markers := rubric_judges(study):
        maxima = max_points_by_problem(study, markers)
        marks = [mark for marker in markers for mark in points_given_by(study, marker, maxima)]
        tables.append(leaderboard(marks, maxima))
    critiques, raters = stored_critiques(study)
    if critiques:
        tables.append(critic_table(critiques, name_list(raters or ["no rater"])))
        tables.append(solver_by_critic_table(critiques))
    return [table for table in tables if table.rows]
