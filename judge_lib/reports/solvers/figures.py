"""The forest plots of solvers with their intervals."""

from collections.abc import Sequence

from judge_lib.render.figure import Bar, Forest
from judge_lib.render.table import Row
from judge_lib.reports.bars import row_bar

_PASS_RATE = "Pass rate (%)"
_LEGEND = ("Human (95% CI)", "Judge")


def solver_figure(rows: Sequence[Row], title: str, interval_note: str) -> Forest:
    """Plot the human pass rates beside the judge's, or only the judge's if there are no others."""
    bars = []
    for row in rows:
        if row["true_rate"] is not None:
            bar = row_bar(row["solver"], row, "true_rate", "human")
            bars.append(bar._replace(second_value=100 * row["compared_rate"]))
    if bars:
        caption = f"Pass rates by human grades and by the judge. {interval_note}"
        return Forest("solvers", title, caption, _PASS_RATE, bars, legend=_LEGEND)
    bars = [row_bar(row["solver"], row, "pass_rate", "ci") for row in rows]
    caption = f"Pass rates by the judge, without human grades. {interval_note}"
    return Forest("solvers", title, caption, _PASS_RATE, bars)


def solver_by_judge_figure(cells: Sequence[Row], title: str, interval_note: str) -> Forest:
    """Plot each judge's pass rate of each solver. `cells` are rows of `groups.group_rows`."""
    bars = [row_bar(f"{cell['group']}, by {cell['system']}", cell, "pass_rate") for cell in cells]
    caption = f"Pass rates by each judge, without human grades. {interval_note}"
    return Forest("solvers", title, caption, _PASS_RATE, bars)


def totals_figure(rows: Sequence[Row]) -> Forest:
    """Plot the human rubric totals beside the judge's, or only the judge's."""
    axis_label = f"Points out of {rows[0]['max_points']:g}"
    bars = []
    for row in rows:
        if (points := row["true_points"]) is not None:
            bar = Bar(row["solver"], points, row["true_low"], row["true_high"], f"{points:.1f}")
            bars.append(bar._replace(second_value=row["compared_points"]))
    if bars:
        caption = "Totals by human grades and by the judge. The 95% CIs are for the given proofs."
        return Forest("rubric_totals", "Rubric totals", caption, axis_label, bars, legend=_LEGEND)
    has_several_judges = len({row["judge"] for row in rows}) > 1
    for row in rows:
        label = f"{row['solver']}, by {row['judge']}" if has_several_judges else row["solver"]
        points = row["proof_points"]
        low, high = (points, points) if row["ci_low"] is None else (row["ci_low"], row["ci_high"])
        bars.append(Bar(label, points, low, high, f"{points:.1f}"))
    caption = "Totals by the judge, with 95% CIs over repeated samples of the same problems."
    return Forest("rubric_totals", "Rubric totals", caption, axis_label, bars)
