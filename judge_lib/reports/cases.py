"""The proofs that a person reads on a page: a report's cases."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

from judge_lib.data.journal import JOURNAL, Record, read_journal
from judge_lib.data.scores import RESULTS
from judge_lib.errors import InputError
from judge_lib.render.page import Case, Cases, Passage
from judge_lib.render.table import Column, Table, text_column
from judge_lib.reports.systems import Study, System
from judge_lib.text import digest

MAX_CASES = 500
_NOTABLE = ("false pass", "false fail", "split vote", "no verdict")  # The order of the list.
_VERDICTS = {True: "pass", False: "fail", None: "no verdict"}
_SCORE_TAG = re.compile(r"\A\s*<(points|rating)>[^<]*</\1>")
Runs = Sequence[tuple[str, str, System]]  # Each run, after its judge's name and its own.
Kinds = Mapping[tuple[str, str], set[int]]  # The rows of each judge and kind of case.


def proof_texts(folders: Iterable[Path], ids: Collection[str]) -> dict[str, Record]:
    """The latest record of each of those proofs in the folders' journals."""
    journals = [folder / JOURNAL for folder in folders if (folder / JOURNAL).is_file()]
    records = (record for path in journals for _, record in read_journal(path) if record)
    proofs = (record["proof"] for record in records if record["type"] == "instance")
    return {proof["id"]: proof for proof in proofs if proof["id"] in ids}


def cases_of(
    study: Study, systems: Sequence[System], further: Mapping[str, Sequence[str]]
) -> Cases:
    """The graded proofs and their verdicts. A table's link may filter by the `further` columns."""
    runs = _runs(systems)
    kinds = _kinds(study, runs, {system.name for system in systems})
    folders = dict.fromkeys(folder for system in systems for folder in system.folders)
    rows = _fair_share(study, systems, kinds)
    ids = {study.ids[row] for row in rows}
    proofs, replies = proof_texts(folders, ids), {path: _replies(path, ids) for path in folders}
    labels = {"problem": study.label("problem_id"), "solver": study.label("solver"), **further}

    def case(row: int) -> Case:
        name, found = study.ids[row], [key for key, own in kinds.items() if row in own]
        proof = proofs.get(name, {})
        about = {key: cells[row] for key, cells in labels.items() if cells[row]}
        summary = [f"{key} {about[key]}" for key in ("problem", "solver") if key in about]
        summary += _human_grade(study, row, proof)
        erred = any(kind.startswith("false") for _, kind in found)
        for wanted in (*(_NOTABLE[:2] if erred else ("pass", "fail")), "no verdict"):
            if judges := [judge for judge, kind in found if kind == wanted]:
                summary.append(f"{wanted}: {', '.join(judges)}")
        main, beside = _texts(proof, "These scores came without the text of the proof.", fold=True)
        if proof.get("expert_critique"):
            beside.append(Passage("The expert's critique", proof["expert_critique"]))
        # The verdicts that the human disagrees with come first.
        for _, title, run in sorted(runs, key=lambda each: not _is_wrong(study, each[2], row)):
            if run.given[row]:
                stored = (replies[folder].get((name, run.key)) for folder in run.folders)
                beside += _verdict(study, row, title, run, next(filter(None, stored), {}))
        tags = [about | {"judge": judge, "kind": kind} for judge, kind in found]
        return Case(name, summary, main, beside, tags)

    def place(case: Case) -> list[int]:
        counts = [sum(tag["kind"] == kind for tag in case.tags) for kind in _NOTABLE]
        return [case.name not in proofs, *(-count for count in counts)]

    caption = "Split votes come first."
    if any(human is not None for human in study.human):
        caption = "False passes, which a judge passed and the human failed, come first."
    if any(system.repeats for system in systems):
        caption += " A table counts the mean of a judge's runs; here are the cases of every run."
    if len(rows) < (graded := len(set().union(*kinds.values()))):
        caption += f" The page holds {len(rows):,} of the {graded:,} proofs."
    cases = sorted(map(case, sorted(rows)), key=place)
    filters = ["judge", "kind", *labels]
    return Cases("Read the proofs", caption, cases, filters, _left_out(kinds, rows))


def _runs(systems: Sequence[System]) -> Runs:
    """Every run of every system, and then the panels' members that are not ranked."""
    runs = [
        (system.name, f"{system.name}, run {number}" if system.repeats else system.name, run)
        for system in systems
        for number, run in enumerate(system.runs, 1)
    ]
    for member in (member for system in systems for member in system.members):
        if member.key and all((r.key, r.folders) != (member.key, member.folders) for *_, r in runs):
            repeat = "" if member.key.run == "orig" else f", {member.key.run}"
            runs.append((member.name, member.name + repeat, member))
    return runs


def _kinds(study: Study, runs: Runs, ranked: Collection[str]) -> Kinds:
    ballots = zip(*(run.votes for *_, run in runs), strict=True)
    split = [True in ballot and False in ballot for ballot in ballots]
    kinds = defaultdict(set)
    for judge, _, run in runs:
        for row, vote in enumerate(run.votes):
            # A panel's member is not missed where the panel had no need to ask it.
            if run.given[row] and (judge in ranked or run.calls[row]):
                kinds[judge, _VERDICTS[vote]].add(row)
            if _is_wrong(study, run, row):
                kinds[judge, f"false {_VERDICTS[vote]}"].add(row)
            if vote is not None and split[row]:
                kinds[judge, "split vote"].add(row)
    return kinds


