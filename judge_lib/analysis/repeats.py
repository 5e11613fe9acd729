"""One system run several times on the same instances."""

from collections.abc import Sequence

from judge_lib.analysis.accuracy import CI, CLUSTER_CI, SYSTEM, N, cluster_method, rate_by_problem
from judge_lib.analysis.systems import System, Truth, at_least, combine, common
from judge_lib.render.table import Column, Row, Table, ends
from judge_lib.stats.agreement import mean, ratio, standard_deviation
from judge_lib.stats.consensus import majority
from judge_lib.stats.intervals import wilson


def _in_every(runs: Sequence[System]) -> list[int]:
    return common([run.decisions for run in runs])


def consistency_table(repeated: Sequence[Sequence[System]], truth: Truth) -> Table:
    rows: list[Row] = []
    problems = 0
    for runs in repeated:
        shared = _in_every(runs)
        problems = max(problems, truth.problem_count(shared))
        steady = {row: len({run.decisions[row] for run in runs}) == 1 for row in shared}
        measured = (run.on(shared).confusion(truth).agreement for run in runs)
        agreements = [agreement for agreement in measured if agreement is not None]
        consensus = {
            key: combine(key, runs, at_least(needed), shared).confusion(truth).agreement
            for key, needed in (("self_majority", majority(len(runs))), ("self_all", len(runs)))
        }
        rows.append(
            {"system": runs[0].name, "runs": len(runs), "n": len(shared)}
            | {"self_consistency": ratio(sum(steady.values()), len(shared))}
            | ends("ci", wilson(sum(steady.values()), len(shared)))
            | ends("cluster", rate_by_problem(steady, truth))
            | {"mean": mean(agreements), "std": standard_deviation(agreements), **consensus}
        )
    columns = [
        *(SYSTEM, Column("runs", "Runs", "int"), N, Column("self_consistency", "Consistent")),
        *(CI, CLUSTER_CI, Column("mean", "Mean agr."), Column("std", "Std")),
        *(Column("self_majority", "Most runs"), Column("self_all", "All runs")),
    ]
    caption = (
        "On the n instances that every run decided: the share on which all runs gave one verdict, "
        f"with Wilson's interval. {cluster_method(problems)} Then agreement with the humans: the "
        "runs' mean and standard deviation, and that of their majority and of requiring all to "
        "pass."
    )
    return Table("self_consistency", "Self-consistency across repeats", caption, columns, rows)


def lucky_pass_table(repeated: Sequence[Sequence[System]], truth: Truth) -> Table:
    rows: list[Row] = []
    for runs in repeated:
        wrong = [row for row in _in_every(runs) if truth.passes.get(row) is False]
        passed: set[int] = set()
        for tries, run in enumerate(runs if wrong else (), 1):
            passed.update(row for row in wrong if run.decisions[row])
            rows.append(
                {"system": run.name, "k": tries, "n": len(wrong), "passed": len(passed)}
                | {"share": len(passed) / len(wrong)}
            )
    columns = [SYSTEM, Column("k", "k", "int"), N, Column("passed", "Passed once", "int")]
    caption = (
        "Of the n proofs that the human failed and every run decided, how many pass in at least "
        "one of the first k runs: the risk of resubmitting a proof until it passes."
    )
    title = "Wrong proofs that pass at least once in k repeats"
    return Table("false_passes_in_k", title, caption, [*columns, Column("share", "Share")], rows)
