"""The report for `--by`: each system on each group of proofs, such as a topic or a step."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from judge_lib.render.figure import Figure, Forest, LineChart, Series, Subplot
from judge_lib.render.table import Column, Row, Table, percent, text_column
from judge_lib.reports.bars import row_bar
from judge_lib.reports.columns import (
    FALSE_PASSES,
    GRADED,
    MEAN_LENGTH,
    PROBLEMS,
    PROOFS,
    SYSTEM,
    UNDECIDED,
    csv_only,
    shown_if,
    with_interval,
)
from judge_lib.reports.judges.groups import (
    NO_GROUP,
    Groups,
    Lengths,
    are_numbers,
    group_of_each_proof,
    group_rows,
    groups_of,
    is_quantity,
    merged_into_ranges,
    proof_lengths,
    solvers_kept_apart,
)
from judge_lib.reports.screen import Report
from judge_lib.reports.study.default_judge import main_judge
from judge_lib.reports.study.loading import own_systems
from judge_lib.reports.study.systems import Study, System, grouped
from judge_lib.reports.study.wording import (
    LENGTH_NOTE,
    UNDECIDED_NOTE,
    interval_note,
    judged_subtitle,
    runs_note,
)
from judge_lib.scores import STEP

_DEFAULT_JUDGE_NOTE = "The judge shown graded the most proofs, and then agreed most with humans."
_ROWS_ON_SCREEN = 15
_MAX_RANGES = 10
_MAX_BARS = 40


def breakdown_screen(study: Study, column: str, judge: str | None, *, complete: bool) -> Report:
    """Report on the groups of a column. With `complete`, add the full table and a figure."""
    if judge is None:
        main = main_judge(study, own_systems(study) or study.systems)
    else:
        main = study.system_named(judge)
    groups = groups_of(study, column)
    lengths = proof_lengths(study) if column == STEP else None

    # The members of a panel that was really run would only clutter its rows.
    is_real_panel = bool(main.members) and not main.is_simulated
    rows_per_system = len(groups) * len(solvers_kept_apart(study, column))
    fits = rows_per_system * len(study.systems) <= _ROWS_ON_SCREEN
    shown = study.systems if fits and judge is None and not is_real_panel else [main]
    in_ranges = rows_per_system > _ROWS_ON_SCREEN and is_quantity(column, groups)
    table = _table(study, shown, column, groups, lengths, in_ranges)
    is_partial = in_ranges or len(shown) < len(study.systems)
    if is_partial:
        table = replace(table, name="breakdown_of_first")
    rows_of_main = [row for row in table.rows if row["system"] == main.name]

    notes = [table.caption]
    more = "--all for every group, --out DIR for a figure, --html FILE to read the proofs"
    if judge is None and len(shown) < len(study.systems):
        more = "--all for every group and judge, --judge NAME, --out DIR for a figure, --html FILE"
        if any(row["graded"] for row in rows_of_main):
            notes.append(_DEFAULT_JUDGE_NOTE)
    report = Report(
        title=f"Pass rate by {_group_noun(column)}",
        subtitle=judged_subtitle(study, [row["system"] for row in table.rows], "Rates in %."),
        table=table,
        findings=_findings(rows_of_main, column),
        notes=notes,
        more=more,
    )
    if not complete:
        return report
    full = _table(study, study.systems, column, groups, lengths) if is_partial else table
    every_row_of_main = [row for row in full.rows if row["system"] == main.name]
    return replace(
        report,
        details=[full],
        figures=_figures(every_row_of_main, column),
        filters={"group": group_of_each_proof(study, column)},
    )


def _group_noun(column: str) -> str:
    return "problem" if column == "problem_id" else column


def _table(
    study: Study,
    systems: Sequence[System],
    column: str,
    groups: Groups,
    lengths: Lengths | None,
    in_ranges: bool = False,
) -> Table:
    is_numeric = is_quantity(column, groups)
    solvers = solvers_kept_apart(study, column)
    if in_ranges:
        groups = merged_into_ranges(groups, max(_MAX_RANGES // len(solvers), 2))
    rows: list[Row] = []
    for solver, own in solvers.items():
        parts = {name: [row for row in group if row in own] for name, group in groups.items()}
        named = {"solver": solver} if solver else {}
        rows += [{**named, **row} for row in group_rows(study, systems, parts, lengths)]
    has_problems = column != "problem_id" and any(row["problems"] for row in rows)
    has_undecided = any(row["undecided"] for row in rows)
    has_lengths = any(row["mean_length"] is not None for row in rows)
    has_grades = any(row["graded"] for row in rows)
    is_partly_graded = has_grades and any(row["graded"] < row["proofs"] for row in rows)
    solver_column = [text_column("solver", "Solver")] if len(solvers) > 1 else []
    columns = [
        *solver_column,
        text_column("group", _group_noun(column)),
        *shown_if(len(systems) > 1, SYSTEM),
        PROOFS,
        *shown_if(has_problems, PROBLEMS),
        *with_interval("pass_rate", "Pass rate"),
        *shown_if(has_undecided, UNDECIDED),
        *csv_only(Column("pass_rate_at_most", "At most", ".1%")),
        *shown_if(is_numeric, Column("mean_vote", "Mean vote", ".1%", optional=has_grades)),
        *shown_if(has_lengths, MEAN_LENGTH),
        *shown_if(is_partly_graded, GRADED),
        # Beside the pass rate of all the proofs, that of a few would look like the judge's bias.
        *shown_if(has_grades and not is_partly_graded, Column("human_rate", "Human rate", ".1%")),
        *shown_if(
            has_grades,
            Column("pass_agree", "Agreement", ".1%"),
            replace(FALSE_PASSES, optional=True),
        ),
    ]
    if in_ranges or len(solvers) > 1:  # The page can filter its cases only by a whole group.
        columns = [replace(each, link=None) for each in columns]
    caption = [interval_note(study)]
    if all(row["problems"] == 1 for row in rows):
        caption = ["95% CIs treat proofs as independent, since each row has one problem."]
    if over_runs := runs_note(systems, "Rates and counts"):
        caption.append(over_runs)
    if has_undecided:
        caption.append(UNDECIDED_NOTE)
    if is_numeric:
        caption.append("Mean vote is the mean score, as a share of 7.")
    if has_lengths:
        caption.append(LENGTH_NOTE)
    if is_partly_graded:
        caption.append("Agreement and False passes cover only the graded proofs.")
    title = f"By {_group_noun(column)}"
    if len(systems) == 1:
        title += f", for {systems[0].name}"
    return Table("breakdown", title, " ".join(caption), columns, rows, _ROWS_ON_SCREEN)


def _findings(rows: Sequence[Row], column: str) -> list[str]:
    """Describe one system's pass rates. No difference between groups is tested."""
    if column == STEP:
        trends = [steps for steps in _steps_by_solver(rows).values() if len(steps) > 1]
        if trends:
            largest = max(trends, key=lambda steps: sum(row["proofs"] for row in steps))
            return _step_findings(largest[0], largest[-1])
    if not rows:
        return []
    by_rate = grouped(rows, lambda row: row["pass_rate"])
    lowest, highest = by_rate[min(by_rate)], by_rate[max(by_rate)]
    opening, noun = f"Judged by {rows[0]['system']}, the pass rate", _group_noun(column)
    if len(by_rate) == 1:
        return [f"{opening} is {percent(rows[0]['pass_rate'])} for every {noun}."]
    return [f"{opening} ranges from {_rate_in(lowest, noun)} to {_rate_in(highest, noun)}."]


