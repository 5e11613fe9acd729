"""Each system on its own: agreement with the humans, its errors, and its failed calls."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

from judge_lib.analysis.systems import FEW_PROBLEMS, System, Truth, mean_of_members
from judge_lib.render.figure import Bar, Forest
from judge_lib.render.table import Column, Row, Table, ends, show, text_column
from judge_lib.stats.agreement import mean_absolute_error, mean_bias, ratio
from judge_lib.stats.bootstrap import MAX_UNITS, RESAMPLES, cluster_interval
from judge_lib.stats.intervals import Interval, unless_a_point, wilson
from judge_lib.stats.ranks import spearman
from judge_lib.text import counted

SYSTEM = text_column("system", "System")
N = Column("n", "n", "int")
AGREEMENT = Column("pass_agree", "Agreement")
CI = Column("ci", "95% CI", interval=True)
CLUSTER_CI = Column("cluster", "By problem", interval=True)
PRECISION_RECALL_F1 = (
    Column("precision", "Precision"),
    Column("recall", "Recall"),
    Column("f1", "F1"),
)
SPEARMAN = Column("spearman", "Spearman")
COST = Column("cost", "Cost", "usd")
UNPRICED = Column("calls_without_cost", "Unpriced", "int")


def rate_by_problem(outcomes: Mapping[int, bool], truth: Truth) -> Interval | None:
    """The cluster interval of a rate; none where all problems are alike, as it would be a point."""
    interval = unless_a_point(cluster_interval(*truth.cluster_totals(outcomes)))
    return interval.clipped(0.0, 1.0) if interval else None


def cluster_method(problems: int) -> str:
    """How the intervals by problem were made, for a caption."""
    if problems < 2:
        return "There is no interval by problem without ids for two or more problems."
    if problems > MAX_UNITS:
        return f"By problem: cluster-robust t interval over {problems:,} problems."
    method = f"By problem: {RESAMPLES:,} bootstrap resamples of the {problems} problems"
    if problems < FEW_PROBLEMS:
        return f"{method}, which is unreliable with fewer than {FEW_PROBLEMS}."
    return f"{method}."


def measure(system: System, truth: Truth) -> dict[str, Any]:
    """Every figure about one system. The tables below pick their columns from it."""
    counts, scores = system.confusion(truth), system.score_counts(truth)
    correct, passes = system.correct(truth), sum(system.decisions.values())
    wrongly_passed = [row for row, right in correct.items() if not right and system.decisions[row]]
    problems = Counter(truth.problem_of[row] for row in wrongly_passed if row in truth.problem_of)
    worst = problems.most_common(1)[0] if problems else (None, None)
    # A mean of votes that stopped early would be biased, so it needs every member's score.
    every_vote = system.members and all(
        m.calls.keys() >= system.calls.keys() for m in system.members
    )
    return {
        "system": system.name,
        "n": counts.n,
        "problems": truth.problem_count(correct or system.decisions),
        "pass_agree": counts.agreement,
        **ends("ci", wilson(counts.agreed, counts.n)),
        **ends("cluster", rate_by_problem(correct, truth)),
        "precision": counts.precision,
        "recall": counts.recall,
        "f1": counts.f1,
        "kappa": counts.kappa,
        "mae": mean_absolute_error(scores),
        "bias": mean_bias(scores),
        "spearman": spearman(scores),
        "mean_of_members_spearman": spearman(mean_of_members(system, truth))
        if every_vote
        else None,
        **asdict(counts),
        "false_pass_rate": counts.false_pass_rate,
        **ends("false_pass", wilson(counts.false_pass, counts.false_pass + counts.true_fail)),
        **ends("false_pass_cluster", rate_by_problem(_wrong_proofs(system, truth), truth)),
        "false_pass_problems": len(problems) if truth.problem_of else None,
        "worst_problem": worst[0],
        "false_pass_on_worst": worst[1],
        "decided": len(system.decisions),
        "undecided": len(system.calls) - len(system.decisions),
        "calls": sum(system.calls.values()),
        "pass_rate": ratio(passes, len(system.decisions)),
        **ends("pass_rate", wilson(passes, len(system.decisions))),
        **ends("pass_rate_cluster", rate_by_problem(system.decisions, truth)),
        "cost": system.cost,
        "calls_without_cost": sum(system.unpriced.values()),
    }


def failures(judge: System, truth: Truth) -> Row:
    correct, calls = judge.correct(truth), sum(judge.calls.values())
    clean = sum(right and row not in judge.stumbled for row, right in correct.items())
    return {
        "system": judge.name,
        "calls": calls,
        "first_attempt_failures": len(judge.stumbled),
        "failure_rate": ratio(len(judge.stumbled), calls),
        "undecided": len(judge.calls) - len(judge.decisions),
        "pass_agree": ratio(sum(correct.values()), len(correct)),
        "pass_agree_failures_wrong": ratio(clean, len(judge.calls.keys() & truth.passes.keys())),
    }


def _wrong_proofs(system: System, truth: Truth) -> dict[int, bool]:
    return {row: vote for row, vote in system.decisions.items() if truth.passes.get(row) is False}


def n_of(counts: Sequence[float | None]) -> str:
    low, high = min(n or 0 for n in counts), max(n or 0 for n in counts)
    return f"n = {low:,}" if low == high else f"n = {low:,} to {high:,}"


def by_agreement(rows: Sequence[Row]) -> list[Row]:
    return sorted(rows, key=lambda row: -(row["pass_agree"] or 0))


def _methods(rows: Sequence[Row]) -> str:
    problems = sorted({row["problems"] for row in rows if row["decided"]}) or [0]
    clusters = dict.fromkeys(map(cluster_method, (problems[-1], problems[0])))
    return "Intervals are Wilson's at 95%. " + " Elsewhere: ".join(clusters)


def ranking_table(name: str, title: str, rows: Sequence[Row]) -> Table:
    """`rows` are measured on the same instances."""
    columns = [SYSTEM, AGREEMENT, CI, CLUSTER_CI, Column("false_pass", "False passes", "int")]
    caption = (
        f"Pass/fail agreement with the humans on {n_of([row['n'] for row in rows])} instances. "
        f"{_methods(rows)} Cost is the sum of the recorded costs; unpriced calls have none."
    )
    return Table(name, title, caption, [*columns, COST, UNPRICED], rows)


def ranking_figure(name: str, title: str, rows: Sequence[Row]) -> Forest:
    def bar(row: Row) -> Bar:
        note = f"{show(row['pass_agree'])}  {show(row['cost'], 'usd') if row['cost'] else ''}"
        limits = [row[key] for key in (*CI.keys, *CLUSTER_CI.keys) if row[key] is not None]
        return Bar(row["system"], row["pass_agree"], min(limits), max(limits), note)

    caption = (
        f"Agreement on n = {rows[0]['n']:,}, with the wider ends of its 95% intervals by instance "
        "and by problem, and the recorded cost. The dotted line is the leader's estimate."
    )
    axis = "pass/fail agreement with the humans"
    return Forest(name, title, caption, axis, list(map(bar, rows)), rows[0]["pass_agree"])


def metrics_table(name: str, title: str, rows: Sequence[Row]) -> Table:
    columns = [
        *(SYSTEM, N, Column("undecided", "Undecided", "int"), AGREEMENT, *PRECISION_RECALL_F1),
        *(Column("kappa", "Kappa"), Column("mae", "MAE", ".2f"), SPEARMAN),
        Column("mean_of_members_spearman", "Mean of members"),
    ]
    caption = (
        "Each system on the n instances that it decided and a human graded. Kappa is Cohen's, on "
        "pass/fail; MAE is the mean absolute error out of 7. Mean of members is the Spearman of a "
        "panel's mean score. A mean takes values that no single judge can give, so it is not "
        "comparable with the judges' Spearman."
    )
    return Table(name, title, caption, columns, rows)


def pass_rate_table(name: str, title: str, rows: Sequence[Row]) -> Table:
    columns = [
        *(SYSTEM, Column("decided", "n", "int"), Column("undecided", "Undecided", "int")),
        *(Column("pass_rate", "Pass rate"), Column("pass_rate", "95% CI", interval=True)),
        *(Column("pass_rate_cluster", "By problem", interval=True), COST, UNPRICED),
    ]
    caption = f"The share passed of the n instances that each system decided. {_methods(rows)}"
    return Table(name, title, caption, columns, rows)


def false_pass_table(name: str, title: str, rows: Sequence[Row]) -> Table:
    columns = [
        *(SYSTEM, N, Column("false_pass", "Count", "int"), Column("false_pass_rate", "Rate")),
        Column("false_pass", "95% CI", interval=True),
        Column("false_pass_cluster", "By problem", interval=True),
        Column("false_pass_problems", "Problems", "int"),
        text_column("worst_problem", "Most on"),
        Column("false_pass_on_worst", "There", "int"),
    ]
    caption = (
        "Proofs that the human failed and the system passed: their share of the failed proofs, how "
        f"many problems they fall on, and the problem with the most. {_methods(rows)}"
    )
    return Table(name, title, caption, columns, rows)


def failure_table(name: str, title: str, rows: Sequence[Row]) -> Table:
    columns = [
        *(SYSTEM, Column("calls", "Calls", "int")),
        Column("first_attempt_failures", "Failed at first", "int"),
        Column("failure_rate", "Rate"),
        Column("undecided", "Never scored", "int"),
        AGREEMENT,
        Column("pass_agree_failures_wrong", "Failures as wrong"),
    ]
    caption = (
        "First attempts that gave no score, among n = "
        f"{counted(sum(r['calls'] for r in rows), 'call')}. The last column counts each as a wrong "
        "verdict, whatever a retry said."
    )
    return Table(name, title, caption, columns, rows)
