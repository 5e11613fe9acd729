"""A study's results by solver, from which `screen.py` assembles the report."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from judge_lib.render.table import Row, Table
from judge_lib.reports.judges.groups import group_rows, mean_length, proof_lengths
from judge_lib.reports.solvers import samples, tables, totals
from judge_lib.reports.solvers.pairs import (
    FalsePassPair,
    SolverPair,
    compare_false_passes,
    compare_solvers,
)
from judge_lib.reports.solvers.pass_at_k import PassAtK, pass_at_each_k
from judge_lib.reports.solvers.pass_rates import SolverRates, pass_rates
from judge_lib.reports.study.default_judge import equally_good_judges, main_judge
from judge_lib.reports.study.human import HumanGrades
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import interval_note


@dataclass(frozen=True)
class SolverResults:
    """A study's results by solver. Each is computed only if the report uses it."""

    study: Study
    grades: HumanGrades
    judge: System | None  # the one that the user named
    by_step: bool  # Ranges of training steps take the place of solvers.
    complete: bool  # Everything is wanted, and not only the default screen.

    @property
    def noun(self) -> str:
        return "range" if self.by_step else "solver"

    @property
    def title(self) -> str:
        return "Pass rate by training step" if self.by_step else "Solvers"

    @cached_property
    def groups(self) -> dict[str, list[int]]:
        if self.by_step:
            return samples.rows_of_step_ranges(self.study)
        return samples.rows_of_solvers(self.study)

    @cached_property
    def solvers(self) -> list[samples.Solver]:
        return samples.solvers_of(self.study, self.grades, self.judge, self.by_step)

    @cached_property
    def best_first(self) -> list[SolverRates]:
        return pass_rates(self.solvers)

    @cached_property
    def by_name(self) -> list[SolverRates]:
        """The solvers sorted by name, or the ranges of steps from first to last."""
        rates_of = {rates.solver.name: rates for rates in self.best_first}
        return [rates_of[solver.name] for solver in self.solvers]

    @cached_property
    def has_human_rates(self) -> bool:
        return bool(self.study.graded_rows) and any(rates.human for rates in self.best_first)

    @cached_property
    def rows(self) -> list[Row]:
        lengths = proof_lengths(self.study) if self.by_step else None
        rows = []
        for rates in self.by_name if self.by_step else self.best_first:
            length = mean_length(lengths, rates.solver.rows)
            pass_at_k = self.pass_at_k[rates.solver.name] if self.complete else []
            rows.append(tables.solver_row(rates, pass_at_k, length))
        return rows

    @cached_property
    def pass_at_k(self) -> dict[str, list[PassAtK]]:
        return {solver.name: pass_at_each_k(solver) for solver in self.solvers}

    @cached_property
    def table(self) -> Table:
        return tables.solver_table(self.rows, self.noun, interval_note(self.study))

    @cached_property
    def pairs(self) -> list[SolverPair]:
        return compare_solvers(self.solvers)

    @cached_property
    def false_pass_pairs(self) -> list[FalsePassPair]:
        return compare_false_passes(self.by_name)

    @cached_property
    def rates_by_tied_judges(self) -> list[Row]:
        """Each solver's rate by each of several equally good judges, or else nothing."""
        if self.judge:
            return []
        tied = equally_good_judges(self.study, self.study.systems, self.groups.values())
        cells = group_rows(self.study, tied, self.groups) if tied else []
        return cells if self.by_step else _best_solver_first(cells)

    @property
    def shows_tied_judges(self) -> bool:
        """Whether each tied judge's rates are the main result, for lack of human pass rates."""
        return bool(self.rates_by_tied_judges) and not self.has_human_rates

    @cached_property
    def tied_judges_table(self) -> Table:
        note = interval_note(self.study)
        return tables.solver_by_judge_table(self.rates_by_tied_judges, self.noun, note)

    @cached_property
    def rubric_judges(self) -> list[System]:
        return [] if self.by_step else totals.rubric_judges(self.study)

    @cached_property
    def main_totals(self) -> list[totals.HumanTotal]:
        """The rubric totals by one judge, or nothing if no folder is from `rubric`."""
        if not self.rubric_judges:
            return []
        if self.judge and self.judge in self.rubric_judges:
            return self.totals_by(self.judge)
        return self.totals_by(main_judge(self.study, self.rubric_judges))

    def totals_by(self, judge: System) -> list[totals.HumanTotal]:
        """Return the solvers' rubric totals by that judge, and by humans."""
        max_points = totals.max_points_by_problem(self.study, [judge])
        return totals.human_totals(self.study, judge, max_points, self.grades)


def _best_solver_first(cells: Sequence[Row]) -> list[Row]:
    """Sort rows of `groups.group_rows` by each solver's mean pass rate over the judges."""
    rates: dict[str, list[float]] = {}
    for cell in cells:
        rates.setdefault(cell["group"], []).append(cell["pass_rate"])
    return sorted(cells, key=lambda cell: -fmean(rates[cell["group"]]))
