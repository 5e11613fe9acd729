"""A run folder: loading its journal, and resuming it without paying for anything again.

Journals of earlier formats are upgraded as they are read, never on disk.
"""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

from judge_lib.client.model import Model
from judge_lib.data.journal import JOURNAL, Journal, Record, read_journal, upgraded_call
from judge_lib.data.typed_grades import TypedCells
from judge_lib.errors import InputError
from judge_lib.presets import PRESETS
from judge_lib.run.ledger import Ledger
from judge_lib.run.prompts import Template
from judge_lib.run.question import PanelMember, Question
from judge_lib.scores import FORMAT, PanelEntry, RunKey
from judge_lib.text import digest

STORED_PROMPT_NOTE = "This folder keeps the prompt that it began with, which is in its journal."
_JOURNAL_PREFIX = b'{"type":"run","format":'


class InputItem(Protocol):
    """What a run works on: a proof or a problem."""

    @property
    def id(self) -> str:
        """Its name, which is unique in the input."""

    def as_record(self) -> dict[str, Any]:
        """Its fields, as the journal stores them."""


@dataclass(frozen=True)
class Setup:
    """A run's task, models and prompts. The journal stores it, so a folder describes itself."""

    task: str
    members: Sequence[PanelMember]
    # These rate the members' replies, and may change between commands.
    raters: Sequence[PanelMember] = ()
    panel: PanelEntry | None = None
    label: str = ""
    shard: tuple[int, int] | None = None
    source: str = ""  # a hash of the input's path

    @property
    def all_members(self) -> list[PanelMember]:
        """The members, and then the raters."""
        return [*self.members, *self.raters]

    def as_record(self) -> Record:
        """Its `run` record in the journal."""
        templates = [member.template.text for member in self.all_members]
        record = {
            "type": "run",
            "format": FORMAT,
            **{name: getattr(self, name) for name in ("task", "label", "shard", "source")},
            "panel": self.panel and self.panel._asdict(),
            "seats": list(map(_member_record, self.members)),
            "other_callers": list(map(_member_record, self.raters)),
            "templates": {digest(text): text for text in templates},
        }
        return dict(json.loads(json.dumps(record)))

    @classmethod
    def from_record(cls, record: Record) -> "Setup":
        """The setup in a `run` record."""

        def member(saved: Record) -> PanelMember:
            template = Template(str(record["templates"][saved["template"]]))
            flags = (saved["conditional"], saved["limit_matters"])
            return PanelMember(Model(**saved["judge"]), template, str(saved["run"]), *flags)

        panel = record["panel"]
        if panel:
            order = [RunKey(*key) for key in panel["order"]]
            panel = PanelEntry(**panel | {"order": order})
        shard = record.get("shard")
        return cls(
            str(record["task"]),
            list(map(member, record["seats"])),
            list(map(member, record["other_callers"])),
            panel,
            str(record["label"]),
            shard and tuple(shard),
            record.get("source", ""),
        )


def _member_record(member: PanelMember) -> Record:
    return {
        "judge": member.model.stored_settings(),
        "template": digest(member.template.text),
        "run": member.run,
        "conditional": member.conditional,
        "limit_matters": member.limit_matters,
    }


def _identity(member: PanelMember) -> tuple[str, str, str]:
    return member.model.name, member.model.effort, member.settings_hash


def _question_key(member: PanelMember, call: Record, texts: Record) -> str:
    as_stored = replace(member, stored_fingerprint=call["fingerprint"])
    return Question(as_stored, call["id"], texts, lambda _: None).key


def _as_in_format_1(member: PanelMember) -> PanelMember:
    """The member that the same command made in format 1.

    That format sent no effort for a preset under its long name, unless the user gave one.
    """
    model = member.model
    has_long_name = model.preset is not None and model.model not in PRESETS
    has_usual_effort = model.title == model.name
    if has_long_name and has_usual_effort:
        return replace(member, model=replace(model, effort="default"))
    return member


