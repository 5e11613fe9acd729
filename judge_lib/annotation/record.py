"""The record of a spot check's sample: `draw.json`, and `key.csv` for people to read.

The record has two parts. The sampling frame lists every proof that could have been sampled, with
its stratum. The items are the sampled proofs, under the numbers that annotators know them by.
"""

import json
import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from judge_lib.data import values
from judge_lib.data.records import read_records
from judge_lib.errors import InputError, row_error
from judge_lib.files import open_text, write_text
from judge_lib.scores import DEFAULT_MAX_POINTS
from judge_lib.text import csv_line, digest, unescape_formula

KEY_FILE = "key.csv"
RECORD_FILE = "draw.json"
FORMAT = 2  # of the record. A record in format 1 has no "format" field.


class ProofIdentity(NamedTuple):
    """What shows whether an id still means the same proof. An unknown part is empty."""

    solver: str = ""
    proof: str = ""  # a hash of the proof's text
    problem: str = ""  # a hash of each wording of the problem, separated by spaces
    scheme: str = ""  # the same for the marking scheme

    def is_same(self, other: "ProofIdentity") -> bool:
        """Whether a grade of one proof is valid for the other. Unknown parts match anything."""
        if self == other:
            return True
        if self.proof and other.proof:
            same_proof = self.proof == other.proof  # The solver may have been renamed.
        else:
            same_proof = _overlap_or_unknown([self.solver], [other.solver])
        same_problem = _overlap_or_unknown(self.problem.split(), other.problem.split())
        same_scheme = _overlap_or_unknown(self.scheme.split(), other.scheme.split())
        return same_proof and same_problem and same_scheme

    def completed_by(self, other: "ProofIdentity") -> "ProofIdentity":
        """Return this identity, with its unknown parts taken from `other`."""
        return ProofIdentity(*(own or theirs for own, theirs in zip(self, other, strict=True)))


def text_hash(text: str) -> str:
    """Return the hash by which an identity knows a problem or scheme, however it is spaced."""
    return digest(*text.split())[:10] if text else ""


def _overlap_or_unknown(ours: list[str], theirs: list[str]) -> bool:
    if not any(ours) or not any(theirs):
        return True
    return not set(ours).isdisjoint(theirs)


class FrameEntry(NamedTuple):
    """A proof in the sampling frame. Proofs in one stratum have the same inclusion probability."""

    identity: ProofIdentity
    stratum: int
    was_edited: bool = False  # after it joined the frame


@dataclass(frozen=True)
class SampledItem:
    """The proof that an item number refers to. A number is never reused for another text."""

    name: str  # the proof's id
    identity: ProofIdentity
    max_points: float  # the scale on which annotators grade it


@dataclass(frozen=True)
class SampleRecord:
    """A spot check's sample and sampling frame."""

    id: str  # It stays the same as the sample grows, and is empty in format 1.
    seed: int
    frame: Mapping[str, FrameEntry]  # by proof id
    items: Mapping[int, SampledItem]  # by item number
    rounds: Sequence[int] = ()  # the first item number that each run of `spotcheck` added

    def current_items(self, proofs: Mapping[str, ProofIdentity]) -> dict[int, SampledItem]:
        """Return the items whose proofs are among `proofs`, and have not been edited since."""
        numbers = {}
        for number, item in sorted(self.items.items()):
            if item.name in proofs and item.identity.is_same(proofs[item.name]):
                numbers[item.name] = number
        return {number: self.items[number] for number in sorted(numbers.values())}

    def questions(self, proofs: Mapping[str, ProofIdentity]) -> dict[int, list[int]]:
        """Map each item number that annotators are shown to the current items that it grades.

        Duplicates, which have the same proof, problem, scheme and scale, are shown only once,
        under the lowest number that any of them has had.
        """
        first_with_texts: dict[tuple[str, str, str, float], int] = {}
        shown_as = {}
        for number, item in sorted(self.items.items()):
            _, proof, problem, scheme = item.identity
            shown_as[number] = number
            if proof and problem:
                texts = (proof, problem, scheme, item.max_points)
                shown_as[number] = first_with_texts.setdefault(texts, number)
        questions: dict[int, list[int]] = {}
        for number in self.current_items(proofs):
            questions.setdefault(shown_as[number], []).append(number)
        return questions

    def start_of_round(self, number: int) -> int:
        """Return the first item number that the same run of `spotcheck` added as `number`."""
        return max((first for first in self.rounds if first <= number), default=1)

    def covers(self, name: str, identity: ProofIdentity) -> bool:
        """Whether the proof with this id is in the sampling frame, with its present text."""
        return name in self.frame and self.frame[name].identity.is_same(identity)


def new_id() -> str:
    """Return a unique id for a spot check. Its prefix stops spreadsheets reading it as a number."""
    return f"draw-{secrets.token_hex(6)}"


def is_spot_check(folder: Path) -> bool:
    """Whether `spotcheck` has written to this folder."""
    return (folder / RECORD_FILE).is_file() or (folder / KEY_FILE).is_file()