def _is_wrong(study: Study, run: System, row: int) -> bool:
    return {run.votes[row], study.human[row]} == {True, False}


def _fair_share(study: Study, systems: Sequence[System], kinds: Kinds) -> set[int]:
    """Choose the rows: each judge and kind takes one in turn, and proofs with a text go first."""
    kept = [s.given for s in systems if any((path / JOURNAL).is_file() for path in s.folders)]
    with_text = {row for given in kept for row, is_given in enumerate(given) if is_given}
    # A split vote on a proof with a human grade is some judge's error, so it is queued as that.
    judged = {row for row, human in enumerate(study.human) if human is not None}
    kinds = {key: rows - judged if key[1] == "split vote" else rows for key, rows in kinds.items()}
    shuffled = list(map(digest, study.ids))  # Otherwise a file's first solver takes every place.
    chosen: set[int] = set()
    for pool, tier in product((with_text, set(range(len(shuffled)))), (_NOTABLE, ("pass", "fail"))):
        queues = [
            iter(sorted(rows & pool, key=shuffled.__getitem__))
            for (_, kind), rows in kinds.items()
            if kind in tier
        ]
        while queues and len(chosen) < MAX_CASES:
            queue = queues.pop(0)
            if (row := next((row for row in queue if row not in chosen), None)) is not None:
                chosen.add(row)
                queues.append(queue)
    return chosen


def _left_out(kinds: Kinds, shown: set[int]) -> Table | None:
    rows = [
        {"judge": judge, "kind": kind, "shown": len(own & shown), "left_out": len(own - shown)}
        for (judge, kind), own in sorted(kinds.items())
        if own - shown
    ]
    columns = [text_column("judge", "Judge"), text_column("kind", "Kind")]
    columns += [Column("shown", "On this page", "int"), Column("left_out", "Left out", "int")]
    caption = "The page is shared evenly among judges and kinds of error. Tables count every proof."
    return Table("left_out", "What is left out", caption, columns, rows) if rows else None


def _replies(folder: Path, ids: Collection[str]) -> dict[tuple[str, object], Record]:
    """Each vote on those proofs, under the proof's id and the run's key."""
    path = folder / RESULTS
    if not path.is_file():
        return {}
    try:
        with path.open("rb") as lines:
            results = [result for result in map(json.loads, lines) if result["id"] in ids]
        votes = ((result["id"], vote) for result in results for vote in result["votes"])
        return {(name, (v["judge"], v["reasoning"], v["run"])): v for name, v in votes}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; run the command that made it again") from None


def _texts(proof: Record, missing: str, fold: bool = False) -> tuple[list[Passage], list[Passage]]:
    """The problem with the proof, and the reference, as far as they are stored."""
    if not proof.keys() & {"problem", "candidate"}:
        return [Passage("Proof", missing)], []
    problem = Passage("Problem", proof.get("problem", ""), "problem")
    candidate = Passage("Proof", proof.get("candidate") or "The proof is empty.")
    reference = Passage("Reference", proof.get("reference", ""), "reference", fold)
    return [problem, candidate], [reference] if reference.text else []


def _human_grade(study: Study, row: int, proof: Record) -> list[str]:
    if (points := study.points[row]) is None:
        return [] if study.human[row] is None else [f"human: {_VERDICTS[study.human[row]]}"]
    # A score folder may hold the grade scaled to 7, where the journal has the human's own scale.
    most = proof.get("max_points", 7) if "human_score" in proof else study.max_points[row]
    return [f"human: {round(points * most / 7, 2):g} of {most:g}"]


def _verdict(study: Study, row: int, title: str, run: System, reply: Record) -> Iterator[Passage]:
    vote, score, most = run.votes[row], run.scores[row], study.max_points[row]
    wrong = _is_wrong(study, run, row)
    heading = f"{title}: {'false ' * wrong}{_VERDICTS[vote]}"
    if score is not None:
        heading += f", {round(score * most / 7, 2):g} of {most:g}"
    elif not run.members and not run.calls[row]:
        heading = f"{title}: not asked"
    categories = "\n".join(
        f"- **{each['title']}: {each['points']:g} of {each['max_points']:g}.** {each['desc']}"
        for each in reply.get("details", ())
    )
    reasons = categories or reply.get("reasons", "")
    reasons = reasons if score is None else _SCORE_TAG.sub("", reasons)  # The heading has it.
    yield Passage(heading, f"{reply.get('error', '')}\n\n{reasons}".strip(), "wrong" * wrong)
    if rating := reply.get("rating"):
        mark = "not rated" if rating["score"] is None else f"rated {rating['score']:g} of 4"
        reasons = rating["error"] or _SCORE_TAG.sub("", rating["reasons"]).strip()
        yield Passage(f"That critique against the expert's: {mark}", reasons)
