"""Classify each proof for each judge, and sample the proofs that the page has room for."""

from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from judge_lib.reports.study.stored import has_texts
from judge_lib.reports.study.systems import Study, System
from judge_lib.text import digest

MAX_CASES = 500
VERDICTS = {True: "pass", False: "fail", None: "no verdict"}
ERRORS = ("false pass", "false fail")
SPLIT = "split vote"
CHANGES = ("broken", "fixed", "changed")  # against a baseline
NOTABLE = (*CHANGES, *ERRORS, SPLIT, "no verdict")  # The list of proofs is sorted in this order.


class SystemRun(NamedTuple):
    """One run of a judge or of a panel. Its `title` distinguishes it from the other runs."""

    judge: str
    title: str
    system: System
    is_ranked: bool  # False for a judge that appears only as a panel member


class CaseKind(NamedTuple):
    """A kind of case, such as one judge's false passes."""

    judge: str
    name: str


RowsByKind = Mapping[CaseKind, set[int]]  # the rows of each kind, in any of the judge's runs
Changes = Mapping[str, Mapping[str, Collection[str]]]  # proof ids, by system and kind of change


def system_runs(systems: Sequence[System]) -> list[SystemRun]:
    """Return every run of every system, and then the panel members that are not among them."""
    runs = []
    for system in systems:
        for number, run in enumerate(system.runs, 1):
            title = f"{system.name}, run {number}" if system.repeats else system.name
            runs.append(SystemRun(system.name, title, run, is_ranked=True))
    ranked = {system.name for system in systems}
    listed = {run.system.source for run in runs}
    members = [member for system in systems for member in system.members]
    for member in members:
        if member.key and member.source not in listed:
            listed.add(member.source)
            title = member.name if member.key.run == "orig" else f"{member.name}, {member.key.run}"
            runs.append(SystemRun(member.name, title, member, is_ranked=member.name in ranked))
    return runs


def is_wrong(study: Study, run: SystemRun, row: int) -> bool:
    """Return whether the run and the human both gave a verdict, and the two differ."""
    return {run.system.votes[row], study.human[row]} == {True, False}


def rows_by_kind(study: Study, runs: Sequence[SystemRun], changes: Changes) -> RowsByKind:
    """Return the rows of each kind. One row is usually of several kinds."""
    ballots = zip(*(run.system.votes for run in runs), strict=True)
    is_split = [{True, False}.issubset(ballot) for ballot in ballots]
    kinds = defaultdict(set)
    for run in runs:
        # Plain strings are faster keys than `CaseKind`, and there may be millions of rows.
        rows_by_name = defaultdict(list)
        for row, vote in enumerate(run.system.votes):
            # A panel member has no missing verdict where early stopping skipped it.
            was_needed = run.is_ranked or run.system.calls[row]
            if run.system.given[row] and was_needed:
                rows_by_name[VERDICTS[vote]].append(row)
            if is_wrong(study, run, row):
                rows_by_name[f"false {VERDICTS[vote]}"].append(row)
            if vote is not None and is_split[row]:
                rows_by_name[SPLIT].append(row)
        for name, rows in rows_by_name.items():
            kinds[CaseKind(run.judge, name)].update(rows)
    row_of = {proof_id: row for row, proof_id in enumerate(study.ids)}
    for judge, ids_by_name in changes.items():
        for name, ids in ids_by_name.items():
            kinds[CaseKind(judge, name)].update(row_of[proof_id] for proof_id in ids)
    return kinds


def sample_rows(study: Study, kinds: RowsByKind, noted: set[int]) -> set[int]:
    """Return at most `MAX_CASES` rows, sampled evenly from each judge and kind.

    Proofs that have a text come before bare scores. Within each, the `NOTABLE` kinds and the
    `noted` rows, which have an annotator's note, come before the rest.
    """
    every_row = set(range(len(study.ids)))
    with_text: set[int] = set()
    for system in study.systems:
        if any(map(has_texts, system.folders)):
            with_text.update(row for row in every_row if system.given[row])
    graded = set(study.graded_rows)
    notable, ordinary = [noted], []
    for kind, rows in kinds.items():
        if kind.name == SPLIT:
            # A split vote on a graded proof is some judge's error, and is sampled as that.
            notable.append(rows - graded)
        elif kind.name in NOTABLE:
            notable.append(rows)
        else:
            ordinary.append(rows)
    # Hash order is a repeatable shuffle. In file order, the first solver would fill the page.
    hashes = [digest(proof_id) for proof_id in study.ids]
    chosen: set[int] = set()
    for pool in (with_text, every_row):
        for groups in (notable, ordinary):
            queues = [sorted(rows & pool, key=hashes.__getitem__) for rows in groups]
            _take_round_robin(queues, chosen)
    return chosen


def _take_round_robin(queues: Iterable[Iterable[int]], chosen: set[int]) -> None:
    """Add each queue's next new row in turn, until all are empty or the page is full."""
    remaining = deque(map(iter, queues))
    while remaining and len(chosen) < MAX_CASES:
        queue = remaining.popleft()
        row = next((row for row in queue if row not in chosen), None)
        if row is not None:
            chosen.add(row)
            remaining.append(queue)
