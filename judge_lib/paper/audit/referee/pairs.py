"""When two systems differ, and when one is within a margin of the other.

The referee's major comment 1 asks for McNemar's test, and for a stated margin. McNemar's test takes
the proofs to be independent, and they are not. So a pair differs only if `report`'s test, which
allows for problems, says so too. Both get Holm's correction.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from judge_lib.render.table import Row, interval_cells
from judge_lib.reports.judges.comparisons import MARGIN, Comparison, compare, mcnemar_p
from judge_lib.reports.study.systems import Study, System
from judge_lib.stats.paired import ALPHA, holm_p_values, margin_verdict

# Two one-sided tests at ALPHA come to one interval at this level (Schuirmann, 1987).
MARGIN_LEVEL = 1 - 2 * ALPHA


@dataclass(frozen=True)
class ComparedPair:
    """Two systems, compared by `report`'s test and by McNemar's."""

    a: System
    b: System
    comparison: Comparison
    mcnemar_p: float
    mcnemar_holm_p: float

    @property
    def differs(self) -> bool:
        """Whether both corrected tests tell the two apart."""
        return self.comparison.differs and self.mcnemar_holm_p < ALPHA

    def cells(self) -> Row:
        """Return the difference and its tests, under the keys of the tables' columns."""
        comparison = self.comparison
        return {
            "a": self.a.name,
            "b": self.b.name,
            "n": comparison.n,
            "difference": comparison.difference,
            **interval_cells("ci", comparison.interval),
            "only_a": round(comparison.observed.only_a),
            "only_b": round(comparison.observed.only_b),
            "mcnemar_p": self.mcnemar_p,
            "mcnemar_holm_p": self.mcnemar_holm_p,
            "holm_p": comparison.holm_p,
            "differs": self.differs,
        }

    def margin_cells(self) -> Row:
        """Return what the uncorrected interval shows of A, if a loss of `MARGIN` is acceptable."""
        low, high = self.comparison.observed.interval(MARGIN_LEVEL)
        return {
            **interval_cells("ci90", (low, high)),
            "within_margin": margin_verdict(low, high, MARGIN),
        }


def compare_family(
    study: Study, systems: Mapping[str, System], names: Iterable[tuple[str, str]]
) -> list[ComparedPair]:
    """Compare the named pairs that share proofs. Holm's correction is over all of them."""
    present = []
    for a, b in names:
        if a in systems and b in systems:
            present.append((systems[a], systems[b]))
    comparisons = compare(study, present)
    p_values = [mcnemar_p(study, systems[each.a], systems[each.b]) for each in comparisons]
    pairs = []
    for each, p, corrected_p in zip(comparisons, p_values, holm_p_values(p_values), strict=True):
        pairs.append(ComparedPair(systems[each.a], systems[each.b], each, p, corrected_p))
    return pairs