class RunFolder:
    """A journal and its ledger. `load` only reads; `journal.open` takes the folder's lock."""

    def __init__(self, path: Path) -> None:
        if path.is_file():
            raise InputError(f"{path} is a file, and a run needs a folder; choose another --out")
        self.path = path
        self.journal = Journal(path / JOURNAL)
        self.ledger = Ledger(self.journal)
        self.typed = TypedCells(path, self.journal)
        self.setup: Setup | None = None  # the latest command's
        self.damaged_lines = 0
        self.uses_stored_prompt = False  # The journal's prompt has replaced the current default.
        self.offsets: dict[str, int] = {}  # where the journal has each item of the results
        self.unchanged: set[str] = set()  # the input items that the journal has, unedited
        self._members: dict[RunKey, PanelMember] = {}  # every member that the folder has had
        self._all_members: list[PanelMember] = []  # those of every command, raters too, in order
        self._fingerprints: dict[tuple[str, str, str], str] = {}  # by the member's identity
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
                elif record["type"] == "call":
                    self._load_call(record, offset)
                elif record["type"] != "gradebook":  # The classroom extension reads those itself.
                    self.ledger.load(record, offset)
            except (KeyError, TypeError):
                self.damaged_lines += 1

    def _load_run(self, record: Record) -> None:
        if not 1 <= record["format"] <= FORMAT:
            raise InputError(f"{self.journal.path}: made by a newer judge_lib; upgrade this one")
        self.setup, self._last_run = Setup.from_record(record), record
        self._all_members += self.setup.all_members
        self._began_in_format_1 |= record["format"] == 1
        for member in self.setup.members:
            earlier = self._members.get(member.key, member)
            self._members[member.key] = replace(
                member, conditional=member.conditional or earlier.conditional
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
        members = self.setup.all_members if self.setup else []
        self.ledger.load(upgraded_call(record), offset)
        effort = record["effort"] if "effort" in record else self._format_1_effort(record, members)
        # Releases hash the same settings differently, so remember the hash that was stored.
        run_key = (record["judge"], effort, record["run"])
        for member in members:
            if member.key == run_key and not (record["failure"] and self._has_answered(member)):
                self._fingerprints[_identity(member)] = record["fingerprint"]

    def _format_1_effort(self, call: Record, members: Sequence[PanelMember]) -> str:
        """The effort of a call in format 1, which did not store it."""
        name_and_run = (call["judge"], call["run"])
        matching = [member for member in members if (member.model.name, member.run) == name_and_run]
        if len(matching) > 1:  # One model was asked at two efforts, and only the key tells which.
            texts = self.stored_item(call["id"])
            matching = [m for m in matching if _question_key(m, call, texts) == call["key"]]
        return matching[0].model.effort if matching else ""

    def _fingerprint_of(self, member: PanelMember) -> str:
        return self._fingerprints.get(_identity(member), member.settings_hash)

    def _has_answered(self, member: PanelMember) -> bool:
        return self.ledger.stats[self._fingerprint_of(member)].answers > 0

    def check_compatible(self, setup: Setup, outputs: Sequence[str]) -> None:
        """Raise `InputError` if this command would overwrite files, or mix up answers."""
        fix = "choose another --out"
        if not self.setup and not self.offsets and not self.ledger.calls:
            theirs = [JOURNAL] if self.journal.size and not self._starts_like_a_journal() else []
            for name in ("instances.csv", "runs", "run.json", *outputs, *theirs):
                if (self.path / name).exists():
                    raise InputError(f"{self.path} has {name} but no journal of ours; {fix}")
        if self.setup and self.setup.task != setup.task:
            raise InputError(f"{self.path} holds a run of {self.setup.task}; {fix}")
        current = {member.key[:2]: self._with_stored_prompt(member) for member in setup.members}
        for earlier in self._members.values():
            member = current.get(earlier.key[:2], earlier)
            if member.settings_hash != earlier.settings_hash and self._has_answered(earlier):
                old, new = earlier.settings, member.settings
                changed = ", ".join(name for name in old | new if old.get(name) != new.get(name))
                raise InputError(
                    f"{self.path} holds answers of {member.model.name} under other settings "
                    f"({changed}); go back to those, or {fix}"
                )
        # A row of instances.csv has one scale for all its scores.
        max_scores = {member.template.max_score for member in current.values()}
        answered = filter(self._has_answered, self._members.values())
        max_scores |= {member.template.max_score for member in answered}
        if len(max_scores) > 1:
            scales = " and out of ".join(map(str, sorted(max_scores)))
            raise InputError(f"{self.path} cannot hold scores out of {scales}; {fix}")

    def _starts_like_a_journal(self) -> bool:
        with self.journal.path.open("rb") as file:
            return _JOURNAL_PREFIX.startswith(file.read(len(_JOURNAL_PREFIX)))

    def resumed_setup(self, setup: Setup) -> Setup:
        """The setup, with each member tied to the answers that the folder holds for it."""
        label = setup.label or (self.setup.label if self.setup else "")
        members = [self._resumed(self._with_stored_prompt(member)) for member in setup.members]
        raters = [self._resumed(self._with_stored_prompt(member)) for member in setup.raters]
        asked_for = [member.template for member in setup.all_members]
        self.uses_stored_prompt = [member.template for member in (*members, *raters)] != asked_for
        panel = setup.panel and setup.panel._replace(order=[member.key for member in members])
        return replace(setup, members=members, raters=raters, panel=panel, label=label)

    def _with_stored_prompt(self, member: PanelMember) -> PanelMember:
        """The member with the wording that the folder began with, unless the user named another.

        That holds before any answer too, since exported batch requests may be paid for already.
        """
        template = member.template
        stored = [old for old in self._all_members if template.is_replaceable_by(old.template)]
        if not stored:
            return member
        same_judge = [old for old in stored if old.key[:2] == member.key[:2]]
        answered = list(filter(self._has_answered, stored))
        latest = (same_judge or answered or stored)[-1]
        return replace(member, template=latest.template)

    def _resumed(self, member: PanelMember) -> PanelMember:
        if self._began_in_format_1:
            as_begun = _as_in_format_1(member)
            member = as_begun if self._has_answered(as_begun) else member
        # A member that was ever asked conditionally may have a biased sample here.
        conditional = member.conditional or self._members.get(member.key, member).conditional
        fingerprint = self._fingerprint_of(member)
        return replace(member, stored_fingerprint=fingerprint, conditional=conditional)

    def earlier_members(self, setup: Setup) -> dict[PanelMember, bool]:
        """The members of earlier commands that `setup` lacks, and whether each has answered."""
        current = {member.key for member in setup.members}
        others = (member for key, member in self._members.items() if key not in current)
        return {self._resumed(member): self._has_answered(member) for member in others}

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
        """The journal's record of the item with this id."""
        record: Record = self.journal.read(self.offsets[name])["proof"]
        return record

    def stored_items(self) -> Iterator[Record]:
        """The records of the items of the results, read one at a time."""
        return map(self.stored_item, list(self.offsets))
