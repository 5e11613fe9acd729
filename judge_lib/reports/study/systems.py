"""A study: some proofs, their human grades, and the systems (judges and panels) that graded them.

The data are stored by column: every list here has one entry for each proof, and a proof's index in
those lists is called its row.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, lru_cache
from itertools import compress
from operator import add, itemgetter, mul
from pathlib import Path
from typing import Any, TypeVar

from judge_lib.errors import InputError
from judge_lib.scores import RunKey, out_of_seven
from judge_lib.stats.consensus import PASS_MARK, Ballot, decide, positions_asked
from judge_lib.stats.intervals import IdenticalProblems
from judge_lib.stats.metrics import ratio

LABELLED_BY = "labelled_by"  # This label is "model" where the "human" grade is a model's.
T = TypeVar("T")
Key = TypeVar("Key", bound=Hashable)
Votes = tuple[Ballot, ...]  # several votes on one proof
VoteSortKey = tuple[list[bytes], float]


def pick(cells: Sequence[T], rows: Iterable[int]) -> list[T]:
    """Return the cells of those rows."""
    rows = tuple(rows)
    if len(rows) < 2:  # `itemgetter` is twice as fast, but returns a tuple only for two or more.
        return [cells[row] for row in rows]
    return list(itemgetter(*rows)(cells))


def rows_by(keys: Iterable[T]) -> dict[T, list[int]]:
    """Group row numbers by their key."""
    rows: dict[T, list[int]] = {}
    for row, key in enumerate(keys):
        rows.setdefault(key, []).append(row)
    return rows


def grouped(items: Iterable[T], key: Callable[[T], Key]) -> dict[Key, list[T]]:
    """Group items by their key, in the order of first appearance."""
    groups: dict[Key, list[T]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def natural_sort_key(name: str) -> str:
    """Return a key that sorts `step-900` before `step-1000`."""
    return re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name)


@dataclass(frozen=True, eq=False)
class System:
    """A judge, or a panel of judges. The lists describe its first run."""

    name: str
    given: list[bool]  # whether it was meant to grade the proof; if so, no vote means undecided
    votes: list[Ballot]
    scores: list[float | None]  # out of 7; a panel has none
    calls: list[int]
    costs: list[float]  # what was recorded, in dollars
    unpriced: list[int]  # calls whose cost was not recorded, or only in part
    failed_first_attempt: list[bool]  # whether the first attempt gave no score
    repeats: Sequence["System"] = ()  # its further runs
    members: Sequence["System"] = ()  # a panel's judges, in calling order
    folders: Sequence[Path] = ()  # where it was read from: several, if it ran in shards
    key: RunKey | None = None  # a judge's name in those folders
    task: str = ""  # the command that made its folders, if they record one
    needed: int = 1  # how many of a panel's members must pass a proof
    is_simulated: bool = False  # a panel that was never run, but simulated from stored votes
    base_name: str = ""  # the name before anything was added to make it unique
    model: str = ""  # the model behind a judge, which its prompts and efforts have in common

    @property
    def runs(self) -> list["System"]:
        """The first run, and then its repeats."""
        return [self, *self.repeats]

    @property
    def source(self) -> Hashable:
        """A judge's key and folders, which are the same alone and as a member of a panel."""
        return (self.key, *self.folders)

    @property
    def is_critic(self) -> bool:
        """Whether it was asked to find flaws. Then it is not ranked, and joins no panel."""
        return self.task == "critique"

    @property
    def first_run(self) -> "System":
        """The system without its repeats."""
        return replace(self, repeats=())

    @cached_property
    def passes(self) -> Sequence[float | None]:
        """For each proof, the share of its votes that are passes, or None if it has no vote."""
        if not self.repeats:
            return self.votes
        all_votes = zip(*(run.votes for run in self.runs), strict=True)
        return list(map(cache(_share_passing), all_votes))

    @cached_property
    def undecided(self) -> Sequence[float | None]:
        """For each proof, the share of runs that left it undecided; None if none was given it."""
        if not self.repeats and all(self.given):  # a fast path for the usual case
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
        """A key of the votes and the cost, which breaks ties independently of the name."""
        code = {None: 0, False: 1, True: 2}.__getitem__
        votes = [bytes(map(code, run.votes)) + bytes(run.given) for run in self.runs]
        return votes, math.fsum(self.costs)

    @cached_property
    def mean_votes(self) -> Sequence[float]:
        """For each proof, its mean score divided by 7, or 0 if it is undecided."""
        voters = self.members or [self]
        scores = zip(*(run.scores for voter in voters for run in voter.runs), strict=True)
        means = zip(map(cache(_mean_vote), scores), self.passes, strict=True)
        return [0.0 if share is None else mean for mean, share in means]

    def subset(self, rows: Sequence[int]) -> "System":
        """Return the system restricted to those rows, which are renumbered from 0."""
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


