"""Solvers by problem, from rubric points."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

from judge_lib.render.table import Column, Table, ends, text_column
from judge_lib.stats.agreement import mean
from judge_lib.stats.intervals import sum_of_means, unless_a_point

_MAX_PROBLEM_COLUMNS = 20


def leaderboard(
    points: Iterable[tuple[str, str, str, float | None]], maxima: Mapping[str, float]
) -> Table:
    """`points` holds judge, solver, problem and points, which are None for an ungraded proof."""
    samples: dict[tuple[str, str], dict[str, list[float | None]]] = {}
    for judge, solver, problem, score in points:
        samples.setdefault((solver, judge), {}).setdefault(problem, []).append(score)
    rows: list[dict[str, Any]] = [
        {"solver": solver, "judge": judge} | _totals(own, maxima)
        for (solver, judge), own in samples.items()
    ]
    rows.sort(key=lambda row: (row["judge"], row["missing"] > 0, -(row["proof_points"] or 0)))
    shown = list(maxima) if len(maxima) <= _MAX_PROBLEM_COLUMNS else []
    columns = [
        *(text_column("solver", "Solver"), text_column("judge", "Judge")),
        *(Column("proof_points", "Points", ".2f"), Column("max_points", "Out of", "g")),
        Column("ci", "95% CI", ".1f", interval=True),
        *(
            Column(
                f"problem_{name}", f"P{name}" if name.isdigit() else name, ".1f", absent="missing"
            )
            for name in shown
        ),
        *(
            Column("missing", "Missing", "int"),
            Column("n", "Proofs", "int"),
            Column("ungraded", "Ungraded", "int"),
        ),
    ]
    caption = (
        "Points are the sum over the problems of the mean over samples. A problem with no graded "
        "proof is missing, and counts towards neither Points nor Out of. With two or more samples "
        "of every problem, Welch's t interval shows how far other samples of these problems could "
        "move the total; it leaves out the judge's errors, and is omitted where no samples differ."
    )
    return Table("totals", "Leaderboard", caption, columns, rows)


def _totals(own: Mapping[str, list[float | None]], maxima: Mapping[str, float]) -> dict[str, Any]:
    scored = {problem: [s for s in scores if s is not None] for problem, scores in own.items()}
    graded = {problem: scores for problem, scores in scored.items() if scores}
    means = {f"problem_{problem}": mean(scores) or 0.0 for problem, scores in graded.items()}
    most, interval = (
        math.fsum(maxima[problem] for problem in graded),
        unless_a_point(sum_of_means(list(graded.values()))),
    )
    proofs = sum(map(len, graded.values()))
    return {
        "proof_points": math.fsum(means.values()) if graded else None,
        "max_points": most,
        **ends("ci", interval.clipped(0.0, most) if interval else None),
        **means,
        "missing": len(maxima) - len(graded),
        "n": proofs,
        "ungraded": sum(map(len, own.values())) - proofs,
    }
