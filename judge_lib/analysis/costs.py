"""What each rule would have cost in each asking order, replayed from the recorded calls."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import Any, NamedTuple

from judge_lib.analysis.accuracy import AGREEMENT, COST, UNPRICED
from judge_lib.analysis.rules import BOUND, MAX_JUDGES, rules_among
from judge_lib.analysis.systems import System, Truth, common
from judge_lib.render.figure import POINT_KEYS, Point, Scatter
from judge_lib.render.table import Column, Row, Table, text_column
from judge_lib.stats.agreement import ratio
from judge_lib.stats.consensus import decide, positions_asked


class _Bill(NamedTuple):
    calls: int
    cost: float
    unpriced: int


class _Pattern(NamedTuple):
    """All the instances on which the judges voted one way."""

    votes: dict[System, bool]
    bills: dict[System, _Bill]
    humans: list[bool | None]


def _patterns(judges: Sequence[System], rows: Sequence[int], truth: Truth) -> list[_Pattern]:
    groups: dict[tuple[bool, ...], list[int]] = {}
    for row in rows:
        groups.setdefault(tuple([judge.decisions[row] for judge in judges]), []).append(row)

    def bill(judge: System, group: list[int]) -> _Bill:
        return _Bill(
            sum(judge.calls[row] for row in group),
            math.fsum(judge.costs.get(row, 0) for row in group),
            sum(row in judge.unpriced for row in group),
        )

    return [
        _Pattern(
            dict(zip(judges, votes, strict=True)),
            {judge: bill(judge, group) for judge in judges},
            [truth.passes.get(row) for row in group],
        )
        for votes, group in groups.items()
    ]


def replay_table(name: str, judges: Sequence[System], truth: Truth) -> Table | None:
    best = sorted(judges, key=lambda judge: -(judge.confusion(truth).agreement or 0))[:MAX_JUDGES]
    judges = [judge for judge in judges if judge in best]
    rows = common([judge.decisions for judge in judges]) if len(judges) > 1 else []
    if not rows or not any(judge.cost for judge in judges):
        return None
    patterns, labelled = _patterns(judges, rows, truth), sum(row in truth.passes for row in rows)
    decisions = {
        rule: [decide([p.votes[member] for member in rule.members], rule.needed) for p in patterns]
        for rule in rules_among(judges)
    }
    hits = {
        rule: sum(p.humans.count(decision) for p, decision in zip(patterns, made, strict=True))
        for rule, made in decisions.items()
    }
    leader = max(hits, key=hits.__getitem__)
    table: list[dict[str, Any]] = []
    for rule, made in decisions.items():
        against = zip(patterns, made, decisions[leader], strict=True)
        changed = sum(len(pattern.humans) for pattern, ours, theirs in against if ours != theirs)
        every_vote = math.fsum(p.bills[member].cost for p in patterns for member in rule.members)
        for order in permutations(rule.members):
            paid = [
                pattern.bills[order[position]]
                for pattern in patterns
                for position in positions_asked([pattern.votes[m] for m in order], rule.needed)
            ]
            table.append(
                {"rule": rule.kind, "order": " > ".join(member.name for member in order)}
                | {"pass_agree": ratio(hits[rule], labelled), "changed": changed}
                | {"calls": sum(bill.calls for bill in paid), "every_vote_cost": every_vote}
                | {"cost": math.fsum(bill.cost for bill in paid)}
                | {"calls_without_cost": sum(bill.unpriced for bill in paid)}
            )
    for row in table:
        if row["calls_without_cost"] == row["calls"]:
            row.update(cost=None, every_vote_cost=None)
    table.sort(key=lambda row: (-(row["pass_agree"] or 0), row["cost"] or math.inf))
    columns = [
        *(text_column("rule", "Rule"), text_column("order", "Asking order"), AGREEMENT),
        *(Column("changed", "Changed", "int"), Column("calls", "Calls", "int"), COST, UNPRICED),
        Column("every_vote_cost", "Every vote", "usd"),
    ]
    caption = (
        f"The recorded calls on n = {len(rows):,} instances, replayed with each panel stopping "
        "once its decision is fixed, as a live one does. Every vote is the cost without stopping. "
        f"Changed counts decisions unlike those of {leader.name}. Unpriced calls have no recorded "
        f"cost, so such a row's cost is a lower bound. {BOUND}. Agreement is in sample."
    )
    return Table(name, "Cost of each rule and asking order", caption, columns, table, preview=12)


def replay_figure(table: Table) -> Scatter | None:
    rows = [row for row in table.rows if row["cost"] and row["pass_agree"] is not None]
    which = "Each point is a rule and asking order."
    if len(rows) > len(POINT_KEYS) // 2:
        best_order: dict[tuple[str, frozenset[str]], Row] = {}
        for row in sorted(rows, key=lambda row: (bool(row["calls_without_cost"]), row["cost"])):
            best_order.setdefault((row["rule"], frozenset(row["order"].split(" > "))), row)
        rows = [row for row in rows if row in best_order.values()][: len(POINT_KEYS)]
        which = "Each point is a rule in its cheapest order, among the fully priced if any is."
    if not rows:
        return None

    def point(row: Row) -> Point:
        unpriced = f" ({row['calls_without_cost']} unpriced)" if row["calls_without_cost"] else ""
        return Point(f"{row['rule']}: {row['order']}{unpriced}", row["cost"], row["pass_agree"])

    costs = [row["cost"] for row in rows]
    wide = max(costs) > 20 * min(costs)
    return Scatter(
        table.name,
        "Agreement against cost",
        f"{which} {table.caption.partition('. ')[0]}.",
        "recorded cost, US dollars" + (" (log scale)" if wide else ""),
        "agreement",
        list(map(point, rows)),
        log_x=wide,
    )
