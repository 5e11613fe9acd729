"""Choose the judge that measures solvers and groups when the user names none.

The evidence for a system is, in order: how many of the proofs it was given, its agreement with the
human grades, and being a panel that was really run. `equally_good_judges` finds the systems that
this evidence does not separate, so that a screen can show them all.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

from judge_lib.reports.study.systems import Study, System, pick


def main_judge(study: Study, systems: Sequence[System] | None = None) -> System:
    """Return the best of the systems that were given the most proofs."""
    best_first = systems_best_first(study, systems or study.systems)
    return with_most_proofs(best_first, range(len(study.ids)))


def with_most_proofs(systems: Sequence[System], rows: Sequence[int]) -> System:
    """Return the first of the systems that were given the most of these proofs."""
    return max(systems, key=lambda system: _count_given(system, rows))


def systems_best_first(study: Study, systems: Sequence[System]) -> list[System]:
    """Order the systems by the evidence for them. Simulated panels are left out.

    Ties go to the system that agrees most with the others, and then to the stricter one. A name
    never decides.
    """
    candidates = _really_run(systems)
    if len(candidates) == 1:
        return candidates
    ballots = Counter(zip(*(system.votes for system in candidates), strict=True))

    def merit(index: int) -> tuple[tuple[float, bool], int, int]:
        system = candidates[index]
        matching_votes = sum(
            count * ballot.count(ballot[index])
            for ballot, count in ballots.items()
            if ballot[index] is not None
        )
        return _evidence(study, system), matching_votes, -system.votes.count(True)

    indexes = sorted(range(len(candidates)), key=lambda index: candidates[index].sort_key)
    return pick(candidates, sorted(indexes, key=merit, reverse=True))


def equally_good_judges(
    study: Study, systems: Sequence[System], groups: Iterable[Sequence[int]]
) -> list[System]:
    """Return the best systems for these groups of rows if any group has several, or else none."""
    candidates = _really_run(systems)
    if len(candidates) < 2:
        return []
    evidence = {system: _evidence(study, system) for system in candidates}
    best_by_group = []
    for rows in groups:
        merit = {system: (_count_given(system, rows), evidence[system]) for system in candidates}
        best = max(merit.values())
        best_by_group.append([system for system in candidates if merit[system] == best])
    if all(len(best) == 1 for best in best_by_group):
        return []
    return [system for system in candidates if any(system in best for best in best_by_group)]


def _really_run(systems: Sequence[System]) -> list[System]:
    return [system for system in systems if not system.is_simulated] or list(systems)


def _count_given(system: System, rows: Sequence[int]) -> int:
    return sum(pick(system.given, rows))


def _evidence(study: Study, system: System) -> tuple[float, bool]:
    """Return a system's agreement, in which undecided counts as wrong, and if it is a panel."""
    matches = [
        run.votes[row] == study.human[row]
        for run in system.runs
        for row in study.graded_rows
        if run.given[row]
    ]
    return fmean(matches) if matches else 0.0, bool(system.members)
