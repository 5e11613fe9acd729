"""Systems ranked by their agreement with the humans, on the graded proofs that all of them decided.

Two rules keep what is said of the judges free of accidents. A tie is broken by cost, by false
passes, and then by the votes themselves, but never by a name. And a panel that nobody ran has no
part in choosing the proofs, nor in the correction of the judges' tests.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, compress
from math import inf

from judge_lib.reports.judges.comparisons import Comparison, SystemPair, against_leader, compare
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
    pick,
    rows_by,
    system_from_verdicts,
)
from judge_lib.stats.intervals import Interval

KEPT_SHARE = 0.6  # A system joins a ranking only if it leaves this share of the first one's proofs.
MAX_RANKINGS = 5
FAIL_EVERYTHING, PASS_EVERYTHING = "(fail everything)", "(pass everything)"


@dataclass(frozen=True)
class RankedSystem:
    """A system's line in a ranking. One that stands there only for comparison has no `rank`.

    `behind` is the range of the leader's agreement minus this system's, on the `compared` proofs:
    all that the two share, which may be more than the ranking's. It is above 0 just where the
    leader is shown to be better, and below 0 just where it is shown to be worse. Its high end is
    the bound that the margin is held against.
    """

    rank: int | None
    measured: SystemMetrics
    behind: Interval | None = None
    compared: int | None = None
    bounds: AgreementBounds | None = None  # with the proofs that were left out for being undecided

    @property
    def name(self) -> str:
        """The system's name."""
        return self.measured.name


@dataclass(frozen=True)
class Ranking:
    """Some systems on their shared proofs. `study` holds those proofs, and the ranked systems."""

    study: Study
    places: Sequence[RankedSystem]  # the best first
    unranked_panels: Sequence[System]  # Nobody ran them.
    panel_places: Sequence[RankedSystem]  # those panels' lines
    blind_places: Sequence[RankedSystem] = ()  # rules that read no proof, the best last

    @property
    def leader(self) -> RankedSystem:
        """The first line."""
        return self.places[0]

    @property
    def names(self) -> list[str]:
        """Every system that has a line, in the order of the lines."""
        return [place.name for place in (*self.places, *self.panel_places)]


@dataclass(frozen=True)
class _Group:
    """Systems, and the proofs that all of them decided."""

    members: list[System]
    shared: frozenset[int]

    @property
    def weight(self) -> float:
        """About the number of verdicts. Taking half a system off favours real comparisons."""
        return (len(self.members) - 0.5) * len(self.shared)


def rank(study: Study, users: Collection[str], *, ranks_replayed: bool) -> list[Ranking]:
    """Group the systems by the graded proofs that they decided, and rank each group.

    A system that covers several groups' proofs is in each. A ranking of the `users` goes first.
    Panels that nobody ran get a rank only with `ranks_replayed`.
    """
    graded = [row for row, said in enumerate(study.human) if said is not None]
    decided = {system: _decided(system, graded) for system in study.systems}
    real = {system: rows for system, rows in decided.items() if not system.is_simulated}
    rankings = []
    for group in _groups(real, users)[:MAX_RANKINGS]:
        replayed = [s for s in study.systems if s.is_simulated and group.shared <= decided[s]]
        part = replace(study, systems=[*group.members, *replayed]).subset(sorted(group.shared))
        ranking = _ranking(part, ranks_replayed)
        rankings.append(_with_bounds(study, ranking, _given_to_all(group.members, graded)))
    return rankings


def _decided(system: System, rows: Sequence[int]) -> frozenset[int]:
    passes = system.passes
    return frozenset([row for row in rows if passes[row] is not None])


def _groups(decided: dict[System, frozenset[int]], users: Collection[str]) -> list[_Group]:
    """Let each system that is in no group yet start one, which the others join while it lasts."""

    def turn(system: System) -> tuple[bool, int, VoteSortKey]:
        return system.name not in users, -len(decided[system]), system.sort_key

    in_turn = sorted(decided, key=turn)
    groups: list[_Group] = []
    for first in in_turn:
        is_placed = any(first in group.members for group in groups)
        if is_placed or not decided[first]:
            continue
        members, shared = [first], decided[first]
        for system in in_turn:
            kept = shared & decided[system]
            if system is not first and len(kept) >= KEPT_SHARE * len(decided[first]):
                members.append(system)
                shared = kept
        groups.append(_Group(members, shared))
    return sorted(groups, key=lambda group: (group.members[0].name not in users, -group.weight))


