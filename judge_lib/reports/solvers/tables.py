"""The tables about solvers. Each row is also what `--json` gives.

A `noun` is what a row stands for: a solver, or a range of training steps.
"""

from collections.abc import Sequence
from dataclasses import replace

from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.solvers.pairs import MAX_SOLVERS_IN_ALL_PAIRS, FalsePassPair, SolverPair
from judge_lib.reports.solvers.pass_at_k import PassAtK
from judge_lib.reports.solvers.pass_rates import HumanEstimate, SolverRates
from judge_lib.reports.solvers.totals import HumanTotal
from judge_lib.reports.study.columns import A_AND_B, AT_MOST, CI, shown_if
from judge_lib.reports.study.human import AnnotatorAgreement
from judge_lib.stats.paired import ALPHA

SOLVERS_ON_SCREEN = 8
ROWS_ON_SCREEN = 2  # of a table that is there for the row that a sentence cites
_PROBLEMS = Column("problems", "Problems", "int")
_GRADES = Column("graded", "Grades", "int")
_COVERS = Column("covered", "Covers", "int")
_JUDGE_IS = Column("judge_is", "Judge is", "text", placeholder="not shown off")
_TRUTH_KEYS = (
    *("true_low", "true_high", "covered", "covered_problems", "covered_grades"),
    *("judge_error", "judge_error_low", "judge_error_high", "judge_is", "grades_to_halve"),
)
_HOLM = f"Differs is a test at {ALPHA:.0%} with Holm's correction, which the interval agrees with."


def _name(noun: str) -> Column:
    return text_column("solver", noun.capitalize())


def _truth_cells(truth: HumanEstimate | None, name: str, worth: float = 1.0) -> Row:
    """Return the cells of a true figure, which is stored under `name` and is out of `worth`."""
    if truth is None:
        return dict.fromkeys((name, *_TRUTH_KEYS))
    return {
        name: worth * truth.value,
        "true_low": worth * truth.ci.low,
        "true_high": worth * truth.ci.high,
        "covered": truth.proofs,
        "covered_problems": truth.problems,
        "covered_grades": truth.grades,
        "judge_error": worth * truth.error,
        "judge_error_low": worth * truth.error_ci.low,
        "judge_error_high": worth * truth.error_ci.high,
        "judge_is": truth.judge_is or None,
        "grades_to_halve": truth.grades_to_halve,
    }


def solver_row(figures: SolverRates, at_k: Sequence[PassAtK]) -> Row:
    """Return all of a solver's figures."""
    fooled = figures.false_pass_rate
    return {
        "solver": figures.solver.name,
        "label": figures.solver.label,
        "judge": figures.solver.judge,
        "n": len(figures.solver.samples),
        "problems": figures.problems,
        "undecided": figures.undecided,
        "pass_rate": figures.judged.value,
        "pass_rate_at_most": figures.at_most,
        **interval_cells("ci", figures.judged.interval()),
        "graded": figures.graded,
        "corrected_rate": figures.corrected,
        **_truth_cells(figures.truth, "true_rate"),
        "false_pass": figures.false_passes,
        "false_fail": figures.false_fails,
        "wrong": figures.wrong,
        "false_pass_rate": fooled and fooled.value,
        **interval_cells("false_pass", fooled.interval() if fooled else None),
        **_pass_at_k_cells(at_k),
    }


def _pass_at_k_cells(at_k: Sequence[PassAtK]) -> Row:
    exact = [each for each in at_k if each.true is not None]
    return {
        "pass_at_k": {each.k: each.judged for each in at_k},
        "pass_at_k_at_most": {each.k: each.at_most for each in at_k},
        "pass_at_k_problems": {each.k: each.problems for each in at_k},
        "true_pass_at_k": {each.k: each.true for each in exact},
    }


def _count(key: str, heading: str, kind: str = "", wide: bool = False) -> Column:
    """Return a count of a solver's proofs, which on the page leads to those of that kind."""

    def link(row: Row) -> dict[str, str]:
        filters = {"judge": row["judge"], "kind": kind} if kind else {}
        return filters | ({"solver": row["label"]} if row["label"] else {})

    return Column(key, heading, ",g" if kind else "int", link=link, optional=wide)


