"""A study: some proofs, what the humans said of them, and the systems that decide pass or fail.

A proof is known by its row. Every list here has one entry for each of the study's proofs.
"""

import math
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from itertools import compress
from operator import add, itemgetter, mul
from pathlib import Path
from typing import Any, TypeVar

from judge_lib.errors import InputError
from judge_lib.scores import RunKey, out_of_seven
from judge_lib.stats.consensus import PASS_MARK, Vote, decide, positions_asked
from judge_lib.stats.intervals import IdenticalProblems
from judge_lib.stats.metrics import ratio

LABELLED_BY = "labelled_by"  # This label is "model" where the "human" grade is a model's.
T = TypeVar("T")
Ballot = tuple[Vote, ...]  # several votes on one proof
VoteSortKey = tuple[list[bytes], float]


def pick(cells: Sequence[T], rows: Iterable[int]) -> list[T]:
    """Return the cells of those rows."""
    rows = tuple(rows)
    if len(rows) < 2:  # For these `itemgetter`, which is twice as quick, gives no tuple.
        return [cells[row] for row in rows]
    return list(itemgetter(*rows)(cells))


def rows_by(keys: Iterable[T]) -> dict[T, list[int]]:
    """Return the rows on which each key stands."""
    rows: dict[T, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return rows


def natural_sort_key(name: str) -> str:
    """Return a key that sorts `step-900` before `step-1000`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


@dataclass(frozen=True, eq=False)
class System:
    """A judge, or a panel of judges. The lists describe its first run."""

    name: str
    given: list[bool]  # A proof that was given and has no vote is undecided.
    votes: list[Vote]
    scores: list[float | None]  # out of 7; a panel has none
    calls: list[int]
    costs: list[float]  # what was recorded, in dollars
    unpriced: list[int]  # calls whose cost was not recorded, or not wholly
    failed_first_attempt: list[bool]  # The first attempt gave no score.
    repeats: Sequence["System"] = ()
    members: Sequence["System"] = ()  # a panel's, in asking order
    folders: Sequence[Path] = ()  # where it was read from: several, if it ran in shards
    key: RunKey | None = None  # a judge's name in those folders
    is_critic: bool = False  # It was asked to find flaws, so it is no member for a panel.
    needed: int = 1  # how many of a panel's members must pass a proof
    is_simulated: bool = False  # Nobody ran this panel: it is formed from its members' votes.

    @property
    def runs(self) -> list["System"]:
        """The first run, and then its repeats."""
        return [self, *self.repeats]

    @cached_property
    def passes(self) -> Sequence[float | None]:
        """For each proof, the share of the runs with a vote that passed it."""
        if not self.repeats:
            return self.votes
        ballots = zip(*(run.votes for run in self.runs), strict=True)
        return list(map(cache(_share_passing), ballots))

    @cached_property
    def undecided(self) -> Sequence[float | None]:
        """For each proof, the share of the runs given it that have no vote; None if none was."""
        if not self.repeats and all(self.given):  # This usual case has a quicker way.
            return [vote is None for vote in self.votes]
        columns = [*(run.given for run in self.runs), *(run.votes for run in self.runs)]
        return list(map(cache(_share_undecided), zip(*columns, strict=True)))

    @cached_property
    def ever_given(self) -> Sequence[bool]:
        """For each proof, whether any run was given it."""
        if not self.repeats:
            return self.given
        return list(map(any, zip(*(run.given for run in self.runs), strict=True)))

    @cached_property
    def sort_key(self) -> VoteSortKey:
        """A sort key made of the votes and the cost. It breaks ties, so that no name does."""
        code = {None: 0, False: 1, True: 2}.__getitem__
        votes = [bytes(map(code, run.votes)) + bytes(run.given) for run in self.runs]
        return votes, math.fsum(self.costs)

    @cached_property
    def mean_votes(self) -> Sequence[float]:
        """For each proof, the mean of the scores that were taken, over 7; 0 if it is undecided."""
        voters = self.members or [self]
        scores = zip(*(run.scores for voter in voters for run in voter.runs), strict=True)
        means = zip(map(cache(_mean_vote), scores), self.passes, strict=True)
        return [0.0 if share is None else mean for mean, share in means]

    def subset(self, rows: Sequence[int]) -> "System":
        """Return the system on those rows only, which are numbered afresh."""
        return replace(
            self,
            given=pick(self.given, rows),
            votes=pick(self.votes, rows),
            scores=pick(self.scores, rows),
            calls=pick(self.calls, rows),
            costs=pick(self.costs, rows),
            unpriced=pick(self.unpriced, rows),
            failed_first_attempt=pick(self.failed_first_attempt, rows),
            repeats=[run.subset(rows) for run in self.repeats],
            members=[member.subset(rows) for member in self.members],
        )


def _share_passing(votes: Ballot) -> float | None:
    return ratio(votes.count(True), len(votes) - votes.count(None))


def _share_undecided(given_then_votes: Ballot) -> float | None:
    runs = len(given_then_votes) // 2
    given, votes = given_then_votes[:runs], given_then_votes[runs:]
    asked_for = list(compress(votes, given))
    return ratio(asked_for.count(None), len(asked_for))


def _mean_vote(scores: tuple[float | None, ...]) -> float:
    taken = [score for score in scores if score is not None]
    return math.fsum(taken) / len(taken) / 7 if taken else 0.0


def system_from_verdicts(name: str, votes: list[Vote]) -> System:
    """Return a system of which only the verdicts are known."""
    n = len(votes)
    return System(
        name,
        given=[True] * n,
        votes=votes,
        scores=[None] * n,
        calls=[0] * n,
        costs=[0.0] * n,
        unpriced=[0] * n,
        failed_first_attempt=[False] * n,
    )


def panel(name: str, members: Sequence[System], needed: int, *, replay: bool = True) -> System:
    """Form the panel that passes a proof on `needed` votes.

    Its first run is made of its members' first runs, its second of their second, and so on. A run
    covers the proofs that every member was given in it.

    A single run decides as a live panel does, even if a vote is missing that could change nothing.
    Where runs are averaged, that would be a bias: with one member's vote missing, the runs that
    the others fail would count, and those that they pass would not. So there a run counts only on
    the proofs on which every member voted.

    With `replay` nobody ran the panel, and it pays only for the calls that it would make if it
    stopped once its decision was fixed, as `call` does. Otherwise it pays for all of them.
    """
    members_runs = list(zip(*(member.runs for member in members), strict=False))
    is_averaged = len(members_runs) > 1
    first, *repeats = (_panel_run(name, runs, needed, replay, is_averaged) for runs in members_runs)
    return replace(first, repeats=repeats)


@lru_cache(maxsize=1024)  # The many rules that a report tries all meet the same few ballots.
def _members_asked(ballot: Ballot, needed: int) -> tuple[bool, ...]:
    """Tell of each member whether a panel that stops early would ask it."""
    positions = positions_asked(ballot, needed)
    return tuple(position in positions for position in range(len(ballot)))


def _panel_run(
    name: str, members: Sequence[System], needed: int, replay: bool, needs_every_vote: bool
) -> System:
    ballots = list(zip(*(member.votes for member in members), strict=True))
    given = list(map(all, zip(*(member.given for member in members), strict=True)))

    @cache
    def vote(was_given: bool, ballot: Ballot) -> Vote:
        is_incomplete = needs_every_vote and None in ballot
        return decide(ballot, needed) if was_given and not is_incomplete else None

    @cache
    def pays_for(was_given: bool, ballot: Ballot) -> Sequence[bool]:
        if was_given and replay:
            return _members_asked(ballot, needed)
        return [was_given] * len(ballot)

    calls, unpriced, costs = [0] * len(given), [0] * len(given), [0.0] * len(given)
    paid_by_member = zip(*map(pays_for, given, ballots), strict=True)
    for member, paid in zip(members, paid_by_member, strict=False):
        calls = list(map(add, calls, map(mul, member.calls, paid)))
        costs = list(map(add, costs, map(mul, member.costs, paid)))
        unpriced = list(map(add, unpriced, map(mul, member.unpriced, paid)))
    return System(
        name,
        given=given,
        votes=list(map(vote, given, ballots)),
        scores=[None] * len(given),
        calls=calls,
        costs=costs,
        unpriced=unpriced,
        failed_first_attempt=[False] * len(given),
        members=members,
        folders=members[0].folders,
        needed=needed,
        is_simulated=replay,
    )


class _Numbering(dict[Any, int]):
    """Gives each key that it has not seen the next number, from 0."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


@dataclass(frozen=True, eq=False)
class Study:
    """Proofs and systems. `reports.study.load_study` reads one."""

    ids: list[str]
    human_scores: list[float | None]  # out of `max_points`
    human_verdicts: list[Vote]  # for proofs to which people gave no points
    max_points: list[float]
    labels: Mapping[str, list[str]]  # the other columns, such as solver; empty cells are ""
    systems: Sequence[System] = ()
    pass_mark: float = PASS_MARK
    notes: Sequence[str] = ()  # what a reader must know about what was read
    originals: Mapping[Path, Path] = field(default_factory=dict)  # of folders read from a copy

    @cached_property
    def points(self) -> list[float | None]:
        """The human's score of each proof, out of 7."""
        scores = zip(self.human_scores, self.max_points, strict=True)
        return [None if score is None else out_of_seven(score, most) for score, most in scores]

    @cached_property
    def human(self) -> list[Vote]:
        """Whether the human passed each proof."""
        grades = zip(self.points, self.human_verdicts, strict=True)
        return [said if points is None else points >= self.pass_mark for points, said in grades]

    @cached_property
    def problems(self) -> Sequence[Hashable]:
        """Each proof's problem. One with no id stands alone, but if none has an id all are None."""
        names = self.label("problem_id")
        if not any(names):
            return [None] * len(names)
        return [name or row for row, name in enumerate(names)]

    def label(self, column: str) -> list[str]:
        """Return a column such as `solver` or `problem_id`, which may be all empty."""
        return self.labels.get(column) or [""] * len(self.ids)

    def count_problems(self, is_covered: Iterable[object]) -> int:
        """Count the problem ids of the proofs for which `is_covered` is true."""
        return len(set(compress(self.label("problem_id"), is_covered)) - {""})

    def display_path(self, folder: Path) -> Path:
        """Return the user's own path to a folder, which may have been read from a copy."""
        return self.originals.get(folder, folder)

    def system_named(self, name: str) -> System:
        """Return the system that `--judge` names."""
        for system in self.systems:
            if system.name == name:
                return system
        names = ", ".join(system.name for system in self.systems)
        raise InputError(f"--judge {name}: there is no such system; choose from {names}")

    @cached_property
    def _rows_of_problems(self) -> list[list[int]]:
        return list(rows_by(self.problems).values())

    def count(self, *columns: Sequence[Any]) -> dict[Any, int]:
        """Count the proofs by their problem, the human's verdict and their cells in `columns`.

        Problems with the same counts are merged, so that thousands take no longer than a few.
        """
        # Each kind of proof gets a number, because numbers are quicker to sort and count.
        number_of = _Numbering()
        numbers = list(map(number_of.__getitem__, zip(self.human, *columns, strict=True)))
        kinds = list(number_of)
        problems = (sorted([numbers[row] for row in rows]) for rows in self._rows_of_problems)
        counts = {}
        for problem, times in Counter(map(tuple, problems)).items():
            alike = IdenticalProblems(times)
            for number, proofs_in_each in Counter(problem).items():
                key = (alike, *kinds[number])
                counts[key] = proofs_in_each * times
        return counts

    def subset(self, rows: Sequence[int]) -> "Study":
        """Return the study of those rows only, which ascend and are numbered afresh."""
        if len(rows) == len(self.ids):
            return self
        return replace(
            self,
            ids=pick(self.ids, rows),
            human_scores=pick(self.human_scores, rows),
            human_verdicts=pick(self.human_verdicts, rows),
            max_points=pick(self.max_points, rows),
            labels={column: pick(cells, rows) for column, cells in self.labels.items()},
            systems=[system.subset(rows) for system in self.systems],
        )
