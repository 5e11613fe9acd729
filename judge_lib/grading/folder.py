"""A run folder: its journal, what earlier commands left there, and the files made from it."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

from judge_lib.client.judge import Judge
from judge_lib.data.journal import JOURNAL, Journal, Record, read_journal
from judge_lib.data.manifest import FORMAT, check_format
from judge_lib.data.proofs import Proof
from judge_lib.data.scores import RunKey
from judge_lib.errors import InputError
from judge_lib.grading.ledger import Ledger
from judge_lib.grading.prompts import Template
from judge_lib.grading.questions import Seat
from judge_lib.grading.score_folder import write_run_json, write_score_folder
from judge_lib.grading.task import Contents, Task
from judge_lib.text import digest

_FEW_LINES = 5  # more broken lines than a crash before the first record could leave


class RunFolder:
    """Reading it changes nothing; `open` takes its lock, and `begin` first writes to it."""

    def __init__(
        self, path: Path, task: Task, given: Sequence[Proof], chosen: Sequence[Proof], label: str
    ) -> None:
        """`given` is the whole input, and `chosen` the part of it that this command works on."""
        self.path, self.task, self.proofs, self.label = path, task, chosen, label
        self.ledger = Ledger(path / JOURNAL)
        self.damaged_lines = 0
        self.no_longer_given: set[str] = set()
        self._given = {proof.id: proof for proof in given}
        self._journalled: dict[str, bool] = {}  # by id: whether as it now is
        self._earlier_seats: dict[RunKey, Seat] = {}
        self._last_run: Record = {}

    @property
    def exists(self) -> bool:
        return (self.path / JOURNAL).exists()

    def open(self, must_be_empty: bool = False) -> None:
        self.ledger.journal = Journal(self.path / JOURNAL)
        if must_be_empty and (self.path / JOURNAL).stat().st_size:
            raise InputError(f"another command has just used {self.path}; run this one again")

    def close(self) -> None:
        if self.ledger.journal:
            self.ledger.journal.close()

    def load(self) -> None:
        """Read the journal, and refuse a folder that this command would mix up or overwrite."""
        for offset, record in read_journal(self.path / JOURNAL) if self.exists else ():
            try:
                if record is None:
                    self.damaged_lines += 1
                elif record["type"] == "instance":
                    self._load_instance(record["proof"])
                elif record["type"] == "run":
                    self._load_run(record)
                else:
                    self.ledger.add(record, offset)
            except (KeyError, TypeError):
                self.damaged_lines += 1
        if not self._last_run and not self.ledger.outcomes:
            foreign = [JOURNAL] if self.damaged_lines > _FEW_LINES and not self._journalled else []
            for name in ("instances.csv", "runs", "run.json", *self.task.outputs, *foreign):
                if (self.path / name).exists():
                    raise InputError(
                        f"{self.path} has {name} but no journal of ours; choose another --out"
                    )
        self._refuse_other_settings()

    def _load_instance(self, record: Record) -> None:
        name = record["id"]
        if name in self._given:
            self._journalled[name] = record == self._given[name].as_record()
        else:
            self.no_longer_given.add(name)

    def _load_run(self, record: Record) -> None:
        check_format(record["format"], self.path / JOURNAL)
        if record["task"] != self.task.name:
            raise InputError(f"{self.path} holds a run of {record['task']}; choose another --out")
        self._last_run = record
        for saved in record["seats"]:
            template = Template(str(record["templates"][saved["template"]]))
            seat = Seat(
                Judge(**saved["judge"]),
                template,
                str(saved["run"]),
                saved["conditional"],
                saved["limit_matters"],
            )
            self._earlier_seats[seat.key] = self._as_held(seat)

    def _as_held(self, seat: Seat) -> Seat:
        """A seat that was ever asked conditionally may have a biased sample here."""
        earlier = self._earlier_seats.get(seat.key)
        return replace(seat, conditional=True) if earlier and earlier.conditional else seat

    def _refuse_other_settings(self) -> None:
        current = {seat.key[:2]: seat for seat in self.task.seats}
        for earlier in self._earlier_seats.values():
            seat = current.get(earlier.key[:2], earlier)
            if (
                seat.fingerprint != earlier.fingerprint
                and earlier.fingerprint in self.ledger.answered
            ):
                old, new = earlier.settings, seat.settings
                changed = ", ".join(name for name in old | new if old.get(name) != new.get(name))
                raise InputError(
                    f"{self.path} holds answers of {seat.judge.name} under other settings "
                    f"({changed}); go back to those, or choose another --out"
                )

    def begin(self) -> None:
        """Journal the settings and the proofs, where they are new."""
        seats, journal = self.task.seats, self.ledger.journal
        assert journal
        self.label = self.label or str(self._last_run.get("label", ""))
        run = {
            "type": "run",
            "format": FORMAT,
            "task": self.task.name,
            "label": self.label,
            "panel": self.task.panel and asdict(self.task.panel),
            "seats": [_seat_record(seat) for seat in seats],
            "other_callers": [_seat_record(seat) for seat in self.task.callers[len(seats) :]],
            "templates": {digest(s.template.text): s.template.text for s in self.task.callers},
        }
        if json.loads(json.dumps(run)) != self._last_run:
            journal.append(run)
        for proof in self.proofs:
            if not self._journalled.get(proof.id):
                journal.append({"type": "instance", "proof": proof.as_record()})

    def contents(self) -> Contents:
        """Whatever was answered here about the input stays, even if this command chose less."""
        seats = {seat.key: self._as_held(seat) for seat in self.task.seats}
        for key, seat in self._earlier_seats.items():
            if seat.fingerprint in self.ledger.answered:
                seats.setdefault(key, seat)
        held, chosen = list(seats.values()), {proof.id for proof in self.proofs}
        proofs = [
            proof
            for name, proof in self._given.items()
            if name in chosen
            or (name in self._journalled and any(self.task.outcomes(proof, held, self.ledger)))
        ]
        return Contents(self.path, proofs, held, self.ledger)

    def write(self) -> Contents:
        contents = self.contents()
        write_run_json(self.task, contents, self.label)
        if self.task.grades_proofs:
            dropped = self._earlier_seats.keys() - {seat.key for seat in contents.seats}
            write_score_folder(self.task, contents, dropped)
        self.task.write(contents)
        return contents


def _seat_record(seat: Seat) -> Record:
    return {
        "judge": asdict(seat.judge),
        "template": digest(seat.template.text),
        "run": seat.run,
        "conditional": seat.conditional,
        "limit_matters": seat.limit_matters,
    }
