"""Spearman, kappa and mean absolute error, with the paired bootstrap of minor comment 4."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, product
from typing import NamedTuple

from judge_lib.paper.audit.columns import (
    A_AND_B,
    BOOTSTRAP_BY_PROBLEM,
    BOOTSTRAP_BY_PROOF,
    DIFFERENCE,
    N,
)
from judge_lib.paper.audit.referee.resampling import (
    Resampled,
    clusters,
    difference,
    difference_ci,
    resampled_ci,
)
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import JUDGES, run_key
from judge_lib.paper.tables import SYSTEM
from judge_lib.presets import CHEAP, FRONTIER
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.scores import RunKey
from judge_lib.stats import metrics
from judge_lib.stats.bootstrap import bootstrap
from judge_lib.stats.consensus import PASS_MARK

_RESAMPLES = 1000
_METRICS = ("spearman", "kappa", "mae")
_MetricValues = Mapping[str, float | None]  # by the metric's name
_COLUMNS = (text_column("statistic", "Statistic"), N)
_INTERVALS = (BOOTSTRAP_BY_PROOF, BOOTSTRAP_BY_PROBLEM)
_CAPTION = (
    "The metrics cover the n validation proofs that every judge scored. The 95% intervals come "
    f"from {_RESAMPLES:,} resamples of the proofs, or of whole problems, and leave out any "
    "resample on which the statistic is undefined."
)


class _Bootstrapped(NamedTuple):
    """One metric of one judge: on the sample, and on its resamples by proof and by problem."""

    estimate: float | None
    by_proof: Resampled
    by_problem: Resampled


def tables(sample: PaperSample) -> list[Table]:
    """Return each judge's metrics, and the frontier's lead over each cheap judge."""
    runs = [run for run in map(run_key, JUDGES) if run in sample.scores]
    shared = sample.subset(set(sample.scored_by_all(runs)))
    n = len(shared.human)
    judges = {}
    if n > 1:  # One proof has no resamples.
        judges = {run.judge: _bootstrapped_metrics(shared, run) for run in runs}
    return [_judge_table(judges, n), _lead_table(judges, n)]


def _judge_table(judges: Mapping[str, Mapping[str, _Bootstrapped]], n: int) -> Table:
    rows: list[Row] = []
    for judge, name in product(judges, _METRICS):
        metric = judges[judge][name]
        rows.append(
            {
                "system": judge,
                "statistic": name,
                "n": n,
                "estimate": metric.estimate,
                **interval_cells("by_proof", resampled_ci(metric.by_proof)),
                **interval_cells("cluster", resampled_ci(metric.by_problem)),
            }
        )
    columns = [SYSTEM, *_COLUMNS, Column("estimate", "Estimate"), *_INTERVALS]
    title = "How uncertain are Spearman, kappa and mean absolute error?"
    return Table("graded", title, _CAPTION, columns, rows)


def _lead_table(judges: Mapping[str, Mapping[str, _Bootstrapped]], n: int) -> Table:
    rows: list[Row] = []
    for frontier, name, cheap in product(FRONTIER, _METRICS, CHEAP):
        if frontier not in judges or cheap not in judges:
            continue
        a = judges[frontier][name]
        b = judges[cheap][name]
        rows.append(
            {
                "a": frontier,
                "b": cheap,
                "statistic": name,
                "n": n,
                "difference": difference(a.estimate, b.estimate),
                **interval_cells("by_proof", difference_ci(a.by_proof, b.by_proof)),
                **interval_cells("cluster", difference_ci(a.by_problem, b.by_problem)),
            }
        )
    columns = [*A_AND_B, *_COLUMNS, DIFFERENCE, *_INTERVALS]
    title = "Does the frontier lead on Spearman, kappa or mean absolute error?"
    caption = f"{_CAPTION} They are paired, and not corrected for multiple comparisons."
    return Table("graded_differences", title, caption, columns, rows)


def _bootstrapped_metrics(sample: PaperSample, run: RunKey) -> dict[str, _Bootstrapped]:
    """Return each metric of a run that scored every proof. All runs get the same resamples."""
    pairs = {proof: (sample.scores[run][proof], human) for proof, human in sample.human.items()}
    # Each distinct pair of scores gets an index, because integers are faster to count.
    distinct = sorted(set(pairs.values()))
    indexes = {proof: distinct.index(pair) for proof, pair in pairs.items()}

    def of_proofs(resample: Iterable[int]) -> _MetricValues:
        counts = {distinct[index]: count for index, count in Counter(resample).items()}
        return metrics_of_counts(counts)

    def of_problems(resample: Sequence[list[int]]) -> _MetricValues:
        return of_proofs(chain.from_iterable(resample))

    estimates = of_proofs(indexes.values())
    proof_resamples = bootstrap(list(indexes.values()), of_proofs, _RESAMPLES)
    problem_resamples = bootstrap(clusters(sample, indexes), of_problems, _RESAMPLES)

    bootstrapped = {}
    for name in _METRICS:
        by_proof = [values[name] for values in proof_resamples]
        by_problem = [values[name] for values in problem_resamples]
        bootstrapped[name] = _Bootstrapped(estimates[name], by_proof, by_problem)
    return bootstrapped


def metrics_of_counts(counts: Mapping[tuple[float, float], int]) -> _MetricValues:
    """Return the three metrics, given how many proofs have each (judge's score, human's score).

    It is a faster form of the functions in `stats.metrics`, and a test compares it with them.
    """
    true_pass = false_pass = false_fail = true_fail = 0
    errors = []
    for (judge, human), count in counts.items():
        errors.append(abs(judge - human) * count)
        if judge >= PASS_MARK and human >= PASS_MARK:
            true_pass += count
        elif judge >= PASS_MARK:
            false_pass += count
        elif human >= PASS_MARK:
            false_fail += count
        else:
            true_fail += count
    confusion = metrics.Confusion(true_pass, false_pass, false_fail, true_fail)
    return {
        "spearman": metrics.spearman_of_counts(counts),
        "kappa": metrics.kappa(confusion),
        "mae": math.fsum(errors) / confusion.n,
    }
