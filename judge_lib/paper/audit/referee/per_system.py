"""Each system's intervals, metrics and false passes, on one sample."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean

from judge_lib.paper.audit.columns import BOOTSTRAP_BY_PROBLEM, BOOTSTRAP_BY_PROOF, N
from judge_lib.paper.audit.measures import is_correct, judge_and_human_scores, observations
from judge_lib.paper.audit.referee.resampling import BOOTSTRAP_NOTE, cluster_bootstrap_ci
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import Voters
from judge_lib.paper.tables import (
    AGREEMENT,
    CI,
    PRECISION_RECALL_F1,
    SPEARMAN,
    SYSTEM,
    Measurement,
    measure_each,
    sorted_by_agreement,
    verdicts,
)
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.stats import metrics
from judge_lib.stats.bootstrap import exact_bootstrap_proportion_ci
from judge_lib.stats.intervals import clustered_rate_ci

_INTERVAL_NOTE = (
    "The 95% CI is Wilson's, clustered by problem and widened for the small number of problems. "
    f"{BOOTSTRAP_NOTE}"
)


def tables(
    sample: PaperSample, systems: Mapping[str, Voters], suffix: str, sample_name: str
) -> list[Table]:
    """Return the three tables. `suffix` ends their file names, and `sample_name` their titles."""
    rows: list[Row] = []
    for name, measurement in measure_each(sample, systems).items():
        voters = systems[name]
        rows.append(
            {
                "system": name,
                **measurement.cells(),
                **_interval_cells(sample, voters, measurement),
                **_metric_cells(sample, voters, measurement),
                **_false_pass_cells(sample, voters, measurement),
            }
        )
    rows = sorted_by_agreement(rows)
    return [
        _interval_table(rows, suffix, sample_name),
        _metric_table(rows, suffix, sample_name),
        _false_pass_table(rows, suffix, sample_name),
    ]


def _interval_cells(sample: PaperSample, voters: Voters, measurement: Measurement) -> Row:
    correct = is_correct(sample, voters)
    by_proof = exact_bootstrap_proportion_ci(measurement.correct, measurement.counts.n)
    return {
        **interval_cells("ci", clustered_rate_ci(observations(sample, correct))),
        **interval_cells("cluster", cluster_bootstrap_ci(sample, correct)),
        **interval_cells("by_proof", by_proof),
    }


def _metric_cells(sample: PaperSample, voters: Voters, measurement: Measurement) -> Row:
    kappa = metrics.kappa(measurement.counts)
    if len(voters.runs) == 1:
        judge, human = judge_and_human_scores(sample, voters.runs[0])
        return {"kappa": kappa, "mae": metrics.mean_absolute_error(judge, human)}

    # Section 4 of the paper defines the Spearman of a panel's mean score, and then omits it.
    members = [sample.scores[run] for run in voters.runs]
    proofs = sample.scored_by_all(voters.runs)
    means = [fmean(scores[proof] for scores in members) for proof in proofs]
    spearman = metrics.spearman(means, [sample.human[proof] for proof in proofs])
    return {"kappa": kappa, "mean_of_members_spearman": spearman}


def _false_pass_cells(sample: PaperSample, voters: Voters, measurement: Measurement) -> Row:
    passes = verdicts(sample, voters)
    on_wrong_proofs = {proof: passes[proof] for proof in passes if not sample.human_passes[proof]}
    cells = {
        "false_pass": measurement.counts.false_pass,
        "false_pass_rate": metrics.false_pass_rate(measurement.counts),
        **interval_cells("false_pass", clustered_rate_ci(observations(sample, on_wrong_proofs))),
        **interval_cells("false_pass_cluster", cluster_bootstrap_ci(sample, on_wrong_proofs)),
    }

    by_problem = Counter[str]()
    for proof, passed in on_wrong_proofs.items():
        if passed and proof in sample.problem_of:
            by_problem[sample.problem_of[proof]] += 1
    if not by_problem:
        return cells
    worst = max(sorted(by_problem), key=by_problem.__getitem__)
    return {
        **cells,
        "false_pass_problems": len(by_problem),
        "worst_problem": worst,
        "false_pass_on_worst": by_problem[worst],
    }


def _interval_table(rows: Sequence[Row], suffix: str, sample_name: str) -> Table:
    title = f"How does clustering by problem widen the intervals on the {sample_name}?"
    caption = f"{_INTERVAL_NOTE} The bootstrap by proof is the paper's method, computed exactly."
    columns = [SYSTEM, N, AGREEMENT, CI, BOOTSTRAP_BY_PROBLEM, BOOTSTRAP_BY_PROOF]
    return Table(f"intervals_{suffix}", title, caption, columns, rows)


def _metric_table(rows: Sequence[Row], suffix: str, sample_name: str) -> Table:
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
    title = f"How does each system do by other metrics on the {sample_name}?"
    caption = (
        "Kappa is Cohen's, on passes and fails. MAE is the mean absolute error, out of 7. The last "
        "column is the Spearman of a panel's mean score. A mean takes values that no single judge "
        "can give, so it is not comparable with a judge's Spearman."
    )
    return Table(f"metrics_{suffix}", title, caption, columns, rows)


def _false_pass_table(rows: Sequence[Row], suffix: str, sample_name: str) -> Table:
    columns = [
        SYSTEM,
        N,
        Column("false_pass", "Count", "int"),
        Column("false_pass_rate", "Rate"),
        replace(CI, key="false_pass"),
        replace(BOOTSTRAP_BY_PROBLEM, key="false_pass_cluster"),
        Column("false_pass_problems", "Problems", "int"),
        text_column("worst_problem", "Worst problem"),
        Column("false_pass_on_worst", "False passes there", "int"),
    ]
    title = f"How often does each system pass a wrong proof on the {sample_name}?"
    caption = (
        "The rate is the share that the system passed, of the proofs that the human failed. "
        f"Problems counts those with a false pass. {_INTERVAL_NOTE}"
    )
    return Table(f"false_passes_{suffix}", title, caption, columns, rows)
