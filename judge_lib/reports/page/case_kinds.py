"""Which kinds of case each proof is for each judge, and which proofs have room on the page."""

from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from judge_lib.reports.study.stored import has_texts
from judge_lib.reports.study.systems import Study, System
from judge_lib.text import digest

MAX_CASES = 500
VERDICTS = {True: "pass", False: "fail", None: "no verdict"}
ERRORS = ("false pass", "false fail")
SPLIT = "split vote"
NOTABLE = (*ERRORS, SPLIT, "no verdict")  # The list of cases is in this order.


class SystemRun(NamedTuple):
    """One run of a judge or of a panel. Its `title` tells it from that judge's other runs."""

    judge: str
    title: str
    system: System
    is_ranked: bool  # It is not, if it is here only as a panel's member.


class CaseKind(NamedTuple):
    """A kind of case, such as one judge's false passes."""

    judge: str
    name: str


RowsByKind = Mapping[
    CaseKind, set[int]
]  # The rows that are of each kind, in any of the judge's runs.


def system_runs(systems: Sequence[System]) -> list[SystemRun]:
    """Every run of every system, and then the panels' members that are not among them."""
    runs = []
    for system in systems:
        for number, run in enumerate(system.runs, 1):
            title = f"{system.name}, run {number}" if system.repeats else system.name
            runs.append(SystemRun(system.name, title, run, is_ranked=True))
    ranked = {system.name for system in systems}
    listed = {(run.system.key, *run.system.folders) for run in runs}
    members = [member for system in systems for member in system.members]
    for member in members:
        identity = (member.key, *member.folders)
        if member.key and identity not in listed:
            listed.add(identity)
            title = member.name if member.key.run == "orig" else f"{member.name}, {member.key.run}"
            runs.append(SystemRun(member.name, title, member, is_ranked=member.name in ranked))
    return runs


def is_wrong(study: Study, run: SystemRun, row: int) -> bool:
    """Whether the run and the human both gave a verdict, and the two differ."""
    return {run.system.votes[row], study.human[row]} == {True, False}


def rows_by_kind(study: Study, runs: Sequence[SystemRun]) -> RowsByKind:
    """Sort the rows into kinds. One row is usually of several."""
    ballots = zip(*(run.system.votes for run in runs), strict=True)
    is_split = [{True, False}.issubset(ballot) for ballot in ballots]
    kinds = defaultdict(set)
    for run in runs:
        # Rows are gathered under plain names first, since there may be millions.
        rows = defaultdict(list)
        for row, vote in enumerate(run.system.votes):
            # A panel's member is not missed where the panel had no need to ask it.
            was_needed = run.is_ranked or run.system.calls[row]
            if run.system.given[row] and was_needed:
                rows[VERDICTS[vote]].append(row)
            if is_wrong(study, run, row):
                rows[f"false {VERDICTS[vote]}"].append(row)
            if vote is not None and is_split[row]:
                rows[SPLIT].append(row)
        for name, own in rows.items():
            kinds[CaseKind(run.judge, name)].update(own)
    return kinds


def sample_rows(study: Study, systems: Sequence[System], kinds: RowsByKind) -> set[int]:
    """Choose the page's rows. Proofs with a text go first, and among them the notable kinds."""
    every_row = set(range(len(study.ids)))
    with_text: set[int] = set()
    for system in systems:
        if any(map(has_texts, system.folders)):
            with_text.update(row for row in every_row if system.given[row])
    # A split vote on a proof with a human grade is some judge's error, so it is queued as that.
    graded = {row for row in every_row if study.human[row] is not None}
    notable, ordinary = [], []
    for kind, rows in kinds.items():
        if kind.name == SPLIT:
            notable.append(rows - graded)
        elif kind.name in NOTABLE:
            notable.append(rows)
        else:
            ordinary.append(rows)
    lots = [digest(name) for name in study.ids]  # Otherwise a file's first solver takes all places.
    chosen: set[int] = set()
    for pool in (with_text, every_row):
        for groups in (notable, ordinary):
            queues = [sorted(rows & pool, key=lots.__getitem__) for rows in groups]
            _take_round_robin(queues, chosen)
    return chosen


def _take_round_robin(queues: Iterable[Iterable[int]], chosen: set[int]) -> None:
    """Each queue in turn adds its next new row, until all are empty or the page is full."""
    turns = deque(map(iter, queues))
    while turns and len(chosen) < MAX_CASES:
        queue = turns.popleft()
        row = next((row for row in queue if row not in chosen), None)
        if row is not None:
            chosen.add(row)
            turns.append(queue)
