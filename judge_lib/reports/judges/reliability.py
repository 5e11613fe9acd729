"""A system's failed calls, its consistency across repeats, and its agreement with other systems."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import combinations, compress

from judge_lib.render.table import Column, Row, Table, interval_cells
from judge_lib.reports.columns import A_AND_B, SYSTEM, N, percent_column, with_interval
from judge_lib.reports.judges.measures import accuracy, measure
from judge_lib.reports.study.systems import Study, System, panel
from judge_lib.reports.study.wording import interval_note
from judge_lib.stats import metrics
from judge_lib.stats.intervals import clustered_rate_ci


def failure_table(study: Study, judges: Iterable[System]) -> Table:
    """Return the table of each judge's calls that gave no score at the first attempt."""
    rows = [_failure_row(study, judge) for judge in judges]
    columns = [
        SYSTEM,
        Column("calls", "Calls", "int"),
        Column("first_attempt_failures", "Failed at first", "int"),
        percent_column("failure_rate", "Rate"),
        Column("undecided", "Never scored", "int"),
        percent_column("pass_agree_failures_wrong", "Strict agreement"),
    ]
    caption = (
        "Calls of the first run that gave no score at the first attempt. Strict agreement counts "
        "each of them as a wrong verdict, whatever a retry said. Rates are in %."
    )
    return Table("failures", "Failed calls", caption, columns, rows)


def _failure_row(study: Study, judge: System) -> Row:
    """Count the failures of a judge's first run, and what they would cost it without retries."""
    right = []
    proofs = zip(study.human, judge.votes, judge.failed_first_attempt, strict=True)
    for human, vote, failed in compress(proofs, judge.given):
        if human is not None:
            right.append(vote == human and not failed)
    calls, failures = sum(judge.calls), sum(judge.failed_first_attempt)
    return {
        "system": judge.name,
        "calls": calls,
        "first_attempt_failures": failures,
        "failure_rate": metrics.ratio(failures, calls),
        "undecided": list(compress(judge.votes, judge.given)).count(None),
        "pass_agree_failures_wrong": metrics.mean(right),
    }


def consistency_table(study: Study, systems: Iterable[System]) -> Table:
    """Return the table of how consistent the runs of systems with repeats are."""
    rows = [_consistency_row(study, system) for system in systems]
    columns = [
        SYSTEM,
        Column("runs", "Runs", "int"),
        N,
        *with_interval("self_consistency", "Consistent", "ci"),
        Column("run", "Worst and best run", ".1%", interval=True),
    ]
    caption = (
        "Consistent is the share of the n proofs, decided by every run, on which all runs gave one "
        "verdict. The last column is the range of the runs' agreement with the humans, in %."
    )
    return Table("self_consistency", "Consistency across repeats", caption, columns, rows)


def _consistency_row(study: Study, system: System) -> Row:
    """Return how often the runs of a system with repeats give the same verdict."""
    decided = _decided_by_every_run(study, system)
    ballots = zip(*(run.votes for run in decided.systems), strict=True)
    consistent = [len(set(ballot)) == 1 for ballot in ballots]
    observations = [
        (problem, same, 1) for problem, same in zip(decided.problems, consistent, strict=True)
    ]
    each_run = [accuracy(decided, run).pass_agree for run in decided.systems]
    agreements = [agreement for agreement in each_run if agreement is not None]
    run_range = (min(agreements), max(agreements)) if agreements else None
    return {
        "system": system.name,
        "runs": len(decided.systems),
        "n": len(consistent),
        "self_consistency": metrics.mean(consistent),
        **interval_cells("ci", clustered_rate_ci(observations)),
        **interval_cells("run", run_range),
    }


def false_passes_in_k_table(study: Study, systems: Iterable[System]) -> Table:
    """Return the table of the wrong proofs that systems with repeats pass in k tries."""
    rows = [row for system in systems for row in _false_passes_in_k_rows(study, system)]
    columns = [
        SYSTEM,
        Column("k", "k", "int"),
        N,
        Column("passed", "Passed at least once", "int"),
        percent_column("share", "Share (%)"),
    ]
    caption = (
        "Of the n proofs that the human failed and every run decided, how many pass in at least "
        "one of the first k runs. This is the risk of resubmitting a proof until it passes."
    )
    return Table("false_passes_in_k", "False passes in k tries", caption, columns, rows)


def _false_passes_in_k_rows(study: Study, system: System) -> Iterator[Row]:
    """Count, for each k, the wrong proofs that would pass if they were submitted k times."""
    decided = _decided_by_every_run(study, system)
    wrong = decided.human.count(False)
    if not wrong:
        return
    for k in range(1, len(decided.systems) + 1):
        any_of_k = panel("", decided.systems[:k], 1)
        passed = round(accuracy(decided, any_of_k).false_pass)
        yield {"system": system.name, "k": k, "n": wrong, "passed": passed, "share": passed / wrong}


def _decided_by_every_run(study: Study, system: System) -> Study:
    """Return the study of those proofs, with each of the system's runs as a system of its own."""
    runs = [run.first_run for run in system.runs]
    ballots = zip(*(run.votes for run in runs), strict=True)
    rows = [row for row, ballot in enumerate(ballots) if None not in ballot]
    return replace(study, systems=runs).subset(rows)


def between_judges_table(study: Study) -> Table:
    """Return the table of agreement between systems, which needs no human grades."""
    rows: list[Row] = []
    no_points: list[float | None] = [None] * len(study.ids)
    for a, b in combinations(study.systems, 2):
        b_as_human = replace(study, human_scores=no_points, human_verdicts=b.votes)
        measured = measure(b_as_human, a.first_run)
        if measured.accuracy.n:
            rows.append(
                {
                    "a": a.name,
                    "b": b.name,
                    "n": measured.accuracy.n,
                    "agreement": measured.accuracy.pass_agree,
                    **interval_cells("ci", measured.agreement_interval),
                    "kappa": measured.accuracy.kappa,
                }
            )
    same_verdict = with_interval("agreement", "Same verdict", "ci")
    columns = [*A_AND_B, N, *same_verdict, Column("kappa", "Kappa", ".2f")]
    caption = (
        "Each pair's first runs are compared on the n proofs that both decided, in %. Judges that "
        f"agree with each other can still both be wrong. {interval_note(study)}"
    )
    return Table("between_judges", "Agreement between judges", caption, columns, rows)
