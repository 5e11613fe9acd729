"""The candidate consensus rules of some judges, and their fast simulation from stored votes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations

from judge_lib.reports.judges.measures import Accuracy, CostSummary, accuracy_of, cost_summary
from judge_lib.reports.study.systems import Study, System, panel, pick, rows_by
from judge_lib.stats.consensus import majority_threshold

MAX_JUDGES = 5
SEARCH_NOTE = (
    f"The panels are formed from up to {MAX_JUDGES} of the best judges: each pair (both must "
    "pass), and each trio (a majority, or all), of different models."
)
AskingOrder = tuple[System, ...]  # judges, in the order in which they are called


@dataclass(frozen=True)
class Rule:
    """A pass needs the votes of `needed` of these judges. One judge alone is a rule too."""

    members: frozenset[System]
    needed: int

    @property
    def kind(self) -> str:
        """The rule in a word."""
        return rule_kind(len(self.members), self.needed)


def rule_kind(members: int, needed: int) -> str:
    """Return the word for a rule that needs `needed` passes from `members` judges.

    >>> rule_kind(1, 1), rule_kind(2, 2), rule_kind(3, 2), rule_kind(3, 1)
    ('alone', 'all', 'majority', 'at least 1')
    """
    if members == 1:
        return "alone"
    if needed == members:
        return "all"
    return "majority" if needed == majority_threshold(members) else f"at least {needed}"


class JudgePool:
    """Some judges' votes on the proofs that a human graded and that all of them decided.

    Proofs with the same verdicts are merged into one weighted row, so that many rules are quick to
    simulate. Proofs in different `folds` are not merged. A rule that one of the `panels` follows is
    given that panel's name.
    """

    def __init__(
        self,
        study: Study,
        judges: Sequence[System],
        panels: Sequence[System],
        folds: Sequence[int] | None = None,
    ) -> None:
        folds = folds or [0] * len(study.ids)
        groups = _group_identical_proofs(study, judges, folds)
        first_rows = [rows[0] for rows in groups]
        self.human = pick(study.human, first_rows)
        self.folds = pick(folds, first_rows)
        self.sizes = [len(rows) for rows in groups]
        # This order breaks every tie. It depends on neither names nor human grades.
        in_order = sorted(judges, key=lambda judge: judge.sort_key)
        self.judges = [_merged(judge, groups) for judge in in_order]
        self._costs: dict[tuple[AskingOrder, int], CostSummary] = {}
        self.named: dict[Rule, tuple[str, AskingOrder]] = {}
        for system in panels:
            if order := self._members_of(system):
                rule = Rule(frozenset(order), system.needed)
                self.named.setdefault(rule, (system.name, order))

    def _members_of(self, system: System) -> AskingOrder:
        """Return a panel's members among the judges, or none if their runs are not the panel's."""
        by_source = {judge.source: judge for judge in self.judges}
        sources = [member.source for member in system.members]
        if not all(source in by_source for source in sources):
            return ()
        order = tuple(by_source[source] for source in sources)
        shared_runs = min(len(judge.runs) for judge in order)
        return order if shared_runs == len(system.runs) else ()

    def rules(self, score: Callable[[Rule], float]) -> Iterator[Rule]:
        """Yield the rules among the judges with the highest `score`, the simplest first.

        Prompts or efforts of one model are alternatives, and so never share a panel. Three judges
        give the eight systems of the paper's Table 2.
        """
        best_first = sorted(self.judges, key=lambda judge: -score(single_judge_rule(judge)))
        shortlist = [judge for judge in self.judges if judge in best_first[:MAX_JUDGES]]
        for size in (1, 2, 3):
            for members in combinations(shortlist, size):
                if len({judge.model for judge in members}) < size:
                    continue
                for needed in range(majority_threshold(size), size + 1):
                    yield Rule(frozenset(members), needed)

    def orders(self, rule: Rule) -> list[AskingOrder]:
        """Return every order in which a rule's judges can be asked."""
        return list(permutations(judge for judge in self.judges if judge in rule.members))

    def as_system(self, rule: Rule) -> System:
        """Return a system with the rule's verdicts, which no order of asking changes."""
        return panel("", [judge for judge in self.judges if judge in rule.members], rule.needed)

    def accuracy(self, rule: Rule) -> Accuracy:
        """Return a rule's metrics against the humans."""
        return accuracy_of(zip(self.human, self.as_system(rule).passes, self.sizes, strict=True))

    def cost(self, order: AskingOrder, needed: int) -> CostSummary:
        """Return what it costs to call these judges in turn, with early stopping."""
        if (order, needed) not in self._costs:
            self._costs[order, needed] = cost_summary(panel("", order, needed))
        return self._costs[order, needed]

    def name_and_order(self, rule: Rule) -> tuple[str, AskingOrder]:
        """Return a rule's name and calling order: its panel's, or else the cheapest order."""
        if rule in self.named:
            return self.named[rule]

        def cost_then_calls(order: AskingOrder) -> tuple[float, int]:
            paid = self.cost(order, rule.needed)
            return round(paid.cost or 0, 9), paid.calls

        order = min(self.orders(rule), key=cost_then_calls)
        names = ", ".join(judge.name for judge in order)
        return (names if rule.kind == "alone" else f"{rule.kind} of {names}"), order


def single_judge_rule(judge: System) -> Rule:
    """Return the rule that consists of one judge."""
    return Rule(frozenset([judge]), 1)


def _group_identical_proofs(
    study: Study, judges: Sequence[System], folds: Sequence[int]
) -> list[list[int]]:
    runs = [run for judge in judges for run in judge.runs]
    columns = [folds, study.human, *(run.votes for run in runs)]
    columns += [judge.given for judge in judges if judge.repeats]
    groups = []
    for rows in rows_by(zip(*columns, strict=True)).values():
        verdicts = [study.human[rows[0]], *(judge.passes[rows[0]] for judge in judges)]
        if None not in verdicts:
            groups.append(rows)
    return groups


def _merged(judge: System, groups: Sequence[Sequence[int]]) -> System:
    return replace(
        judge.subset([rows[0] for rows in groups]),
        calls=[sum(pick(judge.calls, rows)) for rows in groups],
        costs=[math.fsum(pick(judge.costs, rows)) for rows in groups],
        unpriced=[sum(pick(judge.unpriced, rows)) for rows in groups],
    )
