"""The run folder of a program's own loop, to which proofs are added as they come."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from judge_lib.data.proofs import Proof
from judge_lib.run.attribution import EXAMPLES
from judge_lib.run.folder import STORED_PROMPT_NOTE, RunFolder, Setup
from judge_lib.run.question import Question
from judge_lib.scores import STEP
from judge_lib.tasks.score import ScoreTask
from judge_lib.text import digest


class LoopFolder:
    """It holds the folder's lock until it is closed. Safe to use from many threads."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self._folder = folder = RunFolder(path)
        self._mutex = threading.Lock()
        # `report` counts a shared id once, but what two ranks both wrote was written twice.
        self._rank = str(path.resolve())
        folder.journal.open()
        try:
            folder.load({})
            folder.check_compatible(setup, ScoreTask.outputs)
            self.task = ScoreTask(folder.resumed_setup(setup), folder.ledger)
            folder.begin(self.task.setup)
        except BaseException:
            folder.journal.close()
            raise
        if folder.uses_stored_prompt:
            logging.getLogger("judge_lib").warning("%s: %s", path, STORED_PROMPT_NOTE)

    def enter(self, proofs: Iterable[Proof]) -> None:
        """Journal one batch of proofs, whose ids are hashes of their texts.

        A proof has one row for each solver that wrote it, and for each time that it was written in
        a step: a policy that repeats itself must weigh that much in its step's mean. Those rows
        share one answer. A batch that is given again adds no row.
        """
        times_written: Counter[tuple[str, str, str]] = Counter()
        with self._mutex:
            for proof in proofs:
                if step := proof.labels.get(STEP):
                    occasion = (proof.id, proof.solver, step)
                    times_written[occasion] += 1
                    name = digest(self._rank, *occasion, str(times_written[occasion]))
                else:
                    name = self._name_without_step(proof)
                if name not in self._folder.offsets:
                    same_as = "" if name == proof.id else proof.id
                    self._folder.add(replace(proof, id=name), same_as)

    def _name_without_step(self, proof: Proof) -> str:
        """The first solver's row has the proof's own id."""
        if proof.id not in self._folder.offsets:
            return proof.id
        first = Proof.from_record(self._folder.stored_item(proof.id))
        return proof.id if proof.solver == first.solver else digest(proof.id, proof.solver)

    def answered_lately(self) -> list[Question]:
        """The folder's latest questions that were answered at once, a few for each vote."""
        answered = []
        for name in reversed(self._folder.offsets):
            proof = Proof.from_record(self._folder.stored_item(name))
            for question in self.task.questions(proof):
                answer = self.task.ledger.answer(question)
                if answer and answer.usable and not answer.failures:
                    answered.append(question)
            if len(answered) >= EXAMPLES * len(self.task.setup.members):
                break
        return answered

    def close(self) -> None:
        """Write the folder's files, and free it."""
        try:
            proofs = map(Proof.from_record, self._folder.stored_items())
            self.task.publish(self._folder, proofs)
        finally:
            self._folder.journal.close()
