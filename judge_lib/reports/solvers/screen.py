"""Assemble the report on solvers: one table and a few findings, with the details behind them.

The main table depends on the input. Folders of `rubric` give totals. Several judges, with nothing
to choose between them, give each one's pass rates. Otherwise it has one judge's pass rates, beside
the humans' where those can be estimated.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import fmean

from judge_lib.render.figure import Figure
from judge_lib.render.table import Row, Table
from judge_lib.reports.judges.breakdown import breakdown_screen
from judge_lib.reports.screen import Report, screen_text
from judge_lib.reports.solvers import figures, findings, samples, tables
from judge_lib.reports.solvers.pair_tables import false_pass_pair_table, pair_row, pair_table
from judge_lib.reports.solvers.pairs import SolverPair
from judge_lib.reports.solvers.pass_rates import SolverRates
from judge_lib.reports.solvers.results import SolverResults
from judge_lib.reports.solvers.spot_check_status import annotator_table, spot_check_warnings
from judge_lib.reports.solvers.total_tables import total_row, totals_table
from judge_lib.reports.study.default_judge import equally_good_judges
from judge_lib.reports.study.human import HumanGrades
from judge_lib.reports.study.systems import Study
from judge_lib.reports.study.wording import interval_note, judged_subtitle, name_list
from judge_lib.scores import STEP

MAX_SCREEN_LINES = 30
_MAX_GRID_PROBLEMS_ON_SCREEN = 20


def solver_screen(
    study: Study,
    grades: HumanGrades | None = None,
    judge: str | None = None,
    by: str | None = None,
    *,
    complete: bool = True,
) -> Report:
    """Report on the solvers, measured by the system named `judge` or by the default judge.

    If `by` is the training step, ranges of steps are compared in place of solvers. Any other column
    but `solver` puts its breakdown first. Without `complete`, only the default screen is filled in.
    """
    grades = grades or HumanGrades()
    named_judge = study.system_named(judge) if judge else None
    results = SolverResults(study, grades, named_judge, by_step=by == STEP, complete=complete)
    if by and by not in ("solver", STEP):
        report = breakdown_screen(study, by, judge, complete=False)
    elif results.main_totals:
        report = _totals_screen(results)
    elif results.shows_tied_judges:
        report = _tied_judges_screen(results)
    else:
        report = _pass_rate_screen(results)
    report = replace(report, warnings=[*report.warnings, *spot_check_warnings(grades)])
    if by == "solver":
        report = _with_grid_if_it_fits(report, results)
    if not complete:
        return report
    report = _with_details(report, results)
    if by:
        by_column = breakdown_screen(study, by, judge, complete=True)
        charts = report.figures if by == "solver" else [*by_column.figures, *report.figures]
        details = [*report.details, *by_column.details]
        report = replace(report, details=details, figures=charts, filters=by_column.filters)
    return report


def _more(results: SolverResults) -> str:
    options = ["--all for pairs, problems and pass@k"]
    if len(results.study.systems) > 1 and not results.judge:
        options.append("--judge NAME")
    if not results.by_step and len(set(results.study.label(STEP))) > 1:
        options.append(f"--by {STEP}")
    return ", ".join([*options, "--html FILE to read the proofs"])


def _pass_rate_screen(results: SolverResults) -> Report:
    judges = [solver.judge for solver in results.solvers]
    return Report(
        title=results.title,
        subtitle=judged_subtitle(results.study, judges, "Rates in %."),
        table=results.table,
        extra_tables=[results.tied_judges_table] if results.rates_by_tied_judges else [],
        findings=_pass_rate_findings(results),
        warnings=list(_pass_rate_warnings(results)),
        notes=[results.table.caption],
        more=_more(results),
    )


def _pass_rate_findings(results: SolverResults) -> list[str]:
    estimates = {rates.solver.name: rates.human for rates in results.by_name if rates.human}
    comparison = _comparison_finding(results)
    if not estimates:
        return [comparison, findings.SPOT_CHECK_ADVICE]
    bias = findings.bias_finding(estimates, covers_all=len(estimates) == len(results.solvers))
    false_passes = findings.false_pass_findings(results.false_pass_pairs, results.by_step)
    return [comparison, bias, *false_passes]


def _comparison_finding(results: SolverResults) -> str:
    """Compare the best solver with the runner-up, or the last range of steps with the first."""
    named = [rates for rates in results.best_first if rates.solver.name != samples.NO_SOLVER]
    if results.by_step:
        first, second = _last_and_first_range(results.by_name)
    else:
        first, second = named[0], named[min(1, len(named) - 1)]
    for pair in results.pairs:
        if {pair.a, pair.b} == {first.solver.name, second.solver.name}:
            return findings.pair_finding(
                pair.higher_first(),
                by_step=results.by_step,
                shares_every_problem=pair.problems == first.problems == second.problems,
                is_top_two=not results.by_step and len(named) > 2,
            )
    sentence = findings.pass_rate_finding(first)
    problems_a, problems_b = (samples.by_problem(each.solver.proofs) for each in (first, second))
    if problems_a.keys().isdisjoint(problems_b):
        sentence += f" It has no problem in common with {second.solver.name}, so no gap is tested."
    return sentence


def _last_and_first_range(ranges: Sequence[SolverRates]) -> tuple[SolverRates, SolverRates]:
    """Return two ranges of the solver with the largest one, preferring those with human rates."""
    ranges = [each for each in ranges if not each.solver.name.endswith(samples.NO_STEP)] or ranges
    ranges = [each for each in ranges if each.human] or ranges
    largest = max(ranges, key=lambda each: len(each.solver.proofs))
    of_one_solver = [each for each in ranges if each.solver.label == largest.solver.label]
    return of_one_solver[-1], of_one_solver[0]


def _pass_rate_warnings(results: SolverResults) -> Iterator[str]:
    without = [rates for rates in results.by_name if not rates.human]
    if without and results.has_human_rates:
        names = name_list([rates.solver.name for rates in without])
        yield f"There is no human pass rate for {names}, since no random grade covers it."
    if len({rates.solver.judge for rates in without}) > 1:
        yield "Different judges gave these rates, so a gap between them may be due to the judges."
    if any(rates.graded for rates in without):
        yield "Grades that are not from a random sample are not extrapolated to other proofs."
    if not results.by_step and any(map(_has_unequal_samples, results.solvers)):
        yield (
            "Problems with more proofs weigh more in these rates. For equal weights, see k = 1 "
            "in the pass@k table of --all."
        )


def _has_unequal_samples(solver: samples.Solver) -> bool:
    return len(set(Counter(proof.problem for proof in solver.proofs).values())) > 1


def _tied_judges_screen(results: SolverResults) -> Report:
    table = results.tied_judges_table
    return Report(
        title=results.title,
        subtitle=judged_subtitle(results.study, [], "Rates in %, with 95% CIs."),
        table=table,
        findings=[
            *findings.several_judges_findings(results.rates_by_tied_judges),
            "Nothing shows which judge is best, so each has a column. To find out, grade a "
            "`spotcheck` sample.",
        ],
        notes=[table.caption],
        more=_more(results),
    )


def _totals_screen(results: SolverResults) -> Report:
    study, shown = results.study, results.main_totals
    if any(total.human for total in shown):
        sentences = findings.human_total_findings(shown)
    else:
        if results.judge not in results.rubric_judges:
            tied = equally_good_judges(study, results.rubric_judges, results.groups.values())
            shown = [total for judge in tied for total in results.totals_by(judge)] or shown
        by_judge = [total.by_judge for total in shown]
        sentences = [*findings.judge_total_findings(by_judge), findings.SPOT_CHECK_ADVICE]
    pass_rate_tables = []
    if len(study.systems) > len(results.rubric_judges):  # Others graded the proofs as a whole.
        has_tie = bool(results.rates_by_tied_judges)
        pass_rate_tables.append(results.tied_judges_table if has_tie else results.table)
    table = totals_table(shown)
    judges = [total.by_judge.judge for total in shown]
    units = f"Points out of {shown[0].by_judge.out_of:g}."
    return Report(
        title="Rubric totals",
        subtitle=judged_subtitle(study, judges, units),
        table=table,
        extra_tables=pass_rate_tables,
        findings=sentences,
        notes=[table.caption],
        more=_more(results),
    )


def _grid(results: SolverResults) -> Table:
    """Return each solver's result on each problem: by humans if they graded all, else the judge."""
    if by_judge := [total.by_judge for total in results.main_totals]:
        points = {total.solver: total.by_problem for total in by_judge}
        return tables.grid_table(points, f"Mean points by problem, by {by_judge[0].judge}", ".1f")
    is_all_graded = None not in results.study.human
    cells: dict[str, dict[str, float]] = {}
    for rates in results.best_first:
        own = cells[rates.solver.name] = {}
        for problem, proofs in samples.by_problem(rates.solver.proofs).items():
            if isinstance(problem, str):  # A proof without a problem id has no column.
                grades = [each.best_known if is_all_graded else each.judge_min for each in proofs]
                own[problem] = fmean(grades)
    judges = list(dict.fromkeys(solver.judge for solver in results.solvers))
    graded_by = "humans" if is_all_graded else name_list(judges)
    return tables.grid_table(cells, f"Pass rate in % by problem, graded by {graded_by}", ".0%")


