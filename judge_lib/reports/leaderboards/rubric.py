"""The leaderboard of `rubric`: each solver's total points, and its mean on each problem."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.columns import shown_if
from judge_lib.reports.screen import Report
from judge_lib.reports.solvers.findings import judge_total_findings
from judge_lib.reports.solvers.tables import problem_column
from judge_lib.reports.solvers.totals import PROBLEM_KEY, ProofPoints, RubricTotal, rubric_totals
from judge_lib.text import counted

_MAX_PROBLEM_COLUMNS = 20  # With more problems than this, only the CSV file has a column for each.


def rubric_screen(points: Sequence[ProofPoints], max_points: Mapping[str, float]) -> Report:
    """Return the screen that ends a run of `rubric`."""
    totals = rubric_totals(points, max_points)
    table = _table(totals, max_points)
    judges = list(dict.fromkeys(total.judge for total in totals))
    proofs = sum(each.judge == points[0].judge for each in points)
    subtitle = f"{counted(proofs, 'proof')}, {counted(len(max_points), 'problem')}."
    if len(judges) == 1:
        subtitle += f" Judge: {judges[0]}."
    findings = judge_total_findings(totals) if totals else []
    return Report("Rubric leaderboard", subtitle, table, findings, notes=[table.caption])


def leaderboard(points: Iterable[ProofPoints], max_points: Mapping[str, float]) -> Table:
    """Return the table that `rubric` saves as totals.csv."""
    return _table(rubric_totals(points, max_points), max_points)


def _table(totals: Sequence[RubricTotal], max_points: Mapping[str, float]) -> Table:
    has_missing = any(total.missing for total in totals)
    has_ungraded = any(total.ungraded for total in totals)
    has_gaps = has_missing or has_ungraded
    has_several_judges = len({total.judge for total in totals}) > 1
    has_ci = any(total.ci for total in totals)
    of_problems = [
        replace(problem_column(problem, ".1f"), placeholder="missing", optional=True)
        for problem in max_points
    ]
    columns = [
        text_column("solver", "Solver"),
        *shown_if(has_several_judges, text_column("judge", "Judge")),
        Column("proof_points", "Points", ".1f"),
        *shown_if(has_gaps, Column("points_at_most", "At most", ".1f")),
        Column("max_points", "Out of", "g"),
        *shown_if(has_ci, Column("ci", "95% CI", ".1f", interval=True)),
        *shown_if(len(max_points) <= _MAX_PROBLEM_COLUMNS, *of_problems),
        *shown_if(has_missing, Column("missing", "Missing", "int")),
        Column("n", "Graded", "int", optional=True),
        *shown_if(has_ungraded, Column("ungraded", "Ungraded", "int")),
    ]
    caption = ["Points are the sum over problems of the mean over samples."]
    if has_ci:
        caption.append("The CI is over samples (Welch's t), and leaves out the judge's errors.")
    if has_gaps:
        caption.append(
            "Proofs that are missing or were not graded earn 0, or full points in At most."
        )
    return Table("totals", "Leaderboard", " ".join(caption), columns, list(map(_row, totals)))


def _row(total: RubricTotal) -> Row:
    return {
        "solver": total.solver,
        "judge": total.judge,
        "proof_points": total.points,
        "points_at_most": total.at_most,
        "max_points": total.out_of,
        **interval_cells("ci", total.ci),
        **{PROBLEM_KEY + problem: mean for problem, mean in total.by_problem.items()},
        "missing": total.missing,
        "n": total.graded,
        "ungraded": total.ungraded,
    }
