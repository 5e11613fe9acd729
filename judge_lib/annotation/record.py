"""A spot check's record of what it drew, and from what: `draw.json` and `key.csv`."""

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
from judge_lib.text import csv_line, unescape_formula

KEY, DRAW = "key.csv", "draw.json"
FORMAT = 2  # of draw.json. The first format has no number.


class ProofIdentity(NamedTuple):
    """What tells a proof from another of the same id. A part that is not known is empty."""

    solver: str = ""
    proof: str = ""  # a hash of its text
    problem: str = ""  # a hash of each wording of its problem, parted by spaces
    scheme: str = ""  # the same for its marking scheme

    def is_same(self, other: "ProofIdentity") -> bool:
        """Tell whether a grade of the one holds for the other, as far as both are known."""
        if self == other:
            return True
        if self.proof and other.proof:
            same_proof = self.proof == other.proof  # Its solver may have been renamed.
        else:
            same_proof = _may_agree([self.solver], [other.solver])
        same_problem = _may_agree(self.problem.split(), other.problem.split())
        same_scheme = _may_agree(self.scheme.split(), other.scheme.split())
        return same_proof and same_problem and same_scheme

    def completed_by(self, other: "ProofIdentity") -> "ProofIdentity":
        """Return this identity, with the other's parts where its own are not known."""
        return ProofIdentity(*(own or theirs for own, theirs in zip(self, other, strict=True)))


def _may_agree(ours: list[str], theirs: list[str]) -> bool:
    if not any(ours) or not any(theirs):
        return True
    return not set(ours).isdisjoint(theirs)


class FrameEntry(NamedTuple):
    """A proof that had its chance of being drawn. Those of one batch had the same chance."""

    identity: ProofIdentity
    stratum: int
    was_edited: bool = False


@dataclass(frozen=True)
class SampledItem:
    """What an item's number means. That never changes."""

    name: str  # the proof's id
    identity: ProofIdentity
    max_points: float  # the scale that the grader was given


@dataclass(frozen=True)
class SampleRecord:
    """A spot check. Its `id` stays as it grows, and is empty in the first format."""

    id: str
    seed: int
    frame: Mapping[str, FrameEntry]  # by the proof's id
    items: Mapping[int, SampledItem]  # by number
    rounds: Sequence[int] = ()  # the first number of each lot of items that was added together

    def current_items(self, proofs: Mapping[str, ProofIdentity]) -> dict[int, SampledItem]:
        """Return the item of each of these proofs that was drawn as it now is."""
        numbers = {}
        for number, item in sorted(self.items.items()):
            if item.name in proofs and item.identity.is_same(proofs[item.name]):
                numbers[item.name] = number
        return {number: self.items[number] for number in sorted(numbers.values())}

    def questions(self, proofs: Mapping[str, ProofIdentity]) -> dict[int, list[int]]:
        """Return each number that the grader is asked about, with the live items that it answers.

        Items with the very same texts are one question, under the first number that they had.
        """
        first_of_texts: dict[tuple[str, str, str, float], int] = {}
        asked_as = {}
        for number, item in sorted(self.items.items()):
            _, proof, problem, scheme = item.identity
            asked_as[number] = number
            if proof and problem:
                texts = (proof, problem, scheme, item.max_points)
                asked_as[number] = first_of_texts.setdefault(texts, number)
        questions: dict[int, list[int]] = {}
        for number in self.current_items(proofs):
            questions.setdefault(asked_as[number], []).append(number)
        return questions

    def start_of_round(self, number: int) -> int:
        """Return the first of the items that were added, in random order, together with this."""
        return max((first for first in self.rounds if first <= number), default=1)

    def covers(self, name: str, identity: ProofIdentity) -> bool:
        """Tell whether this very proof had its chance of being drawn."""
        return name in self.frame and self.frame[name].identity.is_same(identity)


def new_id() -> str:
    """Return an id that no other spot check has, and that no spreadsheet takes for a number."""
    return f"draw-{secrets.token_hex(6)}"


def is_spot_check(folder: Path) -> bool:
    """Tell whether `spotcheck` has drawn into this folder."""
    return (folder / DRAW).is_file() or (folder / KEY).is_file()


def read_record(
    folder: Path, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float]
) -> SampleRecord:
    """Read a folder's draw, and refuse it if it was made from none of these proofs.

    The first format left its items' scale to the scores, which `max_points` gives by id.
    """
    try:
        stored = _stored(folder) if (folder / DRAW).is_file() else None
        if stored is None or "format" not in stored:
            draw = _first_format(folder, stored, proofs, max_points)
        elif stored["format"] == FORMAT:
            draw = _from_json(stored)
        else:
            raise InputError(f"{folder / DRAW}: made by a newer judge_lib; upgrade this one")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{folder / DRAW}: damaged; put back what spotcheck wrote") from None
    if not any(map(draw.covers, proofs, proofs.values())):
        raise InputError(
            f"{folder} was drawn from other proofs: none of these has the same id, text and "
            "problem. Give the paths that it was drawn from, or draw into a new folder"
        )
    return draw