def solver_table(rows: Sequence[Row], noun: str, on_intervals: str, on_judges: str) -> Table:
    """Return the table of pass rates, with what the study adds to its caption."""
    judges = list(dict.fromkeys(row["judge"] for row in rows))
    true = [row for row in rows if row["true_rate"] is not None]
    any_undecided = any(row["undecided"] for row in rows)
    any_picked = any(row["graded"] and row["true_rate"] is None for row in rows)
    any_uncovered = any(row["covered"] < row["n"] for row in true)
    any_open = any(row["grades_to_halve"] for row in true)
    columns = [
        _name(noun),
        _count("n", "Proofs"),
        *shown_if(any(row["problems"] for row in rows), _PROBLEMS),
        Column("pass_rate", "Judge's"),
        *shown_if(
            any_undecided, AT_MOST, _count("undecided", "Undecided", "no verdict", wide=True)
        ),
        *shown_if(not true, CI),
        *shown_if(any(row["graded"] for row in rows), _GRADES),
        *shown_if(any_picked, Column("corrected_rate", "Corrected", optional=bool(true))),
        *shown_if(any_uncovered, _COVERS),
        *shown_if(bool(true), Column("true_rate", "True")),
        *shown_if(any_open, Column("true", "95% CI", interval=True)),
        *shown_if(len(judges) > 1, Column("judge", "Judge", "text", optional=True)),
    ]
    caption = [f"The judge's rate is out of all the {noun}'s proofs."]
    if any_undecided:
        caption.append("Undecided proofs count as failed; At most counts them as passed.")
    if not true:
        caption.append(f"{on_intervals} They leave out the judge's own errors.")
    if any_picked and not true:
        caption.append("Corrected takes the human's verdict where there is one.")
    if any_uncovered:
        caption.append("The true rate and its interval are for the proofs counted under Covers.")
    elif any_open:
        caption.append("The true rate and its interval are for these very proofs.")
    if on_judges:
        caption.append(on_judges)
    title = f"Pass rates, judged by {judges[0] if len(judges) == 1 else 'different judges'}"
    return Table("solvers", title, " ".join(caption), columns, rows, SOLVERS_ON_SCREEN)


def error_table(rows: Sequence[Row], noun: str) -> Table:
    """Return the judge's error on each solver that has a true rate."""
    columns = [
        _name(noun),
        Column("judge_error", "Error", "+.3f"),
        Column("judge_error", "Interval", "+.3f", interval=True),
        _JUDGE_IS,
        _count("false_pass", "False passes", "false pass"),
        _count("false_fail", "False fails", "false fail"),
    ]
    caption = (
        "Error is the judge's rate minus the true one. Its interval allows for the undecided and "
        f"for the number of {noun}s. The counts are of graded proofs."
    )
    if len(rows) > 1:
        shown = sum(bool(row["judge_is"]) for row in rows)
        caption += f" An error is shown for {shown} of {len(rows)} {noun}s."
    return Table("solver_errors", "The judge's error", caption, columns, rows, ROWS_ON_SCREEN)


def false_pass_table(rows: Sequence[Row], noun: str) -> Table:
    """Return how often each solver's wrong proofs got past the judge."""
    columns = [
        _name(noun),
        _GRADES,
        _count("false_fail", "False fails", "false fail"),
        _count("false_pass", "False passes", "false pass"),
        Column("wrong", "Wrong", "int"),
        Column("false_pass_rate", "Passed"),
        Column("false_pass", "95% CI", interval=True),
    ]
    caption = (
        "Wrong counts the proofs of the random sample that the humans failed, and Passed is the "
        "share of them that the judge passed. Its interval reaches up to the undecided passing too."
    )
    return Table("solver_false_passes", f"False passes by {noun}", caption, columns, rows)


def advice_table(rows: Sequence[Row], noun: str) -> Table:
    """Return how many more grades each true rate needs."""
    columns = [_name(noun), _GRADES, Column("grades_to_halve", "More to halve the interval", "int")]
    caption = "This supposes that further grades go like those so far."
    return Table("more_grades", "More grades", caption, columns, rows, ROWS_ON_SCREEN)