def _ranking(part: Study, ranks_replayed: bool) -> Ranking:
    measured = {system: measure(part, system) for system in part.systems}

    def merit(system: System) -> tuple[float, float, float]:
        figures, cost = measured[system].accuracy, measured[system].spend.cost
        return -(figures.pass_agree or 0), inf if cost is None else cost, figures.false_pass

    # The sort is stable, so a full tie keeps the order of the votes that `_groups` gave.
    in_order = sorted(part.systems, key=merit)
    ranked = [system for system in in_order if ranks_replayed or not system.is_simulated]
    unranked = [system for system in in_order if system not in ranked]
    agreements = [measured[system].accuracy.pass_agree for system in ranked]
    places = []
    for system, agreement in zip(ranked, agreements, strict=True):
        places.append(RankedSystem(agreements.index(agreement) + 1, measured[system]))
    panel_places = [RankedSystem(None, measured[system]) for system in unranked]
    return Ranking(replace(part, systems=ranked), places, unranked, panel_places)


def _given_to_all(systems: Sequence[System], rows: list[int]) -> list[int]:
    for system in systems:
        rows = list(compress(rows, pick(system.ever_given, rows)))
    return rows


def _with_bounds(study: Study, ranking: Ranking, given: Sequence[int]) -> Ranking:
    """If the systems were all given more proofs than all decided, add what those could do."""
    if len(given) == len(ranking.study.ids):
        return ranking
    places = []
    for place in ranking.places:
        places.append(
            replace(place, bounds=agreement_bounds(study, study.system_named(place.name), given))
        )
    return replace(ranking, places=places)


def compare_ranked(study: Study, ranking: Ranking, margin: float) -> list[Comparison]:
    """Compare every pair of a ranking's systems, on all the graded proofs that the two share."""
    systems = [study.system_named(name) for name in ranking.names]
    comparisons = []
    for family in _families(_pairs(systems)):
        comparisons += against_leader(compare(study, family, margin), ranking.leader.name)
    return comparisons


def compare_the_rest(study: Study, ranked: Collection[str], margin: float) -> list[Comparison]:
    """Compare the pairs that `compare_ranked` did not, so that they do not widen its intervals."""
    pairs = [(a, b) for a, b in _pairs(study.systems) if not {a.name, b.name} <= set(ranked)]
    return [each for family in _families(pairs) for each in compare(study, family, margin)]


def _pairs(best_first: Sequence[System]) -> list[SystemPair]:
    return [(lower, higher) for higher, lower in combinations(best_first, 2)]


def _families(pairs: Sequence[SystemPair]) -> list[list[SystemPair]]:
    """Set the pairs that hold a panel that nobody ran apart from the others."""
    rows_of = rows_by(a.is_simulated or b.is_simulated for a, b in pairs)
    return [[pairs[row] for row in rows_of[is_replayed]] for is_replayed in sorted(rows_of)]


def with_gaps(study: Study, ranking: Ranking, comparisons: Sequence[Comparison]) -> Ranking:
    """Add how far each system is behind the leader, and the rules that read no proof."""
    leader, *others = ranking.places
    with_leader = {each.a: each for each in comparisons if each.b == leader.name}
    others = [_with_gap(place, with_leader[place.name]) for place in others]
    panels = [_with_gap(place, with_leader[place.name]) for place in ranking.panel_places]
    blind = _blind_places(study, ranking)
    return replace(ranking, places=[leader, *others], panel_places=panels, blind_places=blind)


def _with_gap(place: RankedSystem, with_leader: Comparison) -> RankedSystem:
    return replace(place, behind=_behind(with_leader), compared=with_leader.n)


def _behind(with_leader: Comparison) -> Interval:
    """Return `Place.behind`, from a system's agreement minus the leader's."""
    least = -with_leader.interval.high
    if with_leader.interval.low > 0:  # The leader is shown to be worse.
        return Interval(least, -with_leader.interval.low)
    return Interval(least, max(-with_leader.margin_interval.low, 0.0))


def _blind_places(study: Study, ranking: Ranking) -> list[RankedSystem]:
    """Measure failing every proof; and passing every one, if that does better."""
    leader, human = study.system_named(ranking.leader.name), ranking.study.human
    verdicts = {FAIL_EVERYTHING: False}
    if human.count(True) > human.count(False):
        verdicts[PASS_EVERYTHING] = True
    places = []
    for name, verdict in verdicts.items():
        [with_leader] = compare(
            study, [(system_from_verdicts(name, [verdict] * len(study.ids)), leader)]
        )
        measured = measure(ranking.study, system_from_verdicts(name, [verdict] * len(human)))
        places.append(_with_gap(RankedSystem(None, measured), with_leader))
    return places
