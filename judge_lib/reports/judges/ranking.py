"""Ranks systems by their agreement with human grades, on the proofs that all of them decided.

No result depends on what a judge is called. A tie is broken by cost, then by false passes, and then
by the votes themselves. Simulated panels, which exist only for judges with the paper's names, take
no part in choosing the proofs or in the Holm correction of the judges' tests.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress
from math import inf

from judge_lib.reports.judges.comparisons import Comparison, SystemPair, compare
from judge_lib.reports.judges.measures import (
    AgreementBounds,
    SystemMetrics,
    agreement_bounds,
    measure,
)
from judge_lib.reports.study.systems import (
    Study,
    System,
    VoteSortKey,
    grouped,
    pick,
    system_from_verdicts,
)

MIN_SHARED = 0.6  # A system joins a ranking only if this share of the first one's proofs remains.
MAX_RANKINGS = 5


@dataclass(frozen=True)
class RankedSystem:
    """One row of a ranking. A row that is there only for comparison has no `rank`."""

    rank: int | None
    metrics: SystemMetrics
    vs_best: Comparison | None  # this system minus the best; None for the best itself

    @property
    def name(self) -> str:
        """The system's name."""
        return self.metrics.name

    @property
    def agreement(self) -> float:
        """The share of the ranking's proofs on which the system agrees with the human grade."""
        return self.metrics.accuracy.pass_agree or 0.0


@dataclass(frozen=True)
class Ranking:
    """Some systems on the same proofs. `study` holds those proofs, and the ranked systems."""

    study: Study
    ranked: Sequence[RankedSystem]  # the best first
    unranked_panels: Sequence[System]  # simulated panels that are shown for comparison
    panel_rows: Sequence[RankedSystem]  # their results
    constant: RankedSystem | None  # the better of always failing and always passing
    # If some proofs were left out for being undecided, each ranked system's bounds with them.
    bounds: dict[str, AgreementBounds]

    @property
    def best(self) -> RankedSystem:
        """The first row."""
        return self.ranked[0]

    @property
    def systems(self) -> list[System]:
        """The ranked systems, and then the unranked panels."""
        return [*self.study.systems, *self.unranked_panels]

    @property
    def names(self) -> list[str]:
        """The names of `systems`."""
        return [system.name for system in self.systems]


@dataclass(frozen=True)
class _Group:
    """Systems, and the rows of the graded proofs that all of them decided."""

    members: list[System]
    shared: frozenset[int]

    @property
    def size(self) -> float:
        """About the number of verdicts. Taking off half a system favours groups of two or more."""
        return (len(self.members) - 0.5) * len(self.shared)


def rankings(study: Study, first: Collection[str], *, rank_simulated: bool) -> Iterator[Ranking]:
    """Group the systems by the graded proofs that they decided, and yield each group's ranking.

    A system that covers several groups' proofs is in each. Rankings of the systems named in `first`
    come first, and then the largest. Critics are not ranked, since their task is another.
    """
    graded = study.graded_rows
    decided = {system: _decided(system, graded) for system in study.systems if not system.is_critic}
    ran = {system: rows for system, rows in decided.items() if not system.is_simulated}
    for group in _groups(ran, first)[:MAX_RANKINGS]:
        simulated = [s for s in decided if s.is_simulated and group.shared <= decided[s]]
        given = _given_to_all(group.members, graded)
        candidates = replace(study, systems=[*group.members, *simulated]).subset(given)
        left_out = [row not in group.shared for row in given]
        yield _ranking(candidates, left_out, rank_simulated)


def _decided(system: System, rows: Sequence[int]) -> frozenset[int]:
    passes = system.passes
    return frozenset([row for row in rows if passes[row] is not None])


def _groups(decided: dict[System, frozenset[int]], first: Collection[str]) -> list[_Group]:
    """Group greedily: each system that has no group starts one, and the others join if they fit."""

    def priority(system: System) -> tuple[bool, int, VoteSortKey]:
        return system.name not in first, -len(decided[system]), system.sort_key

    in_order = sorted(decided, key=priority)
    groups: list[_Group] = []
    for founder in in_order:
        has_group = any(founder in group.members for group in groups)
        if has_group or not decided[founder]:
            continue
        members, shared = [founder], decided[founder]
        for system in in_order:
            remaining = shared & decided[system]
            if system is not founder and len(remaining) >= MIN_SHARED * len(decided[founder]):
                members.append(system)
                shared = remaining
        groups.append(_Group(members, shared))
    return sorted(groups, key=lambda group: (group.members[0].name not in first, -group.size))