def pair_row(pair: SolverPair) -> Row:
    """Return the figures of a pair of solvers."""
    return {
        "a": pair.a,
        "b": pair.b,
        "basis": "true" if pair.is_true else "judge's",
        "problems": pair.problems,
        "proofs_a": pair.proofs_a,
        "proofs_b": pair.proofs_b,
        "rate_a": pair.rate_a,
        "rate_b": pair.rate_b,
        "difference": pair.difference,
        "judge_difference": pair.judge_difference,
        **interval_cells("ci", pair.ci),
        "p": pair.test and pair.test.p,
        "holm_p": pair.test and pair.test.holm_p,
        "differs": pair.differs,
        "could_be_overturned": pair.could_be_overturned,
        "width_if_all_graded": pair.width_if_all_graded,
        "needs": pair.needs,
    }


def pair_table(pairs: Sequence[SolverPair], solvers: int, noun: str, on_intervals: str) -> Table:
    """Return the table of pairs, for that many solvers."""
    any_true = any(pair.is_true for pair in pairs)
    any_judged = not all(pair.is_true for pair in pairs)
    columns = [
        *A_AND_B,
        *shown_if(any(pair.problems for pair in pairs), _PROBLEMS),
        *shown_if(False, Column("proofs_a", "A's proofs", "int")),
        *shown_if(False, Column("proofs_b", "B's proofs", "int")),
        *shown_if(any_true and any_judged, Column("basis", "Rates", "text", optional=True)),
        Column("rate_a", "A's"),
        Column("rate_b", "B's"),
        Column("difference", "A - B", "+.3f", optional=True),
        Column("ci", "CI of A - B", "+.3f", interval=True),
        *shown_if(any_true, Column("holm_p", "Corrected p", "p", optional=True)),
        *shown_if(any_true, Column("differs", "Differs", "text", optional=True)),
        *shown_if(any_true, text_column("needs", "Needs")),
        *shown_if(False, Column("width_if_all_graded", "Width if all graded")),
    ]
    caption = []
    if any_true:
        real = sum(pair.differs for pair in pairs)
        caption.append(
            f"{on_intervals} They are widened by Holm's correction, and a true one that excludes 0 "
            f"shows a difference: {real} of {len(pairs)} do. Needs is what would halve it."
        )
    if any_judged:
        whose = f"Where a {noun} has no true rate, both" if any_true else "The rates"
        caption.append(
            f"{whose} are the judge's. The interval then allows for the undecided, but not for "
            "the judge's errors."
        )
    if solvers > MAX_SOLVERS_IN_ALL_PAIRS:
        caption.append(f"Each {noun} is compared only with the one before it by name.")
    title = f"Pairs of {noun}s, on the problems that both tried"
    rows = list(map(pair_row, pairs))
    return Table("solver_pairs", title, " ".join(caption), columns, rows, ROWS_ON_SCREEN)


def false_pass_pair_table(pairs: Sequence[FalsePassPair]) -> Table:
    """Return whether the judge passes more of one solver's wrong proofs than of another's."""
    rows = []
    for pair in pairs:
        plain = {name: value for name, value in vars(pair).items() if name != "test"}
        rows.append({**plain, **interval_cells("ci", pair.test.ci), "differs": pair.test.differs})
    columns = [
        *A_AND_B,
        Column("rate_a", "A's"),
        Column("wrong_a", "of", "int"),
        Column("rate_b", "B's"),
        Column("wrong_b", "of", "int"),
        Column("ci", "CI of A - B", "+.3f", interval=True),
        text_column("differs", "Differs"),
    ]
    title = "The share of wrong proofs that the judge passed"
    caption = f"It is of the random sample's wrong proofs, and allows for the undecided. {_HOLM}"
    return Table("false_pass_pairs", title, caption, columns, rows, ROWS_ON_SCREEN)


