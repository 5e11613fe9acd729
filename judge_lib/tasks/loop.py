"""The run folder of a `Grader`, to which proofs are added batch by batch."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from judge_lib.data.proofs import Proof
from judge_lib.run.folder import STORED_PROMPT_NOTE, RunFolder, Setup
from judge_lib.run.health import EXAMPLES_KEPT
from judge_lib.run.question import Question
from judge_lib.scores import STEP
from judge_lib.tasks.score import ScoreTask
from judge_lib.text import digest


class LoopFolder:
    """A run folder that stays locked until it is closed. Thread-safe."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self._folder = folder = RunFolder(path)
        self._mutex = threading.Lock()
        self._absolute_path = str(path.resolve())
        folder.journal.open()
        try:
            folder.load({})
            folder.check_compatible(setup, ScoreTask.outputs)
            self.task = ScoreTask(folder.resumed_setup(setup), folder.ledger)
            folder.begin(self.task.setup)
        except BaseException:
            folder.journal.close()
            raise
        self._step_rows: Counter[tuple[str, str, str]] = Counter()  # by proof, solver and step
        # The rows of earlier runs, by proof. They are read only if that proof comes again.
        self._uncounted_rows: dict[str, list[str]] = {}
        for name, proof_id in folder.ledger.same_as.items():
            self._uncounted_rows.setdefault(proof_id, []).append(name)
        if folder.uses_stored_prompt:
            logging.getLogger("judge_lib").warning("%s: %s", path, STORED_PROMPT_NOTE)

    def add_batch(self, proofs: Iterable[Proof]) -> None:
        """Journal one batch of proofs, whose ids are hashes of their texts.

        A proof has one row for each solver that wrote it, and for each time that it was written in
        a step: a policy that repeats itself must weigh that much in its step's mean. Those rows
        share one answer. A batch that is given again adds no row.
        """
        times_written: Counter[tuple[str, str, str]] = Counter()
        with self._mutex:
            for proof in proofs:
                if step := proof.labels.get(STEP):
                    times_written[proof.id, proof.solver, step] += 1
                    self._add_step_row(proof, step, times_written[proof.id, proof.solver, step])
                    continue
                name = self._name_without_step(proof)
                if name not in self._folder.offsets:
                    self._folder.add(replace(proof, id=name), "" if name == proof.id else proof.id)

    def _add_step_row(self, proof: Proof, step: str, occurrence: int) -> None:
        """Add a row, unless the folder already has this many for the proof, solver and step."""
        for name in self._uncounted_rows.pop(proof.id, ()):
            stored = Proof.from_record(self._folder.stored_item(name))
            self._step_rows[proof.id, stored.solver, stored.labels.get(STEP, "")] += 1
        if self._step_rows[proof.id, proof.solver, step] >= occurrence:
            return
        # `report` counts a shared id once, so the path keeps the rows of different ranks apart.
        name = digest(self._absolute_path, proof.id, proof.solver, step, str(occurrence))
        self._folder.add(replace(proof, id=name), same_as=proof.id)
        self._step_rows[proof.id, proof.solver, step] += 1

    def _name_without_step(self, proof: Proof) -> str:
        """The first solver's row has the proof's own id."""
        if proof.id not in self._folder.offsets:
            return proof.id
        first = Proof.from_record(self._folder.stored_item(proof.id))
        return proof.id if proof.solver == first.solver else digest(proof.id, proof.solver)

    def recently_answered(self) -> list[Question]:
        """A few questions that each judge answered at the first attempt, for health checks."""
        answered = []
        for name in reversed(self._folder.offsets):
            proof = Proof.from_record(self._folder.stored_item(name))
            for question in self.task.questions(proof):
                answer = self.task.ledger.answer(question)
                if answer and answer.usable and not answer.failures:
                    answered.append(question)
            if len(answered) >= EXAMPLES_KEPT * len(self.task.setup.members):
                break
        return answered

    def close(self) -> None:
        """Write the folder's files, and release its lock."""
        try:
            proofs = map(Proof.from_record, self._folder.stored_items())
            self.task.publish(self._folder, proofs)
        finally:
            self._folder.journal.close()
