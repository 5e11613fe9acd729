"""How a statement in the paper's prose is tested against the recomputed tables.

The statements are in `claims_main` and `claims_further`. Numbers written there are the paper's;
every recomputed value and every verdict is computed.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import combinations
from types import ModuleType
from typing import Any

from judge_lib.analysis.pairs import LEVEL
from judge_lib.paper.runs import Paper, Unavailable
from judge_lib.render.table import Row, Table, show, text_column
from judge_lib.stats.intervals import Interval

T1, T2, T3, T4 = "table1_validation", "table2_full", "table3_runs", "table4_reasoning"
HOLDS, FAILS, DEPENDS = "holds", "does not hold", "depends on the method"


@dataclass(frozen=True)
class Evidence:
    """The runs, and every table made from them."""

    paper: Paper
    tables: Mapping[str, Table]

    def rows(self, table: str, **where: object) -> list[Row]:
        rows = self.tables[table].rows if table in self.tables else ()
        found = [row for row in rows if all(row.get(key) == where[key] for key in where)]
        if not found:
            raise Unavailable(f"rows of {table}")
        return found

    def cell(self, table: str, key: str, **where: object) -> Any:
        value = self.rows(table, **where)[0].get(key)
        if value is None:
            raise Unavailable(f"{key} in {table}")
        return value

    def column(self, table: str, key: str, systems: Iterable[str]) -> dict[str, Any]:
        return {system: self.cell(table, key, system=system) for system in systems}

    def interval(self, table: str, key: str = "ci", **where: object) -> Interval:
        return Interval(*(self.cell(table, f"{key}_{end}", **where) for end in ("low", "high")))

    def apart(self, table: str, key: str, systems: Iterable[str]) -> list[str]:
        """The pairs of systems whose intervals do not overlap."""
        intervals = {system: self.interval(table, key, system=system) for system in systems}
        pairs = combinations(intervals.items(), 2)
        return [f"{a} and {b}" for (a, x), (b, y) in pairs if not x.overlaps(y)]

    def undetected(self, judge: str, against: str) -> "Finding":
        """Whether no difference shows, by instance and by problem."""
        self.cell("differences", "sign_flip_p", a=judge, b=against)  # needs problem ids
        keys = ("mcnemar_holm_p", "holm_p")
        instance, problem = (self.cell("differences", key, a=judge, b=against) for key in keys)
        text = f"Holm p = {instance:.3f} by instance, {problem:.3f} by problem"
        return text, [instance >= LEVEL, problem >= LEVEL]


# What was recomputed, and whether the claim holds by each method that was tried.
Finding = tuple[str, list[bool]]
Check = Callable[[Evidence], Finding]


@dataclass(frozen=True)
class Claim:
    where: str
    statement: str
    check: Check


def claim(where: str, statement: str) -> Callable[[Check], Claim]:
    return lambda check: Claim(where, statement, check)


def claims_in(module: ModuleType) -> list[Claim]:
    return [value for value in vars(module).values() if isinstance(value, Claim)]


def listed(values: Mapping[str, float], style: str = ".3f") -> str:
    return ", ".join(f"{name} {show(value, style)}" for name, value in values.items())


def span(values: Iterable[float], style: str = ".3f") -> str:
    values = list(values)
    return f"{show(min(values), style)} to {show(max(values), style)}"


def leader(values: Mapping[str, float]) -> str:
    return max(values, key=values.__getitem__)


def claims_table(claims: Iterable[Claim], evidence: Evidence) -> Table:
    rows = []
    for stated in claims:
        try:
            recomputed, outcomes = stated.check(evidence)
            verdict = HOLDS if all(outcomes) else DEPENDS if any(outcomes) else FAILS
        except Unavailable as lack:
            recomputed, verdict = f"needs {lack}", "not checked"
        except ZeroDivisionError:  # another folder's costs or tokens can be 0
            recomputed, verdict = "undefined on these scores", "not checked"
        row = {"where": stated.where, "claim": stated.statement}
        rows.append(row | {"verdict": verdict, "recomputed": recomputed})
    verdicts = [row["verdict"] for row in rows]
    caption = (
        f"Of n = {len(rows)} statements, {verdicts.count(HOLDS)} hold, {verdicts.count(FAILS)} do "
        f"not, and {verdicts.count(DEPENDS)} depend on the method: they hold by one of the methods "
        "shown and not by another. The wording is ours. Numbers in a claim are the paper's, and "
        "count as met within their rounding."
    )
    columns = [text_column(key, key.title()) for key in ("where", "claim", "verdict", "recomputed")]
    return Table("claims", "The paper's claims, rechecked", caption, columns, rows)
