"""Spearman, kappa and mean error, with the paired bootstrap of the referee's minor comment 4."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, product

from judge_lib.paper.audit.referee.resampling import (
    BOOTSTRAP,
    Draws,
    by_problem,
    interval_of,
    minus,
)
from judge_lib.paper.audit.studies import SampleStudy
from judge_lib.paper.samples import non_missing
from judge_lib.paper.systems import JUDGES, voters_of
from judge_lib.presets import CHEAP, FRONTIER
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.judges.measures import accuracy, score_metrics
from judge_lib.reports.study.columns import A_AND_B, SYSTEM, N
from judge_lib.reports.study.systems import Study, System
from judge_lib.stats import metrics
from judge_lib.stats.bootstrap import bootstrap
from judge_lib.stats.consensus import PASS_MARK

_RESAMPLES = 1000
_STATISTICS = ("spearman", "kappa", "mae")
_Figures = Mapping[str, float | None]  # by the name of the statistic
_COLUMNS = (text_column("statistic", "Statistic"), N)
_INTERVALS = (Column("by_proof", "Bootstrap by proof", interval=True), BOOTSTRAP)
_CAPTION = (
    "The figures cover the n validation proofs that every judge scored. The 95% intervals come "
    f"from {_RESAMPLES:,} resamples of the proofs, or of whole problems, and leave out any "
    "resample on which the statistic is undefined."
)


@dataclass(frozen=True)
class _Resampled:
    """A statistic of the proofs themselves, of their resamples, and of the resamples by problem."""

    estimate: float | None
    by_proof: Draws
    by_problem: Draws

    def __sub__(self, other: "_Resampled") -> "_Resampled":
        [estimate] = minus([self.estimate], [other.estimate])
        proofs = minus(self.by_proof, other.by_proof)
        problems = minus(self.by_problem, other.by_problem)
        return _Resampled(estimate, proofs, problems)

    def intervals(self) -> Row:
        return {
            **interval_cells("by_proof", interval_of(self.by_proof)),
            **interval_cells("cluster", interval_of(self.by_problem)),
        }


def tables(sample: SampleStudy) -> list[Table]:
    """Return each judge's statistics, and the frontier's lead over each cheap judge."""
    judges = sample.systems({judge: voters_of(judge) for judge in JUDGES})
    ballots = zip(*(judge.votes for judge in judges.values()), strict=True)
    scored_by_all = [row for row, ballot in enumerate(ballots) if None not in ballot]
    study = replace(sample.study, systems=list(judges.values())).subset(scored_by_all)
    n = len(scored_by_all)
    resampled = {}
    if n > 1:  # One proof has no resamples.
        resampled = {judge.name: _resampled(study, judge) for judge in study.systems}
    return [_each_judge(resampled, n), _leads(resampled, n)]


def _each_judge(resampled: Mapping[str, Mapping[str, _Resampled]], n: int) -> Table:
    rows: list[Row] = []
    for judge, statistic in product(resampled, _STATISTICS):
        own = resampled[judge][statistic]
        labels = {"system": judge, "statistic": statistic, "n": n}
        rows.append({**labels, "estimate": own.estimate, **own.intervals()})
    columns = [SYSTEM, *_COLUMNS, Column("estimate", "Estimate"), *_INTERVALS]
    return Table("graded", "How sure are Spearman, kappa and mean error?", _CAPTION, columns, rows)


def _leads(resampled: Mapping[str, Mapping[str, _Resampled]], n: int) -> Table:
    rows: list[Row] = []
    for a, statistic, b in product(FRONTIER, _STATISTICS, CHEAP):
        if a in resampled and b in resampled:
            lead = resampled[a][statistic] - resampled[b][statistic]
            labels = {"a": a, "b": b, "statistic": statistic, "n": n}
            rows.append({**labels, "difference": lead.estimate, **lead.intervals()})
    columns = [*A_AND_B, *_COLUMNS, Column("difference", "A - B", "+.3f"), *_INTERVALS]
    title = "Does the frontier lead on Spearman, kappa or mean error?"
    caption = f"{_CAPTION} They are paired, and not corrected."
    return Table("graded_differences", title, caption, columns, rows)


def _resampled(study: Study, judge: System) -> dict[str, _Resampled]:
    """Resample one judge that scored every proof. All judges get the same draws."""
    pairs = list(zip(non_missing(judge.scores), non_missing(study.points), strict=True))
    # Each distinct pair of scores gets a number, because numbers are quicker to count.
    distinct = sorted(set(pairs))
    numbers = [distinct.index(pair) for pair in pairs]

    def of_proofs(drawn: Iterable[int]) -> _Figures:
        counts = {distinct[number]: count for number, count in Counter(drawn).items()}
        return figures_of_counts(counts)

    def of_problems(drawn: Sequence[list[int]]) -> _Figures:
        return of_proofs(chain.from_iterable(drawn))

    proof_draws = bootstrap(numbers, of_proofs, _RESAMPLES)
    problem_draws = bootstrap(by_problem(study, dict(enumerate(numbers))), of_problems, _RESAMPLES)
    scores = score_metrics(study, judge)
    kappa = accuracy(study, judge).kappa
    estimates = {"spearman": scores.spearman, "kappa": kappa, "mae": scores.mae}

    resampled = {}
    for name in _STATISTICS:
        proofs = [draw[name] for draw in proof_draws]
        problems = [draw[name] for draw in problem_draws]
        resampled[name] = _Resampled(estimates[name], proofs, problems)
    return resampled


def figures_of_counts(counts: Mapping[tuple[float, float], int]) -> _Figures:
    """Return the statistics, given how many proofs have each (judge's score, human's score).

    It is a fast stand-in for the functions of `metrics`, and a test holds it to them.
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
    outcomes = metrics.Confusion(true_pass, false_pass, false_fail, true_fail)
    return {
        "spearman": metrics.spearman_of_counts(counts),
        "kappa": metrics.kappa(outcomes),
        "mae": math.fsum(errors) / outcomes.n,
    }
