"""The two default reports on judges: their ranking, and without human grades their pass rates."""

from collections.abc import Iterable, Iterator, Sequence

from judge_lib.presets import ALL_THREE, PAIR
from judge_lib.render.figure import Bar, Figure, Forest, Point, Scatter
from judge_lib.render.table import Column, Row, Table, interval_cells, percent
from judge_lib.reports.bars import percent_bar
from judge_lib.reports.columns import (
    COST,
    PROBLEMS,
    PROOFS,
    SYSTEM,
    UNDECIDED,
    percent_column,
    shown_if,
    with_interval,
)
from judge_lib.reports.judges import findings
from judge_lib.reports.judges.measures import SystemMetrics, accuracy, measure
from judge_lib.reports.judges.ranking import RankedSystem, Ranking
from judge_lib.reports.screen import Report
from judge_lib.reports.study.loading import is_paper_folder, own_systems
from judge_lib.reports.study.systems import Study, System, deciding_systems
from judge_lib.reports.study.wording import (
    grades_name,
    interval_note,
    name_list,
    pass_note,
    proofs_and_problems,
    runs_note,
    simulated_panel_notes,
    subtitle,
)
from judge_lib.stats.consensus import PASS_MARK
from judge_lib.text import counted

ROWS_ON_SCREEN = 9
_MAX_DRAWN = 26  # More names than this do not fit in a scatter plot.
_TOO_FEW_GRADES = (
    "Most of these proofs have no human grade. --all ranks the judges on the graded ones."
)
_MORE_ON_ONE_SYSTEM = "--all for every table, --html FILE for the proofs"
_MORE = f"--baseline NAME to compare with one system, {_MORE_ON_ONE_SYSTEM}"


def ranking_screen(study: Study, ranking: Ranking, sampled: int) -> Report:
    """Return the report on a ranking. `sampled` of the human grades are a random sample."""
    correct = ranking.study.human.count(True)
    return Report(
        title=f"Judges vs {grades_name(study)}",
        subtitle=f"{subtitle(ranking.study, f'{correct:,} correct')} Rates in %.",
        table=ranking_table(ranking, "ranking"),
        findings=findings.ranking_findings(study, ranking),
        warnings=[
            *findings.coverage_warnings(study, ranking),
            *findings.partial_grading_notes(study, sampled),
        ],
        notes=[*_ranking_notes(ranking), *_table_1_notes(ranking)],
        more=_MORE,
        figures=list(_ranking_figures(ranking)),
    )


def ranking_table(ranking: Ranking, name: str) -> Table:
    """Return a ranking's table. Its footer has the unranked panels and the constant rule."""
    rows = [_row(row) for row in ranking.ranked]
    footer = [_row(row) for row in (*ranking.panel_rows, ranking.constant) if row]
    post_hoc = post_hoc_panels(ranking.systems)

    def errors_column(key: str, heading: str, kind: str) -> Column:
        """Return a column of rates, which on the page link to the errors that lower them."""

        def link(row: Row) -> dict[str, str]:
            filters = {"judge": row["system"], "kind": kind, name: "only"}
            return filters if row["system"] in ranking.names else {}

        return Column(key, heading, ".1%", link=link)

    has_differences = any(row["vs_best"] is not None for row in (*rows, *footer))
    has_costs = any(row["cost"] is not None for row in rows)
    has_repeats = any(row["runs"] > 1 for row in rows)
    columns = [
        Column("rank", "#", "int", placeholder=""),
        Column("system", "System", "text", marker=lambda row: "*" * (row["system"] in post_hoc)),
        *with_interval("pass_agree", "Agreement", "ci"),
        *shown_if(has_differences, *with_interval("vs_best", "vs best", signed=True)),
        Column("behind", "Points behind", interval=True, hidden=True),
        Column("false_pass", "False passes", hidden=True),
        errors_column("precision", "Precision", "false pass"),
        errors_column("recall", "Recall", "false fail"),
        *shown_if(has_costs, COST),
        *shown_if(has_repeats, Column("runs", "Runs", "int", optional=True)),
    ]
    title = f"Agreement with {grades_name(ranking.study)} on {_proofs(ranking)}"
    caption = " ".join(["Rates are in %.", pass_note(ranking.study), *_ranking_notes(ranking)])
    return Table(name, title, caption, columns, rows, ROWS_ON_SCREEN, footer)


def _row(row: RankedSystem) -> Row:
    test = row.vs_best
    points_behind = (-100 * test.interval.high, -100 * test.interval.low) if test else None
    return {
        "rank": row.rank,
        **row.metrics.as_row(),
        "vs_best": test.difference if test else None,
        **interval_cells("vs_best", test.interval if test else None),
        **interval_cells("behind", points_behind),
        "compared": test.n if test else None,
    }


def _proofs(ranking: Ranking) -> str:
    return proofs_and_problems(len(ranking.study.ids), ranking.best.metrics.problems)


def post_hoc_panels(systems: Iterable[System]) -> list[str]:
    """Return the names of the panels that the paper chose after seeing these very scores."""
    return [
        system.name
        for system in systems
        if system.base_name in (ALL_THREE, PAIR) and is_paper_folder(system.folders[0])
    ]


def post_hoc_note(panels: Sequence[str]) -> str:
    """Return the caution on `post_hoc_panels`, for where no asterisk marks them."""
    return f"Chosen after seeing these data, so scores are optimistic: {name_list(panels)}."


def _ranking_notes(ranking: Ranking) -> Iterator[str]:
    if post_hoc_panels(ranking.systems):
        yield "* Panel chosen after seeing these data, so its score is optimistic."
    yield from simulated_panel_notes(ranking.systems)
    corrected = " and Holm-corrected" if len(ranking.ranked) > 2 else ""
    undecided = ", and cover any outcome of undecided proofs" if ranking.bounds else ""
    sentences = [
        interval_note(ranking.study),
        f"Differences are paired{corrected}{undecided}.",
        runs_note(ranking.systems),
        _cost_note(ranking),
    ]
    yield " ".join(filter(None, sentences))


