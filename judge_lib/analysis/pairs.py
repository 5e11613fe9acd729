"""Two systems on their common instances: do they differ, and is one within a margin?"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from judge_lib.analysis.accuracy import CI, CLUSTER_CI, N, cluster_method
from judge_lib.analysis.systems import System, Truth, common
from judge_lib.render.table import Column, Row, Table, ends, text_column
from judge_lib.stats.agreement import Confusion
from judge_lib.stats.bootstrap import cluster_interval
from judge_lib.stats.intervals import tango, unless_a_point, wilson
from judge_lib.stats.paired import holm, mcnemar, sign_flip, within_margin
from judge_lib.stats.ranks import spearman
from judge_lib.text import counted

MARGIN = 0.05
LEVEL = 0.05
PREVIEW = 30
A_AND_B = (text_column("a", "A"), text_column("b", "B"))
DIFFERENCE = Column("difference", "A - B", "+.3f")
DIFFERS = text_column("differs", "Differs")
Pair = tuple[System, System]


def compare(pairs: Iterable[Pair], truth: Truth, margin: float = MARGIN) -> list[dict[str, Any]]:
    """One row a pair that has instances in common. The pairs are one family for Holm."""
    pairs = list(pairs)
    correct = {system: system.correct(truth) for system in {s for pair in pairs for s in pair}}
    rows = []
    for a, b in pairs:
        ours, theirs = correct[a], correct[b]
        gains = {row: right - theirs[row] for row, right in ours.items() if row in theirs}
        if gains:
            rows.append({"a": a.name, "b": b.name, **_paired(gains, truth, margin)})
    deciding = [
        row["mcnemar_p"] if row["sign_flip_p"] is None else row["sign_flip_p"] for row in rows
    ]
    by_instance = holm([row["mcnemar_p"] for row in rows])
    for row, adjusted, instance in zip(rows, holm(deciding), by_instance, strict=True):
        row.update(mcnemar_holm_p=instance, holm_p=adjusted, differs=adjusted < LEVEL)
    return rows


def _paired(gains: dict[int, int], truth: Truth, margin: float) -> dict[str, Any]:
    """`gains` is 1 where only A is right, -1 where only B is, and otherwise 0."""
    seen, n = Counter(gains.values()), len(gains)
    only_a, only_b = seen[1], seen[-1]
    totals, sizes = truth.cluster_totals(gains)
    ninety = tango(only_a, only_b, n, 0.90).widened(cluster_interval(totals, sizes, 0.90))
    return {
        "n": n,
        "problems": len(sizes),
        "difference": (only_a - only_b) / n,
        **ends("ci", tango(only_a, only_b, n)),
        **ends("cluster", unless_a_point(cluster_interval(totals, sizes))),
        "only_a": only_a,
        "only_b": only_b,
        "mcnemar_p": mcnemar(only_a, only_b),
        "sign_flip_p": sign_flip(totals) if sizes else None,
        **ends("ci90", ninety),
        "within_margin": within_margin(ninety, margin),
    }


def real_differences(rows: Iterable[Row]) -> list[tuple[str, str]]:
    """The winner and the loser of each comparison that differs."""
    real = (row for row in rows if row["differs"])
    return [(r["a"], r["b"]) if r["difference"] > 0 else (r["b"], r["a"]) for r in real]


def too_few_problems(rows: Sequence[Row]) -> str:
    """A warning, if even a clean sweep of the problems would not survive Holm's correction."""
    problems = max(row["problems"] for row in rows)
    if not problems or len(rows) * 2 * 0.5**problems < LEVEL:
        return ""
    return (
        f"With {counted(problems, 'problem')} and {counted(len(rows), 'comparison')}, the test by "
        "problem cannot show any difference, however large: add problems, or compare fewer systems."
    )


def difference_table(name: str, title: str, rows: Sequence[Row], family: str) -> Table:
    problems = max(row["problems"] for row in rows)
    columns = [
        *(*A_AND_B, N, DIFFERENCE, DIFFERS, CI, CLUSTER_CI),
        *(Column("only_a", "Only A", "int"), Column("only_b", "Only B", "int")),
        *(Column("mcnemar_p", "McNemar", "p"), Column("mcnemar_holm_p", "Holm", "p")),
    ]
    test = "exact McNemar, which takes the instances to be independent"
    if problems:
        columns += [Column("sign_flip_p", "Sign flip", "p"), Column("holm_p", "Holm", "p")]
        test = "the sign-flip test by problem, since proofs of one problem are not independent"
    caption = (
        "Difference in agreement on each pair's n common instances, with Tango's paired interval. "
        f"{cluster_method(problems)} Only A and Only B count where just that one was right. "
        f"Differs rests on {test}, at {LEVEL:.0%} after Holm's correction over "
        f"{counted(len(rows), 'comparison')}: {family}. A no is not evidence that they are equal."
    )
    return Table(name, title, f"{caption} {too_few_problems(rows)}".strip(), columns, rows, PREVIEW)


def margin_table(name: str, title: str, rows: Sequence[Row], margin: float) -> Table:
    columns = [*A_AND_B, N, DIFFERENCE, Column("ci90", "90% CI", interval=True)]
    caption = (
        f"Whether A is within {margin * 100:g} points of B on their n common instances. The 90% "
        "interval takes the wider end, on each side, of Tango's and the one by problem. "
        "Equivalent: it lies inside the margin. Not worse: its low end does. These are not "
        "corrected for multiple comparisons."
    )
    return Table(
        name, title, caption, [*columns, text_column("within_margin", "A is")], rows, PREVIEW
    )


def between_judges_table(pairs: Iterable[Pair]) -> Table:
    """How far systems agree with each other, which needs no human score."""
    rows = []
    for a, b in pairs:
        if shared := common([a.decisions, b.decisions]):
            counts = Confusion.of((a.decisions[row], b.decisions[row]) for row in shared)
            scores = Counter((a.scores[r], b.scores[r]) for r in common([a.scores, b.scores]))
            rows.append(
                {"a": a.name, "b": b.name, "n": counts.n, "agreement": counts.agreement}
                | ends("ci", wilson(counts.agreed, counts.n))
                | {"kappa": counts.kappa, "spearman": spearman(scores)}
                | {"only_a_passes": counts.false_pass, "only_b_passes": counts.false_fail}
            )
    columns = [
        *(*A_AND_B, N, Column("agreement", "Same verdict"), CI, Column("kappa", "Kappa")),
        Column("spearman", "Spearman"),
        Column("only_a_passes", "Only A passes", "int"),
        Column("only_b_passes", "Only B passes", "int"),
    ]
    caption = (
        "On each pair's n common instances, with Wilson's interval. Judges that agree with each "
        "other can still both be wrong."
    )
    return Table("between_judges", "Agreement between judges", caption, columns, rows, PREVIEW)
