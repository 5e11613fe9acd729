"""What every analysis works on: the humans' grades, and systems that decide pass or fail.

Instances are known by their position in `Truth.ids`. Scores are on the scale of 0 to 7.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TypeVar

from judge_lib.data.scores import Instances, Run, out_of_seven
from judge_lib.stats.agreement import Confusion, ScoreCounts
from judge_lib.stats.consensus import PASS_MARK, Vote, decide

T = TypeVar("T")
FEW_PROBLEMS = 20


class Truth:
    """The instances, their problems, and what the human graders said."""

    def __init__(self, instances: Instances, pass_mark: float = PASS_MARK) -> None:
        self.ids = list(instances.position)
        self.labels = instances.labels
        self.pass_mark = pass_mark
        self.problem_of = instances.labels.get("problem_id", {})
        self.points = {
            row: out_of_seven(score, instances.max_points[row])
            for row, score in enumerate(instances.human)
            if score is not None
        }
        self.passes = {row: v for row, v in enumerate(instances.verdict) if v is not None}
        self.passes.update((row, points >= pass_mark) for row, points in self.points.items())
        # Numbered by name, so that the order of rows cannot change a resample. An instance with no
        # problem id is a cluster of its own.
        number = {name: k for k, name in enumerate(sorted(set(self.problem_of.values())))}
        self._cluster = [
            number[self.problem_of[row]] if row in self.problem_of else len(number) + row
            for row in range(len(self.ids))
        ]

    def clusters(self, rows: Iterable[int]) -> list[list[int]]:
        """Positions in `rows`, grouped by problem; empty where there are no problem ids."""
        groups: dict[int, list[int]] = defaultdict(list)
        if self.problem_of:
            for position, cluster in enumerate(map(self._cluster.__getitem__, rows)):
                groups[cluster].append(position)
        return [groups[cluster] for cluster in sorted(groups)]

    def cluster_totals(self, values: Mapping[int, int]) -> tuple[list[int], list[int]]:
        """Each problem's sum of `values`, and how many it has."""
        groups, value_at = self.clusters(values), list(values.values()).__getitem__
        return [sum(map(value_at, group)) for group in groups], list(map(len, groups))

    def problem_count(self, rows: Iterable[int]) -> int:
        return len(set(map(self._cluster.__getitem__, rows))) if self.problem_of else 0


@dataclass(frozen=True, eq=False)
class System:
    """One run of a judge, or a panel of such runs."""

    name: str
    calls: dict[int, int]  # every instance that it was given, and how many judge calls that took
    decisions: dict[int, bool]
    scores: dict[int, float]  # a panel has none
    costs: dict[int, float]  # what is recorded
    unpriced: dict[int, int]  # calls whose cost is not, or not wholly, recorded
    stumbled: set[int] = field(default_factory=set)  # the first attempt gave no score
    members: Sequence["System"] = ()

    def on(self, rows: Collection[int]) -> "System":
        """The same system on those of its instances that are among `rows`."""
        wanted = set(rows)
        if wanted >= self.calls.keys():
            return self

        def kept(cells: dict[int, T]) -> dict[int, T]:
            return {row: cell for row, cell in cells.items() if row in wanted}

        calls = kept(self.calls)
        return System(
            self.name,
            calls,
            kept(self.decisions),
            kept(self.scores),
            kept(self.costs),
            calls if self.unpriced is self.calls else kept(self.unpriced),
            self.stumbled & wanted,
            [member.on(wanted) for member in self.members],
        )

    def joined(self, shard: "System") -> "System":
        return System(
            self.name,
            self.calls | shard.calls,
            self.decisions | shard.decisions,
            self.scores | shard.scores,
            self.costs | shard.costs,
            self.unpriced | shard.unpriced,
            self.stumbled | shard.stumbled,
            [a.joined(b) for a, b in zip(self.members, shard.members, strict=True)],
        )

    def named(self, name: str) -> "System":
        return replace(self, name=name)

    @property
    def cost(self) -> float | None:
        """The sum of the recorded costs; None where none is recorded."""
        return math.fsum(self.costs.values()) if self.costs else None

    def correct(self, truth: Truth) -> dict[int, bool]:
        """Whether it matched the human, wherever both gave a verdict."""
        human = truth.passes
        return {row: vote == human[row] for row, vote in self.decisions.items() if row in human}

    def confusion(self, truth: Truth) -> Confusion:
        human = truth.passes
        return Confusion.of((v, human[row]) for row, v in self.decisions.items() if row in human)

    def score_counts(self, truth: Truth) -> ScoreCounts:
        human = truth.points
        return Counter((score, human[row]) for row, score in self.scores.items() if row in human)


def from_run(
    name: str,
    run: Run,
    instances: Instances,
    pass_mark: float = PASS_MARK,
    place: Sequence[int] | None = None,
    empty: Iterable[int] = (),
) -> System:
    """`place` moves the run's instances to their positions among those of several folders.

    An `empty` proof gets 0 without a call.
    """
    scores, costs, unpriced, stumbled, calls = {}, {}, {}, set(), {}
    columns = (run.row_of, run.score, run.cost, run.cost_basis, run.first_attempt_failure)
    for own_row, score, cost, basis, failure in zip(*columns, strict=True):
        row = place[own_row] if place else own_row
        calls[row] = 1
        if score is not None:
            scores[row] = out_of_seven(score, instances.max_points[own_row])
        if cost is not None:
            costs[row] = cost
        if cost is None or basis == "partial":
            unpriced[row] = 1
        if failure or score is None:
            stumbled.add(row)
    for row in empty:
        calls[row], scores[row] = 0, 0.0
    decisions = {row: score >= pass_mark for row, score in scores.items()}
    unpriced = calls if unpriced == calls else unpriced  # a sheet has no costs: hold one copy
    return System(name, calls, decisions, scores, costs, unpriced, stumbled)


def common(collections: Sequence[Collection[int]]) -> list[int]:
    """The instances that are in every collection, in order."""
    return sorted(set(collections[0]).intersection(*collections[1:]))


def at_least(needed: int) -> Callable[[Sequence[Vote]], Vote]:
    return lambda votes: decide(votes, needed)


def combine(
    name: str,
    members: Sequence[System],
    rule: Callable[[Sequence[Vote]], Vote],
    rows: Iterable[int],
) -> System:
    """The panel that applies `rule` to the members' votes on `rows`."""
    calls, decisions = dict.fromkeys(rows, 0), {}
    cached_rule = cache(rule)
    ballots = zip(*(map(member.decisions.get, calls) for member in members), strict=True)
    for row, votes in zip(calls, ballots, strict=True):
        if (decision := cached_rule(votes)) is not None:
            decisions[row] = decision
    costs: dict[int, float] = {}
    unpriced: dict[int, int] = {}
    members = [member.on(calls) for member in members]
    for member in members:
        for row, count in member.calls.items():
            calls[row] += count
        for row, cost in member.costs.items():
            costs[row] = costs.get(row, 0.0) + cost
        for row, count in member.unpriced.items():
            unpriced[row] = unpriced.get(row, 0) + count
    return System(name, calls, decisions, {}, costs, unpriced, members=members)


def mean_of_members(panel: System, truth: Truth) -> ScoreCounts:
    """The counts of (the members' mean score, human score), where every member has a score."""
    rows = common([truth.points, *(member.scores for member in panel.members)])
    size = len(panel.members)
    return Counter(
        (math.fsum(member.scores[row] for member in panel.members) / size, truth.points[row])
        for row in rows
    )
