"""A run folder: what earlier commands left in its journal, and what this one adds."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from judge_lib.client.model import Model
from judge_lib.data.journal import JOURNAL, Journal, Record, read_journal
from judge_lib.errors import InputError
from judge_lib.run import upgrade
from judge_lib.run.ledger import Ledger
from judge_lib.run.prompts import Template
from judge_lib.run.question import PanelMember
from judge_lib.run.typed_grades import TypedCells
from judge_lib.scores import FORMAT, PanelEntry, RunKey
from judge_lib.text import digest

STORED_PROMPT_NOTE = (
    "This folder goes on with the prompt that it began with, which is in its journal."
)
_JOURNAL_OPENS = b'{"type":"run","format":'


class InputItem(Protocol):
    """What a run works on: a proof or a problem."""

    @property
    def id(self) -> str: ...

    def as_record(self) -> dict[str, Any]: ...


@dataclass(frozen=True)
class Setup:
    """Who is asked what. The journal keeps it, so a folder can be read without its command."""

    task: str
    members: Sequence[PanelMember]
    raters: Sequence[
        PanelMember
    ] = ()  # they mark the seats' replies, and may change between commands
    panel: PanelEntry | None = None
    label: str = ""
    shard: tuple[int, int] | None = None
    source: str = ""  # a hash of the input's path

    @property
    def all_members(self) -> list[PanelMember]:
        return [*self.members, *self.raters]

    def as_record(self) -> Record:
        record = {
            "type": "run",
            "format": FORMAT,
            **{name: getattr(self, name) for name in ("task", "label", "shard", "source")},
            "panel": self.panel and self.panel._asdict(),
            "seats": list(map(_seat_record, self.members)),
            "other_callers": list(map(_seat_record, self.raters)),
            "templates": {digest(s.template.text): s.template.text for s in self.all_members},
        }
        return dict(json.loads(json.dumps(record)))

    @classmethod
    def from_record(cls, record: Record) -> "Setup":
        def seat(saved: Record) -> PanelMember:
            template = Template(str(record["templates"][saved["template"]]))
            flags = (saved["conditional"], saved["limit_matters"])
            return PanelMember(Model(**saved["judge"]), template, str(saved["run"]), *flags)

        panel, shard = record["panel"], record.get("shard")
        return cls(
            str(record["task"]),
            list(map(seat, record["seats"])),
            list(map(seat, record["other_callers"])),
            panel and PanelEntry(**panel | {"order": [RunKey(*key) for key in panel["order"]]}),
            str(record["label"]),
            shard and tuple(shard),
            record.get("source", ""),
        )


def _seat_record(seat: PanelMember) -> Record:
    return {
        "judge": seat.model.stored_settings(),
        "template": digest(seat.template.text),
        "run": seat.run,
        "conditional": seat.conditional,
        "limit_matters": seat.limit_matters,
    }


def _identity(seat: PanelMember) -> tuple[str, str, str]:
    return seat.model.name, seat.model.effort, seat.settings_hash


class RunFolder:
    """`load` changes nothing. `journal.open` takes the folder's lock, and `begin` first writes."""

    def __init__(self, path: Path) -> None:
        if path.is_file():
            raise InputError(f"{path} is a file, and a run needs a folder; choose another --out")
        self.path = path
        self.journal = Journal(path / JOURNAL)
        self.ledger = Ledger(self.journal)
        self.typed = TypedCells(path, self.journal)
        self.setup: Setup | None = None  # the latest command's
        self.damaged_lines = 0
        self.uses_stored_prompt = (
            False  # whether `adopt` put the journal's wording in place of ours
        )
        self.offsets: dict[str, int] = {}  # where the journal has each item of the results
        self.unchanged: set[str] = set()  # the given items that it has as they now are
        self._seats: dict[RunKey, PanelMember] = {}  # every seat that the folder has had
        self._callers: list[PanelMember] = []  # the seats and raters of every command, in order
        self._accounts: dict[tuple[str, str, str], str] = {}  # by the seat's identity
        self._last_run: Record = {}
        self._began_in_format_1 = False
        self._size_at_load = 0

    @property
    def size(self) -> int:
        """How many bytes of the journal are known here; another command may be adding more."""
        return self.journal.size if self.journal.is_open else self._size_at_load

    def load(self, given: Mapping[str, InputItem]) -> None:
        """Read the journal. `given` is this command's whole input, by id."""
        self._size_at_load = self.journal.size
        for offset, record in read_journal(self.journal.path) if self._size_at_load else ():
            try:
                if record is None:
                    self.damaged_lines += 1
                elif record["type"] == "run":
                    self._load_run(record)
                elif record["type"] == "instance":
                    self._load_item(record["proof"], offset, given)
                    if "same_as" in record:
                        self.ledger.same_as[record["proof"]["id"]] = str(record["same_as"])
                elif record["type"] == "dropped":
                    self._drop(record["ids"])
                elif record["type"] == "typed":
                    self.typed.load(record)
                else:
                    self._load_call(record, offset)
            except (KeyError, TypeError):
                self.damaged_lines += 1

    def _load_run(self, record: Record) -> None:
        if not 1 <= record["format"] <= FORMAT:
            raise InputError(f"{self.journal.path}: made by a newer judge_lib; upgrade this one")
        self.setup, self._last_run = Setup.from_record(record), record
        self._callers += self.setup.all_members
        self._began_in_format_1 |= record["format"] == 1
        for seat in self.setup.members:
            earlier = self._seats.get(seat.key, seat)
            self._seats[seat.key] = replace(
                seat, conditional=seat.conditional or earlier.conditional
            )

    def _load_item(self, record: Record, offset: int, given: Mapping[str, InputItem]) -> None:
        name = record["id"]
        self.offsets[name] = offset
        self.typed.note_input(record, offset)
        self.unchanged.discard(name)
        if name in given and record == given[name].as_record():
            self.unchanged.add(name)

    def _drop(self, names: Iterable[str]) -> None:
        for name in names:
            self.offsets.pop(name, None)
            self.unchanged.discard(name)

    def _load_call(self, record: Record, offset: int) -> None:
        seats = self.setup.all_members if self.setup else []
        record = upgrade.in_todays_format(record, seats, self.stored_item)
        self.ledger.load(record, offset)
        if record["type"] != "call":
            return
        # A seat's fingerprint can change while its answers stay good, so note where they are filed.
        caller = (record["judge"], record["effort"], record["run"])
        for seat in seats:
            if seat.key == caller and not (record["failure"] and self._has_answered(seat)):
                self._accounts[_identity(seat)] = record["fingerprint"]

    def _account(self, seat: PanelMember) -> str:
        return self._accounts.get(_identity(seat), seat.settings_hash)

    def _has_answered(self, seat: PanelMember) -> bool:
        return self.ledger.stats[self._account(seat)].answers > 0

    def check_compatible(self, setup: Setup, outputs: Sequence[str]) -> None:
        """Raise `InputError` if this command would overwrite files, or mix up answers."""
        cure = "choose another --out"
        if not self.setup and not self.offsets and not self.ledger.calls:
            theirs = [JOURNAL] if self.journal.size and not self._opens_like_a_journal() else []
            for name in ("instances.csv", "runs", "run.json", *outputs, *theirs):
                if (self.path / name).exists():
                    raise InputError(f"{self.path} has {name} but no journal of ours; {cure}")
        if self.setup and self.setup.task != setup.task:
            raise InputError(f"{self.path} holds a run of {self.setup.task}; {cure}")
        current = {seat.key[:2]: self._with_its_prompt(seat) for seat in setup.members}
        for earlier in self._seats.values():
            seat = current.get(earlier.key[:2], earlier)
            if seat.settings_hash != earlier.settings_hash and self._has_answered(earlier):
                old, new = earlier.settings, seat.settings
                changed = ", ".join(name for name in old | new if old.get(name) != new.get(name))
                raise InputError(
                    f"{self.path} holds answers of {seat.model.name} under other settings "
                    f"({changed}); go back to those, or {cure}"
                )
        # A row of instances.csv has one scale for all its scores.
        tops = {seat.template.max_score for seat in current.values()}
        tops |= {s.template.max_score for s in self._seats.values() if self._has_answered(s)}
        if len(tops) > 1:
            scales = " and out of ".join(map(str, sorted(tops)))
            raise InputError(f"{self.path} cannot hold scores out of {scales}; {cure}")

    def _opens_like_a_journal(self) -> bool:
        with self.journal.path.open("rb") as file:
            return _JOURNAL_OPENS.startswith(file.read(len(_JOURNAL_OPENS)))

    def resumed_setup(self, setup: Setup) -> Setup:
        """The setup, with each seat tied to the answers that the folder holds for it."""
        label = setup.label or (self.setup.label if self.setup else "")
        seats = [self._adopted(self._with_its_prompt(seat)) for seat in setup.members]
        raters = [self._adopted(self._with_its_prompt(seat)) for seat in setup.raters]
        asked_for = [seat.template for seat in setup.all_members]
        self.uses_stored_prompt = [seat.template for seat in (*seats, *raters)] != asked_for
        panel = setup.panel and setup.panel._replace(order=[seat.key for seat in seats])
        return replace(setup, members=seats, raters=raters, panel=panel, label=label)

    def _with_its_prompt(self, seat: PanelMember) -> PanelMember:
        """The seat with the wording that the folder began with, unless the user named another.

        That holds before any answer too, since exported batch requests may be paid for already.
        """
        held = [
            caller for caller in self._callers if seat.template.is_replaceable_by(caller.template)
        ]
        if not held:
            return seat
        own = [caller for caller in held if caller.key[:2] == seat.key[:2]]
        answered = [caller for caller in held if self._has_answered(caller)]
        latest = (own or answered or held)[-1]
        return replace(seat, template=latest.template)

    def _adopted(self, seat: PanelMember) -> PanelMember:
        if self._began_in_format_1:  # Such a run goes on as it began.
            as_begun = upgrade.as_in_format_1(seat)
            seat = as_begun if self._has_answered(as_begun) else seat
        # A seat that was ever asked conditionally may have a biased sample here.
        conditional = seat.conditional or self._seats.get(seat.key, seat).conditional
        return replace(seat, stored_fingerprint=self._account(seat), conditional=conditional)

    def earlier_members(self, setup: Setup) -> dict[PanelMember, bool]:
        """The seats of earlier commands that `setup` lacks, and whether each has ever answered."""
        current = {seat.key for seat in setup.members}
        others = (seat for key, seat in self._seats.items() if key not in current)
        return {self._adopted(seat): self._has_answered(seat) for seat in others}

    def begin(self, setup: Setup, dropped: Sequence[str] = ()) -> None:
        """Journal typed-in grades, the setup if it is new, and the items that left the input."""
        if setup.as_record() != self._last_run:
            self.journal.append(setup.as_record())
        self.typed.collect(self.offsets)
        if dropped:
            self.journal.append({"type": "dropped", "ids": list(dropped)})
            self._drop(dropped)

    def add(self, item: InputItem, same_as: str = "") -> None:
        """Journal an item that is new or edited. It may take the answers of `same_as`."""
        stored = item.as_record()
        record: Record = {"type": "instance", "proof": stored}
        if same_as:
            record["same_as"] = self.ledger.same_as[item.id] = same_as
        self.offsets[item.id] = self.journal.append(record)
        self.typed.note_input(stored, self.offsets[item.id])

    def stored_item(self, name: str) -> Record:
        record: Record = self.journal.read(self.offsets[name])["proof"]
        return record

    def stored_items(self) -> Iterator[Record]:
        """The records of the items of the results, read one at a time."""
        return map(self.stored_item, list(self.offsets))
