"""The leaderboard of `rubric`."""

from collections.abc import Iterable, Mapping

from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.solvers.totals import PROBLEM_KEY, ProofPoints, RubricTotal, totals
from judge_lib.reports.study.columns import shown_if

_MAX_PROBLEM_COLUMNS = 20  # With more problems than this, only the CSV file has a column for each.


def leaderboard(points: Iterable[ProofPoints], maxima: Mapping[str, float]) -> Table:
    """Return the table of `totals`."""
    found = totals(points, maxima)
    any_missing = any(total.missing for total in found)
    any_ungraded = any(total.ungraded for total in found)
    of_problems = []
    for name in maxima:
        heading = f"P{name}" if name.isdigit() else name
        of_problems.append(
            Column(PROBLEM_KEY + name, heading, ".1f", placeholder="missing", optional=True)
        )
    columns = [
        text_column("solver", "Solver"),
        text_column("judge", "Judge"),
        Column("proof_points", "Points", ".2f"),
        *shown_if(any_missing or any_ungraded, Column("points_at_most", "At most", ".2f")),
        Column("max_points", "Out of", "g"),
        Column("ci", "95% CI", ".1f", interval=True),
        *shown_if(len(maxima) <= _MAX_PROBLEM_COLUMNS, *of_problems),
        *shown_if(any_missing, Column("missing", "Missing", "int")),
        Column("n", "Graded", "int", optional=True),
        *shown_if(any_ungraded, Column("ungraded", "Ungraded", "int")),
    ]
    caption = [
        f"Points are the sum over {len(maxima):,} problems of the mean over samples."
        if len(maxima) > 1
        else "Points are the mean over samples of one problem.",
        "With two or more samples of every problem, Welch's interval shows how far other samples "
        "could move the total. It leaves out the judge's errors: for the true total, grade a "
        "sample drawn by `spotcheck`.",
    ]
    if any_missing:
        caption.append("Missing counts the problems with no proof, which earn 0.")
    if any_ungraded:
        caption.append("Ungraded proofs earn 0.")
    if any_missing or any_ungraded:
        caption.append(
            "At most gives them full marks: a solver whose At most reaches another's Points may "
            "not be behind it."
        )
    return Table("totals", "Leaderboard", " ".join(caption), columns, list(map(total_row, found)))


def total_row(total: RubricTotal) -> Row:
    """Return a total as a table and `--json` have it."""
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
