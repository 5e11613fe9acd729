"""Which system measures the solvers and groups, when the user names none."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from judge_lib.reports.study.systems import Study, System, pick


def main_judge(study: Study, systems: Sequence[System] | None = None) -> System:
    """Return the best known of the systems that were given most of the study's proofs."""
    best_first = systems_best_first(study, systems or study.systems)
    return with_most_proofs(best_first, range(len(study.ids)))


def with_most_proofs(systems: Sequence[System], rows: Sequence[int]) -> System:
    """Return the first of the systems that were given most of these proofs."""
    return max(systems, key=lambda system: sum(pick(system.given, rows)))


def systems_best_first(study: Study, systems: Sequence[System]) -> list[System]:
    """Order the systems that were really run, whatever their names.

    The best agrees most often with the humans; an undecided proof is no agreement. Next count, in
    turn: being a panel, agreeing with the other systems, and passing fewer proofs.
    """
    ran = [system for system in systems if not system.is_simulated] or list(systems)
    if len(ran) == 1:
        return ran
    graded = [row for row, said in enumerate(study.human) if said is not None]
    ballots = Counter(zip(*(system.votes for system in ran), strict=True))

    def merit(place: int) -> tuple[float, bool, int, int]:
        system = ran[place]
        with_humans = [
            run.votes[row] == study.human[row]
            for run in system.runs
            for row in graded
            if run.given[row]
        ]
        with_others = sum(
            times * ballot.count(ballot[place])
            for ballot, times in ballots.items()
            if ballot[place] is not None
        )
        agreement = fmean(with_humans) if with_humans else 0.0
        return agreement, bool(system.members), with_others, -system.votes.count(True)

    places = sorted(range(len(ran)), key=lambda place: ran[place].sort_key)
    return pick(ran, sorted(places, key=merit, reverse=True))
