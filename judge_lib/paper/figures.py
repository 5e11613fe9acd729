"""The paper's Figures 1 to 5, drawn from the cells of its tables."""

from collections.abc import Callable

from judge_lib.analysis.accuracy import n_of
from judge_lib.paper import runs
from judge_lib.paper.tables import PaperTable
from judge_lib.render.figure import Bar, Contour, Forest, Point, Scatter
from judge_lib.render.table import show

Tables = Callable[[int], PaperTable]
_AGREEMENT = "pass/fail agreement with the humans"


def _ranked(table: PaperTable, names: tuple[str, ...] = ()) -> list[str]:
    return sorted(names or table.cells, key=lambda name: -table.value(name, "pass_agree"))


def _bar(table: PaperTable, name: str, note: str, group: str = "") -> Bar:
    value, low, high = (table.value(name, metric) for metric in ("pass_agree", "ci_low", "ci_high"))
    return Bar(name, value, low, high, f"{show(value)}  {note}", group)


def _n(table: PaperTable) -> str:
    return n_of([table.value(name, "n") for name in table.cells])


def figure1(tables: Tables) -> Forest:
    table = tables(1)

    def cost(name: str) -> str:
        dollars = show(table.cells[name]["cost_per_200"].value, "usd")
        return f"[{dollars}]" if name in runs.FRONTIER else f"{dollars:>7}"

    bars = [_bar(table, name, cost(name)) for name in _ranked(table)]
    caption = (
        f"Validation sample, {_n(table)}: the estimate (*) in its 95% bootstrap interval, then its "
        "value and the cost of 200 gradings, boxed for the frontier models. The dotted line is the "
        "leader's estimate."
    )
    title = "Figure 1. Agreement and cost"
    return Forest("figure1_forest", title, caption, _AGREEMENT, bars, bars[0].value)


def figure2(tables: Tables) -> Forest:
    bars = [
        _bar(table, name, "" if place else "leads", f"{sample}, {_n(table)}")
        for sample, table in (("Validation sample", tables(1)), ("Full benchmark", tables(2)))
        for place, name in enumerate(_ranked(table, runs.CHEAP))
    ]
    caption = (
        "The cheap judges, best first on each sample: the estimate (*) in its 95% bootstrap "
        "interval."
    )
    title = "Figure 2. The leading judge, from the sample to the full benchmark"
    return Forest("figure2_leader_flip", title, caption, _AGREEMENT, bars)


def _iso_f1(f1: float) -> Contour:
    return Contour(f"F1={f1:.2f}", lambda r: f1 * r / (2 * r - f1) if 2 * r > f1 else None)


def figure3(tables: Tables) -> Scatter:
    table = tables(2)
    points = [Point(s, table.value(s, "recall"), table.value(s, "precision")) for s in table.cells]
    caption = f"Full benchmark, {_n(table)}. The dotted curves join points of equal F1."
    title = "Figure 3. Precision against recall for each rule"
    contours = [_iso_f1(f1) for f1 in (0.75, 0.80, 0.85)]
    return Scatter(
        "figure3_precision_recall", title, caption, "recall", "precision", points, contours
    )


def figure4(tables: Tables) -> Forest:
    table = tables(3)

    def bar(name: str) -> Bar:
        mean, std = table.value(name, "mean"), table.value(name, "std")
        single = [(key, table.value(name, run)) for key, run in zip("o123", runs.RUNS, strict=True)]
        return Bar(name, mean, mean - std, mean + std, f"{show(mean)} +/- {show(std)}", runs=single)

    bars = sorted(map(bar, table.cells), key=lambda bar: -bar.value)
    caption = (
        f"Validation sample, {_n(tables(1))}: the mean (*) of four runs, with one standard "
        "deviation either side. Under it are the runs: o is the original, and 1, 2 and 3 the "
        "replicates."
    )
    return Forest("figure4_runs", "Figure 4. Run-to-run variation", caption, _AGREEMENT, bars)


def figure5(tables: Tables) -> Scatter:
    table = tables(1)
    points = [
        Point(
            f"{name} ({'frontier' if name in runs.FRONTIER else 'cheap'})",
            table.value(name, "pass_agree"),
            table.value(name, "spearman"),
        )
        for name in table.cells
        if name not in runs.PANELS
    ]
    caption = (
        f"Validation sample, {_n(table)}. Spearman is the rank correlation with the human score."
    )
    title = "Figure 5. Agreement against Spearman"
    return Scatter("figure5_spearman", title, caption, _AGREEMENT, "Spearman", points)


FIGURES: dict[int, Callable[[Tables], Forest | Scatter]] = {
    1: figure1,
    2: figure2,
    3: figure3,
    4: figure4,
    5: figure5,
}