def pass_at_k_table(figures: Sequence[PassAtK], noun: str, name: str, title: str) -> Table:
    """Return a table of pass@k."""
    any_undecided = any(each.at_most > each.judged for each in figures)
    rows = [
        {
            "solver": each.solver,
            "k": each.k,
            "proofs": each.proofs,
            "problems": each.problems,
            "all_problems": each.all_problems,
            "pass_at_k": each.judged,
            "pass_at_k_at_most": each.at_most,
            "true_pass_at_k": each.true,
        }
        for each in figures
    ]
    columns = [
        _name(noun),
        Column("k", "k", "int"),
        Column("proofs", "Proofs", "int"),
        _PROBLEMS,
        Column("all_problems", "of", "int"),
        Column("pass_at_k", "Judge's"),
        *shown_if(any_undecided, Column("pass_at_k_at_most", "At most")),
        *shown_if(any(each.true is not None for each in figures), Column("true_pass_at_k", "True")),
    ]
    caption = ["The chance that k samples of a problem hold a pass, on problems with k or more."]
    if any_undecided:
        caption.append("At most counts the undecided as passed.")
    if any(each.true is None for each in figures):
        caption.append(
            "Any false passes inflate the judge's figure; the true one needs every proof graded."
        )
    return Table(name, title, " ".join(caption), columns, rows, SOLVERS_ON_SCREEN)


def true_total_row(each: HumanTotal) -> Row:
    """Return a solver's total by the marker and in truth."""
    marked = each.marked
    return {
        "solver": marked.solver,
        "judge": marked.judge,
        "proofs": marked.graded + marked.ungraded,
        "problems": len(marked.by_problem),
        "missing": marked.missing,
        "proof_points": marked.points,
        "points_at_most": marked.at_most,
        "max_points": marked.out_of,
        **_truth_cells(each.truth, "true_points", each.worth),
        "true_out_of": each.out_of if each.truth else None,
    }


def true_total_table(found: Sequence[HumanTotal]) -> Table:
    """Return the marker's totals beside the true ones."""
    rows = list(map(true_total_row, found))
    true = [row for row in rows if row["true_points"] is not None]
    any_missing = any(each.marked.missing for each in found)
    any_fewer = any(row["true_out_of"] < row["max_points"] for row in true)
    is_open = any(each.marked.at_most > each.marked.points for each in found)
    columns = [
        _name("solver"),
        *shown_if(not true, Column("proofs", "Proofs", "int")),
        *shown_if(any_missing, Column("missing", "Missing", "int")),
        Column("proof_points", "Marker's", ".1f"),
        *shown_if(is_open, Column("points_at_most", "At most", ".1f", optional=bool(true))),
        *shown_if(False, Column("max_points", "Out of", "g")),
        *shown_if(
            bool(true),
            replace(_GRADES, key="covered_grades"),
            _COVERS,
            Column("true_points", "True", ".1f"),
        ),
        *shown_if(any_fewer, Column("true_out_of", "of", "g")),
        *shown_if(
            bool(true),
            Column("true", "95% CI", ".1f", interval=True),
            Column("judge_error", "Marker's error", "+.1f", interval=True),
            replace(_JUDGE_IS, heading="Marker is", optional=True),
        ),
    ]
    caption = ["A total is the sum over problems of the mean over samples."]
    if is_open:
        caption.append("The marker's gives ungraded proofs 0, and a missing problem earns 0.")
    if true:
        caption.append(
            "The true total is for the proofs counted under Covers. The error's interval allows "
            "for the ungraded proofs and for the number of solvers."
        )
    title = f"Points out of {found[0].marked.out_of:g}, marked by {found[0].marked.judge}"
    return Table("true_totals", title, " ".join(caption), columns, rows, SOLVERS_ON_SCREEN)


def grader_table(agreements: Sequence[AnnotatorAgreement]) -> Table:
    """Return how often the files of grades agree."""
    rows = [
        {
            "a": str(each.a),
            "b": str(each.b),
            "both": each.both,
            "same_verdict": each.same_verdict,
            "agreement": each.same_verdict / each.both,
            **interval_cells("ci", each.ci),
            "same_grade": each.same_grade,
            "disputed": list(each.disputed),
        }
        for each in agreements
    ]
    columns = [
        *A_AND_B,
        Column("both", "Both", "int"),
        Column("same_verdict", "Same verdict", "int"),
        Column("agreement", "Share", optional=True),
        CI,
        Column("same_grade", "Same grade", "int"),
    ]
    caption = (
        "A proof with several graders counts at the mean of their points. Each typed sheet is one "
        "grader, so leave out an older copy of one."
    )
    return Table("graders", "Do the graders agree?", caption, columns, rows, ROWS_ON_SCREEN)