def _cost_note(ranking: Ranking) -> str:
    spent = [row.metrics.spend for row in ranking.ranked if row.metrics.spend.cost is not None]
    if not spent:
        return ""
    note = f"Cost is for one run on {counted(len(ranking.study.ids), 'proof')}"
    if any(system.is_simulated for system in ranking.systems):
        note += ", with early stopping in panels"
    if any(each.calls_without_cost for each in spent):
        note += ", and omits calls of unknown cost"
    return f"{note}."


def _table_1_notes(ranking: Ranking) -> Iterator[str]:
    """Yield why the order is not that of the paper's Table 1, if the data are that table's."""
    study = ranking.study
    is_validation = set(study.label("sample")) == {"validation"}
    is_table_1 = is_validation and study.pass_mark == PASS_MARK and not own_systems(study)
    judges = [system for system in study.systems if not system.members]
    if not is_table_1 or not any(judge.repeats for judge in judges):
        return

    def first_run_agreement(judge: System) -> float:
        return accuracy(study, judge.first_run).pass_agree or 0

    best = max(judges, key=first_run_agreement)
    yield (
        f"The paper's Table 1 has only the first runs, in which {best.name} was the best judge "
        f"({percent(first_run_agreement(best))})."
    )


def _ranking_figures(ranking: Ranking) -> Iterator[Figure]:
    bars = [_agreement_bar(row) for row in ranking.ranked]
    if ranking.constant:
        bars.append(_agreement_bar(ranking.constant)._replace(muted=True))
    caption = f"Agreement on pass or fail, on {_proofs(ranking)}. {interval_note(ranking.study)}"
    if panels := post_hoc_panels(ranking.study.systems):
        caption += f" {post_hoc_note(panels)}"
    agreement = f"Agreement with {grades_name(ranking.study)}"
    axis = f"{agreement} (%)"
    yield Forest("ranking", agreement, caption, axis, bars)

    points = []
    for row, system, bar in zip(ranking.ranked, ranking.study.systems, bars, strict=False):
        if cost := row.metrics.spend.cost:
            group = "Panel" if system.members else "Judge"
            points.append(Point(row.name, cost, bar.value, (bar.low, bar.high), group))
    if points:
        cost_axis = f"Cost per {len(ranking.study.ids):,} proofs (US$, log scale)"
        title = "Agreement against cost"
        drawn = points[:_MAX_DRAWN]
        yield Scatter("cost", title, caption, cost_axis, axis, drawn, log_x=True)


def _agreement_bar(row: RankedSystem) -> Bar:
    return percent_bar(row.name, row.agreement, row.metrics.agreement_interval or (0, 1))


def pass_rate_screen(study: Study) -> Report:
    """Return the report on each system's pass rate, which needs no human grades."""
    deciding = deciding_systems(own_systems(study) or study.systems)
    others = [system for system in study.systems if system not in deciding]
    metrics = _by_pass_rate(study, deciding) + _by_pass_rate(study, others)
    rows = [each.as_row() for each in metrics]
    graded = len(study.graded_rows)
    has_few_grades = 0 < graded < len(study.ids) / 2
    return Report(
        title="Pass rates by judge",
        subtitle=f"{subtitle(study, f'{graded:,} human-graded')} Rates in %.",
        table=pass_rate_table(study, rows),
        findings=findings.pass_rate_findings(metrics[: len(deciding)]),
        warnings=[_TOO_FEW_GRADES] if has_few_grades else [],
        notes=[*simulated_panel_notes(study.systems), *_pass_rate_notes(study, rows)],
        more=_MORE if len(study.systems) > 1 else _MORE_ON_ONE_SYSTEM,
        figures=[_pass_rate_figure(study, metrics)],
    )


def _by_pass_rate(study: Study, systems: list[System]) -> list[SystemMetrics]:
    metrics = [measure(study, system) for system in systems]
    return sorted(metrics, key=lambda each: -(each.pass_rate.rate or 0))


def pass_rate_table(study: Study, rows: Sequence[Row]) -> Table:
    """Return the table of the share of its proofs that each system passed."""
    has_undecided = any(row["undecided"] for row in rows)
    columns = [
        SYSTEM,
        PROOFS,
        *shown_if(any(row["problems"] for row in rows), PROBLEMS),
        *with_interval("pass_rate", "Pass rate"),
        *shown_if(has_undecided, UNDECIDED, percent_column("pass_rate_at_most", "At most")),
        *shown_if(any(row["cost"] is not None for row in rows), COST),
    ]
    caption = " ".join(["Rates are in %.", pass_note(study), *_pass_rate_notes(study, rows)])
    return Table("pass_rates", "Pass rate of each system", caption, columns, rows, ROWS_ON_SCREEN)


def _pass_rate_notes(study: Study, rows: Sequence[Row]) -> Iterator[str]:
    yield f"{interval_note(study)} {runs_note(study.systems)}".strip()
    if any(row["undecided"] for row in rows):
        yield 'Undecided proofs count as failed, but as passed in "At most". The CI covers both.'


def _pass_rate_figure(study: Study, metrics: list[SystemMetrics]) -> Forest:
    bars = []
    for each in metrics:
        counts = each.pass_rate
        bars.append(percent_bar(each.name, counts.rate or 0, counts.interval or (0, 1)))
    caption = f"The share of its proofs that each system passed. {interval_note(study)}"
    return Forest("pass_rates", "Pass rate of each system", caption, "Pass rate (%)", bars)