def _given_to_all(systems: Sequence[System], rows: list[int]) -> list[int]:
    for system in systems:
        rows = list(compress(rows, pick(system.ever_given, rows)))
    return rows


def _ranking(given: Study, left_out: Sequence[bool], rank_simulated: bool) -> Ranking:
    """Rank a study's systems on its proofs, except those that some system left undecided."""
    shared = given.subset([row for row, is_out in enumerate(left_out) if not is_out])
    metrics = {system.name: measure(shared, system) for system in shared.systems}

    def best_first(system: System) -> tuple[float, float, float]:
        accuracy, cost = metrics[system.name].accuracy, metrics[system.name].spend.cost
        return -(accuracy.pass_agree or 0), inf if cost is None else cost, accuracy.false_pass

    # The sort is stable, so a full tie keeps the order of the votes that `_groups` gave.
    in_order = sorted(shared.systems, key=best_first)
    ranked = [system for system in in_order if rank_simulated or not system.is_simulated]
    unranked = [system for system in in_order if system not in ranked]

    # The best system is known only after seeing the data, so the correction covers every pair.
    systems = [given.system_named(system.name) for system in (*ranked, *unranked)]
    comparisons = _compare_in_families(given, _pairs(systems), left_out)
    vs_best = {each.a: each for each in comparisons if each.b == ranked[0].name}

    agreements = [metrics[system.name].accuracy.pass_agree for system in ranked]
    rows = []
    for system, agreement in zip(ranked, agreements, strict=True):
        rank = agreements.index(agreement) + 1
        rows.append(RankedSystem(rank, metrics[system.name], vs_best.get(system.name)))
    bounds = {}
    if any(left_out):
        bounds = {each.name: agreement_bounds(given, each) for each in systems[: len(ranked)]}
    return Ranking(
        study=replace(shared, systems=ranked),
        ranked=rows,
        unranked_panels=unranked,
        panel_rows=[RankedSystem(None, metrics[s.name], vs_best[s.name]) for s in unranked],
        constant=_constant_rule(given, shared, systems[0], left_out),
        bounds=bounds,
    )


def _constant_rule(
    given: Study, shared: Study, best: System, left_out: Sequence[bool]
) -> RankedSystem | None:
    """Return the majority-class baseline, or None if the humans gave only one verdict."""
    passed, failed = shared.human.count(True), shared.human.count(False)
    if not passed or not failed:
        return None
    verdict = passed > failed
    name = "always pass" if verdict else "always fail"
    on_given = system_from_verdicts(name, [verdict] * len(given.ids))
    [vs_best] = compare(given, [(on_given, best)], left_out)
    on_shared = system_from_verdicts(name, [verdict] * len(shared.ids))
    return RankedSystem(None, measure(shared, on_shared), vs_best)


def compare_every_pair(study: Study, ranked: Collection[str]) -> list[Comparison]:
    """Compare each two systems on all the proofs that they share.

    The pairs of `ranked` systems are corrected apart from the rest, as they are in their ranking.
    """
    among_ranked, others = [], []
    for a, b in _pairs(study.systems):
        if a.name in ranked and b.name in ranked:
            among_ranked.append((a, b))
        else:
            others.append((a, b))
    return _compare_in_families(study, among_ranked) + _compare_in_families(study, others)


def _pairs(best_first: Sequence[System]) -> list[SystemPair]:
    return [(lower, higher) for higher, lower in combinations(best_first, 2)]


def _compare_in_families(
    study: Study, pairs: Sequence[SystemPair], left_out: Sequence[bool] | None = None
) -> list[Comparison]:
    """Compare the pairs. Those with a simulated panel are corrected apart from the others."""
    families = grouped(pairs, lambda pair: any(system.is_simulated for system in pair))
    comparisons = []
    for has_simulated in sorted(families):
        comparisons += compare(study, families[has_simulated], left_out)
    return comparisons