def _share_passing(votes: Votes) -> float | None:
    return ratio(votes.count(True), len(votes) - votes.count(None))


def _share_undecided(given_then_votes: Votes) -> float | None:
    runs = len(given_then_votes) // 2
    given, votes = given_then_votes[:runs], given_then_votes[runs:]
    asked_for = list(compress(votes, given))
    return ratio(asked_for.count(None), len(asked_for))


def _mean_vote(scores: tuple[float | None, ...]) -> float:
    taken = [score for score in scores if score is not None]
    return math.fsum(taken) / len(taken) / 7 if taken else 0.0


def system_from_verdicts(name: str, votes: list[Ballot]) -> System:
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


def panel(name: str, members: Sequence[System], needed: int, *, simulated: bool = True) -> System:
    """Return the panel that passes a proof if at least `needed` of its members do.

    Its first run is made of its members' first runs, its second of their second, and so on. A run
    covers the proofs that every member was given in it.

    A single run decides as a live panel does, even if a vote is missing that could change nothing.
    Where runs are averaged, that would be a bias: with one member's vote missing, the runs that
    the others fail would count, and those that they pass would not. So there a run counts only on
    the proofs on which every member voted.

    A `simulated` panel is charged only for the calls that it would make with early stopping. A
    panel that really ran is charged for every recorded call of its members.
    """
    members_runs = list(zip(*(member.runs for member in members), strict=False))
    is_averaged = len(members_runs) > 1
    runs = [_panel_run(name, voters, needed, simulated, is_averaged) for voters in members_runs]
    return replace(runs[0], repeats=runs[1:])


@lru_cache(maxsize=1024)  # The rule search meets the same few combinations of votes many times.
def _members_asked(votes: Votes, needed: int) -> tuple[bool, ...]:
    """Return, for each member, whether a panel with early stopping would call it."""
    positions = positions_asked(votes, needed)
    return tuple(position in positions for position in range(len(votes)))


def _panel_run(
    name: str, members: Sequence[System], needed: int, simulated: bool, needs_every_vote: bool
) -> System:
    all_votes = list(zip(*(member.votes for member in members), strict=True))
    given = list(map(all, zip(*(member.given for member in members), strict=True)))

    @cache
    def vote(was_given: bool, votes: Votes) -> Ballot:
        is_incomplete = needs_every_vote and None in votes
        return decide(votes, needed) if was_given and not is_incomplete else None

    @cache
    def pays_for(was_given: bool, votes: Votes) -> Sequence[bool]:
        if was_given and simulated:
            return _members_asked(votes, needed)
        return [was_given] * len(votes)

    calls, unpriced, costs = [0] * len(given), [0] * len(given), [0.0] * len(given)
    paid_by_member = zip(*map(pays_for, given, all_votes), strict=True)
    for member, paid in zip(members, paid_by_member, strict=False):
        calls = list(map(add, calls, map(mul, member.calls, paid)))
        costs = list(map(add, costs, map(mul, member.costs, paid)))
        unpriced = list(map(add, unpriced, map(mul, member.unpriced, paid)))
    return System(
        name,
        given=given,
        votes=list(map(vote, given, all_votes)),
        scores=[None] * len(given),
        calls=calls,
        costs=costs,
        unpriced=unpriced,
        failed_first_attempt=[False] * len(given),
        members=members,
        folders=members[0].folders,
        needed=needed,
        is_simulated=simulated,
        base_name=name,
    )


