"""`results.jsonl`: one line a proof, in input order, with each vote and its reasons."""

import json
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

from judge_lib.data.records import read_records
from judge_lib.data.scores import RunKey
from judge_lib.errors import row_error
from judge_lib.files import write_text

RESULTS = "results.jsonl"


class Critique(NamedTuple):
    """One critic's sample on one proof. Only critiques of flawed proofs are rated."""

    critic: str
    proof_id: str
    solver: str
    flawed: bool
    short_key: bool
    score: float | None
    rating: float | None


def write_json_lines(path: Path, records: Iterable[Mapping[str, object]]) -> None:
    write_text(path, (json.dumps(record) + "\n" for record in records))


def read_votes(folder: Path, ids: Collection[str]) -> dict[str, dict[RunKey, str]]:
    """The reasons that each judge gave on those proofs, where the folder kept them."""
    path, reasons = folder / RESULTS, {}
    if not path.is_file() or not path.stat().st_size:
        return {}
    for row, result in read_records(path, ("id", "votes")):
        try:
            if result["id"] in ids:
                reasons[result["id"]] = {
                    RunKey(vote["judge"], vote["reasoning"], vote["run"]): vote["reasons"]
                    for vote in result["votes"]
                }
        except (KeyError, TypeError):
            raise row_error(path, row, "damaged; run the command that made it again") from None
    return reasons
