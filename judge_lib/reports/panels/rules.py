"""The agreement and cost of each consensus rule, simulated from stored votes."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import le

from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.reports.columns import (
    COST,
    SYSTEM,
    N,
    csv_only,
    false_pass_column,
    percent_column,
    shown_if,
)
from judge_lib.reports.judges.measures import Accuracy, CostSummary, accuracy, cost_summary
from judge_lib.reports.panels.pool import SEARCH_NOTE, JudgePool, Rule, rule_kind, single_judge_rule
from judge_lib.reports.panels.selection import (
    CrossValidation,
    cross_validate,
    cross_validation_table,
)
from judge_lib.reports.study.systems import Study, System

_ORDER = text_column("order", "Judges, in calling order")
_NEEDS = text_column("needs", "Must pass")


@dataclass(frozen=True)
class SimulatedRule:
    """A rule in one calling order, with the cost of the calls that it would have made."""

    name: str  # the same in every order
    judges: Sequence[str]
    needed: int
    runs: int  # those that all its judges made
    accuracy: Accuracy
    spend: CostSummary
    every_vote_cost: float | None
    is_usual_order: bool  # The name stands for this order.

    @property
    def agreement(self) -> float:
        """The agreement, for sorting."""
        return self.accuracy.pass_agree or 0.0

    @property
    def cost(self) -> float:
        """The cost, for sorting: an unknown one is the highest."""
        return math.inf if self.spend.cost is None else self.spend.cost

    @property
    def is_panel(self) -> bool:
        """Whether it has more than one judge."""
        return len(self.judges) > 1

    def as_row(self) -> Row:
        """Return the metrics under the keys that tables and `--json` use."""
        return {
            "system": self.name,
            "rule": rule_kind(len(self.judges), self.needed),
            "order": " > ".join(self.judges),
            "judges": list(self.judges),
            "needs": f"{self.needed} of {len(self.judges)}",
            **vars(self.accuracy),
            **vars(self.spend),
            "every_vote_cost": self.every_vote_cost,
        }


def simulate_rules(
    study: Study, judges: Sequence[System], also_named: Sequence[System] = ()
) -> list[SimulatedRule]:
    """Simulate each rule in every calling order, the best first, if any panel can be formed.

    The study's own systems are always among the rules. The panels of `also_named` only lend their
    names, so that what is tried does not depend on what the judges are called.
    """
    own_panels = [system for system in study.systems if system.members]
    pool = JudgePool(study, judges, [*own_panels, *also_named])
    if not pool.sizes:
        return []
    own_names = {system.name for system in study.systems}
    rules = list(pool.rules(lambda rule: pool.accuracy(rule).pass_agree or 0))
    if all(len(rule.members) == 1 for rule in rules):
        return []
    rules += map(single_judge_rule, pool.judges)
    rules += [rule for rule, (name, _) in pool.named.items() if name in own_names]
    simulated: list[SimulatedRule] = []
    for rule in dict.fromkeys(rules):
        simulated += _in_every_order(pool, rule)
    formed = {rule.name for rule in simulated}
    simulated += [_as_it_ran(study, system) for system in own_panels if system.name not in formed]
    return sorted(simulated, key=lambda rule: (-rule.agreement, rule.cost))


def _in_every_order(pool: JudgePool, rule: Rule) -> Iterator[SimulatedRule]:
    name, usual_order = pool.name_and_order(rule)
    figures = pool.accuracy(rule)
    shared_runs = min(len(judge.runs) for judge in rule.members)
    costs = [cost_summary(judge).cost for judge in rule.members]
    is_priced = None not in costs
    every_vote_cost = math.fsum(filter(None, costs)) if is_priced else None
    for order in pool.orders(rule) if is_priced else [usual_order]:  # Order only changes the cost.
        paid = pool.cost(order, rule.needed)
        if not is_priced:  # The cost of some of a panel's judges is not the panel's.
            paid = replace(paid, cost=None)
        yield SimulatedRule(
            name=name,
            judges=[judge.name for judge in order],
            needed=rule.needed,
            runs=shared_runs,
            accuracy=figures,
            spend=paid,
            every_vote_cost=every_vote_cost,
            is_usual_order=order == usual_order,
        )


def _as_it_ran(study: Study, system: System) -> SimulatedRule:
    """Return the recorded result of a panel that cannot be simulated, as after early stopping."""
    return SimulatedRule(
        name=system.name,
        judges=[member.name for member in system.members],
        needed=system.needed,
        runs=len(system.runs),
        accuracy=accuracy(study, system),
        spend=cost_summary(system),
        every_vote_cost=None,
        is_usual_order=True,
    )


def _pareto_front(rules: Sequence[SimulatedRule]) -> list[SimulatedRule]:
    """Return the Pareto front on agreement, false passes and cost."""
    losses = [(-rule.agreement, rule.accuracy.false_pass, rule.cost) for rule in rules]

    def is_dominated(own: tuple[float, ...]) -> bool:
        return any(other != own and all(map(le, other, own)) for other in losses)

    return [rule for rule, own in zip(rules, losses, strict=True) if not is_dominated(own)]


def search_tables(study: Study, also_named: Sequence[System]) -> list[Table]:
    """Return the tables of the search over a study's judges. Its first system is the best one."""
    judges = [system for system in study.systems if not system.members]
    rules = simulate_rules(study, judges, also_named)
    if not rules:
        return []
    selection = cross_validate(study, judges, also_named)
    tables = [_best_rules_table(rules, study.systems[0].name, selection)]
    if selection:
        tables.append(cross_validation_table(selection))
    return [*tables, replace(asking_order_table(rules), in_terminal=False)]


