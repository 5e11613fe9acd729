"""The tests and phrases that the checks of several claims share."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product

from judge_lib.paper.audit.claims.evidence import Evidence
from judge_lib.paper.audit.claims.verdicts import ClaimTest
from judge_lib.presets import DEEPSEEK, GEMINI, GEMMA, GPT_OSS, OPUS
from judge_lib.render.table import format_value

BY_RUN = "table1_by_run"
ESTIMATES = "the estimates"
OVERLAP = "the paper's method, overlap of intervals"
PAIRED = "the paired tests"
_SHORT_NAMES = {
    GPT_OSS: "GPT-OSS",
    DEEPSEEK: "DeepSeek",
    GEMMA: "Gemma",
    OPUS: "Opus",
    GEMINI: "Gemini",
}


def short(system: str) -> str:
    """Return the name that the paper's prose gives a system."""
    return _SHORT_NAMES.get(system, system)


def named(systems: Iterable[str]) -> str:
    """Write out some systems, each once.

    >>> named([GEMMA, "majority", GEMMA]), named([])
    ('Gemma, majority', 'none')
    """
    return ", ".join(short(system) for system in dict.fromkeys(systems)) or "none"


def listed(figures: Mapping[str, float], style: str = ".3f") -> str:
    """Write out each name with its figure."""
    return ", ".join(
        f"{short(name)} {format_value(figure, style)}" for name, figure in figures.items()
    )


def span(figures: Collection[float], style: str = ".3f") -> str:
    """Write out the least and the greatest of some figures."""
    return f"{format_value(min(figures), style)} to {format_value(max(figures), style)}"


def highest(figures: Mapping[str, float]) -> str:
    """Return the name that has the greatest figure."""
    return max(figures, key=figures.__getitem__)


def lowest(figures: Mapping[str, float]) -> str:
    """Return the name that has the least figure."""
    return min(figures, key=figures.__getitem__)


def overlap(
    read: Evidence,
    table: str,
    ours: Collection[str],
    theirs: Collection[str],
    key: str = "ci",
    **where: str,
) -> ClaimTest:
    """Test that each interval of `ours` overlaps each of `theirs`, as section 5 does."""
    intervals = {name: read.interval(table, key, system=name, **where) for name in (*ours, *theirs)}
    above: dict[str, list[str]] = {}  # The systems that lie wholly above each one.
    for pair in product(ours, theirs):
        lower, upper = sorted(pair, key=intervals.__getitem__)
        if intervals[lower].high < intervals[upper].low:
            above.setdefault(lower, []).append(upper)
    if not above:
        return ClaimTest(OVERLAP, True, "the intervals overlap")
    gaps = [f"{short(lower)} is below {_few(uppers)}" for lower, uppers in above.items()]
    return ClaimTest(OVERLAP, False, "; ".join(gaps))


def _few(systems: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(systems))
    return named(distinct) if len(distinct) <= 2 else f"{len(distinct)} others"


def none_differ(read: Evidence, ours: Sequence[str], theirs: Sequence[str]) -> ClaimTest:
    """Test that the paired tests tell no judge of `ours` from one of `theirs`, in this run."""
    differs = read.flags("differences_by_run", "differs", a=ours, b=theirs, run=read.run)
    by_proof = read.numbers("differences_by_run", "mcnemar_holm_p", a=ours, b=theirs, run=read.run)
    by_problem = read.numbers("differences_by_run", "holm_p", a=ours, b=theirs, run=read.run)
    # A pair differs only if both tests say so, so its p is the greater of the two.
    least_p = min(map(max, by_proof, by_problem))
    how_many = "a" if any(differs) else "no"
    return ClaimTest(
        PAIRED, not any(differs), f"{how_many} paired test shows a gap (p = {least_p:.3f})"
    )
