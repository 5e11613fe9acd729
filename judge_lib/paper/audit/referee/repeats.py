"""How steady each system is over its four runs. The paper's section 2 leaves this open."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

from judge_lib.paper.audit.studies import SampleStudy
from judge_lib.paper.systems import RUNS, TABLE_SYSTEMS, voters_of
from judge_lib.render.table import Column, Row, Table, interval_cells
from judge_lib.reports.judges.reliability import consistency, false_passes_in_k
from judge_lib.reports.study.columns import CI, SYSTEM, N
from judge_lib.reports.study.systems import Study, System


def tables(sample: SampleStudy) -> list[Table]:
    """Return the two tables, for each system of Table 3 that has all four runs."""
    systems = list(_with_four_runs(sample))
    return [_self_consistency(sample.study, systems), _false_passes_in_k(sample.study, systems)]


def _with_four_runs(sample: SampleStudy) -> Iterator[System]:
    for name in TABLE_SYSTEMS[3]:
        runs = sample.systems({run: voters_of(name, run) for run in RUNS})
        if len(runs) == len(RUNS):
            original, *replicates = runs.values()
            yield replace(original, name=name, repeats=replicates)


def _self_consistency(study: Study, systems: Sequence[System]) -> Table:
    rows: list[Row] = []
    for system in systems:
        steady = consistency(study, system)
        figures = {"n": steady.n, "self_consistency": steady.self_consistency}
        rows.append({"system": system.name, **figures, **interval_cells("ci", steady.interval)})
    columns = [SYSTEM, N, Column("self_consistency", "Same verdict"), CI]
    title = "How often does a system give the same verdict in all four runs?"
    caption = (
        "The share is of the n validation proofs that all four runs decided. The 95% CI is "
        "report's, which allows for problems."
    )
    return Table("self_consistency", title, caption, columns, rows)


def _false_passes_in_k(study: Study, systems: Sequence[System]) -> Table:
    rows: list[Row] = []
    for system in systems:
        for lucky in false_passes_in_k(study, system):
            rows.append({**asdict(lucky), "system": system.name})
    columns = [
        SYSTEM,
        Column("k", "k", "int"),
        N,
        Column("passed", "Passed", "int"),
        Column("share", "Share"),
    ]
    title = "How often does a wrong proof pass if it is submitted k times?"
    caption = (
        "Of the n validation proofs that the human failed and all four runs decided, these passed "
        "in at least one of the first k runs."
    )
    return Table("false_passes_in_k", title, caption, columns, rows)
