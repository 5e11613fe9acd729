"""The consensus rules that some judges can form, and a quick way to try them on recorded votes."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations

from judge_lib.reports.judges.measures import Accuracy, CostSummary, accuracy_of, cost_summary
from judge_lib.reports.study.systems import Study, System, panel, pick, rows_by
from judge_lib.stats.consensus import majority_threshold

MAX_JUDGES = 5
SEARCH = (
    f"The panels are formed from the {MAX_JUDGES} judges that agree most: each pair (both must "
    "pass), and each trio (a majority, or all)."
)
AskingOrder = tuple[System, ...]  # judges, as they are asked


@dataclass(frozen=True)
class Rule:
    """A pass needs the votes of `needed` of these judges. One judge alone is a rule too."""

    members: frozenset[System]
    needed: int

    @property
    def kind(self) -> str:
        """The rule in a word."""
        return kind_of(len(self.members), self.needed)


def kind_of(members: int, needed: int) -> str:
    """Name the rule that needs so many of so many votes.

    >>> kind_of(1, 1), kind_of(2, 2), kind_of(3, 2), kind_of(3, 1)
    ('alone', 'all', 'majority', 'at least 1')
    """
    if members == 1:
        return "alone"
    if needed == members:
        return "all"
    return "majority" if needed == majority_threshold(members) else f"at least {needed}"


class JudgePool:
    """The proofs that a human graded and every judge decided.

    Proofs with the same verdicts are merged into one row, which has the sum of their costs, so that
    many rules are quick to try. Proofs in different `folds` are kept apart. A rule that one of the
    `panels` follows goes by that panel's name.
    """

    def __init__(
        self,
        study: Study,
        judges: Sequence[System],
        panels: Sequence[System],
        folds: Sequence[int] | None = None,
    ) -> None:
        folds = folds or [0] * len(study.ids)
        groups = _alike_proofs(study, judges, folds)
        firsts = [rows[0] for rows in groups]
        self.human = pick(study.human, firsts)
        self.folds = pick(folds, firsts)
        self.sizes = [len(rows) for rows in groups]
        # This order breaks every tie. It knows neither the judges' names nor the humans' grades.
        in_order = sorted(judges, key=lambda judge: judge.sort_key)
        self.judges = [_merged(judge, groups) for judge in in_order]
        self._bills: dict[tuple[AskingOrder, int], CostSummary] = {}
        self.named: dict[Rule, tuple[str, AskingOrder]] = {}
        for system in panels:
            if order := self._members_of(system):
                rule = Rule(frozenset(order), system.needed)
                self.named.setdefault(rule, (system.name, order))

    def _members_of(self, system: System) -> AskingOrder:
        """Return a panel's members among the judges, or none if their runs are not the panel's."""
        by_source = {(judge.key, *judge.folders): judge for judge in self.judges}
        sources = [(member.key, *member.folders) for member in system.members]
        if not all(source in by_source for source in sources):
            return ()
        order = tuple(by_source[source] for source in sources)
        shared_runs = min(len(judge.runs) for judge in order)
        return order if shared_runs == len(system.runs) else ()

    def rules(self, merit: Callable[[Rule], float]) -> Iterator[Rule]:
        """Yield the rules among the judges of most merit, the simplest first.

        Three judges give the eight systems of the paper's Table 2.
        """
        by_merit = sorted(self.judges, key=lambda judge: -merit(single_judge_rule(judge)))
        shortlist = [judge for judge in self.judges if judge in by_merit[:MAX_JUDGES]]
        for size in (1, 2, 3):
            for members in combinations(shortlist, size):
                for needed in range(majority_threshold(size), size + 1):
                    yield Rule(frozenset(members), needed)

    def orders(self, rule: Rule) -> list[AskingOrder]:
        """Return every order in which a rule's judges can be asked."""
        return list(permutations(judge for judge in self.judges if judge in rule.members))

    def as_system(self, rule: Rule) -> System:
        """Return a system with the rule's verdicts, which no order of asking changes."""
        return panel("", [judge for judge in self.judges if judge in rule.members], rule.needed)

    def accuracy(self, rule: Rule) -> Accuracy:
        """Return a rule's figures against the humans."""
        return accuracy_of(zip(self.human, self.as_system(rule).passes, self.sizes, strict=True))

    def cost(self, order: AskingOrder, needed: int) -> CostSummary:
        """Return what it costs to ask these judges in turn, until the decision is fixed."""
        if (order, needed) not in self._bills:
            self._bills[order, needed] = cost_summary(panel("", order, needed))
        return self._bills[order, needed]

    def name_and_order(self, rule: Rule) -> tuple[str, AskingOrder]:
        """Return a rule's one name. One that no panel follows is asked in its cheapest order."""
        if rule in self.named:
            return self.named[rule]

        def expense(order: AskingOrder) -> tuple[float, int]:
            paid = self.cost(order, rule.needed)
            return round(paid.cost or 0, 9), paid.calls

        order = min(self.orders(rule), key=expense)
        names = ", ".join(judge.name for judge in order)
        return (names if rule.kind == "alone" else f"{rule.kind} of {names}"), order


def single_judge_rule(judge: System) -> Rule:
    """Return the rule that takes one judge's word."""
    return Rule(frozenset([judge]), 1)


def _alike_proofs(study: Study, judges: Sequence[System], folds: Sequence[int]) -> list[list[int]]:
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