def _with_grid_if_it_fits(report: Report, results: SolverResults) -> Report:
    problems = results.study.count_problems(results.study.ids)
    if report.table.name == "solver_by_judge" or not 1 < problems <= _MAX_GRID_PROBLEMS_ON_SCREEN:
        return report
    with_grid = replace(report, extra_tables=[*report.extra_tables, _grid(results)])
    fits = len(screen_text(with_grid).splitlines()) <= MAX_SCREEN_LINES
    return with_grid if fits else report


def _with_details(report: Report, results: SolverResults) -> Report:
    noun, rows = results.noun, results.rows
    pass_at_k = [each for row in rows for each in results.pass_at_k[row["solver"]]]
    compared = sum(solver.name != samples.NO_SOLVER for solver in results.solvers)
    annotators = annotator_table(results.grades.agreements)
    details = [
        results.table,
        pair_table(_in_table_order(results.pairs, rows), compared, noun),
        tables.pass_at_k_table(pass_at_k, noun),
        tables.bias_table(rows, noun),
        tables.false_pass_table(rows, noun),
        false_pass_pair_table(results.false_pass_pairs),
        tables.sample_size_table(rows, noun),
        annotators,
    ]
    if results.main_totals:
        details.insert(0, totals_table(results.main_totals))
    if not results.by_step:
        details.append(_grid(results))
    json_rows = reversed(rows) if results.by_step else rows  # --json lists the latest steps first.
    json = {
        "solvers": {row["solver"]: row for row in json_rows},
        "solver_pairs": list(map(pair_row, results.pairs)),
        "true_totals": {each.by_judge.solver: total_row(each) for each in results.main_totals},
        "graders": annotators.rows,
    }
    return replace(report, details=details, figures=_figures(report, results), json=json)


def _in_table_order(pairs: Sequence[SolverPair], rows: Sequence[Row]) -> list[SolverPair]:
    position = {row["solver"]: index for index, row in enumerate(rows)}
    return sorted(pairs, key=lambda pair: sorted((position[pair.a], position[pair.b])))


def _figures(report: Report, results: SolverResults) -> list[Figure]:
    title = "Pass rate by range of steps" if results.by_step else "Pass rate by solver"
    note = interval_note(results.study)
    if results.shows_tied_judges:
        pass_rate_figure = figures.solver_by_judge_figure(results.rates_by_tied_judges, title, note)
    else:
        pass_rate_figure = figures.solver_figure(results.rows, title, note)
    if report.table.name == "true_totals":
        return [figures.totals_figure(report.table.rows), pass_rate_figure]
    return [pass_rate_figure]
