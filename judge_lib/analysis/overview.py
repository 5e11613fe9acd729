"""The report on any scores: which judge to trust, and then the detail."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from judge_lib.analysis import accuracy, breakdown, costs, pairs, repeats, rules
from judge_lib.analysis.findings import findings, notes
from judge_lib.analysis.graded import Graded
from judge_lib.analysis.study import Study
from judge_lib.analysis.systems import System, Truth
from judge_lib.render.figure import Figure
from judge_lib.render.table import Row, Table

KEPT_SHARE = 0.6  # of its first judge's instances, that a ranking must keep as others join it
MAX_RANKINGS = 5
MAX_JUDGES_IN_ALL_PAIRS = 6


@dataclass(frozen=True)
class Report:
    findings: list[str]
    parts: list[Table | Figure]
    systems: Sequence[Row]
    pairs: Sequence[Row]

    @property
    def tables(self) -> list[Table]:
        return [part for part in self.parts if isinstance(part, Table)]

    @property
    def figures(self) -> list[Figure]:
        return [part for part in self.parts if not isinstance(part, Table)]

    def as_json(self) -> dict[str, Any]:
        return {
            "findings": self.findings,
            "systems": {row["system"]: row for row in self.systems},
            "pairs": self.pairs,
            "tables": {t.name: {"caption": t.caption, "rows": t.rows} for t in self.tables},
        }


def build_report(study: Study, margin: float = pairs.MARGIN, by: str | None = None) -> Report:
    truth, systems = study.truth, study.systems
    column = breakdown.find_column(truth, by) if by else None
    measured = {system: accuracy.measure(system, truth) for system in systems}
    groups = _cohorts(systems, truth)
    rankings = [
        accuracy.by_agreement([measured.get(s) or accuracy.measure(s, truth) for s in group])
        for group in groups
    ]
    rank = [row["system"] for row in [*(r for rows in rankings for r in rows), *measured.values()]]
    systems.sort(key=lambda system: rank.index(system.name))
    own = [measured[system] for system in systems]
    every_pair = [(lower, higher) for higher, lower in combinations(systems, 2)]
    compared = pairs.compare(every_pair, truth, margin)

    parts: list[Table | Figure | None] = []
    for number, ranking in enumerate(rankings, 1):
        name = "ranking" if number == 1 else f"ranking_{number}"
        title = "Ranking" if number == 1 else f"Ranking on another set of {ranking[0]['n']:,}"
        parts += [accuracy.ranking_table(name, title, ranking)]
        parts += [accuracy.ranking_figure(name, f"{title}, drawn", ranking)] if number == 1 else []
    if column == "solver":
        parts.append(breakdown.solver_table(systems, truth))
    if column:
        parts.append(breakdown.breakdown_table(column, systems, truth))
    if rankings:
        parts += _against_humans(systems, own, compared, truth, margin)
    parts.append(accuracy.pass_rate_table("pass_rates", "Pass rates and cost", own))
    if not rankings:
        parts.append(pairs.between_judges_table(every_pair))
    failures = [accuracy.failures(system, truth) for system in systems if not system.members]
    parts.append(accuracy.failure_table("failures", "Failed calls", failures))
    if repeated := [list(e.runs.values()) for e in study.entries if len(e.runs) > 1]:
        parts += [
            repeats.consistency_table(repeated, truth),
            repeats.lucky_pass_table(repeated, truth),
        ]
    if judges := [system for system in groups[0] if not system.members] if groups else []:
        replay = costs.replay_table("cost_replay", judges, truth)
        parts += [rules.selection_table("rule_selection", judges, truth), replay]
        parts += [replay and costs.replay_figure(replay)]

    shown = [part for part in parts if part and (not isinstance(part, Table) or part.rows)]
    lead = findings(rankings[0] if rankings else [], compared, shown, margin) + notes(study, own)
    ranked = {row["system"] for row in rankings[0]} if rankings else set(rank)
    if apart := [system.name for system in systems if system.name not in ranked]:
        lead.append(f"Not in that ranking, since they cover other instances: {', '.join(apart)}.")
    return Report(lead, shown, own, compared)


def _against_humans(
    systems: Sequence[System],
    own: Sequence[Row],
    compared: Sequence[Row],
    truth: Truth,
    margin: float,
) -> list[Table]:
    tables = [accuracy.false_pass_table("false_passes", "False passes", own)]
    if compared:
        family = "every pair of systems with instances in common"
        tables += [
            pairs.difference_table("differences", "Do they differ?", compared, family),
            pairs.margin_table("margin", "Is one within the margin of another?", compared, margin),
        ]
    judges, graded = [system for system in systems if system.scores], Graded(truth)
    judge_pairs = [(lower, higher) for higher, lower in combinations(judges, 2)]
    title = "Differences in Spearman, kappa and error"
    if len(judges) > MAX_JUDGES_IN_ALL_PAIRS:
        judge_pairs, title = judge_pairs[: len(judges) - 1], f"{title}, against the leading judge"
    return [
        *tables,
        accuracy.metrics_table("metrics", "Every metric", own),
        graded.own_table("graded", "Spearman, kappa and error", judges),
        graded.paired_table("graded_differences", title, judge_pairs),
    ]


def _cohorts(systems: Sequence[System], truth: Truth) -> list[list[System]]:
    """Groups of systems, each cut to the instances that all of its members decided.

    A system that covers more than others is ranked with them too, on their instances. The
    largest group, by systems and by instances, comes first.
    """
    covered = {system: system.decisions.keys() & truth.passes.keys() for system in systems}
    widest_first = sorted(systems, key=lambda system: -len(covered[system]))
    cohorts: list[tuple[set[System], set[int]]] = []
    for anchor in widest_first:
        if covered[anchor] and not any(anchor in members for members, _ in cohorts):
            members, shared = set[System](), covered[anchor]
            for system in widest_first:
                if len(kept := shared & covered[system]) >= KEPT_SHARE * len(covered[anchor]):
                    members, shared = members | {system}, kept
            cohorts.append((members, shared))
    # A judge alone counts for half, so that a comparison wins a tie.
    cohorts.sort(key=lambda cohort: (0.5 - len(cohort[0])) * len(cohort[1]))
    return [
        [s.on(shared) for s in systems if s in members]
        for members, shared in cohorts[:MAX_RANKINGS]
    ]
