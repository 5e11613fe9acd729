"""Intervals for Spearman, kappa and mean absolute error, and for their paired differences."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from judge_lib.analysis.accuracy import CI, CLUSTER_CI, SYSTEM, N
from judge_lib.analysis.pairs import A_AND_B, DIFFERENCE, Pair
from judge_lib.analysis.systems import FEW_PROBLEMS, System, Truth, common
from judge_lib.render.table import Column, Row, Table, ends, text_column
from judge_lib.stats import influence
from judge_lib.stats.agreement import Confusion, ScoreCounts, mean_absolute_error
from judge_lib.stats.bootstrap import MAX_UNITS, percentile_interval, resampled_counts
from judge_lib.stats.intervals import Interval, cluster_robust
from judge_lib.stats.ranks import spearman

RESAMPLES = 1000
MAX_CELLS = 100  # distinct (judge, human) scores; fractional scores soon pass it
_METHOD = (
    f"Percentile bootstrap of {RESAMPLES:,} resamples, less those dropped as undefined; past "
    f"{MAX_UNITS} instances or problems, or {MAX_CELLS} distinct pairs of scores, the closed-form "
    f"cluster-robust interval. Intervals by problem are unreliable below {FEW_PROBLEMS} problems."
)
_ABOUT = (text_column("method", "Method"), Column("dropped", "Dropped", "int"))
_PREVIEW = 18


@dataclass(frozen=True)
class Statistic:
    name: str
    value: Callable[[ScoreCounts], float | None]
    terms: Callable[[ScoreCounts], influence.Terms]


class _Sample:
    """One judge on some instances, with what its intervals need worked out once."""

    def __init__(self, system: System, rows: list[int], truth: Truth, stats: Sequence[Statistic]):
        self.cell_of = {row: (system.scores[row], truth.points[row]) for row in rows}
        self.counts = Counter(self.cell_of.values())
        self.estimate = {statistic.name: statistic.value(self.counts) for statistic in stats}
        self._statistics = stats
        self._draws: dict[int, dict[str, list[float | None]]] = {}
        self._terms: dict[str, influence.Terms] = {}

    def draws(self, statistic: Statistic, groups: list[list[int]]) -> list[float | None]:
        # The groups are the instances or the problems, and are the same where they are as many.
        if len(groups) not in self._draws:
            tallies = (Counter(map(self.cell_of.__getitem__, rows)) for rows in groups)
            units = [[tally[cell] for cell in self.counts] for tally in tallies]
            resamples = resampled_counts(units, RESAMPLES)
            tables = [dict(zip(self.counts, counts, strict=True)) for counts in resamples]
            self._draws[len(groups)] = {
                s.name: list(map(s.value, tables)) for s in self._statistics
            }
        return self._draws[len(groups)][statistic.name]

    def terms(self, statistic: Statistic) -> list[float]:
        """Each instance's influence, in the order of the rows."""
        if statistic.name not in self._terms:
            self._terms[statistic.name] = statistic.terms(self.counts)
        return list(map(self._terms[statistic.name].__getitem__, self.cell_of.values()))


class Graded:
    """Compares judges' scores, and not only their verdicts, with the humans'."""

    def __init__(self, truth: Truth) -> None:
        mark = truth.pass_mark
        self._truth = truth
        self._samples: dict[System, tuple[list[int], _Sample]] = {}
        self._statistics = (
            Statistic("spearman", spearman, influence.spearman_terms),
            Statistic(
                "kappa",
                lambda counts: Confusion.at(counts, mark).kappa,
                lambda counts: influence.kappa_terms(counts, mark),
            ),
            Statistic("mae", mean_absolute_error, influence.error_terms),
        )

    def own_table(self, name: str, title: str, judges: Iterable[System]) -> Table:
        rows = [{"system": judge.name, **row} for judge in judges for row in self._rows([judge])]
        columns = [SYSTEM, text_column("statistic", "Statistic"), N, Column("estimate", "Estimate")]
        caption = f"On the n instances that have both scores. {_METHOD}"
        return Table(name, title, caption, [*columns, CI, CLUSTER_CI, *_ABOUT], rows, _PREVIEW)

    def paired_table(self, name: str, title: str, pairs: Iterable[Pair]) -> Table:
        rows = [
            {"a": a.name, "b": b.name, "difference": row["estimate"], **row}
            for a, b in pairs
            for row in self._rows([a, b])
        ]
        columns = [*A_AND_B, text_column("statistic", "Statistic"), N, DIFFERENCE, CI, CLUSTER_CI]
        caption = f"Paired, on each pair's n common instances, and not corrected. {_METHOD}"
        return Table(name, title, caption, [*columns, *_ABOUT], rows, _PREVIEW)

    def _sample(self, system: System, rows: list[int]) -> _Sample:
        if system not in self._samples or self._samples[system][0] != rows:
            self._samples[system] = rows, _Sample(system, rows, self._truth, self._statistics)
        return self._samples[system][1]

    def _rows(self, systems: Sequence[System]) -> list[Row]:
        """A row a statistic: of one judge, or of the first minus the second."""
        rows = common([self._truth.points, *(system.scores for system in systems)])
        if not rows:
            return []
        samples = [self._sample(system, rows) for system in systems]
        instances, problems = [[row] for row in rows], self._truth.clusters(rows)
        table: list[Row] = []
        for statistic in self._statistics:
            estimate = _difference([sample.estimate[statistic.name] for sample in samples])
            row: dict[str, Any] = {"statistic": statistic.name, "n": len(rows), "dropped": 0}
            methods = {}
            for key, groups in (("ci", instances), ("cluster", problems)):
                interval = None
                if estimate is not None and len(groups) > 1:
                    interval, methods[key], dropped = _interval(
                        statistic, estimate, samples, groups
                    )
                    row["dropped"] += dropped
                row |= ends(key, interval if interval and interval.low < interval.high else None)
            method = ", then ".join(dict.fromkeys(methods.values())) or None
            table.append({"estimate": estimate, "method": method, **row})
        return table


def _difference(values: Sequence[float | None]) -> float | None:
    """The one value, or the first less the second."""
    first, second = (*values, 0.0)[:2]
    return None if first is None or second is None else first - second


def _interval(
    statistic: Statistic, estimate: float, samples: Sequence[_Sample], groups: list[list[int]]
) -> tuple[Interval | None, str, int]:
    """The interval over `groups`, its method, and how many resamples were undefined."""
    if len(groups) <= MAX_UNITS and all(len(sample.counts) <= MAX_CELLS for sample in samples):
        paired = zip(*(sample.draws(statistic, groups) for sample in samples), strict=True)
        draws = [draw for draw in map(_difference, paired) if draw is not None]
        return percentile_interval(draws) if draws else None, "bootstrap", RESAMPLES - len(draws)
    terms = samples[0].terms(statistic)
    if len(samples) > 1:
        terms = [a - b for a, b in zip(terms, samples[1].terms(statistic), strict=True)]
    if len(groups) < len(terms):
        term_of = dict(zip(samples[0].cell_of, terms, strict=True))
        terms = [math.fsum(map(term_of.__getitem__, rows)) for rows in groups]
    return cluster_robust(estimate, terms, list(map(len, groups))), "closed form", 0
