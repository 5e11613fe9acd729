"""Whether one system agrees with the humans more than another does, on the proofs of both.

The test is the score test of Tango (1998), shrunk for problems as `stats.paired` says, and a family
of tests is corrected by the method of Holm (1979). No difference is shown that the undecided proofs
could overturn: each test and interval is the worst over the ways in which they could go.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.judges.measures import share_correct
from judge_lib.reports.study.columns import A_AND_B, CI, N
from judge_lib.reports.study.systems import Study, System
from judge_lib.stats import paired
from judge_lib.stats.intervals import Interval
from judge_lib.stats.paired import ALPHA, PairedDifference

MARGIN = 0.05
SystemPair = tuple[System, System]


@dataclass(frozen=True)
class Comparison:
    """A's agreement minus B's.

    `interval` excludes 0 just where Holm's test rejects. `margin_interval` is the one that is held
    against `margin`: the same, unless `against_leader` has corrected it for fewer comparisons.
    """

    a: str
    b: str
    cases: Sequence[
        PairedDifference
    ]  # as seen; then, with undecided proofs, at the least and the most
    interval: Interval
    holm_p: float
    margin: float
    margin_interval: Interval

    @property
    def observed(self) -> PairedDifference:
        """The difference on the proofs that both decided."""
        return self.cases[0]

    @property
    def n(self) -> int:
        """The number of graded proofs that both decided."""
        return round(self.observed.n)

    @property
    def difference(self) -> float:
        """The estimate."""
        return self.observed.estimate

    @property
    def differs(self) -> bool:
        """Whether a difference is shown. If not, the two are not thereby shown to be equal."""
        return self.holm_p < ALPHA

    @property
    def within_margin(self) -> str:
        """What is shown of A, if a loss of `margin` is acceptable."""
        return paired.margin_verdict(*self.margin_interval, self.margin)

    def as_row(self) -> Row:
        """Return the figures under the keys that tables and `--json` use."""
        return {
            "a": self.a,
            "b": self.b,
            "n": self.n,
            "difference": self.difference,
            **interval_cells("ci", self.interval),
            "holm_p": self.holm_p,
            "differs": self.differs,
            **interval_cells("margin", self.margin_interval),
            "within_margin": self.within_margin,
        }


def compare(study: Study, pairs: Iterable[SystemPair], margin: float = MARGIN) -> list[Comparison]:
    """Compare each pair that has graded proofs in common. Holm's correction covers them all."""
    measured = [(a.name, b.name, _cases(study, a, b)) for a, b in pairs]
    tested = [(a, b, cases) for a, b, cases in measured if cases]
    p_values = [_worst_p(cases) for *_, cases in tested]
    corrections = zip(
        paired.holm_p_values(p_values), paired.holm_confidence_levels(p_values), strict=True
    )
    comparisons = []
    for (a, b, cases), (holm_p, level) in zip(tested, corrections, strict=True):
        interval = _widest(cases, level)
        comparisons.append(Comparison(a, b, cases, interval, holm_p, margin, interval))
    return comparisons


def against_leader(family: Sequence[Comparison], leader: str) -> list[Comparison]:
    """Correct the margin for the comparisons with the leader alone, by Bonferroni's method.

    Whoever asks what is nearly as good as the leader does not ask about the other pairs.
    """
    asked = sum(comparison.b == leader for comparison in family)
    corrected = []
    for comparison in family:
        if comparison.b == leader:
            interval = _widest(comparison.cases, 1 - ALPHA / asked)
            comparison = replace(comparison, margin_interval=interval)
        corrected.append(comparison)
    return corrected


def _cases(study: Study, a: System, b: System) -> list[PairedDifference]:
    """Return `Comparison.cases`, of which there are none if the two share no decided proof."""
    seen, least, most = [], [], []
    cells = study.count(a.passes, b.passes, a.ever_given, b.ever_given)
    for (problem, human, share_a, share_b, given_a, given_b), proofs in cells.items():
        if human is None or not (given_a and given_b):
            continue
        if share_a is not None and share_b is not None:
            gain = share_a - share_b if human else share_b - share_a
            seen.append((problem, gain, proofs))
        else:
            right_a, right_b = _could_be_right(human, share_a), _could_be_right(human, share_b)
            least.append((problem, right_a.low - right_b.high, proofs))
            most.append((problem, right_a.high - right_b.low, proofs))
    if not seen:
        return []
    tallies = [seen, seen + least, seen + most] if least else [seen]
    return list(map(paired.paired_difference, tallies))


def _could_be_right(human: bool, share_passing: float | None) -> Interval:
    if share_passing is None:
        return Interval(0, 1)
    right = share_correct(human, share_passing)
    return Interval(right, right)


def _worst_p(cases: Sequence[PairedDifference]) -> float:
    directions = {case.estimate > 0 for case in cases}
    return max(case.p for case in cases) if len(directions) == 1 else 1.0


def _widest(cases: Sequence[PairedDifference], level: float) -> Interval:
    intervals = [case.interval(level) for case in cases]
    return Interval(min(low for low, _ in intervals), max(high for _, high in intervals))


def mcnemar_p(study: Study, a: System, b: System) -> float:
    """Return McNemar's (1947) p for two first runs. It ignores problems, so decides nothing."""
    seen = Counter(zip(study.human, a.votes, b.votes, strict=True))
    only_a = seen[True, True, False] + seen[False, False, True]
    only_b = seen[True, False, True] + seen[False, True, False]
    return paired.mcnemar_exact_p(only_a, only_b)


def difference_table(rows: Sequence[Row], margin: float) -> Table:
    """Show the rows of some comparisons."""
    columns = [
        *A_AND_B,
        N,
        Column("difference", "A - B", "+.3f"),
        CI,
        Column("holm_p", "Corrected p", "p", optional=True),
        text_column("differs", "Differs"),
        Column("margin", "For the margin", interval=True, optional=True),
        text_column("within_margin", "Margin"),
    ]
    caption = (
        "The difference in agreement on the n proofs that both decided. Its interval allows for "
        "any outcome of the undecided proofs, and for comparing many pairs (Holm's correction). "
        "Panels that nobody ran are corrected for apart from the judges. Two systems differ if "
        "the interval excludes 0; a no does not show that they are equal. A is not worse if the "
        f"interval lies above {-margin:g}, and equivalent if also below {margin:g}. Where B is the "
        "leader, the interval for the margin is corrected for the leader's comparisons alone."
    )
    return Table("differences", "Do they differ?", caption, columns, rows)
