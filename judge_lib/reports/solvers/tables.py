"""The tables of solvers' pass rates. Their rows are also what `--json` gives.

A `noun` says what a row stands for: "solver", or "range" for a range of training steps.
"""

from collections.abc import Mapping, Sequence

from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.columns import GRADED, MEAN_LENGTH, PROOFS, csv_only, shown_if, with_interval
from judge_lib.reports.solvers.pass_at_k import PassAtK
from judge_lib.reports.solvers.pass_rates import HumanEstimate, SolverRates
from judge_lib.reports.solvers.totals import PROBLEM_KEY
from judge_lib.reports.study.systems import natural_sort_key
from judge_lib.reports.study.wording import LENGTH_NOTE, UNDECIDED_NOTE
from judge_lib.stats.rates import grades_to_halve

ROWS_ON_SCREEN = 12
_MAX_GRID_COLUMNS = 200  # With more problems, only the CSV file and --json have the grid's cells.
_PROBLEMS = Column("problems", "Problems", "int")
JUDGED_BY = text_column("judge", "Judged by")
_HUMAN_KEYS = (
    *("true_low", "true_high", "covered", "covered_problems", "covered_grades"),
    *("judge_error", "judge_error_low", "judge_error_high", "judge_is", "grades_to_halve"),
)
_AT_MOST_NOTE = "Undecided proofs count as failed; At most counts them as passed."
_BIAS_NOTE = "Those of Judge - human are corrected for multiple comparisons."


def _name_column(noun: str) -> Column:
    return text_column("solver", noun.capitalize())


def _count_column(key: str, heading: str, kind: str = "") -> Column:
    """Return a count of a solver's proofs, which on the page links to the proofs of that kind."""

    def link(row: Row) -> dict[str, str]:
        filters = {"judge": row["judge"], "kind": kind} if kind else {}
        return filters | ({"solver": row["label"]} if row["label"] else {})

    return Column(key, heading, ",g" if kind else "int", link=link, optional=bool(kind))


_FALSE_PASSES = _count_column("false_pass", "False passes", "false pass")
_FALSE_FAILS = _count_column("false_fail", "False fails", "false fail")


def human_cells(human: HumanEstimate | None, key: str, scale: float = 1.0) -> Row:
    """Return the cells of a human estimate, which goes under `key` and is out of `scale`."""
    if human is None:
        return dict.fromkeys((key, *_HUMAN_KEYS))
    return {
        key: scale * human.value,
        "true_low": scale * human.ci.low,
        "true_high": scale * human.ci.high,
        "covered": human.proofs,
        "covered_problems": human.problems,
        "covered_grades": human.graded.total(),
        "judge_error": scale * human.bias.value,
        "judge_error_low": scale * human.bias.ci.low,
        "judge_error_high": scale * human.bias.ci.high,
        "judge_is": human.bias.direction or None,
        "grades_to_halve": grades_to_halve(human.post_strata),
    }


def solver_row(rates: SolverRates, pass_at_k: Sequence[PassAtK], mean_length: float | None) -> Row:
    """Return a solver's figures.

    The `compared` cells cover the same proofs as the human pass rate, or all if there is none.
    """
    solver, human, false_pass_rate = rates.solver, rates.human, rates.false_pass_rate
    false_pass_ci = false_pass_rate.interval() if false_pass_rate else None
    if human:
        compared, rate, at_most = human.proofs, human.judge_min, human.judge_max
    else:
        compared, rate, at_most = len(solver.proofs), rates.judge_rate.value, rates.at_most
    return {
        "solver": solver.name,
        "label": solver.label,
        "judge": solver.judge,
        "n": len(solver.proofs),
        "problems": rates.problems,
        "undecided": rates.undecided,
        "pass_rate": rates.judge_rate.value,
        "pass_rate_at_most": rates.at_most,
        **interval_cells("ci", rates.judge_rate.interval()),
        "graded": rates.graded,
        "corrected_rate": rates.corrected_rate,
        **human_cells(human, "true_rate"),
        **interval_cells("human", rates.human_ci),
        "compared": compared,
        "compared_rate": rate,
        "compared_at_most": at_most,
        "false_pass": rates.false_passes,
        "false_fail": rates.false_fails,
        "wrong": rates.wrong,
        "false_pass_rate": false_pass_rate and false_pass_rate.value,
        **interval_cells("false_pass", false_pass_ci),
        "mean_length": mean_length,
        **_pass_at_k_cells(pass_at_k),
    }


