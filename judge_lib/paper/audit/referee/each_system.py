"""Each system's intervals, metrics and false passes, on one sample."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from judge_lib.paper.audit.referee.resampling import (
    ABOUT_BOOTSTRAP,
    BOOTSTRAP,
    is_right,
    mean_interval,
    votes_of,
)
from judge_lib.paper.audit.studies import SampleStudy
from judge_lib.paper.samples import non_missing
from judge_lib.paper.systems import Voters
from judge_lib.paper.tables import PRECISION_RECALL_F1, SPEARMAN, sorted_by_agreement
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.judges.measures import measure, score_metrics, worst_problem
from judge_lib.reports.study.columns import AGREEMENT, CI, SYSTEM, N
from judge_lib.reports.study.systems import Study, System
from judge_lib.stats import metrics

_INTERVALS = (
    "The 95% CI is report's. Like the referee's bootstrap it allows for problems, and it also "
    f"allows for there being few of them. {ABOUT_BOOTSTRAP}"
)


def tables(sample: SampleStudy, voters: Mapping[str, Voters], name: str, where: str) -> list[Table]:
    """Return the three tables. `name` ends their files' names, and `where` their titles."""
    rows = [_row(sample.study, system) for system in sample.systems(voters).values()]
    rows = sorted_by_agreement(row for row in rows if row["n"])
    return [
        _intervals(rows, name, where),
        _metrics(rows, name, where),
        _false_passes(rows, name, where),
    ]


def _row(study: Study, system: System) -> Row:
    measured = measure(study, system)
    worst = worst_problem(study, system)
    human = study.human
    on_wrong_proofs = {row: vote for row, vote in votes_of(system).items() if not human[row]}
    return {
        "system": system.name,
        **asdict(measured.accuracy),
        **asdict(score_metrics(study, system)),
        "mean_of_members_spearman": _spearman_of_mean(study, system.members),
        **interval_cells("ci", measured.agreement_interval),
        **interval_cells("cluster", mean_interval(study, is_right(study, system))),
        **interval_cells("false_pass", measured.false_pass_interval),
        **interval_cells("false_pass_cluster", mean_interval(study, on_wrong_proofs)),
        "false_pass_problems": worst and worst.problems,
        "worst_problem": worst and worst.problem,
        "false_pass_on_worst": worst and worst.false_passes,
    }


def _spearman_of_mean(study: Study, members: Sequence[System]) -> float | None:
    """Return the figure that section 4 defines and then omits: that of a panel's mean score."""
    if not members:
        return None
    means = []
    human = []
    ballots = zip(*(member.scores for member in members), strict=True)
    for ballot, points in zip(ballots, study.points, strict=True):
        if None not in ballot and points is not None:
            means.append(math.fsum(non_missing(ballot)) / len(members))
            human.append(points)
    return metrics.spearman(means, human)


def _intervals(rows: Sequence[Row], name: str, where: str) -> Table:
    title = f"How sure is each agreement on the {where}, allowing for problems?"
    columns = [SYSTEM, N, AGREEMENT, CI, BOOTSTRAP]
    return Table(f"intervals_{name}", title, _INTERVALS, columns, rows)


def _metrics(rows: Sequence[Row], name: str, where: str) -> Table:
    columns = [
        SYSTEM,
        N,
        AGREEMENT,
        *PRECISION_RECALL_F1,
        Column("kappa", "Kappa"),
        Column("mae", "MAE", ".2f"),
        SPEARMAN,
        Column("mean_of_members_spearman", "Spearman of mean"),
    ]
    title = f"How does each system do by other metrics on the {where}?"
    caption = (
        "Kappa is Cohen's, on passes and fails. MAE is the mean absolute error, out of 7. The last "
        "column is the Spearman of a panel's mean score. A mean takes values that no single judge "
        "can give, so it is not comparable with a judge's Spearman."
    )
    return Table(f"metrics_{name}", title, caption, columns, rows)


def _false_passes(rows: Sequence[Row], name: str, where: str) -> Table:
    columns = [
        SYSTEM,
        N,
        Column("false_pass", "Count", "int"),
        Column("false_pass_rate", "Rate"),
        replace(CI, key="false_pass"),
        replace(BOOTSTRAP, key="false_pass_cluster"),
        Column("false_pass_problems", "Problems", "int"),
        text_column("worst_problem", "Worst problem"),
        Column("false_pass_on_worst", "False passes there", "int"),
    ]
    title = f"How often does each system pass a wrong proof on the {where}?"
    caption = (
        "The rate is the share that the system passed, of the proofs that the human failed. "
        f"Problems counts those with a false pass. {_INTERVALS}"
    )
    return Table(f"false_passes_{name}", title, caption, columns, rows)
