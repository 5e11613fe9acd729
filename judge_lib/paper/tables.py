"""The paper's Tables 1 to 4. Each keeps its cells, so `--explain` shows the very same sums."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from judge_lib.analysis.accuracy import AGREEMENT, CI, PRECISION_RECALL_F1, SPEARMAN, SYSTEM, n_of
from judge_lib.paper import cells, runs
from judge_lib.paper.cells import Cell
from judge_lib.paper.runs import Paper, Unavailable
from judge_lib.render.table import Column, Row, Table, text_column

Cells = dict[str, Cell]
_COST = Column("cost_per_200", "Cost/200", "usd")
_PASS = "A pass is 6 or more out of 7, for judge and human alike."


@dataclass(frozen=True)
class PaperTable:
    table: Table
    cells: Mapping[str, Cells]  # by system, then by metric

    def value(self, system: str, metric: str) -> float:
        cell = self.cells.get(system, {}).get(metric)
        if cell is None or cell.value is None:
            raise Unavailable(f"{metric} of {system} in {self.table.name}")
        return cell.value


def _cells_by_system(
    paper: Paper, names: Sequence[str], make: Callable[[str], Cells]
) -> dict[str, Cells]:
    made = dict(paper.available(lambda name: (name, make(name)), names))
    if not made:
        raise Unavailable(next(reversed(paper.missing)))
    return made


def _rows(made: Mapping[str, Cells]) -> list[Row]:
    return [
        {"system": name, "reasoning": runs.REASONING.get(name)}
        | {metric: cell.value for metric, cell in row.items()}
        for name, row in made.items()
    ]


def _system_cells(paper: Paper, name: str, sample: str, resamples: int) -> Cells:
    system, judges = paper.system(name, sample), paper.members(name, sample)
    spearman = cells.spearman_cell(paper, system)
    return cells.verdict_cells(paper, system, judges, resamples) | {"spearman": spearman}


def table1(paper: Paper) -> PaperTable:
    def row(name: str) -> Cells:
        cost = cells.cost_cell(paper, paper.members(name, "validation"))
        return _system_cells(paper, name, "validation", 1000) | {"cost_per_200": cost}

    made = _cells_by_system(paper, runs.VALIDATION_SYSTEMS, row)
    rows = sorted(_rows(made), key=lambda row: -(row["pass_agree"] or 0))
    columns = [SYSTEM, text_column("reasoning", "Reasoning"), AGREEMENT, CI, *PRECISION_RECALL_F1]
    caption = (
        f"Validation sample, {n_of([row['n'] for row in rows])}. {_PASS} Intervals: percentile "
        "bootstrap over instances, 1,000 resamples. Majority is the vote of the three cheap "
        "judges. Cost is the sum of the recorded costs."
    )
    title = "Table 1. Agreement with human pass/fail grades"
    return PaperTable(
        Table("table1_validation", title, caption, [*columns, SPEARMAN, _COST], rows), made
    )


def table2(paper: Paper) -> PaperTable:
    made = _cells_by_system(
        paper, runs.FULL_SYSTEMS, lambda s: _system_cells(paper, s, "all", 2000)
    )
    rows, columns = _rows(made), [SYSTEM, AGREEMENT, CI, *PRECISION_RECALL_F1, SPEARMAN]
    caption = (
        f"Full benchmark, {n_of([row['n'] for row in rows])}. {_PASS} Intervals: percentile "
        "bootstrap over instances, 2,000 resamples. A pair, or all-three-pass, passes a proof "
        "only if every member does. These rules were chosen after seeing the data."
    )
    title = "Table 2. The cheap judges and their consensus rules"
    return PaperTable(Table("table2_full", title, caption, columns, rows), made)


def table3(paper: Paper) -> PaperTable:
    counts: list[float | None] = []

    def agreement(name: str, run: str) -> tuple[str, Cell]:
        if run in runs.RUNS:
            system, judges = (
                paper.system(name, "validation", run),
                paper.members(name, "validation", run),
            )
        elif name in runs.PANELS:
            return run, Cell(None, "left out: it would be a consensus of consensus rules")
        else:
            system = paper.self_consensus(name, 2 if run == "self_majority" else 3)
            judges = [paper.system(name, "validation", replicate) for replicate in runs.RUNS[1:]]
        verdicts = cells.verdict_cells(paper, system, judges)
        counts.append(verdicts["n"].value)
        return run, verdicts["pass_agree"]

    def row(name: str) -> Cells:
        found = dict(paper.available(lambda run: agreement(name, run), runs.RUNS))
        if not found:
            raise Unavailable(next(reversed(paper.missing)))
        if len(found) == len(runs.RUNS):
            found |= cells.across_runs(dict(found))
        own = paper.available(lambda rule: agreement(name, rule), ("self_majority", "self_all_3"))
        return found | dict(own)

    made = _cells_by_system(paper, runs.REPEATED_SYSTEMS, row)
    columns = [
        *(SYSTEM, *(Column(key, key) for key in (*runs.RUNS, "mean", "std"))),
        *(Column("self_majority", "Self-maj."), Column("self_all_3", "Self-all-3")),
    ]
    caption = (
        f"Agreement on the validation sample in four runs, {n_of(counts)} after missing scores; "
        "std divides by 3. Self-maj. and self-all-3 need two, or all three, of a judge's rep1 to "
        "rep3. They and all-three-pass cover the instances where every member has a score; "
        "majority needs more than half of those that have one."
    )
    title = "Table 3. Run-to-run variation"
    return PaperTable(Table("table3_runs", title, caption, columns, _rows(made)), made)


def table4(paper: Paper) -> PaperTable:
    def row(reasoning: str) -> Cells:
        judge = paper.gemini(reasoning)
        return cells.verdict_cells(paper, judge, [judge]) | {
            "reasoning_tokens": cells.token_cell(paper, judge),
            "spearman": cells.spearman_cell(paper, judge),
            "cost_per_200": cells.cost_cell(paper, [judge]),
        }

    made = _cells_by_system(paper, ("default", "high"), row)
    rows, tokens = _rows(made), Column("reasoning_tokens", "Reasoning tokens", "int")
    columns = [text_column("system", "Reasoning"), tokens, AGREEMENT, Column("f1", "F1"), SPEARMAN]
    caption = (
        f"Validation sample, {n_of([row['n'] for row in rows])}. Tokens are the mean a call. Cost "
        "is the sum of the recorded costs, which are estimates for default and bills for high."
    )
    title = "Table 4. Gemini 3.1 Pro at default and high reasoning"
    return PaperTable(Table("table4_reasoning", title, caption, [*columns, _COST], rows), made)


TABLES = {1: table1, 2: table2, 3: table3, 4: table4}
