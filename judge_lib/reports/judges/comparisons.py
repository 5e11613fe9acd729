"""Paired tests of whether one system agrees with the human grades more than another does.

The test is Tango's (1998) score test, clustered by problem (see `stats.paired`), with Holm's (1979)
correction over a family of pairs. Undecided proofs get a worst-case sensitivity analysis: a
difference is significant only if it stays so however they would have been decided.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from judge_lib.render.table import Row, interval_cells
from judge_lib.reports.judges.measures import share_correct
from judge_lib.reports.study.systems import Study, System
from judge_lib.stats import paired
from judge_lib.stats.intervals import Interval
from judge_lib.stats.paired import ALPHA, PairedDifference

MARGIN = 0.05  # the default non-inferiority margin
SystemPair = tuple[System, System]


@dataclass(frozen=True)
class Comparison:
    """A's agreement minus B's. `interval` excludes 0 exactly when the difference is significant."""

    a: str
    b: str
    observed: PairedDifference
    interval: Interval
    holm_p: float

    @property
    def n(self) -> int:
        """The number of proofs behind the estimate."""
        return round(self.observed.n)

    @property
    def difference(self) -> float:
        """The estimate."""
        return self.observed.estimate

    @property
    def differs(self) -> bool:
        """Whether the difference is significant."""
        return self.holm_p < ALPHA

    def as_row(self, margin: float) -> Row:
        """Return the comparison under the keys that tables and `--json` use."""
        return {
            "a": self.a,
            "b": self.b,
            "n": self.n,
            "difference": self.difference,
            **interval_cells("ci", self.interval),
            "holm_p": self.holm_p,
            "differs": self.differs,
            **interval_cells("margin", self.interval),
            "within_margin": paired.margin_verdict(*self.interval, margin),
        }


def compare(
    study: Study, pairs: Iterable[SystemPair], left_out: Sequence[bool] | None = None
) -> list[Comparison]:
    """Compare each pair that has graded proofs in common. Holm's correction covers them all.

    The proofs that are `left_out` stay out of the estimates. Like the undecided ones, they can
    only widen an interval.
    """
    left_out = left_out or [False] * len(study.ids)
    tested = []
    for a, b in pairs:
        if scenarios := _scenarios(study, a, b, left_out):
            tested.append((a.name, b.name, scenarios))
    p_values = [_worst_p(scenarios) for *_, scenarios in tested]
    corrected = paired.holm_p_values(p_values)
    levels = paired.holm_confidence_levels(p_values)
    comparisons = []
    for (name_a, name_b, scenarios), holm_p, level in zip(tested, corrected, levels, strict=True):
        interval = _widest_interval(scenarios, level)
        comparisons.append(Comparison(name_a, name_b, scenarios[0], interval, holm_p))
    return comparisons


def _scenarios(
    study: Study, a: System, b: System, left_out: Sequence[bool]
) -> list[PairedDifference]:
    """Return the observed difference, then its worst and best case if any proof is missing from it.

    The list is empty if the two systems share no decided proof.
    """
    observed, worst, best = [], [], []
    counts = study.count(a.passes, b.passes, a.ever_given, b.ever_given, left_out)
    for key, proofs in counts.items():
        problem, human, share_a, share_b, given_a, given_b, is_left_out = key
        if human is None or not (given_a and given_b):
            continue
        if share_a is None or share_b is None or is_left_out:
            right_a, right_b = _correct_range(human, share_a), _correct_range(human, share_b)
            worst.append((problem, right_a.low - right_b.high, proofs))
            best.append((problem, right_a.high - right_b.low, proofs))
        else:
            gain = share_a - share_b if human else share_b - share_a
            observed.append((problem, gain, proofs))
    if not observed:
        return []
    scenarios = [observed, observed + worst, observed + best] if worst else [observed]
    return list(map(paired.paired_difference, scenarios))


def _correct_range(human: bool, share_passing: float | None) -> Interval:
    """Return the least and the greatest share of a system's runs that are right on one proof."""
    if share_passing is None:
        return Interval(0, 1)
    right = share_correct(human, share_passing)
    return Interval(right, right)


def _worst_p(scenarios: Sequence[PairedDifference]) -> float:
    directions = {scenario.estimate > 0 for scenario in scenarios}
    return max(scenario.p for scenario in scenarios) if len(directions) == 1 else 1.0


def _widest_interval(scenarios: Sequence[PairedDifference], level: float) -> Interval:
    intervals = [scenario.interval(level) for scenario in scenarios]
    return Interval(min(low for low, _ in intervals), max(high for _, high in intervals))


def mcnemar_p(study: Study, a: System, b: System) -> float:
    """Return McNemar's (1947) p for two first runs. It is not clustered, so no finding uses it."""
    seen = Counter(zip(study.human, a.votes, b.votes, strict=True))
    only_a = seen[True, True, False] + seen[False, False, True]
    only_b = seen[True, False, True] + seen[False, True, False]
    return paired.mcnemar_exact_p(only_a, only_b)
