"""The columns that several tables share."""

from collections.abc import Iterable
from dataclasses import replace

from judge_lib.render.table import Column, Row, text_column


def count_column(key: str, heading: str, kind: str) -> Column:
    """Return a column of counts, which on the page link to the proofs of that `kind`."""

    def link(row: Row) -> dict[str, str]:
        group = {"group": row["group"]} if "group" in row else {}
        return {"judge": row["system"], "kind": kind, **group}

    return Column(key, heading, ",g", link=link)


SYSTEM = text_column("system", "System")
A_AND_B = (text_column("a", "A"), text_column("b", "B"))
N = Column("n", "n", "int")
PROOFS = Column("proofs", "Proofs", "int")
PROBLEMS = Column("problems", "Problems", "int", optional=True)
GRADED = Column("graded", "Graded", "int")
MEAN_LENGTH = Column("mean_length", "Mean length", "int")
COST = Column("cost", "Cost", "usd")
FALSE_PASSES = count_column("false_pass", "False passes", "false pass")
UNDECIDED = count_column("undecided", "Undecided", "no verdict")


def percent_column(key: str, heading: str) -> Column:
    """Return a column that shows fractions in percent."""
    return Column(key, heading, ".1%")


def with_interval(
    key: str, heading: str, ci_key: str = "", *, signed: bool = False
) -> list[Column]:
    """Return the columns of an estimate in percent and its CI, which a reader sees in one cell.

    A row holds the CI under `ci_key`, or else `key`, followed by `_low` and `_high`.
    """
    if signed:
        estimate = Column(key, f"{heading} (95% CI)", "+.1%", placeholder="")
    else:
        estimate = percent_column(key, f"{heading} (95% CI)")
    return [estimate, Column(ci_key or key, "", "+.1%" if signed else ".0%", interval=True)]


def false_pass_column(rows: Iterable[Row]) -> Column:
    """Return the column of false passes, with decimals if repeats have made any a fraction."""
    is_whole = all(isinstance(row["false_pass"], int) for row in rows)
    return FALSE_PASSES if is_whole else replace(FALSE_PASSES, style=",.2f")


def shown_if(is_informative: bool, *columns: Column) -> list[Column]:
    """Return the columns, hidden unless they are informative. A CSV file always has them."""
    return [replace(column, hidden=not is_informative) for column in columns]


def csv_only(*columns: Column) -> list[Column]:
    """Return the columns, hidden everywhere but in a CSV file."""
    return shown_if(False, *columns)
