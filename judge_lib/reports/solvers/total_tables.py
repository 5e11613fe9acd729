"""The table of rubric totals. Its rows are also what `--json` gives."""

from collections.abc import Sequence
from dataclasses import replace

from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.columns import GRADED, PROOFS, csv_only, shown_if
from judge_lib.reports.solvers.tables import JUDGED_BY, ROWS_ON_SCREEN, human_cells
from judge_lib.reports.solvers.totals import HumanTotal


def total_row(total: HumanTotal) -> Row:
    """Return a solver's rubric total by the judge and by humans.

    The `compared` cells cover the same proofs as the human total, or all if there is none.
    """
    by_judge, human, scale = total.by_judge, total.human, total.represented_points
    return {
        "solver": by_judge.solver,
        "judge": by_judge.judge,
        "proofs": by_judge.graded + by_judge.ungraded,
        "problems": len(by_judge.by_problem),
        "missing": by_judge.missing,
        "proof_points": by_judge.points,
        "points_at_most": by_judge.at_most,
        "max_points": by_judge.out_of,
        **interval_cells("ci", by_judge.ci),
        **human_cells(human, "true_points", scale),
        "true_out_of": total.out_of if human else None,
        "compared_points": scale * human.judge_min if human else by_judge.points,
    }


def totals_table(totals: Sequence[HumanTotal]) -> Table:
    """Return the rubric totals: the humans' beside the judge's if there are any."""
    rows = list(map(total_row, totals))
    judges = list(dict.fromkeys(row["judge"] for row in rows))
    with_human = [row for row in rows if row["true_points"] is not None]
    has_human = bool(with_human)
    has_ci = any(total.by_judge.ci for total in totals)
    has_gaps = any(row["points_at_most"] > row["proof_points"] for row in rows)
    is_out_of_fewer = any(row["true_out_of"] < row["max_points"] for row in with_human)
    is_estimate = any(row["covered_grades"] < row["covered"] for row in with_human)
    columns = [
        text_column("solver", "Solver"),
        *shown_if(len(judges) > 1, JUDGED_BY),
        *shown_if(not has_human, PROOFS),
        *shown_if(any(row["missing"] for row in rows), Column("missing", "Missing", "int")),
        *_points_columns("proof_points", "Points", "ci", not has_human, has_ci),
        *shown_if(not has_human and has_gaps, Column("points_at_most", "At most", ".1f")),
        *shown_if(
            has_human,
            Column("covered", "Proofs", "int", optional=True),
            replace(GRADED, key="covered_grades"),
        ),
        *_points_columns("true_points", "Human", "true", has_human, is_estimate),
        *shown_if(is_out_of_fewer, Column("true_out_of", "Out of", "g")),
        *shown_if(
            has_human,
            Column("compared_points", "Judge", ".1f"),
            Column("judge_error", "Judge - human (95% CI)", "+.1f"),
            Column("judge_error", "", "+.1f", interval=True),
        ),
        *csv_only(Column("max_points", "Maximum", "g"), text_column("judge_is", "Judge is")),
    ]
    caption = ["A total is the sum over problems of the mean over samples."]
    if has_gaps:
        caption.append("Missing problems, and proofs that the judge did not grade, earn 0.")
    if is_estimate:
        caption.append("The CI of Human is for these proofs.")
    if has_human:
        caption.append("The CI of Judge - human is clustered by problem and Bonferroni-corrected.")
    elif has_ci:
        caption.append("The CI is over samples of the same problems.")
    title = f"Rubric totals out of {totals[0].by_judge.out_of:g}"
    if len(judges) == 1:
        title += f", judged by {judges[0]}"
    return Table(
        "true_totals", title, " ".join(caption), columns, rows, ROWS_ON_SCREEN, split_columns=True
    )


def _points_columns(
    key: str, heading: str, ci_key: str, is_shown: bool, has_ci: bool
) -> list[Column]:
    """Return the columns of a number of points and its CI, which a reader sees in one cell."""
    points = Column(key, f"{heading} (95% CI)" if has_ci else heading, ".1f")
    interval = Column(ci_key, "", ".1f", interval=True)
    return [*shown_if(is_shown, points), *shown_if(is_shown and has_ci, interval)]
