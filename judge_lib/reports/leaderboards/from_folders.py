"""The leaderboards of `rubric` and `critique`, worked out again from their run folders."""

from judge_lib.render.table import Table
from judge_lib.reports.leaderboards.critique import (
    critic_table,
    solver_by_critic_table,
    stored_critiques,
)
from judge_lib.reports.leaderboards.rubric import full_marks, leaderboard, markers_of, marks_of
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import named


def leaderboards(study: Study) -> list[Table]:
    """Return the leaderboards of the study's markers and critics, if it has any."""
    tables = []
    if markers := markers_of(study):
        maxima = full_marks(study, markers)
        marks = [mark for marker in markers for mark in marks_of(study, marker, maxima)]
        tables.append(leaderboard(marks, maxima))
    critiques, raters = stored_critiques(study)
    if critiques:
        tables.append(critic_table(critiques, named(raters or ["no rater"])))
        tables.append(solver_by_critic_table(critiques))
    return [table for table in tables if table.rows]
