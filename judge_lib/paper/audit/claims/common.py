"""The tests that several claims share."""

from collections.abc import Collection, Mapping, Sequence
from itertools import product

from judge_lib.paper.audit.claims.verdicts import ClaimTest
from judge_lib.paper.audit.evidence import Evidence
from judge_lib.paper.audit.wording import name_list, short_name
from judge_lib.stats.intervals import Interval

BY_RUN = "table1_by_run"
ESTIMATES = "the point estimates"
OVERLAP = "the paper's method, overlap of intervals"
PAIRED = "the referee's paired tests"


def highest(values: Mapping[str, float]) -> str:
    """Return the name that has the highest value."""
    return max(values, key=values.__getitem__)


def lowest(values: Mapping[str, float]) -> str:
    """Return the name that has the lowest value."""
    return min(values, key=values.__getitem__)


def validation_overlap(
    read: Evidence, a: Collection[str], b: Collection[str], run: str
) -> ClaimTest:
    """Return the `overlap_test` of the exact bootstrap intervals on the validation sample."""
    intervals = {name: read.interval(BY_RUN, system=name, run=run) for name in (*a, *b)}
    return overlap_test(intervals, a, b)


def full_overlap(read: Evidence, systems: Collection[str], key: str = "by_proof") -> ClaimTest:
    """Return the `overlap_test` on the full benchmark, by default of the exact intervals."""
    intervals = {name: read.interval("intervals_full", key, system=name) for name in systems}
    return overlap_test(intervals, systems, systems)


def overlap_test(
    intervals: Mapping[str, Interval], a: Collection[str], b: Collection[str]
) -> ClaimTest:
    """Return whether each interval of `a` overlaps each of `b`. Intervals that touch do."""
    above: dict[str, set[str]] = {}  # the systems whose intervals lie wholly above each one's
    for pair in product(a, b):
        lower, upper = sorted(pair, key=intervals.__getitem__)
        if intervals[lower].high < intervals[upper].low:
            above.setdefault(lower, set()).add(upper)
    if not above:
        return ClaimTest(OVERLAP, True, "the intervals overlap")
    gaps = []
    for lower, uppers in above.items():
        others = name_list(sorted(uppers)) if len(uppers) <= 2 else f"{len(uppers)} others"
        gaps.append(f"{short_name(lower)} is below {others}")
    return ClaimTest(OVERLAP, False, "; ".join(gaps))


def min_paired_p(read: Evidence, a: Sequence[str], b: Sequence[str]) -> float:
    """Return the smallest Holm-corrected p of a judge of `a` against one of `b`, in this run."""
    mcnemar = read.numbers("differences_by_run", "mcnemar_holm_p", a=a, b=b, run=read.run)
    clustered = read.numbers("differences_by_run", "holm_p", a=a, b=b, run=read.run)
    # A difference is significant only if both tests say so, so a pair's p is the larger one.
    return min(map(max, mcnemar, clustered))


def no_difference_test(read: Evidence, a: Sequence[str], b: Sequence[str]) -> ClaimTest:
    """Return whether no judge of `a` is significantly different from one of `b`, in this run."""
    differs = any(read.flags("differences_by_run", "differs", a=a, b=b, run=read.run))
    min_p = min_paired_p(read, a, b)
    outcome = "significant" if differs else "not significant"
    return ClaimTest(PAIRED, not differs, f"paired, {outcome} (p = {min_p:.3f})")
