"""How consistent each system is over its four runs. The paper's section 2 leaves this open."""

from judge_lib.paper.audit.columns import SHARE, N
from judge_lib.paper.audit.measures import observations
from judge_lib.paper.samples import PaperSample
from judge_lib.paper.systems import RUNS, TABLE_SYSTEMS, voters_of
from judge_lib.paper.tables import CI, SYSTEM, verdicts
from judge_lib.render.table import Column, Row, Table, interval_cells
from judge_lib.stats.intervals import clustered_rate_ci
from judge_lib.stats.metrics import mean


def tables(sample: PaperSample) -> list[Table]:
    """Return the two tables, for each system of Table 3 that has all four runs."""
    return [_self_consistency_table(sample), _false_passes_in_k_table(sample)]


def _four_verdicts(sample: PaperSample, system: str) -> dict[int, list[bool]]:
    """Return a system's verdict in each run, for the proofs on which no score is missing."""
    voters = [voters_of(system, run) for run in RUNS]
    runs = [verdicts(sample, in_run) for in_run in voters]
    proofs = sample.scored_by_all([key for in_run in voters for key in in_run.runs])
    return {proof: [passes[proof] for passes in runs] for proof in proofs}


def _self_consistency_table(sample: PaperSample) -> Table:
    rows: list[Row] = []
    for system in TABLE_SYSTEMS[3]:
        by_proof = _four_verdicts(sample, system)
        is_same = {proof: len(set(four)) == 1 for proof, four in by_proof.items()}
        if is_same:
            cells = {"n": len(is_same), "self_consistency": mean(list(is_same.values()))}
            interval = clustered_rate_ci(observations(sample, is_same))
            rows.append({"system": system, **cells, **interval_cells("ci", interval)})
    columns = [SYSTEM, N, Column("self_consistency", "Same verdict"), CI]
    title = "How often does a system give the same verdict in all four runs?"
    caption = (
        "The share is of the n validation proofs that have every score in all four runs. The 95% "
        "CI is clustered by problem."
    )
    return Table("self_consistency", title, caption, columns, rows)


def _false_passes_in_k_table(sample: PaperSample) -> Table:
    rows: list[Row] = []
    for system in TABLE_SYSTEMS[3]:
        by_proof = _four_verdicts(sample, system)
        wrong = [four for proof, four in by_proof.items() if not sample.human_passes[proof]]
        if not wrong:
            continue
        for k in range(1, len(RUNS) + 1):
            passed = sum(any(four[:k]) for four in wrong)
            counts = {"n": len(wrong), "passed": passed, "share": passed / len(wrong)}
            rows.append({"system": system, "k": k, **counts})
    columns = [SYSTEM, Column("k", "k", "int"), N, Column("passed", "Passed", "int"), SHARE]
    title = "How often does a wrong proof pass if it is submitted k times?"
    caption = (
        "Of the n validation proofs that the human failed and that have every score in all four "
        "runs, these passed in at least one of the first k runs."
    )
    return Table("false_passes_in_k", title, caption, columns, rows)
