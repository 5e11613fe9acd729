"""One cell of Tables 1 to 4: its value, its formula, and the rows behind it."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from judge_lib.analysis.systems import System
from judge_lib.paper.runs import Paper
from judge_lib.stats.agreement import mean, standard_deviation
from judge_lib.stats.bootstrap import SEED, bootstrap_proportion
from judge_lib.stats.ranks import centred_ranks, margins, spearman, sum_of_squares

# Groups of instances under their headings, and the systems whose scores to show beside each.
Groups = Mapping[str, Sequence[int]]
_OUTCOMES = {
    (True, True): "true passes",
    (True, False): "false passes",
    (False, True): "false fails",
    (False, False): "true fails",
}


@dataclass(frozen=True)
class Cell:
    value: float | None
    formula: str
    evidence: Callable[[], Iterator[str]] = lambda: iter(())


def _listing(
    paper: Paper, judges: Sequence[System], groups: Groups, column: str = ""
) -> Iterator[str]:
    """The files, and each instance with its scores, its row in each file, and a further column."""
    runs = [paper.source[judge] for judge in judges]
    further = [dict(zip(r.row_of, getattr(r, column or "score"), strict=True)) for r in runs]
    yield "Score files read, with instances.csv for the human scores:"
    yield from (f"  {run.file}" for run in runs)

    def joined(cells: Sequence[Mapping[int, float | None]], row: int) -> str:
        return ", ".join("-" if cell.get(row) is None else f"{cell[row]:.10g}" for cell in cells)

    for heading, rows in groups.items():
        yield from ("", f"{heading}: {len(rows)}")
        for row in rows:
            yield (
                f"  {paper.truth.ids[row]}  judge {joined([j.scores for j in judges], row)}  "
                f"human {joined([paper.truth.points], row)}  "
                + (f"{column} {joined(further, row)}  " if column else "")
                + f"(row {joined([run.row_of for run in runs], row)})"
            )


def _by_outcome(
    paper: Paper, system: System, judges: Sequence[System], *outcomes: str
) -> Callable[[], Iterator[str]]:
    def evidence() -> Iterator[str]:
        groups: dict[str, list[int]] = {outcome: [] for outcome in outcomes or _OUTCOMES.values()}
        for row, decision in system.decisions.items():
            groups.get(_OUTCOMES[decision, paper.truth.passes[row]], []).append(row)
        asked = dict.fromkeys(row for judge in judges for row in judge.calls)
        if left_out := [row for row in asked if row not in system.decisions]:
            groups["left out for a missing score"] = left_out
        return _listing(paper, judges, groups)

    return evidence


def verdict_cells(
    paper: Paper, system: System, judges: Sequence[System], resamples: int = 0
) -> dict[str, Cell]:
    """Agreement, precision, recall and F1; with `resamples`, the interval too."""
    counts = system.confusion(paper.truth)
    tp, fp, fn, tn = counts.true_pass, counts.false_pass, counts.false_fail, counts.true_fail
    everything = _by_outcome(paper, system, judges)
    cells = {
        "pass_agree": Cell(
            counts.agreement,
            f"(true passes + true fails) / n = ({tp} + {tn}) / {counts.n}",
            everything,
        ),
        "n": Cell(counts.n, f"instances with a verdict = {tp} + {fp} + {fn} + {tn}", everything),
        "precision": Cell(
            counts.precision,
            f"true passes / (true passes + false passes) = {tp} / ({tp} + {fp})",
            _by_outcome(paper, system, judges, "true passes", "false passes"),
        ),
        "recall": Cell(
            counts.recall,
            f"true passes / (true passes + false fails) = {tp} / ({tp} + {fn})",
            _by_outcome(paper, system, judges, "true passes", "false fails"),
        ),
        "f1": Cell(
            counts.f1,
            "2 x true passes / (2 x true passes + false passes + false fails) = "
            f"2 x {tp} / (2 x {tp} + {fp} + {fn})",
            _by_outcome(paper, system, judges, "true passes", "false passes", "false fails"),
        ),
    }
    if resamples and (interval := bootstrap_proportion(counts.agreed, counts.n, resamples)):
        draws = (
            f"percentile of {resamples:,} resampled agreements (seed {SEED}), each "
            f"Binomial({counts.n}, {counts.agreed} / {counts.n}) / {counts.n}"
        )
        cells["ci_low"] = Cell(interval.low, f"the 2.5th {draws}", everything)
        cells["ci_high"] = Cell(interval.high, f"the 97.5th {draws}", everything)
    return cells


def spearman_cell(paper: Paper, system: System) -> Cell:
    if system.members:
        return Cell(None, "left out: a panel's mean score is not comparable with a judge's score")
    counts = system.score_counts(paper.truth)
    judge, human = margins(counts)
    u, v = centred_ranks(judge), centred_ranks(human)
    product = sum(u[x] * v[y] * count for (x, y), count in counts.items())
    formula = (
        "sum(u x v) / sqrt(sum(u x u) x sum(v x v)), where u and v are the judge's and the human's "
        f"average ranks less the mean rank = {product / 4} / "
        f"sqrt({sum_of_squares(u, judge) / 4} x {sum_of_squares(v, human) / 4})"
    )

    def evidence() -> Iterator[str]:
        groups: dict[tuple[float, float], list[int]] = {cell: [] for cell in sorted(counts)}
        for row, score in system.scores.items():
            groups.get((score, paper.truth.points.get(row, -1)), []).append(row)
        headed = {
            f"judge {x:g} (u = {u[x] / 2}), human {y:g} (v = {v[y] / 2})": rows
            for (x, y), rows in groups.items()
        }
        return _listing(paper, [system], headed)

    return Cell(spearman(counts), formula, evidence)


def cost_cell(paper: Paper, judges: Sequence[System]) -> Cell:
    costs = [cost for judge in judges for cost in judge.costs.values()]
    sums = " + ".join(f"{judge.cost or 0:.6f}" for judge in judges)
    unknown = sum(len(judge.unpriced) for judge in judges)
    formula = (
        f"the sum of cost_usd over {len(costs)} calls, with {unknown} more not recorded = {sums}"
    )
    groups = {"instances": list(judges[0].calls)}
    total = math.fsum(costs) if costs else None
    return Cell(total, formula, lambda: _listing(paper, judges, groups, "cost"))


def token_cell(paper: Paper, judge: System) -> Cell:
    run = paper.source[judge]
    recorded = zip(run.row_of, run.reasoning_tokens, strict=True)
    tokens = {row: count for row, count in recorded if row in judge.calls and count is not None}
    formula = f"the mean of reasoning_tokens = {math.fsum(tokens.values()):.0f} / {len(tokens)}"
    groups = {"instances": list(tokens)}
    value = mean(list(tokens.values()))
    return Cell(value, formula, lambda: _listing(paper, [judge], groups, "reasoning_tokens"))


def across_runs(runs: Mapping[str, Cell]) -> dict[str, Cell]:
    """The mean and standard deviation of the runs' agreements."""
    values = [cell.value for cell in runs.values() if cell.value is not None]
    terms = [f"{value:.6f}" for value in values]

    def evidence() -> Iterator[str]:
        for run, cell in runs.items():
            yield from (f"{run} = {cell.formula}", *cell.evidence(), "")

    spread = f"sqrt(sum((x - mean)^2) / ({len(values)} - 1)) over x = {', '.join(terms)}"
    return {
        "mean": Cell(mean(values), f"({' + '.join(terms)}) / {len(values)}", evidence),
        "std": Cell(standard_deviation(values), spread, evidence),
    }
