"""The statistics that the paper's referee asked for: the general analyses, on the paper's runs."""

from collections.abc import Sequence
from itertools import combinations

from judge_lib.analysis import accuracy, costs, pairs, repeats, rules
from judge_lib.analysis.graded import Graded
from judge_lib.analysis.systems import System
from judge_lib.paper import runs
from judge_lib.paper.runs import Paper
from judge_lib.paper.support import runs_on
from judge_lib.render.table import Table

Tables = Sequence[Table | None]


def _systems(paper: Paper, names: Sequence[str], sample: str = "validation") -> list[System]:
    return paper.available(lambda name: paper.system(name, sample), names)


def each_system(paper: Paper) -> Tables:
    tables = []
    for name, title, sample, systems in (
        (
            "validation",
            "validation sample",
            "validation",
            (*runs.VALIDATION_SYSTEMS, runs.ALL_THREE),
        ),
        ("full", "full benchmark", "all", runs.FULL_SYSTEMS),
    ):
        measured = [accuracy.measure(s, paper.truth) for s in _systems(paper, systems, sample)]
        if rows := accuracy.by_agreement(measured):
            tables += [
                accuracy.ranking_table(f"intervals_{name}", f"Intervals by problem, {title}", rows),
                accuracy.metrics_table(f"metrics_{name}", f"Further metrics, {title}", rows),
                accuracy.false_pass_table(f"false_passes_{name}", f"False passes, {title}", rows),
            ]
    return tables


def cheap_against_frontier(paper: Paper) -> Tables:
    cheap, frontier = _systems(paper, runs.CHEAP), _systems(paper, runs.FRONTIER)
    rows = pairs.compare([(a, b) for a in cheap for b in frontier], paper.truth)
    if not rows:
        return []
    family, graded = "each cheap judge against each frontier model", Graded(paper.truth)
    lead = [(a, b) for a in frontier for b in cheap]
    return [
        pairs.difference_table(
            "differences", "Cheap against frontier: do they differ?", rows, family
        ),
        pairs.margin_table(
            "margin", "Cheap against frontier: within a margin?", rows, pairs.MARGIN
        ),
        graded.own_table(
            "graded", "Spearman, kappa and error, validation sample", cheap + frontier
        ),
        graded.paired_table("graded_differences", "Frontier minus cheap, validation sample", lead),
    ]


def panel_against_others(paper: Paper) -> Tables:
    panel, others = paper.system(runs.ALL_THREE), _systems(paper, runs.VALIDATION_SYSTEMS)
    rows = pairs.compare([(panel, other) for other in others], paper.truth)
    title = "All-three-pass against Table 1's systems, validation sample"
    family = "the panel, which was chosen after the fact, against each system"
    return [pairs.difference_table("panel_against_others", title, rows, family)] if rows else []


def rules_and_costs(paper: Paper) -> Tables:
    systems = _systems(paper, runs.FULL_SYSTEMS, "all")
    trio = [paper.system(judge, "all") for judge in runs.CHEAP]
    rows = pairs.compare(combinations(systems, 2), paper.truth)
    title, family = "Table 2's systems: do they differ?", "every pair in Table 2"
    return [
        pairs.difference_table("differences_full", title, rows, family) if rows else None,
        rules.selection_table("rule_selection", trio, paper.truth),
        costs.replay_table("cost_replay", trio, paper.truth),
    ]


def across_repeats(paper: Paper) -> Tables:
    repeated = paper.available(paper.runs, runs.REPEATED_SYSTEMS)
    return [
        repeats.consistency_table(repeated, paper.truth),
        repeats.lucky_pass_table(repeated, paper.truth),
    ]


def self_against_panel(paper: Paper) -> Tables:
    panels = [
        panel.named(f"{runs.ALL_THREE} {run}")
        for run, panel in zip(runs.RUNS, paper.runs(runs.ALL_THREE), strict=True)
    ]
    own = [paper.self_consensus(judge, 3) for judge in runs.CHEAP]
    rows = pairs.compare([(a, b) for a in own for b in panels], paper.truth)
    title = "Self-all-3 against all-three-pass, validation sample"
    family = "each judge against each run of the panel; only orig shares no call with self-all-3"
    return [pairs.difference_table("self_against_panel", title, rows, family)] if rows else []


def failed_calls(paper: Paper) -> Tables:
    judges = [judge.named(" ".join(key)) for key, judge in runs_on(paper, "all").items()]
    rows = [accuracy.failures(judge, paper.truth) for judge in judges]
    return [accuracy.failure_table("failures", "Failed calls in every run", rows)]


REFEREE = (
    each_system,
    cheap_against_frontier,
    panel_against_others,
    rules_and_costs,
    across_repeats,
    self_against_panel,
    failed_calls,
)