def _pass_at_k_cells(figures: Sequence[PassAtK]) -> Row:
    """Return a solver's pass@k as `--json` gives it, by k."""
    with_human = [each for each in figures if each.human is not None]
    return {
        "pass_at_k": {each.k: each.judge for each in figures},
        "pass_at_k_at_most": {each.k: each.at_most for each in figures},
        "pass_at_k_problems": {each.k: each.problems for each in figures},
        "true_pass_at_k": {each.k: each.human for each in with_human},
    }


def solver_table(rows: Sequence[Row], noun: str, interval_note: str) -> Table:
    """Return the pass rates: the humans' beside the judge's if there are any, else the judge's."""
    judges = list(dict.fromkeys(row["judge"] for row in rows))
    has_human = any(row["true_rate"] is not None for row in rows)
    has_grades = any(row["graded"] for row in rows)
    is_partly_graded = has_grades and any(row["graded"] < row["n"] for row in rows)
    has_undecided = any(row["undecided"] for row in rows)
    has_lengths = any(row["mean_length"] is not None for row in rows)
    has_ids = any(row["problems"] for row in rows)
    # With equal numbers of proofs, the report's subtitle already implies them.
    sizes_differ = len({row[key] for row in rows for key in ("n", "compared")}) > 1
    by_judge_alone = [
        *shown_if(not has_human, _count_column("n", "Proofs")),
        *shown_if(not has_human and has_ids, _PROBLEMS),
        *shown_if(not has_human, *with_interval("pass_rate", "Judge", "ci")),
        *shown_if(not has_human and has_undecided, Column("pass_rate_at_most", "At most", ".1%")),
    ]
    beside_humans = [
        *shown_if(has_human, *with_interval("true_rate", "Human", "human")),
        *shown_if(has_human, Column("compared_rate", "Judge", ".1%")),
        *shown_if(has_human and has_undecided, Column("compared_at_most", "At most", ".1%")),
        *shown_if(has_human, *with_interval("judge_error", "Judge - human", signed=True)),
    ]
    columns = [
        _name_column(noun),
        *shown_if(len(judges) > 1, JUDGED_BY),
        *by_judge_alone,
        *shown_if(has_human and sizes_differ, Column("compared", "Proofs", "int")),
        *shown_if(is_partly_graded, GRADED),
        *beside_humans,
        *shown_if(has_undecided, _count_column("undecided", "Undecided", "no verdict")),
        *shown_if(has_grades, _FALSE_PASSES, _FALSE_FAILS),
        *shown_if(has_lengths, MEAN_LENGTH),
        *csv_only(
            Column("corrected_rate", "Corrected"),
            Column("covered", "Covered", "int"),
            Column("true", "95% CI for these proofs", interval=True),
            text_column("judge_is", "Judge is"),
        ),
    ]
    caption = [interval_note]
    if has_human:
        caption.append(_BIAS_NOTE)
    if any(row["covered_grades"] != row["covered"] for row in rows):
        caption.append("Human is estimated from a random sample, by post-stratification.")
    if has_undecided:
        caption.append(_AT_MOST_NOTE)
    if has_lengths:
        caption.append(LENGTH_NOTE)
    title = f"Pass rates in %, judged by {judges[0] if len(judges) == 1 else 'different judges'}"
    return Table(
        "solvers", title, " ".join(caption), columns, rows, ROWS_ON_SCREEN, split_columns=True
    )


def solver_by_judge_table(cells: Sequence[Row], noun: str, interval_note: str) -> Table:
    """Return a column of pass rates for each judge. `cells` are rows of `groups.group_rows`."""
    rows: dict[str, dict[str, object]] = {}
    for cell in cells:
        key = f"pass_rate_by_{cell['system']}"
        row = rows.setdefault(cell["group"], {"solver": cell["group"]})
        row[key] = cell["pass_rate"]
        row.update(interval_cells(key, (cell["pass_rate_low"], cell["pass_rate_high"])))
    columns = [_name_column(noun)]
    for judge in dict.fromkeys(cell["system"] for cell in cells):
        key = f"pass_rate_by_{judge}"
        columns += [Column(key, judge, ".1%"), Column(key, "", ".0%", interval=True)]
    caption = interval_note
    if any(cell["undecided"] for cell in cells):
        caption += f" {UNDECIDED_NOTE}"
    title = "Pass rates in % by each judge, with 95% CIs"
    in_order = list(rows.values())
    return Table(
        "solver_by_judge", title, caption, columns, in_order, ROWS_ON_SCREEN, split_columns=True
    )


