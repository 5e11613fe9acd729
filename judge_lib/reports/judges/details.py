"""The tables and JSON on judges that the default screen leaves to `--all`, `--out` and `--json`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.reports.columns import (
    A_AND_B,
    GRADED,
    SYSTEM,
    UNDECIDED,
    N,
    false_pass_column,
    percent_column,
    with_interval,
)
from judge_lib.reports.judges import measures, reliability
from judge_lib.reports.judges.comparisons import mcnemar_p
from judge_lib.reports.judges.ranking import Ranking, compare_every_pair
from judge_lib.reports.judges.screen import pass_rate_table, ranking_table
from judge_lib.reports.screen import Report
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import interval_note


def with_judge_details(
    report: Report,
    study: Study,
    rankings: Sequence[Ranking],
    margin: float,
    vs_baseline: Mapping[str, Row],
) -> Report:
    """Return the report with every table on judges, and with `systems` and `pairs` in its JSON."""
    study = replace(study, systems=_best_first(study, rankings))
    rows = [_system_row(study, system) for system in study.systems]
    pairs = _pair_rows(study, rankings[0].names if rankings else [], margin)

    tables = []
    filters = {}
    for number, ranking in enumerate(rankings, 1):
        name = "ranking" if number == 1 else f"ranking_{number}"
        tables.append(ranking_table(ranking, name))
        ranked_ids = set(ranking.study.ids)
        filters[name] = ["only" if proof_id in ranked_ids else "" for proof_id in study.ids]
    if rankings:
        tables.append(_undecided_table(rankings[0]))
    if any(row["n"] for row in rows):
        tables.append(_difference_table(study, pairs, margin))
        tables.append(_false_pass_table(study, rows))
        tables.append(_metrics_table(rows))
    else:
        tables.append(reliability.between_judges_table(study))
    judges = [system for system in study.systems if not system.members]
    repeated = [system for system in study.systems if system.repeats]
    tables.append(pass_rate_table(study, rows))
    tables.append(reliability.failure_table(study, judges))
    tables.append(reliability.consistency_table(study, repeated))
    tables.append(reliability.false_passes_in_k_table(study, repeated))

    systems = {
        row["system"]: {**row, "vs_baseline": vs_baseline.get(row["system"])} for row in rows
    }
    return replace(
        report,
        details=[*report.details, *tables],
        json={**report.json, "systems": systems, "pairs": pairs},
        filters={**report.filters, **filters},
    )


def _best_first(study: Study, rankings: Sequence[Ranking]) -> list[System]:
    ranked = dict.fromkeys(name for ranking in rankings for name in ranking.names)
    unranked = [system for system in study.systems if system.name not in ranked]
    unranked.sort(key=lambda system: system.sort_key)
    return [*map(study.system_named, ranked), *unranked]


def _system_row(study: Study, system: System) -> Row:
    """Return every metric of a system, on all the proofs that it was given."""
    return {
        **measures.measure(study, system).as_row(),
        **measures.score_metrics(study, system),
        **measures.worst_problem(study, system),
    }


def _pair_rows(study: Study, ranked: Sequence[str], margin: float) -> list[Row]:
    rows: list[Row] = []
    for comparison in compare_every_pair(study, ranked):
        a, b = study.system_named(comparison.a), study.system_named(comparison.b)
        rows.append({**comparison.as_row(margin), "mcnemar_p": mcnemar_p(study, a, b)})
    return rows


def _undecided_table(ranking: Ranking) -> Table:
    rows = [{"system": name, **asdict(bounds)} for name, bounds in ranking.bounds.items()]
    columns = [
        SYSTEM,
        GRADED,
        Column("undecided", "Undecided", "int"),
        percent_column("least", "Agreement if all wrong"),
        percent_column("most", "If all right"),
    ]
    caption = "Bounds on agreement, in %, on all the graded proofs that every system was given."
    return Table(
        "undecided", "Agreement with the undecided proofs included", caption, columns, rows
    )


def _difference_table(study: Study, pairs: Sequence[Row], margin: float) -> Table:
    rows = [{**pair, "non_inferior": pair["margin_low"] > -margin} for pair in pairs]
    columns = [
        *A_AND_B,
        N,
        *with_interval("difference", "A - B", "ci", signed=True),
        Column("holm_p", "Holm p", "p", optional=True),
        text_column("differs", "Significant"),
        Column("margin", "Margin", interval=True, hidden=True),
        Column("within_margin", "Margin", "text", hidden=True),
        text_column("non_inferior", "Non-inf."),
    ]
    caption = (
        "Differences in percentage points, on the n proofs that both systems decided. "
        f"{interval_note(study)} They are Holm-corrected, and cover any outcome of the undecided "
        f"proofs. A is non-inferior if the CI lies above {-100 * margin:g} points."
    )
    return Table("differences", "Pairwise differences in agreement", caption, columns, rows)


def _false_pass_table(study: Study, rows: Sequence[Row]) -> Table:
    def link(row: Row) -> dict[str, str]:
        return {"judge": row["system"], "kind": "false pass", "problem": row["worst_problem"]}

    columns = [
        SYSTEM,
        replace(N, optional=True),
        false_pass_column(rows),
        *with_interval("false_pass_rate", "Rate", "false_pass"),
        text_column("worst_problem", "Worst problem"),
        Column("false_pass_on_worst", "Its false passes", "g", link=link),
    ]
    caption = (
        "A false pass is a proof that the human failed and the system passed. The rate is their "
        "share, in %, of the proofs that the human failed. Counts are means over runs. "
        f"{interval_note(study)}"
    )
    return Table("false_passes", "False passes", caption, columns, rows)


def _metrics_table(rows: Sequence[Row]) -> Table:
    columns = [
        SYSTEM,
        N,
        replace(UNDECIDED, optional=True),
        *with_interval("pass_agree", "Agreement", "ci"),
        percent_column("precision", "Precision"),
        percent_column("recall", "Recall"),
        Column("f1", "F1", ".1%", optional=True),
        Column("kappa", "Kappa", ".2f"),
        Column("mae", "MAE", ".2f"),
        Column("spearman", "Spearman", ".2f"),
    ]
    caption = (
        "Each system is measured on the n proofs that it decided and a human graded, over all its "
        "runs. Rates are in %. Kappa is Cohen's, on pass or fail. MAE is the mean absolute error, "
        "in points out of 7."
    )
    return Table("metrics", "Metrics of each system", caption, columns, rows)