def folders_of(systems: Iterable[System]) -> list[Path]:
    """Return the folders that the systems were read from, each once."""
    return list(dict.fromkeys(folder for system in systems for folder in system.folders))


def deciding_systems(systems: Sequence[System]) -> list[System]:
    """Return the systems that a run takes its verdicts from: its panel, or else its judges."""
    ran = [system for system in systems if not system.is_simulated]
    in_panels = {member.source for system in ran for member in system.members}
    return [system for system in ran if system.source not in in_panels]


class _Numbering(dict[Any, int]):
    """Gives each key that it has not seen the next number, from 0."""

    def __missing__(self, key: Hashable) -> int:
        self[key] = len(self)
        return self[key]


@dataclass(frozen=True, eq=False)
class Study:
    """Proofs and systems. `loading.load_study` reads one."""

    ids: list[str]
    human_scores: list[float | None]  # out of `max_points`
    human_verdicts: list[Ballot]  # for proofs that people passed or failed without points
    max_points: list[float]
    labels: Mapping[str, list[str]]  # the other columns, such as solver; empty cells are ""
    systems: Sequence[System] = ()
    pass_mark: float = PASS_MARK
    notes: Sequence[str] = ()  # warnings about the input
    originals: Mapping[Path, Path] = field(default_factory=dict)  # a temporary copy's source
    renamed_ids: Mapping[Path, Mapping[str, str]] = field(default_factory=dict)  # see `proof_id`

    @cached_property
    def points(self) -> list[float | None]:
        """The human's score of each proof, out of 7."""
        scores = zip(self.human_scores, self.max_points, strict=True)
        return [None if score is None else out_of_seven(score, top) for score, top in scores]

    @cached_property
    def human(self) -> list[Ballot]:
        """Whether the human passed each proof."""
        grades = zip(self.points, self.human_verdicts, strict=True)
        return [passed if points is None else points >= self.pass_mark for points, passed in grades]

    @cached_property
    def graded_rows(self) -> list[int]:
        """The rows of the proofs that have a human grade."""
        return [row for row, verdict in enumerate(self.human) if verdict is not None]

    @cached_property
    def problems(self) -> Sequence[Hashable]:
        """Each proof's cluster: its problem id, or its own row if it has none.

        If no proof has a problem id, every cluster is None.
        """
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

    def proof_id(self, folder: Path, stored_id: str) -> str:
        """Return the study's id for a folder's proof.

        It is the stored id, unless other folders use that id for another problem.
        """
        return self.renamed_ids.get(folder, {}).get(stored_id, stored_id)

    def system_named(self, name: str, option: str = "--judge") -> System:
        """Return the system of that name. An error names the command's `option`."""
        for system in self.systems:
            if system.name == name:
                return system
        names = ", ".join(system.name for system in self.systems)
        raise InputError(f"{option} {name}: there is no such system; choose from {names}")

    @cached_property
    def _rows_of_problems(self) -> list[list[int]]:
        return list(rows_by(self.problems).values())

    def count(self, *columns: Sequence[Any]) -> dict[Any, int]:
        """Count the proofs by their problem, the human's verdict and their cells in `columns`.

        A key is (problem, verdict, *cells). Problems with equal counts are merged into one
        `IdenticalProblems`, so that later steps take no longer for thousands than for a few.
        """
        # Each kind of proof gets a number, because numbers are quicker to sort and count.
        number_of = _Numbering()
        numbers = list(map(number_of.__getitem__, zip(self.human, *columns, strict=True)))
        kinds = list(number_of)
        problems = (sorted([numbers[row] for row in rows]) for rows in self._rows_of_problems)
        counts = {}
        for problem, times in Counter(map(tuple, problems)).items():
            identical = IdenticalProblems(times)
            for number, per_problem in Counter(problem).items():
                key = (identical, *kinds[number])
                counts[key] = per_problem * times
        return counts

    def subset(self, rows: Sequence[int]) -> "Study":
        """Return the study restricted to those ascending rows, which are renumbered from 0."""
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