def _stored(folder: Path) -> Any:
    with open_text(folder / DRAW) as file:
        return json.load(file)


def _from_json(stored: Any) -> SampleRecord:
    members = {}
    for name, (batch, was_edited, *identity) in stored["proofs"].items():
        members[name] = FrameEntry(ProofIdentity(*map(str, identity)), int(batch), bool(was_edited))
    items = {}
    for number, (name, most, *identity) in stored["items"].items():
        if name not in members or not most > 0:
            raise ValueError
        items[int(number)] = SampledItem(name, ProofIdentity(*map(str, identity)), float(most))
    rounds = [int(number) for number in stored["rounds"]]
    return SampleRecord(str(stored["id"]), int(stored["seed"]), members, items, rounds)


def _first_format(
    folder: Path, stored: Any, proofs: Mapping[str, ProofIdentity], max_points: Mapping[str, float]
) -> SampleRecord:
    """Read a draw that could not grow. Its items are in the key, and each solver is one batch."""
    if not (folder / KEY).is_file():
        raise InputError(f"{folder}: it has no {KEY}, so it is not a whole folder of spotcheck")
    seed, drawn_from = 0, proofs
    if stored is not None:
        seed = int(stored["seed"])
        drawn_from = {name: ProofIdentity(*parts) for name, parts in stored["proofs"].items()}
    batches: dict[str, int] = {}
    members = {}
    for name, identity in drawn_from.items():
        members[name] = FrameEntry(identity, batches.setdefault(identity.solver, len(batches)))
    items = {}
    for number, name in _read_key(folder / KEY).items():
        if name not in members:
            raise InputError(f"{folder} was drawn from other proofs, such as {values.shown(name)}")
        items[number] = SampledItem(name, members[name].identity, max_points.get(name, 7.0))
    return SampleRecord("", seed, members, items)


def _read_key(path: Path) -> dict[int, str]:
    key: dict[int, str] = {}
    first_row: dict[str, int] = {}
    for row, fields in read_records(path, ("item", "id")):
        try:
            values.require(fields, ("item", "id"))
            number, name = item_number(fields["item"]), proof_id(fields["id"])
            values.claim_id(first_row, name, row)
            if number in key:
                raise ValueError(f"item {number} is there twice")
        except ValueError as error:
            raise row_error(path, row, error) from None
        key[number] = name
    return key


def item_number(cell: object) -> int:
    """Return an item's number, which a spreadsheet may have saved as 4.0 or 4,00."""
    number = values.number(cell, "item")
    if number is None or not number.is_integer():
        raise ValueError(f"item is {values.shown(cell)}, which is no item's number")
    return int(number)


def proof_id(cell: object) -> str:
    """Return the id in a cell."""
    return unescape_formula(values.identifier(cell, "id"))


def write_record(folder: Path, draw: SampleRecord) -> None:
    """Write the record, and from it the key, which is for people to read."""
    proofs = {
        name: [member.stratum, int(member.was_edited), *member.identity]
        for name, member in draw.frame.items()
    }
    items = {
        number: [item.name, item.max_points, *item.identity] for number, item in draw.items.items()
    }
    about = {"format": FORMAT, "id": draw.id, "seed": draw.seed, "rounds": draw.rounds}
    stored = {**about, "items": items, "proofs": proofs}
    write_text(folder / DRAW, [json.dumps(stored), "\n"])
    key = [(number, item.name) for number, item in draw.items.items()]
    write_text(folder / KEY, map(csv_line, [("item", "id"), *key]))


def find_spot_checks(draw_id: str, places: Iterable[Path]) -> list[Path]:
    """Find a spot check by its id, in these folders and up to two levels below them.

    Of copies with the same record, only the first is returned.
    """
    opening = json.dumps({"format": FORMAT, "id": draw_id}).removesuffix("}").encode()
    found: dict[bytes, Path] = {}
    for place in dict.fromkeys(places):
        for pattern in (DRAW, f"*/{DRAW}", f"*/*/{DRAW}"):
            for path in sorted(place.glob(pattern)):
                if record := _record_that_opens(path, opening):
                    found.setdefault(record, path.parent)
    return list(found.values())


def _record_that_opens(path: Path, opening: bytes) -> bytes:
    try:
        with path.open("rb") as file:
            return opening + file.read() if file.read(len(opening)) == opening else b""
    except OSError:  # Someone else's file need not be readable.
        return b""