def read_record(
    folder: Path, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float]
) -> SampleRecord:
    """Read a spot check's record as it was stored.

    `proofs` and `max_points`, by proof id, supply what format 1 did not store.
    """
    path = folder / RECORD_FILE
    try:
        stored = _read_json(path) if path.is_file() else None
        if stored is None or "format" not in stored:
            return _from_format_1(folder, stored, proofs, max_points)
        if stored["format"] == FORMAT:
            return _from_json(stored)
        raise InputError(f"{path}: made by a newer judge_lib; upgrade this one")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{path}: damaged; restore the file that spotcheck wrote") from None


def _read_json(path: Path) -> Any:
    with open_text(path) as file:
        return json.load(file)


def _from_json(stored: Any) -> SampleRecord:
    frame = {}
    for name, (stratum, was_edited, *parts) in stored["proofs"].items():
        frame[name] = FrameEntry(ProofIdentity(*map(str, parts)), int(stratum), bool(was_edited))
    items = {}
    for number, (name, max_points, *parts) in stored["items"].items():
        if name not in frame or not max_points > 0:
            raise ValueError
        items[int(number)] = SampledItem(name, ProofIdentity(*map(str, parts)), float(max_points))
    rounds = [int(number) for number in stored["rounds"]]
    return SampleRecord(str(stored["id"]), int(stored["seed"]), frame, items, rounds)


def _from_format_1(
    folder: Path, stored: Any, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float]
) -> SampleRecord:
    """Read format 1, which lists its items only in `key.csv` and has one stratum per solver."""
    if not (folder / KEY_FILE).is_file():
        raise InputError(f"{folder}: it has no {KEY_FILE}, so it is not a complete spot check")
    seed, population = 0, proofs
    if stored is not None:
        seed = int(stored["seed"])
        population = {name: ProofIdentity(*parts) for name, parts in stored["proofs"].items()}
    strata: dict[str, int] = {}
    frame = {}
    for name, identity in population.items():
        frame[name] = FrameEntry(identity, strata.setdefault(identity.solver, len(strata)))
    items = {}
    for number, name in _read_key(folder / KEY_FILE).items():
        if name not in frame:
            example = values.shown(name)
            raise InputError(f"{folder} was sampled from other proofs, such as {example}")
        scale = max_points.get(name, DEFAULT_MAX_POINTS)
        items[number] = SampledItem(name, frame[name].identity, scale)
    return SampleRecord("", seed, frame, items)


def _read_key(path: Path) -> dict[int, str]:
    key: dict[int, str] = {}
    first_row: dict[str, int] = {}
    for row, fields in read_records(path, ("item", "id")):
        try:
            values.require(fields, ("item", "id"))
            number = item_number(fields["item"])
            name = proof_id(fields["id"])
            values.claim_id(first_row, name, row)
            if number in key:
                raise ValueError(f"item {number} appears twice")
        except ValueError as error:
            raise row_error(path, row, error) from None
        key[number] = name
    return key


def item_number(cell: object) -> int:
    """Return the item number in a cell, which a spreadsheet may have saved as 4.0 or 4,00."""
    number = values.number(cell, "item")
    if number is None or not number.is_integer():
        raise ValueError(f"item is {values.shown(cell)}, which is not an item number")
    return int(number)


def proof_id(cell: object) -> str:
    """Return the proof id in a cell."""
    return unescape_formula(values.identifier(cell, "id"))


def write_record(folder: Path, record: SampleRecord) -> None:
    """Write `draw.json` and `key.csv`."""
    stored = {
        "format": FORMAT,  # `find_spot_checks` relies on these two fields coming first.
        "id": record.id,
        "seed": record.seed,
        "rounds": record.rounds,
        "items": {
            number: [item.name, item.max_points, *item.identity]
            for number, item in record.items.items()
        },
        "proofs": {
            name: [entry.stratum, int(entry.was_edited), *entry.identity]
            for name, entry in record.frame.items()
        },
    }
    write_text(folder / RECORD_FILE, [json.dumps(stored), "\n"])
    key = [(number, item.name) for number, item in record.items.items()]
    write_text(folder / KEY_FILE, map(csv_line, [("item", "id"), *key]))


def find_spot_checks(check_id: str, places: Iterable[Path]) -> list[Path]:
    """Return the folders of the spot check with this id, in `places` or up to two levels below.

    Of folders with identical records, only the first is returned.
    """
    prefix = json.dumps({"format": FORMAT, "id": check_id}).removesuffix("}").encode()
    found: dict[bytes, Path] = {}
    for place in dict.fromkeys(places):
        for pattern in (RECORD_FILE, f"*/{RECORD_FILE}", f"*/*/{RECORD_FILE}"):
            for path in sorted(place.glob(pattern)):
                if content := _content_if_starts_with(path, prefix):
                    found.setdefault(content, path.parent)
    return list(found.values())


def _content_if_starts_with(path: Path, prefix: bytes) -> bytes:
    try:
        with path.open("rb") as file:
            return prefix + file.read() if file.read(len(prefix)) == prefix else b""
    except OSError:  # The search may meet another user's unreadable file.
        return b""
