"""The metrics of one system: its agreement with human grades, its pass rate, and its cost.

Where a system has repeats, each proof counts as the mean over the runs that voted on it. So every
proof weighs the same, and a count can be a fraction.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from judge_lib.render.table import Row, interval_cells
from judge_lib.reports.study.systems import Study, System
from judge_lib.stats import metrics
from judge_lib.stats.consensus import Ballot
from judge_lib.stats.intervals import Interval, clustered_rate_ci

# Proofs, counted by problem, the human's verdict, `System.passes` and `System.undecided`.
ProofCounts = Mapping[tuple[Hashable, Ballot, float | None, float | None], int]
# This is divisible by 1 to 16, so means over runs are counted in integers and ties are exact.
_UNITS_PER_PROOF = 720_720


@dataclass(frozen=True)
class Accuracy:
    """A system against the humans, on the `n` proofs that it decided and a human graded.

    `stats.metrics` defines each metric. One that is undefined is None.
    """

    n: int
    true_pass: float
    false_pass: float
    false_fail: float
    true_fail: float
    pass_agree: float | None
    precision: float | None
    recall: float | None
    f1: float | None
    kappa: float | None
    false_pass_rate: float | None


@dataclass(frozen=True)
class CostSummary:
    """The calls of a system's first run, and their cost in dollars if any is recorded."""

    calls: int
    cost: float | None
    calls_without_cost: int


@dataclass(frozen=True)
class VerdictCounts:
    """What a system did with all the proofs that it was given.

    `rate` counts the undecided as not passed, and `at_most` as passed. The interval covers both.
    """

    proofs: int
    passed: float
    failed: float
    undecided: float
    rate: float | None
    at_most: float | None
    interval: Interval | None


@dataclass(frozen=True)
class SystemMetrics:
    """A system's metrics on some proofs, with 95% CIs that are clustered by problem."""

    name: str
    runs: int
    problems: int  # of the proofs that it was given; 0 without problem ids
    accuracy: Accuracy
    agreement_interval: Interval | None
    false_pass_interval: Interval | None
    pass_rate: VerdictCounts
    spend: CostSummary

    def as_row(self) -> Row:
        """Return the metrics under the keys that tables and `--json` use."""
        return {
            "system": self.name,
            "runs": self.runs,
            "problems": self.problems or None,
            **vars(self.accuracy),
            **interval_cells("ci", self.agreement_interval),
            **interval_cells("false_pass", self.false_pass_interval),
            "proofs": self.pass_rate.proofs,
            "passed": self.pass_rate.passed,
            "failed": self.pass_rate.failed,
            "undecided": self.pass_rate.undecided,
            "pass_rate": self.pass_rate.rate,
            "pass_rate_at_most": self.pass_rate.at_most,
            **interval_cells("pass_rate", self.pass_rate.interval),
            **vars(self.spend),
        }


@dataclass(frozen=True)
class AgreementBounds:
    """The lowest and highest agreement that is possible if the undecided proofs are counted.

    These are the worst-case bounds of Manski (1989), which assume nothing about missing values.
    """

    graded: int
    undecided: int
    least: float
    most: float


def rounded_count(count: float) -> float:
    """Return a count as a whole number if it is one, and otherwise to two decimals."""
    return int(count) if count.is_integer() else round(count, 2)


def share_correct(human: bool, share_passing: float) -> float:
    """Return the share of a system's runs that agree with the human on one proof."""
    return share_passing if human else 1 - share_passing


def accuracy(study: Study, system: System) -> Accuracy:
    """Return a system's confusion counts and metrics. It is faster than `measure`: no intervals."""
    counts = Counter(zip(study.human, system.passes, strict=True))
    return accuracy_of((human, share, n) for (human, share), n in counts.items())


def accuracy_of(verdicts: Iterable[tuple[Ballot, float | None, int]]) -> Accuracy:
    """Return the metrics, given (human verdict, share of runs that passed, number of proofs)."""
    graded, passed = Counter[bool](), Counter[bool]()  # in units, by the human's verdict
    for human, share, proofs in verdicts:
        if human is not None and share is not None:
            graded[human] += _UNITS_PER_PROOF * proofs
            passed[human] += round(share * _UNITS_PER_PROOF) * proofs
    counts = metrics.Confusion(
        true_pass=passed[True],
        false_pass=passed[False],
        false_fail=graded[True] - passed[True],
        true_fail=graded[False] - passed[False],
    )
    return Accuracy(
        n=counts.n // _UNITS_PER_PROOF,
        true_pass=rounded_count(counts.true_pass / _UNITS_PER_PROOF),
        false_pass=rounded_count(counts.false_pass / _UNITS_PER_PROOF),
        false_fail=rounded_count(counts.false_fail / _UNITS_PER_PROOF),
        true_fail=rounded_count(counts.true_fail / _UNITS_PER_PROOF),
        pass_agree=metrics.agreement(counts),
        precision=metrics.precision(counts),
        recall=metrics.recall(counts),
        f1=metrics.f1(counts),
        kappa=metrics.kappa(counts),
        false_pass_rate=metrics.false_pass_rate(counts),
    )


