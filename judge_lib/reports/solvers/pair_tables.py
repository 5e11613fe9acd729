"""The tables of differences between two solvers. Their rows are also what `--json` gives."""

from collections.abc import Sequence

from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.columns import A_AND_B, PROBLEMS, csv_only, shown_if, with_interval
from judge_lib.reports.solvers.pairs import MAX_SOLVERS_IN_ALL_PAIRS, FalsePassPair, SolverPair


def pair_row(pair: SolverPair) -> Row:
    """Return the figures of a pair of solvers."""
    basis, graded_by = ("true", "humans") if pair.is_human else ("judge's", "judge")
    return {
        "a": pair.a,
        "b": pair.b,
        "basis": basis,
        "graded_by": graded_by,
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
        "differs": pair.is_significant,
        "could_be_overturned": pair.could_be_overturned,
        "width_if_all_graded": pair.width_if_all_graded,
        "needs": pair.needs,
    }


def pair_table(pairs: Sequence[SolverPair], solvers: int, noun: str) -> Table:
    """Return the differences between pairs of that many solvers."""
    any_human = any(pair.is_human for pair in pairs)
    any_judged = not all(pair.is_human for pair in pairs)
    columns = [
        *A_AND_B,
        *shown_if(any(pair.problems for pair in pairs), PROBLEMS),
        *shown_if(any_human and any_judged, text_column("graded_by", "Grades")),
        Column("rate_a", "A's", ".1%", optional=True),
        Column("rate_b", "B's", ".1%", optional=True),
        *with_interval("difference", "A - B", "ci", signed=True),
        *shown_if(any_human, Column("holm_p", "Holm p", "p"), text_column("needs", "Needs more")),
        *csv_only(
            Column("proofs_a", "A's proofs", "int"),
            Column("proofs_b", "B's proofs", "int"),
            text_column("basis", "Basis"),
            text_column("differs", "Significant"),
            Column("width_if_all_graded", "Width if all graded"),
        ),
    ]
    caption = ["Pass rates in %, on the problems that both attempted."]
    if any_human:
        caption.append(
            "CIs of human pass rates are Holm-corrected, so a difference is significant if its CI "
            "excludes 0. The last column says what would halve the CI."
        )
    if any_judged:
        caption.append(
            "CIs of the judge's rates are not corrected for multiple comparisons, and leave out "
            "the judge's errors."
        )
    if solvers > MAX_SOLVERS_IN_ALL_PAIRS:
        caption.append(f"Each {noun} is compared only with the previous one by name.")
    rows = [pair_row(pair.higher_first()) for pair in pairs]
    return Table("solver_pairs", f"Differences between {noun}s", " ".join(caption), columns, rows)


def false_pass_pair_table(pairs: Sequence[FalsePassPair]) -> Table:
    """Return whether the judge passes more of one solver's wrong proofs than of another's."""
    rows = [
        {
            **{name: value for name, value in vars(pair).items() if name != "test"},
            "difference": pair.rate_a - pair.rate_b,
            **interval_cells("ci", pair.test.ci),
            "differs": pair.test.is_significant,
        }
        for pair in pairs
    ]
    columns = [
        *A_AND_B,
        Column("rate_a", "A's", ".1%"),
        Column("wrong_a", "of", "int", optional=True),
        Column("rate_b", "B's", ".1%"),
        Column("wrong_b", "of", "int", optional=True),
        *with_interval("difference", "A - B", "ci", signed=True),
        text_column("differs", "Significant"),
    ]
    caption = "Rates in %, of the wrong proofs in the random sample. CIs are Holm-corrected."
    return Table("false_pass_pairs", "Differences in false-pass rate", caption, columns, rows)
