"""Choosing a consensus rule on some problems and scoring it on the others."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import combinations
from typing import NamedTuple

from judge_lib.analysis.accuracy import AGREEMENT, N
from judge_lib.analysis.systems import System, Truth, common
from judge_lib.render.table import Column, Table, text_column
from judge_lib.stats.consensus import decide, majority

MAX_JUDGES = 5
MAX_FOLDS = 50
BOUND = (
    f"The rules are each of the {MAX_JUDGES} judges that agree most (all of them, if fewer), each "
    "pair of those (both must pass), and each trio (majority, or all)"
)


class Rule(NamedTuple):
    members: tuple[System, ...]
    needed: int

    @property
    def kind(self) -> str:
        if len(self.members) == 1:
            return "alone"
        return "all" if self.needed == len(self.members) else "majority"

    @property
    def name(self) -> str:
        names = ", ".join(member.name for member in self.members)
        return names if len(self.members) == 1 else f"{self.kind} of {names}"


def rules_among(judges: Sequence[System]) -> Iterator[Rule]:
    """Simplest first. Three judges give the eight systems of the paper's Table 2."""
    for size in (1, 2, 3):
        for members in combinations(judges, size):
            yield from (Rule(members, needed) for needed in range(majority(size), size + 1))


def selection_table(name: str, judges: Sequence[System], truth: Truth) -> Table | None:
    rows = common([truth.passes, *(judge.decisions for judge in judges)])
    groups = truth.clusters(rows) or [[position] for position in range(len(rows))]
    folds = min(len(groups), MAX_FOLDS)
    if len(judges) < 2 or folds < 2:
        return None
    fold_of = {at: index % folds for index, group in enumerate(groups) for at in group}
    fold_column, humans = (
        [fold_of[at] for at in range(len(rows))],
        [truth.passes[row] for row in rows],
    )
    votes = {judge: [judge.decisions[row] for row in rows] for judge in judges}

    @cache
    def hits_by_fold(rule: Rule) -> list[int]:
        hits = [0] * folds
        cells = Counter(zip(fold_column, humans, *(votes[m] for m in rule.members), strict=True))
        for (fold, human, *ballot), count in cells.items():
            hits[fold] += count * (decide(list(map(bool, ballot)), rule.needed) == human)
        return hits

    def best_rule(held_out: int | None) -> Rule:
        def score(rule: Rule) -> int:
            hits = hits_by_fold(rule)
            return sum(hits) - (0 if held_out is None else hits[held_out])

        # Which judges enter the search is part of the choice, so it is also made without the fold.
        best = sorted(judges, key=lambda judge: -score(Rule((judge,), 1)))[:MAX_JUDGES]
        return max(rules_among([judge for judge in judges if judge in best]), key=score)

    chosen, overall, n = [best_rule(fold) for fold in range(folds)], best_rule(None), len(rows)
    held_out = sum(hits_by_fold(rule)[fold] for fold, rule in enumerate(chosen))
    unit = "problems" if truth.problem_of else "instances"
    scored = [(f"chosen on the other {unit}", "varies", held_out, folds)]
    for rule in dict.fromkeys([overall, *chosen]):
        how = "best in sample" if rule == overall else "in sample"
        scored.append((how, rule.name, sum(hits_by_fold(rule)), chosen.count(rule)))
    table = [
        {"how": how, "rule": rule_name, "n": n, "pass_agree": hits / n, "folds": times}
        for how, rule_name, hits, times in scored
    ]
    columns = [text_column("how", "Scored"), text_column("rule", "Rule"), N, AGREEMENT]
    left_out = (
        f"one of the {folds} {unit}" if folds == len(groups) else f"one of {folds} folds of {unit}"
    )
    caption = (
        "A rule that is picked and scored on the same proofs looks better than it is. The first "
        f"row leaves out {left_out} at a time, picks the best rule on the rest (the simplest, in a "
        f"tie) and scores it on what was left out; n = {n:,}. {BOUND}."
    )
    columns.append(Column("folds", "Times chosen", "int"))
    return Table(name, "Honest rule selection", caption, columns, table)