def _best_rules_table(
    rules: Sequence[SimulatedRule], best_system: str, selection: CrossValidation | None
) -> Table:
    usual = [rule for rule in rules if rule.is_usual_order]
    panels = [rule for rule in usual if rule.is_panel]
    names = {best_system, panels[0].name}
    names.update(rule.name for rule in _pareto_front(usual) if rule.is_panel)
    shown = [rule for rule in usual if rule.name in names]
    rows = [rule.as_row() for rule in shown]
    name = replace(SYSTEM, heading="System, or judges in calling order")
    columns = [name, *csv_only(_ORDER, _NEEDS), *_figure_columns(rows)]
    caption = (
        "The best ranked system, the best panel, and the panels on the Pareto front of agreement, "
        "false passes and cost. They were chosen on these proofs, so their scores are optimistic."
    )
    if len({rule.runs for rule in shown}) > 1:
        caption += " Each counts only the runs that all its judges made, so some rest on fewer."
    footer = []
    if selection:
        how = "(the best rule, cross-validated)"
        footer.append({"system": how, "n": selection.n, "pass_agree": selection.held_out})
    title = "Best panels of these judges, simulated from stored votes"
    return Table("rules", title, caption, columns, rows, footer=footer)


def _figure_columns(rows: Sequence[Row]) -> list[Column]:
    n_differs = len({row["n"] for row in rows}) > 1
    has_costs = any(row["cost"] is not None for row in rows)
    return [
        *shown_if(n_differs, N),
        percent_column("pass_agree", "Agreement (%)"),
        replace(false_pass_column(rows), link=None),
        percent_column("recall", "Recall (%)"),
        *shown_if(has_costs, COST),
    ]


def asking_order_table(rules: Sequence[SimulatedRule]) -> Table:
    """Return the table of every rule in every calling order."""
    rows = [rule.as_row() for rule in rules]
    columns = [
        Column("rule", "Rule", "text", hidden=True),
        Column("system", "System", "text", optional=True),
        _ORDER,
        _NEEDS,
        *_figure_columns(rows),
        Column("calls", "Calls", "int", optional=True),
        Column("calls_without_cost", "Unpriced", "int", optional=True),
        Column("every_vote_cost", "Every vote", "usd"),
    ]
    proofs = max(rule.accuracy.n for rule in rules)
    caption = (
        f"Simulated from the stored votes on n = {proofs:,} proofs. Cost is for one "
        "run with early stopping, and Every vote is the cost without it. Both omit unpriced "
        f"calls. {SEARCH_NOTE} They are chosen and scored on the same proofs."
    )
    return Table("cost_replay", "Cost of each rule and calling order", caption, columns, rows)
