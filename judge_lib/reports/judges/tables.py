"""The tables on judges and panels: a ranking, the undecided, every metric, and pass rates."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, replace

from judge_lib.render.figure import Bar, Forest
from judge_lib.render.table import Column, Row, Table, interval_cells, text_column
from judge_lib.reports.judges import measures
from judge_lib.reports.judges.ranking import RankedSystem, Ranking
from judge_lib.reports.study.columns import (
    AGREEMENT,
    AT_MOST,
    CI,
    COST,
    PASS_RATE,
    PASS_RATE_CI,
    PROBLEMS,
    PROOFS,
    RECALL,
    SYSTEM,
    UNDECIDED,
    N,
    false_pass_column,
    shown_if,
)
from judge_lib.reports.study.systems import Study, System
from judge_lib.reports.study.wording import MAX_NAMED, interval_note, name_list, proofs_and_problems
from judge_lib.text import counted

ON_SCREEN = 10  # ranked systems
_BEHIND = Column("behind", "Points behind", ".1f", interval=True)


def in_printed_order(ranking: Ranking, users: Collection[str]) -> list[RankedSystem]:
    """Return a ranking's places, with the best few of the user's own systems on top."""
    own = [place for place in ranking.places if place.name in users][:MAX_NAMED]
    return [*own, *(place for place in ranking.places if place not in own)]


def ranking_table(ranking: Ranking, number: int, users: Collection[str]) -> Table:
    """Show a ranking, above the panels that nobody ran and the rules that read no proof."""
    name = "ranking" if number == 1 else f"ranking_{number}"
    rows = [_row(place) for place in in_printed_order(ranking, users)]
    footer = [_row(place) for place in (*ranking.panel_places, *ranking.blind_places)]
    systems = set(ranking.names)

    def cases(row: Row) -> dict[str, str]:
        filters = {"judge": row["system"], "kind": "false pass", name: "only"}
        return filters if row["system"] in systems else {}

    has_gaps = any(row["behind_low"] is not None for row in (*rows, *footer))
    has_costs = any(row["cost"] is not None for row in rows)
    columns = [
        Column("rank", "#", "int", placeholder=""),
        SYSTEM,
        AGREEMENT,
        CI,
        *shown_if(has_gaps, replace(_BEHIND, placeholder="")),
        replace(false_pass_column([*rows, *footer]), link=cases),
        RECALL,
        *shown_if(has_costs, COST),
    ]
    study = ranking.study
    covered = proofs_and_problems(len(study.ids), ranking.leader.measured.problems)
    title = f"Agreement with the humans on {covered}; they failed {study.human.count(False):,}"
    if number > 1:
        title += f" (ranking {number})"
    caption = " ".join(_ranking_caption(ranking))
    return Table(name, title, caption, columns, rows, ON_SCREEN, footer)


def _row(place: RankedSystem) -> Row:
    points = None
    if place.behind:
        points = 100 * place.behind.low, 100 * place.behind.high
    gap = {**interval_cells("behind", points), "compared": place.compared}
    return {"rank": place.rank, **place.measured.as_row(), **gap}


def _ranking_caption(ranking: Ranking) -> Iterator[str]:
    measured = [place.measured for place in ranking.places]
    yield interval_note(ranking.study)
    yield from _on_points_behind(ranking)
    if bounds := ranking.leader.bounds:
        left_out = counted(bounds.graded - len(ranking.study.ids), "proof")
        yield (
            f"The ranking leaves out {left_out} that some system left undecided. That could move "
            f"an agreement by up to {100 * max(map(_sway, ranking.places)):.1f} points, but could "
            "not overturn a difference that is shown."
        )
    if any(each.runs > 1 for each in measured):
        yield "Repeats are averaged, so a count can be a fraction; cost is one run's."
    if any(each.spend.cost and each.spend.calls_without_cost for each in measured):
        yield "Cost leaves out the calls that have no recorded price."
    panels_of: dict[str, list[str]] = {}
    for system in (*ranking.study.systems, *ranking.unranked_panels):
        if system.is_simulated:
            members = name_list([member.name for member in system.members])
            panels_of.setdefault(members, []).append(system.name)
    if panels_of:
        formed = [
            f"{name_list(sorted(names))}, of {members}" for members, names in panels_of.items()
        ]
        yield f"Nobody ran these panels, which are replayed: {'; '.join(sorted(formed))}."


def _on_points_behind(ranking: Ranking) -> Iterator[str]:
    """Say where the ranges of points behind rest on more than the rest of the table does."""
    lines = (*ranking.places, *ranking.panel_places, *ranking.blind_places)
    most_compared = max(place.compared or 0 for place in lines)
    if most_compared > len(ranking.study.ids):
        yield f"Points behind use all the proofs shared with the leader, up to {most_compared:,}."
    rivals = [place for place in ranking.places if place.behind]
    if len(rivals) > 1:
        yield "Points behind are corrected for comparing many systems."


def _sway(place: RankedSystem) -> float:
    """Return how far the undecided proofs could move a system's printed agreement."""
    if not place.bounds:
        return 0.0
    printed = place.measured.accuracy.pass_agree or 0
    return max(printed - place.bounds.least, place.bounds.most - printed)


