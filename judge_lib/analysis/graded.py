"""Intervals for Spearman, kappa and mean absolute error, and for their paired differences."""

import math
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import sub
from typing import Any

from judge_lib.analysis.accuracy import CI, CLUSTER_CI, SYSTEM, N
from judge_lib.analysis.pairs import A_AND_B, DIFFERENCE, Pair
from judge_lib.analysis.systems import FEW_PROBLEMS, System, Truth, common
from judge_lib.render.table import Column, Row, Table, ends, text_column
from judge_lib.stats import influence
from judge_lib.stats.agreement import Confusion, ScoreCounts, mean_absolute_error
from judge_lib.stats.bootstrap import MAX_UNITS, percentile_interval, resampled_counts
from judge_lib.stats.intervals import Interval, cluster_robust, unless_a_point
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
    influence: Callable[[ScoreCounts], influence.Influence | None]
    lowest: float = -1.0
    highest: float = 1.0


Groups = Sequence[Sequence[int]] | None  # positions in the sample by problem; None: each alone


class _Sample:
    """One judge on some instances, with what its intervals need worked out once."""

    def __init__(self, system: System, rows: list[int], truth: Truth, stats: Sequence[Statistic]):
        number: dict[tuple[float, float], int] = {}
        pairs = zip(
            map(system.scores.__getitem__, rows), map(truth.points.__getitem__, rows), strict=True
        )
        self.rows = rows
        self._cell_of = [number.setdefault(pair, len(number)) for pair in pairs]
        counts = dict(zip(number, Counter(self._cell_of).values(), strict=True))
        defined = {s.name: found for s in stats if (found := s.influence(counts))}
        self.estimate = {name: found.estimate for name, found in defined.items()}
        self.terms = {  # each instance's influence
            name: array("d", map(found.terms.__getitem__, self._cell_of))
            for name, found in defined.items()
        }
        self.cells = list(counts) if len(counts) <= MAX_CELLS else []  # none: too many to resample
        self._statistics = stats
        self._draws: dict[bool, dict[str, list[float | None]]] = {}

    def draws(self, statistic: Statistic, groups: Groups) -> list[float | None]:
        if (by_problem := bool(groups)) not in self._draws:
            members = groups or [[position] for position in range(len(self.rows))]
            tallies = (Counter(map(self._cell_of.__getitem__, group)) for group in members)
            units = [[tally[cell] for cell in range(len(self.cells))] for tally in tallies]
            resamples = resampled_counts(units, RESAMPLES)
            tables = [dict(zip(self.cells, counts, strict=True)) for counts in resamples]
            self._draws[by_problem] = {s.name: list(map(s.value, tables)) for s in self._statistics}
        return self._draws[by_problem][statistic.name]


class Graded:
    """Compares judges' scores, and not only their verdicts, with the humans'."""

    def __init__(self, truth: Truth) -> None:
        mark = truth.pass_mark
        self._truth = truth
        self._samples: dict[System, _Sample] = {}
        self._statistics = (
            Statistic("spearman", spearman, influence.of_spearman),
            Statistic(
                "kappa",
                lambda counts: Confusion.at(counts, mark).kappa,
                lambda counts: influence.of_kappa(counts, mark),
            ),
            Statistic("mae", mean_absolute_error, influence.of_error, 0.0, 7.0),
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
        if system not in self._samples or self._samples[system].rows != rows:
            self._samples[system] = _Sample(system, rows, self._truth, self._statistics)
        return self._samples[system]

    def _rows(self, systems: Sequence[System]) -> list[Row]:
        """A row a statistic: of one judge, or of the first minus the second."""
        rows = common([self._truth.points, *(system.scores for system in systems)])
        if not rows:
            return []
        samples = [self._sample(system, rows) for system in systems]
        problems = self._truth.clusters(rows)
        table: list[Row] = []
        for statistic in self._statistics:
            estimate = _difference([sample.estimate.get(statistic.name) for sample in samples])
            row: dict[str, Any] = {"statistic": statistic.name, "n": len(rows), "dropped": 0}
            methods = {}
            for key, groups in (("ci", None), ("cluster", problems)):
                interval = None
                if estimate is not None and len(rows if groups is None else groups) > 1:
                    interval, methods[key], dropped = _interval(
                        statistic, estimate, samples, groups
                    )
                    row["dropped"] += dropped
                row |= ends(key, unless_a_point(interval))
            method = ", then ".join(dict.fromkeys(methods.values())) or None
            table.append({"estimate": estimate, "method": method, **row})
        return table


def _difference(values: Sequence[float | None]) -> float | None:
    """The one value, or the first less the second."""
    first, second = (*values, 0.0)[:2]
    return None if first is None or second is None else first - second


def _interval(
    statistic: Statistic, estimate: float, samples: Sequence[_Sample], groups: Groups
) -> tuple[Interval | None, str, int]:
    """The interval over `groups`, its method, and how many resamples were undefined."""
    if all(sample.cells for sample in samples) and len(groups or samples[0].rows) <= MAX_UNITS:
        paired = zip(*(sample.draws(statistic, groups) for sample in samples), strict=True)
        draws = [draw for draw in map(_difference, paired) if draw is not None]
        return percentile_interval(draws) if draws else None, "bootstrap", RESAMPLES - len(draws)
    terms: Sequence[float] = samples[0].terms[statistic.name]
    if len(samples) > 1:
        terms = list(map(sub, terms, samples[1].terms[statistic.name]))
    sizes = list(map(len, groups)) if groups else [1] * len(terms)
    totals = [math.fsum(map(terms.__getitem__, group)) for group in groups] if groups else terms
    span = statistic.highest - statistic.lowest
    limits = (-span, span) if len(samples) > 1 else (statistic.lowest, statistic.highest)
    return cluster_robust(estimate, totals, sizes).clipped(*limits), "closed form", 0