def problem_column(problem: str, style: str) -> Column:
    """Return one problem's column of a solver-by-problem grid."""
    heading = f"P{problem}" if problem.isdigit() else problem
    return Column(PROBLEM_KEY + problem, heading, style)


def grid_table(cells: Mapping[str, Mapping[str, float]], title: str, style: str) -> Table:
    """Return the solver-by-problem grid of `cells[solver][problem]`. One problem gives no rows."""
    attempted = {problem: None for by_problem in cells.values() for problem in by_problem}
    problems = sorted(attempted, key=natural_sort_key)
    rows = [
        {"solver": solver, **{PROBLEM_KEY + problem: cell for problem, cell in by_problem.items()}}
        for solver, by_problem in cells.items()
        if len(problems) > 1
    ]
    fits = len(problems) <= _MAX_GRID_COLUMNS
    of_problems = [problem_column(problem, style) for problem in problems]
    columns = [_name_column("solver"), *shown_if(fits, *of_problems)]
    caption = "" if fits else f"The CSV file has a column for each of {len(problems):,} problems."
    return Table("solver_by_problem", title, caption, columns, rows, split_columns=True)


def bias_table(rows: Sequence[Row], noun: str) -> Table:
    """Return the judge's bias on each solver that has a human pass rate."""
    columns = [
        _name_column(noun),
        *with_interval("judge_error", "Judge - human", signed=True),
        Column("judge_is", "Significant", "text", placeholder="no"),
        _FALSE_PASSES,
        _FALSE_FAILS,
    ]
    caption = "In percentage points. CIs are paired, clustered by problem and Bonferroni-corrected."
    with_human = [row for row in rows if row["true_rate"] is not None]
    return Table("solver_errors", "The judge's bias", caption, columns, with_human)


def false_pass_table(rows: Sequence[Row], noun: str) -> Table:
    """Return how often the judge passed each solver's wrong proofs."""
    columns = [
        _name_column(noun),
        GRADED,
        _FALSE_FAILS,
        _FALSE_PASSES,
        Column("wrong", "Wrong", "int"),
        *with_interval("false_pass_rate", "False-pass rate", "false_pass"),
    ]
    caption = (
        "The false-pass rate, in %, is the share that the judge passed of the wrong proofs in the "
        "random sample. Its CI covers the undecided proofs passing."
    )
    graded = [row for row in rows if row["graded"]]
    return Table("solver_false_passes", f"False passes by {noun}", caption, columns, graded)


def sample_size_table(rows: Sequence[Row], noun: str) -> Table:
    """Return the uncertainty that the ungraded proofs cause, and the grades that would halve it."""
    columns = [
        _name_column(noun),
        GRADED,
        Column("true", "Human rate of these proofs (95% CI)", ".1%", interval=True),
        Column("grades_to_halve", "More grades to halve it", "int"),
    ]
    caption = (
        "This CI, in %, is for the given proofs only. It leaves out the variation between "
        "problems, which more grades cannot reduce."
    )
    incomplete = [row for row in rows if row["grades_to_halve"]]
    hint = "To add grades, run `spotcheck` again with a larger --n."
    return Table("more_grades", "Sample size", caption, columns, incomplete, hint=hint)


def pass_at_k_table(figures: Sequence[PassAtK], noun: str) -> Table:
    """Return one row for each solver and k."""
    rows = [
        {
            "solver": each.solver,
            "k": each.k,
            "proofs": each.proofs,
            "problems": each.problems,
            "all_problems": each.all_problems,
            "pass_at_k": each.judge,
            "pass_at_k_at_most": each.at_most,
            "true_pass_at_k": each.human,
        }
        for each in figures
    ]
    has_undecided = any(each.at_most > each.judge for each in figures)
    has_human = any(each.human is not None for each in figures)
    columns = [
        _name_column(noun),
        Column("k", "k", "int"),
        PROOFS,
        _PROBLEMS,
        Column("all_problems", "of", "int"),
        Column("pass_at_k", "Judge", ".1%"),
        *shown_if(has_undecided, Column("pass_at_k_at_most", "At most", ".1%")),
        *shown_if(has_human, Column("true_pass_at_k", "Human", ".1%")),
    ]
    caption = [
        "The probability, in %, that at least one of k samples passes. Each row covers the "
        "problems with k or more samples, so compare only rows that cover the same problems."
    ]
    if has_undecided:
        caption.append(_AT_MOST_NOTE)
    if any(each.human is None for each in figures):
        caption.append("False passes inflate the judge's figure as k grows.")
    return Table("pass_at_k", "pass@k", " ".join(caption), columns, rows)