def ranking_figure(ranking: Ranking) -> Forest:
    """Draw a ranking."""
    rows = [place.measured.as_row() for place in ranking.places]
    bars = [
        Bar(
            row["system"],
            row["pass_agree"],
            row["ci_low"],
            row["ci_high"],
            AGREEMENT.format_cell(row),
        )
        for row in rows
    ]
    covered = proofs_and_problems(len(ranking.study.ids), ranking.leader.measured.problems)
    caption = f"On {covered}. {interval_note(ranking.study)} The dotted line is the leader's."
    axis = "agreement with the humans on pass or fail"
    return Forest("ranking", "The ranking, drawn", caption, axis, bars, bars[0].value)


def undecided_table(places: Sequence[RankedSystem]) -> Table:
    """Show what the proofs that a ranking left out could do to each system's agreement."""
    rows = [{"system": place.name, **asdict(place.bounds)} for place in places if place.bounds]
    columns = [
        SYSTEM,
        Column("graded", "Graded", "int"),
        Column("undecided", "Undecided", "int"),
        Column("least", "Agreement if all wrong"),
        Column("most", "If all right"),
    ]
    caption = "The range of each agreement on all the graded proofs that every system was given."
    return Table("undecided", "With the undecided proofs", caption, columns, rows, preview_rows=1)


def system_row(study: Study, system: System) -> Row:
    """Return every figure of a system, on all the proofs that it was given."""
    worst = measures.worst_problem(study, system)
    return {
        **measures.measure(study, system).as_row(),
        **asdict(measures.score_metrics(study, system)),
        "worst_problem": worst.problem if worst else None,
        "false_pass_on_worst": worst.false_passes if worst else None,
    }


def false_pass_table(study: Study, rows: Sequence[Row]) -> Table:
    """Show the false passes in the rows of `system_row`."""

    def cases(row: Row) -> dict[str, str]:
        return {"judge": row["system"], "kind": "false pass", "problem": row["worst_problem"]}

    columns = [
        SYSTEM,
        replace(N, optional=True),
        false_pass_column(rows),
        Column("false_pass_rate", "Rate"),
        replace(CI, key="false_pass"),
        text_column("worst_problem", "Worst problem"),
        Column("false_pass_on_worst", "False passes there", "g", link=cases),
    ]
    caption = (
        "Each system is measured on the n proofs that it decided and a human graded. A false pass "
        "is one that the human failed and the system passed. The rate is their share of those that "
        f"the human failed. {interval_note(study)}"
    )
    return Table("false_passes", "False passes", caption, columns, rows)


def metrics_table(rows: Sequence[Row]) -> Table:
    """Show every metric in the rows of `system_row`."""
    columns = [
        SYSTEM,
        N,
        UNDECIDED,
        AGREEMENT,
        CI,
        Column("precision", "Precision"),
        RECALL,
        Column("f1", "F1", optional=True),
        Column("kappa", "Kappa"),
        Column("mae", "Mean error", ".2f"),
        Column("spearman", "Spearman"),
    ]
    caption = (
        "Each system is measured on the n proofs that it decided and a human graded, over all its "
        "runs. Kappa is Cohen's, on pass or fail. The mean error is absolute, in points out of 7."
    )
    return Table("metrics", "Every metric", caption, columns, rows)


def pass_rate_table(study: Study, rows: Sequence[Row]) -> Table:
    """Show the share of its proofs that each system passed."""
    has_undecided = any(row["undecided"] for row in rows)
    columns = [
        SYSTEM,
        PROOFS,
        *shown_if(any(row["problems"] for row in rows), PROBLEMS),
        PASS_RATE,
        PASS_RATE_CI,
        *shown_if(has_undecided, UNDECIDED, AT_MOST),
        *shown_if(any(row["cost"] is not None for row in rows), COST),
    ]
    caption = f"The share of all its proofs that each system passed. {interval_note(study)}"
    if has_undecided:
        caption += (
            " An undecided proof counts as not passed. At most is the rate if they all passed, "
            "which the interval covers too."
        )
    return Table("pass_rates", "The judges' pass rates", caption, columns, rows)
