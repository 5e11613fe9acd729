"""Results by any instance column, and solvers compared problem by problem."""

import math
import re
from collections.abc import Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

from judge_lib.analysis.accuracy import AGREEMENT, CI, CLUSTER_CI, SYSTEM, N, rate_by_problem
from judge_lib.analysis.pairs import A_AND_B, DIFFERENCE, DIFFERS, LEVEL
from judge_lib.analysis.systems import FEW_PROBLEMS, System, Truth
from judge_lib.data.records import fold
from judge_lib.errors import InputError
from judge_lib.render.table import Column, Row, Table, ends, text_column
from judge_lib.stats.agreement import ratio
from judge_lib.stats.intervals import sum_of_means, tango, wilson
from judge_lib.stats.paired import holm, sign_flip

MAX_CLUSTERED_GROUPS = 50
MAX_SOLVERS_IN_ALL_PAIRS = 12
_STEPS = 2520  # a multiple of 1 to 10, so pass rates over that many samples are whole in it
Verdicts = Mapping[str, list[bool]]  # one solver's, by problem


def _natural(name: str) -> str:
    """
    >>> sorted(["step-1000", "step-900"], key=_natural)
    ['step-900', 'step-1000']
    """
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


def _columns(truth: Truth) -> dict[str, dict[int, str]]:
    scores = {row: f"{points:g}" for row, points in truth.points.items()}
    return truth.labels | ({"human_score": scores} if scores else {})


def find_column(truth: Truth, asked: str) -> str:
    columns = _columns(truth)
    for wanted in (fold(asked), fold(asked) + "id"):
        for column in columns:
            if fold(column) == wanted:
                return column
    offered = ", ".join(sorted(columns.keys() - {"proof_hash"})) or "none"
    raise InputError(f"--by {asked}: the instances have no such column; they have: {offered}")


def _judges_and_humans(systems: Sequence[System], truth: Truth) -> dict[str, dict[int, bool]]:
    verdicts = {system.name: system.decisions for system in systems}
    graded = sorted(set().union(*verdicts.values()) & truth.passes.keys())
    return verdicts | ({"(humans)": {row: truth.passes[row] for row in graded}} if graded else {})


def breakdown_table(column: str, systems: Sequence[System], truth: Truth) -> Table:
    label_of, rows = _columns(truth)[column], list[Row]()
    clustered = column != "problem_id" and len(set(label_of.values())) <= MAX_CLUSTERED_GROUPS
    names = {system.name for system in systems}
    for name, decisions in _judges_and_humans(systems, truth).items():
        groups: dict[str, dict[int, bool]] = {}
        for row, passed in decisions.items():
            groups.setdefault(label_of.get(row, "(none)"), {})[row] = passed
        human = truth.passes if name in names else {}
        for label, group in groups.items():
            passes = sum(group.values())
            correct = {row: passed == human[row] for row, passed in group.items() if row in human}
            false_passes = sum(group[row] and not right for row, right in correct.items())
            rows.append(
                {"group": label, "system": name, "n": len(group), "pass_rate": passes / len(group)}
                | ends("ci", wilson(passes, len(group)))
                | ends("cluster", rate_by_problem(group, truth) if clustered else None)
                | {"pass_agree": ratio(sum(correct.values()), len(correct))}
                | {"false_pass": false_passes if correct else None}
            )
    columns = [text_column("group", column), SYSTEM, N, Column("pass_rate", "Pass rate"), CI]
    columns += [CLUSTER_CI] if clustered else []
    columns += [AGREEMENT, Column("false_pass", "False passes", "int")] if truth.passes else []
    caption = "The share passed of the n decided instances in each group, with Wilson's interval."
    if clustered:
        caption += f" The interval by problem is unreliable below {FEW_PROBLEMS} problems."
    rows.sort(key=lambda row: _natural(row["group"]))
    return Table("breakdown", f"By {column}", caption, columns, rows, preview=500)


def solver_table(systems: Sequence[System], truth: Truth) -> Table:
    if not truth.problem_of:
        raise InputError("--by solver pairs solvers by problem, so it needs a problem_id column")
    solver_of, rows = truth.labels["solver"], list[Row]()
    for name, decisions in _judges_and_humans(systems, truth).items():
        solvers: dict[str, dict[str, list[bool]]] = {}
        for row, passed in decisions.items():
            if row in solver_of and row in truth.problem_of:
                by_problem = solvers.setdefault(solver_of[row], {})
                by_problem.setdefault(truth.problem_of[row], []).append(passed)
        names = sorted(solvers, key=_natural)
        many = len(names) > MAX_SOLVERS_IN_ALL_PAIRS
        family = [
            {"system": name, "a": a, "b": b, **figures}
            for b, a in (pairwise(names) if many else combinations(names, 2))
            if (figures := _solver_pair(solvers[a], solvers[b]))
        ]
        adjusted = holm([pair["sign_flip_p"] for pair in family])
        rows += [
            r | {"holm_p": p, "differs": p < LEVEL} for r, p in zip(family, adjusted, strict=True)
        ]
    columns = [
        *(text_column("system", "Judged by"), *A_AND_B, Column("problems", "Problems", "int")),
        *(Column("rate_a", "A passes"), Column("rate_b", "B passes"), DIFFERENCE, CI),
        *(Column("sign_flip_p", "Sign flip", "p"), Column("holm_p", "Holm", "p"), DIFFERS),
    ]
    caption = (
        "Pass rates on the problems that both solvers tried, each problem weighing the same. The "
        "interval takes the wider ends of a t interval over problems and Tango's over proofs. "
        f"Differs rests on the sign-flip test by problem, at {LEVEL:.0%} after Holm's correction "
        f"over each judge's rows. Past {MAX_SOLVERS_IN_ALL_PAIRS} solvers, each is compared with "
        "the one before it by name. No difference can show with fewer than six problems, and more "
        "rows need more."
    )
    return Table("solver_pairs", "Solvers, paired by problem", caption, columns, rows)


def _solver_pair(a: Verdicts, b: Verdicts) -> dict[str, Any]:
    shared = [problem for problem in a if problem in b]
    if not shared:
        return {}
    rates_a, rates_b = ([sum(s[p]) / len(s[p]) for p in shared] for s in (a, b))
    gains = [ours - theirs for ours, theirs in zip(rates_a, rates_b, strict=True)]
    proofs = sum(min(len(a[problem]), len(b[problem])) for problem in shared)
    ahead, behind = (math.fsum(max(sign * g, 0) for g in gains) / len(shared) for sign in (1, -1))
    # Tango's interval keeps this one from shrinking to a point when all problems tie.
    interval = tango(ahead * proofs, behind * proofs, proofs).widened(sum_of_means([gains]))
    steps = [round(gain * _STEPS) for gain in gains]
    unit = math.gcd(*steps) or 1
    return {
        "problems": len(shared),
        "rate_a": math.fsum(rates_a) / len(shared),
        "rate_b": math.fsum(rates_b) / len(shared),
        "difference": ahead - behind,
        **ends("ci", interval.clipped(-1.0, 1.0) if len(shared) > 1 else None),
        "sign_flip_p": sign_flip([step // unit for step in steps]),
    }
