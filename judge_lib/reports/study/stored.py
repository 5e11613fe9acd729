"""The texts that run folders keep beside their scores: the proofs, and the judges' reasons."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge_lib.data.journal import JOURNAL, journaled_proofs
from judge_lib.data.proofs import Proof
from judge_lib.errors import InputError
from judge_lib.scores import RESULTS, RunKey


@dataclass(frozen=True)
class RubricItemScore:
    """The points that a rubric judge gave for one step of a marking scheme, and why."""

    title: str
    points: float
    max_points: float
    reason: str


@dataclass(frozen=True)
class Reasons:
    """What a judge wrote about one proof in one run."""

    score: float | None = None
    text: str = ""
    error: str = ""
    item_scores: Sequence[RubricItemScore] = ()
    rating: "Reasons | None" = None  # What a rater wrote about this critique.


def has_texts(folder: Path) -> bool:
    """Return whether this is a run folder, as opposed to a folder of bare scores."""
    return (folder / JOURNAL).is_file()


def stored_proofs(folders: Iterable[Path], ids: Collection[str]) -> dict[str, Proof]:
    """Return the proofs with these ids, as the folders' journals last recorded them."""
    proofs = {}
    for folder in folders:
        for proof in journaled_proofs(folder):
            if proof["id"] in ids:
                proofs[proof["id"]] = Proof.from_record(proof)
    return proofs


def stored_reasons(folder: Path, ids: Collection[str]) -> dict[tuple[str, RunKey], Reasons]:
    """Return the reasons for each vote on these proofs, by proof id and run."""
    path = folder / RESULTS
    if not path.is_file():
        return {}
    reasons = {}
    try:
        with path.open("rb") as lines:
            results = [result for result in map(json.loads, lines) if result["id"] in ids]
        for result in results:
            for vote in result["votes"]:
                run = RunKey(vote["judge"], vote["reasoning"], vote["run"])
                reasons[result["id"], run] = _reasons(vote)
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} is damaged; run the command that made it again") from None
    return reasons


def _reasons(vote: Mapping[str, Any]) -> Reasons:
    item_scores = [
        RubricItemScore(step["title"], step["points"], step["max_points"], step["desc"])
        for step in vote.get("details", ())
    ]
    rating = _reasons(vote["rating"]) if vote.get("rating") else None
    text, error = vote.get("reasons", ""), vote.get("error", "")
    return Reasons(vote["score"], text, error, item_scores, rating)
