"""The run folder of a program's own loop, to which proofs are added as they come."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from judge_lib.data.proofs import Proof
from judge_lib.run.folder import KEEPS_ITS_PROMPT, RunFolder, Setup
from judge_lib.tasks.score import ScoreTask
from judge_lib.text import digest

STEP = "step"  # This label holds the trainer's step.


class LoopFolder:
    """It holds the folder's lock until it is closed. Safe to use from many threads."""

    def __init__(self, path: Path, setup: Setup) -> None:
        self._folder = folder = RunFolder(path)
        self._mutex = threading.Lock()
        folder.journal.open()
        try:
            folder.load({})
            folder.refuse_to_mix(setup, ScoreTask.outputs)
            self.task = ScoreTask(folder.adopt(setup), folder.ledger)
            folder.begin(self.task.setup)
        except BaseException:
            folder.journal.close()
            raise
        if folder.keeps_its_prompt:
            logging.getLogger("judge_lib").warning("%s: %s", path, KEEPS_ITS_PROMPT)

    def enter(self, proofs: Iterable[Proof]) -> None:
        """Journal one batch of proofs, whose ids are hashes of their texts.

        A proof has one row for each solver that wrote it, and for each time that it was written in
        a step: a policy that repeats itself must weigh that much in its step's mean. Those rows
        share one answer. A batch that is given again adds no row.
        """
        times_written: Counter[tuple[str, str, str]] = Counter()
        with self._mutex:
            for proof in proofs:
                step = proof.labels.get(STEP, "")
                occasion = (proof.id, proof.solver, step)
                earlier_copies = times_written[occasion] if step else 0
                times_written[occasion] += 1
                if proof.id not in self._folder.places:
                    self._folder.add(proof)
                elif earlier_copies or occasion != self._first_occasion(proof.id):
                    name = digest(*occasion, str(earlier_copies))
                    if name not in self._folder.places:
                        self._folder.add(replace(proof, id=name), same_as=proof.id)

    def _first_occasion(self, name: str) -> tuple[str, str, str]:
        first = Proof.from_record(self._folder.stored_item(name))
        return first.id, first.solver, first.labels.get(STEP, "")

    def close(self) -> None:
        """Write the folder's files, and free it."""
        try:
            proofs = map(Proof.from_record, self._folder.stored_items())
            self.task.publish(self._folder, proofs)
        finally:
            self._folder.journal.close()