def _rate_in(rows: Sequence[Row], noun: str) -> str:
    """Return the pass rate that these rows share, and where it occurs."""
    first, *others = rows
    ties = f" and {len(others):,} more" if others else ""
    return f"{percent(first['pass_rate'])} ({noun} {first['group']}{ties})"


def _steps_by_solver(rows: Iterable[Row]) -> dict[str, list[Row]]:
    with_step = [row for row in rows if row["group"] != NO_GROUP]
    return grouped(with_step, lambda row: row.get("solver", ""))


def _step_findings(first: Row, last: Row) -> list[str]:
    """Say how the pass rate and the proofs' length changed from the first step to the last."""
    start, end = _rate_in([first], STEP), _rate_in([last], STEP)
    whose = f" of {first['solver']}" if "solver" in first else ""
    findings = [f"Judged by {first['system']}, the pass rate{whose} goes from {start} to {end}."]
    before, after = first["mean_length"], last["mean_length"]
    if before is not None and after is not None:
        findings.append(
            f"Mean proof length goes from {before:,.0f} to {after:,.0f} characters. A large change "
            "as the reward rises can be a sign of reward hacking, which a spot check would show."
        )
    return findings


def _figures(rows: Sequence[Row], column: str) -> list[Figure]:
    if column == STEP and are_numbers(row["group"] for row in rows) and _steps_by_solver(rows):
        return [_step_figure(rows)]
    if not 0 < len(rows) <= _MAX_BARS:
        return []
    bars = [row_bar(_with_solver(row["group"], row), row, "pass_rate") for row in rows]
    caption = f"The share of each group's proofs that {rows[0]['system']} passed, with 95% CIs."
    title = f"Pass rate by {_group_noun(column)}"
    return [Forest("pass_rate_by_group", title, caption, "Pass rate (%)", bars)]


def _with_solver(label: str, row: Row) -> str:
    return f"{label} ({row['solver']})" if "solver" in row else label


def _series(label: str, rows: Sequence[Row], key: str, scale: float) -> Series:
    steps = [float(row["group"]) for row in rows]
    return Series(_with_solver(label, rows[0]), steps, [scale * row[key] for row in rows])


def _step_figure(rows: Sequence[Row]) -> LineChart:
    rewards, lengths = [], []
    for steps in _steps_by_solver(rows).values():
        intervals = [(100 * row["pass_rate_low"], 100 * row["pass_rate_high"]) for row in steps]
        rewards.append(_series("Pass rate", steps, "pass_rate", 100)._replace(intervals=intervals))
        rewards.append(_series("Mean vote", steps, "mean_vote", 100))
        if with_length := [row for row in steps if row["mean_length"] is not None]:
            lengths.append(_series("Mean length", with_length, "mean_length", 1))
    subplots = [Subplot("Reward (% of maximum)", rewards)]
    if lengths:
        subplots.append(Subplot("Mean proof length (characters)", lengths))
    caption = (
        f"Judged by {rows[0]['system']}. The band is the 95% CI of the pass rate, and the mean "
        "vote is the mean score as a share of 7."
    )
    return LineChart(
        "reward_by_step", "Reward by training step", caption, "Training step", subplots
    )
