"""The paper's Figures 1 to 5, drawn from the cells of Tables 1 to 4."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from judge_lib.paper.systems import RUNS
from judge_lib.paper.tables import sample_size_text, sorted_by_agreement
from judge_lib.presets import CHEAP, FRONTIER
from judge_lib.render.figure import AsciiFigure, Bar, Contour, Forest, Point, Scatter
from judge_lib.render.table import Row, Table, format_value

_AGREEMENT = "pass/fail agreement with the humans"
_RUN_MARKS = dict(zip(RUNS, "o123", strict=True))


def _bar(row: Row, note: str, group: str = "") -> Bar:
    agreement = row["pass_agree"]
    label = f"{format_value(agreement)}  {note}"
    return Bar(row["system"], agreement, row["ci_low"], row["ci_high"], label, group)


def _agreement_and_cost(table: Table) -> Forest:
    bars = []
    for row in table.rows:
        dollars = format_value(row["cost_per_200"], "usd")
        cost = f"[{dollars}]" if row["system"] in FRONTIER else f"{dollars:>7}"
        bars.append(_bar(row, cost))
    leader = bars[0].value if bars else None
    title = "Figure 1. Agreement and cost"
    caption = (
        f"Validation sample, {sample_size_text(table.rows)}: the estimate (*) in its 95% "
        "bootstrap interval, then its value and the cost of 200 gradings, boxed for the frontier "
        "models. The dotted line is the leader's estimate."
    )
    return Forest("figure1_forest", title, caption, _AGREEMENT, bars, leader)


def _leaders(validation: Table, full: Table) -> Forest:
    bars = []
    for sample, table in (("Validation sample", validation), ("Full benchmark", full)):
        rows = sorted_by_agreement(row for row in table.rows if row["system"] in CHEAP)
        group = f"{sample}, {sample_size_text(rows)}"
        for row in rows:
            note = "leads" if row is rows[0] else ""
            bars.append(_bar(row, note, group))
    title = "Figure 2. The leading judge, from the sample to the full benchmark"
    caption = (
        "The cheap judges, best first on each sample: the estimate (*) in its 95% bootstrap "
        "interval."
    )
    return Forest("figure2_leader_flip", title, caption, _AGREEMENT, bars)


def _iso_f1_contour(f1: float) -> Contour:
    """Return the curve of one F1, by solving F1 = 2 p r / (p + r) for the precision p."""

    def precision_at(recall: float) -> float | None:
        if 2 * recall <= f1:
            return None
        return f1 * recall / (2 * recall - f1)

    return Contour(f"F1={f1:.2f}", precision_at)


def _precision_and_recall(table: Table) -> Scatter:
    rows = [row for row in table.rows if None not in (row["recall"], row["precision"])]
    points = [Point(row["system"], row["recall"], row["precision"]) for row in rows]
    contours = [_iso_f1_contour(f1) for f1 in (0.75, 0.80, 0.85)]
    name = "figure3_precision_recall"
    title = "Figure 3. Precision against recall for each rule"
    size = sample_size_text(rows)
    caption = f"Full benchmark, {size}. The dotted curves join points of equal F1."
    return Scatter(name, title, caption, "recall", "precision", points, contours)


def _runs(table: Table) -> Forest:
    rows = [row for row in table.rows if "mean" in row]
    rows.sort(key=lambda row: -row["mean"])
    bars = []
    for row in rows:
        mean = row["mean"]
        std = row["std"]
        runs = [(mark, row[run]) for run, mark in _RUN_MARKS.items()]
        note = f"{format_value(mean)} +/- {format_value(std)}"
        bars.append(Bar(row["system"], mean, mean - std, mean + std, note, runs=runs))
    caption = (
        f"Validation sample, {sample_size_text(table.rows)}: the mean (*) of four runs, with one "
        "standard deviation either side. Under it are the runs: o is the original, and 1, 2 and 3 "
        "the replicates."
    )
    return Forest("figure4_runs", "Figure 4. Run-to-run variation", caption, _AGREEMENT, bars)


def _agreement_and_spearman(table: Table) -> Scatter:
    points = []
    for row in table.rows:
        if row["spearman"] is not None:
            tier = "frontier" if row["system"] in FRONTIER else "cheap"
            points.append(Point(f"{row['system']} ({tier})", row["pass_agree"], row["spearman"]))
    title = "Figure 5. Agreement against Spearman"
    caption = (
        f"Validation sample, {sample_size_text(table.rows)}. Spearman is the rank correlation "
        "with the human score."
    )
    return Scatter("figure5_spearman", title, caption, _AGREEMENT, "Spearman", points)


class FigureSpec(NamedTuple):
    """How a figure is drawn, and the numbers of the tables that it is drawn from."""

    draw: Callable[..., AsciiFigure]
    tables: list[int]


FIGURES = {
    1: FigureSpec(_agreement_and_cost, tables=[1]),
    2: FigureSpec(_leaders, tables=[1, 2]),
    3: FigureSpec(_precision_and_recall, tables=[2]),
    4: FigureSpec(_runs, tables=[3]),
    5: FigureSpec(_agreement_and_spearman, tables=[1]),
}


def make_figure(tables: Mapping[int, Table], number: int) -> AsciiFigure | None:
    """Return a figure, or None if the numbered tables give it nothing to draw."""
    spec = FIGURES[number]
    sources = [tables[source] for source in spec.tables]
    figure = spec.draw(*sources)
    marks = figure.bars if isinstance(figure, Forest) else figure.points
    return figure if marks else None