def cost_summary(system: System) -> CostSummary:
    """Return what a system's first run cost."""
    calls = sum(system.calls)
    unpriced = sum(system.unpriced)
    cost = math.fsum(system.costs)
    is_known = cost > 0 or unpriced < calls
    return CostSummary(calls, cost if is_known else None, unpriced)


def measure(study: Study, system: System) -> SystemMetrics:
    """Return a system's metrics on a study's proofs."""
    cells: ProofCounts = study.count(system.passes, system.undecided)
    verdicts, agreements, false_passes = [], [], []
    for (problem, human, share, _), proofs in cells.items():
        if human is None or share is None:
            continue
        verdicts.append((human, share, proofs))
        agreements.append((problem, share_correct(human, share), proofs))
        if not human:
            false_passes.append((problem, share, proofs))
    return SystemMetrics(
        name=system.name,
        runs=len(system.runs),
        problems=study.count_problems(system.ever_given),
        accuracy=accuracy_of(verdicts),
        agreement_interval=clustered_rate_ci(agreements),
        false_pass_interval=clustered_rate_ci(false_passes),
        pass_rate=_pass_rate(cells),
        spend=cost_summary(system),
    )


def _pass_rate(cells: ProofCounts) -> VerdictCounts:
    least, most = [], []
    for (problem, _, share, undecided), proofs in cells.items():
        if undecided is None:  # The system was not given these proofs.
            continue
        passed = (share or 0) * (1 - undecided)
        least.append((problem, passed, proofs))
        most.append((problem, passed + undecided, proofs))
    given = sum(proofs for *_, proofs in least)
    passes = math.fsum(share * proofs for _, share, proofs in least)
    passes_at_most = math.fsum(share * proofs for _, share, proofs in most)
    lower = clustered_rate_ci(least)
    upper = clustered_rate_ci(most) if passes_at_most > passes else lower
    return VerdictCounts(
        proofs=given,
        passed=rounded_count(passes),
        failed=rounded_count(given - passes_at_most),
        undecided=rounded_count(passes_at_most - passes),
        rate=metrics.ratio(passes, given),
        at_most=metrics.ratio(passes_at_most, given),
        interval=Interval(lower.low, upper.high) if lower and upper else None,
    )


def agreement_bounds(study: Study, system: System) -> AgreementBounds:
    """Return the bounds of a system's agreement on a study whose proofs all have a human grade."""
    decided = accuracy(study, system)
    graded = len(study.ids)
    undecided = graded - decided.n
    right = (decided.pass_agree or 0) * decided.n
    return AgreementBounds(graded, undecided, right / graded, (right + undecided) / graded)


def score_metrics(study: Study, system: System) -> Row:
    """Compare a judge's scores with the humans' points, out of 7. A panel has no scores.

    Each metric is the mean over the judge's runs, weighted by their numbers of scores.
    """
    runs = [_complete_pairs(run.scores, study.points) for run in system.runs]

    def over_runs(metric: Callable[[list[float], list[float]], float | None]) -> float | None:
        figures = [(metric(scores, points), len(scores)) for scores, points in runs]
        defined = [(figure, n) for figure, n in figures if figure is not None]
        total = sum(n for _, n in defined)
        return math.fsum(figure * (n / total) for figure, n in defined) if defined else None

    return {
        "mae": over_runs(metrics.mean_absolute_error),
        "bias": over_runs(metrics.bias),
        "spearman": over_runs(metrics.spearman),
    }


def _complete_pairs(
    scores: Sequence[float | None], points: Sequence[float | None]
) -> tuple[list[float], list[float]]:
    """Return the two columns without the rows on which either is None."""
    kept_scores, kept_points = [], []
    for score, human in zip(scores, points, strict=True):
        if score is not None and human is not None:
            kept_scores.append(score)
            kept_points.append(human)
    return kept_scores, kept_points


def worst_problem(study: Study, system: System) -> Row:
    """Return the problem with most false passes and their number, if one with an id has any."""
    shares_of: dict[str, list[float]] = {}
    proofs = zip(study.label("problem_id"), study.human, system.passes, strict=True)
    for problem, human, share in proofs:
        if problem and share and human is False:
            shares_of.setdefault(problem, []).append(share)
    totals = {problem: rounded_count(math.fsum(shares)) for problem, shares in shares_of.items()}
    worst = max(sorted(totals), key=totals.__getitem__, default="")
    return {"worst_problem": worst or None, "false_pass_on_worst": totals.get(worst)}
